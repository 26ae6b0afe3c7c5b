//! Operators with named state are added, removed and reordered between runs.

use std::path::Path;
use std::time::Duration;

use jobgraph::Error;
use jobgraph::prelude::*;
use jobgraph::stream::{Boxed, Keyed, Stream, Unbounded};

type Counts = Stream<Boxed<'static, (char, u64)>, Keyed, Unbounded>;

/// Adds `step` to its own total for each record, and appends that total to the value as a digit.
fn counter(stream: Counts, step: u64, name: Option<&str>) -> Counts {
    let counted = stream.running_fold((0, 0), move |(total, _), digits| (total + step, digits));
    let counted = match name {
        Some(name) => counted.name_state(name).boxed(),
        None => counted,
    };
    counted.map_values(|(total, digits)| 10 * digits + total)
}

/// Sends one record through the counters, and returns their digits with the notes.
fn run(
    folder: &Path,
    counters: &[(u64, Option<&str>)],
    may_lose: bool,
) -> Result<(u64, Vec<String>), Error> {
    let (sender, records) = jobgraph::source::channel(1);
    sender.send(('a', 0)).unwrap();
    drop(sender);
    let job = job_graph! {
        vertex input = records;
        vertex digits = counters.iter().fold(input.boxed(), |stream, &(step, name)| counter(stream, step, name)).collect();
        input -[hash]-> digits;
    };
    let options = RunOptions::new().checkpoints(Checkpoints::new(folder).interval(Duration::MAX));
    let options = if may_lose {
        options.allow_state_loss("digits")
    } else {
        options
    };
    let (outputs, report) = job.options(options).run_with_report()?;
    Ok((outputs.digits.last().unwrap().1, report.notes().to_vec()))
}

#[test]
fn named_state_follows_its_operator() {
    let folder = tempfile::tempdir().unwrap();
    let run = |counters: &[_], may_lose| run(folder.path(), counters, may_lose);
    let [ones, twos, threes] = [(1, Some("ones")), (2, Some("twos")), (3, Some("threes"))];
    assert_eq!(run(&[(1, None), (2, None)], false).unwrap(), (12, vec![]));
    assert_eq!(run(&[ones, twos], false).unwrap(), (24, vec![]));
    assert_eq!(run(&[twos, ones], false).unwrap(), (63, vec![]));

    let (digits, notes) = run(&[threes, ones, twos], false).unwrap();
    assert_eq!(digits, 348);
    assert!(
        notes[0].contains("named \"threes\" of `digits` is new"),
        "{notes:?}"
    );

    let error = run(&[threes, ones], false).unwrap_err().to_string();
    assert!(error.contains("named \"twos\""), "{error}");
    assert_eq!(run(&[threes, ones], true).unwrap().0, 65);
}

#[test]
fn a_name_needs_state_and_must_be_unique() {
    let folder = tempfile::tempdir().unwrap();
    let error = run(
        folder.path(),
        &[(1, Some("same")), (2, Some("same"))],
        false,
    )
    .unwrap_err();
    assert!(error.to_string().contains("repeats a name"), "{error}");

    let job = job_graph! {
        vertex input = from_iter([1]);
        vertex output = input.name_state("nothing").collect();
        input -> output;
    };
    let error = job.run().unwrap_err().to_string();
    assert!(
        error.contains("follows nothing that keeps state"),
        "{error}"
    );
}
