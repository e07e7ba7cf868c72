//! What went wrong in an input, where, and what to do about it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An error in an input. The same type describes a loss, a note and a doubt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
#[serde(default)]
pub struct InputError {
    /// The input's name. Decoders do not know it, so their reader fills it in.
    pub input: String,
    pub line: Option<u64>,
    /// A time before which no record is affected.
    pub after: Option<super::time::Time>,
    pub message: String,
    pub remedy: String,
    /// The checks that cannot pass because of this note. A note that has a concern is a *doubt*.
    pub concern: Option<Box<DoubtScope>>,
}

/// What a doubt about a log bears on. Converted logs carry it, so its variants keep their names.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DoubtScope {
    /// Every check.
    Everything,
    /// The checks that measure time.
    Durations,
    /// The checks that read this signal.
    Signal(String),
    /// The checks that read this signal, and also the comparisons of it with a gold standard.
    Values(String),
    /// The checks that read this event or its fields.
    Records(String),
    /// The checks that read a field of this event.
    Fields(String),
    /// The checks that measure time and read this event or its fields.
    Times(String),
    /// The checks that read this event, as opposed to the signals that are its fields.
    Occurrences(String),
}

impl InputError {
    pub fn new(message: impl Into<String>, remedy: impl Into<String>) -> InputError {
        InputError {
            message: message.into(),
            remedy: remedy.into(),
            ..InputError::default()
        }
    }

    /// Returns a note that a record of this time is at this line, which spells the time so.
    pub(crate) fn locating(time: super::time::Time, written: &[u8], line: u64) -> InputError {
        let note = InputError::new(String::from_utf8_lossy(written), "");
        note.at_line(line).after(Some(time))
    }

    /// Returns the time of the record, if this note only says where a record is. Its message is
    /// then the time as the log writes it.
    pub fn located_time(&self) -> Option<super::time::Time> {
        self.after
    }

    /// Turns a note into a doubt.
    pub(crate) fn concerning(self, concern: DoubtScope) -> InputError {
        InputError {
            concern: Some(concern.into()),
            ..self
        }
    }

    pub fn no_records() -> InputError {
        InputError::new(
            "there are no records",
            "check that this is the right file, and its format",
        )
    }

    /// Returns the doubt that a column of remarks that happens to be called `event` has taken a
    /// row's samples away from the plain signals.
    pub(crate) fn renamed_by_event(event: &str, field: &str) -> InputError {
        let message = format!(
            "a row names the event `{event}`, so its `{field}` is a sample of \
             `{event}.{field}`, not of `{field}`"
        );
        let remedy = "if the rows are not events, use --event-column none; if they are, give that \
             option the column's name";
        InputError::new(message, remedy).concerning(DoubtScope::Signal(field.to_owned()))
    }

    /// Converts an error of `serde_json`, and keeps its position.
    pub fn of_json(error: &serde_json::Error, remedy: &str) -> InputError {
        let message = error.to_string();
        let message = message
            .rsplit_once(" at line ")
            .map_or(&*message, |(message, _)| message);
        let remedy = if error.is_eof() {
            "the file is cut short; restore it"
        } else {
            remedy
        };
        InputError::new(format!("at column {}, {message}", error.column()), remedy)
            .at_line(error.line() as u64)
    }

    pub fn at_line(self, line: u64) -> InputError {
        InputError {
            line: Some(line),
            ..self
        }
    }

    /// Sets the time before which no record is affected.
    pub(crate) fn after(self, time: Option<super::time::Time>) -> InputError {
        InputError {
            after: time,
            ..self
        }
    }

    pub(crate) fn at_byte(self, offset: u64) -> InputError {
        InputError {
            message: format!("at byte {offset}, {}", self.message),
            ..self
        }
    }

    /// Sets the line, unless the error already has one.
    pub(crate) fn or_at_line(self, line: u64) -> InputError {
        InputError {
            line: self.line.or(Some(line)),
            ..self
        }
    }

    pub fn in_input(self, input: &str) -> InputError {
        InputError {
            input: input.to_owned(),
            ..self
        }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(out, "{}, line {line}: {}", self.input, self.message)?,
            None => write!(out, "{}: {}", self.input, self.message)?,
        }
        if self.remedy.is_empty() {
            Ok(())
        } else {
            write!(out, "; {}", self.remedy)
        }
    }
}

/// Returns a piece of the input in backticks, short enough to quote in a message.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    const LONGEST: usize = 40;
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST)]);
    format!(
        "`{}{}`",
        text.replace(char::is_control, " "),
        if bytes.len() > LONGEST { "…" } else { "" }
    )
}

/// Returns a name from the input as it would be typed in a shell.
pub(crate) fn as_argument(name: &str) -> String {
    let is_plain = |symbol: char| symbol.is_alphanumeric() || "_.,".contains(symbol);
    if name.chars().all(is_plain) && !name.is_empty() {
        name.to_owned()
    } else {
        format!("'{}'", name.replace('\'', r"'\''"))
    }
}

/// Returns the line, counted from 1, that has the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text[..offset]
        .replace("\r\n", "\n")
        .matches(['\n', '\r'])
        .count()
}
