//! How bodies are wired, and what they may refer to.

use jobgraph::prelude::*;
use jobgraph::stream::{Chain, Lent, Stream};
use serde::{Deserialize, Serialize};
use std::cell::RefCell;

fn sorted<T: Ord>(mut records: Vec<T>) -> Vec<T> {
    records.sort();
    records
}

#[test]
fn each_routing_carries_its_records() {
    let job = job_graph! {
        job routings [parallelism = 2];
        vertex pairs = from_iter(0..4_usize).map(|number| (number % 2, number));
        vertex forwarded = pairs.map(|(_, number)| number).collect();
        vertex everywhere = pairs.map(|(_, number)| number).collect();
        vertex sums = pairs.reduce(|a, b| a + b).collect();
        vertex halves = pairs.count().collect();
        vertex ranges = pairs.map(|(_, number)| number).sort().collect();
        pairs -[forward]-> forwarded;
        pairs -[broadcast]-> everywhere;
        pairs -[hash, blocking]-> sums;
        pairs -[hash(|pair| pair.1 < 3)]-> halves;
        pairs -[custom(|pair, n| (3 - pair.1) / n)]-> ranges;
    };
    let outputs = job.run().unwrap();
    assert_eq!(sorted(outputs.forwarded), [0, 1, 2, 3]);
    assert_eq!(sorted(outputs.everywhere), [0, 0, 1, 1, 2, 2, 3, 3]);
    assert_eq!(sorted(outputs.sums), [(0, 2), (1, 4)]);
    assert_eq!(sorted(outputs.halves), [(false, 1), (true, 3)]);
    assert_eq!(outputs.ranges, [2, 3, 0, 1]);
}

#[test]
fn only_shared_records_need_clone() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Order(u32);

    let job = job_graph! {
        vertex orders = from_iter(1..3).map(Order);
        vertex all = orders.collect();
        vertex large = orders.collect();
        orders -> all;
        orders -[select(|order| (order.0 > 1).then_some(order.0))]-> large;
    };
    let outputs = job.run().unwrap();
    assert_eq!(
        (outputs.all, outputs.large),
        (vec![Order(1), Order(2)], vec![2])
    );
}

#[test]
fn bodies_are_evaluated_once_and_upstream_first() {
    let order = RefCell::new(Vec::new());
    let job = job_graph! {
        vertex last = { order.borrow_mut().push("last"); first.collect() };
        vertex first = { order.borrow_mut().push("first"); from_iter([1]) };
        first -> last;
    };
    assert_eq!(job.run().unwrap().last, [1]);
    assert_eq!(order.into_inner(), ["first", "last"]);
}

