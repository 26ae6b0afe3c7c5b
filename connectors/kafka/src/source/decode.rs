//! From librdkafka's messages to the job's records.

use rdkafka::Message as _;
use rdkafka::message::{BorrowedMessage, Headers as _};
use serde::de::DeserializeOwned;

use crate::{BadValue, Bytes, ConsumerRecord};

type Decode<V> = fn(Option<&[u8]>) -> Result<V, String>;

pub(super) struct Decoder<V, R> {
    value: Decode<V>,
    good: fn(ConsumerRecord<V>) -> R,
    /// Without it, a bad value fails the job.
    bad: Option<fn(BadValue) -> R>,
}

impl<V, R> Clone for Decoder<V, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V, R> Copy for Decoder<V, R> {}

impl<V> Decoder<V, ConsumerRecord<V>> {
    pub(super) fn new(value: Decode<V>) -> Self {
        Decoder {
            value,
            good: |record| record,
            bad: None,
        }
    }

    pub(super) fn keeping_bad_records(self) -> Decoder<V, Result<ConsumerRecord<V>, BadValue>> {
        Decoder {
            value: self.value,
            good: Ok,
            bad: Some(Err),
        }
    }
}

impl<V, R> Decoder<V, R> {
    pub(super) fn decode(
        &self,
        topic: &str,
        message: &BorrowedMessage<'_>,
    ) -> Result<R, Box<BadValue>> {
        let reason = match (self.value)(message.payload()) {
            Ok(value) => return Ok((self.good)(record(topic, message, value))),
            Err(reason) => reason,
        };
        let record = record(topic, message, message.payload().map(<[u8]>::to_vec));
        let bad = BadValue { record, reason };
        match self.bad {
            Some(keep) => Ok(keep(bad)),
            None => Err(Box::new(bad)),
        }
    }
}

fn record<V>(topic: &str, message: &BorrowedMessage<'_>, value: V) -> ConsumerRecord<V> {
    let headers = message.headers().into_iter().flat_map(|all| all.iter());
    let headers = headers.map(|header| (header.key.to_owned(), header.value.map(<[u8]>::to_vec)));
    ConsumerRecord {
        topic: topic.to_owned(),
        partition: message.partition(),
        offset: message.offset(),
        timestamp: message.timestamp().to_millis().unwrap_or(-1),
        key: message.key().map(<[u8]>::to_vec),
        value,
        headers: headers.collect(),
    }
}

pub(super) fn bytes(value: Option<&[u8]>) -> Result<Bytes, String> {
    Ok(value.map(<[u8]>::to_vec))
}

pub(super) fn text(value: Option<&[u8]>) -> Result<String, String> {
    let text = str::from_utf8(value.ok_or("the record is a tombstone, and has no value")?);
    Ok(text.map_err(|_| "the value is not UTF-8")?.to_owned())
}

pub(super) fn json<T: DeserializeOwned>(value: Option<&[u8]>) -> Result<T, String> {
    let value = value.unwrap_or(b"null");
    let value = value.strip_prefix("\u{feff}".as_bytes()).unwrap_or(value);
    serde_json::from_slice(value).map_err(|error| {
        // Tracking the path costs time, so only a bad value is read that way.
        let mut again = serde_json::Deserializer::from_slice(value);
        match serde_path_to_error::deserialize::<_, T>(&mut again) {
            Err(tracked) if error.is_data() && tracked.path().iter().len() > 0 => {
                format!("field `{}`: {error}", tracked.path())
            }
            _ => error.to_string(),
        }
    })
}
