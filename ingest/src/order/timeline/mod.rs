//! Orders the records of a log in which each topic keeps its own time, and some times are plainly
//! wrong.
//!
//! # Which timestamps are believed
//!
//! The timeline keeps the log's *present*, which is the latest time that it has believed, and a
//! *watermark*, before which it places no more records. The watermark trails the present by the
//! allowed lateness. Unless the user has set that, it also trails by the last few megabytes.
//!
//! If one recorder stamped every record, all its times are believed but a 0 among dates, and a
//! record behind the watermark is an error. If each publisher stamped its own, `placement` gives
//! each record's time one of three classes:
//!
//! - A time is *valid* if it is near the present, or moves it forward by a small step. So is a late
//!   time that is not behind the watermark, as long as its topic's times still rise.
//! - A time is *early* if it is before the run or the watermark, and among its topic's first. Such
//!   a sample is the state in which logging found the topic, and holds from the run's start.
//! - Any other time is *impossible*. The record is put at the present, its values become unknown,
//!   and a doubt names its topic.
//!
//! A larger step forward is put to the records that follow, in `lookahead`. It moves the present if
//! at least half of the next nine go with it. A jump of over a minute also needs that no topic
//! carries on at the old time, because one busy topic on another clock would win any vote. A step
//! that is not borne out leaves the present alone, and is impossible if it is over a minute.
//!
//! `lookahead` also finds the run's start, from the file's header or else from where most of the
//! first records lie. `dropouts` works out how long each reported dropout lasted, and `notes` words
//! the doubts and errors. No decision depends on how the input was cut into batches.

mod dropouts;
mod lookahead;
mod notes;
mod placement;

use std::collections::VecDeque;

use dropouts::Dropouts;
use lookahead::Start;
use placement::{TimeClass, Topic};

use super::Sorter;
use crate::model::time::{SECOND, THIS_CENTURY};
use crate::model::{Batch, Catalog, InputError, Time, Value};
use crate::parse::InputOptions;

/// The time of a row that takes the log's present one. A gap in such a row gives its least length
/// as `until`.
pub(crate) const NO_TIME: Time = Time::MIN;
/// How late a record may be, unless the user says otherwise.
pub(crate) const LATENESS: Time = 30 * SECOND;
/// A record may also be later than [`LATENESS`], if it is written within this many megabytes of its
/// place.
const HELD_MEGABYTES: usize = 8;
/// A time this far from all its neighbours is impossible.
const FAR: Time = 60 * SECOND;
/// A smaller step forward is believed without asking the records that follow.
const SMALL_STEP: Time = 2 * SECOND;
/// A smaller time counts from a boot, or from the start of a simulation.
const LONGEST_UPTIME: Time = 10 * 365 * 86_400 * SECOND;

/// Who gave a log's records their times.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TimeOrigin {
    /// One recorder's clock gave the times. Only a 0 among dates is impossible.
    Recorder,
    /// Each publisher gave its own.
    Publishers,
}

fn is_uptime(time: Time) -> bool {
    time < LONGEST_UPTIME
}

fn is_date(time: Time) -> bool {
    time > THIS_CENTURY.start
}

/// Takes records in the order of the file, and gives them out in time order.
pub(crate) struct Timeline {
    /// Where the decoder puts records, in the order of the file.
    pub incoming: Batch,
    /// When logging began, if the file says.
    pub stated_start: Option<Time>,
    /// For each incoming row, whether its publisher's time is close to the recorder's. It is empty
    /// unless the file has both.
    agrees_with_recorder: Vec<bool>,
    /// The number of incoming rows that must be there before the first is judged again.
    awaited_rows: usize,
    /// An incoming row at which a topic is known to be still on the present clock, so that no far
    /// jump before it is real.
    present_lasts_until_row: usize,
    dropouts: Dropouts,
    time_origin: TimeOrigin,
    lateness: Time,
    /// How many of the last megabytes the watermark trails by.
    held_megabytes: usize,
    keeps_misplaced_values: bool,
    may_leave_unlisted: bool,
    /// The bytes of input since the last whole megabyte.
    bytes: usize,
    /// The incoming rows at which a whole megabyte was reached.
    milestones: VecDeque<usize>,
    /// The present at each of the last few megabytes.
    milestone_times: VecDeque<Time>,
    start: Option<Start>,
    /// The log's present: the latest time that has been believed.
    now: Time,
    /// The watermark, before which no further row is placed.
    released_until: Time,
    /// The state of each topic, indexed by event.
    topics: Vec<Topic>,
    /// Each signal's value that has held from the start, for as long as no sample has differed from
    /// it.
    early_values: Vec<Option<Value>>,
    sorter: Sorter,
}

