//! Turns the runtime's edits of a graph into replacements of text.

use super::{Edge, Model, Settings, Span};
use crate::syntax::spelled;
use jobgraph_runtime::graph::{Edit, Item, Setting};
use std::collections::BTreeMap;

/// The most edits that are offered as one fix.
const LIMIT: usize = 64;

/// A setting with its new value, or `None` to remove it.
type Change<'a> = (Setting, Option<&'a str>);

/// Returns `None` if any edit cannot be made in this text.
pub(super) fn replacements(
    text: &str,
    model: &Model,
    edits: &[Edit],
) -> Option<Vec<(Span, String)>> {
    if edits.len() > LIMIT {
        return None;
    }
    let mut replacements = Vec::new();
    let mut changes: BTreeMap<Item, Vec<Change>> = BTreeMap::new();
    for edit in edits {
        match *edit {
            Edit::Set {
                item,
                setting,
                ref value,
            } => changes
                .entry(item)
                .or_default()
                .push((setting, Some(value))),
            Edit::Unset { item, setting } => changes.entry(item).or_default().push((setting, None)),
            Edit::Remove(Item::Vertex(id)) => {
                replacements.push((model.vertices[id.index()].statement, String::new()))
            }
            Edit::Remove(Item::Edge(id)) => {
                let edge = Some(&model.edges[id.index()]).filter(|edge| edge.edges_of_arrow == 1);
                replacements.push(remove_edge(text, edge?))
            }
            _ => return None,
        }
    }
    for (&item, own) in &changes {
        replacements.push(change_settings(text, model, item, own)?);
    }
    replacements.sort();
    // The edges of one arrow can only change together.
    for &item in changes.keys() {
        if let Item::Edge(id) = item {
            let edge = &model.edges[id.index()];
            let is_inside = |(span, _): &&(Span, String)| edge.arrow.range().contains(&span.start);
            if replacements.iter().filter(is_inside).count() != edge.edges_of_arrow {
                return None;
            }
        }
    }
    replacements.dedup();
    let overlaps = replacements
        .windows(2)
        .any(|pair| pair[0].0.end > pair[1].0.start);
    (!overlaps).then_some(replacements)
}

fn remove_edge(text: &str, edge: &Edge) -> (Span, String) {
    let (source, target) = (edge.source_name.span, edge.target_name.span);
    let is_first = source.start == edge.statement.start;
    let is_last = matches!(text[target.end..edge.statement.end].trim(), "" | ";");
    match (is_first, is_last) {
        (true, true) => (edge.statement, String::new()),
        (true, false) => (source.to(target.before()), String::new()),
        (false, true) => (source.after().to(target), String::new()),
        (false, false) => (source.after().to(target.before()), "; ".to_owned()),
    }
}

fn change_settings(
    text: &str,
    model: &Model,
    item: Item,
    changes: &[Change],
) -> Option<(Span, String)> {
    let settings = model
        .settings(item)
        .filter(|settings| !settings.has_errors)?;
    if let [(setting, Some(value))] = *changes
        && let Some(stated) = settings.get(setting)
        && stated.choice.function().is_none()
    {
        return Some((stated.value, spelled(value)));
    }
    let list = changed_list(text, settings, changes);
    let name = match item {
        Item::Edge(id) => {
            let arrow = list.map_or("->".to_owned(), |list| format!("-{list}->"));
            return Some((model.edges[id.index()].arrow, arrow));
        }
        Item::Vertex(id) => model.vertices[id.index()].name,
        Item::Job => model.job.as_ref()?.name?,
    };
    let end = name.span.after();
    let list = list.map(|list| format!(" {list}"));
    Some((
        end.to(settings.brackets.unwrap_or(end)),
        list.unwrap_or_default(),
    ))
}

/// The whole list with its brackets, unless no setting is left.
fn changed_list(text: &str, settings: &Settings, changes: &[Change]) -> Option<String> {
    let is_changed = |setting| changes.iter().any(|&(changed, _)| Some(changed) == setting);
    let kept = settings
        .stated
        .iter()
        .filter(|stated| !is_changed(stated.choice.setting()));
    let added = changes.iter().filter_map(|&(setting, value)| {
        let value = spelled(value?);
        Some(match setting.key() {
            Some(key) => format!("{key} = {value}"),
            None if setting == Setting::Name => format!("as {value}"),
            None => value,
        })
    });
    let list: Vec<_> = kept
        .map(|stated| text[stated.span].to_owned())
        .chain(added)
        .collect();
    (!list.is_empty()).then(|| format!("[{}]", list.join(", ")))
}
