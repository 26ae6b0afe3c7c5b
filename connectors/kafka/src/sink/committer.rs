//! Sends pending records in transactions, each record once, however often it is asked to.
//!
//! A record is always sent under the same transactional id. A producer first fences that id, which
//! settles whatever an earlier one left open, and then reads the commit log to learn what is left to send.
//! Every failure is met the same way: with new producers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use jobgraph_engine::sink::{Begin, Commit, Run};

use super::Target;
use super::commit_log::{CommitLog, Entry};
use super::producer::{Failure, Outgoing, Producer};
use super::writer::PendingRecords;
use crate::KafkaError;

/// Small enough to be sent well within the transaction timeout.
const TRANSACTION_BYTES: usize = 32 << 20;
const TIMEOUT: &str = "transaction.timeout.ms";
/// For the one transaction of a batch job. It is the most that brokers allow by default.
const BATCH_TIMEOUT_MS: &str = "900000";
const MAX_RETRY_PAUSE_MS: u64 = 500;

pub(super) struct Committer {
    target: Target,
    log: CommitLog,
    /// Those that have fenced their id, and seen all of the log before that.
    producers: BTreeMap<u32, Producer>,
    /// When the present call began, or last committed something.
    last_progress: Instant,
}

/// The records of one transaction, and what the log is to say after it.
#[derive(Default)]
struct Transaction<'p> {
    records: Vec<&'p Outgoing>,
    bytes: usize,
    counts: BTreeMap<u64, u64>,
}

impl Committer {
    pub(super) fn new(target: Target) -> Self {
        Committer {
            log: CommitLog::new(&target.kafka, format!("jobgraph-{}", target.name)),
            target,
            producers: BTreeMap::new(),
            last_progress: Instant::now(),
        }
    }

    /// Makes this run the only one that may write.
    pub(super) fn take_over(&mut self, begin: &Begin) -> Result<(), KafkaError> {
        if !begin.has_checkpoints() && self.target.kafka.setting(TIMEOUT).is_none() {
            self.target.kafka = self.target.kafka.clone().set(TIMEOUT, BATCH_TIMEOUT_MS);
        }
        self.log.create()?;
        self.retrying(|this| {
            // A job that is refused must not disturb the one that runs.
            this.log.read(None)?;
            this.check_may_begin(begin)?;
            this.producers.clear();
            let known = BTreeSet::from_iter(this.log.producers().into_iter().chain([0]));
            this.start(&known, None)?;
            this.check_may_begin(begin)?;
            let owner = (Entry::Owner, begin.run().id());
            let entries = [(Entry::FirstRun, begin.run().first_id()), owner];
            this.log.commit(&this.producers[&0], &entries, || Ok(()))?;
            // A producer that starts from here on sees the new owner. Those before it are fenced.
            this.log.read(Some(owner))?;
            for number in this
                .log
                .producers()
                .into_iter()
                .filter(|&number| number != 0)
            {
                this.fenced(number)?;
            }
            this.producers
                .retain(|&number, _| number == 0 && !begin.is_remote());
            Ok(())
        })
    }

    pub(super) fn commit(
        &mut self,
        pending: &[PendingRecords],
        commit: &Commit,
    ) -> Result<(), KafkaError> {
        if commit.is_before_begin() && !self.log.exists()? {
            let Target { topic, name, .. } = &self.target;
            // It may be another cluster's, where a savepoint's output has been committed.
            if commit.is_from_savepoint() {
                tracing::warn!(
                    "the savepoint's output for `{topic}` is not sent, as there is no `jobgraph-{name}`"
                );
                return Ok(());
            }
            self.log.create()?;
        }
        let numbers = BTreeSet::from_iter(pending.iter().map(|each| each.producer));
        self.retrying(|this| {
            if commit.is_before_begin() {
                this.log.read(None)?;
                this.check_is_heir(commit.run())?;
                // A transaction that a killed process has left open would hide the rest of the log.
                this.start(
                    &numbers
                        .iter()
                        .copied()
                        .chain(this.log.producers())
                        .collect(),
                    None,
                )?;
            }
            this.start(&numbers, Some(commit.run().id()))?;
            numbers.iter().try_for_each(|&number| {
                let own = pending.iter().filter(|each| each.producer == number);
                this.send(number, own, commit)
            })
        })
    }

    fn retrying(
        &mut self,
        work: impl Fn(&mut Self) -> Result<(), Failure>,
    ) -> Result<(), KafkaError> {
        self.last_progress = Instant::now();
        while let Err(Failure { error, may_pass }) = work(self) {
            self.producers.clear();
            if !may_pass || self.last_progress.elapsed() > self.target.kafka.timeout {
                return Err(error);
            }
            tracing::warn!("{error}; trying again");
            // Random, so that two processes do not keep fencing each other.
            std::thread::sleep(Duration::from_millis(fastrand::u64(..MAX_RETRY_PAUSE_MS)));
        }
        Ok(())
    }

