//! The engine's own lines on standard error.

use std::io::{self, Write};

/// Prints `jobgraph: LINE`, and ignores a closed pipe, at which `eprintln!` would panic.
///
/// It goes past the lock of `Stderr`, which the program may hold while it waits for the job.
pub(crate) fn print_line(line: impl std::fmt::Display) {
    let line = format!("jobgraph: {line}\n");
    _ = unlocked().and_then(|mut stderr| stderr.write_all(line.as_bytes()));
}

#[cfg(unix)]
fn unlocked() -> io::Result<impl Write> {
    let duplicate = std::os::fd::AsFd::as_fd(&io::stderr()).try_clone_to_owned()?;
    Ok(std::fs::File::from(duplicate))
}

#[cfg(not(unix))]
fn unlocked() -> io::Result<impl Write> {
    Ok(io::stderr())
}
