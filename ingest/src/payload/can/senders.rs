//! The names under which one sender's messages can be told from another's.
//!
//! `Engine` is that message from every sender. `can1.Engine` is the one on a bus, `source3.Engine`
//! the one from a J1939 address, and `source3.to0.Engine` the one between two addresses. A bus may
//! come before the addresses too. These longer names exist only if they are asked for.

use std::fmt::Write;

use foldhash::HashSet;

use super::j1939::Address;
use crate::model::{Catalog, DoubtScope, InputError, SignalId};

/// Where a message comes from.
#[derive(Clone)]
pub(super) struct Sender {
    /// The bus, as rules spell it.
    pub bus: String,
    /// The addresses of a J1939 message.
    pub address: Option<Address>,
}

/// How much of the sender a name says.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Qualifiers {
    has_bus: bool,
    has_source: bool,
    has_destination: bool,
}

impl Sender {
    fn source(&self) -> Option<u8> {
        self.address.map(|address| address.source)
    }

    fn destination(&self) -> Option<u8> {
        self.address?.destination
    }

    /// Returns each way to name this sender's messages, starting with the plain one.
    pub fn qualifiers(&self) -> impl Iterator<Item = Qualifiers> + use<> {
        let addresses = [self.source(), self.destination()].iter().flatten().count();
        (0..=addresses).flat_map(|count| {
            [false, true].map(|has_bus| Qualifiers {
                has_bus,
                has_source: count >= 1,
                has_destination: count >= 2,
            })
        })
    }

    pub fn name(&self, message: &str, qualifiers: Qualifiers) -> String {
        let mut name = String::new();
        if qualifiers.has_bus {
            let _ = write!(name, "{}.", self.bus);
        }
        if let Some(source) = self.source().filter(|_| qualifiers.has_source) {
            let _ = write!(name, "source{source}.");
        }
        if let Some(destination) = self.destination().filter(|_| qualifiers.has_destination) {
            let _ = write!(name, "to{destination}.");
        }
        name + message
    }

    /// Returns the doubt about a name that stands for both this sender's message and another's.
    pub fn mixed_with(&self, other: &Sender, message: &str, qualifiers: Qualifiers) -> InputError {
        let has_two_destinations = self.destination() != other.destination();
        let (apart, cause) = if self.bus != other.bus {
            (
                Qualifiers {
                    has_bus: true,
                    ..qualifiers
                },
                "comes on more than one bus",
            )
        } else if self.source() != other.source() {
            (
                Qualifiers {
                    has_source: true,
                    ..qualifiers
                },
                "comes from more than one source",
            )
        } else if has_two_destinations {
            let apart = Qualifiers {
                has_source: true,
                has_destination: true,
                ..qualifiers
            };
            (apart, "goes to more than one destination")
        } else {
            (qualifiers, "is the name of more than one message")
        };
        let name = self.name(message, qualifiers);
        let remedy = if apart == qualifiers {
            "rename one in its DBC".to_owned()
        } else {
            let [one, other] = [self, other].map(|sender| sender.name(message, apart));
            format!("name one, as in `{one}` or `{other}`")
        };
        InputError::new(format!("`{name}` {cause}, so its signals mix them"), remedy)
            .concerning(DoubtScope::Records(name))
    }
}

/// The events whose fields were asked for by name. A catalog that wants everything does not tell
/// those from the rest.
#[derive(Default)]
pub(super) struct AskedEvents(HashSet<String>);

impl AskedEvents {
    pub fn of(catalog: &Catalog) -> AskedEvents {
        let names = (0..catalog.signal_count())
            .map(|index| catalog.signal_name(SignalId::from_index(index)));
        let composites = catalog
            .composites()
            .flat_map(|(_, composite)| &composite.alternatives);
        let owners = names
            .chain(composites.map(|pattern| pattern.head()))
            .flat_map(|name| {
                name.match_indices('.')
                    .map(move |(dot, _)| name[..dot].to_owned())
            });
        AskedEvents(owners.collect())
    }

    pub fn has(&self, event: &str, catalog: &Catalog) -> bool {
        self.0.contains(event) || catalog.event(event).is_some()
    }

    /// Returns a message's plain name if its records may be wanted, and those of its longer names
    /// whose fields are.
    pub fn ending_in(&self, message: &str, catalog: &Catalog) -> impl Iterator<Item = String> {
        let suffix = format!(".{message}");
        let longer = self.0.iter().filter(|event| event.ends_with(&suffix));
        let mut names: Vec<String> = longer.cloned().collect();
        if catalog.wants_everything() || self.has(message, catalog) {
            names.push(message.to_owned());
        }
        names.sort_unstable();
        names.into_iter()
    }
}
