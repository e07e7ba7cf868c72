//! What each column of a table is for, and how a row's cells become samples.

use super::block::Block;
use super::cell::{CellReader, Target, unescaped};
use super::header::Header;
use super::header_rows::is_number;
use crate::model::reserved::{GAP_FIELD, LOG_FIELD, UNTIMED_FIELD, field_of_key};
use crate::model::{Batch, Catalog, Event, EventId, InputError, SignalId};
use crate::parse::InputOptions;
use crate::parse::name_cache::NameCache;
use crate::parse::name_columns::{NameColumns, find_column, may_name_events_by_chance};

/// The role of each column of a table.
#[derive(Clone)]
pub(super) struct Columns {
    names: Vec<String>,
    /// The column of the time.
    pub time: Option<usize>,
    /// The column `$gap`.
    pub gap: Option<usize>,
    /// The column `$untimed`.
    pub untimed: Option<usize>,
    /// The column `$log`.
    pub log: Option<usize>,
    /// The columns that may name a record, in order of preference.
    naming: Vec<usize>,
    /// Whether those columns might only hold remarks or numbers.
    may_name_by_chance: bool,
    /// The columns of a signal's name and of its value, if each row is one sample.
    long: Option<[usize; 2]>,
    /// The signal of each name in such a table, if it is wanted.
    long_names: NameCache<Option<SignalId>>,
    events: NameCache<EventId>,
    pub cells: CellReader,
    /// The wanted columns of an unnamed record, with their signals.
    unnamed: Vec<Target>,
    /// The same for each event's records, indexed by event.
    named: Vec<Option<Vec<Target>>>,
    /// The wanted columns whose samples an event would take from their plain signals, and has not
    /// yet.
    unrenamed: Vec<usize>,
    /// The columns' units. It is empty unless the table has a row of units.
    units: Vec<String>,
}

