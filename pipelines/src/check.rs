//! `invigil check`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use invigil_monitors::{Rules, Verdict};
use invigil_oracle::{Gold, Oracles};

use crate::gold_source::{self, AbstractionArguments};
use crate::input::{InputArguments, Project};
use crate::report::ReportFormat;
use crate::rules_file::RulesArguments;
use crate::{console, judging, plan};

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
    /// Also hold each run against this gold standard, in place of any that the rules name. Repeat it for several good runs
    #[arg(long, value_name = "GOLD")]
    gold: Vec<PathBuf>,
    /// Also hold each run against this plan
    #[arg(long, value_name = "PLAN")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    abstraction: AbstractionArguments,
}

impl Check {
    pub fn run(self) -> Result<ExitCode, String> {
        let project = self.input.project(Some(&self.rules.path))?;
        let rules = self.rules.load(&project)?;
        let (golds, plan) = (self.gold_paths(&rules), self.plan.as_deref().map(plan::load).transpose()?);
        let runs = self.input.runs_beside(&golds, &project)?;
        let gold = self.load_gold(&golds, &rules, &project)?;
        let judgement = judging::judge(Oracles { rules: Some(&rules), gold: gold.as_ref(), plan: plan.as_ref() }, &runs);
        self.format.print(&judgement, &self.rules.path.display().to_string(), self.require_exercised)?;
        let is_wanting = self.require_exercised && judgement.verdict() == Verdict::Pass && !judgement.unexercised().is_empty();
        if is_wanting {
            console::error(&format!("no input exercised {}", judgement.unexercised().join(", ")));
        }
        Ok(console::exit_code(if is_wanting { Verdict::None } else { judgement.verdict() }))
    }

    fn gold_paths(&self, rules: &Rules) -> Vec<PathBuf> {
        match rules.gold().filter(|_| self.gold.is_empty()) {
            Some(named) => named.paths.iter().map(|path| Path::new(&named.file).with_file_name("").join(path)).collect(),
            None => self.gold.clone(),
        }
    }

    fn load_gold(&self, paths: &[PathBuf], rules: &Rules, project: &Project) -> Result<Option<Gold>, String> {
        if paths.is_empty() {
            let is_needed = rules.gold().is_some() || self.abstraction != AbstractionArguments::default();
            return if is_needed {
                Err("there is an abstraction, but no gold standard; give one with --gold".to_owned())
            } else {
                Ok(None)
            };
        } else if rules.checks().iter().any(|check| check.id == "gold") {
            return Err("a check is called `gold`, as the gold standard's result is; rename it".to_owned());
        }
        let lines: Vec<_> = rules.gold().map(gold_source::lines_of).into_iter().chain(self.abstraction.lines()?).collect();
        let mut gold = gold_source::load(paths, &lines, &self.input.reading, project)?;
        rules.gold().into_iter().for_each(|named| gold.place = (named.file.clone(), named.line));
        Ok(Some(gold))
    }
}
