//! Names that are not yet read. A name may go on to be a part's, an array's or one of several, so
//! the signal that it stands for is asked of the decoders only once its value is needed.

use invigil_ingest::{EventId, NamePattern, SignalId, Span};

use super::Resolver;
use super::resolved::{Resolved, ResolvedFormula};
use crate::model::formula::{Cursor, Formula};

/// What a name is looked up in.
#[derive(Clone, PartialEq)]
pub(super) enum Root {
    Run,
    /// The record that a filter is judging.
    Record(EventId),
    /// The match that has this name after `as`.
    Match(String),
}

/// A name in the run, in a record or in a match.
#[derive(Clone)]
pub(super) struct Path {
    pub root: Root,
    /// Its spellings, in order of preference.
    pub alternatives: Vec<NamePattern>,
    /// The loop that each open index follows.
    pub cursors: Vec<Cursor>,
    /// Whether the first open index has no loop, because each element is a record of its own.
    pub is_per_element: bool,
    pub span: Span,
}

/// Returns `topic` and the rest, for a name that starts with `topic[0]`.
pub(super) fn split_first_instance(name: &str) -> Option<(&str, &str)> {
    let (topic, rest) = name.split_once("[0]")?;
    let is_topic = !topic.contains(['.', '[']) && (rest.is_empty() || rest.starts_with('.'));
    is_topic.then_some((topic, rest))
}

impl Path {
    pub fn new(root: Root, name: &str, span: Span) -> Path {
        Path {
            root,
            alternatives: vec![NamePattern::exactly(name)],
            cursors: Vec::new(),
            is_per_element: false,
            span,
        }
    }

    /// Returns the path of a part, which may be spelt in any of these ways. Each starts with its
    /// `.` or `[`.
    pub fn part(&self, spellings: &[&str]) -> Path {
        let mut alternatives = Vec::new();
        for whole in &self.alternatives {
            for spelling in spellings {
                let mut texts = whole.0.clone();
                let is_root = texts == [""];
                texts[whole.depth()] += if is_root {
                    spelling.trim_start_matches('.')
                } else {
                    spelling
                };
                alternatives.push(NamePattern(texts));
            }
        }
        Path {
            alternatives,
            ..self.clone()
        }
    }

    /// Returns the path of the element that a cursor is at.
    pub fn element(&self, cursor: Cursor) -> Path {
        let mut element = self.clone();
        for alternative in &mut element.alternatives {
            alternative.0.push(String::new());
        }
        element.cursors.push(cursor);
        element
    }

    pub fn renumber(&mut self, renumber: &dyn Fn(Cursor) -> Cursor) {
        for cursor in &mut self.cursors {
            *cursor = renumber(*cursor);
        }
    }

    /// Returns true if the path is one name, with no open index.
    pub fn is_plain(&self) -> bool {
        matches!(&self.alternatives[..], [only] if only.depth() == 0)
    }

    /// Returns the name of the signal that it reads, from after its root.
    pub fn name(&self) -> String {
        let spellings = self.alternatives.iter().map(|pattern| {
            pattern
                .to_string()
                .replacen("[*]", "[]", self.is_per_element.into())
        });
        spellings.collect::<Vec<_>>().join("|")
    }
}

impl Resolver<'_> {
    /// Returns the path that an expression names, if it is a name or an event without a filter.
    pub(super) fn as_path(&self, meaning: &Resolved) -> Option<Path> {
        let single = match meaning {
            Resolved::Path(path) => return Some(Path::clone(path)),
            Resolved::One(single) => single,
            Resolved::List(..) | Resolved::Comprehension(_) => return None,
        };
        let name = match *self.model.formulas.get(single.id) {
            Formula::Signal(signal) => self.model.catalog.signal_name(signal),
            Formula::Event(event, None) => self.model.catalog.event_name(event),
            _ => return None,
        };
        Some(Path::new(Root::Run, name, single.span))
    }

    /// Requires a path. `remedy` shows one.
    pub(super) fn path(&mut self, meaning: &Resolved, remedy: &str) -> Option<Path> {
        let path = self.as_path(meaning);
        path.or_else(|| self.refuse(meaning.span(), "a name is needed here", remedy))
    }

    /// Returns the value that a path names.
    pub(super) fn read(&mut self, path: &Path) -> Option<ResolvedFormula> {
        let span = path.span;
        let whole = match &path.root {
            Root::Run => {
                let signal = self.want("", path)?;
                self.collected.names.signals.insert(signal);
                self.make(Formula::Signal(signal), self.quantity_of(signal), span)?
            }
            &Root::Record(event) => {
                let (slot, quantity) = self.field_slot(event, path)?;
                self.make(Formula::Field(slot), quantity, span)?
            }
            Root::Match(head) => self.bound_value(head, Some(path), span)?,
        };
        path.cursors.iter().try_fold(whole, |list, &cursor| {
            self.make(Formula::Element(cursor, list.id), list.quantity, span)
        })
    }

    /// Asks for the signal that holds a path's values. `prefix` is what its root adds to its name.
    pub(super) fn want(&mut self, prefix: &str, path: &Path) -> Option<SignalId> {
        let name = format!("{prefix}{}", path.name());
        let signal = self.model.catalog.want_signal(&name);
        for alternative in &path.alternatives {
            let mut pattern = alternative.clone();
            pattern.0[0].insert_str(0, prefix);
            if !path.is_plain() {
                self.inherit_description(signal, &pattern, path.span)?;
            }
            self.want_alternative(signal, pattern);
        }
        if path.is_per_element {
            self.model.per_element.insert(signal);
        }
        self.mention(signal, path.span);
        Some(signal)
    }

    /// Lets a signal be made of those that fit a pattern. A log may write a topic's first instance
    /// without its index.
    pub(super) fn want_alternative(&mut self, signal: SignalId, mut pattern: NamePattern) {
        let catalog = &mut self.model.catalog;
        if pattern.0 != [catalog.signal_name(signal)] {
            catalog.want_composite(signal, pattern.clone());
        }
        if let Some((topic, field)) = split_first_instance(pattern.head())
            && !field.is_empty()
        {
            pattern.0[0] = [topic, field].concat();
            catalog.want_composite(signal, pattern);
        }
    }
}
