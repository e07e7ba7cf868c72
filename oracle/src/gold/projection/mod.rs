//! Applies an abstraction to a run's batches, which leaves the events and samples to compare.
//!
//! Good runs and judged runs go through the same projection. `roles` says what becomes of each
//! event and column, `event` builds an event's canonical form, and `absences` marks where a
//! signal has gone from its records.

mod absences;
mod event;
mod roles;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use absences::show_absences;
use compact_str::CompactString;
pub use event::Event;
use event::MASK;
use indexmap::IndexMap;
use invigil_ingest::{Batch, Catalog, EventId, SignalId, Time, Value, Values};
use roles::{Role, Roles, StreamAssignment};
pub(crate) use roles::{reads_records_of, reads_values_of};
use serde::{Deserialize, Serialize};

use crate::gold::abstraction::Abstraction;
use crate::quality::cadence::{Samples, Track};
use crate::syntax::Pattern;

/// The name of a stream of events. It is empty for the events that no `stream` line takes.
pub(crate) type StreamName = CompactString;

/// What an abstraction keeps of a batch.
#[derive(Default)]
pub(crate) struct Projected {
    pub events: Vec<(StreamAssignment, Event)>,
    /// The samples of each signal. Their times count from the origin.
    pub signals: Vec<Track>,
    /// The start and the end of each gap, counted from the origin.
    pub gaps: Vec<(Time, Time)>,
    /// The columns that have given the events a field to compare.
    pub fields: Vec<SignalId>,
}

/// The state of projecting one run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Projection {
    /// The instant from which the run is compared, once it has come.
    pub origin: Option<Time>,
    /// The time from the origin to the latest record.
    pub length: Time,
    /// Whether a gap may hide the record to align on.
    pub is_origin_unsure: bool,
    /// How many records have been read.
    records: u64,
    /// Each signal's last value before the origin.
    carried: IndexMap<String, Value>,
    /// How many text masks a recorded gold has been through already.
    masks_applied: usize,
    /// The compared signals that have had a sample. It is `None` if a record's lack of a signal is
    /// not to show as NaN.
    pub sampled: Option<BTreeMap<String, SignalId>>,
    #[serde(skip)]
    roles: Roles,
}

/// What one row of a batch is a record of.
#[derive(Clone, Copy)]
struct Row {
    event: Option<EventId>,
    /// The event's index in the projected batch, or `u32::MAX` if it is not compared.
    event_index: u32,
}

impl Projection {
    /// Starts a run. `shows_absences` must be the same for a run and its gold standard.
    pub fn new(shows_absences: bool) -> Projection {
        Projection {
            sampled: shows_absences.then(BTreeMap::new),
            ..Projection::default()
        }
    }

    /// Returns a projection for records that were stored through `earlier`, which the present
    /// abstraction extends.
    pub fn after(earlier: &Abstraction) -> Projection {
        Projection {
            origin: earlier.origin.as_ref().map(|_| 0),
            masks_applied: earlier.masked_text.len(),
            ..Projection::default()
        }
    }

    /// Returns the origin, unless it has not come or a gap may hide an earlier one.
    pub fn sure_origin(&self) -> Option<Time> {
        if self.is_origin_unsure {
            None
        } else {
            self.origin
        }
    }

