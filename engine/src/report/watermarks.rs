//! The answer to "why does my window not fire?".

use std::ops::Range;

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::{ExecutionGraph, ExecutionVertexId};

use super::{Holder, VertexReport, Watermark};

impl<'r> VertexReport<'r> {
    /// The watermarks of its subtasks together. Only a streaming job with event time has one.
    pub fn watermark(self) -> Option<Watermark> {
        let attempts = self.current_attempts();
        (attempts.filter_map(|attempt| attempt.watermark.clone())).reduce(Watermark::and)
    }

    /// Follows the [`watermark`](Self::watermark) upstream to the subtask where it is held back, and
    /// says by what: as a rule, a split.
    pub fn held_back_by(self) -> Option<(ExecutionVertexId, &'r Holder)> {
        let mut found = self.slowest(self.id, 0..u32::MAX)?;
        while let (subtask, Holder::Input(edge)) = found
            && let Some(consumer) = self.report.plan.subtask(subtask)
            && let Some(gate) = consumer.input_gates().find(|gate| gate.edge == *edge)
            && let edge = self.report.plan.job_graph().edge(gate.edge)
            && !edge.is_blocking()
            && let Some(producer) = self.slowest(edge.source().id(), gate.producers)
        {
            found = producer;
        }
        Some(found)
    }

    fn slowest(
        self,
        id: JobVertexId,
        subtasks: Range<u32>,
    ) -> Option<(ExecutionVertexId, &'r Holder)> {
        let attempts = VertexReport { id, ..self }.current_attempts();
        let held = attempts
            .filter(|attempt| subtasks.contains(&attempt.subtask))
            .filter_map(|attempt| {
                let watermark = attempt.watermark.as_ref()?;
                Some((watermark.time, attempt.subtask, watermark.holder()?))
            });
        let (_, index, holder) = held.min_by_key(|(time, ..)| *time)?;
        Some((ExecutionVertexId::new(id, index), holder))
    }

    /// A line about its event time, if there is anything to say.
    pub(super) fn describe_time(self) -> Option<String> {
        let mut facts = Vec::new();
        if let Some(watermark) = self
            .watermark()
            .filter(|watermark| !watermark.is_finished())
        {
            let time = (watermark.time()).map_or("no watermark yet".to_owned(), |time| {
                format!("watermark {time}")
            });
            facts.push(match self.describe_holder() {
                Some(holder) => format!("{time}, held back by {holder}"),
                None if watermark.is_idle() => format!("{time}, and all its inputs are idle"),
                None => time,
            });
        }
        match self.counters().records_late {
            0 => {}
            1 => facts.push("1 late record".to_owned()),
            late => facts.push(format!("{late} late records")),
        }
        (!facts.is_empty()).then(|| format!("`{}`: {}", self.name(), facts.join("; ")))
    }

    fn describe_holder(self) -> Option<String> {
        let (subtask, holder) = self.held_back_by()?;
        Some(describe(&self.report.plan, subtask, holder))
    }
}

fn describe(plan: &ExecutionGraph, subtask: ExecutionVertexId, holder: &Holder) -> String {
    let subtask = format!(
        "`{}[{}]`",
        plan.vertex(subtask.vertex).name(),
        subtask.index
    );
    match holder {
        Holder::Input(edge) => format!("the input `{}` of {subtask}", plan.job_graph().edge(*edge)),
        Holder::Split(name) => format!("split `{name}` of {subtask}"),
        Holder::UnreadSplits => format!("splits that {subtask} has not begun"),
        Holder::FutureSplits => format!("splits that {subtask} may yet find"),
    }
}
