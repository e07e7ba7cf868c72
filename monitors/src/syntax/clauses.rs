//! Parses the lines of a check or a template. After a mistake, parsing resumes at the next line.

use invigil_ingest::{Diagnostic, Span};
use nom::Parser;
use nom::combinator::opt;
use nom::sequence::preceded;

use super::ast::{Block, Clause, ClauseKind, Declared, Expr, Line, Setting, SettingKind};
use super::expression::{arguments, atom, duration, expression, for_loop, prefixed};
use super::lexer::Kind;
use super::recovery::{recover, starts_item, unexpected};
use super::tokens::{Parsed, Tokens, just, name, one_of, require, several, text};
use crate::outcome::Severity;
use crate::syntax::declarations::declaration;

/// The settings that may also stand at the top of a file, for every check in it.
pub(super) const FILE_SETTINGS: [&str; 5] = ["warmup", "cooldown", "valid", "severity", "tag"];
const CHECK_SETTINGS: [&str; 11] = [
    "per",
    "during",
    "after",
    "until",
    "between",
    "trim",
    "abort",
    "requirement",
    "waive",
    "required",
    "only_with",
];
const OTHER_LINES: [&str; 3] = ["for", "use", "measure"];
const CLAUSES: &[(&str, ClauseKind)] = &[
    ("when", ClauseKind::When),
    ("assert", ClauseKind::Assert),
    ("initially", ClauseKind::Initially),
    ("finally", ClauseKind::Finally),
    ("goal", ClauseKind::Goal),
    ("on", ClauseKind::On),
    ("expect", ClauseKind::Expect),
    ("forbid", ClauseKind::Forbid),
];
/// Each word that qualifies a clause, the clauses that it can follow, and the remedy if it follows
/// another.
const QUALIFIERS: [(&str, &[ClauseKind], &str); 6] = [
    (
        "as",
        &[ClauseKind::On, ClauseKind::Expect],
        "`as` names what an `on` or an `expect` matched",
    ),
    (
        "within",
        &[ClauseKind::Expect],
        "`within` follows `expect`; elsewhere use `for` or `eventually[0, 2s]`",
    ),
    (
        "without",
        &[ClauseKind::Expect],
        "`without` follows `expect`",
    ),
    (
        "unless",
        &[ClauseKind::Expect],
        "`unless` follows `expect`; after `forbid` use `before`",
    ),
    (
        "for",
        &[ClauseKind::Forbid],
        "`for` follows `forbid`; elsewhere use `within` or `always[0, 2s]`",
    ),
    (
        "before",
        &[ClauseKind::Forbid],
        "`before` follows `forbid`; after `expect` use `without`",
    ),
];

/// Returns true if a line of a check can start with this word.
pub(super) fn is_line_word(word: &str) -> bool {
    CLAUSES.iter().any(|(clause, _)| *clause == word)
        || [&FILE_SETTINGS[..], &CHECK_SETTINGS, &OTHER_LINES]
            .concat()
            .contains(&word)
}

/// Returns true if parsing can resume here after a mistake in a check.
fn starts_line(input: Tokens) -> bool {
    // After an operator, a clause word is a signal's name.
    let after_operator = matches!(input.previous().kind, Kind::Symbol | Kind::Reserved)
        && input.previous().text != ")";
    // `for` and `until` also occur inside a clause.
    let is_word = is_line_word(input.peek().text) && !matches!(input.peek().text, "for" | "until");
    input.peek().text == "}"
        || starts_item(input)
        || (is_word && (input.peek().starts_line || !after_operator))
}

