//! Files that say how to decode a log, such as a message dictionary.

use std::sync::Arc;

use crate::model::InputError;

/// A file that says how to decode a log.
#[derive(Clone, Debug)]
pub struct SideFile {
    pub kind: SideFileKind,
    /// Its path, which messages call it by.
    pub name: String,
    pub bytes: Arc<[u8]>,
    /// The one bus that a DBC is for, as the log names that bus.
    pub bus: Option<String>,
}

/// What a side file describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SideFileKind {
    /// The frames on a CAN bus.
    Dbc,
    /// CCSDS packets.
    Xtce,
    /// MAVLink messages.
    Dialect,
    /// A ROS message.
    Msg,
}

impl SideFileKind {
    /// Returns the extension of such files, by which they are found in a folder.
    pub fn extension(self) -> &'static str {
        match self {
            SideFileKind::Dbc => "dbc",
            SideFileKind::Xtce | SideFileKind::Dialect => "xml",
            SideFileKind::Msg => "msg",
        }
    }
}

impl SideFile {
    /// Returns an error about a line of this file. An error's own position is in the log, so this
    /// one's is part of its message.
    pub(crate) fn error_at(&self, line: usize, message: &str, remedy: &str) -> InputError {
        InputError::new(format!("in {}, line {line}, {message}", self.name), remedy)
    }
}
