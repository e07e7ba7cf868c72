//! What every format's decoder does, and the options that they share.

use std::path::Path;
use std::str::FromStr;

use crate::csv::CsvDecoder;
use crate::jsonl::JsonLinesDecoder;
use crate::{Batch, Catalog, Problem, TimeUnit};

/// The longest record of a text format.
pub(crate) const MAX_LINE_BYTES: usize = 16 << 20;

/// The fields that may name a record, in order of preference.
pub(crate) const NAME_FIELDS: [&str; 2] = ["event", "topic"];

/// Turns bytes into records. However the bytes are cut, the records are the same.
pub trait Decoder: Send {
    /// Appends the whole records at the start of `bytes` to `batch`, and returns how many bytes they took. The caller
    /// offers the rest again with what follows, and sets `at_end` once nothing follows.
    ///
    /// After an error, `batch` holds the records before it, and the input cannot be read further.
    fn decode(&mut self, bytes: &[u8], at_end: bool, catalog: &mut Catalog, batch: &mut Batch) -> Result<usize, Problem>;
}

#[derive(Clone, Debug, Default)]
pub struct InputOptions {
    pub format: Option<Format>,
    pub time_field: Option<String>,
    pub time_unit: Option<TimeUnit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    JsonLines,
}

impl InputOptions {
    /// A decoder for the format that the options give, or else the file's name, or else its first bytes.
    pub fn decoder(&self, path: Option<&Path>) -> Box<dyn Decoder> {
        match self.format.or_else(|| Format::of_path(path?)) {
            Some(format) => format.decoder(self),
            None => Box::new(Undecided { options: self.clone(), chosen: None }),
        }
    }
}

struct Undecided {
    options: InputOptions,
    chosen: Option<Box<dyn Decoder>>,
}

impl Decoder for Undecided {
    fn decode(&mut self, bytes: &[u8], at_end: bool, catalog: &mut Catalog, batch: &mut Batch) -> Result<usize, Problem> {
        let decoder = match (&mut self.chosen, bytes.trim_ascii_start().first()) {
            (Some(decoder), _) => decoder,
            (None, None) if bytes.len() <= MAX_LINE_BYTES => return Ok(0),
            (chosen, first) => {
                chosen.insert(if first == Some(&b'{') { Format::JsonLines } else { Format::Csv }.decoder(&self.options))
            }
        };
        decoder.decode(bytes, at_end, catalog, batch)
    }
}

impl Format {
    fn of_path(path: &Path) -> Option<Format> {
        path.extension()?.to_str()?.parse().ok()
    }

    pub fn decoder(self, options: &InputOptions) -> Box<dyn Decoder> {
        match self {
            Format::Csv => Box::new(CsvDecoder::new(options)),
            Format::JsonLines => Box::new(JsonLinesDecoder::new(options)),
        }
    }
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Format, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "csv" | "tsv" => Ok(Format::Csv),
            "jsonl" | "ndjson" | "json" => Ok(Format::JsonLines),
            _ => Err("the formats are csv and jsonl"),
        }
    }
}

pub(crate) fn line_too_long(line: u64) -> Problem {
    let message = format!("the record is longer than {} MiB", MAX_LINE_BYTES >> 20);
    Problem::new(message, "look for a quote that is never closed, or for missing line breaks").at_line(line)
}

pub(crate) fn cut_off(line: u64) -> Problem {
    Problem::new("the last line is cut off", "wait until the log is complete, or remove the line").at_line(line)
}
