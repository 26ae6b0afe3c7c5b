//! Plans a graph that has no bodies, and prints its four pipelined regions.

use jobgraph::prelude::*;

fn main() -> Result<(), jobgraph::InvalidGraph> {
    let graph = job_graph! {
        vertex Source [parallelism = 2];
        vertex Map    [parallelism = 2];
        vertex Reduce [parallelism = 2];
        vertex Sink   [parallelism = 2];

        Source -[pointwise, pipelined]-> Map -[all_to_all, blocking]-> Reduce -> Sink;
    };

    for region in graph.expand()?.regions() {
        println!("region {}: {region}", region.id().index());
        for group in region.blocking_inputs() {
            println!(
                "  waits for {}[{:?}]",
                group.result().producer(),
                group.indices()
            );
        }
    }
    Ok(())
}
