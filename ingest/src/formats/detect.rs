//! Chooses an input's format.
//!
//! The first of these that gives an answer decides:
//!
//! 1. `--input-format`.
//! 2. The magic bytes at the start.
//! 3. `--pattern`, which means a text log.
//! 4. The file's extension, unless several formats share it.
//! 5. The first lines. Text that no signature matches is a known console's log or a CSV table.

use std::path::Path;

use super::csv::header_end;
use super::names::entries_for_path;
use super::registry::{
    Entry, FORMATS, Reader, SeekableFormat, Signature, UNSUPPORTED, text_decoder,
};
use super::text::Preset;
use crate::model::decoder::Forkable;
use crate::model::{Batch, Catalog, Decoder, InputError};
use crate::parse::damage::MAX_LINE_BYTES;
use crate::parse::{Format, InputOptions, SideFileKind};

/// How an input is to be read.
pub(crate) enum Detected {
    Stream {
        decoder: Box<dyn Decoder>,
        is_text: bool,
    },
    Seekable(&'static SeekableFormat),
}

/// Chooses a reader for the input called `name`, whose first bytes after any decompression are
/// `start`.
pub(crate) fn detect(
    name: &str,
    start: &[u8],
    options: &InputOptions,
) -> Result<Detected, InputError> {
    if let Some(format) = UNSUPPORTED
        .iter()
        .find(|format| start.starts_with(format.magic))
    {
        return Err(InputError::new(
            format!("this is {}", format.description),
            format.remedy,
        ));
    }
    if let Some(format) = Format::of_options_and_start(options, name, start) {
        return Ok(reader_of(format, options));
    }

    let decoder = if options.patterns.is_empty() {
        match &entries_for_path(Path::new(name))[..] {
            [only] => return Ok(reader_of(only.format(), options)),
            entries => Box::new(SniffingDecoder {
                options: options.clone(),
                named: entries.to_vec(),
                chosen: None,
            }),
        }
    } else {
        text_decoder(None, options)
    };
    Ok(Detected::Stream {
        decoder,
        is_text: true,
    })
}

fn reader_of(format: Format, options: &InputOptions) -> Detected {
    match &format.entry().reader {
        Reader::Seekable(seekable) => Detected::Seekable(seekable),
        _ => Detected::Stream {
            decoder: format
                .decoder(options)
                .expect("every stream format has a decoder"),
            is_text: !format.is_binary_stream(),
        },
    }
}

impl Format {
    /// Returns the format that the options or the first bytes give. Packets have no magic bytes,
    /// so with a dictionary they are whatever is neither text nor named as another format.
    pub fn of_options_and_start(
        options: &InputOptions,
        name: &str,
        start: &[u8],
    ) -> Option<Format> {
        let may_be_packets = options.side_files_of(SideFileKind::Xtce).next().is_some()
            && !is_text(start)
            && Format::of_path(Path::new(name)).is_none();
        let by_content = if may_be_packets {
            let has_magic =
                |format: &Format| !matches!(format.entry().signatures, [Signature::FirstBytes(_)]);
            Format::of_magic(start)
                .filter(has_magic)
                .or(Some(Format::Ccsds))
        } else {
            // These signatures are weak, and packets that are named as such can match them.
            let is_named_packets = Format::of_path(Path::new(name)) == Some(Format::Ccsds);
            Format::of_magic(start).filter(|_| !is_named_packets)
        };
        options.format.or(by_content)
    }

    /// Returns true if its magic bytes are those of logs alone, unlike a workbook's or a database's.
    pub fn is_always_a_log(self) -> bool {
        ["ulog", "mcap", "mdf", "blf", "dataflash", "bag"].contains(&self.name())
    }

