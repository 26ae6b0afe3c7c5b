//! The parts of Flink's REST replies that describe a job's graph.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::PlanError;

/// The reply of `/jobs/:id/plan` or `/jobs/:id`, or the `plan` object cut out of either.
#[derive(Debug, Clone)]
pub(super) struct Reply {
    pub plan: Plan,
    /// Only `/jobs/:id` has these.
    pub details: Vec<VertexDetails>,
    /// Only `/jobs/:id` tells this.
    pub pending_operators: Option<usize>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(expecting = "a plan with `nodes`")]
pub(super) struct Plan {
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub job_type: Option<String>,
    #[serde(default)]
    pub nodes: Vec<Node>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(expecting = "a node with `id` and `parallelism`")]
pub(super) struct Node {
    pub id: String,
    /// Flink writes -1 while it is undecided.
    pub parallelism: i64,
    pub operator: Option<String>,
    pub description: Option<String>,
    pub inputs: Option<Vec<Input>>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(expecting = "an input with `id` and `exchange`")]
pub(super) struct Input {
    pub id: String,
    pub exchange: String,
    pub ship_strategy: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a vertex with an `id`")]
pub(super) struct VertexDetails {
    pub id: String,
    pub max_parallelism: Option<i64>,
    pub slot_sharing_group_id: Option<String>,
}

/// Enough of any JSON object to tell which of Flink's documents it is.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Outline {
    plan: Option<IgnoredAny>,
    nodes: Option<Vec<NodeOutline>>,
    errors: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a node")]
struct NodeOutline {
    /// Only the operators of `getExecutionPlan()` have it.
    pact: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Job {
    plan: Plan,
    #[serde(default)]
    vertices: Vec<VertexDetails>,
    #[serde(rename = "pending-operators")]
    pending_operators: Option<usize>,
}

impl Reply {
    pub fn parse(json: &str) -> Result<Self, PlanError> {
        let json = json.strip_prefix('\u{feff}').unwrap_or(json);
        let outline: Outline = from_str(json)?;
        if outline.plan.is_some() {
            let job: Job = from_str(json)?;
            return Ok(Self {
                plan: job.plan,
                details: job.vertices,
                pending_operators: job.pending_operators,
            });
        }
        match (outline.nodes, outline.errors) {
            (Some(nodes), _) if nodes.iter().any(|node| node.pact.is_some()) => {
                Err(PlanError::StreamGraph)
            }
            (Some(_), _) => Ok(Self {
                plan: from_str(json)?,
                details: Vec::new(),
                pending_operators: None,
            }),
            (None, Some(errors)) => {
                // A Java stack trace follows the first line.
                let first_line = errors.first().and_then(|error| error.lines().next());
                Err(PlanError::ErrorReply {
                    message: first_line.unwrap_or_default().to_owned(),
                })
            }
            (None, None) => Err(PlanError::NotAPlan),
        }
    }
}

fn from_str<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, PlanError> {
    serde_json::from_str(json).map_err(|error| PlanError::Json {
        message: error.to_string(),
        line: error.line(),
        column: error.column(),
    })
}

impl Node {
    pub fn inputs(&self) -> &[Input] {
        self.inputs.as_deref().unwrap_or_default()
    }

    /// The description as plain text. Flink writes it as HTML, one operator to a line.
    pub fn label(&self) -> String {
        let lines = self
            .description
            .as_deref()
            .unwrap_or_default()
            .replace("<br/>", "\n");
        html_escape::decode_html_entities(lines.trim_end()).into_owned()
    }
}
