//! ROS 1, ROS 2 and DDS messages.
//!
//! `schema` describes a message's layout. It is built from `.msg` text by `msg`, or from IDL by
//! `payload::idl`. `reader` walks a message's bytes by it, with `xcdr2` for that version of CDR.
//! For a log that has no definitions, `library` makes the `.msg` text from the user's files and
//! from the types in `standard`.

pub(super) mod library;
mod msg;
mod reader;
pub(super) mod schema;
pub(super) mod standard;
mod xcdr2;

pub(super) use msg::parse_msg;
