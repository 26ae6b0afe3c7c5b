use super::{ExecutionGraph, ExecutionVertexId, RegionId, RestartSearch};

/// The steps that each of the three passes may take. Sizing every restart set is quadratic.
const BUDGET: u64 = 1 << 21;
/// Past this many steps in all, each pass makes do with one region.
const HARD_BUDGET: u64 = 1 << 27;

/// How many subtasks one failure restarts, when every subtask has started and no output is lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RestartSummary {
    /// The most that any failure restarts.
    pub largest: u32,
    /// A subtask whose failure restarts that many.
    pub worst: ExecutionVertexId,
    /// The median over all subtasks. Of two middle values, it is the lower.
    pub typical: u32,
    /// Whether every region was tried. If not, the figures come from an even sample, and `largest`
    /// is a lower bound.
    pub exact: bool,
}

impl ExecutionGraph {
    /// Summarizes the restart sets in about linear time. It is `None` if there is no subtask yet.
    pub fn restart_summary(&self) -> Option<RestartSummary> {
        let mut sampler = Sampler {
            graph: self,
            search: RestartSearch::default(),
        };
        let mut sizes = sampler.sample(self.regions().map(|region| region.id()), 1);
        let exact = sizes.len() == self.regions().len();
        let mut weighted: Vec<(u32, u32)> = Vec::new();
        if exact {
            weighted.extend(
                sizes
                    .iter()
                    .map(|&(size, region)| (size, self.region(region).subtask_count())),
            );
        } else {
            let by_subtask = sampler.sample(
                spread_indices(self.region_of.len()).map(|position| self.region_of[position]),
                5,
            );
            weighted.extend(by_subtask.iter().map(|&(size, _)| (size, 1)));
            sizes.extend(by_subtask);
            sizes.extend(sampler.sample(self.source_regions(), 1));
        }
        let &(largest, worst) = sizes.iter().rev().max_by_key(|(size, _)| size)?;
        let worst = self.region(worst).subtasks().next()?.id();
        Some(RestartSummary {
            largest,
            worst,
            typical: median(weighted)?,
            exact,
        })
    }

    /// The regions of stages that read from no other, where the largest restart sets begin. It
    /// takes the first of each stage, then the second, and so on.
    fn source_regions(&self) -> impl Iterator<Item = RegionId> {
        let is_source = |stage: &super::Stage| {
            let mut inputs = stage
                .vertices()
                .flat_map(|vertex| vertex.job_vertex().inputs());
            inputs.all(|edge| self.structure.is_within_stage(edge))
        };
        let mut turns: std::collections::VecDeque<_> = self
            .stages()
            .filter(is_source)
            .map(|stage| stage.regions())
            .collect();
        std::iter::from_fn(move || {
            loop {
                let mut regions = turns.pop_front()?;
                if let Some(region) = regions.next() {
                    turns.push_back(regions);
                    return Some(region.id());
                }
            }
        })
    }
}

struct Sampler<'a> {
    graph: &'a ExecutionGraph,
    search: RestartSearch,
}

impl Sampler<'_> {
    /// Measures the restart sets of `at_least` regions, and of more while the budget lasts.
    fn sample(
        &mut self,
        regions: impl Iterator<Item = RegionId>,
        at_least: usize,
    ) -> Vec<(u32, RegionId)> {
        let limit = self.search.steps() + BUDGET;
        let mut sizes = Vec::new();
        for region in regions {
            let at_least = if self.search.steps() > HARD_BUDGET {
                1
            } else {
                at_least
            };
            if sizes.len() >= at_least && self.search.steps() > limit {
                break;
            }
            let inputs = &self.graph.structure.distinct_inputs;
            self.search
                .run(self.graph, region, |_| true, inputs, |_, _, _| {});
            let restarted = self
                .search
                .regions()
                .iter()
                .map(|&id| self.graph.region(id).subtask_count());
            sizes.push((restarted.sum(), region));
        }
        sizes
    }
}

/// Indices below `count` in bit-reversed order, so that every prefix covers the range evenly.
fn spread_indices(count: usize) -> impl Iterator<Item = usize> {
    (1..=count as u32)
        .map(move |turn| ((u64::from(turn.reverse_bits()) * count as u64) >> 32) as usize)
}

fn median(mut weighted: Vec<(u32, u32)>) -> Option<u32> {
    weighted.sort_unstable();
    let half = weighted
        .iter()
        .map(|(_, weight)| weight)
        .sum::<u32>()
        .div_ceil(2);
    let mut passed = 0;
    weighted.into_iter().find_map(|(value, weight)| {
        passed += weight;
        (passed >= half).then_some(value)
    })
}
