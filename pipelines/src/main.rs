//! The `invigil` command: wires sources to the oracle, and its results to reports. Knows no rule's meaning.

mod check;
mod console;
mod convert;
mod input;
mod inspect;
mod lint;
mod progress;
mod report;
mod rules_file;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Judges telemetry against written requirements.
#[derive(Parser)]
#[command(name = "invigil", version, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Check),
    Lint(lint::Lint),
    Inspect(inspect::Inspect),
    Convert(convert::Convert),
}

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Check(check) => check.run(),
        Command::Lint(lint) => lint.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Convert(convert) => convert.run(),
    };
    result.unwrap_or_else(|message| {
        console::error(&message);
        console::exit_code(invigil_monitors::Verdict::Error)
    })
}
