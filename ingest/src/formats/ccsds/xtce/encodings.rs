//! Reads the data encodings.
//!
//! An error here means that a field's size is not known. If only its value cannot be read, the
//! [`Scalar`] has the refusal, and the fields after it are still found.

use super::super::dictionary::{
    Amount, ByteOrder, Charset, ContextCalibrator, Encoding, MAX_PACKET_BITS, NumberEncoding,
    NumberFormat, Refusal, Scalar, Size, TextEncoding, TextEnd,
};
use super::Loader;
use super::xml::{Element, Inherited};

/// The parameter that Yamcs's dictionaries name where a text has no size but its own.
const NO_SIZE: &str = "_yamcs_ignore";

impl<'a> Loader<'a> {
    pub(super) fn encoded_scalar(&mut self, encoding: &Inherited<'a>) -> Result<Scalar, Refusal> {
        let own = encoding.own();
        let (size, decoding) = match own.tag() {
            "IntegerDataEncoding" => {
                let bits = size_attribute(encoding, 8)?;
                (Size::Fixed(bits), integer(encoding, bits))
            }
            "FloatDataEncoding" => {
                let bits = size_attribute(encoding, 32)?;
                (Size::Fixed(bits), float(encoding, bits))
            }
            "StringDataEncoding" => {
                let layout = encoding.child("SizeInBits").or(encoding.child("Variable"));
                let layout = layout.ok_or_else(|| own.lacks("SizeInBits"))?;
                match (self.text_size(layout)?, text(encoding, layout)) {
                    (Size::Delimited(_), Err(refusal)) => return Err(refusal),
                    both => both,
                }
            }
            "BinaryDataEncoding" => {
                let size = encoding
                    .child("SizeInBits")
                    .ok_or_else(|| own.lacks("SizeInBits"))?;
                let size = self.size(size)?;
                if let Some(algorithm) = encoding.child("FromBinaryTransformAlgorithm") {
                    // An algorithm may read any number of bits.
                    return Err(algorithm.unsupported());
                }
                let decoding = match size {
                    Size::Fixed(bits) => number(encoding, NumberFormat::Unsigned, bits),
                    _ => Ok(Encoding::Binary),
                };
                (size, decoding)
            }
            _ => return Err(own.unsupported()),
        };
        if let Some(checksum) = encoding.child("ErrorDetectCorrect") {
            self.note_checksum(checksum);
        }
        let bit_order = encoding.with("bitOrder");
        let decoding = match bit_order.attribute("bitOrder") {
            None | Some("mostSignificantBitFirst") => decoding,
            Some(_) => Err(bit_order.bad_value("bitOrder")),
        };
        Ok(match decoding {
            Ok(decoding) => Scalar::new(decoding, size),
            Err(refusal) => Scalar {
                refusal: Some(refusal),
                ..Scalar::new(Encoding::Binary, size)
            },
        })
    }

    pub(super) fn note_checksum(&mut self, checksum: Element) {
        self.dictionary
            .checksum
            .get_or_insert_with(|| checksum.unsupported());
    }

    pub(super) fn read_calibrators(
        &mut self,
        encoding: &Inherited<'a>,
        scalar: &mut Scalar,
    ) -> Result<(), Refusal> {
        if let Some(default) = encoding.child("DefaultCalibrator") {
            scalar.calibrator = Some(self.calibrator(default)?);
        }
        for item in encoding
            .child("ContextCalibratorList")
            .into_iter()
            .flat_map(Element::children)
        {
            scalar.contexts.push(ContextCalibrator {
                context: self.criteria(item.required_child("ContextMatch")?),
                calibrator: self.calibrator(item.required_child("Calibrator")?)?,
            });
        }
        Ok(())
    }

    pub(super) fn size(&mut self, element: Element<'a>) -> Result<Size, Refusal> {
        match self.amount(element)? {
            Amount::Fixed(bits) => fixed_size(element, bits).map(Size::Fixed),
            amount => Ok(Size::Dynamic(amount)),
        }
    }

    /// `layout` is a text encoding's `SizeInBits` or `Variable`.
    fn text_size(&mut self, layout: Element<'a>) -> Result<Size, Refusal> {
        if let Some(fixed) = layout.child("Fixed") {
            return self.size(fixed);
        }
        let dynamic = layout.child("DynamicValue").filter(|dynamic| {
            let reference = dynamic.child("ParameterInstanceRef");
            reference.and_then(|reference| reference.attribute("parameterRef")) != Some(NO_SIZE)
        });
        if dynamic
            .or(layout.child("DiscreteLookupList"))
            .or(layout.child("FixedValue"))
            .is_some()
        {
            return self.size(layout);
        }
        if layout
            .child("TerminationChar")
            .or(layout.child("LeadingSize"))
            .is_none()
        {
            return Err(layout.lacks("Fixed"));
        }
        Ok(Size::Delimited(
            layout.parsed("maxSizeInBits")?.unwrap_or(MAX_PACKET_BITS),
        ))
    }
}

fn fixed_size(element: Element, bits: i64) -> Result<usize, Refusal> {
    let size = usize::try_from(bits)
        .ok()
        .filter(|&size| size <= MAX_PACKET_BITS);
    size.ok_or_else(|| element.refusal(&format!("no packet has a field of {bits} bits")))
}

fn size_attribute(encoding: &Inherited, default: i64) -> Result<usize, Refusal> {
    let element = encoding.with("sizeInBits");
    fixed_size(element, element.parsed("sizeInBits")?.unwrap_or(default))
}

