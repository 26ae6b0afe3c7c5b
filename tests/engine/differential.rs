//! Random graphs with bodies, under random settings and failures, against a sequential run.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fastrand::Rng;
use jobgraph::prelude::*;
use jobgraph::report::Report;
use jobgraph::scheduler::{FailoverStrategy, ReleaseStrategy};
use jobgraph::stream::{Boxed, Stream};
use jobgraph::{
    Edge, Exchange, JobBuilder, JobEdgeId, JobGraph, JobVertexId, Output, Parallelism, Routing,
    Vertex,
};

use crate::support::{TINY_BUDGET, panic_quietly, sorted, watched};

type Pair = (u64, u64);

#[derive(Clone, Copy, Debug)]
enum Operator {
    Source { records: u64, keys: u64 },
    Rekey,
    Sort,
    Sum,
    Group,
    Number,
    Union,
    Join,
    LeftJoin,
    Lookup,
}

#[derive(Debug)]
struct Node {
    operator: Operator,
    inputs: Vec<usize>,
    /// What a sequential run gives, sorted.
    expected: Vec<Pair>,
}

fn mix(a: u64, b: u64) -> u64 {
    (a ^ b.rotate_left(23)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 8
}

fn rekey((key, value): Pair) -> Vec<Pair> {
    (0..value % 3)
        .map(|copy| (mix(key, copy) % 2000, mix(value, copy)))
        .collect()
}

fn by_key(records: &[Pair]) -> BTreeMap<u64, Vec<u64>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    records
        .iter()
        .for_each(|&(key, value)| groups.entry(key).or_default().push(value));
    groups
}

/// The sequential run of one operator, unless a join makes too many records.
fn evaluate(operator: Operator, inputs: &[&[Pair]]) -> Option<Vec<Pair>> {
    const MOST: usize = 12_000;
    let groups = inputs
        .last()
        .map(|records| by_key(records))
        .unwrap_or_default();
    let matches = |(key, value): Pair, keep_unmatched: bool| {
        let unmatched: &[u64] = if keep_unmatched { &[0] } else { &[] };
        groups
            .get(&key)
            .map_or(unmatched, Vec::as_slice)
            .iter()
            .map(move |&other| (key, mix(value, other)))
    };
    let joined = |keep_unmatched| {
        inputs[0]
            .iter()
            .flat_map(|&pair| matches(pair, keep_unmatched))
            .take(MOST)
            .collect()
    };
    let per_key = |f: fn(&[u64]) -> u64| {
        groups
            .iter()
            .map(|(&key, values)| (key, f(values)))
            .collect()
    };
    let records: Vec<Pair> = match operator {
        Operator::Source { records, keys } => {
            (0..records).map(|n| (mix(n, keys) % keys, n)).collect()
        }
        Operator::Rekey => inputs[0].iter().copied().flat_map(rekey).collect(),
        Operator::Sort | Operator::Union => inputs.concat(),
        Operator::Sum => per_key(|values| values.iter().copied().fold(0, u64::wrapping_add)),
        Operator::Group => per_key(|values| values.iter().copied().fold(0, mix)),
        Operator::Number => groups
            .iter()
            .flat_map(|(&key, values)| (1..=values.len() as u64).map(move |n| (key, n)))
            .collect(),
        Operator::Join => joined(false),
        Operator::LeftJoin | Operator::Lookup => joined(true),
    };
    (records.len() < MOST).then(|| sorted(records))
}

fn random_nodes(rng: &mut Rng) -> Vec<Node> {
    use Operator::*;
    let (mut nodes, count) = (Vec::<Node>::new(), rng.usize(2..9));
    while nodes.len() < count {
        let source = Source {
            records: [0, 3, 500, 4000, 4000][rng.usize(..5)],
            keys: [1, 40, 3000, 3000][rng.usize(..4)],
        };
        let choices = [
            source, source, Rekey, Sort, Sum, Group, Number, Union, Join, LeftJoin, Lookup,
        ];
        let operator = if nodes.is_empty() {
            source
        } else {
            choices[rng.usize(..choices.len())]
        };
        let arity = match operator {
            Source { .. } => 0,
            Union | Join | LeftJoin | Lookup => 2,
            _ => 1,
        };
        let inputs: Vec<_> = (0..arity).map(|_| rng.usize(..nodes.len())).collect();
        let records: Vec<_> = inputs
            .iter()
            .map(|&input| &nodes[input].expected[..])
            .collect();
        nodes.extend(evaluate(operator, &records).map(|expected| Node {
            operator,
            inputs,
            expected,
        }));
    }
    nodes
}

