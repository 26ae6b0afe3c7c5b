//! A snapshot as plain tuples, for postcard. `L` says where the bytes of a blob are.

use crate::base::Block;
use crate::memory::Blob;
use crate::state::{Snapshot, StoredSection, StoredSegment};

pub(crate) type WireSnapshot<L> = (Vec<WireSection<L>>, Vec<Block>);
type WireSection<L> = (Vec<L>, u64, Vec<Vec<L>>, Vec<WireSegment<L>>);
type WireSegment<L> = (L, L, (u64, u64), Option<String>);

pub(crate) fn to_wire<L, E>(
    snapshot: &Snapshot,
    mut locate: impl FnMut(&Blob) -> Result<L, E>,
) -> Result<WireSnapshot<L>, E> {
    let mut sections = Vec::new();
    for section in &snapshot.sections {
        let mut all = |blobs: &Vec<Blob>| blobs.iter().map(&mut locate).collect::<Result<_, E>>();
        let entries = all(&section.entries)?;
        let runs = section.runs.iter().map(all).collect::<Result<_, E>>()?;
        let mut segments = Vec::new();
        for segment in &section.segments {
            let (data, index) = (locate(&segment.data)?, locate(&segment.index)?);
            let hashes = segment.hashes.clone().into_inner();
            segments.push((data, index, hashes, segment.deferred.clone()));
        }
        sections.push((entries, section.entry_count, runs, segments));
    }
    Ok((sections, snapshot.pending.clone()))
}

pub(crate) fn from_wire<L>(
    (wire, pending): WireSnapshot<L>,
    mut find: impl FnMut(L) -> Option<Blob>,
) -> Option<Snapshot> {
    let mut sections = Vec::new();
    for (entries, entry_count, runs, segments) in wire {
        let mut all =
            |locations: Vec<L>| locations.into_iter().map(&mut find).collect::<Option<_>>();
        let entries = all(entries)?;
        let runs = runs.into_iter().map(all).collect::<Option<_>>()?;
        let segments = segments
            .into_iter()
            .map(|(data, index, (first, last), deferred)| {
                Some(StoredSegment {
                    data: find(data)?,
                    index: find(index)?,
                    hashes: first..=last,
                    deferred,
                })
            });
        sections.push(StoredSection {
            entries,
            entry_count,
            runs,
            segments: segments.collect::<Option<_>>()?,
        });
    }
    Some(Snapshot { sections, pending })
}
