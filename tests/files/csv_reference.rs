//! The CSV reader against a parser that takes one character at a time.

use std::collections::BTreeMap;

use fastrand::Rng;
use jobgraph::prelude::*;
use jobgraph::source::{BadRecord, Progress, Source, SplitHint, SplitReader};
use jobgraph::stream::{Bounded, Emitter};
use jobgraph::{BoxError, Subtask};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::support::{Folder, collect};

/// The fields of each row that is not blank, or its line if a quote is misplaced. `None` if a quote
/// is never closed.
fn parse(text: &str, escapes: bool) -> Option<Vec<(u64, Option<Vec<String>>)>> {
    let text = Vec::from_iter(text.chars());
    let (mut at, mut rows) = (0, Vec::new());
    let (mut line, mut counted) = (1, 0);
    while at < text.len() {
        let (start, mut fields, mut is_good) = (at, Vec::new(), true);
        loop {
            let mut field = String::new();
            let padding = text[at..].iter().take_while(|&&next| next == ' ').count();
            let is_quoted = text.get(at + padding) == Some(&'"');
            if is_quoted {
                (at, is_good) = (at + padding + 1, is_good && padding == 0);
                loop {
                    match text[at..] {
                        ['"', next @ '"', ..] => (field, at) = (format!("{field}{next}"), at + 2),
                        ['\\', next @ ('"' | '\\'), ..] if escapes => {
                            (field, at) = (format!("{field}{next}"), at + 2);
                        }
                        ['"', ..] => break,
                        [next, ..] => (_, at) = (field.push(next), at + 1),
                        [] => return None,
                    }
                }
                at += 1;
            }
            while let Some(&next) = text.get(at).filter(|next| !",\r\n".contains(**next)) {
                field.push(next);
                (at, is_good) = (at + 1, is_good && !is_quoted);
            }
            fields.push(field);
            at += 1;
            if text.get(at - 1) != Some(&',') {
                break;
            }
        }
        let is_break =
            |at: &usize| matches!(text[*at..], ['\n', ..] | ['\r', '\r' | '\u{e}'.., ..]);
        line += (counted..start).filter(is_break).count() as u64;
        counted = start;
        if !text[start..at - 1].iter().all(|next| ", ".contains(*next)) {
            rows.push((line, is_good.then_some(fields)));
        }
    }
    Some(rows)
}

/// Rows of four fields, mostly. Files differ in how often they quote, and in how often they err.
fn random_file(random: &mut Rng, bytes: usize) -> String {
    let quoting = random.choice([0.0, 0.001, 0.3, 1.0]).unwrap();
    let noise = random.choice([0.0, 0.002, 0.1]).unwrap();
    let inside = random.choice([
        &["\"\""][..],
        &["\n", ","],
        &["a", "é", ",", "\r\n", "\"\"", "\\"],
    ]);
    let end = random.choice(["\n", "\r\n", "\r"]).unwrap();
    let mut text = format!("a,b,c,d{end}");
    while text.len() < bytes {
        for separator in [",", ",", ",", end] {
            if random.f64() < quoting {
                let pieces =
                    (0..random.usize(0..6)).map(|_| *random.choice(inside.unwrap()).unwrap());
                text += &format!("\"{}\"", String::from_iter(pieces));
            } else {
                text += &random.u64(..).to_string()[..random.usize(0..12)];
            }
            if random.f64() < noise {
                text += random
                    .choice(["\"", " ", " \"", ",", "\n", "\r", "\\\"", "x"])
                    .unwrap();
            }
            text += separator;
        }
    }
    // A last quote that is open has rules of its own.
    text + random.choice(["", "\n1,2,3,4", "\n1,2,3,\"4\""]).unwrap()
}

/// Hands out the splits of a source last first, so that no reader learns from those before it.
struct LastFirst<S>(S);
struct Reader<R>(R);

impl<S: Source> Source for LastFirst<S> {
    type Item = S::Item;
    type Split = S::Split;
    type Extent = Bounded;

