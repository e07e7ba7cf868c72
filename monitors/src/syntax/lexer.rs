//! Splits a rules file into tokens.
//!
//! The lexer looks back at the previous tokens in three places: a unit after `in`, a pattern after
//! `signal`, and the text between the braces of `gold` each have a spelling of their own.

use invigil_ingest::{Diagnostic, Span, Time, TimeUnit, Value, parse_decimal_time, parse_number};
use nom::branch::alt;
use nom::bytes::complete::{tag, tag_no_case, take_till, take_while, take_while1};
use nom::character::complete::{anychar, char, digit1, hex_digit1, none_of, one_of, satisfy};
use nom::combinator::{consumed, map_opt, not, opt, peek, recognize, verify};
use nom::multi::{many0, many0_count, many1};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::ast::Name;
use crate::limits::MAX_DURATION;
use crate::values::unit::Unit;

pub(super) const RESERVED: [&str; 13] = [
    "implies",
    "or",
    "and",
    "until",
    "since",
    "not",
    "always",
    "eventually",
    "historically",
    "once",
    "true",
    "false",
    "inf",
];
const SYMBOLS: [&str; 20] = [
    "<=", ">=", "==", "!=", "<", ">", "=", "+", "-", "*", "/", "%", "(", ")", "[", "]", "{", "}",
    ",", ":",
];
/// The remedy for a unit that cannot be parsed.
pub(super) const ABOUT_UNITS: &str = "units look like `ms`, `km/h`, `m/s2` or `degC`; to divide or \
    multiply after one, put a space before the operator";
/// What people bring from other languages, and what to write in its place.
const FOREIGN: [(&str, &str); 12] = [
    ("&&", "write `and`"),
    ("||", "write `or`"),
    ("->", "write `implies`, or `:` in a table"),
    ("=>", "write `implies`, or `>=` to compare"),
    ("=<", "write `<=`"),
    ("<>", "write `!=`"),
    ("~=", "write `!=`"),
    ("≤", "write `<=`"),
    ("≥", "write `>=`"),
    ("≠", "write `!=`"),
    ("//", "a comment starts with `#`"),
    (";", "remove it: clauses need no separator"),
];

/// What a token is, with its parsed value if it has one.
#[derive(Debug, PartialEq)]
pub(crate) enum Kind {
    Name(Name),
    Reserved,
    Symbol,
    Event(Name),
    /// A pattern after `signal`, which has a `*` outside backticks. It keeps any `@`.
    Pattern(String),
    Number(Value),
    Duration(Time),
    Quantity(Value, Box<Unit>),
    /// The unit of a declaration, such as the `km/h` of `in km/h`.
    Unit(Box<Unit>),
    Text(String),
    /// The text between the braces of `gold`, which the caller parses.
    Verbatim,
    /// A token that the lexer has reported as a mistake.
    Invalid,
    End,
}

#[derive(Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
    pub starts_line: bool,
}

/// A token's kind, or what is wrong with it and the remedy.
type Lexed = Result<Kind, (String, &'static str)>;

/// Returns the tokens of `source`, with spans that count from `offset`. The last token is always
/// [`TokenKind::End`].
pub(crate) fn lex<'a>(
    source: &'a str,
    offset: usize,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Token<'a>> {
    let mut tokens = Vec::new();
    let mut rest = source;
    loop {
        let (start, skipped) = blank(rest).unwrap_or((rest, ""));
        let next = match &tokens[..] {
            tokens if awaits_unit(tokens) => declared_unit,
            tokens if awaits_verbatim(tokens) => verbatim,
            [.., Token { text: "signal", .. }] => pattern_or_token,
            _ => token,
        };
        let (after, (text, lexed)) = consumed(next)
            .parse(start)
            .unwrap_or(("", ("", Ok(Kind::End))));

        let span = Span {
            start: offset + source.len() - start.len(),
            end: offset + source.len() - after.len(),
        };
        let mut kind = lexed.unwrap_or_else(|(message, remedy)| {
            diagnostics.push(Diagnostic::new(span, message, remedy));
            Kind::Invalid
        });
        if let Kind::Name(name) | Kind::Event(name) = &mut kind {
            name.span = span;
        }

        let is_last = kind == Kind::End;
        tokens.push(Token {
            kind,
            text,
            span,
            starts_line: tokens.is_empty() || skipped.contains(['\n', '\r']),
        });
        if is_last {
            return tokens;
        }
        rest = after;
    }
}

