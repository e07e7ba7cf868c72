//! The hashes of logs, and a cache that spares reading a file whose size, times and inode are as
//! they were.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;
use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};

use blake3::{Hash, Hasher};
use invigil_core::files::store_layout::CACHE;
use invigil_core::files::{self, is_stdin};
use invigil_core::input::{Log, RunInput};
use serde::{Deserialize, Serialize};

use super::folder::Store;
use crate::error::{Error, Result};

/// The longest tick of a file system's clock whose times have parts of a millisecond.
const FINE_TICK_NS: i128 = 50_000_000;
/// The longest tick of any other file system's clock.
const COARSE_TICK_NS: i128 = 2_000_000_000;

/// The metadata that changes whenever a file's content does.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
struct Stamp {
    size: u64,
    inode: u64,
    modified_ns: i128,
    /// The time at which the inode last changed, which no program can set back.
    changed_ns: i128,
}

/// Each file's stamp and hash, by its absolute path.
type Known = HashMap<Vec<u8>, (Stamp, [u8; 32])>;

/// Hashes files, with the help of a store's cache if it was made from one.
#[derive(Default)]
pub struct Fingerprints {
    known: Known,
    unsaved: Mutex<Known>,
}

/// What a run's files held at one moment.
pub struct Fingerprint {
    /// Each file's hash. It is `None` for a pipe that has yet to be read, and for a file that
    /// cannot be read.
    files: Vec<Option<FileHash>>,
}

#[derive(Clone, Copy)]
struct FileHash {
    /// The file's stamp when it was hashed. A pipe has none.
    stamp: Option<Stamp>,
    hash: Hash,
}

fn nanoseconds(time: SystemTime) -> i128 {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_nanos() as i128)
}

impl Stamp {
    #[cfg(unix)]
    fn of(metadata: &Metadata) -> Stamp {
        use std::os::unix::fs::MetadataExt;
        Stamp {
            size: metadata.len(),
            inode: metadata.ino(),
            modified_ns: metadata.modified().map_or(0, nanoseconds),
            changed_ns: i128::from(metadata.ctime()) * 1_000_000_000
                + i128::from(metadata.ctime_nsec()),
        }
    }

    #[cfg(not(unix))]
    fn of(metadata: &Metadata) -> Stamp {
        let modified_ns = metadata.modified().map_or(0, nanoseconds);
        Stamp {
            size: metadata.len(),
            inode: 0,
            modified_ns,
            changed_ns: modified_ns,
        }
    }

    /// Returns true if any further change will show in the stamp. A file may change again without
    /// its times changing, for as long as its file system's clock takes to tick.
    fn is_settled(&self) -> bool {
        let tick = if self.changed_ns % 1_000_000 == 0 {
            COARSE_TICK_NS
        } else {
            FINE_TICK_NS
        };
        nanoseconds(SystemTime::now()) - self.changed_ns > tick
    }
}

/// Returns true if the log can be read only once, and so must be hashed while it is judged.
pub fn is_pipe(log: &Log) -> bool {
    let is_special = |metadata: Metadata| !metadata.is_file() && !metadata.is_dir();
    is_stdin(&log.path) || log.path.metadata().is_ok_and(is_special)
}

/// Reads the cache, which is a checksum and then postcard. One that is missing or damaged is taken
/// as empty, which costs only time.
fn read_cache(store: &Store) -> Known {
    let bytes = fs::read(store.folder.join(CACHE)).unwrap_or_default();
    match bytes.split_first_chunk() {
        Some((checksum, body)) if blake3::hash(body) == *checksum => {
            postcard::from_bytes(body).unwrap_or_default()
        }
        _ => Known::new(),
    }
}

impl Fingerprints {
    pub fn cached_in(store: &Store) -> Fingerprints {
        Fingerprints {
            known: read_cache(store),
            ..Fingerprints::default()
        }
    }

    /// Adds the new hashes to the store's cache. A failure costs only time, and so is no error.
    pub fn save(&self, store: &Store) {
        let unsaved = match self.unsaved.lock() {
            Ok(mut unsaved) if !unsaved.is_empty() => std::mem::take(&mut *unsaved),
            _ => return,
        };
        let Ok(_lock) = store.lock_to_write() else {
            return;
        };

        let mut all = read_cache(store);
        all.extend(unsaved);
        let body = postcard::to_stdvec(&all).unwrap_or_default();
        let bytes = [blake3::hash(&body).as_bytes(), &body[..]].concat();
        let _ = fs::write(store.folder.join(CACHE), bytes);
    }

    pub(super) fn of_file(&self, path: &Path) -> io::Result<Hash> {
        Ok(self.stamped(path)?.hash)
    }

    /// Hashes a regular file, unless the cache has it with the stamp that it has now.
    fn stamped(&self, path: &Path) -> io::Result<FileHash> {
        let metadata = path.metadata()?;
        if !metadata.is_file() || is_stdin(path) {
            return Err(io::ErrorKind::NotSeekable.into());
        }
        let stamp = Stamp::of(&metadata);
        let key = files::absolute(path).into_os_string().into_encoded_bytes();
        if let Some(&(known_stamp, hash)) = self.known.get(&key)
            && known_stamp == stamp
        {
            return Ok(FileHash {
                stamp: Some(stamp),
                hash: hash.into(),
            });
        }

        // This is asked before the reading, during which the file may still change unnoticed.
        let is_settled = stamp.is_settled();
        let hash = Hasher::new().update_reader(File::open(path)?)?.finalize();
        if is_settled && let Ok(mut unsaved) = self.unsaved.lock() {
            unsaved.insert(key, (stamp, hash.into()));
        }
        Ok(FileHash {
            stamp: Some(stamp),
            hash,
        })
    }

    pub fn of_run(&self, run: &RunInput) -> Fingerprint {
        Fingerprint {
            files: run.files().map(|path| self.stamped(path).ok()).collect(),
        }
    }
}

impl Fingerprint {
    /// Returns the hash of the run's only file, or else the hash of its files' hashes. It is `None`
    /// if any file has no hash.
    pub fn hash(&self) -> Option<Hash> {
        let hashes: Vec<_> = self
            .files
            .iter()
            .map(|file| file.map(|file| *file.hash.as_bytes()))
            .collect::<Option<_>>()?;
        match hashes[..] {
            [] => None,
            [only] => Some(only.into()),
            _ => Some(blake3::hash(hashes.as_flattened())),
        }
    }

    /// Returns the size of the run's regular files together.
    pub fn bytes(&self) -> u64 {
        let stamps = self.files.iter().flatten().filter_map(|file| file.stamp);
        stamps.map(|stamp| stamp.size).sum()
    }

    /// Adds the hashes of what came through any pipes. A file that has changed meanwhile is an
    /// error, as no hash would be that of what was judged.
    pub fn after_reading(mut self, run: &RunInput) -> Result<Fingerprint> {
        let paths = run
            .logs
            .iter()
            .flat_map(|(log, _)| log.files().map(move |path| (log, path)));
        for ((log, path), file) in paths.zip(&mut self.files) {
            if let Some(Ok(digest)) = log.digest.as_deref().map(Mutex::lock) {
                *file = Some(FileHash {
                    stamp: None,
                    hash: digest.finalize(),
                });
            } else if let Some(before) = file
                && before.stamp != path.metadata().ok().as_ref().map(Stamp::of)
                // Opening a database may renew the owner of its write-ahead log, and so its stamp.
                && !(path.to_string_lossy().ends_with("-wal") && files::digest(path) == Some(before.hash.to_string()))
            {
                return Err(Error::LogChanged(path.to_owned()));
            }
        }
        Ok(self)
    }
}
