//! The blocks of MDF 2 and 3, which have 32-bit links and fields at fixed places.

use std::rc::Rc;

use encoding_rs::{Encoding, WINDOWS_1252};

use super::conversion::{Case, Conversion, Outcome};
use super::file::{Chain, MdfFile, damaged};
use super::layout::{
    BlockList, Census, Channel, DataGroup, DataType, EventKind, FileEvent, Group, Layout, Packing,
    Role,
};
use super::{HEADER_ADDRESS, Identification, STALE_COUNTS, text};
use crate::model::time::SECOND;
use crate::model::{InputError, Time};
use crate::parse::damage::cut_short;

/// Where the parameters start in a conversion block.
const PARAMETERS: usize = 46;

/// A block, with its header. Later versions only add fields, so a missing one reads as zero.
struct Block {
    bytes: Vec<u8>,
    is_big_endian: bool,
}

impl Block {
    fn field(&self, offset: usize, count: usize) -> &[u8] {
        self.bytes.get(offset..offset + count).unwrap_or_default()
    }

    fn integer(&self, offset: usize, count: usize) -> u64 {
        let bytes = self.field(offset, count).iter();
        let shift_in = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        if self.is_big_endian {
            bytes.fold(0, shift_in)
        } else {
            bytes.rev().fold(0, shift_in)
        }
    }

    fn u16(&self, offset: usize) -> u16 {
        self.integer(offset, 2) as u16
    }

    fn link(&self, offset: usize) -> u64 {
        self.integer(offset, 4)
    }

    fn float(&self, offset: usize) -> f64 {
        f64::from_bits(self.integer(offset, 8))
    }
}

/// A conversion block.
#[derive(Clone)]
struct Scale {
    conversion: Rc<Conversion>,
    unit: Rc<str>,
    /// The type that the block gives to a string of bytes, if it is a date or a time.
    data_type: Option<DataType>,
}

struct Parser<'a> {
    file: &'a MdfFile,
    is_big_endian: bool,
    has_counts: bool,
    encoding: Option<&'static Encoding>,
    census: Census,
    scales: foldhash::HashMap<u64, Scale>,
    /// Where blocks and records start, which shows where records of an unknown number end.
    starts: Vec<u64>,
}

pub(super) fn read(
    file: &MdfFile,
    identification: &Identification,
    encoding: Option<&'static Encoding>,
) -> Result<Layout, InputError> {
    let first = Block {
        bytes: identification.bytes.clone(),
        is_big_endian: identification.bytes[24..26] != [0, 0],
    };
    if first.u16(26) != 0 {
        let remedy = "export it with IEEE 754 floats";
        return Err(InputError::new(
            "it has VAX floats, which are not read",
            remedy,
        ));
    }
    let mut parser = Parser {
        file,
        is_big_endian: first.is_big_endian,
        has_counts: !identification.is_unfinalised && first.u16(60) & STALE_COUNTS == 0,
        encoding: encoding.or_else(|| text::code_page(first.u16(30))),
        census: Census::default(),
        scales: foldhash::HashMap::default(),
        starts: Vec::new(),
    };
    parser.layout()
}

/// Returns the local time that the header spells as `DD:MM:YYYY` and `HH:MM:SS`.
fn spelt_start(header: &Block) -> Option<Time> {
    let number = |offset, count| -> Option<i16> {
        let digits = std::str::from_utf8(header.field(offset, count)).ok()?;
        digits.trim().parse().ok()
    };
    let [day, month, hour, minute, second] =
        [18, 21, 28, 31, 34].map(|at| Some(number(at, 2)? as i8));
    let local =
        jiff::civil::DateTime::new(number(24, 4)?, month?, day?, hour?, minute?, second?, 0);
    let instant = jiff::tz::Offset::UTC.to_timestamp(local.ok()?).ok()?;
    instant.as_nanosecond().try_into().ok()
}

