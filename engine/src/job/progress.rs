//! Progress bars on standard error.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressStyle};
use jobgraph_runtime::plan::ExecutionState;

use super::{Job, JobHandle};
use crate::report::{Report, VertexReport};

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
/// More bars would not fit a terminal.
const MOST_BARS: usize = 20;

impl<O> Job<'_, O> {
    /// Shows a bar for each vertex while the job runs, if standard error is a terminal.
    /// Needs the `progress` feature.
    pub fn show_progress(mut self) -> Self {
        self.setup.shows_progress = true;
        self
    }
}

/// Draws the job's progress for as long as `run` runs, and then clears it.
pub(super) fn show_during<T>(handle: &JobHandle, run: impl FnOnce() -> T) -> T {
    let mut bars = Bars {
        group: MultiProgress::new(),
        bars: Vec::new(),
    };
    if bars.group.is_hidden() {
        return run();
    }
    std::thread::scope(|scope| {
        let (_running, ended) = channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(REDRAW_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                handle.report().iter().for_each(|report| bars.draw(report));
            }
            bars.bars.iter().for_each(ProgressBar::finish_and_clear);
        });
        run()
    })
}

struct Bars {
    group: MultiProgress,
    bars: Vec<ProgressBar>,
}

impl Bars {
    fn draw(&mut self, report: &Report) {
        let mut vertices: Vec<_> = report.vertices().collect();
        if vertices.len() > MOST_BARS {
            vertices.sort_by_key(|&vertex| subtasks_in(vertex, ExecutionState::Running) == 0);
            vertices.truncate(MOST_BARS);
        }
        let width = vertices
            .iter()
            .map(|vertex| vertex.name().chars().count())
            .max()
            .unwrap_or(0);
        self.bars.resize_with(vertices.len(), || {
            let style = ProgressStyle::with_template("{prefix} {bar:20} {msg}")
                .expect("the template is valid");
            self.group.add(ProgressBar::no_length().with_style(style))
        });
        for (bar, vertex) in self.bars.iter().zip(vertices) {
            bar.set_prefix(format!("{:width$}", vertex.name()));
            bar.set_length(vertex.parallelism().unwrap_or(1).into());
            bar.set_position(subtasks_in(vertex, ExecutionState::Finished));
            bar.set_message(message(vertex));
        }
    }
}

fn subtasks_in(vertex: VertexReport<'_>, state: ExecutionState) -> u64 {
    vertex
        .current_attempts()
        .filter(|attempt| attempt.state == state)
        .count() as u64
}

fn message(vertex: VertexReport<'_>) -> String {
    let (Some(parallelism), counters) = (vertex.parallelism(), vertex.counters()) else {
        return "undecided".to_owned();
    };
    let finished = subtasks_in(vertex, ExecutionState::Finished);
    let (records_in, records_out) = (
        HumanCount(counters.records_in),
        HumanCount(counters.records_out),
    );
    format!("{finished}/{parallelism} subtasks, {records_in} records in, {records_out} out")
}

#[cfg(test)]
mod tests {
    use indicatif::ProgressDrawTarget;
    use jobgraph_runtime::graph::{JobGraph, Vertex};

    use super::*;
    use crate::connector::iterator::from_iter;
    use crate::job::JobBuilder;

    #[test]
    fn a_bar_counts_subtasks_and_records() {
        let mut shape = JobGraph::builder();
        let vertex = shape.vertex(Vertex::new("numbers").parallelism(2));
        let mut job = JobBuilder::new(shape.build());
        let result = job.sink(vertex, from_iter(0..1500).for_each(drop));
        let ((), report) = job.build(result).show_progress().run_with_report().unwrap();

        let mut bars = Bars {
            group: MultiProgress::with_draw_target(ProgressDrawTarget::hidden()),
            bars: Vec::new(),
        };
        bars.draw(&report);
        assert_eq!(
            (bars.bars[0].position(), bars.bars[0].length()),
            (2, Some(2))
        );
        assert_eq!(
            bars.bars[0].message(),
            "2/2 subtasks, 0 records in, 1,500 out"
        );
    }
}
