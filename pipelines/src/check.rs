//! `invigil check`

use std::process::ExitCode;

use clap::{Args, ValueEnum};
use invigil_monitors::{Rules, Verdict};
use invigil_oracle::{Judge, Judgement, RunResult};
use rayon::prelude::*;

use crate::input::{InputArguments, Project, Run, progress_of};
use crate::rules_file::RulesArguments;
use crate::{console, report};

const EXAMPLES: &str = "\
Examples:
  invigil check pedal.rules drive.csv
  invigil check flight.rules logs/*.jsonl --format junit > results.xml

Exit codes: 0 pass, 1 fail, 2 error, 3 inconclusive, 4 nothing was exercised";

/// Judge logs against a rules file
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    #[command(flatten)]
    rules: RulesArguments,
    /// How to print the results
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: ReportFormat,
    /// Exit with 4 instead of 0 if some check was exercised by no input
    #[arg(long)]
    require_exercised: bool,
    #[command(flatten)]
    input: InputArguments,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ReportFormat {
    Text,
    Json,
    Junit,
}

impl Check {
    pub fn run(self) -> Result<ExitCode, String> {
        let project = self.input.project(Some(&self.rules.path))?;
        let judgement = self.judge(&self.rules.load(&project)?, &project)?;
        judgement.runs.iter().for_each(|run| self.warn(run));
        let rules = self.rules.path.display().to_string();
        console::print(&match self.format {
            ReportFormat::Text => report::text::render(&judgement),
            ReportFormat::Json => report::json::render(&judgement),
            ReportFormat::Junit => report::junit::render(&judgement, &rules, self.require_exercised),
        })?;
        let is_wanting = self.require_exercised && judgement.verdict() == Verdict::Pass && !judgement.unexercised().is_empty();
        if is_wanting {
            console::error(&format!("no input exercised {}", judgement.unexercised().join(", ")));
        }
        Ok(console::exit_code(if is_wanting { Verdict::None } else { judgement.verdict() }))
    }

    fn judge(&self, rules: &Rules, project: &Project) -> Result<Judgement, String> {
        let runs = self.input.runs(project)?;
        let progress = progress_of(&runs);
        let judge_one = |run: &Run| {
            let (mut judge, mut catalog) = (Judge::new(rules, &run.name), rules.catalog());
            let error = run.read(&mut catalog, &progress, |batch, _| judge.feed(batch)).err();
            judge.finish(&catalog, error)
        };
        Ok(Judgement {
            runs: if let [only] = &runs[..] {
                vec![judge_one(only)]
            } else {
                runs.par_iter().with_max_len(1).map(judge_one).collect()
            },
        })
    }

    fn warn(&self, run: &RunResult) {
        // The text report has the notes and the checks' errors in it.
        if self.format != ReportFormat::Text {
            run.notes.iter().for_each(|note| console::note(note));
            for result in run.checks.iter().filter(|result| result.outcome.verdict == Verdict::Error && run.records > 0) {
                let lines = result.outcome.explanation.iter().flat_map(|explanation| explanation.lines());
                lines.for_each(|line| console::error(&format!("{}: {}: {line}", run.name, result.check.id)));
            }
        }
        console::losses(&run.losses);
        run.warnings.iter().for_each(|warning| console::warning(&format!("{}: {warning}", run.name)));
        run.error.iter().for_each(|error| console::error(error));
    }
}
