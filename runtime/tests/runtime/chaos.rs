//! Drives the scheduler with events in a random order, and keeps its own books on the result.

use crate::random::{dynamic_graph, pick, static_graph};
use fastrand::Rng;
use jobgraph_runtime::graph::*;
use jobgraph_runtime::plan::*;
use jobgraph_runtime::scheduler::*;
use std::collections::{BTreeMap, BTreeSet};

#[test]
fn static_jobs_survive_any_order_of_events_on_the_fewest_slots() {
    for seed in 0..700 {
        let mut rng = Rng::with_seed(seed);
        let plan = static_graph(&mut rng).expand().unwrap();
        let slots = plan.min_slots().unwrap();
        let status = Executor::new(plan, SlotLimit::Strict(slots), false, seed).run(None);
        assert_eq!(status, JobStatus::Finished, "seed {seed}");
    }
}

#[test]
fn dynamic_jobs_survive_any_order_of_events_on_the_fewest_slots() {
    for seed in 0..700 {
        let plan = dynamic_graph(&mut Rng::with_seed(seed)).expand().unwrap();
        let mut unlimited = Executor::new(plan.clone(), SlotLimit::Unlimited, false, seed);
        assert_eq!(unlimited.run(None), JobStatus::Finished, "seed {seed}");

        let slots = unlimited.scheduler.graph().min_slots().unwrap();
        assert!(plan.min_slots_bound() <= slots, "seed {seed}");
        let status = Executor::new(plan, SlotLimit::Strict(slots), false, seed).run(None);
        assert_eq!(status, JobStatus::Finished, "seed {seed}");
    }
}

#[test]
fn fitted_decisions_need_no_more_slots_than_the_lower_bounds() {
    for seed in 0..300 {
        let plan = dynamic_graph(&mut Rng::with_seed(seed)).expand().unwrap();
        let smallest =
            simulate(plan.clone(), SchedulerOptions::default(), &Sizes::default()).unwrap();
        let slots = smallest.graph().min_slots().unwrap();
        let status = Executor::new(plan, SlotLimit::Strict(slots), true, seed).run(None);
        assert_eq!(status, JobStatus::Finished, "seed {seed}");
    }
}

#[test]
fn a_job_that_is_cancelled_at_any_point_ends_and_releases_everything() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let graph = if rng.bool() {
            static_graph(&mut rng)
        } else {
            dynamic_graph(&mut rng)
        };
        let mut executor = Executor::new(graph.expand().unwrap(), SlotLimit::Soft(2), false, seed);
        let status = executor.run(Some(rng.usize(..30)));
        assert_eq!(
            status == JobStatus::Cancelled,
            executor.was_cancelled,
            "seed {seed}"
        );
    }
}

struct Executor {
    scheduler: Scheduler,
    seed: u64,
    rng: Rng,
    limit: SlotLimit,
    mishaps_left: u32,
    was_cancelled: bool,
    /// The attempts that were deployed and have not ended.
    running: Vec<ExecutionAttemptId>,
    told_to_stop: BTreeSet<ExecutionAttemptId>,
    ended: Vec<ExecutionAttemptId>,
    uncounted: Vec<JobVertexId>,
    /// Which attempt wrote each partition that is there.
    stored: BTreeMap<PartitionId, ExecutionAttemptId>,
    /// The attempts of other regions that each subtask's latest attempt read from.
    sources: BTreeMap<ExecutionVertexId, Vec<ExecutionAttemptId>>,
    hooks: Vec<Command>,
}

impl Executor {
    fn new(plan: ExecutionGraph, limit: SlotLimit, fit: bool, seed: u64) -> Self {
        let mut rng = Rng::with_seed(!seed);
        let options = SchedulerOptions::default()
            .slots(limit)
            .fit_decisions(fit)
            .release(if rng.u8(..4) == 0 {
                ReleaseStrategy::AtEnd
            } else {
                ReleaseStrategy::ByRegion
            })
            .failover(if rng.u8(..8) == 0 {
                FailoverStrategy::Full
            } else {
                FailoverStrategy::Region
            });
        Self {
            scheduler: Scheduler::new(plan, options).unwrap(),
            mishaps_left: rng.u32(..12),
            was_cancelled: false,
            running: Vec::new(),
            told_to_stop: BTreeSet::new(),
            ended: Vec::new(),
            uncounted: Vec::new(),
            stored: BTreeMap::new(),
            sources: BTreeMap::new(),
            hooks: Vec::new(),
            seed,
            rng,
            limit,
        }
    }

