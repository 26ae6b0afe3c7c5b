//! The markers in a stream's type.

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

/// Whether a stream ends.
pub trait Extent: sealed::Sealed + 'static {
    /// Whether this is [`Bounded`].
    const IS_BOUNDED: bool;
    /// The extent of a union with `E`.
    type Union<E: Extent>: Extent;
}

impl Extent for Bounded {
    const IS_BOUNDED: bool = true;
    type Union<E: Extent> = E;
}

impl Extent for Unbounded {
    const IS_BOUNDED: bool = false;
    type Union<E: Extent> = Unbounded;
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::Unkeyed {}
    impl Sealed for super::Keyed {}
    impl Sealed for super::Broadcast {}
    impl Sealed for super::Bounded {}
    impl Sealed for super::Unbounded {}
}
