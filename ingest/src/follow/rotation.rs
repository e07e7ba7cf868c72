//! Where a log's files go when they are rotated.

use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};

#[cfg(unix)]
pub(super) fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
pub(super) fn inode(metadata: &Metadata) -> u64 {
    metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok()).map_or(0, |it| it.as_nanos() as u64)
}

fn neighbours(path: &Path) -> impl Iterator<Item = (PathBuf, Metadata)> {
    let entries =
        std::path::absolute(path).and_then(|path| fs::read_dir(path.with_file_name(""))).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok().filter(Metadata::is_file)?)))
}

/// The file beside `path` that has this inode, under whatever name.
pub(super) fn find_renamed(path: &Path, wanted: u64) -> Option<File> {
    neighbours(path).find(|(_, metadata)| inode(metadata) == wanted).and_then(|(path, _)| File::open(path).ok())
}

/// A file that had the log's name between `old` and `new`, as happens when it is rotated twice between two looks.
pub(super) fn find_missed(path: &Path, old: &Metadata, new: &Metadata) -> Option<PathBuf> {
    let (after, until) = (old.modified().ok()?, new.modified().ok()?);
    let is_between = |other: &Metadata| {
        other.len() > 0 && inode(other) != inode(new) && other.modified().is_ok_and(|time| after < time && time <= until)
    };
    neighbours(path).find(|(other, metadata)| is_rotated_name(path, other) && is_between(metadata)).map(|(other, _)| other)
}

/// `run.csv.1`, `run.csv-20260301.gz` and `run.1.csv` all are, of `run.csv`.
fn is_rotated_name(path: &Path, other: &Path) -> bool {
    let [name, stem, other] =
        [path.file_name(), path.file_stem(), other.file_name()].map(|it| it.unwrap_or_default().to_string_lossy());
    let is_numbered = |rest: &str| matches!(rest.as_bytes(), [b'.' | b'-' | b'_', b'0'..=b'9', ..]);
    other.strip_prefix(&*name).is_some_and(is_numbered)
        || (other.ends_with(&name[stem.len()..]) && other.strip_prefix(&*stem).is_some_and(is_numbered))
}
