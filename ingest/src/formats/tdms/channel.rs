//! A channel, and the reader of its scaled values.

use std::io;

use super::input::read_error;
use super::properties::Properties;
use super::runs::{Cursor, Run, Store};
use super::scale::Scale;
use super::spool::{List, Spool};
use super::types::{DataType, Timestamps};
use super::waveform::Waveform;
use crate::model::{InputError, Value, Values};

/// The most raw inputs that a channel may have, over all its segments.
const MAX_STREAMS: usize = 64;

pub(super) struct Channel {
    pub group: usize,
    /// Its name within the group.
    pub name: String,
    pub properties: Properties,
    pub waveform: Waveform,
    /// The type of its first value.
    pub data_type: DataType,
    /// Whether its values are DAQmx's counts.
    pub needs_scale: bool,
    pub scale: Option<Scale>,
    /// Why its values cannot be read.
    pub refusal: Option<String>,
    /// The offset of its last run.
    last_offset: u64,
    streams: Vec<Stream>,
}

/// A channel's values as they are stored. A DAQmx channel has a stream for each of its scalers.
struct Stream {
    scaler: Option<u32>,
    runs: List<Run>,
    count: u64,
}

pub(super) struct ChannelReader {
    cursors: Vec<Cursor>,
    scale: Option<Scale>,
    timestamps: Timestamps,
    /// How many values are left.
    left: u64,
}

impl Channel {
    pub fn new(group: usize, name: String) -> Channel {
        Channel {
            group,
            name,
            properties: Properties::default(),
            waveform: Waveform::default(),
            data_type: DataType::Void,
            needs_scale: false,
            scale: None,
            refusal: None,
            last_offset: 0,
            streams: Vec::new(),
        }
    }

    /// Returns how many values it has.
    pub fn len(&self) -> u64 {
        let counts = self.streams.iter().map(|stream| stream.count);
        counts.min().unwrap_or(0)
    }

    pub fn is_readable(&self) -> bool {
        self.refusal.is_none() && self.len() > 0
    }

    pub fn refuse(&mut self, reason: impl FnOnce() -> String) {
        self.refusal.get_or_insert_with(reason);
    }

    /// Appends a run to a stream. Returns how many more items the channel then holds in memory.
    pub fn add(&mut self, scaler: Option<u32>, run: Run) -> usize {
        let known = self
            .streams
            .iter()
            .position(|stream| stream.scaler == scaler);
        let Some(index) = known.or_else(|| self.add_stream(scaler, &run)) else {
            return 0;
        };
        let stream = &mut self.streams[index];
        let is_restated = index == 0 && self.waveform.note_samples(stream.count);
        stream.count = stream.count.saturating_add(run.piece.count * run.pieces);
        self.last_offset = run.offset;
        let is_absorbed = (stream.runs.held.last_mut())
            .is_some_and(|last| last.offset < run.offset && last.absorb(&run));
        if !is_absorbed {
            stream.runs.held.push(run);
            if let Some(kind) = run.piece.data_type.unreadable_kind() {
                self.refuse(|| format!("it holds {kind}"));
            }
        }
        usize::from(is_restated) + usize::from(!is_absorbed)
    }

    fn add_stream(&mut self, scaler: Option<u32>, run: &Run) -> Option<usize> {
        if self.streams.is_empty() {
            self.data_type = run.piece.data_type;
        } else if self.streams.len() == MAX_STREAMS {
            self.refuse(|| format!("it has more than {MAX_STREAMS} DAQmx scalers"));
            return None;
        }
        self.streams.push(Stream {
            scaler,
            runs: List::default(),
            count: 0,
        });
        Some(self.streams.len() - 1)
    }

    pub fn spill(&mut self, spool: &mut Spool) -> io::Result<()> {
        for stream in &mut self.streams {
            stream.runs.spill(spool)?;
        }
        self.waveform.restatements.spill(spool)
    }

    /// Works out its scale from the nearest properties that have one. The error says why its values
    /// cannot be read.
    pub fn find_scale(
        &self,
        inherited: [&Properties; 3],
        is_cut: bool,
    ) -> Result<Option<Scale>, String> {
        let scalers: Vec<_> = self.streams.iter().map(|stream| stream.scaler).collect();
        let is_uneven = self.streams.iter().any(|stream| stream.count != self.len());
        if (is_uneven && !is_cut) || (scalers.len() > 1 && scalers.contains(&None)) {
            return Err("its DAQmx scalers change from one segment to another".to_owned());
        }
        let is_changed = |own: &Properties| own.changed_at.is_some_and(|at| at < self.last_offset);
        let mut is_scaled = false;
        let mut scale = None;
        let mut has_changed = is_changed(&self.properties);
        let is_number = !matches!(
            self.data_type,
            DataType::Text | DataType::Timestamp | DataType::Bool
        );
        for properties in inherited.into_iter().filter(|_| is_number) {
            is_scaled = properties.text("NI_Scaling_Status") == Some("scaled");
            if !is_scaled {
                scale = Scale::parse(properties, &scalers)?;
            }
            if is_scaled || scale.is_some() {
                has_changed |= is_changed(properties);
                break;
            }
        }
        if has_changed {
            Err("its scale or its unit changes between its samples".to_owned())
        } else if scale.is_none()
            && (scalers.len() > 1 || (self.needs_scale && is_number && !is_scaled))
        {
            Err("it holds raw DAQmx counts, and has no scale".to_owned())
        } else {
            Ok(scale)
        }
    }

    pub fn reader(&self, timestamps: Timestamps) -> ChannelReader {
        let cursors = self.streams.iter().map(|stream| Cursor::new(&stream.runs));
        ChannelReader {
            cursors: cursors.collect(),
            scale: self.scale.clone(),
            timestamps,
            left: self.len(),
        }
    }
}

impl ChannelReader {
    /// Appends the next values, and returns how many. They are fewer than `count` only at the end.
    pub fn read(
        &mut self,
        store: &Store,
        count: usize,
        values: &mut Values,
    ) -> Result<usize, InputError> {
        let count = self.left.min(count as u64) as usize;
        self.left -= count as u64;
        let Some(scale) = &self.scale else {
            let read = self.cursors[0].read(store, count, self.timestamps, values);
            return read.map(|()| count).map_err(read_error);
        };

        let mut inputs = Vec::with_capacity(self.cursors.len());
        for cursor in &mut self.cursors {
            let mut raw = Values::Numbers(Vec::with_capacity(count));
            cursor
                .read(store, count, Timestamps::Seconds, &mut raw)
                .map_err(read_error)?;
            inputs.push(into_numbers(raw));
        }
        let scaled = scale.apply(&inputs);
        match values {
            Values::Numbers(numbers) if numbers.is_empty() => *numbers = scaled,
            _ => scaled
                .into_iter()
                .for_each(|number| values.push(Value::Number(number))),
        }
        Ok(count)
    }

    pub fn has_ended(&self) -> bool {
        self.left == 0
    }
}

fn into_numbers(values: Values) -> Vec<f64> {
    match values {
        Values::Numbers(numbers) => numbers,
        Values::Mixed(values) => (values.iter())
            .map(|value| value.to_f64().unwrap_or(Value::UNKNOWN_NUMBER))
            .collect(),
    }
}
