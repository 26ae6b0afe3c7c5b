//! Streams of borrowed records.

use std::marker::PhantomData;

use super::stateless::emit_each;
use super::{Bounded, Chain, OpenStep, Step, Stream, Unkeyed};
use crate::base::{BoxError, Emit, EmitOutcome, Stop, opaque_debug};
use crate::task::Task;

/// A stream whose records are borrowed, and valid only while an operator looks at them.
///
/// Nothing is allocated until an operator keeps a record. Where a lent stream leaves its vertex, its
/// records become owned ones.
///
/// ```
/// use jobgraph::prelude::*;
///
/// let job = job_graph! {
///     vertex words = from_iter(["to be or", "not to be"])
///         .split(|line, emit| line.split(' ').for_each(emit))
///         .filter(|word| word.len() > 2)
///         .collect();
/// };
/// assert_eq!(job.run()?.words, ["not"]);
/// # Ok::<(), jobgraph::Error>(())
/// ```
#[must_use = "a stream does nothing until it is the body of a vertex"]
pub struct Lent<L, E = Bounded> {
    pub(crate) lender: L,
    extent: PhantomData<fn() -> E>,
}

/// The operators of a [`Lent`] stream so far. To implement it, implement
/// [`LendingSource`](crate::source::LendingSource).
pub trait Lend: Send + Sync {
    /// What is lent, such as `str`.
    type Item: ?Sized;
    /// The owned records that it is lent from.
    #[doc(hidden)]
    type Owners: Chain;

    #[doc(hidden)]
    fn into_parts(
        self,
    ) -> (
        Self::Owners,
        impl Lender<<Self::Owners as Chain>::Item, Item = Self::Item>,
    );
}

/// Lends any number of records from one owned one.
pub trait Lender<T: ?Sized>: Send + Sync {
    type Item: ?Sized;

    fn lend(
        &self,
        owner: &T,
        out: &mut impl FnMut(&Self::Item) -> Result<(), Stop>,
    ) -> Result<(), Stop>;
}

/// A chain of owners, and what is borrowed from each.
pub(crate) struct Lending<C, B>(pub(crate) C, pub(crate) B);

impl<C: Chain, B: Lender<C::Item>> Lend for Lending<C, B> {
    type Item = B::Item;
    type Owners = C;

    fn into_parts(self) -> (C, impl Lender<C::Item, Item = B::Item>) {
        (self.0, self.1)
    }
}

impl<C: Chain, D, E> Stream<C, D, E> {
    /// Lends parts of each record. A closure cannot return an iterator that borrows from its
    /// argument, so `f` calls `emit` for each part.
    pub fn split<U: ?Sized>(
        self,
        f: impl Fn(&C::Item, &mut dyn FnMut(&U)) + Send + Sync,
    ) -> Lent<impl Lend<Item = U>, E> {
        Lent::new(Lending(self.chain, Split(f, PhantomData)))
    }
}

impl<L, E> Lent<L, E> {
    pub(crate) fn new(lender: L) -> Self {
        Lent {
            lender,
            extent: PhantomData,
        }
    }
}

impl<L: Lend, E> Lent<L, E> {
    /// Lends parts of each record; see [`Stream::split`].
    pub fn split<U: ?Sized>(
        self,
        f: impl Fn(&L::Item, &mut dyn FnMut(&U)) + Send + Sync,
    ) -> Lent<impl Lend<Item = U>, E> {
        self.then(Split(f, PhantomData))
    }

    /// Keeps the records for which `keep` is true.
    pub fn filter(
        self,
        keep: impl Fn(&L::Item) -> bool + Send + Sync,
    ) -> Lent<impl Lend<Item = L::Item>, E> {
        self.then(Filter(move |record: &L::Item| Ok(keep(record))))
    }

    /// Looks at each record. After a restart, `f` sees records again.
    pub fn inspect(self, f: impl Fn(&L::Item) + Send + Sync) -> Lent<impl Lend<Item = L::Item>, E> {
        self.filter(move |record| {
            f(record);
            true
        })
    }

    /// Makes an owned record from each.
    pub fn map<U>(
        self,
        f: impl Fn(&L::Item) -> U + Send + Sync,
    ) -> Stream<impl Chain<Item = U>, Unkeyed, E> {
        self.expand(move |record| Ok(Some(f(record))))
    }

    /// Makes an owned record from each, or drops it for `None`.
    pub fn filter_map<U>(
        self,
        f: impl Fn(&L::Item) -> Option<U> + Send + Sync,
    ) -> Stream<impl Chain<Item = U>, Unkeyed, E> {
        self.expand(move |record| Ok(f(record)))
    }

    /// Makes any number of owned records from each. To pass on borrowed ones, [`split`](Self::split).
    pub fn flat_map<I: IntoIterator>(
        self,
        f: impl Fn(&L::Item) -> I + Send + Sync,
    ) -> Stream<impl Chain<Item = I::Item>, Unkeyed, E> {
        self.expand(move |record| Ok(f(record)))
    }

