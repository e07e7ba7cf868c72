//! Parses expressions by recursive descent. The functions run from the loosest operator to the
//! tightest.

use invigil_ingest::{Diagnostic, TimeUnit, Value};
use nom::Parser;
use nom::combinator::{cond, opt};
use nom::sequence::{delimited, preceded, separated_pair, terminated};

use super::ast::{Argument, Direction, Expr, ExprKind, Loop, Window};
use super::lexer::{Kind, lex};
use super::recovery::starts_item;
use super::tokens::{
    Parsed, Tokens, closed_by, just, name, nested, one_of, repeated, require, several,
};
use crate::values::arithmetic::{Binary, Comparison};
use crate::values::unit::Unit;

const INFIX_WINDOWS: &[(&str, Direction)] =
    &[("until", Direction::Future), ("since", Direction::Past)];
/// Each prefix operator, with its direction and whether it needs every instant of its window.
const PREFIX_WINDOWS: &[(&str, (Direction, bool))] = &[
    ("always", (Direction::Future, true)),
    ("eventually", (Direction::Future, false)),
    ("historically", (Direction::Past, true)),
    ("once", (Direction::Past, false)),
];
/// Each comparison, as one of the three basic ones and whether that is negated.
const COMPARISONS: &[(&str, (Comparison, bool))] = &[
    ("<", (Comparison::Less, false)),
    ("<=", (Comparison::AtMost, false)),
    ("==", (Comparison::Equal, false)),
    (">=", (Comparison::Less, true)),
    (">", (Comparison::AtMost, true)),
    ("!=", (Comparison::Equal, true)),
];

/// Parses text that must be exactly one expression. Its spans count from `offset`.
pub(crate) fn parse_expression(source: &str, offset: usize) -> Result<Expr, Vec<Diagnostic>> {
    let mut diagnostics = Vec::new();
    let tokens = lex(source, offset, &mut diagnostics);
    let parsed = expression(Tokens::new(&tokens)).and_then(|(rest, expr)| {
        if rest.is_at_end() {
            return Ok((rest, expr));
        }
        rest.expected(
            "the end of the value",
            "a unit must touch its number, and text goes in double quotes",
        )
    });
    match parsed {
        Ok((_, expr)) if diagnostics.is_empty() => return Ok(expr),
        Err(nom::Err::Error(error) | nom::Err::Failure(error)) => {
            if let Some(diagnostic) = error.diagnostic {
                diagnostics.push(*diagnostic);
            }
        }
        _ => {}
    }
    Err(diagnostics)
}

/// Succeeds with an expression that spans the tokens from `start` up to `rest`.
fn finish<'a>(start: Tokens<'a>, rest: Tokens<'a>, kind: ExprKind) -> Parsed<'a, Expr> {
    Ok((
        rest,
        Expr {
            kind,
            span: start.span_to(rest),
        },
    ))
}

