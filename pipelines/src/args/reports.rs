//! `--report`, which writes reports to files beside what is printed.

use std::path::{Path, PathBuf};

use clap::Args;
use invigil_core::input::RunInput;
use invigil_core::{ReportFormat, Results, Spec, files};

use crate::error::Result;
use crate::terminal::{self, Terminal};

#[derive(Args)]
pub struct ReportArguments {
    /// Also write a report to this file: .json, .xml for JUnit, or .html. May be repeated
    #[arg(long = "report", value_name = "FILE", value_parser = report_file)]
    reports: Vec<ReportFile>,
}

#[derive(Clone)]
struct ReportFile {
    path: PathBuf,
    format: ReportFormat,
}

fn report_file(text: &str) -> std::result::Result<ReportFile, &'static str> {
    let path = PathBuf::from(text);
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let format = match extension.to_str() {
        Some("json") => ReportFormat::Json,
        Some("xml") => ReportFormat::Junit,
        Some("html" | "htm") => ReportFormat::Html,
        _ => return Err("the name must end in .json, in .xml for JUnit, or in .html"),
    };
    Ok(ReportFile { path, format })
}

/// Returns every file that a judging reads.
fn inputs<'a>(spec: &'a Spec, runs: &'a [RunInput]) -> impl Iterator<Item = &'a Path> {
    let origin = &spec.origin;
    let logs = runs
        .iter()
        .chain(&origin.gold_runs)
        .flat_map(RunInput::files);
    let rules = origin.rules_files.iter().map(|file| Path::new(&file.name));
    logs.chain(rules).chain(origin.plan.as_deref())
}

impl ReportArguments {
    /// Refuses a file that cannot or must not be written, before any time is spent on judging.
    pub fn validate(&self, spec: &Spec, runs: &[RunInput]) -> Result<()> {
        for ReportFile { path, .. } in &self.reports {
            let refuse = |why: &str| Err(format!("cannot write {}: {why}", path.display()).into());
            if path.is_dir() {
                return refuse("it is a folder; name a file");
            }
            let Ok(existing) = path.canonicalize() else {
                let folder = files::absolute(path).with_file_name("");
                if !folder.is_dir() {
                    return refuse("its folder does not exist; make that first");
                }
                files::temporary::file_in(&folder)
                    .map_err(|error| invigil_core::Error::unwritable(path.display(), &error))?;
                continue;
            };
            // Standard input may be a file, which this name leads to on Unix.
            let real = |input: &Path| {
                let is_stdin = files::is_stdin(input);
                if is_stdin {
                    Path::new("/dev/stdin")
                } else {
                    input
                }
                .canonicalize()
            };
            if inputs(spec, runs).any(|input| real(input).is_ok_and(|input| input == existing)) {
                return refuse("it would replace an input; choose another name");
            }
        }
        Ok(())
    }

    /// Readies a spec and its finished runs. A pipe is copied, so that failures can be explained.
    pub fn prepare(&self, spec: &mut Spec, runs: &mut [RunInput]) -> Result<()> {
        for report in &self.reports {
            report.format.prepare(spec, runs)?;
            for run in runs.iter_mut() {
                run.copy_pipes()?;
            }
        }
        Ok(())
    }

    /// Writes every report that can be written, and returns the first error.
    pub fn write(&self, results: &mut Results, require_exercised: bool) -> Result<()> {
        let mut outcome = Ok(());
        for ReportFile { path, format } in &self.reports {
            results.explain();
            let report = results.render_in_colour(*format, require_exercised, &Terminal);
            let written = terminal::write_whole(Some(path), std::iter::empty(), |out| {
                out.write_all(report.as_bytes())
            });
            outcome = outcome.and(written);
        }
        outcome
    }
}
