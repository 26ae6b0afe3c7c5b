//! Holds groups, regions, slots and restart sets against their definitions, applied pair by pair.

use crate::random::{pick, static_graph};
use crate::support::*;
use fastrand::Rng;
use jobgraph_runtime::graph::*;
use jobgraph_runtime::plan::*;
use std::collections::{BTreeMap, BTreeSet};

type Subtasks = BTreeSet<ExecutionVertexId>;

#[test]
fn pointwise_groups_cover_each_side_once_and_in_balance() {
    for (producers, consumers) in (1..=200).flat_map(|p| (1..=200).map(move |c| (p, c))) {
        let mut builder = JobGraph::builder();
        let ends = [fixed("A", producers), fixed("B", consumers)].map(|end| builder.vertex(end));
        let edge = builder.edge(Edge::new(ends[0], ends[1]).blocking());
        let plan = builder.build().expand().unwrap();

        let (narrow, wide) = (
            producers.min(consumers) as usize,
            producers.max(consumers) as usize,
        );
        let mut covered = (0, 0);
        assert_eq!(plan.result(edge).groups().len(), narrow);
        for group in plan.result(edge).groups() {
            let (partitions, readers) = (group.indices(), group.consumer_group().indices());
            assert_eq!(
                (partitions.start, readers.start),
                covered,
                "{producers} -> {consumers}"
            );
            let size = partitions.len() * readers.len();
            assert!(
                size == wide / narrow || size == wide.div_ceil(narrow),
                "{producers} -> {consumers}"
            );
            covered = (partitions.end, readers.end);
        }
        assert_eq!(covered, (producers as u32, consumers as u32));
    }
}

#[test]
fn groups_lead_back_to_their_members() {
    for (producers, consumers) in [(11, 29), (7, 29), (29, 11), (29, 7), (5, 5), (1, 3), (3, 1)] {
        let plan = plan([fixed("A", producers), fixed("B", consumers)], &["A B"]);
        for group in plan.result(edge(0)).groups() {
            assert_eq!(
                group.consumer_group().consumed_group().indices(),
                group.indices()
            );
            for partition in group.partitions() {
                assert_eq!(partition.group().unwrap().indices(), group.indices());
            }
            for reader in group.consumer_group().subtasks() {
                assert_eq!(
                    reader.consumed_groups().next().unwrap().indices(),
                    group.indices()
                );
            }
        }
    }
}

#[test]
fn regions_slots_and_restart_sets_follow_their_definitions() {
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let plan = static_graph(rng).expand().unwrap();
        let model = Model::new(&plan);

        let regions: BTreeSet<Subtasks> = plan.regions().map(members).collect();
        assert_eq!(regions, model.regions(), "seed {seed}");
        assert_eq!(regions.len(), plan.regions().len());
        plan.regions().for_each(|region| check_slots(region, seed));
        assert_eq!(
            plan.min_slots(),
            plan.regions().map(|region| region.slots()).max()
        );

        let failed = pick(rng, &model.subtasks);
        let lost: Vec<_> = (0..rng.usize(..4))
            .map(|_| pick(rng, &model.subtasks))
            .collect();
        let restart: Subtasks = plan
            .restart_set(failed, &lost)
            .unwrap()
            .subtasks()
            .collect();
        assert_eq!(restart, model.restart(failed, &lost), "seed {seed}");

        let mut sizes: Vec<u32> = (0..model.subtasks.len())
            .map(|from| model.reach[from].count_ones())
            .collect();
        sizes.sort_unstable();
        let summary = plan.restart_summary().unwrap();
        let expected = (sizes[sizes.len() - 1], sizes[(sizes.len() - 1) / 2], true);
        assert_eq!(
            (summary.largest, summary.typical, summary.exact),
            expected,
            "seed {seed}"
        );
        assert_eq!(
            plan.restart_set(summary.worst, &[])
                .unwrap()
                .subtask_count(),
            summary.largest
        );
    }
}

#[test]
fn a_blocking_all_to_all_edge_inside_a_logical_region_makes_it_one() {
    let plan = plan(
        [fixed("A", 3), fixed("B", 3)],
        &["A B", "A B all_to_all blocking"],
    );
    assert_eq!(region_names(&plan), ["A[0..3], B[0..3]"]);
}

