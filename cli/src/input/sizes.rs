//! The JSON of `--sizes`.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::Path;

use jobgraph::graph::{JobEdge, JobVertex};
use jobgraph::language::{Diagnostic, Source};
use jobgraph::scheduler::Sizes;
use jobgraph::{JobEdgeId, JobGraph, JobVertexId};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::failure::{self, Failure};

const EXAMPLE: &str = r#"write sizes as `{"A->B": 1073741824, "A->C as left": [10, 0, 30]}`"#;

/// `argument` is a file, `-`, or the JSON itself.
pub fn read_sizes(argument: &Path, graph: &JobGraph) -> Result<Sizes, Failure> {
    let source = match argument
        .to_str()
        .filter(|text| text.trim_start().starts_with('{'))
    {
        Some(json) => Source::new("--sizes", json),
        None => super::read(argument)?,
    };
    let Entries(entries) = serde_json::from_str(source.text()).map_err(|error| {
        let position = Some((error.line(), error.column().max(1)));
        invalid(format!("invalid sizes: {error}"))
            .advise(EXAMPLE)
            .in_file(source.name(), position)
    })?;

    let mut reader = Reader::new(graph);
    let errors = entries
        .iter()
        .filter_map(|(key, value)| reader.add(key, value).err());
    let errors: Vec<_> = errors
        .take(20)
        .map(|error| error.in_file(source.name(), None))
        .collect();
    if errors.is_empty() {
        Ok(reader.sizes)
    } else {
        Err(Failure::Input(errors))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Edge(JobEdgeId),
    /// An `auto` source, whose number is that of its input splits.
    Source(JobVertexId),
}

struct Reader<'a> {
    graph: &'a JobGraph,
    between: HashMap<(&'a str, &'a str), Vec<JobEdge<'a>>>,
    seen: HashSet<Target>,
    sizes: Sizes,
}

impl<'a> Reader<'a> {
    fn new(graph: &'a JobGraph) -> Self {
        let mut between = HashMap::<_, Vec<_>>::new();
        for edge in graph.edges() {
            between
                .entry((edge.source().name(), edge.target().name()))
                .or_default()
                .push(edge);
        }
        Self {
            graph,
            between,
            seen: HashSet::new(),
            sizes: Sizes::default(),
        }
    }

    fn add(&mut self, key: &str, value: &Value) -> Result<(), Box<Diagnostic>> {
        let target = self.target(key)?;
        if !self.seen.insert(target) {
            return Err(invalid(format!("`{key}` has two sizes"))
                .advise("remove one")
                .into());
        }
        let number = |value: &Value| {
            whole_number(value).ok_or_else(|| {
                let text =
                    format!("the size of `{key}` must be a whole number, but it is `{value}`");
                let help = "write a number from 0 up, with no quotes and no unit";
                Box::new(invalid(text).advise(help))
            })
        };
        let sizes = std::mem::take(&mut self.sizes);
        self.sizes = match (target, value) {
            (Target::Edge(edge), Value::Array(list)) => sizes.subpartitions(
                edge,
                list.iter().map(number).collect::<Result<Vec<_>, _>>()?,
            ),
            (Target::Edge(edge), total) => sizes.total(edge, number(total)?),
            (Target::Source(vertex), splits) => sizes.splits(vertex, number(splits)?),
        };
        Ok(())
    }

    fn target(&self, key: &str) -> Result<Target, Box<Diagnostic>> {
        let is_auto_source = |vertex: &JobVertex| vertex.is_auto() && vertex.inputs().len() == 0;
        if let Some(source) = self.graph.vertex_named(key.trim()).filter(is_auto_source) {
            return Ok(Target::Source(source.id()));
        }
        let spaced = key.replace("->", " -> ").replace("r#", "");
        let (from, to, name) = match spaced.split_whitespace().collect::<Vec<_>>()[..] {
            [from, "->", to] => (from, to, None),
            [from, "->", to, "as", name] => (from, to, Some(name)),
            _ => return Err(self.unknown_edge(key)),
        };
        let candidates = self.between.get(&(from, to)).map_or(&[][..], Vec::as_slice);
        let mut exact = candidates.iter().filter(|edge| edge.name() == name);
        match (exact.next(), exact.next(), candidates, name) {
            (Some(edge), None, ..) | (None, _, [edge], None) => Ok(Target::Edge(edge.id())),
            (_, _, [_, _, ..], None) => {
                let text = format!("`{key}` could be any of {} edges", candidates.len());
                let help = format!("give each a name with `as`, and write `{from}->{to} as NAME`");
                Err(invalid(text).advise(help).into())
            }
            _ => Err(self.unknown_edge(key)),
        }
    }

    fn unknown_edge(&self, key: &str) -> Box<Diagnostic> {
        let keys = self
            .graph
            .edges()
            .map(|edge| edge.to_string().replace(" -> ", "->"));
        let error = invalid(format!("unknown edge `{key}`"));
        Box::new(failure::suggest(error, key, keys))
    }
}

fn invalid(text: String) -> Diagnostic {
    failure::error("invalid_sizes", text)
}

/// People and programs also write `1e9` and `4096.0`.
fn whole_number(value: &Value) -> Option<u64> {
    let is_whole = |float: &f64| float.fract() == 0.0 && (0.0..u64::MAX as f64).contains(float);
    value
        .as_u64()
        .or_else(|| value.as_f64().filter(is_whole).map(|float| float as u64))
}

/// The entries of an object. A map would silently drop all but the last of a repeated key.
struct Entries(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object from edges to their bytes")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
