//! What the standard library's functions of positions and attitudes need to read their arguments.

use super::text::constant_text;
use super::{Builtin, Call, builtin, compound_builtin};
use crate::analysis::resolve::Resolver;
use crate::analysis::resolve::resolved::{Quantity, Resolved, ResolvedFormula};

pub(super) const FUNCTIONS: &[Builtin] = &[
    compound_builtin("_quaternion q order", quaternion),
    builtin("_degrees angle", |resolver, call| {
        let angle = call.single(0, resolver)?;
        if angle.quantity == Quantity::Undeclared {
            resolver.model.assumed_degrees.insert(angle.id);
        }
        resolver.declare_unit(angle, &"deg".parse().ok()?)
    }),
];

/// Gives the list `[w, x, y, z]`. Parts that have those names are read by them, and the others by
/// their place in `order`.
fn quaternion(resolver: &mut Resolver, call: &Call) -> Option<Resolved> {
    const REMEDY: &str = "name an array or an object with w, x, y and z, or write a list of four";
    let written = call.single(1, resolver)?;
    let order = constant_text(resolver, &written)?;
    if !matches!(order.as_str(), "wxyz" | "xyzw") {
        return resolver.refuse(
            written.span,
            "this is no order of a quaternion's parts",
            "write \"wxyz\" or \"xyzw\"",
        );
    }

    let parts = "wxyz".chars().map(|letter| {
        let place = order.find(letter)?;
        let part = match call.required(0) {
            Resolved::List(items, _) if items.len() == 4 => resolver.single(&items[place])?,
            named => {
                let whole = resolver.path(named, REMEDY)?;
                resolver.read(&whole.part(&[&format!(".{letter}"), &format!("[{place}]")]))?
            }
        };
        Some(Resolved::One(ResolvedFormula {
            quantity: Quantity::plain(),
            ..part
        }))
    });
    Some(Resolved::List(parts.collect::<Option<_>>()?, call.span))
}
