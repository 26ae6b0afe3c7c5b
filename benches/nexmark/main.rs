//! Runs one Nexmark query, and prints the line that `Nexmark.java` prints for it.
//!
//! `cargo bench --bench nexmark -- QUERY EVENTS`, or without arguments all six on ten million events.

mod checksum;
mod events;
mod queries;
#[path = "../support/mod.rs"]
mod support;

use std::time::Instant;

use checksum::Checksum;
use events::BLOCK;
use jobgraph::BoxError;
use queries::{QUERIES, Query};

fn main() -> Result<(), BoxError> {
    let usage =
        format!("usage: q1|q2|q5|q7|q8|q11 EVENTS, where EVENTS is a positive multiple of {BLOCK}");
    match &support::arguments()[..] {
        [] => (QUERIES.into_iter()).try_for_each(|query| run(query, 10_000_000)),
        [name, events] => {
            let query = QUERIES.into_iter().find(|query| query.0 == name);
            let events = (events.parse().ok()).filter(|events| *events > 0 && events % BLOCK == 0);
            query
                .zip(events)
                .map_or(Err(usage.into()), |(query, events)| run(query, events))
        }
        _ => Err(usage.into()),
    }
}

fn run((name, query): (&str, Query), events: u64) -> Result<(), BoxError> {
    let (sink, start, cpu_before) = (Checksum::default(), Instant::now(), support::cpu_seconds());
    query(events, &sink)?;
    let (seconds, cpu) = (
        start.elapsed().as_secs_f64(),
        support::cpu_seconds() - cpu_before,
    );
    let (rate, (rows, checksum)) = (events as f64 / seconds, sink.totals());
    println!(
        r#"{{"query":"{name}","events":{events},"seconds":{seconds:.2},"events_per_s":{rate:.0},"cpu_s":{cpu:.2},"rows":{rows},"checksum":"{checksum:016x}"}}"#
    );
    Ok(())
}
