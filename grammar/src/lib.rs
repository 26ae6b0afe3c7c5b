//! The language of jobgraph: its grammar, syntax tree and diagnostics.
//!
//! Text goes through three stages, none of which stops at a mistake:
//!
//! 1. `syntax` runs the pest grammar and builds a tree with spans.
//! 2. [`lower`] resolves names and settings, calls the runtime's builder, and turns the ids in the
//!    runtime's problems back into spans.
//! 3. `report` gives each diagnostic its line and column, and renders it.
//!
//! The rules of a graph live in `jobgraph-runtime`. This crate does not know how code is emitted
//! or run: the macros print their tokens as text and read the result of [`lower::analyze`].

#![expect(
    clippy::result_large_err,
    reason = "a diagnostic is made once, and moved a few times"
)]

#[doc(hidden)]
pub mod lower;
#[doc(hidden)]
pub mod spelling;

mod options;
mod parse;
mod print;
mod report;
mod source;
mod span;
mod syntax;

pub use options::{InvalidOverride, Options, Override};
pub use parse::{Parsed, parse};
pub use print::print;
pub use report::{Diagnostic, Edit, Label, ParseError, Severity, check_names};
pub use source::{MAX_SOURCE_BYTES, Position, Source};
