//! Replies of an older Flink, which lack some fields.

use jobgraph::flink::{JobPlan, PlanNote};

/// As from Flink 1.18, with a last vertex that is not named like a sink.
const JOB: &str = r#"{
    "vertices": [{"id": "a", "maxParallelism": 128}],
    "plan": {"type": "BATCH", "nodes": [{"id": "a", "parallelism": 2, "description": "Map<br/>"}]}
}"#;

#[test]
fn no_note_advises_fetching_the_reply_that_was_given() {
    let notes = JobPlan::from_json(JOB).unwrap().notes();
    assert_eq!(notes, [PlanNote::SlotGroupsNotReported]);
    let note = notes[0].to_string();
    assert!(note.contains("from 1.20 on") && note.contains("`slot_group`"));
    assert!(!note.contains("/jobs/:id") && !note.contains("maximum parallelism"));
}