impl Columns {
    pub fn new(
        header: &Header,
        options: &InputOptions,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Columns, InputError> {
        let names = header.unique_names(&mut batch.notes);
        let find = |wanted: &str| find_column(&names, wanted);
        let NameColumns {
            records: mut naming,
            long,
        } = NameColumns::find(&names, options)?;
        let may_name_by_chance = may_name_events_by_chance(&names, options);
        if may_name_by_chance {
            naming.retain(|&column| {
                !header
                    .first_row
                    .get(column)
                    .is_some_and(|cell| is_number(cell))
            });
        }

        let mut columns = Columns {
            time: header.time.as_ref().map(|time| time.index),
            may_name_by_chance,
            gap: find(GAP_FIELD),
            untimed: find(UNTIMED_FIELD),
            log: find(LOG_FIELD),
            naming,
            long,
            long_names: NameCache::default(),
            events: NameCache::default(),
            cells: CellReader::new(header.dialect.separator, options.decimal_mark, names.len()),
            unnamed: Vec::new(),
            named: Vec::new(),
            units: header.units.clone(),
            unrenamed: Vec::new(),
            names,
        };
        columns.unnamed = columns.wanted(None, catalog)?;
        if may_name_by_chance {
            let plain = columns
                .unnamed
                .iter()
                .map(|target| target.column)
                .filter(|&column| !field_of_key(&columns.names[column]).1);
            columns.unrenamed = plain.collect();
        }
        Ok(columns)
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn name(&self, column: usize) -> &str {
        &self.names[column]
    }

    /// Registers the fields of an event's records, or of unnamed ones. Returns the wanted columns
    /// with their signals.
    fn wanted(
        &self,
        event: Option<EventId>,
        catalog: &mut Catalog,
    ) -> Result<Vec<Target>, InputError> {
        let mut wanted = Vec::new();
        if self.long.is_some() {
            return Ok(wanted);
        }
        let special = [
            self.time,
            self.gap,
            self.untimed,
            self.log,
            self.naming.first().copied(),
        ];
        for (column, name) in self.names.iter().enumerate() {
            if special.contains(&Some(column)) {
                continue;
            }
            let (field, is_whole_name) = field_of_key(name);
            let owner = if is_whole_name { None } else { event };
            if let Some(signal) = catalog.see_field(owner, field)? {
                wanted.push(Target { column, signal });
                if let Some(unit) = self.units.get(column) {
                    catalog.state_unit(signal, unit);
                }
            }
        }
        Ok(wanted)
    }

    /// Appends one row's event and samples. `cell` gives the text in a column.
    #[inline(always)]
    pub fn push_fields<'a>(
        &mut self,
        row: u32,
        cell: impl Fn(usize) -> &'a [u8],
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let mut event = None;
        let naming = self
            .naming
            .iter()
            .map(|&column| (column, cell(column)))
            .find(|(_, name)| !name.is_empty());
        if let Some((column, number)) =
            naming.filter(|(_, name)| self.may_name_by_chance && name[0] <= b'9' && is_number(name))
        {
            // A number names no event, so it is a sample of the column's own signal.
            if let Some(signal) = catalog
                .see_field(None, &self.names[column])?
                .filter(|_| column == self.naming[0])
            {
                self.cells.push(
                    number,
                    Target { column, signal },
                    row,
                    batch.column_mut(signal),
                )?;
            }
        } else if let Some((_, name)) = naming {
            let name = *event.insert(self.see_event(unescaped(name), catalog)?);
            batch.events.push(Event { row, name });
            for column in self
                .unrenamed
                .extract_if(.., |column| !cell(*column).is_empty())
            {
                batch.notes.push(InputError::renamed_by_event(
                    catalog.event_name(name),
                    &self.names[column],
                ));
            }
        }

        let only_sample;
        let wanted = match (self.long, event) {
            (None, None) => &self.unnamed,
            (None, Some(event)) => self.named[event.index()].as_deref().unwrap_or_default(),
            (Some([name, value]), _) => {
                let signal = self.see_long_name(event, cell(name), catalog)?;
                only_sample = signal.map(|signal| Target {
                    column: value,
                    signal,
                });
                // Each signal has its own type, which the column as a whole does not show.
                self.cells.forget_text(value);
                only_sample.as_slice()
            }
        };
        for &target in wanted {
            let samples = batch.column_mut(target.signal);
            self.cells.push(cell(target.column), target, row, samples)?;
        }
        Ok(())
    }

    /// Registers the signal that a row names, and returns it if it is wanted.
    fn see_long_name(
        &self,
        event: Option<EventId>,
        name: &[u8],
        catalog: &mut Catalog,
    ) -> Result<Option<SignalId>, InputError> {
        if name.is_empty() {
            return Ok(None);
        }
        let signal = catalog.see_field(event, &String::from_utf8_lossy(name))?;
        let unit = self.long.and_then(|[_, value]| self.units.get(value));
        if let Some((signal, unit)) = signal.zip(unit) {
            catalog.state_unit(signal, unit);
        }
        Ok(signal)
    }

    /// Returns true if each row is one sample.
    pub fn is_long(&self) -> bool {
        self.long.is_some()
    }

    /// Returns true if every row has the same signals.
    pub fn is_uniform(&self) -> bool {
        self.long.is_none() && self.naming.is_empty()
    }

    /// Fills the batch's last rows with the block's events and samples. An error comes with its row
    /// in the block.
    pub fn push_block(
        &mut self,
        block: Block,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), (u32, InputError)> {
        let first = (batch.times.len() - block.rows()) as u32;
        let pushed = match self.long {
            _ if !self.naming.is_empty() => self.push_by_row(&block, first, catalog, batch),
            Some(columns) => self.push_long(block, columns, first, catalog, batch),
            None => self.push_by_column(block, first, batch),
        };
        pushed.map_err(|(row, problem)| {
            batch.keep_rows(0..row as usize + 1);
            (row - first, problem)
        })
    }

    fn push_by_column(
        &mut self,
        mut block: Block,
        first: u32,
        batch: &mut Batch,
    ) -> Result<(), (u32, InputError)> {
        let mut result = Ok(());
        for &target in &self.unnamed {
            let samples = batch.column_mut(target.signal);
            let cells = block.column(target.column);
            if let Err((row, problem)) = self.cells.push_all(cells, target, first, samples) {
                // A later column may have an error in an earlier row.
                block.keep_first((row - first) as usize);
                result = Err((row, problem));
            }
        }
        result
    }

    fn push_by_row(
        &mut self,
        block: &Block,
        first: u32,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), (u32, InputError)> {
        for (index, row) in (0..block.rows()).zip(first..) {
            self.push_fields(row, block.row(index), catalog, batch)
                .map_err(|problem| (row, problem))?;
        }
        Ok(())
    }

    /// Reads rows that are one sample each. The values of unwanted names are not converted.
    fn push_long(
        &mut self,
        mut block: Block,
        [name_column, column]: [usize; 2],
        first: u32,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), (u32, InputError)> {
        let mut result = Ok(());
        let mut wanted = Vec::with_capacity(block.rows());
        for (name, row) in block.column(name_column).texts().zip(first..) {
            let signal = match self.long_names.get(name) {
                Some(&signal) => signal,
                None => match self.see_long_name(None, name, catalog) {
                    Ok(signal) => {
                        self.long_names.insert(name, signal);
                        signal
                    }
                    Err(problem) => {
                        result = Err((row, problem));
                        break;
                    }
                },
            };
            if let Some(signal) = signal {
                wanted.push((row, signal));
            }
        }

        let values = block.column(column);
        for (row, signal) in wanted {
            let text = values.text((row - first) as usize);
            self.cells
                .push(
                    text,
                    Target { column, signal },
                    row,
                    batch.column_mut(signal),
                )
                .map_err(|problem| (row, problem))?;
            self.cells.forget_text(column);
        }
        result
    }

    fn see_event(&mut self, name: &[u8], catalog: &mut Catalog) -> Result<EventId, InputError> {
        let event = self.events.get_or(name, || catalog.see_event(name))?;
        if self.named.len() <= event.index() {
            self.named.resize(event.index() + 1, None);
        }
        if self.named[event.index()].is_none() {
            self.named[event.index()] = Some(self.wanted(Some(event), catalog)?);
        }
        Ok(event)
    }
}
