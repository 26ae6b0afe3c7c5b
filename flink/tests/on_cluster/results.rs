//! A job gives the same result on the cluster as on threads.

use jobgraph::JobGraph;
use jobgraph::flink::JobPlan;
use jobgraph::prelude::*;
use jobgraph::report::Report;

use crate::support::*;

fn same_as_locally<O: PartialEq>(job: impl Fn() -> Job<'static, O>) -> (O, Report) {
    let (remote, report) = job().on(flink()).run_with_report().unwrap();
    assert!(remote == job().run().unwrap(), "the results differ");
    assert_ran_on_both_task_managers();
    assert_eq!(edges(&graph_on_flink()), edges(report.plan().job_graph()));
    wait_until(|| subtask_processes() == 0);
    (remote, report)
}

fn graph_on_flink() -> JobGraph {
    let plan = JobPlan::from_json(&rest_text(&format!("{}/plan", last_job())));
    plan.unwrap().graph().clone()
}

fn edges(graph: &JobGraph) -> Vec<String> {
    let edges = graph.edges().map(|edge| {
        let ends = [edge.source(), edge.target()].map(|end| (end.name(), end.parallelism()));
        format!("{ends:?} {} {}", edge.routing(), edge.exchange())
    });
    sorted(edges.collect())
}

macro_rules! word_count {
    ($parallelism:tt, $exchange:ident) => {{
        write_text();
        let (counts, report) = same_as_locally(|| {
            let job = job_graph! {
                vertex lines [parallelism = 4] = read_lines("text");
                vertex words [parallelism = 4] = lines
                    .flat_map(|line| line.split(' ').map(|word| (word.to_owned(), 1_u64)).collect::<Vec<_>>());
                vertex counts [parallelism = $parallelism] = words.reduce(|a, b| a + b).collect();
                lines -[forward]-> words -[hash, $exchange]-> counts;
            };
            job.map(|outputs| sorted(outputs.counts))
        });
        assert_eq!(counts.len(), 40_009);
        assert_eq!(report.vertex("counts").unwrap().counters().records_in, 240_000);
        report
    }};
}

#[test]
fn pipelined_word_count() {
    assert_eq!(word_count!(5, pipelined).notes(), [""; 0]);
}

#[test]
fn blocking_word_count() {
    assert_eq!(word_count!(3, blocking).notes(), [""; 0]);
}

#[test]
fn auto_word_count() {
    let report = word_count!(auto, blocking);
    assert!(
        report.vertex("counts").unwrap().parallelism() > Some(1),
        "{report}"
    );
    assert!(
        report
            .to_string()
            .contains("`lines -> words` ran as blocking"),
        "{report}"
    );
}

#[test]
fn join_with_a_broadcast_input() {
    let (sales, _) = same_as_locally(|| {
        let job = job_graph! {
            job sales [parallelism = 3];
            vertex orders = generate(|index, count| (index..200_000).step_by(count)).map(|id| (id % 1000, id));
            vertex customers = generate(|index, count| (index..900).step_by(count)).map(|id| (id, id % 7));
            vertex countries [parallelism = 1] = from_iter(0..5_usize).map(|id| (id, format!("country {id}")));
            vertex sales = orders.join(customers).lookup(countries, |(_, (_, country))| *country).collect();
            orders -[hash]-> sales;
            customers -[hash, blocking]-> sales;
            countries -[broadcast]-> sales;
        };
        job.map(|outputs| sorted(outputs.sales))
    });
    assert_eq!(sales.len(), 180_000);
}

/// `joined` is decided with `leader`, after one of its producers has started and before the other.
#[test]
fn keys_meet_in_a_vertex_that_follows_a_decision() {
    let (joined, report) = same_as_locally(|| {
        let job = job_graph! {
            job follower [parallelism = 2];
            vertex bulk = generate(|_, _| 0..2000).map(|_| "x".repeat(700));
            vertex leader [parallelism = auto] = bulk.filter(|text| text.is_empty()).map(|_| (0, (0, 0)));
            vertex early = generate(|index, count| (index..5000).step_by(count)).map(|key| (key, key));
            vertex late = leader.map(|_| 0).union(generate(|index, count| (index..5000).step_by(count))).map(|key| (key, key));
            vertex joined [parallelism = auto] = early.join(late).union(leader).collect();
            bulk -[rebalance, blocking]-> leader -[forward, blocking]-> joined;
            leader -[rebalance, blocking]-> late -[hash, blocking]-> joined;
            early -[hash, blocking]-> joined;
        };
        job.map(|outputs| sorted(outputs.joined))
    });
    assert_eq!(joined.len(), 5000);
    assert!(
        report.vertex("joined").unwrap().parallelism() > Some(1),
        "{report}"
    );
}

#[test]
fn every_routing_into_a_vertex_that_flink_decides() {
    let ((ranges, fixed, scaled), report) = same_as_locally(|| {
        let job = job_graph! {
            job routings [parallelism = 2];
            vertex texts = generate(|index, count| (index..3000).step_by(count)).map(|n| (n, "x".repeat(700)));
            vertex factors [parallelism = 1] = from_iter([(0_usize, 10), (1, 20)]);
            vertex ranges [parallelism = auto] = texts.map(|(n, _)| n).sort().collect();
            vertex fixed [parallelism = 3] = texts.sort().collect();
            vertex scaled [parallelism = auto] = texts.map(|(n, _)| n).lookup(factors, |n| n % 2).collect();
            texts -[custom(|(n, _), count| n * count / 3000), blocking]-> ranges;
            texts -[select(|(n, _)| Some(*n)), custom(|n, _| usize::from(*n >= 2900) * 2)]-> fixed;
            texts -[rescale, blocking]-> scaled;
            factors -[broadcast, blocking]-> scaled;
        };
        job.map(|outputs| (outputs.ranges, outputs.fixed, sorted(outputs.scaled)))
    });
    assert!(ranges.into_iter().eq(0..3000) && fixed.into_iter().eq(0..3000));
    assert_eq!((scaled.len(), scaled[1]), (3000, (1, Some(20))));
    assert!(
        report.vertex("scaled").unwrap().parallelism() > Some(1),
        "{report}"
    );
}

#[test]
fn several_outputs() {
    let job = |file: &'static str| {
        let job = job_graph! {
            vertex numbers [parallelism = 2, colocate = pair] = generate(|index, count| (index..50_000).step_by(count));
            vertex odd [parallelism = 2, colocate = pair] = numbers.collect();
            vertex ranges [parallelism = 3, slot_group = sorting] = numbers.sort().collect();
            vertex large [parallelism = 4] = numbers.collect();
            vertex written [parallelism = 1] = numbers.map(|n| n.to_string()).write_lines(file);
            numbers -[forward, select(|n| (n % 2 == 1).then_some(*n))]-> odd;
            numbers -[custom(|n, count| n * count / 50_000), blocking]-> ranges;
            numbers -[rescale, select(|n| (*n < 2).then(|| "é".repeat(500_000 + n)))]-> large;
            numbers -[rebalance]-> written;
        };
        job.map(|outputs| (outputs.odd, outputs.ranges, sorted(outputs.large)))
    };
    let names = std::cell::RefCell::new(["remote.txt", "local.txt"].into_iter());
    let ((_, ranges, _), _) = same_as_locally(|| job(names.borrow_mut().next().unwrap()));
    assert!(ranges.into_iter().eq(0..50_000));
    assert!(lines("remote.txt") == lines("local.txt"));
}
