//! The language through the macros, and its documentation.

mod errors_page;
mod in_macro_rules;
mod jobs;
mod shapes;
mod strict;
mod ui;
