use super::{JobEdgeId, JobGraph, JobVertex, JobVertexId, Warning};
use std::fmt;

/// Which producers of an edge are connected to which consumers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// Each subtask of the narrower end is connected to its own share of the wider end.
    Pointwise,
    /// Every producer is connected to every consumer.
    AllToAll,
}

/// When the consumers of an edge read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Exchange {
    /// While the producers run.
    Pipelined,
    /// Once the producers have finished, from their stored output.
    Blocking,
}

/// How a producer picks the consumer of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Routing {
    /// Pointwise, spread over the group.
    Rescale,
    /// Pointwise, from subtask `i` to subtask `i`. Both ends get one parallelism.
    Forward,
    /// All-to-all, spread evenly.
    Rebalance,
    /// All-to-all, by key.
    Hash,
    /// All-to-all, every record to every consumer.
    Broadcast,
    /// All-to-all, by a function of the record.
    Custom,
}

impl Routing {
    /// The pattern that it implies.
    pub fn pattern(self) -> Pattern {
        match self {
            Self::Rescale | Self::Forward => Pattern::Pointwise,
            Self::Rebalance | Self::Hash | Self::Broadcast | Self::Custom => Pattern::AllToAll,
        }
    }
}

/// Gives each variant its word in the language.
macro_rules! keywords {
    ($name:ident { $($variant:ident => $keyword:literal),* }) => {
        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its word in the language.
            pub fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $keyword),* }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.keyword())
            }
        }
    };
}
keywords!(Pattern { Pointwise => "pointwise", AllToAll => "all_to_all" });
keywords!(Exchange { Pipelined => "pipelined", Blocking => "blocking" });
keywords!(Routing {
    Rescale => "rescale", Forward => "forward", Rebalance => "rebalance",
    Hash => "hash", Broadcast => "broadcast", Custom => "custom"
});

/// An edge to add to a [`JobGraphBuilder`](super::JobGraphBuilder). Read it back as a [`JobEdge`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Edge {
    pub(crate) source: JobVertexId,
    pub(crate) target: JobVertexId,
    pub(crate) pattern: Option<Pattern>,
    pub(crate) routing: Option<Routing>,
    pub(crate) exchange: Option<Exchange>,
    pub(crate) name: Option<String>,
    pub(crate) label: Option<String>,
    pub(crate) allowed: Vec<Warning>,
}

impl Edge {
    /// A pointwise, pipelined edge.
    pub fn new(source: JobVertexId, target: JobVertexId) -> Self {
        Self {
            source,
            target,
            pattern: None,
            routing: None,
            exchange: None,
            name: None,
            label: None,
            allowed: Vec::new(),
        }
    }

    /// Sets the pattern. A routing implies one.
    pub fn pattern(mut self, pattern: Pattern) -> Self {
        self.pattern = Some(pattern);
        self
    }

    /// Short for `pattern(Pattern::AllToAll)`.
    pub fn all_to_all(self) -> Self {
        self.pattern(Pattern::AllToAll)
    }

    /// Sets the routing. The default is `Rescale` if pointwise, and `Rebalance` if all-to-all.
    pub fn routing(mut self, routing: Routing) -> Self {
        self.routing = Some(routing);
        self
    }

    /// Sets the exchange.
    pub fn exchange(mut self, exchange: Exchange) -> Self {
        self.exchange = Some(exchange);
        self
    }

    /// Short for `exchange(Exchange::Blocking)`.
    pub fn blocking(self) -> Self {
        self.exchange(Exchange::Blocking)
    }

    /// Names the stream at the consumer, to tell apart two edges between the same vertices.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Sets free text that pictures show after its routing, such as `by customer`.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    /// Silences a warning about this edge.
    pub fn allow(mut self, warning: Warning) -> Self {
        warning.add_to(&mut self.allowed);
        self
    }

    /// Whether it joins a forward group. `forward` with `all_to_all` does not, to avoid more
    /// errors.
    pub(super) fn is_valid_forward(&self) -> bool {
        self.routing == Some(Routing::Forward) && self.pattern != Some(Pattern::AllToAll)
    }
}

/// An edge of a [`JobGraph`]. It displays as `A -> B`, or `A -> B as name`.
///
/// The `stated_` methods return settings as written. The others apply defaults.
#[derive(Clone, Copy)]
pub struct JobEdge<'a> {
    pub(super) graph: &'a JobGraph,
    pub(super) id: JobEdgeId,
}

impl<'a> JobEdge<'a> {
    /// Its id.
    pub fn id(self) -> JobEdgeId {
        self.id
    }

    /// The vertex that produces its records.
    pub fn source(self) -> JobVertex<'a> {
        self.graph.vertex(self.stated().source)
    }

    /// The vertex that consumes its records.
    pub fn target(self) -> JobVertex<'a> {
        self.graph.vertex(self.stated().target)
    }

    /// Its pattern.
    pub fn pattern(self) -> Pattern {
        self.routing().pattern()
    }

    /// Its routing.
    pub fn routing(self) -> Routing {
        self.stated_routing()
            .unwrap_or(match self.stated_pattern() {
                Some(Pattern::AllToAll) => Routing::Rebalance,
                Some(Pattern::Pointwise) | None => Routing::Rescale,
            })
    }

    /// Its exchange.
    pub fn exchange(self) -> Exchange {
        self.stated_exchange().unwrap_or(Exchange::Pipelined)
    }

    /// Whether its exchange is blocking.
    pub fn is_blocking(self) -> bool {
        self.exchange() == Exchange::Blocking
    }

    /// The name after `as`.
    pub fn name(self) -> Option<&'a str> {
        self.stated().name.as_deref()
    }

    /// Its free text for pictures.
    pub fn label(self) -> Option<&'a str> {
        self.stated().label.as_deref()
    }

    /// The name of the stream at the consumer: its own, or else its source's.
    pub fn stream_name(self) -> &'a str {
        self.name().unwrap_or(self.source().name())
    }

    /// Its pattern, as written.
    pub fn stated_pattern(self) -> Option<Pattern> {
        self.stated().pattern
    }

    /// Its routing, as written.
    pub fn stated_routing(self) -> Option<Routing> {
        self.stated().routing
    }

    /// Its exchange, as written.
    pub fn stated_exchange(self) -> Option<Exchange> {
        self.stated().exchange
    }

    /// The warnings that it silences.
    pub fn allowed(self) -> &'a [Warning] {
        &self.stated().allowed
    }

    /// The data set that it reads.
    pub fn data_set(self) -> IntermediateDataSet<'a> {
        IntermediateDataSet { edge: self }
    }

    /// The indices of its source and its target.
    pub(crate) fn ends(self) -> (usize, usize) {
        let stated = self.stated();
        (stated.source.index(), stated.target.index())
    }

    fn stated(self) -> &'a Edge {
        &self.graph.data.stated.edges[self.id.index()]
    }
}

impl fmt::Display for JobEdge<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.source(), self.target())?;
        self.name().map_or(Ok(()), |name| write!(f, " as {name}"))
    }
}

impl fmt::Debug for JobEdge<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JobEdge({self})")
    }
}

/// What a vertex produces for one edge. It has that edge's id.
#[derive(Clone, Copy, Debug)]
pub struct IntermediateDataSet<'a> {
    edge: JobEdge<'a>,
}

impl<'a> IntermediateDataSet<'a> {
    /// The vertex that produces it.
    pub fn producer(self) -> JobVertex<'a> {
        self.edge.source()
    }

    /// The edge that reads it.
    pub fn consumer(self) -> JobEdge<'a> {
        self.edge
    }
}
