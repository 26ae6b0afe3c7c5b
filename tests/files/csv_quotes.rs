//! Quotes, padding and skipped lines in CSV.

use jobgraph::prelude::*;

use crate::support::{Folder, Sale, collect, collect_in_splits, sale};

const ESCAPE: &str = r"set `.escape(b'\\')`";

#[test]
fn a_misplaced_quote_is_an_error_with_the_option_that_helps() {
    let folder = Folder::new();
    for (row, advice) in [
        (r#"1,"Lamp \"XL\"""#, ESCAPE),
        (r#"1,"5\"""#, ESCAPE),
        (r#"1,"a\",b""#, ESCAPE),
        (r#"1,"Lamp" XL"#, "set `.quote(None)`"),
        (r#"1,"Lamp "XL"""#, "set `.quote(None)`"),
        (r#"1, "Lamp""#, "set `.trim(true)`"),
        (r#"1,"Lamp" "#, "set `.trim(true)`"),
        ("1, \"Lamp\n2,pot", "never closed"),
    ] {
        let path = folder.write("f", format!("id,item\n{row}\n"));
        let message = folder.message(collect(read_csv::<Sale>(path)));
        assert!(
            message.starts_with("`f`, line 2: ") && message.ends_with(advice),
            "{message}"
        );
    }
    let path = folder.write("f", "id,\"it\"em\n1,tea\n");
    assert!(collect(read_csv::<Sale>(path)).is_err());
}

#[test]
fn escaped_and_padded_quotes_are_read_at_any_cut() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(4));
    for _ in 0..60 {
        let (mut text, mut expected) = ("id, item\n".to_owned(), Vec::new());
        for id in 0..8 {
            let pieces = ["a", " ", "\"", "\\", ",", "\n"];
            let item: String = (0..random.usize(0..5))
                .map(|_| random.choice(pieces).unwrap())
                .collect();
            let quote = random.choice(["\\\"", "\"\""]).unwrap();
            let escaped = item.replace('\\', r"\\").replace('"', quote);
            let [before, after] = [(); 2].map(|()| random.choice(["", " ", "\t "]).unwrap());
            text += &format!("{id},{before}\"{escaped}\"{after}\n");
            expected.push(sale(id, &item, None));
        }
        let source = read_csv::<Sale>(folder.write("f", &text)).escape(b'\\');
        let mut sales = collect_in_splits(source, random.usize(1..15)).unwrap();
        sales.sort_by_key(|sale| sale.id);
        assert_eq!(sales, expected, "{text:?}");
    }
}

#[test]
fn a_padded_header_trims_only_outside_quotes() {
    let folder = Folder::new();
    for (text, item) in [
        ("id, item\n1, \"Blue, kettle\"\n", "Blue, kettle"),
        ("id,item \n1,\" pot \"\n", " pot "),
        ("id,\"item \"\n1, pot \n", " pot "),
    ] {
        let sales = collect(read_csv::<Sale>(folder.write("f", text))).unwrap();
        assert_eq!(sales, [sale(1, item, None)]);
    }
}

#[test]
fn empty_quotes_are_none_where_everything_is_quoted() {
    let folder = Folder::new();
    let read = |text| {
        collect(read_csv::<(String, Option<String>, Option<u8>)>(
            folder.write("f", text),
        ))
    };
    assert_eq!(read(r#""a","","""#).unwrap(), [("a".into(), None, None)]);
    assert_eq!(
        read(r#"a,"","""#).unwrap(),
        [("a".into(), Some(String::new()), None)]
    );
}

#[test]
fn skipped_lines_may_hold_anything() {
    let folder = Folder::new();
    let long = "x".repeat(65_532);
    for title in [
        &b"\"Sales\n\n"[..],
        b"\xEF\xBB\xBFa,\"b\r\nM\xE4rz\r",
        format!("\"\n{long}\r\n").as_bytes(),
    ] {
        let path = folder.write("f", [title, b"id,item\n1,\"tea\"\nx,pot\n"].concat());
        for split_bytes in [1 + title.len() / 20, 1 << 20] {
            let source = read_csv::<Sale>(&path).skip_lines(2).keep_bad_records();
            let rows = collect_in_splits(source, split_bytes).unwrap();
            let mut rows =
                Vec::from_iter(rows.into_iter().map(|row| row.map_err(|bad| bad.line())));
            rows.sort_by_key(Result::is_err);
            assert_eq!(rows, [Ok(sale(1, "tea", None)), Err(5)]);
        }
    }
}

#[test]
fn a_mark_in_a_later_row_is_text_at_any_cut() {
    let folder = Folder::new();
    let path = folder.write("f", "a,1\n\u{feff}b,2\n");
    for split_bytes in [1, 1 << 20] {
        let mut rows = collect_in_splits(read_csv::<(String, u8)>(&path), split_bytes).unwrap();
        rows.sort();
        assert_eq!(rows, [("a".into(), 1), ("\u{feff}b".into(), 2)]);
    }
}

#[test]
fn a_row_that_is_cut_off_in_padded_quotes_is_a_bad_record() {
    let folder = Folder::new();
    for (header, end) in [("id, item", ""), ("id,item", ""), ("id, item", "\r\n")] {
        let path = folder.write("f", format!("{header}\n1, \"Blue ket{end}"));
        let rows = collect(read_csv::<Sale>(path).keep_bad_records()).unwrap();
        assert!(matches!(&rows[..], [Err(bad)] if bad.reason().ends_with("never closed")));
    }
}
