//! The markers in a stream's type.

use std::marker::PhantomData;

/// No promise is made about which subtask gets which record.
#[derive(Debug)]
pub enum Unkeyed {}

/// Records are `(key, value)`, and all with one key reach one subtask. A `hash` edge makes this so.
#[derive(Debug)]
pub enum Keyed {}

/// Every subtask gets every record. A `broadcast` edge makes this so.
#[derive(Debug)]
pub enum Broadcast {}

/// How a stream's records are spread over the subtasks of its vertex.
pub trait Distribution: sealed::Sealed + 'static {
    /// What is left of it once records are replaced.
    type Mapped: Distribution;
    /// What is left of it in a union with `D`.
    type Union<D: Distribution>: Distribution;
    #[doc(hidden)]
    type UnionWithKeyed: Distribution;
    #[doc(hidden)]
    const IS_KEYED: bool = false;
}

impl Distribution for Unkeyed {
    type Mapped = Unkeyed;
    type Union<D: Distribution> = Unkeyed;
    type UnionWithKeyed = Unkeyed;
}

impl Distribution for Keyed {
    type Mapped = Unkeyed;
    type Union<D: Distribution> = D::UnionWithKeyed;
    type UnionWithKeyed = Keyed;
    const IS_KEYED: bool = true;
}

impl Distribution for Broadcast {
    type Mapped = Broadcast;
    type Union<D: Distribution> = Unkeyed;
    type UnionWithKeyed = Unkeyed;
}

/// The stream ends.
#[derive(Debug)]
pub enum Bounded {}

/// The stream may never end, so nothing may wait for that.
#[derive(Debug)]
pub enum Unbounded {}

/// The stream has event time, and ends as `E` does. [`event_time`](super::Stream::event_time) makes this so.
#[derive(Debug)]
pub struct Timed<E>(PhantomData<E>);

/// Whether a stream ends, and whether it has event time.
pub trait Extent: sealed::Sealed + 'static {
    /// Whether the stream ends.
    const IS_BOUNDED: bool;
    /// The extent of a union with `E`.
    type Union<E: Extent>: Extent;
    /// The same with event time.
    type Timed: HasEventTime;
    #[doc(hidden)]
    type UnionWithTimed<E: Extent>: Extent;
    #[doc(hidden)]
    const IS_TIMED: bool = false;
}

impl Extent for Bounded {
    const IS_BOUNDED: bool = true;
    type Union<E: Extent> = E;
    type Timed = Timed<Bounded>;
    type UnionWithTimed<E: Extent> = E;
}

impl Extent for Unbounded {
    const IS_BOUNDED: bool = false;
    type Union<E: Extent> = Unbounded;
    type Timed = Timed<Unbounded>;
    type UnionWithTimed<E: Extent> = Unbounded;
}

impl<U: Extent> Extent for Timed<U> {
    const IS_BOUNDED: bool = U::IS_BOUNDED;
    type Union<E: Extent> = E::UnionWithTimed<U>;
    type Timed = Self;
    type UnionWithTimed<E: Extent> = Timed<E::Union<U>>;
    const IS_TIMED: bool = true;
}

/// The extent of a stream with event time.
#[diagnostic::on_unimplemented(
    message = "this operator needs a stream with event time",
    label = "the stream has no event time",
    note = "add `.event_time(|record| .., max_disorder)` in the vertex that reads the source"
)]
pub trait HasEventTime: Extent {}

#[diagnostic::do_not_recommend]
impl<E: Extent> HasEventTime for Timed<E> {}

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::Unkeyed {}
    impl Sealed for super::Keyed {}
    impl Sealed for super::Broadcast {}
    impl Sealed for super::Bounded {}
    impl Sealed for super::Unbounded {}
    impl<E> Sealed for super::Timed<E> {}
}
