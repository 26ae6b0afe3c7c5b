//! The page's styles and scripts, which are files of their own here and one text each in the page.

use std::fmt::{self, Formatter};

pub const STYLE: &str = concat!(
    include_str!("style/page.css"),
    include_str!("style/explorer.css"),
    include_str!("style/picture.css"),
    include_str!("style/marks.css"),
);

pub const RUN_STYLE: &str = include_str!("style/run.css");

/// Each comes after those that it imports. They share one scope, so no two may declare the same name.
const MODULES: [&str; 10] = [
    include_str!("script/dom.js"),
    include_str!("script/picture.js"),
    include_str!("script/camera.js"),
    include_str!("script/answer.js"),
    include_str!("script/restarts.js"),
    include_str!("script/selection.js"),
    include_str!("script/waves.js"),
    include_str!("script/search.js"),
    include_str!("script/keyboard.js"),
    include_str!("script/start.js"),
];

/// Writes the modules as one, which needs none of their imports.
pub fn write_script(out: &mut Formatter<'_>) -> fmt::Result {
    let mut is_import = false;
    for line in MODULES.into_iter().flat_map(str::lines) {
        is_import |= line.starts_with("import ");
        if !is_import {
            writeln!(out, "{line}")?;
        }
        is_import &= !line.ends_with(';');
    }
    Ok(())
}
