//! What the engine asks of a record: that it can be measured, and written and read back faithfully.

mod block;
mod codec;
mod format;
mod routing;
mod walk;

use std::hash::Hash;
use std::mem::needs_drop;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use block::{Block, BlockWriter, Check, Cursor, KeysToo, Values};
pub(crate) use codec::Codec;
pub(crate) use format::{Format, decode, encode_checked, encode_key};
pub(crate) use routing::{hashes_of, routing_hash, subpartition_of};

/// A value that can cross an edge, be spilled, or be kept in a checkpoint.
///
/// Any serde type will do if it reads back as it was written, up to 10,000 levels deep. One that
/// needs a self-describing format, as `flatten`, `untagged` or `serde_json::Value` do, is larger and
/// slower to encode. One that reads back differently fails the job with
/// [`Cause::Encoding`](crate::Cause::Encoding) the first time that it is encoded.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross an edge or be stored",
    label = "this needs to send or store `{Self}`",
    note = "a record owns its data and has `#[derive(Serialize, Deserialize)]`"
)]
pub trait Record: Serialize + DeserializeOwned + Send + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + for<'input> RecordThatOwnsItsData<'input> + Send + 'static> Record for T {}

/// A borrowed record fails only by its lifetime. rustc's message then cannot be reworded, but it
/// names this trait.
pub trait RecordThatOwnsItsData<'input>: Deserialize<'input> {}

#[diagnostic::do_not_recommend]
impl<'input, T: Deserialize<'input>> RecordThatOwnsItsData<'input> for T {}

/// A [`Record`] that others can be grouped by. Its `Hash` and `Eq` must depend only on what it
/// serializes; otherwise the job fails where a key is encoded.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key",
    label = "the key is `{Self}`",
    note = "a key owns its data and has `#[derive(Hash, PartialEq, Eq, Serialize, Deserialize)]`"
)]
pub trait Key: Record + Hash + Eq {}

#[diagnostic::do_not_recommend]
impl<T: Record + Hash + Eq> Key for T {}

/// How many [small](is_small) records share one indirect call.
pub(crate) const BUNDLE_RECORDS: usize = 128;

/// Whether records are small and own nothing, so that passing them in bundles is faster.
pub(crate) const fn is_small<T>() -> bool {
    !needs_drop::<T>() && size_of::<T>() <= 64
}

/// An estimate of the heap memory that `value` owns.
#[inline]
pub(crate) fn heap_bytes<T: Serialize>(value: &T) -> usize {
    if needs_drop::<T>() {
        walk::heap_bytes(value)
    } else {
        0
    }
}

/// An estimate of all the memory that `value` takes. Never zero, so that buffers fill up.
#[inline]
pub(crate) fn footprint<T: Serialize>(value: &T) -> usize {
    size_of::<T>().max(1) + heap_bytes(value)
}
