//! Pieces of HTML. Whatever a user wrote goes through [`text`].

use std::fmt::{self, Display, Formatter, Write};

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

/// An estimate, since the font is the reader's. East Asian characters are twice as wide.
pub fn text_width(text: &str, per_character: f32) -> i32 {
    let columns = text
        .chars()
        .map(|character| if character < '\u{2e80}' { 1.0 } else { 2.0 });
    (columns.sum::<f32>() * per_character).ceil() as i32
}
