//! The steps of the wave control: what starts, which slots it takes, and what is released.

use super::data::{Block, blocks, or_null};
use crate::plan::{ExecutionGraph, SubtaskSet};
use crate::scheduler::{Simulation, SlotLimit, Wave};
use crate::view::words;
use std::collections::BTreeMap;

/// Waves are merged into at most this many steps, or one step per vertex if that is more.
const MAX_STEPS: usize = 100;
/// How many slots of a wave are listed with what they hold.
const MAX_LISTED_SLOTS: usize = 8;

#[derive(Default)]
pub struct Waves {
    /// Each as JSON.
    steps: Vec<String>,
    most_slots: u32,
    slot_limit: Option<u32>,
}

impl Waves {
    pub fn new(simulation: &Simulation) -> Self {
        let (plan, mut waves) = (simulation.graph(), simulation.waves());
        let per_step = waves.len().div_ceil(MAX_STEPS.max(plan.vertices().len()));
        let mut all = Waves::default();
        if let SlotLimit::Strict(limit) | SlotLimit::Soft(limit) = simulation.slot_limit() {
            all.slot_limit = Some(limit);
        }
        while waves.len() > 0 {
            let merged: Vec<Wave<'_>> = waves.by_ref().take(per_step).collect();
            all.add_step(plan, all.steps.len() * per_step + 1, &merged);
        }
        all
    }

    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// For the top of the page.
    pub fn figure(&self) -> (&'static str, String) {
        let most = words::number(self.most_slots);
        let value = match self.slot_limit {
            Some(limit) => format!("{most} of {}", words::number(limit)),
            None => most,
        };
        ("Most slots in use", value)
    }

    pub fn json_fields(&self) -> String {
        let (steps, limit) = (self.steps.join(","), or_null(self.slot_limit));
        format!(r#""steps":[{steps}],"slotLimit":{limit}"#)
    }

    fn add_step(&mut self, plan: &ExecutionGraph, first: usize, waves: &[Wave<'_>]) {
        let started = waves.iter().flat_map(|wave| wave.started).copied();
        let (started, released) = (blocks(&started.collect()), releases(waves));
        let used = |wave: &Wave<'_>| wave.regions(plan).map(|region| region.slots()).sum();
        let slots: u32 = waves.iter().map(used).max().unwrap_or(0);
        let held = match waves {
            [only] => slot_contents(plan, *only),
            _ => Vec::new(),
        };
        let last = first + waves.len() - 1;
        self.most_slots = self.most_slots.max(slots);
        self.steps.push(format!(
            r#"{{"first":{first},"last":{last},"started":{started:?},"released":{released:?},"slots":{slots},"held":{held:?}}}"#
        ));
    }
}

/// The subtasks in each of the first slots, which the regions take in their order.
fn slot_contents(plan: &ExecutionGraph, wave: Wave<'_>) -> Vec<Vec<Block>> {
    let mut slots = Vec::new();
    for region in wave.regions(plan).take(MAX_LISTED_SLOTS) {
        let first = slots.len();
        let end = MAX_LISTED_SLOTS.min(first + region.slots() as usize);
        slots.resize(end, Vec::new());
        for (run, offset) in region.slot_assignment() {
            let own = slots.iter_mut().skip(first + offset as usize);
            own.zip(run.subtasks())
                .for_each(|(slot, subtask)| slot.push(subtask));
        }
    }
    let sets = slots.into_iter().map(SubtaskSet::from_iter);
    sets.map(|subtasks| blocks(&subtasks)).collect()
}

/// `[edge, first producer, end producer]`, with neighbours joined.
fn releases(waves: &[Wave<'_>]) -> Vec<[u32; 3]> {
    // There may be too many groups to copy, so most are joined as they come.
    let mut by_edge = BTreeMap::<_, Vec<[u32; 3]>>::new();
    for release in waves.iter().flat_map(|wave| wave.released) {
        let (edge, partitions) = (release.edge().index() as u32, release.partitions());
        let ranges = by_edge.entry(edge).or_default();
        match ranges.last_mut() {
            Some([_, _, kept_end]) if *kept_end == partitions.start => *kept_end = partitions.end,
            _ => ranges.push([edge, partitions.start, partitions.end]),
        }
    }
    let mut released = Vec::from_iter(by_edge.into_values().flatten());
    released.sort_unstable();
    released.dedup_by(|[edge, start, end], [kept_edge, _, kept_end]| {
        let continues = edge == kept_edge && start == kept_end;
        if continues {
            *kept_end = *end;
        }
        continues
    });
    released
}