/// Returns true if a declaration's unit comes next. It is spelt with characters that are operators
/// elsewhere.
fn awaits_unit(tokens: &[Token]) -> bool {
    matches!(
        tokens,
        [
            ..,
            Token {
                text: "const" | "signal" | "let" | "measure",
                ..
            },
            Token {
                kind: Kind::Name(_) | Kind::Pattern(_),
                ..
            },
            Token { text: "in", .. }
        ]
    )
}

/// Returns true if the last token is the opening brace of `gold`.
fn awaits_verbatim(tokens: &[Token]) -> bool {
    let [before @ .., Token { text: "{", .. }] = tokens else {
        return false;
    };
    let mut words = before
        .iter()
        .rev()
        .skip_while(|token| matches!(token.kind, Kind::Text(_)) || token.text == ",");
    words.next().is_some_and(|word| word.text == "gold")
        && words
            .next()
            .is_none_or(|earlier| !matches!(earlier.text, "check" | "invariant"))
}

/// Takes everything up to the first `}` that is outside quotes and comments.
fn verbatim(input: &str) -> IResult<&str, Lexed> {
    let quoted = recognize((
        char('`'),
        take_till(|symbol| "`\r\n".contains(symbol)),
        opt(char('`')),
    ));
    many0_count(alt((
        quoted,
        comment,
        recognize(preceded(peek(char('"')), text)),
        recognize(none_of("}")),
    )))
    .map(|_| Ok(Kind::Verbatim))
    .parse(input)
}

/// Returns the length of the text up to and including its first `}` outside quotes and comments.
pub(crate) fn through_closing_brace(source: &str) -> Option<usize> {
    (verbatim, char('}'))
        .parse(source)
        .ok()
        .map(|(rest, _)| source.len() - rest.len())
}

fn declared_unit(input: &str) -> IResult<&str, Lexed> {
    let unit = |text: &str| {
        text.parse()
            .map(|unit| Kind::Unit(Box::new(unit)))
            .map_err(|message| (message, ABOUT_UNITS))
    };
    alt((
        take_while1(|symbol: char| !symbol.is_whitespace() && !"=#}".contains(symbol)).map(unit),
        token,
    ))
    .parse(input)
}

/// Lexes what follows `signal`. That word is not reserved, so `signal * 2` is still a product.
fn pattern_or_token(input: &str) -> IResult<&str, Lexed> {
    let bare = take_while1(|symbol: char| !symbol.is_whitespace() && !"`#=(){}".contains(symbol));
    let parts = many1(alt((
        quoted.map(|text| (text, false)),
        bare.map(|text: &str| (text.to_owned(), text.contains('*'))),
    )));
    let next_word = preceded(blank, take_while(is_word_part));
    let pattern = map_opt((parts, peek(next_word)), |(parts, word)| {
        let is_pattern = parts.iter().any(|(_, has_a_star)| *has_a_star)
            && ["in", "max_age", "keep_last"].contains(&word);
        is_pattern.then(|| {
            Ok(Kind::Pattern(
                parts.into_iter().map(|(text, _)| text).collect(),
            ))
        })
    });
    alt((pattern, token)).parse(input)
}

/// Lexes a part of a name that is in backticks.
fn quoted(input: &str) -> IResult<&str, String> {
    delimited(
        char('`'),
        many0(alt((none_of("`\r\n"), tag("``").map(|_| '`')))),
        char('`'),
    )
    .map(String::from_iter)
    .parse(input)
}

/// Skips white space and comments.
fn blank(input: &str) -> IResult<&str, &str> {
    recognize(many0_count(alt((
        take_while1(char::is_whitespace),
        comment,
    ))))
    .parse(input)
}

fn comment(input: &str) -> IResult<&str, &str> {
    preceded(
        char('#'),
        take_till(|symbol| symbol == '\n' || symbol == '\r'),
    )
    .parse(input)
}

