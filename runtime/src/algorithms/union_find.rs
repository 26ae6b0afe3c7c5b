/// Disjoint sets. A parent's index never exceeds its child's, so a set's root is its least node.
pub(crate) struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    pub fn new(nodes: usize) -> Self {
        Self {
            parents: (0..nodes as u32).collect(),
        }
    }

    pub fn root(&mut self, mut node: u32) -> u32 {
        loop {
            let parent = self.parents[node as usize];
            if parent == node {
                return node;
            }
            let grandparent = self.parents[parent as usize];
            self.parents[node as usize] = grandparent;
            node = grandparent;
        }
    }

    pub fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b) as usize] = a.min(b);
    }

    /// Numbers the sets in the order of their least nodes. Returns each node's set, and the count.
    pub fn into_sets(self) -> (Vec<u32>, usize) {
        let mut sets = self.parents;
        let mut count = 0;
        for node in 0..sets.len() {
            let parent = sets[node] as usize;
            if parent == node {
                sets[node] = count;
                count += 1;
            } else {
                sets[node] = sets[parent];
            }
        }
        (sets, count as usize)
    }
}
