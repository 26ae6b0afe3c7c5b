//! Finds a free spot on each edge for its label.

use super::geometry::{Point, Rect, Size};

/// What stands for a label that has no room.
const DOT: Size = Size::new(14, 14);
/// An arrowhead takes the last pixels of an edge.
const ARROW_LENGTH: i32 = 8;
/// The room to leave between a label on a long line and the line's start.
const START_DISTANCE: i32 = 20;
/// How many places along one straight line are tried.
const STEPS: i32 = 6;
/// Bounds the work for a large graph.
const MAX_AVOIDED_LINES: usize = 1000;

#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub middle: Point,
    /// Whether all of it fits there, or only a dot.
    pub has_room: bool,
}

/// A place for each route's label, where it covers nothing in `taken` and no other label.
pub(super) fn place(routes: &[Vec<Point>], sizes: &[Size], mut taken: Vec<Rect>) -> Vec<Label> {
    let lines = Vec::from_iter(upright_lines(routes).take(MAX_AVOIDED_LINES));
    let mut take = |edge: usize, size: Size| {
        let route = &routes[edge];
        let end = route.last()?.y - ARROW_LENGTH;
        let free = spots(route, size).filter(|&spot| {
            let label = Rect::around(spot, size);
            label.bottom() <= end && !taken.iter().any(|other| other.overlaps(label))
        });
        // On a neighbour's line too, it could be taken for that one's label.
        let is_clear = |spot: &Point| {
            let label = Rect::around(*spot, size);
            (lines.iter()).all(|&(owner, line)| owner == edge || !line.overlaps(label))
        };
        let spot = free
            .clone()
            .find(is_clear)
            .or_else(|| free.clone().next())?;
        taken.push(Rect::around(spot, size));
        Some(spot)
    };
    // The tall ones say more than a routing, so they choose first.
    let mut order = Vec::from_iter(0..routes.len());
    order.sort_by_key(|&edge| -sizes[edge].height);
    let mut whole = vec![None; routes.len()];
    for edge in order {
        whole[edge] = take(edge, sizes[edge]);
    }
    let label = |(edge, whole): (usize, Option<Point>)| Label {
        middle: (whole.or_else(|| take(edge, DOT)))
            .unwrap_or(routes[edge][0] + Point::new(0, DOT.height / 2)),
        has_room: whole.is_some(),
    };
    whole.into_iter().enumerate().map(label).collect()
}

/// The box around each piece that is taller than it is wide, with the number of its route.
fn upright_lines(routes: &[Vec<Point>]) -> impl Iterator<Item = (usize, Rect)> {
    let around = |&[from, to]: &[Point; 2]| Rect {
        origin: Point::new(from.x.min(to.x), from.y),
        size: Size::new((to.x - from.x).abs() + 1, to.y - from.y),
    };
    routes.iter().enumerate().flat_map(move |(edge, route)| {
        let boxes = route.array_windows().map(around);
        let upright = boxes.filter(|piece| piece.size.width < piece.size.height);
        upright.map(move |piece| (edge, piece))
    })
}

/// Points on a route, the best first: on its first pieces, where the reader looks for them.
fn spots(route: &[Point], label: Size) -> impl Iterator<Item = Point> + Clone {
    let pieces = route.array_windows().take(6);
    let long_enough = pieces.filter(move |[from, to]| to.y - from.y > label.height + ARROW_LENGTH);
    long_enough.flat_map(move |&[from, to]| {
        let (width, height) = (to.x - from.x, to.y - from.y);
        let first = ((height - ARROW_LENGTH / 2) / 2).min(START_DISTANCE + label.height / 2);
        let steps = (0..STEPS).map(move |step| Point::new(0, first + step * (label.height + 2)));
        let on_line = steps.filter(move |step| width == 0 && step.y < height);
        // Where the curve is at one half, one quarter and three quarters of its way, in 64ths.
        let on_curve = [(32, 32), (10, 19), (54, 45)];
        let on_curve = on_curve.map(|(x, y)| Point::new(width * x / 64, height * y / 64));
        on_line.chain(on_curve).map(move |offset| from + offset)
    })
}
