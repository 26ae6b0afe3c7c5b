//! Counts the views of each page in each minute, from one Kafka topic into another, exactly once.
//!
//! ```sh
//! cargo run --release -p jobgraph-kafka --features client --example page_views -- \
//!     127.0.0.1:9092 views counts state 2
//! ```
//!
//! A view is JSON such as `{"page": "home", "time": 1769850010000}`. Kill the job, or stop it with Ctrl-C,
//! and run it again at any parallelism. With `FLINK_ADDRESS` set, it runs on that cluster.

use std::time::Duration;

use jobgraph::BoxError;
use jobgraph::flink::{Flink, is_subtask};
use jobgraph::prelude::*;
use jobgraph::source::read;
use jobgraph_kafka::{Kafka, ProducerRecord};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct View {
    page: String,
    time: i64,
}

#[derive(Serialize)]
struct Count {
    page: String,
    minute: i64,
    views: u64,
}

fn main() -> Result<(), BoxError> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [brokers, input, output, state, parallelism, settings @ ..] = &arguments[..] else {
        return Err(
            "usage: page_views BROKERS INPUT OUTPUT STATE PARALLELISM [SETTING=VALUE]...".into(),
        );
    };
    let mut kafka = Kafka::at(brokers);
    for setting in settings {
        let (name, value) = setting.split_once('=').ok_or("a setting needs a `=`")?;
        kafka = kafka.set(name, value);
    }

    let mut job = job_graph! {
        job page_views [parallelism = { parallelism.parse::<u32>()? }];

        vertex views = read(kafka.source([input]).group(output).json::<View>())
            .map(|record| (record.value.page, record.value.time))
            .event_time(|(_, time)| *time, Duration::from_secs(5));
        vertex counts = views
            .window(EventTime, tumbling(Duration::from_secs(60)))
            .count()
            .map(|(page, (window, views))| {
                let key = page.clone();
                ProducerRecord::new(Count { page, minute: window.start, views }).key(key)
            })
            .write(kafka.sink(output).json());

        views -[hash]-> counts;
    };

    let options = RunOptions::new()
        .checkpoints(Checkpoints::new(state).interval(Duration::from_millis(500)))
        .restart(RestartPolicy::fixed_delay(10, Duration::from_secs(1)));
    let cluster = std::env::var("FLINK_ADDRESS");
    if cluster.is_ok() || is_subtask() {
        job = job.on(Flink::at(cluster.unwrap_or_default()));
    }
    job.options(options)
        .stop_on_signals(Duration::from_secs(25))
        .run()?;
    Ok(())
}
