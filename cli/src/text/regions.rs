//! The table of regions, with like regions folded into one row.

use std::collections::HashMap;
use std::io;

use jobgraph::JobVertexId;
use jobgraph::plan::{ExecutionGraph, SchedulingRegion, SubtaskRun};
use jobgraph_runtime::wording::Column::{Left, Right};

use super::Screen;
use super::words::{number, runs};

/// Each row's restart set can cost as much as the whole plan, so a long table leaves them out.
const MOST_RESTART_SETS: usize = 100;

/// How many subtasks of each vertex a region or a wave has.
pub(super) type Composition = Vec<(JobVertexId, u32)>;

/// Regions with the same composition.
struct Kind<'a> {
    first: SchedulingRegion<'a>,
    count: usize,
}

impl Screen<'_> {
    pub(super) fn regions(&mut self, plan: &ExecutionGraph) -> io::Result<()> {
        let (kinds, all) = (fold(plan), self.all);
        let with_restarts = plan.is_complete() && !(all && kinds.len() > MOST_RESTART_SETS);
        let columns = [
            Right("regions"),
            Right("slots each"),
            Left("the first of them"),
            Right("its failure restarts"),
        ];
        self.table(columns, kinds.into_iter(), |Kind { first, count }| {
            let failed = first.subtasks().next().filter(|_| with_restarts);
            let restart = failed.and_then(|failed| plan.restart_set(failed.id(), &[]).ok());
            [
                number(count),
                number(first.slots()),
                runs(first.runs(), plan.job_graph(), all),
                restart
                    .map(|restart| number(restart.subtask_count()))
                    .unwrap_or_default(),
            ]
        })
    }
}

/// Computes the composition of `runs` into a reused buffer, since there can be millions.
pub(super) fn describe(runs: &[SubtaskRun], composition: &mut Composition) {
    composition.clear();
    for runs in runs.chunk_by(|a, b| a.vertex() == b.vertex()) {
        composition.push((
            runs[0].vertex(),
            runs.iter().map(|run| run.subtask_count()).sum(),
        ));
    }
}

fn fold(plan: &ExecutionGraph) -> Vec<Kind<'_>> {
    let mut kinds = Vec::new();
    let mut index_of = HashMap::new();
    let (mut composition, mut previous, mut index) = (Composition::new(), Composition::new(), 0);
    for region in plan.regions() {
        describe(region.runs(), &mut composition);
        if composition != previous {
            previous.clone_from(&composition);
            index = *index_of.entry(composition.clone()).or_insert_with(|| {
                kinds.push(Kind {
                    first: region,
                    count: 0,
                });
                kinds.len() - 1
            });
        }
        kinds[index].count += 1;
    }
    kinds
}
