//! The peers' workloads on jobgraph: `cargo bench --bench workloads -- WORKLOAD THREADS ARG`.

#[path = "peers/src/workload.rs"]
mod workload;

use jobgraph::Error;
use jobgraph::prelude::*;
use workload::{
    Checksum, Regions, Workload, add, customer, order, record, region_checksum, share, sum_checksum,
};

fn main() -> Result<(), Error> {
    let (workload, threads) = workload::args();
    let job = match workload {
        Workload::WordCount(ref path) => word_count(threads, path),
        Workload::Shuffle(records) => shuffle(threads, records),
        Workload::Join(orders) => join(threads, orders),
    };
    workload::print(&workload, job.run()?.into_iter().fold((0, 0), add));
    Ok(())
}

fn word_count(threads: u64, path: &str) -> Job<'_, Vec<Checksum>> {
    let job = job_graph! {
        job word_count [parallelism = { threads }, allow(result_per_subtask)];
        vertex words = read_lines(path)
            .split(|line, emit| line.split_ascii_whitespace().for_each(emit))
            .tally();
        vertex counts = words
            .reduce(|a, b| a + b)
            .aggregate((0, 0), |sum, (_, count)| add(sum, (1, count)))
            .collect();
        words -[hash]-> counts;
    };
    job.map(|outputs| outputs.counts)
}

/// Every record crosses the exchange: there is no `combine` before it.
fn shuffle(threads: u64, count: u64) -> Job<'static, Vec<Checksum>> {
    let job = job_graph! {
        job shuffle [parallelism = { threads }, allow(result_per_subtask)];
        vertex records = generate(move |part, parts| share(count, part as u64, parts as u64).map(record));
        vertex sums = records
            .reduce(|a, b| a + b)
            .aggregate((0, 0), |sum, entry| add(sum, sum_checksum([entry])))
            .collect();
        records -[hash]-> sums;
    };
    job.map(|outputs| outputs.sums)
}

fn join(threads: u64, count: u64) -> Job<'static, Vec<Checksum>> {
    let job = job_graph! {
        job join [parallelism = { threads }, allow(result_per_subtask)];
        vertex customers = generate(move |part, parts| share(count / 10, part as u64, parts as u64).map(customer));
        vertex orders = generate(move |part, parts| {
            share(count, part as u64, parts as u64).map(move |index| order(index, count))
        });
        vertex totals = orders
            .join(customers)
            .aggregate(Box::new(Regions::default()), |mut totals, (_, (amount, region))| {
                totals[region as usize] += amount;
                totals
            })
            .map(|totals| region_checksum(*totals))
            .collect();
        customers -[hash]-> totals;
        orders -[hash]-> totals;
    };
    job.map(|outputs| outputs.totals)
}
