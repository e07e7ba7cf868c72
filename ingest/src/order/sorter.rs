//! Holds records until no earlier one can come.

use serde::{Deserialize, Serialize};

use crate::model::{Batch, InputError, Time, format_time};

/// Moving this many rows is too cheap to be worth delaying an alert for.
const FEW_ROWS: usize = 2000;
/// Past this limit or the next, rows are released before their time. A clock that is stuck would
/// otherwise hold the whole log.
const MAX_HELD_ROWS: usize = 3_000_000;
const MAX_HELD_SAMPLES: usize = 20_000_000;

/// A buffer that takes rows in any order, and releases them in time order. Rows with equal times
/// keep their order.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sorter {
    held: Batch,
    /// The batch into which a release moves the rows that stay, and which then becomes `held`.
    #[serde(skip)]
    spare: Batch,
    /// The rows that are being released. It is kept only for its memory.
    #[serde(skip)]
    due: Vec<(Time, u32)>,
    /// The next index of each held row. It is kept only for its memory.
    #[serde(skip)]
    places: Vec<u32>,
    /// How many rows the last release left behind.
    left_over: usize,
    latest: Option<Time>,
    /// Rows up to this time were released early, to keep within the limits.
    #[serde(skip)]
    forced_through: Option<Time>,
    /// The time of a row that should have come before some of those.
    #[serde(skip)]
    overtaken: Option<Time>,
}

impl Sorter {
    pub fn latest(&self) -> Time {
        self.latest.unwrap_or(Time::MIN)
    }

    pub fn len(&self) -> usize {
        self.held.times.len()
    }

    /// Takes the rows of a batch for which `keep` holds.
    pub fn push(&mut self, batch: &Batch, keep: impl Fn(usize) -> bool) {
        let first = self.held.times.len();
        if (0..batch.times.len()).all(&keep) {
            self.held.append_rows(batch, 0..batch.times.len());
        } else {
            self.places.clear();
            for (row, &time) in batch.times.iter().enumerate() {
                let place = keep(row).then(|| self.held.push_row(time));
                self.places.push(place.unwrap_or(u32::MAX));
            }
            self.held.copy_fields(batch, |row| {
                Some(self.places[row as usize]).filter(|&place| place != u32::MAX)
            });
        }
        self.latest = self
            .latest
            .max(self.held.times[first..].iter().copied().max());
        if let Some(forced_through) = self.forced_through {
            self.overtaken = self.overtaken.or(self.held.times[first..]
                .iter()
                .copied()
                .find(|&time| time < forced_through));
        }
    }

    /// Appends the rows up to and including a time, in order. Unless that is all of them, it may
    /// wait until enough new rows have come to pay for moving the rest. When it is full it gives
    /// more, and it is then an error if an earlier row comes.
    pub fn release(&mut self, through: Time, out: &mut Batch) -> Result<(), InputError> {
        if let Some(time) = self.overtaken {
            let message = format!(
                "the record at {} comes too late to be sorted, as at most {MAX_HELD_ROWS} records \
                 or {MAX_HELD_SAMPLES} samples can wait for late ones",
                format_time(time)
            );
            return Err(InputError::new(
                message,
                "sort the log, or check whether its clock is stuck",
            ));
        }
        if self.is_full() {
            // Giving up a quarter at once pays for moving the rest.
            let (_, &mut quartile, _) = self.held.times.clone().select_nth_unstable(self.len() / 4);

            self.forced_through = Some(quartile);
            self.release_now(through.max(quartile), out);
        } else if through >= self.latest()
            || self.left_over <= FEW_ROWS
            || self.len() >= 2 * self.left_over
        {
            self.release_now(through, out);
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        let samples = self.held.columns.iter().map(|column| column.rows.len());
        self.len() > MAX_HELD_ROWS || samples.sum::<usize>() > MAX_HELD_SAMPLES
    }

    /// Appends the rows up to and including a time, in order, however few they are.
    pub fn release_now(&mut self, through: Time, out: &mut Batch) {
        let times = &self.held.times;
        self.due.clear();
        self.spare.clear();
        if self.held.is_in_time_order() {
            let due = times.partition_point(|&time| time <= through);
            self.left_over = times.len() - due;
            if due > 0 {
                self.spare.append_rows(&self.held, due..times.len());
                if out.times.is_empty() {
                    self.held.restore_order();
                    out.take_first_rows(&mut self.held, due);
                } else {
                    out.append_rows(&self.held, 0..due);
                    out.restore_order();
                }
                std::mem::swap(&mut self.held, &mut self.spare);
            }
            return;
        }

        self.places.clear();
        for (&time, row) in times.iter().zip(0..) {
            self.places.push(self.spare.times.len() as u32);
            if time <= through {
                self.due.push((time, row))
            } else {
                self.spare.times.push(time)
            }
        }
        self.left_over = self.spare.times.len();
        if self.due.is_empty() {
            return;
        }

        sort(&mut self.due);
        for &(time, row) in &self.due {
            self.places[row as usize] = out.push_row(time);
        }
        let place = |row: u32, is_due: bool| {
            ((times[row as usize] <= through) == is_due).then(|| self.places[row as usize])
        };
        out.copy_fields(&self.held, |row| place(row, true));
        out.restore_order();
        self.spare.copy_fields(&self.held, |row| place(row, false));
        std::mem::swap(&mut self.held, &mut self.spare);
    }
}

/// Sorts rows by time and then by index. Rows that lie close in time fit in one word with their
/// index, and words sort faster than pairs.
fn sort(rows: &mut [(Time, u32)]) {
    let (earliest, latest) = rows
        .iter()
        .fold((Time::MAX, Time::MIN), |(earliest, latest), &(time, _)| {
            (earliest.min(time), latest.max(time))
        });
    let row_bits = rows
        .last()
        .map_or(0, |&(_, row)| u32::BITS - row.leading_zeros());
    if rows.is_sorted() || latest.abs_diff(earliest).leading_zeros() < row_bits {
        return rows.sort_unstable();
    }
    let mut words: Vec<u64> = rows
        .iter()
        .map(|&(time, row)| time.abs_diff(earliest) << row_bits | u64::from(row))
        .collect();
    words.sort_unstable();
    for (row, word) in rows.iter_mut().zip(words) {
        *row = (
            earliest.wrapping_add_unsigned(word >> row_bits),
            (word & ((1 << row_bits) - 1)) as u32,
        );
    }
}
