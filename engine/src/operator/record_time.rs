//! Lets records keep their event time through the keyed store, which buffers and spills them.

use std::cell::Cell;
use std::marker::PhantomData;

use crate::base::{Emit, Key, Record, Stop};
use crate::state::{KeyedFunction, KeyedStore, OutputOrder, Redistribution, StateAccess};
use crate::task::Task;

/// What goes into the store for a value: the value [`Alone`], or [`WithTime`].
pub(super) trait Stamp: 'static {
    const IS_TIMED: bool;

    type Stamped<V: Record>: Record;

    fn stamp<V: Record>(value: V, time: i64) -> Self::Stamped<V>;

    /// Makes the value's time the current one.
    fn unstamp<V: Record>(value: Self::Stamped<V>, time: &Cell<i64>) -> V;
}

pub(super) enum Alone {}

impl Stamp for Alone {
    const IS_TIMED: bool = false;

    type Stamped<V: Record> = V;

    #[inline]
    fn stamp<V: Record>(value: V, _: i64) -> V {
        value
    }

    #[inline]
    fn unstamp<V: Record>(value: V, _: &Cell<i64>) -> V {
        value
    }
}

pub(super) enum WithTime {}

impl Stamp for WithTime {
    const IS_TIMED: bool = true;

    type Stamped<V: Record> = (i64, V);

    #[inline]
    fn stamp<V: Record>(value: V, time: i64) -> (i64, V) {
        (time, value)
    }

    #[inline]
    fn unstamp<V: Record>((own, value): (i64, V), time: &Cell<i64>) -> V {
        time.set(own);
        value
    }
}

/// `F` for stamped values.
pub(super) struct Unstamping<'t, F, V, S>(&'t F, &'t Cell<i64>, PhantomData<fn(V, S)>);

impl<K, V: Record, F: KeyedFunction<K, V>, S: Stamp> KeyedFunction<K, S::Stamped<V>>
    for Unstamping<'_, F, V, S>
{
    type State = F::State;
    type Out = F::Out;

    const ORDER: OutputOrder = F::ORDER;

    #[inline]
    fn process(
        &self,
        access: StateAccess<'_, K, F::State>,
        value: S::Stamped<V>,
        out: &mut impl Emit<F::Out>,
    ) -> Result<(), Stop> {
        self.0.process(access, S::unstamp(value, self.1), out)
    }

    #[inline]
    fn finish(&self, key: K, state: F::State, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        self.0.finish(key, state, out)
    }
}

/// A keyed store whose output has the time of the record that caused it, if `S` keeps times.
pub(super) struct StampedStore<'t, K, V: Record, F: KeyedFunction<K, V>, S: Stamp>(
    pub(super) KeyedStore<'t, K, S::Stamped<V>, Unstamping<'t, F, V, S>>,
);

impl<'t, K: Key, V: Record, F: KeyedFunction<K, V>, S: Stamp> StampedStore<'t, K, V, F, S> {
    pub(super) fn open(task: &'t Task, function: &'t F) -> Result<Self, Stop> {
        let function = Unstamping(function, &task.time.record, PhantomData);
        let restored = task.take_section();
        KeyedStore::open(&task.env, function, restored, Redistribution::ByKey).map(Self)
    }

    #[inline]
    pub(super) fn process(
        &mut self,
        (key, value): (K, V),
        out: &mut impl Emit<F::Out>,
    ) -> Result<(), Stop> {
        let time = self.0.function.1;
        let own = time.get();
        self.0.process((key, S::stamp(value, own)), out)?;
        if S::IS_TIMED {
            time.set(own);
        }
        Ok(())
    }
}
