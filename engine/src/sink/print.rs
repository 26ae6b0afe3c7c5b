//! The sink for standard output, as a method of streams.

use std::fmt::Display;

use crate::connector::stdout::Stdout;
use crate::stream::sink::Ending;
use crate::stream::{Chain, Lend, Lent, Stream};

impl<C: Chain, D, E> Stream<C, D, E> {
    /// Prints each record as `println!` would, but through a buffer, and at least once.
    ///
    /// The lines of two subtasks never mix, and none waits longer than the job's flush interval. When
    /// the reader has gone, as in `| head`, the sink ends without an error and stops what is upstream,
    /// as [`take`](Self::take) does.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// job_graph! { vertex squares = from_iter(1..=3).map(|n| n * n).print(); }.run()?;
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn print<'a>(self) -> Ending<'a, ()>
    where
        C: Chain<Item: Display> + 'a,
    {
        self.write(Stdout)
    }
}

impl<L: Lend, E> Lent<L, E> {
    /// Prints each record as `println!` would; see [`Stream::print`].
    pub fn print<'a>(self) -> Ending<'a, ()>
    where
        L: Lend<Item: Display> + 'a,
        E: 'a,
    {
        self.map(|record| record.to_string()).print()
    }
}