    /// Projects the run's next batch.
    pub fn look(
        &mut self,
        abstraction: &Abstraction,
        batch: &Batch,
        catalog: &Catalog,
    ) -> Projected {
        let first = self.find_origin(abstraction, batch, catalog);
        let origin = self.origin.unwrap_or(Time::MAX);
        let end = batch
            .times
            .partition_point(|&time| time <= origin.saturating_add(abstraction.until));
        let since_origin = |time: Time| time.saturating_sub(origin).clamp(0, abstraction.until);
        if let Some(&last) = batch.times.last() {
            self.length = since_origin(last);
        }

        let mut projected = Projected::default();
        for gap in batch.gaps.iter().filter(|gap| (gap.row as usize) < end) {
            let start = since_origin(batch.times[gap.row as usize]);
            projected
                .gaps
                .push((start, gap.until.saturating_sub(origin).max(0)));
        }
        let mut rows = self.add_events(abstraction, batch, catalog, first..end, &mut projected);

        // `--from` opens a run with an unnamed record of the values so far, and the fields of
        // events are among them.
        let opens_unnamed =
            self.records == 0 && rows.first().is_some_and(|row| row.event.is_none());
        let (markers, columns): (Vec<_>, Vec<_>) = self
            .roles
            .in_name_order(batch, catalog)
            .into_iter()
            .partition(|&signal| catalog.is_marker(signal));
        let mut signals = IndexMap::new();
        for signal in columns {
            if opens_unnamed {
                rows[0].event = catalog.event_of(signal);
            }
            let samples = self.deal(abstraction, batch, catalog, signal, &rows, &mut projected);
            if !samples.times.is_empty() {
                signals.insert(signal, samples);
            }
        }
        if let Some(sampled) = &mut self.sampled {
            show_absences(&markers, batch, end, catalog, sampled, &mut signals);
        }

        if self.origin.is_some() {
            for (name, value) in self.carried.drain(..) {
                let mut samples = Samples::default();
                samples.push(0, value);
                projected
                    .signals
                    .push(track(abstraction, name, samples, catalog));
            }
        }
        for (signal, mut samples) in signals {
            shift_times(&mut samples.times, since_origin);
            let name = catalog.signal_name(signal).to_owned();
            if self.origin.is_some() {
                projected
                    .signals
                    .push(track(abstraction, name, samples, catalog));
            } else if let Some((_, last)) = samples.iter().last() {
                self.carried.insert(name, last);
            }
        }
        self.records += batch.times.len() as u64;
        projected
    }

    /// Looks for the origin if it has not come yet, and returns the first row that is compared.
    fn find_origin(
        &mut self,
        abstraction: &Abstraction,
        batch: &Batch,
        catalog: &Catalog,
    ) -> usize {
        if self.origin.is_some() {
            return 0;
        }
        let first = match &abstraction.origin {
            Some(rule) => first_match(&rule.pattern, batch, catalog),
            None => 0,
        };
        self.origin = batch.times.get(first).copied();
        self.is_origin_unsure |= batch
            .gaps
            .first()
            .is_some_and(|gap| (gap.row as usize) < first);
        first
    }

    /// Adds the events in the `compared` rows, as yet without fields. Returns what each row is, up
    /// to the end of those.
    fn add_events(
        &mut self,
        abstraction: &Abstraction,
        batch: &Batch,
        catalog: &Catalog,
        compared: Range<usize>,
        projected: &mut Projected,
    ) -> Vec<Row> {
        let unnamed = Row {
            event: None,
            event_index: u32::MAX,
        };
        let mut rows = vec![unnamed; compared.end];
        projected.events.reserve(batch.events.len());
        for record in &batch.events {
            let row = record.row as usize;
            if row >= compared.end {
                continue;
            }
            rows[row].event = Some(record.name);
            let role = self.roles.of_event(abstraction, record.name, catalog);
            if role.is_compared && row >= compared.start {
                let number = self.records + row as u64 + 1;
                let mut event =
                    Event::new(batch.times[row], number, catalog.event_name(record.name));
                event.is_untimed = batch.untimed.binary_search(&record.row).is_ok();
                rows[row].event_index = projected.events.len() as u32;
                projected.events.push((role.stream.clone(), event));
            }
        }
        rows
    }

