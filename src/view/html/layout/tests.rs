//! What holds for the layout of any graph.

use super::*;

/// Stages are runs of vertices and edges lead to later vertices, so neither has a cycle.
fn random_diagram(random: &mut fastrand::Rng) -> Diagram {
    let mut stage = 0;
    let mut vertices = Vec::new();
    for _ in 0..random.usize(2..25) {
        stage += usize::from(!vertices.is_empty() && random.u8(..3) == 0);
        vertices.push((stage, Size::new(random.i32(90..300), random.i32(50..100))));
    }
    let edges = (0..random.usize(..40)).map(|_| {
        let to = random.usize(1..vertices.len());
        (random.usize(..to), to)
    });
    let edges = Vec::from_iter(edges);
    let label = |_| Size::new(random.i32(30..130), 4 + 13 * random.i32(1..4));
    Diagram {
        labels: edges.iter().map(label).collect(),
        edges,
        captions: (0..=stage)
            .map(|_| Size::new(90, random.i32(40..160)))
            .collect(),
        vertices,
    }
}

fn for_random_layouts(check: impl Fn(&Diagram, &Layout)) {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..200 {
        let diagram = random_diagram(&mut random);
        check(&diagram, &diagram.layout());
    }
}

#[test]
fn boxes_nest_and_never_overlap() {
    for_random_layouts(|diagram, layout| {
        for boxes in [&layout.stages, &layout.vertices] {
            for (at, a) in boxes.iter().enumerate() {
                assert!(boxes[..at].iter().all(|b| !a.overlaps(*b)));
            }
        }
        for (vertex, &(stage, _)) in layout.vertices.iter().zip(&diagram.vertices) {
            let stage = layout.stages[stage];
            assert!(stage.origin.x < vertex.origin.x && vertex.right() < stage.right());
            assert!(stage.origin.y < vertex.origin.y && vertex.bottom() < stage.bottom());
        }
    });
}

#[test]
fn labels_cover_no_vertex_and_no_other_label() {
    for_random_layouts(|diagram, layout| {
        let mut taken = layout.vertices.clone();
        let labels = layout.labels.iter().zip(&diagram.labels);
        for (label, &size) in labels.filter(|(label, _)| label.has_room) {
            let place = Rect::around(label.middle, size);
            assert!(taken.iter().all(|other| !other.overlaps(place)));
            taken.push(place);
        }
    });
}

#[test]
fn edges_join_their_ends_and_pass_under_no_vertex() {
    for_random_layouts(|diagram, layout| {
        for (route, &(from, to)) in layout.edges.iter().zip(&diagram.edges) {
            let (from, to) = (layout.vertices[from], layout.vertices[to]);
            let (first, last) = (route[0], route[route.len() - 1]);
            assert!(first.y == from.bottom() && (from.origin.x..from.right()).contains(&first.x));
            assert!(last.y == to.origin.y && (to.origin.x..to.right()).contains(&last.x));
            for &[a, b] in route.array_windows() {
                let piece = Rect {
                    origin: Point::new(a.x.min(b.x), a.y),
                    size: Size::new((a.x - b.x).abs(), b.y - a.y),
                };
                assert!(layout.vertices.iter().all(|vertex| !vertex.overlaps(piece)));
            }
        }
    });
}
