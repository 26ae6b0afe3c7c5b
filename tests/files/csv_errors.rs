//! `read_csv` on files that it must refuse, and on rows that it sets aside.

use std::collections::BTreeMap;

use jobgraph::prelude::*;
use serde::{Deserialize, Serialize};

use crate::support::{Folder, Sale, collect, collect_in_splits};

#[track_caller]
fn check(text: impl AsRef<[u8]>, expected: &str) {
    let folder = Folder::new();
    let message = folder.message(collect(read_csv::<Sale>(folder.write("f", text))));
    assert_eq!(message.strip_prefix("`f`, "), Some(expected));
}

#[test]
fn a_wrong_delimiter_is_named() {
    check(
        "id;item\n1;tea\n",
        "line 1: the fields are separated by `;`: set `.delimiter(b';')`",
    );
    check(
        "\"ID\"\t\"Item\"\n",
        r"line 1: the fields are separated by `\t`: set `.delimiter(b'\t')`",
    );
}

#[test]
fn a_title_is_named() {
    let advice = "line 1: this is a title, and the header is on line 3: set `.skip_lines(2)`";
    check("Sales in May\n\nid,item\n1,tea\n", advice);
    check("Item,\n,\nid,item\n1,tea\n", advice);
    check(
        "sep=;\r\nid;item\r\n",
        "line 1: this is a title, and the header is on line 2: set `.skip_lines(1)`; \
         the fields are separated by `;`: set `.delimiter(b';')`",
    );
}

#[test]
fn a_header_that_does_not_fit_is_shown() {
    check(
        "1,tea\n",
        "line 1: the header names none of the fields `id`, `item`, `unit_price`, but reads `1, tea`; \
         if the file has no header, set `.header(false)`",
    );
    check(
        "id,name\n1,tea\n",
        "line 1: missing column `item`; the header reads `id, name`",
    );
    check(
        "ID,Id,item\n1,2,tea\n",
        "line 1: duplicate column `id`; the header reads `ID, Id, item`",
    );
}

#[test]
fn a_bad_value_is_shown_with_its_line_and_field() {
    check(
        "ID,item\r1,\"two\rlines\"\r\rx,tea\r",
        "line 5: field `ID`: cannot read `x`: invalid digit found in string",
    );
    check(
        "id,item\r\n\r\n,tea\r\n",
        "line 3: field `id`: the field is empty; to allow that, make it an `Option`",
    );
    check(
        "id,item\n 1,tea\n",
        "line 2: field `id`: cannot read ` 1`: invalid digit found in string; \
         to drop the spaces, set `.trim(true)`",
    );
    check(
        b"id,item\n1,caf\xE9\n",
        "line 2: field `item`: the text is not UTF-8",
    );
}

#[test]
fn rows_that_would_be_misread_are_refused() {
    check(
        "id,item\n1,tea, green\n",
        "line 2: the row has 3 fields, but line 1 has 2",
    );
    check(
        "id,item\n1,tea\nid,item\n",
        "line 3: the row repeats the header",
    );
    check(
        "id,item\n1,tea\n2,\"pot\n3,cup\n",
        "line 3: a quote in this row is never closed",
    );
    check(
        "id,item\n1,\"tea\n2,\"pot\"\n",
        "line 2: a quote in this row is not closed, and takes in the next lines",
    );
}

#[test]
fn a_field_that_its_own_type_refuses_is_found() {
    #[derive(Serialize, Deserialize)]
    enum Size {
        Small,
    }
    #[derive(Serialize, Deserialize)]
    struct Pot {
        id: u8,
        size: Size,
    }
    let (folder, reason) = (
        Folder::new(),
        "cannot read `Huge`: unknown variant `Huge`, expected `Small`",
    );
    let path = folder.write("f", "id,size\n1,Huge\n");
    assert_eq!(
        folder.message(collect(read_csv::<Pot>(&path))),
        format!("`f`, line 2: field `size`: {reason}")
    );
    let path = folder.write("f", "1,Small\n1,Huge\n");
    assert_eq!(
        folder.message(collect(read_csv::<(u8, Size)>(&path))),
        format!("`f`, line 2: field `2`: {reason}")
    );
}

