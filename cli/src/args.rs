//! The command line, and its `--help`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Args, ColorChoice, CommandFactory, Parser, Subcommand, ValueEnum};
use jobgraph::language::Override;

use crate::input::{SubtaskNames, is_stdin};

const EXAMPLES: &str = "\
Examples:
  jobgraph check etl.jg src/main.rs
  jobgraph plan etl.jg --set Map=200
  jobgraph plan etl.jg --format html > etl.html
  jobgraph simulate etl.jg --slots 4 --sizes sizes.json
  jobgraph failover etl.jg --fail 'Map[1]' --lost 'Source[0]'
  jobgraph inspect state
  curl -s localhost:8081/jobs/$JOB | jobgraph plan -

Exit status: 0 done, 1 invalid input, 2 wrong usage.";

/// Check a job graph, and see how Flink would schedule it
#[derive(Parser)]
#[command(name = "jobgraph", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// When to use colour; `auto` is on a terminal, unless NO_COLOR is set
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        default_value = "auto",
        display_order = 100
    )]
    pub color: ColorChoice,
}

impl Cli {
    /// Exits with status 2 if the usage is wrong.
    pub fn from_arguments() -> Self {
        let cli = Self::parse();
        if let Some(conflict) = cli.command.conflict() {
            Self::command()
                .error(ErrorKind::ArgumentConflict, conflict)
                .exit();
        }
        cli
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Report errors and warnings, and print nothing if there are none
    Check(CheckArgs),
    /// Show the subtasks, regions, slots and network memory of a job
    Plan(PlanArgs),
    /// Run the scheduler in waves: show what starts, what is released and what `auto` becomes
    Simulate(SimulateArgs),
    /// Show what restarts when one subtask fails after all have started
    Failover(FailoverArgs),
    /// List what a checkpoint or a savepoint holds: vertices, and the names, types and sizes of their state
    Inspect(InspectArgs),
}

#[derive(Args)]
pub struct InspectArgs {
    /// A savepoint, a checkpoint, or a checkpoint folder for its newest
    pub path: PathBuf,

    /// The form of the output
    #[arg(long, default_value = "text", ignore_case = true)]
    pub format: ReportFormat,
}

#[derive(Args)]
pub struct CheckArgs {
    /// `.jg` files, `.rs` files with a `job_graph!`, Flink's plan JSON, or `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,

    #[command(flatten)]
    pub selection: Selection,

    /// The form of the output
    #[arg(long, default_value = "text", ignore_case = true)]
    pub format: ReportFormat,
}

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    pub input: GraphArgs,

    #[command(flatten)]
    pub view: ViewArgs,
}

#[derive(Args)]
pub struct SimulateArgs {
    #[command(flatten)]
    pub input: GraphArgs,

    #[command(flatten)]
    pub sizes: SizesArg,

    /// How many slots there are [default: unlimited]
    #[arg(long, value_name = "N")]
    pub slots: Option<NonZeroU32>,

    #[command(flatten)]
    pub view: ViewArgs,
}

#[derive(Args)]
pub struct FailoverArgs {
    #[command(flatten)]
    pub input: GraphArgs,

    /// The subtask that fails, such as 'Map[1]'
    #[arg(long, value_name = "SUBTASK", value_parser = SubtaskNames::parse_one)]
    pub fail: SubtaskNames,

    /// Subtasks whose output is gone, such as 'Source[0]' or 'Source[0..4]'; may be repeated
    #[arg(long, value_name = "SUBTASKS", value_parser = SubtaskNames::parse)]
    pub lost: Vec<SubtaskNames>,

    #[command(flatten)]
    pub sizes: SizesArg,

    /// The form of the output
    #[arg(long, default_value = "text", ignore_case = true)]
    pub format: ReportFormat,

    /// Do not cut long tables short
    #[arg(long)]
    pub all: bool,
}

#[derive(Args)]
pub struct GraphArgs {
    /// A `.jg` file, a `.rs` file with a `job_graph!`, Flink's plan JSON, or `-` for standard input
    pub file: PathBuf,

    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Args)]
pub struct Selection {
    /// Override a number, or supply an `{ expr }`; may be repeated
    ///
    /// `Map=200` and `Map=auto` set a parallelism. `Map.max_parallelism=64` and `job.slots=8` set
    /// other numbers.
    #[arg(long = "set", value_name = "VERTEX=N")]
    pub overrides: Vec<Override>,

    /// Pick one of several graphs in a `.rs` file, by the name in its `job` statement
    #[arg(long, value_name = "NAME")]
    pub job: Option<String>,
}

#[derive(Args)]
pub struct SizesArg {
    /// The bytes on each edge, which decide `auto`: a JSON file, `-`, or the JSON itself
    ///
    /// An edge takes one total, or a list with a number for each subpartition:
    /// {"A->B": 1073741824, "A->C as left": [10, 0, 30, 20]}. An edge that is left out has no bytes.
    #[arg(long)]
    pub sizes: Option<PathBuf>,
}

#[derive(Args)]
pub struct ViewArgs {
    /// The form of the output
    #[arg(long, default_value = "text", ignore_case = true)]
    pub format: ViewFormat,

    /// What a node stands for in `dot` and `mermaid` [default: vertex]
    #[arg(long, ignore_case = true)]
    pub level: Option<Level>,

    /// Do not cut long tables short
    #[arg(long)]
    pub all: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ViewFormat {
    /// A summary and tables, with like regions folded together
    Text,
    /// Everything, for programs
    Json,
    /// A picture for Graphviz
    Dot,
    /// A picture for Markdown pages
    Mermaid,
    /// One interactive page that needs no network
    Html,
    /// Flink's plan JSON (`plan` only)
    Flink,
    /// Tidy source (`plan` only)
    Jg,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Level {
    Vertex,
    Subtask,
}

impl Command {
    /// The conflicts that depend on values, which clap's attributes cannot state.
    fn conflict(&self) -> Option<&'static str> {
        let (files, view): (Vec<_>, _) = match self {
            Self::Check(args) => (args.files.iter().collect(), None),
            Self::Inspect(_) => return None,
            Self::Plan(args) => (Vec::new(), Some(&args.view)),
            Self::Simulate(args) => (
                args.sizes.sizes.iter().chain([&args.input.file]).collect(),
                Some(&args.view),
            ),
            Self::Failover(args) => (
                args.sizes.sizes.iter().chain([&args.input.file]).collect(),
                None,
            ),
        };
        if files.into_iter().filter(|path| is_stdin(path)).count() > 1 {
            return Some("`-` is given twice, but standard input can be read only once");
        }
        match (self, view?.format, view?.level) {
            (Self::Simulate(_), ViewFormat::Flink | ViewFormat::Jg, _) => {
                Some("the formats `flink` and `jg` cannot show a run: use `jobgraph plan`")
            }
            (_, ViewFormat::Dot | ViewFormat::Mermaid, _) | (_, _, None) => None,
            _ => Some("`--level` needs `--format dot` or `--format mermaid`"),
        }
    }
}
