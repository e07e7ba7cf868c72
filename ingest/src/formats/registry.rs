//! The table of formats. Detection, help texts, error messages and folder walks all read it.

use super::csv::CsvDecoder;
use super::json::JsonDecoder;
use super::mcap::{self, McapDecoder};
use super::seekable::SeekableFile;
use super::sequence::SequenceDecoder;
use super::text::{self, Preset, TextDecoder};
use super::ulog::{self, UlogDecoder};
use super::{bag, can, ccsds, dataflash, json, mat, sequence, tlog};
use crate::model::{Batch, Catalog, Decoder, InputError, Source};
use crate::order::Reordered;
use crate::parse::{Format, InputOptions, SideFile, SideFileKind};

/// Every format, in the order in which messages list them and signatures are tried.
pub(super) static FORMATS: &[Entry] = &[
    Entry {
        names: &["csv", "tsv"],
        extensions: &[".csv", ".tsv"],
        // Text that no other format claims is taken for a table.
        signatures: &[],
        reader: Reader::Text(|options| in_time_order(CsvDecoder::new(options), options)),
    },
    Entry {
        names: &["jsonl", "ndjson", "json"],
        extensions: &[".jsonl", ".ndjson", ".json"],
        signatures: &[Signature::FirstLines(json::starts_json_records)],
        reader: Reader::Text(|options| in_time_order(JsonDecoder::new(options), options)),
    },
    Entry {
        names: &["ulog", "ulg"],
        extensions: &[".ulg", ".ulog"],
        signatures: &[Signature::Magic(ulog::MAGIC)],
        reader: Reader::Binary(|options| Box::new(UlogDecoder::new(options))),
    },
    Entry {
        names: &["mcap"],
        extensions: &[".mcap"],
        signatures: &[Signature::Magic(mcap::MAGIC)],
        reader: Reader::Binary(|options| Box::new(McapDecoder::new(options))),
    },
    Entry {
        names: &["parquet", "parq", "pq"],
        extensions: &[
            ".parquet",
            ".parq",
            ".pq",
            ".parquet.gzip",
            ".parquet.snappy",
        ],
        signatures: &[
            Signature::Magic(b"PAR1\x15"),
            // An encrypted file starts as a CSV header such as `PARENT` does, but a length follows.
            Signature::BinaryMagic(b"PARE"),
        ],
        reader: Reader::Seekable(SeekableFormat {
            title: "Parquet",
            #[cfg(feature = "parquet")]
            open: Ok(super::parquet::open),
            #[cfg(not(feature = "parquet"))]
            open: Err(MissingFeature("parquet")),
        }),
    },
    Entry {
        names: &["mdf", "mf4"],
        extensions: &[".mf4"],
        signatures: &[Signature::Magic(b"MDF     "), Signature::Magic(b"UnFinMF ")],
        reader: Reader::Seekable(SeekableFormat {
            title: "MDF",
            open: Ok(super::mdf::open),
        }),
    },
    Entry {
        names: &["asc"],
        extensions: &[],
        signatures: &[Signature::FirstLines(can::starts_asc)],
        reader: Reader::Text(|options| or_refusal(can::asc_decoder(options))),
    },
    Entry {
        names: &["blf"],
        extensions: &[".blf"],
        signatures: &[Signature::BinaryMagic(b"LOGG")],
        reader: Reader::Binary(|options| or_refusal(can::blf_decoder(options))),
    },
    Entry {
        names: &["candump"],
        extensions: &[".candump"],
        signatures: &[Signature::FirstLines(can::starts_candump)],
        reader: Reader::Text(|options| or_refusal(can::candump_decoder(options))),
    },
    Entry {
        names: &["trc"],
        extensions: &[],
        signatures: &[Signature::FirstLines(can::starts_trc)],
        reader: Reader::Text(|options| or_refusal(can::trc_decoder(options))),
    },
    Entry {
        names: &["dataflash"],
        extensions: &[],
        signatures: &[Signature::Magic(b"\xa3\x95\x80")],
        reader: Reader::Binary(|options| or_refusal(dataflash::binary_decoder(options))),
    },
    Entry {
        names: &["dataflash-text"],
        extensions: &[],
        signatures: &[Signature::FirstLines(dataflash::starts_text)],
        reader: Reader::Text(|options| or_refusal(dataflash::text_decoder(options))),
    },
    Entry {
        names: &["tlog"],
        extensions: &[".tlog"],
        signatures: &[Signature::FirstBytes(tlog::starts_tlog)],
        reader: Reader::Binary(|options| or_refusal(tlog::decoder(options))),
    },
    Entry {
        names: &["bag"],
        extensions: &[".bag", ".bag.active"],
        signatures: &[Signature::Magic(b"#ROSBAG ")],
        reader: Reader::Binary(|options| or_refusal(bag::decoder(options))),
    },
    Entry {
        names: &["db3"],
        extensions: &[".db3"],
        signatures: &[Signature::Magic(b"SQLite f")],
        reader: Reader::Seekable(SeekableFormat {
            title: "a ROS 2 bag in SQLite",
            #[cfg(feature = "sqlite")]
            open: Ok(super::db3::open),
            #[cfg(not(feature = "sqlite"))]
            open: Err(MissingFeature("sqlite")),
        }),
    },
    Entry {
        names: &["ccsds"],
        extensions: &[".ccsds", ".pkts"],
        signatures: &[Signature::FirstBytes(ccsds::starts_packets)],
        reader: Reader::Binary(|options| or_refusal(ccsds::decoder(options))),
    },
    Entry {
        names: &["tdms"],
        extensions: &[".tdms"],
        signatures: &[
            Signature::BinaryMagic(b"TDSm"),
            // This starts an index, which the reader tells from the data.
            Signature::BinaryMagic(b"TDSh"),
        ],
        reader: Reader::Seekable(SeekableFormat {
            title: "TDMS",
            open: Ok(super::tdms::open),
        }),
    },
    Entry {
        names: &["xlsx"],
        extensions: &[".xlsx", ".xlsm"],
        signatures: &[
            Signature::Magic(b"PK\x03\x04"),
            // This starts an older or an encrypted workbook, which the reader refuses by name.
            Signature::Magic(b"\xd0\xcf\x11\xe0"),
        ],
        reader: Reader::Seekable(SeekableFormat {
            title: "a workbook",
            #[cfg(feature = "excel")]
            open: Ok(super::xlsx::open),
            #[cfg(not(feature = "excel"))]
            open: Err(MissingFeature("excel")),
        }),
    },
    Entry {
        names: &["mat"],
        extensions: &[".mat"],
        signatures: &[Signature::FirstBytes(mat::starts_mat)],
        reader: Reader::Seekable(SeekableFormat {
            title: "a MAT file",
            open: Ok(super::mat::open),
        }),
    },
    Entry {
        names: &["sasf"],
        extensions: &[".sasf"],
        signatures: &[Signature::FirstLines(sequence::starts_sasf)],
        reader: Reader::Text(|options| Box::new(SequenceDecoder::sasf(options))),
    },
    Entry {
        names: &["seqjson"],
        extensions: &[".seq.json", ".seqjson", ".json"],
        signatures: &[Signature::FirstLines(sequence::starts_seq_json)],
        reader: Reader::Text(|options| Box::new(SequenceDecoder::seq_json(options))),
    },
    Entry::preset(&["ros2"]),
    Entry::preset(&["fprime-console"]),
    Entry::preset(&["fprime-event"]),
    Entry::preset(&["fprime-channel"]),
    Entry::preset(&["fprime-command"]),
    Entry::preset(&["cfs"]),
    Entry::preset(&["syslog"]),
];