#[test]
fn a_stream_hides_only_its_own_name_and_only_in_its_consumer() {
    struct Source;
    struct Outputs(u32);

    let (_, numbers, graph, job) = (Source, vec![1, 2], 10, Outputs(100));
    let job = job_graph! {
        vertex numbers = from_iter(&numbers).map(|number| number + graph + job.0);
        vertex Source = numbers.map(|number| Outputs(number).0);
        vertex r#type = Source;
        vertex r#match = r#type.collect();
        numbers -> Source -> r#type -> r#match;
    };
    assert_eq!(job.run().unwrap().r#match, [111, 112]);
}

#[test]
fn a_body_may_be_any_expression() -> Result<(), Box<dyn std::error::Error>> {
    let vertex = 2_u8;
    let job = job_graph! {
        vertex a = if vertex > 1 { from_iter(0..vertex as u32) } else { from_iter(0.."9".parse()?) }.map(|x| -> u32 { x + 1 });
        vertex b = match vertex { 0 => return Ok(()), _ => a.map(|x| format!("{x};")) }.collect();
        a -> b
    };
    assert_eq!(job.run()?.b, ["1;", "2;"]);
    Ok(())
}

#[test]
fn macro_rules_can_pass_names_and_bodies() {
    macro_rules! pipeline {
        ($source:ident = $first:expr, $sink:ident = $second:expr) => {
            job_graph! {
                vertex $source = $first;
                vertex doubled = $source.map(|number| number * 2);
                vertex $sink = $second;
                $source -> doubled -[as $source]-> $sink;
            }
        };
    }
    let job = pipeline!(numbers = from_iter([1, 2]), all = numbers.collect());
    assert_eq!(job.run().unwrap().all, [2, 4]);
}

#[test]
fn an_arrow_connects_each_of_its_sources_to_each_of_its_targets() {
    let job = job_graph! {
        vertex numbers = from_iter([1_u32, 2]);
        vertex letters = from_iter(['\u{1}']);
        vertex pairs = numbers.join(letters).map(|(_, (number, _))| number);
        vertex first = joined.collect();
        vertex second = joined.map(|number| number * 10).collect();
        // Each edge has its own copy of the function, so their records may differ in type.
        numbers, letters -[hash(|record| u64::from(*record))]-> pairs -[as joined]-> first, second;
    };
    let outputs = job.run().unwrap();
    assert_eq!((outputs.first, outputs.second), (vec![1], vec![10]));
}

#[test]
fn a_variable_may_have_the_name_of_a_vertex_that_is_no_input() {
    let (extra, numbers, limit) = (from_iter([7]), from_iter([8]), 2);
    let (folder, name) = (std::path::Path::new("a"), "b");
    let job = job_graph! {
        vertex folder = from_iter([1, 2]);
        vertex numbers = from_iter([3]);
        vertex extra = from_iter([4]).collect();
        vertex limit = numbers.collect();
        vertex name = from_iter([folder.join(name)]).collect();
        vertex both = folder.take(limit).union(extra).collect();
        vertex other = numbers.map(|number| number + 1).collect();
        folder -> both;
        numbers -> limit;
    };
    let outputs = job.run().unwrap();
    assert_eq!(
        (sorted(outputs.both), outputs.other),
        (vec![1, 2, 7], vec![9])
    );
}

#[test]
fn what_only_looks_like_a_borrow_compiles() {
    fn from_iter(words: [&'static str; 1]) -> Stream<impl Chain<Item = String>> {
        jobgraph::source::from_iter(words).map(str::to_owned)
    }
    let job = job_graph! {
        vertex words = jobgraph::source::from_iter(["to be"])
            .flat_map(|line| line.split_whitespace())
            .map(str::to_owned)
            .collect();
        vertex owned = from_iter(["or"]);
        vertex all = owned.collect();
        vertex borrowed = jobgraph::source::from_iter(["not"]);
        vertex picked = borrowed.collect();
        owned -> all;
        borrowed -[select(|word| Some(word.to_string()))]-> picked;
    };
    let outputs = job.run().unwrap();
    let words = [outputs.words, outputs.all, outputs.picked].concat();
    assert_eq!(words, ["to", "be", "or", "not"]);
}

#[test]
fn a_record_may_have_a_method_with_the_name_of_one_that_borrows() {
    struct Order(u32);
    impl Order {
        fn lines(self) -> std::ops::Range<u32> {
            0..self.0
        }
    }
    let job = job_graph! {
        vertex lines = generate(|_, _| [Order(2)]).flat_map(|order: Order| order.lines()).collect();
        vertex more = from_iter([3]).map(Order).flat_map(|order| order.lines()).collect();
    };
    let outputs = job.run().unwrap();
    assert_eq!((outputs.lines, outputs.more), (vec![0, 1], vec![0, 1, 2]));
}

#[test]
fn a_trait_may_give_lent_streams_an_operator_that_they_lack() {
    trait Sort: Sized {
        fn sort(self) -> Self {
            self
        }
    }
    impl<L> Sort for Lent<L> {}

    let job = job_graph! {
        vertex words = from_iter(["b a"]).split(|line, emit| line.split(' ').for_each(emit)).sort().collect();
    };
    assert_eq!(job.run().unwrap().words, ["b", "a"]);
}
