//! Follows what a log tells of its own state: its parameters, the messages that the logger has
//! dropped, and whether the vehicle is armed.

use compact_str::CompactString;
use foldhash::HashMap;

use super::framing::{Framing, Message};
use crate::model::{InputError, Time, Value};

/// The most parameters of one log. A vehicle has about 1,500.
const MAX_PARAMETERS: usize = 100_000;
/// The values of `EV.Id` for arming and disarming.
const ARMED: f64 = 10.0;
const DISARMED: f64 = 11.0;
/// The bit of `POWR.Safety` that is set while the vehicle is armed.
const ARMED_BIT: u8 = 4;
/// The bit of `LOG_BITMASK` that did the work of `LOG_DISARMED` before firmware had that.
const LOG_WHEN_DISARMED_BIT: i128 = 1 << 16;

/// The latest report of one counter of dropped messages.
#[derive(Clone, Copy)]
struct DropReport {
    time: Time,
    count: f64,
}

/// Messages that the logger has dropped.
pub(super) struct Dropped {
    /// The time of the report before, since which they were dropped.
    pub since: Time,
    pub count: u64,
}

/// How a parameter's value compares with what it was.
#[derive(PartialEq, Eq)]
pub(super) enum Update {
    First,
    Repeated,
    Changed,
}

#[derive(Default)]
pub(super) struct Status {
    parameters: HashMap<CompactString, Value>,
    /// The latest report in each type of message, by its name.
    drop_reports: HashMap<CompactString, DropReport>,
    is_armed: Option<bool>,
}

/// Returns the name and the value in a `PARM` message.
pub(super) fn read_parameter<F: Framing>(message: &Message<F>) -> Option<(CompactString, Value)> {
    let name = message.text("Name").filter(|name| !name.is_empty())?;
    Some((name, message.read(message.layout.field("Value")?)))
}

impl Status {
    pub fn set_parameter(&mut self, name: &str, value: &Value) -> Result<Update, InputError> {
        match self.parameters.insert(name.into(), value.clone()) {
            None if self.parameters.len() > MAX_PARAMETERS => Err(InputError::new(
                format!("the log has more than {MAX_PARAMETERS} parameters"),
                "check whether it is damaged",
            )),
            None => Ok(Update::First),
            Some(old) if old == *value || (old.is_unknown() && value.is_unknown()) => {
                Ok(Update::Repeated)
            }
            Some(_) => Ok(Update::Changed),
        }
    }

    /// Takes in a report of dropped messages, and returns those since the last one. The first
    /// report counts what came while the log was being opened, which healthy logs have too.
    pub fn see_drops<F: Framing>(&mut self, message: &Message<F>, time: Time) -> Option<Dropped> {
        // `Dp` is a total, and the `LogDrop` of older firmware starts again with each report.
        let total = message.number("Dp");
        let count = total.or_else(|| message.number("LogDrop"))?;
        let name = message.layout.name.as_str().into();
        let last = self.drop_reports.insert(name, DropReport { time, count })?;
        let has_carried_on = total.is_some() && count >= last.count;
        let count = if has_carried_on {
            count - last.count
        } else {
            count
        };
        (count > 0.0).then_some(Dropped {
            since: last.time,
            count: count as u64,
        })
    }

    /// Returns the state of arming that a message tells of, if it tells of one.
    pub fn see_arming<F: Framing>(&mut self, message: &Message<F>) -> Option<bool> {
        let is_armed = match message.layout.name.as_str() {
            "ARM" => message.number("ArmState")? != 0.0,
            "STAT" => message.number("Armed")? != 0.0,
            // Older firmware never sets the bit, so it says nothing while it is clear.
            "POWR" if message.number("Safety")? as u8 & ARMED_BIT != 0 => true,
            _ => match message.number("Id")? {
                ARMED => true,
                DISARMED => false,
                _ => return None,
            },
        };
        self.is_armed = Some(is_armed);
        self.is_armed
    }

    /// Returns true if the last message that told of arming said that the vehicle is armed.
    pub fn has_said_armed(&self) -> bool {
        self.is_armed == Some(true)
    }

    /// Returns whether the vehicle is armed. A log starts on arming, often just too late to say so,
    /// unless the vehicle is set to log while it is disarmed.
    pub fn is_armed(&self) -> bool {
        let setting = |name: &str| self.parameters.get(name)?.to_integer();
        let starts_disarmed = match (setting("LOG_DISARMED"), setting("LOG_BITMASK")) {
            (Some(setting), _) => setting > 0,
            (None, Some(mask)) => mask > 0 && mask & LOG_WHEN_DISARMED_BIT != 0,
            (None, None) => false,
        };
        self.is_armed.unwrap_or(!starts_disarmed)
    }
}
