//! Fills a store from a snapshot, at any parallelism.

use std::ops::RangeInclusive;

use super::logged::Logs;
use super::{KeyState, KeyedFunction, KeyedStore, OutputOrder};
use crate::base::{Cause, Key, Record, Stop, hashes_of, routing_hash};
use crate::memory::Environment;
use crate::state::log::{Merge, has_same_hashes};
use crate::state::{Redistribution, Section, StoredSection, schema_of};

/// How many old subtasks are asked whether keys still hash as they did.
const SAMPLED_SUBTASKS: usize = 4;

impl<K: Key, V: Record, F: KeyedFunction<K, V>> KeyedStore<'_, K, V, F> {
    pub(super) fn restore(
        &mut self,
        section: &Section<'_>,
        redistribution: Redistribution,
    ) -> Result<(), Stop> {
        let (stored, is_shared) = section.keyed(redistribution);
        let own = match is_shared {
            true => hashes_of(section.subtask.index, section.subtask.parallelism),
            false => 0..=u64::MAX,
        };
        let mut samples = stored
            .iter()
            .filter_map(|each| each.segments.first())
            .take(SAMPLED_SUBTASKS);
        let same_hashes = samples.try_fold(true, |same, segment| {
            Ok::<_, Stop>(same && has_same_hashes::<K>(segment)?)
        })?;
        if same_hashes {
            self.restore_segments(&stored, &own)?;
        } else {
            // The key's `Hash` has changed, so its own keys may be anywhere.
            for section in &stored {
                self.replay(&self.open_logs(&[section], &(0..=u64::MAX))?, Some(&own))?;
            }
        }
        for section in stored {
            section.for_each_entry(|entry: (K, _)| {
                match own.contains(&routing_hash(&entry.0)) {
                    true => self.load(entry),
                    false => Ok(()),
                }
            })?;
        }
        Ok(())
    }

    /// Reads only the parts of the segments that have this subtask's hashes, and leaves large ones on disk.
    fn restore_segments(
        &mut self,
        stored: &[&StoredSection],
        own: &RangeInclusive<u64>,
    ) -> Result<(), Stop> {
        let logs = self.open_logs(stored, own)?;
        if logs.states.is_empty() && logs.deferred.is_empty() {
            return Ok(());
        }
        let can_refer =
            logs.states.is_in_checkpoint_folder() && logs.deferred.is_in_checkpoint_folder();
        if !can_refer {
            return self.replay(&logs, None);
        }
        // What does not fit is read all the same: a key with another hash now would never be found.
        let (env, mut fits) = (self.env, logs.deferred.is_empty());
        for_each(env, logs.states.scan()?, None, |entry| {
            if fits {
                self.load(entry)?;
                fits = !self.logs.has_evicted;
            }
            Ok(())
        })?;
        for_each::<K, V>(env, logs.deferred.scan()?, None, |_| Ok(()))?;
        self.finish_loading()?;
        if !fits || self.logs.has_evicted {
            self.logs = logs;
            self.empty_table();
        } else if !F::State::IS_LIST {
            // Then the next checkpoint need not write the states again.
            self.logs = logs;
            self.table.whole().track_changes();
        }
        Ok(())
    }

    fn open_logs(
        &self,
        stored: &[&StoredSection],
        hashes: &RangeInclusive<u64>,
    ) -> Result<Logs, Stop> {
        let mut logs = Logs::new::<F::State>(self.env);
        let schema = schema_of::<V>();
        for segment in stored.iter().flat_map(|section| &section.segments) {
            match &segment.deferred {
                None => logs.states.add_stored(segment, hashes)?,
                Some(stored) if *stored == schema && F::ORDER == OutputOrder::AtEnd => {
                    logs.deferred.add_stored(segment, hashes)?
                }
                Some(stored) => {
                    return Err(Stop::from(Cause::State(format!(
                        "it holds records of `{stored}` for an aggregation that emits at its end; \
                         change the operator and its input back"
                    ))));
                }
            }
        }
        Ok(logs)
    }

    /// Takes the entries of `logs` as if they were new: all, or those that now hash into `rerouted`.
    fn replay(&mut self, logs: &Logs, rerouted: Option<&RangeInclusive<u64>>) -> Result<(), Stop> {
        let env = self.env;
        for_each(env, logs.states.scan()?, rerouted, |entry| self.load(entry))?;
        self.finish_loading()?;
        // Only a function that emits at the end has deferred records.
        let no_output = &mut |_| Ok(());
        for_each(env, logs.deferred.scan()?, rerouted, |record| {
            self.process(record, no_output)
        })?;
        self.process_buffered(no_output)
    }
}

pub(super) fn for_each<K: Key, T: Record>(
    env: &Environment,
    mut entries: Merge,
    rerouted: Option<&RangeInclusive<u64>>,
    mut each: impl FnMut((K, T)) -> Result<(), Stop>,
) -> Result<(), Stop> {
    while let Some(hash) = entries.next_hash() {
        env.cancellation.check()?;
        entries.decode_hash(hash, |key, value| match (rerouted, routing_hash(&key)) {
            (Some(own), now) if !own.contains(&now) => Ok(()),
            (None, now) if now != hash => {
                let reason =
                    "some of its keys no longer hash as they did; change the key's `Hash` back";
                Err(Cause::State(reason.to_owned()).into())
            }
            _ => each((key, value)),
        })?;
    }
    Ok(())
}