    fn splits(&self, hint: &SplitHint) -> Result<Vec<S::Split>, BoxError> {
        Ok(self.0.splits(hint)?.into_iter().rev().collect())
    }

    fn open(&self, split: S::Split, subtask: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        self.0.open(split, subtask).map(Reader)
    }
}

impl<S: Source, R: SplitReader<S>> SplitReader<LastFirst<S>> for Reader<R> {
    fn read(&mut self, out: &mut Emitter<'_, S::Item>) -> Result<Progress, BoxError> {
        self.0.read(out)
    }

    fn position(&self) -> S::Split {
        self.0.position()
    }
}

#[derive(Deserialize)]
struct Two {
    d: String,
    b: String,
}

type Outcome = Result<[String; 2], u64>;

fn read<T: DeserializeOwned>(
    path: &std::path::Path,
    escapes: bool,
    split_bytes: usize,
    pick: fn(T) -> [String; 2],
) -> Option<Vec<Outcome>> {
    let source = read_csv::<T>(path)
        .header(true)
        .escape(escapes.then_some(b'\\'));
    let job = job_graph! {
        job read [parallelism = 2, bytes_per_task = { split_bytes }];
        vertex rows = source
            .keep_bad_records()
            .map_source(LastFirst)
            .map(|row| row.map(pick).map_err(|bad| bad.line()))
            .collect();
    };
    let mut rows = job.run().ok()?.rows;
    rows.sort();
    Some(rows)
}

fn compare(seed: u64, bytes: usize, split_bytes: usize) {
    let (folder, mut random) = (Folder::new(), Rng::with_seed(seed));
    let (text, escapes) = (random_file(&mut random, bytes), random.bool());
    let path = folder.write("f", &text);
    let expected = parse(&text, escapes).map(|rows| {
        let outcome = |(line, fields): &(u64, Option<Vec<String>>)| match fields.as_deref() {
            Some([_, b, _, d]) => Ok([b.clone(), d.clone()]),
            _ => Err(*line),
        };
        let mut rows = Vec::from_iter(rows[1..].iter().map(outcome));
        rows.sort();
        rows
    });
    let rows = match seed % 3 {
        0 => read(&path, escapes, split_bytes, |[_, b, _, d]: [String; 4]| {
            [b, d]
        }),
        _ => read(&path, escapes, split_bytes, |Two { b, d }| [b, d]),
    };
    assert!(rows == expected, "seed {seed}, in splits of {split_bytes}");
}

#[test]
fn small_files_are_read_alike_at_every_cut() {
    (0..90).for_each(|seed| compare(seed, 150, 1));
}

#[test]
fn large_files_are_read_alike_at_cuts_far_from_their_start() {
    (100..160).for_each(|seed| compare(seed, 30_000, 1_009));
    (200..212).for_each(|seed| compare(seed, 300_000, 140_000));
}

#[test]
fn a_cut_needs_no_pass_over_a_file_without_quotes() {
    let folder = Folder::new();
    let row = format!("1,{}\n", "x".repeat(1 << 20));
    let path = folder.write("f", row.repeat(70));
    let job = job_graph! {
        job read [parallelism = 2, bytes_per_task = { 34 << 20 }];
        vertex rows = read_csv::<(u8,)>(&path).map_source(LastFirst).collect();
    };
    assert_eq!(job.run().unwrap().rows, [(1,); 70]);
}

