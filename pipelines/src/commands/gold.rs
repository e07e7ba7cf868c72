//! `invigil gold`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Subcommand};
use invigil_core::input::RunInput;
use invigil_core::spec::gold;
use invigil_core::{judge, report};
use invigil_ingest::counted;
use invigil_monitors::Verdict;
use invigil_oracle::internal::{Abstraction, Gold, Oracles};

use crate::args::{AbstractionArguments, InputArguments};
use crate::error::Result;
use crate::terminal;
use crate::terminal::Terminal;

const EXAMPLES: &str = "\
Examples:
  invigil gold record nominal.jsonl --output nominal.gold --mask id
  invigil gold approve nominal.gold today.jsonl";

/// Record and update gold standards
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct GoldCommand {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    Record(Record),
    Approve(Approve),
}

/// Store what matters of some good runs, with the abstraction, as a text file
#[derive(Args)]
#[command(after_help = EXAMPLES)]
struct Record {
    /// The file to write, which must not exist yet [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    abstraction: AbstractionArguments,
}

/// Show how runs deviate from a recorded gold standard, and make them the standard
#[derive(Args)]
#[command(after_help = EXAMPLES)]
struct Approve {
    /// The recorded gold standard
    gold: PathBuf,
    /// Add the runs to its envelope, and keep those that it has
    #[arg(long)]
    add: bool,
    /// Show the changes, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    abstraction: AbstractionArguments,
}

impl GoldCommand {
    pub fn run(self) -> Result<ExitCode> {
        match self.action {
            Action::Record(record) => record.run(),
            Action::Approve(approve) => approve.run(),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

fn write(gold: &Gold, path: Option<&Path>, runs: &[RunInput]) -> Result<()> {
    gold.check_is_whole()
        .map_err(|problem| problem.to_string())?;
    terminal::write_output(
        path,
        runs.iter().flat_map(RunInput::files),
        |out| out.write_all(gold.to_text().as_bytes()),
        |()| true,
    )
    .map(drop)
}

fn size(gold: &Gold) -> String {
    gold.size()
        .into_iter()
        .zip(["run", "event", "signal"])
        .map(|(count, noun)| counted(count as u64, noun))
        .collect::<Vec<_>>()
        .join(", ")
}

fn without_expectations(abstraction: Abstraction) -> Result<Abstraction> {
    let message = "expected deviations belong to a scenario, and are not recorded; give them to `diff` \
         or `check`";
    if abstraction.has_expectations() {
        Err(message.to_owned().into())
    } else {
        Ok(abstraction)
    }
}

impl Record {
    fn run(self) -> Result<()> {
        if let Some(path) = self.output.as_ref().filter(|path| path.is_file()) {
            return Err(format!(
                "{}: it exists; `invigil gold approve` shows what changes, and updates it",
                path.display()
            )
            .into());
        }
        let lines = self.abstraction.options().read()?;
        let runs = self.input.runs(&self.input.project(None)?)?;
        let abstraction = gold::extended(gold::default_abstraction(&runs), &lines)?;
        let abstraction = without_expectations(abstraction)?;
        if abstraction.leaves_out_bookkeeping() {
            terminal::note(
                &"timestamps, ids, sequence numbers and padding are left out, as the file's \
                  `bookkeeping` lines say; `--compare NAMES` keeps some, and `--compare '*'` all",
            );
        }
        let recordings = gold::record(&runs, &abstraction, &Terminal)?;
        let gold = Gold::new(&runs[0].name, abstraction, recordings)
            .map_err(|problem| problem.to_string())?;
        write(&gold, self.output.as_deref(), &runs)?;
        self.output.map_or(Ok(()), |path| {
            terminal::print(&format!("recorded {}: {}\n", path.display(), size(&gold)))
        })
    }
}

impl Approve {
    fn run(self) -> Result<()> {
        let (name, lines) = (
            self.gold.display().to_string(),
            self.abstraction.options().read()?,
        );
        let file = gold::open_recorded(&self.gold)?;
        let file = file.ok_or_else(|| {
            format!(
                "{name}: this is not a recorded gold standard; it comes first, and then the runs"
            )
        })?;
        let runs = self.input.runs(&self.input.project(None)?)?;
        if !runs
            .iter()
            .flat_map(RunInput::files)
            .all(|path| path.is_file() || !(path.exists() || path == "-"))
        {
            return Err(
                "`gold approve` reads each run twice, so it needs files; save the stream first"
                    .to_owned()
                    .into(),
            );
        }
        let abstraction = without_expectations(gold::extended(file.abstraction.clone(), &lines)?)?;
        let mut recordings = gold::record(&runs, &abstraction, &Terminal)?;
        let old = file
            .runs(&abstraction)
            .and_then(|old| Gold::new(&name, abstraction, old))
            .map_err(|problem| problem.to_string())?;
        let judgement = judge::judge_all(
            Oracles {
                gold: Some(&old),
                ..Oracles::default()
            },
            &runs,
            &Terminal,
        );
        judgement
            .runs
            .iter()
            .try_for_each(|run| terminal::print(&report::deviations::changes(run)))?;
        if judgement.verdict() == Verdict::Pass
            && lines.is_empty()
            && !self.add
            && old.size()[0] == runs.len()
        {
            return terminal::print(&format!("{name} needs no change\n"));
        }
        if self.add && old.size()[1] > 0 {
            terminal::note(
                &"only the signals of added runs join the envelope; events are still \
                     compared with the first run's",
            );
        }
        let (abstraction, kept) = old.into_runs();
        recordings.splice(..0, kept.into_iter().filter(|_| self.add));
        let new =
            Gold::new(&name, abstraction, recordings).map_err(|problem| problem.to_string())?;
        if !self.dry_run {
            write(&new, Some(&self.gold), &runs)?;
        }
        terminal::print(&format!(
            "{} {name}: {}\n",
            if self.dry_run {
                "would update"
            } else {
                "updated"
            },
            size(&new)
        ))
    }
}
