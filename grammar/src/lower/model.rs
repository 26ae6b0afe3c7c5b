//! A graph with its names and settings resolved, and with the spans they came from.

use super::{Name, Span, Vocabulary};
use jobgraph_runtime::graph::{Exchange, Item, Pattern, Routing, Setting, Warning};
use std::rc::Rc;

/// All that a source says about one graph. Vertices and edges are in the order of their ids.
#[derive(Debug, Default)]
pub struct Model<'a> {
    /// The `job` statement.
    pub job: Option<Job<'a>>,
    /// The `vertex` statements.
    pub vertices: Vec<Vertex<'a>>,
    /// The edges whose ends are both declared.
    pub edges: Vec<Edge<'a>>,
    /// The words outside Rust code that an editor can complete, valid or not, in the order of the text.
    pub mentions: Vec<(Vocabulary, Name<'a>)>,
    /// Whether some statement or edge is missing because it has a mistake.
    pub(super) incomplete: bool,
}

/// A `job` statement.
#[derive(Debug)]
pub struct Job<'a> {
    /// Its name, which only an invalid statement lacks.
    pub name: Option<Name<'a>>,
    /// Its settings.
    pub settings: Settings<'a>,
    pub(super) statement: Span,
}

/// A `vertex` statement.
#[derive(Debug)]
pub struct Vertex<'a> {
    /// Its name.
    pub name: Name<'a>,
    /// Its doc comment.
    pub label: Option<String>,
    /// Its settings.
    pub settings: Settings<'a>,
    /// The Rust code after `=`.
    pub body: Option<Span>,
    /// Where the body has the name of a vertex as a variable.
    pub variables: Vec<Name<'a>>,
    /// Where the body seems to borrow what it must own, in the order of the text.
    pub borrows: Vec<Borrow>,
    pub(super) statement: Span,
    /// Whether some of the statement was not understood.
    pub(super) has_errors: bool,
    /// Whether an edge of this vertex is missing, or has a setting that was not understood.
    pub(super) has_edge_errors: bool,
}

/// A place in a chain of calls where records seem to be borrowed. Only their type can tell.
#[derive(Clone, Copy, Debug)]
pub enum Borrow {
    /// The method after this dot gets a closure that returns a part of its argument.
    ByClosure(Span),
    /// Records with a `&str` reach the sink after this dot, or else the vertex's edges.
    InRecords(Option<Span>),
}

/// One edge. Those of one arrow follow each other.
#[derive(Debug)]
pub struct Edge<'a> {
    /// The index of the producer.
    pub source: usize,
    /// The index of the consumer.
    pub target: usize,
    /// The producer, as this edge spells it.
    pub source_name: Name<'a>,
    /// The consumer, as this edge spells it.
    pub target_name: Name<'a>,
    /// The arrow, with its settings.
    pub arrow: Span,
    /// The settings of the arrow.
    pub settings: Rc<Settings<'a>>,
    /// The number of edges that the arrow stands for.
    pub(super) edges_of_arrow: usize,
    pub(super) statement: Span,
}

/// The valid settings of one list.
#[derive(Debug, Default)]
pub struct Settings<'a> {
    /// The settings, in the order written.
    pub stated: Vec<Stated<'a>>,
    /// The list with its brackets.
    pub(super) brackets: Option<Span>,
    /// Whether a setting was left out because it has a mistake.
    pub(super) has_errors: bool,
}

/// One setting.
#[derive(Debug)]
pub struct Stated<'a> {
    /// What it says.
    pub choice: Choice<'a>,
    /// The whole setting.
    pub span: Span,
    /// Its first word.
    pub key: Span,
    /// What follows `=` or `as`, or else the first word.
    pub value: Span,
}

/// What a setting says.
#[derive(Clone, Debug)]
pub enum Choice<'a> {
    /// `parallelism`, one of its bounds, `slots` or `bytes_per_task`.
    Number(Setting, Amount),
    /// `slot_group` or `colocate`.
    Group(Setting, Name<'a>),
    /// `allow(..)`.
    Allow(Vec<Warning>),
    /// `pointwise` or `all_to_all`.
    Pattern(Pattern),
    /// `pipelined` or `blocking`.
    Exchange(Exchange),
    /// A routing, and the Rust code of its function.
    Routing(Routing, Option<Span>),
    /// `select(..)`, with the Rust code of its function.
    Select(Span),
    /// `as NAME`.
    Stream(Name<'a>),
}

/// The value of a setting that takes a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    /// A literal, in bytes if it is a size.
    Known(i128),
    /// `auto`.
    Auto,
    /// Rust code, at [`Stated::value`].
    RunTime,
}

impl<'a> Model<'a> {
    /// Whether the graph is a job to run, and not just a shape.
    pub fn has_bodies(&self) -> bool {
        self.vertices.iter().any(|vertex| vertex.body.is_some())
    }

    /// The settings of the job, then of each vertex, then of each arrow.
    pub fn all_settings(&self) -> impl Iterator<Item = &Stated<'a>> {
        let job = self.job.iter().map(|job| &job.settings);
        let vertices = self.vertices.iter().map(|vertex| &vertex.settings);
        let arrows = self.edges.chunk_by(|one, next| one.arrow == next.arrow);
        let edges = arrows.map(|edges| &*edges[0].settings);
        job.chain(vertices)
            .chain(edges)
            .flat_map(|settings| &settings.stated)
    }

    pub(super) fn settings(&self, item: Item) -> Option<&Settings<'a>> {
        match item {
            Item::Job => self.job.as_ref().map(|job| &job.settings),
            Item::Vertex(id) => Some(&self.vertices[id.index()].settings),
            Item::Edge(id) => Some(&self.edges[id.index()].settings),
        }
    }
}

impl Vertex<'_> {
    /// Whether the statement lacks `vertex`, and so may be the start of an edge.
    pub fn lacks_keyword(&self) -> bool {
        self.statement.start == self.name.span.start
    }
}

impl<'a> Edge<'a> {
    /// The name of the stream in the consumer's body.
    pub fn stream(&self) -> Name<'a> {
        match self
            .settings
            .get(Setting::Name)
            .map(|stated| &stated.choice)
        {
            Some(&Choice::Stream(name)) => name,
            _ => self.source_name,
        }
    }
}

impl<'a> Settings<'a> {
    /// The setting of this kind, if it is stated.
    pub fn get(&self, setting: Setting) -> Option<&Stated<'a>> {
        self.stated
            .iter()
            .find(|stated| stated.choice.setting() == Some(setting))
    }

    /// The `select` setting, if it is stated.
    pub fn select(&self) -> Option<&Stated<'a>> {
        self.stated
            .iter()
            .find(|stated| matches!(stated.choice, Choice::Select(_)))
    }
}

impl Choice<'_> {
    /// What the runtime calls the setting, if its problems can point at it.
    pub(super) fn setting(&self) -> Option<Setting> {
        match *self {
            Self::Number(setting, _) | Self::Group(setting, _) => Some(setting),
            Self::Pattern(_) => Some(Setting::Pattern),
            Self::Exchange(_) => Some(Setting::Exchange),
            Self::Routing(..) => Some(Setting::Routing),
            Self::Stream(_) => Some(Setting::Name),
            Self::Allow(_) | Self::Select(_) => None,
        }
    }

    /// The Rust code of the function that it takes.
    pub fn function(&self) -> Option<Span> {
        match *self {
            Self::Routing(_, function) => function,
            Self::Select(function) => Some(function),
            _ => None,
        }
    }
}
