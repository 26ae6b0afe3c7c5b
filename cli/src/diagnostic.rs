//! What the command has to say about its input.

use std::fmt::Display;
use std::io;

use jobgraph::graph::{InvalidGraph, Problem};
use jobgraph::language::{self, ParseError, Severity};
use serde::Serialize;

/// Why a command stopped.
pub enum Failure {
    /// The input is invalid. The list is empty if the reasons are already out.
    Input(Vec<Diagnostic>),
    Output(io::Error),
}

pub enum Diagnostic {
    /// It comes from the language, and shows its source line.
    Source(language::Diagnostic),
    Plain(Message),
}

/// A diagnostic with no source line to show.
pub struct Message {
    pub level: Level,
    pub name: &'static str,
    pub text: String,
    pub file: Option<String>,
    /// A line and a column.
    pub position: Option<(usize, usize)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Note,
}

impl Diagnostic {
    pub fn level(&self) -> Level {
        match self {
            Self::Source(diagnostic) if diagnostic.severity() == Severity::Error => Level::Error,
            Self::Source(_) => Level::Warning,
            Self::Plain(message) => message.level,
        }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Source(diagnostic) => diagnostic.message(),
            Self::Plain(message) => &message.text,
        }
    }

    pub fn is_error(&self) -> bool {
        self.level() == Level::Error
    }
}

impl Message {
    pub fn new(level: Level, name: &'static str, text: impl Display) -> Self {
        let text = text.to_string();
        Self {
            level,
            name,
            text,
            file: None,
            position: None,
            notes: Vec::new(),
            help: None,
        }
    }

    pub fn error(name: &'static str, text: impl Display) -> Self {
        Self::new(Level::Error, name, text)
    }

    pub fn file(mut self, file: &str) -> Self {
        self.file = Some(file.to_owned());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Helps with the name that `word` most likely misspells, or else lists the first few names.
    pub fn suggest(self, word: &str, names: impl Iterator<Item: Display>) -> Self {
        const LISTED: usize = 12;
        let names: Vec<String> = names.map(|name| name.to_string()).collect();
        let (word, tolerance) = (word.to_lowercase(), (word.len() / 3).max(1));
        let nearest = names
            .iter()
            .filter(|name| word.len() <= 128 && name.len().abs_diff(word.len()) <= tolerance)
            .map(|name| (strsim::osa_distance(&word, &name.to_lowercase()), name))
            .min_by_key(|&(distance, _)| distance)
            .filter(|&(distance, _)| distance <= tolerance);
        match (nearest, names.len()) {
            (Some((_, name)), _) => self.help(format!("did you mean `{name}`?")),
            (None, 0) => self,
            (None, 1..=LISTED) => self.help(format!("the graph has `{}`", names.join("`, `"))),
            (None, _) => self.help(format!(
                "the graph has `{}` and more",
                names[..LISTED].join("`, `")
            )),
        }
    }
}

impl From<&Problem> for Message {
    fn from(problem: &Problem) -> Self {
        let level = if problem.is_error() {
            Level::Error
        } else {
            Level::Warning
        };
        let mut message = Self::new(level, problem.check().name(), problem.message());
        message.notes = problem.notes().to_vec();
        message.help(problem.help())
    }
}

impl From<Message> for Diagnostic {
    fn from(message: Message) -> Self {
        Self::Plain(message)
    }
}

impl From<Message> for Vec<Diagnostic> {
    fn from(message: Message) -> Self {
        vec![message.into()]
    }
}

/// Everything that a failed parse has to say.
pub fn of_parse_error(error: ParseError) -> Vec<Diagnostic> {
    error
        .diagnostics()
        .iter()
        .cloned()
        .map(Diagnostic::Source)
        .collect()
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self::Input(diagnostics)
    }
}

impl From<Message> for Failure {
    fn from(message: Message) -> Self {
        Self::Input(message.into())
    }
}

impl From<InvalidGraph> for Failure {
    fn from(invalid: InvalidGraph) -> Self {
        Self::Input(
            invalid
                .errors()
                .iter()
                .map(|error| Message::from(error).into())
                .collect(),
        )
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}
