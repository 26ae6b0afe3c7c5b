//! Reading one partition, through a queue of its own, so that it has its own watermark.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jobgraph_engine::source::{Progress, SplitReader};
use jobgraph_engine::stream::{Emitter, Extent};
use jobgraph_engine::{BoxError, Subtask};
use rdkafka::Message as _;
use rdkafka::consumer::Consumer as _;
use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::error::{KafkaError as RawError, RDKafkaErrorCode as Code};

use super::{KafkaSource, PartitionOffset, offsets};
use crate::client::{self, Consumer, Context};
use crate::{KafkaError, lock};

const MAX_RECORDS_A_READ: u32 = 1024;
/// A read that takes longer holds up checkpoints and the other partitions.
const READ_TIME: Duration = Duration::from_millis(2);
/// How often the consumer's own queue is served. A record wakes the subtask at once.
const SERVING_INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct PartitionReader<'s, V, R, E> {
    source: &'s KafkaSource<V, R, E>,
    queue: PartitionQueue<Context>,
    consumer: Arc<Consumer>,
    position: PartitionOffset,
    records_a_read: u32,
    last_served: Instant,
    last_record: Instant,
}

impl<'s, V, R, E> PartitionReader<'s, V, R, E> {
    pub(super) fn open(
        source: &'s KafkaSource<V, R, E>,
        consumer: Arc<Consumer>,
        position: PartitionOffset,
        subtask: &Subtask,
    ) -> Result<Self, KafkaError> {
        // Split off before the first fetch, so that no record goes to the consumer's own queue.
        let queue = consumer.split_partition_queue(&position.topic, position.partition);
        let topic = position.topic.clone();
        let mut queue = queue.ok_or(KafkaError::NoTopic { topic })?;
        let waker = subtask.waker().clone();
        queue.set_nonempty_callback(move || waker.wake_by_ref());
        let reader = PartitionReader {
            source,
            queue,
            consumer,
            position,
            records_a_read: 1,
            last_served: Instant::now(),
            last_record: Instant::now(),
        };
        let list = offsets::list_of(std::slice::from_ref(&reader.position));
        let assigned = list.and_then(|list| reader.consumer.incremental_assign(&list));
        assigned.map_err(|error| reader.failure(&error))?;
        Ok(reader)
    }

    /// Returns whether there may be more at once.
    fn emit(&mut self, out: &mut Emitter<'_, R>) -> Result<bool, KafkaError> {
        for _ in 0..self.records_a_read {
            match self.queue.poll(Duration::ZERO) {
                Some(Ok(message)) => {
                    let offset = message.offset();
                    if let Some(end) = self.position.end.filter(|&end| offset >= end) {
                        self.position.offset = end;
                        break;
                    }
                    let record = self.source.decoder.decode(&self.position.topic, &message);
                    out.emit(record.map_err(KafkaError::Value)?);
                    self.position.offset = offset + 1;
                }
                Some(Err(RawError::PartitionEOF(_))) => {
                    self.position.offset = self.offset_at_end()?;
                    break;
                }
                Some(Err(error)) if client::is_outage(&error) => {}
                Some(Err(error)) => return Err(self.failure(&error)),
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Transactions end in markers, which take offsets but are no records. A position before one would
    /// show as lag, and as a loss once retention has removed it.
    fn offset_at_end(&self) -> Result<i64, KafkaError> {
        let PartitionOffset {
            topic,
            partition,
            offset,
            end,
        } = &self.position;
        let all = self
            .consumer
            .position()
            .map_err(|error| self.failure(&error))?;
        let own = all.find_partition(topic, *partition);
        let passed = own.and_then(|own| offsets::number(own.offset()));
        Ok(end.or(passed).unwrap_or(*offset))
    }

    fn serve(&mut self) -> Result<(), KafkaError> {
        self.last_served = Instant::now();
        client::serve(&self.consumer).map_err(|error| self.failure(&error))?;
        let timeout = self.source.topics.kafka.timeout;
        match self.position.end.is_some() && self.last_record.elapsed() > timeout {
            true => Err(self.failure(&RawError::MessageConsumption(Code::OperationTimedOut))),
            false => Ok(()),
        }
    }

    fn failure(&self, error: &RawError) -> KafkaError {
        let PartitionOffset {
            topic,
            partition,
            offset,
            ..
        } = self.position.clone();
        match error.rdkafka_error_code() {
            Some(Code::AutoOffsetReset) => KafkaError::OffsetRemoved {
                topic,
                partition,
                offset,
            },
            _ => {
                let action = format!("read partition {partition} of `{topic}`");
                self.consumer.context().failure(action, error)
            }
        }
    }
}

impl<V, R, E: Extent> SplitReader<KafkaSource<V, R, E>> for PartitionReader<'_, V, R, E> {
    fn read(&mut self, out: &mut Emitter<'_, R>) -> Result<Progress, BoxError> {
        if self
            .position
            .end
            .is_some_and(|end| self.position.offset >= end)
        {
            lock(&self.source.topics.finished).push(self.position.clone());
            return Ok(Progress::Done);
        }
        let start = Instant::now();
        let has_more = self.emit(out)?;
        if has_more {
            self.last_record = Instant::now();
            self.records_a_read = match self.last_record - start < READ_TIME {
                true => MAX_RECORDS_A_READ.min(self.records_a_read * 2),
                false => self.records_a_read.div_ceil(2),
            };
        }
        if start.saturating_duration_since(self.last_served) >= SERVING_INTERVAL {
            self.serve()?;
        }
        Ok(match has_more {
            true => Progress::More,
            false => Progress::Idle(SERVING_INTERVAL),
        })
    }

    fn position(&self) -> PartitionOffset {
        self.position.clone()
    }

    fn name(&self) -> Option<String> {
        Some(format!(
            "{}-{}",
            self.position.topic, self.position.partition
        ))
    }
}

/// Fetching must stop before the queue's callback goes.
impl<V, R, E> Drop for PartitionReader<'_, V, R, E> {
    fn drop(&mut self) {
        let list = offsets::list_of(std::slice::from_ref(&self.position));
        _ = list.and_then(|list| self.consumer.incremental_unassign(&list));
    }
}
