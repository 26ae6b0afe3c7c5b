//! What can go wrong with Kafka.

use std::fmt;

use crate::BadValue;

/// Why a Kafka source or sink has failed. It holds no secret of the client's settings.
///
/// Get it from a job's error with `error.cause().and_then(|cause| cause.downcast_ref::<KafkaError>())`.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum KafkaError {
    /// librdkafka does not take a setting.
    #[error("the Kafka setting `{name}` is refused: {reason}")]
    #[non_exhaustive]
    Setting {
        /// The setting.
        name: String,
        /// What librdkafka says, without the value.
        reason: String,
    },
    /// A request has failed, or had no answer within the timeout.
    #[error("cannot {action}: {reason}")]
    #[non_exhaustive]
    Request {
        /// What was tried.
        action: String,
        /// What the broker or librdkafka says.
        reason: String,
    },
    /// The topic does not exist.
    #[error("there is no topic `{topic}`; create it first")]
    #[non_exhaustive]
    NoTopic {
        /// Its name.
        topic: String,
    },
    /// The next record to read is gone.
    #[error(
        "partition {partition} of `{topic}` no longer has offset {offset}: retention has removed it, or the \
         topic is a new one; to go on without those records, set `auto.offset.reset` to `earliest`"
    )]
    #[non_exhaustive]
    OffsetRemoved {
        /// The topic.
        topic: String,
        /// The partition.
        partition: i32,
        /// Where the job was to go on.
        offset: i64,
    },
    /// A value does not fit its type.
    #[error("{0}")]
    Value(Box<BadValue>),
    /// A record is larger than the producer's `message.max.bytes`.
    #[error(
        "a record for `{topic}` takes about {bytes} bytes, and `message.max.bytes` is {limit}; raise that \
         and the topic's `max.message.bytes`"
    )]
    #[non_exhaustive]
    TooLarge {
        /// The topic.
        topic: String,
        /// The record's size.
        bytes: usize,
        /// The setting.
        limit: usize,
    },
    /// A job that starts afresh would repeat the output of an earlier one.
    #[error(
        "another job has written as the Kafka sink `{name}`; resume that job from its checkpoints, or give \
         this sink another `name`"
    )]
    #[non_exhaustive]
    OtherJob {
        /// The sink's name.
        name: String,
    },
    /// Another copy of the job has started, and this one may write no more.
    #[error(
        "another run has taken over the Kafka sink `{name}`; to take it back, `restore` a savepoint or a checkpoint"
    )]
    #[non_exhaustive]
    TakenOver {
        /// The sink's name.
        name: String,
    },
    /// The source or sink cannot work as it is set up. The message says what to change.
    #[error("{0}")]
    Refused(String),
}

impl fmt::Debug for KafkaError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
