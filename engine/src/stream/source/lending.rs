//! Sources of borrowed records.

use std::marker::PhantomData;

use super::{Reading, Source};
use crate::base::Stop;
use crate::stream::{Lend, Lender, Lent};

/// A source whose items each hold many records, such as the lines of a chunk of text. [`lend`] makes
/// a stream that borrows them, so none needs an allocation of its own.
///
/// ```
/// # use jobgraph::source::{Progress, Source, SplitHint, SplitReader};
/// # use jobgraph::stream::{Bounded, Emitter};
/// # use jobgraph::{BoxError, Subtask};
/// # struct Pages;
/// # struct Page(String);
/// # impl Source for Pages {
/// #     type Item = String;
/// #     type Split = String;
/// #     type Extent = Bounded;
/// #     fn splits(&self, _: &SplitHint) -> Result<Vec<String>, BoxError> { Ok(vec!["to be".into()]) }
/// #     fn open(&self, text: String, _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> { Ok(Page(text)) }
/// # }
/// # impl SplitReader<Pages> for Page {
/// #     fn read(&mut self, out: &mut Emitter<'_, String>) -> Result<Progress, BoxError> {
/// #         out.emit(std::mem::take(&mut self.0));
/// #         Ok(Progress::Done)
/// #     }
/// #     fn position(&self) -> String { self.0.clone() }
/// # }
/// use jobgraph::prelude::*;
/// use jobgraph::source::{LendingSource, lend};
///
/// impl LendingSource for Pages {
///     type Borrowed = str;
///
///     fn records(page: &String) -> impl Iterator<Item = &str> {
///         page.split(' ')
///     }
/// }
///
/// let job = job_graph! { vertex lengths = lend(Pages).map(str::len).collect(); };
/// assert_eq!(job.run()?.lengths, [2, 2]);
/// # Ok::<(), jobgraph::Error>(())
/// ```
pub trait LendingSource: Source {
    /// What is lent, such as `str`.
    type Borrowed: ?Sized + 'static;

    /// The records in one item.
    fn records(item: &Self::Item) -> impl Iterator<Item = &Self::Borrowed>;
}

/// The borrowed records of a source.
pub fn lend<S: LendingSource>(source: S) -> Lent<S, S::Extent> {
    Lent::new(source)
}

impl<S: LendingSource> Lent<S, S::Extent> {
    /// Replaces the source; see [`Stream::map_source`](crate::stream::Stream::map_source).
    pub fn map_source<T: LendingSource>(self, f: impl FnOnce(S) -> T) -> Lent<T, T::Extent> {
        lend(f(self.lender))
    }
}

impl<S: LendingSource> Lend for S {
    type Item = S::Borrowed;
    type Owners = Reading<S>;

    fn into_parts(self) -> (Reading<S>, impl Lender<S::Item, Item = S::Borrowed>) {
        (Reading(self), EachRecord::<S>(PhantomData))
    }
}

struct EachRecord<S>(PhantomData<fn() -> S>);

impl<S: LendingSource> Lender<S::Item> for EachRecord<S> {
    type Item = S::Borrowed;

    #[inline]
    fn lend(
        &self,
        item: &S::Item,
        out: &mut impl FnMut(&S::Borrowed) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        S::records(item).try_for_each(out)
    }
}
