//! Moves a condition in time, for a window whose lower bound is not 0.

use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

use super::Wire;
use crate::engine::feed::{Ending, Feed};
use crate::engine::trace::{Levels, Piecewise};
use crate::level::Level;

/// The operand as it was `by` ago.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Delay {
    by: Time,
    queue: Levels,
}

impl Delay {
    pub fn new(by: Time, before_the_run: Level) -> Delay {
        Delay { by, queue: Levels { ends: vec![by], values: vec![before_the_run] } }
    }

    /// Goes no further than the operand has, since the run may end there.
    pub(super) fn step(&mut self, wire: Wire, operand: &Levels, from: Time, out: &mut Levels) {
        let Some(until) = operand.reach() else { return };
        out.ends.extend(operand.ends.iter().map(|end| end + self.by));
        out.values.extend(operand.values.iter().map(|&level| wire.read(level)));
        self.queue.append(out);
        self.queue.copy_span(from, until, out);
        self.queue.forget_before(until);
    }

    pub(super) fn waiting(&self) -> usize {
        self.queue.len() / 2
    }
}

/// The operand as it will be `by` from now.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Advance {
    pub by: Time,
    pub after_a_complete_run: Level,
}

impl Advance {
    pub(super) fn step(&self, wire: Wire, operand: &Levels, from: Time, feed: &Feed, out: &mut Levels) {
        let first = operand.index_at(self.by);
        out.ends.extend(operand.ends[first..].iter().map(|end| end - self.by));
        out.values.extend(operand.values[first..].iter().map(|&level| wire.read(level)));
        if let Some(ending) = feed.ending {
            out.fill(from, feed.until, if ending == Ending::Complete { self.after_a_complete_run } else { Level::UNKNOWN });
        }
    }
}
