//! A signal's changes in one good run. A gold standard is held in memory, so they are packed.

use invigil_ingest::{Time, Value, Values};

pub(super) const BLOCK_LENGTH: usize = 128;

/// A signal's changes in time order. A change of a number takes 8 to 12 bytes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Changes {
    /// All but the latest changes. No list of them all is kept, as that would be copied as it grew.
    blocks: Vec<(Block, Values)>,
    /// The times that are not yet packed into a block.
    latest: Vec<Time>,
    latest_values: Values,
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
            Some((block, _)) => Some(block.time(index % BLOCK_LENGTH)),
            None => self
                .latest
                .get(index - self.blocks.len() * BLOCK_LENGTH)
                .copied(),
        }
    }

    #[inline]
    pub fn value(&self, index: usize) -> Value {
        self.values_of_block(index).get(index % BLOCK_LENGTH)
    }

    /// Returns the values of the block that has this change.
    #[inline]
    fn values_of_block(&self, index: usize) -> &Values {
        let block = self.blocks.get(index / BLOCK_LENGTH);
        block.map_or(&self.latest_values, |(_, values)| values)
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
        self.pack_if_full();
        self.latest.push(time);
        self.latest_values.push(value);
    }

    #[inline]
    fn pack_if_full(&mut self) {
        if self.latest.len() == BLOCK_LENGTH {
            let room = Values::Numbers(Vec::with_capacity(BLOCK_LENGTH));
            let values = std::mem::replace(&mut self.latest_values, room);
            self.blocks.push((Block::new(&self.latest), values));
            self.latest.clear();
        }
    }

    /// Adds the changes among some samples, of which the first has been taken already. It stops at
    /// a sample that is NaN or shares its time, and returns how many more it took.
    pub fn extend_numbers(&mut self, times: &[Time], numbers: &[f64]) -> usize {
        let is_ordinary =
            |index: &usize| times[index - 1] != times[*index] && !numbers[*index].is_nan();
        let end = 1 + (1..times.len()).take_while(is_ordinary).count();
        let mut start = 1;
        while start < end {
            if numbers[start] == numbers[start - 1] {
                start += 1;
                continue;
            }
            self.pack_if_full();
            let limit = end.min(start + BLOCK_LENGTH - self.latest.len());
            let pairs = numbers[start - 1..limit].array_windows();
            let run = start..start + pairs.take_while(|[number, next]| number != next).count();
            start = run.end;
            self.latest.extend_from_slice(&times[run.clone()]);
            match &mut self.latest_values {
                Values::Numbers(own) => own.extend_from_slice(&numbers[run]),
                Values::Mixed(own) => own.extend(numbers[run].iter().copied().map(Value::Number)),
            }
        }
        end - 1
    }

    /// Returns true if every value is a finite float.
    pub fn are_finite(&self) -> bool {
        let mut blocks = self
            .blocks
            .iter()
            .map(|(_, values)| values)
            .chain([&self.latest_values]);
        blocks.all(|values| match values {
            Values::Numbers(numbers) => numbers
                .iter()
                .fold(true, |all, number| all & number.is_finite()),
            Values::Mixed(_) => false,
        })
    }

    /// Returns the values from one change to the end of its block, if they are all floats.
    pub fn numbers_from(&self, index: usize) -> Option<&[f64]> {
        match self.values_of_block(index) {
            Values::Numbers(numbers) => Some(&numbers[index % BLOCK_LENGTH..]),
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
            Some((block, _)) => {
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
        match &mut self.latest_values {
            Values::Numbers(numbers) => numbers.pop().map(Value::Number),
            Values::Mixed(values) => values.pop(),
        }
    }
}
