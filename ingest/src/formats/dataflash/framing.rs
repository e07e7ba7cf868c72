//! What the binary and the text form of a log each provide: where a message ends, and what its
//! fields hold.

use super::definitions::{Definitions, TypeIndex};
use super::layout::{Field, Layout};
use crate::model::{InputError, Value};

/// What a stretch of the input holds.
pub(super) enum Frame {
    /// An `FMT` message.
    Definition(Box<Layout>),
    /// Any other message.
    Message(TypeIndex),
    /// A line from before the first definition, which may name the firmware.
    Preamble,
    /// Padding, or a blank line.
    Filler,
    Damage(Damage),
    /// The start of a message, in which the input ends. `is_at_block_end` says that the logger may
    /// have left it so, as it writes whole blocks.
    Cut {
        is_at_block_end: bool,
    },
}

/// Why some bytes are not a message.
#[derive(Clone, Copy)]
pub(super) enum Damage {
    Noise,
    Undefined,
    WrongFieldCount,
}

/// Cuts a log into frames.
pub(super) trait Framing: Default + Send {
    /// Returns the frame at the start of `bytes` and its length, which is never 0, and moves past
    /// it. Returns `None` if more bytes are needed, which is never so at the end.
    fn next(
        &mut self,
        bytes: &[u8],
        at_end: bool,
        definitions: &Definitions,
    ) -> Option<(Frame, usize)>;

    /// Reads a field of the latest frame, which is `message`.
    fn read(&self, message: &[u8], field: Field) -> Value;

    /// Gives an error the position of the latest frame.
    fn locate(&self, error: InputError) -> InputError;
}

/// A message, with what is needed to read it.
pub(super) struct Message<'a, F> {
    pub framing: &'a F,
    pub bytes: &'a [u8],
    pub layout: &'a Layout,
}

impl Damage {
    pub fn loss(self) -> InputError {
        let cause = match self {
            Damage::Noise => "the file is damaged",
            Damage::Undefined => "no `FMT` defines this message's type",
            Damage::WrongFieldCount => "the message does not have the fields that its `FMT` lists",
        };
        InputError::new(
            format!("{cause}; reading resumes at the next sound message"),
            "",
        )
    }
}

impl<F: Framing> Message<'_, F> {
    #[inline]
    pub fn read(&self, field: Field) -> Value {
        self.framing.read(self.bytes, field)
    }

    /// Returns a field's value, if that is a number other than NaN.
    #[inline]
    pub fn read_number(&self, field: Field) -> Option<f64> {
        self.read(field).to_f64().filter(|number| !number.is_nan())
    }

    /// Returns the value of the field with this name, if it is a number other than NaN.
    pub fn number(&self, name: &str) -> Option<f64> {
        self.read_number(self.layout.field(name)?)
    }

    /// Returns the value of the field with this name, if it is text.
    pub fn text(&self, name: &str) -> Option<compact_str::CompactString> {
        match self.read(self.layout.field(name)?) {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }
}
