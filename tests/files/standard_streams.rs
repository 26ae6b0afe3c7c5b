//! `read_stdin` and `print`, in a process of their own.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use jobgraph::prelude::*;

use crate::support::one_restart;

const JOB: &str = "JOBGRAPH_TEST_FILTER";
/// Ends what the test harness prints.
const START: &str = "the job starts";

/// Runs the test `name` again in a new process, where this call runs `job` and never returns.
fn filter<O>(name: &str, job: Job<'_, O>) -> Filter {
    if std::env::var_os(JOB).is_some() {
        std::thread::spawn(|| {
            std::thread::sleep(Duration::from_secs(120));
            eprint!("the job hangs");
            std::process::exit(1);
        });
        println!("{START}");
        if let Err(error) = job.run() {
            eprint!("{}", error.cause().unwrap());
        }
        std::process::exit(0);
    }
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args([
            "--exact",
            &format!("standard_streams::{name}"),
            "--nocapture",
        ])
        .env(JOB, "")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut filter = Filter {
        input: child.stdin.take(),
        output: BufReader::new(child.stdout.take().unwrap()),
        child,
    };
    while !filter.line().ends_with(START) {}
    filter
}

struct Filter {
    child: Child,
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
}

impl Filter {
    fn send(&mut self, text: &[u8]) {
        self.input.as_mut().unwrap().write_all(text).unwrap();
    }

    fn line(&mut self) -> String {
        (&mut self.output).lines().next().unwrap().unwrap()
    }

    fn rest(&mut self) -> String {
        let mut rest = String::new();
        self.output.read_to_string(&mut rest).unwrap();
        rest
    }

    /// Closes the output, and returns the job's error.
    fn error(self) -> String {
        drop(self.output);
        String::from_utf8(self.child.wait_with_output().unwrap().stderr).unwrap()
    }
}

#[test]
fn a_line_comes_out_before_the_next_goes_in() {
    let job = job_graph! { vertex loud = read_stdin().map(str::to_uppercase).print(); };
    let mut filter = filter("a_line_comes_out_before_the_next_goes_in", job);
    filter.send(b"\xEF\xBB\xBFone\r\ntw");
    assert_eq!(filter.line(), "ONE");
    filter.send(b"o\n\nthree");
    filter.input = None;
    assert_eq!(filter.rest(), "TWO\n\nTHREE\n");
    assert_eq!(filter.error(), "");
}

#[test]
fn take_ends_a_job_whose_input_stays_open() {
    let job = job_graph! {
        vertex lines = read_stdin();
        vertex first = lines.take(2).print();
        lines -> first;
    };
    let mut filter = filter("take_ends_a_job_whose_input_stays_open", job);
    filter.send(b"a\nb\nc\n");
    assert_eq!(filter.rest(), "a\nb\n");
    assert_eq!(filter.error(), "");
}

#[test]
fn a_closed_output_ends_an_endless_job_quietly() {
    let job = job_graph! {
        job endless [parallelism = 3];
        vertex numbers = generate(|_, _| 0_u64..);
        vertex printed = numbers.map(|n| format!("{n} {n}")).print();
        numbers -[rebalance]-> printed;
    };
    let mut filter = filter("a_closed_output_ends_an_endless_job_quietly", job);
    for _ in 0..100_000 {
        let line = filter.line();
        assert!(line.split_once(' ').is_some_and(|(a, b)| a == b), "{line}");
    }
    assert_eq!(filter.error(), "");
}

#[test]
fn a_closed_output_ends_a_streaming_job() {
    let job = job_graph! { vertex numbers = generate(|_, _| 0_u64..).unbounded().print(); };
    let mut filter = filter("a_closed_output_ends_a_streaming_job", job);
    assert_eq!(filter.line(), "0");
    assert_eq!(filter.error(), "");
}

#[test]
fn a_closed_output_ends_the_printers_that_get_no_records() {
    let job = job_graph! {
        vertex numbers = generate(|_, _| 0_u64..);
        vertex printed [parallelism = 2] = numbers.print();
        vertex silent = numbers.print();
        numbers -[custom(|_, _| 0)]-> printed;
        numbers -[select(|_| None::<u64>)]-> silent;
    };
    let mut filter = filter("a_closed_output_ends_the_printers_that_get_no_records", job);
    assert_eq!(filter.line(), "0");
    assert_eq!(filter.error(), "");
}

#[test]
fn an_error_names_its_line() {
    let job = job_graph! { vertex lines = read_stdin().print(); };
    let mut filter = filter("an_error_names_its_line", job);
    filter.send(b"a\n");
    assert_eq!(filter.line(), "a");
    filter.send(b"b\nc\xFF\n");
    assert_eq!(
        filter.error(),
        "`/dev/stdin`, line 3, column 2: the text is not UTF-8"
    );
}

#[test]
fn a_restart_does_not_skip_what_was_read() {
    let job = job_graph! { vertex lines = read_stdin().try_for_each(|_| Err("flaky")); };
    let mut filter = filter(
        "a_restart_does_not_skip_what_was_read",
        job.options(one_restart()),
    );
    filter.send(b"a\n");
    assert!(filter.error().contains("a pipe cannot be read again"));
}
