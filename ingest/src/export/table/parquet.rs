//! Writes a run's table as Parquet, with a row group for each block.

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, LogicalType, Repetition, Type as PhysicalType, ZstdLevel};
use parquet::column::writer::{
    ColumnCloseResult, ColumnWriter, get_column_writer, get_typed_column_writer_mut,
};
use parquet::data_type::{BoolType, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::{WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, Type};
use rayon::prelude::*;

use super::{Content, RunTable, TableColumn, TypedCells, TypedValues};
use crate::formats::Storage;
use crate::formats::parquet::TAIL_BYTES;

const ZSTD_LEVEL: i32 = 1;
/// Integers get a dictionary if they lie within a range of this size.
const DICTIONARY_RANGE: u64 = 1 << 15;

impl RunTable {
    /// Writes the finished table as one file.
    pub fn write_parquet(self, out: &mut dyn Write) -> io::Result<()> {
        let columns = self.columns();
        // The crate's writer must be `Send`, so it writes to memory, which is emptied as it goes.
        let mut file = self.start_file(&columns)?;
        let descriptors = file.schema_descr().columns().to_vec();
        let properties = Arc::clone(file.properties());
        self.each_block(|rows, cells_of| {
            let chunks = descriptors
                .par_iter()
                .enumerate()
                .map(|(column, descriptor)| {
                    encode(descriptor, &properties, rows, cells_of(column))
                });
            let mut group = file.next_row_group()?;
            for chunk in chunks.collect::<Vec<_>>() {
                let (pages, summary) = chunk?;
                group.append_column(&pages, summary)?;
            }
            group.close()?;
            file.flush()?;
            out.write_all(file.inner())?;
            file.inner_mut().clear();
            Ok(())
        })?;
        let mut end = file.into_inner()?;
        use_type_defined_order(&mut end, columns.len());
        out.write_all(&end)
    }

    /// Returns a writer that has the schema, and has written the file's first bytes to memory.
    fn start_file(
        &self,
        columns: &[TableColumn],
    ) -> Result<SerializedFileWriter<Vec<u8>>, ParquetError> {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL)?))
            .set_data_page_row_count_limit(usize::MAX)
            .set_dictionary_enabled(false);
        let mut fields = Vec::new();
        for column in columns {
            fields.push(Arc::new(stored_type(column)?));
            if self.wants_dictionary(column.content) {
                let path = vec![column.name.clone()].into();
                properties = properties.set_column_dictionary_enabled(path, true);
            }
        }
        let schema = Type::group_type_builder("root")
            .with_fields(fields)
            .build()?;
        SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))
    }

    fn wants_dictionary(&self, content: Content) -> bool {
        match (content, content.storage()) {
            (_, Storage::Text) => true,
            (Content::Field(field, _), Storage::Integer) => {
                self.fields[field].integer_span() < Some(DICTIONARY_RANGE)
            }
            _ => false,
        }
    }
}

fn stored_type(column: &TableColumn) -> Result<Type, ParquetError> {
    let (physical_type, logical_type) = match column.content.storage() {
        Storage::Integer => (PhysicalType::INT64, None),
        Storage::Unsigned => (PhysicalType::INT64, Some(LogicalType::integer(64, false))),
        Storage::Float => (PhysicalType::DOUBLE, None),
        Storage::Bool => (PhysicalType::BOOLEAN, None),
        Storage::Text => (PhysicalType::BYTE_ARRAY, Some(LogicalType::String)),
    };
    Type::primitive_type_builder(&column.name, physical_type)
        .with_repetition(Repetition::OPTIONAL)
        .with_logical_type(logical_type)
        .build()
}

/// Encodes a column's chunk of a row group that has that many rows. It goes to memory, so that
/// several can be encoded at once.
fn encode(
    descriptor: &ColumnDescPtr,
    properties: &WriterPropertiesPtr,
    rows: usize,
    cells: TypedCells,
) -> Result<(Bytes, ColumnCloseResult), ParquetError> {
    let mut pages = TrackedWrite::new(Vec::new());
    let page_writer = Box::new(SerializedPageWriter::new(&mut pages));
    let mut chunk = get_column_writer(descriptor.clone(), properties.clone(), page_writer);
    write_cells(&mut chunk, rows, cells)?;
    let summary = chunk.close()?;
    Ok((pages.into_inner()?.into(), summary))
}

fn write_cells(
    chunk: &mut ColumnWriter,
    rows: usize,
    cells: TypedCells,
) -> Result<(), ParquetError> {
    let mut definitions = vec![cells.rows.is_none().into(); rows];
    for &row in cells.rows.as_deref().unwrap_or_default() {
        definitions[row as usize] = 1;
    }
    match cells.values {
        TypedValues::Integers(values) => write::<Int64Type>(chunk, &values, &definitions),
        // Parquet stores an unsigned integer as the signed one with the same bits.
        TypedValues::Unsigned(values) => {
            let signed: Vec<_> = values.into_iter().map(u64::cast_signed).collect();
            write::<Int64Type>(chunk, &signed, &definitions)
        }
        TypedValues::Floats(values) => write::<DoubleType>(chunk, &values, &definitions),
        TypedValues::Bools(values) => write::<BoolType>(chunk, &values, &definitions),
        TypedValues::Texts(values) => {
            let texts: Vec<_> = values.into_iter().map(Into::into).collect();
            write::<ByteArrayType>(chunk, &texts, &definitions)
        }
    }
}

fn write<T: DataType>(
    chunk: &mut ColumnWriter,
    values: &[T::T],
    definitions: &[i16],
) -> Result<(), ParquetError> {
    get_typed_column_writer_mut::<T>(chunk).write_batch(values, Some(definitions), None)?;
    Ok(())
}

/// Declares the usual order for the statistics of every column, given the end of a file.
///
/// For floats the crate declares IEEE 754's total order, which it has no option to turn off, and
/// for which older readers refuse the whole file. The statistics are valid in both orders, as
/// readers of the usual one must ignore a bound that is NaN, and the sign of a zero.
fn use_type_defined_order(end_of_file: &mut [u8], columns: usize) {
    // Each order is a Thrift union of empty structs.
    const TYPE_DEFINED_ORDER: [u8; 3] = [0x1c, 0, 0];
    const TOTAL_ORDER: [u8; 3] = [0x2c, 0, 0];

    // The list of orders is the footer's last field, which only a stop byte follows.
    let end = end_of_file.len() - TAIL_BYTES - 1;
    let (_, orders) = end_of_file[..end].as_rchunks_mut();
    for order in orders.iter_mut().rev().take(columns) {
        match *order {
            TOTAL_ORDER | TYPE_DEFINED_ORDER => *order = TYPE_DEFINED_ORDER,
            _ => break,
        }
    }
}
