//! The tests on text, which all compile to regular expressions, and the functions that parse text
//! as a number.

use invigil_ingest::Value;
use regex::{Regex, escape};

use super::{Builtin, Call, builtin};
use crate::analysis::resolve::Resolver;
use crate::analysis::resolve::resolved::{Quantity, ResolvedFormula};
use crate::model::formula::Formula;
use crate::values::mapping::Mapping;

/// What compiling a pattern counts for, against the limit on expansion.
const PATTERN_COST: usize = 200;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("matches text pattern", |resolver, call| {
        matches(resolver, call, str::to_owned)
    }),
    builtin("contains text part", |resolver, call| {
        matches(resolver, call, escape)
    }),
    builtin("starts_with text prefix", |resolver, call| {
        matches(resolver, call, |prefix| format!("^{}", escape(prefix)))
    }),
    builtin("ends_with text suffix", |resolver, call| {
        matches(resolver, call, |suffix| format!("{}$", escape(suffix)))
    }),
    builtin("extract text pattern", |resolver, call| {
        let (text, regex, _) = text_and_pattern(resolver, call, str::to_owned)?;
        resolver.make(
            Formula::Map(Mapping::Extract(regex), text.id),
            Quantity::Bare,
            call.span,
        )
    }),
    builtin("number text suffix?", number),
    builtin("hex text", |resolver, call| {
        let text = call.single(0, resolver)?;
        resolver.make(
            Formula::Map(Mapping::Hexadecimal, text.id),
            text.quantity,
            call.span,
        )
    }),
];

fn number(resolver: &mut Resolver, call: &Call) -> Option<ResolvedFormula> {
    let text = call.single(0, resolver)?;
    let suffix = call.optional(1, |call, index| {
        let suffix = call.single(index, resolver)?;
        constant_text(resolver, &suffix)
    })?;
    let mapping = Mapping::Number(suffix.unwrap_or_default().trim().into());
    resolver.make(Formula::Map(mapping, text.id), text.quantity, call.span)
}

pub(super) fn constant_text(resolver: &mut Resolver, argument: &ResolvedFormula) -> Option<String> {
    match resolver.constant(argument)? {
        Value::Text(text) => Some(text.into()),
        _ => resolver.refuse(
            argument.span,
            "this must be text",
            "put it in double quotes",
        ),
    }
}

/// Resolves a test on text. `to_pattern` turns its second argument into a regular expression.
fn matches(
    resolver: &mut Resolver,
    call: &Call,
    to_pattern: fn(&str) -> String,
) -> Option<ResolvedFormula> {
    let (text, regex, written) = text_and_pattern(resolver, call, to_pattern)?;
    let matched = resolver.add(Formula::Map(Mapping::Matches(regex), text.id), call.span)?;
    resolver.model.text_patterns.insert(matched, written);
    resolver.make(Formula::Truth(matched), Quantity::Bare, call.span)
}

/// Returns a call's text, and its pattern both compiled and as it is written.
fn text_and_pattern(
    resolver: &mut Resolver,
    call: &Call,
    to_pattern: fn(&str) -> String,
) -> Option<(ResolvedFormula, Regex, String)> {
    let (text, pattern) = call.single(0, resolver).zip(call.single(1, resolver))?;
    let written = constant_text(resolver, &pattern)?;
    resolver.spend(PATTERN_COST, call.span)?;

    let regex = match Regex::new(&to_pattern(&written)) {
        Ok(regex) => regex,
        Err(error) => {
            // The regex crate draws the pattern above the reason.
            let error = error.to_string();
            let last_line = error.lines().next_back().unwrap_or_default();
            let reason = last_line.trim_start_matches("error: ");
            return resolver.refuse(
                pattern.span,
                format!("this is not a regular expression: {reason}"),
                "`contains` takes plain text",
            );
        }
    };
    Some((text, regex, written))
}
