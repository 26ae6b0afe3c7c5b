//! What a sink writes, a source reads back the same.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::fs;

use fastrand::Rng;
use jobgraph::prelude::*;
use jobgraph::sink::FileSink;
use jobgraph::stream::Record;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{Folder, collect, collect_in_splits, sale};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Pair<A, B> {
    a: A,
    b: B,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Flattened {
    key: String,
    #[serde(flatten)]
    rest: Pair<String, Option<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sparse {
    #[serde(skip_serializing_if = "Option::is_none")]
    a: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    b: Option<u8>,
}

fn text(random: &mut Rng) -> String {
    let pieces = [
        "a", "b", " ", "\t", "\"", "\\", ",", ";", "\n", "\r", "\u{feff}", "007", "語",
    ];
    let length = random.choice([0, 0, 1, 1, 1, 2, 4]).unwrap();
    (0..length)
        .map(|_| random.choice(pieces).unwrap())
        .collect()
}

fn maybe<T>(random: &mut Rng, value: impl Fn(&mut Rng) -> T) -> Option<T> {
    random.bool().then(|| value(random))
}

fn sorted(records: &[impl Debug]) -> Vec<String> {
    let mut shown = Vec::from_iter(records.iter().map(|record| format!("{record:?}")));
    shown.sort();
    shown
}

#[track_caller]
fn check<T: Record + Clone + Debug + Sync>(record: impl Fn(&mut Rng) -> T) {
    for seed in 0..12 {
        let (folder, mut random) = (Folder::new(), Rng::with_seed(seed));
        let records =
            Vec::from_iter((0..random.choice([1, 3, 400]).unwrap()).map(|_| record(&mut random)));
        let (csv, json) = (
            folder.path(["csv", "csv", "csv.gz"][seed as usize % 3]),
            folder.path("json"),
        );
        let delimiter = random.choice(*b",,;\t ").unwrap();
        let share = |index, count| records.iter().skip(index).step_by(count).cloned();
        let job = job_graph! {
            job write [parallelism = 2];
            vertex a = generate(share).write(FileSink::csv(&csv).delimiter(delimiter));
            vertex b = generate(share).write_json_lines(&json);
        };
        job.run().unwrap();
        let split_bytes = random.usize(5..60);
        let from_csv = collect_in_splits(read_csv::<T>(&csv).delimiter(delimiter), split_bytes);
        let from_json = collect_in_splits(read_json_lines::<T>(&json), split_bytes);
        for read in [from_csv, from_json] {
            assert_eq!(sorted(&read.unwrap()), sorted(&records), "seed {seed}");
        }
    }
}

#[test]
fn tuples_and_single_values_read_back() {
    check(|random| (text(random), text(random)));
    check(|random| (maybe(random, text), maybe(random, |random| random.i64(..))));
    check(|random| (text(random), (), maybe(random, Rng::bool), random.char(..)));
    check(text);
    check(|random| maybe(random, Rng::f64));
    check(|random| vec![maybe(random, text), maybe(random, text)]);
}

#[test]
fn structs_read_back() {
    check(|random| Pair {
        a: text(random),
        b: text(random),
    });
    check(|random| Pair {
        a: maybe(random, text),
        b: maybe(random, text),
    });
    check(|_| Sparse {
        a: None,
        b: Some(2),
    });
    check(|random| Flattened {
        key: text(random),
        rest: Pair {
            a: text(random),
            b: maybe(random, text),
        },
    });
}

#[test]
fn structs_in_tuples_read_back() {
    let pair = |random: &mut Rng| Pair {
        a: text(random),
        b: maybe(random, text),
    };
    check(|random| (text(random), pair(random)));
    check(|random| (pair(random), pair(random)));
}

#[test]
fn maps_read_back() {
    for keys in [&["a", "b"][..], &["", " a", "1"], &["a;b"], &[""]] {
        check(|random| BTreeMap::from_iter(keys.iter().map(|key| (key.to_string(), text(random)))));
    }
    check(|random| BTreeMap::from([(10_u8, random.bool()), (9, true)]));
}

/// The text that the records make, or the error's message.
fn csv_of<T: Serialize + Sync>(records: &[T], columns: &[&str]) -> String {
    let folder = Folder::new();
    let mut sink = FileSink::csv(folder.path("f"));
    if !columns.is_empty() {
        sink = sink.columns(columns.iter().copied());
    }
    match job_graph! { vertex rows = from_iter(records).write(sink); }.run() {
        Ok(_) => fs::read_to_string(folder.path("f")).unwrap(),
        failure => folder.message(failure),
    }
}

#[test]
fn named_columns_make_a_header_for_any_records_or_none() {
    let keyed = [("k", Pair { a: 1, b: 2 })];
    assert_eq!(csv_of(&keyed, &["key", "b", "a"]), "key,b,a\nk,2,1\n");
    assert_eq!(csv_of(&keyed[..0], &["key", "a", "b"]), "key,a,b\n");
    assert!(csv_of(&keyed, &["key", "a", "c"]).contains("but a record has `_, a, b`"));
}

#[test]
fn hash_maps_agree_on_their_columns() {
    let maps = [(); 9].map(|()| HashMap::from([("b", 2), ("a", 1), ("c", 3)]));
    assert_eq!(
        csv_of(&maps, &[]),
        format!("a,b,c\n{}", "1,2,3\n".repeat(9))
    );
}

#[test]
fn what_would_not_read_back_is_refused() {
    for (message, reason) in [
        (
            csv_of(
                &[BTreeMap::from([("a", 1)]), BTreeMap::from([("b", 1)])],
                &[],
            ),
            "columns `a`, but a record has `b`",
        ),
        (
            csv_of(
                &[Pair {
                    a: 1,
                    b: sale(1, "tea", None),
                }],
                &[],
            ),
            "`b` holds a struct",
        ),
        (
            csv_of(&[(1, BTreeMap::from([("a", 1)]))], &[]),
            "keys would be lost",
        ),
        (csv_of(&[(1, Some(None::<u8>))], &[]), "read back as `None`"),
        (csv_of(&[Some("")], &[]), "read back as `None`"),
        (csv_of(&[Vec::<u8>::new()], &[]), "without fields"),
    ] {
        assert!(
            message.starts_with("`f`: cannot write: ") && message.contains(reason),
            "{message}"
        );
    }
}

#[test]
fn csv_holds_numbers_that_are_not_finite_and_json_refuses_them() {
    for number in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let folder = Folder::new();
        let (path, record) = (folder.path("f"), sale(1, "tea", Some(number)));
        let job = job_graph! { vertex rows = from_iter([vec![&record]]).write_json_lines(&path); };
        let expected = format!("`f`: cannot write: JSON has no number `{number}`");
        assert!(folder.message(job.run()).starts_with(&expected));

        job_graph! { vertex rows = from_iter([number]).write_csv(&path); }
            .run()
            .unwrap();
        assert_eq!(
            sorted(&collect(read_csv::<f64>(&path)).unwrap()),
            sorted(&[number])
        );
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Aliased {
    #[serde(alias = "first", alias = "_a")]
    a: String,
    b: String,
}

#[test]
fn whatever_starts_with_a_struct_has_a_header_that_is_recognized() {
    let aliased = |random: &mut Rng| Aliased {
        a: random.choice(["a", "first", "x"]).unwrap().to_owned(),
        b: "b".to_owned(),
    };
    check(|random| (aliased(random), random.u8(2..4)));
    check(|random| (aliased(random), text(random), aliased(random)));
    check(|random| Some(aliased(random)));
    check(|random| (Some(aliased(random)), 1_u8));
    check(|random| vec![aliased(random), aliased(random)]);
    assert_eq!(csv_of(&[(Pair { a: 1, b: 2 }, 7)], &[]), "a,b,3\n1,2,7\n");
}

#[test]
fn text_stays_text_in_a_type_that_takes_any_value() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Code {
        Number(u8),
        Text(String),
    }
    let value = |random: &mut Rng| {
        let values = [
            json!("007"),
            json!(7),
            json!("true"),
            json!(true),
            json!(""),
            Value::Null,
        ];
        random.choice(values).unwrap()
    };
    let code = |random: &mut Rng| maybe(random, text).map_or(Code::Number(7), Code::Text);
    check(|random| (value(random), value(random)));
    check(|random| (code(random), maybe(random, text)));
    check(|random| Pair {
        a: value(random),
        b: maybe(random, code),
    });
    check(|random| BTreeMap::from([(1_u8, value(random)), (2, value(random))]));
    assert_eq!(csv_of(&[("007", json!("007"))], &[]), "007,\"007\"\n");
}

#[test]
fn a_type_that_takes_any_value_gets_all_columns_or_none() {
    let (folder, record) = (Folder::new(), json!({"a": "1", "b": 2}));
    let path = folder.write("f", csv_of(&[&record], &[]));
    let message = folder.message(collect(read_csv::<Value>(&path)));
    assert!(message.ends_with("set `.header(true)`"), "{message}");
    assert_eq!(
        collect(read_csv::<Value>(&path).header(true)).unwrap(),
        [record]
    );
}

#[test]
fn csv_refuses_what_would_read_back_as_another_value() {
    let sparse = [(None, Some(2)), (Some(1), Some(2))].map(|(a, b)| Sparse { a, b });
    let nested = [None, Some(BTreeMap::from([("x", 1)]))].map(|b| Pair { a: 1, b });
    for (message, reason) in [
        (csv_of(&[(1, Ok::<u8, u8>(1))], &[]), "`Result::Ok`"),
        (csv_of(&sparse, &[]), "leaves out `a`"),
        (csv_of(&[&sparse[1], &sparse[0]], &[]), "leaves out `a`"),
        (csv_of(&[(1, &sparse[0])], &[]), "leaves out `a`"),
        (csv_of(&nested, &[]), "`b` holds a struct"),
        (csv_of(&[&nested[1].b], &[]), "keys would be lost"),
        (csv_of(&[Some(&sparse[1]), None], &[]), "has 2 columns"),
        (csv_of(&[[vec![1], vec![2]]], &[]), "fields that follow"),
        (csv_of(&[json!("")], &[]), "read back as `None`"),
    ] {
        assert!(message.contains(reason), "{message}");
    }
    assert_eq!(csv_of(&sparse, &["a", "b"]), "a,b\n,2\n1,2\n");
}

#[test]
fn a_field_that_is_always_left_out_gets_its_default_back() {
    fn euro() -> String {
        "EUR".to_owned()
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Price {
        #[serde(default = "euro", skip_serializing_if = "is_euro")]
        currency: String,
        cents: u8,
    }
    fn is_euro(currency: &str) -> bool {
        currency == euro()
    }
    check(|random| Price {
        currency: euro(),
        cents: random.u8(..),
    });
}

#[test]
fn json_refuses_a_some_that_would_read_back_as_none() {
    let folder = Folder::new();
    let path = folder.path("f");
    let job = job_graph! { vertex rows = from_iter([[Some(None::<u8>)]]).write_json_lines(&path); };
    assert!(folder.message(job.run()).contains("read back as `None`"));
    let job = job_graph! { vertex rows = from_iter([Some([None::<u8>])]).write_json_lines(&path); };
    job.run().unwrap();
}

#[test]
fn a_record_may_nest_ten_thousand_deep() {
    /// So many lists or `Some`s around a number.
    #[derive(Clone, Copy)]
    struct Deep(u32, bool);
    impl Serialize for Deep {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            match *self {
                Deep(0, _) => serializer.serialize_u8(1),
                Deep(depth, true) => serializer.collect_seq([Deep(depth - 1, true)]),
                Deep(depth, false) => serializer.serialize_some(&Deep(depth - 1, false)),
            }
        }
    }
    let folder = Folder::new();
    let path = folder.path("f");
    for is_list in [true, false] {
        let json = |depth| {
            job_graph! { vertex rows = from_iter([Deep(depth, is_list)]).write_json_lines(&path); }
                .run()
        };
        json(10_000).unwrap();
        assert_eq!(csv_of(&[Deep(10_000, is_list)], &[]), "1\n");
        for depth in [10_001, 1_000_000] {
            for message in [
                folder.message(json(depth)),
                csv_of(&[Deep(depth, is_list)], &[]),
            ] {
                assert!(message.ends_with("10,000 levels deep"), "{message}");
            }
        }
    }
}
