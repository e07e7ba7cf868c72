//! `invigil init`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use invigil_core::input::{PROJECT_FILE, RunInput};
use invigil_core::report::style::inert;
use invigil_core::spec::packs::{self, Pack};
use invigil_ingest::xtce::{self, Alarm};
use invigil_ingest::{Format, InputError, SideFileKind, counted, format_duration, list_names};
use invigil_monitors::{Unit, Verdict};
use invigil_oracle::internal::{Losses, SuggestOptions, Suggestions, suggest};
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
  invigil init good-flights/ --max-checks 200

Exit codes: 0 written, 2 error, 3 written, but a log lacks some data or raises an alarm, and so cannot pass";

/// Write first rules, and an invigil.toml, from the logs of one or more good runs
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Init {
    /// The rules file to write. The project file goes beside it, unless there is one already
    #[arg(long, short, value_name = "FILE", default_value = "checks.rules")]
    output: PathBuf,
    /// Replace the rules file if it exists
    #[arg(long)]
    force: bool,
    /// The most checks to write. Those that a pack brings are not counted
    #[arg(
        long,
        value_name = "COUNT",
        default_value_t = SuggestOptions::MOST_CHECKS,
        value_parser = clap::value_parser!(u16).range(1..=2000)
    )]
    max_checks: u16,
    /// Do not start from a built-in pack, as is done for a flight log, a bag or a CAN log
    #[arg(long)]
    no_pack: bool,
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
        let mut runs = self.input.runs(&project)?;
        for run in &mut runs {
            run.copy_pipes()?;
        }
        let options = SuggestOptions {
            most_checks: self.max_checks.into(),
            pack: pack_for(&runs).filter(|_| !self.no_pack).map(Pack::file),
            alarms: alarms_for(&runs)?,
        };
        let (suggestions, has_losses) = study(&runs, &options)?;
        if suggestions.count + suggestions.pack_checks + suggestions.alarm_checks == 0 {
            return Err(format!(
                "{} has too few samples to suggest a check; `invigil inspect` shows what it holds",
                runs[0].name
            )
            .into());
        }

        write(&self.output, &suggestions.rules, &runs)?;
        self.warn_of(&suggestions);
        let mut written = format!(
            "{} has {} to review",
            self.output.display(),
            counted(suggestions.count as u64, "suggestion")
        );
        if suggestions.alarm_checks > 0 {
            let checks = counted(suggestions.alarm_checks as u64, "check");
            written += &format!(", and {checks} of the dictionary's alarms");
        }
        if let Some(pack) = options.pack.filter(|_| suggestions.pack_checks > 0) {
            let checks = counted(suggestions.pack_checks as u64, "check");
            written += &format!(", and imports {checks} from {}", pack.name);
        }
        written += "\n";
        written += &self.write_project(project.path.as_deref(), &runs, &suggestions)?;
        terminal::print(&format!("{written}next: {}\n", self.next_command()))?;

        let cannot_pass =
            has_losses || !suggestions.unsettled.is_empty() || suggestions.is_blocked_by_alarms;
        Ok(terminal::exit_code(if cannot_pass {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        }))
    }

    /// Tells of whatever in the rules could hide a fault, or keeps a good run from passing.
    fn warn_of(&self, suggestions: &Suggestions) {
        let rules = self.output.display();
        if suggestions.excuses > 0 {
            let lines = counted(suggestions.excuses as u64, "line");
            terminal::warning(&format!(
                "some signals of this log pause, start late or share instants, so {rules} allows \
                 that in {lines} with `max_age`, `warmup` or `keep_last`; delete any that hides a \
                 fault"
            ));
        }
        if suggestions.alarms_left_out > 0 {
            let alarms = counted(suggestions.alarms_left_out as u64, "alarm");
            terminal::warning(&format!(
                "{rules} has no check for {alarms} of the dictionary; its last lines say why"
            ));
        }
        if !suggestions.unmet_alarms.is_empty() {
            terminal::warning(&format!(
                "a good run does not pass these checks of the dictionary's alarms: {}; \
                 `invigil check` says why",
                list_names(suggestions.unmet_alarms.iter().map(String::as_str))
            ));
        }
        if !suggestions.waived.is_empty() {
            terminal::warning(&format!(
                "a good run fails these checks of the pack, so {rules} waives them: {}; find out \
                 why, and delete each `waive` line",
                suggestions.waived.join(", ")
            ));
        }
        if !suggestions.unsettled.is_empty() {
            terminal::warning(&format!(
                "these checks of the pack cannot be judged on a good run, so it will not pass: {}; \
                 `invigil check` says what they lack",
                suggestions.unsettled.join(", ")
            ));
        }
    }

    /// Writes a project file unless there is an `existing` one, and returns a line that says so.
    fn write_project(
        &self,
        existing: Option<&Path>,
        runs: &[RunInput],
        suggestions: &Suggestions,
    ) -> Result<String> {
        let max_gap = suggestions.max_gap.map(format_duration);
        if let Some(path) = existing {
            let gaps = max_gap.map(|gap| format!(", and `max-gap = \"{gap}\"` for the gaps"));
            terminal::note(&format!(
                "{} is left as it is; add to it any input options that you gave here{}",
                path.display(),
                gaps.unwrap_or_default()
            ));
            return Ok(String::new());
        }
        let path = self.output.with_file_name(PROJECT_FILE);
        write(
            &path,
            &project_text(&path.with_file_name("."), runs, suggestions),
            runs,
        )?;
        if let Some(gap) = max_gap {
            terminal::warning(&format!(
                "this log has gaps, so {} sets `max-gap`: a gap of up to {gap} in any log will not \
                 stop a pass; review it",
                path.display()
            ));
        }
        Ok(format!("{} says how to read such logs\n", path.display()))
    }

    fn next_command(&self) -> String {
        let words: Vec<_> = [&self.output]
            .into_iter()
            .chain(&self.input.inputs)
            .map(|path| path.to_string_lossy().into_owned())
            .chain(self.input.reading.merge.then(|| "--merge".to_owned()))
            .collect();
        let command = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        format!("invigil check {}", inert(&command))
    }
}