    fn run(&mut self, cancel_at: Option<usize>) -> JobStatus {
        for step in 0..100_000 {
            while let Some(command) = self.scheduler.next_command() {
                self.obey(command);
            }
            if self.scheduler.status().is_terminal() {
                self.check_ending();
                return self.scheduler.status();
            }
            assert!(
                self.running.len() + self.uncounted.len() > 0,
                "seed {} is stuck",
                self.seed
            );
            if cancel_at == Some(step) {
                self.scheduler.cancel_job();
                self.was_cancelled = true;
            }
            (0..self.rng.u8(1..4)).for_each(|_| self.act());
        }
        panic!("seed {} does not end", self.seed)
    }

    fn obey(&mut self, command: Command) {
        let graph = self.scheduler.graph();
        match command {
            Command::Deploy { region, attempt } => self.deploy(region, attempt),
            Command::Cancel(execution) => assert!(self.told_to_stop.insert(execution)),
            Command::CountSplits(source) => self.uncounted.push(source),
            Command::Grew(stage) => assert!(graph.stage(stage).is_initialized()),
            Command::Discard { region, attempt } => {
                let superseded = |execution: &ExecutionAttemptId| {
                    execution.attempt == attempt && region_of(graph, *execution) == region
                };
                assert!(!self.running.iter().any(superseded), "seed {}", self.seed);
                self.stored.retain(|_, writer| !superseded(writer));
            }
            Command::Release(release) => {
                for index in release.partitions() {
                    self.stored.remove(&PartitionId::new(release.edge(), index));
                }
            }
            hook => self.hooks.push(hook),
        }
    }

    fn deploy(&mut self, region: RegionId, attempt: u32) {
        let (graph, seed) = (self.scheduler.graph(), self.seed);
        let mut regions: BTreeSet<_> = self
            .running
            .iter()
            .map(|&execution| region_of(graph, execution))
            .collect();
        assert!(
            regions.insert(region),
            "seed {seed}: an old attempt still runs"
        );
        let used: u32 = regions
            .iter()
            .map(|&region| graph.region(region).slots())
            .sum();
        assert_eq!(used, self.scheduler.used_slots());
        match self.limit {
            SlotLimit::Strict(limit) => assert!(used <= limit, "seed {seed}"),
            SlotLimit::Soft(limit) => assert!(used <= limit || regions.len() == 1, "seed {seed}"),
            _ => {}
        }
        for subtask in graph.region(region).subtasks() {
            check_gates(subtask);
            let inputs = subtask
                .consumed_groups()
                .flat_map(|group| group.partitions());
            let from_elsewhere =
                inputs.filter(|partition| partition.producer().region().id() != region);
            let sources = from_elsewhere.map(|partition| {
                assert_eq!(partition.state(), PartitionState::Finished, "seed {seed}");
                *self
                    .stored
                    .get(&partition.id())
                    .unwrap_or_else(|| panic!("seed {seed}: {subtask} has no input"))
            });
            self.sources.insert(subtask.id(), sources.collect());
            self.running.push(subtask.id().attempt(attempt));
        }
    }

    fn act(&mut self) {
        let mishap = self.mishaps_left > 0 && self.rng.u8(..6) == 0;
        self.mishaps_left -= u32::from(mishap);
        if mishap && !self.stored.is_empty() && self.rng.bool() {
            let lost = *self
                .stored
                .keys()
                .nth(self.rng.usize(..self.stored.len()))
                .unwrap();
            let writer = self.stored.remove(&lost).unwrap();
            self.scheduler.partition_lost(writer, lost.edge).unwrap();
        } else if !self.uncounted.is_empty() && (self.running.is_empty() || self.rng.bool()) {
            let source = self
                .uncounted
                .swap_remove(self.rng.usize(..self.uncounted.len()));
            self.scheduler
                .splits_counted(source, (self.seed + source.index() as u64) % 7)
                .unwrap();
        } else if !self.running.is_empty() {
            let execution = self
                .running
                .swap_remove(self.rng.usize(..self.running.len()));
            self.end(execution, mishap);
        }
        self.repeat_an_old_event();
    }

