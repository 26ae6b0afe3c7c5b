//! Pieces of HTML. Whatever a user wrote goes through [`text`].

use super::layout::{Point, Rect, Size};
use std::fmt::{self, Display, Formatter, Write};
use std::time::Duration;

/// Text that is safe between tags and in a double-quoted attribute.
pub fn text(text: impl Display) -> impl Display {
    fmt::from_fn(move |out| {
        text.to_string()
            .chars()
            .try_for_each(|character| match character {
                '&' => out.write_str("&amp;"),
                '<' => out.write_str("&lt;"),
                '>' => out.write_str("&gt;"),
                '"' => out.write_str("&quot;"),
                _ => out.write_char(character),
            })
    })
}

/// A section with a table, in which the first column names each row.
pub fn table(
    out: &mut Formatter<'_>,
    title: &str,
    columns: &[&str],
    rows: impl Iterator<Item = Vec<String>>,
) -> fmt::Result {
    write!(
        out,
        r#"<section><h2>{title}</h2><div class="scroll"><table><thead><tr>"#
    )?;
    for column in columns {
        write!(out, "<th>{column}")?;
    }
    writeln!(out, "<tbody>")?;
    for row in rows {
        write!(out, r#"<tr><th scope="row">{}"#, text(&row[0]))?;
        for value in &row[1..] {
            write!(out, "<td>{}", text(value))?;
        }
        writeln!(out)?;
    }
    writeln!(out, "</table></div></section>")
}

/// Explains bars, given the class and the name of each kind.
pub fn key(
    out: &mut Formatter<'_>,
    bars: impl Iterator<Item = (&'static str, &'static str)>,
) -> fmt::Result {
    write!(out, r#"<p class="key">"#)?;
    for (class, name) in bars {
        write!(
            out,
            r#"<span><span class="bar {class}"></span>{name}</span>"#
        )?;
    }
    write!(out, "</p>")
}

/// The `style` attribute that puts an element there.
pub fn position(place: Rect) -> String {
    let (Point { x, y }, Size { width, height }) = (place.origin, place.size);
    format!(r#"style="left:{x}px;top:{y}px;width:{width}px;height:{height}px""#)
}

/// A length for CSS.
pub fn percent(part: Duration, whole: Duration) -> String {
    let share = part.div_duration_f64(whole.max(Duration::from_nanos(1)));
    format!("{:.2}%", 100.0 * share.min(1.0))
}

/// An estimate, since the font is the reader's. East Asian characters are twice as wide.
pub fn text_width(text: &str, per_character: f32) -> i32 {
    let columns = text
        .chars()
        .map(|character| if character < '\u{2e80}' { 1.0 } else { 2.0 });
    (columns.sum::<f32>() * per_character).ceil() as i32
}
