//! Follows each APID's sequence count. A jump is a gap in what that APID carries, and in nothing
//! else.

use super::super::dictionary::ContainerId;
use super::super::queue::Queue;
use super::super::walk::Walker;
use super::remarks::Remark;
use super::{Context, Recorder};
use crate::model::Time;

/// The count starts again at 0 after this many packets.
const CYCLE: u16 = 1 << 14;

/// The packets that share a count.
#[derive(Clone, Default)]
pub(super) struct Stream {
    count: Option<u16>,
    /// Whether the count has ever changed. Some senders leave it at 0.
    has_counted: bool,
    /// The time of its last packet that had one.
    time: Option<Time>,
    /// The same for each container that it has carried.
    times: Vec<(ContainerId, Time)>,
    /// How many of its packets the dictionary does not describe.
    pub undescribed: u64,
    has_lost: bool,
    /// The containers whose decoding has used a value from one of its earlier packets.
    borrowers: Vec<ContainerId>,
    /// The containers that it could carry, once a gap has made that matter.
    candidates: Option<Vec<ContainerId>>,
}

#[derive(Clone, Copy)]
pub(super) enum Continuity {
    InOrder,
    Same,
    Jump { from: u16 },
}

impl Stream {
    #[inline]
    pub fn follow(&mut self, count: u16) -> Continuity {
        let Some(from) = self.count.replace(count) else {
            return Continuity::InOrder;
        };
        if count == from {
            return Continuity::Same;
        }
        self.has_counted = true;
        if count == (from + 1) % CYCLE {
            Continuity::InOrder
        } else {
            Continuity::Jump { from }
        }
    }

    /// Notes that the container's last packet had no time.
    pub fn forget_time(&mut self, container: ContainerId) {
        self.times.retain(|(own, _)| *own != container);
    }

    /// Takes a packet's time, and returns that of the one before it of the same container.
    #[inline]
    pub fn see_time(&mut self, container: ContainerId, time: Time) -> Option<Time> {
        self.time = Some(time);
        match self.times.iter_mut().find(|(own, _)| *own == container) {
            Some((_, last)) => Some(std::mem::replace(last, time)),
            None => {
                self.times.push((container, time));
                None
            }
        }
    }
}

impl Recorder {
    /// Deals with the present packet's count, once. `timed` has its container and time, if known.
    #[inline]
    pub(super) fn settle_count(&mut self, timed: Option<(ContainerId, Time)>, context: &Context) {
        let stream = &self.streams[context.header.stream()];
        let time = timed.map(|(_, time)| time);
        match (
            std::mem::replace(&mut self.continuity, Continuity::InOrder),
            timed,
        ) {
            (Continuity::InOrder, _) | (Continuity::Same, None) => {}
            (Continuity::Jump { from }, _) => self.open_gap(from, time, context),
            (Continuity::Same, Some((id, _))) if !stream.has_counted && time != stream.time => {
                self.remark(id, Remark::NoCount, context);
            }
            (Continuity::Same, Some((id, _)))
                if time == stream.time || self.clock.counts_packets() =>
            {
                self.remark(id, Remark::Repeated, context);
            }
            (Continuity::Same, _) => self.open_gap(context.header.count(), time, context),
        }
    }

    /// Marks a gap in each container that the APID could carry. `until` is the present packet's time.
    #[cold]
    fn open_gap(&mut self, from: u16, until: Option<Time>, context: &Context) {
        let Context {
            header,
            dictionary,
            catalog,
        } = context;
        let stream = &mut self.streams[header.stream()];
        let candidates = stream.candidates.take();
        let candidates =
            candidates.unwrap_or_else(|| Walker::candidates(dictionary, &header.id_bytes()));
        let length = stream.time.zip(until).map(|(last, until)| until - last);
        let is_bridged = !self.clock.counts_packets()
            && length
                .zip(self.max_gap)
                .is_some_and(|(length, most)| (0..=most).contains(&length));
        let is_first_loss = !is_bridged && !std::mem::replace(&mut stream.has_lost, true);

        let to = header.count();
        for &id in &candidates {
            let name = &dictionary.containers[id].name;
            let is_of_interest = || catalog.event(name).is_some() || catalog.wants_within(name);
            if self.kinds[id].is_none() && (is_bridged || self.is_summary || !is_of_interest()) {
                continue;
            }
            let remark = if is_bridged {
                Remark::Bridged
            } else if self.clock.counts_packets() {
                Remark::JumpWithoutTimes { from, to }
            } else if self.make_unknown(id, header.stream(), until) {
                Remark::Jump { from, to }
            } else {
                Remark::UnplacedJump { from, to }
            };
            self.remark(id, remark, context);
        }
        self.streams[header.stream()].candidates = Some(candidates);
        if is_first_loss {
            for id in self.streams[header.stream()].borrowers.clone() {
                self.remark(id, Remark::StaleContext, context);
            }
        }
    }

    /// Makes a container's signals unknown from just after its last packet on this stream. Returns
    /// false if there is no such packet, or if later records have already been released.
    fn make_unknown(&mut self, id: ContainerId, stream: usize, until: Option<Time>) -> bool {
        let last = self.streams[stream]
            .times
            .iter()
            .find(|(own, _)| *own == id);
        let (Some(kind), Some(&(_, last))) = (&self.kinds[id], last) else {
            return false;
        };
        let start = if until == Some(last) { last } else { last + 1 };
        let Queue {
            incoming,
            watermark,
            ..
        } = &mut self.queue;
        if !self.is_summary && kind.signals.has_wanted_signals() {
            let row = incoming.push_row(start.max(*watermark));
            kind.signals.write_unknowns(row, incoming);
        }
        start >= *watermark
    }

    /// Notes that a container's decoding has used a value from an earlier packet of `lender`.
    pub(super) fn note_lender(&mut self, id: ContainerId, lender: usize, context: &Context) {
        let stream = &mut self.streams[lender];
        if !stream.borrowers.contains(&id) {
            stream.borrowers.push(id);
            if stream.has_lost {
                self.remark(id, Remark::StaleContext, context);
            }
        }
    }
}
