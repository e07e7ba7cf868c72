//! Turns batches into text on all cores, and writes that in their order.

use std::io::{self, Write};

use invigil_ingest::{Batch, Catalog, Description, Time};
use rayon::prelude::*;

/// Batches are gathered until they have this many samples, which is enough to share among cores.
const GROUP_SAMPLES: usize = 200_000;
/// Fewer samples than this are not worth starting threads for.
const FEW_SAMPLES: usize = GROUP_SAMPLES / 4;

/// A batch, with what its writer must know of the run.
pub(super) struct Part {
    pub batch: Batch,
    /// The time at which to date a loss that comes before the batch's records.
    pub latest: Time,
    /// What is new in the run's description.
    pub description: Description,
}

/// Gathers parts, and writes the text that `format` makes of each.
pub(super) struct Formatter<'a, F> {
    format: F,
    out: &'a mut dyn Write,
    /// Whether a part may wait for later ones. That of a pipe may not.
    may_wait: bool,
    parts: Vec<Part>,
    samples: usize,
    /// The text of each part. They are kept for their memory.
    texts: Vec<Vec<u8>>,
}

impl<'a, F: Fn(&Part, &Catalog, &mut Vec<u8>) -> io::Result<()> + Sync> Formatter<'a, F> {
    pub fn new(format: F, may_wait: bool, out: &'a mut dyn Write) -> Self {
        Formatter {
            format,
            out,
            may_wait,
            parts: Vec::new(),
            samples: 0,
            texts: Vec::new(),
        }
    }

    pub fn push(&mut self, part: Part, catalog: &Catalog) -> io::Result<()> {
        // An empty batch counts for something, so that not too many can gather.
        self.samples += part.batch.samples().max(GROUP_SAMPLES / 100);
        self.parts.push(part);
        if self.may_wait && self.samples < GROUP_SAMPLES {
            return Ok(());
        }
        self.flush(catalog)
    }

    /// Writes the parts that wait.
    pub fn flush(&mut self, catalog: &Catalog) -> io::Result<()> {
        self.texts.resize(self.parts.len(), Vec::new());
        let format = |(part, text): (&Part, &mut Vec<u8>)| {
            text.clear();
            (self.format)(part, catalog, text)
        };
        if std::mem::take(&mut self.samples) < FEW_SAMPLES {
            let mut parts = self.parts.iter().zip(&mut self.texts);
            parts.try_for_each(format)?;
        } else {
            let parts = self.parts.par_iter().zip(&mut self.texts);
            parts.with_max_len(1).try_for_each(format)?;
        }
        self.parts.clear();
        let mut texts = self.texts.iter();
        texts.try_for_each(|text| self.out.write_all(text))
    }
}
