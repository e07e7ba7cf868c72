//! Where batches come from.

use super::batch::Batch;
use super::catalog::Catalog;
use super::error::InputError;

/// A supply of records in time order, such as an open log.
pub trait Source {
    /// Replaces `batch` with the next records, which may be none, and returns true if more may
    /// follow. After an error, `batch` holds the records before it.
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError>;

    /// Returns true if other threads are doing a good part of this source's work.
    fn uses_other_cores(&self) -> bool {
        false
    }
}

/// Hands `take` each batch, including the records before an error, and stops at the first error
/// of either. `take` may keep a batch, and leave another in its place.
pub fn read_to_end(
    source: &mut dyn Source,
    catalog: &mut Catalog,
    mut take: impl FnMut(&mut Batch, &Catalog) -> Result<(), InputError>,
) -> Result<(), InputError> {
    let mut batch = Batch::default();
    loop {
        let has_more = source.read(catalog, &mut batch);
        take(&mut batch, catalog)?;
        if !has_more? {
            return Ok(());
        }
    }
}
