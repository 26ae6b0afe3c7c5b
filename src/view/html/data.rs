//! What the script shows on request: sets of subtasks, straight from the runtime.
//!
//! It is JSON made of numbers alone, so it needs no escaping inside a script element.

use crate::plan::{ExecutionGraph, ExecutionVertexId, RegionId, SubtaskSet};
use std::collections::HashMap;
use std::fmt::Debug;

/// `[first vertex, end vertex, first subtask, end subtask]`. Merging vertices with equal subtask
/// ranges keeps the restart sets of a long chain from growing quadratically.
pub type Block = [u32; 4];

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

/// Numbers, and lists of them, have the same `Debug` form as in JSON.
pub fn or_null(numbers: Option<impl Debug>) -> String {
    numbers.map_or("null".to_owned(), |numbers| format!("{numbers:?}"))
}

pub fn blocks(subtasks: &SubtaskSet) -> Vec<Block> {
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
