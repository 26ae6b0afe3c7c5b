//! The macros. They pass `$crate` on, so that they work whatever users call this crate.

use crate::graph::Number;

/// Describes a job or a shape, and checks it while it compiles.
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
/// assert_eq!(graph.edges().len(), 3);
/// ```
#[macro_export]
macro_rules! job_graph {
    ($($graph:tt)*) => {
        $crate::__private::job_graph! { $crate $($graph)* }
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
    /// The value, which the graph's checks then judge.
    fn number(self) -> Number;
}

#[diagnostic::do_not_recommend]
impl<T: Into<Number>> Integer for T {
    fn number(self) -> Number {
        self.into()
    }
}
