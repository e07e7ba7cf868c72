//! Reads the statements that define a message (`BO_`) and a signal (`SG_`).

use std::ops::RangeInclusive;

use super::lexer::{Cursor, Token};
use super::units;
use crate::parse::SideFile;
use crate::payload::can::signal::{BitField, Encoding, Signal};

/// A message while its file is being read.
pub(super) struct MessageDraft {
    /// The id with its flags, by which other statements name the message.
    pub written_id: u32,
    pub name: String,
    pub length: usize,
    pub signals: Vec<SignalDraft>,
}

/// A signal while its file is being read.
pub(super) struct SignalDraft {
    pub line: usize,
    pub signal: Signal,
    /// Whether it is marked `M`.
    pub is_multiplexer: bool,
    /// The number in its mark `m3`.
    pub selected_by: Option<u64>,
    /// What `SG_MUL_VAL_` says of it.
    pub extended: Option<ExtendedSelector>,
    /// The labels by their unscaled values, in the file's order.
    pub labels: Vec<(i128, String)>,
}

/// A multiplexer, by its index in the message, and its values that select a signal.
pub(super) struct ExtendedSelector {
    pub multiplexer: usize,
    pub values: Vec<RangeInclusive<u64>>,
}

/// Reads what follows `BO_`.
pub(super) fn message(mut tokens: Cursor) -> Option<MessageDraft> {
    let written_id = message_id(&mut tokens)?;
    let name = name(&mut tokens)?;
    tokens.symbol(':')?;
    let length = tokens.integer::<u16>()?.into();
    is_list_of_nodes(tokens).then_some(MessageDraft {
        written_id,
        name,
        length,
        signals: Vec::new(),
    })
}

/// Takes a message's id. Some tools write one with the top bit set as a negative number.
pub(super) fn message_id(tokens: &mut Cursor) -> Option<u32> {
    let id = tokens.integer::<u32>();
    id.or_else(|| tokens.integer().map(i32::cast_unsigned))
}

/// Takes a name. One with a hyphen in it, which the format forbids, is several tokens.
pub(super) fn name(tokens: &mut Cursor) -> Option<String> {
    let mut name = tokens.word()?.to_owned();
    while let [Token::Symbol('-'), Token::Word(word), rest @ ..] = tokens.0 {
        name.extend(["-", word]);
        tokens.0 = rest;
    }
    Some(name)
}

fn is_list_of_nodes(tokens: Cursor) -> bool {
    let is_in_list = |token: &Token| matches!(token, Token::Word(_) | Token::Symbol(',' | '-'));
    tokens.0.iter().all(is_in_list)
}

/// Reads what follows `SG_`. A signal whose definition cannot be used is kept with the reason, so
/// that a check of it can say why. Returns `None` if it has not even a name.
pub(super) fn signal(file: &SideFile, line: usize, mut tokens: Cursor) -> Option<SignalDraft> {
    let name = name(&mut tokens)?;
    let mut draft = SignalDraft {
        line,
        signal: Signal::new(&name, BitField::new(0, 1, false)),
        is_multiplexer: false,
        selected_by: None,
        extended: None,
        labels: Vec::new(),
    };
    let width = read_mark(&mut draft, &mut tokens)
        .and_then(|()| read_layout(&mut draft.signal, &mut tokens))
        .filter(|_| read_scaling(&mut draft.signal, tokens).is_some());
    match width {
        Some(1..=64) => {}
        Some(width) => draft.signal.refuse(file.error_at(
            line,
            &format!("`{name}` has {width} bits, and only signals of 1 to 64 are read"),
            "define the parts of it that you need as signals",
        )),
        None => draft.signal.refuse(file.error_at(
            line,
            &format!("the definition of `{name}` cannot be read"),
            r#"write it as in `SG_ Speed : 0|16@1+ (0.01,0) [0|250] "km/h" Dash`"#,
        )),
    }
    Some(draft)
}

/// Reads any of the marks `M`, `m3` and `m3M`, and the colon.
fn read_mark(draft: &mut SignalDraft, tokens: &mut Cursor) -> Option<()> {
    match tokens.word() {
        None => {}
        Some("M" | "m") => draft.is_multiplexer = true,
        Some(mark) => {
            draft.is_multiplexer = mark.ends_with('M');
            let value = mark.strip_prefix('m')?.trim_end_matches('M');
            draft.selected_by = Some(value.parse().ok()?);
        }
    }
    tokens.symbol(':')
}

/// Reads `0|16@1+`, and returns the width as it is written.
fn read_layout(signal: &mut Signal, tokens: &mut Cursor) -> Option<u32> {
    let start = tokens.integer()?;
    tokens.symbol('|')?;
    let width: u32 = tokens.integer()?;
    tokens.symbol('@')?;
    let is_big_endian = match tokens.word()? {
        "0" => true,
        "1" => false,
        _ => return None,
    };
    if tokens.symbol('+').is_none() {
        tokens.symbol('-')?;
        signal.encoding = Encoding::Signed;
    }
    signal.field = BitField::new(start, width.clamp(1, 64), is_big_endian);
    Some(width)
}

/// Reads the factor and the offset, and then the range, the unit and the receivers if it has them.
fn read_scaling(signal: &mut Signal, mut tokens: Cursor) -> Option<()> {
    tokens.symbol('(')?;
    signal.factor = tokens.number().filter(|factor| factor.is_finite())?;
    tokens.symbol(',')?;
    signal.offset = tokens.number().filter(|offset| offset.is_finite())?;
    tokens.symbol(')')?;
    if tokens.symbol('[').is_some() {
        let least = tokens.number()?;
        tokens.symbol('|')?;
        let greatest = tokens.number()?;
        tokens.symbol(']')?;
        // With a negative factor, some tools write the limits in the order of the raw values.
        signal.range =
            (least != 0.0 || greatest != 0.0).then_some(least.min(greatest)..=greatest.max(least));
    }
    signal.unit = tokens.text().map(units::respell).unwrap_or_default();
    is_list_of_nodes(tokens).then_some(())
}

/// Reads the pairs of a value and its label in `VAL_` and `VAL_TABLE_`.
pub(super) fn labels(mut tokens: Cursor) -> Option<Vec<(i128, String)>> {
    let mut labels = Vec::new();
    while !tokens.is_empty() {
        labels.push((tokens.integer()?, tokens.text()?));
    }
    Some(labels)
}

/// Reads ranges such as `1-1, 4-7`.
pub(super) fn ranges(mut tokens: Cursor) -> Option<Vec<RangeInclusive<u64>>> {
    let mut ranges = Vec::new();
    while !tokens.is_empty() {
        let first: u64 = tokens.integer()?;
        // A hyphen right before the second number has been taken for its sign.
        let last = match tokens.symbol('-') {
            Some(()) => tokens.integer()?,
            None => tokens.integer::<i128>().filter(|last| *last <= 0)?,
        };
        let last = u64::try_from(last.unsigned_abs()).ok()?;
        ranges.push(first..=Some(last).filter(|last| *last >= first)?);
        tokens.symbol(',');
    }
    Some(ranges).filter(|ranges| !ranges.is_empty())
}
