//! Finds the visits in web server logs, and sets aside the lines that make no sense.
//!
//! `cargo run --release --example web_sessions -- OUTPUT_FOLDER LOG...` reads the Common Log Format,
//! plain or gzipped. Without arguments, it makes up a log and checks what it finds.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use jobgraph::BoxError;
use jobgraph::prelude::*;
use serde::{Deserialize, Serialize};

/// A longer pause ends a session.
const MAX_PAUSE: Duration = Duration::from_mins(30);
/// A server logs a request when it has answered it, so the times are not quite in order.
const MAX_DISORDER: Duration = Duration::from_mins(1);

#[derive(Clone, Serialize, Deserialize)]
struct Session {
    client: String,
    start: i64,
    seconds: i64,
    hits: u64,
}

/// The number of sessions, and of hits in them.
type Totals = (u64, u64);

fn find_sessions(logs: &[PathBuf], output: &Path) -> Result<Totals, jobgraph::Error> {
    let job = job_graph! {
        job web_sessions [parallelism = 2];

        vertex lines = read_lines(logs)
            .lossy()
            .map(|line| parse(line).ok_or_else(|| line.to_owned()))
            .event_time(|line| line.as_ref().map_or(i64::MIN, |(_, time)| *time), MAX_DISORDER);
        vertex rejected = lines.write_lines(output.join("rejected.log"));
        vertex sessions [parallelism = auto] = lines
            .window(EventTime, sessions(MAX_PAUSE))
            .count()
            .map(|(client, (window, hits))| Session {
                client,
                start: window.start / 1000,
                seconds: (window.end - window.start) / 1000 - MAX_PAUSE.as_secs().cast_signed(),
                hits,
            });
        vertex table [parallelism = 1] = sessions.write_csv(output.join("sessions.csv"));
        vertex totals [parallelism = 1] = sessions
            .aggregate((0, 0), |(count, sum), hits| (count + 1, sum + hits))
            .collect();

        lines -[select(|line| line.as_ref().err().cloned())]-> rejected;
        lines -[blocking, select(|line| line.as_ref().ok().cloned()), hash]-> sessions;
        sessions -> table;
        sessions -[select(|session| Some(session.hits))]-> totals;
    };
    Ok(job.run()?.totals[0])
}

/// The client and the time of `10.0.0.7 - - [25/Dec/2025:13:55:36 +0100] "GET / HTTP/1.1" 200 2326`.
fn parse(line: &str) -> Option<(String, i64)> {
    let (client, rest) = line.split_once(' ')?;
    let (time, _) = rest.split_once('[')?.1.split_once(']')?;
    let time = Timestamp::strptime("%d/%b/%Y:%H:%M:%S %z", time).ok()?;
    Some((client.to_owned(), time.as_millisecond()))
}

fn main() -> Result<(), BoxError> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let (sessions, hits) = match arguments.split_first() {
        Some((output, logs)) => find_sessions(logs, output)?,
        None => check_a_made_up_log()?,
    };
    println!("{sessions} sessions with {hits} hits");
    Ok(())
}

/// Each of 250 clients comes at 9, 12 and 18 o'clock, for a hit every 5 minutes.
fn check_a_made_up_log() -> Result<Totals, BoxError> {
    let (folder, mut log) = (tempfile::tempdir()?, String::new());
    for hour in [9, 12, 18] {
        for minute in (0..60).step_by(5) {
            for client in 0..250 {
                let time = format!("01/Jan/2026:{hour:02}:{minute:02}:00 +0100");
                writeln!(
                    log,
                    "10.0.0.{client} - - [{time}] \"GET / HTTP/1.1\" 200 512"
                )?;
            }
        }
        writeln!(log, "the server was restarted")?;
    }
    let path = |name| folder.path().join(name);
    fs::write(path("access.log"), log)?;

    let totals = find_sessions(&[path("access.log")], folder.path())?;
    assert_eq!(totals, (250 * 3, 250 * 3 * 12));
    let rejected = fs::read_to_string(path("rejected.log"))?;
    assert_eq!(rejected, "the server was restarted\n".repeat(3));
    let table = fs::read_to_string(path("sessions.csv"))?;
    assert!(table.starts_with("client,start,seconds,hits\n"));
    assert!(table.contains("\n10.0.0.7,1767254400,3300,12\n"));
    Ok(totals)
}

#[test]
fn finds_the_sessions_of_a_made_up_log() -> Result<(), BoxError> {
    check_a_made_up_log().map(drop)
}
