//! From librdkafka's messages to the job's records.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rdkafka::Message as _;
use rdkafka::message::{BorrowedMessage, Headers as _};
use serde::de::DeserializeOwned;

use crate::{BadValue, ConsumerRecord, Payload};

/// A field and a reason.
type Fault = (Option<String>, String);
type Decode<V> = fn(Option<&[u8]>) -> Result<V, Fault>;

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
        let (headers, has_all) = headers_of(message);
        let value = match has_all {
            true => (self.value)(message.payload()),
            false => Err(fault("the name of a header is not UTF-8")),
        };
        let (field, reason) = match value {
            Ok(value) => return Ok((self.good)(record(topic, message, value, headers))),
            Err(fault) => fault,
        };
        let record = record(
            topic,
            message,
            message.payload().map(<[u8]>::to_vec),
            headers,
        );
        let bad = BadValue {
            record,
            field,
            reason,
        };
        match self.bad {
            Some(keep) => Ok(keep(bad)),
            None => Err(Box::new(bad)),
        }
    }
}

fn record<V>(
    topic: &str,
    message: &BorrowedMessage<'_>,
    value: V,
    headers: Vec<(String, Payload)>,
) -> ConsumerRecord<V> {
    ConsumerRecord {
        topic: topic.to_owned(),
        partition: message.partition(),
        offset: message.offset(),
        timestamp: message.timestamp().to_millis().unwrap_or(-1),
        key: message.key().map(<[u8]>::to_vec),
        value,
        headers,
    }
}

/// Also says whether that is all. `rdkafka` panics at a name that is not UTF-8, and brokers take those.
fn headers_of(message: &BorrowedMessage<'_>) -> (Vec<(String, Payload)>, bool) {
    let Some(all) = message.headers() else {
        return (Vec::new(), true);
    };
    let read = |index| catch_unwind(AssertUnwindSafe(|| all.get(index))).ok();
    let headers = (0..all.count()).filter_map(read);
    let headers = headers.map(|header| (header.key.to_owned(), header.value.map(<[u8]>::to_vec)));
    let headers = Vec::from_iter(headers);
    let has_all = headers.len() == all.count();
    (headers, has_all)
}

fn fault(reason: impl ToString) -> Fault {
    (None, reason.to_string())
}

pub(super) fn bytes(value: Option<&[u8]>) -> Result<Payload, Fault> {
    Ok(value.map(<[u8]>::to_vec))
}

pub(super) fn text(value: Option<&[u8]>) -> Result<String, Fault> {
    let value = value.ok_or_else(|| fault("the record is a tombstone, and has no value"))?;
    String::from_utf8(value.to_vec()).map_err(|_| fault("the value is not UTF-8"))
}

pub(super) fn json<T: DeserializeOwned>(value: Option<&[u8]>) -> Result<T, Fault> {
    let value = value.unwrap_or(b"null");
    let value = value.strip_prefix("\u{feff}".as_bytes()).unwrap_or(value);
    serde_json::from_slice(value).map_err(|error| {
        // Tracking the path costs time, so only a bad value is read that way.
        let mut again = serde_json::Deserializer::from_slice(value);
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut again).err();
        let tracked = tracked.filter(|tracked| error.is_data() && tracked.path().iter().len() > 0);
        (
            tracked.map(|tracked| tracked.path().to_string()),
            error.to_string(),
        )
    })
}
