//! Finds the blocks that hold a stream of records, or of variable-length values.

use std::rc::Rc;

use super::super::file::{Chain, damaged, over_limit};
use super::super::layout::{BlockList, Codec, Group, Packing};
use super::{Block, HEADER_BYTES, Parser, STALE_LAST_BLOCK, STALE_LAST_LIST};
use crate::model::InputError;
use crate::parse::damage::cut_short;

const MAX_DATA_BLOCKS: usize = 10_000_000;
/// The most that one compressed block may hold, before or after it is unpacked.
const MAX_UNPACKED_BYTES: u64 = 256 << 20;
/// The size of a compressed block before its bytes start.
const COMPRESSED_HEADER_BYTES: u64 = 48;
/// The flag of a list of columns that says that it links to invalidation blocks.
const HAS_INVALIDATION_BLOCKS: u64 = 1 << 31;

/// A data group's streams.
#[derive(Default)]
pub(super) struct Lists {
    pub data: BlockList,
    /// The invalidation bytes, if the records are stored without them.
    pub invalidation: Option<BlockList>,
}

impl Parser<'_> {
    /// Follows a data group's link to its data. Damage ends the list, and what came before is kept.
    pub(super) fn record_lists(&mut self, address: u64, group: &Group) -> Lists {
        let mut lists = Lists::default();
        if let Err(damage) = self.add_lists(address, group, &mut lists) {
            lists.data.damage = Some(damage);
        }
        lists
    }

    /// Follows a channel's link to its variable-length values.
    pub(super) fn payload_list(&mut self, address: u64) -> Rc<BlockList> {
        if let Some(list) = self.payload_lists.get(&address) {
            return list.clone();
        }
        let list = Rc::new(self.record_lists(address, &Group::default()).data);
        self.payload_lists.insert(address, list.clone());
        list
    }

    fn add_lists(
        &mut self,
        mut address: u64,
        group: &Group,
        lists: &mut Lists,
    ) -> Result<(), InputError> {
        let mut chain = Chain::default();
        while chain.continues_at(address)? {
            if address.saturating_add(HEADER_BYTES) > self.file.length {
                return Err(cut_short());
            }
            let block = match &self.header(address)?.id {
                b"HL" => self.block(address, "HL", 0)?,
                b"DL" => {
                    let block = self.block(address, "DL", 8)?;
                    for &link in self.listed_blocks(&block, 1) {
                        self.add_block(link, &mut lists.data)?;
                    }
                    block
                }
                b"LD" => {
                    let block = self.block(address, "LD", 8)?;
                    self.add_columns(&block, group, lists)?;
                    block
                }
                _ => {
                    if self.add_block(address, &mut lists.data)? == *b"DV" {
                        let invalidation = lists.invalidation.get_or_insert_default();
                        invalidation.push(0, u64::MAX, Packing::Zeros);
                    }
                    return Ok(());
                }
            };
            address = block.link(0);
        }
        Ok(())
    }

    /// Returns the links of a list to its data, when it has so many links for each block.
    fn listed_blocks<'b>(&self, list: &'b Block, links_each: usize) -> &'b [u64] {
        let links = list.links.get(1..).unwrap_or_default();
        let links = &links[..links.len() / links_each];
        let count = if self.stale & STALE_LAST_LIST != 0 && list.link(0) == 0 {
            links.iter().take_while(|&&link| link != 0).count()
        } else {
            list.integer(4, 4) as usize
        };
        &links[..count.min(links.len())]
    }

    /// Adds the blocks of values in a list of columns, and the invalidation bytes of each.
    fn add_columns(
        &mut self,
        list: &Block,
        group: &Group,
        lists: &mut Lists,
    ) -> Result<(), InputError> {
        let has_invalidation = list.integer(0, 4) & HAS_INVALIDATION_BLOCKS != 0;
        let invalidation = lists.invalidation.get_or_insert_default();
        let links = self.listed_blocks(list, 1 + usize::from(has_invalidation));
        for (index, &link) in links.iter().enumerate() {
            self.add_block(link, &mut lists.data)?;
            let records = lists.data.length() / group.data_bytes.max(1) as u64;
            let due = records.saturating_mul(group.invalidation_bytes as u64);
            match list.link(1 + list.links.len() / 2 + index) {
                link @ 1.. if has_invalidation => drop(self.add_block(link, invalidation)?),
                _ => {
                    invalidation.push(0, due.saturating_sub(invalidation.length()), Packing::Zeros)
                }
            }
        }
        Ok(())
    }

    /// Adds one block of data, and returns the id that it has when it is not compressed.
    fn add_block(&mut self, address: u64, list: &mut BlockList) -> Result<[u8; 2], InputError> {
        self.data_blocks += 1;
        if self.data_blocks > MAX_DATA_BLOCKS {
            return Err(over_limit(format!(
                "it has more than {MAX_DATA_BLOCKS} data blocks"
            )));
        }
        let room = self.file.length.saturating_sub(address);
        if room < HEADER_BYTES {
            return Err(cut_short());
        }
        let header = self.header(address)?;
        match &header.id {
            b"DZ" if header.length > room => Err(cut_short()),
            b"DZ" => self.add_compressed_block(address, header.length, list),
            b"DT" | b"SD" | b"DV" | b"DI" => {
                let length = header.length.min(room).saturating_sub(HEADER_BYTES);
                list.push(address + HEADER_BYTES, length, Packing::Plain);
                if header.length > room && self.stale & STALE_LAST_BLOCK == 0 {
                    return Err(cut_short());
                }
                Ok(header.id)
            }
            _ => Err(damaged(address, "there should be a block of data")),
        }
    }

    fn add_compressed_block(
        &mut self,
        address: u64,
        block_length: u64,
        list: &mut BlockList,
    ) -> Result<[u8; 2], InputError> {
        let block = Block {
            links: Vec::new(),
            data: (self.file).bytes(
                address + HEADER_BYTES,
                COMPRESSED_HEADER_BYTES - HEADER_BYTES,
            )?,
        };
        let method = block.integer(2, 1);
        let length = block.integer(8, 8);
        let stored_bytes = block.integer(16, 8);
        if stored_bytes > block_length.saturating_sub(COMPRESSED_HEADER_BYTES) {
            return Err(damaged(
                address,
                "a compressed block is shorter than its contents",
            ));
        }
        if length.max(stored_bytes) > MAX_UNPACKED_BYTES {
            let message = format!(
                "a compressed block holds more than {} MiB",
                MAX_UNPACKED_BYTES >> 20
            );
            return Err(over_limit(message).at_byte(address));
        }
        let codec = match method {
            0 | 1 => Codec::Deflate,
            2 | 3 => Codec::Zstd,
            4 | 5 => Codec::Lz4,
            _ => {
                let message = format!("a block is compressed by the unknown method {method}");
                return Err(InputError::new(message, "export it with deflate").at_byte(address));
            }
        };
        let is_transposed = method % 2 == 1;
        let packing = Packing::Compressed {
            codec,
            stored_bytes: stored_bytes as u32,
            row_bytes: if is_transposed {
                block.integer(4, 4) as u32
            } else {
                0
            },
        };
        list.push(address + COMPRESSED_HEADER_BYTES, length, packing);
        Ok([block.data[0], block.data[1]])
    }

    /// Lets the last block, whose length was never written, reach to the next block or to the end
    /// of the file.
    pub(super) fn extend_last_block(&self, list: &mut BlockList) {
        if let Some(last) = list.blocks.last_mut()
            && matches!(last.packing, Packing::Plain)
            && list.damage.is_none()
            && !self.is_block_at((last.address + last.length).next_multiple_of(8))
        {
            let next = self.starts.partition_point(|&start| start < last.address);
            let next = self
                .starts
                .get(next)
                .filter(|&&next| next < self.file.length);
            last.length = next.unwrap_or(&self.file.length) - last.address;
            list.may_be_padded = next.is_some();
        }
    }

    /// Returns true if a block starts here, which shows that the one before has its right length.
    fn is_block_at(&self, address: u64) -> bool {
        self.header(address).is_ok_and(|header| {
            header.id.iter().all(u8::is_ascii_uppercase)
                && (HEADER_BYTES..=self.file.length).contains(&header.length)
        })
    }

    /// Counts a list's bytes towards the file's limit, since lists could name a block many times.
    pub(super) fn charge_for(&self, list: &BlockList) -> Result<(), InputError> {
        list.blocks.iter().try_for_each(|block| {
            self.file.charge(match block.packing {
                Packing::Compressed { stored_bytes, .. } => stored_bytes.into(),
                _ => block.length,
            })
        })
    }
}
