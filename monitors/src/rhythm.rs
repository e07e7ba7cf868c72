//! Learns how often a signal is sampled, and finds where it falls silent for far longer.
//!
//! 1. **Learning.** The first intervals show whether the signal has a rhythm or is logged on
//!    change. Even intervals, repeated values and fractions each speak for a rhythm, and shorten
//!    this phase.
//! 2. **Keeping pace.** The *usual* interval is the longest of the last two epochs, so it rises
//!    quickly and falls slowly. A pause of many times that length is a silence.
//! 3. **Suspecting.** The first pause between two bursts looks just like a silence, and so does a
//!    change to a lower rate. So a short silence is only suspected at first. If two more of about
//!    its length follow closely, the three are the new rhythm.
//! 4. **Hindsight.** Once the run is over, the later intervals can show that a pause during the
//!    learning was a silence too.

use invigil_ingest::{Time, Value};
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

const MILLISECOND: Time = 1_000_000;
/// An interval is a silence if it is this many times the usual one.
const SILENT_FACTOR: Time = 10;
/// A busy processor holds up a fast signal now and then. It may pause for this many intervals, up
/// to `LONGEST_HICCUP`.
const HICCUP_INTERVALS: Time = 50;
const LONGEST_HICCUP: Time = 250 * MILLISECOND;
/// A silence can turn out to be part of the rhythm if it is within this many intervals, or within
/// `ALWAYS_EXCUSABLE`.
const EXCUSABLE_INTERVALS: Time = 120;
const ALWAYS_EXCUSABLE: Time = 15_000 * MILLISECOND;
/// A longer silence never becomes part of the rhythm, since whatever else a check reads is held in
/// memory while that is undecided.
const LONGEST_EXCUSABLE: Time = 3_600_000 * MILLISECOND;
/// This many suspected silences in a row are a rhythm.
const RECURRENCES: usize = 3;
/// Pauses are of about one length if none is this many times another.
const ALIKE: Time = 3;
/// One interval can make the usual one this many times as long.
const GROWTH: Time = 2;
/// An epoch lasts for at least this many samples.
const EPOCH_SAMPLES: u32 = 32;
/// It also lasts for at least this many times the usual interval.
const EPOCH_INTERVALS: Time = 8;
/// A signal may take this long to get going. Processes and topics come up one by one, however fast
/// they are afterwards.
const BOOTING: Time = 2000 * MILLISECOND;
/// This many later intervals can show that an early one was a silence.
const HINDSIGHT: u32 = 8;

/// The instants from `from` up to `until`, in which the last sample no longer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Silence {
    pub last_sample: Time,
    pub from: Time,
    pub until: Time,
    /// The longest of the intervals shortly before it.
    pub usual: Time,
}

/// The silence detector of one signal or event. What it finds does not depend on how the samples
/// are cut into batches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rhythm {
    /// The time of the latest sample.
    latest: Option<Time>,
    phase: Phase,
    opening: Opening,
    /// Silences that are over, and may yet turn out to be part of the rhythm.
    suspects: Vec<Silence>,
    /// Pauses up to this much longer are no silence, because the user has asked for gaps to be
    /// bridged.
    pub bridged: Time,
}

/// Whether the rhythm is known yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Phase {
    Learning(Learning),
    Known(SteadyRhythm),
}

/// The first intervals, while it is open whether the signal has a rhythm or is logged on change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Learning {
    intervals: u32,
    shortest: Time,
    longest: Time,
    /// The latest value.
    value: Option<Value>,
    /// Whether a value has been repeated, which a logger that writes only changes never does.
    has_repeated: bool,
    /// Whether a value had a fraction. Modes and counts are whole numbers, and measurements mostly
    /// are not.
    has_fraction: bool,
}

/// The intervals that came before the rhythm was known. Only the later ones can show that one of
/// them was a silence.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Opening {
    longest: Time,
    /// The start of the longest interval.
    longest_since: Time,
    second_longest: Time,
}

