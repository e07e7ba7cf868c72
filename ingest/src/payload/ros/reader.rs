//! Reads a ROS or DDS message. It is always walked to its end, since a schema that does not fit
//! would otherwise be misread.

use super::schema::{Aggregate, Cases, Extensibility, RosSchema, Shape, Type, WireFormat};
use super::xcdr2::{self, Dialect};
use crate::model::Value;
use crate::parse::bytes::Primitive;
use crate::payload::field_tree::{NodeIndex, ROOT, Visitor};

/// CDR pads to a multiple of four bytes, and not always with zeros.
pub(super) const MAX_PADDING: usize = 3;

/// How many types that take no bytes one message may have. Nothing else bounds the time spent on
/// arrays of them.
const MAX_EMPTY_VALUES: usize = 1 << 16;

/// How one message's values are laid out.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    pub is_big_endian: bool,
    /// Each value is aligned to its size, or to this if it is less.
    pub max_alignment: usize,
    /// The writer's choices, if the message is XCDR2.
    pub dialect: Option<Dialect>,
}

/// One pass over a message. Its methods return `None` if the message does not fit.
pub(super) struct Walk<'a, 'v> {
    pub schema: &'a RosSchema,
    pub data: &'a [u8],
    /// The offset of the next byte in `data`.
    pub at: usize,
    pub encoding: Encoding,
    /// What is left of [`MAX_EMPTY_VALUES`].
    empty_budget: usize,
    /// Whether the dialect's default extensibility has been used.
    pub has_met_unmarked_type: bool,
    /// Whether the dialect's way of writing arrays of enums has been used.
    pub has_met_enum_array: bool,
    pub visitor: &'a mut Visitor<'v>,
}

impl RosSchema {
    /// Shows the message's fields to the visitor. Returns `None` if it does not fit, or uses
    /// something that the visitor has been told is unsupported.
    pub fn read(&self, message: &[u8], wire: WireFormat, visitor: &mut Visitor) -> Option<()> {
        self.walk(message, wire, ROOT, visitor).map(drop)
    }

    /// Walks the message from the node `place`, and returns how many bytes of padding follow it.
    #[inline]
    pub fn walk(
        &self,
        message: &[u8],
        wire: WireFormat,
        place: NodeIndex,
        visitor: &mut Visitor,
    ) -> Option<usize> {
        if wire == WireFormat::Ros1 {
            let encoding = Encoding {
                is_big_endian: false,
                max_alignment: 1,
                dialect: None,
            };
            let spare = Walk::new(self, message, encoding, visitor).message(place)?;
            return spare.is_empty().then_some(0);
        }

        // CDR starts with a header of four bytes, whose second names the representation.
        let [0, representation, _, _, data @ ..] = message else {
            return None;
        };
        let is_big_endian = representation & 1 == 0;
        // The standards for RTPS and for XTypes each have their own numbers for XCDR2.
        let outermost = match representation & !1 {
            0x00 => None,
            0x02 => return visitor.unsupported("is a parameter list of XCDR1 (PL_CDR)"),
            0x06 | 0x10 => Some(Extensibility::Final),
            0x08 | 0x14 => Some(Extensibility::Appendable),
            0x0a | 0x12 => Some(Extensibility::Mutable),
            _ => {
                return visitor
                    .unsupported("has a header that is neither that of CDR nor that of XCDR2");
            }
        };
        let encoding = match outermost {
            None => Encoding {
                is_big_endian,
                max_alignment: 8,
                dialect: None,
            },
            Some(outermost) => xcdr2::find_encoding(self, data, outermost, is_big_endian, visitor)?,
        };
        let spare = Walk::new(self, data, encoding, visitor).message(place)?;
        is_padding(spare).then_some(spare.len())
    }
}

