//! Compiles the built-in connectors outside the engine, where they can reach only the public API.

#[path = "../src/connector/mod.rs"]
#[allow(
    dead_code,
    unused_imports,
    reason = "the engine exports more than this test uses"
)]
mod connector;

// The paths that the connectors import, with only their public items.
mod base {
    pub use jobgraph::source::Progress;
    pub use jobgraph::{BoxError, Subtask};
}

mod stream {
    pub use jobgraph::stream::*;
    pub use jobgraph::{sink, source};
}

use connector::channel::channel;
use connector::files::{FileSink, read_lines};
use connector::iterator::from_iter;
use jobgraph::{BoxError, job_graph};

#[test]
fn the_connectors_run_as_a_users_own() -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("numbers.txt");
    job_graph! { vertex numbers = from_iter(1..=2).write(FileSink::lines(&path)); }.run()?;

    let (sender, sent) = channel(1);
    sender.send("3".to_owned())?;
    drop(sender);
    let job = job_graph! { vertex all = read_lines(&path).owned().union(sent).collect(); };
    let mut all = job.run()?.all;
    all.sort();
    assert_eq!(all, ["1", "2", "3"]);
    Ok(())
}
