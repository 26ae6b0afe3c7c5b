//! Chooses what to draw of a wide plan: the first, the last, and one range for all between.

use super::words;
use crate::plan::{ExecutionGraph, ExecutionJobVertex, RegionId, SchedulingRegion, Stage};
use std::ops::Range;

/// Neighbouring regions of one stage that are drawn as one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Band {
    pub regions: Range<u32>,
    /// A number that is consecutive within the stage, and picks the band's colour.
    pub ordinal: u32,
}

/// Neighbouring subtasks of one vertex that are drawn as one.
pub struct Cell {
    /// `None` while the parallelism is undecided.
    pub indices: Option<Range<u32>>,
    /// `None` until the vertex is initialized.
    pub band: Option<Band>,
}

/// Draws up to this many subtasks of a vertex, or regions of a stage, one by one.
#[derive(Clone, Copy)]
pub struct Fold(pub usize);

impl Fold {
    /// The regions of a stage, of which it has none until it is initialized.
    pub fn bands(self, stage: Stage<'_>) -> Vec<Band> {
        let first = stage
            .regions()
            .next()
            .map_or(0, |region| region.id().index() as u32);
        let pieces = self.cut(first..first + stage.regions().len() as u32);
        let bands = pieces.into_iter().zip(first..);
        bands
            .map(|(regions, ordinal)| Band { regions, ordinal })
            .collect()
    }

    /// The subtasks of a vertex. No cell spans two bands.
    pub fn cells(self, vertex: ExecutionJobVertex<'_>) -> Vec<Cell> {
        let Some(parallelism) = vertex.parallelism() else {
            return vec![Cell {
                indices: None,
                band: None,
            }];
        };
        let cell = |indices, band: Option<&Band>| Cell {
            indices: Some(indices),
            band: band.cloned(),
        };
        let bands = self.bands(vertex.stage());
        if bands.len() <= 1 {
            let pieces = self.cut(0..parallelism).into_iter();
            return pieces.map(|indices| cell(indices, bands.first())).collect();
        }

        let mut runs: Vec<(Range<u32>, usize)> = Vec::new();
        for subtask in vertex.subtasks() {
            let region = subtask.region().id().index() as u32;
            let band = bands.partition_point(|band| band.regions.end <= region);
            match runs.last_mut() {
                Some((run, last)) if *last == band && parallelism as usize > self.0 => run.end += 1,
                _ => runs.push((subtask.index()..subtask.index() + 1, band)),
            }
        }
        runs.into_iter()
            .map(|(run, band)| cell(run, bands.get(band)))
            .collect()
    }

    fn cut(self, Range { start, end }: Range<u32>) -> Vec<Range<u32>> {
        if (end - start) as usize <= self.0.max(3) {
            (start..end).map(|index| index..index + 1).collect()
        } else {
            vec![start..start + 1, start + 1..end - 1, end - 1..end]
        }
    }
}

impl Band {
    pub fn first<'a>(&self, plan: &'a ExecutionGraph) -> SchedulingRegion<'a> {
        plan.region(RegionId::from_index(self.regions.start as usize))
    }

    pub fn regions<'a>(
        &self,
        plan: &'a ExecutionGraph,
    ) -> impl ExactSizeIterator<Item = SchedulingRegion<'a>> + use<'a> {
        let ids = self
            .regions
            .clone()
            .map(|index| RegionId::from_index(index as usize));
        ids.map(|id| plan.region(id))
    }

    /// `region 3, 2 slots`
    pub fn summary(&self, plan: &ExecutionGraph) -> String {
        let name = words::numbered("region", &self.regions);
        format!("{name}, {}", words::slots(self.regions(plan)))
    }
}

impl Cell {
    /// `3`, `0..4` or `auto`
    pub fn text(&self) -> String {
        self.indices
            .as_ref()
            .map_or("auto".to_owned(), words::range)
    }

    /// `Map[3]`
    pub fn name(&self, vertex: ExecutionJobVertex<'_>) -> String {
        format!("{vertex}[{}]", self.text())
    }
}
