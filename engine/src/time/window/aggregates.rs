//! What windows can make of their records.

use std::borrow::Cow;
use std::marker::PhantomData;

use super::function::Aggregate;
use crate::base::{Emit, Record, Stop};
use crate::time::sides::Side;

pub(super) struct Count;

impl<V: Clone> Aggregate<V> for Count {
    type State = u64;
    type Result = u64;

    #[inline]
    fn add(&self, count: &mut u64, _: Cow<'_, V>) {
        *count += 1;
    }

    fn merge(&self, earlier: u64, later: u64) -> u64 {
        earlier + later
    }

    fn results(&self, count: u64, mut out: impl Emit<u64>) -> Result<(), Stop> {
        out(count)
    }
}

pub(super) struct Group;

impl<V: Record + Clone> Aggregate<V> for Group {
    type State = Vec<V>;
    type Result = Vec<V>;

    #[inline]
    fn add(&self, values: &mut Vec<V>, value: Cow<'_, V>) {
        values.push(value.into_owned());
    }

    fn merge(&self, mut earlier: Vec<V>, mut later: Vec<V>) -> Vec<V> {
        earlier.append(&mut later);
        earlier
    }

    fn results(&self, values: Vec<V>, mut out: impl Emit<Vec<V>>) -> Result<(), Stop> {
        out(values)
    }
}

/// A fold or a reduction: `F` takes the state, which is `None` at first, and `M` merges two.
pub(super) struct Fold<F, M, S>(pub(super) F, pub(super) M, pub(super) PhantomData<fn(S)>);

impl<V: Clone, S: Record + Clone, F, M> Aggregate<V> for Fold<F, M, S>
where
    F: Fn(Option<S>, V) -> S + Send + Sync,
    M: Fn(S, S) -> S + Send + Sync,
{
    type State = Option<S>;
    type Result = S;

    #[inline]
    fn add(&self, state: &mut Option<S>, value: Cow<'_, V>) {
        *state = Some((self.0)(state.take(), value.into_owned()));
    }

    fn merge(&self, earlier: Option<S>, later: Option<S>) -> Option<S> {
        earlier.into_iter().chain(later).reduce(&self.1)
    }

    fn results(&self, state: Option<S>, out: impl Emit<S>) -> Result<(), Stop> {
        state.map_or(Ok(()), out)
    }
}

/// Each left value with each right one.
pub(super) struct Pairs;

impl<L: Record + Clone, R: Record + Clone> Aggregate<Side<L, R>> for Pairs {
    type State = (Vec<L>, Vec<R>);
    type Result = (L, R);

    #[inline]
    fn add(&self, (lefts, rights): &mut Self::State, value: Cow<'_, Side<L, R>>) {
        match value.into_owned() {
            Side::Left(left) => lefts.push(left),
            Side::Right(right) => rights.push(right),
        }
    }

    fn merge(&self, earlier: Self::State, later: Self::State) -> Self::State {
        (
            Group.merge(earlier.0, later.0),
            Group.merge(earlier.1, later.1),
        )
    }

    fn results(
        &self,
        (lefts, rights): Self::State,
        mut out: impl Emit<(L, R)>,
    ) -> Result<(), Stop> {
        let mut with_each =
            |left: &L| (rights.iter()).try_for_each(|right| out((left.clone(), right.clone())));
        lefts.iter().try_for_each(&mut with_each)
    }
}
