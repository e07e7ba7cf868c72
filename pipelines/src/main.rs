//! The `invigil` command: wires sources to the oracle, and its results to reports. Knows no rule's
//! meaning.

// A lean build leaves unused what only the store and the bus need of the rest.
#![cfg_attr(
    not(all(feature = "polars", feature = "kafka")),
    allow(dead_code, unused_imports)
)]

mod args;
mod commands;
mod error;
mod scenario;
mod server;
mod terminal;

use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser, Subcommand};

use crate::error::{FULL_BUILD, Result};

/// The system's allocator is slower for small blocks, and gives large ones back only to have their
/// pages cleared again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The commands that only a build with the `kafka` or the `polars` feature has.
const OPTIONAL_COMMANDS: [&str; 8] = [
    "publish",
    "subscribe",
    "reprocess",
    "query",
    "ask",
    "store",
    "report",
    "serve",
];
const EXAMPLES: &str = "\
Examples:
  invigil init good.csv
  invigil check checks.rules today.csv
  invigil demo

Exit codes: 0 pass, 1 fail, 2 error, 3 inconclusive, 4 nothing was exercised";

/// Judges telemetry against written requirements.
#[derive(Parser)]
#[command(name = "invigil", version, after_help = EXAMPLES, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(commands::init::Init),
    Check(Box<commands::check::Check>),
    Lint(commands::lint::Lint),
    Packs(commands::packs::Packs),
    #[cfg(feature = "kafka")]
    Publish(commands::publish::Publish),
    #[cfg(feature = "kafka")]
    Subscribe(Box<commands::subscribe::Subscribe>),
    Run(Box<commands::run::RunCommand>),
    Simulate(commands::simulate::Simulate),
    Generate(commands::generate::Generate),
    Predict(commands::predict::Predict),
    Estimate(Box<commands::estimate::Estimate>),
    Diff(commands::diff::Diff),
    Gold(commands::gold::GoldCommand),
    Plan(commands::plan::PlanCommand),
    Coverage(commands::coverage::CoverageCommand),
    #[cfg(feature = "polars")]
    Reprocess(commands::reprocess::Reprocess),
    #[cfg(feature = "polars")]
    Query(commands::query::Query),
    #[cfg(feature = "polars")]
    Ask(commands::ask::Ask),
    #[cfg(feature = "polars")]
    Store(commands::store::StoreCommand),
    #[cfg(feature = "polars")]
    Report(commands::report::Report),
    #[cfg(feature = "polars")]
    Serve(commands::serve::Serve),
    Demo(commands::demo::Demo),
    Inspect(commands::inspect::Inspect),
    Convert(commands::convert::Convert),
    Sequence(commands::sequence::SequenceCommand),
    Completions(commands::completions::Completions),
    Man(commands::man::ManPages),
}

fn main() -> ExitCode {
    // Parsing the arguments would otherwise have several huge pages cleared for it.
    allow_huge_pages(false);
    terminal::signals::listen();
    let result = parse_and_run();
    terminal::remove_footer();
    result.unwrap_or_else(|error| {
        terminal::fatal(&error);
        terminal::exit_code(invigil_monitors::Verdict::Error)
    })
}

#[cfg(feature = "kafka")]
fn parse_and_run() -> Result<ExitCode> {
    let secrets = args::secrets::StraySecrets::find()?;
    match Arguments::try_parse() {
        Ok(arguments) => run(arguments.command).map_err(|error| {
            secrets
                .replacement_for(&error.message)
                .map_or(error, Into::into)
        }),
        Err(error) => match secrets.replacement_for(&error.to_string()) {
            Some(replacement) if error.use_stderr() => Err(replacement.into()),
            _ => refuse_arguments(&error),
        },
    }
}

#[cfg(not(feature = "kafka"))]
fn parse_and_run() -> Result<ExitCode> {
    match Arguments::try_parse() {
        Ok(arguments) => run(arguments.command),
        Err(error) => refuse_arguments(&error),
    }
}

/// Ends with clap's message or help, unless the command is one that this build lacks.
fn refuse_arguments(error: &clap::Error) -> Result<ExitCode> {
    if let Some(ContextValue::String(name)) = error.get(ContextKind::InvalidSubcommand)
        && OPTIONAL_COMMANDS.contains(&name.as_str())
        && Arguments::command().find_subcommand(name).is_none()
    {
        return Err(format!("this build has no `{name}`; {FULL_BUILD}").into());
    }
    error.exit()
}

impl Command {
    /// Returns true if the command keeps the huge pages that the allocator asks for. They speed up
    /// a job that holds much data, and would double the memory of one that streams. A testbed's
    /// program inherits the setting, so they are allowed where one may be started.
    fn keeps_huge_pages(&self) -> bool {
        match self {
            #[cfg(feature = "polars")]
            Command::Ask(_) => true,
            Command::Diff(_) | Command::Run(_) | Command::Estimate(_) => true,
            _ => false,
        }
    }
}

/// Lets the allocator have huge pages, or not. A refusal only costs time or memory.
fn allow_huge_pages(is_allowed: bool) {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(!is_allowed);
    #[cfg(not(target_os = "linux"))]
    let _ = is_allowed;
}

fn run(command: Command) -> Result<ExitCode> {
    if command.keeps_huge_pages() {
        allow_huge_pages(true);
    }
    match command {
        Command::Init(init) => init.run(),
        Command::Check(check) => check.run(),
        Command::Lint(lint) => lint.run(),
        Command::Packs(packs) => packs.run(),
        #[cfg(feature = "kafka")]
        Command::Publish(publish) => publish.run(),
        #[cfg(feature = "kafka")]
        Command::Subscribe(subscribe) => subscribe.run(),
        Command::Run(run) => run.run(),
        Command::Simulate(simulate) => simulate.run(),
        Command::Generate(generate) => generate.run(),
        Command::Predict(predict) => predict.run(),
        Command::Estimate(estimate) => estimate.run(),
        Command::Diff(diff) => diff.run(),
        Command::Gold(gold) => gold.run(),
        Command::Plan(plan) => plan.run(),
        Command::Coverage(coverage) => coverage.run(),
        #[cfg(feature = "polars")]
        Command::Reprocess(reprocess) => reprocess.run(),
        #[cfg(feature = "polars")]
        Command::Query(query) => query.run(),
        #[cfg(feature = "polars")]
        Command::Ask(ask) => ask.run(),
        #[cfg(feature = "polars")]
        Command::Store(store) => store.run(),
        #[cfg(feature = "polars")]
        Command::Report(report) => report.run(),
        #[cfg(feature = "polars")]
        Command::Serve(serve) => serve.run(),
        Command::Demo(demo) => demo.run(),
        Command::Sequence(sequence) => sequence.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Convert(convert) => convert.run(),
        Command::Completions(completions) => completions.run(Arguments::command()),
        Command::Man(pages) => pages.run(Arguments::command()),
    }
}
