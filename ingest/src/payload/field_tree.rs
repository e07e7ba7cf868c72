//! One topic's fields as a tree, which tells a message's reader what it may skip, and takes the
//! values of the rest.
//!
//! The tree grows as fields are met. A reader finds a child by its *ordinal*, which is its position
//! in the schema, so a name is built and looked up in the catalog only once.

use crate::model::catalog::{MAX_NAME_BYTES, MAX_NAMES, name_too_long, too_many_names};
use crate::model::time::SECOND;
use crate::model::{
    ABSENT_MARKER, Catalog, EventId, InputError, SignalId, Time, TimeUnit, Value,
    parse_decimal_time,
};

/// How many elements of an array are read when every signal is wanted. Later ones are read only if
/// they are asked for by name. The first of those is visited, to find out what is left out.
pub(crate) const LISTED_ELEMENTS: usize = 4096;
/// How many elements are registered even if they are not wanted, so that a misspelt name can be
/// matched with them.
const SUGGESTED_ELEMENTS: usize = 16;

/// The index of a field's node, or `None` for a field that is to be skipped.
pub(super) type NodeIndex = Option<usize>;
pub(super) const ROOT: NodeIndex = Some(0);

/// The field that holds a message's time.
#[derive(Clone)]
pub(crate) struct StampField {
    pub name: String,
    /// Its unit, if it is one number and not a pair of seconds and nanoseconds.
    pub unit: TimeUnit,
}

/// What a field adds to its message's time.
#[derive(Clone, Copy, PartialEq, Eq)]
enum StampPart {
    /// The field is the whole time, in the stated unit.
    Whole,
    Seconds,
    Nanoseconds,
}

/// A field, an array's element or an array's length.
#[derive(Default)]
struct Node {
    /// Its whole name within the message, such as `poses[2].x`.
    name: String,
    /// Whether it is or holds something that is wanted.
    is_wanted: bool,
    /// Whether it is an array whose every element is wanted.
    is_listed: bool,
    stamp: Option<StampPart>,
    /// Its signal, if that is wanted. The catalog is asked when the field first has a value.
    signal: Option<Option<SignalId>>,
    /// The signal that marks it as absent, if that is wanted. The catalog is asked when the field
    /// is first absent.
    absence: Option<Option<SignalId>>,
    /// The indices of its children by their ordinal, with 0 for one that has not been met. An
    /// array's first child is its length.
    children: Vec<u32>,
}

/// The fields that one topic's messages have had so far.
pub(crate) struct FieldTree {
    pub event: EventId,
    nodes: Vec<Node>,
    stamp: Option<StampField>,
    /// The highest index that is wanted of any array, or `usize::MAX` if all are.
    last_wanted_element: usize,
    /// Whether no message has been visited yet. The first is visited whole, to register its fields.
    is_new: bool,
    /// The fields of each array's first element beyond [`LISTED_ELEMENTS`], if every signal is
    /// wanted.
    pub left_out: Vec<String>,
}

/// What one message gave.
#[derive(Default)]
pub(crate) struct MessageValues {
    pub samples: Vec<(SignalId, Value)>,
    pub stamp: Option<Time>,
    /// The error for a limit that was exceeded, which ends the run.
    pub refusal: Option<InputError>,
    /// Why the message cannot be read though it may be valid, as the rest of a sentence about it.
    pub unsupported: Option<&'static str>,
}

impl MessageValues {
    #[inline]
    pub fn clear(&mut self) {
        self.samples.clear();
        self.stamp = None;
        self.unsupported = None;
    }

    /// Registers a field of `event`, and returns its signal if that is wanted.
    #[cold]
    fn register(&mut self, event: EventId, name: &str, catalog: &mut Catalog) -> Option<SignalId> {
        catalog
            .see_field(Some(event), name)
            .unwrap_or_else(|error| {
                self.refusal = Some(error);
                None
            })
    }

