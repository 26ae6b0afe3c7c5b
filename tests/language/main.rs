//! The language through the macros, and its documentation.

mod errors_page;
mod jobs;
mod shapes;
mod strict;
mod ui;
