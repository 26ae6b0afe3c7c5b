//! Where partitions start and end, and the offsets of the group.

use std::time::Duration;

use rdkafka::consumer::{CommitMode, Consumer as _};
use rdkafka::error::KafkaError as RawError;
use rdkafka::{Offset, TopicPartitionList};

use super::{PartitionOffset, Start};
use crate::KafkaError;
use crate::client::{self, Consumer};

/// Each split gets a number as its offset, so that a restart before the first checkpoint skips nothing.
pub(super) fn splits(
    consumer: &Consumer,
    partitions: &[(&str, i32)],
    start: Start,
    has_end: bool,
) -> Result<Vec<PartitionOffset>, KafkaError> {
    if partitions.is_empty() {
        return Ok(Vec::new());
    }
    // The request takes a time, or one of two numbers that stand for the start and the end.
    let at = |time| ask(consumer, partitions, time, Consumer::offsets_for_times);
    let (earliest, latest) = (at(Offset::Beginning)?, at(Offset::End)?);
    let (wanted, otherwise) = match start {
        Start::Earliest => (earliest.clone(), &earliest),
        Start::Latest => (latest.clone(), &latest),
        // To Kafka, a negative time names one end of the partition.
        Start::Timestamp(time) => (at(Offset::Offset(time.max(0)))?, &latest),
        Start::GroupOffsets => {
            let stored = ask(
                consumer,
                partitions,
                Offset::Invalid,
                Consumer::committed_offsets,
            );
            (stored?, &earliest)
        }
    };
    let splits = partitions.iter().enumerate();
    let splits = splits.map(|(index, &(topic, partition))| PartitionOffset {
        topic: topic.to_owned(),
        partition,
        offset: wanted[index].or(otherwise[index]).unwrap_or(0),
        end: has_end.then(|| latest[index].unwrap_or(0)),
    });
    Ok(splits.collect())
}

/// An offset for each partition, if the brokers have one.
fn ask(
    consumer: &Consumer,
    partitions: &[(&str, i32)],
    question: Offset,
    send: impl Fn(&Consumer, TopicPartitionList, Duration) -> Result<TopicPartitionList, RawError>,
) -> Result<Vec<Option<i64>>, KafkaError> {
    let action = || format!("look up the offsets of `{}`", partitions[0].0);
    client::request(
        consumer,
        consumer.context().kafka.timeout,
        action,
        |timeout| {
            let mut list = TopicPartitionList::new();
            for &(topic, partition) in partitions {
                list.add_partition_offset(topic, partition, question)?;
            }
            let answers = send(consumer, list, timeout)?;
            let offsets = partitions.iter().map(|&(topic, partition)| {
                let answer = answers.find_partition(topic, partition);
                let offset = answer.map(|answer| answer.error().map(|()| answer.offset()));
                Ok(offset.transpose()?.and_then(number))
            });
            offsets.collect()
        },
    )
}

pub(super) fn number(offset: Offset) -> Option<i64> {
    match offset {
        Offset::Offset(number) => Some(number),
        _ => None,
    }
}

pub(super) fn list_of(positions: &[PartitionOffset]) -> Result<TopicPartitionList, RawError> {
    let mut list = TopicPartitionList::new();
    for each in positions {
        list.add_partition_offset(&each.topic, each.partition, Offset::Offset(each.offset))?;
    }
    Ok(list)
}

pub(super) fn commit(consumer: &Consumer, positions: &[PartitionOffset]) -> Result<(), KafkaError> {
    _ = client::serve(consumer);
    let committed = list_of(positions).and_then(|list| consumer.commit(&list, CommitMode::Sync));
    let action = "commit offsets to the group".to_owned();
    committed.map_err(|error| consumer.context().failure(action, &error))
}
