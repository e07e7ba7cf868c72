//! Seeded properties of the decoders: the records do not depend on where the bytes are cut, and
//! damage neither panics nor changes the records before it.

mod large;
#[cfg(feature = "parquet")]
mod parquet;
mod registry;
mod samples;
mod tables;
mod vehicles;

use std::collections::BTreeMap;
use std::io::Read;

use invigil_ingest::{Batch, Catalog, Format, InputError, InputOptions, SignalId, Source, Value};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

#[derive(Clone, Debug, PartialEq)]
struct Record {
    time: i64,
    event: Option<String>,
    /// By the signal's name.
    samples: BTreeMap<String, Value>,
}

/// Gives out at most `most` bytes at a time.
struct Trickle<'a> {
    bytes: &'a [u8],
    most: usize,
    random: StdRng,
}

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.random.random_range(1..=self.most).min(buffer.len());
        self.bytes.read(&mut buffer[..count])
    }
}

fn trickle<'a>(bytes: &'a [u8], random: &mut StdRng) -> Trickle<'a> {
    Trickle {
        bytes,
        most: *[1, 30, 100_000].choose(random).unwrap(),
        random: StdRng::from_rng(random),
    }
}

fn open<'a>(bytes: &'a [u8], format: Format, random: &mut StdRng) -> Box<dyn Source + 'a> {
    invigil_ingest::open(
        "log",
        trickle(bytes, random),
        &InputOptions {
            format: Some(format),
            keeps_misplaced_values: true,
            ..InputOptions::default()
        },
    )
    .unwrap()
}

fn read(mut source: Box<dyn Source + '_>) -> (Vec<Record>, Vec<InputError>) {
    let (mut catalog, mut batch, mut records, mut problems) = (
        Catalog::everything(),
        Batch::default(),
        Vec::new(),
        Vec::new(),
    );
    loop {
        let (result, first) = (source.read(&mut catalog, &mut batch), records.len());
        records.extend(batch.times.iter().map(|&time| Record {
            time,
            event: None,
            samples: BTreeMap::new(),
        }));
        for event in &batch.events {
            records[first + event.row as usize].event =
                Some(catalog.event_name(event.name).to_owned());
        }
        for (signal, column) in batch.columns.iter().enumerate() {
            for (index, &row) in column.rows.iter().enumerate() {
                let name = catalog.signal_name(SignalId::from_index(signal)).to_owned();
                records[first + row as usize]
                    .samples
                    .insert(name, column.values.get(index));
            }
        }
        problems.append(&mut batch.losses);
        if result != Ok(true) {
            problems.extend(result.err());
            return (records, problems);
        }
    }
}
