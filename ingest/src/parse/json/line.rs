//! Checks one line of JSON, and lists where its values are without converting them.

use std::borrow::Cow;

use super::paths::{GAP, LOG, PathId, Paths, ROOT};
use crate::model::{Column, InputError, Value};
use crate::parse::number::{parse_plain, parse_reading};

const MAX_DEPTH: u32 = 64;
/// Elements up to this one are listed even when unwanted, so that a misspelt name can be matched
/// with them.
pub(crate) const LISTED_ELEMENTS: usize = 15;

/// The type of a value. `EscapedText` is text with a backslash in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Number,
    Text,
    EscapedText,
    True,
    False,
}

/// A value other than `null`. Its bytes leave out the quotes.
#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub path: PathId,
    pub kind: Kind,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

/// Why a line could not be parsed.
pub(crate) enum SyntaxError {
    /// The line is not valid JSON, and is lost.
    Syntax { at: usize, expected: &'static str },
    /// The line exceeds a limit, which ends the reading of a file.
    Limit(Box<InputError>),
}

impl From<InputError> for SyntaxError {
    fn from(problem: InputError) -> SyntaxError {
        SyntaxError::Limit(Box::new(problem))
    }
}

impl Leaf {
    #[inline(always)]
    pub fn bytes<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        &line[self.start as usize..self.end as usize]
    }

    /// Returns the value's text, with its escapes resolved.
    pub fn text(self, line: &[u8]) -> Cow<'_, str> {
        let raw = String::from_utf8_lossy(self.bytes(line));
        if self.kind != Kind::EscapedText {
            return raw;
        }
        // Half a surrogate pair is valid JSON but no character, so such text stays as it was
        // written.
        serde_json::from_str(&format!("\"{raw}\"")).map_or(raw, Cow::Owned)
    }

    #[inline(always)]
    pub fn push(&self, line: &[u8], row: u32, column: &mut Column) {
        match self.kind {
            Kind::Number if let Some(number) = parse_plain(self.bytes(line)) => {
                column.push_number(row, number)
            }
            _ => column.push(row, self.value(line)),
        }
    }

    pub fn value(&self, line: &[u8]) -> Value {
        match self.kind {
            Kind::Number => parse_reading(self.bytes(line)).unwrap_or(Value::UNKNOWN),
            Kind::Text => Value::text(self.bytes(line)),
            Kind::EscapedText => Value::Text(self.text(line).into()),
            Kind::True | Kind::False => Value::Bool(self.kind == Kind::True),
        }
    }
}

/// A recursive-descent parser for one line. Each method takes the offset at which its part starts,
/// and returns the offset after it.
pub(crate) struct LineParser<'a> {
    /// The bytes from the line's start, which may run on past its end.
    pub bytes: &'a [u8],
    pub paths: &'a mut Paths,
    pub leaves: &'a mut Vec<Leaf>,
    /// The index of an array's last element that is listed. Later ones are only checked.
    pub last_element: usize,
}

