//! Short, distinct identifiers from the free text that Flink describes a vertex with.

use std::collections::{BTreeMap, HashSet};

use jobgraph_runtime::graph::is_valid_name;
use unicode_ident::{is_xid_continue, is_xid_start};

use super::reply::Node;

/// Words are dropped from the end of a name until it has at most this many characters.
const LONGEST_NAME: usize = 24;

/// A name for each node. The names do not depend on the order of the nodes.
pub(super) fn vertex_names(nodes: &[Node]) -> Vec<String> {
    let mut by_stem = BTreeMap::<String, Vec<_>>::new();
    for (index, node) in nodes.iter().enumerate() {
        let label = node.label();
        let (number, operator) = first_operator(&label);
        let stated = node.operator.as_deref().and_then(identifier);
        let stem = stated.or_else(|| identifier(subject(operator)));
        let stem = stem.unwrap_or_else(|| "Vertex".to_owned());
        by_stem
            .entry(stem)
            .or_default()
            .push((number, &node.id, index));
    }

    let mut names = vec![String::new(); nodes.len()];
    let mut taken: HashSet<String> = by_stem.keys().cloned().collect();
    for (stem, mut members) in by_stem {
        if let [(_, _, index)] = members[..] {
            names[index] = stem;
            continue;
        }
        members.sort_unstable();
        let mut ordinals = 1_u64..;
        for (number, _, index) in members {
            names[index] = number
                .into_iter()
                .chain(&mut ordinals)
                .map(|suffix| format!("{stem}_{suffix}"))
                .find(|name| taken.insert(name.clone()))
                .unwrap_or_default();
        }
    }
    names
}

/// `text` if it is an identifier, or else its first words joined by `_`.
pub(super) fn identifier(text: &str) -> Option<String> {
    let mut words = text
        .split(|c| !is_xid_continue(c))
        .filter(|word| !word.is_empty());
    let mut name = words.next()?.to_owned();
    if name != text {
        name = name.chars().take(LONGEST_NAME).collect();
    }
    for word in words {
        if name.chars().count() + 1 + word.chars().count() > LONGEST_NAME {
            break;
        }
        name = format!("{name}_{word}");
    }
    if !name.starts_with(|c| c == '_' || is_xid_start(c)) {
        name.insert(0, '_');
    }
    // Names such as `self` are invalid even with `r#`.
    if !is_valid_name(&name) {
        name.push('_');
    }
    Some(name)
}

/// The head of an operator chain, and its number if SQL made it: `[45]:Join(..)`.
fn first_operator(label: &str) -> (Option<u64>, &str) {
    let line = label.lines().next().unwrap_or_default();
    let head = line.split(" -> ").next().unwrap_or(line);
    let numbered = head
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("]:"));
    match numbered {
        Some((number, operator)) => (number.parse().ok(), operator),
        None => (None, head),
    }
}

/// The distinctive part of an operator's description: its name, or the table that it scans.
fn subject(operator: &str) -> &str {
    let operator = operator.strip_prefix("Source: ").unwrap_or(operator);
    if let Some(path) = operator.strip_prefix("TableSourceScan(table=[[") {
        // The path is catalog, database and table. What was pushed down to the source follows.
        if let Some(table) = path.split([',', ']']).nth(2) {
            return table.trim();
        }
    }
    operator
        .split('(')
        .find(|part| !part.is_empty())
        .unwrap_or(operator)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(descriptions: &[&str]) -> Vec<String> {
        let node = |(index, description): (usize, &&str)| Node {
            id: index.to_string(),
            parallelism: 1,
            operator: None,
            description: Some((*description).to_owned()),
            inputs: None,
        };
        vertex_names(
            &descriptions
                .iter()
                .enumerate()
                .map(node)
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn a_name_comes_from_the_head_of_the_chain() {
        for (description, name) in [
            ("Source: Clicks<br/>+- Parse<br/>", "Clicks"),
            ("Source: Lines -&gt; Render", "Lines"),
            ("Out: Writer<br/>", "Out_Writer"),
            (
                "[7]:TableSourceScan(table=[[cat, db, orders, project=[a]]], fields=[a])",
                "orders",
            ),
            ("[8]:HashAggregate(isMerge=[true])<br/>", "HashAggregate"),
            (
                "Sum the orders of each customer per day",
                "Sum_the_orders_of_each",
            ),
            (
                "an_identifier_stays_whole_however_long",
                "an_identifier_stays_whole_however_long",
            ),
            ("Größe prüfen", "Größe_prüfen"),
            ("5 minute window", "_5_minute_window"),
            ("self", "self_"),
            ("&lt;?&gt;", "Vertex"),
        ] {
            assert_eq!(names(&[description]), [name]);
        }
    }

    #[test]
    fn namesakes_take_their_operator_number_or_a_free_ordinal() {
        assert_eq!(
            names(&["[51]:Join(a)", "[45]:Join(b)"]),
            ["Join_51", "Join_45"]
        );
        assert_eq!(names(&["Map", "Map_1", "Map"]), ["Map_2", "Map_1", "Map_3"]);
    }
}
