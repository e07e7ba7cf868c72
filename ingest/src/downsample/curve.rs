//! A signal's values over time.

use compact_str::CompactString;
use indexmap::IndexSet;

use super::{Downsample, DownsampleHints, Resolution};
use crate::model::{Time, Value};

/// The most different texts that one curve tells apart.
const MAX_TEXTS: usize = 1000;
/// The most bytes that a curve keeps of each text.
const MAX_TEXT_BYTES: usize = 200;
/// The text that stands for all those beyond [`MAX_TEXTS`].
const FURTHER_TEXT: &str = "…";
/// A signal that began with text, and has numbers among more values than this, is a number after
/// all.
const MAX_STATES: usize = 32;

/// Fewer samples than this are not worth merging in one go.
const FEW_SAMPLES: usize = 8;

/// A piece of a curve, which lasts until the next. Its values lie between `low` and `high`, both of
/// which it had. Those are NaN where no value is known.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub start: Time,
    pub low: f64,
    pub high: f64,
}

/// What a curve's numbers stand for. Its first known value decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    Numbers,
    Flags,
    /// Each number is a place among the curve's texts.
    Texts,
}

/// A signal's values as consecutive segments.
#[derive(Clone, Debug, Default)]
pub struct Curve {
    stretches: Vec<Stretch>,
    /// The start and the value of the latest sample. Another sample of that instant would replace
    /// it.
    open: Option<(Time, f64)>,
    /// The last segment takes in whatever ends by this time.
    merges_until: Time,
    grain: Resolution,
    /// Whether a sample counts even if another of the same instant follows, as that of another key
    /// may.
    keeps_every_sample: bool,
    pub scale: Option<Scale>,
    pub texts: IndexSet<CompactString, foldhash::fast::RandomState>,
}

impl Curve {
    pub fn of_every_sample() -> Curve {
        Curve {
            keeps_every_sample: true,
            ..Curve::default()
        }
    }

    /// Adds a sample. Times start at 0, and never decrease.
    pub fn sample(&mut self, time: Time, value: &Value) {
        if let (Value::Text(text), Some((_, held))) = (value, self.open)
            && !held.is_nan()
            && self.texts.get_index(held as usize) == Some(text)
        {
            return;
        } else if value.is_unknown() {
            return self.hold(time, f64::NAN);
        }

        let own = match value {
            Value::Text(_) => Scale::Texts,
            Value::Bool(_) => Scale::Flags,
            _ => Scale::Numbers,
        };
        if own == Scale::Numbers && self.texts.len() >= MAX_STATES {
            self.become_numbers();
        }
        let number = match (*self.scale.get_or_insert(own), value) {
            (Scale::Texts, Value::Text(text)) => self.code(text),
            (Scale::Texts, other) => self.code(&other.to_string()),
            (Scale::Flags, _) if own == Scale::Numbers => {
                self.scale = Some(own);
                value.to_f64().unwrap_or(f64::NAN)
            }
            _ => value.to_f64().unwrap_or(f64::NAN),
        };
        self.hold(time, number);
    }

    /// Adds numeric samples, more quickly than [`Curve::sample`] does. `shift` is added to their
    /// times, which must rise unless the curve keeps every sample.
    pub fn sample_numbers(&mut self, times: &[Time], shift: Time, numbers: &[f64]) {
        let time = |index: usize| times[index].saturating_add(shift);
        let mut index = 0;
        while index < numbers.len() {
            if self.scale != Some(Scale::Numbers) {
                self.sample(time(index), &Value::Number(numbers[index]));
                index += 1;
                continue;
            }
            self.hold(time(index), numbers[index]);
            let merges_until = self.merges_until.saturating_sub(shift);
            let later = &times[index..numbers.len()];
            if later
                .get(FEW_SAMPLES)
                .is_some_and(|&time| time <= merges_until)
            {
                let count = later.partition_point(|&time| time <= merges_until);
                index += self.merge(&later[..count], shift, &numbers[index..][..count]);
            }
            index += 1;
        }
    }

    /// Takes samples that all come in time to be merged into the last segment. The first is the
    /// open one. Returns how many more it took.
    fn merge(&mut self, times: &[Time], shift: Time, numbers: &[f64]) -> usize {
        let mut pairs = numbers.array_windows();
        let last_change = pairs.rposition(|[one, next]| one.to_bits() != next.to_bits());
        if let (Some(before), Some(last)) = (last_change, self.stretches.last_mut()) {
            if let Some((low, high)) = extremes(&numbers[..=before]) {
                last.low = last.low.min(low);
                last.high = last.high.max(high);
            }
            self.open = Some((times[before + 1].saturating_add(shift), numbers[before + 1]));
        }
        numbers.len() - 1
    }

    /// Turns a curve of texts into one of numbers. The texts that are not numbers become unknown.
    fn become_numbers(&mut self) {
        let numbers: Vec<f64> = std::mem::take(&mut self.texts)
            .iter()
            .map(|text| text.parse().unwrap_or(f64::NAN))
            .collect();
        let among = |low: f64, high: f64| {
            numbers[low as usize..=high as usize]
                .iter()
                .copied()
                .filter(move |_| !low.is_nan())
        };
        for Stretch { low, high, .. } in &mut self.stretches {
            let least = among(*low, *high).fold(f64::NAN, f64::min);
            let greatest = among(*low, *high).fold(f64::NAN, f64::max);
            *low = least;
            *high = greatest;
        }
        self.open = self
            .open
            .map(|(start, code)| (start, among(code, code).fold(f64::NAN, f64::min)));
        self.scale = Some(Scale::Numbers);
    }

