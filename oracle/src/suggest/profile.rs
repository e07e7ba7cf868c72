//! Notes what each signal and each event of a run does, in one pass.

use indexmap::IndexSet;
use invigil_ingest::{Batch, Catalog, EventId, SignalId, Time, Value, Values};

use super::sampling::Sampling;

/// A signal with more values than this is no mode.
pub(super) const MOST_MODES: usize = 12;
/// Fewer samples than this show no pattern.
pub(super) const ENOUGH_SAMPLES: u64 = 10;

/// The profiles of a run's signals and events, by their ids.
#[derive(Default)]
pub(super) struct Profiles {
    /// The time of the first record.
    start: Option<Time>,
    /// The time of the latest record.
    pub end: Time,
    pub longest_gap: Option<Time>,

    signals: Vec<SignalProfile>,
    events: Vec<Rhythm>,
    /// Whether the run has events, records without a time or doubts, so that nothing is proven.
    is_irregular: bool,
    sampling: Sampling,
}

/// How often and when something comes.
#[derive(Clone, Copy, Default)]
pub(super) struct Rhythm {
    pub count: u64,
    pub first: Time,
    pub last: Time,
    /// The longest time from one to the next.
    pub longest: Time,
}

/// What one signal has done. Once it has been unknown, only its times and its range are noted.
#[derive(Clone, Default)]
pub(super) struct SignalProfile {
    /// When its samples come.
    pub rhythm: Rhythm,
    /// Whether it has been NaN or infinite.
    pub has_unknowns: bool,
    pub has_text: bool,
    pub has_numbers: bool,
    /// Whether it has had a text, a boolean or a very large integer.
    pub has_other_than_floats: bool,
    pub has_fractions: bool,
    /// Its least and its greatest finite number.
    pub range: Option<(f64, f64)>,
    pub changes: u64,
    /// When its first sample and its changes come.
    pub novelties: Rhythm,
    /// How often it has decreased.
    pub falls: u64,
    pub greatest_step: f64,
    /// Its greatest change for each second.
    pub steepest: f64,
    /// Its values in their order of appearance, up to one more than a mode may have.
    values: Vec<Value>,
    /// The changes that it has made, as indices of `values`.
    pub moves: IndexSet<(usize, usize)>,
    /// When it changes to each of its first two values.
    pub arrivals: [Rhythm; 2],
    latest: Option<Value>,
}

impl Profiles {
    pub fn add(&mut self, batch: &Batch, catalog: &Catalog) {
        self.is_irregular |= !(batch.events.is_empty() && batch.untimed.is_empty())
            || batch.notes.iter().any(|note| note.concern.is_some());
        if !self.is_irregular {
            self.sampling.add(batch, catalog);
        }
        let (Some(&first), Some(&last)) = (batch.times.first(), batch.times.last()) else {
            return;
        };
        self.start.get_or_insert(first);
        self.end = last;
        let gaps = batch
            .gaps
            .iter()
            .map(|gap| gap.until.saturating_sub(batch.times[gap.row as usize]));
        self.longest_gap = gaps.chain(self.longest_gap).max();

        if self.signals.len() < batch.columns.len() {
            self.signals
                .resize(batch.columns.len(), SignalProfile::default());
        }
        for (profile, column) in self.signals.iter_mut().zip(&batch.columns) {
            let times = batch.times_of(column);
            let mut index = 0;
            while index < times.len() {
                if let Values::Numbers(numbers) = &column.values
                    && profile.add_measurements(&times[index..], &numbers[index..])
                {
                    break;
                }
                profile.add(times[index], column.values.get(index));
                profile.has_other_than_floats |= matches!(column.values, Values::Mixed(_));
                index += 1;
            }
        }
        for event in &batch.events {
            let index = event.name.index();
            if self.events.len() <= index {
                self.events.resize(index + 1, Rhythm::default());
            }
            self.events[index].add(batch.times[event.row as usize]);
        }
    }

    /// Returns true if a check of this signal's numbers passes whenever the profile says so. Any
    /// other signal may be unknown at times.
    pub fn proves(&self, signal: SignalId, catalog: &Catalog) -> bool {
        let profile = &self.signals[signal.index()];
        // An element of a list, or a member of an object, may go missing.
        !self.is_irregular
            && !catalog.signal_name(signal).contains(['[', '.'])
            && !profile.has_other_than_floats
            && !profile.has_unknowns
            && profile.changes >= ENOUGH_SAMPLES
            && self.sampling.is_regular(signal)
    }

    /// Returns the time from the first record to the latest.
    pub fn length(&self) -> Time {
        self.start.map_or(0, |start| self.end.saturating_sub(start))
    }

    /// Returns the signals that have had a sample, each with its name and its profile.
    pub fn signals<'a>(
        &'a self,
        catalog: &'a Catalog,
    ) -> impl Iterator<Item = (SignalId, &'a str, &'a SignalProfile)> {
        let sampled = self
            .signals
            .iter()
            .enumerate()
            .filter(|(_, profile)| profile.rhythm.count > 0);
        sampled.map(|(index, profile)| {
            let signal = SignalId::from_index(index);
            (signal, catalog.signal_name(signal), profile)
        })
    }

    /// Returns the events that have come, each with when it did.
    pub fn events(&self) -> impl Iterator<Item = (EventId, Rhythm)> {
        let all = self
            .events
            .iter()
            .enumerate()
            .map(|(index, &rhythm)| (EventId::from_index(index), rhythm));
        all.filter(|(_, rhythm)| rhythm.count > 0)
    }
}

