//! Reads a file that grows, and that may be missing, renamed, replaced or emptied at any moment.
//!
//! Whatever may have lost data is reported as a loss:
//!
//! - Each read starts a little before the position, and compares those bytes with what was read.
//!   A difference means that the file was truncated or rewritten, and it is read afresh.
//! - Each look also opens whichever file has the name now. The old file is read on until the new
//!   one has data, since a writer may keep to the old one for a while.
//! - When it moves to the next file, it looks for signs of another one in between.
//! - At the end, it reads the file again and compares the hash.

use std::collections::VecDeque;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use blake3::{Hash, Hasher};

use super::bookmark::{Bookmark, PreviousFiles, chained};
use super::name_watch::{MissEvidence, NameWatch};
use super::poll::{POLL, PollResult};
use super::rotation::{RotatedFiles, find_missed, find_renamed, has_name, inode, is_beside};
use crate::formats::binary_stream_magics;
use crate::model::InputError;
use crate::parse::{Format, InputOptions, SideFileKind};

/// Each read starts this far back, to see that the file still holds what it did.
const OVERLAP: usize = 4096;
/// A file up to this size is read again at the end, to see that none of it has changed.
const MAX_VERIFIED_BYTES: u64 = 1 << 30;
/// A network share may show zeros for this long where data is about to arrive.
const ZEROS_PATIENCE: Duration = Duration::from_secs(2);
/// A file that nobody has written to for this long is taken to be complete.
const STALE: Duration = Duration::from_secs(60);
/// A log is taken not to be rotated twice in less time than this, where nothing else can tell.
const LONG_ABSENCE: Duration = Duration::from_secs(1);
/// How gzip, zstd and UTF-16 start.
const ENCODED_TEXT_MAGICS: [&[u8]; 4] = [b"\x1f\x8b", b"\x28\xb5", b"\xff\xfe", b"\xfe\xff"];

/// The reader of whichever files have a given name in turn.
pub(super) struct Tail {
    path: PathBuf,
    /// The file that is being read, and then those that have taken its name since.
    files: VecDeque<File>,
    name_watch: NameWatch,
    last_look: Instant,
    /// Why a later file may have gone unread. It is reported once the current file has been read.
    miss: Option<MissEvidence>,
    /// The offset of the next byte in the current file.
    position: u64,
    /// The bytes just before `position`, up to [`OVERLAP`] of them.
    recent: Vec<u8>,
    pub left: RotatedFiles,
    /// Whether the records have times of their own.
    has_times: bool,
    /// Whether a zero byte can be data, once the first bytes have told.
    is_binary: Option<bool>,
    /// When zeros were first found at the position.
    zeros_since: Option<Instant>,
    /// The current file's length when the run was told to stop.
    stop_at: Option<u64>,
    has_seen_writing: bool,
    pub losses: Vec<InputError>,
}

