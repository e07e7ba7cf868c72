//! Reads the logs of one run.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use invigil_ingest::{
    Adjusted, ArgumentNames, Batch, Catalog, FollowedSource, Format, InputError, InputOptions,
    Merge, Source, Start, StopConditions, Time, Trimmed, read_to_end,
};

use invigil_oracle::internal::evidence::Location;

use super::logs::Log;
use super::open::{Opener, helper_threads, label};
use super::overlap;
use super::settings::Settings;

use crate::error::{Error, Result};
use crate::files::{self, is_stdin, temporary};
use crate::observer::{Observer, Progress};

/// The logs that make up one run, and how each is to be read.
pub struct RunInput {
    /// The name is unique among the runs of one command.
    pub name: String,
    pub logs: Vec<(Log, Settings)>,
    pub(super) project_file: Option<PathBuf>,
    /// The input option of this name, for all the logs.
    pub keeps_misplaced_values: bool,
}

/// Tells the observer that these runs are about to be read.
pub fn progress_of(runs: &[RunInput], observer: &dyn Observer) -> Progress {
    let size = |path: &Path| {
        path.metadata()
            .ok()
            .filter(|metadata| metadata.is_file())
            .map(|metadata| metadata.len())
    };
    observer.start_progress(runs.iter().flat_map(RunInput::files).map(size).sum())
}

pub(super) fn format_by_magic(path: &Path) -> Option<Format> {
    Format::of_magic(&first_bytes(path)?)
}

/// Returns the bytes that tell a file's format. A pipe is left unread.
pub(super) fn first_bytes(path: &Path) -> Option<Vec<u8>> {
    if is_stdin(path) || !path.is_file() {
        return None;
    }
    let mut start = Vec::new();
    File::open(path)
        .ok()?
        .take(8)
        .read_to_end(&mut start)
        .ok()?;
    Some(start)
}

