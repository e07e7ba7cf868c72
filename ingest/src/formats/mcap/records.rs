//! Schemas, channels and messages: the records of an MCAP file that carry its data.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;

use super::{CHANNEL, MESSAGE, SCHEMA};
use crate::model::{Batch, Catalog, InputError};
use crate::parse::InputOptions;
use crate::parse::bytes::Bytes;
use crate::payload::channels::{Channel, Channels, Message, Schema, says_latched};

/// The schema id of a channel that has no schema.
const NO_SCHEMA: u16 = 0;

/// Parses the records that carry data, and hands them to the channels.
pub(super) struct DataRecords {
    pub channels: Channels,
    /// How many messages there have been, or `None` once some are known to be missing.
    pub message_count: Option<u64>,
    schemas: HashMap<u16, Arc<Schema>>,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn parse_schema(body: &[u8]) -> Option<(u16, Schema)> {
    let mut rest = Bytes(body);
    let id = rest.u16()?;
    let schema = Schema {
        name: text(rest.counted()?),
        encoding: text(rest.counted()?),
        data: rest.counted()?.to_vec(),
    };
    Some((id, schema))
}

#[inline]
fn parse_message(body: &[u8]) -> Option<Message<'_>> {
    let mut rest = Bytes(body);
    let channel = rest.u16()?.into();
    let _sequence = rest.u32()?;
    Some(Message {
        channel,
        logged: rest.u64()?,
        published: Some(rest.u64()?),
        payload: rest.0,
        size: rest.0.len(),
    })
}

impl DataRecords {
    pub fn new(options: &InputOptions) -> DataRecords {
        DataRecords {
            channels: Channels::new(options),
            message_count: Some(0),
            schemas: HashMap::default(),
        }
    }

    /// Reads a schema, a channel or a message, and ignores any other record. `offset` is that of
    /// the record, or of its chunk.
    #[inline]
    pub fn read(
        &mut self,
        opcode: u8,
        body: &[u8],
        offset: u64,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let damage = match opcode {
            SCHEMA if !self.add_schema(body)? => {
                Some("a schema is damaged, or has the id of another".to_owned())
            }
            CHANNEL if !self.add_channel(body, catalog)? => {
                Some("a channel is damaged, or has the id of another".to_owned())
            }
            MESSAGE => {
                self.message_count = self.message_count.map(|count| count + 1);
                match parse_message(body) {
                    Some(message) => self.channels.add_message(message, catalog, batch)?,
                    None => Some("a message is damaged".to_owned()),
                }
            }
            _ => None,
        };
        if let Some(damage) = damage {
            let loss = InputError::new(damage, "").at_byte(offset);
            self.channels.timeline.lose(loss, catalog, batch)?;
        }
        Ok(())
    }

    /// Adds a schema. Returns false if it is damaged, or differs from an earlier one with its id.
    fn add_schema(&mut self, body: &[u8]) -> Result<bool, InputError> {
        let Some((id, schema)) = parse_schema(body) else {
            return Ok(false);
        };
        match self.schemas.entry(id) {
            Entry::Occupied(known) => Ok(id == NO_SCHEMA || **known.get() == schema),
            Entry::Vacant(place) => {
                self.channels.count_definition(body.len())?;
                place.insert(Arc::new(schema));
                Ok(true)
            }
        }
    }

    /// Adds a channel. Returns false if it is damaged, or differs from an earlier one with its id.
    fn add_channel(&mut self, body: &[u8], catalog: &mut Catalog) -> Result<bool, InputError> {
        let mut rest = Bytes(body);
        let (Some(id), Some(schema_id), Some(topic), Some(encoding)) =
            (rest.u16(), rest.u16(), rest.counted(), rest.counted())
        else {
            return Ok(false);
        };
        let channel = Channel {
            topic: topic.to_vec(),
            encoding: text(encoding),
            schema: match schema_id {
                NO_SCHEMA => None,
                _ => self.schemas.get(&schema_id).cloned(),
            },
            is_latched: says_latched(rest.counted().unwrap_or_default()),
        };
        self.channels
            .add_channel(id.into(), channel, body.len(), catalog)
    }
}
