//! Applies defaults and forward groups to the parallelisms that vertices state.

use super::{JobGraphBuilder, JobVertexId, Number, Parallelism, Vertex, limits};
use crate::algorithms::{Lists, UnionFind};

const LEAST_DEFAULT_MAX: u32 = 128;
const GREATEST_DEFAULT_MAX: u32 = 32_768;

/// Where a vertex's parallelism, fixed or `auto`, comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParallelismSource {
    /// The vertex states it.
    Stated,
    /// This other member of its forward group states it.
    ForwardGroup(JobVertexId),
    /// The job states it.
    Job,
    /// Nothing states it, so it is 1.
    Default,
}

/// A resolved parallelism.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    Fixed(u32),
    Auto,
    /// Not known yet, or invalid. Checks that need it are skipped.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Resolved {
    pub width: Width,
    pub source: ParallelismSource,
    pub forward_group: u32,
    /// The bounds of the vertex itself.
    pub min: u32,
    pub max: u32,
    /// The bounds of the whole forward group.
    pub least: u32,
    pub most: u32,
}

/// Returns the forward groups, each in the given order, and what each vertex resolves to.
pub(super) fn resolve(
    job: &JobGraphBuilder,
    order: &[JobVertexId],
) -> (Lists<JobVertexId>, Vec<Resolved>) {
    let mut tied = UnionFind::new(job.vertices.len());
    for edge in job.edges.iter().filter(|edge| edge.is_valid_forward()) {
        tied.join(edge.source.0, edge.target.0);
    }
    let (group_of, count) = tied.into_sets();
    let groups = Lists::grouped(
        count,
        order.iter().map(|&id| (group_of[id.index()] as usize, id)),
    );
    let shared: Vec<Shared> = groups
        .iter()
        .map(|members| Shared::new(job, members))
        .collect();

    let resolved = job
        .vertices
        .iter()
        .zip(group_of)
        .map(|(vertex, forward_group)| {
            let group = &shared[forward_group as usize];
            let states_it = vertex
                .parallelism
                .is_some_and(|stated| stated != Parallelism::Auto || group.width == Width::Auto);
            Resolved {
                width: group.width,
                source: if states_it {
                    ParallelismSource::Stated
                } else {
                    group.source
                },
                forward_group,
                min: bound(vertex.min_parallelism).unwrap_or(1),
                max: max_parallelism(vertex, group.width, group.least),
                least: group.least,
                most: group.most,
            }
        });
    (groups, resolved.collect())
}

/// What the members of a forward group have in common.
struct Shared {
    width: Width,
    source: ParallelismSource,
    least: u32,
    most: u32,
}

impl Shared {
    fn new(job: &JobGraphBuilder, members: &[JobVertexId]) -> Self {
        let (width, source) = shared_width(job, members);
        let vertices = || members.iter().map(|id| &job.vertices[id.index()]);
        let (least, most) = if let Width::Fixed(parallelism) = width {
            (parallelism, parallelism)
        } else {
            let least = vertices()
                .filter_map(|vertex| bound(vertex.min_parallelism))
                .max()
                .unwrap_or(1);
            let most = vertices()
                .map(|vertex| max_parallelism(vertex, width, least))
                .min()
                .unwrap_or(least);
            (least.min(most), most)
        };
        Self {
            width,
            source,
            least,
            most,
        }
    }
}

fn shared_width(job: &JobGraphBuilder, members: &[JobVertexId]) -> (Width, ParallelismSource) {
    let stated = || {
        members
            .iter()
            .filter_map(|&id| Some((id, job.vertices[id.index()].parallelism?)))
    };
    let preferred = stated().min_by_key(|&(id, parallelism)| match parallelism {
        Parallelism::Fixed(_) => (0, id),
        Parallelism::Unknown => (1, id),
        Parallelism::Auto => (2, id),
    });
    let (parallelism, source) = match (preferred, job.parallelism) {
        (Some((id, parallelism)), _) => (parallelism, ParallelismSource::ForwardGroup(id)),
        (None, Some(parallelism)) => (parallelism, ParallelismSource::Job),
        (None, None) => (Parallelism::Fixed(1), ParallelismSource::Default),
    };
    let has_conflict =
        stated().any(|(_, other)| matches!(other, Parallelism::Fixed(_)) && other != parallelism);
    let width = match bound(parallelism.number()) {
        Some(parallelism) if !has_conflict => Width::Fixed(parallelism),
        None if parallelism == Parallelism::Auto => Width::Auto,
        _ => Width::Unknown,
    };
    (width, source)
}

fn max_parallelism(vertex: &Vertex, width: Width, least: u32) -> u32 {
    if let Some(stated) = vertex.max_parallelism {
        return bound(Some(stated)).unwrap_or(limits::PARALLELISM);
    }
    match width {
        Width::Fixed(n) => (n + n / 2)
            .next_power_of_two()
            .clamp(LEAST_DEFAULT_MAX, GREATEST_DEFAULT_MAX)
            .max(n),
        Width::Auto | Width::Unknown => LEAST_DEFAULT_MAX.max(least),
    }
}

fn bound(stated: Option<Number>) -> Option<u32> {
    stated?.within(limits::PARALLELISM)
}
