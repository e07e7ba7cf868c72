//! Notices whole numbers that were taken for seconds, but could as well be a processor's ticks.

use serde::{Deserialize, Serialize};

use crate::time::SECOND;
use crate::{Batch, Concern, Problem, Time};

/// How many different times decide. A shorter log with small steps is usually written by hand, in seconds.
const ENOUGH_TIMES: usize = 50;
/// A run seldom starts more than a day into a clock of seconds, but a clock of milliseconds gets here in two minutes.
const LATE_START: Time = 100_000 * SECOND;
const LONG_STEP: Time = 1000 * SECOND;
const TICK_STEP: Time = 10 * SECOND;
/// Slow loggers step by 15, 30, 60 or 300 seconds, and fast ones hardly ever by that many ticks.
const QUARTER_MINUTE: Time = 15 * SECOND;

/// Follows the first times of one input.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct TickWatch {
    /// `None` unless the times are bare, and it has yet to decide.
    times: Option<Vec<Time>>,
}

impl TickWatch {
    /// Adds a doubt to the batch's notes once the times so far look like ticks.
    pub fn watch(&mut self, batch: &mut Batch, at_end: bool) {
        if std::mem::take(&mut batch.has_bare_times) {
            self.times = Some(Vec::new());
        }
        let Some(times) = &mut self.times else { return };
        for &time in &batch.times {
            if times.len() < ENOUGH_TIMES && times.last() != Some(&time) {
                times.push(time);
            }
        }
        if let Some(times) = self.times.take_if(|times| times.len() == ENOUGH_TIMES || at_end).filter(|it| could_be_ticks(it)) {
            let [first, second] = [times[0] / SECOND, times[1] / SECOND];
            let message = format!("its times {first}, {second}, … have no unit, and are read as seconds, but could be ticks");
            let remedy = "say which unit they have, with `--time-unit s`, `ms`, `us` or `ns`";
            batch.notes.push(Problem::new(message, remedy).concerning(Concern::Durations));
        }
    }
}

fn could_be_ticks(times: &[Time]) -> bool {
    let steps = || times.windows(2).map(|pair| pair[1].saturating_sub(pair[0]).saturating_abs());
    let Some(least_step) = steps().min().filter(|_| times.iter().all(|time| time % SECOND == 0)) else { return false };
    let has_tick_steps = least_step >= LONG_STEP || (least_step >= TICK_STEP && times.len() == ENOUGH_TIMES);
    times[0] >= LATE_START || (has_tick_steps && least_step % QUARTER_MINUTE != 0)
}
