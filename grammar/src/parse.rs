//! From a source to its graphs.

use crate::lower::{self, Analysis, Dialect};
use crate::report::{Check, Diagnostic, ParseError};
use crate::span::Span;
use crate::spelling::{listed, quoted};
use crate::syntax;
use crate::{Options, Severity, Source};
use jobgraph_runtime::graph::JobGraph;

/// After this many diagnostics in a Rust file, only the next graph with errors adds its own.
const MOST_FINDINGS: usize = 1000;

/// Parses and checks the text of a `.jg` file.
///
/// [`Source::parse`] also takes a file name and options, and returns the warnings.
///
/// ```
/// # mod jobgraph { pub use jobgraph_grammar::*; }
/// let graph = jobgraph::parse("vertex A [parallelism = 2]; vertex B; A -[blocking]-> B;")?;
/// assert_eq!(graph.edges().len(), 1);
///
/// let error = jobgraph::parse("vertex Map; vertex Sink; Mpa -> Sink;").unwrap_err();
/// assert_eq!(error.diagnostics()[0].help(), "did you mean `Map`?");
/// # Ok::<(), jobgraph::ParseError>(())
/// ```
///
/// # Errors
/// Every independent mistake in the text.
pub fn parse(text: &str) -> Result<JobGraph, ParseError> {
    Ok(Source::new("<input>", text).parse(&Options::new())?.graph)
}

/// A graph that passed its checks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parsed {
    /// The graph. Every number in it is known.
    pub graph: JobGraph,
    /// The warnings that `allow` does not silence.
    pub warnings: Vec<Diagnostic>,
}

impl Source {
    /// Parses and checks one graph.
    ///
    /// # Errors
    /// If the graph has mistakes or an `{ expr }` that `options` do not supply, or if the source
    /// has several graphs and `options` pick none.
    pub fn parse(&self, options: &Options) -> Result<Parsed, ParseError> {
        let refuse = |error| ParseError::new(self, [error]);
        let graphs = self.graphs(options).map_err(refuse)?;
        let [span] = graphs[..] else {
            return Err(refuse(self.ambiguous_job(&graphs)));
        };
        let mut analysis = self.analyze(span, options);
        analysis.require_known_numbers();
        if analysis.has_errors() {
            return Err(ParseError::new(self, analysis.findings));
        }
        Ok(Parsed {
            graph: analysis.graph,
            warnings: Diagnostic::locate_all(self, analysis.findings),
        })
    }

    /// The errors and warnings of every graph that `options` pick, in the order of the text.
    ///
    /// As at compile time, the checks that need an `{ expr }` are skipped.
    pub fn check(&self, options: &Options) -> Vec<Diagnostic> {
        match self.graphs(options) {
            Ok(graphs) => Diagnostic::locate_all(self, self.findings(&graphs, options)),
            Err(error) => Diagnostic::locate_all(self, [error]),
        }
    }

    fn findings(&self, graphs: &[Span], options: &Options) -> Vec<Diagnostic> {
        let (mut findings, dialect, mut severity) = (Vec::new(), self.dialect(), None);
        for &graph in graphs {
            let found = lower::analyze(self.text(), graph, dialect, options).findings;
            if findings.len() < MOST_FINDINGS {
                findings.extend(found);
            } else if found.iter().any(Diagnostic::is_error) {
                findings.extend(found);
                severity = Some(Severity::Error);
                break;
            } else if !found.is_empty() {
                severity = Some(Severity::Warning);
            }
        }
        findings.extend(severity.map(|severity| {
            let message = format!("stopped after {MOST_FINDINGS} diagnostics");
            Diagnostic::plain(severity, Check::TooManyDiagnostics.name(), message)
                .advise("fix these to see the others")
        }));
        findings
    }

    fn dialect(&self) -> Dialect {
        if self.is_rust() {
            Dialect::Macro
        } else {
            Dialect::File
        }
    }

    fn analyze(&self, span: Span, options: &Options) -> Analysis<'_> {
        lower::analyze(self.text(), span, self.dialect(), options)
    }

    /// The spans of the graphs that `options` pick. There is at least one.
    fn graphs(&self, options: &Options) -> Result<Vec<Span>, Diagnostic> {
        if let Some(input_error) = self.input_error() {
            return Err(input_error);
        }
        let all = if self.is_rust() {
            syntax::invocations(self.text())?
        } else {
            vec![Span::new(0, self.text().len())]
        };
        let Some(wanted) = &options.job else {
            return Ok(all);
        };
        let is_wanted = |&span: &Span| self.job_name(span) == Some(wanted.trim_start_matches("r#"));
        let picked: Vec<_> = all.iter().copied().filter(is_wanted).collect();
        if picked.is_empty() {
            let message = format!("no job is named {}", quoted(wanted));
            return Err(Diagnostic::new(Check::UnknownJob, message).advise(self.how_to_pick(&all)));
        }
        Ok(picked)
    }

    fn job_name(&self, graph: Span) -> Option<&str> {
        let (tree, _) = syntax::parse(self.text(), graph);
        Some(tree.jobs.first()?.name?.text)
    }

    fn ambiguous_job(&self, graphs: &[Span]) -> Diagnostic {
        let message = format!("the file has {} graphs to choose from", graphs.len());
        let error = Diagnostic::new(Check::AmbiguousJob, message).advise(self.how_to_pick(graphs));
        graphs.iter().take(8).fold(error, |error, graph| {
            error.label(
                Span::new(graph.start - 1, graph.start),
                "a graph starts here",
            )
        })
    }

    fn how_to_pick(&self, graphs: &[Span]) -> String {
        let mut names: Vec<_> = graphs
            .iter()
            .filter_map(|&graph| self.job_name(graph))
            .collect();
        names.sort_unstable();
        names.dedup();
        if names.len() == graphs.len() {
            format!("pick {} with `--job`", listed(names, "or"))
        } else {
            "give each graph its own name with `job NAME;`, and pick one with `--job NAME`"
                .to_owned()
        }
    }
}