impl Timeline {
    pub fn new(time_origin: TimeOrigin, options: &InputOptions) -> Timeline {
        Timeline {
            incoming: Batch::default(),
            stated_start: None,
            agrees_with_recorder: Vec::new(),
            awaited_rows: 0,
            present_lasts_until_row: 0,
            dropouts: Dropouts::default(),
            time_origin,
            lateness: options.max_lateness.unwrap_or(LATENESS),
            held_megabytes: if options.max_lateness.is_some() {
                0
            } else {
                HELD_MEGABYTES
            },
            keeps_misplaced_values: options.keeps_misplaced_values,
            may_leave_unlisted: options.may_leave_unlisted,
            bytes: 0,
            milestones: VecDeque::new(),
            milestone_times: VecDeque::new(),
            start: None,
            now: Time::MIN,
            released_until: Time::MIN,
            topics: Vec::new(),
            early_values: Vec::new(),
            sorter: Sorter::default(),
        }
    }

    /// Sets how late a record may be if the user has not, in place of [`LATENESS`].
    pub fn with_usual_lateness(mut self, lateness: Time, options: &InputOptions) -> Timeline {
        self.lateness = options.max_lateness.unwrap_or(lateness);
        self
    }

    /// Starts a record that took `size` bytes of the input, and returns its row in `incoming`.
    #[inline]
    pub fn push_row(&mut self, time: Time, size: usize) -> u32 {
        self.count_bytes(size);
        self.incoming.push_row(time)
    }

    /// Counts bytes of the input, for a decoder that adds their rows to `incoming` itself.
    #[inline]
    pub fn count_bytes(&mut self, size: usize) {
        self.bytes += size;
        while self.bytes >= 1 << 20 {
            self.bytes -= 1 << 20;
            self.milestones.push_back(self.incoming.times.len());
        }
    }

    /// Gives the recorder's own time for the latest row, which has its publisher's.
    pub fn compare_with_recorder(&mut self, recorded: Time) {
        let Some((&time, earlier)) = self.incoming.times.split_last() else {
            return;
        };
        self.agrees_with_recorder.resize(earlier.len(), false);
        self.agrees_with_recorder
            .push(time.abs_diff(recorded) <= FAR as u64);
    }

    /// Records that data was lost after the records so far.
    pub fn lose(
        &mut self,
        problem: InputError,
        catalog: &Catalog,
        out: &mut Batch,
    ) -> Result<(), InputError> {
        self.settle(false, catalog, out)?;
        out.losses
            .push(problem.after(self.start.map(|_| self.now.saturating_sub(SMALL_STEP))));
        Ok(())
    }

    /// Appends to `out` the records whose turn has come.
    pub fn settle(
        &mut self,
        at_end: bool,
        catalog: &Catalog,
        out: &mut Batch,
    ) -> Result<(), InputError> {
        let result = self.place_incoming(at_end, catalog, out);
        let is_last = at_end || result.is_err();
        if is_last {
            self.dropouts.end();
        }
        let before_dropouts = self.dropouts.hand_over(&mut self.sorter);
        let through = if is_last {
            Time::MAX
        } else {
            self.released_until.min(before_dropouts)
        };
        self.sorter.release(through, out)?;
        if at_end {
            out.notes.extend(self.describe_impossible(catalog));
            out.notes.extend(self.describe_two_clocks(catalog));
        }
        result
    }

    /// Places each incoming row that can be judged yet, and hands those rows to the sorter.
    fn place_incoming(
        &mut self,
        at_end: bool,
        catalog: &Catalog,
        out: &mut Batch,
    ) -> Result<(), InputError> {
        if !at_end && self.incoming.times.len() < self.awaited_rows {
            return Ok(());
        }
        let Ok(start) = self.start.map_or_else(|| self.find_start(at_end), Ok) else {
            self.await_more_rows();
            return Ok(());
        };
        self.start = Some(start);
        self.now = self.now.max(start.time);
        self.released_until = self.released_until.max(start.earliest);

        let mut standings = Vec::new();
        let mut result = Ok(());
        // These index the next event and the next gap among the incoming ones.
        let mut events = 0;
        let mut gaps = 0;
        for row in 0..self.incoming.times.len() {
            let event = self
                .incoming
                .events
                .get(events)
                .filter(|event| event.row as usize == row)
                .map(|event| event.name);
            let (time, class) = match self.place(row, event, start, at_end) {
                Ok(Some(place)) => place,
                Ok(None) => break,
                Err(problem) => {
                    result = Err(problem);
                    break;
                }
            };
            if event.is_some() {
                events += 1;
            }
            self.incoming.times[row] = time;
            if let Some(gap) = self
                .incoming
                .gaps
                .get(gaps)
                .filter(|gap| gap.row as usize == row)
            {
                // The gap begins after the last instant that was written.
                self.dropouts.begin(time + 1, gap.until);
                self.incoming.times[row] = time + 1;
                gaps += 1;
            }
            standings.push(class);
            self.advance_release(row);
        }

        if !self.keeps_misplaced_values {
            self.hide_impossible_values(&standings);
        }
        self.hand_over(standings.len(), catalog, out);
        self.await_more_rows();
        result
    }

