//! A job in Flink's terms, as JSON for `WriteJobGraph.java`.

use std::time::Duration;

use jobgraph_engine::remote::{CheckpointSettings, Settings};
use jobgraph_runtime::graph::{JobEdge, JobGraph, JobVertex, Pattern, Routing};
use serde_json::{Value, json};

use super::restarts::restart_strategy;
use super::upload::ARTIFACTS;
use super::watch::CLIENT_TIMEOUT;

/// Flink's shortest checkpoint interval and timeout.
const MIN_CHECKPOINT_TIME: Duration = Duration::from_millis(10);
/// Stands for any longer time, which would overflow in Java.
const FOREVER: Duration = Duration::from_hours(24 * 365);

pub(super) fn blueprint(graph: &JobGraph, settings: &Settings, start_timeout: Duration) -> Value {
    let widest = graph
        .vertices()
        .map(|vertex| *vertex.parallelism_range().end())
        .max();
    json!({
        "name": graph.name().unwrap_or("jobgraph"),
        "type": if settings.is_streaming { "STREAMING" } else { "BATCH" },
        "is_dynamic": graph.is_dynamic(),
        "parallelism_bound": widest,
        "client_timeout_ms": millis(CLIENT_TIMEOUT),
        "start_timeout_ms": millis(start_timeout),
        "configuration": restart_strategy(settings.restart),
        "checkpoints": settings.checkpoints.as_ref().map(checkpoints),
        "artifacts": ARTIFACTS,
        "vertices": graph.vertices().map(vertex).collect::<Value>(),
        "edges": graph.edges().map(edge).collect::<Value>(),
    })
}

/// Flink's id of the vertex at `index`.
pub(super) fn vertex_id(index: usize) -> String {
    format!("{:032x}", index + 1)
}

fn vertex(vertex: JobVertex<'_>) -> Value {
    json!({
        "id": vertex_id(vertex.id().index()),
        "name": vertex.name(),
        "parallelism": vertex.parallelism(),
        // The maximum is set for a fixed parallelism too, so that Flink cannot raise it.
        "max_parallelism": vertex.parallelism_range().end(),
        "slot_group": vertex.slot_group(),
        "colocation_group": vertex.colocation_group(),
    })
}

fn edge(edge: JobEdge<'_>) -> Value {
    let is_all_to_all = edge.pattern() == Pattern::AllToAll;
    let is_forward = edge.routing() == Routing::Forward;
    json!({
        "source": edge.source().id().index(),
        "target": edge.target().id().index(),
        "input_number": edge.target().inputs().position(|input| input.id() == edge.id()),
        "pattern": if is_all_to_all { "ALL_TO_ALL" } else { "POINTWISE" },
        "exchange": if edge.is_blocking() { "BLOCKING" } else { "PIPELINED_BOUNDED" },
        "ship_strategy": edge.routing().keyword().to_uppercase(),
        "is_broadcast": edge.routing() == Routing::Broadcast,
        "is_forward": is_forward,
        // Without these, Flink's adaptive scheduler may split a key's records among subtasks.
        "keys_match_other_inputs": is_all_to_all,
        "keys_stay_together": is_all_to_all || is_forward,
    })
}

fn checkpoints(settings: &CheckpointSettings) -> Value {
    json!({
        "interval_ms": millis(settings.interval.max(MIN_CHECKPOINT_TIME)),
        "timeout_ms": millis(settings.timeout.max(MIN_CHECKPOINT_TIME)),
        "min_pause_ms": millis(settings.min_pause),
        "max_in_flight": if settings.min_pause.is_zero() { int(settings.max_in_flight) } else { 1 },
    })
}

pub(super) fn millis(duration: Duration) -> u64 {
    duration.min(FOREVER).as_millis() as u64
}

pub(super) fn int(count: u32) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}

#[cfg(test)]
mod tests {
    use jobgraph_engine::RestartPolicy;

    use super::*;

    #[test]
    fn groups_flags_and_restarts_reach_flink() {
        let source = "job etl [parallelism = 2];
            vertex A [slot_group = heavy, colocate = pair]; vertex B [slot_group = heavy, colocate = pair];
            vertex C; A -[forward]-> B -[hash, blocking]-> C; A -[broadcast, blocking]-> C;";
        let settings = Settings {
            restart: RestartPolicy::fixed_delay(u32::MAX, Duration::MAX),
            ..Settings::default()
        };
        let job = blueprint(&jobgraph::parse(source).unwrap(), &settings, Duration::ZERO);
        let column = |table: &str, key: &str| -> Value {
            job[table]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| row[key].clone())
                .collect()
        };
        assert_eq!(
            column("vertices", "slot_group"),
            json!(["heavy", "heavy", "default"])
        );
        assert_eq!(
            column("vertices", "colocation_group"),
            json!(["pair", "pair", null])
        );
        assert_eq!(column("edges", "is_forward"), json!([true, false, false]));
        assert_eq!(column("edges", "is_broadcast"), json!([false, false, true]));
        assert_eq!(
            column("edges", "keys_match_other_inputs"),
            json!([false, true, true])
        );
        assert_eq!(column("edges", "input_number"), json!([0, 0, 1]));
        assert_eq!(
            job["configuration"]["restart-strategy.fixed-delay.attempts"],
            i32::MAX
        );
    }
}
