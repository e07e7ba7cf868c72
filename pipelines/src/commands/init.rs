//! `invigil init`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use invigil_core::input::{PROJECT_FILE, RunInput};
use invigil_core::report::style::inert;
use invigil_ingest::{Batch, Catalog, counted, format_duration};
use invigil_monitors::{Unit, Verdict};
use invigil_oracle::internal::{Losses, Suggestions, suggest};
use serde_json::{Map, Value, json};

use crate::args::InputArguments;
use crate::error::Result;
use crate::terminal;
use crate::terminal::Terminal;

/// These say where one log's run lies, and would be wrong for the next log.
const OF_ONE_LOG: [&str; 3] = ["from", "to", "offset"];
const EXAMPLES: &str = "\
Examples:
  invigil init drive.csv
  invigil init hover.ulg --output flight.rules

Exit codes: 0 written, 2 error, 3 written, but the log lacks some data and so cannot pass";

/// Write first rules, and an invigil.toml, from a log of a good run
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Init {
    /// The rules file to write. The project file goes beside it, unless there is one already
    #[arg(long, short, value_name = "FILE", default_value = "checks.rules")]
    output: PathBuf,
    /// Replace the rules file if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    input: InputArguments,
}

impl Init {
    pub fn run(self) -> Result<ExitCode> {
        if self.output.is_file() && !self.force {
            return Err(format!(
                "{} exists; name another file with --output, or replace it with --force",
                self.output.display()
            )
            .into());
        }
        let project = self.input.project(Some(&self.output))?;
        let mut run = self.input.one_run("init", &project)?;
        run.copy_pipes()?;
        let (suggestions, losses) = study(&run)?;
        if suggestions.count == 0 {
            return Err(format!(
                "{} has too few samples to suggest a check; `invigil inspect` shows what it holds",
                run.name
            )
            .into());
        }
        write(&self.output, &suggestions.rules, &run)?;
        let mut written = format!(
            "{} has {} to review\n",
            self.output.display(),
            counted(suggestions.count as u64, "suggestion")
        );
        if suggestions.excuses > 0 {
            let (rules, lines) = (
                self.output.display(),
                counted(suggestions.excuses as u64, "line"),
            );
            terminal::warning(&format!(
                "some signals of this log pause, start late or share instants, so {rules} allows that in {lines} with `max_age`, \
                 `warmup` or `keep_last`; delete any that hides a fault"
            ));
        }
        match &project.path {
            None => {
                let path = self.output.with_file_name(PROJECT_FILE);
                write(&path, &project_text(&run, &suggestions), &run)?;
                written += &format!("{} says how to read such logs\n", path.display());
                if let Some(gap) = suggestions.max_gap.map(format_duration) {
                    let effect = format!("a gap of up to {gap} in any log will not stop a pass");
                    terminal::warning(&format!(
                        "this log has gaps, so {} sets `max-gap`: {effect}; review it",
                        path.display()
                    ));
                }
            }
            Some(path) => {
                let gaps = suggestions.max_gap.map(|gap| {
                    format!(
                        ", and `max-gap = \"{}\"` for the gaps",
                        format_duration(gap)
                    )
                });
                let advice = format!(
                    "add to it any input options that you gave here{}",
                    gaps.unwrap_or_default()
                );
                terminal::note(&format!("{} is left as it is; {advice}", path.display()));
            }
        }
        let words = [&self.output]
            .into_iter()
            .chain(&self.input.inputs)
            .map(|path| path.to_string_lossy().into_owned());
        let words: Vec<_> = words
            .chain(self.input.reading.merge.then(|| "--merge".to_owned()))
            .collect();
        let command = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        terminal::print(&format!(
            "{written}next: invigil check {}\n",
            inert(&command)
        ))?;
        Ok(terminal::exit_code(if losses.count > 0 {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        }))
    }
}

/// What there is to tell of the reading is told once.
fn study(run: &RunInput) -> Result<(Suggestions, Losses)> {
    let mut told = None;
    let mut read = |catalog: &mut Catalog, take: &mut (dyn FnMut(&Batch, &Catalog) + Send)| {
        let mut losses = Losses::default();
        run.read(catalog, &run.progress(&Terminal), |batch, catalog| {
            batch
                .notes
                .iter()
                .filter(|_| told.is_none())
                .for_each(|note| terminal::note(note));
            losses.add(batch);
            take(batch, catalog);
            Ok(())
        })?;
        told.get_or_insert(losses);
        Ok(())
    };
    let suggestions = suggest(&run.name, &mut read).map_err(|problem| problem.to_string())?;
    let losses = told.unwrap_or_default();
    terminal::losses(&losses);
    Ok((suggestions, losses))
}

fn write(path: &Path, text: &str, run: &RunInput) -> Result<()> {
    terminal::write_output(
        Some(path),
        run.files(),
        |out| out.write_all(text.as_bytes()),
        |()| true,
    )
    .map(drop)
}

/// JSON spells text, and lists of it, as TOML does.
fn project_text(run: &RunInput, suggestions: &Suggestions) -> String {
    let lines = |settings: &Map<String, Value>| {
        settings
            .iter()
            .map(|(key, value)| format!("{key} = {value}\n"))
            .collect::<String>()
    };
    let (mut general, mut particular) = (Map::new(), String::new());
    for (log, settings) in &run.logs {
        let all = settings.to_json().as_object().cloned().unwrap_or_default();
        let (own, shared): (Map<_, _>, _) = all
            .into_iter()
            .partition(|(key, _)| OF_ONE_LOG.contains(&key.as_str()));
        let name = json!(log.path.file_name().unwrap_or_default().to_string_lossy());
        particular.extend((!own.is_empty()).then(|| format!("\n[inputs.{name}]\n{}", lines(&own))));
        general = shared;
    }
    let mut text =
        "# How this project's logs are read. Each input option of the command line can stand \
         here.\n\n[input]\n"
            .to_owned();
    if let Some(gap) = suggestions.max_gap {
        general.remove("max-gap");
        text += "# Suggested, as the good run has gaps too. Review it: signals hold their values \
             across a gap this short.\n";
        text += &format!("max-gap = \"{}\"\n", format_duration(gap));
    }
    let examples = "# time-field = \"Time (s)\"\n# time-unit = \"ms\"\n# missing = [\"-999\"]\n";
    text += &if general.is_empty() {
        examples.to_owned()
    } else {
        lines(&general)
    };
    text += &(particular
        + "\n# With a signal's unit given, a limit can be in any unit of its kind, such as \
             120km/h.\n[units]\n");
    let units = suggestions
        .signals
        .iter()
        .filter_map(|name| Some(format!("# {} = {}\n", json!(name), json!(unit_in(name)?))));
    text + &Some(units.collect::<String>())
        .filter(|units| !units.is_empty())
        .unwrap_or("# speed = \"m/s\"\n".to_owned())
}

/// As in `Speed (km/h)`.
fn unit_in(name: &str) -> Option<&str> {
    Some(name.strip_suffix([')', ']'])?.rsplit_once(['(', '['])?.1).filter(|unit| {
        unit.starts_with(|it: char| !it.is_ascii_digit()) && unit.parse::<Unit>().is_ok()
    })
}
