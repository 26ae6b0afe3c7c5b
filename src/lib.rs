//! Parallel data pipelines written inline in Rust and checked by the compiler.
