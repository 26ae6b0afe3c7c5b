//! The `jobgraph` command. It reads files and prints answers; every rule is the library's.

mod args;
mod commands;
mod console;
mod failure;
mod input;
mod json;
mod text;

use std::io::ErrorKind;
use std::process::ExitCode;

use args::Cli;
use console::Console;
use failure::Failure;

fn main() -> ExitCode {
    let cli = Cli::from_arguments();
    let mut console = Console::new(cli.color);
    match commands::run(&cli.command, &mut console) {
        Ok(()) => return ExitCode::SUCCESS,
        // The reader closed the pipe, as `head` does.
        Err(Failure::Output(error)) if error.kind() == ErrorKind::BrokenPipe => {
            return ExitCode::SUCCESS;
        }
        Err(Failure::Output(error)) => {
            let message = format!("cannot write the output: {error}");
            console.report(&[failure::error("unwritable_output", message)]);
        }
        Err(Failure::Input(diagnostics)) => console.report(&diagnostics),
    }
    ExitCode::FAILURE
}