impl Parser<'_> {
    fn block(&mut self, address: u64, id: &str, least_bytes: u16) -> Result<Block, InputError> {
        self.starts.push(address);
        let header = self.sized_block(address, 4)?;
        if header.field(0, 2) != id.as_bytes() || header.u16(2) < least_bytes {
            return Err(damaged(address, format!("there should be a {id} block")));
        }
        self.sized_block(address, header.u16(2).into())
    }

    fn sized_block(&self, address: u64, size: usize) -> Result<Block, InputError> {
        Ok(Block {
            bytes: self.file.bytes(address, size as u64)?,
            is_big_endian: self.is_big_endian,
        })
    }

    fn name(&self, bytes: &[u8]) -> String {
        text::decode_name(bytes, self.encoding)
    }

    fn text(&mut self, address: u64) -> Result<String, InputError> {
        if address == 0 {
            return Ok(String::new());
        }
        let block = self.block(address, "TX", 4)?;
        Ok(self.name(&block.bytes[4..]))
    }

    fn layout(&mut self) -> Result<Layout, InputError> {
        let header = self.block(HEADER_ADDRESS, "HD", 36)?;
        self.starts.extend([header.link(8), header.link(12)]);
        let mut layout = Layout::default();
        match Time::try_from(header.integer(164, 8)) {
            Ok(local @ 1..) => {
                let hours_ahead = Time::from(header.u16(172) as i16);
                layout.start = local.saturating_sub(hours_ahead * 3600 * SECOND);
            }
            _ => {
                layout.start = spelt_start(&header).unwrap_or(0);
                layout.is_start_local = true;
            }
        }

        let mut data_addresses = Vec::new();
        let mut chain = Chain::default();
        let mut address = header.link(4);
        while chain.continues_at(address)? {
            let block = self.block(address, "DG", 24)?;
            layout.data_groups.push(self.data_group(address, &block)?);
            self.add_triggers(block.link(12), &mut layout)?;
            data_addresses.push(block.link(16));
            address = block.link(4);
        }
        self.starts.extend(&data_addresses);
        self.starts.sort_unstable();
        for (data_group, address) in layout.data_groups.iter_mut().zip(data_addresses) {
            data_group.data = Rc::new(self.records(data_group, address)?);
        }
        Ok(layout)
    }

    /// Finds the extent of a data group's records, which have no block around them.
    fn records(&self, data_group: &DataGroup, address: u64) -> Result<BlockList, InputError> {
        let mut list = BlockList::default();
        if address == 0 {
            return Ok(list);
        }
        let id_bytes = data_group.id_bytes + usize::from(data_group.repeats_id);
        let mut sizes = (data_group.groups.iter())
            .map(|group| Some(group.count? * (group.data_bytes + id_bytes) as u64));
        let stated = sizes.try_fold(0, |sum, size| Some(size?.saturating_add(sum)));
        let next = self.starts.partition_point(|&start| start <= address);
        let next = self.starts.get(next).copied().unwrap_or(u64::MAX);
        let room = next.min(self.file.length).saturating_sub(address);
        let length = stated.map_or(room, |stated| stated.min(room));
        if stated.is_some_and(|stated| stated > room) && next >= self.file.length {
            list.damage = Some(cut_short());
        }
        self.file.charge(length)?;
        list.push(address, length, Packing::Plain);
        Ok(list)
    }

    fn add_triggers(&mut self, address: u64, layout: &mut Layout) -> Result<(), InputError> {
        if address == 0 {
            return Ok(());
        }
        let block = self.block(address, "TR", 10)?;
        let name = self.text(block.link(4))?;
        for index in 0..usize::from(block.u16(8)).min((block.bytes.len() - 10) / 24) {
            self.file.charge(name.len() as u64)?;
            layout.add_event(FileEvent {
                kind: EventKind::Trigger,
                name: name.clone(),
                seconds: Some(block.float(10 + 24 * index)),
                scope: Vec::new(),
            })?;
        }
        Ok(())
    }

    fn data_group(&mut self, address: u64, block: &Block) -> Result<DataGroup, InputError> {
        let id_count = block.u16(22);
        if id_count > 2 {
            return Err(damaged(address, format!("each record has {id_count} ids")));
        }
        let mut data_group = DataGroup {
            address,
            id_bytes: usize::from(id_count > 0),
            repeats_id: id_count == 2,
            ..DataGroup::default()
        };
        let mut chain = Chain::default();
        let mut address = block.link(8);
        while chain.continues_at(address)? {
            let block = self.block(address, "CG", 26)?;
            self.starts.extend([block.link(12), block.link(26)]);
            data_group.groups.push(Group {
                address,
                number: self.census.add_group()?,
                record_id: block.u16(16).into(),
                count: self.has_counts.then(|| block.integer(22, 4)),
                data_bytes: block.u16(20).into(),
                channels: self.channels(block.link(8))?,
                ..Group::default()
            });
            address = block.link(4);
        }
        data_group.validate()?;
        Ok(data_group)
    }

    fn channels(&mut self, mut address: u64) -> Result<Vec<Channel>, InputError> {
        let mut channels = Vec::new();
        let mut chain = Chain::default();
        while chain.continues_at(address)? {
            let block = self.block(address, "CN", 218)?;
            self.census.add_channels(1)?;
            self.starts
                .extend([12, 16, 20, 222].map(|at| block.link(at)));
            // An array is a channel with no bits, which lists others as its elements.
            if block.link(16) == 0 || block.u16(188) > 0 {
                channels.push(self.channel(address, &block)?);
            }
            address = block.link(4);
        }
        Ok(channels)
    }

    fn channel(&mut self, address: u64, block: &Block) -> Result<Channel, InputError> {
        let first_bit = block.u16(186);
        let code = block.u16(190);
        let mut channel = Channel {
            address,
            name: self.text(block.link(218))?,
            byte_offset: usize::from(first_bit / 8) + usize::from(block.u16(226)),
            bit_offset: (first_bit % 8).into(),
            bit_count: block.u16(188).into(),
            is_big_endian: (9..=12).contains(&code) || (code < 9 && self.is_big_endian),
            ..Channel::default()
        };
        if channel.name.is_empty() {
            channel.name = self.name(block.field(26, 32));
        }
        match code {
            0 | 9 | 13 => channel.data_type = DataType::Unsigned,
            1 | 10 | 14 => channel.data_type = DataType::Signed,
            2 | 3 | 11 | 12 | 15 | 16 => channel.data_type = DataType::Float,
            4..=6 => channel.refuse("is a VAX float"),
            7 => channel.data_type = DataType::Text(self.encoding.unwrap_or(WINDOWS_1252)),
            8 => channel.data_type = DataType::Bytes,
            _ => channel.refuse(&format!("has the unknown data type {code}")),
        }
        if block.link(8) != 0 {
            let scale = self.scale(block.link(8))?;
            channel.data_type = scale.data_type.unwrap_or(channel.data_type);
            channel.unit = scale.unit;
            channel.set_conversion(scale.conversion);
        }
        if block.u16(24) == 1 {
            channel.role = Role::TimeMaster;
            if channel.bit_count == 0 {
                let period = block.float(210);
                channel.data_type = DataType::Virtual;
                channel.conversion = Some(Rc::new(Conversion::linear(period, 0.0)));
                if period <= 0.0 {
                    channel.refuse("is virtual, and has no sampling rate");
                }
            }
        }
        Ok(channel)
    }

    fn scale(&mut self, address: u64) -> Result<Scale, InputError> {
        if let Some(scale) = self.scales.get(&address) {
            return Ok(scale.clone());
        }
        let mut block = self.block(address, "CC", PARAMETERS as u16)?;
        let code = block.u16(42);
        let entry_bytes = match code {
            1 | 2 => 16,
            11 => 40,
            12 => 20,
            _ => 0,
        };
        // A long table overflows the block's 16 bits of size.
        let size = PARAMETERS + entry_bytes * usize::from(block.u16(44));
        if size > usize::from(u16::MAX) {
            block = self.sized_block(address, size)?;
        }
        let conversion = if block.bytes.len() < size {
            None
        } else {
            self.conversion(&block)?
        };
        let scale = Scale {
            conversion: Rc::new(conversion.unwrap_or_else(Conversion::incomplete)),
            unit: self.name(block.field(22, 20)).into(),
            data_type: match code {
                132 => Some(DataType::CanOpenDate),
                133 => Some(DataType::CanOpenTime),
                _ => None,
            },
        };
        self.scales.insert(address, scale.clone());
        Ok(scale)
    }

    /// Returns `None` if the block lacks parameters.
    fn conversion(&mut self, block: &Block) -> Result<Option<Conversion>, InputError> {
        let count = usize::from(block.u16(44));
        let offsets = (PARAMETERS..block.bytes.len() - 7).step_by(8);
        let values: Vec<f64> = offsets.map(|offset| block.float(offset)).collect();
        Ok(match block.u16(42) {
            0 => (values.first_chunk()).map(|&[offset, factor]| Conversion::linear(factor, offset)),
            code @ (1 | 2) => Some(Conversion::table(&values[..2 * count], code == 1)),
            6 => values.first_chunk().copied().map(Conversion::Polynomial),
            code @ (7 | 8) => {
                let function = if code == 7 { f64::exp } else { f64::ln };
                (values.first_chunk().copied())
                    .filter(|parameters: &[f64; 7]| parameters[0] == 0.0 || parameters[3] == 0.0)
                    .map(|parameters| Conversion::Transcendental(function, parameters))
            }
            9 => values.first_chunk().copied().map(Conversion::rational),
            10 => Some(Conversion::formula(&self.name(&block.bytes[PARAMETERS..]))),
            11 => {
                let cases = (PARAMETERS..).step_by(40).take(count).map(|offset| Case {
                    lower: block.float(offset),
                    upper: block.float(offset),
                    outcome: Outcome::Label(self.name(block.field(offset + 8, 32)).into()),
                });
                Some(Conversion::cases(
                    cases.collect(),
                    Outcome::Label("".into()),
                ))
            }
            12 if count == 0 => None,
            12 => Some(self.text_ranges(block, count)?),
            132 | 133 | u16::MAX => Some(Conversion::Identity),
            code => Some(Conversion::of_unknown_type(code)),
        })
    }

    /// Reads a table of ranges, whose first entry is the default.
    fn text_ranges(&mut self, block: &Block, count: usize) -> Result<Conversion, InputError> {
        let mut cases = Vec::new();
        for offset in (PARAMETERS..).step_by(20).take(count) {
            let text = self.text(block.link(offset + 16))?;
            // CANape writes a numeric part as a text, such as `LINEAR_CONV "0.5*{X}+0"`.
            let outcome = match text.split('"').nth(1).filter(|part| part.contains("{X}")) {
                Some(part) => {
                    Outcome::Nested(Conversion::formula(&part.replace("{X}", "X")).into())
                }
                None => Outcome::Label(text.into()),
            };
            cases.push(Case {
                lower: block.float(offset),
                upper: block.float(offset + 8),
                outcome,
            });
        }
        let default = cases.remove(0).outcome;
        Ok(Conversion::cases(cases, default))
    }
}
