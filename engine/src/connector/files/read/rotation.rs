//! The files that a log has been rotated into, and a position among them.

use std::cmp::Reverse;
use std::fs::{self, File, Metadata};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// How much of the text that was read last must still be there, for a file to count as the same.
pub(super) const CHECKED_BYTES: u64 = 1 << 10;
const OFFSET_BITS: u32 = 48;
/// With this many digits, a name holds a date rather than a count of rotations.
const DATE_DIGITS: usize = 6;
/// What compressors add to a name, without its digits.
const PACKED: [&str; 6] = [".gz", ".bz", ".xz", ".zst", ".lz", ".zip"];

/// A [`Position`] as savepoints hold it. It cannot gain a field, so the tag is above the offset.
pub(super) type StoredPosition = (u64, u32);

/// A place in a log, which is found again whatever its file is called by then.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// Of the next line.
    pub(super) offset: u64,
    /// Of the bytes just before it.
    pub(super) checksum: u32,
    /// Tells apart files whose text is alike, as when nothing has been read. It is 0 if unknown.
    pub(super) tag: u16,
}

impl From<StoredPosition> for Position {
    fn from((offset, checksum): StoredPosition) -> Self {
        Position {
            offset: offset & ((1 << OFFSET_BITS) - 1),
            checksum,
            tag: (offset >> OFFSET_BITS) as u16,
        }
    }
}

impl From<Position> for StoredPosition {
    fn from(position: Position) -> Self {
        let tag = u64::from(position.tag) << OFFSET_BITS;
        (tag | position.offset, position.checksum)
    }
}

impl Position {
    /// The start of whichever file has the log's name.
    pub(super) const START: Position = Position {
        offset: 0,
        checksum: 0,
        tag: 0,
    };
}

/// The log, or a file that it was.
pub(super) struct LogFile {
    /// When it was opened.
    pub(super) path: PathBuf,
    pub(super) file: File,
    id: FileId,
}

/// An inode, and its time of birth since inodes are used again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct FileId(u64, Option<SystemTime>);

impl FileId {
    fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(metadata);
        #[cfg(not(unix))]
        let inode = 0;
        FileId(inode, metadata.created().ok())
    }
}

impl LogFile {
    fn open(path: &Path) -> io::Result<Option<Self>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let (path, id) = (path.to_owned(), FileId::of(&file.metadata()?));
        Ok(Some(LogFile { path, file, id }))
    }

    pub(super) fn tag(&self) -> u16 {
        let mut hasher = crc32fast::Hasher::new();
        self.id.hash(&mut hasher);
        (hasher.finish() as u16).max(1)
    }

    pub(super) fn is(&self, metadata: &Metadata) -> bool {
        self.id == FileId::of(metadata)
    }

    fn holds(&self, position: Position) -> io::Result<bool> {
        let (mut file, mut bytes) = (&self.file, Vec::new());
        let checked = position.offset.min(CHECKED_BYTES);
        file.seek(SeekFrom::Start(position.offset - checked))?;
        file.take(checked).read_to_end(&mut bytes)?;
        Ok(bytes.len() as u64 == checked && crc32fast::hash(&bytes) == position.checksum)
    }
}

/// What follows a file that has been read to its end.
pub(super) enum Next {
    /// Nothing yet, so the writer may still add to this one.
    Wait,
    File(LogFile),
    /// A file that cannot be read, as it is compressed, comes before this one.
    AfterGap(LogFile),
    /// There is no telling what came between it and the log.
    Lost,
}

/// A file beside the log, with a name that rotation may have given it.
struct Sibling {
    path: PathBuf,
    name: String,
    metadata: Metadata,
}

impl Sibling {
    /// The name without its numbers, which the files of one log share.
    fn shape(&self) -> String {
        self.name
            .replace(|letter: char| letter.is_ascii_digit(), "")
    }

    /// Oldest first. Times can be equal, and then a higher count is older, and a higher date newer.
    fn order(&self) -> impl Ord + use<> {
        let digits = String::from_iter(self.name.chars().filter(char::is_ascii_digit));
        let count = digits.parse::<u32>().ok();
        let count = count.filter(|_| digits.len() < DATE_DIGITS);
        (self.metadata.modified().ok(), Reverse(count), digits)
    }
}

/// A log by its name.
#[derive(Clone, Copy)]
pub(super) struct Log<'p>(pub(super) &'p Path);

