//! Orders the records of a log in which each topic keeps its own time, and some times are plainly wrong.

use std::collections::VecDeque;

use super::Sorter;
use crate::time::SECOND;
use crate::{Batch, Catalog, Concern, EventId, InputOptions, Problem, Time, Value, format_duration, format_time};

/// The time of a row that takes the log's present one. A gap in such a row gives its length as `until`.
pub(crate) const NO_TIME: Time = Time::MIN;
/// How late a record may be, unless the user says otherwise.
pub(crate) const LATENESS: Time = 30 * SECOND;
/// It may also be later than that, if it is written within this many megabytes of its place.
const HELD_MEGABYTES: usize = 8;
/// A time this far from all its neighbours is impossible.
const FAR: Time = 60 * SECOND;
/// A smaller step forward is believed without asking the records that follow.
const SMALL_STEP: Time = 2 * SECOND;
/// How many records are asked.
const WITNESSES: usize = 255;
const MAX_ROWS_BEFORE_A_TIME: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust {
    /// One recorder's clock gave the times. Only a 0 among dates is impossible.
    Recorder,
    /// Each publisher gave its own.
    Publishers,
}

#[derive(Clone, Copy)]
struct Start {
    /// Times before this lie before the run.
    earliest: Time,
    /// Where their samples are put.
    time: Time,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Sound,
    /// From before the run, and holding from its start.
    Early,
    Impossible,
}

#[derive(Clone, Copy, Default)]
struct Topic {
    previous: Option<Time>,
    has_sound_time: bool,
    impossible: u64,
    is_wanted: Option<bool>,
}

pub(crate) struct Timeline {
    /// Where the decoder puts records, in the order of the file.
    pub incoming: Batch,
    /// When logging began, if the file says.
    pub stated_start: Option<Time>,
    trust: Trust,
    lateness: Time,
    held_megabytes: usize,
    keeps_misplaced_values: bool,
    may_leave_unlisted: bool,
    /// Bytes since the last megabyte, the incoming rows at which one was reached, and the time at the latest few.
    bytes: usize,
    milestones: VecDeque<usize>,
    milestone_times: VecDeque<Time>,
    start: Option<Start>,
    now: Time,
    /// No further row is placed before this.
    floor: Time,
    /// By event.
    topics: Vec<Topic>,
    /// By signal, the value that has held from the start, for as long as no sample has differed from it.
    early_values: Vec<Option<Value>>,
    sorter: Sorter,
}

impl Timeline {
    pub fn new(trust: Trust, options: &InputOptions) -> Timeline {
        let (incoming, milestones, milestone_times, topics, early_values, sorter) = Default::default();
        Timeline {
            incoming,
            stated_start: None,
            trust,
            lateness: options.max_lateness.unwrap_or(LATENESS),
            held_megabytes: if options.max_lateness.is_some() { 0 } else { HELD_MEGABYTES },
            keeps_misplaced_values: options.keeps_misplaced_values,
            may_leave_unlisted: options.may_leave_unlisted,
            bytes: 0,
            milestones,
            milestone_times,
            start: None,
            now: Time::MIN,
            floor: Time::MIN,
            topics,
            early_values,
            sorter,
        }
    }

    /// Starts a record that took `size` bytes of the input, and returns its row in `incoming`.
    #[inline]
    pub fn push_row(&mut self, time: Time, size: usize) -> u32 {
        self.bytes += size;
        while self.bytes >= 1 << 20 {
            self.bytes -= 1 << 20;
            self.milestones.push_back(self.incoming.times.len());
        }
        self.incoming.push_row(time)
    }

    /// Says that data was lost after the records so far.
    pub fn lose(&mut self, problem: Problem, catalog: &Catalog, out: &mut Batch) -> Result<(), Problem> {
        self.settle(false, catalog, out)?;
        out.losses.push(problem.after(self.start.map(|_| self.now.saturating_sub(SMALL_STEP))));
        Ok(())
    }

    /// Appends to `out` the records whose turn has come.
    pub fn settle(&mut self, at_end: bool, catalog: &Catalog, out: &mut Batch) -> Result<(), Problem> {
        let result = self.place_incoming(at_end, catalog, out);
        self.sorter.release(if at_end || result.is_err() { Time::MAX } else { self.floor }, out);
        if at_end {
            out.notes.extend(self.describe_impossible(catalog));
        }
        result
    }

