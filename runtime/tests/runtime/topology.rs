//! What a graph and its plan tell about themselves.

use crate::support::*;
use jobgraph_runtime::graph::*;
use jobgraph_runtime::plan::*;
use jobgraph_runtime::scheduler::*;

#[test]
fn ties_in_topological_order_go_to_the_vertex_written_first() {
    let graph = graph(["D", "C", "B", "A"].map(Vertex::new), &["A D", "B C"]);
    let order: Vec<_> = graph.topological_order().map(JobVertex::name).collect();
    assert_eq!(order, ["B", "C", "A", "D"]);
}

#[test]
fn the_default_maximum_leaves_room_to_grow() {
    let cases = [
        (1, 128),
        (85, 128),
        (86, 256),
        (171, 256),
        (172, 512),
        (30_000, 32_768),
        (40_000, 40_000),
    ];
    for (parallelism, max) in cases {
        let graph = graph(
            [fixed("A", parallelism), Vertex::new("B")],
            &["A B forward"],
        );
        assert!(
            graph
                .vertices()
                .all(|vertex| vertex.max_parallelism() == max),
            "{parallelism}"
        );
    }
    let graph = graph(
        [auto("A").min_parallelism(200), Vertex::new("B")],
        &["A B forward"],
    );
    assert!(
        graph
            .vertices()
            .all(|vertex| vertex.is_auto() && vertex.max_parallelism() == 200)
    );
}

#[test]
fn an_override_fixes_an_auto_vertex() {
    let dynamic = graph(
        [fixed("A", 1), auto("B").min_parallelism(4)],
        &["A B hash blocking"],
    );
    let changed = dynamic.with_parallelism(id(&dynamic, "B"), 2);
    assert_eq!(
        changed,
        graph([fixed("A", 1), fixed("B", 2)], &["A B hash blocking"])
    );
}

#[test]
fn network_memory_counts_the_buffers_of_a_slot() {
    let vertices = ["Source", "Map", "Reduce", "Sink"].map(|name| fixed(name, 2));
    let plan = plan(
        vertices,
        &[
            "Source Map",
            "Map Reduce all_to_all blocking",
            "Reduce Sink",
        ],
    );
    assert_eq!(plan.slot_groups()[0].network_memory, Some(18_481_152));
}

#[test]
fn a_region_lists_each_blocking_group_once() {
    let plan = plan(
        [fixed("A", 4), fixed("B", 2), fixed("C", 1)],
        &["A B blocking", "A B hash blocking", "B C"],
    );
    let region = plan.subtask(subtask(&plan, "C", 0)).unwrap().region();
    let inputs: Vec<_> = region
        .blocking_inputs()
        .map(|group| (group.result().id(), group.indices()))
        .collect();
    assert_eq!(inputs, [(edge(0), 0..2), (edge(0), 2..4), (edge(1), 0..4)]);
}

#[test]
fn waves_list_what_starts_and_what_is_released() {
    let plan = plan([fixed("A", 2), fixed("B", 1)], &["A B all_to_all blocking"]);
    let run = simulate(
        plan,
        SchedulerOptions::default().slots(SlotLimit::Strict(1)),
        &Sizes::default(),
    )
    .unwrap();
    let job = run.graph().job_graph();
    let waves: Vec<_> = run
        .waves()
        .map(|wave| {
            (
                wave.started[0].display(job).to_string(),
                wave.released.len(),
            )
        })
        .collect();
    assert_eq!(
        waves,
        [
            ("A[0]".to_owned(), 0),
            ("A[1]".to_owned(), 0),
            ("B[0]".to_owned(), 1)
        ]
    );
    assert!(
        run.graph()
            .result(edge(0))
            .partitions()
            .all(|partition| partition.state() == PartitionState::Released)
    );
}

#[test]
fn a_subtask_set_holds_the_fewest_runs() {
    let plan = plan([fixed("A", 6), fixed("B", 1)], &["A B"]);
    let ids = [("B", 0), ("A", 4), ("A", 1), ("A", 0), ("A", 1)]
        .map(|(name, index)| subtask(&plan, name, index));
    let set: SubtaskSet = ids.into_iter().collect();
    assert_eq!(
        set.display(plan.job_graph()).to_string(),
        "A[0..2], A[4], B[0]"
    );
    assert!(ids.iter().all(|&id| set.contains(id)));
    assert!(
        [2, 3, 5]
            .iter()
            .all(|&index| !set.contains(subtask(&plan, "A", index)))
    );
}

#[test]
fn graphs_and_schedulers_can_move_between_threads() {
    fn shareable<T: Send + Sync + Clone + 'static>(value: T) -> T {
        std::thread::spawn(move || value).join().unwrap()
    }
    let plan = shareable(shareable(graph([fixed("A", 1)], &[])).expand().unwrap());
    assert_eq!(
        shareable(Scheduler::new(plan, SchedulerOptions::default()).unwrap()).status(),
        JobStatus::Running
    );
}
