//! Seeded random graphs.

use fastrand::Rng;
use jobgraph_runtime::graph::*;

/// An acyclic graph with fixed parallelisms, which is always valid.
pub fn static_graph(rng: &mut Rng) -> JobGraph {
    let widths: &[u32] = pick(
        rng,
        &[
            &[1, 2, 3][..],
            &[2, 4, 8],
            &[4],
            &[4, 6, 10],
            &[5, 7, 8, 9, 11, 12],
        ],
    );
    let routings = [
        &[Routing::Rescale][..],
        &[
            Routing::Rescale,
            Routing::Rescale,
            Routing::Rescale,
            Routing::Hash,
        ],
    ];
    let routings = pick(rng, &routings);
    acyclic(rng, routings, |rng, vertex| {
        vertex.parallelism(pick(rng, widths))
    })
    .build()
}

/// A valid graph with `auto` vertices, forward groups and co-location.
pub fn dynamic_graph(rng: &mut Rng) -> JobGraph {
    loop {
        let routings = [
            Routing::Rescale,
            Routing::Forward,
            Routing::Forward,
            Routing::Hash,
            Routing::Broadcast,
        ];
        let mut builder = acyclic(rng, &routings, |rng, vertex| {
            let vertex = if rng.u8(..8) == 0 {
                vertex.colocate("pair")
            } else {
                vertex
            };
            match rng.u8(..4) {
                0 => vertex.parallelism(rng.u32(1..5)),
                1 => vertex
                    .parallelism(Parallelism::Auto)
                    .min_parallelism(2)
                    .max_parallelism(rng.u32(2..7)),
                _ => vertex
                    .parallelism(Parallelism::Auto)
                    .max_parallelism(rng.u32(1..9)),
            }
        });
        builder.bytes_per_task(100);
        let graph = builder.build();
        if graph.is_dynamic() && graph.expand().is_ok() {
            return graph;
        }
    }
}

/// Connects up to 8 vertices, which are declared in another order than that of their edges.
pub fn acyclic(
    rng: &mut Rng,
    routings: &[Routing],
    mut settings: impl FnMut(&mut Rng, Vertex) -> Vertex,
) -> JobGraphBuilder {
    let mut builder = JobGraph::builder();
    let slot_groups = rng.usize(1..3);
    let mut ids: Vec<JobVertexId> = (0..rng.usize(2..9))
        .map(|index| {
            let vertex =
                Vertex::new(format!("v{index}")).slot_group(pick(rng, &["a", "b"][..slot_groups]));
            builder.vertex(settings(rng, vertex))
        })
        .collect();
    rng.shuffle(&mut ids);
    let blocking = pick(rng, &[0.2, 0.5, 0.8]);
    for target in 1..ids.len() {
        for _ in 0..pick(rng, &[0, 1, 1, 1, 2, 2, 3]) {
            let edge =
                Edge::new(ids[rng.usize(..target)], ids[target]).routing(pick(rng, routings));
            builder.edge(if rng.f64() < blocking {
                edge.blocking()
            } else {
                edge
            });
        }
    }
    builder
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
