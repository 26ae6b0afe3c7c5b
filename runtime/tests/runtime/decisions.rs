//! How `auto` vertices get their parallelism, and their share of the subpartitions.

use crate::support::*;
use fastrand::Rng;
use jobgraph_runtime::graph::*;
use jobgraph_runtime::plan::*;
use jobgraph_runtime::scheduler::*;
use std::ops::Range;

const MIB: u64 = 1 << 20;

fn decision(plan: ExecutionGraph, sizes: &Sizes, name: &str) -> Decision {
    let vertex = id(plan.job_graph(), name);
    *run(plan, sizes).graph().vertex(vertex).decision().unwrap()
}

fn reads(run: &Simulation, index: usize) -> Vec<Range<u32>> {
    run.graph().result(edge(index)).reads().collect()
}

#[test]
fn a_fixed_member_decides_for_its_forward_group() {
    let plan = plan([fixed("A", 8), auto("B")], &["A B forward"]);
    let follower = plan.vertex(id(plan.job_graph(), "B"));
    assert_eq!(follower.parallelism(), Some(8));
    assert_eq!(
        follower.job_vertex().parallelism_source(),
        ParallelismSource::ForwardGroup(id(plan.job_graph(), "A"))
    );
    assert!(plan.is_complete() && !plan.job_graph().is_dynamic());
}

#[test]
fn much_input_stops_at_the_upper_bound() {
    let plan = plan(
        [fixed("A", 1), auto("B").max_parallelism(2)],
        &["A B hash blocking"],
    );
    let decided = decision(plan, &Sizes::default().total(edge(0), 1024 * MIB), "B");
    assert_eq!(
        (decided.parallelism, decided.limit),
        (2, Some(Limit::MaxParallelism(decided.leader)))
    );
}

#[test]
fn no_input_makes_the_lower_bound() {
    let plan = plan(
        [fixed("A", 1), auto("B").min_parallelism(3)],
        &["A B hash blocking"],
    );
    let decided = decision(plan, &Sizes::default(), "B");
    assert_eq!(
        (decided.parallelism, decided.limit),
        (3, Some(Limit::MinParallelism(decided.leader)))
    );
}

#[test]
fn a_broadcast_changes_no_decision_wherever_it_is_listed() {
    let (hash, broadcast) = ("A C hash blocking", "B C broadcast blocking");
    for (edges, hashed) in [([hash, broadcast], 0), ([broadcast, hash], 1)] {
        let plan = plan([fixed("A", 2), fixed("B", 2), auto("C")], &edges);
        let sizes = Sizes::default()
            .total(edge(hashed), 64 * MIB)
            .total(edge(1 - hashed), 4096 * MIB);
        let run = run(plan, &sizes);
        assert_eq!(reads(&run, hashed), [0..32, 32..64, 64..96, 96..128]);
        assert_eq!(reads(&run, 1 - hashed), [0..1, 0..1, 0..1, 0..1]);
    }
}

#[test]
fn broadcasts_alone_make_the_lower_bound() {
    let plan = plan(
        [fixed("A", 1), auto("B").min_parallelism(2)],
        &["A B broadcast blocking"],
    );
    let decided = decision(plan, &Sizes::default().total(edge(0), 4096 * MIB), "B");
    assert_eq!(
        (decided.parallelism, decided.basis),
        (2, Basis::OnlyBroadcasts)
    );
}

#[test]
fn a_source_gets_a_subtask_for_each_split_within_its_bounds() {
    for (splits, parallelism) in [(0, 2), (5, 5), (u64::MAX, 9)] {
        let plan = plan([auto("A").min_parallelism(2).max_parallelism(9)], &[]);
        let sizes = Sizes::default().splits(id(plan.job_graph(), "A"), splits);
        assert_eq!(decision(plan, &sizes, "A").parallelism, parallelism);
    }
}

#[test]
fn consumers_share_a_pointwise_partition() {
    let plan = plan([fixed("A", 2), auto("B")], &["A B blocking"]);
    let (producer, consumer) = (subtask(&plan, "A", 1), subtask(&plan, "B", 3));
    let output = plan
        .subtask(producer)
        .unwrap()
        .output_gates()
        .next()
        .unwrap();
    assert_eq!((output.subpartitions, output.consumers), (1, None));

    let run = run(plan, &Sizes::default().total(edge(0), 64 * MIB));
    let input = run
        .graph()
        .subtask(consumer)
        .unwrap()
        .input_gates()
        .next()
        .unwrap();
    assert_eq!((input.producers, input.subpartitions), (1..2, 0..1));
    assert_eq!(
        (input.position, input.group_size, input.shared),
        (1, 2, true)
    );
}

#[test]
fn a_follower_bounds_its_leader() {
    let plan = plan(
        [fixed("X", 1), auto("A"), auto("B").max_parallelism(3)],
        &["X A hash blocking", "A B forward"],
    );
    let follower = id(plan.job_graph(), "B");
    let decided = decision(plan, &Sizes::default().total(edge(0), 1024 * MIB), "B");
    assert_eq!(
        (decided.parallelism, decided.limit),
        (3, Some(Limit::MaxParallelism(follower)))
    );
}

#[test]
fn a_follower_cuts_finished_input_by_size_and_other_input_evenly() {
    for (exchange, expected) in [("blocking", [0..1, 1..4]), ("pipelined", [0..2, 2..4])] {
        let vertices = [
            fixed("X", 1),
            auto("A"),
            fixed("Y", 1),
            auto("B").max_parallelism(4),
        ];
        let plan = plan(
            vertices,
            &[
                "X A hash blocking",
                "A B forward blocking",
                &format!("Y B hash {exchange}"),
            ],
        );
        let sizes = Sizes::default()
            .total(edge(0), 32 * MIB)
            .subpartitions(edge(2), [9, 3, 3, 3]);
        assert_eq!(reads(&run(plan, &sizes), 2), expected);
    }
}

