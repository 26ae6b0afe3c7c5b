//! Stored windows, timers, joins and watermarks, which every release must restore. Never write them anew.
//!
//! `version-2.savepoint` was taken by stopping `random::job` at a parallelism of 2, once the first 120
//! numbers were read. No output was committed.

use std::path::Path;

use jobgraph::prelude::*;
use jobgraph::stream::Unbounded;

use crate::random::{Case, assert_rows, job};
use crate::support::*;

#[test]
fn a_savepoint_of_version_2_restores() {
    let savepoint = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/time/version-2.savepoint");
    let (feed, fuse, vault) = (Feed::of(3000), Fuse::default(), Vault::default());
    // Beyond the transactions in the savepoint.
    vault.skip_transactions(1000);
    let job = job::<Unbounded>(Case::FIXED, (feed.close(), &fuse, &vault), 3);
    let (_, report) = drive(job.options(RunOptions::new().restore(savepoint)), |_| {}).unwrap();
    assert_rows(&vault, Case::FIXED, 3000);
    assert_eq!(
        report.vertex("counts").unwrap().counters().records_in,
        3000 - 120
    );
}
