//! The language through the macros, and its documentation.

mod editor_words;
mod errors_page;
mod in_macro_rules;
mod jobs;
mod per_subtask;
mod shapes;
mod strict;
mod ui;