    fn end(&mut self, execution: ExecutionAttemptId, fails: bool) {
        let is_live = self.scheduler.is_live(execution);
        self.ended.push(execution);
        if fails {
            assert_eq!(self.scheduler.failed(execution).unwrap().is_some(), is_live);
        } else if self.told_to_stop.contains(&execution) && self.rng.bool() {
            self.scheduler.cancelled(execution).unwrap();
        } else {
            let subtask = self.scheduler.graph().subtask(execution.subtask).unwrap();
            if is_live {
                self.check_input_is_still_there(subtask);
            }
            let blocking = subtask
                .produced_partitions()
                .filter(|partition| partition.result().edge().is_blocking());
            let written: Vec<_> = blocking
                .map(|partition| (partition.id(), execution))
                .collect();
            // The sizes depend on the seed alone, so that two runs decide alike.
            let mut sizes = Rng::with_seed(self.seed + u64::from(execution.subtask.index));
            let bytes: Vec<(_, Vec<u64>)> = subtask
                .output_gates()
                .map(|gate| {
                    (
                        gate.edge,
                        (0..gate.subpartitions).map(|_| sizes.u64(..90)).collect(),
                    )
                })
                .collect();
            let outcome = self.scheduler.finished_with(execution, &bytes).unwrap();
            assert_eq!(outcome == Outcome::Accepted, is_live);
            self.stored.extend(written.into_iter().filter(|_| is_live));
        }
    }

    fn check_input_is_still_there(&self, subtask: ExecutionVertex) {
        for partition in subtask
            .consumed_groups()
            .flat_map(|group| group.partitions())
        {
            let is_from_elsewhere = partition.producer().region().id() != subtask.region().id();
            assert!(
                !is_from_elsewhere || self.stored.contains_key(&partition.id()),
                "seed {}",
                self.seed
            );
        }
    }

    fn repeat_an_old_event(&mut self) {
        if self.ended.is_empty() {
            return;
        }
        let old = pick(&mut self.rng, &self.ended);
        if self
            .scheduler
            .graph()
            .subtask(old.subtask)
            .unwrap()
            .current_execution()
            .id()
            == old
        {
            assert!(self.scheduler.finished(old).is_err());
        } else {
            assert_eq!(self.scheduler.finished(old), Ok(Outcome::Stale));
            assert_eq!(self.scheduler.failed(old), Ok(None));
        }
    }

    fn check_ending(&self) {
        let (graph, seed) = (self.scheduler.graph(), self.seed);
        assert!(
            self.running.is_empty() && self.stored.is_empty(),
            "seed {seed}"
        );
        assert_eq!(self.scheduler.used_slots(), 0);
        let subtasks = graph.vertices().flat_map(|vertex| vertex.subtasks());
        assert!(
            subtasks
                .clone()
                .all(|subtask| subtask.state().is_terminal()),
            "seed {seed}"
        );

        let order = graph
            .job_graph()
            .topological_order()
            .map(|vertex| vertex.id());
        let mut hooks: Vec<_> = order.clone().map(Command::Initialize).collect();
        if self.scheduler.status() == JobStatus::Finished {
            hooks.extend(order.map(Command::Finalize));
            assert!(graph.is_complete());
            let is_final = |execution: &ExecutionAttemptId| {
                graph
                    .subtask(execution.subtask)
                    .unwrap()
                    .current_execution()
                    .id()
                    == *execution
            };
            assert!(
                self.sources.values().flatten().all(is_final),
                "seed {seed}: a superseded result was used"
            );
            assert!(
                subtasks
                    .clone()
                    .all(|subtask| subtask.state() == ExecutionState::Finished)
            );
            check_colocation(graph);
        }
        assert_eq!(self.hooks, hooks, "seed {seed}");
    }
}

fn region_of(graph: &ExecutionGraph, execution: ExecutionAttemptId) -> RegionId {
    graph.subtask(execution.subtask).unwrap().region().id()
}

/// Each subpartition that a subtask reads exists, and on a pipelined edge its producer knows the reader.
fn check_gates(subtask: ExecutionVertex) {
    for (input, group) in subtask.input_gates().zip(subtask.consumed_groups()) {
        for partition in group.partitions() {
            let output = partition
                .producer()
                .output_gates()
                .find(|gate| gate.edge == input.edge)
                .unwrap();
            assert!(
                !input.subpartitions.is_empty() && input.subpartitions.end <= output.subpartitions
            );
            assert_eq!(
                output.consumers.unwrap().nth(input.position as usize),
                Some(subtask.index())
            );
        }
    }
}

fn check_colocation(graph: &ExecutionGraph) {
    let mut slots = BTreeMap::new();
    for region in graph.regions() {
        for (run, first) in region.slot_assignment() {
            let Some(group) = graph.job_graph().vertex(run.vertex()).colocation_group() else {
                continue;
            };
            for (index, slot) in run.indices().zip(first..) {
                assert_eq!(
                    *slots.entry((group, index)).or_insert((region.id(), slot)),
                    (region.id(), slot)
                );
            }
        }
    }
}
