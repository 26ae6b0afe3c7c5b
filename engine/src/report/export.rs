//! A job's figures through the `metrics` facade. docs/streaming.md lists them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::ExecutionVertexId;
use metrics::{Label, counter, gauge};

use super::{Attempt, Holder, Report, VertexReport};
use crate::base::Counters;

const PERIOD: Duration = Duration::from_secs(1);

/// Counters only rise, also over restarts and over runs of one job, so it sends what has been added.
pub(crate) struct Exporter {
    due: Instant,
    job_sent: [u64; JOB_COUNTERS.len()],
    /// The latest attempt of each subtask that was seen, with its figures then.
    subtasks_sent: HashMap<ExecutionVertexId, (u32, Counters)>,
    /// The greatest sum that each counter of the user's has had.
    user_sent: HashMap<(JobVertexId, String), u64>,
    /// What held back each watermark at the last export.
    holders: HashMap<JobVertexId, Vec<Label>>,
}

type Figure<Of, T> = (&'static str, fn(&Of) -> T);

const JOB_COUNTERS: [Figure<Report, u64>; 4] = [
    ("jobgraph_restarts_total", |job| job.restarts().into()),
    ("jobgraph_full_restarts_total", |job| {
        job.full_restarts().into()
    }),
    ("jobgraph_checkpoints_completed_total", |job| {
        job.checkpoints.completed
    }),
    ("jobgraph_checkpoints_failed_total", |job| {
        job.checkpoints.failed
    }),
];

const JOB_GAUGES: [Figure<Report, Option<f64>>; 6] = [
    ("jobgraph_uptime_seconds", |job| {
        Some(job.uptime().as_secs_f64())
    }),
    ("jobgraph_downtime_seconds", |job| {
        Some(job.downtime().as_secs_f64())
    }),
    ("jobgraph_restarting_time_seconds", |job| {
        Some(job.restarting_time().as_secs_f64())
    }),
    ("jobgraph_checkpoints_in_flight", |job| {
        Some(job.checkpoints.in_flight.into())
    }),
    ("jobgraph_last_checkpoint_size_bytes", |job| {
        Some(job.checkpoints.latest?.bytes as f64)
    }),
    ("jobgraph_last_checkpoint_duration_seconds", |job| {
        Some(job.checkpoints.latest?.duration.as_secs_f64())
    }),
];

const SUBTASK_COUNTERS: [Figure<Counters, u64>; 5] = [
    ("jobgraph_records_in_total", |subtask| subtask.records_in),
    ("jobgraph_records_out_total", |subtask| subtask.records_out),
    ("jobgraph_busy_milliseconds_total", |subtask| {
        subtask.busy.as_millis() as u64
    }),
    ("jobgraph_idle_milliseconds_total", |subtask| {
        subtask.idle.as_millis() as u64
    }),
    ("jobgraph_back_pressured_milliseconds_total", |subtask| {
        subtask.back_pressured.as_millis() as u64
    }),
];

impl Exporter {
    pub(crate) fn new() -> Self {
        Exporter {
            due: Instant::now() + PERIOD,
            job_sent: Default::default(),
            subtasks_sent: HashMap::new(),
            user_sent: HashMap::new(),
            holders: HashMap::new(),
        }
    }

    /// Exports if it is time to, and returns the next time.
    pub(crate) fn tick(&mut self, report: impl FnOnce() -> Report) -> Instant {
        if self.due <= Instant::now() {
            self.export(&report());
            self.due = Instant::now() + PERIOD;
        }
        self.due
    }

    pub(crate) fn export(&mut self, report: &Report) {
        let name = report.plan.job_graph().name().unwrap_or("job");
        let job = Label::new("job_name", name.to_owned());
        for ((name, figure), sent) in JOB_COUNTERS.into_iter().zip(&mut self.job_sent) {
            counter!(name, vec![job.clone()])
                .increment(figure(report) - std::mem::replace(sent, figure(report)));
        }
        for (name, figure) in JOB_GAUGES {
            if let Some(value) = figure(report) {
                gauge!(name, vec![job.clone()]).set(value);
            }
        }
        for vertex in report.vertices() {
            self.export_time(vertex, &job);
            self.export_user_counters(vertex, &job);
            for attempt in vertex.attempts() {
                let labels = [
                    job.clone(),
                    Label::new("vertex", vertex.name().to_owned()),
                    Label::new("subtask", attempt.subtask.to_string()),
                ];
                let subtask = ExecutionVertexId::new(vertex.id(), attempt.subtask);
                self.export_attempt(subtask, attempt, &labels);
            }
        }
    }

    fn export_time(&mut self, vertex: VertexReport<'_>, job: &Label) {
        let labels = vec![job.clone(), Label::new("vertex", vertex.name().to_owned())];
        if let late @ 1.. = vertex.counters().records_late {
            // It goes on from the checkpoint after a restart, so it must not be added up.
            counter!("jobgraph_records_late_total", labels.clone()).absolute(late);
        }
        if let Some(time) = vertex.watermark().and_then(|watermark| watermark.time()) {
            gauge!("jobgraph_watermark_seconds", labels.clone()).set(time as f64 / 1e3);
        }
        let set_holder = |holder: Vec<Label>, value: f64| {
            let labels = [&labels[..], &holder].concat();
            gauge!("jobgraph_watermark_held_back", labels).set(value);
        };
        let holder = holder_labels(vertex);
        if let Some(last) = self.holders.remove(&vertex.id())
            && Some(&last) != holder.as_ref()
        {
            set_holder(last, 0.0);
        }
        if let Some(holder) = holder {
            self.holders.insert(vertex.id(), holder.clone());
            set_holder(holder, 1.0);
        }
    }

    fn export_user_counters(&mut self, vertex: VertexReport<'_>, job: &Label) {
        for (name, sum) in vertex.user_counters() {
            let labels = vec![
                job.clone(),
                Label::new("vertex", vertex.name().to_owned()),
                Label::new("counter", name.to_owned()),
            ];
            let metric = counter!("jobgraph_user_counter_total", labels);
            let sent = self
                .user_sent
                .entry((vertex.id(), name.to_owned()))
                .or_default();
            match vertex.report.checkpoints.restored {
                // The sum includes the earlier runs, which this process may have sent.
                Some(_) => metric.absolute(sum),
                None => metric.increment(sum.saturating_sub(*sent)),
            }
            *sent = sum.max(*sent);
        }
    }

    fn export_attempt(&mut self, subtask: ExecutionVertexId, attempt: &Attempt, labels: &[Label]) {
        let (number, sent) = self.subtasks_sent.entry(subtask).or_default();
        if attempt.number < *number {
            return;
        }
        let before = if attempt.number == *number {
            *sent
        } else {
            Counters::default()
        };
        (*number, *sent) = (attempt.number, attempt.counters);
        for (name, figure) in SUBTASK_COUNTERS {
            counter!(name, labels.to_vec()).increment(figure(sent).saturating_sub(figure(&before)));
        }
    }
}

fn holder_labels(vertex: VertexReport<'_>) -> Option<Vec<Label>> {
    let (plan, (subtask, holder)) = (&vertex.report.plan, vertex.held_back_by()?);
    let (kind, name) = match holder {
        Holder::Input(edge) => ("input", plan.job_graph().edge(*edge).to_string()),
        Holder::Split(name) => ("split", name.to_string()),
        Holder::UnreadSplits => ("unread_splits", String::new()),
        Holder::FutureSplits => ("future_splits", String::new()),
    };
    Some(vec![
        Label::new(
            "holder_vertex",
            plan.vertex(subtask.vertex).name().to_owned(),
        ),
        Label::new("holder_subtask", subtask.index.to_string()),
        Label::new("holder_kind", kind),
        Label::new("holder", name),
    ])
}
