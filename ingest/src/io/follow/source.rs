//! The records of a followed log. Each file that takes its name in turn gets a decoder of its own.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::rc::Rc;

use super::bookmark::{Bookmark, PreviousFiles, chained};
use super::input::{FileBytes, HEAD_BYTES, Origin, Phase, SharedFileBytes, StopConditions};
use super::pipe::Pipe;
use super::tail::Tail;
use crate::formats::csv::{header_end, is_row_under};
use crate::io::open::open_growing;
use crate::io::stream::read_error;
use crate::model::{Batch, Catalog, InputError, Source, Time, format_time};
use crate::parse::{Format, InputOptions};

impl Bookmark {
    /// Returns true if every file that was read is still at `path` or beside it.
    pub fn can_be_read_again(&self, path: &Path) -> bool {
        let mut tail = Tail::new(path, &InputOptions::default());
        tail.resume(self) && tail.rewind(self)
    }
}

/// Where the reading of a log starts.
#[derive(Default)]
pub enum Start {
    /// At the start of the file that has the name now.
    #[default]
    Fresh,
    /// After the records that were read before a restart.
    After(Bookmark),
    /// At the first of those records that is still there.
    Again(Bookmark),
}

/// A [`Source`] that gives an empty batch every few milliseconds while it waits. Its clones share
/// one position.
#[derive(Clone)]
pub struct FollowedSource {
    file_bytes: SharedFileBytes,
    reading: Rc<RefCell<FileDecoding>>,
}

/// The decoding of the current file.
struct FileDecoding {
    name: String,
    options: InputOptions,
    /// The current file's records, once it has been opened.
    decoded: Option<Box<dyn Source>>,
    /// What the current file has given so far, and what the earlier files passed on.
    mark: Bookmark,
    /// What the current file had given before a restart, and so must not give again.
    given: DeliveredCounts,
    /// How many lines of an earlier file's header were put before the current file.
    added_lines: u64,
    /// The time of the run's last record.
    latest: Option<Time>,
    /// Whether it has been reported that the current file starts before the watermark.
    has_dropped_rows: bool,
}

/// How many records and losses a file has given.
#[derive(Default)]
struct DeliveredCounts {
    rows: u64,
    losses: u64,
}

/// What a restart knows of the part of the log that was read before it.
#[derive(Default)]
struct Resumption {
    earlier: Option<PreviousFiles>,
    delivered: DeliveredCounts,
}

/// Has `tail` open the files that `start` calls for.
fn resume(tail: &mut Tail, start: Start) -> Resumption {
    let (mark, reads_again) = match start {
        Start::Fresh => return Resumption::default(),
        Start::After(mark) => (mark, false),
        Start::Again(mark) => (mark, true),
    };
    let mut resumption = Resumption::default();
    if !tail.resume(&mark) {
        // The bookmark's file is gone, so it counts as one of the earlier files.
        resumption.earlier = Some(PreviousFiles {
            digest: chained(&mark.earlier, mark.digest),
            ..mark.carried
        });
    } else if !reads_again {
        resumption.earlier = mark.earlier;
        resumption.delivered = DeliveredCounts {
            rows: mark.rows,
            losses: mark.losses,
        };
    } else if !tail.rewind(&mark) {
        resumption.earlier = mark.earlier;
    }
    resumption
}

