//! PageRank as a Rust loop of jobs. The links are shuffled once, and cached by page.
//!
//! `cargo run --release --example page_rank`

use jobgraph::prelude::*;
use jobgraph::stream::Keyed;
use jobgraph::{Cache, Error};

pub(crate) type Page = u32;
type Links = Cache<(Page, Vec<Page>), Keyed>;
pub(crate) type Ranks = Cache<(Page, f64), Keyed>;

pub(crate) const DAMPING: f64 = 0.85;

/// The pages that `page` links to. Low numbers are popular.
pub(crate) fn links_of(page: Page, pages: u32) -> impl Iterator<Item = (Page, Page)> {
    let mut random = fastrand::Rng::with_seed(page.into());
    (0..10).map(move |_| (page, (random.f64().powi(2) * f64::from(pages)) as Page))
}

/// A page's rank is `1 - DAMPING`, and `DAMPING` times its share of the ranks that link to it.
pub(crate) fn page_rank(pages: u32, rounds: u32) -> Result<Ranks, Error> {
    let links = group_links(pages)?;
    let job = job_graph! {
        vertex ranks [parallelism = 2] = read_cache(&links).map_values(|_| 1.0).cache();
    };
    let mut ranks = job.run()?.ranks;
    for _ in 0..rounds {
        ranks = next_ranks(&links, &ranks)?;
    }
    Ok(ranks)
}

fn group_links(pages: u32) -> Result<Links, Error> {
    let job = job_graph! {
        job group_links [parallelism = 2];

        vertex links = generate(|index, count| (0..pages).skip(index).step_by(count))
            .flat_map(|page| links_of(page, pages));
        vertex by_page = links.group().cache();

        links -[hash]-> by_page;
    };
    Ok(job.run()?.by_page)
}

fn next_ranks(links: &Links, ranks: &Ranks) -> Result<Ranks, Error> {
    let job = job_graph! {
        job round [parallelism = 2];

        // Both caches are keyed by page, so this join needs no edge.
        vertex shares = read_cache(links).join(read_cache(ranks)).flat_map(|(page, (targets, rank))| {
            let share = rank / targets.len() as f64;
            // The zero keeps a page that nothing links to.
            targets.into_iter().map(move |target| (target, share)).chain([(page, 0.0)])
        });
        vertex next = shares
            .reduce(|a, b| a + b)
            .map_values(|sum| 1.0 - DAMPING + DAMPING * sum)
            .cache();

        shares -[hash]-> next;
    };
    Ok(job.run()?.next)
}

/// The same on one thread, with a vector for a map.
pub(crate) fn plain_page_rank(pages: u32, rounds: u32) -> Vec<f64> {
    let targets_of = |page| Vec::from_iter(links_of(page, pages).map(|(_, target)| target));
    let links = Vec::from_iter((0..pages).map(targets_of));
    (0..rounds).fold(vec![1.0; links.len()], |ranks, _| {
        let mut next = vec![1.0 - DAMPING; ranks.len()];
        for (targets, rank) in links.iter().zip(ranks) {
            let share = DAMPING * rank / targets.len() as f64;
            targets.iter().for_each(|&to| next[to as usize] += share);
        }
        next
    })
}

pub(crate) fn top_pages(ranks: &Ranks, count: usize) -> Result<Vec<(Page, f64)>, Error> {
    let job = job_graph! {
        vertex top [parallelism = 1] = read_cache(ranks).top_k_by(count, |a, b| a.1.total_cmp(&b.1)).collect();
    };
    Ok(job.run()?.top)
}

fn main() -> Result<(), Error> {
    let (pages, rounds) = (10_000, 10);
    let expected = plain_page_rank(pages, rounds);
    for (page, rank) in top_pages(&page_rank(pages, rounds)?, 5)? {
        assert!((rank - expected[page as usize]).abs() < 1e-9);
        println!("page {page}: {rank:.2}");
    }
    Ok(())
}

#[test]
fn it_equals_a_plain_loop() {
    main().unwrap();
}
