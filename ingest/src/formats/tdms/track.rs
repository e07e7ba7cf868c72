//! A *track*: channels that share their times, as a source with one row for each time.

use std::rc::Rc;

use super::channel::ChannelReader;
use super::survey::Survey;
use super::timing::{TimeBase, TimeChannel, TrackPlan};
use super::types::{DataType, Timestamps};
use super::waveform::WaveformClock;
use crate::formats::table::{Field, FieldKind, Request, RowBlock, Table, TableSource};
use crate::model::{Batch, Catalog, Column, DoubtScope, InputError, SignalId, Source, Time, Value};
use crate::parse::InputOptions;

/// What every track is made from.
pub(super) struct Context {
    pub survey: Rc<Survey>,
    /// The name of each channel's signal.
    pub names: Vec<String>,
    pub options: InputOptions,
}

/// A channel whose signal is wanted.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub channel: usize,
    pub signal: SignalId,
}

impl Context {
    /// Returns how many rows a track has.
    pub fn rows(&self, plan: &TrackPlan) -> u64 {
        let length = |&channel: &usize| self.survey.channels[channel].len();
        match &plan.base {
            TimeBase::Waveform(..) => plan.channels.iter().map(length).max().unwrap_or(0),
            TimeBase::Channel(time) => length(&time.channel),
        }
    }

    pub fn open(
        &self,
        plan: &TrackPlan,
        wanted: &[Wanted],
        batch_rows: usize,
    ) -> Result<Box<dyn Source>, InputError> {
        let (waveform, unit) = match &plan.base {
            TimeBase::Waveform(waveform, unit) => (waveform, *unit),
            TimeBase::Channel(time) => return self.open_table(time, wanted, batch_rows),
        };
        let reader = |wanted: &Wanted| {
            let channel = &self.survey.channels[wanted.channel];
            (wanted.signal, channel.reader(Timestamps::Seconds))
        };
        Ok(Box::new(WaveformTrack {
            survey: Rc::clone(&self.survey),
            clock: waveform.clock(unit, &self.survey.store.spool)?,
            readers: wanted.iter().map(reader).collect(),
            rows_left: self.rows(plan),
            batch_rows,
            has_doubted: false,
        }))
    }

    /// Opens channels with a time channel as a table, whose times are read by the usual rules.
    fn open_table(
        &self,
        time: &TimeChannel,
        wanted: &[Wanted],
        batch_rows: usize,
    ) -> Result<Box<dyn Source>, InputError> {
        let mut table = ChannelTable {
            survey: Rc::clone(&self.survey),
            fields: Vec::new(),
            readers: Vec::new(),
            batch_rows,
        };
        // The group's name is left out, as a word in it could be taken for a unit.
        let own_name = &self.survey.channels[time.channel].name;
        table.add(time.channel, own_name, Timestamps::Nanoseconds);
        let wanted = wanted.iter().map(|wanted| wanted.channel);
        let others = wanted.filter(|channel| !time.earlier_parts.contains(channel));
        for channel in time.earlier_parts.iter().copied().chain(others) {
            table.add(channel, &self.names[channel], Timestamps::Seconds);
        }

        let parts = time
            .earlier_parts
            .iter()
            .map(|&part| self.names[part].as_str());
        let parts: Vec<&str> = parts.chain([own_name.as_str()]).collect();
        let options = InputOptions {
            time_field: Some(parts.join(",")),
            time_unit: time.field.unit,
            time_format: self
                .options
                .time_format
                .clone()
                .or(time.field.format.clone()),
            event_column: Some("none".to_owned()),
            long: None,
            ..self.options.clone()
        };
        Ok(Box::new(TableSource::new("", Box::new(table), &options)?))
    }

