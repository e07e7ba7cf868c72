//! Parses a segment's lead-in, and the metadata that follows it.

use super::properties::Property;
use super::types::{self, DataType, Timestamps};
use crate::model::{InputError, Values};
use crate::parse::bytes::Bytes;

pub(super) const LEAD_IN_BYTES: usize = 28;
/// The most raw inputs that one DAQmx channel may have.
const MAX_SCALERS: u32 = 64;
/// The most raw buffers that a DAQmx task may have.
const MAX_BUFFERS: u32 = 1024;
/// Only so much of a property's text is kept.
const MAX_PROPERTY_BYTES: usize = 256;

/// The bits of a lead-in's table of contents.
const HAS_METADATA: u32 = 1 << 1;
const HAS_NEW_LIST: u32 = 1 << 2;
const IS_INTERLEAVED: u32 = 1 << 5;
const IS_BIG_ENDIAN: u32 = 1 << 6;

/// What stands in place of an index's length.
const NO_DATA: u32 = u32::MAX;
const SAME_AS_BEFORE: u32 = 0;
const FORMAT_CHANGING_SCALERS: u32 = 0x1269;
/// DAQmx writes the first of these, and NI's description of the format has the second.
const DIGITAL_LINE_SCALERS: [u32; 2] = [0x126a, 0x1369];

/// The fixed start of a segment.
#[derive(Clone, Copy)]
pub(super) struct LeadIn {
    pub contents: Contents,
    /// How many bytes of the segment follow. It is all ones until the writer has finished them.
    pub length: u64,
    pub metadata_length: u64,
}

/// A lead-in's table of contents.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Contents(u32);

/// What a segment says of an object's values.
pub(super) enum IndexEntry {
    NoData,
    SameAsBefore,
    New(Index),
}

/// What each chunk has of a channel.
#[derive(Clone, PartialEq)]
pub(super) struct Index {
    pub count: u64,
    pub storage: Storage,
}

#[derive(Clone, PartialEq)]
pub(super) enum Storage {
    Plain(DataType),
    /// The offsets at which the texts end, and then the texts, take this many bytes in all.
    Texts(u64),
    Daqmx {
        scalers: Vec<Scaler>,
        /// The bytes in a row of each raw buffer.
        widths: Vec<u32>,
        /// Whether the channel has no type of its own, so that only its scales give it a meaning.
        is_raw: bool,
    },
}

/// Where one raw input of a DAQmx channel lies.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Scaler {
    /// The number by which the channel's scales refer to it.
    pub id: u32,
    pub data_type: DataType,
    pub buffer: u32,
    /// Its first byte in a row of that buffer.
    pub offset: u32,
}

/// A cursor over a segment's metadata.
pub(super) struct Metadata<'a> {
    bytes: Bytes<'a>,
    is_big_endian: bool,
}

pub(super) fn damaged(what: &str) -> InputError {
    InputError::new(what, "the file is damaged there")
}

impl Contents {
    pub fn has_metadata(self) -> bool {
        self.0 & HAS_METADATA != 0
    }

    /// Returns true if the metadata replaces the list of channels. Otherwise it adds to it.
    pub fn has_new_list(self) -> bool {
        self.0 & HAS_NEW_LIST != 0
    }

    pub fn is_interleaved(self) -> bool {
        self.0 & IS_INTERLEAVED != 0
    }

    pub fn is_big_endian(self) -> bool {
        self.0 & IS_BIG_ENDIAN != 0
    }
}

impl LeadIn {
    pub fn parse(bytes: &[u8; LEAD_IN_BYTES]) -> Result<LeadIn, InputError> {
        let mut fields = Metadata::new(bytes, Contents::default());
        if fields.take(4)? != b"TDSm" {
            return Err(damaged("no TDMS segment starts where one should"));
        }
        // The table of contents is little-endian in every file.
        let contents = Contents(fields.u32()?);
        fields.is_big_endian = contents.is_big_endian();
        let version = fields.u32()?;
        if !matches!(version, 4712 | 4713) {
            return Err(InputError::new(
                format!("a segment has the unknown version {version}"),
                "only TDMS 1.0 and 2.0 are read",
            ));
        }
        let lead_in = LeadIn {
            contents,
            length: fields.u64()?,
            metadata_length: fields.u64()?,
        };
        if lead_in.metadata_length > lead_in.length {
            return Err(damaged("a segment is shorter than its metadata"));
        }
        Ok(lead_in)
    }
}

impl<'a> Metadata<'a> {
    pub fn new(bytes: &'a [u8], contents: Contents) -> Metadata<'a> {
        Metadata {
            bytes: Bytes(bytes),
            is_big_endian: contents.is_big_endian(),
        }
    }

    #[inline]
    fn take(&mut self, count: usize) -> Result<&'a [u8], InputError> {
        let taken = self.bytes.take(count);
        taken.ok_or_else(|| damaged("a segment's metadata ends too soon"))
    }

