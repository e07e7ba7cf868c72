//! Which fields only keep a log's books, and so differ between any two good runs.
//!
//! A gold standard of a ULog or a bag leaves these out, and `init` suggests no check for them. A
//! recorded gold standard keeps a copy of the lines, so a change here does not alter its meaning.

use super::Abstraction;
use crate::syntax::{Lines, Names};

const LINES: &str = "\
# Timestamps
bookkeeping *.timestamp, *.timestamp.*, *.timestamp_*, *_timestamp, *_timestamp.*, *_timestamp_rel*
bookkeeping *.stamp, *.stamp.*, *_stamp, *_stamp.*, *.time_ref.*, *.time_utc_usec, *.time_last_*
bookkeeping *.armed_time, *.takeoff_time, *.heartbeat_time, *.telem_time, parameters.LND_FLIGHT_T_*
# Ids
bookkeeping *.id, *_id, *_id[*], *_ids[*], *_id_primary, *.uuid, *.uuid[*], *_uuid, parameters.COM_FLIGHT_UUID
# Sequence numbers
bookkeeping *.seq, *_seq, *.sequence, *_sequence, *.seq_num, *.sequence_number, *_message_count, *.update_count
# Padding
bookkeeping *._padding*, *.padding, *.padding[*], *.reserved, *.reserved[*], *.structure_needs_at_least_one_member
# These ids say what a record is about.
compare *frame_id, event.id, *_state.id, *.transition.id
";

impl Abstraction {
    /// Returns the abstraction that a gold standard of a ULog or a bag starts from.
    pub fn without_bookkeeping() -> Abstraction {
        let lines = Lines {
            source: "the default abstraction".to_owned(),
            first_line: Some(1),
            text: LINES.to_owned(),
        };
        let mut abstraction = Abstraction::default();
        abstraction.read(&lines).expect("these lines are sound");
        abstraction
    }

    /// Returns true if it has `bookkeeping` lines, and no `compare *` that undoes them.
    pub fn leaves_out_bookkeeping(&self) -> bool {
        !self.bookkeeping.is_empty() && !self.compared.iter().any(|names| names.written == "*")
    }

    /// Returns true if a `bookkeeping` line names this signal or field, and no other line asks for
    /// it. `names` are its whole name, and perhaps its name without the event's.
    pub(crate) fn is_bookkeeping(&self, names: &[&str]) -> bool {
        let fits = |line: &Names| names.iter().any(|name| line.fit(name));
        self.bookkeeping.iter().any(fits)
            && !self.compared.iter().any(fits)
            && !self.needed_names().any(|needed| names.contains(&needed))
    }

    /// Returns a name that `wanted` compares, but that is left out here as bookkeeping.
    pub(crate) fn bookkeeping_wanted_by<'a>(&self, wanted: &'a Abstraction) -> Option<&'a str> {
        if !self.leaves_out_bookkeeping() {
            return None;
        }
        let is_new = |name: &&str| !self.compared.iter().any(|names| names.written == *name);
        let mut compared = wanted.compared.iter().map(|names| names.written.as_str());
        compared.find(is_new).or_else(|| {
            // A stream's key is named without its event.
            let is_left_out = |name: &&str| self.is_bookkeeping(&[name, &format!(".{name}")]);
            wanted.needed_names().find(is_left_out)
        })
    }

    /// Returns the names after `only`, and the keys of streams.
    fn needed_names(&self) -> impl Iterator<Item = &str> {
        let signals = self.only.iter().filter(|names| !names.is_event);
        let keys = self.streams.iter().filter_map(|rule| rule.key.as_deref());
        signals.map(|names| names.written.as_str()).chain(keys)
    }
}