impl RunInput {
    pub fn of_log(name: &str, path: PathBuf, settings: Settings) -> RunInput {
        RunInput {
            name: name.to_owned(),
            logs: vec![(Log::at(path), settings)],
            project_file: None,
            keeps_misplaced_values: false,
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.logs
            .iter()
            .flat_map(|(log, _)| log.files())
            .map(PathBuf::as_path)
    }

    /// Returns true if one of its logs has one of these binary formats, as an option, its first bytes or its
    /// name says. A pipe that has not been copied is left unread.
    pub fn has_format(&self, formats: &[Format]) -> bool {
        self.logs.iter().any(|(log, settings)| {
            let Some(path) = log.files().next() else {
                return false;
            };
            let file = log.copy.as_ref().map_or(path.as_path(), |copy| copy.path());
            let given = settings.options().format;
            let found = || format_by_magic(file).or_else(|| Format::of_path(path));
            given
                .or_else(found)
                .is_some_and(|format| formats.contains(&format))
        })
    }

    pub fn can_be_read_again(&self) -> bool {
        self.logs.iter().all(|(log, _)| {
            log.copy.is_some() || log.files().all(|path| !is_stdin(path) && path.is_file())
        })
    }

    /// Copies each log that is a pipe to a temporary file, so that it can be read twice.
    pub fn copy_pipes(&mut self) -> Result<()> {
        for (log, _) in &mut self.logs {
            let path = &log.path;
            let is_pipe = is_stdin(path) || (path.exists() && !path.is_file() && !path.is_dir());
            if !is_pipe || log.copy.is_some() {
                continue;
            }
            let copy = || {
                let mut copy = temporary::private_file()?;
                io::copy(&mut files::open(path)?, copy.as_file_mut())?;
                Ok(copy)
            };
            let failed = |error| {
                Error::io(
                    format!("{}: cannot copy it to a temporary file", label(path)),
                    &error,
                )
            };
            log.copy = Some(copy().map_err(failed)?);
        }
        Ok(())
    }

    /// Tells the observer that this run is about to be read.
    pub fn progress(&self, observer: &dyn Observer) -> Progress {
        progress_of(std::slice::from_ref(self), observer)
    }

    pub fn argument_names(&self) -> Vec<ArgumentNames> {
        self.logs
            .iter()
            .flat_map(|(_, settings)| settings.options().argument_names)
            .collect()
    }

    /// Hands `take` each batch, those before an error included. A run without a record is an error.
    /// For a large file, `take` may be called on another thread.
    pub fn read(
        &self,
        catalog: &mut Catalog,
        progress: &Progress,
        take: impl FnMut(&Batch, &Catalog) -> Result<(), InputError> + Send,
    ) -> Result<(), InputError> {
        self.read_locating(&[], catalog, progress, take)
    }

    /// Does as [`RunInput::read`]. Each record at one of the `times`, which are in order, also gets
    /// a note for [`RunInput::location_in`], if its log has its times as text.
    pub fn read_locating(
        &self,
        times: &[Time],
        catalog: &mut Catalog,
        progress: &Progress,
        mut take: impl FnMut(&Batch, &Catalog) -> Result<(), InputError> + Send,
    ) -> Result<(), InputError> {
        let sources = self.open_all(times, progress)?;
        if !self.may_use_threads() || !self.files().any(|path| helper_threads(path) > 0) {
            return self.read_sources(sources, false, catalog, take);
        }
        let mut source = self.combine(sources, catalog);
        let mut has_records = false;
        take(&self.preamble(), catalog)?;
        overlap::read_to_end(&mut *source, catalog, |batch, catalog| {
            has_records |= !batch.times.is_empty();
            take(batch, catalog)
        })?;
        self.require_records(has_records)
    }

    /// Returns the time of a record in the run and its place in its log, if the note gives those.
    pub fn location_in(&self, note: &InputError) -> Option<(Time, Location)> {
        let time = note.located_time()?;
        let is_merged = self.logs.len() > 1;
        let mut logs = self.logs.iter();
        let (log, settings) = logs.find(|(log, _)| !is_merged || label(&log.path) == note.input)?;
        // A Parquet file's notes count its rows, which are no lines.
        let file = log.copy.as_ref().map_or(&*log.path, |copy| copy.path());
        let has_lines = format_by_magic(file) != Some(Format::Parquet);
        let location = Location {
            input: is_merged.then(|| note.input.clone()),
            line: note.line.filter(|_| has_lines),
            written_time: note.message.trim().to_owned(),
        };
        Some((time.saturating_add(settings.adjustments().offset), location))
    }

    /// Does as [`RunInput::read`], but calls `take` only on this thread.
    pub fn read_on_this_thread(
        &self,
        catalog: &mut Catalog,
        progress: &Progress,
        take: impl FnMut(&Batch, &Catalog) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        self.read_sources(self.open_all(&[], progress)?, false, catalog, take)
    }

    /// Returns true if the run starts with something that can be read as a record.
    pub fn has_records(&self) -> bool {
        let mut has_records = false;
        let _ = self.read(&mut Catalog::default(), &Progress::hidden(), |batch, _| {
            has_records = !batch.times.is_empty() || batch.unlisted > 0;
            // The error only stops the reading.
            if has_records {
                Err(InputError::default())
            } else {
                Ok(())
            }
        });
        has_records
    }

    /// Opens the run's one log, to be read as it is written.
    pub fn followed(&self, patience: StopConditions, start: Start) -> Result<FollowedSource> {
        let [(log @ Log { parts: None, .. }, settings)] = &self.logs[..] else {
            return Err(Error::invalid(
                "--follow takes one file; to merge several as they grow, publish each with \
                 --source",
            ));
        };
        Ok(FollowedSource::new(
            &label(&log.path),
            Some(&*log.path).filter(|path| !is_stdin(path)),
            &settings.options_with_side_files()?,
            patience,
            start,
        ))
    }

    /// Does as [`RunInput::read`]. `has_records` says whether some were read before a restart.
    pub fn read_followed(
        &self,
        source: FollowedSource,
        has_records: bool,
        catalog: &mut Catalog,
        take: impl FnMut(&Batch, &Catalog) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        self.read_sources(vec![Box::new(source)], has_records, catalog, take)
    }

    /// Returns the options that are set, as a project file has them.
    pub fn settings_to_json(&self) -> serde_json::Value {
        match &self.logs[..] {
            [(_, only)] => only.to_json(),
            logs => logs
                .iter()
                .map(|(_, settings)| settings.to_json())
                .collect(),
        }
    }

    /// Returns a hash of the run's files and of how they are read, or `None` if one is a pipe. For
    /// one file with no options, that is the file's own hash.
    pub fn digest(&self) -> Option<String> {
        let mut parts = self
            .files()
            .map(crate::files::digest)
            .collect::<Option<Vec<_>>>()?;
        let settings = self.settings_to_json().to_string();
        if settings != "{}" {
            parts.push(settings);
        }
        Some(if parts.len() == 1 {
            parts.remove(0)
        } else {
            blake3::hash(parts.concat().as_bytes()).to_string()
        })
    }

    /// Adjusts each log's source, merges them by time, and keeps to `--from` and `--to`.
    fn combine<'a>(
        &self,
        sources: Vec<Box<dyn Source + 'a>>,
        catalog: &mut Catalog,
    ) -> Box<dyn Source + 'a> {
        let mut adjusted: Vec<(String, Box<dyn Source + 'a>)> = Vec::new();
        for (source, (log, settings)) in sources.into_iter().zip(&self.logs) {
            let name = label(&log.path);
            let source = Adjusted::new(&name, source, settings.adjustments(), catalog);
            adjusted.push((name, Box::new(source)));
        }
        let source = if adjusted.len() == 1 {
            adjusted.remove(0).1
        } else {
            Box::new(Merge::new(adjusted))
        };
        if !self.is_trimmed() {
            return source;
        }

        let settings = || self.logs.iter().map(|(_, settings)| settings);
        let from = settings().find_map(|settings| settings.bound(settings.from.as_ref()));
        let to = settings().find_map(|settings| settings.bound(settings.to.as_ref()));
        Box::new(Trimmed::new(source, from, to))
    }