/// Returns true if the bytes after a message are only padding. Some middlewares add more than they
/// need to, but then only zeros.
pub(super) fn is_padding(spare: &[u8]) -> bool {
    spare.len() <= MAX_PADDING || spare.iter().all(|&byte| byte == 0)
}

/// Converts a `wstring`. The usual middlewares write each of its UTF-16 units in four bytes.
fn wide_text(bytes: &[u8], is_big_endian: bool) -> Value {
    let unit = |bytes| {
        let number = Primitive::Unsigned(4).read(bytes, is_big_endian);
        number.to_f64().unwrap_or(0.0) as u16
    };
    let units: Vec<_> = bytes.chunks(4).map(unit).collect();
    Value::Text(compact_str::CompactString::from_utf16_lossy(units))
}

impl<'a, 'v> Walk<'a, 'v> {
    pub fn new(
        schema: &'a RosSchema,
        data: &'a [u8],
        encoding: Encoding,
        visitor: &'a mut Visitor<'v>,
    ) -> Walk<'a, 'v> {
        Walk {
            schema,
            data,
            at: 0,
            encoding,
            empty_budget: MAX_EMPTY_VALUES,
            has_met_unmarked_type: false,
            has_met_enum_array: false,
            visitor,
        }
    }

    /// Reads the whole message, and returns the bytes that are left over.
    pub fn message(&mut self, place: NodeIndex) -> Option<&'a [u8]> {
        self.aggregate(self.schema.structs.len() - 1, place)?;
        self.data.get(self.at..)
    }

    /// Takes `count` values of `size` bytes each, after the padding that aligns them.
    #[inline]
    pub fn take(&mut self, size: usize, count: usize) -> Option<&'a [u8]> {
        if count > 0 {
            let alignment = size.min(self.encoding.max_alignment);
            self.at = (self.at + alignment - 1) & !(alignment - 1);
        }
        let bytes = self.data.get(self.at..)?.get(..size.checked_mul(count)?)?;
        self.at += bytes.len();
        Some(bytes)
    }

    /// Takes an unsigned integer of 32 bits, such as a length.
    #[inline]
    pub fn count(&mut self) -> Option<usize> {
        let bytes = self.take(4, 1)?.try_into().ok()?;
        let count = if self.encoding.is_big_endian {
            u32::from_be_bytes(bytes)
        } else {
            u32::from_le_bytes(bytes)
        };
        Some(count as usize)
    }

    /// Reads the struct or the union with this index, with any header that it has.
    fn aggregate(&mut self, index: usize, place: NodeIndex) -> Option<()> {
        let aggregate = &self.schema.structs[index];
        let start = self.at;
        match self.encoding.dialect {
            Some(dialect) => self.extensible(index, dialect, place)?,
            None if aggregate.extensibility == Some(Extensibility::Mutable) => {
                return self.visitor.unsupported("has a `@mutable` type in XCDR1");
            }
            None => self.members(aggregate, place)?,
        }
        self.charge_if_empty(start)
    }

    /// Reads members that follow each other in the order of the schema.
    #[inline]
    pub fn members(&mut self, aggregate: &Aggregate<usize>, place: NodeIndex) -> Option<()> {
        match &aggregate.shape {
            Shape::Struct => {}
            Shape::Placeholder => return self.skip_placeholder(),
            Shape::Union(cases) => return self.union(aggregate, cases, place),
        }
        for (ordinal, member) in aggregate.members.iter().enumerate() {
            let place = self.visitor.member(place, ordinal, &member.name);
            if member.is_optional && !self.is_present()? {
                self.visitor.absence(place);
            } else {
                self.value(&member.of, place)?;
            }
        }
        Some(())
    }

    /// Skips the byte that stands for an empty struct.
    pub fn skip_placeholder(&mut self) -> Option<()> {
        self.take(1, 1)?;
        Some(())
    }

    /// Reads a discriminator and the member that it selects, and marks the others as absent.
    fn union(&mut self, union: &Aggregate<usize>, cases: &Cases, place: NodeIndex) -> Option<()> {
        let bytes = self.take(cases.discriminator.size(), 1)?;
        let value = cases.discriminator.read(bytes, self.encoding.is_big_endian);
        let label = if let Value::Bool(flag) = value {
            flag.into()
        } else {
            value.to_integer()?
        };
        let chosen = cases.labelled.get(&label).copied().or(cases.default);
        let discriminator = self
            .visitor
            .member(place, union.members.len(), "discriminator");
        self.visitor.value(discriminator, || value);

        if place.is_some() {
            for (ordinal, member) in union.members.iter().enumerate() {
                if chosen != Some(ordinal) {
                    let place = self.visitor.member(place, ordinal, &member.name);
                    self.visitor.absence(place);
                }
            }
        }
        let Some(ordinal) = chosen else {
            return Some(());
        };
        let member = &union.members[ordinal];
        let place = self.visitor.member(place, ordinal, &member.name);
        self.value(&member.of, place)
    }

    /// Counts a value against [`MAX_EMPTY_VALUES`] if no bytes have been taken since `start`.
    #[inline]
    fn charge_if_empty(&mut self, start: usize) -> Option<()> {
        if self.at == start {
            self.empty_budget = self.empty_budget.checked_sub(1)?;
        }
        Some(())
    }

    #[inline]
    pub fn value(&mut self, value_type: &Type<usize>, place: NodeIndex) -> Option<()> {
        let is_big_endian = self.encoding.is_big_endian;
        match value_type {
            Type::Primitive(primitive) | Type::Enum(primitive) => {
                let bytes = self.take(primitive.size(), 1)?;
                self.visitor
                    .value(place, || primitive.read(bytes, is_big_endian));
            }
            Type::Text => {
                let length = self.count()?;
                let bytes = self.take(1, length)?;
                self.visitor.value(place, || {
                    Value::text(bytes.strip_suffix(&[0]).unwrap_or(bytes))
                });
            }
            // Some middlewares count its bytes there, and others its characters.
            Type::WideText if self.encoding.dialect.is_some() => {
                return self.visitor.unsupported("has a `wstring` in XCDR2");
            }
            Type::WideText => {
                let length = self.count()?;
                let bytes = self.take(4, length)?;
                self.visitor
                    .value(place, || wide_text(bytes, is_big_endian));
            }
            Type::Struct(index) => self.aggregate(*index, place)?,
            Type::Array(element, length) => match self.encoding.dialect {
                Some(dialect) => self.collection(element, *length, dialect, place)?,
                None => self.array(element, *length, place)?,
            },
        }
        Some(())
    }

    /// Reads an array, or a sequence if there is no `fixed_length`.
    pub fn array(
        &mut self,
        element: &Type<usize>,
        fixed_length: Option<usize>,
        place: NodeIndex,
    ) -> Option<()> {
        let start = self.at;
        let length = fixed_length.or_else(|| self.count())?;
        if fixed_length.is_none() && place.is_some() {
            self.visitor.length(place, length);
        }

        if let Type::Primitive(primitive) | Type::Enum(primitive) = element {
            let elements = self
                .take(primitive.size(), length)?
                .chunks(primitive.size());
            let visited = elements.take(self.visitor.elements_to_visit(place));
            for (index, bytes) in visited.enumerate() {
                let place = self.visitor.element(place, index);
                self.visitor
                    .value(place, || primitive.read(bytes, self.encoding.is_big_endian));
            }
        } else {
            for index in 0..length {
                let place = self.visitor.element(place, index);
                match element {
                    // An array of several dimensions is one array, so its rows have no headers of
                    // their own.
                    Type::Array(inner, row @ Some(_)) if fixed_length.is_some() => {
                        self.array(inner, *row, place)?
                    }
                    _ => self.value(element, place)?,
                }
            }
        }
        self.charge_if_empty(start)
    }
}
