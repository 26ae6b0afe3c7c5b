//! The macros. They pass `$crate` on, so that they work whatever users call this crate.
//! `job_graph!` also repeats each token in brackets, which keeps a caller's `$fragment` whole.

use crate::graph::Number;

/// Describes a job or a shape, and checks it while it compiles.
///
/// With a body on each vertex, the value is a [`Job`](crate::Job). A body is a Rust expression, in
/// which the name of an upstream vertex is the stream that arrives from it. `run` returns a struct
/// with a field for each vertex that ends in a sink:
///
/// ```
/// use jobgraph::prelude::*;
///
/// let limit = 100;
/// let job = job_graph! {
///     vertex numbers [parallelism = 4] = from_iter(0..limit).map(|number| (number % 2, number));
///     vertex sums [parallelism = 2] = numbers.reduce(|a, b| a + b).collect();
///
///     numbers -[hash]-> sums;
/// };
/// let mut sums = job.run()?.sums;
/// sums.sort();
/// assert_eq!(sums, [(0, 2450), (1, 2500)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Without bodies the value is a [`JobGraph`](crate::JobGraph), which can be planned and drawn:
///
/// ```
/// let graph = jobgraph::job_graph! {
///     job etl [parallelism = 2];
///
///     vertex Source;
///     vertex Map;
///     vertex Reduce;
///     vertex Sink;
///
///     Source -> Map -[all_to_all, blocking]-> Reduce -> Sink;
/// };
/// assert_eq!(graph.expand()?.regions().len(), 4);
/// # Ok::<(), jobgraph::InvalidGraph>(())
/// ```
///
/// # Syntax
///
/// | Statement | Settings |
/// |---|---|
/// | `job NAME [..];` | `parallelism = N` or `auto`, `slots = N`, `bytes_per_task = 16 MiB` |
/// | `vertex NAME [..] = BODY;` | `parallelism = N` or `auto`, `min_parallelism = N`, `max_parallelism = N`, `slot_group = NAME`, `colocate = NAME` |
/// | `A -[..]-> B -> C;` | `pointwise` or `all_to_all`; `pipelined` or `blocking`; `rescale`, `forward`, `rebalance`, `hash`, `hash(FN)`, `broadcast` or `custom(FN)`; `select(FN)`; `as NAME` |
///
/// A chain may start or end with a list of vertices, as in `A, B -[hash]-> C`.
/// All settings are optional, and every list takes `allow(WARNING, ..)`. In place of a number,
/// `{ expr }` is one that is known only at run time. The reference is `docs/language.md`, and
/// `docs/errors.md` lists the checks.
#[macro_export]
macro_rules! job_graph {
    ($($graph:tt)*) => {
        $crate::__private::job_graph! { $crate $($graph)* [$([$graph])*] }
    };
}

/// Reads a shape from a `.jg` file, and checks it while it compiles.
///
/// The value is a [`JobGraph`](crate::JobGraph). As for [`include_str!`], the path starts at the
/// folder of the Rust file, and may be put together with [`concat!`] and [`env!`]. Errors show the
/// line and column in the `.jg` file, and a change to that file rebuilds the crate.
///
/// ```
/// let graph = jobgraph::include_job_graph!(concat!(
///     env!("CARGO_MANIFEST_DIR"),
///     "/tests/language/etl.jg",
/// ));
/// assert_eq!(graph.name(), Some("etl"));
/// ```
#[macro_export]
macro_rules! include_job_graph {
    ($($path:tt)*) => {
        $crate::__private::include_job_graph! { $crate $($path)* }
    };
}

/// What `{ expr }` takes in a setting of [`job_graph!`]: any integer type, a reference to one, or a
/// [`NonZero`](std::num::NonZero).
#[diagnostic::on_unimplemented(
    message = "expected an integer, found `{Self}`",
    label = "not an integer",
    note = "`{{ expr }}` in a setting takes any integer type"
)]
pub trait Integer {
    /// The value. The graph's checks test its range.
    fn number(self) -> Number;
}

#[diagnostic::do_not_recommend]
impl<T: Into<Number>> Integer for T {
    fn number(self) -> Number {
        self.into()
    }
}

/// Whether two files are the same, for `include_job_graph!`.
#[doc(hidden)]
pub const fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    let mut index = 0;
    while left.len() == right.len() && index < left.len() && left[index] == right[index] {
        index += 1;
    }
    index == left.len() && index == right.len()
}

#[cfg(doctest)]
#[doc = include_str!("../docs/language.md")]
struct LanguagePage;
