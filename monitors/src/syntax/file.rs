//! Declarations, checks and their clauses. After a mistake, parsing resumes at the next one.

use invigil_ingest::nearest_name;
use nom::combinator::opt;
use nom::sequence::preceded;
use nom::{Err, Parser};

use super::ast::{Check, Clause, ClauseKind, Declaration, Declared, Grace, Item};
use super::expression::{duration, expression};
use super::lexer::Kind;
use super::tokens::{Parsed, Snag, Tokens, just, name, one_of, require};
use crate::Mistake;

const DECLARATIONS: &[(&str, Declared)] = &[("const", Declared::Const), ("signal", Declared::Signal), ("let", Declared::Let)];
const GRACES: &[(&str, bool)] = &[("warmup", true), ("cooldown", false)];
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
/// The words that qualify a clause, and the clauses that each can follow.
const QUALIFIERS: [(&str, &[ClauseKind], &str); 6] = [
    ("as", &[ClauseKind::On, ClauseKind::Expect], "`as` names what an `on` or an `expect` matched"),
    ("within", &[ClauseKind::Expect], "`within` follows `expect`; elsewhere use `for` or `eventually[0, 2s]`"),
    ("without", &[ClauseKind::Expect], "`without` follows `expect`"),
    ("unless", &[ClauseKind::Expect], "`unless` follows `expect`; after `forbid` use `before`"),
    ("for", &[ClauseKind::Forbid], "`for` follows `forbid`; elsewhere use `within` or `always[0, 2s]`"),
    ("before", &[ClauseKind::Forbid], "`before` follows `forbid`; after `expect` use `without`"),
];

pub(super) fn items(mut input: Tokens<'_>, mistakes: &mut Vec<Mistake>) -> Vec<Item> {
    let mut items = Vec::new();
    while !input.is_at_end() {
        let parsed = if let Ok((rest, kind)) = one_of(DECLARATIONS)(input) {
            declaration(rest, kind, &mut items)
        } else if input.peek().text == "check" {
            check(input.advance(), mistakes).map(|(rest, check)| (rest, items.push(Item::Check(check))))
        } else if one_of(GRACES)(input).is_ok() {
            grace(input).map(|(rest, grace)| (rest, items.push(Item::Grace(grace))))
        } else if one_of(CLAUSES)(input).is_ok() {
            input.expected("a check or a declaration", "clauses go inside a check: `check name { … }`")
        } else {
            unexpected(input, "a check or a declaration", &["check", "const", "signal", "let", "warmup", "cooldown"])
        };
        input = parsed.map_or_else(|snag| recover(input, snag, mistakes, starts_item), |(rest, ())| rest);
    }
    items
}

/// Reports a snag, and skips to where `resumes` holds.
fn recover<'a>(start: Tokens<'a>, snag: Err<Snag<'a>>, mistakes: &mut Vec<Mistake>, resumes: fn(Tokens) -> bool) -> Tokens<'a> {
    let mut input = start.advance();
    if let Err::Error(snag) | Err::Failure(snag) = snag {
        mistakes.extend(snag.mistake.map(|mistake| *mistake));
        input = if snag.at.is_after(start) { snag.at.unnested() } else { input };
    }
    while !input.is_at_end() && !resumes(input) {
        input = input.advance();
    }
    input
}

pub(super) fn starts_item(input: Tokens) -> bool {
    let third = input.advance().advance().peek();
    match input.peek().text {
        "check" => third.text == "{" || matches!(third.kind, Kind::Text(_)),
        _ => one_of(DECLARATIONS)(input).is_ok() && third.text == "=",
    }
}

fn starts_clause(input: Tokens) -> bool {
    // After an operator, a clause word is a signal's name.
    let after_operator = matches!(input.previous().kind, Kind::Symbol | Kind::Reserved) && input.previous().text != ")";
    let is_word = one_of(CLAUSES)(input).is_ok() || one_of(GRACES)(input).is_ok();
    input.peek().text == "}" || starts_item(input) || (is_word && (input.peek().starts_line || !after_operator))
}

