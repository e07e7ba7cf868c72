//! Notices from a log's times that its clock may have been misread: ticks or `hhmmss` as seconds,
//! or local time as UTC.

use serde::{Deserialize, Serialize};

use super::calendar::in_year;
use crate::model::time::{SECOND, THIS_CENTURY};
use crate::model::{Batch, DoubtScope, InputError, Time, format_seconds, format_time};
use crate::parse::timestamp::zone::{HOUR, zone_with_a_change};

/// How many different times decide. A shorter log with small steps is usually written by hand, in
/// seconds.
const ENOUGH_TIMES: usize = 50;
/// A run seldom starts more than a day into a clock of seconds, but a clock of milliseconds gets
/// here in two minutes.
const LATE_START: Time = 100_000 * SECOND;
/// A log that is written by hand in whole seconds seldom lasts longer.
const BRIEF_LOG: Time = 300 * SECOND;
/// Tells steps of ticks from those of a slow logger that counts seconds.
struct TickRule {
    /// The shortest step that the rule applies to, in seconds.
    shortest_step: Time,
    /// How many times must show such steps.
    times_needed: usize,
    /// What a slow logger's step is a multiple of, in seconds.
    round_step: Time,
}

/// The first rule that applies to a log's shortest step decides.
const TICK_STEPS: [TickRule; 3] = [
    TickRule {
        shortest_step: 1000,
        times_needed: 2,
        round_step: 600,
    },
    TickRule {
        shortest_step: 100,
        times_needed: 4,
        round_step: 60,
    },
    TickRule {
        shortest_step: 10,
        times_needed: ENOUGH_TIMES,
        round_step: 15,
    },
];
/// No logger of seconds steps by more.
const LONGEST_STEP: Time = 31 * 24 * HOUR;

/// Tests a reader's assumptions against one input's times. Each field is the state of one test, and
/// is `None` if that test is not needed or has been decided.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ClockValidator {
    /// The first different times, which show whether supposed seconds are ticks.
    first_times: Option<Vec<Time>>,
    /// The state of the test for `hhmmss`.
    compact_times: Option<Steps>,
    /// The state of the test for a change to summer time.
    local_times: Option<Steps>,
    /// The same, for dates without a year.
    yearless_times: Option<Steps>,
    /// The latest time, for as long as the times lie before this century.
    early_time: Option<Time>,
    /// The only time so far and how many records have it, for as long as all have the same.
    only_time: Option<(Time, usize)>,
}

/// The steps between different times so far.
#[derive(Default, Serialize, Deserialize)]
struct Steps {
    latest: Option<Time>,
    /// The length of the last step.
    previous: Time,
    count: usize,
}

/// What one step shows about an assumption.
enum Finding {
    Undecided,
    Sound,
    Doubt(InputError),
}

impl ClockValidator {
    /// Adds a doubt to the batch's notes once the times so far speak against the reader's guess.
    pub fn watch(&mut self, batch: &mut Batch, at_end: bool) {
        if let Some(guess) = batch.clock_guess.take() {
            self.first_times = guess.is_in_seconds.then(Vec::new);
            self.compact_times = guess.is_in_seconds.then(Steps::default);
            self.local_times = guess.is_in_utc.then(Steps::default);
            self.yearless_times = guess.is_yearless.then(Steps::default);
            self.early_time = guess.may_be_unset.then_some(Time::MAX);
            self.only_time = guess.may_stand_still.then_some((0, 0));
        }

        let compact = follow(&mut self.compact_times, &batch.times, find_compact_times);
        let local = follow(&mut self.local_times, &batch.times, find_clock_change);
        let yearless = follow(&mut self.yearless_times, &batch.times, find_yearless_change);
        let ticks = self.find_ticks(&batch.times, at_end);
        let jump = self.find_jump(&batch.times);
        let standstill = self.find_standstill(&batch.times, at_end);
        batch.notes.extend(
            [ticks, compact, local, yearless, jump, standstill]
                .into_iter()
                .flatten()
                .map(|doubt| doubt.concerning(DoubtScope::Durations)),
        );
    }

