//! Jobs on a real broker, which `test-with-broker` starts.

mod example;
mod settings;
mod sink;
mod source;
mod support;
