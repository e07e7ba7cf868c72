//! Judges a stored run again as it was judged then, for all that the store does not keep of it.
//!
//! The rules and the options come from the store. The log, the gold standard and the plan must be
//! where they were, with the hashes that they had. If not, the page has no plots, and says why.

use std::path::{Path, PathBuf};

use invigil_core::html::JsonObject;
use invigil_core::html::detail::{self, DetailContext};
use invigil_core::input::{Project, RunInput, Settings};
use invigil_core::spec::{Spec, gold, load_plan};
use invigil_core::{Observer, Progress, ReadOptions, Silent, files, html, judge};
use invigil_ingest::SourceFile;
use invigil_monitors::{LoadOptions, Rules};
use invigil_oracle::internal::{CheckResult, Lines, RunResult};
use serde_json::Value;

use super::{RulesByHash, StoredRun};
use crate::error::{Error, Result};
use crate::store::{Fingerprints, gold_of};

fn not_reproducible(reason: impl Into<String>) -> Error {
    Error::NotReproducible(reason.into())
}

/// Splits absolute paths that are stored with commas between them, unless the whole is one path.
fn paths_in(stored: &str) -> Vec<PathBuf> {
    if Path::new(stored).exists() {
        return vec![stored.into()];
    }
    let root = |index| Path::new(if index == 0 { "" } else { "/" });
    let paths = stored.split(", /").enumerate();
    paths.map(|(index, path)| root(index).join(path)).collect()
}

/// Returns the runs at some stored paths. `settings` say how they were read: an array has an object
/// for each log, and an object alone is for all.
fn runs_at(stored: &str, settings: &Value, is_merged: bool) -> Result<Vec<RunInput>> {
    let paths = paths_in(stored);
    if !paths.iter().all(|path| path.is_absolute()) {
        return Err(not_reproducible(
            "it came through a pipe or over Kafka, and a store keeps no telemetry",
        ));
    }
    if let Some(gone) = paths.iter().find(|path| !path.is_file() && !path.is_dir()) {
        return Err(not_reproducible(format!(
            "{} is no longer there",
            gone.display()
        )));
    }

    let mut reading = ReadOptions::default();
    reading.merge = is_merged;
    let mut runs = reading.expand(&paths, &Project::default(), &Silent)?;
    for (index, (_, own)) in runs.iter_mut().flat_map(|run| &mut run.logs).enumerate() {
        let stored = if settings.is_array() {
            &settings[index]
        } else {
            settings
        };
        *own = if stored.is_object() {
            serde_json::from_value(stored.clone())
                .map_err(|error| not_reproducible(error.to_string()))?
        } else {
            Settings::default()
        };
    }
    Ok(runs)
}

/// Returns true if two results have the same verdicts and the same numbers of violations.
fn agree(one: &RunResult, other: &RunResult) -> bool {
    let checks_agree = |(one, other): (&CheckResult, &CheckResult)| {
        one.check.id == other.check.id
            && one.outcome.verdict == other.outcome.verdict
            && one.outcome.violations == other.outcome.violations
    };
    one.verdict == other.verdict
        && one.checks.len() == other.checks.len()
        && one.checks.iter().zip(&other.checks).all(checks_agree)
}

impl StoredRun {
    /// Returns the run's page. `budget` limits the entries in its plots.
    pub fn describe(
        &mut self,
        rules: &RulesByHash,
        budget: usize,
        observer: &dyn Observer,
    ) -> JsonObject {
        let mut spec = Spec::default();
        let mut page = match self.judge_again(&mut spec, rules, budget, observer) {
            Ok(run) => html::describe(
                &mut self.result,
                Ok((spec.oracles(), &run)),
                budget,
                observer,
            ),
            Err(why) => {
                let context = DetailContext::of(spec.oracles());
                detail::render(&self.result, &context, Err(&why.to_string()))
            }
        };
        page.insert("input", Value::from(self.input.path.as_str()));
        judge::forget_further_failures(&mut self.result, 0);
        page
    }

    /// Returns the run's log, if that is still as it was when it was judged.
    pub fn log(&self) -> Result<RunInput> {
        let run = self.log_at_its_path()?;
        let hash = Fingerprints::default().of_run(&run).hash();
        if hash.map(|hash| hash.to_string()) != self.input.hash {
            return Err(not_reproducible(format!(
                "{} has changed since it was judged",
                self.input.path
            )));
        }
        Ok(run)
    }

