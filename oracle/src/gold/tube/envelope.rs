//! Works out the numbers that a signal may have, as time goes on. A list of them would take more
//! memory than the good runs.

use std::collections::VecDeque;
use std::sync::Arc;

use invigil_ingest::Time;

use super::changes::{BLOCK_LENGTH, Changes};
use crate::gold::abstraction::Tolerance;

/// With more runs than this, their envelope is stored. It is then small beside them, and slow to
/// work out for each diff.
const FEW_RUNS: usize = 3;

/// A range of numbers that holds from `start` until the next band. It is empty if `low` is above
/// `high`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Band {
    pub start: Time,
    pub low: f64,
    pub high: f64,
}

pub(super) const EMPTY: Band = Band {
    start: Time::MIN,
    low: f64::INFINITY,
    high: f64::NEG_INFINITY,
};

/// The good runs' values at each time, with the tolerance on values but not that on times.
#[derive(Debug)]
pub(super) enum Envelope {
    /// The runs' changes, from which each band is worked out when it is needed.
    OfRuns(Vec<Arc<Changes>>),
    Stored(Vec<Band>),
}

/// A position in an envelope.
#[derive(Clone, Debug, Default)]
struct EnvelopeReader {
    /// How many changes of each run have been read, or how many stored bands.
    taken: Vec<usize>,
    /// Each run's present value, if that is a number.
    numbers: Vec<Option<f64>>,
    /// Where the next band starts.
    next_start: Time,
    /// The next bands of a single run, which have been worked out together. The last comes first.
    ready: Vec<Band>,
}

/// Goes through an envelope's bands, each of which comes into force `lead` early, and goes out of
/// force `lag` late.
#[derive(Clone, Debug)]
pub(super) struct Sweep {
    reader: EnvelopeReader,
    /// When the bands in force will go out of it, in order.
    ends: VecDeque<Time>,
    /// Monotonic queues of their lows and highs, each with its band's end.
    lowest: VecDeque<(f64, Time)>,
    highest: VecDeque<(f64, Time)>,
    /// What is allowed at present.
    pub current: Band,
    /// When that next changes.
    pub until: Time,
    /// What was allowed just before.
    pub previous: Band,
}

impl Band {
    pub fn range(self) -> Option<(f64, f64)> {
        (self.low <= self.high).then_some((self.low, self.high))
    }

    /// Returns the band that the good runs' numbers allow.
    #[inline(always)]
    fn around(
        start: Time,
        numbers: impl Iterator<Item = f64> + Clone,
        tolerance: &Tolerance,
    ) -> Band {
        let (low, high) = numbers
            .clone()
            .fold((EMPTY.low, EMPTY.high), |(low, high), number| {
                (number.min(low), number.max(high))
            });
        let count = numbers.clone().count();
        match tolerance.sigmas {
            _ if count == 0 => Band { start, ..EMPTY },
            Some(sigmas) if count > 1 => {
                let mean = (numbers.clone().sum::<f64>() / count as f64).clamp(low, high);
                let squares = numbers.map(|number| (number - mean).powi(2));
                let variance = squares.sum::<f64>() / (count - 1) as f64;
                let half = tolerance.around(mean).max(sigmas * variance.sqrt());
                Band {
                    start,
                    low: mean - half,
                    high: mean + half,
                }
            }
            _ => Band {
                start,
                low: low - tolerance.around(low),
                high: high + tolerance.around(high),
            },
        }
    }
}

impl Envelope {
    pub fn new(runs: Vec<Arc<Changes>>, tolerance: &Tolerance) -> Envelope {
        let has_few_runs = runs.len() <= FEW_RUNS;
        let envelope = Envelope::OfRuns(runs);
        if has_few_runs {
            return envelope;
        }
        let mut reader = EnvelopeReader::new(&envelope);
        let mut bands = Vec::new();
        while reader.next_start < Time::MAX {
            bands.push(reader.next(&envelope, tolerance));
        }
        Envelope::Stored(bands)
    }
}

impl EnvelopeReader {
    fn new(envelope: &Envelope) -> EnvelopeReader {
        let (count, first) = match envelope {
            Envelope::OfRuns(runs) => (
                runs.len(),
                runs.iter().filter_map(|changes| changes.time(0)).min(),
            ),
            Envelope::Stored(bands) => (1, bands.first().map(|band| band.start)),
        };
        EnvelopeReader {
            taken: vec![0; count],
            numbers: vec![None; count],
            next_start: first.unwrap_or(Time::MAX),
            ready: Vec::new(),
        }
    }

