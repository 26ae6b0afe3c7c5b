//! Aligned columns under a heading, cut short when there are many rows.

use std::io;

use unicode_width::UnicodeWidthStr;

use super::Screen;
use super::words::number;

/// A table with up to this many rows shows them all.
const MOST_ROWS: usize = 32;
/// A longer table shows this many.
const SAMPLE_ROWS: usize = 8;

#[derive(Clone, Copy)]
pub enum Column {
    Left(&'static str),
    Right(&'static str),
}

impl Column {
    fn heading(self) -> &'static str {
        let (Self::Left(heading) | Self::Right(heading)) = self;
        heading
    }
}

impl Screen<'_> {
    /// Writes one row for each item. A column whose cells are all empty is left out.
    pub(super) fn table<T, const N: usize>(
        &mut self,
        columns: [Column; N],
        items: impl ExactSizeIterator<Item = T>,
        cells: impl FnMut(T) -> [String; N],
    ) -> io::Result<()> {
        let total = items.len();
        if total == 0 {
            return Ok(());
        }
        let shown = if self.all || total <= MOST_ROWS {
            total
        } else {
            SAMPLE_ROWS
        };
        let rows: Vec<[String; N]> = items.take(shown).map(cells).collect();
        let widths: [usize; N] = std::array::from_fn(|index| {
            match rows.iter().map(|row| row[index].width()).max().unwrap_or(0) {
                0 => 0,
                widest => widest.max(columns[index].heading().width()),
            }
        });

        let bold = self.bold;
        let headings = columns.map(|column| column.heading().to_owned());
        writeln!(
            self.out,
            "\n{bold}{}{bold:#}",
            line(&columns, &widths, &headings)
        )?;
        for row in &rows {
            writeln!(self.out, "{}", line(&columns, &widths, row))?;
        }
        if shown < total {
            writeln!(
                self.out,
                "... and {} more rows; `--all` shows them",
                number(total - shown)
            )?;
        }
        Ok(())
    }
}

fn line(columns: &[Column], widths: &[usize], cells: &[String]) -> String {
    let mut line = String::new();
    for ((column, &width), cell) in columns.iter().zip(widths).zip(cells) {
        if width == 0 {
            continue;
        }
        let padding = " ".repeat(width - cell.width());
        match column {
            Column::Left(_) => line.extend([cell, &*padding, "  "]),
            Column::Right(_) => line.extend([&*padding, cell, "  "]),
        }
    }
    line.truncate(line.trim_end().len());
    line
}
