//! Reads the logs of one run.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use invigil_ingest::{
    Adjusted, Adjustments, ArgumentNames, Batch, Catalog, Chain, InputOptions, Merge, Opened, Problem, Source, Trimmed,
};

use super::logs::{Log, is_stdin};
use super::settings::Settings;
use crate::progress::Progress;

/// The logs that make up one run, and how each is to be read.
pub struct Run {
    /// Unique among the runs of one command.
    pub name: String,
    pub logs: Vec<(Log, Settings)>,
    pub(super) project_file: Option<PathBuf>,
    pub keeps_misplaced_values: bool,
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
            _ if let Some(problem) = &log.problem => return Err(problem.clone()),
            None => open_file(&log.path, log.digest.as_deref(), &options, progress)?,
            Some(parts) => {
                let each = options.clone();
                Box::new(Chain::new(
                    parts.iter().map(move |part| (label(part), open_file(part, None, &each, progress))),
                    &options,
                ))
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

struct Digesting<'a>(Box<dyn Read>, Option<&'a Mutex<blake3::Hasher>>);

impl Read for Digesting<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        if let Some(Ok(mut digest)) = self.1.map(Mutex::lock) {
            digest.update(&buffer[..count]);
        }
        Ok(count)
    }
}

fn open_file<'a>(
    path: &Path,
    digest: Option<&'a Mutex<blake3::Hasher>>,
    options: &InputOptions,
    progress: &'a Progress,
) -> Result<Box<dyn Source + 'a>, Problem> {
    let unreadable = |error| Problem::new(format!("cannot open it: {error}"), "check the path").in_input(&label(path));
    let bytes: Box<dyn Read> =
        if is_stdin(path) { Box::new(std::io::stdin()) } else { Box::new(File::open(path).map_err(unreadable)?) };
    match invigil_ingest::recognise(&label(path), progress.count(Digesting(bytes, digest)), options)? {
        Opened::Stream(source) => Ok(source),
        #[cfg(feature = "polars")]
        Opened::Parquet { mut bytes, was_compressed } => {
            // Parquet is read from its end, so a pipe has to wait in a file.
            let is_in_place = !was_compressed && !is_stdin(path) && path.is_file();
            let spool = |mut spool| io::copy(&mut bytes, &mut spool).map(|_| spool);
            let unspooled =
                |error| Problem::new(format!("cannot copy it to a temporary file: {error}"), "").in_input(&label(path));
            let file = if is_in_place {
                File::open(path).map_err(unreadable)?
            } else {
                tempfile::tempfile().and_then(spool).map_err(unspooled)?
            };
            let table = crate::parquet::Reader::new(file, is_in_place.then_some(progress));
            let table = table.map_err(|problem| problem.in_input(&label(path)))?;
            Ok(Box::new(invigil_ingest::TableSource::new(&label(path), Box::new(table), options)?))
        }
        #[cfg(not(feature = "polars"))]
        Opened::Parquet { .. } => Err(Problem::new("this is Parquet", crate::LEAN_BUILD).in_input(&label(path))),
    }
}
