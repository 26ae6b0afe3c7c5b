//! What a body says about itself before it runs.

use jobgraph_runtime::graph::{JobEdgeId, Routing};

use crate::checkpoint::Layout;
use crate::state::StateKind;
use crate::stream::sink::Committer;
use crate::stream::source::SplitEnumerator;
use crate::task::{BlockingFunction, Body};

/// A body that the job layer can check and prepare.
pub trait DescribedBody: Body {
    fn describe(&self) -> Description<'_>;
}

/// What a body reads, writes and stores.
#[derive(Default)]
pub struct Description<'c> {
    pub(crate) inputs: Vec<JobEdgeId>,
    pub(crate) outputs: Vec<Connection>,
    pub(crate) sources: Vec<SourceDescription<'c>>,
    /// One for each section of a snapshot. Only checkpoints need them, so they are made on demand.
    pub(crate) sections: Vec<fn() -> StateKind>,
    /// The names that the user gave to sections.
    pub(crate) state_names: Vec<(usize, &'c str)>,
    /// The sections that are only counters.
    pub(crate) counters: Vec<usize>,
    /// Settings that give a section's entries their meaning. They are part of its role.
    pub(crate) state_settings: Vec<(usize, String)>,
    pub(crate) committer: Option<&'c dyn Committer>,
    pub(crate) has_unbounded_source: bool,
    /// An input that no other process can read.
    pub(crate) local_input: Option<&'static str>,
    /// The last section holds the records of a `collect`.
    pub(crate) collects: bool,
    pub(crate) writes_cache: bool,
    /// It reads a cache that is not broadcast.
    pub(crate) reads_spread_cache: bool,
    pub(crate) reads_keyed_cache: bool,
    pub(crate) blocking_functions: Vec<&'c dyn BlockingFunction>,
    /// The last operator, if its result covers only the records of one subtask.
    pub(crate) per_subtask: Option<PerSubtask>,
    /// Some of its records have event time, so it keeps a watermark.
    pub(crate) has_event_time: bool,
    /// Why the records of the part that was described last have no event time. Each head sets it anew.
    pub(crate) timeless: Option<Timeless>,
    /// Why the body cannot run, where the types could not tell.
    pub(crate) refusal: Option<String>,
}

/// What the type of a stream does not tell about its event time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timeless {
    /// Some records have never had one.
    FromTheStart,
    /// This operator emits at no particular time.
    After(&'static str),
}

/// An operator whose result is easily taken for one over all records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PerSubtask {
    Sort,
    TopK,
    Aggregate,
}

pub(crate) struct SourceDescription<'c> {
    pub(crate) enumerator: &'c dyn SplitEnumerator,
    pub(crate) pins_splits: bool,
    pub(crate) discovers_splits: bool,
    /// It keeps a watermark for each split.
    pub(crate) has_watermarks: bool,
    /// The section that holds its positions, if it is replayable.
    pub(crate) section: Option<usize>,
}

/// How a body writes to an edge, for checking it against the shape.
#[derive(Clone, Copy)]
pub(crate) struct Connection {
    pub(crate) edge: JobEdgeId,
    pub(crate) method: &'static str,
    pub(crate) routings: &'static [Routing],
    pub(crate) is_bounded: bool,
}

impl Description<'_> {
    /// Says that `operator` emits a record later than its split is read, so that an `event_time`
    /// behind it cannot keep a watermark for each split.
    pub(crate) fn hold_records(&mut self, operator: &'static str) {
        if self.timeless == Some(Timeless::FromTheStart) {
            self.timeless = Some(Timeless::After(operator));
        }
    }

    /// What the body keeps in a checkpoint.
    pub(crate) fn layout(&self) -> Layout {
        let mut sections: Vec<_> = self.sections.iter().map(|kind| kind()).collect();
        for (section, name) in &self.state_names {
            sections[*section].name = Some((*name).to_owned());
        }
        for (section, settings) in &self.state_settings {
            sections[*section].role += settings;
        }
        for source in &self.sources {
            if let Some(section) = source.section {
                sections[section].identity = source.enumerator.identity();
            }
        }
        let pending = self.committer.map(|sink| sink.pending_kind());
        Layout { sections, pending }
    }
}
