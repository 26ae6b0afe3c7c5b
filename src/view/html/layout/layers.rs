//! Sorts an acyclic graph into layers, and orders each layer so that few links cross.

/// How often the layers are sorted, down and then up.
const SWEEPS: usize = 4;

/// A graph in which each segment joins one layer to the next.
///
/// The first nodes are the caller's. A link that skips layers gets a waypoint, which is a node of
/// its own, in each of them, so that it runs between the boxes and never under one.
pub(super) struct Layers {
    /// The nodes of each layer, from left to right.
    pub rows: Vec<Vec<usize>>,
    /// The nodes that each link passes, with both its ends.
    pub routes: Vec<Vec<usize>>,
    /// Each node's place in its row.
    pub rank: Vec<usize>,
}

impl Layers {
    /// Puts node `n` in layer `depths[n]`. Every link must lead to a deeper layer.
    pub fn new(depths: &[usize], links: &[(usize, usize)]) -> Self {
        let row_count = depths.iter().max().map_or(0, |deepest| deepest + 1);
        let mut layers = Layers {
            rows: vec![Vec::new(); row_count],
            routes: Vec::new(),
            rank: Vec::new(),
        };
        for &depth in depths {
            layers.push(depth);
        }
        for &(from, to) in links {
            let mut route = vec![from];
            route.extend((depths[from] + 1..depths[to]).map(|depth| layers.push(depth)));
            route.push(to);
            layers.routes.push(route);
        }
        layers
    }

    /// Reorders every row by where its nodes' neighbours are.
    pub fn reduce_crossings(&mut self) {
        self.sort_rows(0..self.rows.len());
    }

    /// Reorders the inner rows to suit the first and the last, and then those two. This moves the
    /// remaining crossings outside the graph.
    pub fn reduce_crossings_from_ends(&mut self) {
        let last = self.rows.len() - 1;
        self.sort_rows(1..last);
        self.sort_rows(0..1);
        self.sort_rows(last..last + 1);
    }

    /// The segments that leave each row, as `(link, index of the segment in its route)`.
    pub fn segments(&self) -> Vec<Vec<(usize, usize)>> {
        let mut depths = vec![0; self.rank.len()];
        for (depth, row) in self.rows.iter().enumerate() {
            row.iter().for_each(|&node| depths[node] = depth);
        }
        let mut segments = vec![Vec::new(); self.rows.len()];
        for (link, route) in self.routes.iter().enumerate() {
            for step in 0..route.len() - 1 {
                segments[depths[route[step]]].push((link, step));
            }
        }
        segments
    }

    /// The upper and the lower node of a segment.
    pub fn ends(&self, (link, step): (usize, usize)) -> (usize, usize) {
        (self.routes[link][step], self.routes[link][step + 1])
    }

    /// The links out of each of the first `node_count` nodes, from left to right.
    pub fn exits(&self, node_count: usize) -> Vec<Vec<usize>> {
        self.links_by_end(node_count, |route| (route[0], route[1]))
    }

    /// The links into each of the first `node_count` nodes, from left to right.
    pub fn entries(&self, node_count: usize) -> Vec<Vec<usize>> {
        self.links_by_end(node_count, |route| {
            (route[route.len() - 1], route[route.len() - 2])
        })
    }

    fn links_by_end(
        &self,
        node_count: usize,
        end_and_neighbour: fn(&[usize]) -> (usize, usize),
    ) -> Vec<Vec<usize>> {
        let mut links = vec![Vec::new(); node_count];
        for (link, route) in self.routes.iter().enumerate() {
            links[end_and_neighbour(route).0].push(link);
        }
        for links in &mut links {
            links.sort_by_key(|&link| self.rank[end_and_neighbour(&self.routes[link]).1]);
        }
        links
    }

    fn push(&mut self, depth: usize) -> usize {
        let node = self.rank.len();
        self.rank.push(self.rows[depth].len());
        self.rows[depth].push(node);
        node
    }

    fn sort_rows(&mut self, movable: std::ops::Range<usize>) {
        let segments = self.segments();
        for _ in 0..SWEEPS {
            for depth in movable.clone().filter(|&depth| depth > 0) {
                let above = segments[depth - 1]
                    .iter()
                    .map(|&segment| self.ends(segment));
                let neighbours = above.map(|(upper, lower)| (lower, upper)).collect();
                self.sort_row(depth, neighbours);
            }
            for depth in movable.clone().rev() {
                let below = segments[depth].iter().map(|&segment| self.ends(segment));
                self.sort_row(depth, below.collect());
            }
        }
    }

    /// Sorts a row by the mean rank of each node's neighbours. A node with none keeps its place.
    fn sort_row(&mut self, depth: usize, neighbours: Vec<(usize, usize)>) {
        let row = &mut self.rows[depth];
        let mut totals = vec![(0, 0); row.len()];
        for (node, neighbour) in neighbours {
            let (sum, count) = &mut totals[self.rank[node]];
            *sum += self.rank[neighbour];
            *count += 1;
        }
        let places: Vec<usize> = (0..row.len()).filter(|&at| totals[at].1 > 0).collect();
        let mut sorted = places.clone();
        sorted.sort_by(|&a, &b| (totals[a].0 * totals[b].1).cmp(&(totals[b].0 * totals[a].1)));
        let nodes: Vec<usize> = sorted.into_iter().map(|at| row[at]).collect();
        for (at, node) in places.into_iter().zip(nodes) {
            row[at] = node;
            self.rank[node] = at;
        }
    }
}

/// Gives each node a layer below all that link to it, and keeps links short.
pub(super) fn depths(node_count: usize, links: &[(usize, usize)]) -> Vec<usize> {
    let mut successors = vec![Vec::new(); node_count];
    let mut inputs = vec![0; node_count];
    for &(from, to) in links {
        successors[from].push(to);
        inputs[to] += 1;
    }

    let mut depths = vec![0; node_count];
    let mut waiting = inputs.clone();
    let mut order: Vec<usize> = (0..node_count).filter(|&node| inputs[node] == 0).collect();
    let mut next = 0;
    while let Some(&node) = order.get(next) {
        next += 1;
        for &successor in &successors[node] {
            depths[successor] = depths[successor].max(depths[node] + 1);
            waiting[successor] -= 1;
            if waiting[successor] == 0 {
                order.push(successor);
            }
        }
    }

    // Move a source and its chain down to just above their first reader.
    for &node in order.iter().rev() {
        let nearest = successors[node].iter().map(|&to| depths[to]).min();
        if let Some(nearest) = nearest.filter(|_| successors[node].len() >= inputs[node]) {
            depths[node] = nearest - 1;
        }
    }
    depths
}