    /// Returns whatever log is now at the run's path.
    fn log_at_its_path(&self) -> Result<RunInput> {
        let mut run = runs_at(&self.input.path, &self.options["input"], true)?
            .pop()
            .ok_or_else(|| not_reproducible("its log is no longer there"))?;
        run.name.clone_from(&self.result.name);
        Ok(run)
    }

    /// Loads into `spec` what the run was held against, and judges its log. The stored result is
    /// replaced only by one that agrees with it. With no budget for plots, the log is not read.
    fn judge_again(
        &mut self,
        spec: &mut Spec,
        rules: &RulesByHash,
        budget: usize,
        observer: &dyn Observer,
    ) -> Result<RunInput> {
        spec.rules = self.load_rules(rules)?;
        spec.keep_failures_for_a_page();
        if budget == 0 {
            return self.log_at_its_path();
        }

        let run = self.log()?;
        self.restore_plan(spec)?;
        self.restore_gold(spec, observer)?;
        let result = judge::judge_one(spec.oracles(), &run, &Progress::hidden(), observer);
        if !agree(&result, &self.result) {
            return Err(not_reproducible(
                "judging its log again gives another result; `invigil reprocess` would store that",
            ));
        }
        self.result = result;
        Ok(run)
    }

    fn load_rules(&self, by_hash: &RulesByHash) -> Result<Option<Rules>> {
        let Some(stored) = self.rules_hash.as_ref().and_then(|hash| by_hash.get(hash)) else {
            return Ok(None);
        };
        let importer = |from: &str, import: &str| {
            let wanted = files::absolute(&Path::new(from).with_file_name("").join(import));
            let is_wanted = |file: &&SourceFile| {
                files::absolute(Path::new(&file.name)) == wanted
                    || Path::new(import).ends_with(&file.name)
            };
            let file = stored.iter().find(is_wanted).cloned();
            file.ok_or_else(|| format!("the store has no {import}"))
        };
        let units = self.assignments("units").into_iter();
        let setup = LoadOptions {
            constants: self.assignments("set"),
            units: units
                .filter_map(|(signal, unit)| Some((signal, unit.parse().ok()?)))
                .collect(),
            importer: Some(&importer),
        };

        match Rules::load(stored[0].clone(), &setup) {
            Ok(mut rules) => {
                rules.leave_out(&self.result.left_out);
                Ok(Some(rules))
            }
            Err(diagnostics) => Err(not_reproducible(format!(
                "its rules no longer load: {}",
                diagnostics[0].message
            ))),
        }
    }

    /// Returns the names and values of a stored option such as `--set`.
    fn assignments(&self, option: &str) -> Vec<(String, String)> {
        let Some(members) = self.options[option].as_object() else {
            return Vec::new();
        };
        members
            .iter()
            .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
            .collect()
    }

    fn restore_plan(&self, spec: &mut Spec) -> Result<()> {
        let Some(plan) = &self.plan else {
            return Ok(());
        };
        let path = Path::new(&plan.path);
        if files::digest(path) != plan.hash {
            return Err(not_reproducible(format!(
                "{} has changed, or is gone",
                plan.path
            )));
        }
        spec.plan = Some(load_plan(path)?);
        Ok(())
    }

    /// Loads the gold standard. The spec must have its rules, which may add to the abstraction.
    fn restore_gold(&self, spec: &mut Spec, observer: &dyn Observer) -> Result<()> {
        let Some(stored) = &self.gold else {
            return Ok(());
        };
        let runs = runs_at(&stored.path, &self.options["gold_input"], false)?;
        let now = gold_of(&runs, &Fingerprints::default())?;
        if now.map(|gold| gold.hash) != stored.hash {
            return Err(not_reproducible(format!(
                "{} has changed since the run was held against it",
                stored.path
            )));
        }

        let mut lines = spec.rules.as_ref().map(gold::lines_of).unwrap_or_default();
        if let Some(texts) = self.options["abstraction"].as_array() {
            lines.extend(texts.iter().filter_map(Value::as_str).map(|text| Lines {
                source: "the stored abstraction".to_owned(),
                first_line: None,
                text: text.to_owned(),
            }));
        }
        spec.gold = Some(gold::load(
            &paths_in(&stored.path),
            &lines,
            || Ok(runs),
            observer,
        )?);
        Ok(())
    }
}
