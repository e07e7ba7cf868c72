//! Turns a batch's columns into series that hold each value until the next, and into records.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use invigil_ingest::{Batch, Column, SignalId, Time, Value, Values};
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use super::chunk::Record;
use super::hold::{
    Gap, Held, Losses, changes_of_flags, hold_changes, hold_each, hold_flags, hold_numbers,
    seldom_repeats,
};
use super::presence::Presence;
use super::progress::Progress;
use super::records::append_records;
use super::sources::{FirstSamples, LOST, Source};
use super::ties::{Repeats, Samples, Tie, TieFinder};
use crate::engine::data::series::Series;
use crate::engine::data::trace::Trace;
use crate::model::formula::{FOREVER, Stream};

/// Makes the sources and the event records of one substream.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sampler {
    /// For each source, its value at the latest instant, which a further record may still replace.
    held: Vec<Held>,
    /// For each event, the fields that are read from its records.
    fields: Arc<[Vec<SignalId>]>,
    pub first_samples: FirstSamples,
    /// For each source, the tracker of its ties or outages.
    pub watchers: Vec<SourceState>,
    pub longest_gap: Time,
    /// The end of the latest gap.
    lost_until: Time,
    records_read: u64,
}

/// The state that a source needs, apart from its held value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum SourceState {
    None,
    Ties(TieFinder),
    Presence(Box<Presence>),
    Repeats(Repeats),
}

impl Sampler {
    pub fn new(sources: impl IntoIterator<Item = Source>, fields: Arc<[Vec<SignalId>]>) -> Sampler {
        let first_samples = FirstSamples::new(
            sources.into_iter().map(|source| (source, None)).collect(),
            None,
        );
        let held = vec![
            Held {
                value: Value::UNKNOWN,
                stale_at: FOREVER,
                last_sampled: None
            };
            first_samples.sources.len()
        ];
        let watchers = first_samples
            .sources
            .iter()
            .map(|(source, _)| match source {
                Source::Lost | Source::Times(_) => SourceState::None,
                Source::Values(..) => SourceState::Ties(TieFinder::default()),
                Source::Presence(_) => SourceState::Presence(Box::default()),
                Source::Repeats(_) => SourceState::Repeats(Repeats::default()),
            });
        Sampler {
            held,
            fields,
            watchers: watchers.collect(),
            first_samples,
            longest_gap: 0,
            lost_until: 0,
            records_read: 0,
        }
    }

    /// Fills `sources` and `ties` from `from` up to the run's watermark. No record of the batch may
    /// come after that.
    pub fn sample(
        &mut self,
        batch: &Batch,
        from: Time,
        progress: Progress,
        sources: &mut Vec<Series>,
        ties: &mut Vec<Tie>,
    ) {
        ties.clear();
        sources.resize_with(sources.len().max(self.held.len()), Series::default);
        let input = BatchInput::new(batch, from, progress, self.lost_until, self.records_read);

        let states = self.held.iter_mut().zip(&mut self.watchers);
        let entries = self.first_samples.sources.iter_mut().zip(states);
        for (((source, first_sample), (held, watcher)), out) in entries.zip(&mut *sources) {
            match (*source, watcher) {
                (Source::Values(signal, _) | Source::Times(signal), watcher) => {
                    if first_sample.is_none() {
                        *first_sample = batch
                            .column(signal)
                            .rows
                            .first()
                            .map(|&row| input.time_of(row));
                    }
                    input.sample_signal(*source, signal, held, watcher, ties, out);
                }
                (Source::Presence(stream), SourceState::Presence(presence)) => {
                    let times = match stream {
                        Stream::Signal(signal) => input.shared_times(batch.column(signal)),
                        Stream::Event(_) => None,
                    };
                    presence.step(stream, batch, times, progress, out.reset());
                }
                (Source::Repeats(signal), SourceState::Repeats(repeats)) => {
                    repeats.step(signal, batch, from, progress, out.reset());
                }
                _ => {}
            }
        }
        ties.sort_by_key(|tie| tie.signal);
        self.sample_gaps(
            &input.losses.gaps,
            from,
            progress.until,
            sources[LOST].reset(),
        );
    }

    /// Writes the series that is 1 during a gap and 0 elsewhere, and remembers the gaps.
    fn sample_gaps(&mut self, gaps: &[Gap], from: Time, until: Time, out: &mut Trace<f64>) {
        for gap in gaps {
            out.fill(from, self.lost_until.min(gap.from), 1.0);
            out.fill(from, gap.from, 0.0);
            self.lost_until = self.lost_until.max(gap.until);
            self.longest_gap = self.longest_gap.max(gap.until.saturating_sub(gap.from));
            self.first_samples.first_gap.get_or_insert(gap.from);
        }
        out.fill(from, self.lost_until.min(until), 1.0);
        out.fill(from, until, 0.0);
    }

    pub fn watcher(&self, source: Source) -> Option<&SourceState> {
        self.first_samples
            .place_of(source)
            .map(|place| &self.watchers[place])
    }

    /// Appends the batch's records of the events that the rules name.
    pub fn collect_records(&mut self, batch: &Batch, start: Time, records: &mut Vec<Record>) {
        if !self.fields.is_empty() && !batch.events.is_empty() {
            let first_order = self.records_read + 1;
            append_records(batch, &self.fields, start, first_order, records);
        }
        self.records_read += batch.times.len() as u64;
    }
}

