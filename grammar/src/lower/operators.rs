//! The names of the engine's operators, by which checks recognize a stream in a body.
//!
//! A name that is missing here only leaves a mistake for rustc to report.

use jobgraph_runtime::graph::Routing;

const SOURCES: &[&str] = &[
    "from_iter",
    "generate",
    "read_cache",
    "read_csv",
    "read_json_lines",
    "read_lines",
    "read_parquet",
    "read_stdin",
    "tail_lines",
];
/// These keep the type of the records.
const SIEVES: &[&str] = &[
    "counter",
    "filter",
    "inspect",
    "take",
    "try_filter",
    "try_inspect",
];
/// Both sides of these are keyed.
const JOINS: &[&str] = &["interval_join", "join", "left_join"];
/// The argument of these is broadcast.
const LOOKUPS: &[&str] = &["inner_lookup", "lookup", "lookup_with"];
const KEYED: &[&str] = &[
    "count",
    "distinct",
    "distinct_by_key",
    "expire_after",
    "fold",
    "group",
    "map_values",
    "process_by_key",
    "process_with_timers",
    "reduce",
    "running_fold",
    "running_reduce",
    "window",
];
const OTHERS: &[&str] = &[
    "aggregate",
    "apply",
    "boxed",
    "chunks",
    "chunks_timeout",
    "combine",
    "event_time",
    "filter_map",
    "flat_map",
    "map",
    "map_async",
    "map_blocking",
    "name_state",
    "owned",
    "process",
    "sort",
    "sort_by",
    "sort_by_key",
    "split",
    "tally",
    "top_k",
    "top_k_by",
    "top_k_by_key",
    "try_apply",
    "try_filter_map",
    "try_flat_map",
    "try_map",
    "union",
];
const OPERATORS: [&[&str]; 5] = [SIEVES, JOINS, LOOKUPS, KEYED, OTHERS];
const SINKS: &[&str] = &[
    "cache",
    "collect",
    "for_each",
    "print",
    "try_for_each",
    "write_csv",
    "write_json_lines",
    "write_lines",
    "write_parquet",
];

pub(super) fn is_source(function: &str) -> bool {
    SOURCES.contains(&function)
}

/// Whether the method makes a stream from a stream.
pub(super) fn is_operator(method: &str) -> bool {
    OPERATORS.iter().any(|names| names.contains(&method))
}

pub(super) fn keeps_records(method: &str) -> bool {
    SIEVES.contains(&method)
}

pub(super) fn needs_key(method: &str) -> bool {
    KEYED.contains(&method) || JOINS.contains(&method)
}

/// The only routing that can bring the method's argument.
pub(super) fn routing_of_argument(method: &str) -> Option<Routing> {
    let hash = JOINS.contains(&method).then_some(Routing::Hash);
    hash.or(LOOKUPS.contains(&method).then_some(Routing::Broadcast))
}

/// Whether a word after a dot is a method that is being typed, and not a field.
pub(super) fn is_unfinished_call(word: &str) -> bool {
    let mut methods = OPERATORS.into_iter().flatten().chain(SINKS);
    word.contains(char::is_uppercase) || methods.any(|method| method.starts_with(word))
}
