//! Where `include_str!` finds a file: beside the Rust file with the outermost macro call.
//!
//! Stable Rust does not name that file. A token that was written there shows it. If `macro_rules!`
//! has made all the tokens, it may be any Rust file of the package.

use proc_macro2::{Span, TokenStream, TokenTree};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The folder that the path starts at, if the tokens of the path show it.
pub fn known_folder(tokens: TokenStream) -> Option<PathBuf> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Group(group) => known_folder(group.stream()),
        _ if is_written_in_call(&token) => folder_of(token.span()),
        _ => None,
    })
}

/// The folder of a token's file. An editor may not say which that is.
pub fn folder_of(span: Span) -> Option<PathBuf> {
    Some(span.unwrap().local_file()?.parent()?.to_owned())
}

/// The files at `written` from each folder of the package that has Rust code, and from `likely`.
pub fn candidates(written: &str, likely: &Path) -> Vec<PathBuf> {
    let mut folders = BTreeSet::from([likely.to_owned()]);
    let roots = [package_folder(), env::var_os("OUT_DIR").map(PathBuf::from)];
    let mut pending: Vec<_> = roots.into_iter().flatten().collect();
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let (path, name) = (entry.path(), entry.file_name());
            if path.extension().is_some_and(|extension| extension == "rs") {
                folders.insert(folder.clone());
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && !name.as_encoded_bytes().starts_with(b".")
                // Cargo puts this into its `target` folder.
                && !path.join("CACHEDIR.TAG").exists()
            {
                pending.push(path);
            }
        }
    }
    let files = folders.iter().map(|folder| folder.join(written));
    files.filter(|file| file.is_file()).collect()
}

pub fn package_folder() -> Option<PathBuf> {
    env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from)
}

/// Only the `Debug` form of a span says that no macro made it. If that form changes, the file is
/// searched for. A `tt` that a macro uses twice may get the place of its `$name`.
fn is_written_in_call(token: &TokenTree) -> bool {
    let span = token.span().unwrap();
    format!("{span:?}").starts_with("#0 ") && span.source_text() == Some(token.to_string())
}
