//! What the caller may change about a graph without editing its source.

use crate::lower;
use crate::report::{Check, Diagnostic};
use crate::spelling::{listed, nearest, quoted};
use jobgraph_runtime::graph::{Item, JobGraph, Parallelism, Setting};
use std::fmt;
use std::str::FromStr;

/// Which graph of a [`Source`](crate::Source) to take, and what to change in it.
///
/// ```
/// # use jobgraph_grammar::{Options, Source};
/// let source = Source::new("main.rs", "job_graph! { vertex Map [parallelism = { cores }]; }");
/// let graph = source.parse(&Options::new().set("Map=200".parse()?))?.graph;
/// assert_eq!(graph.vertex_named("Map").unwrap().parallelism(), Some(200));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(crate) job: Option<String>,
    pub(crate) overrides: Vec<Override>,
}

impl Options {
    /// Takes the source as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// Picks the graph that states `job NAME;`.
    pub fn job(mut self, name: impl Into<String>) -> Self {
        self.job = Some(name.into());
        self
    }

    /// Replaces a number. Of two overrides of one number, the later wins.
    pub fn set(mut self, replacement: Override) -> Self {
        self.overrides.push(replacement);
        self
    }
}

/// A number that replaces the one in the source, or supplies an `{ expr }`.
///
/// It parses from `VERTEX=N`, `VERTEX=auto` or `VERTEX.SETTING=N`. In place of a vertex, `job`
/// stands for the job, as in `job.slots=8`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    text: String,
    target: String,
    setting: Setting,
    value: Parallelism,
}

/// Text that is not an [`Override`], or an override that does not fit its graph.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidOverride(String);

const NUMBERS: [Setting; 5] = [
    Setting::Parallelism,
    Setting::MinParallelism,
    Setting::MaxParallelism,
    Setting::Slots,
    Setting::BytesPerTask,
];

impl FromStr for Override {
    type Err = InvalidOverride;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let malformed = || InvalidOverride("expected `VERTEX=N`, as in `Map=200`".to_owned());
        let (place, value) = text.split_once('=').ok_or_else(malformed)?;
        let (target, key) = place.split_once('.').unwrap_or((place, "parallelism"));
        let (target, key) = (target.trim().trim_start_matches("r#"), key.trim());
        if target.is_empty() {
            return Err(malformed());
        }
        let named = |setting: &Setting| setting.key().is_some_and(|k| k.eq_ignore_ascii_case(key));
        let setting = NUMBERS.into_iter().find(named).ok_or_else(|| {
            let keys = listed(NUMBERS.into_iter().filter_map(Setting::key), "or");
            InvalidOverride(format!("expected {keys}, found {}", quoted(key)))
        })?;
        let value = lower::constant(setting, value.trim());
        Ok(Self {
            text: text.to_owned(),
            target: target.to_owned(),
            setting,
            value: value.map_err(|error| InvalidOverride(error.message().to_owned()))?,
        })
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Override {
    /// The vertex and its new parallelism, if that is what it sets.
    pub fn parallelism(&self) -> Option<(&str, Parallelism)> {
        (self.setting == Setting::Parallelism).then_some((&self.target, self.value))
    }

    /// Changes a graph that has no source text. The result is not checked.
    ///
    /// # Errors
    /// If the graph has nothing by that name.
    pub fn apply(&self, graph: &JobGraph) -> Result<JobGraph, InvalidOverride> {
        let changed = self.change(graph).map(|(graph, _)| graph);
        changed.map_err(|error| InvalidOverride(format!("{}: {}", error.message(), error.help())))
    }

    /// The changed graph, and what was changed in it.
    pub(crate) fn change(
        &self,
        graph: &JobGraph,
    ) -> Result<(JobGraph, (Item, Setting)), Diagnostic> {
        let vertex = graph.vertex_named(&self.target).map(|vertex| vertex.id());
        let is_job = self.target == "job" || graph.name() == Some(&self.target);
        let mut builder = graph.to_builder();
        let item = match (self.setting, self.value, vertex) {
            (Setting::Parallelism, value, Some(id)) => {
                builder = graph.with_parallelism(id, value).to_builder();
                Item::Vertex(id)
            }
            (Setting::MinParallelism, Parallelism::Fixed(bound), Some(id)) => {
                builder.update_vertex(id, |vertex| vertex.min_parallelism(bound));
                Item::Vertex(id)
            }
            (Setting::MaxParallelism, Parallelism::Fixed(bound), Some(id)) => {
                builder.update_vertex(id, |vertex| vertex.max_parallelism(bound));
                Item::Vertex(id)
            }
            (Setting::Parallelism, value, _) if is_job => {
                builder.parallelism(value);
                Item::Job
            }
            (Setting::Slots, Parallelism::Fixed(slots), _) if is_job => {
                builder.slots(slots);
                Item::Job
            }
            (Setting::BytesPerTask, Parallelism::Fixed(bytes), _) if is_job => {
                builder.bytes_per_task(bytes);
                Item::Job
            }
            _ => return Err(self.unknown_target(graph)),
        };
        Ok((builder.build(), (item, self.setting)))
    }

    fn unknown_target(&self, graph: &JobGraph) -> Diagnostic {
        let (whole, target) = (quoted(&self.text), quoted(&self.target));
        if let (Setting::Slots | Setting::BytesPerTask, Some(key)) =
            (self.setting, self.setting.key())
        {
            return Diagnostic::new(
                Check::UnknownSetting,
                format!("{whole} sets a setting of the job"),
            )
            .advise(format!("write `job.{key}=..`"));
        }
        let error = Diagnostic::new(
            Check::UnknownVertex,
            format!("unknown vertex {target} in {whole}"),
        );
        match nearest(&self.target, graph.vertices().map(|vertex| vertex.name())) {
            Some(name) => error.did_you_mean(name),
            None => error.advise("name a vertex of the graph, or `job`"),
        }
    }
}
