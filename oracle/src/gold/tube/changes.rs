//! A signal's changes in one good run. A gold standard is held in memory, so they are packed.

use invigil_ingest::{Time, Value, Values};

pub(super) const BLOCK_LENGTH: usize = 128;

/// A signal's changes in time order. A change of a number takes 8 to 12 bytes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Changes {
    /// The times of all but the latest changes.
    blocks: Vec<Block>,
    /// The times that are not yet packed into a block.
    latest: Vec<Time>,
    values: Values,
}

/// The times of `BLOCK_LENGTH` changes.
#[derive(Clone, Debug)]
enum Block {
    /// Each time is one step after the one before.
    Even { first: Time, step: Time },
    /// Each time is some steps after the first. The step is the greatest that fits, which is mostly
    /// the clock's tick.
    Packed {
        first: Time,
        step: Time,
        steps: Box<[u32]>,
    },
    /// The times are too far apart to pack.
    Plain(Box<[Time]>),
}

impl Block {
    fn new(times: &[Time]) -> Block {
        let first = times[0];
        let intervals = || times.array_windows().map(|[time, next]| next - time);
        let step = times[1] - first;
        if intervals().fold(0, |odd_bits, interval| odd_bits | (interval ^ step)) == 0 {
            return Block::Even { first, step };
        }
        let step = intervals()
            .fold(0, |step, interval| greatest_common_divisor(interval, step))
            .max(1);
        if (times[times.len() - 1] - first) / step > Time::from(u32::MAX) {
            return Block::Plain(times.into());
        }
        Block::Packed {
            first,
            step,
            steps: times
                .iter()
                .map(|time| ((time - first) / step) as u32)
                .collect(),
        }
    }

    #[inline]
    fn time(&self, index: usize) -> Time {
        match self {
            Block::Even { first, step } => first + step * index as Time,
            Block::Packed { first, step, steps } => first + step * Time::from(steps[index]),
            Block::Plain(times) => times[index],
        }
    }
}

fn greatest_common_divisor(mut one: Time, mut other: Time) -> Time {
    while other != 0 && one != other {
        let remainder = one % other;
        one = other;
        other = remainder;
    }
    one
}

impl Changes {
    #[inline]
    pub fn len(&self) -> usize {
        self.blocks.len() * BLOCK_LENGTH + self.latest.len()
    }

    /// Returns a change's time, or `None` past the last change.
    #[inline]
    pub fn time(&self, index: usize) -> Option<Time> {
        match self.blocks.get(index / BLOCK_LENGTH) {
            Some(block) => Some(block.time(index % BLOCK_LENGTH)),
            None => self
                .latest
                .get(index - self.blocks.len() * BLOCK_LENGTH)
                .copied(),
        }
    }

    #[inline]
    pub fn value(&self, index: usize) -> Value {
        self.values.get(index)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Time, Value)> {
        (0..).map_while(|index| Some((self.time(index)?, self.value(index))))
    }

    /// Returns the value that holds at a time, or `None` before the first change.
    pub fn value_at(&self, time: Time) -> Option<Value> {
        let mut low = 0;
        let mut high = self.len();
        while low < high {
            let middle = low.midpoint(high);
            if self.time(middle) <= Some(time) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Some(self.value(low.checked_sub(1)?))
    }

    #[inline]
    pub fn last_value(&self) -> Option<Value> {
        Some(self.value(self.len().checked_sub(1)?))
    }

    /// Adds a change. Its time must be later than all so far, and not negative.
    #[inline]
    pub fn push(&mut self, time: Time, value: Value) {
        if self.latest.len() == BLOCK_LENGTH {
            self.blocks.push(Block::new(&self.latest));
            self.latest.clear();
        }
        self.latest.push(time);
        self.values.push(value);
    }

    /// Adds the changes among some samples, of which the first has been taken already. It stops at a
    /// sample that is NaN or shares its time, and returns how many more it took.
    pub fn extend_numbers(&mut self, times: &[Time], numbers: &[f64]) -> usize {
        let Values::Numbers(own) = &mut self.values else {
            return 0;
        };
        let mut taken = 0;
        for ([time, next_time], [number, next]) in
            times.array_windows().zip(numbers.array_windows())
        {
            if time == next_time || next.is_nan() {
                break;
            }
            if next != number {
                if self.latest.len() == BLOCK_LENGTH {
                    self.blocks.push(Block::new(&self.latest));
                    self.latest.clear();
                }
                self.latest.push(*next_time);
                own.push(*next);
            }
            taken += 1;
        }
        taken
    }

    /// Returns the values, if they are all floats.
    pub fn numbers(&self) -> Option<&[f64]> {
        match &self.values {
            Values::Numbers(numbers) => Some(numbers),
            Values::Mixed(_) => None,
        }
    }

    /// Returns the times from one change to the end of its block. `room` may be needed for them.
    pub fn times_from<'a>(
        &'a self,
        index: usize,
        room: &'a mut [Time; BLOCK_LENGTH],
    ) -> &'a [Time] {
        let all: &[Time] = match self.blocks.get(index / BLOCK_LENGTH) {
            Some(Block::Plain(times)) => times,
            Some(block) => {
                for (place, time) in room.iter_mut().enumerate() {
                    *time = block.time(place);
                }
                room
            }
            None => &self.latest,
        };
        &all[index % BLOCK_LENGTH..]
    }

    /// Takes back the latest change, if it was at this time. No later time may have been pushed.
    #[inline]
    pub fn pop_at(&mut self, time: Time) -> Option<Value> {
        self.latest.pop_if(|latest| *latest == time)?;
        match &mut self.values {
            Values::Numbers(numbers) => numbers.pop().map(Value::Number),
            Values::Mixed(values) => values.pop(),
        }
    }
}
