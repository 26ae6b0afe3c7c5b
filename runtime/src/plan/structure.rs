use super::{StageId, StageShape};
use crate::algorithms::Lists;
use crate::graph::{JobEdge, JobEdgeId, JobGraph, JobVertexId};
use std::collections::HashSet;

/// The stages and logical regions, which depend on the edges and not on parallelism.
#[derive(Debug)]
pub(crate) struct Structure {
    pub stages: Vec<StageShape>,
    /// For each vertex, its stage and its position among that stage's members.
    locations: Vec<Location>,
    pub logical_regions: Lists<JobVertexId>,
    pub blocking_inputs: Lists<JobEdgeId>,
    pub blocking_outputs: Lists<JobEdgeId>,
    /// The same, with only the first of the edges that have the same ends and pattern.
    pub distinct_inputs: Lists<JobEdgeId>,
    pub distinct_outputs: Lists<JobEdgeId>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Location {
    stage: u32,
    position: u32,
    logical_region: u32,
}

impl Structure {
    pub fn new(graph: &JobGraph) -> Self {
        Self::with_blocking(graph, &[])
    }

    /// The structure that the graph would have if the sorted edges `cut` were blocking.
    pub fn with_blocking(graph: &JobGraph, cut: &[JobEdgeId]) -> Self {
        let count = graph.vertices().len();
        let stages = StageShape::unsplit(graph).split(cut);
        let mut locations = vec![Location::default(); count];
        let mut logical_count = 0;
        for (stage, shape) in (0..).zip(&stages) {
            for (position, member) in (0..).zip(&shape.members) {
                let logical_region = logical_count + member.logical_region;
                locations[member.vertex.index()] = Location {
                    stage,
                    position,
                    logical_region,
                };
            }
            logical_count += shape.logical_regions;
        }
        let members = locations
            .iter()
            .zip(0..)
            .map(|(location, index)| (location.logical_region as usize, JobVertexId(index)));
        let blocking = graph.edges().filter(|edge| edge.is_blocking());
        let mut seen = HashSet::new();
        let distinct: Vec<_> = (blocking.clone())
            .filter(|edge| seen.insert((edge.ends(), edge.pattern())))
            .map(|edge| (edge.ends(), edge.id()))
            .collect();
        Self {
            distinct_inputs: Lists::grouped(count, distinct.iter().map(|&((_, to), id)| (to, id))),
            distinct_outputs: Lists::grouped(
                count,
                distinct.iter().map(|&((from, _), id)| (from, id)),
            ),
            logical_regions: Lists::grouped(logical_count as usize, members),
            blocking_inputs: Lists::grouped(
                count,
                blocking.clone().map(|edge| (edge.ends().1, edge.id())),
            ),
            blocking_outputs: Lists::grouped(
                count,
                blocking.map(|edge| (edge.ends().0, edge.id())),
            ),
            stages,
            locations,
        }
    }

    pub fn stage_of(&self, vertex: JobVertexId) -> StageId {
        StageId(self.locations[vertex.index()].stage)
    }

    pub fn shape_of(&self, vertex: JobVertexId) -> &StageShape {
        &self.stages[self.stage_of(vertex).index()]
    }

    /// The position of a vertex among the members of its stage.
    pub fn position_of(&self, vertex: JobVertexId) -> usize {
        self.locations[vertex.index()].position as usize
    }

    pub fn logical_region_of(&self, vertex: JobVertexId) -> usize {
        self.locations[vertex.index()].logical_region as usize
    }

    pub fn slot_group_of(&self, vertex: JobVertexId) -> u32 {
        self.shape_of(vertex).members[self.position_of(vertex)].slot_group
    }

    pub fn is_within_stage(&self, edge: JobEdge) -> bool {
        let (source, target) = edge.ends();
        self.locations[source].stage == self.locations[target].stage
    }
}