fn integer(encoding: &Inherited, bits: usize) -> Result<Encoding, Refusal> {
    // XTCE 1.1 misspells the complements, and `signed` is common though no version has it.
    let format = match encoding.attribute("encoding").unwrap_or("unsigned") {
        "unsigned" => NumberFormat::Unsigned,
        "twosComplement" | "twosCompliment" | "signed" => NumberFormat::TwosComplement,
        "onesComplement" | "onesCompliment" => NumberFormat::OnesComplement,
        "signMagnitude" => NumberFormat::SignMagnitude,
        "BCD" => NumberFormat::Decimal(8),
        "packedBCD" => NumberFormat::Decimal(4),
        _ => return Err(encoding.with("encoding").bad_value("encoding")),
    };
    number(encoding, format, bits)
}

fn float(encoding: &Inherited, bits: usize) -> Result<Encoding, Refusal> {
    let (format, sizes): (_, &[usize]) = match encoding.attribute("encoding").unwrap_or("IEEE754") {
        "IEEE754" | "IEEE754_1985" | "IEEE-754" => (NumberFormat::Ieee, &[16, 32, 64]),
        "MILSTD_1750A" | "MIL-1750A" => (NumberFormat::Mil1750a, &[32, 48]),
        _ => return Err(encoding.with("encoding").bad_value("encoding")),
    };
    if !sizes.contains(&bits) {
        return Err(encoding.with("sizeInBits").bad_value("sizeInBits"));
    }
    number(encoding, format, bits)
}

/// Returns binary data for a size that no number has.
fn number(encoding: &Inherited, format: NumberFormat, bits: usize) -> Result<Encoding, Refusal> {
    if !(1..=64).contains(&bits) {
        return Ok(Encoding::Binary);
    }
    let width = bits as u32;
    let order = byte_order(encoding, width)?;
    Ok(Encoding::Number(NumberEncoding {
        format,
        width,
        order,
    }))
}

fn byte_order(encoding: &Inherited, width: u32) -> Result<ByteOrder, Refusal> {
    let list = encoding.child("ByteOrderList");
    let significances: Vec<&str> = match (list, encoding.attribute("byteOrder")) {
        (Some(list), _) => list
            .children()
            .filter_map(|byte| byte.attribute("byteSignificance"))
            .collect(),
        (_, None | Some("mostSignificantByteFirst")) => return Ok(ByteOrder::Big),
        (_, Some("leastSignificantByteFirst")) => return Ok(ByteOrder::Little),
        (_, Some(listed)) => listed.split(',').collect(),
    };
    let significances = significances
        .iter()
        .map(|text| text.trim().parse().unwrap_or(u32::MAX));
    let significances: Vec<u32> = significances.collect();
    let has_each_byte = 8 * significances.len() == width as usize
        && (0..width / 8).all(|byte| significances.contains(&byte));
    match list {
        _ if has_each_byte => Ok(ByteOrder::Listed(significances)),
        Some(list) => Err(list.refusal("the `ByteOrderList` does not have each byte once")),
        None => Err(encoding.with("byteOrder").bad_value("byteOrder")),
    }
}

fn text(encoding: &Inherited, layout: Element) -> Result<Encoding, Refusal> {
    let is_little = encoding.attribute("byteOrder") == Some("leastSignificantByteFirst");
    let charset = match &*encoding
        .attribute("encoding")
        .unwrap_or("UTF-8")
        .to_ascii_uppercase()
    {
        "UTF-8" | "US-ASCII" => Charset::Utf8,
        "ISO-8859-1" | "WINDOWS-1252" => Charset::Latin1,
        "UTF-16" => Charset::Utf16 { is_little },
        "UTF-16LE" => Charset::Utf16 { is_little: true },
        "UTF-16BE" => Charset::Utf16 { is_little: false },
        "UTF-32" => Charset::Utf32 { is_little },
        "UTF-32LE" => Charset::Utf32 { is_little: true },
        "UTF-32BE" => Charset::Utf32 { is_little: false },
        _ => return Err(encoding.with("encoding").bad_value("encoding")),
    };
    let end = if let Some(size) = layout.child("LeadingSize") {
        match size.parsed("sizeInBitsOfSizeTag")?.unwrap_or(16) {
            width @ (8 | 16 | 24 | 32 | 64) => TextEnd::LeadingSize(width),
            _ => return Err(size.bad_value("sizeInBitsOfSizeTag")),
        }
    } else if let Some(terminator) = layout.child("TerminationChar") {
        TextEnd::Terminator(
            terminator_bytes(terminator, charset).ok_or_else(|| terminator.bad_text())?,
        )
    } else {
        TextEnd::Field
    };
    Ok(Encoding::Text(TextEncoding { charset, end }))
}

fn terminator_bytes(terminator: Element, charset: Charset) -> Option<Vec<u8>> {
    let digits = terminator.text().trim_start_matches("0x");
    if digits.bytes().all(|digit| digit == b'0') {
        return Some(vec![0; charset.unit_bytes()]);
    }
    let starts = (0..digits.len()).step_by(2);
    let bytes = starts.map(|start| u8::from_str_radix(digits.get(start..start + 2)?, 16).ok());
    let bytes: Vec<u8> = bytes.collect::<Option<_>>()?;
    (bytes.len() <= 4 && bytes.len().is_multiple_of(charset.unit_bytes())).then_some(bytes)
}