    /// Adds a part of the message's time. A value that is no number makes the time impossible.
    #[inline]
    fn add_to_stamp(&mut self, value: &Value, unit: TimeUnit) {
        let exact = value
            .to_integer()
            .and_then(|whole| Time::try_from(whole).ok()?.checked_mul(unit.nanoseconds()));
        let time = exact
            .or_else(|| parse_decimal_time(value.to_string().as_bytes(), unit))
            .unwrap_or(Time::MAX);
        let sum = self.stamp.unwrap_or(0).saturating_add(time);
        self.stamp = Some(sum.clamp(-SECOND, Time::MAX / 2));
    }
}

/// Takes the fields of one message from its reader.
pub(crate) struct Visitor<'a> {
    pub tree: &'a mut FieldTree,
    pub catalog: &'a mut Catalog,
    pub message_values: &'a mut MessageValues,
}

impl FieldTree {
    pub fn new(event: EventId, stamp: Option<StampField>, catalog: &Catalog) -> FieldTree {
        let root = Node {
            is_wanted: catalog.wants_within(catalog.event_name(event)),
            ..Node::default()
        };
        FieldTree {
            event,
            nodes: vec![root],
            stamp,
            last_wanted_element: catalog.last_wanted_element(),
            is_new: true,
            left_out: Vec::new(),
        }
    }

    /// Returns true if the catalog wants any of the topic's fields.
    pub fn is_wanted(&self) -> bool {
        self.nodes[0].is_wanted
    }

    /// Returns true if the next message must be read at all.
    pub fn is_worth_a_visit(&self) -> bool {
        self.is_new || self.is_wanted() || self.stamp.is_some()
    }

    pub fn end_visit(&mut self) {
        self.is_new = false;
    }
}

/// Returns true if the field is in an array's first element beyond [`LISTED_ELEMENTS`], and is not
/// wanted with the whole array.
#[cold]
fn is_left_out(event: EventId, field: &str, catalog: &Catalog) -> bool {
    field.contains(&format!("[{LISTED_ELEMENTS}]"))
        && !catalog.is_member(&format!("{}.{field}", catalog.event_name(event)))
}

