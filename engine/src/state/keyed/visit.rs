//! Reaches states without a record, as timers do. Only for a job with snapshots.

use super::restore::for_each;
use super::shard::SHORT_BUFFER;
use super::{KeyedFunction, KeyedStore, StateAccess, Value};
use crate::base::{Key, Record, Stop};

impl<K: Key, V: Record, S: Record, F: KeyedFunction<K, V, State = Value<S>>>
    KeyedStore<'_, K, V, F>
{
    /// Calls `each` with the state of each of `keys`. Call it only after a flush.
    pub(crate) fn visit(
        &mut self,
        keys: impl Iterator<Item = K>,
        mut each: impl FnMut(&F, StateAccess<'_, K, Value<S>>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        for (index, key) in keys.enumerate() {
            self.env.cancellation.check()?;
            let is_fetched = self.logs.has_evicted;
            if is_fetched {
                (self.logs).fetch(&key, &mut self.table, &mut self.heap, self.env, usize::MAX)?;
            }
            let access = StateAccess::new(self.env, &mut self.heap, self.table.entry(key));
            each(&self.function, access)?;
            if is_fetched || index % SHORT_BUFFER == 0 {
                self.keep_within_budget()?;
            }
        }
        Ok(())
    }

    /// Shows every state to `each`. Call it only after a flush.
    pub(crate) fn inspect(
        &mut self,
        mut each: impl FnMut(&F, &K, &S) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        if self.logs.has_evicted {
            self.evict()?;
            let states = self.logs.states.scan()?;
            return for_each(self.env, states, None, |(key, state)| {
                each(&self.function, &key, &state)
            });
        }
        (self.table.iter()).try_for_each(|(key, state)| each(&self.function, key, &state.0))
    }
}
