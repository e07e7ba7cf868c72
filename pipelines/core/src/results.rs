//! Judges runs against a spec, and gives their results.

use std::path::PathBuf;

use invigil_oracle::internal::Judgement;
use invigil_oracle::{Report, Run, Verdict};

use crate::error::{Error, Result};
use crate::input::RunInput;
use crate::judge::judge_all;
use crate::observer::{Observer, Silent};
use crate::render::{ReportContext, ReportFormat};
use crate::report::style;
use crate::spec::Spec;

/// The results of some runs that one [`Spec`] has judged.
pub struct Results<'a> {
    spec: &'a Spec,
    runs: Vec<RunInput>,
    judgement: Judgement,
}

impl Spec {
    /// Judges logs on all cores. An input is a file, a folder, a pattern such as `logs/*.ulg`, or
    /// `-` for standard input. Each log is a run, unless the options merge them.
    ///
    /// A log that cannot be read gives a run with the verdict [`Verdict::Error`].
    pub fn judge(
        &self,
        inputs: impl IntoIterator<Item = impl Into<PathBuf>>,
        observer: &dyn Observer,
    ) -> Result<Results<'_>> {
        let inputs: Vec<PathBuf> = inputs.into_iter().map(Into::into).collect();
        if inputs.is_empty() {
            return Err(Error::invalid(
                "there is no input; give a log, or a folder of logs",
            ));
        }
        let runs = self.find_runs(&inputs, observer)?;
        let judgement = judge_all(self.oracles(), &runs, observer);
        Ok(Results::new(self, runs, judgement))
    }

    /// Begins a run that is given its records one by one. No input option applies to those.
    pub fn start(&self) -> Run<'_> {
        Run::new(self.oracles(), "the run")
    }
}

impl Results<'_> {
    /// Returns the worst verdict of any run.
    pub fn verdict(&self) -> Verdict {
        self.judgement.verdict()
    }

    /// Returns each run's results, in the order of the inputs.
    pub fn reports(&self) -> Vec<Report> {
        self.judgement
            .runs
            .iter()
            .cloned()
            .map(Report::from)
            .collect()
    }

    /// Returns the names of the checks that no run exercised.
    pub fn unexercised(&self) -> Vec<&str> {
        self.judgement.unexercised()
    }

    /// Returns the report that `invigil check --format` prints, without colours. A log that failed
    /// is read again, once, to say why.
    pub fn render(&mut self, format: ReportFormat) -> String {
        let report = self.render_in_colour(format, false, &Silent);
        if format == ReportFormat::Text {
            style::plain(&report)
        } else {
            report
        }
    }
}

#[doc(hidden)]
impl<'a> Results<'a> {
    /// `judgement` has a result for each of the `runs`.
    pub fn new(spec: &'a Spec, runs: Vec<RunInput>, judgement: Judgement) -> Results<'a> {
        Results {
            spec,
            runs,
            judgement,
        }
    }

    pub fn judgement(&self) -> &Judgement {
        &self.judgement
    }

    /// Reads each failed run again, so that every report says why it failed and shows its records.
    pub fn explain(&mut self) {
        let sources: Vec<_> = self
            .runs
            .iter()
            .map(|run| (self.spec.oracles(), run))
            .collect();
        crate::html::plot_data::explain(&mut self.judgement, &sources);
    }

    pub fn render_in_colour(
        &mut self,
        format: ReportFormat,
        require_exercised: bool,
        observer: &dyn Observer,
    ) -> String {
        let sources: Vec<_> = self
            .runs
            .iter()
            .map(|run| (self.spec.oracles(), run))
            .collect();
        let context = ReportContext {
            title: &self.spec.origin.title(),
            sources: &sources,
            require_exercised,
            observer,
        };
        format.render(&mut self.judgement, &context)
    }
}
