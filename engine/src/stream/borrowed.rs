//! Methods that exist only to fail in our words, where records are borrowed and must not be.
//!
//! Where one returns an open type `R`, rustc says nothing more about the rest of the chain.

use std::marker::PhantomData;
use std::ops::Deref;

use super::{Chain, Lend, Lent, Stream};

/// The tests that `job_graph!` puts where a body seems to borrow. They pass for every type but
/// those with an inherent method of the same name, which rustc prefers.
pub trait Unsuspected: Sized {
    #[doc(hidden)]
    fn refuse_borrowing_closure(self) -> Self {
        self
    }

    #[doc(hidden)]
    fn refuse_borrowed_records(self) -> Self {
        self
    }
}

impl<T> Unsuspected for T {}

#[diagnostic::on_unimplemented(
    message = "this closure returns a borrow of its record, which is gone after the call",
    label = "its result must own its data",
    note = "lend the parts with `split`, as in `.split(|line, emit| line.split_whitespace().for_each(emit))`",
    note = "`.owned()` after `split` copies each part to a `String`"
)]
pub trait OutlivesTheCall {}

impl<L: Lend<Item = str>, E> Lent<L, E> {
    #[doc(hidden)]
    pub fn refuse_borrowing_closure<R: Default>(self) -> R
    where
        L::Item: OutlivesTheCall,
    {
        R::default()
    }
}

impl<C: Chain<Item = String>, D, E> Stream<C, D, E> {
    #[doc(hidden)]
    pub fn refuse_borrowing_closure<R: Default>(self) -> R
    where
        C::Item: OutlivesTheCall,
    {
        R::default()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross an edge or be stored",
    label = "these records borrow their text",
    note = "a record owns its data: make each `&str` a `String`, as with `.map(str::to_owned)`"
)]
pub trait OwnsItsText {}

/// The records with a `&str` that literals make.
pub trait BorrowsText {}

impl BorrowsText for &str {}
impl<V> BorrowsText for (&str, V) {}

macro_rules! with_borrowed_values {
    ($($key:ty),*) => {$(impl BorrowsText for ($key, &str) {})*};
}
with_borrowed_values!(char, i32, i64, u8, u16, u32, u64, usize);

impl<C: Chain<Item: BorrowsText>, D, E> Stream<C, D, E> {
    #[doc(hidden)]
    pub fn refuse_borrowed_records(self) -> Self
    where
        C::Item: OwnsItsText,
    {
        self
    }
}

#[diagnostic::on_unimplemented(
    message = "this operator needs owned records, and these are only lent",
    label = "the stream lends `&{Self}`",
    note = "put `.owned()` before it, or `map` each record to what you need of it"
)]
pub trait IsOwned {}

/// Has the operators that a [`Lent`] stream lacks. rustc looks here last, so a user's trait may
/// still give it methods of these names.
pub struct OnlyLent<L>(PhantomData<L>);

/// Only serves the error messages, and is no part of the API.
#[doc(hidden)]
impl<L, E> Deref for Lent<L, E> {
    type Target = OnlyLent<L>;

    fn deref(&self) -> &OnlyLent<L> {
        &OnlyLent(PhantomData)
    }
}

macro_rules! lacking {
    ($($operator:ident($($argument:ident),*))*) => {
        impl<L: Lend> OnlyLent<L> {$(
            #[doc(hidden)]
            pub fn $operator<R: Default>(&self, $($argument: impl Sized),*) -> R
            where
                L::Item: IsOwned,
            {
                R::default()
            }
        )*}
    };
}

lacking! {
    aggregate(_init, _f)
    apply(_make)
    boxed()
    chunks(_size)
    chunks_timeout(_size, _timeout)
    combine(_f)
    event_time(_time, _max_disorder)
    inner_lookup(_table, _key)
    lookup(_table, _key)
    lookup_with(_table, _key, _f)
    map_async(_limit, _f)
    map_blocking(_limit, _f)
    process(_init, _f)
    sort()
    sort_by(_compare)
    sort_by_key(_key)
    top_k(_k)
    top_k_by(_k, _compare)
    top_k_by_key(_k, _key)
    try_apply(_make)
    union(_other)
}
