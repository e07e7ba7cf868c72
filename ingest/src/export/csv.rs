//! Writes CSV, with one row for each record. Events share the columns of fields with the same name.

use std::io::{self, Write};

use indexmap::IndexSet;

use super::csv_cell::log_cell;
use super::lines::{Lines, LossReport};
use super::number::write_number;
use crate::model::reserved::{
    GAP_FIELD, LOG_FIELD, NAME_FIELDS, TIME_FIELD, UNORDERED, UNTIMED_FIELD,
};
use crate::model::{Batch, Catalog, Description, Time, Value};

/// A table's columns, which must be learnt from the whole run before its first row can be written.
#[derive(Default)]
pub struct CsvLayout {
    /// Whether the table needs the columns for events, untimed records and gaps.
    special: [bool; 3],
    fields: IndexSet<String>,
    /// Whether the run has a description. That is the last column, which only the first row fills.
    pub has_description: bool,
}

impl CsvLayout {
    /// Adds the columns that a batch needs.
    pub fn learn(&mut self, batch: &Batch, catalog: &Catalog) -> io::Result<()> {
        let lines = Lines::new(batch, catalog);
        let needs = [
            !batch.events.is_empty(),
            !batch.untimed.is_empty(),
            !batch.gaps.is_empty() || !batch.losses.is_empty(),
        ];
        self.special = std::array::from_fn(|index| self.special[index] || needs[index]);

        let keys = lines.keys.iter();
        let mut is_known: Vec<_> = keys.map(|key| self.fields.contains(&*key.name())).collect();
        if !is_known.contains(&false) {
            return Ok(());
        }
        lines.each(0, |line| {
            for (key, _) in line.cells() {
                if !std::mem::replace(&mut is_known[key], true) {
                    self.fields.insert(lines.keys[key].name().into_owned());
                }
            }
            Ok(())
        })
    }

    fn write_row(
        &self,
        time: &str,
        special: [&str; 3],
        fields: impl Iterator<Item = impl AsRef<[u8]>>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        out.write_all(time.as_bytes())?;
        for (cell, is_used) in special.iter().zip(self.special) {
            if is_used {
                write!(out, ",{cell}")?;
            }
        }
        for cell in fields {
            out.write_all(b",")?;
            out.write_all(cell.as_ref())?;
        }
        writeln!(out)
    }

    pub fn write_header(&self, out: &mut impl Write) -> io::Result<()> {
        let names = self
            .fields
            .iter()
            .map(|field| log_cell(field))
            .chain(self.has_description.then(|| LOG_FIELD.into()))
            .map(String::from);
        self.write_row(
            TIME_FIELD,
            [NAME_FIELDS[0], UNTIMED_FIELD, GAP_FIELD],
            names,
            out,
        )
    }

    /// Writes a batch's rows. `latest` is the time of the last record before this batch. The
    /// description goes in the first row.
    pub fn write_rows(
        &self,
        batch: &Batch,
        catalog: &Catalog,
        latest: Time,
        description: &Description,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let untimed = if batch.is_order_open {
            UNORDERED
        } else {
            "true"
        };
        let lines = Lines::new(batch, catalog);
        let names = lines.keys.iter().map(|key| key.name());
        let columns: Vec<_> = names.map(|name| self.fields.get_index_of(&*name)).collect();
        let mut cells = vec![Vec::new(); self.fields.len() + usize::from(self.has_description)];
        if let Some(last) = cells.last_mut().filter(|_| !description.is_empty()) {
            last.extend(log_cell(&description.to_json().to_string()).as_bytes());
        }
        lines.each(latest, |line| {
            for (key, value) in line.cells() {
                let Some(column) = columns[key] else { continue };
                let cell = &mut cells[column];
                cell.clear();
                match value {
                    Value::Number(number) => write_number(number, cell),
                    Value::Text(text) => cell.extend(log_cell(&text).as_bytes()),
                    value => write!(cell, "{value}")?,
                }
            }
            let gap = match line.gap {
                Some(LossReport::Until(until)) => until.to_string(),
                Some(LossReport::Unbounded { .. }) => "unknown".to_owned(),
                None => String::new(),
            };
            let special = [
                &*line.event.map(log_cell).unwrap_or_default(),
                if line.is_untimed { untimed } else { "" },
                &gap,
            ];
            let mut digits = itoa::Buffer::new();
            self.write_row(digits.format(line.time), special, cells.iter(), out)?;
            cells.iter_mut().for_each(Vec::clear);
            Ok(())
        })
    }
}