/// A rhythm that is known.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct SteadyRhythm {
    /// The longest interval of this epoch and the one before.
    usual: Time,
    epoch_start: Time,
    epoch_intervals: u32,
    epoch_longest: Time,
    /// The most that `usual` has been.
    slowest: Time,
    known_since: Time,
    /// How many usual intervals have come since then, and the longest of them.
    later_intervals: u32,
    later_longest: Time,
}

impl Default for Phase {
    fn default() -> Phase {
        Phase::Learning(Learning::default())
    }
}

impl Silence {
    /// Returns the length of the whole pause, from the last sample on.
    fn interval(&self) -> Time {
        self.until - self.last_sample
    }
}

impl Learning {
    /// Takes an interval and the value that ends it, which an event lacks. Returns true once the
    /// intervals show a rhythm.
    fn add(&mut self, interval: Time, value: Option<Value>) -> bool {
        // A first sample often stands alone, long before the others.
        if self.intervals == 0
            || (self.intervals <= 2 && interval.saturating_mul(SILENT_FACTOR) < self.shortest)
        {
            self.intervals = 0;
            self.shortest = interval;
            self.longest = interval;
        }
        self.intervals = self.intervals.saturating_add(1);
        self.shortest = self.shortest.min(interval);
        self.longest = self.longest.max(interval);
        self.has_repeated |= value == self.value;
        self.has_fraction |= matches!(value, Some(Value::Number(number)) if number.fract() != 0.0);
        self.value = value;

        // The less the values look like changes of a mode, the fewer intervals are needed.
        let (even, fairly_even, any) = match self.value {
            _ if self.has_repeated => (2, 4, 8),
            _ if self.has_fraction => (2, 4, 24),
            Some(Value::Number(_) | Value::Wide { .. } | Value::List(_)) => (4, 8, 24),
            _ => (16, 16, u32::MAX),
        };
        let is_even = self.longest - self.shortest <= self.shortest / 4;
        let is_fairly_even = self.longest / 3 <= self.shortest;
        let needed = if is_even {
            even
        } else if is_fairly_even {
            fairly_even
        } else {
            any
        };
        self.intervals >= needed
    }
}

impl Opening {
    fn add(&mut self, since: Time, interval: Time) {
        self.second_longest = self.second_longest.max(interval.min(self.longest));
        if interval > self.longest {
            self.longest = interval;
            self.longest_since = since;
        }
    }
}

impl SteadyRhythm {
    fn new(usual: Time, time: Time) -> SteadyRhythm {
        SteadyRhythm {
            usual,
            epoch_start: time,
            slowest: usual,
            known_since: time,
            ..SteadyRhythm::default()
        }
    }

    /// Takes some intervals, of which the last ends at `time`. None may count for more than
    /// `usual`.
    #[inline(always)]
    fn count(&mut self, intervals: u32, longest: Time, time: Time) {
        self.later_longest = self.later_longest.max(longest);
        self.later_intervals = self.later_intervals.saturating_add(intervals);
        self.epoch_longest = self.epoch_longest.max(longest);
        self.epoch_intervals = self.epoch_intervals.saturating_add(intervals);
        if self.epoch_intervals >= EPOCH_SAMPLES
            && (time - self.epoch_start) / EPOCH_INTERVALS >= self.usual
        {
            self.usual = self.epoch_longest;
            self.epoch_start = time;
            self.epoch_intervals = 0;
            self.epoch_longest = 0;
        }
    }

    /// Takes one interval, which counts for no more than `at_most`. A few stragglers then do not
    /// excuse ever longer pauses.
    fn learn(&mut self, interval: Time, at_most: Time, time: Time) {
        let counted = interval.min(at_most);
        self.usual = self.usual.max(counted);
        self.slowest = self.slowest.max(interval);
        self.later_longest = self.later_longest.max(interval);
        self.count(1, counted, time);
    }
}