fn is_pipe(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

impl FollowedSource {
    /// Follows the log at `path`, or standard input if that is `None`. Messages call it `name`. A
    /// pipe cannot be read again, so `start` does not apply to one.
    pub fn new(
        name: &str,
        path: Option<&Path>,
        options: &InputOptions,
        patience: StopConditions,
        start: Start,
    ) -> FollowedSource {
        let mut resumption = Resumption::default();
        let origin = match path {
            Some(path) if !is_pipe(path) => {
                let mut tail = Tail::new(path, options);
                resumption = resume(&mut tail, start);
                Origin::File(tail.into())
            }
            _ => Origin::Pipe(Pipe::open(path)),
        };

        let file_bytes = FileBytes::new(origin, patience);
        let reading = FileDecoding {
            name: name.to_owned(),
            options: InputOptions {
                may_leave_unlisted: false,
                ..options.clone()
            },
            decoded: None,
            latest: resumption
                .earlier
                .as_ref()
                .and_then(|earlier| earlier.latest),
            mark: Bookmark::after(resumption.earlier),
            given: resumption.delivered,
            added_lines: 0,
            has_dropped_rows: false,
        };
        FollowedSource {
            file_bytes: SharedFileBytes(Rc::new(RefCell::new(file_bytes))),
            reading: Rc::new(RefCell::new(reading)),
        }
    }

    /// Returns true if the next read ends the run, or begins another file and may wait long for it.
    pub fn is_at_a_break(&self) -> bool {
        self.file_bytes.0.borrow().phase == Phase::Closing
            || self.reading.borrow().decoded.is_none()
    }

    /// Returns true if the file was rotated or truncated, so that it no longer has the whole run.
    pub fn has_moved_on(&self) -> bool {
        !self.reading.borrow().mark.is_in_first_file()
    }

    /// Returns the position after the batches so far, or `None` if a restart could not carry on
    /// from here.
    pub fn bookmark(&self) -> Option<Bookmark> {
        let input = self.file_bytes.0.borrow();
        let reading = self.reading.borrow();
        let Origin::File(tail) = &input.origin else {
            return None;
        };

        let mark = &reading.mark;
        let has_begun = mark.rows > 0 || !mark.is_in_first_file();
        let has_caught_up = mark.rows >= reading.given.rows && mark.losses >= reading.given.losses;
        let is_open = matches!(input.phase, Phase::Reading | Phase::Closing);
        if !(has_begun && has_caught_up && is_open) {
            return None;
        }
        Some(Bookmark {
            inode: tail.inode(),
            left: tail.left.marks(),
            bytes: input.digest.count(),
            digest: input.digest.finalize().into(),
            carried: reading.carried(&input.head),
            ..mark.clone()
        })
    }

    /// Returns a hash of all that has been read. If there was only one file, it is that file's.
    pub fn digest(&self) -> blake3::Hash {
        let current = self.file_bytes.0.borrow().digest.finalize().into();
        chained(&self.reading.borrow().mark.earlier, current).into()
    }

    /// Opens the current file, with the earlier files' header before it if it has none of its own.
    fn open(&self, reading: &mut FileDecoding) -> Result<Box<dyn Source>, InputError> {
        let mut bytes = BufReader::new(self.file_bytes.clone());
        let mut start = Vec::new();
        if let Some(PreviousFiles { header, .. }) = &reading.mark.earlier
            && !header.is_empty()
        {
            start.extend(header);
            read_past_remarks(&mut bytes, &mut start).map_err(|error| read_error(&error))?;
            if is_row_under(header, &start[header.len()..], &reading.options) {
                reading.added_lines = memchr::memchr_iter(b'\n', header).count() as u64;
            } else {
                reading.added_lines = 0;
                start.drain(..header.len());
            }
        }

        let may_be_cut = self.file_bytes.0.borrow().may_be_cut.clone();
        let options = InputOptions {
            continues_from: reading.least_time(),
            ..reading.options.clone()
        };
        let input = Cursor::new(start).chain(bytes);
        open_growing(&reading.name, input, &options, may_be_cut)
    }

    /// Does the work of [`Source::read`], but leaves the input's name out of an error.
    fn read_unnamed(
        &self,
        reading: &mut FileDecoding,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<bool, InputError> {
        let mut decoded = match reading.decoded.take() {
            Some(decoded) => decoded,
            None => self.open(reading)?,
        };
        let result = decoded.read(catalog, batch);
        let mut input = self.file_bytes.0.borrow_mut();
        reading.place(batch);
        for loss in input.take_losses() {
            batch
                .losses
                .push(loss.in_input(&reading.name).after(reading.latest));
        }

        let has_more = match result.map_err(|error| reading.with_own_line(error)) {
            // A later file that ends before it shows its format spoils only itself.
            Err(error)
                if reading.mark.rows == 0
                    && reading.least_time().is_some()
                    && input.phase != Phase::Reading =>
            {
                batch.losses.push(error.in_input(&reading.name));
                false
            }
            other => other?,
        };

        if has_more {
            reading.decoded = Some(decoded);
        } else if input.phase == Phase::Replaced {
            reading.begin_next_file(&input);
            input.begin_next_file();
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

/// Appends lines to `start`, up to and including the first that is neither blank nor a comment.
fn read_past_remarks(bytes: &mut impl BufRead, start: &mut Vec<u8>) -> io::Result<()> {
    let mut bytes = bytes.take(HEAD_BYTES as u64);
    loop {
        let count = bytes.read_until(b'\n', start)?;
        let line = start[start.len() - count..].trim_ascii();
        if count == 0 || !matches!(line, [] | [b'#', ..]) {
            return Ok(());
        }
    }
}

/// Adds `new` to `total`, and returns how many of the new ones are among the first `delivered`.
fn count_repeated(total: &mut u64, new: usize, delivered: u64) -> usize {
    let repeated = (delivered.saturating_sub(*total) as usize).min(new);
    *total += new as u64;
    repeated
}

impl FileDecoding {
    /// Makes the current file, which `input` has read to its end, one of the earlier files.
    fn begin_next_file(&mut self, input: &FileBytes) {
        let earlier = PreviousFiles {
            digest: chained(&self.mark.earlier, input.digest.finalize().into()),
            ..self.carried(&input.head)
        };
        self.mark = Bookmark::after(Some(earlier));
        self.given = DeliveredCounts::default();
        self.has_dropped_rows = false;
    }

    /// Returns what the current file, which starts with `head`, would pass on, without its digest.
    fn carried(&self, head: &[u8]) -> PreviousFiles {
        let header = match (self.own_header(head), &self.mark.earlier) {
            (Some(own), _) => own.to_vec(),
            (None, Some(earlier)) => earlier.header.clone(),
            (None, None) => Vec::new(),
        };
        PreviousFiles {
            digest: [0; 32],
            header,
            latest: self.latest,
        }
    }

    /// Returns the header in `head`, if the current file is a table that has its own.
    fn own_header<'a>(&self, head: &'a [u8]) -> Option<&'a [u8]> {
        let format = self
            .options
            .format
            .or(Format::of_magic(head))
            .or(Format::of_path(Path::new(&self.name)));
        let is_table = format.is_none_or(|format| format == Format::Csv)
            && !head.trim_ascii_start().starts_with(b"{");
        if !is_table || self.added_lines > 0 {
            return None;
        }
        let end = header_end(head, head.ends_with(b"\n"), &self.options).ok()??;
        Some(&head[..end])
    }

    /// Returns the time that the earlier files had reached. No record may come before it.
    fn least_time(&self) -> Option<Time> {
        self.mark.earlier.as_ref()?.latest
    }

    /// Corrects an error's line number for the header that was put before the file.
    fn with_own_line(&self, error: InputError) -> InputError {
        InputError {
            line: error.line.map(|line| line.saturating_sub(self.added_lines)),
            ..error
        }
    }

    /// Removes from the batch what was given before a restart, and the records that lie before the
    /// watermark. The latter are a loss.
    fn place(&mut self, batch: &mut Batch) {
        let old_rows = count_repeated(&mut self.mark.rows, batch.times.len(), self.given.rows);
        let old_losses =
            count_repeated(&mut self.mark.losses, batch.losses.len(), self.given.losses);
        let new_losses = batch.losses.drain(old_losses..);
        batch.losses = new_losses.map(|loss| self.with_own_line(loss)).collect();

        let watermark = self.least_time();
        let early_rows = batch.times.partition_point(|&time| Some(time) < watermark);
        if let Some(watermark) = watermark
            && early_rows > old_rows
            && !self.has_dropped_rows
        {
            self.has_dropped_rows = true;
            let message = format!(
                "it starts again before {}, where the run had got to, and that part is left out",
                format_time(watermark)
            );
            let loss = InputError::new(message, "if this is another test, follow it afresh");
            batch.losses.push(loss.in_input(&self.name));
        }

        self.latest = self.latest.max(batch.times.last().copied());
        batch.drop_first_rows(old_rows.max(early_rows));
    }
}

impl Source for FollowedSource {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        batch.clear();
        let reading = &mut *self.reading.borrow_mut();
        self.read_unnamed(reading, catalog, batch)
            .map_err(|error| error.in_input(&reading.name))
    }
}
