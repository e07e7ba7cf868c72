//! When each stream last came, and which cyclic one is the latest.

use super::streams::StreamId;
use crate::model::Time;

/// A stream that should have come again by now.
pub(super) struct Overdue {
    pub stream: StreamId,
    /// How many of its cycles have passed since it was due.
    pub cycles: f64,
}

/// The deadline of a cyclic stream.
struct Deadline {
    stream: StreamId,
    cycle: Time,
    /// It is `Time::MAX` until the stream has come whole.
    due: Time,
}

/// One stream's place in the schedule.
struct Entry {
    last: Option<Time>,
    /// Its index among the deadlines, if it is cyclic.
    deadline: Option<usize>,
}

/// The times of all streams.
#[derive(Default)]
pub(super) struct Schedule {
    entries: Vec<Entry>,
    deadlines: Vec<Deadline>,
    /// Whether frames have been lost since the last one.
    is_interrupted: bool,
}

impl Schedule {
    /// Adds the next stream.
    pub fn add(&mut self, cycle: Option<Time>) {
        let stream = self.entries.len();
        self.entries.push(Entry {
            last: None,
            deadline: cycle.map(|_| self.deadlines.len()),
        });
        self.deadlines.extend(cycle.map(|cycle| Deadline {
            stream,
            cycle,
            due: Time::MAX,
        }));
    }

    /// Records that frames were lost, among which any stream may have come.
    pub fn interrupt(&mut self) {
        self.is_interrupted = true;
    }

    /// Gives every stream a fresh cycle if this is the first frame after a loss.
    #[inline]
    pub fn resume(&mut self, now: Time) {
        if !std::mem::take(&mut self.is_interrupted) {
            return;
        }
        for entry in &mut self.entries {
            entry.last = None;
        }
        for deadline in &mut self.deadlines {
            if deadline.due != Time::MAX {
                deadline.due = now.saturating_add(deadline.cycle);
            }
        }
    }

    /// Records that a stream has come. Returns the time since it last did, or 0 for the first.
    pub fn arrive(&mut self, stream: StreamId, now: Time) -> Time {
        let entry = &mut self.entries[stream];
        let last = entry.last.unwrap_or(now);
        let latest = last.max(now);
        entry.last = Some(latest);
        if let Some(index) = entry.deadline {
            let deadline = &mut self.deadlines[index];
            deadline.due = latest.saturating_add(deadline.cycle);
        }
        latest.saturating_sub(last)
    }

    pub fn most_overdue(&self, now: Time) -> Option<Overdue> {
        let late = self.deadlines.iter().filter(|deadline| deadline.due < now);
        late.map(|deadline| Overdue {
            stream: deadline.stream,
            cycles: now.saturating_sub(deadline.due) as f64 / deadline.cycle as f64,
        })
        .max_by(|one, other| one.cycles.total_cmp(&other.cycles))
    }
}
