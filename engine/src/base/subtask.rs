//! What user code may know about where it runs.

use std::sync::Arc;
use std::task::Waker;

use jobgraph_runtime::plan::ExecutionAttemptId;

use super::Mode;

/// One attempt of one parallel instance of a vertex.
#[derive(Clone, Debug)]
pub struct Subtask {
    pub(crate) vertex: Arc<str>,
    pub(crate) index: usize,
    pub(crate) parallelism: usize,
    pub(crate) attempt: u32,
    pub(crate) waker: Waker,
    pub(crate) has_checkpoints: bool,
    pub(crate) is_remote: bool,
}

impl Subtask {
    pub(crate) fn new(
        vertex: &str,
        id: ExecutionAttemptId,
        parallelism: u32,
        waker: Waker,
        mode: Mode,
    ) -> Self {
        Subtask {
            vertex: vertex.into(),
            index: id.subtask.index as usize,
            parallelism: parallelism as usize,
            attempt: id.attempt,
            waker,
            has_checkpoints: mode.commits_in_parts,
            is_remote: false,
        }
    }

    /// The vertex's name.
    pub fn vertex(&self) -> &str {
        &self.vertex
    }

    /// Which of the vertex's subtasks this is, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// How many subtasks the vertex has.
    pub fn parallelism(&self) -> usize {
        self.parallelism
    }

    /// How often this subtask has been restarted.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// Ends the pause that a source asked for with [`Progress::Idle`](crate::source::Progress::Idle).
    pub fn waker(&self) -> &Waker {
        &self.waker
    }

    /// As [`Begin::has_checkpoints`](crate::sink::Begin::has_checkpoints).
    pub fn has_checkpoints(&self) -> bool {
        self.has_checkpoints
    }

    /// Whether it runs in a process of its own, on a cluster.
    pub fn is_remote(&self) -> bool {
        self.is_remote
    }
}
