//! `jobgraph inspect`.

use jobgraph::prelude::*;
use serde_json::json;

use crate::support::{column, json, run};

#[test]
fn it_lists_the_states_of_the_newest_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    run(&["inspect", path], "").fails(1, &["the folder holds no checkpoint"]);
    let job = job_graph! {
        vertex sales = from_iter([('a', 1_u32), ('b', 2)]);
        vertex totals [parallelism = 2] = sales.running_reduce(|a, b| a + b).name_state("sums").for_each(drop);
        sales -[hash]-> totals;
    };
    job.options(RunOptions::new().checkpoints(Checkpoints::new(path)))
        .run()
        .unwrap();

    let vertices = &json(&["inspect", path], "")["vertices"];
    assert_eq!(column(vertices, "name"), json!(["sales", "totals"]));
    assert_eq!(column(vertices, "parallelism"), json!([1, 2]));
    let sums = &vertices[1]["states"][0];
    assert_eq!(
        (&sums["name"], &sums["schema"]),
        (&json!("sums"), &json!("(char, u32)"))
    );
    assert!(sums["bytes"].as_u64() > Some(0));
    let text = run(&["inspect", path], "").done();
    assert!(
        text.contains("sums") && text.contains("(char, u32)"),
        "{text}"
    );
    run(&["inspect", &format!("{path}/lock")], "").fails(1, &["is damaged"]);
}
