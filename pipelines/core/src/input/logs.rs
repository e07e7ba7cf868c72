//! Finds the logs that files, folders and patterns stand for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use invigil_ingest::{Format, InputError, file_stem, has_log_name, is_text, without_compression};
use itertools::Itertools;

use walkdir::WalkDir;

use super::run::{first_bytes, format_by_magic};
use super::{bag, project::PROJECT_FILE};
use crate::error::{Error, Result};
use crate::files::is_stdin;
use crate::files::store_layout::is_part_of_a_store;

/// One file, one pipe, or the folder of a ROS 2 bag.
pub struct Log {
    pub path: PathBuf,
    /// Its files in order, if it is a ROS 2 bag's folder.
    pub parts: Option<Vec<PathBuf>>,
    write_ahead_logs: Vec<PathBuf>,
    /// Why it cannot be read, if that showed in finding it.
    pub problem: Option<InputError>,
    /// This hashes its bytes as they are read, as a pipe's can be read only once.
    pub digest: Option<Box<Mutex<blake3::Hasher>>>,
    /// All that came through it, if it is a pipe that has to be read twice.
    pub copy: Option<crate::files::temporary::Temporary<tempfile::NamedTempFile>>,
}

impl Log {
    pub fn at(path: PathBuf) -> Log {
        Log {
            write_ahead_logs: Vec::from_iter(write_ahead_log(&path)),
            path,
            parts: None,
            problem: None,
            digest: None,
            copy: None,
        }
    }

    fn unreadable(path: PathBuf, problem: InputError) -> Log {
        Log {
            problem: Some(problem.in_input(&path.display().to_string())),
            ..Log::at(path)
        }
    }

    /// Returns the file's name, without its format or compression.
    pub fn stem(&self) -> String {
        let name = self
            .path
            .file_name()
            .unwrap_or(self.path.as_os_str())
            .to_string_lossy();
        if is_stdin(&self.path) {
            "stdin".to_owned()
        } else if self.parts.is_some() {
            without_compression(&name).to_owned()
        } else {
            file_stem(&name).to_owned()
        }
    }

    /// Returns every file that has some of its records.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let parts = self.parts.as_deref();
        let parts = parts.unwrap_or(std::slice::from_ref(&self.path));
        parts.iter().chain(&self.write_ahead_logs)
    }
}

/// Returns an error if a compressed database has a write-ahead log, which SQLite would not find.
pub(super) fn refuse_compressed_crash(path: &Path) -> Result<(), InputError> {
    let name = path.to_string_lossy();
    let plain = without_compression(&name);
    let compression = &name[plain.len()..];
    let has_pages = |ending: &str| {
        let log = PathBuf::from(format!("{plain}-wal{ending}"));
        log.metadata().is_ok_and(|metadata| metadata.len() > 0)
    };
    let is_database = Format::of_path(path) == Some(Format::Db3);
    if is_database
        && (!compression.is_empty() && has_pages("")
            || [".gz", ".zst", ".zstd"].into_iter().any(has_pages))
    {
        let message = "its last records are in a `-wal` file, which cannot be read while either is compressed";
        return Err(InputError::new(message, "unpack both").in_input(&name));
    }
    Ok(())
}

/// Returns the file in which SQLite keeps a database's latest rows, if there is one.
fn write_ahead_log(database: &Path) -> Option<PathBuf> {
    if Format::of_path(database) != Some(Format::Db3) {
        return None;
    }
    let mut name = database.as_os_str().to_owned();
    name.push("-wal");
    Some(PathBuf::from(name)).filter(|path| path.is_file())
}

