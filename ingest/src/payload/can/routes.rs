//! Remembers what to do with the frames of each bus and id.

use foldhash::HashMap;

use super::Frame;
use super::database::bus_key;
use super::j1939::Address;
use super::streams::{StreamId, Streams};
use super::transport::{CONTROL_PGN, Connection, DATA_PGN};
use crate::model::{Batch, Catalog, InputError};

const MAX_BUSES: usize = 1024;
/// The most ids whose route is remembered. That of any other is worked out for each frame.
const MAX_ROUTES: usize = 1 << 17;

/// The part that a frame has in a longer message.
#[derive(Clone, Copy)]
pub(super) enum Role {
    /// It is a message by itself.
    Single,
    FastPacket,
    /// It announces or steers a J1939 transfer.
    Control,
    /// It is a packet of a J1939 transfer.
    Packet,
}

/// What the frames of one bus and id are.
#[derive(Clone, Copy)]
pub(super) struct Route {
    /// The stream of the message that has this id, if a DBC has one.
    pub stream: Option<StreamId>,
    pub role: Role,
    bus: usize,
}

impl Route {
    pub fn connection(&self, frame: &Frame) -> Connection {
        Connection::new(self.bus, Address::of_id(frame.id))
    }
}

/// A bus as the log names it, and as rules do.
struct Bus {
    name: String,
    key: String,
}

/// The routes of a log.
#[derive(Default)]
pub(super) struct Routes {
    buses: Vec<Bus>,
    /// Each route by its bus's index, whether its id is extended, and that id.
    routes: HashMap<u64, Route>,
}

impl Routes {
    pub fn bus_keys(&self) -> Vec<&str> {
        self.buses.iter().map(|bus| &*bus.key).collect()
    }

    #[inline]
    pub fn find(
        &mut self,
        frame: &Frame,
        streams: &mut Streams,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Route, InputError> {
        // A log has few buses, with names of a few bytes, so this is quicker than `memcmp`.
        let is_same =
            |bus: &Bus| bus.name.len() == frame.bus.len() && bus.name.bytes().eq(frame.bus.bytes());
        let bus = match self.buses.iter().position(is_same) {
            Some(bus) => bus,
            None => self.add_bus(frame.bus)?,
        };
        let key = (bus as u64) << 33 | u64::from(frame.is_extended) << 32 | u64::from(frame.id);
        if let Some(route) = self.routes.get(&key) {
            return Ok(*route);
        }
        let route = self.work_out(bus, frame, streams, catalog, batch)?;
        if self.routes.len() < MAX_ROUTES {
            self.routes.insert(key, route);
        }
        Ok(route)
    }

    #[cold]
    fn add_bus(&mut self, name: &str) -> Result<usize, InputError> {
        if self.buses.len() == MAX_BUSES {
            let message = format!("there are more than {MAX_BUSES} buses");
            return Err(InputError::new(
                message,
                "check that the log is not damaged",
            ));
        }
        self.buses.push(Bus {
            name: name.to_owned(),
            key: bus_key(name),
        });
        Ok(self.buses.len() - 1)
    }

    #[cold]
    fn work_out(
        &self,
        bus: usize,
        frame: &Frame,
        streams: &mut Streams,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Route, InputError> {
        let key = &self.buses[bus].key;
        let address = Address::of_id(frame.id);
        let found = streams.database.find(key, frame.id, frame.is_extended);
        let stream = found.map(|found| streams.open(found, key, address, catalog, batch));
        let stream = stream.transpose()?;
        let may_be_j1939 = frame.is_extended && streams.database.has_j1939();
        let role = match address.pgn {
            CONTROL_PGN if may_be_j1939 => Role::Control,
            DATA_PGN if may_be_j1939 => Role::Packet,
            _ if stream.is_some_and(|stream| streams.has_fast_packets(stream)) => Role::FastPacket,
            _ => Role::Single,
        };
        Ok(Route { stream, role, bus })
    }

    /// Returns the stream of the message that a control frame announces, if a DBC has it.
    pub fn find_announced(
        &self,
        route: Route,
        frame: &Frame,
        streams: &mut Streams,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<Option<StreamId>, InputError> {
        let Some(address) = route.connection(frame).announced(frame.data) else {
            return Ok(None);
        };
        let bus = &self.buses[route.bus].key;
        let found = streams.database.find_group(bus, address);
        found
            .map(|found| streams.open(found, bus, address, catalog, batch))
            .transpose()
    }
}