    fn is_trimmed(&self) -> bool {
        self.logs.iter().any(|(_, settings)| settings.is_trimmed())
    }

    /// Reads the sources, one for each log, to their end.
    fn read_sources<'a>(
        &self,
        sources: Vec<Box<dyn Source + 'a>>,
        mut has_records: bool,
        catalog: &mut Catalog,
        mut take: impl FnMut(&Batch, &Catalog) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        let mut source = self.combine(sources, catalog);
        take(&self.preamble(), catalog)?;
        read_to_end(&mut *source, catalog, |batch, catalog| {
            has_records |= !batch.times.is_empty();
            take(batch, catalog)
        })?;
        self.require_records(has_records)
    }

    /// Returns a batch with the notes that come before any record.
    fn preamble(&self) -> Batch {
        let mut preamble = Batch::default();
        if let Some(path) = &self.project_file {
            let note = InputError::new("its input options apply", "");
            preamble.notes.push(note.in_input(&label(path)));
        }
        preamble
    }

    fn require_records(&self, has_records: bool) -> Result<(), InputError> {
        if has_records {
            return Ok(());
        }

        let problem = if self.is_trimmed() {
            InputError::new(
                "no record lies between --from and --to",
                "`invigil inspect` shows the log's times",
            )
        } else {
            InputError::no_records()
        };
        let names: Vec<_> = self.logs.iter().map(|(log, _)| label(&log.path)).collect();
        Err(problem.in_input(&names.join(", ")))
    }

    /// In a pool, the other cores have runs of their own.
    fn may_use_threads(&self) -> bool {
        self.logs.len() == 1 && rayon::current_thread_index().is_none()
    }

    fn open_all(
        &self,
        times_to_locate: &[Time],
        progress: &Progress,
    ) -> Result<Vec<Box<dyn Source + '_>>, InputError> {
        let logs = self.logs.iter();
        logs.map(|(log, settings)| self.open(log, settings, times_to_locate, progress))
            .collect()
    }

    fn open<'a>(
        &self,
        log: &'a Log,
        settings: &Settings,
        times_to_locate: &[Time],
        progress: &Progress,
    ) -> Result<Box<dyn Source + 'a>, InputError> {
        let offset = settings.adjustments().offset;
        let in_the_log = |time: &Time| time.saturating_sub(offset);
        let options = InputOptions {
            keeps_misplaced_values: self.keeps_misplaced_values,
            // Notes are paired with records by their order, so each needs its row.
            may_leave_unlisted: !self.is_trimmed() && times_to_locate.is_empty(),
            times_to_locate: times_to_locate.iter().map(in_the_log).collect(),
            ..settings.options_with_side_files()?
        };
        Opener {
            options,
            may_use_threads: self.may_use_threads(),
            progress: progress.clone(),
        }
        .open(log)
    }
}
