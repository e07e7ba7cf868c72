//! Loads the pages of a column chunk one at a time, for the `parquet` crate to decode.
//!
//! Each page is checked against its checksum, decompressed and validated. The numbers in the
//! `match`es are the field ids and enum values of `parquet.thrift`.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parquet::basic::{Encoding, Type as PhysicalType};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::ParquetError;

use super::codec::Codec;
use super::error::ReadError;
use super::footer::ColumnChunk;
use super::schema::Leaf;
use super::thrift::ThriftReader;
use super::{LIST_ENTRY_BYTES, MAX_UNPACKED_BYTES, validate};

/// How much is read beyond a page. It is enough for most headers, so a page takes one read.
const READ_AHEAD_BYTES: usize = 1024;
/// A page may claim to unpack to this size even if its chunk claims less, as some writers get the
/// chunk's size wrong.
const PLAUSIBLE_PAGE_BYTES: u64 = 16 << 20;

const DATA_PAGE: i32 = 0;
const DICTIONARY_PAGE: i32 = 2;
const DATA_PAGE_V2: i32 = 3;
const RLE: i32 = 3;

/// The fields of the headers of all types of page.
#[derive(Default)]
struct PageHeader {
    page_type: i32,
    unpacked_bytes: usize,
    stored_bytes: usize,
    checksum: Option<i32>,
    /// The number of a data page's entries, or of a dictionary's values.
    entries: u32,
    encoding: i32,

    // Only data pages of version 1 have these fields.
    definition_encoding: i32,
    repetition_encoding: i32,

    // Only data pages of version 2 have these fields. Their levels are never compressed.
    nulls: u32,
    rows: u32,
    definition_bytes: u32,
    repetition_bytes: u32,
    is_uncompressed: bool,
}

impl PageHeader {
    fn read(input: &mut ThriftReader) -> Option<PageHeader> {
        let mut header = PageHeader::default();
        input.fields(|input, id| {
            match (id, header.page_type) {
                (1, _) => header.page_type = input.integer()?,
                (2, _) => header.unpacked_bytes = input.integer()?,
                (3, _) => header.stored_bytes = input.integer()?,
                (4, _) => header.checksum = Some(input.integer()?),
                (5, DATA_PAGE) | (7, DICTIONARY_PAGE) | (8, DATA_PAGE_V2) => {
                    input.fields(|input, id| header.read_detail(input, id))?;
                }
                _ => input.skip()?,
            }
            Some(())
        })?;
        Some(header)
    }

    /// Reads a field of the inner header, which depends on the page's type.
    fn read_detail(&mut self, input: &mut ThriftReader, id: i16) -> Option<()> {
        match (self.page_type, id) {
            (_, 1) => self.entries = input.integer()?,
            (DATA_PAGE | DICTIONARY_PAGE, 2) | (DATA_PAGE_V2, 4) => {
                self.encoding = input.integer()?
            }
            (DATA_PAGE, 3) => self.definition_encoding = input.integer()?,
            (DATA_PAGE, 4) => self.repetition_encoding = input.integer()?,
            (DATA_PAGE_V2, 2) => self.nulls = input.integer()?,
            (DATA_PAGE_V2, 3) => self.rows = input.integer()?,
            (DATA_PAGE_V2, 5) => self.definition_bytes = input.integer()?,
            (DATA_PAGE_V2, 6) => self.repetition_bytes = input.integer()?,
            (DATA_PAGE_V2, 7) => self.is_uncompressed = !input.boolean()?,
            _ => input.skip()?,
        }
        Some(())
    }

    /// Returns the size of the levels that come before the compressed part.
    fn level_bytes(&self) -> usize {
        (self.definition_bytes as usize).saturating_add(self.repetition_bytes as usize)
    }
}

/// The pages of one column chunk.
pub(super) struct ChunkPages {
    file: Arc<File>,
    leaf: Leaf,
    chunk: ColumnChunk,
    codec: Codec,
    /// Bytes that have been read from the file, and not yet used.
    buffer: Vec<u8>,
    /// How many of the chunk's bytes have yet to be read into the buffer.
    unread_bytes: u64,
    entries_loaded: u64,
    /// About how much memory the data pages that were loaded for this row block take once they are
    /// decoded. The decoder owns this struct, so the leaf's reader resets it through a clone.
    row_block_bytes: Arc<AtomicUsize>,
}

impl ChunkPages {
    pub fn new(
        file: Arc<File>,
        leaf: &Leaf,
        chunk: ColumnChunk,
        row_block_bytes: Arc<AtomicUsize>,
    ) -> Result<ChunkPages, ReadError> {
        let unsupported = |predicate: &str| ReadError::unsupported_column(&leaf.path, predicate);
        if chunk.is_encrypted {
            return Err(unsupported("is encrypted"));
        }
        if chunk.is_in_another_file {
            return Err(unsupported("is stored in another file"));
        }
        if chunk.physical_type != Some(leaf.physical_type) {
            let predicate = "is not of the type that the schema gives";
            return Err(ReadError::damaged_column(&leaf.path, predicate));
        }
        let codec = Codec::from_code(chunk.codec)
            .map_err(|name| unsupported(&format!("is compressed with {name}")))?;

        let pages = ChunkPages {
            file,
            leaf: leaf.clone(),
            chunk,
            codec,
            buffer: Vec::new(),
            unread_bytes: chunk.stored_bytes,
            entries_loaded: 0,
            row_block_bytes,
        };
        if chunk.start + chunk.stored_bytes > pages.file.metadata()?.len() {
            return Err(pages.cut_short());
        }
        Ok(pages)
    }