impl Visitor<'_> {
    /// Records why the message cannot be read, and returns `None` for the reader to pass on.
    #[cold]
    pub fn unsupported<T>(&mut self, reason: &'static str) -> Option<T> {
        self.message_values.unsupported = Some(reason);
        None
    }

    /// Returns the node of a struct's field, which must always have the same `ordinal`.
    #[inline]
    pub fn member(&mut self, parent: NodeIndex, ordinal: usize, name: &str) -> NodeIndex {
        self.child(parent?, ordinal, |parent| {
            if parent.is_empty() {
                name.to_owned()
            } else {
                format!("{parent}.{name}")
            }
        })
    }

    /// Returns the node of an array's element.
    #[inline]
    pub fn element(&mut self, array: NodeIndex, index: usize) -> NodeIndex {
        if index >= self.elements_to_visit(array) {
            return None;
        }
        self.child(array?, index + 1, |array| format!("{array}[{index}]"))
    }

    /// Gives an array of varying length the signal `name.length`.
    #[inline]
    pub fn length(&mut self, array: NodeIndex, length: usize) {
        let place = self.member(array, 0, "length");
        self.value(place, || Value::Number(length as f64));
    }

    /// Marks as absent each signal that this field, or a part of it, has had.
    pub fn absence(&mut self, place: NodeIndex) {
        let Some(place) = place else { return };
        let node = &mut self.tree.nodes[place];
        if matches!(node.signal, Some(Some(_))) {
            let marker = *node.absence.get_or_insert_with(|| {
                let name = format!("{}.{ABSENT_MARKER}", node.name);
                self.message_values
                    .register(self.tree.event, &name, self.catalog)
            });
            if let Some(marker) = marker {
                self.message_values
                    .samples
                    .push((marker, Value::Bool(true)));
            }
        }
        for ordinal in 0..self.tree.nodes[place].children.len() {
            let child = self.tree.nodes[place].children[ordinal] as usize;
            if child > 0 {
                self.absence(Some(child));
            }
        }
    }

    /// Returns how many of an array's first elements may be of interest.
    #[inline]
    pub fn elements_to_visit(&self, array: NodeIndex) -> usize {
        let Some(array) = array else { return 0 };
        match self.tree.last_wanted_element {
            _ if self.tree.nodes[array].is_listed => usize::MAX,
            usize::MAX => LISTED_ELEMENTS + 1,
            last if self.tree.is_new => (last + 1).max(SUGGESTED_ELEMENTS),
            last => last + 1,
        }
    }

    /// Finds or adds a child. `name` makes a new child's whole name from its parent's.
    #[inline]
    fn child(
        &mut self,
        parent: usize,
        ordinal: usize,
        name: impl FnOnce(&str) -> String,
    ) -> NodeIndex {
        let child = match self.tree.nodes[parent].children.get(ordinal) {
            Some(&child @ 1..) => child as usize,
            _ => self.add_child(parent, ordinal, name(&self.tree.nodes[parent].name))?,
        };
        (self.tree.is_new || self.tree.nodes[child].is_wanted).then_some(child)
    }

    /// Adds a node, or returns `None` if that would exceed a limit.
    #[cold]
    fn add_child(&mut self, parent: usize, ordinal: usize, name: String) -> NodeIndex {
        if name.len() > MAX_NAME_BYTES {
            self.message_values.refusal = Some(name_too_long());
            return None;
        }
        if self.tree.nodes.len() > MAX_NAMES {
            self.message_values.refusal = Some(too_many_names());
            return None;
        }

        let stamp = self.tree.stamp.as_ref().map(|field| field.name.as_str());
        let part = match stamp.and_then(|stamp| name.strip_prefix(stamp)) {
            Some("") => Some(StampPart::Whole),
            Some(".sec" | ".secs" | ".seconds") => Some(StampPart::Seconds),
            Some(".nanosec" | ".nsec" | ".nsecs" | ".nanos") => Some(StampPart::Nanoseconds),
            _ => None,
        };
        let leads_to_stamp = stamp
            .and_then(|stamp| stamp.strip_prefix(&name))
            .is_some_and(|rest| rest.starts_with(['.', '[']));
        let event = self.catalog.event_name(self.tree.event);
        let whole_name = format!("{event}.{name}");
        let is_wanted = part.is_some() || leads_to_stamp || self.catalog.wants_within(&whole_name);

        let nodes = &mut self.tree.nodes;
        let id = nodes.len();
        nodes.push(Node {
            name,
            is_wanted,
            is_listed: self.catalog.wants_elements_of(&whole_name),
            stamp: part,
            ..Node::default()
        });
        let children = &mut nodes[parent].children;
        children.resize(children.len().max(ordinal + 1), 0);
        children[ordinal] = id as u32;
        Some(id)
    }

    /// Takes a field's value. `read` converts it, and is called only if it is needed.
    #[inline]
    pub fn value(&mut self, place: NodeIndex, read: impl FnOnce() -> Value) {
        let Some(place) = place else { return };
        let node = &mut self.tree.nodes[place];
        let signal = *node.signal.get_or_insert_with(|| {
            if self.tree.last_wanted_element == usize::MAX
                && is_left_out(self.tree.event, &node.name, self.catalog)
            {
                self.tree.left_out.push(node.name.clone());
                return None;
            }
            self.message_values
                .register(self.tree.event, &node.name, self.catalog)
        });
        if signal.is_none() && node.stamp.is_none() {
            return;
        }

        let value = read();
        if let Some(part) = node.stamp
            && let Some(field) = &self.tree.stamp
        {
            let unit = match part {
                StampPart::Whole => field.unit,
                StampPart::Seconds => TimeUnit::Seconds,
                StampPart::Nanoseconds => TimeUnit::Nanoseconds,
            };
            self.message_values.add_to_stamp(&value, unit);
        }
        if let Some(signal) = signal {
            self.message_values.samples.push((signal, value));
        }
    }
}
