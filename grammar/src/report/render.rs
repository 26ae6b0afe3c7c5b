//! Diagnostics in rustc's layout.

use super::{Diagnostic, Edit, Label, Severity};
use crate::span::Span;
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Patch, Renderer, Snippet};

/// The most source text that is handed to the renderer for one snippet.
const EXCERPT_BYTES: usize = 1 << 16;
/// The renderer trims long lines around a label, but shows those of a patch in full.
const PATCH_BYTES: usize = 1 << 9;

pub(super) fn render(diagnostic: &Diagnostic, renderer: &Renderer) -> String {
    let level = match diagnostic.severity() {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let title = level
        .primary_title(diagnostic.message())
        .id(diagnostic.name());
    let notes = diagnostic
        .notes()
        .iter()
        .map(|note| Level::NOTE.message(note));
    let fault = show_places(Group::with_title(title), diagnostic).elements(notes);
    match patches(diagnostic) {
        Some(patches) => {
            let help = Level::HELP.secondary_title(diagnostic.help());
            renderer.render(&[fault, help.element(patches)])
        }
        None => renderer.render(&[fault.element(Level::HELP.message(diagnostic.help()))]),
    }
}

/// Shows the labels near the first in one snippet, and each of the others in its own.
fn show_places<'a>(group: Group<'a>, diagnostic: &'a Diagnostic) -> Group<'a> {
    let Some((primary, others)) = diagnostic.labels().split_first() else {
        return group.element(Origin::path(diagnostic.file()));
    };
    let is_near =
        |label: &&Label| label.start().offset.abs_diff(primary.start().offset) < EXCERPT_BYTES / 4;
    let (near, far): (Vec<_>, Vec<_>) = others.iter().partition(is_near);
    let context = |label| (AnnotationKind::Context, label);
    let mut labels = vec![(AnnotationKind::Primary, primary)];
    labels.extend(near.into_iter().map(context));
    let group = show_excerpt(group, diagnostic, &labels);
    far.into_iter().fold(group, |group, label| {
        show_excerpt(group, diagnostic, &[context(label)])
    })
}

fn show_excerpt<'a>(
    group: Group<'a>,
    diagnostic: &'a Diagnostic,
    labels: &[(AnnotationKind, &'a Label)],
) -> Group<'a> {
    let start = labels[0].1.start();
    let (first, last) = labels
        .iter()
        .fold((start.line, start.line), |(first, last), (_, label)| {
            (first.min(label.start().line), last.max(label.end().line))
        });
    let lines = diagnostic.source.lines(first, last);
    if lines.range().len() > EXCERPT_BYTES {
        let origin = Origin::path(diagnostic.file());
        return group.element(origin.line(start.line).char_column(start.column));
    }
    let annotations = labels.iter().map(|&(kind, label)| {
        let range = label.start().offset - lines.start..label.end().offset - lines.start;
        kind.span(range).label(label.message())
    });
    group.element(excerpt(diagnostic, lines, first).annotations(annotations))
}

fn patches(diagnostic: &Diagnostic) -> Option<Snippet<'_, Patch<'_>>> {
    let (first, last) = (
        diagnostic.fix().first()?.start(),
        diagnostic.fix().last()?.end(),
    );
    let lines = diagnostic.source.lines(first.line, last.line);
    let patch = |edit: &Edit| {
        let range = edit.start().offset - lines.start..edit.end().offset - lines.start;
        Patch::new(range, edit.replacement().to_owned())
    };
    let patches = diagnostic.fix().iter().map(patch);
    (lines.range().len() <= PATCH_BYTES)
        .then(|| excerpt(diagnostic, lines, first.line).patches(patches))
}

fn excerpt<T: Clone>(diagnostic: &Diagnostic, lines: Span, first_line: usize) -> Snippet<'_, T> {
    Snippet::source(&diagnostic.source.text()[lines])
        .path(diagnostic.file())
        .line_start(first_line)
}
