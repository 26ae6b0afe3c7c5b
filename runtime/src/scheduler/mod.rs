//! Decides what runs when: a state machine with events in and commands out.
//!
//! An executor takes [commands](Command) from a [`Scheduler`] until there are none, carries them
//! out, and reports what its subtasks did. The scheduler starts no thread and reads no clock.
//! [`simulate`] is the smallest such executor.
//!
//! ```
//! # use jobgraph_runtime::{graph::*, scheduler::*};
//! let mut graph = JobGraph::builder();
//! graph.parallelism(2);
//! let [read, sort] = ["read", "sort"].map(|name| graph.vertex(Vertex::new(name)));
//! graph.edge(Edge::new(read, sort).all_to_all().blocking());
//! let mut scheduler = Scheduler::new(graph.build().expand()?, SchedulerOptions::default())?;
//!
//! let mut order = Vec::new();
//! while let Some(command) = scheduler.next_command() {
//!     if let Command::Deploy { region, attempt } = command {
//!         let region = scheduler.graph().region(region);
//!         order.push(region.to_string());
//!         let subtasks: Vec<_> = region.subtasks().map(|subtask| subtask.id()).collect();
//!         for subtask in subtasks {
//!             scheduler.finished(subtask.attempt(attempt))?;
//!         }
//!     }
//! }
//! assert_eq!(order, ["read[0]", "read[1]", "sort[0]", "sort[1]"]);
//! assert_eq!(scheduler.status(), JobStatus::Finished);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod command;
mod decider;
mod error;
mod events;
mod fit;
mod groups;
mod growth;
mod machine;
mod options;
mod partitions;
mod queue;
mod recording;
mod restart;
mod simulation;
mod sizes;
mod splits;

pub use command::{Command, JobStatus, Release};
pub use error::{EventError, NotEnoughMemory, NotEnoughSlots, SimulationError, WrongSizeCount};
pub use events::Outcome;
pub use machine::Scheduler;
pub use options::{FailoverStrategy, ReleaseStrategy, SchedulerOptions, SlotLimit};
pub use restart::Restart;
pub use simulation::{Simulation, Wave, simulate};
pub use sizes::Sizes;
pub use splits::SplitAssigner;
