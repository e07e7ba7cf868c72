//! Opens a database so that SQLite writes nothing, neither in it nor beside it.
//!
//! Even a read-only connection makes `-wal` and `-shm` files for a database in WAL mode. So one
//! without a write-ahead log is opened as immutable. One with a log is opened without locks and in
//! exclusive mode, in which SQLite keeps the log's index in memory.

use std::fmt::Write;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use tempfile::TempPath;

use crate::formats::SeekableFile;
use crate::model::InputError;
use crate::parse::damage::cut_short;
use crate::payload::channels::not_closed;

const MAGIC: &[u8] = b"SQLite format 3\0";
const HEADER_BYTES: usize = 100;
/// A write-ahead log no longer than its header has no pages.
const WAL_HEADER_BYTES: u64 = 32;
/// How a rollback journal starts while its transaction is unfinished.
const JOURNAL_MAGIC: [u8; 8] = [0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7];

pub(super) struct Database {
    pub connection: Connection,
    /// The size of the file.
    pub size: u64,
    /// The size of its write-ahead log, or 0 if that has no pages.
    pub wal_size: u64,
    /// What the files show to be missing from the end of the recording.
    pub unfinished: Option<InputError>,
    /// The temporary name of a copy, on a system that cannot remove that of an open file.
    _copy: Option<TempPath>,
}

/// What a database's header says of its size.
struct Extent {
    page_bytes: u64,
    /// The size of the whole file, or 0 if the writer did not keep it up to date.
    stated_bytes: u64,
}

fn read_extent(mut file: &File) -> Result<Extent, InputError> {
    let mut header = Vec::new();
    let read = file
        .by_ref()
        .take(HEADER_BYTES as u64)
        .read_to_end(&mut header);
    read.map_err(|error| InputError::new(format!("cannot read it: {error}"), ""))?;
    if !header.starts_with(MAGIC) {
        return Err(InputError::new(
            "this is not an SQLite database",
            "check its name, or --input-format",
        ));
    }
    if header.len() < HEADER_BYTES {
        return Err(InputError::new(
            "the file is cut short in its header",
            "restore it",
        ));
    }
    let number = |start: usize, size: usize| {
        let bytes = header[start..start + size].iter();
        bytes.fold(0, |number, &byte| number << 8 | u64::from(byte))
    };
    let page_bytes = match number(16, 2) {
        0 | 1 => 1 << 16,
        size => size,
    };
    // The count of pages holds only if it was written with the last change.
    let is_count_current = number(24, 4) == number(92, 4);
    Ok(Extent {
        page_bytes,
        stated_bytes: if is_count_current {
            number(28, 4) * page_bytes
        } else {
            0
        },
    })
}

/// Returns the path of a file that SQLite keeps beside the database.
fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn has_unfinished_journal(path: &Path) -> bool {
    let mut start = [0; JOURNAL_MAGIC.len()];
    let read =
        File::open(beside(path, "-journal")).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == JOURNAL_MAGIC
}

/// Gives a temporary file that has no name a name, without copying it.
#[cfg(target_os = "linux")]
fn link(file: &File) -> io::Result<TempPath> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, linkat};

    let source = format!("/proc/self/fd/{}", file.as_raw_fd());
    let named = tempfile::Builder::new()
        .make(|name| Ok(linkat(CWD, &source, CWD, name, AtFlags::SYMLINK_FOLLOW)?))?;
    Ok(named.into_temp_path())
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File) -> io::Result<TempPath> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Returns a temporary path that has the first `size` bytes of the input.
fn temporary_path(input: &SeekableFile, size: u64, is_whole: bool) -> io::Result<TempPath> {
    if is_whole && let Ok(path) = link(&input.file) {
        return Ok(path);
    }
    let mut file = &input.file;
    file.rewind()?;
    let mut copy = tempfile::NamedTempFile::new()?;
    io::copy(&mut file.take(size), &mut copy)?;
    Ok(copy.into_temp_path())
}

fn uri(path: &Path, parameters: &str) -> String {
    let mut uri = "file:".to_owned();
    for &byte in path.as_os_str().as_encoded_bytes() {
        if byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
            uri.push(byte.into());
        } else {
            write!(uri, "%{byte:02x}").expect("a string takes any text");
        }
    }
    format!("{uri}?{parameters}")
}

fn connect(path: &Path, has_wal: bool) -> rusqlite::Result<Connection> {
    let parameters = match has_wal {
        true if cfg!(windows) => "vfs=win32-none",
        true => "vfs=unix-none",
        false => "immutable=1",
    };
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(uri(path, parameters), flags)?;
    // Closing would otherwise move the log into the database, and remove it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // This lets a file be read that is shorter than its header says.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, true)?;
    // Nothing that the file defines is to be run.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.execute_batch(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cell_size_check = ON; PRAGMA temp_store = FILE",
    )?;
    Ok(connection)
}

/// Returns the error for a database of which nothing can be read.
pub(super) fn unreadable(error: rusqlite::Error) -> InputError {
    InputError::new(
        format!("the database cannot be read: {error}"),
        "restore it, or save what is left with `.recover` in `sqlite3`",
    )
}

impl Database {
    pub fn open(input: &SeekableFile) -> Result<Database, InputError> {
        let failed = |error: io::Error| InputError::new(format!("cannot read it: {error}"), "");
        let extent = read_extent(&input.file)?;
        let size = input.file.metadata().map_err(failed)?.len();
        // SQLite looks for its other files beside the target of a link.
        let path = input
            .path
            .as_ref()
            .and_then(|path| path.canonicalize().ok());
        let wal_size = path
            .as_ref()
            .and_then(|path| beside(path, "-wal").metadata().ok())
            .map(|wal| wal.len())
            .filter(|&size| size > WAL_HEADER_BYTES)
            .unwrap_or(0);

        let whole_pages = size - size % extent.page_bytes;
        let unfinished = if wal_size > 0 || path.as_deref().is_some_and(has_unfinished_journal) {
            Some(not_closed())
        } else if whole_pages < size || size < extent.stated_bytes {
            Some(cut_short().at_byte(size))
        } else {
            None
        };

        // SQLite would fill a page that is cut with zeros, and give those as a message's bytes.
        let is_whole = whole_pages == size || wal_size > 0;
        let (connection, copy) = match path.filter(|_| is_whole) {
            Some(path) => (connect(&path, wal_size > 0), None),
            None => {
                let copy = temporary_path(input, whole_pages, is_whole).map_err(|error| {
                    InputError::new(format!("cannot copy it to a temporary file: {error}"), "")
                })?;
                // The name goes as soon as it can, so that nothing is left behind after a crash.
                (connect(&copy, false), cfg!(not(unix)).then_some(copy))
            }
        };
        Ok(Database {
            connection: connection.map_err(unreadable)?,
            size,
            wal_size,
            unfinished,
            _copy: copy,
        })
    }
}
