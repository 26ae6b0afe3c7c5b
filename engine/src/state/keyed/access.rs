//! A function's access to the state of one key.

use std::mem::needs_drop;

use super::heap_estimate::HeapEstimate;
use super::shard::TableEntry;
use super::{KeyState, List, Value};
use crate::base::{Cancellation, Key, Record, Stop, footprint, heap_bytes};
use crate::memory::Environment;

/// The state of one key, which may have none.
pub(crate) struct StateAccess<'s, K, S> {
    env: &'s Environment,
    heap: &'s mut HeapEstimate,
    found: TableEntry<'s, K, S>,
}

impl<'s, K: Key, S: KeyState> StateAccess<'s, K, S> {
    #[inline]
    pub(super) fn new(
        env: &'s Environment,
        heap: &'s mut HeapEstimate,
        found: TableEntry<'s, K, S>,
    ) -> Self {
        StateAccess { env, heap, found }
    }

    pub(crate) fn cancellation(&self) -> &'s Cancellation {
        &self.env.cancellation
    }

    #[inline]
    pub(super) fn add(mut self, entry: S::Entry) {
        if let Some(state) = self.found.get_mut() {
            // Enough for the first allocations of a list.
            self.heap.grow(2 * footprint(&entry) + 64);
            state.add(entry);
        } else {
            self.heap
                .grow(heap_bytes(&self.found.key) + heap_bytes(&entry));
            self.found.insert(S::new(entry));
        }
    }
}

impl<K: Key, T: Record> StateAccess<'_, K, Value<T>> {
    /// Like [`update`](Self::update), but faster, for a function that always leaves a state.
    #[inline]
    pub(crate) fn fold<V: Record>(
        self,
        value: V,
        f: impl FnOnce(&K, Option<T>, V) -> T,
    ) -> Result<(), Stop> {
        if needs_drop::<(K, T)>() {
            return self.update(value, |key, state, value| Ok(Some(f(key, state, value))));
        }
        self.found
            .fold(|key, state| Value(f(key, state.map(|state| state.0), value)));
        Ok(())
    }

    /// Replaces the state with `f(key, state, value)`. `None` stands for no state.
    #[inline]
    pub(crate) fn update<V: Record>(
        self,
        value: V,
        f: impl FnOnce(&K, Option<T>, V) -> Result<Option<T>, Stop>,
    ) -> Result<(), Stop> {
        let is_sampled = needs_drop::<T>() && self.heap.count_update(footprint(&value));
        let mut outcome = Ok(());
        self.found.update(|key, state| {
            if needs_drop::<K>() && state.is_none() {
                self.heap.grow(heap_bytes(key));
            }
            let state = state.map(|state| state.0);
            let before = is_sampled.then(|| heap_bytes(&state));
            let updated = f(key, state, value)
                .map_err(|stop| outcome = Err(stop))
                .ok()?;
            if let Some(before) = before {
                self.heap.sample(before, heap_bytes(&updated));
            }
            updated.map(Value)
        });
        outcome
    }

    /// Changes the state in place, for an input of `input_bytes`. `f` says whether to keep it.
    #[inline]
    pub(crate) fn modify(
        self,
        input_bytes: usize,
        f: impl FnOnce(&K, &mut T) -> Result<bool, Stop>,
    ) -> Result<(), Stop>
    where
        T: Default,
    {
        let is_sampled = self.heap.count_update(input_bytes);
        let (mut outcome, mut key_bytes) = (Ok(()), 0);
        let new = |key: &K| {
            key_bytes = heap_bytes(key);
            Value(T::default())
        };
        self.found.modify(new, |key, Value(state)| {
            let before = is_sampled.then(|| heap_bytes(state));
            let is_kept = f(key, state).map_err(|stop| outcome = Err(stop));
            if let Some(before) = before {
                self.heap.sample(before, heap_bytes(state));
            }
            is_kept == Ok(true)
        });
        self.heap.grow(key_bytes);
        outcome
    }
}

impl<'s, K: Key, T: Record> StateAccess<'s, K, List<T>> {
    /// Passes all values but the last to `each`, and returns the key and the last value.
    #[inline]
    pub(crate) fn read(
        self,
        mut each: impl FnMut(&K, &T) -> Result<(), Stop>,
    ) -> Result<(K, Option<&'s T>), Stop> {
        let (key, list) = self.found.into_state();
        let last = list.map(|list| list.visit_earlier(self.env, |value| each(&key, value)));
        Ok((key, last.transpose()?))
    }
}