impl Log<'_> {
    pub(super) fn open(self) -> io::Result<Option<LogFile>> {
        LogFile::open(self.0)
    }

    /// The file that has the position's text. Of several, the one with its tag or else the newest.
    pub(super) fn find(self, position: Position) -> io::Result<Option<LogFile>> {
        let mut found = None;
        let siblings = self.siblings()?;
        // Every file holds an empty text, so there only the tag tells which of several it was.
        let is_telling = position.offset > 0 || siblings.is_empty();
        let rotated = siblings.into_iter().rev().map(|each| each.path);
        for path in [self.0.to_owned()].into_iter().chain(rotated) {
            let file = match LogFile::open(&path) {
                Ok(Some(file)) if file.holds(position)? => file,
                Err(error) if path == self.0 => return Err(error),
                _ => continue,
            };
            if file.tag() == position.tag || position.tag == 0 && path == self.0 {
                return Ok(Some(file));
            }
            found = found.or(Some(file).filter(|_| is_telling));
        }
        Ok(found)
    }

    /// The file after `current`, which no longer has the log's name.
    pub(super) fn next(self, current: &LogFile) -> io::Result<Next> {
        // Opened first, so that a rotation from here on cannot slip a file in between.
        let log = self.open()?;
        let siblings = self.siblings()?;
        let Some(index) = siblings.iter().position(|each| current.is(&each.metadata)) else {
            return self.after_removal(current, log, &siblings);
        };
        let shape = siblings[index].shape();
        let mut later = siblings[index + 1..]
            .iter()
            .filter(|each| each.metadata.len() > 0);
        let mut has_gap = false;
        let next = later.find(|each| {
            let suffix = each.shape().strip_prefix(&shape).map(str::to_owned);
            has_gap |= suffix
                .as_deref()
                .is_some_and(|suffix| PACKED.contains(&suffix));
            suffix.is_some_and(|suffix| suffix.is_empty())
        });
        let file = match next {
            Some(next) => LogFile::open(&next.path)?.filter(|file| file.is(&next.metadata)),
            None => log.filter(|log| log.file.metadata().is_ok_and(|log| log.len() > 0)),
        };
        let file = file.filter(|file| file.id != current.id);
        Ok(file.map_or(
            Next::Wait,
            if has_gap { Next::AfterGap } else { Next::File },
        ))
    }

    /// A file that was open has lost nothing if it was compressed, and no other has been since.
    fn after_removal(
        self,
        current: &LogFile,
        log: Option<LogFile>,
        siblings: &[Sibling],
    ) -> io::Result<Next> {
        // Some compressors keep a file's time only to the second.
        let modified = current.file.metadata()?.modified()?;
        let since_1970 = modified.duration_since(SystemTime::UNIX_EPOCH);
        let fraction = since_1970.unwrap_or_default().subsec_nanos();
        let rounded = modified - Duration::from_nanos(fraction.into());
        let is_as_new = |time: SystemTime| time >= modified || time == rounded;
        let times = siblings.iter().flat_map(|each| each.metadata.modified());
        Ok(match times.filter(|&time| is_as_new(time)).count() {
            1 => log.map_or(Next::Wait, Next::File),
            _ => Next::Lost,
        })
    }

    pub(super) fn has_rotated(self) -> bool {
        self.siblings().is_ok_and(|siblings| !siblings.is_empty())
    }

    /// For `app.log`, files such as `app.log.1`, `app.log.old` and `app-2026-01-31.log`. Oldest first.
    fn siblings(self) -> io::Result<Vec<Sibling>> {
        let own = self.0.file_name().unwrap_or_default().to_string_lossy();
        let stem = self.0.file_stem().unwrap_or_default().to_string_lossy();
        let is_rotated = |name: &str| {
            let numbered = name.strip_prefix(&*stem);
            let numbered = numbered.and_then(|rest| rest.strip_prefix(['.', '-', '_']));
            name != own && name.starts_with(&*own)
                || numbered.is_some_and(|rest| rest.starts_with(|first: char| first.is_numeric()))
        };
        let folder = self.0.parent().filter(|path| !path.as_os_str().is_empty());
        let entries = match fs::read_dir(folder.unwrap_or(Path::new("."))) {
            Ok(entries) => entries,
            Err(error) if is_unlistable(&error) => return Ok(Vec::new()),
            Err(error) => return Err(error),
        };
        let mut siblings = Vec::new();
        for entry in entries {
            let name = entry?.file_name();
            let (path, name) = (self.0.with_file_name(&name), name.to_string_lossy());
            if name != own
                && is_rotated(&name)
                && let Some(metadata) = fs::metadata(&path).ok().filter(Metadata::is_file)
            {
                siblings.push(Sibling {
                    path,
                    name: name.into_owned(),
                    metadata,
                });
            }
        }
        siblings.sort_by_cached_key(Sibling::order);
        Ok(siblings)
    }
}

fn is_unlistable(error: &io::Error) -> bool {
    use io::ErrorKind::{NotFound, PermissionDenied};
    matches!(error.kind(), NotFound | PermissionDenied)
}
