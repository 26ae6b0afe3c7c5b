//! librdkafka's clients, as both the source and the sink use them.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext};
use rdkafka::error::{KafkaError as RawError, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::{ClientContext, Message as _};

use crate::{Kafka, KafkaError, lock};

/// A wrong address should not take the whole timeout to show.
pub(crate) const FIRST_CONTACT: Duration = Duration::from_secs(10);
/// How often a request that waits for a broker looks for the reason.
const ATTEMPT: Duration = Duration::from_secs(1);

pub(crate) type Consumer = BaseConsumer<Context>;

/// Hears what librdkafka has to say between calls.
pub(crate) struct Context {
    pub(crate) kafka: Kafka,
    /// Why a broker was last out of reach. A request itself only says that it has timed out.
    last_error: Mutex<Option<String>>,
    has_logged: AtomicBool,
    /// Of the first record that a producer has given up.
    pub(crate) failed_delivery: Mutex<Option<(String, RawError)>>,
}

impl Context {
    pub(crate) fn new(kafka: &Kafka) -> Self {
        Context {
            kafka: kafka.clone(),
            last_error: Mutex::default(),
            has_logged: AtomicBool::default(),
            failed_delivery: Mutex::default(),
        }
    }

    pub(crate) fn failure(&self, action: String, error: &RawError) -> KafkaError {
        let last_error = lock(&self.last_error).take();
        match last_error.filter(|_| is_outage(error) || is_denial(error)) {
            Some(reason) => self.kafka.failure(action, reason),
            None => self.kafka.failure(action, error),
        }
    }
}

impl ClientContext for Context {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        self.has_logged.store(true, Relaxed);
        tracing::debug!(facility, "{}", self.kafka.without_secrets(message));
    }

    fn error(&self, error: RawError, reason: &str) {
        if !matches!(
            error.rdkafka_error_code(),
            Some(Code::AllBrokersDown | Code::PartitionEOF)
        ) {
            tracing::warn!("Kafka: {}", self.kafka.without_secrets(reason));
            *lock(&self.last_error) = Some(reason.to_owned());
        }
    }
}

impl ConsumerContext for Context {}

impl ProducerContext for Context {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        if let Err((error, record)) = result {
            let failure = || (record.topic().to_owned(), error.clone());
            lock(&self.failed_delivery).get_or_insert_with(failure);
        }
    }
}

/// A consumer that is given its partitions, and never joins its group or commits by itself.
pub(crate) fn consumer(kafka: &Kafka, fixed: &[(&str, &str)]) -> Result<Consumer, KafkaError> {
    let defaults = [
        // librdkafka assigns no partition without one.
        ("group.id", "jobgraph"),
        ("auto.offset.reset", "error"),
        ("isolation.level", "read_committed"),
        // The default pauses a partition for a second whenever its queue is full.
        ("fetch.queue.backoff.ms", "10"),
        ("queued.max.messages.kbytes", "16384"),
    ];
    let always = [
        ("allow.auto.create.topics", "false"),
        ("enable.auto.commit", "false"),
        ("enable.partition.eof", "true"),
        ("group.protocol", "classic"),
    ];
    let config = kafka.config(&defaults, &[&always, fixed].concat())?;
    let consumer = config.create_with_context(Context::new(kafka));
    consumer.map_err(|error| kafka.refusal(error))
}

/// Serves a consumer's own queue, and fails if it is not let in. Records come through other queues.
pub(crate) fn serve(consumer: &Consumer) -> Result<(), RawError> {
    loop {
        match consumer.poll(Duration::ZERO) {
            Some(Err(error)) if is_harmless(&error) => {}
            Some(Err(error)) => return Err(error),
            Some(Ok(_)) => return Err(RawError::MessageConsumption(Code::State)),
            // A poll that serves only a log message also gives `None`.
            None if consumer.context().has_logged.swap(false, Relaxed) => {}
            None => return Ok(()),
        }
    }
}

/// Repeats a request, given its timeout, while the brokers are out of reach.
pub(crate) fn request<T>(
    consumer: &Consumer,
    timeout: Duration,
    action: impl Fn() -> String,
    mut send: impl FnMut(Duration) -> Result<T, RawError>,
) -> Result<T, KafkaError> {
    let (start, mut attempt) = (Instant::now(), ATTEMPT);
    loop {
        let error = match send(attempt.min(timeout)) {
            Ok(answer) => return Ok(answer),
            Err(error) => serve(consumer).err().unwrap_or(error),
        };
        if !is_outage(&error) || start.elapsed() >= timeout {
            return Err(consumer.context().failure(action(), &error));
        }
        std::thread::sleep(Duration::from_millis(50));
        attempt = (attempt * 2)
            .min(timeout.saturating_sub(start.elapsed()))
            .max(ATTEMPT);
    }
}

/// The partitions of a topic.
pub(crate) fn partitions(
    consumer: &Consumer,
    topic: &str,
    timeout: Duration,
) -> Result<Vec<i32>, KafkaError> {
    let action = || format!("look up the topic `{topic}`");
    let found = request(consumer, timeout, action, |timeout| {
        let metadata = consumer.fetch_metadata(Some(topic), timeout)?;
        let Some(topic) = metadata.topics().first() else {
            return Ok(None);
        };
        match topic.error().map(Code::from) {
            Some(Code::UnknownTopicOrPartition) => Ok(None),
            Some(code) => Err(RawError::MetadataFetch(code)),
            None => Ok(Some(Vec::from_iter(
                topic.partitions().iter().map(|each| each.id()),
            ))),
        }
    })?;
    let mut partitions = found.ok_or_else(|| KafkaError::NoTopic {
        topic: topic.to_owned(),
    })?;
    partitions.sort_unstable();
    Ok(partitions)
}

/// Whether the error passes once the brokers are back, or have chosen their leaders.
pub(crate) fn is_outage(error: &RawError) -> bool {
    matches!(
        error.rdkafka_error_code(),
        Some(
            Code::AllBrokersDown
                | Code::BrokerNotAvailable
                | Code::BrokerTransportFailure
                | Code::CoordinatorLoadInProgress
                | Code::CoordinatorNotAvailable
                | Code::LeaderNotAvailable
                | Code::NetworkException
                | Code::NotCoordinator
                | Code::NotLeaderForPartition
                | Code::OperationTimedOut
                | Code::RequestTimedOut
                | Code::Resolve
                | Code::TimedOutQueue
                | Code::WaitingForCoordinator
        )
    )
}

/// Whether a consumer can go on reading. It looks for its group even if it has no use for one.
pub(crate) fn is_harmless(error: &RawError) -> bool {
    is_outage(error) || error.rdkafka_error_code() == Some(Code::GroupAuthorizationFailed)
}

/// Whether the brokers do not let this client do that.
pub(crate) fn is_denial(error: &RawError) -> bool {
    matches!(
        error.rdkafka_error_code(),
        Some(
            Code::Authentication
                | Code::ClusterAuthorizationFailed
                | Code::SSL
                | Code::SaslAuthenticationFailed
                | Code::TopicAuthorizationFailed
                | Code::TransactionalIdAuthorizationFailed
        )
    )
}
