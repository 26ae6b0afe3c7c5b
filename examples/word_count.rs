//! Counts the words of files, folders or globs: `cargo run --release --example word_count -- FILE...`

use jobgraph::prelude::*;

fn main() -> Result<(), jobgraph::Error> {
    let mut paths: Vec<_> = std::env::args_os().skip(1).collect();
    if paths.is_empty() {
        paths.push(concat!(env!("CARGO_MANIFEST_DIR"), "/README.md").into());
    }

    let job = job_graph! {
        job word_count;

        vertex words [parallelism = 4] = read_lines(&paths)
            .split(|line, emit| line.split_whitespace().for_each(emit))
            .tally();

        vertex counts [parallelism = auto] = words.reduce(|a, b| a + b).collect();

        words -[all_to_all, blocking, hash]-> counts;
    };
    let (outputs, report) = job.run_with_report()?;

    let mut counts = outputs.counts;
    counts.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    for (word, count) in counts.iter().take(10) {
        println!("{count:>10}  {word}");
    }
    let total: u64 = counts.iter().map(|(_, count)| count).sum();
    println!("\n{total} words, {} distinct\n\n{report}", counts.len());
    Ok(())
}
