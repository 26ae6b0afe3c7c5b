//! A state for each key, within the memory budget.
//!
//! When the table outgrows its share, its states and all later records are split over files by key.
//! At the end each part is loaded and replayed in the same way. States are never merged, so this
//! works for any function, and each key sees its records in order.

use std::marker::PhantomData;
use std::mem::needs_drop;

use super::MAX_SPILL_DEPTH;
use super::table::{Stage, Table};
use crate::error::Stop;
use crate::memory::{Partitions, Run, Share};
use crate::record::{footprint, heap_bytes, is_small};
use crate::stream::{Description, Emit, Key, Record, Step, StepFactory};
use crate::task::{Snapshot, StateKind, Task};

/// What a keyed operator does with the state `S` of one key.
pub(super) trait PerKey<K, V, S>: Send + Sync {
    type Out;

    /// Whether states become [`result`](Self::result)s at the end. If not, they outlive the input.
    const HAS_RESULTS: bool = false;

    fn update(
        &self,
        key: &K,
        state: Option<S>,
        value: V,
        out: &mut impl Emit<Self::Out>,
    ) -> Result<Option<S>, Stop>;

    fn result(&self, _key: K, _state: S) -> Option<Self::Out> {
        None
    }
}

pub(super) struct Keying<F, S>(F, PhantomData<fn() -> S>);

impl<F, S> Keying<F, S> {
    pub(super) fn new(function: F) -> Self {
        Keying(function, PhantomData)
    }
}

impl<K: Key, V: Record, S: Record, F: PerKey<K, V, S>> StepFactory<(K, V)> for Keying<F, S> {
    type Out = F::Out;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl Step<(K, V), Out = F::Out> + 't, Stop> {
        let mut keyed = KeyedState {
            task,
            function: &self.0,
            share: (!task.is_streaming()).then(|| task.memory().share()),
            depth: 0,
            table: Table::new(),
            stage: Stage::new(),
            heap: HeapGauge::default(),
            spilled: None,
        };
        if let Some(section) = task.open_section() {
            section.keyed(|key, state| keyed.load(key, state))?;
        }
        Ok(keyed)
    }

    fn describe(&self, description: &mut Description<'_>) {
        description
            .sections
            .push(|| StateKind::of_pairs::<K, S>("keyed"));
    }
}

struct KeyedState<'t, K, V, S, F> {
    task: &'t Task,
    function: &'t F,
    /// `None` if the state stays in memory.
    share: Option<Share<'t>>,
    depth: u32,
    table: Table<K, S>,
    stage: Stage<K, V>,
    heap: HeapGauge,
    spilled: Option<Spilled<'t, K, V, S>>,
}

struct Spilled<'t, K, V, S> {
    states: Vec<Run<(K, S)>>,
    records: Partitions<'t, K, V>,
}

/// Estimates what the keys and states own on the heap. Weighing them all takes long, so in between
/// it assumes that they grow as fast as their input, or as they did last time.
#[derive(Default)]
struct HeapGauge {
    weighed: usize,
    growth_per_record: usize,
    assumed_growth: usize,
    records_since: usize,
    records_before: usize,
}

impl HeapGauge {
    fn bytes(&self) -> usize {
        self.weighed
            + self
                .assumed_growth
                .max(self.growth_per_record * self.records_since)
    }

    /// Weighing whenever the input has doubled costs little, and finds states that outgrow it.
    fn is_stale(&self) -> bool {
        self.records_since > self.records_before
    }

    fn set(&mut self, weighed: usize) {
        *self = HeapGauge {
            weighed,
            growth_per_record: weighed.saturating_sub(self.weighed) / self.records_since.max(1),
            records_before: self.records_before + self.records_since,
            ..HeapGauge::default()
        };
    }
}