#[test]
fn tuples_get_advice_too() {
    let folder = Folder::new();
    let message = |text| folder.message(collect(read_csv::<(String, u8)>(folder.write("f", text))));
    assert!(
        message("item,count\ntea,1\n").ends_with("if this row is a header, set `.header(true)`")
    );
    assert!(message("tea|1\n").ends_with("set `.delimiter(b'|')`"));
}

#[test]
fn kept_bad_records_know_their_lines_in_any_split() {
    let folder = Folder::new();
    let row = |id: u64| match id % 7 {
        0 => format!("x{id},\"a\r\nb\"\r\n"),
        _ => format!("{id},\"a\r\nb\"\r\n"),
    };
    let path = folder.write(
        "f",
        format!("id,item\r\n{}", String::from_iter((0..14_000).map(row))),
    );
    for split_bytes in [9_999, 1 << 20] {
        let rows =
            collect_in_splits(read_csv::<Sale>(&path).keep_bad_records(), split_bytes).unwrap();
        assert_eq!(rows.len(), 14_000);
        let mut bad: Vec<_> = rows.into_iter().filter_map(Result::err).collect();
        bad.sort_by_key(|bad| bad.line());
        assert_eq!(bad.len(), 2_000);
        for (id, bad) in (0..).step_by(7).zip(bad) {
            let expected = (&*path, 2 + 2 * id, Some("id"), row(id));
            assert_eq!(
                (
                    bad.path(),
                    bad.line(),
                    bad.field(),
                    format!("{}\r\n", bad.text())
                ),
                expected
            );
        }
    }
}

#[test]
fn a_bad_header_fails_even_if_bad_records_are_kept() {
    let folder = Folder::new();
    let source = read_csv::<Sale>(folder.write("f", "id,name\n1,tea\n")).keep_bad_records();
    assert!(
        folder
            .message(collect(source))
            .contains("missing column `item`")
    );
}

#[test]
fn a_number_is_decimal_and_must_fit() {
    check(
        "id,item\n0x10,tea\n",
        "line 2: field `id`: cannot read `0x10`: invalid digit found in string",
    );
    check(
        "id,item,unit_price\n1,tea,1e999\n",
        "line 2: field `unit_price`: cannot read `1e999`: number too large to fit in target type",
    );
}

#[test]
fn a_second_header_is_known_with_its_byte_order_mark() {
    check(
        "\u{feff}item,id\ntea,1\n\u{feff}item,id\n",
        "line 3: the row repeats the header",
    );
}

#[test]
fn an_ambiguous_header_is_refused() {
    #[derive(Debug, Serialize, Deserialize)]
    struct Login {
        user_id: Option<u8>,
        userid: Option<u8>,
        #[serde(alias = "hostName")]
        host_name: String,
    }
    let folder = Folder::new();
    let logins = |text| collect(read_csv::<Login>(folder.write("f", text)));
    assert_eq!(
        logins("userid,Host Name\n1,a\n").unwrap()[0].userid,
        Some(1)
    );
    let message = folder.message(logins("User ID,host_name\n1,a\n"));
    assert!(
        message.contains("fits both `user_id` and `userid`"),
        "{message}"
    );

    let maps = |text| {
        collect(read_csv::<BTreeMap<String, String>>(
            folder.write("f", text),
        ))
    };
    assert!(
        folder
            .message(maps("a,a\n1,2\n"))
            .contains("duplicate column `a`")
    );
    assert!(
        folder
            .message(maps("a,,\n1,2,3\n"))
            .contains("several columns have no name")
    );
    assert!(maps("a,,\n1,,\n").is_ok());
}
