//! Staging for subtasks that run as another user, as those on a cluster often do.

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;
const WRITE: u32 = 0o222;
/// Only the owner of a file, or of the folder, may remove the file.
const STICKY: u32 = 0o1000;

/// Lets those write in `staging` who may write in the folder around it, and nobody else.
pub(crate) fn admit_writers(staging: &Path) -> io::Result<()> {
    let folder = File::open(staging)?;
    let (own, around) = (folder.metadata()?, fs::metadata(staging.join(".."))?);
    // What a link leads to is not ours to open up.
    if !is_same_file(&own, &fs::symlink_metadata(staging)?) {
        return Ok(());
    }
    let may_write = |class| around.mode() & class & WRITE != 0;
    let mut mode = own.mode() | around.mode() & STICKY;
    if may_write(OTHERS) {
        mode |= GROUP | OTHERS | STICKY;
    } else if may_write(GROUP) && fchown(&folder, None, Some(around.gid())).is_ok() {
        mode |= GROUP;
    }
    folder.set_permissions(Permissions::from_mode(mode))?;
    // Only root may do this, and root needs no permissions of its own.
    if around.uid() != 0 {
        _ = fchown(&folder, Some(around.uid()), None);
    }
    Ok(())
}

/// Replaces another user's piece with a copy, which we can append to and which becomes our output.
pub(super) fn take_over(piece: &Path) -> io::Result<()> {
    let copy_path = piece.with_added_extension("copy");
    let mut copy = File::create_new(&copy_path)?;
    let mut original = File::open(piece)?;
    if original.metadata()?.uid() == copy.metadata()?.uid() {
        return fs::remove_file(copy_path);
    }
    io::copy(&mut original, &mut copy)?;
    fs::rename(copy_path, piece)
}

fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create(folder: &Path, mode: u32) {
        fs::create_dir(folder).unwrap();
        fs::set_permissions(folder, Permissions::from_mode(mode)).unwrap();
    }

    fn mode(folder: &Path) -> u32 {
        fs::metadata(folder).unwrap().mode() & 0o1777
    }

    #[test]
    fn staging_admits_only_those_who_may_write_beside_it() {
        let cases = [(0o755, 0o700), (0o775, 0o770), (0o777, 0o1777)];
        for (around, expected) in cases {
            let root = tempfile::tempdir().unwrap();
            let staging = root.path().join("shared/.staging");
            create(&root.path().join("shared"), around);
            create(&staging, 0o700);
            admit_writers(&staging).unwrap();
            assert_eq!(mode(&staging), expected, "{around:o}");
        }
    }

    #[test]
    fn a_folder_behind_a_link_stays_as_it_is() {
        let root = tempfile::tempdir().unwrap();
        let [shared, private, link] =
            ["shared", "shared/private", "shared/.staging"].map(|name| root.path().join(name));
        create(&shared, 0o777);
        create(&private, 0o700);
        std::os::unix::fs::symlink(&private, &link).unwrap();
        admit_writers(&link).unwrap();
        assert_eq!(mode(&private), 0o700);
    }
}
