//! The metadata by which a change of a file shows without reading it.

use std::fs::{self, Metadata};
use std::path::Path;
#[cfg(unix)]
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The coarsest step of the clock that a kernel stamps files with.
pub(super) const CLOCK_TICK: Duration = Duration::from_millis(10);

/// Tells the devices of one machine from those of another, where the system allows.
#[cfg(unix)]
static MACHINE: LazyLock<u64> = LazyLock::new(|| {
    let boot = fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    u64::from(crc32fast::hash(&boot)) << 32
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Stamp {
    pub(super) length: u64,
    modified: u64,
    /// The time of the last change of any kind, which no program can set back. Like the next two, it
    /// is 0 except on Unix.
    changed: u64,
    device: u64,
    inode: u64,
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let (changed, device, inode) = {
            use std::os::unix::fs::MetadataExt;
            let seconds = metadata.ctime().wrapping_mul(1_000_000_000);
            let changed = seconds.wrapping_add(metadata.ctime_nsec()) as u64;
            (changed, metadata.dev() ^ *MACHINE, metadata.ino())
        };
        #[cfg(not(unix))]
        let (changed, device, inode) = (0, 0, 0);
        Stamp {
            length: metadata.len(),
            modified: metadata.modified().map_or(0, nanoseconds),
            changed,
            device,
            inode,
        }
    }

    pub(super) fn to_numbers(self) -> [u64; 5] {
        [
            self.length,
            self.modified,
            self.changed,
            self.device,
            self.inode,
        ]
    }

    pub(super) fn from_numbers(mut next: impl FnMut() -> Option<u64>) -> Option<Self> {
        Some(Stamp {
            length: next()?,
            modified: next()?,
            changed: next()?,
            device: next()?,
            inode: next()?,
        })
    }

    /// Whether this is the same file, and longer. Inodes compare only within a device.
    pub(super) fn has_grown_from(&self, earlier: &Stamp) -> bool {
        self.length > earlier.length
            && (self.inode == earlier.inode || self.device != earlier.device)
    }

    /// Whether only the file's place may differ: it has lost its name while it was open, or it is
    /// seen from another machine of a cluster, which shares the file or has a copy of its own.
    pub(super) fn has_moved(&self, earlier: &Stamp, path: &Path) -> bool {
        let has_name = || fs::metadata(path).is_ok_and(|at| Stamp::of(&at).inode == self.inode);
        let is_elsewhere = self.device != earlier.device;
        self.length == earlier.length
            && match self.inode == earlier.inode {
                true => self.modified == earlier.modified && (is_elsewhere || !has_name()),
                false => is_elsewhere,
            }
    }
}

/// Waits out the tick in which any of the files was written: another write in it would not show.
pub(super) fn settle(stamps: impl Iterator<Item = Stamp>) {
    let now = nanoseconds(SystemTime::now());
    let ages = stamps.filter_map(|stamp| now.checked_sub(stamp.changed.max(stamp.modified)));
    if let Some(age) = ages.min() {
        std::thread::sleep(CLOCK_TICK.saturating_sub(Duration::from_nanos(age)));
    }
}

fn nanoseconds(time: SystemTime) -> u64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_nanos() as u64
}