/// Takes the intervals between the times for as long as each counts in full, and returns how many
/// it took. It takes up to an epoch at a time, so that the loop has no branch and is vectorised.
#[multiversion(targets("x86_64+avx2+bmi2"))]
fn keep_pace(pace: &mut SteadyRhythm, times: &[Time]) -> usize {
    let mut taken = 0;
    while taken + 1 < times.len() {
        let rest_of_epoch = EPOCH_SAMPLES.saturating_sub(pace.epoch_intervals).max(1) as usize;
        let stride = &times[taken..times.len().min(taken + rest_of_epoch + 1)];
        let mut longest = 0;
        let mut intervals = 0u64;
        for (time, next) in stride.iter().zip(&stride[1..]) {
            longest = longest.max(next - time);
            intervals += u64::from(next > time);
        }
        if longest > pace.usual.saturating_mul(GROWTH) {
            break;
        }
        pace.usual = pace.usual.max(longest);
        pace.slowest = pace.slowest.max(longest);
        taken += stride.len() - 1;
        pace.count(intervals as u32, longest, times[taken]);
    }
    taken
}

impl Rhythm {
    /// Takes the next samples, with times that count from the run's start. Adds the silences that
    /// are now certain to `found`.
    pub fn add(
        &mut self,
        times: &[Time],
        value_at: impl Fn(usize) -> Option<Value>,
        found: &mut Vec<Silence>,
    ) {
        let mut index = 0;
        while let Some(&time) = times.get(index) {
            match (&mut self.phase, self.latest) {
                (_, Some(latest)) if latest == time => {}
                (Phase::Learning(learning), None) => learning.value = value_at(index),
                (Phase::Learning(learning), Some(latest)) => {
                    self.opening.add(latest, time - latest);
                    if learning.add(time - latest, value_at(index)) {
                        self.phase = Phase::Known(SteadyRhythm::new(learning.longest, time));
                    }
                }
                (Phase::Known(_), _) => self.end_interval(time, found),
            }
            // After a stride that is not usual, the rest of its epoch is taken sample by sample.
            if let Phase::Known(pace) = &mut self.phase
                && self.suspects.is_empty()
                && (index == 0 || pace.epoch_intervals == 0)
            {
                index += keep_pace(pace, &times[index..]);
            }
            self.latest = Some(times[index]);
            index += 1;
        }
    }

    /// Takes a sample once the rhythm is known. The interval before it is either learnt or a
    /// silence.
    fn end_interval(&mut self, time: Time, found: &mut Vec<Silence>) {
        self.confirm_lone_suspects(found);
        let mut interval = time - self.latest.unwrap_or(time);
        let mut at_most = None;

        if let Some(silence) = self.open_silence(time) {
            let is_alike = |first: &Silence| {
                interval / ALIKE <= first.interval() && first.interval() / ALIKE <= interval
            };
            let is_excusable = self.is_excusable(&silence);
            if !is_excusable || !self.suspects.first().is_none_or(is_alike) {
                found.append(&mut self.suspects);
            }
            if is_excusable {
                self.suspects.push(silence);
            } else {
                found.push(silence);
            }
            if self.suspects.len() < RECURRENCES {
                return;
            }

            // The suspects have recurred, so they are the new rhythm.
            interval = self
                .suspects
                .drain(..)
                .map(|suspect| suspect.interval())
                .fold(0, Time::max);
            at_most = Some(interval / ALIKE);
        }
        if let Phase::Known(pace) = &mut self.phase {
            pace.learn(
                interval,
                at_most.unwrap_or(pace.usual.saturating_mul(GROWTH)),
                time,
            );
        }
    }

    /// Confirms the suspects as silences if the signal has since kept its rhythm for twice their
    /// length.
    fn confirm_lone_suspects(&mut self, found: &mut Vec<Silence>) {
        if let (Some(last), Some(latest)) = (self.suspects.last(), self.latest)
            && (latest - last.until) / 2 > last.interval()
        {
            found.append(&mut self.suspects);
        }
    }

