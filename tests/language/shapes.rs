//! Valid shapes at the edges of the syntax.

use jobgraph::{include_job_graph, job_graph, parse};
use std::num::NonZero;

/// Checks that the macro builds the graph that the same text parses to.
macro_rules! assert_same_as_text {
    ($($graph:tt)*) => {
        assert_eq!(job_graph! { $($graph)* }, parse(stringify!($($graph)*)).unwrap());
    };
}

#[test]
fn every_setting_reaches_the_builder() {
    assert_same_as_text! {
        job all [parallelism = 2, slots = 1_000, bytes_per_task = 4 TiB, allow(region_cycle, isolated_vertex)];
        vertex A [parallelism = 4, slot_group = heavy, colocate = pair];
        vertex B [slot_group = heavy, colocate = pair, allow(implicit_serial)];
        vertex C [parallelism = auto, min_parallelism = 2, max_parallelism = 64];
        vertex D;
        A -[forward, pipelined]-> B -[all_to_all, blocking, hash, as left]-> C;
        B -[blocking, broadcast, allow(region_cycle)]-> C;
        C -[pointwise, rescale]-> D;
        C -[rebalance]-> D;
        C -[custom]-> D;
    }
}

#[test]
fn words_are_free() {
    assert_same_as_text! {
        vertex -> job -[AS hash, ALL_TO_ALL,]-> r#type->größe - [ ] -> auto;
        job job [BYTES_PER_TASK = 16mib,];
        vertex vertex; vertex job []; vertex r#type [slot_group = r#in];; vertex größe; vertex auto
    }
}

#[test]
fn doc_comments_label_vertices_and_may_stand_anywhere() {
    let graph = job_graph! {
        //! About the graph.
        /// First line.
        ///
        /// "Third" line.
        vertex A [
            /// About a setting.
            parallelism = 1,
        ];
        /**
         * In a block.
         */
        vertex B;
        /// About an edge.
        A -> B;
        /// About nothing.
    };
    let labels: Vec<_> = graph
        .vertices()
        .map(|vertex| vertex.label().unwrap())
        .collect();
    assert_eq!(labels, ["First line.\n\n\"Third\" line.", "In a block."]);
}

#[test]
fn run_time_numbers_have_any_integer_type() {
    let (small, cores) = (2_u8, NonZero::new(3_usize).unwrap());
    let graph = job_graph! {
        job j [parallelism = { small }, slots = { let half = 4; half * 2 }, bytes_per_task = { 1_u64 << 40 }];
        vertex A [parallelism = { cores }, max_parallelism = { i128::from(small) * 2 }];
    };
    let text = "job j [parallelism = 2, slots = 8, bytes_per_task = 1 TiB]; vertex A [parallelism = 3, max_parallelism = 4];";
    assert_eq!(graph, parse(text).unwrap());
}

#[test]
fn run_time_numbers_are_checked_in_the_words_of_compile_time() {
    let graph = job_graph! {
        vertex A [parallelism = { 2 + 2 }]; vertex B [parallelism = 2]; A -[forward]-> B;
    };
    let literal =
        parse("vertex A [parallelism = 4]; vertex B [parallelism = 2]; A -[forward]-> B;");
    assert_eq!(
        graph.expand().unwrap_err().errors()[0].message(),
        literal.unwrap_err().diagnostics()[0].message()
    );

    let negative = job_graph! { vertex A [parallelism = { -1 }]; };
    assert_eq!(
        negative.expand().unwrap_err().errors()[0].check().name(),
        "zero_parallelism"
    );
}

#[test]
fn macro_rules_can_put_a_graph_together() {
    macro_rules! fan_out {
        ($width:expr, $slots:literal, $($(#[$doc:meta])* $sink:ident $arrow:tt),*) => {
            job_graph! {
                job fan [parallelism = $width, slots = $slots];
                vertex Source;
                $($(#[$doc])* vertex $sink; Source $arrow $sink;)*
            }
        };
    }
    let graph = fan_out!(1 + 2, 0x10, /** Left. */ A ->, B ->);
    let text = "job fan [parallelism = 3, slots = 16]; vertex Source; /** Left. */ vertex A; vertex B; Source -> A; Source -> B;";
    assert_eq!(graph, parse(text).unwrap());
}

#[test]
fn an_included_file_is_the_graph_of_its_text() {
    let expected = parse(include_str!("etl.jg")).unwrap();
    assert_eq!(include_job_graph!("etl.jg"), expected);
    assert_eq!(include_job_graph!("../language/etl.jg",), expected);
}