fn token(input: &str) -> IResult<&str, Lexed> {
    let event = preceded(char('@'), name).map(|name| Ok(Kind::Event(name)));
    alt((number, word, event, text, symbol)).parse(input)
}

fn is_word_part(symbol: char) -> bool {
    symbol.is_alphanumeric() || symbol == '_'
}

fn word(input: &str) -> IResult<&str, Lexed> {
    let (after, first) = take_while(is_word_part)(input)?;
    if RESERVED.contains(&first) && !after.starts_with('.') {
        return Ok((after, Ok(Kind::Reserved)));
    }
    name.map(|name| Ok(Kind::Name(name))).parse(input)
}

pub(super) fn name(input: &str) -> IResult<&str, Name> {
    let plain = || {
        recognize((
            satisfy(|symbol| symbol.is_alphabetic() || symbol == '_'),
            take_while(is_word_part),
        ))
    };
    let member = preceded(
        char('.'),
        alt((quoted, take_while1(is_word_part).map(String::from))),
    )
    .map(|part| format!(".{part}"));
    let element =
        recognize(delimited(char('['), alt((digit1, plain())), char(']'))).map(String::from);
    let (rest, (text, parts)) = (
        alt((quoted, plain().map(String::from))),
        many0(alt((member, element))),
    )
        .parse(input)?;

    let mut name = Name {
        head: text.len(),
        text,
        index_names: Vec::new(),
        span: Span::default(),
    };
    for part in parts {
        if part
            .strip_prefix('[')
            .is_some_and(|index| !index.starts_with(|first: char| first.is_ascii_digit()))
        {
            name.index_names
                .push(name.text.len() + 1..name.text.len() + part.len() - 1);
        }
        name.text += &part;
    }
    Ok((rest, name))
}

fn number(input: &str) -> IResult<&str, Lexed> {
    let digits = || recognize((digit1, many0_count((char('_'), digit1))));
    let mantissa = alt((
        recognize((digits(), opt((char('.'), opt(digits()))))),
        recognize((char('.'), digits())),
    ));
    let decimal = recognize((mantissa, opt((one_of("eE"), opt(one_of("+-")), digit1))));
    let hexadecimal =
        preceded(tag_no_case("0x"), hex_digit1).map(|digits| {
            match u64::from_str_radix(digits, 16) {
                Ok(integer) => Ok(Kind::Number(Value::from_integer(integer.into()))),
                Err(_) => Err((
                    "this number needs more than 64 bits".to_owned(),
                    "use at most 16 hexadecimal digits",
                )),
            }
        });
    alt((
        hexadecimal,
        compound_duration,
        (decimal, unit).map(|(digits, unit)| quantity(digits, unit)),
    ))
    .parse(input)
}

/// Lexes a duration in several units, such as `1h30min`.
fn compound_duration(input: &str) -> IResult<&str, Lexed> {
    let digits = recognize((digit1, opt((char('.'), digit1))));
    let part = map_opt(
        (digits, take_while1(char::is_alphabetic)),
        |(digits, unit)| match quantity(digits, unit) {
            Ok(Kind::Duration(duration)) => Some(duration),
            _ => None,
        },
    );
    let parts = verify(many1(part), |parts: &[Time]| parts.len() > 1);
    terminated(parts, not(satisfy(is_word_part)))
        .map(|parts| duration(Some(parts.into_iter().fold(0, Time::saturating_add))))
        .parse(input)
}

/// Takes the unit that touches a number, which may be empty. A `%` is the remainder operator if an
/// operand follows it.
fn unit(input: &str) -> IResult<&str, &str> {
    let is_percent = input.strip_prefix('%').is_some_and(|rest| {
        !rest.starts_with(|next| is_word_part(next) || "-`".contains(next))
            && !rest
                .trim_start_matches(' ')
                .starts_with(|next: char| next.is_ascii_digit() || next == '(')
    });
    if is_percent || input.starts_with("%/") {
        return recognize((char('%'), opt((char('/'), take_while(is_word_part))))).parse(input);
    }
    let factor = || {
        (
            take_while1(|symbol| is_word_part(symbol) || symbol == '°'),
            opt((char('^'), opt(char('-')), digit1)),
        )
    };
    recognize(opt((factor(), many0_count((one_of("*/"), opt(factor())))))).parse(input)
}

