//! The messages of all the DBC files, and which of them a frame is.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::dbc::{self, Message};
use super::frame_events::OWN_EVENTS;
use super::j1939::{Address, NULL_ADDRESS};
use crate::model::InputError;
use crate::parse::{InputOptions, SideFileKind};

/// One DBC file.
pub(super) struct File {
    pub name: String,
    /// The one bus that it is for, as [`bus_key`] spells that.
    pub bus: Option<String>,
    /// The indices of its messages.
    pub messages: std::ops::Range<usize>,
}

/// The message that a frame is.
pub(super) struct Match {
    pub message: usize,
    /// The other messages that fit the frame as well, and would decode it differently.
    pub rivals: Vec<usize>,
}

/// What all the DBC files define.
#[derive(Default)]
pub(super) struct Database {
    pub files: Vec<File>,
    pub messages: Vec<Message>,
    /// What the user should hear about the files.
    pub notes: Vec<InputError>,
    by_id: HashMap<(u32, bool), SmallVec<[usize; 1]>>,
    by_pgn: HashMap<u32, SmallVec<[usize; 1]>>,
}

/// Returns the one spelling of a bus's name, which rules can use. `1`, `CAN1` and `Channel 1` are
/// all `can1`.
pub(super) fn bus_key(name: &str) -> String {
    let name = name.trim().to_lowercase();
    let prefixes = ["channel", "can", "ch", "bus", ""].into_iter();
    let number = prefixes
        .filter_map(|prefix| name.strip_prefix(prefix))
        .find_map(|rest| rest.trim_start_matches([' ', '_', '-']).parse::<u32>().ok());
    match number {
        Some(number) => format!("can{number}"),
        None if name.is_empty() => "can".to_owned(),
        None => name.replace(|symbol: char| !symbol.is_alphanumeric(), "_"),
    }
}

impl Database {
    pub fn load(options: &InputOptions) -> Result<Database, InputError> {
        let mut database = Database::default();
        for file in options.side_files_of(SideFileKind::Dbc) {
            let dbc = dbc::parse(file)?;
            let first = database.messages.len();
            for message in dbc.messages {
                database.add(message);
            }
            database.notes.extend(dbc.note);
            database.files.push(File {
                name: file.name.clone(),
                bus: file.bus.as_deref().map(bus_key),
                messages: first..database.messages.len(),
            });
        }
        Ok(database)
    }

    fn add(&mut self, mut message: Message) {
        if OWN_EVENTS.contains(&&*message.name) {
            let name = &message.name;
            let note = format!("the message `{name}` is called `{name}_`, as its name is taken");
            self.notes.push(InputError::new(note, ""));
            message.name.push('_');
        }
        let index = self.messages.len();
        let id = (message.id, message.is_extended);
        self.by_id.entry(id).or_default().push(index);
        if message.is_j1939() {
            let pgn = Address::of_id(message.id).pgn;
            self.by_pgn.entry(pgn).or_default().push(index);
        }
        self.messages.push(message);
    }

    pub fn has_j1939(&self) -> bool {
        !self.by_pgn.is_empty()
    }

    /// Returns the index of the file that defines a message.
    pub fn file_of(&self, message: usize) -> usize {
        self.files
            .partition_point(|file| file.messages.end <= message)
    }

    /// Returns the message that has this id, or else the one that has its parameter group.
    pub fn find(&self, bus: &str, id: u32, is_extended: bool) -> Option<Match> {
        let exact = self.by_id.get(&(id, is_extended));
        exact
            .and_then(|candidates| self.choose(candidates, bus, |_| 0))
            .or_else(|| self.find_group(bus, Some(Address::of_id(id)).filter(|_| is_extended)?))
    }

    /// Returns the message of this parameter group whose addresses fit best.
    pub fn find_group(&self, bus: &str, address: Address) -> Option<Match> {
        self.choose(self.by_pgn.get(&address.pgn)?, bus, |message| {
            let defined = Address::of_id(message.id);
            let source_fit = match defined.source {
                source if source == address.source => 2,
                NULL_ADDRESS => 1,
                _ => 0,
            };
            let destination_fit = match defined.destination {
                destination if destination == address.destination => 2,
                Some(NULL_ADDRESS..) => 1,
                _ => 0,
            };
            source_fit * 3 + destination_fit
        })
    }

    /// Returns the candidate that fits best. A file for this one bus comes before a file for all,
    /// and of equals the last is taken.
    fn choose(
        &self,
        candidates: &[usize],
        bus: &str,
        fit: impl Fn(&Message) -> u8,
    ) -> Option<Match> {
        let rank = |index: usize| {
            let own_bus = self.files[self.file_of(index)].bus.as_deref();
            let applies = own_bus.is_none_or(|own| own == bus);
            applies.then(|| (own_bus.is_some(), fit(&self.messages[index])))
        };
        let ranked = candidates
            .iter()
            .filter_map(|&index| Some((rank(index)?, index)));
        let (best, message) = ranked.clone().max()?;
        let chosen = &self.messages[message];
        let is_rival =
            |other: &Message| other.name != chosen.name || other.signals != chosen.signals;
        let rivals = ranked
            .filter(|&(rank, index)| {
                rank == best && index != message && is_rival(&self.messages[index])
            })
            .map(|(_, index)| index);
        Some(Match {
            message,
            rivals: rivals.collect(),
        })
    }
}