fn random_shape(rng: &mut Rng, nodes: &[Node]) -> JobGraph {
    let (most, auto, blocking) = (
        [1, 3, 7][rng.usize(..3)],
        [0.0, 0.5][rng.usize(..2)],
        [0.0, 0.5, 1.0][rng.usize(..3)],
    );
    let mut shape = JobGraph::builder();
    shape.bytes_per_task(rng.u64(1..20_000));
    for (index, node) in nodes.iter().enumerate() {
        let vertex = Vertex::new(format!("v{index}"));
        let vertex = shape.vertex(match rng.f64() < auto {
            true => vertex
                .parallelism(Parallelism::Auto)
                .max_parallelism(rng.u32(1..12)),
            false => vertex.parallelism(rng.u32(1..=most)),
        });
        for (side, &input) in node.inputs.iter().enumerate() {
            let routing = match node.operator {
                Operator::Lookup if side == 1 => Routing::Broadcast,
                Operator::Rekey | Operator::Sort | Operator::Union | Operator::Lookup => [
                    Routing::Rescale,
                    Routing::Forward,
                    Routing::Rebalance,
                    Routing::Custom,
                    Routing::Hash,
                ][rng.usize(..5)],
                _ => Routing::Hash,
            };
            let exchange = if rng.f64() < blocking {
                Exchange::Blocking
            } else {
                Exchange::Pipelined
            };
            let edge =
                Edge::new(JobVertexId::from_index(input), vertex).name(format!("side{side}"));
            shape.edge(edge.routing(routing).exchange(exchange));
        }
    }
    shape.build()
}

fn unkeyed<'a>(
    output: Output<'a, Pair>,
    edge: JobEdgeId,
    routing: Routing,
) -> Stream<Boxed<'a, Pair>> {
    match routing {
        Routing::Custom => output
            .custom(edge, |pair, count| pair.1 as usize % count)
            .boxed(),
        Routing::Hash => output.hash(edge).map(|pair| pair).boxed(),
        _ => output.connect(edge).boxed(),
    }
}

fn body<'a>(
    operator: Operator,
    inputs: Vec<(Output<'a, Pair>, JobEdgeId, Routing)>,
) -> Stream<Boxed<'a, Pair>> {
    let inputs = std::cell::RefCell::new(inputs.into_iter());
    let next = || inputs.borrow_mut().next().unwrap();
    let plain = || {
        let (output, edge, routing) = next();
        unkeyed(output, edge, routing)
    };
    let keyed = || {
        let (output, edge, _) = next();
        output.hash(edge)
    };
    match operator {
        Operator::Source { records, keys } => generate(move |index, count| {
            (index as u64..records)
                .step_by(count)
                .map(move |n| (mix(n, keys) % keys, n))
        })
        .boxed(),
        Operator::Rekey => plain().flat_map(rekey).boxed(),
        Operator::Sort => plain().sort(),
        Operator::Union => plain().union(plain()).boxed(),
        Operator::Sum => keyed()
            .reduce(u64::wrapping_add)
            .combine(|_, _| unreachable!("keys are distinct")),
        Operator::Group => keyed()
            .group()
            .map(|(key, values)| (key, sorted(values).into_iter().fold(0, mix)))
            .boxed(),
        Operator::Number => keyed()
            .running_fold(0, |n, _| n + 1)
            .map(|pair| pair)
            .boxed(),
        Operator::Join => keyed()
            .join(keyed())
            .map(|(key, (a, b))| (key, mix(a, b)))
            .boxed(),
        Operator::LeftJoin => keyed()
            .left_join(keyed())
            .map(|(key, (a, b))| (key, mix(a, b.unwrap_or(0))))
            .boxed(),
        Operator::Lookup => {
            let (probe, (table, edge, _)) = (plain(), next());
            let found = probe.lookup(table.broadcast(edge), |pair| pair.0);
            found
                .map(|((key, a), b)| (key, mix(a, b.unwrap_or(0))))
                .boxed()
        }
    }
}