/// Reads up to `count` bytes at `offset`.
fn read_at(mut file: &File, offset: u64, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(count);
    file.seek(SeekFrom::Start(offset))?;
    file.take(count as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Returns true if that range of the file has that hash.
fn holds(mut file: &File, range: Range<u64>, digest: Hash) -> bool {
    let mut hasher = Hasher::new();
    file.seek(SeekFrom::Start(range.start)).is_ok()
        && hasher
            .update_reader(file.take(range.end - range.start))
            .is_ok()
        && hasher.finalize() == digest
}

/// Returns true if a file that starts with these bytes may be binary, compressed or UTF-16.
fn may_start_binary(start: &[u8]) -> bool {
    let agrees = |magic: &[u8]| {
        start
            .iter()
            .zip(magic)
            .all(|(byte, expected)| byte == expected)
    };
    binary_stream_magics()
        .chain(ENCODED_TEXT_MAGICS)
        .any(agrees)
}

impl Tail {
    pub fn new(path: &Path, options: &InputOptions) -> Tail {
        let is_wide_text = options
            .encoding
            .is_some_and(|encoding| !encoding.is_ascii_compatible());
        let format = options.format.or(Format::of_path(path));
        let may_be_packets =
            format.is_none() && options.side_files_of(SideFileKind::Xtce).next().is_some();
        let is_binary =
            is_wide_text || may_be_packets || format.is_some_and(Format::is_binary_stream);
        Tail {
            path: path.to_owned(),
            files: VecDeque::new(),
            name_watch: NameWatch::new(path),
            last_look: Instant::now(),
            miss: None,
            position: 0,
            recent: Vec::new(),
            left: RotatedFiles::default(),
            has_times: options.period.is_none(),
            is_binary: is_binary.then_some(true),
            zeros_since: None,
            stop_at: None,
            has_seen_writing: false,
            losses: Vec::new(),
        }
    }

    /// Starts with the file that the bookmark is in, and returns false if that is gone. Inodes are
    /// reused, so its bytes decide.
    pub fn resume(&mut self, mark: &Bookmark) -> bool {
        let is_marked_file = |file: &File| {
            // A header alone is the same in every file, so then the inode must match too.
            let is_telling = mark.rows > 0
                || file
                    .metadata()
                    .is_ok_and(|metadata| inode(&metadata) == mark.inode);
            is_telling && holds(file, 0..mark.bytes, mark.digest.into())
        };
        self.left = RotatedFiles::find(&self.path, &mark.left);
        let found = File::open(&self.path)
            .ok()
            .filter(is_marked_file)
            .or_else(|| find_renamed(&self.path, mark.inode).filter(is_marked_file));
        let Some(file) = found else {
            let message = "it is no longer the file that the checkpoint was made from, whose later \
                 lines are lost";
            self.report(message, "if this is another test, delete the checkpoint");
            return false;
        };
        self.files.push_back(file);
        true
    }

    /// Starts with the files that were rotated away before the bookmark's, and returns false if any
    /// of them is gone. It must follow [`Tail::resume`].
    pub fn rewind(&mut self, mark: &Bookmark) -> bool {
        let Some(earlier) = &mark.earlier else {
            return true;
        };
        let mut files = Vec::new();
        let mut chain = None;
        for &(inode, length) in mark.left.iter().rev() {
            let Some(file) = find_renamed(&self.path, inode) else {
                return false;
            };
            let mut hasher = Hasher::new();
            if hasher.update_reader((&file).take(length)).is_err() {
                return false;
            }
            chain = Some(PreviousFiles {
                digest: chained(&chain, hasher.finalize().into()),
                ..PreviousFiles::default()
            });
            files.push(file);
        }

        let is_whole = chain.is_some_and(|chain| chain.digest == earlier.digest);
        if is_whole {
            self.files = files.into_iter().chain(self.files.drain(..)).collect();
            self.left = RotatedFiles::default();
        }
        is_whole
    }

    /// Returns the current file's inode, or 0 if there is none.
    pub fn inode(&self) -> u64 {
        let metadata = self.files.front().and_then(|file| file.metadata().ok());
        metadata.map_or(0, |metadata| inode(&metadata))
    }

    /// Returns true if the file's writer may be in the middle of a line.
    pub fn is_fresh(&self) -> bool {
        self.has_seen_writing
    }

    /// Reads what has been written, and waits briefly if nothing has. `digest` must have been given
    /// all the bytes of the current file that were read so far.
    pub fn next(
        &mut self,
        buffer: &mut [u8],
        digest: &Hasher,
        is_stopping: bool,
    ) -> io::Result<PollResult> {
        self.watch_name()?;
        if let Some(loss) = self.left.take_loss() {
            self.losses.push(loss);
        }
        // A writer may keep to the old file until it is told of the new one. So the old is drained
        // once the new has begun.
        let has_data = |file: &File| file.metadata().is_ok_and(|metadata| metadata.len() > 0);
        let has_successor = self.files.iter().skip(1).any(has_data);
        let Some(metadata) = self.files.front().map(File::metadata).transpose()? else {
            return self.wait_for_file(is_stopping);
        };

        let is_stale = |time: SystemTime| time.elapsed().is_ok_and(|age| age > STALE);
        self.has_seen_writing |= !metadata.modified().is_ok_and(is_stale);
        self.stop_at = is_stopping.then(|| self.stop_at.unwrap_or(metadata.len()));
        let room = match self.stop_at {
            Some(end) if !has_successor => end.saturating_sub(self.position),
            _ => u64::MAX,
        };
        let wanted = buffer
            .len()
            .min(usize::try_from(room).unwrap_or(usize::MAX));

        let Some(bytes) = self.read_on(wanted)? else {
            self.report(
                "it was truncated or rewritten, so some of what was written may be lost",
                "",
            );
            self.restart();
            return Ok(PollResult::Replaced);
        };
        let new = &bytes[self.recent.len()..];
        let new = self.without_placeholders(new, is_stopping || has_successor);
        if !new.is_empty() {
            buffer[..new.len()].copy_from_slice(new);
            self.advance_over(new);
            Ok(PollResult::Bytes(new.len()))
        } else if has_successor {
            self.move_on(digest)
        } else if is_stopping {
            self.stop(digest)
        } else {
            Ok(wait())
        }
    }

    /// Handles a look that finds no file of that name.
    fn wait_for_file(&self, is_stopping: bool) -> io::Result<PollResult> {
        if !is_stopping {
            Ok(wait())
        } else if self.losses.is_empty() {
            Err(io::Error::other(
                "it has not appeared; check the path, or raise --idle",
            ))
        } else {
            Ok(PollResult::Stopped)
        }
    }

    fn report(&mut self, message: &str, remedy: &str) {
        self.losses.push(InputError::new(message, remedy));
    }

    /// Returns the recent bytes and up to `count` more, or `None` if the recent ones are no longer
    /// those that were read.
    fn read_on(&self, count: usize) -> io::Result<Option<Vec<u8>>> {
        let overlap = self.recent.len();
        let bytes = read_at(
            &self.files[0],
            self.position - overlap as u64,
            overlap + count,
        )?;
        Ok(bytes.starts_with(&self.recent).then_some(bytes))
    }

    fn advance_over(&mut self, bytes: &[u8]) {
        self.recent
            .extend(&bytes[bytes.len().saturating_sub(OVERLAP)..]);
        self.recent
            .drain(..self.recent.len().saturating_sub(OVERLAP));
        self.position += bytes.len() as u64;
    }

    /// Holds back zeros in text, for as long as they may yet turn into data. `is_final` says that
    /// the file is not expected to change any more.
    fn without_placeholders<'a>(&mut self, mut bytes: &'a [u8], is_final: bool) -> &'a [u8] {
        // A writer that does not append carries on at its old offset after a truncation, and leaves
        // a hole before that.
        if self.recent.is_empty() && self.is_binary == Some(false) {
            let hole = bytes.iter().take_while(|&&byte| byte == 0).count();
            self.position += hole as u64;
            bytes = &bytes[hole..];
        }
        if self.is_binary.is_none() && Format::of_magic(bytes).is_some_and(Format::is_binary_stream)
        {
            self.is_binary = Some(true);
        }
        if self.is_binary.is_none() && bytes.first().is_some_and(|&first| first != 0) {
            self.is_binary = Some(may_start_binary(bytes));
        }

        let zero = match memchr::memchr(0, bytes) {
            Some(zero) if self.is_binary != Some(true) => zero,
            _ => {
                self.zeros_since = None;
                return bytes;
            }
        };
        let has_waited = is_final
            || (zero == 0
                && self.zeros_since.get_or_insert_with(Instant::now).elapsed() > ZEROS_PATIENCE);
        if has_waited && bytes[zero..].iter().any(|&byte| byte != 0) {
            // The zeros are there to stay, and the decoder will report them.
            return bytes;
        }
        if is_final && zero == 0 {
            self.report("it ends in zeros, where lines may have been lost", "");
        }
        &bytes[..zero]
    }

    /// Opens the file that has the name if it is new, and notes whether another may have been
    /// missed.
    fn watch_name(&mut self) -> io::Result<()> {
        let was_away = self.last_look.elapsed() > LONG_ABSENCE;
        self.last_look = Instant::now();

        self.name_watch.catch_up();
        let mut opened = self.open_successor();
        // The history must end with the file that was found.
        while self.name_watch.catch_up() {
            opened = self.open_successor();
        }
        let (is_held, successor) = match opened {
            Ok(successor) => (true, successor),
            // Rotation makes the new file before it gives it its owner.
            Err(error)
                if error.kind() == ErrorKind::PermissionDenied
                    && self.stop_at.is_none()
                    && !self.files.is_empty() =>
            {
                return Ok(());
            }
            Err(error) if error.kind() == ErrorKind::NotFound => (false, None),
            Err(error) => return Err(error),
        };
        if successor.is_some() && self.path.is_symlink() {
            self.name_watch.assume_data();
        }
        let history = std::mem::take(&mut self.name_watch.history);
        let miss = history.miss(is_held, successor.is_some());
        if self.files.is_empty() {
            if miss == Some(MissEvidence::RotatedAway) {
                self.losses.push(rotated_unread());
            }
        } else if miss != Some(MissEvidence::Unobserved) || was_away {
            self.miss = self.miss.max(miss);
        }

        if successor.is_some() || self.files.is_empty() {
            self.name_watch.aim_at(&self.path);
        }
        if let Some(successor) = successor {
            self.files.push_back(successor);
        }
        Ok(())
    }

    /// Opens the file that has the name, unless that is open already.
    fn open_successor(&self) -> io::Result<Option<File>> {
        let named = self.path.metadata()?;
        match self.files.back().map(File::metadata).transpose()? {
            Some(known) if inode(&known) == inode(&named) => Ok(None),
            _ if !named.is_file() => Err(io::Error::other(
                "it is no plain file; a pipe must be there from the start",
            )),
            _ => File::open(&self.path).map(Some),
        }
    }

    /// Reports any file that had the name between `old` and `new`. `is_copy` says that `new` starts
    /// with all of `old`.
    fn report_missed(&mut self, old: &Metadata, new: Option<&Metadata>, is_copy: bool) {
        let observed = match self.miss.take() {
            Some(MissEvidence::RotatedAway) => Some(rotated_unread()),
            Some(MissEvidence::Overwritten) if !is_copy => Some(rotated_unread()),
            Some(MissEvidence::Unobserved) if !is_copy && !is_beside(&self.path, old) => {
                Some(InputError::new(
                    "it was rotated out of its folder during a pause, so a whole file may \
                     have gone unread",
                    "check the files together, with --merge",
                ))
            }
            _ => None,
        };
        if let Some(loss) = find_missed(&self.path, old, new).or(observed) {
            self.losses.push(loss);
        }
    }

    /// Leaves the current file, which has been read to its end, for its successor.
    fn move_on(&mut self, digest: &Hasher) -> io::Result<PollResult> {
        let Some(old) = self.files.pop_front() else {
            return Ok(PollResult::Nothing);
        };
        self.stop_at = None;

        // An editor or rsync puts a longer copy in the file's place, and a network share may
        // renumber it. Rows that have no times may well start alike in any two files.
        let may_be_a_copy = self.has_times || !has_name(&old.metadata()?);
        let is_copy = may_be_a_copy && self.read_on(0)?.is_some() && self.still_holds(digest);
        self.report_missed(&old.metadata()?, Some(&self.files[0].metadata()?), is_copy);
        if is_copy {
            return Ok(PollResult::Nothing);
        }

        self.left.add(old, self.position);
        self.restart();
        Ok(PollResult::Replaced)
    }

    /// Returns true if the current file has the bytes that `digest` was given, before the position.
    fn still_holds(&self, digest: &Hasher) -> bool {
        let range = self.position - digest.count()..self.position;
        holds(&self.files[0], range, digest.finalize())
    }

    /// Ends the run, and reports the losses that only a last look can show.
    fn stop(&mut self, digest: &Hasher) -> io::Result<PollResult> {
        let current = self.files[0].metadata()?;
        let successor = self.files.get(1).map(File::metadata).transpose()?;
        if successor.is_some() || self.miss.is_some() || !self.path.exists() {
            self.report_missed(&current, successor.as_ref(), false);
        }
        if digest.count() <= MAX_VERIFIED_BYTES && !self.still_holds(digest) {
            self.report(
                "a part of it was rewritten after it was read",
                "check it again",
            );
        }
        Ok(PollResult::Stopped)
    }

    /// Goes to the start of the current file.
    fn restart(&mut self) {
        self.position = 0;
        self.stop_at = None;
        self.zeros_since = None;
        self.recent.clear();
    }
}

fn rotated_unread() -> InputError {
    InputError::new(
        "it was rotated more than once between two looks, so a whole file was not read",
        "check the files together, with --merge",
    )
}

fn wait() -> PollResult {
    std::thread::sleep(POLL);
    PollResult::Nothing
}