/// Formats that people will try, but that have no reader.
pub(super) static UNSUPPORTED: &[Unsupported] = &[Unsupported {
    magic: b"ULogEnc",
    description: "an encrypted ULog",
    remedy: "decrypt it first",
}];

/// One format's row in [`FORMATS`].
pub(super) struct Entry {
    /// What `--input-format` accepts. The first is the name that messages list.
    pub names: &'static [&'static str],
    /// How the names of its files end, in lower case, with the usual one first. The longest match
    /// wins. If several formats share it, their signatures decide, and the first is the default.
    pub extensions: &'static [&'static str],
    /// The ways to know it by content. One match is enough.
    pub signatures: &'static [Signature],
    pub reader: Reader,
}

/// A way to know a format by content.
pub(super) enum Signature {
    /// The input starts with these bytes, of which there are at most eight. This overrules the
    /// file's name.
    Magic(&'static [u8]),
    /// As [`Signature::Magic`], but only if the start of the input is not plain text.
    BinaryMagic(&'static [u8]),
    /// A test of the first eight bytes, or of all if there are fewer. This too overrules the name.
    FirstBytes(fn(&[u8]) -> bool),
    /// A test of the text so far, for when the file's name does not settle the format. Its second
    /// argument is true at the end of the input. It returns `None` if it needs more bytes.
    FirstLines(fn(&[u8], bool) -> Option<bool>),
}

/// How a format is read.
pub(super) enum Reader {
    /// A stream of text, which is transcoded to UTF-8 for its decoder.
    Text(NewDecoder),
    /// A stream of text, whose lines are matched by the preset that has the format's name.
    Preset,
    /// A stream of bytes.
    Binary(NewDecoder),
    /// A file that needs random access.
    Seekable(SeekableFormat),
}

type NewDecoder = fn(&InputOptions) -> Box<dyn Decoder>;

/// A function that opens a seekable format. The caller adds the input's name to an error.
type OpenSeekable = fn(SeekableFile, &InputOptions) -> Result<Box<dyn Source>, InputError>;

/// How to open a format that needs random access.
pub(crate) struct SeekableFormat {
    /// What a sentence calls the format.
    pub title: &'static str,
    open: Result<OpenSeekable, MissingFeature>,
}

/// The Cargo feature that has a format's reader, in a build without it.
#[derive(Clone, Copy)]
struct MissingFeature(&'static str);

/// A format that is recognised only to tell the user what to do with it.
pub(super) struct Unsupported {
    pub magic: &'static [u8],
    pub description: &'static str,
    pub remedy: &'static str,
}

impl Entry {
    const fn preset(names: &'static [&'static str]) -> Entry {
        Entry {
            names,
            extensions: &[],
            signatures: &[],
            reader: Reader::Preset,
        }
    }

    pub fn format(&self) -> Format {
        Format::from_main_name(self.names[0])
    }
}

impl SeekableFormat {
    /// Returns the function that opens it, or an error that names the feature which it needs.
    pub fn opener(&self) -> Result<OpenSeekable, InputError> {
        self.open.map_err(|MissingFeature(feature)| {
            InputError::new(
                format!("this is {}", self.title),
                format!("that needs a build with the `{feature}` feature, which is on by default"),
            )
        })
    }
}

impl Format {
    pub(super) fn entry(self) -> &'static Entry {
        let entry = FORMATS.iter().find(|entry| entry.format() == self);
        entry.expect("every format has a row")
    }

    /// Returns a new decoder, or `None` if the format cannot be read as a stream.
    pub fn decoder(self, options: &InputOptions) -> Option<Box<dyn Decoder>> {
        match self.entry().reader {
            Reader::Text(new) | Reader::Binary(new) => Some(new(options)),
            Reader::Preset => Some(text_decoder(Some(Preset::named(self.name())?), options)),
            Reader::Seekable(_) => None,
        }
    }

    /// Returns true if it is read as a stream of bytes that are not text.
    pub fn is_binary_stream(self) -> bool {
        matches!(self.entry().reader, Reader::Binary(_))
    }

    /// Returns true if it is the text log of a known console.
    pub fn is_preset(self) -> bool {
        matches!(self.entry().reader, Reader::Preset)
    }
}

impl SideFile {
    /// Returns the paths of the files that this one includes, from its own folder.
    pub fn includes(&self) -> Vec<String> {
        match self.kind {
            SideFileKind::Dialect => tlog::dialect_includes(&self.bytes),
            SideFileKind::Dbc | SideFileKind::Xtce | SideFileKind::Msg => Vec::new(),
        }
    }
}

/// Returns a decoder of lines, which tries the options' patterns and then the preset's.
pub(super) fn text_decoder(preset: Option<Preset>, options: &InputOptions) -> Box<dyn Decoder> {
    let options = InputOptions {
        max_lateness: options.max_lateness.or(Some(text::LATENESS)),
        ..options.clone()
    };
    in_time_order(TextDecoder::new(preset, &options), &options)
}

/// Returns the decoder, or else one that gives the reason why it could not be made.
fn or_refusal(decoder: Result<Box<dyn Decoder>, InputError>) -> Box<dyn Decoder> {
    decoder.unwrap_or_else(|error| Box::new(Refusal(error)))
}

struct Refusal(InputError);

impl Decoder for Refusal {
    fn decode(
        &mut self,
        _: &[u8],
        _: bool,
        _: &mut Catalog,
        _: &mut Batch,
    ) -> Result<usize, InputError> {
        Err(self.0.clone())
    }
}

/// Sorts the decoder's records, if the options allow any to be late.
pub(super) fn in_time_order(
    decoder: impl Decoder + 'static,
    options: &InputOptions,
) -> Box<dyn Decoder> {
    match options.max_lateness {
        Some(lateness @ 1..) => Box::new(Reordered::new(Box::new(decoder), lateness)),
        _ => Box::new(decoder),
    }
}
