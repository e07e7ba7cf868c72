//! The times of a waveform: a start, and an increment from each sample to the next.
//!
//! The first value of each of these properties holds from the channel's first sample, wherever it is
//! stated. A later, different value holds from the next sample that is written. If none is, it
//! corrects the first.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::input::read_error;
use super::properties::Property;
use super::spool::{List, ListReader, Spool};
use crate::model::{InputError, Time, TimeUnit};

/// Times are kept in nanoseconds with this many bits after the point, so that adding the increment
/// again and again loses nothing.
const FRACTION_BITS: u32 = 64;
const HALF_NANOSECOND: i128 = 1 << (FRACTION_BITS - 1);

/// The values of `wf_start_time`, `wf_start_offset` and `wf_increment`.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Timing {
    pub start: Option<Time>,
    pub offset: Option<f64>,
    pub increment: Option<f64>,
}

/// A new timing, from the sample with this index.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Restatement {
    index: u64,
    timing: Timing,
    /// Whether it has a new start. Otherwise it only changes the pace.
    is_restart: bool,
}

/// All that a channel has said of its times.
#[derive(Clone, Default)]
pub(super) struct Waveform {
    first: Timing,
    /// The timing of the last sample so far.
    current: Timing,
    /// The timing of the next sample.
    stated: Timing,
    pub restatements: List<Restatement>,
    /// A hash of the restatements, by which channels with the same times are found.
    digest: u64,
}

/// What two waveforms have in common if their times are the same.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct WaveformKey {
    start: Option<i128>,
    step: Option<i128>,
    digest: u64,
}

/// Gives the time of each sample in turn.
pub(super) struct WaveformClock {
    /// The next sample's time, or `None` if that is out of range.
    next: Option<i128>,
    step: i128,
    unit: TimeUnit,
    /// The next sample's index.
    index: u64,
    upcoming: Option<Restatement>,
    restatements: ListReader<Restatement>,
    /// The index of the first sample whose restated time could not be followed.
    pub contradicted_at: Option<u64>,
}

impl Timing {
    fn first_time(&self, unit: TimeUnit) -> Option<i128> {
        let start = i128::from(self.start.unwrap_or(0)) << FRACTION_BITS;
        // Whole nanoseconds let channels share rows whose offsets differ only by rounding.
        let offset = (self.offset.unwrap_or(0.0) * unit.nanoseconds() as f64).round();
        start.checked_add(to_fixed(offset)?)
    }

    fn step(&self, unit: TimeUnit) -> Option<i128> {
        to_fixed(self.increment? * unit.nanoseconds() as f64).filter(|&step| step > 0)
    }
}

fn to_fixed(nanoseconds: f64) -> Option<i128> {
    let scale = (1u128 << FRACTION_BITS) as f64;
    (nanoseconds.abs() < Time::MAX as f64).then_some((nanoseconds * scale) as i128)
}

fn to_time(fixed: i128) -> Time {
    (fixed.saturating_add(HALF_NANOSECOND) >> FRACTION_BITS) as Time
}

impl Waveform {
    /// Returns a waveform with the same start, and with samples that lie this many seconds apart.
    pub fn with_increment(&self, seconds: f64) -> Waveform {
        let mut waveform = self.clone();
        if self.first.increment != Some(1.0) {
            waveform.restatements = List::default();
            waveform.digest = 0;
        }
        waveform.first.increment = Some(seconds);
        waveform
    }

    /// Takes in a property, which need not be about times.
    pub fn set(&mut self, name: &[u8], value: &Property, has_samples: bool) {
        // A value that is not finite must still equal itself, and puts the times out of range.
        let number = (value.number()).map(|number| if number.is_nan() { f64::MAX } else { number });
        match (name, value) {
            (b"wf_start_time", Property::Timestamp(time)) => {
                let time = time.unwrap_or(Time::MAX);
                self.state(|timing| &mut timing.start, Some(time), has_samples);
            }
            (b"wf_start_time", _) => {
                let time = number.map(|seconds| (seconds * 1e9) as Time);
                self.state(|timing| &mut timing.start, time, has_samples);
            }
            (b"wf_start_offset", _) => self.state(|timing| &mut timing.offset, number, has_samples),
            (b"wf_increment", _) => self.state(|timing| &mut timing.increment, number, has_samples),
            _ => {}
        }
    }

