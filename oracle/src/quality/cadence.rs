//! Tracks when a signal's samples come, to find where its last one cannot be trusted to hold.

use invigil_ingest::{Time, Value, Values, format_duration};
use invigil_monitors::{Rhythm, Silence, quote_name, round_up};
use serde::{Deserialize, Serialize};

/// When one signal's samples have come. Its times count from the origin.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Cadence {
    /// The times of the first and the latest sample.
    span: Option<(Time, Time)>,
    longest: Pause,
    /// Whether two samples have had the same time.
    pub shares_instants: bool,
    /// Whether two samples have been at most a nanosecond apart, so that their edges run together.
    pub has_adjacent_samples: bool,
    /// The engine's estimate of how often it is sampled, which finds its silences.
    rhythm: Rhythm,
    first_silence: Option<Silence>,
}

/// An interval between two samples. Pauses are ordered by their length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Pause {
    length: Time,
    start: Time,
}

/// Returns the first instant at which a sample no longer holds.
pub(crate) fn stale_at(sampled: Time, max_age: Time) -> Time {
    sampled.saturating_add(1).saturating_add(max_age)
}

impl Cadence {
    /// Adds the next samples. A pause of up to `bridged` is never a silence.
    pub fn add(&mut self, track: &Track, bridged: Time) {
        let Samples { times, values } = &track.samples;
        self.add_times(
            times,
            |index| values.get(index),
            track.may_have_rhythm,
            bridged,
        );
    }

    /// Does what [`Cadence::add`] does, for samples whose values `value_at` gives.
    pub fn add_times(
        &mut self,
        times: &[Time],
        value_at: impl Fn(usize) -> Value,
        may_have_rhythm: bool,
        bridged: Time,
    ) {
        let (Some(&next), Some(&newest)) = (times.first(), times.last()) else {
            return;
        };
        let (first, last) = self.span.unwrap_or((next, next));

        // The sign of a difference shows whether a step is longer, or none, and that is vectorised.
        let mut has_longer = self.longest.length - (next - last);
        let mut has_tie = self.span.map_or(0, |_| next - last - 1);
        let mut has_adjacent = has_tie - i64::from(self.span.is_some());
        for [time, later] in times.array_windows() {
            has_longer |= self.longest.length - (later - time);
            has_tie |= later - time - 1;
            has_adjacent |= later - time - 2;
        }
        self.span = Some((first, newest));
        self.shares_instants |= has_tie < 0;
        self.has_adjacent_samples |= has_adjacent < 0;
        if has_longer < 0 {
            for (&start, end) in [last].iter().chain(times).zip(times) {
                if end - start > self.longest.length {
                    let length = end - start;
                    self.longest = Pause { length, start };
                }
            }
        }

        if may_have_rhythm {
            let mut found = Vec::new();
            self.rhythm.bridged = bridged;
            self.rhythm
                .add(times, |index| Some(value_at(index)), &mut found);
            self.first_silence = self.first_silence.or(found.first().copied());
        }
    }

    /// Returns the time of the first sample.
    pub fn first(&self) -> Option<Time> {
        self.span.map(|(first, _)| first)
    }

    /// Returns the time of the latest sample.
    pub fn latest(&self) -> Option<Time> {
        self.span.map(|(_, latest)| latest)
    }

    /// Returns the time of its first sample, if that is later than its rhythm explains.
    pub fn late_start(&self, length: Time) -> Option<Time> {
        self.first().filter(|&first| {
            self.rhythm
                .latest_start(length)
                .is_some_and(|latest| first > latest)
        })
    }

    /// Returns the longest pause in a run that goes on until `end`.
    fn longest_pause(&self, end: Time) -> Option<Pause> {
        let start = self.latest()?;
        let last_pause = Pause {
            length: end - start,
            start,
        };
        Some(self.longest.max(last_pause))
    }

    /// Returns the longest interval in which the signal was older than `max_age`, up to and
    /// including `end`.
    pub fn longest_staleness(&self, max_age: Time, end: Time) -> Option<(Time, Time)> {
        let pause = self.longest_pause(end.saturating_add(1))?;
        let from = stale_at(pause.start, max_age);
        let until = pause.start + pause.length;
        (from < until).then_some((from, until))
    }

    /// Returns the signal's first silence, up to and including `end`.
    pub fn silence(&self, name: &str, end: Time) -> Option<SilentSignal> {
        let until = end.saturating_add(1);
        let mut rhythm = self.rhythm.clone();
        let mut found = Vec::from_iter(self.first_silence);
        rhythm.advance(until, &mut found);
        let silence = rhythm
            .early_silence(end)
            .or(found.first().copied())
            .or_else(|| rhythm.suspected(until).next())?;
        Some(SilentSignal {
            name: quote_name(name),
            silence,
            longest_pause: self.longest_pause(end)?.length,
        })
    }
}

/// A signal that paused for much longer than it usually does.
#[derive(Clone, Debug)]
pub(crate) struct SilentSignal {
    /// As an abstraction spells it.
    name: String,
    pub silence: Silence,
    pub longest_pause: Time,
}

impl SilentSignal {
    pub fn describe(&self) -> String {
        let Silence {
            last_sample,
            until,
            usual,
            ..
        } = self.silence;
        let [pause, usual] =
            [until - last_sample - 1, usual].map(|duration| format_duration(round_up(duration)));
        format!(
            "{} is silent for {pause}, though it came at least every {usual}",
            self.name
        )
    }

    /// Says what would settle the doubt.
    pub fn advice(&self) -> String {
        let name = &self.name;
        let longest = format_duration(round_up(self.longest_pause));
        format!(
            "find out why {name} stopped; if it may pause like this, add \
         `max_age {name} {longest}` to the abstraction, or `max_age {name} inf` if it is \
         logged only on change"
        )
    }
}

/// Values with their times, in time order.
#[derive(Clone, Default)]
pub(crate) struct Samples {
    pub times: Vec<Time>,
    pub values: Values,
}

impl Samples {
    #[inline]
    pub fn push(&mut self, time: Time, value: Value) {
        self.times.push(time);
        self.values.push(value);
    }

    pub fn iter(&self) -> impl Iterator<Item = (Time, Value)> {
        let times = self.times.iter().enumerate();
        times.map(|(index, &time)| (time, self.values.get(index)))
    }
}

impl Extend<(Time, Value)> for Samples {
    fn extend<I: IntoIterator<Item = (Time, Value)>>(&mut self, samples: I) {
        for (time, value) in samples {
            self.push(time, value);
        }
    }
}

/// Some samples of one signal.
#[derive(Clone, Default)]
pub(crate) struct Track {
    pub name: String,
    pub samples: Samples,
    /// Whether a long pause is suspect. It is not if the signal is logged on change, or if the
    /// abstraction says how long a sample holds.
    pub may_have_rhythm: bool,
    /// The first instant at which every sample counts. Before it, only an instant's last sample
    /// does.
    pub ties_count_from: Time,
}
