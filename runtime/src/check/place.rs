//! Where a problem is, and what to change there.

use crate::graph::{JobEdgeId, JobVertexId};

/// Something that has settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Item {
    /// The job as a whole.
    Job,
    /// A vertex.
    Vertex(JobVertexId),
    /// An edge.
    Edge(JobEdgeId),
}

/// A setting of the job, a vertex or an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Setting {
    /// The name of the job or a vertex, or an edge's `as` name.
    Name,
    /// `parallelism`, of the job or a vertex.
    Parallelism,
    /// A vertex's `min_parallelism`.
    MinParallelism,
    /// A vertex's `max_parallelism`.
    MaxParallelism,
    /// A vertex's `slot_group`.
    SlotGroup,
    /// A vertex's `colocate`.
    Colocate,
    /// The job's `slots`.
    Slots,
    /// The job's `bytes_per_task`.
    BytesPerTask,
    /// An edge's pattern.
    Pattern,
    /// An edge's routing.
    Routing,
    /// An edge's exchange.
    Exchange,
}

impl Setting {
    /// The word before the `=`, for the settings that are written `key = value`.
    pub fn key(self) -> Option<&'static str> {
        Some(match self {
            Self::Parallelism => "parallelism",
            Self::MinParallelism => "min_parallelism",
            Self::MaxParallelism => "max_parallelism",
            Self::SlotGroup => "slot_group",
            Self::Colocate => "colocate",
            Self::Slots => "slots",
            Self::BytesPerTask => "bytes_per_task",
            Self::Name | Self::Pattern | Self::Routing | Self::Exchange => return None,
        })
    }
}

/// An item, or one of its settings. A setting that is not stated refers to the item itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Place {
    /// The job, vertex or edge.
    pub item: Item,
    /// The setting, or `None` for the item itself.
    pub setting: Option<Setting>,
}

/// A place, and what to say about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Label {
    /// Where it points.
    pub place: Place,
    /// What it says.
    pub text: String,
}

/// One step of a fix.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edit {
    /// Replaces the value of a setting, or adds the setting.
    Set {
        /// What has the setting.
        item: Item,
        /// Which setting.
        setting: Setting,
        /// The value as the language writes it: `4`, `auto`, `blocking`, a name.
        value: String,
    },
    /// Removes a setting.
    Unset {
        /// What has the setting.
        item: Item,
        /// Which setting.
        setting: Setting,
    },
    /// Removes a vertex that has no edges, or an edge.
    Remove(Item),
}

impl Item {
    pub(super) fn at(self, setting: Setting) -> Place {
        Place {
            item: self,
            setting: Some(setting),
        }
    }

    pub(super) fn set(self, setting: Setting, value: impl ToString) -> Edit {
        Edit::Set {
            item: self,
            setting,
            value: value.to_string(),
        }
    }

    pub(super) fn unset(self, setting: Setting) -> Edit {
        Edit::Unset {
            item: self,
            setting,
        }
    }
}

impl From<Item> for Place {
    fn from(item: Item) -> Self {
        Self {
            item,
            setting: None,
        }
    }
}
