//! The state of each kind of summary.

use std::collections::VecDeque;

use invigil_ingest::{Time, Value};
use serde::{Deserialize, Serialize};

use super::extreme::Extreme;
use super::integral::Integral;
use super::moments::{Moments, Spread};
use super::percentile::Percentile;
use super::queue::Queue;
use crate::arithmetic::{TypeClash, number, truth_of};
use crate::engine::series::Series;
use crate::formula::{FOREVER, Summary};

/// After this many time constants, a filter keeps less than 1% of what it held.
const SETTLING: Time = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Accumulator {
    First(Option<Value>),
    Last(Value),
    Streak(f64),
    LowPass(LowPass),
    Sum(Queue<Time, f64>),
    Mean(Queue<Time, Moments>),
    Deviation(Queue<Time, Spread>),
    Percentile(Percentile, VecDeque<(Time, f64)>),
    Extreme(Extreme),
    Intercept(Integral),
    Slope(Integral),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LowPass {
    time_constant: Time,
    /// With the time of the sample that gave it.
    output: Option<(Time, f64)>,
    /// The output is unknown until a sample comes at or after this. [`FOREVER`] if the last one was unknown.
    settled_at: Time,
}

impl Accumulator {
    pub fn new(summary: &Summary, width: Time) -> Accumulator {
        match *summary {
            Summary::First => Accumulator::First(None),
            Summary::Last(ref initial) => Accumulator::Last(initial.as_ref().map_or(Value::UNKNOWN, |initial| initial.0.clone())),
            Summary::Streak => Accumulator::Streak(0.0),
            Summary::LowPass(time_constant) => Accumulator::LowPass(LowPass { time_constant, output: None, settled_at: 0 }),
            Summary::Sum => Accumulator::Sum(Queue::default()),
            Summary::Mean => Accumulator::Mean(Queue::default()),
            Summary::Deviation => Accumulator::Deviation(Queue::default()),
            Summary::Percentile(rank) => Accumulator::Percentile(Percentile::new(rank, width == FOREVER), VecDeque::new()),
            Summary::Highest => Accumulator::Extreme(Extreme::new(1.0)),
            Summary::Lowest => Accumulator::Extreme(Extreme::new(-1.0)),
            Summary::Intercept => Accumulator::Intercept(Integral::new(width)),
            Summary::Slope => Accumulator::Slope(Integral::new(width)),
        }
    }

    /// Takes a value that is in the window from `time` up to `expiry`.
    #[inline(always)]
    pub fn add(&mut self, time: Time, expiry: Time, value: &Value) -> Result<(), Box<TypeClash>> {
        let stays = (expiry != FOREVER).then_some(expiry);
        match self {
            Accumulator::First(first) => drop(first.get_or_insert_with(|| value.clone())),
            Accumulator::Last(last) => last.clone_from(value),
            Accumulator::Streak(length) => {
                let level = truth_of(value)?;
                *length = if level.is_false() { 0.0 } else { *length + level.to_number() };
            }
            Accumulator::LowPass(filter) => filter.add(time, number(value)?),
            _ if value.is_unknown() => {}
            Accumulator::Sum(queue) => queue.push(stays, number(value)?),
            Accumulator::Mean(queue) => queue.push(stays, Moments::of(number(value)?)),
            Accumulator::Deviation(queue) => queue.push(stays, Spread::of(number(value)?)),
            Accumulator::Percentile(percentile, window) => {
                let number = number(value)?;
                percentile.insert(number);
                window.extend(stays.map(|expiry| (expiry, number)));
            }
            Accumulator::Extreme(extreme) => extreme.add(expiry, number(value)?),
            Accumulator::Intercept(integral) | Accumulator::Slope(integral) => integral.add(time, number(value)?),
        }
        Ok(())
    }

    /// Drops what has left the window by `now`, and returns when the next thing will.
    #[inline(always)]
    pub fn expire(&mut self, now: Time) -> Time {
        match self {
            Accumulator::Sum(queue) => queue.expire(now),
            Accumulator::Mean(queue) => queue.expire(now),
            Accumulator::Deviation(queue) => queue.expire(now),
            Accumulator::Percentile(percentile, window) => {
                while let Some((_, number)) = window.pop_front_if(|(expiry, _)| *expiry <= now) {
                    percentile.remove(number);
                }
                window.front().map_or(FOREVER, |&(expiry, _)| expiry)
            }
            Accumulator::Extreme(extreme) => extreme.expire(now),
            Accumulator::Intercept(integral) | Accumulator::Slope(integral) => integral.expire(now),
            _ => FOREVER,
        }
    }

    /// Extends a series that starts at `from` with the present value.
    #[inline(always)]
    pub fn write(&mut self, from: Time, end: Time, out: &mut Series) {
        let number = match self {
            Accumulator::First(first) => return out.fill(from, end, first.as_ref().unwrap_or(&Value::UNKNOWN)),
            Accumulator::Last(last) => return out.fill(from, end, last),
            Accumulator::Streak(length) => *length,
            Accumulator::LowPass(filter) => {
                filter.output.filter(|&(time, _)| time >= filter.settled_at).map_or(f64::NAN, |(_, output)| output)
            }
            Accumulator::Sum(queue) => queue.total(),
            Accumulator::Mean(queue) => queue.total().mean(),
            Accumulator::Deviation(queue) => queue.total().deviation(),
            Accumulator::Percentile(percentile, _) => percentile.value(),
            Accumulator::Extreme(extreme) => extreme.value(),
            Accumulator::Intercept(integral) => integral.intercept(),
            Accumulator::Slope(integral) => integral.slope(),
        };
        out.fill(from, end, &Value::Number(number));
    }

    pub fn len(&self) -> usize {
        match self {
            Accumulator::Sum(queue) => queue.len(),
            Accumulator::Mean(queue) => queue.len(),
            Accumulator::Deviation(queue) => queue.len(),
            Accumulator::Percentile(_, window) => window.len(),
            Accumulator::Extreme(extreme) => extreme.len(),
            Accumulator::Intercept(integral) | Accumulator::Slope(integral) => integral.len(),
            _ => 0,
        }
    }
}

impl LowPass {
    fn add(&mut self, time: Time, sample: f64) {
        match self.output {
            None if !sample.is_finite() => {}
            Some(_) if !sample.is_finite() => self.settled_at = FOREVER,
            Some((before, output)) if self.settled_at != FOREVER && self.time_constant > 0 => {
                let share = -(-((time - before) as f64) / self.time_constant as f64).exp_m1();
                self.output = Some((time, output + share * (sample - output)));
            }
            _ => {
                if self.settled_at == FOREVER {
                    self.settled_at = time.saturating_add(SETTLING * self.time_constant).min(FOREVER - 1);
                }
                self.output = Some((time, sample));
            }
        }
    }
}
