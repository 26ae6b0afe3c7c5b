use super::decider::check_size_count;
use super::sizes::EdgeBytes;
use super::{Command, Release, Scheduler, SchedulerOptions, SimulationError, Sizes};
use crate::algorithms::Lists;
use crate::plan::{ExecutionGraph, RunMerger, SubtaskRun};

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
/// If a region does not fit the slots, or the sizes do not fit the graph.
pub fn simulate(
    graph: ExecutionGraph,
    options: SchedulerOptions,
    sizes: &Sizes,
) -> Result<Simulation, SimulationError> {
    let mut starting = RunMerger::new(graph.job_graph());
    let mut scheduler = Scheduler::new(graph, options)?;
    load(&mut scheduler, sizes)?;

    let (mut started, mut released) = (Lists::default(), Lists::default());
    let mut releasing = Vec::new();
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
                Command::Release(release) => releasing.push(release),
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
        if started.len() > 0 {
            releasing.sort();
            released.push(releasing.drain(..));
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
    Ok(Simulation {
        graph: scheduler.into_graph(),
        started,
        released,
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
