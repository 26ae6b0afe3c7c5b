//! Ten rounds of the PageRank example on 500,000 pages and five million links, beside two plain loops.
//!
//! One keeps its pages in hash maps, as a job does. The other indexes vectors, which needs dense numbers.

#[path = "../examples/page_rank.rs"]
#[allow(dead_code, reason = "the example has a `main` of its own")]
mod example;
mod support;

use std::collections::HashMap;

use example::{DAMPING, Page, links_of, page_rank, plain_page_rank, top_pages};
use support::{arguments, children_cpu_seconds, median, run_alone};

const PAGES: u32 = 500_000;
const ROUNDS: u32 = 10;
const RUNS: usize = 7;
const WAYS: [&str; 3] = ["jobgraph", "hash maps", "vectors"];

fn with_hash_maps() -> HashMap<Page, f64> {
    let mut links = HashMap::<Page, Vec<Page>>::new();
    for (page, target) in (0..PAGES).flat_map(|page| links_of(page, PAGES)) {
        links.entry(page).or_default().push(target);
    }
    let all = |rank| HashMap::from_iter(links.keys().map(|&page| (page, rank)));
    (0..ROUNDS).fold(all(1.0), |ranks, _| {
        let mut next = all(1.0 - DAMPING);
        for (page, targets) in &links {
            let share = DAMPING * ranks[page] / targets.len() as f64;
            (targets.iter()).for_each(|&target| *next.entry(target).or_default() += share);
        }
        next
    })
}

fn highest_rank(way: &str) -> Result<f64, jobgraph::Error> {
    Ok(match way {
        "jobgraph" => top_pages(&page_rank(PAGES, ROUNDS)?, 1)?[0].1,
        "hash maps" => with_hash_maps().into_values().fold(0.0, f64::max),
        _ => (plain_page_rank(PAGES, ROUNDS).into_iter()).fold(0.0, f64::max),
    })
}

fn main() -> Result<(), jobgraph::Error> {
    if let [way] = &arguments()[..] {
        println!("{:.6}", highest_rank(way)?);
        return Ok(());
    }
    let (mut seconds, mut answers) = (WAYS.map(|_| Vec::new()), Vec::new());
    for _ in 0..RUNS {
        for (way, seconds) in WAYS.into_iter().zip(&mut seconds) {
            let before = children_cpu_seconds();
            answers.push(run_alone(&[way]));
            seconds.push(children_cpu_seconds() - before);
        }
    }
    answers.dedup();
    assert_eq!(answers.len(), 1, "the ranks differ: {answers:?}");
    let [ours, maps, vectors] = seconds.map(median);
    println!(
        "CPU seconds, medians of {RUNS}: jobgraph {ours:.2}, hash maps {maps:.2}, vectors {vectors:.2}"
    );
    println!(
        "jobgraph takes {:.2} and {:.2} times as much",
        ours / maps,
        ours / vectors
    );
    assert!(ours <= 2.0 * maps, "over twice the loop with hash maps");
    Ok(())
}