/// Parses a block from after its opening brace. `what` is "check" or "template", and `name` is the
/// span of its name.
pub(super) fn block<'a>(
    mut input: Tokens<'a>,
    what: &str,
    name: Span,
    diagnostics: &mut Vec<Diagnostic>,
) -> (Tokens<'a>, Block) {
    let mut block = Block {
        loops: Vec::new(),
        lines: Vec::new(),
        span: input.peek().span,
        is_whole: true,
    };
    loop {
        block.span = block.span.to(input.previous().span);
        if let Ok((rest, ())) = just("}")(input) {
            return (rest, block);
        }
        if input.is_at_end() || starts_item(input) {
            let remedy = "end it with `}`; declarations go outside checks";
            // Text that is never closed swallows the brace, and has been reported.
            if input.previous().kind != Kind::Invalid {
                diagnostics.push(Diagnostic::new(
                    name,
                    format!("this {what} is never closed"),
                    remedy,
                ));
            }
            block.is_whole = false;
            return (input, block);
        }

        let parsed = if input.peek().text == "for" && what == "check" && block.lines.is_empty() {
            for_loop(input.advance()).map(|(rest, each)| {
                block.loops.push(each);
                rest
            })
        } else {
            line(input).map(|(rest, line)| {
                block.lines.push(line);
                rest
            })
        };
        block.is_whole &= parsed.is_ok();
        input = parsed.unwrap_or_else(|error| recover(input, error, diagnostics, starts_line));
    }
}

fn line(input: Tokens<'_>) -> Parsed<'_, Line> {
    let rest = input.advance();
    match input.peek().text {
        "for" => rest.refuse(
            input.peek().span,
            "`for` must be the first line of a check",
            "move it there",
        ),
        "measure" => declaration(rest, Declared::Measure)
            .map(|(rest, measure)| (rest, Line::Measure(measure))),
        "use" => (
            name,
            preceded(
                require("(", "a template is used as in `use name(a, b)`"),
                arguments,
            ),
        )
            .map(|(template, arguments)| Line::Use(template, arguments))
            .parse(rest),
        word if FILE_SETTINGS.contains(&word) || CHECK_SETTINGS.contains(&word) => {
            setting.map(Line::Setting).parse(input)
        }
        _ => clause.map(Line::Clause).parse(input),
    }
}

/// Parses a setting, whose keyword must be the next token.
pub(super) fn setting<'a>(input: Tokens<'a>) -> Parsed<'a, Setting> {
    let span = |opens, closes, must_close| SettingKind::Span {
        opens,
        closes,
        must_close,
    };
    let label = |input: Tokens<'a>| match &input.peek().kind {
        Kind::Name(name) if input.advance().peek().text != "-" => {
            Ok((input.advance(), name.text.clone()))
        }
        _ => text("a label")(input),
    };

    let rest = input.advance();
    let (rest, kind) = match input.peek().text {
        "warmup" => duration.map(SettingKind::Warmup).parse(rest),
        "cooldown" => duration.map(SettingKind::Cooldown).parse(rest),
        "per" => (several(name), opt(preceded(just("for"), for_loop)))
            .map(|(names, each)| SettingKind::Per(names, each))
            .parse(rest),
        "only_with" => several(atom).map(SettingKind::OnlyWith).parse(rest),
        "during" => whole_line.map(SettingKind::During).parse(rest),
        "after" => (boundary, opt(preceded(just("until"), boundary)))
            .map(|(opens, closes)| span(Some(opens), closes, false))
            .parse(rest),
        "until" => boundary
            .map(|closes| span(None, Some(closes), false))
            .parse(rest),
        "between" => (
            prefixed,
            require("and", "it reads `between A and B`"),
            boundary,
        )
            .map(|(opens, (), closes)| span(Some(opens), Some(closes), true))
            .parse(rest),
        "trim" => (duration, opt(preceded(just(","), duration)))
            .map(|(start, end)| SettingKind::Trim(start, end))
            .parse(rest),
        "abort" => whole_line.map(SettingKind::Abort).parse(rest),
        "valid" => (opt(one_of(&CLAUSES[2..5])), whole_line)
            .map(|(kind, condition)| {
                SettingKind::Valid(kind.unwrap_or(ClauseKind::Assert), condition)
            })
            .parse(rest),
        "severity" => one_of(&[("error", Severity::Error), ("warning", Severity::Warning)])(rest)
            .or_else(|_| rest.expected("a severity", "write `error` or `warning`"))
            .map(|(rest, severity)| (rest, SettingKind::Severity(severity))),
        "requirement" => several(label).map(SettingKind::Requirements).parse(rest),
        "tag" => several(label).map(SettingKind::Tags).parse(rest),
        "waive" => text("the reason").map(SettingKind::Waive).parse(rest),
        _ => Ok((rest, SettingKind::Required)),
    }?;
    Ok((
        rest,
        Setting {
            word: input.peek().span,
            kind,
        },
    ))
}

