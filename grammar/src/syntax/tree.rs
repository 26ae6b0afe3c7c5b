//! The syntax tree. Names and settings are as written, and not yet resolved.

use crate::span::Span;

#[derive(Debug, Default)]
pub(crate) struct Tree<'a> {
    pub jobs: Vec<Declaration<'a>>,
    pub vertices: Vec<Declaration<'a>>,
    pub arrows: Vec<Arrow<'a>>,
    /// The words that an editor can complete, in the order of the text.
    pub mentions: Vec<(Vocabulary, Name<'a>)>,
    /// Text that did not parse, and may have been meant to declare or connect a vertex.
    pub skipped: Vec<Span>,
    /// Whether parsing stopped before the end.
    pub aborted: bool,
}

/// An identifier.
#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    /// Its text, without `r#`.
    pub text: &'a str,
    /// Where it is, with `r#`.
    pub span: Span,
}

/// A `job` or `vertex` statement.
#[derive(Debug)]
pub(crate) struct Declaration<'a> {
    pub statement: Span,
    /// `None` only for a `job` statement that lacks its name.
    pub name: Option<Name<'a>>,
    pub label: Option<String>,
    pub list: List<'a>,
    /// The Rust code after `=`.
    pub body: Option<Span>,
    /// Whether some of the statement was not understood.
    pub has_errors: bool,
}

/// The set of words that may stand at some place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vocabulary {
    /// The keys of the job's settings.
    JobSettings,
    /// The keys of a vertex's settings.
    VertexSettings,
    /// The keys of an edge's settings.
    EdgeSettings,
    /// What `parallelism` can be, besides a number.
    Parallelisms,
    /// What `allow` takes.
    Warnings,
    /// The declared vertices.
    Vertices,
}

/// One arrow. It stands for an edge from each source to each target.
#[derive(Debug)]
pub(crate) struct Arrow<'a> {
    pub statement: Span,
    pub sources: Vec<Name<'a>>,
    pub span: Span,
    pub targets: Vec<Name<'a>>,
    pub list: List<'a>,
}

/// Settings in square brackets. Where there are no brackets, it is empty.
#[derive(Debug, Default)]
pub(crate) struct List<'a> {
    pub span: Option<Span>,
    pub settings: Vec<Setting<'a>>,
    /// Whether a setting may be missing from `settings`.
    pub has_errors: bool,
}

#[derive(Debug)]
pub(crate) struct Setting<'a> {
    pub span: Span,
    pub key: Name<'a>,
    pub form: Form<'a>,
}

/// What follows the key of a setting.
#[derive(Debug)]
pub(crate) enum Form<'a> {
    /// `blocking`
    Bare,
    /// `as left`
    Rename(Name<'a>),
    /// `parallelism = 4`
    Assign(Value<'a>),
    /// `hash(key)` or `allow(a, b)`
    Call {
        /// What is between the parentheses, unless that is nothing.
        code: Option<Span>,
        /// The same, if it is a list of names.
        names: Option<Vec<Name<'a>>>,
    },
    /// `parallelism 4` or `blocking hash`. What is missing before this span depends on the key.
    Juxtaposed(Span),
}

#[derive(Debug)]
pub(crate) struct Value<'a> {
    pub span: Span,
    pub kind: ValueKind<'a>,
}

#[derive(Debug)]
pub(crate) enum ValueKind<'a> {
    /// Digits, with the unit that follows them or an empty one.
    Number {
        digits: &'a str,
        unit: &'a str,
    },
    Name(Name<'a>),
    /// `{ expr }`, or a fragment of `macro_rules!`.
    RunTime,
    /// Something that no setting takes.
    Other,
}
