//! Grows a dynamic graph as its decisions are made.

use super::fit::fit;
use super::{Command, NotEnoughSlots, Scheduler, SlotLimit};
use crate::plan::StageId;

impl Scheduler {
    /// Makes the decisions that can be made, and adds one stage if any is ready.
    pub(super) fn grow(&mut self) -> bool {
        let (limit, strict_limit) = match self.options.slots {
            SlotLimit::Unlimited => (None, None),
            SlotLimit::Soft(slots) => (Some(slots), None),
            SlotLimit::Strict(slots) => (Some(slots), Some(slots)),
        };
        let asserted = self.graph.job.slots();
        let tighter = |limit: Option<u32>| limit.into_iter().chain(asserted).min();

        while let Some(decision) = self
            .decider
            .as_mut()
            .and_then(|decider| decider.next_decision(&self.graph.job))
        {
            let room = tighter(limit).filter(|_| self.options.fit_decisions);
            self.graph
                .decide(room.map_or(decision, |slots| fit(&self.graph, decision, slots)));
        }
        let Some(stage) = self.graph.initialize_next_stage() else {
            return false;
        };
        if let Some(recording) = &mut self.recording
            && !recording.admit(&self.graph, std::iter::once(stage))
        {
            self.fail_job();
            return true;
        }
        self.cut_inputs(stage);
        self.track(stage);
        self.commands.push_back(Command::Grew(stage));
        if let Err(error) = NotEnoughSlots::check(self.graph.stage(stage), tighter(strict_limit)) {
            self.error = Some(error);
            self.fail_job();
        }
        true
    }

    fn cut_inputs(&mut self, stage: StageId) {
        let (Some(decider), graph) = (&mut self.decider, &mut self.graph) else {
            return;
        };
        for vertex in graph.structure.stages[stage.index()]
            .vertices(&graph.job)
            .filter(|vertex| vertex.is_auto())
        {
            let plan = &mut graph.vertices[vertex.id().index()];
            plan.cuts = decider.cut(vertex, plan.subtasks.len() as u32);
        }
    }
}
