//! The figures that reach a recorder of the `metrics` facade.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jobgraph::prelude::*;
use metrics::{Counter, Gauge, Histogram, Key, KeyName, Metadata, Recorder, SharedString, Unit};

use crate::support::*;

#[derive(Default)]
struct Registry(Mutex<BTreeMap<String, Arc<AtomicU64>>>);

impl Registry {
    fn cell(&self, key: &Key) -> Arc<AtomicU64> {
        let labels = key
            .labels()
            .map(|label| format!(" {}={}", label.key(), label.value()));
        let name = key.name().to_owned() + &labels.collect::<String>();
        self.0.lock().unwrap().entry(name).or_default().clone()
    }

    fn counter(&self, name: &str) -> Option<u64> {
        let name = format!("jobgraph_{name}");
        Some(self.0.lock().unwrap().get(&name)?.load(SeqCst))
    }

    fn gauge(&self, name: &str) -> f64 {
        f64::from_bits(self.counter(name).expect(name))
    }

    fn assert_documented(&self) {
        let manual = include_str!("../../docs/streaming.md");
        for key in self.0.lock().unwrap().keys() {
            let name = key.split(' ').next().unwrap();
            assert!(
                manual.contains(&format!("`{name}`")),
                "{name} is not documented"
            );
        }
    }
}

impl Recorder for Registry {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(self.cell(key))
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::from_arc(self.cell(key))
    }

    fn register_histogram(&self, _: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::noop()
    }
}

#[test]
fn figures_are_exported_while_the_job_runs_and_counters_outlast_a_restart() {
    const RECORDS_IN: &str = "records_in_total job_name=relay vertex=last subtask=0";
    let (folder, registry, has_failed) = (
        tempfile::tempdir().unwrap(),
        Registry::default(),
        AtomicBool::new(false),
    );
    let (sender, numbers) = jobgraph::source::channel(1);
    let job = job_graph! {
        job relay;
        vertex first = numbers;
        vertex last = first.try_for_each(|n: u8| if n == 2 && !has_failed.swap(true, SeqCst) { Err("once") } else { Ok(()) });
        first -> last;
    };
    let options =
        checkpointing(folder.path()).restart(RestartPolicy::fixed_delay(1, Duration::ZERO));
    let (handle, registry) = (job.handle(), &registry);
    let (_, report) = std::thread::scope(|scope| {
        scope.spawn(move || {
            sender.send(1).unwrap();
            until(|| registry.counter(RECORDS_IN) == Some(1));
            sender.send(2).unwrap();
            until_report(&handle, |report| report.restarts() == 1);
            next_checkpoint(&handle);
            sender.send(3).unwrap();
        });
        metrics::with_local_recorder(registry, || job.options(options).run_with_report().unwrap())
    });
    let stats = report.checkpoints();
    assert_eq!(registry.counter(RECORDS_IN), Some(3));
    assert_eq!(
        registry.counter("full_restarts_total job_name=relay"),
        Some(1)
    );
    assert_eq!(
        registry.counter("checkpoints_completed_total job_name=relay"),
        Some(stats.completed)
    );
    assert_eq!(
        registry.gauge("last_checkpoint_size_bytes job_name=relay"),
        stats.latest.unwrap().bytes as f64
    );
    assert_eq!(
        registry.gauge("uptime_seconds job_name=relay"),
        report.uptime().as_secs_f64()
    );

    registry.assert_documented();
}

#[test]
fn a_watermark_its_holder_and_late_records_are_exported() {
    const HOLDER: &str = "watermark_held_back job_name=job vertex=counts holder_vertex=times holder_subtask=0 holder_kind=split holder=0";
    let (registry, second) = (&Registry::default(), Duration::from_secs(1));
    let (sender, sent) = jobgraph::source::channel(1);
    let job = job_graph! {
        vertex times = sent.event_time(|time: &i64| *time, Duration::ZERO).map(|_| ((), ()));
        vertex counts = times.window(EventTime, tumbling(second)).count().collect();
        times -[hash]-> counts;
    };
    std::thread::scope(|scope| {
        scope.spawn(move || {
            sender.send(2501).unwrap();
            let watermark = || registry.counter("watermark_seconds job_name=job vertex=counts");
            until(|| watermark() == Some(2.5_f64.to_bits()));
            until(|| registry.counter(HOLDER) == Some(1_f64.to_bits()));
            sender.send(0).unwrap();
        });
        metrics::with_local_recorder(registry, || job.run().unwrap())
    });
    let late = registry.counter("records_late_total job_name=job vertex=counts");
    assert_eq!((late, registry.gauge(HOLDER)), (Some(1), 0.0));
    registry.assert_documented();
}

#[test]
fn the_prometheus_exporter_renders_them() {
    let recorder = metrics_exporter_prometheus::PrometheusBuilder::new().build_recorder();
    let job = || job_graph! { job tiny; vertex numbers = from_iter(1..=3).counter("sum \"n\"", |n| *n).for_each(drop); };
    metrics::with_local_recorder(&recorder, || job().run().and(job().run())).unwrap();
    let page = recorder.handle().render();
    for line in [
        "# TYPE jobgraph_records_out_total counter",
        r#"jobgraph_records_out_total{job_name="tiny",vertex="numbers",subtask="0"} 6"#,
        "# TYPE jobgraph_uptime_seconds gauge",
        r#"jobgraph_user_counter_total{job_name="tiny",vertex="numbers",counter="sum \"n\""} 12"#,
    ] {
        assert!(page.lines().any(|found| found == line), "{page}");
    }
}
