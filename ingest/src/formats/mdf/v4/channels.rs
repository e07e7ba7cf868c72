//! Channel blocks, with the structures and arrays that they are composed of.

use std::rc::Rc;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::super::file::{Chain, damaged};
use super::super::layout::{Channel, DataType, Length, Role, Validity};
use super::{Block, Parser, events};
use crate::model::{DoubtScope, InputError};

/// How deep structures and arrays may lie in each other.
const MAX_DEPTH: usize = 16;
const MAX_DIMENSIONS: usize = 16;
/// An array with more values in a record is refused.
const MAX_ARRAY_VALUES: u64 = 65_536;

// The links of a channel block.
const NEXT: usize = 0;
const COMPOSITION: usize = 1;
const NAME: usize = 2;
const SOURCE: usize = 3;
const CONVERSION: usize = 4;
const DATA: usize = 5;
const UNIT: usize = 6;

// The flags of a channel block.
const ALL_INVALID: u64 = 1;
const HAS_INVALIDATION_BIT: u64 = 1 << 1;
const IS_CALIBRATION: u64 = 1 << 7;
const IS_EVENT_SIGNAL: u64 = 1 << 13;
const IS_DATA_STREAM: u64 = 1 << 17;

// The flags of an array block.
const HAS_DYNAMIC_SIZE: u64 = 1;
const HAS_INVERSE_LAYOUT: u64 = 1 << 6;

