//! `invigil query`: answers SQL over a store's tables, and over logs.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use invigil_archive::Tables;
use invigil_core::files;
use invigil_core::input::RunInput;
use invigil_monitors::Verdict;

use crate::args::answer::OutputArguments;
use crate::args::{ReadingArguments, only_run};
use crate::error::Result;
use crate::terminal::{self, Terminal};

const EXAMPLES: &str = "\
Examples:
  invigil query \"SELECT run, id, margin FROM checks WHERE verdict = 'fail'\" --store results
  invigil query 'SELECT max(speed) FROM drive' --log drive=drive.csv --format json
  invigil query 'DESCRIBE runs' --store results

Exit codes: 0 answered, 2 error, 3 answered, but a log had lost some data";

const MAX_SQL_BYTES: u64 = 4 << 20;
/// The significant digits of a float in a table. The two further ones that it has are mostly the
/// noise of arithmetic.
const DIGITS: usize = 15;

/// Answer SQL over stored results, or over logs
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Query {
    /// One SELECT, SHOW TABLES or DESCRIBE; `-` reads it from standard input
    sql: String,
    /// The store whose tables it reads
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
    /// Make this log a table. May be repeated
    #[arg(long = "log", value_name = "NAME=FILE", value_parser = named_log)]
    logs: Vec<NamedLog>,
    #[command(flatten)]
    output: OutputArguments,
    #[command(flatten)]
    reading: ReadingArguments,
}

/// A log, and the name of the table that it becomes.
#[derive(Clone)]
struct NamedLog {
    name: String,
    path: PathBuf,
}

fn named_log(text: &str) -> Result<NamedLog, &'static str> {
    match text.split_once('=') {
        Some((name, path)) if !name.trim().is_empty() && !path.is_empty() => Ok(NamedLog {
            name: name.trim().to_owned(),
            path: path.into(),
        }),
        _ => Err("write it as in `--log drive=drive.csv`"),
    }
}

impl Query {
    pub fn run(self) -> Result<ExitCode> {
        let sql = match self.sql.as_str() {
            "-" => files::read_text(Path::new("-"), "a query", MAX_SQL_BYTES)?,
            sql => sql.to_owned(),
        };
        let mut tables = match &self.store {
            Some(folder) => Tables::of_store(folder, &Terminal)?,
            None => Tables::default(),
        };

        let mut runs = Vec::new();
        let mut verdict = Verdict::Pass;
        for (index, log) in self.logs.iter().enumerate() {
            tables.require_free_name(&log.name)?;
            let run = self.run_of_log(index)?;
            let reading = tables.add_log(&log.name, &run, &sql, &Terminal)?;
            terminal::losses(&reading.losses);
            if let Some(error) = reading.error {
                return Err(error.into());
            }
            if reading.losses.count > 0 {
                verdict = Verdict::Inconclusive;
            }
            runs.push(run);
        }

        let inputs = runs.iter().flat_map(RunInput::files);
        self.output.write(tables.answer(&sql)?, DIGITS, inputs)?;
        Ok(terminal::exit_code(verdict))
    }

    /// Opens one of the logs as a run. The flags that name a file may be meant for the others.
    fn run_of_log(&self, index: usize) -> Result<RunInput> {
        let mut others: Vec<_> = self.logs.iter().map(|log| log.path.clone()).collect();
        let path = others.remove(index);
        let options = self.reading.options();
        let runs = options.runs(&[path], &others, &options.project(None)?, &Terminal)?;
        only_run(runs, "--log")
    }
}
