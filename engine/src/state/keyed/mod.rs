//! The keyed store: a state for each key, under every keyed operator and join.
//!
//! An operator is a [`KeyedFunction`]. It hands its records to a [`KeyedStore`], which calls the
//! function when the key's state is at hand. That may be at once, after a few more records have
//! gathered, or when a part is read back from disk. Each key sees its records in order. Operators
//! thus know nothing of the budget, files, snapshots or rescaling.
//!
//! States live in a hash table. What exceeds the budget goes to disk in one of two ways: a batch job
//! can wait, and is `partitioned`; a job with snapshots is `logged`, and so is a lookup's table.

mod access;
mod heap_estimate;
mod key_state;
mod logged;
mod partitioned;
mod replace;
mod restore;
mod shard;
mod store;
mod table;
mod visit;

pub(crate) use access::StateAccess;
pub(crate) use key_state::{KeyState, List, Value};
pub(crate) use store::KeyedStore;
pub(crate) use table::{InputBuffer, Table};

use crate::base::{Emit, Stop};

/// What an operator does with a record `(K, V)` and the state of its key.
pub(crate) trait KeyedFunction<K, V> {
    type State: KeyState;
    type Out;

    const ORDER: OutputOrder;

    fn process(
        &self,
        access: StateAccess<'_, K, Self::State>,
        value: V,
        out: &mut impl Emit<Self::Out>,
    ) -> Result<(), Stop>;

    /// Whether a batch job calls [`finish`](Self::finish). One with snapshots does so only with
    /// [`OutputOrder::AtEnd`], and otherwise keeps the states.
    const FINISHES: bool = matches!(Self::ORDER, OutputOrder::AtEnd);

    /// Uses up the state of a key, which will get no further record.
    fn finish(
        &self,
        _key: K,
        _state: Self::State,
        _: &mut impl Emit<Self::Out>,
    ) -> Result<(), Stop> {
        Ok(())
    }
}

/// When a function's output is due, which limits how far the store may reorder its work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OutputOrder {
    /// As records arrive, and in their order, unless a batch job has had to spill.
    ByArrival,
    /// As records arrive, but different keys may overtake each other.
    ByKey,
    /// When the input ends. The states are used up then.
    AtEnd,
    /// Records cannot be stored, so they never wait: the operator [reads](KeyedStore::read) each
    /// state when it needs it.
    AtOnce,
}
