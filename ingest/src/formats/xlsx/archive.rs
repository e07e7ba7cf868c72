//! Checks a workbook's ZIP archive before calamine opens it.
//!
//! calamine has no limits on what it unpacks. It also stops reading a sheet at its last cell, and so
//! never reaches the checksum that would show a damaged value.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use flate2::bufread::DeflateDecoder;

use super::damaged;
use crate::model::InputError;
use crate::model::error::excerpt;
use crate::parse::bytes::Bytes;

/// The most bytes in the list of an archive's parts.
const MAX_DIRECTORY_BYTES: u64 = 16 << 20;
/// How many times as large as the file its parts may be, beyond [`FREE_BYTES`]. Sheets shrink to
/// about a tenth.
const MAX_EXPANSION: u64 = 200;
const FREE_BYTES: u64 = 64 << 20;
/// The limit on each of the parts that are held in memory: the shared strings and the styles.
const MAX_HELD_PART_BYTES: u64 = 256 << 20;
/// The most bytes of XML between two tags.
const MAX_NODE_BYTES: usize = 16 << 20;

/// The record that ends an archive lies within this many bytes of its end.
const TAIL_BYTES: u64 = 66_000;
/// How Office's older files start, and also its encrypted ones.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";
const STORED: u16 = 0;
const DEFLATED: u16 = 8;
const SAVE_AS_XLSX: &str = "save it as `.xlsx` or as CSV";

/// A file in the archive.
struct Part {
    /// Its path, in lower case.
    name: String,
    is_encrypted: bool,
    method: u16,
    checksum: u32,
    size: u64,
    packed_size: u64,
    /// Where its local header is.
    offset: u64,
}

/// Fails unless the file is a whole `.xlsx` workbook within the limits. Returns its length.
pub(super) fn verify(file: &File) -> Result<u64, InputError> {
    let length = file.metadata().map_err(|error| damaged(&error))?.len();
    let start = read_range(file, 0, 4)?;
    if start == COMPOUND_FILE {
        return Err(InputError::new(
            "this is an `.xls` workbook, or one with a password",
            format!("{SAVE_AS_XLSX}, without a password"),
        ));
    } else if !start.starts_with(b"PK") {
        return Err(InputError::new(
            "this is no workbook",
            "name its format with --input-format",
        ));
    }

    let parts = directory(file, length)?;
    refuse_other_archives(&parts)?;
    let total = parts.iter().fold(0, |total, part| {
        part.size.max(part.packed_size).saturating_add(total)
    });
    if total
        > length
            .saturating_mul(MAX_EXPANSION)
            .saturating_add(FREE_BYTES)
    {
        return Err(InputError::new(
            format!("the workbook unpacks to over {MAX_EXPANSION} times its size"),
            "if it is real, save the sheet as CSV",
        ));
    }
    let mut buffer = vec![0; 64 << 10];
    for part in &parts {
        let is_held = part.name.ends_with("sharedstrings.xml") || part.name.ends_with("styles.xml");
        if is_held && part.size > MAX_HELD_PART_BYTES {
            let limit = MAX_HELD_PART_BYTES >> 20;
            return Err(InputError::new(
                format!("the workbook's texts or styles take more than {limit} MiB"),
                "save the sheet as CSV",
            ));
        }
        let name = || excerpt(part.name.as_bytes());
        (part.verify(file, &mut buffer))
            .map_err(|error| damaged(&format_args!("in {}, {error}", name())))?;
    }
    Ok(length)
}

fn refuse_other_archives(parts: &[Part]) -> Result<(), InputError> {
    let has = |ending: &str| parts.iter().any(|part| part.name.ends_with(ending));
    let is_workbook = |part: &Part| {
        let file_name = part.name.rsplit(['/', '\\']).next().unwrap_or_default();
        file_name.starts_with("workbook") && file_name.ends_with(".xml")
    };
    let (what, remedy) = if has("workbook.bin") {
        ("an `.xlsb` workbook", SAVE_AS_XLSX)
    } else if has("mimetype") && has("content.xml") {
        ("an OpenDocument file, such as `.ods`", SAVE_AS_XLSX)
    } else if !parts.iter().any(is_workbook) {
        ("a ZIP archive, and no workbook", "unpack it")
    } else {
        return Ok(());
    };
    Err(InputError::new(format!("this is {what}"), remedy))
}

/// Reads up to `length` bytes.
fn read_range(mut file: &File, offset: u64, length: u64) -> Result<Vec<u8>, InputError> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))
        .and_then(|_| file.take(length).read_to_end(&mut bytes))
        .map_err(|error| damaged(&error))?;
    Ok(bytes)
}

