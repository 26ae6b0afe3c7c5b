//! What Flink cannot run is refused before it is submitted, with a message that says what to do.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{env, fs, thread};

use jobgraph::Error;
use jobgraph::flink::{Flink, FlinkError};
use jobgraph::prelude::*;

/// Answers every request with `body`.
fn server(body: String) -> String {
    serve(move |_| body.clone())
}

/// Answers each request by its first line.
pub fn serve(answer: impl Fn(&str) -> String + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let mut lines = BufReader::new(&connection).lines().map_while(Result::ok);
            let body = answer(&lines.next().unwrap_or_default());
            lines.find(String::is_empty);
            _ = write!(
                connection,
                "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{body}"
            );
        }
    });
    address
}

fn address_of(version: &str, slots: u32) -> String {
    server(format!(
        r#"{{"flink-version": "{version}", "slots-total": {slots}}}"#
    ))
}

fn cluster() -> Flink {
    Flink::at(address_of("2.2.0", 8)).home("no/flink/here")
}

pub fn pipeline(width: u32) -> Job<'static, ()> {
    let job = job_graph! {
        vertex numbers [parallelism = { width }] = from_iter(1..=3);
        vertex sink [parallelism = { width }] = numbers.for_each(drop);
        numbers -[rebalance]-> sink;
    };
    job.map(drop)
        .before("numbers", || Err("a hook of a refused job has run".into()))
}

#[track_caller]
pub fn check<O>(job: Job<'_, O>, flink: Flink, parts: &[&str]) -> Error {
    // Two jobs of one graph at once would be refused for that.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let error = job.on(flink).run().err().expect("a refusal");
    for part in parts {
        assert!(error.to_string().contains(part), "no `{part}` in: {error}");
    }
    error
}

#[test]
fn a_cycle_of_regions_names_the_edge_to_change() {
    let job = job_graph! {
        job stalls [allow(region_cycle)];
        vertex a = from_iter(1..=3);
        vertex b = a.map(|n| n + 1);
        vertex c = a.union(b).collect();
        a -> c;
        a -[blocking]-> b -[blocking]-> c;
    };
    let error = check(job, cluster(), &["make `a -> c` `blocking`"]);
    assert!(matches!(error, Error::Refused(_)));
}

#[test]
fn a_parallelism_above_flinks_limit() {
    check(
        pipeline(32_769),
        cluster(),
        &["`numbers` is 32769", "at most 32,768"],
    );
}

#[test]
fn auto_beside_colocation_or_an_endless_stream() {
    let colocated = job_graph! {
        vertex a [colocate = pair] = from_iter(1..=3);
        vertex b [colocate = pair] = a;
        vertex c [parallelism = auto] = b.collect();
        a -[forward]-> b -[rebalance, blocking]-> c;
    };
    check(
        colocated,
        cluster(),
        &["only if every edge is blocking", "`a -> b`", "pair"],
    );
    let endless = job_graph! {
        vertex a = from_iter(1..=3);
        vertex b [parallelism = auto] = a.union(generate(|_, _| 0..).unbounded()).for_each(drop);
        a -[rebalance, blocking]-> b;
    };
    check(endless, cluster(), &["give `b` a number"]);
}

#[test]
fn a_channel() {
    let (_sender, numbers) = jobgraph::source::channel::<u8>(1);
    let job = job_graph! { vertex fed = numbers.collect(); };
    check(job, cluster(), &["`fed` reads a `channel`"]);
}

#[test]
fn resuming_an_earlier_run() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("checkpoint"), "").unwrap();
    let resumed = RunOptions::new().checkpoints(Checkpoints::new(folder.path()));
    check(
        pipeline(1).options(resumed),
        cluster(),
        &["cannot resume", "empty it"],
    );
    let restored = RunOptions::new().restore("savepoint");
    check(
        pipeline(1).options(restored),
        cluster(),
        &["leave out `restore`"],
    );
}

#[test]
fn too_few_slots() {
    let error = check(
        pipeline(9),
        cluster(),
        &["needs 9 slots", "has 8", "add TaskManagers"],
    );
    let Error::Executor(error) = error else {
        panic!("{error}")
    };
    assert!(matches!(
        error.downcast_ref(),
        Some(FlinkError::NotEnoughSlots { needed: 9, .. })
    ));
    check(pipeline(9), cluster().slots(9), &["no/flink/here"]);
    check(
        pipeline(3).options(RunOptions::new().slots(2)),
        cluster(),
        &["`slots` option is 2"],
    );
}

#[test]
fn another_version() {
    for version in ["1.20.1", "2.20.0"] {
        check(
            pipeline(1),
            Flink::at(address_of(version, 8)),
            &[version, "needs 2.2"],
        );
    }
}

#[test]
fn no_cluster_at_the_address() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || listener.incoming().for_each(drop));
    check(
        pipeline(1),
        Flink::at(&address),
        &["cannot reach Flink", &address, "start the cluster"],
    );
    check(
        pipeline(1),
        Flink::at(server("<html>".to_owned())),
        &["is not Flink's"],
    );
    for address in ["", "two words", "ftp://127.0.0.1"] {
        check(pipeline(1), Flink::at(address), &["is not an address"]);
    }
}

#[test]
fn an_address_may_be_copied_from_the_browser() {
    let address = address_of("2.2.0", 0);
    for address in [
        format!("HTTP://{address}/"),
        format!(" http://{address}/#/overview\n"),
    ] {
        check(pipeline(1), Flink::at(address), &["the cluster has 0"]);
    }
}

#[test]
fn no_copy_of_flink() {
    check(
        pipeline(1),
        cluster(),
        &["no/flink/here/lib/flink-dist-2.2.0.jar", "FLINK_HOME"],
    );
}

#[test]
fn a_variable_that_cannot_be_set() {
    check(
        pipeline(1),
        cluster().env("A=B", "c"),
        &["`A=B` cannot be set"],
    );
}

/// Runs itself again, with an empty folder as the JDK and the cache.
#[test]
fn no_jdk() {
    if let Some(home) = env::var_os("JOBGRAPH_TEST_HOME") {
        check(
            pipeline(1),
            cluster().home(home),
            &["needs a JDK, 17 or later", "javac` does not start"],
        );
        return;
    }
    let home = tempfile::tempdir().unwrap();
    fs::create_dir(home.path().join("lib")).unwrap();
    fs::write(home.path().join("lib/flink-dist-2.2.0.jar"), "").unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", "refusals::no_jdk"])
        .envs(["JOBGRAPH_TEST_HOME", "JAVA_HOME", "XDG_CACHE_HOME"].map(|name| (name, home.path())))
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("1 passed"), "{printed}");
}

#[test]
fn a_cache_needs_the_shared_folder() {
    let job = || job_graph! { vertex kept = from_iter(1..=3).cache(); };
    check(job(), cluster(), &["`kept`", "`Flink::shared_folder`"]);

    let local = job().run().unwrap().kept;
    let job = job_graph! { vertex all = read_cache(&local).collect(); };
    check(job, cluster(), &["`all` reads the cache of a local job"]);
}
