//! Words what can be wrong with a container's packets, and says which checks that bears on.

use std::mem::{Discriminant, discriminant};

use foldhash::HashSet;

use super::super::dictionary::{ContainerId, Dictionary, Obstacle};
use crate::model::{DoubtScope, InputError, Time, format_duration, format_time};

pub(super) enum Remark {
    /// The count jumps, and the signals have been made unknown for that time.
    Jump {
        from: u16,
        to: u16,
    },
    /// The count jumps, and nothing marks the gap in the signals.
    UnplacedJump {
        from: u16,
        to: u16,
    },
    /// The count jumps, where a packet's time is only its number, so that all later times are off.
    JumpWithoutTimes {
        from: u16,
        to: u16,
    },
    Bridged,
    Repeated,
    NoCount,
    StaleContext,
    NoTime,
    TooLate(Time),
    TimeGoesBack {
        from: Time,
        to: Time,
    },
    TimeAssociation(Obstacle),
    Long {
        spare_bits: usize,
    },
    Short {
        bytes: usize,
        described: usize,
    },
    Segment,
    /// Something has hidden where some of the fields are.
    Hidden(Obstacle),
    /// A packet may or may not be of this container.
    Undecided(Obstacle),
}

/// Makes each remark once for each container.
pub(super) struct Remarks {
    /// The offset of the present packet.
    pub offset: u64,
    time_fields: String,
    made: HashSet<(ContainerId, Discriminant<Remark>)>,
    /// Each container with the streams on which a packet might have been of it.
    undecided: HashSet<(ContainerId, usize)>,
}

const BRIDGE: &str = "if nothing can happen unseen in so short a time, bridge it with --max-gap";

impl Remarks {
    pub fn new(time_fields: String) -> Remarks {
        Remarks {
            offset: 0,
            time_fields,
            made: HashSet::default(),
            undecided: HashSet::default(),
        }
    }

    pub fn is_first_undecided(&mut self, container: ContainerId, stream: usize) -> bool {
        self.undecided.insert((container, stream))
    }

    /// Returns the note, unless one of its kind has been made for this container.
    pub fn make(
        &mut self,
        id: ContainerId,
        remark: &Remark,
        apid: u16,
        dictionary: &Dictionary,
    ) -> Option<InputError> {
        if !self.made.insert((id, discriminant(remark))) {
            return None;
        }
        let name = &dictionary.containers[id].name;
        let note = about_count(remark, name, apid)
            .or_else(|| self.about_time(remark, name))
            .or_else(|| about_layout(remark, name, dictionary))?;
        Some(InputError {
            concern: remark.scope(name.clone()).map(Box::new),
            ..note.at_byte(self.offset)
        })
    }

    fn about_time(&self, remark: &Remark, name: &str) -> Option<InputError> {
        Some(match *remark {
            Remark::NoTime => InputError::new(
                format!(
                    "a packet of `{name}` has no time in {}, so each such packet takes that of the one before",
                    self.time_fields
                ),
                "if it has its time in another field, name both, as in --time-field 'TIME|OTHER'",
            ),
            Remark::TooLate(lateness) => InputError::new(
                format!(
                    "a packet of `{name}` comes too late to be sorted, so its values are unknown"
                ),
                format!(
                    "allow that with a --max-lateness of {} or more, or sort the file",
                    format_duration(lateness)
                ),
            ),
            Remark::TimeGoesBack { from, to } => InputError::new(
                format!(
                    "the time of `{name}` goes back from {} to {}",
                    format_time(from),
                    format_time(to)
                ),
                "if its clock was reset, split the file there; if it wraps, use --time-wrap; if packets are only out of order, use --max-lateness",
            ),
            _ => return None,
        })
    }
}

impl Remark {
    /// Returns the checks that cannot pass because of it.
    fn scope(&self, event: String) -> Option<DoubtScope> {
        match self {
            Remark::Jump { .. } | Remark::Repeated => Some(DoubtScope::Occurrences(event)),
            Remark::JumpWithoutTimes { .. } => Some(DoubtScope::Everything),
            Remark::UnplacedJump { .. }
            | Remark::TooLate(_)
            | Remark::TimeGoesBack { .. }
            | Remark::Undecided(_) => Some(DoubtScope::Records(event)),
            // A size that differs may mean that the fields are not where the dictionary has them.
            Remark::StaleContext | Remark::Segment | Remark::Short { .. } | Remark::Long { .. } => {
                Some(DoubtScope::Fields(event))
            }
            Remark::NoTime | Remark::TimeAssociation(_) => Some(DoubtScope::Times(event)),
            // The fields that are hidden have unknown samples.
            Remark::Hidden(_) => None,
            Remark::Bridged | Remark::NoCount => None,
        }
    }
}

fn about_count(remark: &Remark, name: &str, apid: u16) -> Option<InputError> {
    let count = format!("the count of APID {apid}");
    Some(match remark {
        Remark::Jump { from, to } => InputError::new(
            format!("{count} jumps from {from} to {to}, and each such jump is a gap in `{name}`"),
            BRIDGE,
        ),
        Remark::UnplacedJump { from, to } | Remark::JumpWithoutTimes { from, to } => {
            InputError::new(
                format!("{count} jumps from {from} to {to}, so packets of `{name}` may be lost"),
                "",
            )
        }
        Remark::Bridged => InputError::new(
            format!("{count} jumps, and --max-gap bridges that gap in `{name}`"),
            "",
        ),
        Remark::Repeated => InputError::new(
            format!("a packet of `{name}` comes twice, so its event does too"),
            "remove the repeated packets",
        ),
        Remark::NoCount => InputError::new(
            format!("{count} stands still, so a lost packet of `{name}` would not show"),
            "",
        ),
        Remark::StaleContext => InputError::new(
            format!(
                "`{name}` is decoded with a value from an earlier packet, whose APID has lost packets"
            ),
            BRIDGE,
        ),
        _ => return None,
    })
}

fn about_layout(remark: &Remark, name: &str, dictionary: &Dictionary) -> Option<InputError> {
    const VERSION: &str = "check that the dictionary is the one for this software";
    Some(match remark {
        Remark::Long { spare_bits } => InputError::new(
            format!(
                "a packet of `{name}` has {spare_bits} bits more than the dictionary describes"
            ),
            format!("{VERSION}; if it is, add those bits to its container"),
        ),
        Remark::Short { bytes, described } => InputError::new(
            format!(
                "a packet of `{name}` has {bytes} bytes where the dictionary describes {described}, so its last fields are unknown"
            ),
            VERSION,
        ),
        Remark::Segment => InputError::new(
            format!(
                "a packet of `{name}` is a segment that does not fit the dictionary, and joining segments is not supported"
            ),
            "join them first",
        ),
        Remark::Hidden(obstacle) => InputError::new(
            format!(
                "some fields of `{name}` cannot be found, and are unknown: {}",
                obstacle.describe(dictionary)
            ),
            "",
        ),
        Remark::Undecided(obstacle) => InputError::new(
            format!(
                "nothing says whether a packet is of `{name}`: {}",
                obstacle.describe(dictionary)
            ),
            "",
        ),
        Remark::TimeAssociation(obstacle) => InputError::new(
            format!(
                "all fields of `{name}` take the packet's time: {}",
                obstacle.describe(dictionary)
            ),
            "",
        ),
        _ => return None,
    })
}
