//! What operators keep: the keyed store, snapshots of it and of other state, and their schemas.

mod keyed;
mod log;
mod restored;
mod schema;
mod snapshot;

pub(crate) use keyed::{
    InputBuffer, KeyState, KeyedFunction, KeyedStore, List, OutputOrder, StateAccess, Table, Value,
};
pub(crate) use restored::{Redistribution, Restored, Section};
pub(crate) use schema::schema_of;
pub(crate) use snapshot::{ListSnapshots, Snapshot, StateKind, StoredSection, StoredSegment};
