//! `invigil convert`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use invigil_core::export;
use invigil_core::export::Exported;
use invigil_core::input::RunInput;
use invigil_monitors::Verdict;

use crate::args::InputArguments;
use crate::error::Result;
use crate::terminal;
use crate::terminal::Terminal;

const EXAMPLES: &str = "\
Examples:
  invigil convert flight.ulg --output flight.jsonl
  invigil convert bag/ console.log --merge --from +10s --format csv

Exit codes: 0 read whole, 2 error, 3 some data was lost, which the output records too";

/// Write a log as JSON Lines, CSV or Parquet that gets the same verdicts
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Convert {
    /// What to write [default: from the output's name, or else jsonl]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<OutputFormat>,
    /// The file to write, which appears only once it is whole [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: InputArguments,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum OutputFormat {
    Jsonl,
    Csv,
    Parquet,
}

impl Convert {
    pub fn run(self) -> Result<ExitCode> {
        let run = self.input.one_run("convert", &self.input.project(None)?)?;
        let format = self.format()?;
        let is_whole = |reading: &Exported| reading.error.is_none();
        let written = terminal::write_output(
            self.output.as_deref(),
            run.files(),
            |out| self.write(format, &run, out),
            is_whole,
        )?;
        let Some(reading) = written else {
            return Ok(ExitCode::SUCCESS);
        };
        terminal::losses(&reading.losses);
        let verdict = if reading.losses.count > 0 {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        };
        reading
            .error
            .map_or(Ok(terminal::exit_code(verdict)), |error| {
                Err(error.to_string().into())
            })
    }

    fn format(&self) -> Result<OutputFormat> {
        let extension = self
            .output
            .as_deref()
            .and_then(Path::extension)
            .map(|it| it.to_string_lossy().to_lowercase());
        match (self.format, extension.as_deref()) {
            (Some(format), _) => Ok(format),
            (_, None | Some("jsonl" | "ndjson" | "json")) => Ok(OutputFormat::Jsonl),
            (_, Some("csv")) => Ok(OutputFormat::Csv),
            (_, Some("parquet" | "parq" | "pq")) => Ok(OutputFormat::Parquet),
            (_, Some(other)) => Err(format!(
                "`convert` does not write .{other} files; end the name with .jsonl, .csv or \
                 .parquet, or give --format"
            )
            .into()),
        }
    }

    fn write(
        &self,
        format: OutputFormat,
        run: &RunInput,
        out: &mut dyn Write,
    ) -> io::Result<Exported> {
        match format {
            OutputFormat::Jsonl => export::write_jsonl(run, out, &Terminal),
            OutputFormat::Csv => export::write_csv(run, out, &Terminal),
            #[cfg(feature = "parquet")]
            OutputFormat::Parquet => {
                terminal::refuse_terminal(self.output.as_deref())?;
                export::write_parquet(run, out, &Terminal)
            }
            #[cfg(not(feature = "parquet"))]
            OutputFormat::Parquet => Err(io::Error::other(crate::error::LEAN_BUILD)),
        }
    }
}