    /// Loads the next page that holds anything.
    fn load(&mut self) -> Result<Option<Page>, ReadError> {
        while !self.buffer.is_empty() || self.unread_bytes > 0 {
            let header = self.read_header()?;
            let stored = self.take(header.stored_bytes)?;
            if let Some(stated) = header.checksum
                && stated.cast_unsigned() != crc32fast::hash(&stored)
            {
                let column = self.leaf.path.clone();
                return Err(ReadError::WrongChecksum { column });
            }
            match header.page_type {
                DICTIONARY_PAGE => return self.dictionary_page(&header, stored).map(Some),
                // The decoder would take an empty page for the end of the chunk.
                DATA_PAGE | DATA_PAGE_V2 if header.entries > 0 => {
                    return self.data_page(&header, stored).map(Some);
                }
                _ => {}
            }
        }

        if self.entries_loaded != self.chunk.entries {
            let ColumnChunk { entries, .. } = self.chunk;
            return Err(self.damaged(&format!(
                "has {} values, not {entries}",
                self.entries_loaded
            )));
        }
        Ok(None)
    }

    /// Takes the next page's header. Its size is known only once it is parsed, so the buffer grows
    /// until that succeeds.
    fn read_header(&mut self) -> Result<PageHeader, ReadError> {
        loop {
            let mut input = ThriftReader::new(&self.buffer);
            if let Some(header) = PageHeader::read(&mut input) {
                let header_bytes = self.buffer.len() - input.unread_bytes();
                self.buffer.drain(..header_bytes);
                return Ok(header);
            }
            if self.unread_bytes == 0 || self.buffer.len() as u64 > PLAUSIBLE_PAGE_BYTES {
                return Err(self.cut_short());
            }
            self.read_more(self.buffer.len() * 4)?;
        }
    }

    /// Takes the chunk's next bytes.
    fn take(&mut self, count: usize) -> Result<Vec<u8>, ReadError> {
        let missing = count.saturating_sub(self.buffer.len());
        if missing as u64 > self.unread_bytes {
            return Err(self.cut_short());
        }
        if missing > 0 {
            self.read_more(missing)?;
        }
        let rest = self.buffer.split_off(count);
        Ok(std::mem::replace(&mut self.buffer, rest))
    }

    /// Adds a little more than `count` bytes to the buffer, or else the rest of the chunk.
    fn read_more(&mut self, count: usize) -> Result<(), ReadError> {
        let count = self.unread_bytes.min((count + READ_AHEAD_BYTES) as u64);
        let position = self.chunk.start + self.chunk.stored_bytes - self.unread_bytes;

        // Reading to the end of a vector spares filling it with zeros first.
        self.buffer.reserve_exact(count as usize);
        let mut file = &*self.file;
        file.seek(SeekFrom::Start(position))?;
        if file.take(count).read_to_end(&mut self.buffer)? as u64 != count {
            return Err(self.cut_short());
        }
        self.unread_bytes -= count;
        Ok(())
    }

    /// Decompresses a page, once the sizes in its header are found plausible.
    fn unpack(&self, header: &PageHeader, stored: Vec<u8>) -> Result<Vec<u8>, ReadError> {
        if header.unpacked_bytes > MAX_UNPACKED_BYTES {
            return Err(self.unsupported("has a page of over 1 GiB"));
        }
        let level_bytes = header.level_bytes();
        if level_bytes > stored.len().min(header.unpacked_bytes)
            || header.unpacked_bytes as u64 > self.chunk.unpacked_bytes.max(PLAUSIBLE_PAGE_BYTES)
        {
            return Err(self.cut_short());
        }
        if self.codec == Codec::Uncompressed || header.is_uncompressed {
            if stored.len() != header.unpacked_bytes {
                return Err(self.cut_short());
            }
            return Ok(stored);
        }

        let mut page = vec![0; header.unpacked_bytes];
        let (levels, values) = page.split_at_mut(level_bytes);
        levels.copy_from_slice(&stored[..level_bytes]);
        if !values.is_empty() {
            self.codec
                .decompress(&stored[level_bytes..], values)
                .ok_or_else(|| self.damaged("has a page that cannot be decompressed"))?;
        }
        Ok(page)
    }

    fn dictionary_page(&self, header: &PageHeader, stored: Vec<u8>) -> Result<Page, ReadError> {
        let page = self.unpack(header, stored)?;
        if !validate::dictionary_holds(&page, header.entries as usize, &self.leaf) {
            return Err(self.damaged("has a dictionary that is cut short"));
        }
        Ok(Page::DictionaryPage {
            buf: page.into(),
            num_values: header.entries,
            encoding: self.encoding(header)?,
            is_sorted: false,
        })
    }

