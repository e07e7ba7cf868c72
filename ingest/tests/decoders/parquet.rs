//! Parquet files that are damaged or hostile, times that are floats, and what the writer declares.

use std::path::Path;

use invigil_ingest::{
    Batch, Catalog, Description, Format, InputOptions, NamedRecords, RunTable, TablePurpose,
    TimeUnit, parse_decimal_time,
};
use parquet::basic::ColumnOrder;
use parquet::file::metadata::ParquetMetaDataReader;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::{Record, read};

// These are values of the enums in `parquet.thrift`.
const DOUBLE: i64 = 5;
const BYTE_ARRAY: i64 = 6;
const REQUIRED: i64 = 0;
const REPEATED: i64 = 2;
const SNAPPY: i64 = 1;
const LZO: i64 = 3;
const PLAIN: i64 = 0;
const RLE: i64 = 3;
const DELTA_LENGTH_BYTE_ARRAY: i64 = 6;

/// A value in Thrift's compact protocol.
enum Thrift {
    Integer(i64),
    Text(&'static str),
    /// A list of structs.
    List(Vec<Thrift>),
    Struct(Vec<(i64, Thrift)>),
}

use Thrift::{Integer, List, Struct, Text};

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

impl Thrift {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Integer(number) => out.extend(varint(*number as u64 * 2)),
            Text(text) => {
                out.extend(varint(text.len() as u64));
                out.extend(text.bytes());
            }
            List(structs) => {
                out.push(0xfc);
                out.extend(varint(structs.len() as u64));
                for element in structs {
                    element.write(out);
                }
            }
            Struct(fields) => {
                for (id, value) in fields {
                    out.push(match value {
                        Integer(_) => 6,
                        Text(_) => 8,
                        List(_) => 9,
                        Struct(_) => 12,
                    });
                    Integer(*id).write(out);
                    value.write(out);
                }
                out.push(0);
            }
        }
    }
}

/// A file of one row, with one column `time` that has one page.
#[derive(Clone)]
struct OnePage {
    physical_type: i64,
    repetition: i64,
    /// How many groups the column is wrapped in.
    nesting: usize,
    codec: i64,
    encoding: i64,
    entries: i64,
    unpacked_bytes: Option<i64>,
    page: Vec<u8>,
}

impl OnePage {
    fn sound() -> OnePage {
        OnePage {
            physical_type: DOUBLE,
            repetition: REQUIRED,
            nesting: 0,
            codec: 0,
            encoding: PLAIN,
            entries: 1,
            unpacked_bytes: None,
            page: 1.5f64.to_le_bytes().to_vec(),
        }
    }

    fn bytes(&self) -> Vec<u8> {
        let integers = |fields: &[(i64, i64)]| {
            let fields = fields.iter().map(|&(id, value)| (id, Integer(value)));
            fields.collect::<Vec<_>>()
        };
        let stored_bytes = self.page.len() as i64;
        let unpacked_bytes = self.unpacked_bytes.unwrap_or(stored_bytes);
        let mut header = integers(&[(1, 0), (2, unpacked_bytes), (3, stored_bytes)]);
        let details = integers(&[(1, self.entries), (2, self.encoding), (3, RLE), (4, RLE)]);
        header.push((5, Struct(details)));
        let mut file = b"PAR1".to_vec();
        Struct(header).write(&mut file);
        file.extend(&self.page);

        let group = |_| Struct(vec![(4, Text("group")), (5, Integer(1))]);
        let mut schema: Vec<_> = (0..=self.nesting).map(group).collect();
        let mut leaf = integers(&[(1, self.physical_type), (3, self.repetition)]);
        leaf.push((4, Text("time")));
        schema.push(Struct(leaf));

        let footer_start = file.len();
        let chunk = integers(&[
            (1, self.physical_type),
            (4, self.codec),
            (5, self.entries),
            (7, footer_start as i64 - 4),
            (9, 4),
        ]);
        let chunks = List(vec![Struct(vec![(3, Struct(chunk))])]);
        let row_groups = List(vec![Struct(vec![(1, chunks), (3, Integer(1))])]);
        Struct(vec![(2, List(schema)), (4, row_groups)]).write(&mut file);
        file.extend(((file.len() - footer_start) as u32).to_le_bytes());
        file.extend(b"PAR1");
        file
    }
}

/// Returns the records, and the message of each loss or error.
fn outcome(bytes: &[u8], mut options: InputOptions) -> (Vec<Record>, Vec<String>) {
    options.format = Some(Format::Parquet);
    let (records, problems) = match invigil_ingest::open("log", bytes, &options) {
        Ok(source) => read(source),
        Err(problem) => (Vec::new(), vec![problem]),
    };
    let messages = problems.into_iter().map(|problem| problem.message);
    (records, messages.collect())
}

/// Options with which every column is read as a field.
fn with_period() -> InputOptions {
    InputOptions {
        period: Some(1),
        ..InputOptions::default()
    }
}

