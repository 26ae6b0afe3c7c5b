//! The types that a counter can add.

/// What a record adds to a [counter](super::Stream::counter): an integer, or a `bool` for 1 or 0. A
/// negative integer adds nothing.
#[diagnostic::on_unimplemented(
    message = "a counter cannot add `{Self}`",
    label = "this gives `{Self}`",
    note = "return an integer, or a `bool` to count the records for which it is true"
)]
pub trait Amount {
    #[doc(hidden)]
    fn into_count(self, _: Sealed) -> u64;
}

/// No other crate can name it, or so implement [`Amount`].
pub struct Sealed;

macro_rules! amounts {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Amount for $type {
            #[inline]
            fn into_count(self, _: Sealed) -> u64 {
                (self as i128).max(0) as u64
            }
        }
    )*};
}

amounts!(bool, u8, u16, u32, u64, usize, i32, i64);
