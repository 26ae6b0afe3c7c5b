//! Turns ordered layers into coordinates.

use super::columns::{Ports, left_sides};
use super::geometry::{Point, Rect, Size};
use super::layers::Layers;

/// The most room that is added between two rows so that slanted links stay apart.
const MAX_SLANT_ROOM: i32 = 140;

/// The caller's nodes and links, placed.
pub(super) struct Arrangement {
    pub size: Size,
    pub boxes: Vec<Rect>,
    /// The points of each link. Two points with different x are in the gap between two rows.
    pub routes: Vec<Vec<Point>>,
}

/// Places the nodes of `layers`, with at least `gap_below(depth)` under each row but the last.
pub(super) fn arrange(
    layers: &Layers,
    sizes: &[Size],
    ports: &[Ports],
    gap_below: impl Fn(usize) -> i32,
) -> Arrangement {
    let widths: Vec<i32> = sizes.iter().map(|size| size.width).collect();
    let lefts = left_sides(layers, &widths, ports);
    let x_of = |link: usize, step: usize| {
        let route = &layers.routes[link];
        let port = match step {
            0 => ports[link].exit,
            _ if step + 1 == route.len() => ports[link].entry,
            _ => 0,
        };
        lefts[route[step]] + port
    };

    let mut boxes = vec![Rect::default(); sizes.len()];
    let mut routes = vec![Vec::new(); ports.len()];
    let mut size = Size::default();
    let mut top = 0;
    for (depth, (row, segments)) in layers.rows.iter().zip(layers.segments()).enumerate() {
        size.height = top;
        for &node in row {
            let placed = Rect {
                origin: Point::new(lefts[node], top),
                size: sizes.get(node).copied().unwrap_or_default(),
            };
            size.width = size.width.max(placed.right());
            size.height = size.height.max(placed.bottom());
            if let Some(slot) = boxes.get_mut(node) {
                *slot = placed;
            }
        }

        let slants = segments
            .iter()
            .map(|&(link, step)| (x_of(link, step) - x_of(link, step + 1)).abs());
        let slant_room = (slants.max().unwrap_or(0) / 7).min(MAX_SLANT_ROOM);
        top = size.height + gap_below(depth) + slant_room;
        for (link, step) in segments {
            let route = &mut routes[link];
            if step == 0 {
                let bottom = boxes[layers.routes[link][0]].bottom();
                route.push(Point::new(x_of(link, 0), bottom));
            }
            extend_route(route, Point::new(x_of(link, step), size.height));
            extend_route(route, Point::new(x_of(link, step + 1), top));
        }
    }
    Arrangement {
        size,
        boxes,
        routes,
    }
}

/// Adds a point, and keeps only the ends of a vertical line.
pub(super) fn extend_route(route: &mut Vec<Point>, point: Point) {
    match route.as_mut_slice() {
        [.., last] if *last == point => {}
        [.., before, last] if before.x == point.x && last.x == point.x => *last = point,
        _ => route.push(point),
    }
}

/// Spreads the links of each node evenly along its sides, in the order of their other ends.
pub(super) fn spread_ports(layers: &Layers, sizes: &[Size]) -> Vec<Ports> {
    let mut ports = vec![Ports::default(); layers.routes.len()];
    let along = |node: usize, at: usize, count: usize| {
        sizes[node].width * (2 * at as i32 + 1) / (2 * count as i32)
    };
    for (node, links) in layers.exits(sizes.len()).iter().enumerate() {
        for (at, &link) in links.iter().enumerate() {
            ports[link].exit = along(node, at, links.len());
        }
    }
    for (node, links) in layers.entries(sizes.len()).iter().enumerate() {
        for (at, &link) in links.iter().enumerate() {
            ports[link].entry = along(node, at, links.len());
        }
    }
    ports
}
