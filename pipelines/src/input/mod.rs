//! From the command line's inputs to batches.

mod logs;
mod project;
mod settings;

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::Args;
use invigil_ingest::{
    Adjusted, Adjustments, ArgumentNames, Batch, Catalog, Chain, InputOptions, Merge, Problem, Source, Trimmed,
};
use logs::{Log, is_stdin};
pub use project::Project;
use project::is_named_by;
pub use settings::Spelt;
use settings::{Offset, Settings};

use crate::console;
use crate::progress::Progress;

#[derive(Args)]
pub struct InputArguments {
    /// Logs, folders of them, or patterns such as 'logs/*.ulg'; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub reading: ReadingArguments,
}

#[derive(Args)]
pub struct ReadingArguments {
    /// Join the inputs into one run, by time
    #[arg(long, help_heading = "Input")]
    merge: bool,
    /// The project file [default: the nearest invigil.toml]
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    config: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    /// Add this to the times of the inputs with that name, or of all. May be repeated
    #[arg(long = "offset", value_name = "[INPUT=]DURATION", help_heading = "Time", allow_hyphen_values = true)]
    offsets: Vec<InputOffset>,
}

#[derive(Clone)]
struct InputOffset {
    input: Option<String>,
    offset: Offset,
}

impl FromStr for InputOffset {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<InputOffset, Self::Err> {
        let (input, offset) = text.rsplit_once('=').map_or((None, text), |(input, offset)| (Some(input.to_owned()), offset));
        Ok(InputOffset { input, offset: offset.parse()? })
    }
}

impl InputOffset {
    fn applies_to(&self, log: &Log) -> bool {
        self.input.as_ref().is_none_or(|input| is_named_by(input, &log.path) || *input == log.stem())
    }
}

/// The logs that make up one run, and how each is to be read.
pub struct Run {
    /// Unique among the runs of one command.
    pub name: String,
    logs: Vec<(Log, Settings)>,
    project_file: Option<PathBuf>,
    pub keeps_misplaced_values: bool,
}

impl InputArguments {
    /// A project file may lie beside the `rules`.
    pub fn project(&self, rules: Option<&Path>) -> Result<Project, String> {
        Project::load(self.reading.config.as_deref(), rules)
    }

    pub fn runs(&self, project: &Project) -> Result<Vec<Run>, String> {
        self.runs_beside(&[], project)
    }

    /// `others` are further logs that the same options apply to, such as a gold standard's.
    pub fn runs_beside(&self, others: &[PathBuf], project: &Project) -> Result<Vec<Run>, String> {
        if self.inputs.iter().chain(others).filter(|path| is_stdin(path)).count() > 1 {
            return Err("standard input can be read only once; give `-` once".to_owned());
        }
        let runs = self.reading.runs(&self.inputs, project)?;
        let others: Vec<_> = others.iter().filter_map(|path| logs::expand(path, &mut Vec::new()).ok()).flatten().collect();
        let logs = || runs.iter().flat_map(|run| &run.logs).map(|(log, _)| log).chain(&others);
        match self
            .reading
            .offsets
            .iter()
            .find(|offset| !logs().any(|log| offset.applies_to(log)))
            .and_then(|it| it.input.as_ref())
        {
            Some(input) => Err(format!("--offset names `{input}`, which is not among the inputs")),
            None => Ok(runs),
        }
    }

    pub fn one_run(&self, command: &str, project: &Project) -> Result<Run, String> {
        self.one_run_beside(&[], command, project)
    }

    pub fn one_run_beside(&self, others: &[PathBuf], command: &str, project: &Project) -> Result<Run, String> {
        let several = |_| format!("`{command}` takes one run; give one input, or join several with --merge");
        self.runs_beside(others, project)?.try_into().map(|[run]: [Run; 1]| run).map_err(several)
    }
}

impl ReadingArguments {
    pub fn runs(&self, inputs: &[PathBuf], project: &Project) -> Result<Vec<Run>, String> {
        let logs = logs_of(inputs)?;
        let names = if self.merge { vec![logs.iter().map(Log::stem).collect::<Vec<_>>().join("+")] } else { unique_names(&logs) };
        let mut logs = logs.into_iter().map(|log| {
            let mut settings = self.settings.clone();
            settings.offset = self.offsets.iter().rev().find(|offset| offset.applies_to(&log)).map(|given| Spelt(given.offset));
            let settings = settings.or(&project.settings_for(&log.path));
            (log, settings)
        });
        let logs_in_a_run = if self.merge { usize::MAX } else { 1 };
        let run = |name| Run {
            name,
            logs: logs.by_ref().take(logs_in_a_run).collect(),
            project_file: project.path.clone(),
            keeps_misplaced_values: false,
        };
        Ok(names.into_iter().map(run).collect())
    }
}