    fn data_page(&mut self, header: &PageHeader, stored: Vec<u8>) -> Result<Page, ReadError> {
        self.entries_loaded += u64::from(header.entries);
        if self.entries_loaded > self.chunk.entries {
            return Err(self.damaged(&format!("has more than {} values", self.chunk.entries)));
        }

        let encoding = self.encoding(header)?;
        let mut page = self.unpack(header, stored)?;
        let start = self.start_of_values(header, &page)?;
        let entries = header.entries as usize;
        let values = validate::check_values(&mut page, start, entries, encoding, &self.leaf)
            .ok_or_else(|| self.damaged("has a page whose values cannot be decoded"))?;

        // A few bytes can claim billions of entries, and the decoder would hold a whole row's.
        let mut decoded_bytes = page.len().saturating_add(values.shared_bytes);
        if self.leaf.max_levels.repetition > 0 {
            decoded_bytes = decoded_bytes.max(entries.saturating_mul(LIST_ENTRY_BYTES));
        }
        let row_block_bytes =
            decoded_bytes.saturating_add(self.row_block_bytes.load(Ordering::Relaxed));
        if row_block_bytes > MAX_UNPACKED_BYTES {
            return Err(ReadError::too_dense(&self.leaf.path));
        }
        self.row_block_bytes
            .store(row_block_bytes, Ordering::Relaxed);

        Ok(if header.page_type == DATA_PAGE {
            Page::DataPage {
                buf: page.into(),
                num_values: header.entries,
                encoding: values.encoding,
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                statistics: None,
            }
        } else {
            Page::DataPageV2 {
                buf: page.into(),
                num_values: header.entries,
                encoding: values.encoding,
                num_nulls: header.nulls,
                num_rows: header.rows,
                def_levels_byte_len: header.definition_bytes,
                rep_levels_byte_len: header.repetition_bytes,
                is_compressed: false,
                statistics: None,
            }
        })
    }

    /// Returns where an unpacked data page's levels end.
    fn start_of_values(&self, header: &PageHeader, page: &[u8]) -> Result<usize, ReadError> {
        if header.page_type == DATA_PAGE_V2 {
            return Ok(header.level_bytes());
        }
        let mut rest = page;
        for (max_level, encoding) in [
            (self.leaf.max_levels.repetition, header.repetition_encoding),
            (self.leaf.max_levels.definition, header.definition_encoding),
        ] {
            if max_level == 0 {
                continue;
            }
            if encoding != RLE {
                return Err(self.unsupported("has levels in an encoding other than RLE"));
            }
            rest = validate::skip_counted(rest)
                .ok_or_else(|| self.damaged("has a page whose levels are cut short"))?;
        }
        Ok(page.len() - rest.len())
    }

    fn encoding(&self, header: &PageHeader) -> Result<Encoding, ReadError> {
        match header.encoding {
            0 => Ok(Encoding::PLAIN),
            2 | 8 => Ok(Encoding::RLE_DICTIONARY),
            RLE => Ok(Encoding::RLE),
            5 => Ok(Encoding::DELTA_BINARY_PACKED),
            6 => Ok(Encoding::DELTA_LENGTH_BYTE_ARRAY),
            7 => Ok(Encoding::DELTA_BYTE_ARRAY),
            9 if self.leaf.physical_type == PhysicalType::FIXED_LEN_BYTE_ARRAY => Err(self
                .unsupported("has the encoding BYTE_STREAM_SPLIT on FLOAT16, decimals or bytes")),
            9 => Ok(Encoding::BYTE_STREAM_SPLIT),
            number @ 10.. => {
                Err(self.unsupported(&format!("has the newer encoding number {number}")))
            }
            _ => Err(self.damaged("has a page with no valid encoding")),
        }
    }

    /// Returns the error for a size that disagrees with the bytes that are there.
    fn cut_short(&self) -> ReadError {
        ReadError::Damaged(format!(
            "the pages of the column `{}` do not fit its size",
            self.leaf.path
        ))
    }

    fn damaged(&self, predicate: &str) -> ReadError {
        ReadError::damaged_column(&self.leaf.path, predicate)
    }

    fn unsupported(&self, predicate: &str) -> ReadError {
        ReadError::unsupported_column(&self.leaf.path, predicate)
    }
}

impl PageReader for ChunkPages {
    fn get_next_page(&mut self) -> Result<Option<Page>, ParquetError> {
        self.load()
            .map_err(|error| ParquetError::External(Box::new(error)))
    }

    /// A row may go on in the next page, so only the last page is sure to end with a row.
    fn at_record_boundary(&mut self) -> Result<bool, ParquetError> {
        Ok(self.entries_loaded == self.chunk.entries)
    }

    // The decoder calls the other two methods only to skip rows, which it is never asked to do.

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>, ParquetError> {
        Err(ParquetError::NYI("peeking at a page".to_owned()))
    }

    fn skip_next_page(&mut self) -> Result<(), ParquetError> {
        Err(ParquetError::NYI("skipping a page".to_owned()))
    }
}

impl Iterator for ChunkPages {
    type Item = Result<Page, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
