//! Holds records until their turn, as each APID's packets may be stored apart from the others'.

use std::collections::VecDeque;

use crate::model::{Batch, Event, EventId, InputError, Time};
use crate::order::{LATENESS, NO_TIME, Sorter};
use crate::parse::InputOptions;

/// Unless the user sets the lateness, a packet may also be this many megabytes from its place.
const HELD_MEGABYTES: usize = 8;
/// A shorter packet counts as this long. Records are released in batches as large as what is held,
/// so their number sets the memory of all later stages.
const NOMINAL_PACKET_BYTES: usize = 512;
/// How many packets may come before the first that has a time.
const MAX_UNTIMED_PACKETS: usize = 1 << 16;

pub(super) struct Queue {
    /// The records since the last release, in the order of the file.
    pub incoming: Batch,
    sorter: Sorter,
    lateness: Time,
    held_megabytes: usize,
    may_leave_unlisted: bool,
    /// The latest time at each of the last few megabytes.
    milestones: VecDeque<Time>,
    /// The bytes of packets since the last whole megabyte.
    bytes: usize,
    earliest: Time,
    latest: Time,
    /// The time of the last packet that had one.
    pub last: Option<Time>,
    /// The furthest that a packet has been behind the latest.
    worst_lateness: Time,
    /// No further record may be before this.
    pub watermark: Time,
    /// The latest record so far, if it has no row. It gets one, as it may be the run's last.
    unlisted_latest: Option<(Time, EventId)>,
}

impl Queue {
    pub fn new(options: &InputOptions) -> Queue {
        Queue {
            incoming: Batch::default(),
            sorter: Sorter::default(),
            lateness: options.max_lateness.unwrap_or(LATENESS),
            held_megabytes: options.max_lateness.map_or(HELD_MEGABYTES, |_| 0),
            may_leave_unlisted: options.may_leave_unlisted,
            milestones: VecDeque::new(),
            bytes: 0,
            earliest: Time::MAX,
            latest: NO_TIME,
            last: None,
            worst_lateness: 0,
            watermark: NO_TIME,
            unlisted_latest: None,
        }
    }

    /// Returns how far a time is behind the latest.
    pub fn lateness_of(&self, time: Time) -> Time {
        self.latest.saturating_sub(time)
    }

    /// Returns the time for a packet that has none. The rows before any time is known get the first.
    pub fn borrowed_time(&self) -> Time {
        self.last.unwrap_or(NO_TIME).max(self.watermark)
    }

    /// Returns a time before which no packet that is lost now is likely to have been.
    pub fn unaffected_before(&self) -> Option<Time> {
        Some(self.last?.saturating_sub(self.worst_lateness))
    }

    /// Takes note of a packet's own time, which is not before the watermark.
    #[inline]
    pub fn see_time(&mut self, time: Time) {
        if self.last.replace(time).is_none() {
            self.incoming.times.fill(time);
        }
        self.latest = self.latest.max(time);
        self.worst_lateness = self.worst_lateness.max(self.latest - time);
    }

    /// Starts a record, and returns its row unless it is only counted.
    #[inline]
    pub fn push(&mut self, time: Time, event: EventId, is_wanted: bool) -> Option<u32> {
        if is_wanted || !self.may_leave_unlisted || time < self.earliest || time == NO_TIME {
            if time != NO_TIME {
                self.earliest = self.earliest.min(time);
            }
            return Some(self.push_event(time, event));
        }
        self.incoming.unlisted += 1;
        if time == self.latest {
            self.unlisted_latest = Some((time, event));
        }
        None
    }

    #[inline]
    fn push_event(&mut self, time: Time, name: EventId) -> u32 {
        let row = self.incoming.push_row(time);
        self.incoming.events.push(Event { row, name });
        row
    }

    /// Moves the watermark on, once a packet of this size has been read.
    #[inline]
    pub fn advance(&mut self, packet_bytes: usize) {
        self.bytes += packet_bytes.max(NOMINAL_PACKET_BYTES);
        if self.bytes >= 1 << 20 {
            self.bytes -= 1 << 20;
            self.milestones.push_back(self.latest);
            if self.milestones.len() > self.held_megabytes {
                self.milestones.pop_front();
            }
        }
        if self.milestones.len() == self.held_megabytes {
            let by_size = self.milestones.front().copied().unwrap_or(Time::MAX);
            self.watermark = self.latest.saturating_sub(self.lateness).min(by_size);
        }
    }

    /// Returns true if too many records are waiting for the first time.
    #[inline]
    pub fn has_waited_in_vain(&self) -> bool {
        self.last.is_none() && self.incoming.times.len() >= MAX_UNTIMED_PACKETS
    }

    /// Appends to `out` the records whose turn has come, and all remarks.
    pub fn release(&mut self, is_last: bool, out: &mut Batch) -> Result<(), InputError> {
        if let Some((time, event)) = self.unlisted_latest.take()
            && time >= self.watermark
        {
            self.incoming.unlisted -= 1;
            self.push_event(time, event);
        }
        out.take_remarks(&mut self.incoming);
        if self.last.is_none() {
            return Ok(());
        }
        self.sorter.push(&self.incoming, |_| true);
        self.incoming.clear();
        self.sorter
            .release(if is_last { Time::MAX } else { self.watermark }, out)
    }
}
