//! Diagnostics in rustc's layout.

use super::diagnostic::Input;
use super::{Diagnostic, Edit, Label, Severity};
use crate::Source;
use crate::span::Span;
use annotate_snippets::renderer::{DEFAULT_ERROR_STYLE, DEFAULT_NOTE_STYLE, DEFAULT_WARNING_STYLE};
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Patch, Renderer, Snippet};
use jobgraph_runtime::wording::printable;

/// The most source text that is handed to the renderer for one snippet.
const EXCERPT_BYTES: usize = 1 << 16;
/// The renderer trims long lines around a label, but shows those of a patch in full.
const PATCH_BYTES: usize = 1 << 9;

pub(super) fn render(diagnostic: &Diagnostic, colored: bool) -> String {
    let level = match diagnostic.severity() {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let Input::Source(source) = &diagnostic.input else {
        return render_without_source(diagnostic, level, colored);
    };
    let renderer = if colored {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    let title = level
        .primary_title(diagnostic.message())
        .id(diagnostic.name());
    let notes = diagnostic
        .notes()
        .iter()
        .map(|note| Level::NOTE.message(note));
    let fault = show_labels(Group::with_title(title), source, diagnostic.labels()).elements(notes);
    match patches(source, diagnostic.fix()) {
        Some(patches) => {
            let help = Level::HELP.secondary_title(diagnostic.help());
            renderer.render(&[fault, help.element(patches)])
        }
        None => renderer.render(&[fault.element(Level::HELP.message(diagnostic.help()))]),
    }
}

/// Only the title is coloured. The text may quote any file, so control characters are removed.
fn render_without_source(diagnostic: &Diagnostic, level: Level, colored: bool) -> String {
    let mut renderer = Renderer::plain();
    if colored {
        renderer = renderer
            .error(DEFAULT_ERROR_STYLE)
            .warning(DEFAULT_WARNING_STYLE)
            .note(DEFAULT_NOTE_STYLE);
    }
    let mut title = level
        .clone()
        .secondary_title(printable(diagnostic.message()));
    if diagnostic.severity() != Severity::Note {
        title = title.id(diagnostic.name());
    }
    let mut details = Group::with_level(level);
    if let Input::File(name, position) = &diagnostic.input {
        let origin = Origin::path(printable(name));
        details = details.element(match position {
            Some(start) => origin.line(start.line).char_column(start.column),
            None => origin,
        });
    }
    for note in diagnostic.notes() {
        details = details.element(Level::NOTE.message(printable(note)));
    }
    if !diagnostic.help().is_empty() {
        details = details.element(Level::HELP.message(printable(diagnostic.help())));
    }
    // Without a snippet there is no gutter, so the details are indented here.
    let (title, details) = (
        renderer.render(&[Group::with_title(title)]),
        renderer.render(&[details]),
    );
    details
        .lines()
        .fold(title, |text, line| text + "\n " + line)
}

/// Shows the labels near the first in one snippet, and each of the others in its own.
fn show_labels<'a>(group: Group<'a>, source: &'a Source, labels: &'a [Label]) -> Group<'a> {
    let Some((primary, others)) = labels.split_first() else {
        return group.element(Origin::path(source.name()));
    };
    let is_near =
        |label: &&Label| label.start().offset.abs_diff(primary.start().offset) < EXCERPT_BYTES / 4;
    let (near, far): (Vec<_>, Vec<_>) = others.iter().partition(is_near);
    let context = |label| (AnnotationKind::Context, label);
    let mut labels = vec![(AnnotationKind::Primary, primary)];
    labels.extend(near.into_iter().map(context));
    let group = show_excerpt(group, source, &labels);
    far.into_iter().fold(group, |group, label| {
        show_excerpt(group, source, &[context(label)])
    })
}

fn show_excerpt<'a>(
    group: Group<'a>,
    source: &'a Source,
    labels: &[(AnnotationKind, &'a Label)],
) -> Group<'a> {
    let start = labels[0].1.start();
    let (first, last) = labels
        .iter()
        .fold((start.line, start.line), |(first, last), (_, label)| {
            (first.min(label.start().line), last.max(label.end().line))
        });
    let lines = source.lines(first, last);
    if lines.range().len() > EXCERPT_BYTES {
        let origin = Origin::path(source.name());
        return group.element(origin.line(start.line).char_column(start.column));
    }
    let annotations = labels.iter().map(|&(kind, label)| {
        let range = label.start().offset - lines.start..label.end().offset - lines.start;
        kind.span(range).label(label.message())
    });
    group.element(excerpt(source, lines, first).annotations(annotations))
}

fn patches<'a>(source: &'a Source, fix: &[Edit]) -> Option<Snippet<'a, Patch<'a>>> {
    let (first, last) = (fix.first()?.start(), fix.last()?.end());
    let lines = source.lines(first.line, last.line);
    let patch = |edit: &Edit| {
        let range = edit.start().offset - lines.start..edit.end().offset - lines.start;
        Patch::new(range, edit.replacement().to_owned())
    };
    let patches = fix.iter().map(patch);
    (lines.range().len() <= PATCH_BYTES)
        .then(|| excerpt(source, lines, first.line).patches(patches))
}

fn excerpt<T: Clone>(source: &Source, lines: Span, first_line: usize) -> Snippet<'_, T> {
    Snippet::source(&source.text()[lines])
        .path(source.name())
        .line_start(first_line)
}
