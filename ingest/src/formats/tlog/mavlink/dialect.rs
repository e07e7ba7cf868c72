//! The messages and the enumerations that a link may use: the built-in ones, and the user's.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};

use super::builtin::{self, MessageLine};
use super::message::Message;
use super::xml::{self, Definitions};
use crate::model::InputError;
use crate::parse::SideFile;

/// An enumeration's labels, by their values.
pub(super) type Labels = BTreeMap<i128, CompactString>;

enum Entry {
    Builtin(MessageLine, OnceCell<Option<Message>>),
    Given(Message),
}

pub(crate) struct Dialect {
    messages: HashMap<u32, Entry>,
    /// The labels that the user's files add to each enumeration.
    labels: HashMap<String, Labels>,
    /// The user's enumerations that are masks of bits.
    masks: HashSet<String>,
}

impl Dialect {
    /// Returns the built-in dialects, with what the user's files define in place of any message
    /// that has the same id or name.
    pub fn with_files<'a>(
        files: impl Iterator<Item = &'a SideFile>,
    ) -> Result<Dialect, InputError> {
        let files: Vec<_> = files.collect();
        let Definitions {
            messages: given,
            ids,
            labels,
            masks,
        } = xml::read(&files)?;

        let builtin = builtin::messages().filter(|line| !ids.contains_key(line.name));
        let mut messages: HashMap<_, _> = builtin
            .map(|line| (line.id, Entry::Builtin(line, OnceCell::new())))
            .collect();
        for (id, message) in given {
            messages.insert(id, Entry::Given(message));
        }
        Ok(Dialect {
            messages,
            labels,
            masks,
        })
    }

    #[inline]
    pub(super) fn message(&self, id: u32) -> Option<&Message> {
        match self.messages.get(&id)? {
            Entry::Builtin(line, parsed) => parsed.get_or_init(|| line.parse()).as_ref(),
            Entry::Given(message) => Some(message),
        }
    }

    /// Returns the names of all messages, in alphabetical order.
    pub(super) fn names(&self) -> Vec<&str> {
        let names = self.messages.values().map(|entry| match entry {
            Entry::Builtin(line, _) => line.name,
            Entry::Given(message) => &message.name,
        });
        let mut names: Vec<_> = names.collect();
        names.sort_unstable();
        names
    }

    /// Returns an enumeration's labels. One that is not defined, or is a mask of bits, has none.
    pub(super) fn labels(&self, enumeration: &str) -> Labels {
        if self.masks.contains(enumeration) {
            return Labels::new();
        }
        let mut labels = builtin::labels(enumeration);
        labels.extend(self.labels.get(enumeration).cloned().unwrap_or_default());
        labels
    }
}
