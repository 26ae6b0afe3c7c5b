use super::decider::check_size_count;
use super::machine::afresh;
use super::recording::Recording;
use super::sizes::EdgeBytes;
use super::{Command, Release, Scheduler, SchedulerOptions, SimulationError, Sizes, SlotLimit};
use crate::algorithms::Lists;
use crate::plan::{ExecutionGraph, RunMerger, SchedulingRegion, SubtaskRun};

/// Runs a job through the scheduler in waves: all of a wave finishes before the next starts.
///
/// ```
/// # use jobgraph_runtime::{graph::*, scheduler::*};
/// let mut graph = JobGraph::builder();
/// let words = graph.vertex(Vertex::new("words").parallelism(4));
/// let counts = graph.vertex(Vertex::new("counts").parallelism(Parallelism::Auto));
/// let edge = graph.edge(Edge::new(words, counts).routing(Routing::Hash).blocking());
///
/// let sizes = Sizes::default().total(edge, 128 << 20);
/// let run = simulate(graph.build().expand()?, SchedulerOptions::default(), &sizes)?;
/// assert_eq!(run.waves().len(), 2);
/// assert_eq!(run.graph().vertex(counts).parallelism(), Some(8));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If a region does not fit the slots, the sizes do not fit the graph, or memory is too short.
pub fn simulate(
    graph: ExecutionGraph,
    options: SchedulerOptions,
    sizes: &Sizes,
) -> Result<Simulation, SimulationError> {
    let mut starting = RunMerger::new(graph.job_graph());
    let (graph, mut recording) = (afresh(graph), Recording::default());
    let initialized = graph.stages().filter(|stage| stage.is_initialized());
    recording.admit(&graph, initialized.map(|stage| stage.id()));
    recording.check()?;
    let mut scheduler = Scheduler::new(graph, options)?;
    scheduler.recording = Some(recording);
    load(&mut scheduler, sizes)?;

    // The releases of each wave lie between two bounds.
    let (mut started, mut bounds) = (Lists::default(), vec![0]);
    while !scheduler.status().is_terminal() {
        while let Some(command) = scheduler.next_command() {
            match command {
                Command::Deploy { region, .. } => {
                    scheduler
                        .graph()
                        .region(region)
                        .runs()
                        .iter()
                        .for_each(|&run| starting.add(run));
                }
                Command::CountSplits(source) => {
                    let splits = sizes.splits.get(&source).copied().unwrap_or(0);
                    scheduler
                        .splits_counted(source, splits)
                        .expect("the scheduler has just asked");
                }
                _ => {}
            }
        }
        if let Some(error) = scheduler.error() {
            return Err(error.clone().into());
        }
        let recording = scheduler.recording.get_or_insert_default();
        recording.check()?;
        if started.len() > 0 {
            recording.releases[bounds[bounds.len() - 1] as usize..].sort_unstable();
            bounds.push(recording.releases.len() as u32);
        }
        if !scheduler.status().is_terminal() {
            started.push(starting.drain());
            let wave = &started[started.len() - 1];
            assert!(
                !wave.is_empty(),
                "a valid job always has a region that can start"
            );
            for &run in wave {
                scheduler.finish(run, scheduler.graph.positions(run));
            }
        }
    }
    let releases = scheduler.recording.take().unwrap_or_default().releases;
    Ok(Simulation {
        graph: scheduler.into_graph(),
        slot_limit: options.slots,
        started,
        released: Lists::between(bounds, releases),
    })
}

/// Loads all sizes up front. The decider reads them only after their producers have finished.
fn load(scheduler: &mut Scheduler, sizes: &Sizes) -> Result<(), SimulationError> {
    for (&id, bytes) in &sizes.edges {
        if id.index() >= scheduler.graph.results().len() {
            return Err(SimulationError::UnknownEdge(id));
        }
        let (result, Some(decider)) = (scheduler.graph.result(id), &mut scheduler.decider) else {
            continue;
        };
        match bytes {
            EdgeBytes::Total(total) => decider.add_total(result.edge(), *total),
            EdgeBytes::BySubpartition(sizes) => {
                check_size_count(result, sizes)?;
                decider.add_sizes(result.edge(), sizes);
            }
        }
    }
    Ok(())
}

/// A job that [`simulate`] has run to its end.
#[derive(Clone, Debug)]
pub struct Simulation {
    graph: ExecutionGraph,
    slot_limit: SlotLimit,
    started: Lists<SubtaskRun>,
    released: Lists<Release>,
}

impl Simulation {
    /// The complete graph, with every decision made.
    pub fn graph(&self) -> &ExecutionGraph {
        &self.graph
    }

    /// Consumes the simulation and returns the complete graph.
    pub fn into_graph(self) -> ExecutionGraph {
        self.graph
    }

    /// The slots that it had.
    pub fn slot_limit(&self) -> SlotLimit {
        self.slot_limit
    }

    /// The waves, in order.
    pub fn waves(&self) -> impl ExactSizeIterator<Item = Wave<'_>> + Clone {
        self.started
            .iter()
            .zip(self.released.iter())
            .map(|(started, released)| Wave { started, released })
    }
}

/// Regions that ran at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wave<'a> {
    /// Their subtasks as the fewest runs, by vertex and then by index.
    pub started: &'a [SubtaskRun],
    /// The groups that were released when they had finished, by edge and then by index.
    pub released: &'a [Release],
}

impl<'a> Wave<'a> {
    /// Its regions in the simulation's [`graph`](Simulation::graph), by their first subtasks.
    pub fn regions(self, graph: &'a ExecutionGraph) -> impl Iterator<Item = SchedulingRegion<'a>> {
        let subtasks = self.started.iter().flat_map(|run| run.subtasks());
        subtasks.filter_map(|id| {
            let region = graph.subtask(id)?.region();
            let first = region.runs()[0];
            ((first.vertex, first.start) == (id.vertex, id.index)).then_some(region)
        })
    }
}