    /// Sets how many rows to wait for, so that a long search is repeated only when it could see
    /// further.
    fn await_more_rows(&mut self) {
        let waiting = self.incoming.times.len();
        self.awaited_rows = if waiting > 2 * lookahead::WITNESSES {
            (waiting + 1).next_power_of_two()
        } else {
            0
        };
    }

    /// Moves the watermark on, once `row` has been placed.
    #[inline]
    fn advance_release(&mut self, row: usize) {
        while self
            .milestones
            .pop_front_if(|milestone| *milestone <= row)
            .is_some()
        {
            self.milestone_times.push_back(self.now);
        }
        while self.milestone_times.len() > self.held_megabytes {
            self.milestone_times.pop_front();
        }
        if self.milestone_times.len() == self.held_megabytes {
            let by_time = self.now.saturating_sub(self.lateness);
            let by_size = self.milestone_times.front().copied().unwrap_or(Time::MAX);
            self.released_until = self.released_until.max(by_time.min(by_size));
        }
    }

    /// Makes the samples with an impossible time unknown. Nobody knows when such a sample's value
    /// began, unless it merely repeats the one that has held from the start.
    fn hide_impossible_values(&mut self, standings: &[TimeClass]) {
        let is_all_sound = standings.iter().all(|&class| class == TimeClass::Sound);
        self.early_values.resize(
            self.incoming.columns.len().max(self.early_values.len()),
            None,
        );
        for (column, early) in self.incoming.columns.iter_mut().zip(&mut self.early_values) {
            if is_all_sound {
                let has_placed_sample = column
                    .rows
                    .first()
                    .is_some_and(|&row| (row as usize) < standings.len());
                if has_placed_sample {
                    *early = None;
                }
                continue;
            }
            column.replace_values(|row, value| match standings.get(row as usize) {
                None => value,
                Some(TimeClass::Impossible) if early.as_ref() == Some(&value) => value,
                Some(&class) => {
                    *early = (class == TimeClass::Early).then(|| value.clone());
                    if class == TimeClass::Impossible {
                        Value::UNKNOWN
                    } else {
                        value
                    }
                }
            });
        }
    }

    /// Moves the first `count` incoming rows to the sorter, without those that nobody wants.
    fn hand_over(&mut self, count: usize, catalog: &Catalog, out: &mut Batch) {
        let mut is_kept = vec![true; count];
        if self.may_leave_unlisted {
            for event in self
                .incoming
                .events
                .iter()
                .take_while(|event| (event.row as usize) < count)
            {
                let topic = self.topics.get_mut(event.name.index());
                is_kept[event.row as usize] = topic.is_none_or(|topic| {
                    *topic
                        .is_wanted
                        .get_or_insert_with(|| catalog.wants_records_of(event.name))
                });
            }
            // Any record may be the run's first or last, and must move its clock.
            let times = &self.incoming.times[..count];
            let bounds = [times.iter().min(), times.iter().max()]
                .map(|bound| times.iter().position(|time| Some(time) == bound));
            for row in bounds.into_iter().flatten() {
                is_kept[row] = true;
            }
            // The row of a dropout is no record, even if it has an event.
            for gap in self
                .incoming
                .gaps
                .iter()
                .filter(|gap| (gap.row as usize) < count)
            {
                is_kept[gap.row as usize] = true;
            }
            out.unlisted += is_kept.iter().filter(|is_kept| !**is_kept).count() as u64;
        }

        // A dropout gets a row of its own when it ends.
        for gap in self
            .incoming
            .gaps
            .iter()
            .take_while(|gap| (gap.row as usize) < count)
        {
            is_kept[gap.row as usize] = false;
        }

        self.agrees_with_recorder
            .drain(..count.min(self.agrees_with_recorder.len()));
        self.sorter
            .push(&self.incoming, |row| is_kept.get(row) == Some(&true));
        self.present_lasts_until_row = self.present_lasts_until_row.saturating_sub(count);
        for milestone in &mut self.milestones {
            *milestone -= count;
        }
        if count == self.incoming.times.len() {
            self.incoming.clear();
        } else {
            self.incoming.drop_first_rows(count);
        }
    }
}
