//! Turns a batch's columns back into records.

use std::borrow::Cow;
use std::io;

use crate::model::reserved::{NAME_FIELDS, PLAIN_PREFIX, TIME_FIELD, WHOLE_NAME_PREFIX};
use crate::model::{Batch, Catalog, EventId, InputError, SignalId, Time, Value};

/// A batch, with its samples listed row by row.
pub(super) struct Lines<'a> {
    batch: &'a Batch,
    catalog: &'a Catalog,
    /// The names under which the batch's samples are written. A writer can prepare each one once.
    pub keys: Vec<Key<'a>>,
    /// The samples in row order. A row's renamed signals come after its other fields.
    samples: Vec<Sample>,
    /// Where each row's samples end.
    ends: Vec<u32>,
}

/// What a signal is called in the records of one event, or in unnamed ones.
pub(super) struct Key<'a> {
    signal: SignalId,
    /// The field's name, or the whole name of a renamed signal.
    pub field: &'a str,
    /// Whether the signal's name no longer starts with the event's.
    pub is_renamed: bool,
}

/// A sample's key, and its index in its signal's column.
#[derive(Clone, Copy, Default)]
struct Sample {
    key: u32,
    index: u32,
}

/// One record to be written.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub time: Time,
    pub event: Option<&'a str>,
    pub is_untimed: bool,
    pub gap: Option<LossReport<'a>>,
    lines: &'a Lines<'a>,
    samples: &'a [Sample],
}

/// A report of lost data, with its end if that is known.
#[derive(Clone, Copy)]
pub(super) enum LossReport<'a> {
    Until(Time),
    Unbounded { reason: &'a str },
}

impl<'a> Key<'a> {
    fn new(signal: SignalId, event: Option<EventId>, catalog: &'a Catalog) -> Key<'a> {
        let name = catalog.signal_name(signal);
        let field = event.map_or(Some(name), |event| {
            name.strip_prefix(catalog.event_name(event))?
                .strip_prefix('.')
        });
        Key {
            signal,
            field: field.unwrap_or(name),
            is_renamed: field.is_none(),
        }
    }

    /// Returns the name of the JSON member or of the column.
    pub fn name(&self) -> Cow<'a, str> {
        if self.is_renamed {
            format!("{WHOLE_NAME_PREFIX}{}", self.field).into()
        } else {
            plain_field(self.field)
        }
    }
}

impl<'a> Lines<'a> {
    pub fn new(batch: &'a Batch, catalog: &'a Catalog) -> Lines<'a> {
        let mut events = vec![None; batch.times.len()];
        for event in &batch.events {
            events[event.row as usize] = Some(event.name);
        }

        // This is a counting sort, in which each row's end moves up from its start.
        let mut ends = vec![0; batch.times.len()];
        for &row in batch.columns.iter().flat_map(|column| &column.rows) {
            ends[row as usize] += 1;
        }
        let mut total = 0;
        for end in &mut ends {
            total += std::mem::replace(end, total);
        }
        let mut samples = vec![Sample::default(); total as usize];
        let mut place = |row: u32, sample: Sample| {
            samples[ends[row as usize] as usize] = sample;
            ends[row as usize] += 1;
        };

        let mut keys = Vec::new();
        let mut renamed = Vec::new();
        let mut own_keys = foldhash::HashMap::default();
        for (signal, column) in batch.columns.iter().enumerate() {
            own_keys.clear();
            let mut indices = 0..;
            let event_of = |row: &u32| events[*row as usize];
            for rows in column
                .rows
                .chunk_by(|one, next| event_of(one) == event_of(next))
            {
                let event = event_of(&rows[0]);
                let key = *own_keys.entry(event).or_insert_with(|| {
                    keys.push(Key::new(SignalId::from_index(signal), event, catalog));
                    keys.len() as u32 - 1
                });
                let is_renamed = keys[key as usize].is_renamed;
                for (&row, index) in rows.iter().zip(&mut indices) {
                    if is_renamed {
                        renamed.push((row, Sample { key, index }));
                    } else {
                        place(row, Sample { key, index });
                    }
                }
            }
        }
        for (row, sample) in renamed {
            place(row, sample);
        }

        Lines {
            batch,
            catalog,
            keys,
            samples,
            ends,
        }
    }

    /// Visits the batch's records and losses. A loss follows the last record that is known to come
    /// before it, so that no trimming leaves it out. Without such a record, it is dated at `latest`.
    pub fn each(
        &self,
        mut latest: Time,
        mut visit: impl FnMut(&Line) -> io::Result<()>,
    ) -> io::Result<()> {
        let batch = self.batch;
        let mut losses: Vec<_> = batch.losses.iter().collect();
        losses.sort_by_key(|loss| loss.after);
        let mut losses = losses.into_iter().peekable();
        let mut events = batch.events.iter().peekable();
        let mut gaps = batch.gaps.iter().peekable();
        let mut start = 0;
        for ((&time, &end), row) in batch.times.iter().zip(&self.ends).zip(0..) {
            while let Some(loss) = losses.next_if(|loss| loss.after < Some(time)) {
                visit(&self.line_of(loss, latest))?;
            }
            latest = time;
            let event = events.next_if(|event| event.row == row);
            let gap = gaps.next_if(|gap| gap.row == row);
            visit(&Line {
                time,
                event: event.map(|event| self.catalog.event_name(event.name)),
                is_untimed: batch.untimed.binary_search(&row).is_ok(),
                gap: gap.map(|gap| LossReport::Until(gap.until)),
                lines: self,
                samples: &self.samples[start..end as usize],
            })?;
            start = end as usize;
        }
        losses.try_for_each(|loss| visit(&self.line_of(loss, latest)))
    }

    fn line_of<'b>(&'b self, loss: &'b InputError, time: Time) -> Line<'b> {
        Line {
            time,
            event: None,
            is_untimed: false,
            gap: Some(LossReport::Unbounded {
                reason: &loss.message,
            }),
            lines: self,
            samples: &[],
        }
    }
}

impl<'a> Line<'a> {
    /// Returns each value with the index of its key.
    #[inline(always)]
    pub fn cells(&self) -> impl Iterator<Item = (usize, Value)> {
        self.samples.iter().map(|sample| {
            let key = sample.key as usize;
            let column = self.lines.batch.column(self.lines.keys[key].signal);
            (key, column.values.get(sample.index as usize))
        })
    }

    /// Takes the renamed signals out, as an unnamed record of their own, if there are any.
    #[cfg(feature = "parquet")]
    pub fn take_renamed(&mut self) -> Option<Line<'a>> {
        let keys = &self.lines.keys;
        let is_renamed = |sample: &&Sample| keys[sample.key as usize].is_renamed;
        let count = self.samples.iter().rev().take_while(is_renamed).count();
        let renamed = self.samples.split_off(self.samples.len() - count..)?;
        (count > 0).then_some(Line {
            event: None,
            gap: None,
            samples: renamed,
            ..*self
        })
    }
}

/// Returns a field's name, spelt so that it is not taken for the time, the event or a gap.
pub fn plain_field(field: &str) -> Cow<'_, str> {
    let has_meaning = NAME_FIELDS
        .iter()
        .chain([&TIME_FIELD])
        .any(|name| name.eq_ignore_ascii_case(field));
    if has_meaning || field.is_empty() || field.starts_with('$') {
        format!("{PLAIN_PREFIX}{field}").into()
    } else {
        field.into()
    }
}
