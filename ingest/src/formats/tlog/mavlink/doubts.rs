//! Passes what is doubtful about a sender on to the checks that read its events, also to those
//! that come later or never.

use indexmap::IndexMap;

use crate::model::{Batch, DoubtScope, InputError};

/// Which of a sender's events a doubt is about.
#[derive(PartialEq, Eq)]
pub(super) enum Reach {
    /// Those whose names do not say whose they are.
    PlainNames,
    /// Those that have no rhythm, so that no silence would show the lack of one.
    Occasional,
    /// Those that are made of the message with this name.
    Message(String),
    /// The same, but only for checks that name the event, since its signals show the loss.
    Occurrences(String),
}

/// What a doubt needs to know of an event that is wanted.
pub(super) struct Watched {
    /// The name of its message.
    pub message: String,
    pub is_plain: bool,
    pub is_occasional: bool,
}

/// One sender's doubts, and the events to which they may apply.
pub(super) struct Doubts {
    /// Whether the run is only summarised. The notes at its end then say enough.
    is_summary: bool,
    events: IndexMap<String, Watched>,
    standing: Vec<(Reach, InputError)>,
}

impl Reach {
    fn covers(&self, event: &Watched) -> bool {
        match self {
            Reach::PlainNames => event.is_plain,
            Reach::Occasional => event.is_occasional,
            Reach::Message(name) | Reach::Occurrences(name) => *name == event.message,
        }
    }
}

/// Returns a doubt about an event, from a note whose message goes on from the event's name.
fn doubt_about(event: &str, reach: &Reach, note: &InputError) -> InputError {
    let doubt = InputError::new(format!("`{event}` {}", note.message), &note.remedy);
    doubt.concerning(match reach {
        Reach::Occurrences(_) => DoubtScope::Occurrences(event.to_owned()),
        _ => DoubtScope::Records(event.to_owned()),
    })
}

impl Doubts {
    pub fn new(is_summary: bool) -> Doubts {
        Doubts {
            is_summary,
            events: IndexMap::new(),
            standing: Vec::new(),
        }
    }

    /// Applies the doubts so far to an event, and any later ones. An event that is already watched
    /// can only become occasional.
    pub fn watch(&mut self, name: &str, event: Watched, batch: &mut Batch) {
        if self.is_summary {
            return;
        }
        let before = self.events.get(name);
        for (reach, note) in &self.standing {
            if reach.covers(&event) && before.is_none_or(|before| !reach.covers(before)) {
                batch.notes.push(doubt_about(name, reach, note));
            }
        }
        self.events.insert(name.to_owned(), event);
    }

    /// Raises a doubt, unless there is one with the same reach. The note's message follows each
    /// event's name.
    pub fn raise(&mut self, reach: Reach, note: impl FnOnce() -> InputError, batch: &mut Batch) {
        if self.standing.iter().any(|(known, _)| *known == reach) {
            return;
        }
        let note = note();
        let covered = self.events.iter().filter(|(_, event)| reach.covers(event));
        (batch.notes).extend(covered.map(|(name, _)| doubt_about(name, &reach, &note)));
        self.standing.push((reach, note));
    }
}