    /// Returns a doubt if the clock jumps by over a decade into this century, as when it is set.
    fn find_jump(&mut self, times: &[Time]) -> Option<InputError> {
        const DECADE: Time = 3653 * 24 * HOUR;
        let early = times.partition_point(|&time| time < THIS_CENTURY.start);
        let from = times[..early].last().copied().unwrap_or(self.early_time?);
        self.early_time = self.early_time.and(Some(from));
        let to = *times.get(early)?;
        self.early_time.take()?;
        if to.saturating_sub(from) <= DECADE {
            return None;
        }
        let message = format!(
            "its clock jumps from {} to {}, as when it is set",
            format_time(from),
            format_time(to)
        );
        Some(InputError::new(message, "remove the records before that"))
    }

    /// Returns a doubt if the log has ended, and all its records had the same time.
    fn find_standstill(&mut self, times: &[Time], at_end: bool) -> Option<InputError> {
        let (only, count) = self.only_time?;
        let only = if count == 0 {
            times.first().copied().unwrap_or(only)
        } else {
            only
        };
        self.only_time = times
            .iter()
            .all(|&time| time == only)
            .then_some((only, count + times.len()));
        self.only_time.filter(|&(_, count)| at_end && count > 1)?;
        Some(InputError::new(
            "the field that is read as the time is the same in every record",
            "choose the time with --time-field",
        ))
    }

    /// Returns a doubt if the first times, once there are enough, look more like ticks than
    /// seconds.
    fn find_ticks(&mut self, new_times: &[Time], at_end: bool) -> Option<InputError> {
        let times = self.first_times.as_mut()?;
        for &time in new_times {
            if times.len() < ENOUGH_TIMES && times.last() != Some(&time) {
                times.push(time);
            }
        }
        let times = self
            .first_times
            .take_if(|times| times.len() == ENOUGH_TIMES || at_end)
            .filter(|times| could_be_ticks(times))?;
        let [first, second] = [times[0] / SECOND, times[1] / SECOND];
        let message = format!(
            "its times {first}, {second}, … have no unit, and are read as seconds, but could \
             be ticks"
        );
        let remedy = "say which unit they have, with `--time-unit s`, `ms`, `us` or `ns`";
        let could_be_compact = times[0] >= LATE_START && times.iter().all(|&time| is_hhmmss(time));
        let other = if could_be_compact {
            "; if they are hhmmss, use `--time-format %H%M%S`"
        } else if times[0] >= 19_000_000 * SECOND {
            "; if they spell dates, use `--time-format`"
        } else {
            ""
        };
        Some(InputError::new(message, format!("{remedy}{other}")))
    }
}

/// Shows each step between two different times to `judge`, until that decides.
fn follow(
    watched: &mut Option<Steps>,
    times: &[Time],
    judge: fn(&Steps, Time, Time) -> Finding,
) -> Option<InputError> {
    let steps = watched.as_mut()?;
    for &time in times {
        let Some(latest) = steps.latest.replace(time).filter(|&latest| latest != time) else {
            continue;
        };
        match judge(steps, latest, time) {
            Finding::Undecided => {
                steps.previous = time.saturating_sub(latest);
                steps.count += 1;
            }
            Finding::Sound => {
                *watched = None;
                return None;
            }
            Finding::Doubt(doubt) => {
                *watched = None;
                return Some(doubt);
            }
        }
    }
    None
}

/// Returns true if the times are whole numbers that start late, or step by a long and odd amount.
fn could_be_ticks(times: &[Time]) -> bool {
    let steps = || {
        times
            .windows(2)
            .map(|pair| pair[1].saturating_sub(pair[0]).saturating_abs())
    };
    let Some(least_step) = steps().min() else {
        return false;
    };
    if times.iter().any(|time| time % SECOND != 0) {
        return false;
    }

    let step = least_step / SECOND;
    let rule = TICK_STEPS
        .into_iter()
        .find(|rule| step >= rule.shortest_step);
    // 60000 is a minute in milliseconds, and nothing round in seconds.
    let is_round = |multiple: Time| {
        step % multiple == 0 && (step <= 3600 || step % 3600 == 0) && least_step <= LONGEST_STEP
    };
    // A log that is written by hand is brief. It also starts near 0, or lists events at no steady
    // pace.
    let is_steady = steps().all(|step| step <= least_step.saturating_mul(2));
    let is_brief = times[times.len() - 1].saturating_sub(times[0]) <= BRIEF_LOG;
    let may_be_by_hand = is_brief && (times[0] < 1000 * SECOND || !is_steady);
    let is_long_enough = |needed: usize| {
        times.len()
            >= if may_be_by_hand {
                needed
            } else {
                needed.min(4)
            }
    };
    times[0] >= LATE_START
        || rule.is_some_and(|rule| is_long_enough(rule.times_needed) && !is_round(rule.round_step))
}

