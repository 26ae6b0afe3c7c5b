//! Results that one job keeps for later ones.

#[cfg(feature = "remote")]
mod folder;
mod part;
mod read;
mod write;

use std::marker::PhantomData;
use std::sync::Arc;

#[cfg(feature = "remote")]
pub(crate) use folder::remove_with;
use part::Part;
pub use read::{CacheReading, read_cache};

use crate::base::{Codec, Key, Record, routing_hash};
use crate::stream::{Broadcast, Distribution, Keyed, Unkeyed};

/// The records that [`Stream::cache`](crate::stream::Stream::cache) has kept, which later jobs can
/// [read](read_cache) any number of times. `D` is how they were spread, and stays so.
///
/// Clones share the records, and dropping the last frees their memory and files.
pub struct Cache<T, D = Unkeyed> {
    /// One for each subtask that wrote it.
    parts: Arc<[Part]>,
    layout: Layout<T>,
    distribution: PhantomData<fn() -> D>,
}

impl<T, D> Cache<T, D> {
    /// The number of records.
    pub fn len(&self) -> u64 {
        self.parts.iter().map(|part| part.records).sum()
    }

    /// Whether it has no records.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T, D> Clone for Cache<T, D> {
    fn clone(&self) -> Self {
        Cache {
            parts: self.parts.clone(),
            layout: Layout { ..self.layout },
            distribution: PhantomData,
        }
    }
}

impl<T, D> std::fmt::Debug for Cache<T, D> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut cache = formatter.debug_struct("Cache");
        cache.field("len", &self.len()).finish_non_exhaustive()
    }
}

/// How records are stored, and which subtasks read them.
pub struct Layout<T> {
    codec: Codec<T>,
    readers: Readers<T>,
}

enum Readers<T> {
    AnyOne,
    /// The one that a `hash` edge would send a record of this hash to.
    ByKey(fn(&T) -> u64),
    All,
}

impl<T> Copy for Readers<T> {}

impl<T> Clone for Readers<T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Holds for a stream whose records `T` can be cached.
#[diagnostic::on_unimplemented(
    message = "`{T}` cannot be cached",
    label = "this stores `{T}`",
    note = "a record owns its data and has `#[derive(Serialize, Deserialize)]`"
)]
pub trait Cacheable<T>: Distribution {
    #[doc(hidden)]
    const LAYOUT: Layout<T>;
}

#[diagnostic::do_not_recommend]
impl<T: Record> Cacheable<T> for Unkeyed {
    const LAYOUT: Layout<T> = Layout {
        codec: Codec::PLAIN,
        readers: Readers::AnyOne,
    };
}

#[diagnostic::do_not_recommend]
impl<K: Key, V: Record> Cacheable<(K, V)> for Keyed {
    const LAYOUT: Layout<(K, V)> = Layout {
        codec: Codec::KEYED,
        readers: Readers::ByKey(|(key, _)| routing_hash(key)),
    };
}

#[diagnostic::do_not_recommend]
impl<T: Record> Cacheable<T> for Broadcast {
    const LAYOUT: Layout<T> = Layout {
        codec: Codec::PLAIN,
        readers: Readers::All,
    };
}
