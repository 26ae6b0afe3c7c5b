//! What operators keep: the keyed store, snapshots of it and of other state, and their schemas.

mod keyed;
mod log;
mod restored;
mod schema;
mod small_vec;
mod snapshot;
mod time_map;
mod timer_queue;

pub(crate) use keyed::{
    InputBuffer, KeyState, KeyedFunction, KeyedStore, List, OutputOrder, StateAccess, Table, Value,
};
pub(crate) use restored::{Redistribution, Restored, Section};
pub(crate) use schema::schema_of;
pub(crate) use snapshot::{
    COUNTER_ROLE, ListSnapshots, Snapshot, StateKind, StoredSection, StoredSegment,
};
pub(crate) use time_map::TimeMap;
pub(crate) use timer_queue::TimerQueue;