    /// Reads the next band. There must be one.
    #[inline(always)]
    fn next(&mut self, envelope: &Envelope, tolerance: &Tolerance) -> Band {
        if let [.., later, band] = self.ready[..] {
            self.ready.pop();
            self.next_start = later.start;
            return band;
        }
        self.work_out_next(envelope, tolerance)
    }

    /// Makes the bands ready up to the end of a block of changes, and the start of the one after.
    fn prepare(&mut self, changes: &Changes, numbers: &[f64], tolerance: &Tolerance) {
        let mut room = [0; BLOCK_LENGTH];
        let times = changes.times_from(self.taken[0], &mut room);
        self.taken[0] += times.len();
        self.ready.clear();
        self.ready.push(Band {
            start: changes.time(self.taken[0]).unwrap_or(Time::MAX),
            ..EMPTY
        });
        let changes = times.iter().zip(numbers).rev();
        self.ready.extend(changes.map(|(&start, &number)| {
            let finite = Some(number).filter(|number| number.is_finite());
            Band::around(start, finite.into_iter(), tolerance)
        }));
    }

    #[inline(never)]
    fn work_out_next(&mut self, envelope: &Envelope, tolerance: &Tolerance) -> Band {
        let runs = match envelope {
            Envelope::OfRuns(runs)
                if let [only] = &runs[..]
                    && let Some(numbers) = only.numbers_from(self.taken[0]) =>
            {
                self.prepare(only, numbers, tolerance);
                return self.next(envelope, tolerance);
            }
            Envelope::OfRuns(runs) => runs,
            Envelope::Stored(bands) => {
                let band = bands[self.taken[0]];
                self.taken[0] += 1;
                self.next_start = bands
                    .get(self.taken[0])
                    .map_or(Time::MAX, |next| next.start);
                return band;
            }
        };
        self.ready.clear();
        let start = std::mem::replace(&mut self.next_start, Time::MAX);
        for ((changes, taken), number) in runs.iter().zip(&mut self.taken).zip(&mut self.numbers) {
            if changes.time(*taken) == Some(start) {
                *number = tolerance.number(&changes.value(*taken));
                *taken += 1;
            }
            self.next_start = self
                .next_start
                .min(changes.time(*taken).unwrap_or(Time::MAX));
        }
        Band::around(start, self.numbers.iter().flatten().copied(), tolerance)
    }
}

impl Sweep {
    pub fn new(envelope: &Envelope, tolerance: &Tolerance) -> Sweep {
        let mut sweep = Sweep {
            reader: EnvelopeReader::new(envelope),
            ends: VecDeque::new(),
            lowest: VecDeque::new(),
            highest: VecDeque::new(),
            current: EMPTY,
            until: Time::MAX,
            previous: EMPTY,
        };
        sweep.until = sweep.next_entry(tolerance);
        sweep
    }

    /// Returns when the next band comes into force.
    #[inline]
    fn next_entry(&self, tolerance: &Tolerance) -> Time {
        let start = self.reader.next_start;
        if start == Time::MAX {
            start
        } else {
            start.saturating_sub(tolerance.lead)
        }
    }

    /// Moves on to what is allowed from `until`, which must not be the end of time.
    #[inline(always)]
    pub fn advance(&mut self, envelope: &Envelope, tolerance: &Tolerance) {
        self.previous = self.current;
        if tolerance.lead == 0 && tolerance.lag == 0 {
            self.current = self.reader.next(envelope, tolerance);
            self.until = self.reader.next_start;
        } else {
            self.advance_with_shifts(envelope, tolerance);
        }
    }

    fn advance_with_shifts(&mut self, envelope: &Envelope, tolerance: &Tolerance) {
        let start = self.until;
        if self.next_entry(tolerance) == start {
            let Band { low, high, .. } = self.reader.next(envelope, tolerance);
            let end = self.reader.next_start.saturating_add(tolerance.lag);
            // An older band that is no wider than the new one can never again set the limit.
            while self.lowest.back().is_some_and(|&(other, _)| other >= low) {
                self.lowest.pop_back();
            }
            while self.highest.back().is_some_and(|&(other, _)| other <= high) {
                self.highest.pop_back();
            }
            self.lowest.push_back((low, end));
            self.highest.push_back((high, end));
            if end < Time::MAX {
                self.ends.push_back(end);
            }
        }
        if self.ends.pop_front_if(|end| *end == start).is_some() {
            self.lowest.pop_front_if(|(_, end)| *end == start);
            self.highest.pop_front_if(|(_, end)| *end == start);
        }
        self.current = Band {
            start,
            low: self.lowest[0].0,
            high: self.highest[0].0,
        };
        self.until = self
            .next_entry(tolerance)
            .min(self.ends.front().copied().unwrap_or(Time::MAX));
    }
}
