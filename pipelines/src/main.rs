//! The `invigil` command: wires sources to the oracle, and its results to reports. Knows no rule's meaning.

mod check;
mod console;
mod convert;
mod coverage;
mod diff;
mod files;
mod gold;
mod gold_source;
mod input;
mod inspect;
mod judging;
mod lint;
mod plan;
mod progress;
mod report;
mod rules_file;
mod sequence;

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
    Diff(diff::Diff),
    Gold(gold::GoldCommand),
    Plan(plan::PlanCommand),
    Coverage(coverage::CoverageCommand),
    Inspect(inspect::Inspect),
    Convert(convert::Convert),
    Sequence(sequence::SequenceCommand),
}

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Check(check) => check.run(),
        Command::Lint(lint) => lint.run(),
        Command::Diff(diff) => diff.run(),
        Command::Gold(gold) => gold.run(),
        Command::Plan(plan) => plan.run(),
        Command::Coverage(coverage) => coverage.run(),
        Command::Sequence(sequence) => sequence.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Convert(convert) => convert.run(),
    };
    result.unwrap_or_else(|message| {
        console::error(&message);
        console::exit_code(invigil_monitors::Verdict::Error)
    })
}
