//! What user code may know about where it runs.

use std::sync::Arc;
use std::task::Waker;

use jobgraph_runtime::plan::ExecutionAttemptId;

/// One attempt of one parallel instance of a vertex.
#[derive(Clone, Debug)]
pub struct Subtask {
    pub(crate) vertex: Arc<str>,
    pub(crate) index: usize,
    pub(crate) parallelism: usize,
    pub(crate) attempt: u32,
    pub(crate) waker: Waker,
}

impl Subtask {
    pub(crate) fn new(
        vertex: &str,
        id: ExecutionAttemptId,
        parallelism: u32,
        waker: Waker,
    ) -> Self {
        Subtask {
            vertex: vertex.into(),
            index: id.subtask.index as usize,
            parallelism: parallelism as usize,
            attempt: id.attempt,
            waker,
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
}