    /// Gives a column's fields to their events, and returns the samples that belong to a signal.
    fn deal(
        &mut self,
        abstraction: &Abstraction,
        batch: &Batch,
        catalog: &Catalog,
        signal: SignalId,
        rows: &[Row],
        projected: &mut Projected,
    ) -> Samples {
        let column = batch.column(signal);
        let inside = column
            .rows
            .partition_point(|&row| (row as usize) < rows.len());
        let masks = &abstraction.masked_text[self.masks_applied..];
        let event_at = |row: u32| rows[row as usize].event;

        let is_plain =
            inside > 0 && batch.events.is_empty() && event_at(0).is_none() && masks.is_empty();
        if is_plain && inside == column.rows.len() {
            return match self.roles.of_column(abstraction, signal, None, catalog) {
                Role::Signal => Samples {
                    times: batch.times_of(column).into_owned(),
                    values: column.values.clone(),
                },
                _ => Samples::default(),
            };
        }

        let mut samples = Samples::default();
        let mut chunk_start = 0;
        // The column has one role throughout consecutive records of one event.
        for chunk in column.rows[..inside].chunk_by(|&row, &next| event_at(row) == event_at(next)) {
            let role = self
                .roles
                .of_column(abstraction, signal, event_at(chunk[0]), catalog);
            if matches!(role, Role::Field { .. }) && projected.fields.last() != Some(&signal) {
                projected.fields.push(signal);
            }
            for (&row, index) in chunk.iter().zip(chunk_start..) {
                let value = || match &column.values {
                    Values::Mixed(values) if masks.is_empty() => Cow::Borrowed(&values[index]),
                    values => Cow::Owned(masks.iter().fold(values.get(index), roles::mask_text)),
                };
                let event_index = rows[row as usize].event_index as usize;
                match (role, projected.events.get_mut(event_index)) {
                    (Role::Signal, _) => {
                        samples.push(batch.times[row as usize], value().into_owned())
                    }
                    (
                        Role::Field {
                            label,
                            tolerance,
                            key_of,
                        },
                        Some((stream, event)),
                    ) => {
                        let written = event.add_field(label, &value(), tolerance.as_ref());
                        if let Some(rule) = key_of.filter(|&rule| rule < stream.rule) {
                            let parts = [&abstraction.streams[rule].written, " = ", written];
                            *stream = StreamAssignment {
                                rule,
                                name: parts.into_iter().collect(),
                            };
                        }
                    }
                    (Role::Masked { label }, Some((_, event))) => {
                        event.add_field(label, &Value::Text(MASK.into()), None);
                    }
                    _ => {}
                }
            }
            chunk_start += chunk.len();
        }
        samples
    }
}

/// Applies `shift`, which subtracts the origin and clamps, to times that are in order.
fn shift_times(times: &mut [Time], shift: impl Fn(Time) -> Time) {
    let (Some(&first), Some(&last)) = (times.first(), times.last()) else {
        return;
    };
    // If neither end is clamped, no time is, and the loop is vectorised.
    let offset = first.wrapping_sub(shift(first));
    if last.checked_sub(first) == Some(shift(last) - shift(first)) {
        times
            .iter_mut()
            .for_each(|time| *time = time.wrapping_sub(offset));
    } else {
        times.iter_mut().for_each(|time| *time = shift(*time));
    }
}

/// Joins a signal's samples with what the abstraction and the log say of its sampling.
fn track(abstraction: &Abstraction, name: String, samples: Samples, catalog: &Catalog) -> Track {
    let signal = catalog.signal(&name);
    let has_stated_age = abstraction.assumes_complete_log || abstraction.max_age(&name).is_some();
    let keeps_last =
        abstraction.keeps_last(&name) || signal.is_some_and(|signal| catalog.keeps_last(signal));
    let ties_count_from = if keeps_last {
        Time::MAX
    } else if abstraction.origin.is_some() {
        // All that came before the origin is dated at it.
        1
    } else {
        0
    };
    Track {
        may_have_rhythm: !has_stated_age
            && !signal.is_some_and(|signal| catalog.is_on_change(signal)),
        ties_count_from,
        name,
        samples,
    }
}

/// Returns the first row that matches, or else the number of rows.
fn first_match(pattern: &Pattern, batch: &Batch, catalog: &Catalog) -> usize {
    let row = if pattern.names.is_event {
        let matches = |event: &&invigil_ingest::Event| {
            let name = catalog.event_name(event.name);
            let field = |field: &str| batch.field(catalog, event.row, name, field);
            pattern.names.fit(name) && pattern.holds(field, |_| None) == Some(true)
        };
        batch.events.iter().find(matches).map(|event| event.row)
    } else {
        catalog.signal(&pattern.names.written).and_then(|signal| {
            let mut samples = batch.column(signal).samples();
            samples
                .find(|(_, value)| pattern.accepts_sample(value))
                .map(|(row, _)| row)
        })
    };
    row.map_or(batch.times.len(), |row| row as usize)
}