impl LineParser<'_> {
    /// Reads up to the line break or the end of the bytes. A blank line gives `None`.
    #[inline(always)]
    pub fn line(&mut self) -> Result<Option<usize>, SyntaxError> {
        self.leaves.clear();
        self.paths.containers.clear();
        self.paths.null_elements.clear();
        let start = self.skip_space(0);
        match self.bytes.get(start) {
            None | Some(b'\n') => return Ok(None),
            Some(b'{') => {}
            Some(_) => {
                return Err(SyntaxError::Syntax {
                    at: start,
                    expected: "`{`",
                });
            }
        }
        let end = self.object(start + 1, Some(ROOT), 1)?;
        let end = self.skip_space(end);
        match self.bytes.get(end) {
            None | Some(b'\n') => Ok(Some(end)),
            Some(_) => Err(SyntaxError::Syntax {
                at: end,
                expected: "the end of the line",
            }),
        }
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(b'\n')
    }

    #[inline(always)]
    fn skip_space(&self, mut at: usize) -> usize {
        while self.byte(at) <= b' ' && matches!(self.byte(at), b' ' | b'\t' | b'\r') {
            at += 1;
        }
        at
    }

    fn object(
        &mut self,
        at: usize,
        path: Option<PathId>,
        depth: u32,
    ) -> Result<usize, SyntaxError> {
        let mut at = self.skip_space(at);
        let mut key = None;
        if self.byte(at) == b'}' {
            return Ok(at + 1);
        }
        loop {
            (key, at) =
                match path.and_then(|object| self.paths.predict(object, key, &self.bytes[at..])) {
                    Some((predicted, length)) => (Some(predicted), at + length),
                    None => self.key(at, path, key)?,
                };
            at = self.value(self.skip_space(at), key, depth)?;
            at = self.skip_space(at);
            match self.byte(at) {
                b',' => at = self.skip_space(at + 1),
                b'}' => return Ok(at + 1),
                _ => {
                    return Err(SyntaxError::Syntax {
                        at,
                        expected: "`,` or `}`",
                    });
                }
            }
        }
    }

    /// Reads a key that was not predicted, with its colon. Also returns its path, if the object has
    /// one.
    #[inline(never)]
    fn key(
        &mut self,
        at: usize,
        object: Option<PathId>,
        previous: Option<PathId>,
    ) -> Result<(Option<PathId>, usize), SyntaxError> {
        if self.byte(at) != b'"' {
            return Err(SyntaxError::Syntax {
                at,
                expected: "a key in double quotes",
            });
        }
        let (kind, end) = self.string(at + 1)?;
        let colon = self.skip_space(end + 1);
        if self.byte(colon) != b':' {
            return Err(SyntaxError::Syntax {
                at: colon,
                expected: "`:`",
            });
        }
        let text = Leaf {
            path: ROOT,
            kind,
            start: at as u32 + 1,
            end: end as u32,
        }
        .text(self.bytes);
        let key = object
            .map(|object| {
                self.paths
                    .learn(object, previous, &text, &self.bytes[at..=colon])
            })
            .transpose()?;
        Ok((key, colon + 1))
    }

    /// Reads an array. Also returns its length.
    fn array(
        &mut self,
        at: usize,
        path: Option<PathId>,
        depth: u32,
    ) -> Result<(usize, usize), SyntaxError> {
        let mut at = self.skip_space(at);
        let mut index = 0;
        if self.byte(at) == b']' {
            return Ok((at + 1, 0));
        }
        let is_listed = path.is_some_and(|array| self.paths.is_listed(array));
        loop {
            let element = path
                .filter(|_| is_listed || index <= self.last_element)
                .map(|array| self.paths.element(array, index))
                .transpose()?;
            if self.bytes[at..].starts_with(b"null")
                && let Some(element) = element
            {
                self.paths.null_elements.push(element);
            }
            at = self.value(at, element, depth)?;
            at = self.skip_space(at);
            match self.byte(at) {
                b',' => {
                    at = self.skip_space(at + 1);
                    index += 1;
                }
                b']' => return Ok((at + 1, index + 1)),
                _ => {
                    return Err(SyntaxError::Syntax {
                        at,
                        expected: "`,` or `]`",
                    });
                }
            }
        }
    }

    #[inline(always)]
    fn value(&mut self, at: usize, path: Option<PathId>, depth: u32) -> Result<usize, SyntaxError> {
        let (kind, start, end, next) = match self.byte(at) {
            b'"' => self
                .string(at + 1)
                .map(|(kind, end)| (kind, at + 1, end, end + 1))?,
            b'{' | b'[' => return self.container(at, path, depth + 1),
            _ => match number_end(self.bytes, at) {
                Some(end) => (Kind::Number, at, end, end),
                None => match self.word(at)? {
                    (Some(kind), end) => (kind, at, end, end),
                    (None, end) => return Ok(end),
                },
            },
        };
        if let Some(path) = path {
            self.leaves.push(Leaf {
                path,
                kind,
                start: start as u32,
                end: end as u32,
            });
        }
        Ok(next)
    }

    fn container(
        &mut self,
        at: usize,
        path: Option<PathId>,
        depth: u32,
    ) -> Result<usize, SyntaxError> {
        if depth > MAX_DEPTH {
            return Err(InputError::new(
                format!("values are nested more than {MAX_DEPTH} deep"),
                "flatten the record",
            )
            .into());
        }
        let inside = path.filter(|&path| path != LOG);
        let (end, length) = match self.byte(at) {
            b'{' => (self.object(at + 1, inside, depth)?, None),
            _ => self
                .array(at + 1, inside, depth)
                .map(|(end, length)| (end, Some(length)))?,
        };
        match path {
            // Even an empty object makes the record a gap, and a description is read whole.
            Some(path @ (GAP | LOG)) => self.leaves.push(Leaf {
                path,
                kind: Kind::Text,
                start: at as u32,
                end: end as u32,
            }),
            Some(path) => self.paths.add_container(path, length),
            None => {}
        }
        Ok(end)
    }

    /// Returns the offset of the closing quote.
    #[inline(always)]
    fn string(&self, mut at: usize) -> Result<(Kind, usize), SyntaxError> {
        let mut kind = Kind::Text;
        loop {
            match self.byte(at) {
                b'"' => return Ok((kind, at)),
                b'\n' | 0 => {
                    return Err(SyntaxError::Syntax {
                        at,
                        expected: "a closing quote",
                    });
                }
                b'\\' if b"\"\\/bfnrtu".contains(&self.byte(at + 1)) => {
                    kind = Kind::EscapedText;
                    at += 2;
                }
                b'\\' => {
                    return Err(SyntaxError::Syntax {
                        at: at + 1,
                        expected: "an escape such as `\\\\` or `\\n`",
                    });
                }
                _ => at += 1,
            }
        }
    }

    /// Reads `true`, `false` or `null`, or a word that Python or C writes for a float. `null` has
    /// no type.
    fn word(&self, at: usize) -> Result<(Option<Kind>, usize), SyntaxError> {
        let words = [
            ("true", Some(Kind::True)),
            ("false", Some(Kind::False)),
            ("null", None),
        ]
        .into_iter();
        let floats = [
            "NaN",
            "Infinity",
            "-Infinity",
            "-nan(ind)",
            "nan(ind)",
            "nan(snan)",
            "nan",
            "-nan",
            "inf",
            "-inf",
        ]
        .map(|word| (word, Some(Kind::Number)));
        let found = words
            .chain(floats)
            .find(|(word, _)| self.bytes[at..].starts_with(word.as_bytes()));
        found
            .map(|(word, kind)| (kind, at + word.len()))
            .ok_or(SyntaxError::Syntax {
                at,
                expected: "a value",
            })
    }
}

/// Returns the offset after the JSON number that starts at `at`, if one does.
#[inline(always)]
pub(crate) fn number_end(bytes: &[u8], at: usize) -> Option<usize> {
    let byte = |at: usize| bytes.get(at).copied().unwrap_or(b'\n');
    let digits = |start: usize| {
        (start..)
            .find(|&at| !byte(at).is_ascii_digit())
            .filter(|&end| end > start)
    };
    let mut at = digits(at + usize::from(byte(at) == b'-'))?;
    if byte(at) == b'.' {
        at = digits(at + 1)?;
    }
    if byte(at) | 0x20 == b'e' {
        at = digits(at + 1 + usize::from(matches!(byte(at + 1), b'+' | b'-')))?;
    }
    Some(at)
}
