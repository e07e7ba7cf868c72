//! Opens an input of any format as a [`Source`].

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use either::Either;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::compression::{Decompressed, decompress};
use super::parallel::ReadAhead;
use super::stream::{StreamBytes, StreamSource, read_error};
use crate::formats::{Detected, ProgressCallback, SeekableFile, SeekableFormat, detect};
use crate::model::{Decoder, InputError, Source};
use crate::parse::InputOptions;

/// How [`open_file`] goes about reading.
#[derive(Clone, Default)]
pub struct FileOptions {
    /// How many further threads may decompress and decode. It should be 0 for a named pipe, whose
    /// records would wait until a whole piece had arrived.
    pub helper_threads: usize,
    pub on_progress: Option<ProgressCallback>,
    /// Where the file is. Without this, a database's write-ahead log beside it is not found.
    pub path: Option<PathBuf>,
}

/// Opens the bytes of a log, which may be compressed. Messages call it `name`, whose extension may
/// also tell its format. A format that needs random access is first copied to a temporary file.
pub fn open<'a>(
    name: &str,
    input: impl Read + 'a,
    options: &InputOptions,
) -> Result<Box<dyn Source + 'a>, InputError> {
    let opened = prepare(name, input, options).and_then(|prepared| match prepared {
        Prepared::Stream(stream) => Ok(stream.into_source(name, Rc::default())),
        Prepared::Seekable { format, bytes, .. } => open_copy(name, format, bytes, options),
    });
    opened.map_err(|problem| problem.in_input(name))
}

/// Opens a file, as [`open`] does. It can also use several threads, report its progress, and read
/// a format that needs random access without a copy.
pub fn open_file(
    name: &str,
    file: File,
    options: &InputOptions,
    file_options: FileOptions,
) -> Result<Box<dyn Source>, InputError> {
    let file = Arc::new(file);
    let counted = CountedFile {
        file: Arc::clone(&file),
        on_progress: file_options.on_progress.clone(),
    };
    let is_regular = || file.metadata().is_ok_and(|metadata| metadata.is_file());

    let opened = prepare(name, counted, options).and_then(|prepared| match prepared {
        Prepared::Stream(stream) => {
            Ok(stream.into_parallel_source(name, file_options.helper_threads))
        }
        Prepared::Seekable {
            format,
            was_compressed: false,
            ..
        } if is_regular() => {
            let open = format.opener()?;
            let file = file
                .try_clone()
                .and_then(rewound)
                .map_err(|error| read_error(&error))?;
            let seekable = SeekableFile {
                name: name.to_owned(),
                file,
                path: file_options.path,
                on_progress: file_options.on_progress,
            };
            open(seekable, options)
        }
        Prepared::Seekable { format, bytes, .. } => open_copy(name, format, bytes, options),
    });
    opened.map_err(|problem| problem.in_input(name))
}

/// Opens a log that is still being written. By the time that the input ends, `may_be_cut` must say
/// whether its writer may have had more to write.
pub(super) fn open_growing<'a>(
    name: &str,
    input: impl Read + 'a,
    options: &InputOptions,
    may_be_cut: Rc<Cell<bool>>,
) -> Result<Box<dyn Source + 'a>, InputError> {
    match prepare(name, input, options)? {
        Prepared::Stream(stream) => Ok(stream.into_source(name, may_be_cut)),
        Prepared::Seekable { format, .. } => Err(InputError::new(
            format!("{} can be read only once it is whole", format.title),
            "leave out --follow",
        )),
    }
}

/// An input whose format is known, or will be from its first lines.
enum Prepared<S, B> {
    Stream(Stream<S>),
    Seekable {
        format: &'static SeekableFormat,
        bytes: B,
        was_compressed: bool,
    },
}

/// A decoder with the bytes that it is to decode.
struct Stream<R> {
    /// The decompressed bytes, in UTF-8 if they are text.
    bytes: R,
    decoder: Box<dyn Decoder>,
    is_text: bool,
    was_compressed: bool,
}

/// Decompresses the input, detects its format, and transcodes it if it is text.
fn prepare<R: Read>(
    name: &str,
    input: R,
    options: &InputOptions,
) -> Result<Prepared<impl Read + use<R>, impl Read + use<R>>, InputError> {
    let Decompressed {
        start,
        bytes,
        was_compressed,
    } = decompress(input).map_err(|error| read_error(&error))?;

    Ok(match detect(name, &start, options)? {
        Detected::Seekable(format) => Prepared::Seekable {
            format,
            bytes,
            was_compressed,
        },
        Detected::Stream { decoder, is_text } => {
            let bytes = if is_text {
                Either::Left(transcoder(options).build(bytes))
            } else {
                Either::Right(bytes)
            };
            Prepared::Stream(Stream {
                bytes,
                decoder,
                is_text,
                was_compressed,
            })
        }
    })
}

/// Returns a transcoder to UTF-8, for which a byte-order mark overrules `--encoding`.
fn transcoder(options: &InputOptions) -> DecodeReaderBytesBuilder {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder
        .encoding(options.encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true);
    builder
}

impl<'a, R: Read + 'a> Stream<R> {
    fn into_source(self, name: &str, may_be_cut: Rc<Cell<bool>>) -> Box<dyn Source + 'a> {
        let bytes = StreamBytes::Serial(Box::new(self.bytes));
        Box::new(StreamSource::new(
            name,
            bytes,
            self.decoder,
            self.is_text,
            may_be_cut,
        ))
    }
}

impl<R: Read + Send + 'static> Stream<R> {
    fn into_parallel_source(self, name: &str, helper_threads: usize) -> Box<dyn Source> {
        // Helpers can decompress anything, but can decode only text.
        if helper_threads == 0 || !(self.is_text || self.was_compressed) {
            return self.into_source(name, Rc::default());
        }
        let reader = ReadAhead::new(Box::new(self.bytes), helper_threads, self.was_compressed);
        let bytes = StreamBytes::Parallel(Box::new(reader));
        Box::new(StreamSource::new(
            name,
            bytes,
            self.decoder,
            self.is_text,
            Rc::default(),
        ))
    }
}

/// Copies the bytes to a temporary file, and opens that.
fn open_copy(
    name: &str,
    format: &SeekableFormat,
    bytes: impl Read,
    options: &InputOptions,
) -> Result<Box<dyn Source>, InputError> {
    let open = format.opener()?;
    let file = spool(bytes).map_err(|error| {
        InputError::new(format!("cannot copy it to a temporary file: {error}"), "")
    })?;
    let seekable = SeekableFile {
        name: name.to_owned(),
        file,
        path: None,
        on_progress: None,
    };
    open(seekable, options)
}

/// Copies the bytes to a file that has no name, so that nothing is left behind after a crash.
fn spool(mut bytes: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut bytes, &mut file)?;
    rewound(file)
}

fn rewound(mut file: File) -> io::Result<File> {
    file.rewind()?;
    Ok(file)
}

/// A file that reports how much of it is read.
struct CountedFile {
    file: Arc<File>,
    on_progress: Option<ProgressCallback>,
}

impl Read for CountedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        if let Some(on_progress) = &self.on_progress {
            on_progress(count as u64);
        }
        Ok(count)
    }
}