/// Makes a number, a duration or a quantity of some digits and their unit.
fn quantity(digits: &str, unit: &str) -> Lexed {
    let digits = digits.replace('_', "");
    let number = parse_number(digits.as_bytes()).unwrap_or(Value::UNKNOWN);
    if unit.is_empty() {
        return Ok(Kind::Number(number));
    }
    let Some(unit) = TimeUnit::from_symbol(&unit.replace(['µ', 'μ'], "u")) else {
        let remedy = if unit.parse::<TimeUnit>().is_ok() {
            "durations take ns, us, ms, s, min, h or d"
        } else {
            ABOUT_UNITS
        };
        let parsed = unit
            .parse()
            .map_err(|_| (format!("`{unit}` is not a unit"), remedy))?;
        return Ok(Kind::Quantity(number, Box::new(parsed)));
    };
    duration(parse_decimal_time(digits.as_bytes(), unit))
}

/// Makes a duration of a number of nanoseconds, which is `None` if it has overflowed.
fn duration(nanoseconds: Option<Time>) -> Lexed {
    let duration = nanoseconds.filter(|&duration| duration <= MAX_DURATION);
    duration.map(Kind::Duration).ok_or_else(|| {
        (
            "this duration is longer than 20000d".to_owned(),
            "for no limit, write `inf`",
        )
    })
}

fn text(input: &str) -> IResult<&str, Lexed> {
    // Any other backslash stays, so that a Windows path reads as it looks.
    let escape = preceded(char('\\'), one_of("\"\\nt")).map(|symbol| match symbol {
        'n' => '\n',
        't' => '\t',
        other => other,
    });
    let quoted = (
        char('"'),
        many0(alt((escape, none_of("\"\r\n")))),
        opt(char('"')),
    )
        .map(|(_, symbols, closed)| match closed {
            Some(_) => Ok(Kind::Text(String::from_iter(symbols))),
            None => Err((
                "this text has no closing quote".to_owned(),
                "end it with \" on the same line",
            )),
        });
    let misquoted = (
        one_of("'“‘„"),
        take_till(|symbol| "'\"”’“\r\n".contains(symbol)),
        one_of("'\"”’“"),
    )
        .map(|_| {
            Err((
                "these quotes do not make text".to_owned(),
                "use straight double quotes, as in \"text\"",
            ))
        });
    let unclosed = (char('`'), take_till(|symbol| symbol == '\n')).map(|_| {
        Err((
            "this name has no closing backtick".to_owned(),
            "end it with ` on the same line",
        ))
    });
    alt((quoted, misquoted, unclosed)).parse(input)
}

/// Lexes an operator or a bracket, and reports any other character.
fn symbol(input: &str) -> IResult<&str, Lexed> {
    if let Some(&(foreign, remedy)) = FOREIGN
        .iter()
        .find(|(foreign, _)| input.starts_with(foreign))
    {
        let length = if foreign == "//" {
            input.find('\n').unwrap_or(input.len())
        } else {
            foreign.len()
        };
        return Ok((
            &input[length..],
            Err((format!("`{foreign}` is not part of the language"), remedy)),
        ));
    }
    if let Some(symbol) = SYMBOLS.iter().find(|symbol| input.starts_with(**symbol)) {
        return Ok((&input[symbol.len()..], Ok(Kind::Symbol)));
    }
    let stray = |symbol: char| {
        let remedy = match symbol {
            '!' | '~' => "write `not`",
            '&' => "write `and`; to test a mask, write `bits(x, lowest, count)`",
            '|' => "write `or`",
            '^' => "write `pow(x, n)`",
            '@' => "put the event's name right after it, as in @Command or @`my event`",
            _ => "remove it, or put backticks around the whole name that it belongs to",
        };
        Err((
            format!("`{}` is not part of the language", symbol.escape_debug()),
            remedy,
        ))
    };
    anychar.map(stray).parse(input)
}
