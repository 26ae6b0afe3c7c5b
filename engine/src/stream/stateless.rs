//! Operators that write at one record at a time. All are cases of `try_flat_map`.

use super::{Boxed, Chain, Distribution, IsKeyed, Keyed, OpenStep, Step, Stream};
use crate::base::{BoxError, Cancellation, Emit, Stop};
use crate::task::Task;

impl<C: Chain, D: Distribution, E> Stream<C, D, E> {
    /// Replaces each record. A keyed stream loses its key; see [`map_values`](Self::map_values).
    pub fn map<U>(
        self,
        f: impl Fn(C::Item) -> U + Send + Sync,
    ) -> Stream<impl Chain<Item = U>, D::Mapped, E> {
        self.expand(move |record| Ok(Some(f(record))))
    }

    /// Keeps the records for which `keep` is true.
    pub fn filter(
        self,
        keep: impl Fn(&C::Item) -> bool + Send + Sync,
    ) -> Stream<impl Chain<Item = C::Item>, D, E> {
        self.expand(move |record| Ok(keep(&record).then_some(record)))
    }

    /// Replaces each record, or drops it for `None`.
    pub fn filter_map<U>(
        self,
        f: impl Fn(C::Item) -> Option<U> + Send + Sync,
    ) -> Stream<impl Chain<Item = U>, D::Mapped, E> {
        self.expand(move |record| Ok(f(record)))
    }

    /// Replaces each record with any number of others.
    pub fn flat_map<I: IntoIterator>(
        self,
        f: impl Fn(C::Item) -> I + Send + Sync,
    ) -> Stream<impl Chain<Item = I::Item>, D::Mapped, E> {
        self.expand(move |record| Ok(f(record)))
    }

    /// Looks at each record. After a restart, `f` sees records again.
    pub fn inspect(
        self,
        f: impl Fn(&C::Item) + Send + Sync,
    ) -> Stream<impl Chain<Item = C::Item>, D, E> {
        self.filter(move |record| {
            f(record);
            true
        })
    }

    /// Like [`map`](Self::map), but an error fails the attempt.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex numbers = from_iter(["1", "two"]).try_map(|text| text.parse::<u8>()).collect();
    /// };
    /// let error = job.run().err().unwrap().to_string();
    /// assert_eq!(error, "`numbers[0]` failed on attempt 0: invalid digit found in string");
    /// ```
    pub fn try_map<U, X: Into<BoxError>>(
        self,
        f: impl Fn(C::Item) -> Result<U, X> + Send + Sync,
    ) -> Stream<impl Chain<Item = U>, D::Mapped, E> {
        self.try_flat_map(move |record| f(record).map(Some))
    }

    /// Like [`filter`](Self::filter), but an error fails the attempt.
    pub fn try_filter<X: Into<BoxError>>(
        self,
        keep: impl Fn(&C::Item) -> Result<bool, X> + Send + Sync,
    ) -> Stream<impl Chain<Item = C::Item>, D, E> {
        self.expand(move |record| Ok(keep(&record).map_err(Stop::user)?.then_some(record)))
    }

    /// Like [`filter_map`](Self::filter_map), but an error fails the attempt.
    pub fn try_filter_map<U, X: Into<BoxError>>(
        self,
        f: impl Fn(C::Item) -> Result<Option<U>, X> + Send + Sync,
    ) -> Stream<impl Chain<Item = U>, D::Mapped, E> {
        self.try_flat_map(f)
    }

    /// Like [`flat_map`](Self::flat_map), but an error fails the attempt.
    pub fn try_flat_map<I: IntoIterator, X: Into<BoxError>>(
        self,
        f: impl Fn(C::Item) -> Result<I, X> + Send + Sync,
    ) -> Stream<impl Chain<Item = I::Item>, D::Mapped, E> {
        self.expand(move |record| f(record).map_err(Stop::user))
    }

    /// Like [`inspect`](Self::inspect), but an error fails the attempt.
    pub fn try_inspect<X: Into<BoxError>>(
        self,
        f: impl Fn(&C::Item) -> Result<(), X> + Send + Sync,
    ) -> Stream<impl Chain<Item = C::Item>, D, E> {
        self.try_filter(move |record| f(record).map(|()| true))
    }

    /// Replaces the value of each record of a keyed stream, which stays keyed.
    pub fn map_values<'a, K, V, U>(
        self,
        f: impl Fn(V) -> U + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, (K, U)>, Keyed, E>
    where
        C: 'a,
        D: IsKeyed<C::Item, Key = K, Value = V>,
    {
        let replace = move |record| {
            let (key, value) = D::into_pair(record);
            Ok(Some((key, f(value))))
        };
        Boxed::stream(Expand(replace).after(self.chain))
    }

    fn expand<I: IntoIterator, D2>(
        self,
        f: impl Fn(C::Item) -> Result<I, Stop> + Send + Sync,
    ) -> Stream<impl Chain<Item = I::Item>, D2, E> {
        Stream::new(Expand(f).after(self.chain))
    }
}

struct Expand<F>(F);

impl<T, I: IntoIterator, F: Fn(T) -> Result<I, Stop> + Send + Sync> Step<T> for Expand<F> {
    type Out = I::Item;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenStep<T, Out = I::Item> + 't, Stop> {
        Ok(OpenExpand(&self.0, &task.env.cancellation))
    }
}

struct OpenExpand<'t, F>(&'t F, &'t Cancellation);

impl<T, I: IntoIterator, F: Fn(T) -> Result<I, Stop>> OpenStep<T> for OpenExpand<'_, F> {
    type Out = I::Item;

    #[inline]
    fn process(&mut self, record: T, out: &mut impl Emit<I::Item>) -> Result<(), Stop> {
        emit_each((self.0)(record)?, self.1, out)
    }
}

/// An iterator may never end, so cancellation is checked for each item. For an `Option`, which is all
/// that `map` and `filter` make, the check is compiled away.
#[inline]
pub(super) fn emit_each<I: IntoIterator>(
    items: I,
    cancellation: &Cancellation,
    out: &mut impl Emit<I::Item>,
) -> Result<(), Stop> {
    let mut items = items.into_iter();
    let may_be_long = items.size_hint().1.is_none_or(|most| most > 1);
    items.try_for_each(|item| {
        if may_be_long {
            cancellation.check()?;
        }
        out(item)
    })
}