impl<K: Key, V: Record, S: Record, F: PerKey<K, V, S>> KeyedState<'_, K, V, S, F> {
    fn load(&mut self, key: K, state: S) {
        self.heap.weighed += heap_bytes(&key) + heap_bytes(&state);
        self.table.insert(key, state);
    }

    #[inline(never)]
    fn apply(&mut self, lane: usize, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        let (mailbox, function, heap) = (self.task.mailbox(), self.function, &mut self.heap);
        self.table
            .apply(&mut self.stage, lane, |part, hash, key, value| {
                // A lane of small records that emit nothing is over in a moment.
                if !(F::HAS_RESULTS && is_small::<(K, V, S)>()) {
                    mailbox.check_cancelled()?;
                }
                if needs_drop::<S>() {
                    heap.assumed_growth += 2 * footprint(&value);
                    heap.records_since += 1;
                }
                let mut outcome = Ok(());
                part.update(hash, key, |key, state| {
                    if state.is_none() {
                        heap.assumed_growth += heap_bytes(key);
                    }
                    function
                        .update(key, state, value, out)
                        .unwrap_or_else(|stop| {
                            outcome = Err(stop);
                            None
                        })
                });
                outcome
            })
    }

    /// Applies a lane, and then splits or spills the table if it has grown enough.
    fn advance(&mut self, lane: usize, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        self.apply(lane, out)?;
        // A stream would flush the long lanes of a split table before they fill.
        if F::HAS_RESULTS && !self.task.is_streaming() {
            self.table.split_if_large(&mut self.stage);
        }
        self.spill_if_full()
    }

    fn apply_all(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        for lane in self.stage.lanes() {
            if self.spilled.is_none() {
                self.advance(lane, out)?;
            }
        }
        Ok(())
    }

    fn peak_bytes(&self) -> usize {
        self.table.peak_bytes() + self.stage.peak_bytes() + self.heap.bytes()
    }

    fn spill_if_full(&mut self) -> Result<(), Stop> {
        let Some(memory) = self.share.as_ref().map(Share::bytes) else {
            return Ok(());
        };
        // Splitting cannot help one key.
        if self.table.len() < 2 || self.depth == MAX_SPILL_DEPTH {
            return Ok(());
        }
        if self.peak_bytes() <= memory && !self.heap.is_stale() {
            return Ok(());
        }
        self.heap.set(self.table.iter().map(heap_bytes).sum());
        // With less headroom, it would soon have to weigh again.
        if self.peak_bytes() <= memory / 4 * 3 {
            return Ok(());
        }
        tracing::debug!(
            keys = self.table.len(),
            depth = self.depth,
            "keyed state spills"
        );
        let mut states = Partitions::new(self.task, memory);
        self.table
            .take()
            .try_for_each(|entry| states.push(&entry))?;
        let mut records = states.matching();
        self.stage
            .take()
            .try_for_each(|record| records.push(&record))?;
        self.spilled = Some(Spilled {
            states: states.finish()?,
            records,
        });
        Ok(())
    }

    fn finish_parts(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        self.apply_all(out)?;
        let Some(Spilled {
            states,
            mut records,
        }) = self.spilled.take()
        else {
            if F::HAS_RESULTS || !self.task.is_streaming() {
                self.stage = Stage::new();
                for (key, state) in self.table.take() {
                    self.task.check_cancelled()?;
                    self.function.result(key, state).map_or(Ok(()), &mut *out)?;
                }
            }
            return Ok(());
        };
        self.depth += 1;
        for (states, records) in states.into_iter().zip(records.finish()?) {
            self.heap = HeapGauge::default();
            let mut states = states.read(self.task);
            while let Some((key, state)) = states.next()? {
                self.load(key, state);
            }
            let mut records = records.read(self.task);
            while let Some(record) = records.next()? {
                self.process(record, out)?;
            }
            self.finish_parts(out)?;
        }
        self.depth -= 1;
        Ok(())
    }
}

impl<K: Key, V: Record, S: Record, F: PerKey<K, V, S>> Step<(K, V)> for KeyedState<'_, K, V, S, F> {
    type Out = F::Out;

    #[inline]
    fn process(&mut self, record: (K, V), out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        if let Some(spilled) = &mut self.spilled {
            return spilled.records.push(&record);
        }
        match self.table.stage(&mut self.stage, record) {
            Some(lane) => self.advance(lane, out),
            None => Ok(()),
        }
    }

    fn flush(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        // Only a checkpoint could be waiting for records that emit nothing.
        if F::HAS_RESULTS && !self.task.is_streaming() {
            return Ok(());
        }
        self.apply_all(out)
    }

    fn finish(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        self.finish_parts(out)?;
        self.share = None;
        Ok(())
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        snapshot.add_section(self.table.iter())
    }
}
