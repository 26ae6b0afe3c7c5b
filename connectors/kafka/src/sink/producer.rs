//! A producer whose every failure comes to light.

use std::time::Duration;

use rdkafka::error::{KafkaError as RawError, RDKafkaErrorCode as Code};
use rdkafka::message::Header;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer as _};
use serde::{Deserialize, Serialize};

use crate::client::{self, Context};
use crate::{Kafka, KafkaError, Payload, lock};

/// The most that Kafka's format adds to a lone record, and to each of its headers.
const RECORD_OVERHEAD: usize = 128;
const HEADER_OVERHEAD: usize = 10;
const POLL: Duration = Duration::from_millis(1);

/// An encoded record. Checkpoints store it, so it must not change.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outgoing {
    #[serde(with = "serde_bytes")]
    pub(super) key: Payload,
    #[serde(with = "serde_bytes")]
    pub(super) value: Payload,
    pub(super) timestamp: Option<i64>,
    pub(super) partition: Option<i32>,
    pub(super) headers: Vec<(String, Payload)>,
}

impl Outgoing {
    pub(super) fn size(&self) -> usize {
        let parts = self.key.iter().chain(&self.value).map(Vec::len);
        let headers = self.headers.iter();
        let headers = headers
            .map(|(name, value)| name.len() + value.as_ref().map_or(0, Vec::len) + HEADER_OVERHEAD);
        RECORD_OVERHEAD + parts.chain(headers).sum::<usize>()
    }
}

/// An error, and whether a new producer might succeed.
pub(super) struct Failure {
    pub(super) error: KafkaError,
    pub(super) may_pass: bool,
}

impl From<KafkaError> for Failure {
    fn from(error: KafkaError) -> Self {
        let may_pass = false;
        Failure { error, may_pass }
    }
}

pub(super) struct Producer {
    raw: BaseProducer<Context>,
    timeout: Duration,
}

impl Producer {
    /// With a transactional id, call [`fence`](Self::fence) next.
    pub(super) fn new(kafka: &Kafka, transactional_id: Option<&str>) -> Result<Self, KafkaError> {
        let milliseconds = kafka.timeout.as_millis().to_string();
        let mut defaults = vec![("partitioner", "murmur2_random")];
        let mut fixed = vec![
            ("enable.idempotence", "true"),
            ("allow.auto.create.topics", "false"),
        ];
        match transactional_id {
            Some(id) => fixed.push(("transactional.id", id)),
            None => defaults.push(("message.timeout.ms", &milliseconds)),
        }
        let raw = kafka
            .config(&defaults, &fixed)?
            .create_with_context(Context::new(kafka));
        Ok(Producer {
            raw: raw.map_err(|error| kafka.refusal(error))?,
            timeout: kafka.timeout,
        })
    }

    /// Shuts out every earlier producer with this id, and settles its transaction.
    pub(super) fn fence(&self) -> Result<(), Failure> {
        let fenced = self.raw.init_transactions(self.timeout);
        fenced.map_err(|error| self.failure("start transactions".to_owned(), &error))
    }

    /// Commits all that `send` sends, or none of it. After a failure, the producer is of no more use.
    pub(super) fn transaction(
        &self,
        send: impl FnOnce() -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let failure = |error| self.failure("commit a transaction".to_owned(), &error);
        self.raw.begin_transaction().map_err(failure)?;
        send().and_then(|()| self.flush())?;
        self.raw.commit_transaction(self.timeout).map_err(failure)
    }

    pub(super) fn send(&self, topic: &str, outgoing: &Outgoing) -> Result<(), Failure> {
        let mut record = BaseRecord::<[u8], [u8]>::to(topic);
        (record.key, record.payload) = (outgoing.key.as_deref(), outgoing.value.as_deref());
        (record.partition, record.timestamp) = (outgoing.partition, outgoing.timestamp);
        for (key, value) in &outgoing.headers {
            let (headers, value) = (record.headers.unwrap_or_default(), value.as_ref());
            record.headers = Some(headers.insert(Header { key, value }));
        }
        loop {
            match self.raw.send(record) {
                Ok(()) => return Ok(()),
                Err((RawError::MessageProduction(Code::QueueFull), unsent)) => record = unsent,
                Err((error, _)) => {
                    // A record that has failed earlier says more.
                    self.serve()?;
                    return Err(self.failure(format!("write to `{topic}`"), &error));
                }
            }
            self.wait(POLL)?;
        }
    }

    /// Takes in the brokers' answers so far.
    pub(super) fn serve(&self) -> Result<(), Failure> {
        self.wait(Duration::ZERO)
    }

    /// Waits until each record is written, or has passed its `message.timeout.ms`.
    pub(super) fn flush(&self) -> Result<(), Failure> {
        while self.raw.in_flight_count() > 0 {
            self.wait(POLL)?;
        }
        self.serve()
    }

    fn wait(&self, time: Duration) -> Result<(), Failure> {
        self.raw.poll(time);
        let failed = lock(&self.raw.context().failed_delivery).clone();
        failed.map_or(Ok(()), |(topic, error)| {
            Err(self.failure(format!("write to `{topic}`"), &error))
        })
    }

    fn failure(&self, action: String, error: &RawError) -> Failure {
        let is_refused = matches!(
            error.rdkafka_error_code(),
            Some(Code::InvalidRecord | Code::InvalidTimestamp | Code::MessageSizeTooLarge)
        );
        let context = self.raw.context();
        // The limit is for a whole batch, and librdkafka never splits one.
        let advice = "raise the topic's `max.message.bytes`, or lower the setting `batch.size`";
        Failure {
            error: match error.rdkafka_error_code() {
                Some(Code::MessageSizeTooLarge) => {
                    context.kafka.failure(action, format!("{error}; {advice}"))
                }
                _ => context.failure(action, error),
            },
            may_pass: !is_refused && !client::is_denial(error),
        }
    }
}
