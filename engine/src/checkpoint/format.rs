//! A checkpoint as bytes. docs/streaming.md describes the format, and every release must read it.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use postcard::ser_flavors::Flavor;

use crate::base::{Block, CheckpointError};
use crate::state::{Snapshot, StateKind};

const MAGIC: &[u8; 8] = b"jobgraph";
const VERSION: u32 = 1;

/// The state of a whole job at one barrier.
pub(crate) struct Checkpoint {
    pub(crate) id: u64,
    /// The savepoint that this line of checkpoints descends from.
    pub(crate) origin: Option<Fingerprint>,
    pub(crate) vertices: Vec<StoredVertex>,
}

/// Tells stored checkpoints apart: the id, and the file's checksum.
pub(crate) type Fingerprint = (u64, u32);

pub(crate) struct StoredVertex {
    pub(crate) name: String,
    pub(crate) layout: Layout,
    /// One for each subtask, with all of its output that was not committed yet.
    pub(crate) snapshots: Arc<[Snapshot]>,
}

/// What a vertex keeps.
#[derive(Clone)]
pub(crate) struct Layout {
    pub(crate) sections: Vec<StateKind>,
    pub(crate) pending: Option<StateKind>,
}

impl StoredVertex {
    pub(crate) fn pending(&self) -> Vec<Block> {
        let subtasks = self.snapshots.iter();
        subtasks
            .flat_map(|snapshot| snapshot.pending.clone())
            .collect()
    }

    pub(super) fn has_entries(&self) -> bool {
        let mut sections = self
            .snapshots
            .iter()
            .flat_map(|snapshot| &snapshot.sections);
        sections.any(|blocks| !blocks.is_empty())
    }
}

type Kind<'a> = (&'a str, &'a str);
type Vertex<'a, S> = (&'a str, Vec<Kind<'a>>, Option<Kind<'a>>, S);
type Body<'a, S> = (u64, Option<Fingerprint>, Vec<Vertex<'a, S>>);

impl Checkpoint {
    pub(super) fn encode(&self, out: impl Write) -> io::Result<()> {
        fn kind(kind: &StateKind) -> Kind<'_> {
            (&kind.role, &kind.schema)
        }
        let vertices = self.vertices.iter().map(|vertex| {
            let Layout { sections, pending } = &vertex.layout;
            let (sections, pending) = (
                sections.iter().map(kind).collect(),
                pending.as_ref().map(kind),
            );
            (&*vertex.name, sections, pending, &*vertex.snapshots)
        });
        let body: Body<'_, _> = (self.id, self.origin, vertices.collect());
        let checksummed = Checksummed {
            out,
            checksum: crc32fast::Hasher::new(),
            outcome: Ok(()),
        };
        postcard::serialize_with_flavor(&(MAGIC, VERSION.to_le_bytes(), body), checksummed)
            .map_err(io::Error::other)?
    }

    /// `path` is where the bytes are from.
    pub(super) fn decode(
        bytes: &[u8],
        path: &Path,
    ) -> Result<(Self, Fingerprint), CheckpointError> {
        let damaged = |reason| CheckpointError::Damaged {
            path: path.to_owned(),
            reason,
        };
        if bytes.iter().zip(MAGIC).any(|(found, magic)| found != magic) {
            return Err(damaged(
                "it does not begin as a checkpoint or savepoint does",
            ));
        }
        let parts = bytes.split_last_chunk().and_then(|(covered, checksum)| {
            let (version, body) = covered.strip_prefix(MAGIC)?.split_first_chunk()?;
            let checksum = u32::from_le_bytes(*checksum);
            (crc32fast::hash(covered) == checksum).then_some((
                u32::from_le_bytes(*version),
                body,
                checksum,
            ))
        });
        let (version, body, checksum) = parts.ok_or_else(|| {
            damaged("it is cut short or altered, since its checksum does not match")
        })?;
        if version != VERSION {
            let path = path.to_owned();
            return Err(CheckpointError::Version { path, version });
        }
        let checkpoint = Self::from_body(body)
            .ok_or_else(|| damaged("its contents do not follow the format"))?;
        let fingerprint = (checkpoint.id, checksum);
        Ok((checkpoint, fingerprint))
    }

    fn from_body(body: &[u8]) -> Option<Self> {
        let (id, origin, vertices): Body<'_, Vec<Snapshot>> = postcard::from_bytes(body).ok()?;
        let kind = |(role, schema): Kind<'_>| StateKind {
            role: role.to_owned(),
            schema: schema.to_owned(),
        };
        let vertices = vertices
            .into_iter()
            .map(|(name, sections, pending, snapshots)| {
                let fits = |snapshot: &Snapshot| snapshot.sections.len() == sections.len();
                (!snapshots.is_empty() && snapshots.iter().all(fits)).then(|| StoredVertex {
                    name: name.to_owned(),
                    layout: Layout {
                        sections: sections.into_iter().map(kind).collect(),
                        pending: pending.map(kind),
                    },
                    snapshots: snapshots.into(),
                })
            });
        let vertices = vertices.collect::<Option<_>>()?;
        Some(Checkpoint {
            id,
            origin,
            vertices,
        })
    }
}

/// Passes postcard's output on, and ends it with its checksum. It keeps the first error, which
/// postcard's own type could not carry.
struct Checksummed<W> {
    out: W,
    checksum: crc32fast::Hasher,
    outcome: io::Result<()>,
}

impl<W: Write> Flavor for Checksummed<W> {
    type Output = io::Result<()>;

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        if self.outcome.is_ok() {
            self.checksum.update(bytes);
            self.outcome = self.out.write_all(bytes);
        }
        Ok(())
    }

    fn finalize(mut self) -> postcard::Result<io::Result<()>> {
        self.try_extend(&self.checksum.clone().finalize().to_le_bytes())?;
        Ok(self.outcome.and_then(|()| self.out.flush()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded() -> Vec<u8> {
        let mut snapshot = Snapshot::default();
        snapshot.add_section([('a', 1_u8)]).unwrap();
        let vertex = StoredVertex {
            name: "totals".to_owned(),
            layout: Layout {
                sections: vec![StateKind::of::<(char, u8)>("keyed")],
                pending: None,
            },
            snapshots: [snapshot].into(),
        };
        let (mut bytes, vertices) = (Vec::new(), vec![vertex]);
        let checkpoint = Checkpoint {
            id: 7,
            origin: None,
            vertices,
        };
        checkpoint.encode(&mut bytes).unwrap();
        bytes
    }

    fn error(bytes: &[u8]) -> Option<CheckpointError> {
        Checkpoint::decode(bytes, Path::new("file")).err()
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_found() {
        let bytes = encoded();
        assert!(error(&bytes).is_none());
        for bit in 0..8 * bytes.len() {
            let mut flipped = bytes.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            for damaged in [&flipped, &bytes[..bit / 8]] {
                assert!(matches!(
                    error(damaged),
                    Some(CheckpointError::Damaged { .. })
                ));
            }
        }
    }

    #[test]
    fn a_later_version_is_not_taken_for_damage() {
        let mut bytes = encoded();
        bytes[MAGIC.len()] = 2;
        bytes.truncate(bytes.len() - 4);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        assert!(matches!(
            error(&bytes),
            Some(CheckpointError::Version { version: 2, .. })
        ));
    }
}
