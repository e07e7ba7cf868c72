//! Takes the choice of an operator out of a loop, so that the loop can be vectorised.

/// Gives each variant a copy of the body in which it is a constant, so that the loop has no
/// dispatch inside.
macro_rules! specialised {
    ($operator:ident in [$($variant:path),+] => $body:expr) => {
        match $operator {
            $($variant => { let $operator = $variant; $body })+
            #[allow(unreachable_patterns, reason = "only some lists leave variants out")]
            _ => $body,
        }
    };
}

/// Specialises the body for each of the common binary functions.
macro_rules! for_binary {
    ($function:ident => $body:expr) => {{
        use crate::values::arithmetic::Binary::{Add, Divide, Either, Keep, Max, Min, Multiply, Subtract};
        crate::engine::data::specialised::specialised!(
            $function in [Add, Subtract, Multiply, Divide, Min, Max, Keep, Either] => $body
        )
    }};
}

pub(crate) use for_binary;
pub(crate) use specialised;