impl Rhythm {
    fn add(&mut self, time: Time) {
        if self.count == 0 {
            self.first = time;
            self.last = time;
        }
        self.count += 1;
        self.longest = self.longest.max(time.saturating_sub(self.last));
        self.last = time;
    }

    /// Returns its longest pause, if it keeps coming until the run's end.
    pub fn steady_silence(self, end: Time) -> Option<Time> {
        let silence = self.longest.max(end.saturating_sub(self.last));
        let length = self.last.saturating_sub(self.first);
        (self.count >= ENOUGH_SAMPLES && silence > 0 && silence <= length / 5).then_some(silence)
    }
}

impl SignalProfile {
    fn add(&mut self, time: Time, value: Value) {
        let seconds = time.saturating_sub(self.rhythm.last) as f64 / 1e9;
        self.rhythm.add(time);
        self.has_unknowns |= value.is_unknown() || value.to_f64().is_some_and(f64::is_infinite);
        if self.has_unknowns
            && let Some(number) = value.to_f64().filter(|number| number.is_finite())
        {
            let (least, greatest) = self.range.unwrap_or((number, number));
            self.range = Some((least.min(number), greatest.max(number)));
        }
        if self.has_unknowns || self.latest.as_ref() == Some(&value) {
            return;
        }
        self.novelties.add(time);
        match value.to_f64() {
            Some(number) => self.add_number(number, seconds),
            None => self.has_text = true,
        }
        if self.values.len() <= MOST_MODES {
            self.add_transition(time, &value);
        }
        if self.latest.is_some() {
            self.changes += 1;
        }
        self.latest = Some(value);
    }

    /// Does what [`SignalProfile::add`] does for many numbers, if the signal is past being a mode.
    /// Returns false, and does nothing, if it is not.
    fn add_measurements(&mut self, times: &[Time], numbers: &[f64]) -> bool {
        let (Some(Value::Number(mut before)), Some((mut least, mut greatest))) =
            (self.latest.clone(), self.range)
        else {
            return false;
        };
        if self.values.len() <= MOST_MODES {
            return false;
        }
        for (&time, &number) in times.iter().zip(numbers) {
            let nanoseconds = time.saturating_sub(self.rhythm.last) as f64;
            self.rhythm.add(time);
            self.has_unknowns |= !number.is_finite();
            if self.has_unknowns && number.is_finite() {
                least = least.min(number);
                greatest = greatest.max(number);
            }
            if self.has_unknowns || number == before {
                continue;
            }
            self.novelties.add(time);
            self.changes += 1;
            self.falls += u64::from(number < before);
            // Each of these seldom holds, so testing is quicker than computing.
            let step = (number - before).abs();
            if number < least
                || number > greatest
                || step > self.greatest_step
                || !self.has_fractions
            {
                least = least.min(number);
                greatest = greatest.max(number);
                self.greatest_step = self.greatest_step.max(step);
                self.has_fractions |= number as i64 as f64 != number && number.fract() != 0.0;
            }
            if step >= self.steepest * nanoseconds * 0.999e-9 || nanoseconds == 0.0 {
                self.steepest = self.steepest.max(step / (nanoseconds / 1e9));
            }
            before = number;
        }
        self.range = Some((least, greatest));
        self.latest = Some(Value::Number(before));
        true
    }

    /// Notes a change to a number, which comes so many seconds after the last sample.
    fn add_number(&mut self, number: f64, seconds: f64) {
        self.has_numbers = true;
        self.has_fractions |= number.fract() != 0.0;
        let (least, greatest) = self.range.unwrap_or((number, number));
        self.range = Some((least.min(number), greatest.max(number)));
        if let Some(before) = self.latest.as_ref().and_then(Value::to_f64) {
            let step = number - before;
            if step < 0.0 {
                self.falls += 1;
            }
            self.greatest_step = self.greatest_step.max(step.abs());
            self.steepest = self.steepest.max(step.abs() / seconds);
        }
    }

    /// Notes a change of a signal whose values may yet be modes.
    fn add_transition(&mut self, time: Time, value: &Value) {
        let index_of = |value: &Value| self.values.iter().position(|known| known == value);
        let from = self.latest.as_ref().and_then(index_of);
        let to = index_of(value).unwrap_or(self.values.len());
        if to == self.values.len() {
            self.values.push(value.clone());
        }
        if let Some(from) = from {
            self.moves.insert((from, to));
        }
        if let Some(arrivals) = self.arrivals.get_mut(to) {
            arrivals.add(time);
        }
    }

    /// Returns its values if they are modes: they are few, and it comes back to them or stays with
    /// them.
    pub fn modes(&self) -> Option<&[Value]> {
        let count = self.values.len() as u64;
        let is_counter =
            count > 3 && self.changes + 1 == count && self.falls == 0 && !self.has_text;
        let is_settled = self.rhythm.count >= 2 * count || (self.has_text && count <= 4);
        let is_discrete = !self.has_fractions || (count == 2 && self.changes > 2);
        let is_few = self.values.len() <= MOST_MODES;
        let are_modes = is_few && is_discrete && is_settled && !is_counter && !self.has_unknowns;
        are_modes.then_some(&self.values)
    }
}
