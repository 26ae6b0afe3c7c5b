//! A checkpoint as bytes. docs/format.md describes the format, and every release must read it.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use super::{
    Checkpoint, Fingerprint, Layout, StoredVertex, WireSnapshot, from_wire, to_wire, version_1,
};
use crate::base::{Cause, CheckpointError};
use crate::memory::{Blob, DataFile, FileRange};
use crate::state::{Snapshot, StateKind};

const MAGIC: &[u8; 8] = b"jobgraph";
const VERSION: u32 = 2;
pub(super) const HEADER_BYTES: usize = 12;
/// The manifest's length and checksum, and the checksum of the whole file.
pub(super) const FOOTER_BYTES: usize = 16;

const CUT_OR_ALTERED: &str = "it is cut short or altered, since its checksum does not match";
const MALFORMED: &str = "its contents do not follow the format";

/// 0 for this file or `n` for the `n`th data file, and then an offset, a length and a checksum.
type Location = (usize, u64, u64, u32);
type Kind = (String, String, Option<String>, Option<String>);
type Vertex = (String, Vec<Kind>, Option<Kind>, Vec<WireSnapshot<Location>>);
type Manifest = (u64, Option<Fingerprint>, u64, Vec<String>, Vec<Vertex>);

/// Opens a data file by its name.
pub(super) type DataFiles<'a> = &'a mut dyn FnMut(&str) -> Arc<DataFile>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    /// All state is copied into the file, as a savepoint needs.
    Whole,
    /// State in the checkpoint folder's data files is only referred to.
    Incremental,
}

