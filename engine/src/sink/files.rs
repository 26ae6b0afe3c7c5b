//! The file sinks, as methods of streams.

use std::fmt::Display;
use std::path::Path;

use super::FileSink;
use crate::stream::sink::Ending;
use crate::stream::{Chain, Lend, Lent, Stream};

impl<C: Chain, D, E> Stream<C, D, E> {
    /// Writes each record as `println!` would. See [`FileSink`] for when the output appears.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("squares.txt");
    /// job_graph! { vertex squares = from_iter(1..=3).map(|n| n * n).write_lines(&path); }.run()?;
    /// assert_eq!(std::fs::read_to_string(&path)?, "1\n4\n9\n");
    /// # Ok::<(), jobgraph::BoxError>(())
    /// ```
    pub fn write_lines<'a>(self, path: impl AsRef<Path>) -> Ending<'a, ()>
    where
        C: Chain<Item: Display> + 'a,
    {
        self.write(FileSink::lines(path))
    }

    /// Writes each record as a row of CSV. Needs the `csv` feature.
    ///
    /// The names in the first struct or map make a header. For one on a tuple, such as
    /// `(key, struct)`, or on a file without records, name the [`columns`](FileSink::columns). See
    /// [`FileSink`] for when the output appears, and [`FileSink::csv`] for options.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// #[derive(serde::Serialize)]
    /// struct Square { n: u32, square: u32 }
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("squares.csv");
    /// let job = job_graph! {
    ///     vertex squares = from_iter(2..=3).map(|n| Square { n, square: n * n }).write_csv(&path);
    /// };
    /// job.run()?;
    /// assert_eq!(std::fs::read_to_string(&path)?, "n,square\n2,4\n3,9\n");
    /// # Ok::<(), jobgraph::BoxError>(())
    /// ```
    #[cfg(feature = "csv")]
    pub fn write_csv<'a>(self, path: impl AsRef<Path>) -> Ending<'a, ()>
    where
        C: Chain<Item: serde::Serialize> + 'a,
    {
        self.write(FileSink::csv(path))
    }

    /// Writes each record as a line of JSON. See [`FileSink`] for when the output appears.
    /// NaN, infinity and `Some(None)` fail the job, since they would not read back. Needs
    /// the `json` feature.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("pairs.jsonl");
    /// job_graph! { vertex pairs = from_iter([("a", 1)]).write_json_lines(&path); }.run()?;
    /// assert_eq!(std::fs::read_to_string(&path)?, "[\"a\",1]\n");
    /// # Ok::<(), jobgraph::BoxError>(())
    /// ```
    #[cfg(feature = "json")]
    pub fn write_json_lines<'a>(self, path: impl AsRef<Path>) -> Ending<'a, ()>
    where
        C: Chain<Item: serde::Serialize> + 'a,
    {
        self.write(FileSink::json_lines(path))
    }
}

impl<L: Lend, E> Lent<L, E> {
    /// Writes each record as `println!` would; see [`Stream::write_lines`].
    pub fn write_lines<'a>(self, path: impl AsRef<Path>) -> Ending<'a, ()>
    where
        L: Lend<Item: Display> + 'a,
        E: 'a,
    {
        self.map(|record| record.to_string()).write_lines(path)
    }
}
