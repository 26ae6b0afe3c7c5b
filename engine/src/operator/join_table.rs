//! The build side of a join, within the memory budget.
//!
//! When it outgrows its share, both sides are split over files by key, and each pair of parts is
//! joined in the same way. A part that splitting cannot shrink is joined a piece at a time.

use super::MAX_SPILL_DEPTH;
use super::join_rows::{Match, Rows};
use super::table::Stage;
use crate::error::Stop;
use crate::memory::{Partitions, Run, Share};
use crate::stream::{Emit, Key, Record};
use crate::task::Task;

pub(super) struct JoinTable<'t, K, V, B> {
    task: &'t Task,
    /// `None` if the table stays in memory.
    share: Option<Share<'t>>,
    depth: u32,
    rows: Rows<K, B>,
    build_stage: Stage<K, B>,
    probe_stage: Stage<K, V>,
    spilled: Option<Spilled<'t, K, V, B>>,
}

struct Spilled<'t, K, V, B> {
    build: Partitions<'t, K, B>,
    probe: Partitions<'t, K, V>,
    /// All rows had one key, so another split would not help.
    is_one_key: bool,
}

impl<'t, K: Key + Clone, V: Record + Clone, B: Record + Clone> JoinTable<'t, K, V, B> {
    pub(super) fn new(task: &'t Task) -> Self {
        JoinTable {
            task,
            share: (!task.is_streaming()).then(|| task.memory().share()),
            depth: 0,
            rows: Rows::new(),
            build_stage: Stage::new(),
            probe_stage: Stage::new(),
            spilled: None,
        }
    }

    pub(super) fn load(&mut self, key: K, value: B) {
        self.rows.insert(key, value);
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = (&K, &B)> {
        self.rows.iter()
    }

    fn memory(&self) -> usize {
        self.share.as_ref().map_or(usize::MAX, Share::bytes)
    }

    #[inline]
    pub(super) fn build(&mut self, record: (K, B)) -> Result<(), Stop> {
        if let Some(spilled) = &mut self.spilled {
            return spilled.build.push(&record);
        }
        match self.rows.first.stage(&mut self.build_stage, record) {
            Some(lane) => self.insert_lane(lane),
            None => Ok(()),
        }
    }

    fn insert_lane(&mut self, lane: usize) -> Result<(), Stop> {
        self.rows.insert_lane(&mut self.build_stage, lane)?;
        // A stream would flush the long lanes of a split table before they fill.
        if !self.task.is_streaming() && !std::mem::needs_drop::<V>() {
            self.rows.first.split_if_large(&mut self.build_stage);
        }
        if self.rows.peak_bytes() + self.build_stage.peak_bytes() <= self.memory() {
            return Ok(());
        }
        tracing::debug!(
            keys = self.rows.first.len(),
            depth = self.depth,
            "a join spills"
        );
        let rows = std::mem::replace(&mut self.rows, Rows::new());
        let mut build = Partitions::new(self.task, self.memory());
        let held = rows.iter().map(|(key, value)| (key.clone(), value.clone()));
        held.chain(self.build_stage.take())
            .try_for_each(|record| build.push(&record))?;
        let is_one_key = self.depth > 0 && rows.first.len() == 1;
        self.spilled = Some(Spilled {
            probe: build.matching(),
            build,
            is_one_key,
        });
        Ok(())
    }

    pub(super) fn finish_build(&mut self) -> Result<(), Stop> {
        for lane in self.build_stage.lanes() {
            if self.spilled.is_none() {
                self.insert_lane(lane)?;
            }
        }
        self.build_stage = Stage::new();
        self.rows.first.fit(&mut self.probe_stage);
        Ok(())
    }

    #[inline]
    pub(super) fn probe(
        &mut self,
        record: (K, V),
        out: &mut impl Emit<Match<K, V, B>>,
    ) -> Result<(), Stop> {
        if let Some(spilled) = &mut self.spilled {
            return spilled.probe.push(&record);
        }
        match self.rows.first.stage(&mut self.probe_stage, record) {
            Some(lane) => self.probe_lane(lane, out),
            None => Ok(()),
        }
    }

    fn probe_lane(&mut self, lane: usize, out: &mut impl Emit<Match<K, V, B>>) -> Result<(), Stop> {
        let mailbox = self.task.mailbox();
        let mut out = |found| mailbox.check_cancelled().and_then(|()| out(found));
        self.rows.probe_lane(&mut self.probe_stage, lane, &mut out)
    }

    pub(super) fn flush_probe(&mut self, out: &mut impl Emit<Match<K, V, B>>) -> Result<(), Stop> {
        self.probe_stage
            .lanes()
            .try_for_each(|lane| self.probe_lane(lane, out))
    }

    pub(super) fn finish_probe(&mut self, out: &mut impl Emit<Match<K, V, B>>) -> Result<(), Stop> {
        self.flush_probe(out)?;
        // A streaming job keeps the table: subtasks that still run may be restored from this one.
        if self.share.is_some() {
            (self.rows, self.probe_stage) = (Rows::new(), Stage::new());
        }
        let Some(Spilled {
            mut build,
            mut probe,
            is_one_key,
        }) = self.spilled.take()
        else {
            return Ok(());
        };
        self.depth += 1;
        let parts = build.finish()?.into_iter().zip(probe.finish()?);
        for (build, probe) in parts.filter(|(_, probe)| !probe.is_empty()) {
            if is_one_key || self.depth == MAX_SPILL_DEPTH {
                self.join_in_pieces(&build, &probe, out)?;
            } else {
                self.join_part(&build, &probe, out)?;
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn join_part(
        &mut self,
        build: &Run<(K, B)>,
        probe: &Run<(K, V)>,
        out: &mut impl Emit<Match<K, V, B>>,
    ) -> Result<(), Stop> {
        let (mut build, mut probe) = (build.read(self.task), probe.read(self.task));
        while let Some(record) = build.next()? {
            self.build(record)?;
        }
        self.finish_build()?;
        while let Some(record) = probe.next()? {
            self.probe(record, out)?;
        }
        self.finish_probe(out)
    }

    /// Loads as much of the build side as fits, and reads the whole probe side for each such piece.
    fn join_in_pieces(
        &self,
        build: &Run<(K, B)>,
        probe: &Run<(K, V)>,
        out: &mut dyn Emit<Match<K, V, B>>,
    ) -> Result<(), Stop> {
        let mut build = build.read(self.task);
        let mut next_row = build.next()?;
        let mut has_matched = Vec::new();
        loop {
            let mut rows = Rows::new();
            while let Some((key, value)) = next_row.take_if(|_| rows.peak_bytes() <= self.memory())
            {
                rows.insert(key, value);
                next_row = build.next()?;
            }
            let (mut probe, mut position) = (probe.read(self.task), 0);
            while let Some((key, value)) = probe.next()? {
                has_matched.resize(has_matched.len().max(position + 1), false);
                rows.probe(key, value, &mut |found: Match<K, V, B>| {
                    has_matched[position] |= found.2.is_some();
                    let has_no_match = next_row.is_none() && !has_matched[position];
                    if found.2.is_some() || has_no_match {
                        out(found)
                    } else {
                        Ok(())
                    }
                })?;
                position += 1;
            }
            if next_row.is_none() {
                return Ok(());
            }
        }
    }
}
