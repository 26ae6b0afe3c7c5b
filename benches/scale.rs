//! The largest and the smallest jobs: `cargo bench --bench scale -- sort MIB | aggregate MIB | tiny`.
//!
//! `sort` and `aggregate` run that many MiB of 64-byte records through a blocking edge and an operator
//! that must hold them all, under a budget of 256 MiB or of a third argument.
//! `tiny` times two vertices on ten records.

mod support;

use std::time::Instant;

use jobgraph::Error;
use jobgraph::prelude::*;
use jobgraph::stream::{Chain, Stream};

type Row = (u64, [u64; 7]);

fn main() -> Result<(), Error> {
    let args = support::arguments();
    let mebibytes = args.get(1).and_then(|size| size.parse::<u64>().ok());
    let budget = args
        .get(2)
        .and_then(|size| size.parse().ok())
        .unwrap_or(256);
    match (args.first().map(String::as_str), mebibytes) {
        (Some("sort"), Some(size)) => measure("sort", size, budget, sort),
        (Some("aggregate"), Some(size)) => measure("aggregate", size, budget, aggregate),
        (Some("tiny") | None, None) => tiny(),
        _ => {
            eprintln!("usage: sort MIB | aggregate MIB | tiny");
            std::process::exit(2)
        }
    }
}

/// Distinct keys, since multiplying by an odd number permutes, and bytes that encoding cannot shrink.
fn rows(count: u64) -> Stream<impl Chain<Item = Row>> {
    let row = |n: u64| {
        let key = n.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (
            key,
            std::array::from_fn(|field| key.rotate_left(field as u32)),
        )
    };
    generate(move |index, parts| (index as u64..count).step_by(parts).map(row))
}

/// Each subtask returns how many rows it saw in order.
fn sort(count: u64) -> Job<'static, Vec<u64>> {
    let job = job_graph! {
        job sort [parallelism = 2];
        vertex input = rows(count);
        vertex sorted = input
            .sort_by_key(|row| row.0)
            .aggregate((0, 0), |(in_order, last), (key, _)| (in_order + u64::from(last <= key), key))
            .map(|(in_order, _)| in_order)
            .collect();
        input -[blocking, custom(|row, n| ((u128::from(row.0) * n as u128) >> 64) as usize)]-> sorted;
    };
    job.map(|outputs| outputs.sorted)
}

/// Each subtask returns how many keys it saw.
fn aggregate(count: u64) -> Job<'static, Vec<u64>> {
    let job = job_graph! {
        job aggregate [parallelism = 2];
        vertex input = rows(count);
        vertex keys = input.reduce(Ord::max).aggregate(0, |keys, _| keys + 1).collect();
        input -[blocking, hash]-> keys;
    };
    job.map(|outputs| outputs.keys)
}

fn measure(
    name: &str,
    mebibytes: u64,
    budget: usize,
    job: fn(u64) -> Job<'static, Vec<u64>>,
) -> Result<(), Error> {
    let count = (mebibytes << 20) / size_of::<Row>() as u64;
    let (counts, report) = job(count)
        .options(RunOptions::new().memory(budget << 20))
        .run_with_report()?;
    assert_eq!(counts.iter().sum::<u64>(), count);
    let spilled: u64 = report
        .vertices()
        .map(|vertex| vertex.counters().bytes_spilled)
        .sum();
    let (seconds, cpu, peak) = (
        report.elapsed().as_secs_f64(),
        support::cpu_seconds(),
        support::peak_mebibytes(),
    );
    println!(
        r#"{{"job":"{name}","input_mib":{mebibytes},"seconds":{seconds:.2},"cpu_seconds":{cpu:.2},"spilled_mib":{},"peak_rss_mib":{peak}}}"#,
        spilled >> 20
    );
    Ok(())
}

fn tiny() -> Result<(), Error> {
    let mut milliseconds = Vec::new();
    for _ in 0..1000 {
        let start = Instant::now();
        let job = job_graph! {
            job tiny [parallelism = 2];
            vertex pairs = from_iter(0..10).map(|n| (n % 2, n));
            vertex sums = pairs.reduce(|a, b| a + b).collect();
            pairs -[hash]-> sums;
        };
        assert_eq!(job.run()?.sums.len(), 2);
        milliseconds.push(start.elapsed().as_secs_f64() * 1e3);
    }
    let first = milliseconds[0];
    milliseconds.sort_by(f64::total_cmp);
    let (median, p99) = (milliseconds[500], milliseconds[990]);
    println!(r#"{{"job":"tiny","first_ms":{first:.2},"median_ms":{median:.2},"p99_ms":{p99:.2}}}"#);
    Ok(())
}