    /// Copies each record, as from `&str` to `String`.
    pub fn owned(self) -> Stream<impl Chain<Item = <L::Item as ToOwned>::Owned>, Unkeyed, E>
    where
        L::Item: ToOwned,
    {
        self.map(|record| record.to_owned())
    }

    /// Like [`filter`](Self::filter), but an error fails the attempt.
    pub fn try_filter<X: Into<BoxError>>(
        self,
        keep: impl Fn(&L::Item) -> Result<bool, X> + Send + Sync,
    ) -> Lent<impl Lend<Item = L::Item>, E> {
        self.then(Filter(move |record: &L::Item| {
            keep(record).map_err(Stop::user)
        }))
    }

    /// Like [`inspect`](Self::inspect), but an error fails the attempt.
    pub fn try_inspect<X: Into<BoxError>>(
        self,
        f: impl Fn(&L::Item) -> Result<(), X> + Send + Sync,
    ) -> Lent<impl Lend<Item = L::Item>, E> {
        self.try_filter(move |record| f(record).map(|()| true))
    }

    /// Like [`map`](Self::map), but an error fails the attempt.
    pub fn try_map<U, X: Into<BoxError>>(
        self,
        f: impl Fn(&L::Item) -> Result<U, X> + Send + Sync,
    ) -> Stream<impl Chain<Item = U>, Unkeyed, E> {
        self.try_flat_map(move |record| f(record).map(Some))
    }

    /// Like [`filter_map`](Self::filter_map), but an error fails the attempt.
    pub fn try_filter_map<U, X: Into<BoxError>>(
        self,
        f: impl Fn(&L::Item) -> Result<Option<U>, X> + Send + Sync,
    ) -> Stream<impl Chain<Item = U>, Unkeyed, E> {
        self.try_flat_map(f)
    }

    /// Like [`flat_map`](Self::flat_map), but an error fails the attempt.
    pub fn try_flat_map<I: IntoIterator, X: Into<BoxError>>(
        self,
        f: impl Fn(&L::Item) -> Result<I, X> + Send + Sync,
    ) -> Stream<impl Chain<Item = I::Item>, Unkeyed, E> {
        self.expand(move |record| f(record).map_err(Stop::user))
    }

    fn then<B: Lender<L::Item>>(self, next: B) -> Lent<impl Lend<Item = B::Item>, E> {
        let (owners, borrow) = self.lender.into_parts();
        Lent::new(Lending(owners, Nested(borrow, next)))
    }

    fn expand<I: IntoIterator>(
        self,
        f: impl Fn(&L::Item) -> Result<I, Stop> + Send + Sync,
    ) -> Stream<impl Chain<Item = I::Item>, Unkeyed, E> {
        let (owners, borrow) = self.lender.into_parts();
        Stream::new(Keep(borrow, f).after(owners))
    }
}

opaque_debug!(Lent<L, E>);

struct Split<F, U: ?Sized>(F, PhantomData<fn(&U)>);

impl<T: ?Sized, U: ?Sized, F: Fn(&T, &mut dyn FnMut(&U)) + Send + Sync> Lender<T> for Split<F, U> {
    type Item = U;

    #[inline]
    fn lend(&self, owner: &T, out: &mut impl FnMut(&U) -> Result<(), Stop>) -> Result<(), Stop> {
        let mut outcome = EmitOutcome::OK;
        (self.0)(owner, &mut |part| outcome.pass(|| out(part)));
        outcome.into_result()
    }
}

struct Filter<F>(F);

impl<T: ?Sized, F: Fn(&T) -> Result<bool, Stop> + Send + Sync> Lender<T> for Filter<F> {
    type Item = T;

    #[inline]
    fn lend(&self, record: &T, out: &mut impl FnMut(&T) -> Result<(), Stop>) -> Result<(), Stop> {
        if (self.0)(record)? {
            out(record)
        } else {
            Ok(())
        }
    }
}

struct Nested<A, B>(A, B);

impl<T: ?Sized, A: Lender<T>, B: Lender<A::Item>> Lender<T> for Nested<A, B> {
    type Item = B::Item;

    #[inline]
    fn lend(
        &self,
        owner: &T,
        out: &mut impl FnMut(&B::Item) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.0.lend(owner, &mut |record| self.1.lend(record, out))
    }
}

/// Where a lent stream becomes an owned one.
struct Keep<B, F>(B, F);

impl<T, B: Lender<T>, I: IntoIterator, F> Step<T> for Keep<B, F>
where
    F: Fn(&B::Item) -> Result<I, Stop> + Send + Sync,
{
    type Out = I::Item;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenStep<T, Out = I::Item> + 't, Stop> {
        Ok((self, task))
    }
}

impl<T, B: Lender<T>, I: IntoIterator, F: Fn(&B::Item) -> Result<I, Stop>> OpenStep<T>
    for (&Keep<B, F>, &Task)
{
    type Out = I::Item;

    #[inline]
    fn process(&mut self, owner: T, out: &mut impl Emit<I::Item>) -> Result<(), Stop> {
        let (Keep(borrow, f), task) = *self;
        borrow.lend(&owner, &mut |record| {
            task.env.cancellation.check()?;
            emit_each(f(record)?, &task.env.cancellation, out)
        })
    }
}