#[track_caller]
fn assert_refused(file: &OnePage, reason: &str) {
    let (records, messages) = outcome(&file.bytes(), with_period());
    assert!(records.is_empty(), "{records:?}");
    assert!(
        messages.len() == 1 && messages[0].contains(reason),
        "{messages:?}"
    );
}

#[test]
fn false_sizes_and_counts_are_refused() {
    let (records, messages) = outcome(&OnePage::sound().bytes(), InputOptions::default());
    assert_eq!((records[0].time, messages.len()), (1_500_000_000, 0));

    let mut file = OnePage::sound();
    file.nesting = 100_000;
    assert_refused(&file, "nested more than 64 deep");

    let mut file = OnePage::sound();
    file.codec = LZO;
    assert_refused(&file, "is compressed with LZO");

    // This page unpacks to one byte of the eight that its header states.
    file.codec = SNAPPY;
    file.page = vec![1, 0, 7];
    file.unpacked_bytes = Some(8);
    assert_refused(&file, "cannot be decompressed");
    file.unpacked_bytes = Some(1 << 29);
    assert_refused(&file, "do not fit its size");

    let mut file = OnePage::sound();
    file.entries = 2;
    file.page.extend([0; 8]);
    assert_refused(&file, "do not fit its rows");

    // One list has two thousand million elements, in a run of levels.
    file.repetition = REPEATED;
    file.entries = 2_000_000_000;
    let run = [&6u32.to_le_bytes()[..], &varint(4_000_000_000), &[1]].concat();
    file.page = run.repeat(2);
    assert_refused(&file, "unpacks to over 1 GiB");

    let mut file = OnePage::sound();
    file.physical_type = BYTE_ARRAY;
    file.page = vec![1, 0];
    assert_refused(&file, "cannot be decoded");
    file.encoding = DELTA_LENGTH_BYTE_ARRAY;
    file.page = [128, 4, 1 << 40, 0].map(varint).concat();
    assert_refused(&file, "cannot be decoded");
}

#[test]
fn damage_never_panics() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/data/parquet");
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let sound = std::fs::read(&path).unwrap();
        for seed in 0..200 {
            let mut random = StdRng::seed_from_u64(seed);
            let mut bytes = sound.clone();
            for _ in 0..random.random_range(1..4) {
                let byte = &mut bytes[random.random_range(0..sound.len())];
                *byte = match random.random_range(0..3) {
                    0 => *byte ^ 1 << random.random_range(0..8),
                    1 => random.random(),
                    _ => 0,
                };
            }
            let result = std::panic::catch_unwind(|| outcome(&bytes, with_period()));
            assert!(result.is_ok(), "{} with seed {seed}", path.display());
        }
    }
}

/// Writes a file with a column `seconds` of these numbers.
fn write_floats(numbers: &[f64]) -> Vec<u8> {
    let mut catalog = Catalog::everything();
    let mut batch = Batch::default();
    for &number in numbers {
        let fields = [("seconds", invigil_ingest::Value::Number(number))];
        NamedRecords::default()
            .push(0, None, fields.into_iter(), &mut catalog, &mut batch)
            .unwrap();
    }
    let mut writer = RunTable::new(TablePurpose::Log);
    writer.push(&batch, &catalog, 0).unwrap();
    let mut bytes = Vec::new();
    writer.finish(&Description::default()).unwrap();
    writer.write_parquet(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_float_is_the_time_that_its_text_would_be() {
    for seed in 0..40 {
        let mut random = StdRng::seed_from_u64(seed);
        let mut numbers = Vec::new();
        for _ in 0..300 {
            let limit = 10f64.powi(seed as i32 % 10);
            let number = random.random_range(-limit..limit);
            let digits = random.random_range(0..12);
            numbers.push(format!("{number:.digits$}").parse().unwrap());
        }
        numbers.sort_by(f64::total_cmp);

        let options = InputOptions {
            time_field: Some("seconds".to_owned()),
            time_unit: Some(TimeUnit::Seconds),
            ..InputOptions::default()
        };
        let (records, messages) = outcome(&write_floats(&numbers), options);
        assert_eq!(
            (records.len(), messages),
            (numbers.len(), Vec::new()),
            "seed {seed}"
        );
        for (record, number) in records.iter().zip(&numbers) {
            let expected = parse_decimal_time(number.to_string().as_bytes(), TimeUnit::Seconds);
            assert_eq!(Some(record.time), expected, "{number} with seed {seed}");
        }
    }
}

#[test]
fn the_writer_declares_orders_that_older_readers_know() {
    let mut file = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut file, &write_floats(&[0.5])).unwrap();
    let metadata = ParquetMetaDataReader::new()
        .parse_and_finish(&file)
        .unwrap();
    let orders = metadata.file_metadata().column_orders().unwrap();
    let is_usual = |order| matches!(order, &ColumnOrder::TYPE_DEFINED_ORDER(_));
    assert!(
        orders.len() == 2 && orders.iter().all(is_usual),
        "{orders:?}"
    );
}
