//! Opens one log as a source of batches.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Mutex;

use invigil_ingest::{Batch, Catalog, Chain, FileOptions, InputError, InputOptions, Source};

use super::bag;
use super::logs::{Log, refuse_compressed_crash};
use crate::files::{self, is_stdin};
use crate::observer::Progress;

/// Threads would take longer to start than to read a smaller file.
const LARGE_FILE_BYTES: u64 = 2 << 20;
/// With more threads than this decoding, the one that judges cannot keep up.
const MAX_HELPER_THREADS: usize = 5;

/// Returns the name by which messages refer to a log.
pub(super) fn label(path: &Path) -> String {
    if is_stdin(path) {
        "standard input".to_owned()
    } else {
        path.display().to_string()
    }
}

/// How one log is to be read.
pub(super) struct Opener {
    pub options: InputOptions,
    /// Whether the other cores are free to decode a large file.
    pub may_use_threads: bool,
    pub progress: Progress,
}

impl Opener {
    /// Opens a file or a pipe. The files of a bag are opened one by one, as they are reached.
    pub fn open(self, log: &Log) -> Result<Box<dyn Source + '_>, InputError> {
        if let Some(problem) = &log.problem {
            return Err(problem.clone());
        }
        if let Some(parts) = &log.parts {
            let options = self.options.clone();
            let sources = parts
                .iter()
                .map(move |part| (label(part), self.open_file(&label(part), part)));
            return Ok(Box::new(CountedBag {
                parts: Chain::new(sources, &options),
                name: label(&log.path),
                stated_messages: bag::message_count(&log.path),
                records: 0,
                has_losses: false,
            }));
        }

        let name = label(&log.path);
        let path = log.copy.as_ref().map_or(&*log.path, |copy| copy.path());
        if log.digest.is_none() && !is_stdin(path) {
            return self.open_file(&name, path);
        }
        let pipe = Pipe {
            input: files::open(path).map_err(|error| unreadable(&name, &error))?,
            digest: log.digest.as_deref(),
            progress: self.progress,
        };
        invigil_ingest::open(&name, pipe, &self.options)
    }

    fn open_file(&self, name: &str, path: &Path) -> Result<Box<dyn Source>, InputError> {
        refuse_compressed_crash(path)?;
        let file = File::open(path).map_err(|error| unreadable(name, &error))?;
        let file_options = FileOptions {
            helper_threads: if self.may_use_threads {
                helper_threads(path)
            } else {
                0
            },
            on_progress: Some(self.progress.callback()),
            path: Some(path.to_owned()),
        };
        invigil_ingest::open_file(name, file, &self.options, file_options)
    }
}

/// Returns how many further threads are worth starting for a file.
pub(super) fn helper_threads(path: &Path) -> usize {
    let is_large = |metadata: Metadata| metadata.is_file() && metadata.len() >= LARGE_FILE_BYTES;
    if is_stdin(path) || !path.metadata().is_ok_and(is_large) {
        return 0;
    }
    std::thread::available_parallelism()
        .map_or(0, |cores| (cores.get() - 1).min(MAX_HELPER_THREADS))
}

fn unreadable(name: &str, error: &io::Error) -> InputError {
    InputError::new(format!("cannot open it: {error}"), "check the path").in_input(name)
}

/// Holds the records of a bag's parts against the count in its metadata.
struct CountedBag<Parts> {
    parts: Parts,
    name: String,
    stated_messages: Option<u64>,
    records: u64,
    /// Whether a loss has been reported that explains any missing records.
    has_losses: bool,
}

impl<Parts: Source> Source for CountedBag<Parts> {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        let has_more = self.parts.read(catalog, batch)?;
        self.records += batch.times.len() as u64 + batch.unlisted;
        self.has_losses |= !batch.losses.is_empty();
        if let Some(stated) = self.stated_messages
            && !has_more
            && !self.has_losses
            && self.records < stated
        {
            let message = format!(
                "it has {} of the {stated} messages that its metadata counts",
                self.records
            );
            let remedy = "if they were removed on purpose, run `ros2 bag reindex`";
            batch
                .losses
                .push(InputError::new(message, remedy).in_input(&self.name));
        }
        Ok(has_more)
    }
}

/// Counts a pipe's bytes as they are read, and hashes them if a store needs that.
struct Pipe<'a> {
    input: Box<dyn Read>,
    digest: Option<&'a Mutex<blake3::Hasher>>,
    progress: Progress,
}

impl Read for Pipe<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.progress.advance(count as u64);
        if let Some(Ok(mut digest)) = self.digest.map(Mutex::lock) {
            digest.update(&buffer[..count]);
        }
        Ok(count)
    }
}
