//! The table of waves, with a streak of like waves folded into one row.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use jobgraph::plan::{ExecutionGraph, SubtaskSet};
use jobgraph::scheduler::{Simulation, Wave};
use jobgraph_runtime::wording::Column::{Left, Right};

use super::Screen;
use super::regions::{Composition, describe};
use super::words::{counted, listed, number, runs};

/// Shorter streaks of similar waves are shown one wave per row.
const SHORTEST_STREAK: usize = 4;

/// Consecutive waves, and the number of the first.
type Streak<'a> = (usize, &'a [Wave<'a>]);

impl Screen<'_> {
    pub(super) fn waves(&mut self, simulation: &Simulation) -> io::Result<()> {
        let (plan, all) = (simulation.graph(), self.all);
        let waves: Vec<_> = simulation.waves().collect();
        let columns = [
            Right("wave"),
            Right("slots"),
            Left("starts"),
            Left("releases"),
        ];
        self.table(columns, fold(&waves, all).into_iter(), |(first, waves)| {
            let started: SubtaskSet = waves
                .iter()
                .flat_map(|wave| wave.started)
                .copied()
                .collect();
            let numbers = match waves.len() {
                1 => number(first),
                count => format!("{} to {}", number(first), number(first + count - 1)),
            };
            let slots = waves
                .iter()
                .map(|wave| slots(wave, plan))
                .max()
                .unwrap_or(0);
            [
                numbers,
                number(slots),
                runs(started.runs(), plan.job_graph(), all),
                releases(waves, plan, all),
            ]
        })
    }
}

pub(super) fn count(simulation: &Simulation) -> String {
    let most = simulation
        .waves()
        .map(|wave| slots(&wave, simulation.graph()))
        .max()
        .unwrap_or(0);
    format!(
        "{}, with up to {} in use",
        number(simulation.waves().len()),
        counted(most, "slot")
    )
}

fn fold<'a>(waves: &'a [Wave<'a>], all: bool) -> Vec<Streak<'a>> {
    let (mut left, mut right) = (Composition::new(), Composition::new());
    let alike = |a: &Wave<'_>, b: &Wave<'_>| {
        describe(a.started, &mut left);
        describe(b.started, &mut right);
        !all && left == right
    };
    let rows = waves.chunk_by(alike).flat_map(|streak| {
        streak.chunks(if streak.len() < SHORTEST_STREAK {
            1
        } else {
            streak.len()
        })
    });
    rows.scan(1, |next, row| {
        Some((std::mem::replace(next, *next + row.len()), row))
    })
    .collect()
}

fn slots(wave: &Wave<'_>, plan: &ExecutionGraph) -> u32 {
    wave.regions(plan).map(|region| region.slots()).sum()
}

/// `Map[0..2] -> Reduce`, with neighbouring groups joined.
fn releases(waves: &[Wave<'_>], plan: &ExecutionGraph, all: bool) -> String {
    // There may be too many groups to copy, so most are joined as they come.
    let mut by_edge = BTreeMap::<_, Vec<Range<u32>>>::new();
    let edges = waves
        .iter()
        .flat_map(|wave| wave.released.chunk_by(|a, b| a.edge() == b.edge()));
    for groups in edges {
        let ranges = by_edge.entry(groups[0].edge()).or_default();
        for next in groups.iter().map(|group| group.partitions()) {
            match ranges.last_mut() {
                Some(last) if last.end == next.start => last.end = next.end,
                _ => ranges.push(next),
            }
        }
    }
    let mut joined = Vec::new();
    for (edge, mut ranges) in by_edge {
        ranges.sort_unstable_by_key(|range| range.start);
        let touching = ranges.chunk_by(|a, b| a.end == b.start);
        joined.extend(touching.map(|ranges| (edge, ranges[0].start, ranges[ranges.len() - 1].end)));
    }
    let names = joined.into_iter().map(|(edge, start, end)| {
        let edge = plan.job_graph().edge(edge);
        let indices = if end - start == 1 {
            start.to_string()
        } else {
            format!("{start}..{end}")
        };
        let name = edge
            .name()
            .map(|name| format!(" as {name}"))
            .unwrap_or_default();
        format!("{}[{indices}] -> {}{name}", edge.source(), edge.target())
    });
    listed(names, all)
}
