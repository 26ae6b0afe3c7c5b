//! Which types Parquet holds.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::IpAddr;

use jobgraph::parquet::ColumnType;
use jobgraph::prelude::*;
use jobgraph::sink::FileSink;
use jobgraph::stream::Record;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::parquet::write;
use crate::support::{Folder, Sale, collect, names_in, sale};

#[track_caller]
fn round_trip<T: Record + Clone + Sync + Debug + PartialEq>(rows: &[T]) {
    let folder = Folder::new();
    for rows in [rows, &[]] {
        assert_eq!(
            collect(read_parquet::<T>(write(&folder, "a.parquet", rows))).unwrap(),
            rows
        );
    }
}

/// Why `rows` cannot be written. Nothing is left behind.
fn refusal<T: Serialize + DeserializeOwned + Clone + Send + Sync>(rows: &[T]) -> String {
    let folder = Folder::new();
    let job =
        job_graph! { vertex rows = from_iter(rows.to_vec()).write_parquet(folder.path("a")); };
    let message = folder.message(job.run());
    assert_eq!(names_in(folder.root()), [""; 0]);
    message.replace("`a`: cannot write: Parquet cannot hold ", "")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Colour {
    Red,
    Green,
}

#[test]
fn records_of_any_shape_read_back() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Id(u64);
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Point(f32, f32);
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Order {
        #[serde(alias = "key", alias = "serial")]
        order_id: Id,
        #[serde(skip_serializing_if = "Option::is_none")]
        best: Option<Sale>,
        colours: Vec<Option<Colour>>,
        places: BTreeMap<IpAddr, Vec<Point>>,
        small: (i8, u16, char, bool, [u8; 2]),
    }
    let order = |best, colours, places| Order {
        order_id: Id(u64::MAX),
        best,
        colours,
        places,
        small: (-128, 65_535, 'é', true, [1, 2]),
    };
    let places = [("::1".parse().unwrap(), vec![Point(0.1, f32::INFINITY)])];
    round_trip(&[
        order(
            Some(sale(1, "", Some(0.1))),
            vec![Some(Colour::Green), None],
            places.into(),
        ),
        order(None, Vec::new(), BTreeMap::new()),
    ]);
    round_trip(&[i64::MIN, 0]);
    round_trip(&[Colour::Red]);
    round_trip(&[Some(sale(1, "tea", None)), None]);
    round_trip(&[vec![1_u8, 2], vec![]]);
    round_trip(&[BTreeMap::from([(1, Some(String::new())), (2, None)])]);
    round_trip(&[("tea".to_owned(), sale(1, "tea", None))]);
}

#[test]
fn times_are_text_or_milliseconds() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Times {
        day: jiff::civil::Date,
        at: Vec<jiff::Timestamp>,
        local: Option<String>,
        millis: i64,
    }
    let folder = Folder::new();
    let path = folder.path("a.parquet");
    let times = Times {
        day: jiff::civil::date(1970, 1, 2),
        at: vec!["1969-12-31T23:59:59.9999Z".parse().unwrap()],
        local: Some("1970-01-01T00:00:01".to_owned()),
        millis: 5,
    };
    let sink = || {
        FileSink::parquet(&path)
            .column_type("day", ColumnType::Date)
            .column_type("at", ColumnType::Timestamp)
            .column_type("local", ColumnType::LocalTimestamp)
            .column_type("millis", ColumnType::Timestamp)
    };
    job_graph! { vertex times = from_iter([times.clone()]).write(sink()); }
        .run()
        .unwrap();
    let texts = collect(read_parquet::<(String, (String,), String, String)>(&path)).unwrap();
    assert_eq!(
        format!("{texts:?}"),
        r#"[("1970-01-02", ("1969-12-31T23:59:59.999900Z",), "1970-01-01T00:00:01", "1970-01-01T00:00:00.005Z")]"#
    );
    let millis = collect(read_parquet::<(i64, Vec<i64>, i64, i64)>(&path)).unwrap();
    assert_eq!(millis, [(86_400_000, vec![-1], 1_000, 5)]);

    let misspelt = sink().column_type("dya", ColumnType::Date);
    let message = folder
        .message(job_graph! { vertex times = from_iter([times.clone()]).write(misspelt); }.run());
    assert!(message.contains("`column_type` names `dya`"), "{message}");
    let invalid = Times {
        local: Some("noon".to_owned()),
        ..times
    };
    let message =
        folder.message(job_graph! { vertex times = from_iter([invalid]).write(sink()); }.run());
    assert!(message.contains("local"), "{message}");
}

#[test]
fn a_type_that_parquet_cannot_hold_is_named_even_without_records() {
    #[derive(Clone, Serialize, Deserialize)]
    enum Shape {
        Dot,
        Circle(f64),
    }
    #[derive(Clone, Serialize, Deserialize)]
    struct Holder<T> {
        inner: T,
    }
    #[derive(Clone, Serialize, Deserialize)]
    struct Tree {
        children: Vec<Tree>,
    }
    #[derive(Clone, Serialize, Deserialize)]
    struct Flat {
        #[serde(flatten)]
        sale: Sale,
    }
    for (message, start) in [
        (
            refusal::<Holder<Holder<Shape>>>(&[]),
            "the field `inner.inner`: the variant `Circle` holds values",
        ),
        (
            refusal::<Holder<u128>>(&[]),
            "the field `inner`: it has no integers of 128 bits",
        ),
        (
            refusal::<Holder<Option<Option<u8>>>>(&[]),
            "the field `inner`: `Some(None)`",
        ),
        (
            refusal::<Holder<serde_json::Value>>(&[]),
            "the field `inner`: its type takes any value",
        ),
        (
            refusal::<Tree>(&[]),
            "the field `children`: its type holds itself",
        ),
        (refusal::<Flat>(&[]), "the record: `#[serde(flatten)]`"),
        (refusal::<()>(&[]), "the record: it has no value"),
    ] {
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn a_field_is_never_dropped() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Derived {
        id: u8,
        #[serde(skip_deserializing)]
        extra: u8,
    }
    let message = refusal(&[(1, vec![Derived { id: 1, extra: 2 }])]);
    assert!(
        message.starts_with("the field `1.extra`: it is serialized, but"),
        "{message}"
    );
}

#[test]
fn bytes_name_a_variant() {
    let folder = Folder::new();
    let path = write(&folder, "a.parquet", &[c"Green".to_owned()]);
    assert_eq!(
        collect(read_parquet::<Colour>(path)).unwrap(),
        [Colour::Green]
    );
}
