//! What Hadoop, Spark and Hive leave beside their data.

const FOLDERS: [&str; 6] = [
    "_temporary",
    "_logs",
    "_spark_metadata",
    "_delta_log",
    "_impala_insert_staging",
    "__magic",
];
const FILES: [&str; 3] = ["_SUCCESS", "_orc_acid_version", "_metadata_acid"];
/// Each is followed by the number of a task or a transaction.
const NUMBERED: [&str; 8] = [
    "_started_",
    "_committed_",
    "_committed_vacuum",
    "_tmp.",
    "_tmp.-ext-",
    "_task_tmp.",
    "_task_tmp.-ext-",
    "_SCRATCH",
];
const ENDINGS: [&str; 2] = ["_$folder$", "._COPYING_"];

/// Only exact names count, since a user's own file may start with `_` too.
pub(super) fn is_marker(name: &str, is_folder: bool) -> bool {
    let is_number = |rest: &str| {
        rest.starts_with(|first: char| first.is_ascii_digit())
            && rest.bytes().all(|byte| b"0123456789_.".contains(&byte))
    };
    let is_numbered = |start| name.strip_prefix(start).is_some_and(is_number);
    let names: &[&str] = if is_folder { &FOLDERS } else { &FILES };
    names.contains(&name)
        || NUMBERED.into_iter().any(is_numbered)
        || ENDINGS.into_iter().any(|ending| name.ends_with(ending))
}

/// Whether the file only repeats the footers of those around it. Among text, such a name is the user's.
#[cfg(feature = "formats")]
pub(super) fn is_summary(path: &std::path::Path) -> bool {
    path.ends_with("_metadata") || path.ends_with("_common_metadata")
}
