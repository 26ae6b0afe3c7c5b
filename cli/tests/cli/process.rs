//! What all commands share: encodings, colour, pipes and exit status.

use std::io::Write;

use crate::support::{ETL, command, json, run};

#[test]
fn a_graph_reads_the_same_however_it_is_saved() {
    let clean = json(&["plan", "-"], ETL);
    let saved = [
        format!("\u{feff}{ETL}"),
        ETL.replace('\n', "\r\n"),
        ETL.replace(' ', "\t"),
        format!("// Größe\n\n{}", ETL.trim_end()),
    ];
    for source in saved {
        assert_eq!(json(&["plan", "-"], &source), clean, "{source:?}");
    }
}

#[test]
fn another_encoding_is_named_as_the_cause() {
    for text in [ETL, r#"{"plan": {"nodes": []}}"#] {
        let utf16: Vec<u8> = format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        run(&["plan", "-"], utf16).fails(1, &["not UTF-8", "UTF-16"]);
    }
}

#[test]
fn colour_in_a_pipe_must_be_asked_for() {
    let source = format!("{ETL}vertex Alone;");
    let plain = run(&["plan", "-"], &source);
    assert!(!plain.stdout.contains('\x1b') && !plain.stderr.contains('\x1b'));
    let colored = run(&["plan", "-", "--color", "always"], &source);
    assert!(colored.stdout.contains('\x1b') && colored.stderr.contains('\x1b'));
}

#[test]
fn a_closed_pipe_changes_no_exit_status_and_prints_nothing() {
    for (arguments, source, status) in [
        (&["plan", "-"][..], ETL, 0),
        (&["plan", "-", "--format", "html"], ETL, 0),
        (
            &["simulate", "-", "--format", "json", "--set", "job=5000"],
            ETL,
            0,
        ),
        (&["check", "-", "--format", "json"], "vertex;", 1),
    ] {
        let mut child = command(arguments).spawn().unwrap();
        drop(child.stdout.take());
        child
            .stdin
            .take()
            .unwrap()
            .write_all(source.as_bytes())
            .unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), &*output.stderr),
            (Some(status), &b""[..]),
            "{arguments:?}"
        );
    }
}

#[test]
fn a_closed_standard_error_is_no_panic() {
    let mut child = command(&["check", "-"]).spawn().unwrap();
    drop(child.stderr.take());
    child.stdin.take().unwrap().write_all(b"vertex;").unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap();
    let mut plan = command(&["plan", "flink-plans/wordcount_batch.job.json"]);
    let output = plan.stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the output"));
}

#[cfg(unix)]
#[test]
fn endless_input_is_refused_at_the_limit() {
    run(&["check", "/dev/zero"], "").fails(1, &["64 MiB"]);
}

#[test]
fn wrong_usage_exits_with_2() {
    for (arguments, cause) in [
        (&[][..], "Usage"),
        (&["paln", "-"], "'plan'"),
        (&["check"], "<FILE>"),
        (&["check", "-", "-"], "only once"),
        (&["simulate", "-", "--sizes", "-"], "only once"),
        (&["simulate", "-", "--format", "jg"], "`jobgraph plan`"),
        (&["failover", "-"], "--fail"),
        (&["plan", "-", "--format", "yaml"], "mermaid"),
    ] {
        run(arguments, ETL).fails(2, &[cause]);
    }
}