impl Parser<'_> {
    /// Reads a chain of channels, and gives each member and each element as a channel.
    pub(super) fn channels(
        &mut self,
        mut address: u64,
        device: &Rc<str>,
        depth: usize,
    ) -> Result<Vec<Channel>, InputError> {
        let mut channels = Vec::new();
        let mut chain = Chain::default();
        while chain.continues_at(address)? {
            let block = self.block(address, "CN", 20)?;
            let mut channel = self.channel(address, &block)?;
            if channel.device.is_empty() {
                channel.device = device.clone();
            }
            self.set_length(&mut channel, &block)?;
            if matches!(block.integer(2, 1), 15 | 16) {
                channels.extend(complex_parts(&channel));
            } else {
                channels.extend(self.compose(channel, block.link(COMPOSITION), depth)?);
            }
            address = block.link(NEXT);
        }
        Ok(channels)
    }

    fn channel(&mut self, address: u64, block: &Block) -> Result<Channel, InputError> {
        self.census.add_channels(1)?;
        let channel_type = block.integer(0, 1);
        let flags = block.integer(12, 4);
        let mut channel = Channel {
            address,
            name: self.text(block.link(NAME))?,
            device: self.device(block.link(SOURCE))?,
            unit: self.text(block.link(UNIT))?.into(),
            role: match (channel_type, block.integer(1, 1)) {
                (2 | 3, 0 | 1) => Role::TimeMaster,
                (2 | 3, 2) => Role::OtherMaster("an angle"),
                (2 | 3, 3) => Role::OtherMaster("a distance"),
                (2 | 3, 4) => Role::OtherMaster("an index"),
                (2 | 3, _) => Role::OtherMaster("another quantity"),
                _ => Role::Value,
            },
            bit_offset: block.integer(3, 1) as u32,
            byte_offset: block.integer(4, 4) as usize,
            bit_count: block.integer(8, 4) as u32,
            is_parameter: flags & IS_CALIBRATION != 0,
            ..Channel::default()
        };
        if flags & ALL_INVALID != 0 {
            channel.validity = Validity::Never;
        } else if flags & HAS_INVALIDATION_BIT != 0 {
            channel.validity = Validity::UnlessBit(block.integer(16, 4) as usize);
        }
        match channel_type {
            3 | 6 => channel.data_type = DataType::Virtual,
            0..=5 => set_data_type(&mut channel, block.integer(2, 1)),
            7 => channel.refuse("has values of variable length with a size channel (VLSC)"),
            _ => channel.refuse(&format!("has the unknown channel type {channel_type}")),
        }
        if flags & IS_DATA_STREAM != 0 {
            channel.refuse("is part of a data stream");
        }
        if flags & IS_EVENT_SIGNAL != 0 && block.link(DATA) != 0 {
            self.doubt_event_signal(&channel, block.link(DATA))?;
        }
        if block.link(CONVERSION) != 0 {
            let scale = self.scale(block.link(CONVERSION), 0)?;
            if channel.unit.is_empty() {
                channel.unit = scale.unit;
            }
            channel.set_conversion(scale.conversion);
        }
        Ok(channel)
    }

    /// Raises a doubt if a channel's records are events that mark lost data.
    fn doubt_event_signal(&mut self, channel: &Channel, template: u64) -> Result<(), InputError> {
        if events::is_interruption(&self.block(template, "EV", 1)?) {
            let message = format!(
                "interruptions are stored in the event signal `{}`, and are not read as gaps",
                channel.name
            );
            let doubt = InputError::new(message, "export it as MDF 4.1");
            self.doubts.push(doubt.concerning(DoubtScope::Everything));
        }
        Ok(())
    }

    fn set_length(&mut self, channel: &mut Channel, block: &Block) -> Result<(), InputError> {
        let address = block.link(DATA);
        channel.length = match block.integer(0, 1) {
            1 if address != 0 && self.header(address).is_ok_and(|at| at.id == *b"CG") => {
                Length::InGroup(address)
            }
            1 => Length::InBlocks(self.payload_list(address)),
            5 if address != 0 => {
                let block = self.block(address, "CN", 20)?;
                Length::InChannel(Rc::new(self.channel(address, &block)?))
            }
            _ => Length::Fixed,
        };
        Ok(())
    }

    /// Returns the plain channels that a channel consists of.
    fn compose(
        &mut self,
        mut whole: Channel,
        composition: u64,
        depth: usize,
    ) -> Result<Vec<Channel>, InputError> {
        if composition == 0 {
            return Ok(vec![whole]);
        }
        if depth == MAX_DEPTH {
            let message = format!("structures and arrays lie more than {MAX_DEPTH} deep");
            return Err(damaged(composition, message));
        }
        match &self.header(composition)?.id {
            b"CA" => return self.elements(whole, composition, depth),
            b"CN" if matches!(whole.length, Length::Fixed | Length::InChannel(_)) => {
                return self.members(whole, composition, depth);
            }
            b"CN" => whole.refuse("is a structure of variable length"),
            b"DS" | b"CL" | b"CU" | b"CV" => {
                whole.refuse("is a data stream, a list, a union or a variant");
            }
            _ => return Err(damaged(composition, "there should be a CN or a CA block")),
        }
        Ok(vec![whole])
    }

    /// Returns a structure's members, each with a name that starts with the structure's.
    fn members(
        &mut self,
        whole: Channel,
        first: u64,
        depth: usize,
    ) -> Result<Vec<Channel>, InputError> {
        let mut members = self.channels(first, &whole.device, depth + 1)?;
        for member in &mut members {
            let own_part = member.name.strip_prefix(&whole.name);
            if !own_part.is_some_and(|part| part.starts_with(['.', '[', '/'])) {
                member.name = format!("{}.{}", whole.name, member.name);
                self.file.charge(member.name.len() as u64)?;
            }
            if member.validity == Validity::Always || whole.validity == Validity::Never {
                member.validity = whole.validity;
            }
        }
        // A number can have its bits as members, and is then a signal too.
        if whole.is_number() {
            members.insert(0, whole);
        }
        Ok(members)
    }

    /// Returns an array's elements, named as `name[0][1]`.
    fn elements(
        &mut self,
        mut whole: Channel,
        address: u64,
        depth: usize,
    ) -> Result<Vec<Channel>, InputError> {
        let block = self.block(address, "CA", 16)?;
        let dimensions = block.integer(2, 2) as usize;
        let sizes: Vec<u64> = block.words(16).take(dimensions).collect();
        if sizes.len() < dimensions || dimensions > MAX_DIMENSIONS {
            return Err(damaged(
                address,
                format!("an array has {dimensions} dimensions"),
            ));
        }
        let flags = block.integer(4, 4);
        match block.integer(1, 1) {
            0 if flags & HAS_DYNAMIC_SIZE == 0 => {}
            0 => whole.refuse("is an array whose size changes"),
            _ => whole.refuse("is an array with a group for each element"),
        }
        let parts = self.compose(whole.clone(), block.link(0), depth + 1)?;
        let count = (sizes.iter()).fold(1, |count: u64, &size| count.saturating_mul(size));
        if count.saturating_mul(parts.len() as u64) > MAX_ARRAY_VALUES {
            whole.refuse(&format!(
                "is an array of more than {MAX_ARRAY_VALUES} values"
            ));
        }
        if whole.refusal.is_some() || parts.is_empty() {
            return Ok(vec![whole]);
        }
        self.census.add_channels(count as usize * parts.len())?;

        let byte_step = i64::from(block.integer(8, 4) as i32);
        let bit_step = block.integer(12, 4);
        let mut elements = Vec::new();
        for number in 0..count {
            let (indices, place) = locate(number, &sizes, flags & HAS_INVERSE_LAYOUT != 0);
            for part in &parts {
                let mut element = part.clone();
                element.name.insert_str(whole.name.len(), &indices);
                self.file.charge(element.name.len() as u64)?;
                let offset =
                    (part.byte_offset).checked_add_signed((place as i64 * byte_step) as isize);
                element.byte_offset = offset.unwrap_or(usize::MAX);
                if let Validity::UnlessBit(bit) = &mut element.validity {
                    *bit = bit.saturating_add((place * bit_step) as usize);
                }
                elements.push(element);
            }
        }
        Ok(elements)
    }
}

