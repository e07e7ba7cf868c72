//! `invigil inspect`

use std::process::ExitCode;

use clap::Args;
use invigil_core::report;
use invigil_ingest::{Catalog, Summariser};
use invigil_monitors::Verdict;
use invigil_oracle::internal::Losses;

use crate::args::{InputArguments, TextOrJson};
use crate::error::Result;
use crate::terminal;
use crate::terminal::Terminal;

const EXAMPLES: &str = "\
Examples:
  invigil inspect drive.csv
  invigil inspect flight.ulg --filter battery --filter 'gps*.eph'
  invigil inspect rocket.csv --time-field 'Time (s)' --format json

Exit codes: 0 read whole, 2 error, 3 some data was lost";

/// List a log's signals and events, as rules must name them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Inspect {
    /// How to print the summary
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: TextOrJson,
    /// List only the names that have this text in them, where * is any text. May be repeated
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Give each element of an array a line of its own
    #[arg(long)]
    unfold: bool,
    #[command(flatten)]
    input: InputArguments,
}

impl Inspect {
    pub fn run(self) -> Result<ExitCode> {
        let mut run = self.input.one_run("inspect", &self.input.project(None)?)?;
        run.keeps_misplaced_values = true;
        let (mut catalog, mut summariser, mut losses, mut notes) = (
            Catalog::everything(),
            Summariser::default(),
            Losses::default(),
            Vec::new(),
        );
        let read = run.read(&mut catalog, &run.progress(&Terminal), |batch, _| {
            summariser.add(batch);
            losses.add(batch);
            notes.extend_from_slice(&batch.notes);
            Ok(())
        });
        notes.iter().for_each(|note| terminal::note(note));
        terminal::losses(&losses);
        let mut summary = summariser.finish(&catalog);
        let error = read.err();
        if summary.records > 0 {
            if let Err(unmatched) = report::summary::filter(&mut summary, &self.filter) {
                // The name may be in the part that could not be read.
                return Err(error.map_or(unmatched.into(), |error| error.to_string().into()));
            }
            terminal::print(&match self.format {
                TextOrJson::Text if self.unfold => {
                    report::summary::unfolded_text(&run.name, &summary)
                }
                TextOrJson::Text => report::summary::text(&run.name, &summary, &catalog),
                TextOrJson::Json => {
                    report::summary::json(&run.name, &summary, &losses, &notes, error.as_ref())
                }
            })?;
        }
        let verdict = if losses.count > 0 {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        };
        error.map_or(Ok(terminal::exit_code(verdict)), |error| {
            Err(error.to_string().into())
        })
    }
}
