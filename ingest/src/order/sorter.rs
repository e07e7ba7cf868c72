//! Holds records until no earlier one can come.

use serde::{Deserialize, Serialize};

use crate::{Batch, Time};

/// Moving this many rows is too cheap to be worth delaying an alert for.
const FEW_ROWS: usize = 2000;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sorter {
    held: Batch,
    #[serde(skip)]
    spare: Batch,
    /// Kept for their memory: the rows being released, and each held row's next place.
    #[serde(skip)]
    due: Vec<(Time, u32)>,
    #[serde(skip)]
    places: Vec<u32>,
    /// How many rows the last release left behind.
    left_over: usize,
    latest: Option<Time>,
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
        self.places.clear();
        self.places.extend(
            batch.times.iter().enumerate().map(|(row, &time)| if keep(row) { self.held.push_row(time) } else { u32::MAX }),
        );
        self.held.copy_fields(batch, |row| Some(self.places[row as usize]).filter(|&place| place != u32::MAX));
        self.latest = self.latest.max(self.held.times[first..].iter().copied().max());
    }

    /// Appends the rows up to and including a time, in order. Unless that is all of them, it may wait until enough new
    /// rows have come to pay for moving the rest.
    pub fn release(&mut self, through: Time, out: &mut Batch) {
        if through >= self.latest() || self.left_over <= FEW_ROWS || self.len() >= 2 * self.left_over {
            self.release_now(through, out);
        }
    }

    pub fn release_now(&mut self, through: Time, out: &mut Batch) {
        let times = &self.held.times;
        self.due.clear();
        self.spare.clear();
        self.places.clear();
        for (&time, row) in times.iter().zip(0..) {
            self.places.push(self.spare.times.len() as u32);
            if time <= through { self.due.push((time, row)) } else { self.spare.times.push(time) }
        }
        self.left_over = self.spare.times.len();
        if self.due.is_empty() {
            return;
        }
        sort(&mut self.due);
        for &(time, row) in &self.due {
            self.places[row as usize] = out.push_row(time);
        }
        let place = |row: u32, is_due: bool| ((times[row as usize] <= through) == is_due).then(|| self.places[row as usize]);
        out.copy_fields(&self.held, |row| place(row, true));
        out.restore_order();
        self.spare.copy_fields(&self.held, |row| place(row, false));
        std::mem::swap(&mut self.held, &mut self.spare);
    }
}

/// Rows that lie close in time fit in one word with their number, and words sort faster than pairs.
fn sort(rows: &mut [(Time, u32)]) {
    let (earliest, latest) =
        rows.iter().fold((Time::MAX, Time::MIN), |(earliest, latest), &(time, _)| (earliest.min(time), latest.max(time)));
    let row_bits = rows.last().map_or(0, |&(_, row)| u32::BITS - row.leading_zeros());
    if rows.is_sorted() || latest.abs_diff(earliest).leading_zeros() < row_bits {
        return rows.sort_unstable();
    }
    let mut words: Vec<u64> = rows.iter().map(|&(time, row)| time.abs_diff(earliest) << row_bits | u64::from(row)).collect();
    words.sort_unstable();
    for (row, word) in rows.iter_mut().zip(words) {
        *row = (earliest.wrapping_add_unsigned(word >> row_bits), (word & ((1 << row_bits) - 1)) as u32);
    }
}
