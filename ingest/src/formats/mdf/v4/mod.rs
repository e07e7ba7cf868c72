//! The blocks of MDF 4, which each have a header, a list of 64-bit links, and data.

mod channels;
mod conversions;
mod events;
mod lists;

use std::rc::Rc;

use conversions::Scale;

use super::file::{Chain, MdfFile, damaged};
use super::layout::{BlockList, Census, DataGroup, Group, Layout};
use super::{HEADER_ADDRESS, Identification, STALE_COUNTS, text};
use crate::model::{DoubtScope, InputError};
use crate::parse::bits;

const HEADER_BYTES: u64 = 24;
/// The most of a name, a unit or a label that is read.
const MAX_TEXT_BYTES: u64 = 64 << 10;

// The flags by which an unfinalised file says what was not written.
const STALE_LAST_BLOCK: u16 = 1 << 2;
const STALE_LAST_LIST: u16 = 1 << 4;
const STALE_OFFSETS: u16 = 1 << 6;
const KNOWN_STALE_FLAGS: u16 = 0x7f;

// The flags of a channel group.
const HOLDS_PAYLOADS: u64 = 1;
const HAS_REMOTE_MASTER: u64 = 1 << 3;

/// The start of a block.
struct Header {
    /// The two letters that say what it is, or zeros if there is no block.
    id: [u8; 2],
    length: u64,
    link_count: u64,
}

struct Block {
    links: Vec<u64>,
    data: Vec<u8>,
}

impl Block {
    /// Returns a link, which is 0 if it leads nowhere.
    fn link(&self, index: usize) -> u64 {
        self.links.get(index).copied().unwrap_or(0)
    }

    /// Returns an integer of the data, which is 0 if the block ends before it.
    fn integer(&self, offset: usize, bytes: u32) -> u64 {
        bits::little_endian(&self.data, 8 * offset, 8 * bytes).unwrap_or(0)
    }

    /// Returns the 64-bit words from an offset of the data to its end.
    fn words(&self, offset: usize) -> impl Iterator<Item = u64> {
        let words = self.data.get(offset..).unwrap_or_default().as_chunks().0;
        words.iter().copied().map(u64::from_le_bytes)
    }
}

struct Parser<'a> {
    file: &'a MdfFile,
    /// The flags that say what an unfinalised file lacks.
    stale: u16,
    census: Census,
    scales: foldhash::HashMap<u64, Scale>,
    devices: foldhash::HashMap<u64, Rc<str>>,
    payload_lists: foldhash::HashMap<u64, Rc<BlockList>>,
    data_blocks: usize,
    /// Where blocks start. It is kept only if the length of some block has to be worked out.
    starts: Vec<u64>,
    doubts: Vec<InputError>,
}

pub(super) fn read(file: &MdfFile, identification: &Identification) -> Result<Layout, InputError> {
    let flags_at =
        |at: usize| u16::from_le_bytes([0, 1].map(|byte| identification.bytes[at + byte]));
    let mut parser = Parser {
        file,
        stale: flags_at(60),
        census: Census::default(),
        scales: foldhash::HashMap::default(),
        devices: foldhash::HashMap::default(),
        payload_lists: foldhash::HashMap::default(),
        data_blocks: 0,
        starts: Vec::new(),
        doubts: Vec::new(),
    };
    if identification.is_unfinalised && (flags_at(62) != 0 || parser.stale > KNOWN_STALE_FLAGS) {
        let doubt = InputError::new(
            "it is unfinalised in a way that only its writer knows",
            "finalise it with the tool that wrote it",
        );
        parser.doubts.push(doubt.concerning(DoubtScope::Everything));
    }
    parser.layout()
}

