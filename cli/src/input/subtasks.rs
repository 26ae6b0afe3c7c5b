//! Subtasks as they are named in `--fail` and `--lost`.

use std::ops::Range;

use jobgraph::plan::{ExecutionGraph, ExecutionJobVertex, ExecutionVertex, ExecutionVertexId};

use crate::failure::{self, Failure};

/// `Map[3]`, or `Map[0..4]` without its end. It is never empty.
#[derive(Clone)]
pub struct SubtaskNames {
    vertex: String,
    indices: Range<u64>,
}

impl SubtaskNames {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let names = Self::split(text).ok_or("expected `VERTEX[INDEX]`, such as 'Map[1]'")?;
        if names.indices.is_empty() {
            return Err("the range is empty, since it excludes its end");
        }
        Ok(names)
    }

    pub fn parse_one(text: &str) -> Result<Self, &'static str> {
        let names = Self::parse(text)?;
        match names.indices.end - names.indices.start {
            1 => Ok(names),
            _ => Err("expected one subtask, such as 'Map[1]'"),
        }
    }

    /// The first of them, if all are in `plan`.
    pub fn first<'a>(&self, plan: &'a ExecutionGraph) -> Result<ExecutionVertex<'a>, Failure> {
        let id = ExecutionVertexId::new(self.vertex(plan)?.id(), self.indices.start as u32);
        Ok(plan.subtask(id).expect("the indices are within the vertex"))
    }

    pub fn all(&self, plan: &ExecutionGraph) -> Result<Vec<ExecutionVertexId>, Failure> {
        let vertex = self.vertex(plan)?.id();
        Ok(self
            .indices
            .clone()
            .map(|index| ExecutionVertexId::new(vertex, index as u32))
            .collect())
    }

    fn split(text: &str) -> Option<Self> {
        let (vertex, indices) = text.trim().strip_suffix(']')?.split_once('[')?;
        let number = |digits: &str| digits.trim().parse::<u64>().ok();
        let indices = match indices.split_once("..") {
            Some((start, end)) => number(start)?..number(end)?,
            None => number(indices).map(|index| index..index.saturating_add(1))?,
        };
        let vertex = vertex.trim().trim_start_matches("r#").to_owned();
        (!vertex.is_empty()).then_some(Self { vertex, indices })
    }

    fn vertex<'a>(&self, plan: &'a ExecutionGraph) -> Result<ExecutionJobVertex<'a>, Failure> {
        let (graph, name) = (plan.job_graph(), &self.vertex);
        let vertex = graph.vertex_named(name).ok_or_else(|| {
            let error = failure::error("unknown_vertex", format!("unknown vertex `{name}`"));
            failure::suggest(error, name, graph.vertices())
        })?;
        let vertex = plan.vertex(vertex.id());
        let count = vertex.subtasks().len() as u64;
        if self.indices.end <= count {
            return Ok(vertex);
        }
        let text = format!(
            "there is no subtask `{name}[{}]`",
            self.indices.start.max(count)
        );
        let mut help = format!(
            "`{name}` has parallelism {count}, so its last is `{name}[{}]`",
            count - 1
        );
        if vertex.job_vertex().is_auto() {
            help += "; it is `auto`, so `--sizes` or `--set` can change that";
        }
        Err(failure::error("unknown_subtask", text).advise(help).into())
    }
}