    /// Starts the producers that are missing, unless another than `run` owns the sink.
    fn start(&mut self, numbers: &BTreeSet<u32>, run: Option<u64>) -> Result<(), Failure> {
        let missing = numbers
            .iter()
            .filter(|number| !self.producers.contains_key(number));
        let missing = Vec::from_iter(missing.copied());
        if missing.is_empty() {
            return Ok(());
        }
        if run.is_some() {
            // The run's own entry may not show yet, and then the check below decides.
            let was_owner = self.log.get(Entry::Owner) == run;
            self.log.read(None)?;
            self.check_is_owner(run.filter(|_| was_owner))?;
        }
        let mut mark = None;
        for number in missing {
            let producer = self.fenced(number)?;
            let started = *mark.insert((Entry::Producer(number), fastrand::u64(..)));
            self.log.commit(&producer, &[started], || Ok(()))?;
            self.producers.insert(number, producer);
        }
        self.log.read(mark)?;
        Ok(self.check_is_owner(run)?)
    }

    fn fenced(&self, number: u32) -> Result<Producer, Failure> {
        let id = format!("jobgraph-{}-{number}", self.target.name);
        let producer = Producer::new(&self.target.kafka, Some(&id))?;
        producer.fence().map(|()| producer)
    }

    fn send<'p>(
        &mut self,
        producer: u32,
        pending: impl Iterator<Item = &'p PendingRecords>,
        commit: &Commit,
    ) -> Result<(), Failure> {
        let mut transaction = Transaction::default();
        for each in pending {
            let committed = self.log.get(Entry::Writer(each.writer)).unwrap_or(0);
            let numbered = (each.first + 1..).zip(&each.records);
            for (count, record) in numbered.skip_while(|(count, _)| *count <= committed) {
                transaction.records.push(record);
                transaction.bytes += record.size();
                transaction.counts.insert(each.writer, count);
                // Without checkpoints nothing would finish a commit that has failed halfway.
                if transaction.bytes >= TRANSACTION_BYTES && commit.checkpoint().is_some() {
                    self.complete(producer, std::mem::take(&mut transaction), commit)?;
                }
            }
        }
        self.complete(producer, transaction, commit)?;
        if commit.checkpoint().is_none() {
            self.wait_until_visible(producer);
        }
        Ok(())
    }

    /// Kafka confirms a commit before consumers can see it, but lets no next transaction begin until they
    /// can. The job that follows a batch job may read its output at once.
    fn wait_until_visible(&mut self, number: u32) {
        let unchanged = Entry::Producer(number);
        let entries = Vec::from_iter(self.log.get(unchanged).map(|mark| (unchanged, mark)));
        // The records are committed, so this must not fail the job.
        if let Err(Failure { error, .. }) =
            self.log
                .commit(&self.producers[&number], &entries, || Ok(()))
        {
            tracing::warn!("the output is committed, but may not show yet: {error}");
            self.producers.remove(&number);
        }
    }

    fn complete(
        &mut self,
        producer: u32,
        transaction: Transaction<'_>,
        commit: &Commit,
    ) -> Result<(), Failure> {
        if transaction.records.is_empty() {
            return Ok(());
        }
        let counts = transaction.counts.iter();
        let mut entries =
            Vec::from_iter(counts.map(|(&writer, &count)| (Entry::Writer(writer), count)));
        if commit.checkpoint().is_some() && self.log.get(Entry::Checkpointed).is_none() {
            entries.push((Entry::Checkpointed, 1));
        }
        let (producer, topic) = (&self.producers[&producer], &self.target.topic);
        let mut records = transaction.records.into_iter();
        let send = || records.try_for_each(|record| producer.send(topic, record));
        self.log.commit(producer, &entries, send)?;
        self.last_progress = Instant::now();
        Ok(())
    }

    /// A run that was taken over must not take the sink back when it is restarted.
    fn check_is_heir(&self, run: Run) -> Result<(), KafkaError> {
        let (name, first) = (self.target.name.clone(), self.log.get(Entry::FirstRun));
        match run.first_id() != run.id() && first.is_some_and(|first| first != run.first_id()) {
            true => Err(KafkaError::TakenOver { name }),
            false => Ok(()),
        }
    }

    fn check_may_begin(&self, begin: &Begin) -> Result<(), KafkaError> {
        self.check_is_heir(begin.run())?;
        let name = self.target.name.clone();
        match begin.restored_checkpoint().is_none() && self.log.get(Entry::Checkpointed).is_some() {
            true => Err(KafkaError::OtherJob { name }),
            false => Ok(()),
        }
    }

    fn check_is_owner(&self, run: Option<u64>) -> Result<(), KafkaError> {
        let name = self.target.name.clone();
        match run.is_some() && self.log.get(Entry::Owner) != run {
            true => Err(KafkaError::TakenOver { name }),
            false => Ok(()),
        }
    }
}
