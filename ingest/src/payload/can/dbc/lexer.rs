//! Cuts a DBC's text into statements.
//!
//! Real files lack semicolons and have stray quotes. So a statement also ends where a line starts
//! with a keyword, and a text that is never closed does not swallow the statements after it.

use std::borrow::Cow;

/// The words that start a statement.
const KEYWORDS: [&str; 35] = [
    "BA_",
    "BA_DEF_",
    "BA_DEF_DEF_",
    "BA_DEF_DEF_REL_",
    "BA_DEF_REL_",
    "BA_DEF_SGTYPE_",
    "BA_REL_",
    "BA_SGTYPE_",
    "BO_",
    "BO_TX_BU_",
    "BS_",
    "BU_",
    "BU_BO_REL_",
    "BU_EV_REL_",
    "BU_SG_REL_",
    "CAT_",
    "CAT_DEF_",
    "CM_",
    "ENVVAR_DATA_",
    "EV_",
    "EV_DATA_",
    "FILTER",
    "NS_",
    "NS_DESC_",
    "SGTYPE_",
    "SGTYPE_VAL_",
    "SG_",
    "SG_MUL_VAL_",
    "SIGTYPE_VALTYPE_",
    "SIG_GROUP_",
    "SIG_TYPE_REF_",
    "SIG_VALTYPE_",
    "VAL_",
    "VAL_TABLE_",
    "VERSION",
];
/// The keywords that also say, within a comment or an attribute, what it is about.
const OBJECT_KEYWORDS: [&str; 4] = ["BO_", "SG_", "BU_", "EV_"];
/// How far to look ahead for what follows a quote or a keyword.
const LOOKAHEAD_BYTES: usize = 256;

/// A piece of a statement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A name, or a number with its sign.
    Word(&'a str),
    /// What is between two quotes.
    Text(&'a str),
    Symbol(char),
}

/// A keyword and what follows it.
#[derive(Debug)]
pub(super) struct Statement<'a> {
    pub line: usize,
    /// The first word, which may be no keyword of the format. It is empty if there is none.
    pub keyword: &'a str,
    pub tokens: Vec<Token<'a>>,
}

pub(super) fn is_keyword(word: &str) -> bool {
    KEYWORDS.binary_search(&word).is_ok()
}

/// Converts a file to text. A line that is not UTF-8 is Windows-1252, as Vector's tools write it.
pub(super) fn decode(bytes: &[u8]) -> String {
    let text = match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, length)) if encoding != encoding_rs::UTF_8 => {
            let (text, _) = encoding.decode_without_bom_handling(&bytes[length..]);
            text.into_owned()
        }
        _ => {
            let decode_line = |line| match str::from_utf8(line) {
                Ok(line) => Cow::Borrowed(line),
                Err(_) => {
                    encoding_rs::WINDOWS_1252
                        .decode_without_bom_handling(line)
                        .0
                }
            };
            let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
            let lines = bytes.split_inclusive(|&byte| byte == b'\n');
            lines.map(decode_line).collect()
        }
    };
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn is_in_word(symbol: char) -> bool {
    symbol.is_alphanumeric() || matches!(symbol, '_' | '.')
}

/// Returns the name or the number that the text starts with, which may be empty.
fn first_word(text: &str) -> &str {
    let is_digit = |symbol: char| symbol.is_ascii_digit() || symbol == '.';
    let is_numeric = text.trim_start_matches(['+', '-']).starts_with(is_digit);
    let mut previous = None;
    let end = text.find(|symbol: char| {
        let may_be_sign = is_numeric && matches!(previous, None | Some('e' | 'E'));
        previous = Some(symbol);
        !(is_in_word(symbol) || (may_be_sign && matches!(symbol, '+' | '-')))
    });
    &text[..end.unwrap_or(text.len())]
}

/// Returns as much of the text's start as a look ahead may see.
fn ahead(text: &str) -> &str {
    &text[..text.floor_char_boundary(LOOKAHEAD_BYTES)]
}

/// Returns true if the text, after any blank lines, is over or goes on with a keyword.
fn is_at_statement(text: &str) -> bool {
    let next = ahead(text).trim_start();
    next.is_empty() || is_keyword(first_word(next))
}

/// Returns true if the quote before `after` is the last of its statement.
fn ends_statement(after: &str, is_escaped: bool) -> bool {
    let after = ahead(after);
    match after.trim_start().strip_prefix(';') {
        // A text may end in a backslash, which then escapes nothing.
        Some(rest) => !is_escaped || is_at_statement(rest),
        None => !is_escaped && is_at_statement(after),
    }
}

/// Returns where the text that `rest` starts in is closed. The error is where it is given up.
fn find_closing_quote(rest: &str, is_comment: bool) -> Result<usize, usize> {
    let is_escaped = |at: usize| rest[..at].ends_with('\\');
    let closes = |at: usize| {
        (!is_comment && !is_escaped(at)) || ends_statement(&rest[at + 1..], is_escaped(at))
    };
    // A comment that is well closed may hold anything, even lines that look like statements.
    if let Some(first) = rest.find('"').filter(|&at| is_comment && closes(at)) {
        return Ok(first);
    }
    for at in memchr::memchr2_iter(b'"', b'\n', rest.as_bytes()) {
        if rest.as_bytes()[at] == b'"' {
            if closes(at) {
                return Ok(at);
            }
        } else if first_word(ahead(&rest[at + 1..]).trim_start()).ends_with('_')
            && is_at_statement(&rest[at..])
        {
            return Err(at);
        }
    }
    Err(rest.len())
}

