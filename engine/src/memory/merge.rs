//! Merges sorted runs.

use std::cmp::Ordering;

use super::{Blob, Environment, Run, RunReader, RunWriter};
use crate::base::{Emit, Record, Stop};

const MAX_FAN_IN: usize = 256;

/// Emits the records of all runs in order. Of equal records, those of earlier runs come first.
pub(crate) fn merge_runs<T: Record>(
    env: &Environment,
    memory: usize,
    mut runs: Vec<Run<T>>,
    compare: &impl Fn(&T, &T) -> Ordering,
    out: &mut dyn Emit<T>,
) -> Result<(), Stop> {
    // A merge holds a block and a decoded record of each run.
    let blocks = runs.iter().flat_map(|run| &run.blocks);
    let largest = blocks.map(Blob::len).max().unwrap_or(1) as usize;
    let fan_in = (memory / (3 * largest)).clamp(2, MAX_FAN_IN);
    while runs.len() > fan_in {
        // A new file, so that the old one is freed after the pass.
        let mut writer = RunWriter::new(env, memory);
        let pass = runs.chunks(fan_in).map(|runs| {
            merge(env, runs, compare, &mut |record| writer.push(&record))?;
            writer.finish()
        });
        runs = pass.collect::<Result<_, _>>()?;
    }
    merge(env, &runs, compare, out)
}

/// Merges with a tournament, which takes one comparison a level for each record.
fn merge<T: Record>(
    env: &Environment,
    runs: &[Run<T>],
    compare: impl Fn(&T, &T) -> Ordering,
    out: &mut dyn Emit<T>,
) -> Result<(), Stop> {
    let mut readers: Vec<_> = runs.iter().map(|run| run.read(env)).collect();
    let mut heads = readers
        .iter_mut()
        .map(RunReader::next)
        .collect::<Result<Vec<_>, _>>()?;
    let leaves = runs.len().next_power_of_two();
    heads.resize_with(leaves, || None);
    // Earlier runs are on the left and win ties, which keeps the sort stable.
    let winner_of =
        |heads: &[Option<T>], left: usize, right: usize| match (&heads[left], &heads[right]) {
            (Some(a), Some(b)) => {
                std::hint::select_unpredictable(compare(a, b).is_le(), left, right)
            }
            (Some(_), None) => left,
            (None, _) => right,
        };
    // Node `n` holds the winner of nodes `2n` and `2n + 1`; the leaves come last.
    let mut winners: Vec<usize> = (0..leaves).chain(0..leaves).collect();
    for node in (1..leaves).rev() {
        winners[node] = winner_of(&heads, winners[2 * node], winners[2 * node + 1]);
    }
    while let Some(record) = heads[winners[1]].take() {
        out(record)?;
        let run = winners[1];
        heads[run] = readers[run].next()?;
        let mut node = (leaves + run) / 2;
        while node > 0 {
            winners[node] = winner_of(&heads, winners[2 * node], winners[2 * node + 1]);
            node /= 2;
        }
    }
    Ok(())
}
