//! What a checkpoint or a savepoint holds.

use std::io;

use jobgraph::checkpoint::{StateSummary, Summary, VertexSummary};
use serde_json::{Value, json};

use crate::console::Output;

pub fn checkpoint(out: &mut Output, summary: &Summary) -> io::Result<()> {
    let state = |state: &StateSummary| {
        json!({
            "role": state.role,
            "name": state.name,
            "identity": state.identity,
            "schema": state.schema,
            "bytes": state.bytes,
        })
    };
    let vertex = |vertex: &VertexSummary| {
        let states: Value = vertex.states.iter().map(state).collect();
        json!({ "name": vertex.name, "parallelism": vertex.parallelism, "states": states })
    };
    let vertices: Value = summary.vertices.iter().map(vertex).collect();
    let path = summary.path.to_string_lossy();
    super::write(
        out,
        &json!({ "path": path, "id": summary.id, "vertices": vertices }),
    )
}
