//! Adjusts a decision so that its regions fit some number of slots.

use crate::graph::JobVertex;
use crate::plan::{Decision, ExecutionGraph, Layout, Limit, StageShape};

/// Returns the decision unchanged if it fits, or if no fitting parallelism is found.
pub(super) fn fit(graph: &ExecutionGraph, decision: Decision, slots: u32) -> Decision {
    let leader = graph.job.vertex(decision.leader);
    let mut stages: Vec<_> = leader
        .forward_group()
        .iter()
        .map(|&member| graph.structure.stage_of(member))
        .collect();
    stages.sort_unstable();
    stages.dedup();
    let shapes = || {
        stages
            .iter()
            .map(|stage| &graph.structure.stages[stage.index()])
    };
    let fits = |parallelism: u32| {
        shapes().all(|shape| slots_at(graph, shape, leader, parallelism) <= slots)
    };
    if fits(decision.parallelism) {
        return decision;
    }

    // Fewer subtasks usually need fewer slots. But next to a wider vertex on a pointwise edge they
    // need more, and that vertex's parallelism fits best.
    let (least, most) = leader.parallelism_range().into_inner();
    let neighbours = shapes()
        .flat_map(|shape| shape.vertices(&graph.job))
        .filter_map(|vertex| graph.vertex(vertex.id()).parallelism());
    let mut candidates: Vec<u32> = neighbours
        .map(|parallelism| parallelism.clamp(least, most))
        .chain([least, most])
        .collect();
    candidates.sort_unstable();
    candidates.dedup();
    let Some(mut fitting) = candidates.into_iter().find(|&candidate| fits(candidate)) else {
        return decision;
    };

    let mut unfitting = decision.parallelism;
    while fitting.abs_diff(unfitting) > 1 {
        let middle = fitting.midpoint(unfitting);
        *(if fits(middle) {
            &mut fitting
        } else {
            &mut unfitting
        }) = middle;
    }
    Decision {
        parallelism: fitting,
        limit: Some(Limit::Slots(slots)),
        ..decision
    }
}

/// The slots needed at `parallelism`, with other undecided vertices at their lower bounds.
fn slots_at(
    graph: &ExecutionGraph,
    shape: &StageShape,
    leader: JobVertex,
    parallelism: u32,
) -> u32 {
    let parallelisms = shape.vertices(&graph.job).map(|vertex| {
        if vertex.forward_group()[0] == leader.id() {
            parallelism
        } else {
            graph
                .vertex(vertex.id())
                .parallelism()
                .unwrap_or(*vertex.parallelism_range().start())
        }
    });
    Layout::new(shape, parallelisms).most_slots(shape)
}