fn logs_of(inputs: &[PathBuf]) -> Result<Vec<Log>, String> {
    let (mut logs, mut passed_over) = (Vec::new(), Vec::new());
    for input in inputs {
        logs.extend(logs::expand(input, &mut passed_over)?);
    }
    if let Some(first) = passed_over.first() {
        let count = crate::report::counted(passed_over.len() as u64, "file");
        console::note(&format!("passed over {count} with no log's extension, such as {}", first.display()));
    }
    Ok(logs)
}

fn unique_names(logs: &[Log]) -> Vec<String> {
    let (mut stems, mut uses) = (HashMap::<_, u32>::new(), HashMap::<_, u32>::new());
    logs.iter().for_each(|log| *stems.entry(log.stem()).or_default() += 1);
    let unique = |log: &Log| {
        let name = if stems[&log.stem()] == 1 { log.stem() } else { log.path.display().to_string() };
        let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 { name } else { format!("{name} ({count})") }
    };
    logs.iter().map(unique).collect()
}

fn label(path: &Path) -> String {
    if is_stdin(path) { "standard input".to_owned() } else { path.display().to_string() }
}

pub fn progress_of(runs: &[Run]) -> Progress {
    let size = |path: &Path| path.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
    Progress::new(runs.iter().flat_map(Run::files).map(size).sum())
}

impl Run {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.logs.iter().flat_map(|(log, _)| log.files()).map(PathBuf::as_path)
    }

    pub fn argument_names(&self) -> Vec<ArgumentNames> {
        self.logs.iter().flat_map(|(_, settings)| settings.options().argument_names).collect()
    }

    /// Hands `take` each batch, those before an error included. A run without a record is an error.
    pub fn read(
        &self,
        catalog: &mut Catalog,
        progress: &Progress,
        mut take: impl FnMut(&Batch, &Catalog) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let mut sources =
            self.logs.iter().map(|(log, settings)| self.open(log, settings, catalog, progress)).collect::<Result<Vec<_>, _>>()?;
        let labels = || self.logs.iter().map(|(log, _)| label(&log.path));
        let mut source = if sources.len() == 1 { sources.remove(0) } else { Box::new(Merge::new(labels().zip(sources))) };
        let from = self.logs.iter().find_map(|(_, settings)| settings.from).map(|from| from.0);
        let to = self.logs.iter().find_map(|(_, settings)| settings.to).map(|to| to.0);
        let is_trimmed = from.is_some() || to.is_some();
        if is_trimmed {
            source = Box::new(Trimmed::new(source, from, to));
        }
        let mut batch = Batch::default();
        batch
            .notes
            .extend(self.project_file.iter().map(|path| Problem::new("its input options apply", "").in_input(&label(path))));
        let (mut has_records, mut has_more) = (false, Ok(true));
        loop {
            take(&batch, catalog)?;
            has_records |= !batch.times.is_empty();
            progress.show_if_slow();
            if !has_more? {
                break;
            }
            has_more = source.read(catalog, &mut batch);
        }
        let problem = if is_trimmed {
            Problem::new("no record lies between --from and --to", "`invigil inspect` shows the log's times")
        } else {
            Problem::no_records()
        };
        if has_records { Ok(()) } else { Err(problem.in_input(&labels().collect::<Vec<_>>().join(", "))) }
    }

    fn open<'a>(
        &self,
        log: &'a Log,
        settings: &Settings,
        catalog: &mut Catalog,
        progress: &'a Progress,
    ) -> Result<Box<dyn Source + 'a>, Problem> {
        let may_leave_unlisted = self.logs.iter().all(|(_, settings)| settings.from.is_none() && settings.to.is_none());
        let options =
            InputOptions { keeps_misplaced_values: self.keeps_misplaced_values, may_leave_unlisted, ..settings.options() };
        let source = match &log.parts {
            None => open_file(&log.path, &options, progress)?,
            Some(parts) => {
                let each = options.clone();
                Box::new(Chain::new(parts.iter().map(move |part| (label(part), open_file(part, &each, progress))), &options))
            }
        };
        let adjustments = Adjustments {
            offset: settings.offset.map_or(0, |offset| offset.0.0),
            missing: settings.missing_values(),
            max_gap: settings.max_gap.map(|gap| gap.0.0),
            signals: settings.signals.iter().map(|(name, setting)| setting.derived(name)).collect(),
        };
        Ok(Box::new(Adjusted::new(&label(&log.path), source, adjustments, catalog)))
    }
}

fn open_file<'a>(path: &Path, options: &InputOptions, progress: &'a Progress) -> Result<Box<dyn Source + 'a>, Problem> {
    let unreadable = |error| Problem::new(format!("cannot open it: {error}"), "check the path").in_input(&label(path));
    let bytes: Box<dyn Read> =
        if is_stdin(path) { Box::new(std::io::stdin()) } else { Box::new(File::open(path).map_err(unreadable)?) };
    invigil_ingest::open(&label(path), progress.count(bytes), options)
}