fn is_hhmmss(time: Time) -> bool {
    let digits = time / SECOND;
    (0..240_000).contains(&digits) && digits / 100 % 100 < 60 && digits % 100 < 60
}

fn as_time_of_day(hhmmss: Time) -> Time {
    let minutes = hhmmss / (100 * SECOND);
    (minutes / 100 * 60 + minutes % 100) * 60 * SECOND + hhmmss % (100 * SECOND)
}

/// Judges whether a step is one of `hhmmss`. Read as seconds, that seems to skip 40 s at the end of
/// each minute.
fn find_compact_times(steps: &Steps, from: Time, to: Time) -> Finding {
    const SKIPPED: Time = 40 * SECOND;
    if !is_hhmmss(from) || !is_hhmmss(to) {
        return Finding::Sound;
    }
    let is_next_minute = to / (100 * SECOND) > from / (100 * SECOND);
    let step = as_time_of_day(to) - as_time_of_day(from);
    let keeps_its_pace = step <= 2 * steps.previous && steps.previous < SKIPPED;
    let is_likely = match steps.count {
        // Logs that start near 0 are often written by hand, with few and long steps.
        count if from < 10_000 * SECOND => {
            keeps_its_pace && count >= 10 && steps.previous <= 5 * SECOND
        }
        0 => step < 60 * SECOND,
        _ => keeps_its_pace,
    };
    if !is_next_minute || !is_likely {
        return Finding::Undecided;
    }
    let [from, to] = [from, to].map(format_seconds);
    let message = format!(
        "its times have no unit, and are read as seconds, but go from {from} to {to} as \
         hhmmss would"
    );
    Finding::Doubt(InputError::new(
        message,
        "say which, with `--time-format %H%M%S` or `--time-unit s`",
    ))
}

fn may_be_an_hour_too_long(steps: &Steps, step: Time) -> bool {
    step > HOUR && step <= 7 * HOUR && (steps.count == 0 || step > steps.previous)
}

/// Judges whether a step skips the hour in which summer time begins in some year. The day of that
/// differs from year to year, but every day that it can be comes up within eleven years.
fn find_yearless_change(steps: &Steps, from: Time, to: Time) -> Finding {
    let step = to.saturating_sub(from);
    let has_change_in = |year: i16| {
        let from = in_year(from, year)?;
        zone_with_a_change(from, from + step)
    };
    if !may_be_an_hour_too_long(steps, step) || (2015..=2025).find_map(has_change_in).is_none() {
        return Finding::Undecided;
    }
    let [from, to] = [from, to].map(|time| format_time(time)[5..].replace('Z', ""));
    Finding::Doubt(InputError::new(
        format!("its dates have no year, and go from {from} to {to} as if summer time began"),
        "if the clock did not change then, give --time-zone a fixed offset, such as +01:00; if it \
         did, check each side by itself, with --to and --from",
    ))
}

/// Judges whether a step skips the hour in which summer time begins.
fn find_clock_change(steps: &Steps, from: Time, to: Time) -> Finding {
    if !may_be_an_hour_too_long(steps, to.saturating_sub(from)) {
        return Finding::Undecided;
    }
    let Some(zone) = zone_with_a_change(from, to) else {
        return Finding::Undecided;
    };
    let [from, to] = [from, to].map(|time| format_time(time).replace('Z', ""));
    let message = format!(
        "its dates have no offset, and are read as UTC, but go from {from} to {to} as if \
         summer time began"
    );
    Finding::Doubt(InputError::new(
        message,
        format!("name the log's zone, as in `--time-zone {zone}` or `--time-zone UTC`"),
    ))
}
