//! Any serde type is a record.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::IpAddr;

use jobgraph::Cause;
use jobgraph::prelude::*;
use jobgraph::stream::Record;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{tiny, watched};

/// Sends the records over a broadcast, a blocking edge, a spilling sort and spilling keyed state.
fn survive<T: Record + Clone + Sync + PartialEq + Debug>(record: impl Fn(u32) -> T) {
    let records: Vec<_> = (0..3000).map(|n| (n, record(n))).collect();
    let job = job_graph! {
        vertex input = from_iter(records.clone());
        vertex sorted = input.sort_by_key(|(n, _)| std::cmp::Reverse(*n));
        vertex last = sorted.reduce(|_, last| last).sort_by_key(|(n, _)| *n).collect();
        input -[broadcast]-> sorted -[hash, blocking]-> last;
    };
    let (outputs, report) = job.options(tiny()).run_with_report().unwrap();
    assert!(outputs.last == records);
    assert!(report.vertex("last").unwrap().counters().bytes_spilled > 0);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Event {
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<String>,
    #[serde(flatten)]
    action: Action,
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "of")]
enum Action {
    View,
    Login { from: IpAddr },
}

#[test]
fn types_that_need_a_self_describing_format() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Id {
        Number(u32),
        Address(IpAddr),
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "shape")]
    enum Shape {
        Circle { radius: f64 },
        Point,
    }
    watched(|| {
        survive(|n| json!({ "n": n, "tags": [null, -1, 0.5, "x", {}] }));
        survive(|n| {
            if n % 2 == 0 {
                Id::Number(n)
            } else {
                Id::Address(n.to_be_bytes().into())
            }
        });
        survive(|n| {
            if n % 2 == 0 {
                Shape::Point
            } else {
                Shape::Circle { radius: n.into() }
            }
        });
        survive(|n| Event {
            user: (n % 3 == 0).then(|| n.to_string()),
            action: if n % 2 == 0 {
                Action::View
            } else {
                Action::Login {
                    from: [10, 0, 0, 1].into(),
                }
            },
            rest: [("n".to_owned(), json!(n))].into(),
        });
    });
}

#[test]
fn one_late_record_may_need_it_beside_others_that_it_could_not_hold() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Sparse(
        u32,
        #[serde(default, skip_serializing_if = "Option::is_none")] Option<u8>,
    );
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Written {
        #[serde(default, skip_serializing)]
        cache: u8,
        count: u32,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Shifted {
        First,
        #[serde(skip)]
        _Hidden,
        Second,
        Third,
    }
    watched(|| {
        let is_rare = |n| n == 2900;
        // A self-describing format reads `Some(None)` back as `None`.
        survive(|n| {
            (
                is_rare(n).then(|| json!(1)),
                (!is_rare(n)).then_some(None::<u8>),
            )
        });
        survive(|n| Vec::from_iter(is_rare(n).then(|| json!("x"))));
        survive(|n| BTreeMap::from_iter(is_rare(n).then(|| (1_u8, json!([])))));
        survive(|n| Sparse(n, (!is_rare(n)).then_some(0)));
        survive(|n| is_rare(n).then_some(Written { cache: 0, count: n }));
        survive(|n| match n {
            2900 => Shifted::Second,
            2901 => Shifted::Third,
            _ => Shifted::First,
        });
    });
}

#[test]
fn plain_records_carry_no_names() {
    #[derive(Serialize, Deserialize)]
    struct Plain {
        a_long_field_name: Option<u8>,
    }
    let job = job_graph! {
        vertex input = from_iter(0..1000).map(|_| Plain { a_long_field_name: Some(1) });
        vertex output = input.for_each(drop);
        input -[blocking]-> output;
    };
    let (_, report) = job.run_with_report().unwrap();
    assert_eq!(
        report.vertex("output").unwrap().counters().bytes_in,
        2 * 1000 + 12
    );
}

#[test]
fn a_record_nested_past_the_limit_is_refused() {
    #[derive(Serialize, Deserialize)]
    struct Nested(Option<Box<Nested>>);
    let run = |depth: u32| {
        let job = job_graph! {
            vertex input = from_iter([depth]).map(|depth| (0..depth).fold(Nested(None), |inner, _| Nested(Some(inner.into()))));
            vertex relay = input;
            vertex output = relay.for_each(drop);
            input -> relay -[blocking]-> output;
        };
        job.run().map(drop)
    };
    run(4999).unwrap();
    let error = run(100_000).unwrap_err();
    assert!(matches!(error.cause(), Some(Cause::Encoding { .. })));
    assert!(
        error.to_string().contains("more than 10,000 levels"),
        "{error}"
    );
}
