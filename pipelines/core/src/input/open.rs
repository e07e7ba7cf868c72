//! Opens one log as a source of batches.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Mutex;

use invigil_ingest::{Chain, FileOptions, InputError, InputOptions, Source};

use super::logs::Log;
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
            return Ok(Box::new(Chain::new(sources, &options)));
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
