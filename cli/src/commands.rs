//! The commands: read the input, ask the library, print the answer.

use std::io::Write;
use std::num::NonZeroU32;

use jobgraph::checkpoint::Summary;
use jobgraph::language::Diagnostic;
use jobgraph::plan::ExecutionGraph;
use jobgraph::scheduler::{self, SchedulerOptions, Simulation, SimulationError, SlotLimit};
use jobgraph::view::{self, Page};
use jobgraph::{flink, language};

use crate::args::{
    CheckArgs, Command, FailoverArgs, GraphArgs, Level, ReportFormat, SizesArg, ViewArgs,
    ViewFormat,
};
use crate::console::Console;
use crate::failure::{self, Failure};
use crate::input::{self, Loaded};
use crate::{json, text};

pub fn run(command: &Command, console: &mut Console) -> Result<(), Failure> {
    match command {
        Command::Check(args) => return check(args, console),
        Command::Plan(args) => {
            let loaded = load(&args.input, console)?;
            show(
                &loaded,
                Subject::Plan(&loaded.graph.expand()?),
                &args.view,
                console,
            )?;
        }
        Command::Simulate(args) => {
            let loaded = load(&args.input, console)?;
            let simulation = simulate(loaded.graph.expand()?, &args.sizes, args.slots)?;
            show(
                &loaded,
                Subject::Simulation(&simulation),
                &args.view,
                console,
            )?;
        }
        Command::Failover(args) => failover(args, console)?,
        Command::Inspect(args) => {
            let summary = Summary::read(&args.path);
            let summary =
                summary.map_err(|error| failure::error("unreadable_checkpoint", error))?;
            match args.format {
                ReportFormat::Json => json::checkpoint(&mut console.out, &summary)?,
                ReportFormat::Text => console.screen(true).checkpoint(&summary)?,
            }
        }
    }
    Ok(console.out.flush()?)
}

fn check(args: &CheckArgs, console: &mut Console) -> Result<(), Failure> {
    let diagnostics = args
        .files
        .iter()
        .flat_map(|file| input::check(file, &args.selection));
    let diagnostics: Vec<_> = diagnostics.collect();
    let mut written = Ok(());
    match args.format {
        ReportFormat::Text => console.report(&diagnostics),
        ReportFormat::Json => {
            written = json::diagnostics(&mut console.out, &diagnostics).and(console.out.flush());
        }
    }
    // Errors fail the command even if the output could not be written.
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(Failure::Input(Vec::new()));
    }
    Ok(written?)
}

fn failover(args: &FailoverArgs, console: &mut Console) -> Result<(), Failure> {
    let mut plan = load(&args.input, console)?.graph.expand()?;
    if !plan.is_complete() || args.sizes.sizes.is_some() {
        plan = simulate(plan, &args.sizes, None)?.into_graph();
    }
    let failed = args.fail.first(&plan)?;
    let mut lost = Vec::new();
    for names in &args.lost {
        lost.extend(names.all(&plan)?);
    }
    let restart_set = |lost| {
        plan.restart_set(failed.id(), lost)
            .map_err(|error| Failure::from(failure::error("unknown_subtask", error)))
    };

    let restart = restart_set(&lost)?;
    match args.format {
        ReportFormat::Json => json::failover(&mut console.out, plan.job_graph(), &restart)?,
        ReportFormat::Text => {
            let without_losses = &restart_set(&[])?;
            let failover = text::Failover {
                failed,
                lost: &lost,
                restart: &restart,
                without_losses,
            };
            console.screen(args.all).failover(&plan, &failover)?;
        }
    }
    Ok(())
}

fn load(args: &GraphArgs, console: &Console) -> Result<Loaded, Failure> {
    let loaded = input::load(&args.file, &args.selection)?;
    console.report(&loaded.diagnostics);
    Ok(loaded)
}

fn simulate(
    plan: ExecutionGraph,
    sizes: &SizesArg,
    slots: Option<NonZeroU32>,
) -> Result<Simulation, Failure> {
    let sizes = sizes
        .sizes
        .as_deref()
        .map(|sizes| input::read_sizes(sizes, plan.job_graph()));
    let sizes = sizes.transpose()?.unwrap_or_default();
    let slots = slots.map_or(SlotLimit::Unlimited, |slots| SlotLimit::Strict(slots.get()));
    let options = SchedulerOptions::default().slots(slots);
    scheduler::simulate(plan, options, &sizes).map_err(|error| {
        Failure::from(match &error {
            SimulationError::NotEnoughSlots(shortage) => failure::error("not_enough_slots", &error)
                .advise(format!(
                    "allow {} slots, lower a parallelism with `--set`, or make an edge of the region `blocking`",
                    shortage.needed
                )),
            SimulationError::NotEnoughMemory(_) => failure::error("limit_exceeded", &error)
                .advise("lower a parallelism with `--set`, or allow the process more memory"),
            _ => failure::error("invalid_sizes", &error)
                .advise("give a number for each subpartition, or one total in place of the list"),
        })
    })
}

#[derive(Clone, Copy)]
enum Subject<'a> {
    Plan(&'a ExecutionGraph),
    Simulation(&'a Simulation),
}

fn show(
    loaded: &Loaded,
    subject: Subject<'_>,
    args: &ViewArgs,
    console: &mut Console,
) -> Result<(), Failure> {
    let plan = match subject {
        Subject::Plan(plan) => plan,
        Subject::Simulation(simulation) => simulation.graph(),
    };
    let level = match args.level {
        Some(Level::Subtask) => view::Level::Subtask,
        Some(Level::Vertex) | None => view::Level::Vertex,
    };
    let document = match (args.format, subject) {
        (ViewFormat::Text, Subject::Plan(plan)) => {
            return Ok(console.screen(args.all).plan(plan)?);
        }
        (ViewFormat::Text, Subject::Simulation(run)) => {
            return Ok(console.screen(args.all).simulation(run)?);
        }
        (ViewFormat::Json, Subject::Plan(plan)) => return Ok(json::plan(&mut console.out, plan)?),
        (ViewFormat::Json, Subject::Simulation(run)) => {
            return Ok(json::simulation(&mut console.out, run)?);
        }
        (ViewFormat::Html, Subject::Plan(plan)) => html(plan.into(), &loaded.diagnostics)?,
        (ViewFormat::Html, Subject::Simulation(run)) => html(run.into(), &loaded.diagnostics)?,
        (ViewFormat::Dot, _) => view::dot(plan, level),
        (ViewFormat::Mermaid, _) => view::mermaid(plan, level),
        (ViewFormat::Flink, _) => flink::plan_json(plan.job_graph()),
        (ViewFormat::Jg, _) => language::print(plan.job_graph()),
    };
    Ok(writeln!(console.out, "{}", document.trim_end())?)
}

/// Repeats the diagnostics on the page, whose reader may not have seen the terminal.
fn html(page: Page<'_>, diagnostics: &[Diagnostic]) -> Result<String, Failure> {
    let page = diagnostics
        .iter()
        .fold(page, |page, diagnostic| page.note(diagnostic.message()));
    view::html(page).map_err(|error| failure::error("limit_exceeded", error).into())
}
