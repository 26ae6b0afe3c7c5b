//! `read_csv` on files that it accepts.

use std::collections::BTreeMap;

use jobgraph::prelude::*;
use serde::{Deserialize, Serialize};

use crate::support::{Folder, Sale, collect, collect_in_splits, sale};

#[test]
fn files_as_people_save_them_give_the_same_records() {
    let folder = Folder::new();
    for text in [
        "id,item,unit_price\n1,tea,2.5\n2,pot,\n",
        "\u{feff}id,item,unit_price\r\n1,tea,2.5\r\n2,pot,",
        "id,item,unit_price\r1,tea,2.5\r2,pot,\r",
        "\n,,\nid,item,unit_price\n\n1,tea,2.5\n,,\n \n2,pot,\n\n",
        "ID,Item,Unit Price\n1,tea,2.5\n2,pot,\n",
        "id, item, unit_price\n1, tea, 2.5\n2, pot, \n",
        "\u{feff}\"id\",\"item\",\"unit_price\"\n\"1\",\"tea\",\"2.5\"\n\"2\",\"pot\",\"\"\n",
        "unitPrice,note,item,id,\n2.5,x,tea,1,\n,y,pot,2,\n",
    ] {
        let path = folder.write("sales.csv", text);
        for split_bytes in [1, 7, 1 << 20] {
            let mut sales = collect_in_splits(read_csv::<Sale>(&path), split_bytes).unwrap();
            sales.sort_by_key(|sale| sale.id);
            assert_eq!(
                sales,
                [sale(1, "tea", Some(2.5)), sale(2, "pot", None)],
                "{text:?}"
            );
        }
    }
}

#[test]
fn no_cut_misreads_a_quote_or_a_quoted_line_break() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(2));
    for _ in 0..300 {
        let (mut text, mut expected) = (String::new(), Vec::new());
        for id in 0..random.u32(0..8) {
            let pieces = ["a", "\"", "\"", ",", "\n", "\r\n", "\r", "\n9,b\n"];
            let value: String = (0..random.usize(0..5))
                .map(|_| random.choice(pieces).unwrap())
                .collect();
            let field = if value.starts_with('"') || value.contains([',', '\n', '\r']) {
                format!("\"{}\"", value.replace('"', "\"\""))
            } else {
                value.clone()
            };
            text += &format!(
                "{id},{field}{}",
                random.choice(["\n", "\r\n", "\r"]).unwrap()
            );
            expected.push((id, value));
        }
        let (path, split_bytes) = (folder.write("rows.csv", &text), random.usize(1..15));
        let mut rows = collect_in_splits(read_csv::<(u32, String)>(&path), split_bytes).unwrap();
        rows.sort();
        assert_eq!(rows, expected, "{text:?} in splits of {split_bytes}");
    }
}

#[test]
fn a_quoted_field_may_span_chunks() {
    let folder = Folder::new();
    let long = "1,x\r\n".repeat(50_000);
    let path = folder.write("rows.csv", format!("0,\"{long}\"\n2,y\n"));
    let mut rows = collect_in_splits(read_csv::<(u32, String)>(&path), 100_000).unwrap();
    rows.sort();
    assert!(rows == [(0, long), (2, "y".to_owned())]);
}

#[test]
fn each_file_has_its_own_header() {
    let folder = Folder::new();
    folder.write("a.csv", "id,item\n1,tea\n");
    folder.write("b.csv", "");
    folder.write("c.csv", "item,id\n");
    folder.write("d.csv", "item,id\npot,2\n");
    let sales = collect(read_csv::<Sale>(folder.root())).unwrap();
    assert_eq!(sales, [sale(1, "tea", None), sale(2, "pot", None)]);
}

#[test]
fn options_describe_other_dialects() {
    let folder = Folder::new();
    let read = |text| read_csv::<Sale>(folder.write("sales", text));
    let read_back = [
        collect(
            read("Sales\n\nid;item\n1;\"tea\n")
                .delimiter(b';')
                .quote(None)
                .skip_lines(1),
        ),
        collect(read("1,'\"tea',\n").header(false).quote(b'\'')),
        collect(read("id,item\n 1, \"\"\"tea\" \n").trim(true)),
    ];
    for sales in read_back {
        assert_eq!(sales.unwrap(), [sale(1, "\"tea", None)]);
    }
}

#[test]
fn an_exact_name_wins_over_a_similar_one() {
    let folder = Folder::new();
    let path = folder.write("sales.csv", "ID,id,item\n9,1,tea\n");
    assert_eq!(
        collect(read_csv::<Sale>(path)).unwrap(),
        [sale(1, "tea", None)]
    );
}

#[test]
fn a_bool_may_have_any_case_and_text_keeps_its_own() {
    let folder = Folder::new();
    let path = folder.write("flags.csv", "TRUE,TRUE,False\n");
    let flags = collect(read_csv::<(bool, String, Option<bool>)>(path)).unwrap();
    assert_eq!(flags, [(true, "TRUE".to_owned(), Some(false))]);
}

#[test]
fn maps_expect_a_header_and_lists_do_not() {
    let folder = Folder::new();
    let path = folder.write("table.csv", "a,b\n1,2\n");
    let maps = collect(read_csv::<BTreeMap<String, u8>>(&path)).unwrap();
    assert_eq!(maps, [BTreeMap::from([("a".into(), 1), ("b".into(), 2)])]);
    let path = folder.write("ragged.csv", "1\n2,3\n");
    assert_eq!(
        collect(read_csv::<Vec<u8>>(&path)).unwrap(),
        [vec![1], vec![2, 3]]
    );
}

#[test]
fn a_row_of_empty_fields_is_a_record_if_all_are_optional() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Reading {
        low: Option<u8>,
        high: Option<u8>,
    }
    let folder = Folder::new();
    let path = folder.write("readings.csv", "low,high\n,\n\n");
    let readings = collect(read_csv::<Reading>(path)).unwrap();
    assert_eq!(
        readings,
        [Reading {
            low: None,
            high: None
        }]
    );
}