impl Checkpoint {
    pub(super) fn encode(&self, out: impl Write, contents: Contents) -> io::Result<()> {
        let mut writer = FileWriter {
            out,
            contents,
            offset: 0,
            checksum: crc32fast::Hasher::new(),
            files: Vec::new(),
            file_numbers: HashMap::new(),
            copies: HashMap::new(),
        };
        writer.write(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
        let kind = |kind: &StateKind| {
            let StateKind {
                role,
                schema,
                name,
                identity,
            } = kind.clone();
            (role, schema, name, identity)
        };
        let mut vertices = Vec::new();
        for StoredVertex {
            name,
            layout,
            snapshots,
        } in &self.vertices
        {
            let snapshots = snapshots
                .iter()
                .map(|snapshot| to_wire(snapshot, |blob| writer.place(blob)));
            let (sections, pending) = (
                layout.sections.iter().map(kind),
                layout.pending.as_ref().map(kind),
            );
            vertices.push((
                name.clone(),
                sections.collect(),
                pending,
                snapshots.collect::<Result<_, _>>()?,
            ));
        }
        let files = std::mem::take(&mut writer.files);
        let manifest: Manifest = (self.id, self.origin, self.routing, files, vertices);
        let manifest = postcard::to_extend(&manifest, Vec::new()).map_err(io::Error::other)?;
        writer.write(&manifest)?;
        writer.write(&(manifest.len() as u64).to_le_bytes())?;
        writer.write(&crc32fast::hash(&manifest).to_le_bytes())?;
        writer.write(&writer.checksum.clone().finalize().to_le_bytes())?;
        writer.out.flush()
    }

    /// Reads a whole file of any version. `path` is where the bytes are from.
    pub(super) fn decode(
        bytes: &[u8],
        path: &Path,
        files: DataFiles<'_>,
    ) -> Result<(Self, Fingerprint), CheckpointError> {
        let damaged = |reason| CheckpointError::damaged(path, reason);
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
        let (version, body, checksum) = parts.ok_or_else(|| damaged(CUT_OR_ALTERED))?;
        let within =
            |offset: u64, length: u64| bytes.get(offset as usize..)?.get(..length as usize);
        let checkpoint = match version {
            1 => version_1::decode(body),
            VERSION => bytes.last_chunk().and_then(|footer| {
                let manifest = manifest_range(footer, bytes.len() as u64)?;
                let own = |range: FileRange| {
                    Some(Blob::InMemory(within(range.offset, range.length)?.into()))
                };
                from_manifest(within(manifest.offset, manifest.length)?, own, files)
            }),
            _ => {
                let path = path.to_owned();
                return Err(CheckpointError::Version { path, version });
            }
        };
        checkpoint
            .ok_or_else(|| damaged(MALFORMED))?
            .validated(checksum, path)
    }

    /// Reads only the manifest of a file with [the present header](has_present_header). The rest
    /// is checked by whoever reads it.
    pub(super) fn decode_lazily(
        file: &Arc<DataFile>,
        footer: &[u8; FOOTER_BYTES],
        length: u64,
        files: DataFiles<'_>,
    ) -> Result<(Self, Fingerprint), CheckpointError> {
        let damaged = |reason| CheckpointError::damaged(file.path(), reason);
        let own = |range| Some(Blob::InFile(file.clone(), range));
        let manifest = manifest_range(footer, length).and_then(own);
        let manifest = manifest.ok_or_else(|| damaged(CUT_OR_ALTERED))?.read();
        let checkpoint = from_manifest(&manifest.map_err(unreadable(file.path()))?, own, files);
        let checksum = footer.last_chunk().copied().map_or(0, u32::from_le_bytes);
        checkpoint
            .ok_or_else(|| damaged(MALFORMED))?
            .validated(checksum, file.path())
    }

    fn validated(self, checksum: u32, path: &Path) -> Result<(Self, Fingerprint), CheckpointError> {
        let is_valid = |StoredVertex {
                            layout, snapshots, ..
                        }: &StoredVertex| {
            let fits = |snapshot: &Snapshot| snapshot.sections.len() == layout.sections.len();
            !snapshots.is_empty() && snapshots.iter().all(fits)
        };
        let fingerprint = (self.id, checksum);
        match self.vertices.iter().all(is_valid) {
            true => Ok((self, fingerprint)),
            false => Err(CheckpointError::damaged(path, MALFORMED)),
        }
    }
}

/// For `map_err`. Only damage makes a job pass a checkpoint over: a lack of permission or of file
/// descriptors says nothing about it.
pub(super) fn unreadable(path: &Path) -> impl FnOnce(Cause) -> CheckpointError {
    move |cause| {
        let failure = match cause {
            Cause::Error(error) => error.downcast().ok(),
            _ => None,
        };
        failure.map_or_else(
            || CheckpointError::damaged(path, CUT_OR_ALTERED),
            |error| *error,
        )
    }
}

pub(super) fn has_present_header(header: &[u8; HEADER_BYTES]) -> bool {
    header.strip_prefix(MAGIC) == Some(&VERSION.to_le_bytes())
}

fn manifest_range(footer: &[u8; FOOTER_BYTES], file_bytes: u64) -> Option<FileRange> {
    let (length, rest) = footer.split_first_chunk()?;
    let length = u64::from_le_bytes(*length);
    Some(FileRange {
        offset: (file_bytes - FOOTER_BYTES as u64).checked_sub(length)?,
        length,
        checksum: u32::from_le_bytes(*rest.first_chunk()?),
    })
}

/// `own` finds a blob in the checkpoint's own file.
fn from_manifest(
    manifest: &[u8],
    own: impl Fn(FileRange) -> Option<Blob>,
    files: DataFiles<'_>,
) -> Option<Checkpoint> {
    let (id, origin, routing, names, wire): Manifest = postcard::from_bytes(manifest).ok()?;
    // A name must not lead out of the folder.
    let is_plain = |name: &&String| name.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let files = names
        .iter()
        .map(|name| Some(files(Some(name).filter(is_plain)?)));
    let files: Vec<_> = files.collect::<Option<_>>()?;
    let find = |(file, offset, length, checksum): Location| {
        let range = FileRange {
            offset,
            length,
            checksum,
        };
        match file.checked_sub(1) {
            Some(index) => Some(Blob::InFile(files.get(index)?.clone(), range)),
            None => own(range),
        }
    };
    let kind = |(role, schema, name, identity)| StateKind {
        role,
        schema,
        name,
        identity,
    };
    let mut vertices = Vec::new();
    for (name, sections, pending, snapshots) in wire {
        let layout = Layout {
            sections: sections.into_iter().map(kind).collect(),
            pending: pending.map(kind),
        };
        let snapshots = snapshots.into_iter().map(|wire| from_wire(wire, find));
        vertices.push(StoredVertex {
            name,
            layout,
            snapshots: snapshots.collect::<Option<_>>()?,
        });
    }
    Some(Checkpoint {
        id,
        origin,
        routing,
        vertices,
    })
}

struct FileWriter<W> {
    out: W,
    contents: Contents,
    offset: u64,
    checksum: crc32fast::Hasher,
    /// The names of the data files that are referred to.
    files: Vec<String>,
    file_numbers: HashMap<*const DataFile, usize>,
    /// After rescaling, several subtasks may share a blob, which is copied once.
    copies: HashMap<(*const DataFile, FileRange), Location>,
}

impl<W: Write> FileWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksum.update(bytes);
        self.offset += bytes.len() as u64;
        self.out.write_all(bytes)
    }

    fn place(&mut self, blob: &Blob) -> io::Result<Location> {
        let Blob::InFile(file, range) = blob else {
            return self.copy(blob);
        };
        if self.contents == Contents::Incremental && blob.owned_file().is_some() {
            let number = self
                .file_numbers
                .entry(Arc::as_ptr(file))
                .or_insert_with(|| {
                    let name = file.path().file_name().unwrap_or_default();
                    self.files.push(name.display().to_string());
                    self.files.len()
                });
            return Ok((*number, range.offset, range.length, range.checksum));
        }
        let source = (Arc::as_ptr(file), *range);
        if !self.copies.contains_key(&source) {
            let location = self.copy(blob)?;
            self.copies.insert(source, location);
        }
        Ok(self.copies[&source])
    }

    fn copy(&mut self, blob: &Blob) -> io::Result<Location> {
        let (offset, mut checksum) = (self.offset, crc32fast::Hasher::new());
        let written = blob.for_each_chunk(|chunk| {
            checksum.update(chunk);
            self.write(chunk)
        });
        written.map_err(io::Error::other)??;
        Ok((0, offset, blob.len(), checksum.finalize()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded() -> Vec<u8> {
        let mut snapshot = Snapshot::default();
        snapshot.add_section(&[('a', 1_u8)]).unwrap();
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
            routing: 0,
            vertices,
        };
        checkpoint.encode(&mut bytes, Contents::Whole).unwrap();
        bytes
    }

    fn error(bytes: &[u8]) -> Option<CheckpointError> {
        Checkpoint::decode(bytes, Path::new("file"), &mut |_| unreachable!()).err()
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
        bytes[MAGIC.len()] = 3;
        bytes.truncate(bytes.len() - 4);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        assert!(matches!(
            error(&bytes),
            Some(CheckpointError::Version { version: 3, .. })
        ));
    }
}
