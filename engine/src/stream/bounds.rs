//! The bounds that users' mistakes run into, each with the message that rustc then prints.

use super::{Bounded, Broadcast, Keyed, Timed};
use crate::base::{Key, Record};

/// Holds for a [`Record`], with `R` as the same type.
///
/// An edge's stream has the type `R`. If the bound fails, `R` stays unknown, so rustc reports the
/// edge, and not also every later operator that needs a record.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross an edge or be stored",
    label = "this sends `{Self}`",
    note = "a record owns its data and has `#[derive(Serialize, Deserialize)]`"
)]
pub trait IsRecord<R> {
    #[doc(hidden)]
    fn into_record(self) -> R;
}

#[diagnostic::do_not_recommend]
impl<T: Record> IsRecord<T> for T {
    fn into_record(self) -> T {
        self
    }
}

/// Holds for a [`Key`], with `K` as the same type. It does for keys what [`IsRecord`] does.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key",
    label = "the key is `{Self}`",
    note = "a key owns its data and has `#[derive(Hash, PartialEq, Eq, Serialize, Deserialize)]`"
)]
pub trait IsKey<K> {
    #[doc(hidden)]
    fn into_checked_key(self) -> K;
}

#[diagnostic::do_not_recommend]
impl<T: Key> IsKey<T> for T {
    fn into_checked_key(self) -> T {
        self
    }
}

/// Second impls that never apply. If a trait has only one, rustc infers from it without checking its bounds.
mod unused_impls {
    pub enum Never {}

    pub trait Impossible {
        fn never(self) -> Never;
    }

    #[doc(hidden)]
    #[diagnostic::do_not_recommend]
    impl<T: Impossible> super::IsRecord<Never> for T {
        fn into_record(self) -> Never {
            self.never()
        }
    }

    #[doc(hidden)]
    #[diagnostic::do_not_recommend]
    impl<T: Impossible> super::IsKey<Never> for T {
        fn into_checked_key(self) -> Never {
            self.never()
        }
    }
}

/// Holds for `()` if records of `T` can go over several edges: if they are `Clone`.
///
/// With the bound on `T` itself, rustc would advise a reference, which is always `Clone`.
#[diagnostic::on_unimplemented(
    message = "`{T}` goes over several edges, so it must be `Clone`",
    label = "each edge needs a copy of this vertex's records",
    note = "add `#[derive(Clone)]`, or pick what each edge carries with `select(|record| ..)`"
)]
pub trait Duplicate<T> {
    #[doc(hidden)]
    fn duplicate(record: &T) -> T;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> Duplicate<T> for () {
    fn duplicate(record: &T) -> T {
        record.clone()
    }
}

/// A `(key, value)` record.
#[diagnostic::on_unimplemented(
    message = "expected `(key, value)` records, found `{Self}`",
    label = "this needs pairs",
    note = "`map` the records to pairs or, on an edge, name the key: `hash(|record| ..)`"
)]
pub trait Pair {
    /// The first half.
    type Key;
    /// The second half.
    type Value;
    #[doc(hidden)]
    fn into_pair(self) -> (Self::Key, Self::Value);
}

#[diagnostic::do_not_recommend]
impl<K, V> Pair for (K, V) {
    type Key = K;
    type Value = V;

    fn into_pair(self) -> (K, V) {
        self
    }
}

/// Holds for a [`Keyed`] stream of `T`.
#[diagnostic::on_unimplemented(
    message = "this operator needs a keyed stream",
    label = "the stream is not keyed",
    note = "make the incoming edge `-[hash]->` or `-[hash(|record| ..)]->`; `map` and `forward` drop the key"
)]
pub trait IsKeyed<T> {
    /// The stream's key.
    type Key;
    /// What comes with the key.
    type Value;
    #[doc(hidden)]
    fn into_pair(record: T) -> (Self::Key, Self::Value);
}

#[diagnostic::do_not_recommend]
impl<K, V> IsKeyed<(K, V)> for Keyed {
    type Key = K;
    type Value = V;

    fn into_pair(record: (K, V)) -> (K, V) {
        record
    }
}

/// Holds for a [`Broadcast`] stream.
#[diagnostic::on_unimplemented(
    message = "`lookup` needs a table that every subtask has in full",
    label = "this stream is not broadcast",
    note = "make the table's edge `-[broadcast]->`"
)]
pub trait IsBroadcast {}

#[diagnostic::do_not_recommend]
impl IsBroadcast for Broadcast {}

/// Holds when both sides of a join have keys of one type.
#[diagnostic::on_unimplemented(
    message = "the sides of this join have different keys: `{K}` and `{Self}`",
    label = "this side's key is `{Self}`",
    note = "equal keys meet only if they have the same type: convert one in its `hash(|record| ..)`"
)]
pub trait SameKey<K> {
    #[doc(hidden)]
    fn into_key(self) -> K;
}

#[diagnostic::do_not_recommend]
impl<K> SameKey<K> for K {
    fn into_key(self) -> K {
        self
    }
}

/// Holds for a [`Bounded`] stream.
#[diagnostic::on_unimplemented(
    message = "this waits for the end of a stream that has none",
    label = "the stream is unbounded",
    note = "keep edges `pipelined`, and use `running_reduce`, `running_fold` or `process_by_key`"
)]
pub trait Ends {}

#[diagnostic::do_not_recommend]
impl Ends for Bounded {}

#[diagnostic::do_not_recommend]
impl<E: Ends> Ends for Timed<E> {}
