//! Results as text, for people and for programs.

pub mod board;
pub mod coverage;
pub mod details;
pub mod deviations;
pub mod events;
pub mod json;
pub mod junit;
pub mod summary;
pub mod text;

use clap::ValueEnum;
use invigil_ingest::{Time, format_duration, format_time};
use invigil_oracle::Judgement;

use crate::console::{self, BOLD, inert};
use crate::input::Run;
use crate::page::sighting::{self, Source};
use crate::standard::Standard;

/// The version of the JSON that the commands print. Fields are added without changing it.
pub const JSON_FORMAT: u32 = 1;

/// A longer cell pushes the rest of its own row along, not its whole column.
const WIDEST_COLUMN: usize = 60;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    /// An event a line
    Jsonl,
    Junit,
    /// One page with plots, which opens offline
    Html,
}

impl ReportFormat {
    /// Before the runs are judged. A page describes more failures, and reads each run twice.
    pub fn prepare(self, standard: &mut Standard, runs: &mut [Run]) -> Result<(), String> {
        if self != ReportFormat::Html {
            return Ok(());
        }
        crate::page::refuse_terminal()?;
        standard.rules.iter_mut().for_each(invigil_monitors::Rules::keep_further_failures);
        runs.iter_mut().try_for_each(Run::copy_pipes)
    }

    pub fn warn(self, judgement: &Judgement) {
        judgement.runs.iter().for_each(|run| crate::judging::warn(run, self == ReportFormat::Text));
    }

    /// `title` names what judged the runs, and `sources` has one for each of them, or none.
    pub fn print(
        self,
        judgement: &mut Judgement,
        sources: &[Source],
        title: &str,
        require_exercised: bool,
    ) -> Result<(), String> {
        console::print(&match self {
            ReportFormat::Text => {
                sighting::explain(judgement, sources);
                text::render(judgement)
            }
            ReportFormat::Html => crate::page::render(judgement, sources, title),
            ReportFormat::Json => json::render(judgement),
            ReportFormat::Jsonl => events::results(judgement),
            ReportFormat::Junit => junit::render(judgement, title, require_exercised),
        })
    }
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `1200 records, 0 s to 11.99 s (11.99s)`.
pub fn extent(records: u64, span: Option<(Time, Time)>, gaps: u64) -> String {
    let span = span.map(|(start, end)| {
        format!("{} to {} ({})", format_time(start), format_time(end), format_duration(end.saturating_sub(start)))
    });
    let parts = [Some(counted(records, "record")), span, (gaps > 0).then(|| counted(gaps, "gap"))];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// With an empty line above it. It is nothing at all if it has no rows.
pub fn table(titles: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(titles[column].chars().count(), usize::max);
    let widths: Vec<_> = (0..titles.len()).map(|column| width(column).min(WIDEST_COLUMN)).collect();
    let line = |cells: Vec<&str>| {
        let padded = cells.iter().zip(&widths).map(|(cell, &width)| format!("{:width$}  ", inert(cell)));
        padded.collect::<String>().trim_end().to_owned()
    };
    let body: String = rows.iter().map(|row| line(row.iter().map(String::as_str).collect()) + "\n").collect();
    format!("\n{BOLD}{}{BOLD:#}\n{body}", line(titles.to_vec()))
}
