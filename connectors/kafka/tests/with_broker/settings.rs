//! Client settings, and their secrets.

use std::fs;
use std::net::TcpListener;
use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::source::read;
use jobgraph_kafka::{Kafka, ProducerRecord};

use crate::support::*;

fn secured(password: &str) -> Kafka {
    let port: u16 = brokers().rsplit(':').next().unwrap().parse().unwrap();
    let folder = std::env::var("KAFKA_FOLDER").unwrap();
    Kafka::at(format!("127.0.0.1:{}", port + 1))
        .set("security.protocol", "SASL_SSL")
        .set("ssl.ca.location", format!("{folder}/certificate.pem"))
        .set("sasl.mechanism", "PLAIN")
        .set("sasl.username", "tester")
        .set("sasl.password", password)
}

fn failure(kafka: &Kafka) -> String {
    message(job_graph! { vertex all = read(kafka.source(["any"])).for_each(drop); }.run())
}

#[test]
fn tls_and_sasl_pass_through_and_leave_no_trace() {
    let (input, output) = (Topic::new("secured-in", 1), Topic::new("secured-out", 1));
    let (kafka, state) = (secured("open-sesame"), tempfile::tempdir().unwrap());
    input.send(0, &["hello"]);
    let job = job_graph! {
        vertex copy = read(kafka.source([&input.0]).until_end())
            .map(|record| ProducerRecord::new(record.value))
            .write(kafka.sink(&output.0));
    };
    let (_, report) = job
        .options(checkpointing(state.path()))
        .run_with_report()
        .unwrap();
    assert_eq!(output.values(), ["hello"]);
    let files = fs::read_dir(state.path())
        .unwrap()
        .flat_map(|file| fs::read(file.unwrap().path()));
    let stored = String::from_utf8_lossy(&Vec::from_iter(files.flatten())).into_owned();
    assert!(stored.contains("secured-out"));
    assert!(!format!("{stored} {report} {report:?} {kafka:?}").contains("sesame"));
}

#[test]
fn an_error_names_its_cause_but_no_secret() {
    let unused = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let cases = [
        (secured("top-secret"), "Invalid username or password"),
        (
            kafka().set("sasl.pasword", "top-secret"),
            "`sasl.pasword` is refused",
        ),
        (
            kafka().set("security.protocol", "top-secret"),
            "`security.protocol` is refused",
        ),
        (
            kafka().set("transactional.id", "top-secret"),
            "the sink's `name`",
        ),
        (secured("x").set("ssl.key.pem", "top-secret"), "ssl.key.pem"),
        (
            Kafka::at(unused.to_string()).timeout(Duration::ZERO),
            "Connection refused",
        ),
    ];
    for (kafka, cause) in cases {
        let error = failure(&kafka);
        assert!(
            error.contains(cause) && !error.contains("top-secret"),
            "{error}"
        );
    }
}
