//! Inside `macro_rules!`, fragments and paths mean what they mean in other Rust code.

#[macro_use]
#[path = "elsewhere/mod.rs"]
mod elsewhere;

use jobgraph::prelude::*;
use jobgraph::{include_job_graph, parse};

#[test]
fn an_expression_stays_whole_in_the_functions_of_edges() {
    macro_rules! job {
        ($n:expr, $minus:literal) => {
            job_graph! {
                vertex numbers = from_iter(0..4_i32);
                vertex keys = numbers.map(|(key, _)| key).collect();
                vertex picked = numbers.collect();
                vertex sorted [parallelism = 2] = numbers.sort().collect();
                numbers -[hash(|r| r % $n)]-> keys;
                numbers -[select(|r| Some(*r).filter(|_| true).map(|r| r * $n).or($minus.checked_abs()),)]-> picked;
                numbers -[custom(|r, _| *r as usize % $n)]-> sorted;
            }
        };
    }
    let outputs = job!(1 + 1, -1_i32).run().unwrap();
    assert_eq!(outputs.keys, [0, 1, 0, 1]);
    assert_eq!(outputs.picked, [0, 2, 4, 6]);
    assert_eq!(outputs.sorted, [0, 2, 1, 3]);
}

#[test]
fn an_expression_stays_whole_in_bodies_and_numbers() {
    macro_rules! job {
        ($n:expr, $source:expr) => {
            job_graph! {
                job whole [slots = { $n * 4 }, bytes_per_task = { let two = 2; two * $n }];
                vertex a [parallelism = { 2 * $n }] = if 2 * $n == 4 { from_iter([1]) } else { from_iter([0]) }.collect();
                vertex b [parallelism = $n] = $source.collect();
            }
        };
    }
    let job = job!(1 + 1, *Box::new(from_iter([7])));
    let graph = job.graph();
    assert_eq!((graph.slots(), graph.bytes_per_task()), (Some(8), 4));
    assert_eq!(graph.vertex_named("a").unwrap().parallelism_range(), 4..=4);
    let outputs = job.run().unwrap();
    assert_eq!((outputs.a, outputs.b), (vec![1], vec![7]));
}

#[test]
fn types_patterns_and_constants_stay_whole() {
    fn constant<const N: usize>() -> usize {
        N
    }
    macro_rules! job {
        ($small:ty, $list:ty, $n:expr, $pattern:pat, $module:path) => {
            job_graph! {
                vertex numbers = $module::from_iter([1_u32, 258]);
                vertex keys = numbers.map(|(key, _)| key).collect();
                vertex sums = numbers.map(|(key, _)| key).collect();
                numbers -[hash(|r| *r as $small < 2)]-> keys;
                numbers -[hash(|&$pattern| <$list>::new().len() + constant::<{ 5 % $n + 1 }>())]-> sums;
            }
        };
    }
    let job = job!(u8, Vec<u8>, 1 + 1, 0 | 1.., jobgraph::source);
    let outputs = job.run().unwrap();
    assert_eq!(
        (outputs.keys, outputs.sums),
        (vec![true, false], vec![2, 2])
    );
}

#[test]
fn a_path_starts_where_include_str_starts_it() {
    for (graph, text) in [
        named_inside!(),
        only_beside_the_caller!(),
        invalid_beside_the_definition!(),
        named_by_expr!("etl.jg"),
        named_by_token!("etl.jg"),
        named_in_part!("etl"),
    ] {
        assert_eq!(graph, parse(text).unwrap());
    }
}