/// Reads the list of parts, which is at the end of the archive.
fn directory(file: &File, length: u64) -> Result<Vec<Part>, InputError> {
    let tail = read_range(file, length.saturating_sub(TAIL_BYTES), TAIL_BYTES)?;
    let range = find_directory(&tail).ok_or_else(|| {
        InputError::new("this ZIP archive or workbook is cut short", "restore it")
    })?;
    if range.end - range.start > MAX_DIRECTORY_BYTES {
        let limit = MAX_DIRECTORY_BYTES >> 20;
        return Err(InputError::new(
            format!("this is a ZIP archive whose list of files takes more than {limit} MiB"),
            "unpack it",
        ));
    }
    let bytes = read_range(file, range.start, range.end - range.start)?;
    let mut bytes = Bytes(&bytes);
    let mut parts = Vec::new();
    while !bytes.0.is_empty() {
        let part = Part::parse(&mut bytes);
        parts.push(part.ok_or_else(|| damaged(&"its list of parts cannot be read"))?);
    }
    Ok(parts)
}

fn find_directory(tail: &[u8]) -> Option<std::ops::Range<u64>> {
    let end = memchr::memmem::rfind(tail, b"PK\x05\x06")?;
    let mut fields = Bytes(tail.get(end + 12..)?);
    let mut size = u64::from(fields.u32()?);
    let mut offset = u64::from(fields.u32()?);
    if [size, offset].contains(&u64::from(u32::MAX)) {
        let wide_end = memchr::memmem::rfind(&tail[..end], b"PK\x06\x06")?;
        let mut fields = Bytes(tail.get(wide_end + 40..)?);
        size = fields.u64()?;
        offset = fields.u64()?;
    }
    Some(offset..offset.checked_add(size)?)
}

impl Part {
    fn parse(bytes: &mut Bytes) -> Option<Part> {
        bytes
            .take(8)
            .filter(|start| start.starts_with(b"PK\x01\x02"))?;
        let is_encrypted = bytes.u16()? & 1 != 0;
        let method = bytes.u16()?;
        bytes.take(4)?;
        let checksum = bytes.u32()?;
        let packed_size = bytes.u32()?;
        let size = bytes.u32()?;
        let lengths = [bytes.u16()?, bytes.u16()?, bytes.u16()?];
        bytes.take(8)?;
        let offset = bytes.u32()?;
        let [name, extras, _comment] = lengths.map(|length| bytes.take(length.into()));

        // A field that is all ones has its value in the ZIP64 extension.
        let mut wide = wide_fields(Bytes(extras?)).unwrap_or(Bytes(&[]));
        let mut widen = |field: u32| match field {
            u32::MAX => wide.u64(),
            field => Some(field.into()),
        };
        Some(Part {
            name: String::from_utf8_lossy(name?).to_lowercase(),
            is_encrypted,
            method,
            checksum,
            size: widen(size)?,
            packed_size: widen(packed_size)?,
            offset: widen(offset)?,
        })
    }

    /// Unpacks the part, and fails unless it has its stated size and checksum.
    fn verify(&self, mut file: &File, buffer: &mut [u8]) -> io::Result<()> {
        let mut header = [0; 30];
        file.seek(SeekFrom::Start(self.offset))?;
        file.read_exact(&mut header)?;
        let length_at = |at: usize| i64::from(u16::from_le_bytes([header[at], header[at + 1]]));
        file.seek_relative(length_at(26) + length_at(28))?;
        let packed = BufReader::with_capacity(buffer.len(), file.take(self.packed_size));
        let unpacked: Box<dyn Read> = match self.method {
            _ if self.is_encrypted => return Err(io::Error::other("the bytes are encrypted")),
            STORED => Box::new(packed),
            DEFLATED => Box::new(DeflateDecoder::new(packed)),
            method => {
                return Err(io::Error::other(format!(
                    "compression {method} is not read"
                )));
            }
        };

        let mut unpacked = unpacked.take(self.size.saturating_add(1));
        let is_xml = self.name.ends_with(".xml") || self.name.ends_with(".rels");
        let mut checksum = crc32fast::Hasher::new();
        let mut node_bytes = 0;
        loop {
            let count = unpacked.read(buffer)?;
            if count == 0 {
                break;
            }
            checksum.update(&buffer[..count]);
            let last_tag = memchr::memrchr(b'<', &buffer[..count]);
            node_bytes = last_tag.map_or(node_bytes + count, |tag| count - tag);
            if is_xml && node_bytes > MAX_NODE_BYTES {
                let limit = MAX_NODE_BYTES >> 20;
                return Err(io::Error::other(format!(
                    "a text is longer than {limit} MiB"
                )));
            }
        }
        if unpacked.limit() != 1 || checksum.finalize() != self.checksum {
            return Err(io::Error::other("the bytes do not match their checksum"));
        }
        Ok(())
    }
}

/// Finds the ZIP64 extension among a part's extra fields.
fn wide_fields(mut extras: Bytes) -> Option<Bytes> {
    loop {
        let id = extras.u16()?;
        let length = extras.u16()?;
        let body = extras.take(length.into())?;
        if id == 1 {
            return Some(Bytes(body));
        }
    }
}
