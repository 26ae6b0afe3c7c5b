//! Reads format version 1, in which one postcard value holds everything.

use super::contents::routing_sample;
use super::{Checkpoint, Fingerprint, Layout, StoredVertex};
use crate::base::Block;
use crate::memory::Blob;
use crate::state::{Snapshot, StateKind, StoredSection};

type Kind = (String, String);
type WireSnapshot = (Vec<Vec<Block>>, Vec<Block>);
type Vertex = (String, Vec<Kind>, Option<Kind>, Vec<WireSnapshot>);
type Body = (u64, Option<Fingerprint>, Vec<Vertex>);

pub(super) fn decode(body: &[u8]) -> Option<Checkpoint> {
    let (id, origin, vertices): Body = postcard::from_bytes(body).ok()?;
    let kind = |(role, schema): Kind| StateKind::new(&role, schema);
    let section = |blocks: Vec<Block>| StoredSection {
        entry_count: blocks.iter().map(|block| block.len() as u64).sum(),
        entries: blocks.into_iter().map(Blob::from).collect(),
        ..StoredSection::default()
    };
    let snapshot = |(sections, pending): WireSnapshot| Snapshot {
        sections: sections.into_iter().map(section).collect(),
        pending,
    };
    let vertices = vertices
        .into_iter()
        .map(|(name, sections, pending, snapshots)| StoredVertex {
            name,
            layout: Layout {
                sections: sections.into_iter().map(kind).collect(),
                pending: pending.map(kind),
            },
            snapshots: snapshots.into_iter().map(snapshot).collect(),
        });
    Some(Checkpoint {
        id,
        origin,
        routing: routing_sample(),
        vertices: vertices.collect(),
    })
}
