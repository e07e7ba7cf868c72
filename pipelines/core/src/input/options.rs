//! Finds the runs that some paths stand for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use invigil_ingest::counted;

use super::logs::{self, Log};
use super::parsed::{Offset, Parsed};
use super::project::{Project, is_named_by};
use super::run::RunInput;
use super::settings::Settings;
use crate::error::{Error, Result};
use crate::files::is_stdin;
use crate::observer::Observer;

/// How logs are read, and how they make up runs.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// Whether all the logs are joined into one run, by time. Otherwise each is a run.
    pub merge: bool,
    /// The project file, in place of the nearest `invigil.toml`.
    pub project_file: Option<PathBuf>,
    /// Input options for every log. They come before those of the project file.
    pub settings: Settings,
    /// What is added to the times of some logs, or of all. The last that applies counts.
    pub offsets: Vec<InputOffset>,
}

/// A shift in time, which is parsed from `250ms` for all logs, or from `imu=250ms` for those with
/// that name.
#[derive(Clone)]
pub struct InputOffset {
    input: Option<String>,
    offset: Parsed<Offset>,
}

impl FromStr for InputOffset {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<InputOffset, Self::Err> {
        let (input, offset) = match text.rsplit_once('=') {
            Some((input, offset)) => (Some(input.to_owned()), offset),
            None => (None, text),
        };
        Ok(InputOffset {
            input,
            offset: offset.parse()?,
        })
    }
}

impl InputOffset {
    fn applies_to(&self, log: &Log) -> bool {
        self.input
            .as_ref()
            .is_none_or(|input| is_named_by(input, &log.path) || *input == log.stem())
    }
}

#[doc(hidden)]
impl ReadOptions {
    /// Loads the project file, which may lie beside the `rules`.
    pub fn project(&self, rules: Option<&Path>) -> Result<Project> {
        Project::load(self.project_file.as_deref(), rules)
    }

    /// Returns the runs that `inputs` stand for, once it is clear that the options fit them.
    /// `others` are further logs that the same options apply to, such as a gold standard's.
    pub fn runs(
        &self,
        inputs: &[PathBuf],
        others: &[PathBuf],
        project: &Project,
        observer: &dyn Observer,
    ) -> Result<Vec<RunInput>> {
        if inputs
            .iter()
            .chain(others)
            .filter(|path| is_stdin(path))
            .count()
            > 1
        {
            return Err(Error::invalid(
                "standard input can be read only once; give `-` once",
            ));
        }
        let runs = self.expand(inputs, project, observer)?;
        self.require_offsets_to_apply(&runs, others)?;
        Ok(runs)
    }

    /// Returns the runs that `inputs` stand for, and tells of any file in a folder that is no log.
    pub fn expand(
        &self,
        inputs: &[PathBuf],
        project: &Project,
        observer: &dyn Observer,
    ) -> Result<Vec<RunInput>> {
        let is_log = |path: &Path| {
            let settings = self.settings_for(&Log::at(path.to_owned()), project);
            RunInput::of_log("", path.to_owned(), settings).has_records()
        };
        let mut logs = Vec::new();
        let mut passed_over = Vec::new();
        for input in inputs {
            logs.extend(logs::expand(input, &is_log, &mut passed_over)?);
        }
        if let Some(first) = passed_over.first() {
            let count = counted(passed_over.len() as u64, "file");
            observer.note(format!(
                "passed over {count} that cannot be read as a log, such as {}",
                first.display()
            ));
        }
        let runs = self.group_into_runs(logs, project);
        for (_, settings) in runs.iter().flat_map(|run| &run.logs) {
            settings.require_side_files()?;
        }
        Ok(runs)
    }

    /// Returns how one log is read.
    pub fn settings_for(&self, log: &Log, project: &Project) -> Settings {
        let mut settings = self.settings.clone();
        let last_offset = self.offsets.iter().rfind(|offset| offset.applies_to(log));
        settings.offset = last_offset.map(|given| given.offset.clone());
        settings.or(&project.settings_for(&log.path))
    }

    fn group_into_runs(&self, logs: Vec<Log>, project: &Project) -> Vec<RunInput> {
        let run_of = |name: String, logs: Vec<Log>| {
            let with_settings = |log| {
                let settings = self.settings_for(&log, project);
                (log, settings)
            };
            RunInput {
                name,
                logs: logs.into_iter().map(with_settings).collect(),
                project_file: project.path.clone(),
                keeps_misplaced_values: false,
            }
        };
        if self.merge && !logs.is_empty() {
            let name = logs.iter().map(Log::stem).collect::<Vec<_>>().join("+");
            return vec![run_of(name, logs)];
        }
        let names = unique_names(&logs);
        names
            .into_iter()
            .zip(logs)
            .map(|(name, log)| run_of(name, vec![log]))
            .collect()
    }

    /// An offset for a misspelt name would leave that log's times as they are, with no sign of it.
    fn require_offsets_to_apply(&self, runs: &[RunInput], others: &[PathBuf]) -> Result<()> {
        let other_logs: Vec<Log> = others
            .iter()
            .filter_map(|path| logs::expand(path, &|_| false, &mut Vec::new()).ok())
            .flatten()
            .collect();
        let own_logs = runs.iter().flat_map(|run| &run.logs).map(|(log, _)| log);
        let all_logs: Vec<&Log> = own_logs.chain(&other_logs).collect();
        for offset in &self.offsets {
            if let Some(input) = &offset.input
                && !all_logs.iter().any(|log| offset.applies_to(log))
            {
                return Err(Error::invalid(format!(
                    "--offset names `{input}`, which is not among the inputs"
                )));
            }
        }
        Ok(())
    }
}

/// Names each log by its stem, or by its path if that stem is shared. A repeated path is numbered.
fn unique_names(logs: &[Log]) -> Vec<String> {
    let mut stem_counts = HashMap::<String, u32>::new();
    for log in logs {
        *stem_counts.entry(log.stem()).or_default() += 1;
    }
    let mut name_counts = HashMap::<String, u32>::new();
    let name_of = |log: &Log| {
        let name = if stem_counts[&log.stem()] == 1 {
            log.stem()
        } else {
            log.path.display().to_string()
        };
        let count = name_counts.entry(name.clone()).or_default();
        *count += 1;
        if *count == 1 {
            name
        } else {
            format!("{name} ({count})")
        }
    };
    logs.iter().map(name_of).collect()
}
