//! One key is one group wherever it goes, or the job says why not.

use std::hash::{Hash, Hasher};

use jobgraph::prelude::*;
use jobgraph::stream::Key;
use jobgraph::{Cause, Error, Exchange};
use serde::{Deserialize, Serialize};

use crate::support::{tiny, watched};

fn groups<K: Key>(
    key: fn(u32) -> K,
    exchange: Exchange,
    options: RunOptions,
) -> Result<usize, Error> {
    let pairs = || from_iter(0..60_000).map(move |n| (key(n), ()));
    let job = match exchange {
        Exchange::Blocking => job_graph! {
            vertex input = pairs();
            vertex counts [parallelism = 3] = input.count().map(drop).collect();
            input -[hash, blocking]-> counts;
        }
        .map(|outputs| outputs.counts),
        _ => job_graph! {
            vertex input = pairs();
            vertex counts [parallelism = 3] = input.count().map(drop).collect();
            input -[hash]-> counts;
        }
        .map(|outputs| outputs.counts),
    };
    Ok(job.options(options).run()?.len())
}

/// Fails over a blocking edge, in a spill and in a checkpoint.
fn is_refused_wherever_it_is_encoded<K: Key>(key: fn(u32) -> K) {
    let folder = tempfile::tempdir().unwrap();
    let checkpoints = tiny().checkpoints(Checkpoints::new(folder.path()));
    let runs = [
        (Exchange::Blocking, RunOptions::new()),
        (Exchange::Pipelined, tiny()),
        (Exchange::Pipelined, checkpoints),
    ];
    for (exchange, options) in runs {
        let error = groups(key, exchange, options).unwrap_err();
        assert!(matches!(error.cause(), Some(Cause::Encoding { .. })));
        assert!(
            error.to_string().contains("reads back as another key"),
            "{error}"
        );
    }
}

#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Skipping {
    id: u32,
    #[serde(skip)]
    variant: u8,
}

#[test]
fn a_key_whose_hash_sees_a_skipped_field_is_refused() {
    watched(|| {
        is_refused_wherever_it_is_encoded(|n| Skipping {
            id: n,
            variant: u8::from(n % 1000 == 501),
        })
    });
}

#[test]
fn a_key_whose_eq_alone_sees_a_skipped_field_is_refused() {
    #[derive(PartialEq, Eq, Serialize, Deserialize)]
    struct ById(Skipping);
    impl Hash for ById {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            self.0.id.hash(hasher);
        }
    }
    watched(|| is_refused_wherever_it_is_encoded(|n| ById(Skipping { id: n, variant: 1 })));
}

#[test]
fn a_key_that_hashes_its_address_is_refused() {
    #[derive(PartialEq, Eq, Serialize, Deserialize)]
    struct ByAddress(Box<u32>);
    impl Hash for ByAddress {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            std::ptr::hash(&*self.0, hasher);
        }
    }
    watched(|| is_refused_wherever_it_is_encoded(|n| ByAddress(n.into())));
}

#[test]
fn keys_that_are_equal_in_other_bytes_are_one_group() {
    #[derive(Eq, Serialize, Deserialize)]
    struct AnyCase(String);
    impl PartialEq for AnyCase {
        fn eq(&self, other: &Self) -> bool {
            self.0.eq_ignore_ascii_case(&other.0)
        }
    }
    impl Hash for AnyCase {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            self.0.to_ascii_lowercase().hash(hasher);
        }
    }
    watched(|| {
        let folder = tempfile::tempdir().unwrap();
        let key = |n| {
            AnyCase(format!(
                "{} {}",
                if n < 10_000 { "key" } else { "KEY" },
                n % 10_000
            ))
        };
        for options in [
            RunOptions::new(),
            tiny(),
            tiny().checkpoints(Checkpoints::new(folder.path())),
        ] {
            assert_eq!(groups(key, Exchange::Blocking, options).unwrap(), 10_000);
        }
    });
}