    /// Reads one value's bytes, and puts them in little-endian order.
    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], InputError> {
        let mut raw = [0; N];
        raw.copy_from_slice(self.take(N)?);
        if self.is_big_endian {
            raw.reverse();
        }
        Ok(raw)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32, InputError> {
        self.array().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Result<u64, InputError> {
        self.array().map(u64::from_le_bytes)
    }

    /// Reads a path, a property's name or a text.
    pub fn string(&mut self) -> Result<&'a [u8], InputError> {
        let length = self.u32()?;
        self.take(length as usize)
    }

    pub fn index(&mut self) -> Result<IndexEntry, InputError> {
        let kind = match self.u32()? {
            NO_DATA => return Ok(IndexEntry::NoData),
            SAME_AS_BEFORE => return Ok(IndexEntry::SameAsBefore),
            kind => kind,
        };
        let code = self.u32()?;
        if self.u32()? != 1 {
            return Err(damaged("a channel's dimension is not 1"));
        }
        let count = self.u64()?;
        let is_digital = DIGITAL_LINE_SCALERS.contains(&kind);
        let storage = match DataType::from_code(code) {
            _ if is_digital || kind == FORMAT_CHANGING_SCALERS => Storage::Daqmx {
                scalers: self.list(MAX_SCALERS, "scalers", |own| own.scaler(is_digital))?,
                widths: self.list(MAX_BUFFERS, "raw buffers", Metadata::u32)?,
                is_raw: code == u32::MAX && !is_digital,
            },
            DataType::Text => Storage::Texts(self.u64()?),
            data_type @ DataType::Unknown(_) => {
                // Its index may have more than the 20 bytes that all have.
                self.take((kind as usize).saturating_sub(20))?;
                Storage::Plain(data_type)
            }
            data_type => Storage::Plain(data_type),
        };
        Ok(IndexEntry::New(Index { count, storage }))
    }

    fn list<T>(
        &mut self,
        limit: u32,
        noun: &str,
        read: impl Fn(&mut Self) -> Result<T, InputError>,
    ) -> Result<Vec<T>, InputError> {
        let count = self.u32()?;
        if !(1..=limit).contains(&count) {
            let message = format!("a DAQmx channel has {count} {noun}, and may have 1 to {limit}");
            return Err(damaged(&message));
        }
        (0..count).map(|_| read(self)).collect()
    }

    fn scaler(&mut self, is_digital: bool) -> Result<Scaler, InputError> {
        let mut data_type = DataType::from_daqmx_code(self.u32()?);
        let buffer = self.u32()?;
        let mut offset = self.u32()?;
        // The bitmap of the sample's format says nothing that is needed.
        self.take(if is_digital { 1 } else { 4 })?;
        if is_digital && let Some(size) = data_type.size() {
            // The offset counts bits, and the line is in the lowest byte of the word there.
            let lowest = if self.is_big_endian { size - 1 } else { 0 };
            data_type = DataType::Line((offset % 8) as u8);
            offset = offset / 8 + lowest as u32;
        }
        Ok(Scaler {
            id: self.u32()?,
            data_type,
            buffer,
            offset,
        })
    }

    /// Reads a property's type and value. Returns the value only if it is wanted.
    pub fn property(&mut self, is_wanted: bool) -> Result<Option<Property>, InputError> {
        let data_type = DataType::from_code(self.u32()?);
        let bytes = match (data_type, data_type.size()) {
            (DataType::Text, _) => self.string()?,
            (DataType::Void, _) => return Ok(None),
            (_, Some(size)) => self.take(size)?,
            (_, None) => {
                let kind = data_type.unreadable_kind().unwrap_or_default();
                let message = format!("a property holds {kind}, which cannot be read");
                return Err(InputError::new(message, "write it as a number or as text"));
            }
        };
        if !is_wanted {
            return Ok(None);
        } else if data_type == DataType::Text {
            let kept = &bytes[..bytes.len().min(MAX_PROPERTY_BYTES)];
            return Ok(Some(Property::Text(types::text(kept))));
        }

        let mut raw = [0; 16];
        let value = &mut raw[..bytes.len()];
        value.copy_from_slice(bytes);
        if self.is_big_endian {
            value.reverse();
        }
        if data_type == DataType::Timestamp {
            return Ok(Some(Property::Timestamp(types::timestamp(raw))));
        }
        let mut values = Values::default();
        data_type.decode(value, Timestamps::Seconds, &mut values);
        let number = (values.count() == 1).then(|| values.get(0).to_f64());
        Ok(number.flatten().map(Property::Number))
    }
}

/// Splits a path such as `/'Rig'/'Driver''s seat'` into its names. The file's own path, `/`, has
/// none.
pub(super) fn split_path(path: &[u8]) -> Option<Vec<String>> {
    let path = types::text(path);
    let mut names = Vec::new();
    let mut rest = if path == "/" { "" } else { path.as_str() };
    while !rest.is_empty() {
        rest = rest.strip_prefix("/'")?;
        let mut name = String::new();
        loop {
            let (part, after) = rest.split_once('\'')?;
            name.push_str(part);
            rest = after;
            let Some(after) = rest.strip_prefix('\'') else {
                break;
            };
            name.push('\'');
            rest = after;
        }
        names.push(name);
    }
    Some(names)
}