/// Fails the vertex's `fail_at`th records, counted over all its subtasks and attempts.
fn failing<'a>(stream: Stream<Boxed<'a, Pair>>, fail_at: [u64; 2]) -> Stream<Boxed<'a, Pair>> {
    let seen = AtomicU64::new(0);
    let check = move |_: &Pair| match seen.fetch_add(1, Ordering::Relaxed) {
        count if count == fail_at[0] => Err("injected error"),
        count => {
            if count == fail_at[1] {
                panic_quietly("injected panic");
            }
            Ok(())
        }
    };
    stream.try_inspect(check).boxed()
}

fn run_case(seed: u64) -> Report {
    let rng = &mut Rng::with_seed(seed);
    let nodes = random_nodes(rng);
    let shape = std::iter::repeat_with(|| random_shape(rng, &nodes))
        .find(|shape| shape.expand().is_ok())
        .unwrap();
    let context = format!("seed {seed}:\n{}", jobgraph::language::print(&shape));

    let mut job = JobBuilder::new(shape.clone());
    let (mut outputs, mut results, mut expected) = (
        BTreeMap::<usize, Output<'_, Pair>>::new(),
        Vec::new(),
        Vec::new(),
    );
    let failure_rate = [0.0, 0.4][rng.usize(..2)];
    for (vertex, node) in shape.vertices().zip(&nodes) {
        let inputs = vertex.inputs().map(|edge| {
            (
                outputs[&edge.source().id().index()].tee(),
                edge.id(),
                edge.routing(),
            )
        });
        let records = node.expected.len() as u64;
        let fail_at = [(); 2].map(|()| {
            if rng.f64() < failure_rate {
                rng.u64(..=records)
            } else {
                u64::MAX
            }
        });
        let stream = failing(body(node.operator, inputs.collect()), fail_at);
        if vertex.outputs().len() == 0 {
            results.push(job.sink(vertex.id(), stream.collect()));
            expected.push(&node.expected);
        } else {
            outputs.insert(vertex.id().index(), job.vertex(vertex.id(), stream));
        }
    }

    let mut options = RunOptions::new()
        .memory([TINY_BUDGET, TINY_BUDGET, 200_000, 1 << 30][rng.usize(..4)])
        .restart(RestartPolicy::fixed_delay(
            2 * nodes.len() as u32,
            Duration::ZERO,
        ))
        .failover(
            [
                FailoverStrategy::Region,
                FailoverStrategy::Region,
                FailoverStrategy::Full,
            ][rng.usize(..3)],
        )
        .release([ReleaseStrategy::ByRegion, ReleaseStrategy::AtEnd][rng.usize(..2)]);
    if let Some(slots) = shape.expand().unwrap().min_slots().filter(|_| rng.bool()) {
        options = options.slots(slots);
    }
    let outcome = job
        .build(results.into_iter().collect())
        .options(options)
        .run_with_report();
    let (results, report): (Vec<Vec<Pair>>, _) =
        outcome.unwrap_or_else(|error| panic!("{context}{error}"));
    for (result, expected) in results.into_iter().zip(expected) {
        assert_eq!(result.len(), expected.len(), "{context}");
        assert!(sorted(result) == *expected, "{context}");
    }
    report
}

/// Set `JOBGRAPH_CASES` to try more.
#[test]
fn random_jobs_equal_a_sequential_run() {
    let cases: u64 = std::env::var("JOBGRAPH_CASES").map_or(200, |cases| cases.parse().unwrap());
    let (sender, reports) = std::sync::mpsc::channel();
    for seed in 0..cases {
        let sender = sender.clone();
        watched(move || {
            let report = run_case(seed);
            let has_spilled = report
                .vertices()
                .any(|vertex| vertex.counters().bytes_spilled > 0);
            sender
                .send([
                    has_spilled,
                    report.restarts() > 0,
                    report.plan().job_graph().is_dynamic(),
                ])
                .unwrap();
        });
    }
    let traits: Vec<_> = reports.try_iter().collect();
    for (index, name) in ["spill", "restart", "decide"].into_iter().enumerate() {
        let count = traits.iter().filter(|case| case[index]).count() as u64;
        assert!(count >= cases / 10, "only {count} cases {name}");
    }
}