pub(super) fn expression(input: Tokens<'_>) -> Parsed<'_, Expr> {
    match (
        disjunction,
        opt(preceded(just("implies"), nested(expression))),
    )
        .parse(input)?
    {
        (rest, (premise, Some(conclusion))) => finish(
            input,
            rest,
            ExprKind::Implies(premise.into(), conclusion.into()),
        ),
        (rest, (alone, None)) => Ok((rest, alone)),
    }
}

fn disjunction(input: Tokens<'_>) -> Parsed<'_, Expr> {
    joined(input, "or", conjunction, ExprKind::Or)
}

fn conjunction(input: Tokens<'_>) -> Parsed<'_, Expr> {
    joined(input, "and", infix_window, ExprKind::And)
}

/// Parses one or more operands with `word` between them.
fn joined<'a>(
    input: Tokens<'a>,
    word: &'static str,
    operand: fn(Tokens<'a>) -> Parsed<'a, Expr>,
    kind: fn(Vec<Expr>) -> ExprKind,
) -> Parsed<'a, Expr> {
    let (rest, first) = operand(input)?;
    let (rest, others) = repeated(rest, preceded(just(word), operand))?;
    if others.is_empty() {
        Ok((rest, first))
    } else {
        finish(
            input,
            rest,
            kind([first].into_iter().chain(others).collect()),
        )
    }
}

fn infix_window(input: Tokens<'_>) -> Parsed<'_, Expr> {
    let (rest, (left, window)) =
        (prefixed, opt((one_of(INFIX_WINDOWS), bounds, prefixed))).parse(input)?;
    let Some((direction, bounds, operand)) = window else {
        return Ok((rest, left));
    };
    if one_of(INFIX_WINDOWS)(rest).is_ok() {
        let word = rest.peek().text;
        let remedy = format!(
            "say which you mean with parentheses: `(a {word} b) {word} c` or `a {word} (b \
             {word} c)`"
        );
        return rest.refuse(
            rest.peek().span,
            "`until` and `since` cannot be chained",
            remedy,
        );
    }
    let window = Window {
        direction,
        every: false,
        bounds,
        hold: Some(left),
        operand,
    };
    finish(input, rest, ExprKind::Window(window.into()))
}

/// Parses a comparison with any prefix operators, such as `not` and `always`.
pub(super) fn prefixed(input: Tokens<'_>) -> Parsed<'_, Expr> {
    if let (rest, Some(operand)) = opt(preceded(just("not"), nested(prefixed))).parse(input)? {
        return finish(input, rest, ExprKind::Not(operand.into()));
    }
    let (rest, Some(((direction, every), bounds, operand))) =
        opt((one_of(PREFIX_WINDOWS), bounds, nested(prefixed))).parse(input)?
    else {
        return comparison(input);
    };
    if let next @ ("and" | "or" | "implies" | "until" | "since") = rest.peek().text {
        let word = input.peek().text;
        let remedy = format!(
            "say which you mean with parentheses: `{word} (a {next} b)` or `({word} a) {next} b`"
        );
        return rest.refuse(
            input.span_to(rest.advance()),
            format!("it is unclear whether `{word}` reaches past `{next}`"),
            remedy,
        );
    }
    let window = Window {
        direction,
        every,
        bounds,
        hold: None,
        operand,
    };
    finish(input, rest, ExprKind::Window(window.into()))
}

fn bounds(input: Tokens<'_>) -> Parsed<'_, Option<(Expr, Expr)>> {
    const REMEDY: &str = "write both bounds, as in [0, 2s] or [1min, inf]";
    opt(delimited(
        just("["),
        separated_pair(duration, require(",", REMEDY), duration),
        require("]", REMEDY),
    ))
    .parse(input)
}

/// Parses an expression where a duration belongs. The resolver decides whether it really is one.
pub(super) fn duration(input: Tokens<'_>) -> Parsed<'_, Expr> {
    let token = input.peek();
    let next = input.advance().peek();
    match &token.kind {
        Kind::Number(_) if next.text.parse::<TimeUnit>().is_ok() && !next.starts_line => {
            let unit = next.text.parse().map_or("s", TimeUnit::symbol);
            input.refuse(
                token.span.to(next.span),
                "a unit must touch its number",
                format!("write `{}{unit}`", token.text),
            )
        }
        Kind::Number(_) | Kind::Duration(_) | Kind::Quantity(..) | Kind::Name(_) => sum(input),
        _ if matches!(token.text, "inf" | "(") => sum(input),
        _ if token.text == "-" => input.refuse(
            token.span,
            "a duration cannot be negative",
            "to look back, use `once` or `historically`",
        ),
        _ => input.expected("a duration", "write one such as `500ms` or `2s`"),
    }
}

fn comparison(input: Tokens<'_>) -> Parsed<'_, Expr> {
    let (rest, (left, right)) = (sum, opt((one_of(COMPARISONS), sum))).parse(input)?;
    if rest.peek().text == "=" {
        return rest.refuse(rest.peek().span, "`=` does not compare", "write `==`");
    }
    let Some(((comparison, negated), right)) = right else {
        return Ok((rest, left));
    };
    if one_of(COMPARISONS)(rest).is_ok() {
        return rest.refuse(
            rest.peek().span,
            "comparisons cannot be chained",
            "join them with `and`, as in `1 < x and x < 5`",
        );
    }
    finish(
        input,
        rest,
        ExprKind::Compare {
            comparison,
            negated,
            left: left.into(),
            right: right.into(),
        },
    )
}

fn sum(input: Tokens<'_>) -> Parsed<'_, Expr> {
    arithmetic(
        input,
        &[("+", Binary::Add), ("-", Binary::Subtract)],
        product,
    )
}

fn product(input: Tokens<'_>) -> Parsed<'_, Expr> {
    arithmetic(
        input,
        &[
            ("*", Binary::Multiply),
            ("/", Binary::Divide),
            ("%", Binary::Remainder),
        ],
        negation,
    )
}

fn arithmetic<'a>(
    input: Tokens<'a>,
    operators: &'static [(&'static str, Binary)],
    operand: fn(Tokens<'a>) -> Parsed<'a, Expr>,
) -> Parsed<'a, Expr> {
    let (rest, first) = operand(input)?;
    let (rest, others) = repeated(rest, (one_of(operators), operand))?;
    if others.is_empty() {
        Ok((rest, first))
    } else {
        finish(input, rest, ExprKind::Arithmetic(first.into(), others))
    }
}

fn negation(input: Tokens<'_>) -> Parsed<'_, Expr> {
    match opt(preceded(just("-"), nested(negation))).parse(input)? {
        (rest, Some(operand)) => finish(input, rest, ExprKind::Negate(operand.into())),
        (_, None) => atom(input),
    }
}

fn parenthesised(input: Tokens<'_>) -> Parsed<'_, Expr> {
    delimited(
        just("("),
        nested(expression),
        require(")", "close the parenthesis, or put an operator here"),
    )
    .parse(input)
}

/// Returns true if the next token is a unit that a space separates from its number, as in `5 km`.
fn is_detached_unit(input: Tokens<'_>) -> bool {
    let token = input.peek();
    matches!(token.kind, Kind::Name(_)) && !token.starts_line && token.text.parse::<Unit>().is_ok()
}

/// Reports the number that is the next token, together with its detached unit.
fn refuse_detached_unit(input: Tokens<'_>) -> Parsed<'_, Expr> {
    let number = input.peek();
    let mut last = input.advance();
    let mut unit = last.peek().text.to_owned();
    while matches!(last.advance().peek().text, "/" | "*")
        && is_detached_unit(last.advance().advance())
    {
        let operator = last.advance();
        last = operator.advance();
        unit.extend([operator.peek().text, last.peek().text]);
    }
    input.refuse(
        number.span.to(last.peek().span),
        "a unit must touch its number",
        format!("write `{}{unit}`", number.text),
    )
}

pub(super) fn atom(input: Tokens<'_>) -> Parsed<'_, Expr> {
    let token = input.peek();
    let rest = input.advance();
    let literal = |value| finish(input, rest, ExprKind::Literal(value));
    match (&token.kind, token.text) {
        _ if token.starts_line && starts_item(input) => input.refuse(
            input.previous().span,
            "the expression stops here, unfinished",
            "write a value after it",
        ),
        (Kind::Number(_), _) if is_detached_unit(rest) => refuse_detached_unit(input),
        (Kind::Number(number), _) => literal(number.clone()),
        (Kind::Quantity(number, unit), _) => finish(
            input,
            rest,
            ExprKind::Quantity(number.clone(), unit.clone()),
        ),
        (_, "[") => nested(list)(rest).and_then(|(rest, list)| finish(input, rest, list)),
        (Kind::Text(text), _) => literal(Value::Text(text.into())),
        (_, "true" | "false") => literal(Value::Bool(token.text == "true")),
        (_, "inf") => literal(Value::Number(f64::INFINITY)),
        (Kind::Duration(duration), _) => finish(input, rest, ExprKind::Duration(*duration)),
        (Kind::Event(name), _) => {
            let (rest, filter) = opt(parenthesised).parse(rest)?;
            finish(
                input,
                rest,
                ExprKind::Event(name.clone(), filter.map(Box::new)),
            )
        }
        (Kind::Name(name), _) => match opt(preceded(just("("), nested(arguments))).parse(rest)? {
            (rest, Some(arguments)) => finish(input, rest, ExprKind::Call(name.clone(), arguments)),
            (rest, None) => finish(input, rest, ExprKind::Name(name.clone())),
        },
        (_, "(") => parenthesised(input).and_then(|(rest, inner)| finish(input, rest, inner.kind)),
        (_, "not" | "always" | "eventually" | "historically" | "once") => input.expected(
            "a value",
            format!("put `{}` and its operand in parentheses", token.text),
        ),
        (Kind::Reserved, _) => input.expected(
            "a value",
            format!("if that is a signal, put it in backticks: `{}`", token.text),
        ),
        _ => input.expected("a value", "write a signal, a number, text or an event here"),
    }
}

/// Parses a call's arguments from after the opening parenthesis.
pub(super) fn arguments(input: Tokens<'_>) -> Parsed<'_, Vec<Argument>> {
    let is_named = |input: Tokens<'_>| {
        matches!(input.peek().kind, Kind::Name(_)) && input.advance().peek().text == "="
    };
    closed_by(
        ")",
        "separate arguments with `,` and end them with `)`",
        move |input| {
            let (rest, name) = cond(is_named(input), terminated(name, just("="))).parse(input)?;
            expression(rest).map(|(rest, value)| (rest, Argument { name, value }))
        },
    )(input)
}

/// Parses a list or a comprehension from after the opening bracket.
fn list(input: Tokens<'_>) -> Parsed<'_, ExprKind> {
    const REMEDY: &str = "separate a list's elements with `,` and end it with `]`";
    if input.peek().text == "]" {
        return input.refuse(
            input.previous().span.to(input.peek().span),
            "this list is empty",
            "give it an element",
        );
    }

    let (rest, first) = element(input)?;
    if rest.peek().text == "for" {
        let (rest, loops) = repeated(rest, preceded(just("for"), filtered_loop))?;
        return require("]", REMEDY)(rest)
            .map(|(rest, ())| (rest, ExprKind::Comprehension(first.into(), loops)));
    }

    let rest = if rest.peek().text == "]" {
        rest
    } else {
        require(",", REMEDY)(rest)?.0
    };
    closed_by("]", REMEDY, element)(rest).map(|(rest, others)| {
        (
            rest,
            ExprKind::List([first].into_iter().chain(others).collect()),
        )
    })
}

fn element(input: Tokens<'_>) -> Parsed<'_, Expr> {
    match (expression, opt(preceded(just(":"), expression))).parse(input)? {
        (rest, (key, Some(value))) => finish(input, rest, ExprKind::List(vec![key, value])),
        (rest, (alone, None)) => Ok((rest, alone)),
    }
}

/// Parses the head of a loop from after `for`.
pub(super) fn for_loop(input: Tokens<'_>) -> Parsed<'_, Loop> {
    let remedy = "a loop reads `for name in [a, b, c]`";
    separated_pair(several(name), require("in", remedy), atom)
        .map(|(names, list)| Loop {
            names,
            list,
            filters: Vec::new(),
        })
        .parse(input)
}

/// Parses a comprehension's loop from after `for`, with any `if`s that follow it.
fn filtered_loop(input: Tokens<'_>) -> Parsed<'_, Loop> {
    let (rest, each) = for_loop(input)?;
    let (rest, filters) = repeated(rest, preceded(just("if"), expression))?;
    Ok((rest, Loop { filters, ..each }))
}