    fn place_incoming(&mut self, at_end: bool, catalog: &Catalog, out: &mut Batch) -> Result<(), Problem> {
        let Some(start) = self.start.or_else(|| self.find_start(at_end)) else { return Ok(()) };
        (self.start, self.now, self.floor) = (Some(start), self.now.max(start.time), self.floor.max(start.earliest));
        let (mut standings, mut result) = (Vec::new(), Ok(()));
        let (mut events, mut gaps) = (0, 0);
        for row in 0..self.incoming.times.len() {
            let event = self.incoming.events.get(events).filter(|event| event.row as usize == row).map(|event| event.name);
            let (time, standing) = match self.place(row, event, start, at_end) {
                Ok(Some(place)) => place,
                other => {
                    result = other.map(drop);
                    break;
                }
            };
            events += usize::from(event.is_some());
            self.incoming.times[row] = time;
            if let Some(gap) = self.incoming.gaps.get_mut(gaps).filter(|gap| gap.row as usize == row) {
                // The gap begins after the last instant that was written.
                (self.incoming.times[row], gap.until, gaps) = (time + 1, (time + 1).saturating_add(gap.until), gaps + 1);
            }
            standings.push(standing);
            self.raise_floor(row);
        }
        if !self.keeps_misplaced_values {
            self.hide_impossible_values(&standings);
        }
        self.hand_over(standings.len(), catalog, out);
        result
    }

    fn find_start(&self, at_end: bool) -> Option<Start> {
        let mut times: Vec<Time> = self.incoming.times.iter().copied().filter(|&time| time != NO_TIME).take(WITNESSES).collect();
        if times.len() < WITNESSES && !at_end && self.incoming.times.len() < MAX_ROWS_BEFORE_A_TIME {
            return None;
        }
        times.sort_unstable();
        let set = &times[times.partition_point(|&time| time <= 0)..];
        // Of few records, the middle one may be far into the run, so the start is traced back step by step.
        let middle = set.len() / 2;
        let first = set
            .iter()
            .take(middle)
            .rev()
            .fold(set.get(middle).copied().unwrap_or(0), |first, &time| if first - time <= FAR { time } else { first });
        let first = if first <= FAR { times.first().map_or(first, |&time| time.max(0)) } else { first };
        let stated = self
            .stated_start
            .filter(|&stated| times.is_empty() || (first - FAR..=set.get(middle).copied().unwrap_or(0)).contains(&stated));
        Some(match (stated, self.trust) {
            (Some(time), _) => Start { earliest: time, time },
            (None, Trust::Publishers) => Start { earliest: first - FAR, time: first },
            (None, Trust::Recorder) => {
                let earliest = Time::from(first > crate::time::THIS_CENTURY.start);
                Start { earliest, time: times.iter().copied().find(|&time| time >= earliest).unwrap_or(0) }
            }
        })
    }

    /// `None` if it depends on records that have yet to come.
    #[inline]
    fn place(
        &mut self,
        row: usize,
        event: Option<EventId>,
        start: Start,
        at_end: bool,
    ) -> Result<Option<(Time, Standing)>, Problem> {
        let time = self.incoming.times[row];
        let (Some(event), false) = (event, time == NO_TIME) else { return Ok(Some((self.now, Standing::Sound))) };
        let mut is_borne_out = true;
        if self.trust == Trust::Publishers && time > self.now.saturating_add(SMALL_STEP) {
            let Some(verdict) = self.is_borne_out(row, at_end) else { return Ok(None) };
            is_borne_out = verdict;
        }
        self.topics.resize(self.topics.len().max(event.index() + 1), Topic::default());
        let topic = &mut self.topics[event.index()];
        let (is_newer, is_late) = (topic.previous < Some(time), time < self.now.saturating_sub(self.lateness));
        let place = if time < start.earliest || time < self.floor {
            if self.trust == Trust::Recorder && time >= start.earliest {
                return Err(too_late(time, self.now));
            }
            // A topic's first sample may well be old: it is the state in which logging found it.
            let is_opening = is_newer && !topic.has_sound_time && self.now - start.time <= SMALL_STEP;
            (topic.previous.is_none() || is_opening).then_some((start.time.max(self.floor), Standing::Early))
        } else if self.trust == Trust::Publishers && ((is_late && !is_newer) || (!is_borne_out && time - self.now > FAR)) {
            None
        } else {
            self.now = if is_borne_out { self.now.max(time) } else { self.now };
            topic.has_sound_time = true;
            Some((time, Standing::Sound))
        };
        topic.impossible += u64::from(place.is_none());
        topic.previous = if place.is_some() { Some(time) } else { topic.previous.or(Some(time.min(self.now))) };
        Ok(Some(place.unwrap_or((self.now, Standing::Impossible))))
    }

