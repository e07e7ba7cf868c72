//! The dialects that are built in, as a table of text whose lines are parsed when they are needed.
//!
//! A message's line has its id, its name and its fields in the order of their definition. A field
//! is `name:type:unit:enumeration`, without the empty parts at its end. A `*` before it marks the
//! instance, and the extensions follow a `+`.
//!
//! An enumeration's line has its name and its labels. A label's value is one more than the last,
//! from 0, unless it is written as `7=LABEL`. A label that starts with `_` follows the
//! enumeration's name. Masks of bits have no labels.

use super::dialect::Labels;
use super::message::{Field, Message};
use crate::model::fits_pattern;

const TABLE: &str = include_str!("builtin.txt");

/// The files whose definitions are in the table.
pub(super) const FILES: [&str; 9] = [
    "ardupilotmega.xml",
    "common.xml",
    "csAirLink.xml",
    "cubepilot.xml",
    "icarous.xml",
    "loweheiser.xml",
    "minimal.xml",
    "standard.xml",
    "uAvionix.xml",
];

/// The messages that are sent on a request or when something happens, and not at a steady rate.
const OCCASIONAL: [&str; 39] = [
    "*_ACK",
    "*_REPLY",
    "*_REQUEST",
    "*_RESPONSE",
    "AUTOPILOT_VERSION",
    "AVAILABLE_MODES",
    "BUTTON_CHANGE",
    "CAMERA_FEEDBACK",
    "CAMERA_IMAGE_CAPTURED",
    "CAMERA_INFORMATION",
    "CAMERA_SETTINGS",
    "CAMERA_TRIGGER",
    "COLLISION",
    "COMMAND_*",
    "COMPONENT_*",
    "EVENT",
    "FENCE_*POINT",
    "FILE_TRANSFER_PROTOCOL",
    "GIMBAL_*_INFORMATION",
    "GPS_GLOBAL_ORIGIN",
    "HOME_POSITION",
    "LOG_*",
    "MAG_CAL_REPORT",
    "MESSAGE_INTERVAL",
    "MISSION_CLEAR_ALL",
    "MISSION_COUNT",
    "MISSION_ITEM*",
    "MISSION_REQUEST_*",
    "MISSION_SET_CURRENT",
    "PARAM_*",
    "PROTOCOL_VERSION",
    "RALLY_*POINT",
    "REQUEST_*",
    "SET_GPS_GLOBAL_ORIGIN",
    "SET_HOME_POSITION",
    "SET_MODE",
    "STATUSTEXT",
    "STORAGE_INFORMATION",
    "VIDEO_STREAM_INFORMATION",
];

/// A message's line, of which only the start has been read.
#[derive(Clone, Copy)]
pub(super) struct MessageLine {
    pub id: u32,
    pub name: &'static str,
    fields: &'static str,
}

/// Returns true if the message is not sent at a steady rate, so that its silence is no fault.
pub(super) fn is_occasional(message: &str) -> bool {
    let mut patterns = OCCASIONAL.iter();
    patterns.any(|pattern| fits_pattern(pattern, message))
}

pub(super) fn messages() -> impl Iterator<Item = MessageLine> {
    TABLE.lines().filter_map(|line| {
        let (id, rest) = line.split_once(' ')?;
        let (name, fields) = rest.split_once(' ')?;
        let id = id.parse().ok()?;
        Some(MessageLine { id, name, fields })
    })
}

impl MessageLine {
    pub fn parse(self) -> Option<Message> {
        let mut fields = Vec::new();
        let mut is_extension = false;
        for word in self.fields.split(' ') {
            if word == "+" {
                is_extension = true;
                continue;
            }
            let mut parts = word.trim_start_matches('*').split(':');
            let mut field = Field::new(parts.next()?, parts.next()?)?;
            let mut next_part = || parts.next().filter(|part| !part.is_empty());
            field.unit = next_part().map(str::to_owned);
            field.enumeration = next_part().map(str::to_owned);
            field.is_instance = word.starts_with('*');
            field.is_extension = is_extension;
            fields.push(field);
        }
        Message::new(self.name, fields)
    }
}

/// Returns an enumeration's labels, which are none if the table lacks it.
pub(super) fn labels(enumeration: &str) -> Labels {
    let mut lines = TABLE.lines();
    let line = lines.find_map(|line| line.strip_prefix(enumeration)?.strip_prefix(' '));
    let mut labels = Labels::new();
    let mut next_value = 0;
    for word in line.unwrap_or_default().split_whitespace() {
        let stated = word.split_once('=');
        let stated = stated.and_then(|(value, label)| Some((value.parse().ok()?, label)));
        let (value, label) = stated.unwrap_or((next_value, word));
        let prefix = if label.starts_with('_') {
            enumeration
        } else {
            ""
        };
        labels.insert(value, [prefix, label].into_iter().collect());
        next_value = value + 1;
    }
    labels
}
