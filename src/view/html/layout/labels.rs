//! Finds a free spot on each edge for its label.

use super::geometry::{Point, Rect, Size};

/// Enough for the longest routing.
const LABEL: Size = Size::new(62, 17);
/// An arrowhead takes the last pixels of an edge.
const ARROW_LENGTH: i32 = 8;
/// The room to leave between a label on a long line and the line's end.
const END_DISTANCE: i32 = 28;

/// The middle of each route's label, which covers nothing in `taken` and no other label.
pub(super) fn place(routes: &[Vec<Point>], mut taken: Vec<Rect>) -> Vec<Option<Point>> {
    let place_one = |route: &Vec<Point>| {
        let end = route.last()?.y - ARROW_LENGTH;
        let spot = spots(route).find(|&spot| {
            let label = Rect::around(spot, LABEL);
            label.bottom() <= end && !taken.iter().any(|other| other.overlaps(label))
        })?;
        taken.push(Rect::around(spot, LABEL));
        Some(spot)
    };
    routes.iter().map(place_one).collect()
}

/// Points on a route, the best first: on its first pieces, where the reader looks for them.
fn spots(route: &[Point]) -> impl Iterator<Item = Point> {
    let pieces = route.array_windows().take(6);
    let long_enough = pieces.filter(|[from, to]| to.y - from.y > LABEL.height + ARROW_LENGTH);
    long_enough.flat_map(|&[from, to]| {
        let (width, height) = (to.x - from.x, to.y - from.y);
        // Where the curve is at one half, one quarter and three quarters of its way, in 64ths.
        let on_curve = [(32, 32), (10, 19), (54, 45)];
        let mut spots = on_curve.map(|(x, y)| from + Point::new(width * x / 64, height * y / 64));
        if width == 0 {
            spots[0].y = from.y + ((height - ARROW_LENGTH / 2) / 2).min(END_DISTANCE);
        }
        spots
    })
}
