//! The attributes that bear on decoding: a message's protocol, and when it is sent.

use foldhash::HashMap;

use super::definitions::message_id;
use super::lexer::Cursor;
use crate::model::Time;

pub(super) const MESSAGE_LONG_NAME: &str = "SystemMessageLongSymbol";
pub(super) const SIGNAL_LONG_NAME: &str = "SystemSignalLongSymbol";
const PROTOCOL: &str = "ProtocolType";
const BUS_TYPE: &str = "BusType";
const FRAME_FORMAT: &str = "VFrameFormat";
const CYCLE_TIME: &str = "GenMsgCycleTime";
const SEND_TYPE: &str = "GenMsgSendType";
const USED: [&str; 6] = [
    MESSAGE_LONG_NAME,
    BUS_TYPE,
    PROTOCOL,
    FRAME_FORMAT,
    CYCLE_TIME,
    SEND_TYPE,
];
/// The number of J1939's frame format, in a file that does not list the formats.
const J1939_FORMAT: &str = "3";

/// When a message is sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::payload::can) enum Timing {
    /// At least once in each cycle of this length.
    Cyclic(Time),
    /// Only when something happens, so that its silence is no fault.
    OnEvent,
    Unstated,
}

/// The value of an attribute.
enum Setting {
    Number(f64),
    Text(String),
}

/// All that a file says of one attribute.
#[derive(Default)]
struct Attribute {
    /// The texts that an enumeration's numbers stand for.
    choices: Vec<String>,
    default: Option<Setting>,
    /// The values by their message's written id. `None` stands for the network.
    values: HashMap<Option<u32>, Setting>,
}

impl Attribute {
    fn spell(&self, setting: &Setting) -> String {
        match *setting {
            Setting::Text(ref text) => text.clone(),
            Setting::Number(number) => {
                let choice = self.choices.get(number as usize);
                choice.cloned().unwrap_or_else(|| number.to_string())
            }
        }
    }
}

/// The attributes of the network and of its messages.
#[derive(Default)]
pub(super) struct Attributes(HashMap<&'static str, Attribute>);

impl Attributes {
    /// Reads a `BA_DEF_`, a `BA_DEF_DEF_` or a `BA_`. Returns `None` if it cannot be read, unless
    /// it is about an attribute that is not used.
    pub fn read(&mut self, keyword: &str, mut tokens: Cursor) -> Option<()> {
        if keyword == "BA_DEF_" {
            tokens.word();
        }
        let name = tokens.text()?;
        let Some(name) = USED.into_iter().find(|used| *used == name) else {
            return Some(());
        };
        let attribute = self.0.entry(name).or_default();
        match keyword {
            "BA_DEF_" if tokens.word() == Some("ENUM") => {
                attribute.choices.clear();
                while let Some(choice) = tokens.text() {
                    attribute.choices.push(choice);
                    tokens.symbol(',');
                }
            }
            "BA_DEF_" => {}
            "BA_DEF_DEF_" => attribute.default = Some(setting(tokens)?),
            _ => {
                let owner = match setting(tokens) {
                    Some(_) => None,
                    None if tokens.word()? == "BO_" => Some(message_id(&mut tokens)?),
                    None => return Some(()),
                };
                attribute.values.insert(owner, setting(tokens)?);
            }
        }
        Some(())
    }

    /// Returns the value that is stated for a message, or for the network.
    pub fn stated(&self, name: &str, owner: Option<u32>) -> Option<String> {
        let attribute = self.0.get(name)?;
        Some(attribute.spell(attribute.values.get(&owner)?))
    }

    fn default_of(&self, name: &str) -> Option<String> {
        let attribute = self.0.get(name)?;
        Some(attribute.spell(attribute.default.as_ref()?))
    }

    /// Returns the stated value or else the default, as lower-case letters and digits.
    fn simplified(&self, name: &str, owner: Option<u32>) -> String {
        let value = self.stated(name, owner).or_else(|| self.default_of(name));
        let mut value = value.unwrap_or_default().to_ascii_lowercase();
        value.retain(|symbol| symbol.is_ascii_alphanumeric());
        value
    }

    /// Returns whether a message with a 29-bit id is J1939, or `None` if the file does not say.
    pub fn is_j1939(&self, written_id: u32) -> Option<bool> {
        let format = self.simplified(FRAME_FORMAT, Some(written_id));
        let has_format = format.starts_with("j1939") || format == J1939_FORMAT;
        let is_format_stated = self.stated(FRAME_FORMAT, Some(written_id)).is_some();
        let protocol = self.simplified(PROTOCOL, None);
        let bus_type = self.simplified(BUS_TYPE, None);
        let has_protocol = ["j1939", "nmea2000", "iso11783", "isobus"]
            .iter()
            .any(|family| protocol.contains(family) || bus_type.contains(family));
        if has_protocol || (has_format && is_format_stated) {
            Some(true)
        } else if matches!(&*protocol, "" | "can" | "canfd") {
            has_format.then_some(true)
        } else {
            Some(false)
        }
    }

    pub fn timing(&self, written_id: u32) -> Timing {
        let owner = Some(written_id);
        let send_type = self.simplified(SEND_TYPE, owner);
        let says = |words: &[&str]| words.iter().any(|word| send_type.contains(word));
        let is_periodic = says(&["cycl", "periodic"]) && !says(&["noncycl", "acycl"]);
        let is_conditional = says(&["ifactive", "enabled"]) && !says(&["cyclicand"]);
        if is_conditional || (!is_periodic && says(&["event", "spontan", "onchange", "onwrite"])) {
            return Timing::OnEvent;
        }
        // Where a file has send types, the default cycle time is only for the cyclic ones.
        let takes_default = is_periodic || send_type.is_empty();
        let default = || self.default_of(CYCLE_TIME).filter(|_| takes_default);
        let milliseconds = self.stated(CYCLE_TIME, owner).or_else(default);
        match milliseconds.and_then(|text| text.parse::<f64>().ok()) {
            Some(milliseconds) if milliseconds >= 1e-3 => {
                Timing::Cyclic((milliseconds * 1e6).round() as Time)
            }
            _ => Timing::Unstated,
        }
    }
}

/// Reads the value that a statement ends with.
fn setting(mut tokens: Cursor) -> Option<Setting> {
    let text = tokens.text().map(Setting::Text);
    let setting = text.or_else(|| tokens.number().map(Setting::Number));
    setting.filter(|_| tokens.is_empty())
}