    /// Whether the records after a jump forward carry on from it, and not from where the log was.
    fn is_borne_out(&self, row: usize, at_end: bool) -> Option<bool> {
        let (time, later) = (self.incoming.times[row], &self.incoming.times[row + 1..]);
        let (mut votes, halfway) = ([0, 0], self.now.midpoint(time));
        for &other in later.iter().take(WITNESSES).filter(|&&other| other >= self.now.saturating_sub(SMALL_STEP)) {
            votes[usize::from(other > halfway)] += 1;
            if votes[0] + votes[1] == 9 {
                return Some(votes[1] > votes[0]);
            }
        }
        let is_alone = votes == [0, 0] && time - self.now > FAR.max(self.now - self.start?.time);
        (at_end || later.len() >= WITNESSES).then_some(votes[1] >= votes[0] && !is_alone)
    }

    #[inline]
    fn raise_floor(&mut self, row: usize) {
        while self.milestones.pop_front_if(|milestone| *milestone <= row).is_some() {
            self.milestone_times.push_back(self.now);
        }
        while self.milestone_times.len() > self.held_megabytes {
            self.milestone_times.pop_front();
        }
        if self.milestone_times.len() == self.held_megabytes {
            let by_time = self.now.saturating_sub(self.lateness);
            self.floor = self.floor.max(self.milestone_times.front().map_or(by_time, |&by_size| by_size.min(by_time)));
        }
    }

    /// Nobody knows when such a sample's value began, unless it merely repeats the one that has held from the start.
    fn hide_impossible_values(&mut self, standings: &[Standing]) {
        let is_all_sound = standings.iter().all(|&standing| standing == Standing::Sound);
        self.early_values.resize(self.incoming.columns.len().max(self.early_values.len()), None);
        for (column, early) in self.incoming.columns.iter_mut().zip(&mut self.early_values) {
            if is_all_sound {
                early.take_if(|_| column.rows.first().is_some_and(|&row| (row as usize) < standings.len()));
                continue;
            }
            column.replace_values(|row, value| match standings.get(row as usize) {
                None => value,
                Some(Standing::Impossible) if early.as_ref() == Some(&value) => value,
                Some(&standing) => {
                    *early = (standing == Standing::Early).then(|| value.clone());
                    if standing == Standing::Impossible { Value::UNKNOWN } else { value }
                }
            });
        }
    }

    fn hand_over(&mut self, count: usize, catalog: &Catalog, out: &mut Batch) {
        let mut is_kept = vec![true; count];
        if self.may_leave_unlisted {
            for event in self.incoming.events.iter().take_while(|event| (event.row as usize) < count) {
                let topic = self.topics.get_mut(event.name.index());
                is_kept[event.row as usize] =
                    topic.is_none_or(|topic| *topic.is_wanted.get_or_insert_with(|| catalog.wants_records_of(event.name)));
            }
            // Any record may be the run's first or last, and must move its clock.
            let times = &self.incoming.times[..count];
            let bounds = [times.iter().min(), times.iter().max()].map(|bound| times.iter().position(|time| Some(time) == bound));
            bounds.into_iter().flatten().for_each(|row| is_kept[row] = true);
            out.unlisted += is_kept.iter().filter(|is_kept| !**is_kept).count() as u64;
        }
        self.sorter.push(&self.incoming, |row| is_kept.get(row) == Some(&true));
        self.milestones.iter_mut().for_each(|milestone| *milestone -= count);
        if count == self.incoming.times.len() {
            self.incoming.clear();
        } else {
            self.incoming.drop_first_rows(count);
        }
    }

    fn describe_impossible(&self, catalog: &Catalog) -> impl Iterator<Item = Problem> {
        let topics = self.topics.iter().enumerate().filter(|(_, topic)| topic.impossible > 0);
        topics.map(|(event, Topic { impossible, .. })| {
            let name = catalog.event_name(EventId::from_index(event));
            let message =
                format!("`{name}` has an impossible time in {impossible} of its records, which leave its signals unknown");
            Problem::new(message, "").concerning(Concern::Times(name.to_owned()))
        })
    }
}

fn too_late(time: Time, now: Time) -> Problem {
    let message = format!("a message of {} is written after one of {}", format_time(time), format_time(now));
    Problem::new(message, format!("allow that with a --max-lateness above {}, or sort the file", format_duration(now - time)))
}
