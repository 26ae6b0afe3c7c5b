//! Java's stack traces, in which a subtask's failure travels to the client.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jobgraph_engine::remote::{Failure, decode, encode};

const MARK: &str = "\n(for the client: ";
const LOST_TASK_MANAGER: [&str; 5] = [
    "RecipientUnreachableException",
    "RemoteTransportException",
    "PartitionConnectionException",
    "is no longer reachable",
    "Heartbeat of TaskManager",
];

/// The message of the exception that fails a task: readable on Flink's web page, and exact for [`failure`].
pub(super) fn message(failure: &Failure) -> String {
    format!(
        "{failure}{MARK}{})",
        BASE64_STANDARD.encode(encode(failure))
    )
}

pub(super) fn failure(trace: &str) -> Option<Failure> {
    let (encoded, _) = trace.rsplit_once(MARK)?.1.split_once(')')?;
    decode(&BASE64_STANDARD.decode(encoded).ok()?)
}

/// The root cause of a job's failure and, if Flink's words do not give it, the way on.
pub(super) fn explain(trace: &str) -> String {
    let cause = root_cause(trace);
    let advice = if cause.starts_with("Insufficient number of network buffers") {
        "each blocking output of a running subtask takes the cluster's \
         `taskmanager.network.sort-shuffle.min-buffers` (512 by default), so lowering that helps too"
    } else if LOST_TASK_MANAGER.iter().any(|sign| trace.contains(sign)) {
        "a TaskManager seems to be lost, which a job outlasts with three restarts whose delay is \
         longer than the cluster's `heartbeat.timeout` (50 s by default)"
    } else {
        return cause;
    };
    format!("{}; {advice}", cause.trim_end_matches('.'))
}

/// The message of the innermost exception, without the name of its package.
pub(super) fn root_cause(trace: &str) -> String {
    let innermost = trace.rsplit("\nCaused by: ").next().unwrap_or(trace);
    let message = innermost.split("\n\t").next().unwrap_or(innermost).trim();
    match message.split_once(": ") {
        Some(("java.io.IOException", words)) => words.to_owned(),
        Some((class, words)) if !class.contains(' ') => {
            format!("{}: {words}", class.rsplit('.').next().unwrap_or(class))
        }
        _ => message.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_cause_is_the_innermost_message() {
        let outer =
            "org.apache.flink.runtime.JobException: Recovery is suppressed\n\tat a.B.c(B.java:1)";
        let cause = |inner| {
            root_cause(&format!(
                "{outer}\nCaused by: {inner}\n\tat d.E.f(E.java:2)\n\t... 4 more\n"
            ))
        };
        assert_eq!(
            cause("java.io.IOException: it wrote:\nhelp"),
            "it wrote:\nhelp"
        );
        assert_eq!(
            cause("java.util.TimeoutException: no heartbeat"),
            "TimeoutException: no heartbeat"
        );
        assert_eq!(root_cause("Not found: /jobs"), "Not found: /jobs");
    }

    #[test]
    fn a_failure_that_settings_would_avoid_names_them() {
        let lost = "a.RecipientUnreachableException: Could not send message\n\tat a.B.c(B.java:1)";
        assert!(explain(lost).contains("longer than the cluster's `heartbeat.timeout`"));
        let short = "java.io.IOException: Insufficient number of network buffers: required 512.";
        assert!(explain(short).contains("required 512; each blocking output"));
        assert_eq!(explain("java.io.IOException: no room"), "no room");
    }
}
