//! Reads a ROS message. It is always walked to its end, since a schema that does not fit would otherwise be misread.

use super::fields::{Place, ROOT, Visitor};
use super::ros_schema::{RosSchema, Type};
use crate::Value;
use crate::bytes::Primitive;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wire {
    /// Little-endian, with no padding.
    Ros1,
    /// ROS 2's: either byte order, with each value aligned to its size.
    Cdr,
}

struct Walk<'a, 'v> {
    schema: &'a RosSchema,
    data: &'a [u8],
    at: usize,
    wire: Wire,
    is_big_endian: bool,
    /// How many more types that take no bytes may be met. Nothing else bounds the time spent on arrays of them.
    empty_budget: usize,
    visitor: &'a mut Visitor<'v>,
}

impl RosSchema {
    /// `None` if the message does not fit.
    pub fn read(&self, message: &[u8], wire: Wire, visitor: &mut Visitor) -> Option<()> {
        let (data, is_big_endian) = match (wire, message) {
            (Wire::Ros1, data) => (data, false),
            (Wire::Cdr, [0, kind @ (0 | 1), _, _, data @ ..]) => (data, *kind == 0),
            (Wire::Cdr, _) => return None,
        };
        let mut walk = Walk { schema: self, data, at: 0, wire, is_big_endian, empty_budget: 1 << 16, visitor };
        walk.structure(self.structs.len() - 1, ROOT)?;
        // Middleware pads a CDR message, and some versions add more than they need to.
        let rest = &data[walk.at..];
        (rest.is_empty() || (wire == Wire::Cdr && (rest.len() < 8 || rest.iter().all(|&byte| byte == 0)))).then_some(())
    }
}

impl<'a> Walk<'a, '_> {
    #[inline]
    fn take(&mut self, size: usize, count: usize) -> Option<&'a [u8]> {
        if self.wire == Wire::Cdr && count > 0 {
            self.at = (self.at + size - 1) & !(size - 1);
        }
        let bytes = self.data.get(self.at..)?.get(..size.checked_mul(count)?)?;
        self.at += bytes.len();
        Some(bytes)
    }

    #[inline]
    fn count(&mut self) -> Option<usize> {
        let bytes = self.take(4, 1)?.try_into().ok()?;
        Some(if self.is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) } as usize)
    }

    fn structure(&mut self, index: usize, place: Place) -> Option<()> {
        let (fields, start) = (&self.schema.structs[index], self.at);
        if fields.is_empty() && self.wire == Wire::Cdr {
            // DDS has no empty structs, so ROS 2 gives each a byte.
            self.take(1, 1)?;
        }
        for (ordinal, (name, field)) in fields.iter().enumerate() {
            let place = self.visitor.member(place, ordinal, name);
            self.value(field, place)?;
        }
        self.charge_if_empty(start)
    }

    #[inline]
    fn charge_if_empty(&mut self, start: usize) -> Option<()> {
        self.empty_budget = self.empty_budget.checked_sub(usize::from(self.at == start))?;
        Some(())
    }

    #[inline]
    fn value(&mut self, of: &Type<usize>, place: Place) -> Option<()> {
        let is_big_endian = self.is_big_endian;
        match of {
            Type::Primitive(primitive) => {
                let bytes = self.take(primitive.size(), 1)?;
                self.visitor.value(place, || primitive.read(bytes, is_big_endian));
            }
            Type::Text => {
                let bytes = self.count().and_then(|count| self.take(1, count))?;
                self.visitor.value(place, || Value::text(bytes.strip_suffix(&[0]).unwrap_or(bytes)));
            }
            Type::WideText => {
                // The usual middlewares write each UTF-16 unit in four bytes.
                let bytes = self.count().and_then(|count| self.take(4, count))?;
                let unit = |bytes| Primitive::Unsigned(4).read(bytes, is_big_endian).to_f64().unwrap_or(0.0) as u16;
                self.visitor.value(place, || {
                    Value::Text(compact_str::CompactString::from_utf16_lossy(bytes.chunks(4).map(unit).collect::<Vec<_>>()))
                });
            }
            Type::Struct(index) => self.structure(*index, place)?,
            Type::Array(element, length) => self.array(element, *length, place)?,
        }
        Some(())
    }

    fn array(&mut self, element: &Type<usize>, fixed_length: Option<usize>, place: Place) -> Option<()> {
        let (start, length) = (self.at, fixed_length.or_else(|| self.count())?);
        if fixed_length.is_none() {
            self.visitor.length(place, length);
        }
        if let Type::Primitive(primitive) = element {
            let elements = self.take(primitive.size(), length)?.chunks(primitive.size());
            for (index, bytes) in elements.take(self.visitor.elements_to_visit(place)).enumerate() {
                let place = self.visitor.element(place, index);
                self.visitor.value(place, || primitive.read(bytes, self.is_big_endian));
            }
        } else {
            for index in 0..length {
                let place = self.visitor.element(place, index);
                self.value(element, place)?;
            }
        }
        self.charge_if_empty(start)
    }
}