impl Parser<'_> {
    fn header(&self, address: u64) -> Result<Header, InputError> {
        let bytes = self.file.bytes(address, HEADER_BYTES)?;
        let word = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        Ok(Header {
            id: match bytes[..4] {
                [b'#', b'#', first, second] => [first, second],
                _ => [0, 0],
            },
            length: word(1),
            link_count: word(2),
        })
    }

    /// Reads a block, which must be of this kind and have at least so many bytes of data.
    fn block(&mut self, address: u64, id: &str, data_bytes: u64) -> Result<Block, InputError> {
        let header = self.header(address)?;
        let link_bytes = header.link_count.saturating_mul(8);
        let least_length = link_bytes.saturating_add(HEADER_BYTES + data_bytes);
        if header.id != id.as_bytes() || header.length < least_length {
            return Err(damaged(address, format!("there should be a {id} block")));
        }
        let mut links = (self.file).bytes(address + HEADER_BYTES, header.length - HEADER_BYTES)?;
        let data = links.split_off(link_bytes as usize);
        let links = links.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        let links: Vec<u64> = links.collect();
        if self.stale & STALE_LAST_BLOCK != 0 {
            self.starts.extend(links.iter().filter(|&&link| link != 0));
        }
        Ok(Block { links, data })
    }

    /// Reads a text block, or the plain text in a block of XML.
    fn text(&self, address: u64) -> Result<String, InputError> {
        if address == 0 {
            return Ok(String::new());
        }
        let header = self.header(address)?;
        if !matches!(&header.id, b"TX" | b"MD") || header.length < HEADER_BYTES {
            return Err(damaged(address, "there should be a TX or an MD block"));
        }
        let length = MAX_TEXT_BYTES.min(header.length - HEADER_BYTES);
        let text = text::decode_name(&self.file.bytes(address + HEADER_BYTES, length)?, None);
        if header.id == *b"TX" || !text.starts_with('<') {
            return Ok(text);
        }
        let inside = text
            .split_once("<TX>")
            .and_then(|(_, rest)| rest.split_once("</TX>"));
        // Only this element is parsed, as the parser recurses and the rest may be deep.
        let plain = inside.map_or("", |(inside, _)| inside);
        let element = format!("<TX>{plain}</TX>");
        let document = (!plain.contains('<')).then(|| roxmltree::Document::parse(&element).ok());
        let document = document.flatten();
        let unescaped = document.as_ref().and_then(|xml| xml.root_element().text());
        Ok(unescaped.unwrap_or(plain).trim().to_owned())
    }

    fn layout(mut self) -> Result<Layout, InputError> {
        let header = self.block(HEADER_ADDRESS, "HD", 13)?;
        let mut layout = Layout {
            start: header.integer(0, 8).try_into().unwrap_or(0),
            is_start_local: header.integer(12, 1) & 1 != 0,
            has_stale_offsets: self.stale & STALE_OFFSETS != 0,
            ..Layout::default()
        };
        let mut lists = Vec::new();
        let mut chain = Chain::default();
        let mut address = header.link(0);
        while chain.continues_at(address)? {
            let block = self.block(address, "DG", 1)?;
            let data_group = self.data_group(address, &block)?;
            if let Some(group) = data_group.groups.first() {
                lists.push(self.record_lists(block.link(2), group));
                layout.data_groups.push(data_group);
            }
            address = block.link(0);
        }
        self.add_events(header.link(4), &mut layout)?;

        self.starts.sort_unstable();
        for (data_group, mut lists) in layout.data_groups.iter_mut().zip(lists) {
            if self.stale & STALE_LAST_BLOCK != 0 {
                self.extend_last_block(&mut lists.data);
            }
            self.charge_for(&lists.data)?;
            data_group.data = Rc::new(lists.data);
            data_group.invalidation = lists.invalidation.map(Rc::new);
            if data_group.invalidation.is_some() && data_group.id_bytes > 0 {
                return Err(damaged(
                    data_group.address,
                    "columns of values have record ids",
                ));
            }
        }
        layout.doubts = self.doubts;
        Ok(layout)
    }

    fn data_group(&mut self, address: u64, block: &Block) -> Result<DataGroup, InputError> {
        let id_bytes = block.integer(0, 1) as usize;
        if !matches!(id_bytes, 0 | 1 | 2 | 4 | 8) {
            return Err(damaged(
                address,
                format!("record ids have {id_bytes} bytes"),
            ));
        }
        let mut data_group = DataGroup {
            address,
            id_bytes,
            ..DataGroup::default()
        };
        let mut chain = Chain::default();
        let mut address = block.link(1);
        while chain.continues_at(address)? {
            let block = self.block(address, "CG", 32)?;
            data_group.groups.push(self.group(address, &block)?);
            address = block.link(0);
        }
        data_group.validate()?;
        Ok(data_group)
    }

    fn group(&mut self, address: u64, block: &Block) -> Result<Group, InputError> {
        let flags = block.integer(16, 2);
        let mut group = Group {
            address,
            number: self.census.add_group()?,
            record_id: block.integer(0, 8),
            count: (self.stale & STALE_COUNTS == 0).then(|| block.integer(8, 8)),
            holds_payloads: flags & HOLDS_PAYLOADS != 0,
            ..Group::default()
        };
        if !group.holds_payloads {
            group.name = self.text(block.link(2))?;
            group.data_bytes = block.integer(24, 4) as usize;
            group.invalidation_bytes = block.integer(28, 4) as usize;
            group.master_group = Some(block.link(6))
                .filter(|&master| flags & HAS_REMOTE_MASTER != 0 && master != address);
            let device = self.device(block.link(3))?;
            group.channels = self.channels(block.link(1), &device, 0)?;
        }
        Ok(group)
    }

    /// Returns the name of the device in a source block: its path, or else its name.
    fn device(&mut self, address: u64) -> Result<Rc<str>, InputError> {
        if address == 0 {
            return Ok(Rc::default());
        }
        if let Some(device) = self.devices.get(&address) {
            return Ok(device.clone());
        }
        let block = self.block(address, "SI", 0)?;
        let mut device = self.text(block.link(1))?;
        if device.is_empty() {
            device = self.text(block.link(0))?;
        }
        Ok(self.devices.entry(address).or_insert(device.into()).clone())
    }
}
