//! Resolves the names in a tree.

use super::keys::Owner;
use super::{Edge, Job, Model, Name, Settings, Vertex, settings};
use crate::report::{Check, Diagnostic, Diagnostics};
use crate::span::Span;
use crate::spelling::{nearest, quoted};
use crate::syntax::{Declaration, Tree, spelled, words};
use jobgraph_runtime::graph::Setting;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// The most uses of a misspelt name that one fix corrects.
const FIXED_USES: usize = 16;
/// The most comparisons that are spent on suggestions, so that a huge graph is refused quickly.
const SUGGESTION_BUDGET: usize = 500_000;

pub(super) fn resolve<'a>(
    text: &'a str,
    tree: Tree<'a>,
    diagnostics: &mut Diagnostics,
) -> Model<'a> {
    let mut model = Model {
        incomplete: tree.aborted || !tree.skipped.is_empty(),
        ..Model::default()
    };
    if tree.aborted {
        return model;
    }
    model.mentions = tree.mentions;
    for job in tree.jobs {
        add_job(text, job, &mut model, diagnostics);
    }
    // A word in skipped text may have been meant to declare or connect a vertex.
    let skipped: HashSet<_> = tree
        .skipped
        .iter()
        .flat_map(|&span| words(&text[span]))
        .collect();
    let mut ids = HashMap::with_capacity(tree.vertices.len());
    for vertex in tree.vertices {
        let Some(name) = vertex.name else { continue };
        ids.entry(name.text).or_insert(model.vertices.len());
        model.vertices.push(Vertex {
            name,
            label: vertex.label,
            settings: settings::resolve(text, Owner::Vertex, vertex.list, diagnostics),
            body: vertex.body,
            variables: Vec::new(),
            borrows: Vec::new(),
            statement: vertex.statement,
            has_errors: vertex.has_errors,
            has_edge_errors: skipped.contains(name.text),
        });
    }
    let mut uses = Uses::default();
    for vertex in &model.vertices {
        uses.note_keyword(vertex.name);
    }
    for arrow in tree.arrows {
        let mut settings = settings::resolve(text, Owner::Edge, arrow.list, diagnostics);
        if arrow.sources.len() > 1 {
            refuse_stream_name(&mut settings, diagnostics);
        }
        let edges_of_arrow = arrow.sources.len() * arrow.targets.len();
        let mut declared = |name: Name<'a>| {
            let id = ids.get(name.text).copied();
            if id.is_some() {
                uses.note_keyword(name);
            } else if !skipped.contains(name.text) {
                uses.note(name);
            }
            Some((id?, name))
        };
        let sources: Vec<_> = arrow
            .sources
            .into_iter()
            .filter_map(&mut declared)
            .collect();
        let targets: Vec<_> = arrow
            .targets
            .into_iter()
            .filter_map(&mut declared)
            .collect();
        let lacks_edges = sources.len() * targets.len() < edges_of_arrow;
        model.incomplete |= lacks_edges;
        for &(id, _) in sources.iter().chain(&targets) {
            model.vertices[id].has_edge_errors |= lacks_edges || settings.has_errors;
        }
        let settings = Rc::new(settings);
        for &(source, source_name) in &sources {
            model
                .edges
                .extend(targets.iter().map(|&(target, target_name)| Edge {
                    source,
                    target,
                    source_name,
                    target_name,
                    arrow: arrow.span,
                    settings: settings.clone(),
                    edges_of_arrow,
                    statement: arrow.statement,
                }));
        }
    }
    for (reported, uses) in uses.groups.iter().enumerate() {
        if diagnostics.is_full() {
            break;
        }
        let candidates = if reported * model.vertices.len() < SUGGESTION_BUDGET {
            &model.vertices[..]
        } else {
            &[]
        };
        let name = uses[0];
        diagnostics.push(
            match name.keyword_error().filter(|_| ids.contains_key(name.text)) {
                Some(error) => fix_other_uses(error, uses),
                None => unknown_vertex(uses, candidates),
            },
        );
    }
    model
}

/// Reports and drops the `as` of an arrow with several sources.
fn refuse_stream_name(settings: &mut Settings, diagnostics: &mut Diagnostics) {
    let Some(span) = settings.get(Setting::Name).map(|stated| stated.span) else {
        return;
    };
    let error = Diagnostic::new(
        Check::DuplicateStream,
        "`as` gives one name to the streams of several vertices",
    )
    .label(span, "would name them all")
    .advise("remove it, and each stream has the name of its vertex; or give each its own arrow");
    diagnostics.push(error);
    settings.stated.retain(|stated| stated.span != span);
    settings.has_errors = true;
}

/// The invalid uses of each name, which are reported as one error.
#[derive(Default)]
struct Uses<'a> {
    groups: Vec<Vec<Name<'a>>>,
    by_name: HashMap<&'a str, usize>,
}

impl<'a> Uses<'a> {
    fn note(&mut self, name: Name<'a>) {
        let index = *self.by_name.entry(name.text).or_insert_with(|| {
            self.groups.push(Vec::new());
            self.groups.len() - 1
        });
        let uses = &mut self.groups[index];
        // In `A -> B -> C`, two edges share the same `B`.
        if uses.len() < FIXED_USES && uses.last().is_none_or(|last| last.span != name.span) {
            uses.push(name);
        }
    }

    fn note_keyword(&mut self, name: Name<'a>) {
        if name.keyword_error().is_some() {
            self.note(name);
        }
    }
}

fn add_job<'a>(
    text: &'a str,
    job: Declaration<'a>,
    model: &mut Model<'a>,
    diagnostics: &mut Diagnostics,
) {
    let job = Job {
        name: job.name,
        settings: settings::resolve(text, Owner::Job, job.list, diagnostics),
        statement: job.statement,
    };
    if let Some(error) = job.name.and_then(Name::keyword_error) {
        diagnostics.push(error);
    }
    let Some(first) = &mut model.job else {
        model.job = Some(job);
        return;
    };
    first.settings.has_errors = true;
    let error = Diagnostic::new(Check::DuplicateJob, "the graph has two `job` statements")
        .label(job.head(), "stated again here")
        .label(first.head(), "first stated here")
        .advise("keep one, with all the settings");
    let is_removable = job.settings.brackets.is_none();
    diagnostics.push(if is_removable {
        error.edit(job.statement, "")
    } else {
        error
    });
}

impl Job<'_> {
    /// What to underline for the job itself.
    pub(super) fn head(&self) -> Span {
        self.name.map_or(self.statement, |name| name.span)
    }
}

fn unknown_vertex(uses: &[Name], candidates: &[Vertex]) -> Diagnostic {
    let name = uses[0];
    let error = Diagnostic::new(
        Check::UnknownVertex,
        format!("unknown vertex {}", quoted(name.text)),
    )
    .label(name.span, "not declared");
    match nearest(name.text, candidates.iter().map(|vertex| vertex.name.text)) {
        Some(meant) => fix_other_uses(error.suggest(name.span, &spelled(meant)), uses),
        None => error.advise(format!(
            "declare it with {}",
            quoted(&format!("vertex {};", spelled(name.text)))
        )),
    }
}

/// Extends a fix of the first use to the others.
fn fix_other_uses(error: Diagnostic, uses: &[Name]) -> Diagnostic {
    let Some(first) = error.fix().first().cloned() else {
        return error;
    };
    uses[1..].iter().fold(error, |error, name| {
        error.edit(name.span, first.replacement())
    })
}