/// The statements of a text, in order.
pub(super) struct Statements<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Statements<'a> {
    pub fn new(text: &'a str) -> Statements<'a> {
        Statements {
            rest: text,
            line: 1,
        }
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.line += taken.bytes().filter(|&byte| byte == b'\n').count();
        self.rest = rest;
        taken
    }

    /// Passes over spaces and `//` comments.
    fn skip_blanks(&mut self) {
        // Old editors end a file with Ctrl-Z, and files that were joined have a mark in between.
        let is_blank =
            |symbol: char| symbol.is_whitespace() || matches!(symbol, '\u{1a}' | '\u{feff}');
        loop {
            self.advance(self.rest.len() - self.rest.trim_start_matches(is_blank).len());
            if !self.rest.starts_with("//") {
                return;
            }
            self.advance(self.rest.find('\n').unwrap_or(self.rest.len()));
        }
    }

    fn token(&mut self, is_comment: bool) -> Option<Token<'a>> {
        let word = first_word(ahead(self.rest));
        if !word.is_empty() {
            return Some(Token::Word(self.advance(word.len())));
        }
        let symbol = self.rest.chars().next()?;
        self.advance(symbol.len_utf8());
        if symbol != '"' {
            return Some(Token::Symbol(symbol));
        }
        Some(match find_closing_quote(self.rest, is_comment) {
            Ok(end) => Token::Text(&self.advance(end + 1)[..end]),
            Err(end) => {
                self.advance(end);
                Token::Symbol('"')
            }
        })
    }

    /// Returns true if the line that comes next is not a part of this statement.
    fn is_at_next_statement(&self, statement: &Statement) -> bool {
        let line = ahead(self.rest).lines().next().unwrap_or_default();
        let word = first_word(line);
        if is_keyword(word) {
            let awaits_object = matches!(
                (statement.keyword, &statement.tokens[..]),
                ("CM_" | "BA_DEF_", []) | ("BA_", [Token::Text(_)])
            );
            let is_definition = line
                .split('"')
                .next()
                .is_some_and(|start| start.contains(':'));
            return !awaits_object || !OBJECT_KEYWORDS.contains(&word) || is_definition;
        }
        // Only a list of nodes may go on after a line that defines a message or a signal.
        let is_list = || {
            line.chars()
                .all(|symbol| is_in_word(symbol) || symbol == ',' || symbol.is_whitespace())
        };
        let is_whole = match statement.keyword {
            "SG_" => statement
                .tokens
                .iter()
                .any(|token| matches!(token, Token::Text(_))),
            "BO_" => statement.tokens.len() >= 4,
            "VERSION" | "NS_" | "BS_" | "BU_" => !statement.tokens.is_empty(),
            keyword if is_keyword(keyword) => false,
            _ => return true,
        };
        is_whole && !is_list()
    }
}

impl<'a> Iterator for Statements<'a> {
    type Item = Statement<'a>;

    fn next(&mut self) -> Option<Statement<'a>> {
        self.skip_blanks();
        if self.rest.is_empty() {
            return None;
        }
        let mut statement = Statement {
            line: self.line,
            keyword: self.advance(first_word(ahead(self.rest)).len()),
            tokens: Vec::new(),
        };
        loop {
            let line = self.line;
            self.skip_blanks();
            if self.line > line && self.is_at_next_statement(&statement) {
                return Some(statement);
            }
            match self.token(statement.keyword == "CM_") {
                None | Some(Token::Symbol(';')) => return Some(statement),
                Some(token) if statement.tokens.len() < super::MAX_TOKENS => {
                    statement.tokens.push(token);
                }
                // What is left of so long a statement is reported as one that cannot be read.
                Some(_) => statement.keyword = "",
            }
        }
    }
}

/// Takes a statement's tokens one by one. Each method returns `None`, and takes nothing, if the
/// next token is not what it asks for.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a, 'b>(pub &'b [Token<'a>]);

impl<'a> Cursor<'a, '_> {
    fn take<T>(&mut self, convert: impl FnOnce(Token<'a>) -> Option<T>) -> Option<T> {
        let (first, rest) = self.0.split_first()?;
        let converted = convert(*first)?;
        self.0 = rest;
        Some(converted)
    }

    fn take_word<T>(&mut self, convert: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        self.take(|token| match token {
            Token::Word(word) => convert(word),
            _ => None,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn word(&mut self) -> Option<&'a str> {
        self.take_word(Some)
    }

    pub fn symbol(&mut self, symbol: char) -> Option<()> {
        self.take(|token| (token == Token::Symbol(symbol)).then_some(()))
    }

    pub fn text(&mut self) -> Option<String> {
        self.take(|token| match token {
            Token::Text(text) => Some(text.trim().replace("\\\"", "\"")),
            _ => None,
        })
    }

    pub fn number(&mut self) -> Option<f64> {
        self.take_word(|word| word.parse().ok().filter(|number: &f64| !number.is_nan()))
    }

    /// Takes a whole number, which may be in hexadecimal or be written as `3.0`.
    pub fn integer<T: TryFrom<i128>>(&mut self) -> Option<T> {
        self.take_word(|word| {
            let whole = match word.strip_prefix("0x").or(word.strip_prefix("0X")) {
                Some(digits) => i128::from_str_radix(digits, 16).ok(),
                None => word.parse().ok().or_else(|| {
                    let number: f64 = word.parse().ok()?;
                    (number.fract() == 0.0).then_some(number as i128)
                }),
            };
            whole?.try_into().ok()
        })
    }
}
