//! Reads a stretch of a file, or what a compressed stretch holds. Many cursors share one file.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::rc::Rc;

use flate2::bufread::ZlibDecoder;

use crate::model::InputError;

const BUFFER_BYTES: usize = 16 << 10;
/// A read asks for memory in steps of this size, so that a false length cannot ask for much.
const STEP_BYTES: usize = 1 << 20;

trait Medium: Read + Seek {}

impl<T: Read + Seek> Medium for T {}

/// Bytes that can be read at any place.
#[derive(Clone)]
pub(super) struct Storage {
    medium: Rc<RefCell<dyn Medium>>,
    pub size: u64,
}

/// The unread part of a stretch of a [`Storage`].
struct Window {
    storage: Storage,
    unread: Range<u64>,
}

enum Reader {
    Plain(BufReader<Window>),
    Inflating(Box<BufReader<ZlibDecoder<BufReader<Window>>>>),
}

pub(super) struct Cursor {
    reader: Reader,
    /// Where its stretch starts in the file.
    start: u64,
    /// Whether the file ends before the stretch does.
    is_cut: bool,
    /// The offset of the next byte: in the file, or else in what has been inflated.
    pub position: u64,
}

pub(super) fn read_error(error: &io::Error) -> InputError {
    InputError::new(format!("it cannot be read: {error}"), "")
}

impl Storage {
    pub fn new(medium: impl Read + Seek + 'static, size: u64) -> Storage {
        Storage {
            medium: Rc::new(RefCell::new(medium)),
            size,
        }
    }

    pub fn of_file(file: File) -> Result<Storage, InputError> {
        let size = file.metadata().map_err(|error| read_error(&error))?.len();
        Ok(Storage::new(file, size))
    }

    fn window(&self, stretch: Range<u64>, buffer_bytes: usize) -> BufReader<Window> {
        let window = Window {
            storage: self.clone(),
            unread: stretch.start.min(self.size)..stretch.end.min(self.size),
        };
        BufReader::with_capacity(buffer_bytes, window)
    }

    fn plain_cursor(&self, stretch: Range<u64>, buffer_bytes: usize) -> Cursor {
        Cursor {
            start: stretch.start,
            is_cut: stretch.end > self.size,
            position: stretch.start,
            reader: Reader::Plain(self.window(stretch, buffer_bytes)),
        }
    }

    pub fn cursor(&self, stretch: Range<u64>) -> Cursor {
        self.plain_cursor(stretch, BUFFER_BYTES)
    }

    /// Returns a cursor that takes no memory, for a caller that reads whole blocks.
    pub fn unbuffered_cursor(&self, stretch: Range<u64>) -> Cursor {
        self.plain_cursor(stretch, 0)
    }

    /// Returns a cursor over what a stretch of zlib data holds.
    pub fn inflating_cursor(&self, stretch: Range<u64>) -> Cursor {
        let decoder = ZlibDecoder::new(self.window(stretch.clone(), BUFFER_BYTES));
        Cursor {
            reader: Reader::Inflating(Box::new(BufReader::with_capacity(BUFFER_BYTES, decoder))),
            start: stretch.start,
            is_cut: stretch.end > self.size,
            position: 0,
        }
    }
}

impl Read for Window {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.unread.end.saturating_sub(self.unread.start);
        let count = left.min(buffer.len() as u64) as usize;
        let mut medium = self.storage.medium.borrow_mut();
        medium.seek(SeekFrom::Start(self.unread.start))?;
        let count = medium.read(&mut buffer[..count])?;
        self.unread.start += count as u64;
        Ok(count)
    }
}

impl Cursor {
    /// Returns the error for a damaged variable, with the best position that is known.
    pub fn damage(&self, cause: &str) -> InputError {
        let offset = match self.reader {
            Reader::Plain(_) => self.position,
            Reader::Inflating(_) => self.start,
        };
        InputError::new(cause, "restore the file, or save it again").at_byte(offset)
    }

    /// Reads once, and returns how many bytes that gave. Data that is cut short just ends.
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, InputError> {
        loop {
            let result = match &mut self.reader {
                Reader::Plain(reader) => reader.read(buffer),
                Reader::Inflating(reader) => reader.read(buffer),
            };
            match result {
                Ok(count) => {
                    self.position += count as u64;
                    return Ok(count);
                }
                Err(error) => match error.kind() {
                    ErrorKind::Interrupted => {}
                    ErrorKind::UnexpectedEof if self.is_cut => return Ok(0),
                    ErrorKind::UnexpectedEof | ErrorKind::InvalidInput | ErrorKind::InvalidData => {
                        return Err(self.damage("a compressed variable is damaged"));
                    }
                    _ => return Err(read_error(&error)),
                },
            }
        }
    }

    /// Fills as much of the buffer as there is data for, and returns how much that is.
    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<usize, InputError> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.read(&mut buffer[filled..])? {
                0 => break,
                count => filled += count,
            }
        }
        Ok(filled)
    }

    /// Replaces `bytes` with the next `count`, or with fewer if the data ends.
    pub fn read_up_to(&mut self, count: usize, bytes: &mut Vec<u8>) -> Result<(), InputError> {
        let mut filled = 0;
        while filled < count {
            let end = count.min(filled + STEP_BYTES);
            bytes.resize(end.max(bytes.len()), 0);
            filled += self.fill(&mut bytes[filled..end])?;
            if filled < end {
                break;
            }
        }
        bytes.truncate(filled);
        Ok(())
    }

    /// Moves forward to a position, or as far as the data goes. Going to the end of compressed data
    /// has its checksum verified.
    pub fn skip_to(&mut self, position: u64) -> Result<(), InputError> {
        let count = position.saturating_sub(self.position);
        if let Reader::Plain(reader) = &mut self.reader {
            let buffered = count.min(reader.buffer().len() as u64);
            reader.consume(buffered as usize);
            let unread = &mut reader.get_mut().unread;
            let beyond = (count - buffered).min(unread.end.saturating_sub(unread.start));
            unread.start += beyond;
            self.position += buffered + beyond;
            return Ok(());
        }
        let mut skipped = vec![0; count.min(4 * BUFFER_BYTES as u64) as usize];
        while self.position < position {
            let count = (position - self.position).min(skipped.len() as u64);
            if self.read(&mut skipped[..count as usize])? == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Verifies the checksum, if the data is compressed.
    pub fn verify(&mut self) -> Result<(), InputError> {
        // An element's length has 32 bits, so no more than this can be part of a variable.
        const END: u64 = 1 << 33;
        match self.reader {
            Reader::Plain(_) => Ok(()),
            Reader::Inflating(_) => self.skip_to(END),
        }
    }
}