/// Returns the pack for the format that all the runs have. Their topics decide whether it is used.
fn pack_for(runs: &[RunInput]) -> Option<Pack> {
    let all_have = |formats: &[Format]| runs.iter().all(|run| run.has_format(formats));
    let has_dbc = |run: &RunInput| {
        run.logs
            .iter()
            .any(|(_, settings)| !settings.dbc.is_empty())
    };
    if all_have(&[Format::Ulog]) {
        Some(packs::PX4)
    } else if all_have(&[Format::DataFlash]) {
        Some(packs::ARDUPILOT)
    } else if all_have(&[Format::Mcap, Format::Bag, Format::Db3]) {
        Some(packs::ROS2)
    } else {
        runs.iter().all(has_dbc).then_some(packs::CAN)
    }
}

/// Returns the alarms of the runs' XTCE dictionaries. Logs that share those give them once.
fn alarms_for(runs: &[RunInput]) -> Result<Vec<Alarm>> {
    let mut digests = Vec::new();
    let mut alarms = Vec::new();
    for (log, settings) in runs.iter().flat_map(|run| &run.logs) {
        let describe = |error: InputError| error.in_input(&log.path.to_string_lossy()).to_string();
        let options = settings
            .options_with_side_files()
            .map_err(|error| error.to_string())?;
        let digest = options.side_files_digest();
        if options.side_files_of(SideFileKind::Xtce).next().is_some() && !digests.contains(&digest)
        {
            digests.push(digest);
            alarms.extend(xtce::alarms(&options).map_err(describe)?);
        }
    }
    Ok(alarms)
}

/// Returns the suggestions, and whether some run has lost data. A run is read several times, but
/// what there is to tell of the reading is told once.
fn study(runs: &[RunInput], options: &SuggestOptions) -> Result<(Suggestions, bool)> {
    let mut told: Vec<Option<Losses>> = runs.iter().map(|_| None).collect();
    let names: Vec<_> = runs.iter().map(|run| run.name.as_str()).collect();
    let suggestions = suggest(&names, options, &mut |index, catalog, take| {
        let run = &runs[index];
        let is_first_reading = told[index].is_none();
        let mut losses = Losses::default();
        run.read(catalog, &run.progress(&Terminal), |batch, catalog| {
            for note in batch.notes.iter().filter(|_| is_first_reading) {
                terminal::note(note);
            }
            losses.add(batch);
            take(batch, catalog);
            Ok(())
        })?;
        told[index].get_or_insert(losses);
        Ok(())
    })
    .map_err(|problem| problem.to_string())?;

    let mut has_losses = false;
    for losses in told.iter().flatten() {
        terminal::losses(losses);
        has_losses |= losses.count > 0;
    }
    Ok((suggestions, has_losses))
}

fn write(path: &Path, text: &str, runs: &[RunInput]) -> Result<()> {
    terminal::write_output(
        Some(path),
        runs.iter().flat_map(RunInput::files),
        |out| out.write_all(text.as_bytes()),
        |()| true,
    )
    .map(drop)
}

/// JSON spells text, and lists of it, as TOML does.
fn project_text(folder: &Path, runs: &[RunInput], suggestions: &Suggestions) -> String {
    let lines = |settings: &Map<String, Value>| {
        settings
            .iter()
            .map(|(key, value)| format!("{key} = {value}\n"))
            .collect::<String>()
    };
    let (mut general, mut particular) = (Map::new(), String::new());
    for (log, settings) in runs.iter().flat_map(|run| &run.logs) {
        let all = settings.to_project_json(folder);
        let (own, shared): (Map<_, _>, _) = all
            .into_iter()
            .partition(|(key, _)| OF_ONE_LOG.contains(&key.as_str()));
        let name = json!(log.path.file_name().unwrap_or_default().to_string_lossy());
        let heading = format!("\n[inputs.{name}]\n");
        // Runs in different folders may have one name, and TOML refuses a table twice.
        if !own.is_empty() && !particular.contains(&heading) {
            particular += &(heading + &lines(&own));
        }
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
