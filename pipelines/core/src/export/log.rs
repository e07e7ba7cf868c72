//! Writes a run as a log that gets the same verdicts, and so records whatever was lost.

use std::io::{self, BufWriter, Seek, Write};

use invigil_ingest::{
    Batch, Catalog, CsvLayout, Description, DescriptionWriter, Format, InputError, InputOptions,
    Time, read_to_end, write_json_lines,
};
use invigil_oracle::internal::Losses;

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
    mut out: &mut dyn Write,
    observer: &dyn Observer,
) -> io::Result<Exported> {
    export(
        run,
        &mut Catalog::for_a_copy(),
        DescriptionWriter::default(),
        observer,
        |batch, catalog, latest, description| {
            write_json_lines(batch, catalog, latest, description, &mut out)
        },
    )
}

/// Writes a run as CSV. The header needs every column, and a pipe can be read only once, so the
/// records wait in a temporary file.
pub fn write_csv(
    run: &RunInput,
    mut out: &mut dyn Write,
    observer: &dyn Observer,
) -> io::Result<Exported> {
    let mut layout = CsvLayout::default();
    let mut spool = BufWriter::new(tempfile::tempfile()?);
    let exported = export(
        run,
        &mut Catalog::for_a_copy(),
        DescriptionWriter::for_a_table(),
        observer,
        |batch, catalog, latest, _| {
            layout.learn(batch, catalog)?;
            write_json_lines(batch, catalog, latest, &Description::default(), &mut spool)
        },
    )?;
    layout.describe(&exported.description);

    let mut spool = spool.into_inner()?;
    spool.rewind()?;
    let options = InputOptions {
        format: Some(Format::JsonLines),
        time_field: Some("time_ns".to_owned()),
        ..InputOptions::default()
    };
    let mut source =
        invigil_ingest::open("a temporary file", spool, &options).map_err(io::Error::other)?;

    layout.write_header(&mut out)?;
    let mut latest = 0;
    let mut write_error = None;
    let read = read_to_end(
        &mut *source,
        &mut Catalog::for_a_copy(),
        |batch, catalog| {
            let written = layout.write_rows(batch, catalog, latest, &mut out);
            latest = batch.times.last().copied().unwrap_or(latest);
            stop_on_error(written, &mut write_error)
        },
    );
    match write_error {
        Some(error) => Err(error),
        None => read.map(|()| exported).map_err(io::Error::other),
    }
}

/// Reads a run for the writer of some format. `write` gets each batch, the time at which to date
/// its losses if it has no record, and whatever is new in the run's description.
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
    let read = run.read(catalog, &run.progress(observer), |batch, catalog| {
        for note in &batch.notes {
            observer.note(note);
        }
        losses.add(batch);
        stop_on_error(exporter.add(batch, catalog), &mut write_error)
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

/// Keeps an error in writing, whose kind tells a closed pipe, and returns one that stops the
/// reading.
fn stop_on_error(written: io::Result<()>, kept: &mut Option<io::Error>) -> Result<(), InputError> {
    written.map_err(|error| InputError::new(kept.insert(error).to_string(), ""))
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
