//! Chooses a report by its format.

use invigil_oracle::internal::Judgement;

use crate::error::Result;
use crate::html::plot_data::{self, Source};
use crate::input::RunInput;
use crate::observer::Observer;
use crate::report::{events, json, junit, text};
use crate::spec::Spec;

/// Up to this many records times checks, a second reading takes no time that anyone would notice.
const SHORT_JOB: u64 = 100_000;

/// The formats of a report, as `--format` names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReportFormat {
    /// Text for people.
    Text,
    /// One JSON document.
    Json,
    /// A line of JSON for each run.
    Jsonl,
    /// JUnit XML, for a CI server.
    Junit,
    /// One page with plots, which opens offline.
    Html,
}

/// What a report needs beside the results.
pub struct ReportContext<'a> {
    /// Names what judged the runs, such as the rules file.
    pub title: &'a str,
    /// What judged each run, and where it can be read again. If this is empty, the report has no
    /// plots and does not say why a check failed.
    pub sources: &'a [Source<'a>],
    /// Whether a check that no run exercised counts as an error.
    pub require_exercised: bool,
    pub observer: &'a dyn Observer,
}

#[doc(hidden)]
impl ReportFormat {
    /// Readies a spec and its runs before they are judged. A page describes more failures than the
    /// other reports do, and reads each run twice.
    pub fn prepare(self, spec: &mut Spec, runs: &mut [RunInput]) -> Result<()> {
        if self == ReportFormat::Html {
            spec.keep_failures_for_a_page();
            for run in runs {
                run.copy_pipes()?;
            }
        }
        Ok(())
    }

    /// Returns the report. For text, and for any short job, a run that failed is read again to say
    /// why and to find its records.
    pub fn render(self, judgement: &mut Judgement, context: &ReportContext) -> String {
        let sizes = judgement
            .runs
            .iter()
            .map(|run| run.records.saturating_mul(run.checks.len() as u64));
        let is_short = sizes.fold(0, u64::saturating_add) <= SHORT_JOB;
        if self == ReportFormat::Text || (is_short && self != ReportFormat::Jsonl) {
            plot_data::explain(judgement, context.sources);
        }
        match self {
            ReportFormat::Text => text::render(judgement),
            ReportFormat::Json => json::render(judgement),
            ReportFormat::Jsonl => events::results(judgement),
            ReportFormat::Junit => {
                junit::render(judgement, context.title, context.require_exercised)
            }
            ReportFormat::Html => {
                crate::html::render(judgement, context.sources, context.title, context.observer)
            }
        }
    }
}