#[test]
fn regions_on_a_cycle_across_logical_regions_merge() {
    // A ───────────▶ C
    // └╌╌╌▶ B ╌╌╌╌╌▶┘
    let plan = plan(
        [fixed("A", 2), fixed("B", 2), fixed("C", 2)],
        &["A C", "A B blocking", "B C blocking"],
    );
    assert_eq!(
        region_names(&plan),
        ["A[0], B[0], C[0]", "A[1], B[1], C[1]"]
    );
    assert_eq!((plan.logical_regions().len(), plan.stages().len()), (2, 1));

    let cycles: Vec<_> = plan.region_cycles().collect();
    assert_eq!(cycles[0].blocking_edges, [edge(1), edge(2)]);
    assert_eq!(
        (&cycles[0].edges_to_change[..], cycles[0].change_to),
        (&[edge(0)][..], Exchange::Blocking)
    );
}

fn members(region: SchedulingRegion) -> Subtasks {
    assert!(
        region
            .subtasks()
            .all(|subtask| subtask.region().id() == region.id())
    );
    region.subtasks().map(|subtask| subtask.id()).collect()
}

fn check_slots(region: SchedulingRegion, seed: u64) {
    let mut counts: BTreeMap<&str, BTreeMap<JobVertexId, u32>> = BTreeMap::new();
    let mut group_of = BTreeMap::new();
    for subtask in region.subtasks() {
        let vertex = subtask.vertex().job_vertex();
        *counts
            .entry(vertex.slot_group())
            .or_default()
            .entry(vertex.id())
            .or_default() += 1;
        group_of.insert(vertex.id(), vertex.slot_group());
    }
    let needed: u32 = counts
        .values()
        .filter_map(|group| group.values().max())
        .sum();
    assert_eq!(region.slots(), needed, "seed {seed}");

    let (mut owners, mut seats) = (BTreeMap::new(), BTreeSet::new());
    for (run, first) in region.slot_assignment() {
        for slot in first..first + run.subtask_count() {
            assert_eq!(
                *owners.entry(slot).or_insert(group_of[&run.vertex()]),
                group_of[&run.vertex()]
            );
            assert!(
                slot < needed && seats.insert((slot, run.vertex())),
                "seed {seed}"
            );
        }
    }
}

/// The subtasks of a small graph, and which of them restart with which.
struct Model {
    subtasks: Vec<ExecutionVertexId>,
    /// Each pair of a producer and a consumer, by position in `subtasks`.
    connections: Vec<(usize, usize)>,
    /// For each subtask, a bit for those that wait for it or start with it.
    reach: Vec<u128>,
}

impl Model {
    fn new(plan: &ExecutionGraph) -> Self {
        let subtasks: Vec<_> = plan
            .vertices()
            .flat_map(|vertex| vertex.subtasks())
            .map(|subtask| subtask.id())
            .collect();
        let position = |vertex: ExecutionJobVertex, index| {
            subtasks
                .binary_search(&ExecutionVertexId::new(vertex.id(), index))
                .unwrap()
        };
        let mut reach: Vec<u128> = (0..subtasks.len()).map(|own| 1 << own).collect();
        let mut connections = Vec::new();
        for result in plan.results() {
            let (producer, consumer) = (result.producer(), result.consumer());
            let is_inner = producer.logical_region().index() == consumer.logical_region().index();
            let joins = !result.edge().is_blocking()
                || (is_inner && result.edge().pattern() == Pattern::AllToAll);
            for (from, to) in result
                .connections()
                .map(|(from, to)| (position(producer, from), position(consumer, to)))
            {
                connections.push((from, to));
                reach[from] |= 1 << to;
                reach[to] |= u128::from(joins) << from;
            }
        }
        for via in 0..reach.len() {
            let onward = reach[via];
            reach
                .iter_mut()
                .filter(|bits| **bits >> via & 1 == 1)
                .for_each(|bits| *bits |= onward);
        }
        Self {
            subtasks,
            connections,
            reach,
        }
    }

    fn regions(&self) -> BTreeSet<Subtasks> {
        let mut by_reach: BTreeMap<u128, Subtasks> = BTreeMap::new();
        for (&bits, &subtask) in self.reach.iter().zip(&self.subtasks) {
            by_reach.entry(bits).or_default().insert(subtask);
        }
        by_reach.into_values().collect()
    }

    fn restart(&self, failed: ExecutionVertexId, lost: &[ExecutionVertexId]) -> Subtasks {
        let mut bits = self.reach[self.subtasks.binary_search(&failed).unwrap()];
        for _ in lost {
            for &(from, to) in &self.connections {
                if bits >> to & 1 == 1 && lost.contains(&self.subtasks[from]) {
                    bits |= self.reach[from];
                }
            }
        }
        (0..self.subtasks.len())
            .filter(|position| bits >> position & 1 == 1)
            .map(|position| self.subtasks[position])
            .collect()
    }
}
