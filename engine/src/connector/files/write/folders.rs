//! Finds, creates and syncs the folders of an output.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};

use super::partition::is_partition;

/// The absolute path without links, even if it or the target of a link does not exist yet.
pub(super) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = path::absolute(path)?;
    let error = match fs::canonicalize(&path) {
        Ok(real) => return Ok(real),
        Err(error) => error,
    };
    match (path.parent(), path.components().next_back()) {
        // A loop of links is another error, so this ends.
        (Some(parent), Some(name)) if error.kind() == ErrorKind::NotFound => {
            match fs::read_link(parent.join(name)) {
                Ok(target) => resolve(&parent.join(target)),
                Err(_) => Ok(resolve(parent)?.join(name)),
            }
        }
        _ if path.is_symlink() => Err(error),
        _ => Ok(path),
    }
}

/// Creates a folder and its missing parents, so that they survive a power cut.
pub(super) fn create(folder: &Path) -> io::Result<()> {
    let changed = create_missing(&resolve(folder)?)?;
    changed.iter().try_for_each(|parent| sync(parent))
}

/// Returns the folders that have gained a name.
fn create_missing(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let missing = folder.ancestors().take_while(|folder| !folder.exists());
    let changed = missing.filter_map(Path::parent).map(Path::to_owned);
    let changed = changed.collect();
    fs::create_dir_all(folder)?;
    Ok(changed)
}

/// Makes the names in a folder survive a power cut. Only Unix needs and allows this.
pub(super) fn sync(folder: &Path) -> io::Result<()> {
    if !cfg!(unix) {
        return Ok(());
    }
    let synced = File::open(folder).and_then(|folder| folder.sync_all());
    synced.or_else(|error| match error.kind() {
        // The user may not list the folder, or its file system syncs no folders.
        ErrorKind::PermissionDenied | ErrorKind::InvalidInput | ErrorKind::Unsupported => Ok(()),
        _ => Err(error),
    })
}

/// The names in a folder that a sink may have made, which are all UTF-8.
pub(super) fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.extend(entry?.file_name().into_string());
    }
    Ok(names)
}

/// What a folder and its partitions hold besides partitions, as paths below it.
pub(super) fn below_partitions(root: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut found, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder))? {
            let entry = entry?;
            let name = entry.file_name();
            match name.to_str().is_some_and(is_partition) && entry.file_type()?.is_dir() {
                true => folders.push(folder.join(name)),
                false => found.push(folder.join(name)),
            }
        }
    }
    found.sort();
    Ok(found)
}

/// Puts the folder `new` in the place of `old`, which moves to `new` or beside it.
pub(super) fn exchange(new: &Path, old: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE) {
            // Network file systems cannot do it in one step.
            Err(Errno::INVAL | Errno::NOTSUP | Errno::NOSYS) => {}
            exchanged => return Ok(exchanged?),
        }
    }
    let aside = aside(new);
    fs::rename(old, &aside)?;
    fs::rename(new, old).inspect_err(|_| _ = fs::rename(aside, old))
}

/// Puts `old` back if an [`exchange`] in two steps was killed between them.
pub(super) fn undo_half_exchange(new: &Path, old: &Path) -> io::Result<()> {
    if old.exists() || !new.exists() || !aside(new).exists() {
        return Ok(());
    }
    fs::rename(aside(new), old)?;
    old.parent().map_or(Ok(()), sync)
}

fn aside(new: &Path) -> PathBuf {
    new.with_extension("old")
}

/// Whether a folder is the root of a file system, which cannot be renamed.
#[cfg(unix)]
pub(super) fn is_mount_point(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;

    // Only this tells a bind mount within one device.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
        if let Ok(found) = statx(CWD, folder, AtFlags::empty(), StatxFlags::empty())
            && (found.stx_attributes_mask).contains(StatxAttributes::MOUNT_ROOT)
        {
            return found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT);
        }
    }
    let device = |folder| fs::metadata(folder).map(|found| found.dev()).ok();
    device(folder) != folder.parent().and_then(device)
}

#[cfg(not(unix))]
pub(super) fn is_mount_point(folder: &Path) -> bool {
    folder.parent().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parent_of_each_new_folder_is_synced() {
        let root = tempfile::tempdir().unwrap();
        let (root, folder) = (root.path(), root.path().join("a/b/c"));
        let changed = [root.join("a/b"), root.join("a"), root.to_owned()];
        assert_eq!(create_missing(&folder).unwrap(), changed);
        assert!(create_missing(&folder).unwrap().is_empty());
    }
}
