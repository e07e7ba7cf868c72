//! Conversion blocks.

use std::rc::Rc;

use super::super::conversion::{BitField, Case, Conversion, Outcome};
use super::super::file::damaged;
use super::{Block, Parser};
use crate::model::{InputError, Value};

/// How deep conversions may refer to others.
const MAX_DEPTH: usize = 8;
/// The index of the first link to a text or to another conversion.
const FIRST_REFERENCE: usize = 4;

/// A conversion block.
#[derive(Clone)]
pub(super) struct Scale {
    pub conversion: Rc<Conversion>,
    pub unit: Rc<str>,
    name: Rc<str>,
    /// How deep the conversions that it refers to go.
    height: usize,
}

/// What a table refers to, and what the table takes over from that.
#[derive(Default)]
struct References {
    outcomes: Vec<Outcome>,
    /// The name of each, which is empty for a text.
    names: Vec<Rc<str>>,
    unit: Rc<str>,
    height: usize,
}

impl Parser<'_> {
    pub(super) fn scale(&mut self, address: u64, depth: usize) -> Result<Scale, InputError> {
        let known = self.scales.get(&address);
        if depth + known.map_or(0, |scale| scale.height) > MAX_DEPTH {
            let message = format!("conversions lie more than {MAX_DEPTH} deep");
            return Err(damaged(address, message));
        }
        if let Some(scale) = known {
            return Ok(scale.clone());
        }
        let block = self.block(address, "CC", 8)?;
        let references = self.references(&block, depth)?;
        let own_unit = self.text(block.link(1))?;
        let scale = Scale {
            unit: match own_unit.as_str() {
                "" => references.unit.clone(),
                unit => unit.into(),
            },
            name: self.text(block.link(0))?.into(),
            height: references.height,
            conversion: Rc::new(
                conversion(&block, references).unwrap_or_else(Conversion::incomplete),
            ),
        };
        self.scales.insert(address, scale.clone());
        Ok(scale)
    }

    fn references(&mut self, block: &Block, depth: usize) -> Result<References, InputError> {
        let mut references = References::default();
        let links = block.links.iter().skip(FIRST_REFERENCE);
        for &address in links.take(block.integer(4, 2) as usize) {
            if address == 0 || self.header(address)?.id != *b"CC" {
                (references.outcomes).push(Outcome::Label(self.text(address)?.into()));
                references.names.push(Rc::default());
                continue;
            }
            let scale = self.scale(address, depth + 1)?;
            references.height = references.height.max(scale.height + 1);
            if references.unit.is_empty() {
                references.unit = scale.unit;
            }
            self.file.charge(scale.name.len() as u64)?;
            references.outcomes.push(Outcome::Nested(scale.conversion));
            references.names.push(scale.name);
        }
        Ok(references)
    }
}

/// Returns `None` if the block lacks parameters.
fn conversion(block: &Block, references: References) -> Option<Conversion> {
    let count = block.integer(6, 2) as usize;
    let values: Vec<f64> = block.words(24).take(count).map(f64::from_bits).collect();
    if values.len() < count {
        return None;
    }
    let mut outcomes = references.outcomes;
    Some(match block.integer(0, 1) {
        0 => Conversion::Identity,
        1 => Conversion::linear(*values.get(1)?, values[0]),
        2 => Conversion::rational(*values.first_chunk()?),
        3 => Conversion::formula(text_of(outcomes.first()?)?),
        code @ (4 | 5) => Conversion::table(&values, code == 4),
        6 => {
            let (ranges, default) = values.as_chunks();
            let cases = ranges.iter().map(|&[lower, upper, number]| Case {
                lower,
                upper,
                outcome: Outcome::Number(number),
            });
            Conversion::cases(cases.collect(), Outcome::Number(*default.first()?))
        }
        code @ (7 | 8) => {
            let ranges = values.chunks_exact(if code == 7 { 1 } else { 2 });
            let default = outcomes.split_off(ranges.len().min(outcomes.len())).pop();
            if outcomes.len() < ranges.len() {
                return None;
            }
            let cases = ranges.zip(outcomes).map(|(range, outcome)| Case {
                lower: range[0],
                upper: range[range.len() - 1],
                outcome,
            });
            Conversion::cases(
                cases.collect(),
                default.unwrap_or(Outcome::Label("".into())),
            )
        }
        9 => {
            let entries = (outcomes.iter().zip(&values).rev())
                .map(|(key, &number)| Some((text_of(key)?.into(), Value::Number(number))));
            Conversion::FromText {
                entries: entries.collect::<Option<_>>()?,
                default: Some(Value::Number(*values.get(outcomes.len())?)),
            }
        }
        10 => translation(block, &outcomes)?,
        11 => {
            let parts = values.iter().zip(references.names).zip(outcomes);
            let fields = parts.map(|((mask, name), outcome)| BitField {
                mask: mask.to_bits(),
                name: name.to_string(),
                outcome,
            });
            Conversion::bit_fields(fields.collect())
        }
        code => Conversion::of_unknown_type(code as u16),
    })
}

/// Returns a table from texts to texts. A link to nowhere leaves a text as it is.
fn translation(block: &Block, texts: &[Outcome]) -> Option<Conversion> {
    let result = |index: usize| {
        let text = text_of(texts.get(index)?)?;
        (block.link(FIRST_REFERENCE + index) != 0).then(|| Value::Text(text.into()))
    };
    let entries = (0..texts.len() / 2).rev().map(|entry| {
        let key = text_of(&texts[2 * entry])?;
        let value = result(2 * entry + 1).unwrap_or_else(|| Value::Text(key.into()));
        Some((key.into(), value))
    });
    Some(Conversion::FromText {
        entries: entries.collect::<Option<_>>()?,
        default: result(texts.len() / 2 * 2),
    })
}

fn text_of(outcome: &Outcome) -> Option<&str> {
    match outcome {
        Outcome::Label(text) => Some(text),
        _ => None,
    }
}
