//! MAVLink 1 and 2, whatever carries the packets.
//!
//! `packet` reads one packet and checks it with `checksum`. A `dialect` has a `message` definition
//! for each id, from the `builtin` table or from a user's `xml`.
//!
//! A `link` takes packets with their times, and keeps each `sender` apart. A sender's messages of
//! one kind are a `channel`, which has a `stream` of records for each instance. `rows` adds those to
//! the batch, and `doubts` tells the checks of packets that they may have missed.

mod builtin;
mod channel;
mod checksum;
mod dialect;
mod doubts;
mod link;
mod message;
mod packet;
mod rows;
mod sender;
mod stream;
mod xml;

pub(super) use dialect::Dialect;
pub(super) use link::Link;
pub(super) use packet::{Integrity, Packet, ParseError, starts_packet};
pub(super) use rows::Output;
pub(crate) use xml::dialect_includes;