    /// Returns the time of a track's row, or of its last if it has fewer.
    pub fn time_of_row(&self, plan: &TrackPlan, row: u64) -> Option<Time> {
        const BATCH_ROWS: u64 = 4096;
        let mut track = self
            .open(plan, &[], (row + 1).min(BATCH_ROWS) as usize)
            .ok()?;
        let mut catalog = Catalog::default();
        let mut batch = Batch::default();
        let mut rows_before = 0;
        let mut latest = None;
        loop {
            let has_more = track.read(&mut catalog, &mut batch) == Ok(true);
            let found = batch.times.get((row - rows_before) as usize);
            latest = found.or(batch.times.last()).copied().or(latest);
            if found.is_some() || !has_more {
                return latest;
            }
            rows_before += batch.times.len() as u64;
        }
    }
}

struct WaveformTrack {
    survey: Rc<Survey>,
    clock: WaveformClock,
    readers: Vec<(SignalId, ChannelReader)>,
    rows_left: u64,
    batch_rows: usize,
    has_doubted: bool,
}

impl WaveformTrack {
    fn doubt_times(&mut self, index: u64, catalog: &Catalog, batch: &mut Batch) {
        self.has_doubted = true;
        for &(signal, _) in &self.readers {
            let name = catalog.signal_name(signal);
            let doubt = InputError::new(
                format!(
                    "`{name}` restates its times at sample {} in a way that goes back, so it is \
                     read as carrying on evenly",
                    index + 1
                ),
                "write each recording to a group of its own",
            );
            batch
                .notes
                .push(doubt.concerning(DoubtScope::Signal(name.to_owned())));
        }
    }
}

impl Source for WaveformTrack {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        batch.clear();
        let store = &self.survey.store;
        let rows = self.rows_left.min(self.batch_rows as u64) as usize;
        let pause = self.clock.extend(rows, &mut batch.times, &store.spool);
        let rows = batch.times.len();
        self.rows_left -= rows as u64;
        let pause_row = pause
            .as_ref()
            .ok()
            .and_then(|&due| Some(batch.push_row(due?)));

        for (signal, reader) in &mut self.readers {
            let column = batch.column_mut(*signal);
            let count = reader.read(store, rows, &mut column.values)?;
            column.rows.extend(0..count as u32);
            if let Some(row) = pause_row.filter(|_| !reader.has_ended()) {
                column.push(row, Value::UNKNOWN);
            }
        }
        if let Some(index) = self.clock.contradicted_at.filter(|_| !self.has_doubted) {
            self.doubt_times(index, catalog, batch);
        }
        pause.map(|_| self.rows_left > 0)
    }
}

/// Channels as the columns of a table. The first has the times, and sets the number of rows.
struct ChannelTable {
    survey: Rc<Survey>,
    fields: Vec<Field>,
    readers: Vec<ChannelReader>,
    batch_rows: usize,
}

impl ChannelTable {
    fn add(&mut self, channel: usize, name: &str, timestamps: Timestamps) {
        let channel = &self.survey.channels[channel];
        let kind = match channel.data_type {
            DataType::Timestamp => FieldKind::Timestamp,
            DataType::Text | DataType::Bool => FieldKind::Plain,
            _ => FieldKind::Number,
        };
        let name = name.to_owned();
        self.fields.push(Field { name, kind });
        self.readers.push(channel.reader(timestamps));
    }
}

impl Table for ChannelTable {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The request is not needed, as the table has only the wanted channels.
    fn read(&mut self, _: &Request) -> Result<Option<RowBlock>, InputError> {
        if self.readers[0].has_ended() {
            return Ok(None);
        }
        let mut rows = self.batch_rows;
        let mut columns = Vec::with_capacity(self.fields.len());
        for (field, reader) in self.fields.iter().zip(&mut self.readers) {
            let mut column = Column::default();
            let count = reader.read(&self.survey.store, rows, &mut column.values)?;
            if columns.is_empty() {
                rows = count;
            }
            column.rows.extend(0..count as u32);
            columns.push((field.name.clone(), column));
        }
        Ok(Some(RowBlock {
            rows: rows as u32,
            columns,
        }))
    }
}
