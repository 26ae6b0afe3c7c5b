//! Generated code needs nothing from its surroundings, and trips no lint.

#![no_implicit_prelude]
#![deny(
    warnings,
    unused,
    clippy::pedantic,
    clippy::nursery,
    unreachable_pub,
    unused_qualifications,
    unused_results
)]
#![forbid(unsafe_code, dead_code, non_camel_case_types)]

use ::core::iter::ExactSizeIterator as _;
use ::jobgraph as renamed;

mod jobgraph {}
mod core {}
mod std {}

struct Result;
struct Vec;
struct Option;
struct Some;
struct Edge;
struct Vertex;

#[::core::prelude::v1::test]
fn the_macros_stand_alone() {
    let _ = (Result, Vec, Option, Some, Edge, Vertex);
    let width = 2_u16;
    let shape = renamed::job_graph! {
        job shape [bytes_per_task = 16 MiB];
        vertex Vertex [parallelism = { width }];
        vertex Edge [allow(implicit_serial)];
        Vertex -[hash, blocking]-> Edge;
    };
    let single = renamed::job_graph! { vertex Alone };
    let included = renamed::include_job_graph!("etl.jg");
    ::core::assert_eq!(
        [shape, single, included].map(|graph| graph.edges().len()),
        [1, 0, 2]
    );

    let job = renamed::job_graph! {
        vertex Vec = renamed::prelude::from_iter([1_u8, 2]);
        vertex Result = Vec.collect();
        vertex unread = left.union(right).for_each(|_| ());
        Vec -> Result;
        Vec -[as left, select(|number| number.checked_sub(2))]-> unread;
        Vec -[as right, blocking]-> unread;
    };
    ::core::assert_eq!(job.run().unwrap().Result, [1, 2]);
}