    fn state<T: Copy>(
        &mut self,
        field: impl Fn(&mut Timing) -> &mut Option<T>,
        value: Option<T>,
        has_samples: bool,
    ) {
        if !has_samples || field(&mut self.first).is_none() {
            *field(&mut self.first) = value;
            *field(&mut self.current) = value;
        }
        *field(&mut self.stated) = value;
    }

    /// Notes that samples are written, from this index. Returns true if that adds a restatement.
    #[inline]
    pub fn note_samples(&mut self, index: u64) -> bool {
        let Timing {
            start,
            offset,
            increment,
        } = self.stated;
        if self.stated == self.current {
            return false;
        }
        let is_restart = start != self.current.start || offset != self.current.offset;
        let mut timing = self.stated;
        if increment == self.current.increment {
            timing.increment = None;
        }
        self.restatements.held.push(Restatement {
            index,
            timing,
            is_restart,
        });
        self.current = self.stated;

        let mut hasher = DefaultHasher::new();
        let floats = [offset, increment].map(|number| number.map(f64::to_bits));
        (self.digest, index, start, floats).hash(&mut hasher);
        self.digest = hasher.finish();
        true
    }

    /// Applies what was stated after the last sample.
    pub fn finish(&mut self) {
        if self.restatements.is_empty() {
            self.first = self.stated;
        }
    }

    /// Returns the first timing, if it has an increment that can be used.
    pub fn timing(&self) -> Option<Timing> {
        self.first.step(TimeUnit::Seconds).map(|_| self.first)
    }

    pub fn key(&self, unit: TimeUnit) -> WaveformKey {
        WaveformKey {
            start: self.first.first_time(unit),
            step: self.first.step(unit),
            digest: self.digest,
        }
    }

    /// Returns its clock. `unit` is that of the offset and the increment.
    pub fn clock(&self, unit: TimeUnit, spool: &Spool) -> Result<WaveformClock, InputError> {
        let mut restatements = self.restatements.reader();
        let step = self.first.step(unit);
        Ok(WaveformClock {
            next: step.and(self.first.first_time(unit)),
            step: step.unwrap_or(0),
            unit,
            index: 0,
            upcoming: restatements.next(spool).map_err(read_error)?,
            restatements,
            contradicted_at: None,
        })
    }
}

impl WaveformClock {
    /// Appends the times of the next `count` samples. It stops early at a pause in the recording,
    /// and then returns the time at which the first missing sample was due.
    pub fn extend(
        &mut self,
        count: usize,
        times: &mut Vec<Time>,
        spool: &Spool,
    ) -> Result<Option<Time>, InputError> {
        let end = self.index + count as u64;
        while self.index < end {
            if let Some(restatement) = self.upcoming.take_if(|next| next.index == self.index) {
                self.upcoming = self.restatements.next(spool).map_err(read_error)?;
                if let Some(due) = self.follow(&restatement) {
                    return Ok(Some(due));
                }
            }
            let until = self.upcoming.map_or(end, |next| next.index.min(end));
            let span = self.step.checked_mul((until - self.index).into());
            let after = self
                .next
                .zip(span)
                .and_then(|(next, span)| next.checked_add(span));
            let (Some(mut time), Some(_)) = (self.next, after) else {
                return Err(InputError::new(
                    "the waveform's times are out of range",
                    "mend its `wf_start_time`, `wf_start_offset` and `wf_increment`",
                ));
            };
            let step = self.step;
            times.extend((self.index..until).map(|_| {
                let own = time;
                time += step;
                to_time(own)
            }));
            self.next = after;
            self.index = until;
        }
        Ok(None)
    }

    /// Moves to a new timing. Returns the time at which a sample was due, if one or more are missing.
    fn follow(&mut self, restatement: &Restatement) -> Option<Time> {
        let due = self.next?;
        let old_step = self.step;
        let timing = restatement.timing;
        let step = timing
            .increment
            .map_or(Some(old_step), |_| timing.step(self.unit));
        let start = if restatement.is_restart {
            timing.first_time(self.unit)
        } else {
            Some(due)
        };
        match (start, step) {
            (Some(start), Some(step)) if start > due.saturating_sub(old_step) => {
                self.next = Some(start);
                self.step = step;
                // The margin allows for starts that were rounded.
                let is_pause = start.saturating_sub(due) >= old_step - old_step / 16;
                is_pause.then(|| to_time(due))
            }
            _ => {
                self.contradicted_at.get_or_insert(self.index);
                None
            }
        }
    }
}
