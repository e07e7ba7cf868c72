//! Reads a run into a table, and writes that as Parquet.

use std::io::{self, Write};

use invigil_ingest::{Catalog, DescriptionWriter, RunTable, TablePurpose};

use super::log::{Exported, export};
use crate::input::RunInput;
use crate::observer::Observer;

/// Reads those signals of a run that the catalog wants into a table.
pub fn read_table(
    run: &RunInput,
    purpose: TablePurpose,
    catalog: &mut Catalog,
    observer: &dyn Observer,
) -> io::Result<(RunTable, Exported)> {
    let mut table = RunTable::new(purpose);
    let describer = DescriptionWriter::for_a_table();
    let exported = export(
        run,
        catalog,
        describer,
        observer,
        |batch, catalog, latest, _| table.push(batch, catalog, latest),
    )?;
    table.finish(&exported.description)?;
    Ok((table, exported))
}

/// Writes a run as Parquet. Nothing is written until the whole run has been read.
pub fn write_parquet(
    run: &RunInput,
    out: &mut dyn Write,
    observer: &dyn Observer,
) -> io::Result<Exported> {
    let (table, exported) =
        read_table(run, TablePurpose::Log, &mut Catalog::for_a_copy(), observer)?;
    table.write_parquet(out)?;
    Ok(exported)
}