    /// Returns the number that stands for a text, and adds the text if it is new.
    fn code(&mut self, text: &str) -> f64 {
        let text = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
        if let Some(index) = self.texts.get_index_of(text) {
            return index as f64;
        }
        let text = if self.texts.len() < MAX_TEXTS {
            text
        } else {
            FURTHER_TEXT
        };
        self.texts.insert_full(text.into()).0 as f64
    }

    /// Makes `number` the curve's value from `time` on.
    #[inline(always)]
    fn hold(&mut self, time: Time, number: f64) {
        match self.open {
            Some((_, held)) if held.to_bits() == number.to_bits() => return,
            Some((start, held)) if start < time || self.keeps_every_sample => self.close(
                Stretch {
                    start,
                    low: held,
                    high: held,
                },
                time,
            ),
            // The value that this replaces lasted no time, so the one before may carry on.
            Some((start, _)) if start >= self.merges_until => {
                let is_same = |last: &mut Stretch| {
                    [last.low, last.high].map(f64::to_bits) == [number.to_bits(); 2]
                };
                if let Some(last) = self.stretches.pop_if(is_same) {
                    self.open = Some((last.start, number));
                    self.merges_until = Time::MIN;
                    return;
                }
            }
            _ => {}
        }
        self.open = Some((time, number));
    }

    /// Appends a segment that lasts until `end`, or merges it into the last one.
    #[inline(always)]
    fn close(&mut self, stretch: Stretch, end: Time) {
        match self
            .stretches
            .last_mut()
            .filter(|_| end <= self.merges_until)
        {
            Some(last) => {
                last.low = last.low.min(stretch.low);
                last.high = last.high.max(stretch.high);
            }
            None => {
                self.merges_until = stretch.start.saturating_add(self.grain.at(stretch.start));
                self.stretches.push(stretch);
            }
        }
    }

    fn last(&self) -> Option<Stretch> {
        self.open.map(|(start, number)| Stretch {
            start,
            low: number,
            high: number,
        })
    }

    pub fn stretches(&self) -> impl Iterator<Item = Stretch> {
        self.stretches.iter().copied().chain(self.last())
    }

    /// Returns the segments from the one that contains `time`.
    pub fn stretches_from(&self, time: Time) -> impl Iterator<Item = Stretch> {
        let is_over = self.last().is_some_and(|last| last.start <= time);
        let begun = self
            .stretches
            .partition_point(|stretch| stretch.start <= time);
        let first = if is_over {
            begun
        } else {
            begun.saturating_sub(1)
        };
        self.stretches[first..].iter().copied().chain(self.last())
    }

    pub fn at(&self, time: Time) -> Option<Stretch> {
        self.stretches_from(time)
            .next()
            .filter(|stretch| stretch.start <= time)
    }

    /// Returns the value at `time`, or `None` if it is unknown or has not been kept exactly.
    pub fn value_at(&self, time: Time) -> Option<Value> {
        let number = self
            .at(time)
            .filter(|stretch| stretch.low == stretch.high)?
            .low;
        let is_whole =
            |text: &&CompactString| *text != FURTHER_TEXT && text.len() + 4 <= MAX_TEXT_BYTES;
        match self.scale? {
            Scale::Numbers => (number.abs() < Value::EXACT_LIMIT).then_some(Value::Number(number)),
            Scale::Flags => Some(Value::Bool(number != 0.0)),
            Scale::Texts => Some(&self.texts[number as usize])
                .filter(is_whole)
                .cloned()
                .map(Value::Text),
        }
    }
}

/// Returns the least and the greatest number that is not NaN.
fn extremes(numbers: &[f64]) -> Option<(f64, f64)> {
    // Each lane has its own extremes, so that the loop is vectorised.
    let mut lows = [f64::INFINITY; 4];
    let mut highs = [f64::NEG_INFINITY; 4];
    let mut take = |four: &[f64]| {
        for ((low, high), &number) in lows.iter_mut().zip(&mut highs).zip(four) {
            *low = if number < *low { number } else { *low };
            *high = if number > *high { number } else { *high };
        }
    };
    let (groups, rest) = numbers.as_chunks::<4>();
    groups.iter().for_each(|four| take(four));
    take(rest);
    let low = lows.into_iter().fold(f64::INFINITY, f64::min);
    let high = highs.into_iter().fold(f64::NEG_INFINITY, f64::max);
    (low <= high).then_some((low, high))
}

impl Downsample for Curve {
    fn size(&self) -> usize {
        self.stretches.len()
    }

    fn downsample(&mut self, target: usize, interest: DownsampleHints) {
        let old = std::mem::take(&mut self.stretches);
        self.grain = Resolution::new(target, interest);
        self.merges_until = Time::MIN;
        let ends = old
            .iter()
            .map(|stretch| stretch.start)
            .skip(1)
            .chain(self.open.map(|(start, _)| start));
        for (&stretch, end) in old.iter().zip(ends) {
            self.close(stretch, end);
        }
        self.grain = std::mem::take(&mut self.grain).hereafter(interest);
    }
}
