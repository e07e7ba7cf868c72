//! The properties of a channel, a group or the file that bear on what the values mean.

use std::collections::BTreeMap;

use compact_str::CompactString;

use crate::model::Time;

/// No property that matters has a longer name.
const MAX_NAME_BYTES: usize = 128;

#[derive(Clone, PartialEq)]
pub(super) enum Property {
    Number(f64),
    Text(CompactString),
    /// This is `None` if the time is out of range.
    Timestamp(Option<Time>),
}

/// An object's properties, each with the last value that it was given.
#[derive(Default)]
pub(super) struct Properties {
    values: BTreeMap<Box<[u8]>, Property>,
    /// The offset of the first segment that changed a unit or a scale which was already in use.
    pub changed_at: Option<u64>,
}

/// The properties that may hold a channel's unit, from the usual one.
const UNIT_NAMES: [&str; 3] = ["unit_string", "Unit_String", "NI_UnitDescription"];

/// Returns true for the properties that are kept.
pub(super) fn is_needed(name: &[u8]) -> bool {
    name.len() <= MAX_NAME_BYTES && (name.starts_with(b"wf_") || gives_meaning(name))
}

fn gives_meaning(name: &[u8]) -> bool {
    name.starts_with(b"NI_Scal")
        || name == b"NI_Number_Of_Scales"
        || UNIT_NAMES.iter().any(|unit| unit.as_bytes() == name)
}

impl Properties {
    /// Sets a property, and returns true if it is new. `segment` is the offset of the segment that
    /// does so, if values have been written under the old properties.
    pub fn set(&mut self, name: &[u8], value: Property, segment: Option<u64>) -> bool {
        let Some(old) = self.values.get_mut(name) else {
            self.values.insert(name.into(), value);
            return true;
        };
        let was_blank = matches!(old, Property::Text(text) if text.is_empty());
        if *old != value && !was_blank && gives_meaning(name) {
            self.changed_at = self.changed_at.or(segment);
        }
        *old = value;
        false
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.values.get(name.as_bytes())?.number()
    }

    /// Returns a text without its padding, unless it is blank.
    pub fn text(&self, name: &str) -> Option<&str> {
        match self.values.get(name.as_bytes())? {
            Property::Text(text) => Some(text.trim()).filter(|text| !text.is_empty()),
            _ => None,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let names = self.values.keys();
        names.filter_map(|name| str::from_utf8(name).ok())
    }

    pub fn unit(&self) -> Option<&str> {
        UNIT_NAMES.iter().find_map(|name| self.text(name))
    }
}

impl Property {
    /// Returns the number, which some programs write as text.
    pub fn number(&self) -> Option<f64> {
        match self {
            Property::Number(number) => Some(*number),
            Property::Text(text) => text.trim().parse().ok(),
            Property::Timestamp(_) => None,
        }
    }
}