    /// Returns the longest pause that is no silence.
    fn longest_pause(&self, usual: Time) -> Time {
        let hiccup = usual.saturating_mul(HICCUP_INTERVALS).min(LONGEST_HICCUP);
        usual
            .saturating_mul(SILENT_FACTOR)
            .max(hiccup)
            .saturating_add(self.bridged)
    }

    /// Returns true if a silence is short enough to turn out to be part of the rhythm.
    fn is_excusable(&self, silence: &Silence) -> bool {
        silence.interval()
            <= silence
                .usual
                .saturating_mul(EXCUSABLE_INTERVALS)
                .clamp(ALWAYS_EXCUSABLE, LONGEST_EXCUSABLE)
    }

    /// Returns the silence since the latest sample, if no other sample comes before `until`.
    fn open_silence(&self, until: Time) -> Option<Silence> {
        let (Phase::Known(SteadyRhythm { usual, .. }), Some(last_sample)) =
            (&self.phase, self.latest)
        else {
            return None;
        };
        let from = last_sample
            .saturating_add(self.longest_pause(*usual))
            .saturating_add(1);
        (from < until).then_some(Silence {
            last_sample,
            from,
            until,
            usual: *usual,
        })
    }

    /// Takes note that no further sample comes before `until`, and adds what is now certain to
    /// `found`. A silence that goes on is added again each time, with the same start.
    pub fn advance(&mut self, until: Time, found: &mut Vec<Silence>) {
        self.confirm_lone_suspects(found);
        if let Some(silence) = self
            .open_silence(until)
            .filter(|silence| !self.is_excusable(silence))
        {
            found.append(&mut self.suspects);
            found.push(silence);
        }
    }

    /// Returns the silences before `until` that are not certain yet, in order. They count if the
    /// run ends there.
    pub fn suspected(&self, until: Time) -> impl Iterator<Item = Silence> {
        self.suspects.iter().copied().chain(
            self.open_silence(until)
                .filter(|silence| self.is_excusable(silence)),
        )
    }

    /// Returns the time of the sample that showed the rhythm.
    pub fn known_since(&self) -> Option<Time> {
        if let Phase::Known(pace) = &self.phase {
            Some(pace.known_since)
        } else {
            None
        }
    }

    /// Returns the longest interval that has been part of the rhythm.
    pub fn slowest(&self) -> Option<Time> {
        if let Phase::Known(pace) = &self.phase {
            Some(pace.slowest)
        } else {
            None
        }
    }

    /// Returns how long a signal may take to get going, in a run of this length.
    fn longest_wait(&self, usual: Time, length: Time) -> Time {
        self.longest_pause(usual).max(BOOTING.min(length / 10))
    }

    /// Returns a silence among the first samples, which only the rest of a run of this length has
    /// shown to be one.
    pub fn early_silence(&self, length: Time) -> Option<Silence> {
        let Phase::Known(pace) = &self.phase else {
            return None;
        };
        let Opening {
            longest,
            longest_since: last_sample,
            second_longest,
        } = self.opening;
        let usual = pace.later_longest.max(second_longest);
        let allowed = self.longest_wait(usual, length);
        let is_silence = pace.later_intervals >= HINDSIGHT && longest > allowed;
        is_silence.then(|| Silence {
            last_sample,
            from: last_sample + allowed + 1,
            until: last_sample + longest,
            usual,
        })
    }

    /// Returns the latest first sample that is still an ordinary start, in a run of this length.
    /// Returns `None` if the signal has had no sample.
    pub fn latest_start(&self, length: Time) -> Option<Time> {
        self.latest.map(|_| match &self.phase {
            Phase::Known(pace) => self.longest_wait(pace.slowest, length),
            // It may be logged on change, but then most of the run still went unjudged.
            Phase::Learning(learning) => self
                .longest_pause(learning.longest)
                .max(BOOTING)
                .max(length / 2),
        })
    }
}
