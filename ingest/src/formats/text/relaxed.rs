//! Finds the lines that a user's pattern misses only by the text of a field.
//!
//! `TEMP (?<temp>[\d.]+)` does not match `TEMP -5`, and the reading would be dropped unseen. So a
//! second expression keeps the pattern's fixed text, and lets each field be anything.

use regex::bytes::Regex;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Dot, Hir, HirKind, Repetition};

use crate::parse::Pattern;
use crate::parse::pattern::compile;

/// Returns the pattern's expression with any text in place of its fields. Returns `None` if that
/// would have neither a word nor a time to know its lines by.
pub(super) fn relaxed(pattern: &Pattern) -> Option<Regex> {
    let mut parser = ParserBuilder::new().unicode(false).utf8(false).build();
    let whole = parser.parse(pattern.expression()).ok()?;
    let kept_group = if has_word(&whole) {
        None
    } else {
        Some(pattern.time_group()?)
    };
    compile(&relax(&whole, kept_group).to_string()).ok()
}

/// Replaces each named group by any text. A group with a word in it stays, since it picks out lines
/// on purpose, as `(?<level>WARN|ERROR)` does.
fn relax(part: &Hir, kept_group: Option<usize>) -> Hir {
    let relax_all = |parts: &[Hir]| parts.iter().map(|part| relax(part, kept_group)).collect();
    match part.kind() {
        HirKind::Capture(group) if Some(group.index as usize) == kept_group => (*group.sub).clone(),
        HirKind::Capture(group) if group.name.is_some() && !has_word(&group.sub) => {
            Hir::repetition(Repetition {
                min: 0,
                max: None,
                greedy: true,
                sub: Box::new(Hir::dot(Dot::AnyByte)),
            })
        }
        HirKind::Capture(group) => relax(&group.sub, kept_group),
        HirKind::Concat(parts) => Hir::concat(relax_all(parts)),
        HirKind::Alternation(parts) => Hir::alternation(relax_all(parts)),
        _ => part.clone(),
    }
}

/// Returns true if every match has a letter that the expression spells out. An `x` after a `0`, or
/// a date's `T` or `Z`, is part of a value instead.
fn has_word(part: &Hir) -> bool {
    match part.kind() {
        HirKind::Literal(literal) => {
            let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
            literal.0.iter().any(is_letter) && !matches!(*literal.0, [b'0', b'x'] | [b'T' | b'Z'])
        }
        HirKind::Class(class) => is_one_letter(class),
        HirKind::Capture(group) => has_word(&group.sub),
        HirKind::Repetition(repetition) => repetition.min > 0 && has_word(&repetition.sub),
        HirKind::Concat(parts) => parts.iter().any(has_word),
        HirKind::Alternation(parts) => parts.iter().all(has_word),
        HirKind::Empty | HirKind::Look(_) => false,
    }
}

/// Returns true for a class of a few single letters, which is what `(?i)` makes of a letter, and
/// what `W|E` becomes.
fn is_one_letter(class: &Class) -> bool {
    let Class::Bytes(bytes) = class else {
        return false;
    };
    bytes
        .iter()
        .all(|range| range.start() == range.end() && range.start().is_ascii_alphabetic())
}