/// A path that does not exist is kept, unless it is a pattern, so that its run reports the error.
/// `is_log` says whether a folder's file can be read as one, where its name does not show that.
pub fn expand(
    input: &Path,
    is_log: &dyn Fn(&Path) -> bool,
    passed_over: &mut Vec<PathBuf>,
) -> Result<Vec<Log>> {
    let pattern = input
        .to_str()
        .filter(|text| text.contains(['*', '?', '[']) && !input.exists());
    let paths = match pattern {
        Some(pattern) => {
            let found = glob::glob(pattern)
                .map_err(|error| Error::invalid(format!("{pattern}: {}", error.msg)))?;
            found
                .collect::<Result<Vec<_>, _>>()
                .map_err(|error| Error::Io {
                    message: error.to_string(),
                    kind: error.error().kind(),
                })?
        }
        None => vec![input.to_owned()],
    };
    let mut logs = Vec::new();
    for path in paths {
        if !path.is_dir() || is_stdin(&path) {
            logs.push(Log::at(path));
            continue;
        }
        let first = logs.len();
        let mut others = Vec::new();
        walk(&path, &mut logs, &mut others);
        let (readable, unreadable): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|other| other.is_file() && is_log(other));
        let kinds: Vec<_> = readable
            .iter()
            .filter_map(|path| binary_kind(path))
            .collect();
        logs.extend(readable.into_iter().map(Log::at));
        for other in unreadable {
            let is_damaged_log = format_by_magic(&other).is_some_and(Format::is_always_a_log)
                || binary_kind(&other).is_some_and(|kind| kinds.contains(&kind));
            if is_damaged_log {
                logs.push(Log::at(other));
            } else {
                passed_over.push(other);
            }
        }
        logs[first..].sort_by(|one, other| one.path.cmp(&other.path));
    }
    if logs.is_empty() {
        Err(Error::invalid(format!(
            "{}: there is no log here; check the path",
            input.display()
        )))
    } else {
        Ok(logs)
    }
}

/// Returns the extension of a binary file, by which it is like the other logs in its folder.
fn binary_kind(path: &Path) -> Option<OsString> {
    let name = path.to_str()?;
    let is_compressed = without_compression(name) != name;
    let is_binary = || {
        format_by_magic(path).is_some() || first_bytes(path).is_some_and(|start| !is_text(&start))
    };
    let extension = path.extension()?.to_ascii_lowercase();
    (!is_compressed && is_binary()).then_some(extension)
}

/// Adds the folder's logs to `logs`, and its other files to `others`. What cannot be looked into
/// becomes a log with a problem, so that the rest are still judged.
fn walk(folder: &Path, logs: &mut Vec<Log>, others: &mut Vec<PathBuf>) {
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !(is_hidden(entry.path()) || is_part_of_a_store(entry.path()))
    };
    let mut entries = WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted);
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let path = error.path().unwrap_or(folder);
                // A link to a folder above is no I/O error, and leads to nothing new.
                if let Some(cause) = error.io_error()
                    && !is_hidden(path)
                {
                    let problem =
                        InputError::new(format!("cannot open it: {cause}"), "check the path");
                    logs.push(Log::unreadable(path.to_owned(), problem));
                }
                continue;
            }
        };
        let file_type = entry.file_type();
        let path = entry.into_path();
        if file_type.is_dir() {
            match bag::parts(&path) {
                Ok(None) => continue,
                Ok(Some(parts)) => {
                    others.extend(logs_beside(&path, &parts));
                    logs.push(Log {
                        write_ahead_logs: parts
                            .iter()
                            .filter_map(|part| write_ahead_log(part))
                            .collect(),
                        parts: Some(parts),
                        ..Log::at(path)
                    });
                }
                Err(problem) => logs.push(Log::unreadable(path, problem)),
            }
            entries.skip_current_dir();
        } else if file_type.is_file() && has_log_name(&path) {
            logs.push(Log::at(path));
        } else if !is_invigil_file(&path) {
            others.push(path);
        }
    }
}

/// Returns the files in a bag's folder that are named as logs, and are no part of the bag.
fn logs_beside(folder: &Path, parts: &[PathBuf]) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(folder) else {
        return Vec::new();
    };
    entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| Format::of_path(path).is_some() && !parts.contains(path))
        .sorted()
        .collect()
}

/// Returns true for rules, a gold standard or a project file, which often lie among logs.
fn is_invigil_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    name.ends_with(".rules") || name.ends_with(".gold") || name == PROJECT_FILE
}

fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
