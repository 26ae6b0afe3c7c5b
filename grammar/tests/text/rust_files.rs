//! Graphs in Rust files, and overrides.

use crate::{check, names};
use jobgraph_grammar::{Options, Override, ParseError, Source};
use jobgraph_runtime::graph::JobGraph;

const PROGRAM: &str = r####"
// job_graph! { in a comment }
const TEXT: &str = r##"job_graph! { in a "# string }"##;
fn main<'a>() {
    let quote = '"';
    let first = jobgraph::job_graph! {
        job words [slots = { slots }];
        vertex lines [parallelism = { cores() }] = read("};").map(|line: &'a str| { '}'; b'\''; line });
        vertex counts [parallelism = 2] = lines.reduce(|a, b| a /* ; */ + b).collect();
        lines -[hash(|line| (line.len(), [1, 2]))]-> counts;
    };
    let second = job_graph!(job shape; vertex A);
    let third = include_job_graph!("third.jg");
}
"####;

fn parse(job: &str, overrides: &[&str]) -> Result<JobGraph, ParseError> {
    let set = |options: Options, text: &&str| options.set(text.parse().unwrap());
    let options = overrides.iter().fold(Options::new().job(job), set);
    Ok(Source::new("main.rs", PROGRAM).parse(&options)?.graph)
}

#[test]
fn checking_needs_no_run_time_numbers() {
    assert!(check("main.rs", PROGRAM).is_empty());
    assert!(check("<stdin>", PROGRAM).is_empty());
}

#[test]
fn positions_are_those_of_the_rust_file() {
    let diagnostics = check("main.rs", &PROGRAM.replace("-> counts", "-> count"));
    assert_eq!(names(&diagnostics), ["unknown_vertex"]);
    assert!(
        diagnostics[0].to_string().contains("main.rs:10:54"),
        "{}",
        diagnostics[0]
    );
}

#[test]
fn a_name_picks_one_of_several_graphs() {
    assert_eq!(parse("shape", &[]).unwrap().vertices().len(), 1);
    assert_eq!(
        names(parse("other", &[]).unwrap_err().diagnostics()),
        ["unknown_job"]
    );
    let error = Source::new("main.rs", PROGRAM)
        .parse(&Options::new())
        .unwrap_err();
    assert_eq!(
        error.diagnostics()[0].help(),
        "pick `shape` or `words` with `--job`"
    );
}

#[test]
fn overrides_supply_run_time_numbers() {
    let error = parse("words", &[]).unwrap_err();
    let help: Vec<_> = error
        .diagnostics()
        .iter()
        .map(|error| error.help())
        .collect();
    assert_eq!(
        help,
        [
            "supply it with `--set job.slots=N`",
            "supply it with `--set lines=N`"
        ]
    );

    let graph = parse(
        "words",
        &["lines=3", "job.slots=1_000", "counts=9", "counts=200"],
    )
    .unwrap();
    let parallelisms: Vec<_> = graph
        .vertices()
        .map(|vertex| vertex.parallelism())
        .collect();
    assert_eq!(parallelisms, [Some(3), Some(200)]);
    assert_eq!(graph.slots(), Some(1000));
}

#[test]
fn an_overridden_graph_is_checked() {
    let error = parse("words", &["lines=9", "job.slots=8"]).unwrap_err();
    assert_eq!(names(error.diagnostics()), ["not_enough_slots"]);
    let error = parse("words", &["liness=9"]).unwrap_err();
    assert_eq!(error.diagnostics()[0].help(), "did you mean `lines`?");
}

#[test]
fn malformed_overrides_are_refused() {
    for text in [
        "Map",
        "=4",
        "Map=",
        "Map=0",
        "Map=-1",
        "Map=2.5",
        "Map.colour=4",
        "job.slots=auto",
    ] {
        assert!(text.parse::<Override>().is_err(), "{text}");
    }
}

#[test]
fn a_fixed_parallelism_needs_no_lower_bound() {
    let source = Source::new(
        "main.rs",
        "job_graph!(vertex A [parallelism = auto, min_parallelism = { n }])",
    );
    assert!(
        source
            .parse(&Options::new().set("A=2".parse().unwrap()))
            .is_ok()
    );
}