/// Parses one end of a scope. `and` and `until` stand between the ends, so inside one they need
/// parentheses.
fn boundary(input: Tokens<'_>) -> Parsed<'_, Expr> {
    let (rest, end) = prefixed(input)?;
    match rest.peek().text {
        word @ ("and" | "or" | "implies" | "since") => {
            let remedy = format!("put that end of the scope in parentheses: `(a {word} b)`");
            rest.refuse(
                input.span_to(rest.advance()),
                format!("it is unclear how far `{word}` reaches"),
                remedy,
            )
        }
        _ => Ok((rest, end)),
    }
}

/// Parses a condition, and refuses one that swallows an `until` at the start of the next line, as
/// that may be meant as a scope.
fn whole_line(input: Tokens<'_>) -> Parsed<'_, Expr> {
    let (rest, condition) = expression(input)?;
    let mut at = input;
    let mut depth = 0;
    while rest.is_after(at) {
        match at.peek().text {
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => {}
        }
        if depth == 0 && at.peek().text == "until" && at.peek().starts_line {
            let remedy = "move a scope's `until` to the top of the check; if it is the operator, \
                put the condition in parentheses";
            return rest.refuse(
                at.peek().span,
                "this `until` would continue the line above",
                remedy,
            );
        }
        at = at.advance();
    }
    Ok((rest, condition))
}

/// Takes the word `own` if an event follows it. Elsewhere it is a name like any other.
fn own(input: Tokens<'_>) -> Parsed<'_, bool> {
    let rest = input.advance();
    let is_own = input.peek().text == "own" && matches!(rest.peek().kind, Kind::Event(_));
    Ok((if is_own { rest } else { input }, is_own))
}

/// Parses a clause with any qualifiers, such as `expect @Ack within 2s`.
pub(super) fn clause(input: Tokens<'_>) -> Parsed<'_, Clause> {
    let (mut rest, Some((kind, is_own, subject))) =
        opt((one_of(CLAUSES), own, expression)).parse(input)?
    else {
        let mut words: Vec<_> = CLAUSES
            .iter()
            .map(|(word, _)| *word)
            .chain(FILE_SETTINGS)
            .chain(CHECK_SETTINGS)
            .chain(OTHER_LINES)
            .collect();
        if input.previous().text != "{" {
            words.extend(QUALIFIERS.iter().map(|(word, ..)| *word));
        }
        return unexpected(input, "a clause or `}`", &words);
    };

    let word = input.peek().span;
    if is_own && kind != ClauseKind::Expect {
        return rest.refuse(
            input.advance().peek().span,
            format!("`own` cannot follow `{}`", input.peek().text),
            "`own` follows `expect`",
        );
    }
    let mut clause = Clause {
        kind,
        word,
        span: word,
        subject,
        is_own,
        binding: None,
        limit: None,
        veto: None,
        release: None,
    };

    while let Some(&(qualifier, kinds, remedy)) = QUALIFIERS
        .iter()
        .find(|(word, ..)| *word == rest.peek().text)
    {
        let at = rest.peek().span;
        let operand = rest.advance();
        if !kinds.contains(&kind) {
            return rest.refuse(
                at,
                format!("`{qualifier}` cannot follow `{}`", input.peek().text),
                remedy,
            );
        }
        let (after, is_repeat) = match qualifier {
            "as" => name
                .map(|name| clause.binding.replace(name).is_some())
                .parse(operand)?,
            "within" | "for" => duration
                .map(|limit| clause.limit.replace(limit).is_some())
                .parse(operand)?,
            "without" => expression
                .map(|veto| clause.veto.replace(veto).is_some())
                .parse(operand)?,
            _ => expression
                .map(|release| clause.release.replace(release).is_some())
                .parse(operand)?,
        };
        rest = after;
        if is_repeat {
            return rest.refuse(
                at,
                format!("this step already has `{qualifier}`"),
                "keep one; events can be joined with `or`",
            );
        }
    }
    clause.span = input.span_to(rest);
    Ok((rest, clause))
}
