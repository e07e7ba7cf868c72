//! Which of a run's events are commands, and the formats that their sequence is written in.

use std::io::{self, Write};
use std::path::Path;

use invigil_ingest::{
    ArgumentNames, Batch, Catalog, CsvLayout, Description, Format, InputError, Sequence,
    write_sasf, write_seq_json,
};
use invigil_oracle::internal::{CommandOptions, Extractor, Lines};
use serde::Serialize;

/// Says which events are commands. A worker's checkpoints are kept under a hash of this as JSON,
/// so its fields keep their names.
#[derive(Clone, Default, Serialize)]
pub struct CommandFilter {
    /// Patterns for the events' names.
    pub event: Vec<String>,
    /// The field that names a command.
    pub stem: Option<String>,
}

impl CommandFilter {
    pub fn extractor(&self, dictionary: Vec<ArgumentNames>) -> Result<Extractor, InputError> {
        let events = self.event.iter().map(|text| Lines {
            source: "--event".to_owned(),
            first_line: None,
            text: text.clone(),
        });
        Extractor::new(CommandOptions {
            events: events.collect(),
            stem: self.stem.clone(),
            dictionary,
        })
    }
}

#[derive(Clone, Copy)]
pub enum SequenceFormat {
    Sasf,
    Seqjson,
    Csv,
}

impl SequenceFormat {
    pub fn of_path(path: &Path) -> Option<SequenceFormat> {
        match Format::of_path(path)? {
            Format::Sasf => Some(SequenceFormat::Sasf),
            Format::SeqJson => Some(SequenceFormat::Seqjson),
            Format::Csv => Some(SequenceFormat::Csv),
            _ => None,
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            SequenceFormat::Sasf => "sasf",
            SequenceFormat::Seqjson => "seq.json",
            SequenceFormat::Csv => "csv",
        }
    }

    pub fn write(self, sequence: &Sequence, mut out: &mut dyn Write) -> io::Result<()> {
        match self {
            SequenceFormat::Sasf => write_sasf(sequence, &mut out),
            SequenceFormat::Seqjson => write_seq_json(sequence, &mut out),
            SequenceFormat::Csv => write_csv(sequence, out),
        }
    }
}

/// Writes the commands as a log of events.
fn write_csv(sequence: &Sequence, mut out: &mut dyn Write) -> io::Result<()> {
    let mut catalog = Catalog::everything();
    let mut batch = Batch::default();
    for step in &sequence.steps {
        step.record(&[], &mut catalog, &mut batch)
            .map_err(io::Error::other)?;
    }
    if let Some(reason) = &sequence.incomplete {
        batch.losses.push(InputError::new(reason, ""));
    }
    batch.is_order_open = sequence.is_order_open;

    let mut layout = CsvLayout::default();
    layout.learn(&batch, &catalog)?;
    layout.write_header(&mut out)?;
    let mut text = Vec::new();
    layout.write_rows(&batch, &catalog, 0, &Description::default(), &mut text)?;
    out.write_all(&text)
}
