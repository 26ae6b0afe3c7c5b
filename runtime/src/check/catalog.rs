//! The stable names of all checks.

use std::fmt;

macro_rules! catalog {
    (
        $(#[$doc:meta])*
        $name:ident { $($(#[$variant_doc:meta])* $variant:ident => $stable:literal,)* }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its stable name, in snake case.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $stable,)* }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

catalog! {
    /// A rule that a graph can break.
    Check {
        /// The graph has no vertex.
        NoVertex => "no_vertex",
        /// A name is not an identifier.
        InvalidName => "invalid_name",
        /// Two vertices have one name.
        DuplicateVertex => "duplicate_vertex",
        /// An edge's `as` name is taken by another input of the same vertex.
        DuplicateStream => "duplicate_stream",
        /// An edge names a vertex that the graph does not have.
        UnknownVertex => "unknown_vertex",
        /// Edges form a cycle.
        Cycle => "cycle",
        /// An edge leads from a vertex to itself.
        SelfLoop => "self_loop",
        /// An edge's routing does not go with its pattern.
        ContradictoryEdge => "contradictory_edge",
        /// A number, or the size of the graph, is past its limit.
        LimitExceeded => "limit_exceeded",
        /// A parallelism, or one of its bounds, is below 1.
        ZeroParallelism => "zero_parallelism",
        /// `slots` or `bytes_per_task` is below 1.
        ZeroSetting => "zero_setting",
        /// A parallelism is outside its bounds, or the bounds leave no room.
        ParallelismOutOfBounds => "parallelism_out_of_bounds",
        /// A vertex that is not `auto` has a `min_parallelism`.
        MinWithoutAuto => "min_without_auto",
        /// Members of a forward group state different parallelisms.
        ForwardMismatch => "forward_mismatch",
        /// An `auto` vertex has an input that cannot finish before the vertex starts.
        UndecidableAuto => "undecidable_auto",
        /// A vertex waits for its forward group's decision, which waits for that vertex.
        DecisionCycle => "decision_cycle",
        /// Members of a co-location group are in different slot groups.
        ColocationAcrossSlotGroups => "colocation_across_slot_groups",
        /// Subtasks that are to share a slot are in different regions.
        ColocationAcrossRegions => "colocation_across_regions",
        /// A region needs more than the job's `slots`.
        NotEnoughSlots => "not_enough_slots",
        /// A number is still unknown when the graph is expanded.
        UnknownNumber => "unknown_number",
        /// See [`Warning::IsolatedVertex`].
        IsolatedVertex => "isolated_vertex",
        /// See [`Warning::RegionCycle`].
        RegionCycle => "region_cycle",
        /// See [`Warning::ImplicitSerial`].
        ImplicitSerial => "implicit_serial",
    }
}

catalog! {
    /// A check that a valid graph may fail, and that `allow` silences.
    Warning {
        /// A vertex has no edge, in a graph that has other vertices.
        IsolatedVertex => "isolated_vertex",
        /// Regions that wait for each other were merged. Flink would never start them.
        RegionCycle => "region_cycle",
        /// A vertex reads from a parallel one, and runs at 1 only because nothing says otherwise.
        ImplicitSerial => "implicit_serial",
        /// Several subtasks each sort or aggregate their own records, and `collect` strings the
        /// results together. Only a job that runs shows this, so it has no [`Check`].
        ResultPerSubtask => "result_per_subtask",
    }
}

impl Check {
    /// The warning that this check gives, unless it gives an error.
    pub fn warning(self) -> Option<Warning> {
        match self {
            Self::IsolatedVertex => Some(Warning::IsolatedVertex),
            Self::RegionCycle => Some(Warning::RegionCycle),
            Self::ImplicitSerial => Some(Warning::ImplicitSerial),
            _ => None,
        }
    }
}

impl Warning {
    /// Keeps `allowed` sorted and distinct, so that equal sets compare equal.
    pub(crate) fn add_to(self, allowed: &mut Vec<Self>) {
        if let Err(position) = allowed.binary_search(&self) {
            allowed.insert(position, self);
        }
    }
}