/// A batch, with what all the sources need to know about it.
struct BatchInput<'a> {
    batch: &'a Batch,
    /// The start of the chunk that is being filled.
    from: Time,
    progress: Progress<'a>,
    losses: Losses,
    /// How many records came before the batch.
    records_before: u64,
    /// The batch's times from the run's start, or `None` if two are equal. They are worked out
    /// once, for all the signals that are in every record.
    times: OnceCell<Option<Vec<Time>>>,
}

impl<'a> BatchInput<'a> {
    fn new(
        batch: &'a Batch,
        from: Time,
        progress: Progress<'a>,
        lost_until: Time,
        records_before: u64,
    ) -> BatchInput<'a> {
        let gaps = batch.gaps.iter().map(|gap| Gap {
            row: gap.row,
            from: batch.times[gap.row as usize] - progress.start,
            until: gap.until.saturating_sub(progress.start),
        });
        let losses = Losses {
            gaps: gaps.collect(),
            earlier_until: lost_until,
        };
        BatchInput {
            batch,
            from,
            progress,
            losses,
            records_before,
            times: OnceCell::new(),
        }
    }

    #[inline]
    fn time_of(&self, row: u32) -> Time {
        self.batch.times[row as usize] - self.progress.start
    }

    /// Returns the times of a column's samples, if it is in every record and no two are equal.
    #[inline]
    fn shared_times(&self, column: &Column) -> Option<&[Time]> {
        if column.rows.len() != self.batch.times.len() || !fills_every_row(&column.rows) {
            return None;
        }
        self.times
            .get_or_init(|| {
                let (times, start) = (&self.batch.times, self.progress.start);
                is_rising(times).then(|| times.iter().map(|time| time - start).collect())
            })
            .as_deref()
    }

    /// Returns the times of a column's samples, unless two are equal.
    #[inline]
    fn distinct_times(&self, column: &Column) -> Option<Cow<'_, [Time]>> {
        if let Some(times) = self.shared_times(column) {
            return Some(times.into());
        }
        let (times, start) = (&self.batch.times[..], self.progress.start);
        let rows = column.rows.iter();
        let own: Vec<_> = rows.map(|&row| times[row as usize] - start).collect();
        is_rising(&own).then(|| own.into())
    }

    /// Replaces `out` with the series of a signal's values or sample times, and adds its ties.
    #[inline]
    fn sample_signal(
        &self,
        source: Source,
        signal: SignalId,
        held: &mut Held,
        watcher: &mut SourceState,
        ties: &mut Vec<Tie>,
        out: &mut Series,
    ) {
        let Progress {
            start,
            until,
            profiles,
            ..
        } = self.progress;
        let from = self.from;
        let column = self.batch.column(signal);
        // The closure holds copies, so that the loops need not load them again after each write.
        let batch_times = &self.batch.times[..];
        let time_of = move |row: u32| batch_times[row as usize] - start;
        let times = column.rows.iter().map(|&row| time_of(row));
        let distinct_times = self.distinct_times(column);

        let latest = held.last_sampled;
        held.last_sampled = times.clone().next_back().or(latest);
        let are_distinct = times
            .clone()
            .next()
            .is_none_or(|first| latest < Some(first))
            && distinct_times.is_some();
        if let SourceState::Ties(finder) = watcher
            && !profiles.of(Stream::Signal(signal)).keeps_last
        {
            let samples = Samples {
                signal,
                column,
                time_of,
                records_before: self.records_before,
                are_distinct,
            };
            finder.step(samples, until, ties);
        }

        // Numbers that neither go stale nor meet a gap take the fast paths.
        let is_whole = self.losses.gaps.is_empty() && self.losses.earlier_until <= from;
        let numbers = out.reset();
        match (source, &column.values, &mut held.value) {
            (Source::Values(_, FOREVER), Values::Numbers(values), Value::Number(held))
                if is_whole =>
            {
                match &distinct_times {
                    Some(times) if seldom_repeats(values) => {
                        hold_each(times, values.iter().copied(), held, from, numbers)
                    }
                    _ => hold_numbers(times.zip(values.iter().copied()), held, from, numbers),
                }
            }
            (Source::Values(_, FOREVER), Values::Mixed(values), _)
                if is_whole
                    && let Some(times) = &distinct_times
                    && let Some(changes) = changes_of_flags(values) =>
            {
                hold_flags(times, values, &changes, held, from, out)
            }
            (Source::Values(_, FOREVER), Values::Mixed(values), _) if is_whole => {
                hold_changes(&column.rows, values, time_of, held, from, out)
            }
            (Source::Times(_), _, Value::Number(held))
                if is_whole
                    && (until as f64) < Value::EXACT_LIMIT
                    && let Some(times) = distinct_times.as_ref().filter(|_| are_distinct) =>
            {
                let values = times.iter().map(|&time| time as f64);
                hold_each(times, values, held, from, numbers);
            }
            _ => held.follow(source, column, time_of, &self.losses, from, out),
        }
        held.set(until, None, from, out);
    }
}

#[multiversion(targets("x86_64+avx2+bmi2"))]
fn is_rising(times: &[Time]) -> bool {
    let pairs = times.iter().zip(times.get(1..).unwrap_or_default());
    pairs.fold(true, |all, (time, next)| all & (time < next))
}

/// Returns true if the rows are 0, 1, 2 and so on.
#[multiversion(targets("x86_64+avx2+bmi2"))]
fn fills_every_row(rows: &[u32]) -> bool {
    rows.iter()
        .zip(0..rows.len() as u32)
        .fold(true, |all, (&row, index)| all & (row == index))
}
