//! Joins several inputs into one run.

use super::overlap::Overlap;
use crate::model::{Batch, Catalog, InputError, Source};
use crate::order::Interleaved;

/// A source that gives its inputs' records in time order. Records with equal times come in the
/// order of the inputs.
pub struct Merge<'a> {
    inputs: Interleaved<'a>,
    overlap: Overlap,
}

impl<'a> Merge<'a> {
    /// Takes the sources, each with its name.
    pub fn new(sources: impl IntoIterator<Item = (String, Box<dyn Source + 'a>)>) -> Merge<'a> {
        let (names, sources) = sources.into_iter().unzip();
        Merge {
            inputs: Interleaved::new(sources).without_reading_ahead(),
            overlap: Overlap::new(names),
        }
    }
}

impl Source for Merge<'_> {
    fn read(&mut self, catalog: &mut Catalog, merged: &mut Batch) -> Result<bool, InputError> {
        let has_more = self.inputs.read_with(merged, |number, source, batch| {
            catalog.set_input(number);
            let result = source.read(catalog, batch);
            let mut notes = std::mem::take(&mut batch.notes);
            self.overlap.add(number, batch, catalog, &mut notes);
            batch.notes = notes;
            result
        })?;
        if !has_more {
            self.overlap.finish(&mut merged.notes);
        }
        Ok(has_more)
    }
}