#[test]
fn a_plan_shows_what_is_known_before_any_decision() {
    let vertices = [
        fixed("A", 2),
        auto("B").slot_group("late"),
        fixed("C", 3).slot_group("late"),
    ];
    let plan = plan(vertices, &["A B hash blocking", "B C hash blocking"]);
    assert_eq!(region_names(&plan), ["A[0]", "A[1]"]);
    assert_eq!(
        plan.vertices()
            .map(|vertex| vertex.parallelism())
            .collect::<Vec<_>>(),
        [Some(2), None, Some(3)]
    );
    assert_eq!(
        (plan.min_slots(), plan.result(edge(0)).groups().len()),
        (None, 0)
    );
    let memory: Vec<_> = plan
        .slot_groups()
        .iter()
        .map(|group| group.network_memory)
        .collect();
    assert_eq!(memory, [Some(16 * MIB), None]);
}

#[test]
fn a_decision_that_does_not_fit_fails_the_job_unless_it_is_fitted() {
    let plan = plan(
        [fixed("A", 1), auto("B"), fixed("C", 1)],
        &["A B hash blocking", "B C hash"],
    );
    let sizes = Sizes::default().total(edge(0), 128 * MIB);
    let strict = SchedulerOptions::default().slots(SlotLimit::Strict(3));
    let error = simulate(plan.clone(), strict, &sizes).unwrap_err();
    assert_eq!(
        error.to_string(),
        "a region of `B` and `C` needs 8 slots, but the limit is 3"
    );

    let fitted = simulate(plan, strict.fit_decisions(true), &sizes).unwrap();
    let decided = fitted
        .graph()
        .vertices()
        .find_map(|vertex| vertex.decision())
        .unwrap();
    assert_eq!(
        (decided.parallelism, decided.limit),
        (3, Some(Limit::Slots(3)))
    );
}

#[test]
fn fitting_widens_a_vertex_beside_a_wider_one() {
    let plan = plan(
        [fixed("A", 1), auto("B"), fixed("C", 8)],
        &["A B hash blocking", "B C"],
    );
    let options = SchedulerOptions::default()
        .slots(SlotLimit::Strict(2))
        .fit_decisions(true);
    let run = simulate(plan, options, &Sizes::default()).unwrap();
    assert_eq!(
        run.graph().vertices().nth(1).unwrap().parallelism(),
        Some(4)
    );
}

#[test]
fn lower_bounds_that_cannot_fit_are_refused_up_front() {
    let plan = plan(
        [fixed("A", 1), auto("B").min_parallelism(4), fixed("C", 1)],
        &["A B hash blocking", "B C hash"],
    );
    let error = Scheduler::new(
        plan,
        SchedulerOptions::default().slots(SlotLimit::Strict(3)),
    )
    .unwrap_err();
    assert_eq!(
        error.to_string(),
        "a region of `B` and `C` needs at least 4 slots, but the limit is 3"
    );
}

#[test]
fn a_list_of_sizes_must_have_one_for_each_subpartition() {
    let plan = plan([fixed("A", 1), auto("B")], &["A B hash blocking"]);
    let error = simulate(
        plan,
        SchedulerOptions::default(),
        &Sizes::default().subpartitions(edge(0), [1, 2]),
    )
    .unwrap_err();
    assert_eq!(
        error.to_string(),
        "edge `A -> B` has 128 subpartitions, but its list of sizes has 2"
    );
}

#[test]
fn huge_sizes_do_not_overflow() {
    let plan = plan(
        [fixed("A", 1), auto("B").max_parallelism(3)],
        &["A B hash blocking", "A B hash blocking"],
    );
    let sizes = Sizes::default()
        .subpartitions(edge(0), [u64::MAX; 3])
        .total(edge(1), u64::MAX);
    assert_eq!(reads(&run(plan, &sizes), 0), [0..1, 1..2, 2..3]);
}

#[test]
fn the_cut_is_the_best_of_all_cuts() {
    for seed in 0..2000 {
        let mut rng = Rng::with_seed(seed);
        let most = rng.u64(1..12);
        let sizes: Vec<u64> = (0..rng.usize(1..9)).map(|_| rng.u64(..most)).collect();
        let consumer = auto("B")
            .min_parallelism(rng.usize(1..=sizes.len()))
            .max_parallelism(sizes.len());
        let mut builder = builder([fixed("A", 1), consumer], &["A B hash blocking"]);
        builder.bytes_per_task(10);
        let found = reads(
            &run(
                builder.build().expand().unwrap(),
                &Sizes::default().subpartitions(edge(0), &sizes[..]),
            ),
            0,
        );

        // A bit says that a range ends after that subpartition.
        let cuts = (0..1u32 << (sizes.len() - 1))
            .filter(|bits| bits.count_ones() as usize == found.len() - 1)
            .map(|bits| {
                let ends = (1..=sizes.len() as u32)
                    .filter(|&end| end as usize == sizes.len() || bits >> (end - 1) & 1 == 1);
                ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end))
                    .collect::<Vec<_>>()
            });
        let best = cuts.min_by_key(|cut| {
            let heaviest = cut
                .iter()
                .map(|range| {
                    sizes[range.start as usize..range.end as usize]
                        .iter()
                        .sum::<u64>()
                })
                .max();
            (
                heaviest,
                std::cmp::Reverse(cut.iter().map(|range| range.end).collect::<Vec<_>>()),
            )
        });
        assert_eq!(Some(found), best, "{sizes:?}");
    }
}