fn unexpected<'a, T>(input: Tokens<'a>, what: &str, words: &[&str]) -> Parsed<'a, T> {
    let operators = ["and", "or", "implies", "until", "since"];
    let previous = input.previous();
    let near = |text| nearest_name(text, words.iter().copied().chain(operators));
    let prefixes = ["not", "always", "eventually", "historically", "once"];
    match (near(input.peek().text), nearest_name(previous.text, prefixes)) {
        (Some(word), _) => input.expected(what, format!("did you mean `{word}`?")),
        (None, Some(word)) if matches!(previous.kind, Kind::Name(_)) => {
            input.refuse(previous.span, format!("`{}` is not an operator", previous.text), format!("did you mean `{word}`?"))
        }
        _ if input.peek().starts_line => input.expected(what, format!("start with one of: {}", words.join(", "))),
        _ => input.expected(what, "put an operator before it, or backticks around a name that has spaces"),
    }
}

fn declaration<'a>(input: Tokens<'a>, kind: Declared, items: &mut Vec<Item>) -> Parsed<'a, ()> {
    let (rest, name) = name(input)?;
    let (value, parsed) = match preceded(require("=", "a declaration reads `let name = …`"), expression).parse(rest) {
        Ok((rest, value)) => (Some(value), Ok((rest, ()))),
        Err(snag) => (None, Err(snag)),
    };
    items.push(Item::Declaration(Declaration { kind, name, value }));
    parsed
}

fn grace(input: Tokens<'_>) -> Parsed<'_, Grace> {
    (one_of(GRACES), duration).map(|(at_start, duration)| Grace { at_start, word: input.peek().span, duration }).parse(input)
}

fn check<'a>(input: Tokens<'a>, mistakes: &mut Vec<Mistake>) -> Parsed<'a, Check> {
    let (rest, name) = name(input)?;
    let (rest, description) = match &rest.peek().kind {
        Kind::Text(text) => (rest.advance(), Some(text.clone())),
        _ => (rest, None),
    };
    let (mut input, ()) = require("{", "a check reads `check one_word \"a description\" { … }`")(rest)?;
    let mut check = Check { name, description, clauses: Vec::new(), graces: Vec::new(), is_whole: true };
    loop {
        if let Ok((rest, ())) = just("}")(input) {
            return Ok((rest, check));
        }
        if input.is_at_end() || starts_item(input) {
            let remedy = "end it with `}`; declarations go outside checks";
            // Text that is never closed swallows the brace, and has been reported.
            if input.previous().kind != Kind::Invalid {
                mistakes.push(Mistake::new(check.name.span, "this check is never closed", remedy));
            }
            return Ok((input, Check { is_whole: false, ..check }));
        }
        let parsed = if one_of(GRACES)(input).is_ok() {
            grace(input).map(|(rest, grace)| (rest, check.graces.push(grace)))
        } else {
            clause(input).map(|(rest, clause)| (rest, check.clauses.push(clause)))
        };
        check.is_whole &= parsed.is_ok();
        input = parsed.map_or_else(|snag| recover(input, snag, mistakes, starts_clause), |(rest, ())| rest);
    }
}

fn clause(input: Tokens<'_>) -> Parsed<'_, Clause> {
    let (mut rest, Some((kind, subject))) = opt((one_of(CLAUSES), expression)).parse(input)? else {
        let words = CLAUSES.iter().map(|(word, _)| *word).chain(GRACES.iter().map(|(word, _)| *word));
        let qualifiers = QUALIFIERS.iter().map(|(word, ..)| *word).filter(|_| input.previous().text != "{");
        return unexpected(input, "a clause or `}`", &words.chain(qualifiers).collect::<Vec<_>>());
    };
    let word = input.peek().span;
    let mut clause = Clause { kind, word, span: word, subject, binding: None, limit: None, veto: None, release: None };
    while let Some(&(qualifier, kinds, remedy)) = QUALIFIERS.iter().find(|(word, ..)| *word == rest.peek().text) {
        let (at, operand) = (rest.peek().span, rest.advance());
        if !kinds.contains(&kind) {
            return rest.refuse(at, format!("`{qualifier}` cannot follow `{}`", input.peek().text), remedy);
        }
        let is_repeat;
        (rest, is_repeat) = match qualifier {
            "as" => name.map(|name| clause.binding.replace(name).is_some()).parse(operand)?,
            "within" | "for" => duration.map(|limit| clause.limit.replace(limit).is_some()).parse(operand)?,
            "without" => expression.map(|veto| clause.veto.replace(veto).is_some()).parse(operand)?,
            _ => expression.map(|release| clause.release.replace(release).is_some()).parse(operand)?,
        };
        if is_repeat {
            return rest.refuse(at, format!("this step already has `{qualifier}`"), "keep one; events can be joined with `or`");
        }
    }
    Ok((rest, Clause { span: input.span_to(rest), ..clause }))
}