#[cfg(target_os = "linux")]
#[test]
fn searches_for_cuts_together_read_a_file_once_at_most() {
    let bytes_read = |()| {
        let figures = std::fs::read_to_string("/proc/thread-self/io").unwrap_or_default();
        let count = figures.split_whitespace().nth(1);
        count.map_or(0, |count| count.parse::<usize>().unwrap())
    };
    let (folder, row) = (Folder::new(), format!("1,{}\n", "x".repeat(997)));
    let path = folder.write("f", row.repeat(16_000));
    for (quote, most) in [(Some(b'"'), 44_000_000), (None, 24_000_000)] {
        let job = job_graph! {
            job read [parallelism = 2, bytes_per_task = { 1 << 20 }];
            vertex bytes = read_csv::<(u8,)>(&path)
                .quote(quote)
                .map_source(LastFirst)
                .aggregate((), |(), _| ())
                .map(bytes_read)
                .collect();
        };
        let bytes: usize = job.run().unwrap().bytes.iter().sum();
        assert!(bytes < most, "{bytes} bytes with {quote:?}");
    }
}

#[test]
fn a_type_that_swallows_errors_reads_every_row_alike() {
    fn lenient<'de, T: Deserialize<'de>, D: serde::Deserializer<'de>>(
        field: D,
    ) -> Result<Option<T>, D::Error> {
        Ok(T::deserialize(field).ok())
    }
    #[derive(Deserialize)]
    struct Lenient {
        #[serde(deserialize_with = "lenient")]
        a: Option<u8>,
        #[serde(deserialize_with = "lenient")]
        b: Option<(u8,)>,
    }
    let folder = Folder::new();
    let path = folder.write("f", format!("a, b\n{}", "\" 12\",3\n".repeat(3)));
    let rows = collect(read_csv::<Lenient>(path).map(|row| (row.a, row.b)));
    assert_eq!(rows.unwrap(), [(Some(12), Some((3,))); 3]);
}

/// A struct with a field of each kind. A tuple of it reads the same columns without the shortcut.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Mixed {
    a: Option<f64>,
    b: Option<String>,
    c: serde_json::Value,
    #[serde(alias = "dd")]
    d: Option<i8>,
    #[serde(default)]
    e: BTreeMap<u8, u8>,
}

#[test]
fn a_struct_gets_the_values_that_the_full_rules_give() {
    let (folder, mut random) = (Folder::new(), Rng::with_seed(1));
    let values = [
        "",
        "1",
        "-0",
        "+2",
        ".5",
        "1.",
        " 3",
        "\"\"",
        "\"4\"",
        "\" 5\"",
        "b",
        "\"a\"\"\"",
    ];
    for header in ["a,b,c,d", "a, b,c,d", "\"a\",b,c,d"] {
        let mut text = format!("{header}\n1,1,1,1\n{header}\n\u{feff}{header}\n");
        for _ in 0..3_000 {
            text += &([(); 4].map(|()| random.choice(values).unwrap()).join(",") + "\n");
        }
        let path = folder.write("f", text);
        let is_filled = |row: &Result<Mixed, BadRecord>| {
            row.as_ref()
                .map_or(true, |row| row.a.is_some() || row.d.is_some())
        };
        let structs = read_csv::<Mixed>(&path).keep_bad_records();
        let tuples = read_csv::<(Mixed,)>(&path).header(true).keep_bad_records();
        let tuples = tuples.map(|row| row.map(|(row,)| row));
        let [structs, tuples] = [
            collect(structs.filter(is_filled)),
            collect(tuples.filter(is_filled)),
        ];
        assert!(structs.unwrap() == tuples.unwrap(), "{header}");
    }
}

#[test]
fn decimals_are_rounded_as_the_standard_library_rounds_them() {
    let (folder, mut random) = (Folder::new(), Rng::with_seed(2));
    let numbers = Vec::from_iter((0..20_000).map(|_| {
        let mut digits = String::from_iter((0..random.usize(1..18)).map(|_| random.digit(10)));
        digits.insert(random.usize(..=digits.len()), '.');
        format!("{}{digits}", random.choice(["", "-"]).unwrap())
    }));
    let read = collect(read_csv::<f64>(folder.write("f", numbers.join("\n")))).unwrap();
    let parsed = numbers.iter().map(|number| number.parse().unwrap());
    assert!(
        read.into_iter()
            .map(f64::to_bits)
            .eq(parsed.map(f64::to_bits))
    );
}
