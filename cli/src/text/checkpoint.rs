//! What a checkpoint or a savepoint holds.

use std::io;

use jobgraph::checkpoint::Summary;
use jobgraph_runtime::wording::{self, Column, printable};

use super::Screen;

impl Screen<'_> {
    pub fn checkpoint(&mut self, summary: &Summary) -> io::Result<()> {
        let vertices = summary.vertices.iter();
        let states =
            vertices.flat_map(|vertex| vertex.states.iter().map(move |state| (vertex, state)));
        let states = Vec::from_iter(states);
        self.fact("file", printable(&summary.path.to_string_lossy()))?;
        self.fact("checkpoint", summary.id.to_string())?;
        self.fact(
            "state",
            wording::size(states.iter().map(|(_, state)| state.bytes).sum()),
        )?;
        let columns = [
            Column::Left("vertex"),
            Column::Right("subtasks"),
            Column::Left("state"),
            Column::Left("name"),
            Column::Right("size"),
            Column::Left("type"),
        ];
        self.table(columns, states.into_iter(), |(vertex, state)| {
            let name = state.name.as_ref().or(state.identity.as_ref());
            [
                printable(&vertex.name),
                wording::number(vertex.parallelism),
                printable(&state.role),
                printable(name.map_or("", String::as_str)),
                wording::size(state.bytes),
                printable(&state.schema),
            ]
        })
    }
}