    /// Returns the format whose magic bytes `start` begins with.
    pub fn of_magic(start: &[u8]) -> Option<Format> {
        let matches = |signature: &Signature| match signature {
            Signature::Magic(magic) => start.starts_with(magic),
            Signature::BinaryMagic(magic) => start.starts_with(magic) && !is_text(start),
            Signature::FirstBytes(matches) => matches(start),
            Signature::FirstLines(_) => false,
        };
        let entry = FORMATS
            .iter()
            .find(|entry| entry.signatures.iter().any(matches))?;
        Some(entry.format())
    }
}

/// Returns true if the first bytes of an input may be text.
pub fn is_text(start: &[u8]) -> bool {
    let has_byte_order_mark = encoding_rs::Encoding::for_bom(start).is_some();
    has_byte_order_mark
        || start
            .iter()
            .all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
}

/// Returns the magic bytes of every format that is a stream of binary data.
pub(crate) fn binary_stream_magics() -> impl Iterator<Item = &'static [u8]> {
    FORMATS
        .iter()
        .filter(|entry| matches!(entry.reader, Reader::Binary(_)))
        .flat_map(|entry| entry.signatures)
        .filter_map(|signature| match signature {
            Signature::Magic(magic) | Signature::BinaryMagic(magic) => Some(*magic),
            Signature::FirstBytes(_) | Signature::FirstLines(_) => None,
        })
}

/// A decoder that uses no bytes until the first lines show the format, and then passes everything
/// to that format's decoder.
struct SniffingDecoder {
    options: InputOptions,
    /// The formats that share the file's extension. If there are none, any format may match.
    named: Vec<&'static Entry>,
    chosen: Option<Box<dyn Decoder>>,
}

impl SniffingDecoder {
    /// Returns the decoder for the text, or `None` if more bytes are needed to tell.
    fn choose(&self, bytes: &[u8], at_end: bool) -> Option<Box<dyn Decoder>> {
        for entry in FORMATS.iter().filter(|entry| self.is_candidate(entry)) {
            for signature in entry.signatures {
                if let Signature::FirstLines(matches) = signature
                    && matches(bytes, at_end)?
                {
                    return entry.format().decoder(&self.options);
                }
            }
        }
        if !self.named.is_empty() {
            return self.default_decoder();
        }

        // Whichever comes first decides: a line that a preset knows, or a table's header.
        let first_line = &bytes[..memchr::memchr(b'\n', bytes).unwrap_or(0)];
        if let Some(preset) = Preset::recognise(first_line) {
            return Some(text_decoder(Some(preset), &self.options));
        }
        let header = header_end(bytes, at_end, &self.options);
        let searched_bytes = match header {
            Ok(Some(end)) => end,
            _ if at_end => bytes.len(),
            _ => memchr::memrchr(b'\n', bytes).unwrap_or(0),
        };
        match Preset::recognise(&bytes[..searched_bytes]) {
            Some(preset) => Some(text_decoder(Some(preset), &self.options)),
            None if header == Ok(None) => None,
            None => self.default_decoder(),
        }
    }

    fn is_candidate(&self, entry: &Entry) -> bool {
        self.named.is_empty() || self.named.iter().any(|named| std::ptr::eq(*named, entry))
    }

    fn default_decoder(&self) -> Option<Box<dyn Decoder>> {
        let format = self
            .named
            .first()
            .map_or(Format::Csv, |entry| entry.format());
        format.decoder(&self.options)
    }
}

impl Decoder for SniffingDecoder {
    fn decode(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<usize, InputError> {
        if self.chosen.is_none() {
            self.chosen = self.choose(bytes, at_end);
        }
        if self.chosen.is_none() && bytes.len() > MAX_LINE_BYTES {
            self.chosen = self.default_decoder();
        }
        match &mut self.chosen {
            Some(decoder) => decoder.decode(bytes, at_end, catalog, batch),
            None => Ok(0),
        }
    }

    fn as_forkable(&mut self) -> Option<&mut dyn Forkable> {
        self.chosen.as_mut()?.as_forkable()
    }
}
