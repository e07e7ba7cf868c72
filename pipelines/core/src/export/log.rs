//! Writes a run as a log that gets the same verdicts, and so records whatever was lost.

use std::io::{self, Write};

use invigil_ingest::{
    Batch, Catalog, CsvLayout, Description, DescriptionWriter, InputError, Spool, Time,
    write_json_lines,
};
use invigil_oracle::internal::Losses;

use super::formatter::{Formatter, Part};
use crate::input::RunInput;
use crate::observer::Observer;

/// How the reading of an exported run went.
#[derive(Default)]
pub struct Exported {
    pub losses: Losses,
    /// What stopped the run from being read to its end.
    pub error: Option<InputError>,
    /// All that the run says about itself, such as its signals' units.
    pub description: Description,
}

/// Writes a run as JSON Lines.
pub fn write_jsonl(
    run: &RunInput,
    out: &mut dyn Write,
    observer: &dyn Observer,
) -> io::Result<Exported> {
    let format = |part: &Part, catalog: &Catalog, text: &mut Vec<u8>| {
        write_json_lines(&part.batch, catalog, part.latest, &part.description, text)
    };
    let mut formatter = Formatter::new(format, run.can_be_read_again(), out);
    let mut catalog = Catalog::for_a_copy();
    let exported = export(
        run,
        &mut catalog,
        DescriptionWriter::default(),
        observer,
        |batch, catalog, latest, description| {
            let part = Part {
                batch: batch.clone(),
                latest,
                description: description.clone(),
            };
            formatter.push(part, catalog)
        },
    )?;
    formatter.flush(&catalog)?;
    Ok(exported)
}

/// Writes a run as CSV. The header needs every column, and a pipe can be read only once, so the
/// batches wait in a temporary file.
pub fn write_csv(
    run: &RunInput,
    mut out: &mut dyn Write,
    observer: &dyn Observer,
) -> io::Result<Exported> {
    let mut layout = CsvLayout::default();
    let mut spool = Spool::default();
    let mut catalog = Catalog::for_a_copy();
    let exported = export(
        run,
        &mut catalog,
        DescriptionWriter::for_a_table(),
        observer,
        |batch, catalog, latest, _| {
            if batch.times.is_empty() && batch.losses.is_empty() {
                return Ok(());
            }
            layout.learn(batch, catalog)?;
            spool.push(&(batch, latest))
        },
    )?;
    layout.has_description = !exported.description.is_empty();
    layout.write_header(&mut out)?;

    let format = |part: &Part, catalog: &Catalog, text: &mut Vec<u8>| {
        layout.write_rows(&part.batch, catalog, part.latest, &part.description, text)
    };
    let mut formatter = Formatter::new(format, true, out);
    let mut description = exported.description.clone();
    spool.each(|(batch, latest)| {
        let part = Part {
            batch,
            latest,
            description: std::mem::take(&mut description),
        };
        formatter.push(part, &catalog)
    })?;
    formatter.flush(&catalog)?;
    Ok(exported)
}

/// Reads a run for the writer of some format. `write` gets each batch, the time at which to date a
/// loss before its records, and whatever is new in the run's description.
pub fn export(
    run: &RunInput,
    catalog: &mut Catalog,
    describer: DescriptionWriter,
    observer: &dyn Observer,
    write: impl FnMut(&Batch, &Catalog, Time, &Description) -> io::Result<()>,
) -> io::Result<Exported> {
    let mut exporter = Exporter {
        write,
        describer,
        description: Description::default(),
        latest: None,
        undated: Batch::default(),
    };
    let mut losses = Losses::default();
    let mut write_error = None;
    let read = run.read_on_this_thread(catalog, &run.progress(observer), |batch, catalog| {
        for note in &batch.notes {
            observer.note(note);
        }
        losses.add(batch);
        // The error's kind tells a closed pipe, so it is kept, and another stops the reading.
        let written = exporter.add(batch, catalog);
        written.map_err(|error| InputError::new(write_error.insert(error).to_string(), ""))
    });
    if let Some(error) = write_error {
        return Err(error);
    }
    if let Err(error) = &read {
        // What was written must not pass for the whole run.
        exporter.add(
            &Batch {
                losses: vec![error.clone()],
                ..Batch::default()
            },
            catalog,
        )?;
    }
    Ok(Exported {
        losses,
        error: read.err(),
        description: exporter.finish(catalog)?,
    })
}

struct Exporter<W> {
    write: W,
    describer: DescriptionWriter,
    description: Description,
    /// The time of the latest record.
    latest: Option<Time>,
    /// A loss is written as a record, so one that comes before any time waits here for the first.
    undated: Batch,
}

impl<W: FnMut(&Batch, &Catalog, Time, &Description) -> io::Result<()>> Exporter<W> {
    fn add(&mut self, batch: &Batch, catalog: &Catalog) -> io::Result<()> {
        let news = self.describer.before(batch, catalog);
        let Some(time) = self.latest.or(batch.times.first().copied()) else {
            if let Some(loss) = batch.losses.first()
                && self.undated.losses.is_empty()
            {
                self.undated.losses.push(loss.clone());
            }
            return Ok(());
        };
        self.latest = batch.times.last().copied().or(self.latest);

        let undated = std::mem::take(&mut self.undated);
        (self.write)(&undated, catalog, time, &Description::default())?;
        (self.write)(batch, catalog, time, &news)?;
        self.description.extend(news);
        Ok(())
    }

    /// Writes what is known only at the end, and returns the whole description.
    fn finish(mut self, catalog: &Catalog) -> io::Result<Description> {
        if let Some(time) = self.latest {
            let news = self.describer.at_the_end(catalog);
            (self.write)(&Batch::default(), catalog, time, &news)?;
            self.description.extend(news);
        }
        Ok(self.description)
    }
}
