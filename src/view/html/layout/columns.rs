//! Moves the nodes of each layer sideways, in their order, so that links run straight down.

use super::layers::Layers;

/// How often the layers are aligned, down and then up.
const SWEEPS: usize = 6;
/// The least room between two neighbours in a row.
const GAP: i32 = 22;
/// Segments between two waypoints weigh more, which keeps long links straight.
const WAYPOINT_WEIGHT: i64 = 8;

/// Where a link leaves its first node and enters its last, from their left sides.
#[derive(Clone, Copy, Default)]
pub(super) struct Ports {
    pub exit: i32,
    pub entry: i32,
}

/// The left side of every node, the least being 0. Nodes beyond `widths` are waypoints.
pub(super) fn left_sides(layers: &Layers, widths: &[i32], ports: &[Ports]) -> Vec<i32> {
    let mut columns = Columns {
        layers,
        widths,
        ports,
        lefts: vec![0; layers.rank.len()],
    };
    let segments = layers.segments();
    let row_count = layers.rows.len();
    let above = |depth: usize| depth.checked_sub(1).map_or(&[][..], |row| &segments[row]);
    for _ in 0..SWEEPS {
        (0..row_count).for_each(|depth| columns.align(depth, above(depth), &[]));
        (0..row_count)
            .rev()
            .for_each(|depth| columns.align(depth, &[], &segments[depth]));
    }
    (0..row_count).for_each(|depth| columns.align(depth, above(depth), &[]));

    let leftmost = columns.lefts.iter().copied().min().unwrap_or(0);
    columns.lefts.iter().map(|left| left - leftmost).collect()
}

struct Columns<'a> {
    layers: &'a Layers,
    widths: &'a [i32],
    ports: &'a [Ports],
    lefts: Vec<i32>,
}

/// The weighted mean of the preferred positions of one node, or of several adjacent ones.
#[derive(Clone, Copy, Default)]
struct Target {
    sum: i64,
    weight: i64,
}

impl Target {
    fn add(&mut self, place: i32, weight: i64) {
        self.sum += i64::from(place) * weight;
        self.weight += weight;
    }

    fn mean(self) -> i32 {
        self.sum.div_euclid(self.weight) as i32
    }
}

impl Columns<'_> {
    /// Puts a row as near as its order allows to where the given segments would be vertical.
    fn align(&mut self, depth: usize, above: &[(usize, usize)], below: &[(usize, usize)]) {
        let row = &self.layers.rows[depth];
        let mut targets = vec![Target::default(); row.len()];
        for &segment in above {
            let (upper, lower) = self.layers.ends(segment);
            let (shift, weight) = self.shift_and_weight(segment);
            targets[self.layers.rank[lower]].add(self.lefts[upper] + shift, weight);
        }
        for &segment in below {
            let (upper, lower) = self.layers.ends(segment);
            let (shift, weight) = self.shift_and_weight(segment);
            targets[self.layers.rank[upper]].add(self.lefts[lower] - shift, weight);
        }

        // Isotonic regression: after subtracting the width of earlier nodes, positions only have to
        // ascend, and pooling neighbours that would descend minimizes the squared error.
        let mut offsets = Vec::with_capacity(row.len());
        let mut pools: Vec<(usize, Target)> = Vec::new();
        let mut taken = 0;
        for (&node, mut target) in row.iter().zip(targets) {
            if target.weight == 0 {
                target.add(self.lefts[node], 1);
            }
            target.sum -= i64::from(taken) * target.weight;
            let mut members = 1;
            while let Some((count, left)) = pools.pop_if(|(_, left)| left.mean() > target.mean()) {
                members += count;
                target.sum += left.sum;
                target.weight += left.weight;
            }
            pools.push((members, target));
            offsets.push(taken);
            taken += self.widths.get(node).unwrap_or(&0) + GAP;
        }
        let places = pools
            .iter()
            .flat_map(|&(members, target)| std::iter::repeat_n(target.mean(), members));
        for ((&node, offset), place) in row.iter().zip(offsets).zip(places) {
            self.lefts[node] = place + offset;
        }
    }

    /// The x offset from upper to lower node that makes a segment vertical, and its weight.
    fn shift_and_weight(&self, (link, step): (usize, usize)) -> (i32, i64) {
        let Ports { exit, entry } = self.ports[link];
        let is_last = step + 2 == self.layers.routes[link].len();
        match (step == 0, is_last) {
            (true, true) => (exit - entry, 2),
            (true, false) => (exit, 2),
            (false, true) => (-entry, 2),
            (false, false) => (0, 2 * WAYPOINT_WEIGHT),
        }
    }
}