/// Returns the indices of an array's element as `[0][1]`, and its place in the record. Elements
/// are numbered with the last index running fastest. In the inverse layout, they are stored with
/// the first running fastest.
fn locate(number: u64, sizes: &[u64], is_inverse: bool) -> (String, u64) {
    let mut indices = String::new();
    let mut rest = number;
    let mut inverse_place = 0;
    for size in sizes.iter().rev() {
        indices.insert_str(0, &format!("[{}]", rest % size));
        inverse_place = inverse_place * size + rest % size;
        rest /= size;
    }
    (indices, if is_inverse { inverse_place } else { number })
}

fn set_data_type(channel: &mut Channel, code: u64) {
    channel.is_big_endian = matches!(code, 1 | 3 | 5 | 16);
    channel.data_type = match code {
        0 | 1 => DataType::Unsigned,
        2 | 3 => DataType::Signed,
        4 | 5 | 15 | 16 => DataType::Float,
        6 => DataType::Text(WINDOWS_1252),
        7 | 17 => DataType::Text(UTF_8),
        8 => DataType::Text(UTF_16LE),
        9 => DataType::Text(UTF_16BE),
        10 => DataType::Bytes,
        13 => DataType::CanOpenDate,
        14 => DataType::CanOpenTime,
        11 | 12 => return channel.refuse("holds media of a MIME type"),
        _ => return channel.refuse(&format!("has the unknown data type {code}")),
    };
}

/// Returns the real and the imaginary part of a complex number.
fn complex_parts(whole: &Channel) -> [Channel; 2] {
    [("re", 0), ("im", whole.bit_count / 16)].map(|(part, offset)| Channel {
        name: format!("{}.{part}", whole.name),
        byte_offset: whole.byte_offset.saturating_add(offset as usize),
        bit_count: whole.bit_count / 2,
        ..whole.clone()
    })
}
