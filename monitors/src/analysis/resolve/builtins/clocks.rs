//! The functions that give a time on the log's own clock, as a duration since that clock's zero.

use invigil_ingest::PUBLISH_TIME_MARKER;

use super::{Builtin, Call, builtin};
use crate::analysis::resolve::Resolver;
use crate::analysis::resolve::resolved::{Quantity, ResolvedFormula};
use crate::model::formula::{Formula, FormulaId};
use crate::values::arithmetic::Binary;

/// What ROS 2, ROS 1 and protobuf call the two parts of a time.
const SECONDS: [&str; 3] = [".sec", ".secs", ".seconds"];
const NANOSECONDS: [&str; 4] = [".nanosec", ".nsec", ".nsecs", ".nanos"];

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("now", |resolver, call| {
        let now = resolver.now(call.span)?;
        Some(timestamp(resolver, call, now))
    }),
    builtin("stamp x", stamp),
    builtin("publish_time message", |resolver, call| {
        let message = resolver.path(
            call.required(0),
            "name a topic, or a message that `as` binds",
        )?;
        let time = resolver.read(&message.part(&[&format!(".{PUBLISH_TIME_MARKER}")]))?;
        Some(timestamp(resolver, call, time.id))
    }),
];

fn timestamp(resolver: &mut Resolver, call: &Call, id: FormulaId) -> ResolvedFormula {
    resolver.timestamps.all.insert(id);
    ResolvedFormula {
        id,
        quantity: Quantity::Duration,
        span: call.span,
    }
}

fn stamp(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let span = call.span;
    let pair = resolver.path(
        call.required(0),
        "name the pair, as in `stamp(m.header.stamp)`",
    )?;
    let seconds = resolver.read(&pair.part(&SECONDS))?;
    let nanoseconds = resolver.read(&pair.part(&NANOSECONDS))?;

    let billion = resolver.add(Formula::number(1e9), span)?;
    let whole = resolver.add(Formula::Binary(Binary::Multiply, seconds.id, billion), span)?;
    let time = resolver.add(Formula::Binary(Binary::Add, whole, nanoseconds.id), span)?;
    Some(timestamp(resolver, call, time))
}
