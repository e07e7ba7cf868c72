//! A signal's values over time.

use compact_str::CompactString;
use indexmap::IndexSet;

use super::{Grain, Interest, Thinned};
use crate::{Time, Value};

/// The different texts that one curve tells apart, and the bytes that it keeps of each.
const MAX_TEXTS: usize = 1000;
const MAX_TEXT_BYTES: usize = 200;
const FURTHER_TEXT: &str = "…";

/// It lasts until the next. Its values lie between the two, both of which it had. They are NaN where none is known.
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

#[derive(Clone, Debug, Default)]
pub struct Curve {
    stretches: Vec<Stretch>,
    /// The latest value, and since when. Another sample of that instant would replace it.
    open: Option<(Time, f64)>,
    /// The last stretch takes in whatever ends by then.
    merges_until: Time,
    grain: Grain,
    pub scale: Option<Scale>,
    pub texts: IndexSet<CompactString, foldhash::fast::RandomState>,
}

impl Curve {
    /// Times start at 0, and never decrease.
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

    /// The same, but quicker.
    #[inline]
    pub fn sample_numbers(&mut self, samples: impl Iterator<Item = (Time, f64)>) {
        match self.scale {
            Some(Scale::Numbers) => samples.for_each(|(time, number)| self.hold(time, number)),
            _ => samples.for_each(|(time, number)| self.sample(time, &Value::Number(number))),
        }
    }

    fn code(&mut self, text: &str) -> f64 {
        let text = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
        let new = || if self.texts.len() < MAX_TEXTS { text } else { FURTHER_TEXT }.into();
        self.texts.get_index_of(text).ok_or_else(new).unwrap_or_else(|new| self.texts.insert_full(new).0) as f64
    }

    #[inline(always)]
    fn hold(&mut self, time: Time, number: f64) {
        match self.open {
            Some((_, held)) if held.to_bits() == number.to_bits() => return,
            Some((start, held)) if start < time => self.close(Stretch { start, low: held, high: held }, time),
            // The value that this replaces lasted no time, so the one before may carry on.
            Some((start, _)) if start >= self.merges_until => {
                let is_same = |last: &mut Stretch| [last.low, last.high].map(f64::to_bits) == [number.to_bits(); 2];
                if let Some(last) = self.stretches.pop_if(is_same) {
                    (self.open, self.merges_until) = (Some((last.start, number)), Time::MIN);
                    return;
                }
            }
            _ => {}
        }
        self.open = Some((time, number));
    }

    #[inline(always)]
    fn close(&mut self, stretch: Stretch, end: Time) {
        match self.stretches.last_mut().filter(|_| end <= self.merges_until) {
            Some(last) => (last.low, last.high) = (last.low.min(stretch.low), last.high.max(stretch.high)),
            None => {
                self.merges_until = stretch.start.saturating_add(self.grain.at(stretch.start));
                self.stretches.push(stretch);
            }
        }
    }

    fn last(&self) -> Option<Stretch> {
        self.open.map(|(start, number)| Stretch { start, low: number, high: number })
    }

    pub fn stretches(&self) -> impl Iterator<Item = Stretch> {
        self.stretches.iter().copied().chain(self.last())
    }

    /// From the one that has that instant.
    pub fn stretches_from(&self, time: Time) -> impl Iterator<Item = Stretch> {
        let is_over = self.last().is_some_and(|last| last.start <= time);
        let first = self.stretches.partition_point(|stretch| stretch.start <= time).saturating_sub(usize::from(!is_over));
        self.stretches[first..].iter().copied().chain(self.last())
    }

    pub fn at(&self, time: Time) -> Option<Stretch> {
        self.stretches_from(time).next().filter(|stretch| stretch.start <= time)
    }

    /// `None` if it is unknown then, or has been merged with others.
    pub fn value_at(&self, time: Time) -> Option<Value> {
        let number = self.at(time).filter(|stretch| stretch.low == stretch.high)?.low;
        Some(match self.scale? {
            Scale::Numbers => Value::Number(number),
            Scale::Flags => Value::Bool(number != 0.0),
            Scale::Texts => Value::Text(self.texts[number as usize].clone()),
        })
    }
}

impl Thinned for Curve {
    fn size(&self) -> usize {
        self.stretches.len()
    }

    fn thin(&mut self, target: usize, interest: Interest) {
        let old = std::mem::take(&mut self.stretches);
        (self.grain, self.merges_until) = (Grain::new(target, interest), Time::MIN);
        let ends = old.iter().map(|stretch| stretch.start).skip(1).chain(self.open.map(|(start, _)| start));
        old.iter().zip(ends).for_each(|(&stretch, end)| self.close(stretch, end));
        self.grain = std::mem::take(&mut self.grain).hereafter(interest);
    }
}
