//! `invigil generate`

mod allocate;
mod cover;
mod coverage;
mod explain;
mod history;
mod inputs;
mod output;
mod vary;

use std::process::ExitCode;

use clap::{Args, Subcommand, ValueEnum};
pub use inputs::read_table;

const EXAMPLES: &str = "\
Examples:
  invigil generate cover model.pict > pairs.tsv
  invigil run test.scenario --rows pairs.tsv --store results
  invigil generate explain model.pict --store results";

/// Choose tests from a model, fit them to testbeds, and learn from their verdicts
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Generate {
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    Cover(cover::Cover),
    Vary(vary::Vary),
    Allocate(allocate::Allocate),
    Coverage(coverage::Coverage),
    Explain(explain::Explain),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FindingsFormat {
    Text,
    Json,
}

impl Generate {
    pub fn run(self) -> Result<ExitCode, String> {
        match self.task {
            Task::Cover(cover) => cover.run(),
            Task::Vary(vary) => vary.run(),
            Task::Allocate(allocate) => allocate.run(),
            Task::Coverage(coverage) => coverage.run(),
            Task::Explain(explain) => explain.run(),
        }
    }
}
