//! What the script shows on request: restart sets and waves, straight from the runtime.
//!
//! It is JSON made of numbers alone, so it needs no escaping inside a script element.

use crate::plan::{ExecutionGraph, ExecutionVertexId, RegionId, SubtaskSet};
use crate::scheduler::{Simulation, Wave};
use std::collections::{BTreeMap, HashMap};

/// Waves are merged into at most this many steps, or one step per vertex if that is more.
const MAX_STEPS: usize = 100;

/// `[first vertex, end vertex, first subtask, end subtask]`. Merging vertices with equal subtask
/// ranges keeps the restart sets of a long chain from growing quadratically.
type Block = [u32; 4];

/// The restart sets of the regions that the page can select.
pub struct Restarts<'a> {
    plan: &'a ExecutionGraph,
    sets: Vec<Vec<Block>>,
    by_region: HashMap<RegionId, usize>,
}

impl<'a> Restarts<'a> {
    pub fn new(plan: &'a ExecutionGraph) -> Self {
        Restarts {
            plan,
            sets: Vec::new(),
            by_region: HashMap::new(),
        }
    }

    /// The number of the set that a failure of this subtask restarts, if the subtask exists.
    pub fn number(&mut self, failed: ExecutionVertexId) -> Option<usize> {
        let region = self.plan.subtask(failed)?.region().id();
        if !self.by_region.contains_key(&region) {
            self.sets
                .push(blocks(&self.plan.restart_set(failed, &[]).ok()?));
            self.by_region.insert(region, self.sets.len() - 1);
        }
        Some(self.by_region[&region])
    }

    pub fn json(&self) -> String {
        format!("{:?}", self.sets)
    }
}

/// The steps of the wave slider, each as JSON.
pub fn steps(simulation: &Simulation) -> Vec<String> {
    let limit = MAX_STEPS.max(simulation.graph().vertices().len());
    let mut waves = simulation.waves();
    let per_step = waves.len().div_ceil(limit);
    let mut steps = Vec::new();
    while waves.len() > 0 {
        let merged: Vec<Wave<'_>> = waves.by_ref().take(per_step).collect();
        steps.push(step(steps.len() * per_step + 1, &merged));
    }
    steps
}

fn step(first: usize, waves: &[Wave<'_>]) -> String {
    let started = blocks(
        &waves
            .iter()
            .flat_map(|wave| wave.started)
            .copied()
            .collect(),
    );
    let releases = waves.iter().flat_map(|wave| wave.released).map(|release| {
        let partitions = release.partitions();
        [
            release.edge().index() as u32,
            partitions.start,
            partitions.end,
        ]
    });
    // There may be too many groups to copy, so most are joined as they come.
    let mut by_edge = BTreeMap::<_, Vec<[u32; 3]>>::new();
    for [edge, start, end] in releases {
        let ranges = by_edge.entry(edge).or_default();
        match ranges.last_mut() {
            Some([_, _, kept_end]) if *kept_end == start => *kept_end = end,
            _ => ranges.push([edge, start, end]),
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
    let last = first + waves.len() - 1;
    format!(r#"{{"first":{first},"last":{last},"started":{started:?},"released":{released:?}}}"#)
}

fn blocks(subtasks: &SubtaskSet) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    for run in subtasks.runs() {
        let (vertex, indices) = (run.vertex().index() as u32, run.indices());
        match blocks.last_mut() {
            Some([_, next, start, end]) if *next == vertex && (*start..*end) == indices => {
                *next += 1
            }
            _ => blocks.push([vertex, vertex + 1, indices.start, indices.end]),
        }
    }
    blocks
}
