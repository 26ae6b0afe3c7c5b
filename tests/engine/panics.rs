//! What a panic prints. The hook is global, so each test has a process of its own.

use std::process::Command;
use std::time::Duration;

use jobgraph::prelude::*;

use crate::support::{Flaky, watched};

const CHILD: &str = "JOBGRAPH_TEST_PANICS";

/// Runs the test `name` again in a new process, where this call runs `program` and never returns.
/// Gives what that wrote to standard error, with the place of the first panic as `PLACE`.
fn stderr_of(name: &str, backtrace: &str, program: fn()) -> String {
    if std::env::var_os(CHILD).is_some() {
        watched(program);
        std::process::exit(0);
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", &format!("panics::{name}"), "--nocapture"])
        .envs([(CHILD, ""), ("RUST_BACKTRACE", backtrace)])
        .env_remove("RUST_LIB_BACKTRACE")
        .output()
        .unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stderr}");
    let rest = &stderr[stderr.find(file!()).expect("a place")..];
    let place = rest
        .split_whitespace()
        .next()
        .unwrap()
        .trim_end_matches(':');
    stderr.replace(place, "PLACE")
}

/// Runs a job with one restart, in which `work` is called once in each attempt.
fn run(work: impl Fn() + Send + Sync) -> bool {
    let job = job_graph! {
        vertex numbers = from_iter([1]);
        vertex picky = numbers.for_each(|_| work());
        numbers -> picky;
    };
    let policy = RestartPolicy::fixed_delay(1, Duration::from_millis(1));
    job.options(RunOptions::new().restart(policy)).run().is_ok()
}

fn survives(panics: u32) -> bool {
    let flaky = Flaky::times(panics);
    run(|| assert!(flaky.call().is_ok(), "no ones"))
}

const WARNING: &str = "jobgraph: `picky[0]` panicked at PLACE: no ones\n";
const NOTE: &str = "jobgraph: the job recovers from the panic in `picky[0]`, \
                    and restarts `numbers[0]` and `picky[0]` in 1ms\n";

#[test]
fn a_recovered_one_is_a_warning() {
    let stderr = stderr_of("a_recovered_one_is_a_warning", "0", || assert!(survives(1)));
    assert_eq!(stderr, [WARNING, NOTE].concat());
}

#[test]
fn a_backtrace_comes_on_request() {
    let stderr = stderr_of("a_backtrace_comes_on_request", "1", || assert!(survives(1)));
    assert!(
        stderr.starts_with(&format!("{WARNING}stack backtrace:\n")),
        "{stderr}"
    );
    assert!(stderr.ends_with(NOTE), "{stderr}");
}

#[test]
fn one_beyond_the_policy_claims_no_recovery() {
    let name = "one_beyond_the_policy_claims_no_recovery";
    let stderr = stderr_of(name, "0", || assert!(!survives(2)));
    assert_eq!(stderr, [WARNING, NOTE, WARNING].concat());
}

#[test]
fn one_without_a_policy_is_left_to_rust() {
    let stderr = stderr_of("one_without_a_policy_is_left_to_rust", "0", || {
        let job = job_graph! { vertex picky = from_iter([1]).for_each(|_| panic!("no ones")); };
        job.run().unwrap_err();
    });
    assert!(stderr.contains("thread 'picky[0]'"), "{stderr}");
    assert!(stderr.contains("panicked at PLACE:\nno ones\n"), "{stderr}");
}

#[test]
fn a_program_may_hold_the_lock_of_standard_error() {
    let stderr = stderr_of("a_program_may_hold_the_lock_of_standard_error", "0", || {
        let _held = std::io::stderr().lock();
        assert!(survives(1));
    });
    assert_eq!(stderr, [WARNING, NOTE].concat());
}

#[test]
fn other_threads_are_left_to_rust() {
    let stderr = stderr_of("other_threads_are_left_to_rust", "0", || {
        let own = || std::thread::Builder::new().name("own".to_owned());
        let panics = || own().spawn(|| panic!("mine")).unwrap().join().unwrap_err();
        assert!(run(|| drop(panics())));
    });
    assert!(stderr.contains("thread 'own'"), "{stderr}");
    assert!(stderr.contains("panicked at PLACE:\nmine\n"), "{stderr}");
    assert!(!stderr.contains("recovers"), "{stderr}");
}

#[test]
fn one_that_user_code_catches_is_not_lost() {
    let stderr = stderr_of("one_that_user_code_catches_is_not_lost", "0", || {
        assert!(run(|| _ = std::panic::catch_unwind(|| panic!("no ones"))));
    });
    assert_eq!(stderr, WARNING);
}

#[test]
fn the_programs_own_hook_sees_them_all() {
    let stderr = stderr_of("the_programs_own_hook_sees_them_all", "0", || {
        for name in ["first", "second"] {
            std::panic::set_hook(Box::new(move |info| {
                eprintln!("{name} hook: {}", info.location().unwrap());
            }));
            assert!(survives(1));
        }
    });
    assert_eq!(
        stderr,
        format!("first hook: PLACE\n{NOTE}second hook: PLACE\n{NOTE}")
    );
}
