//! The tree of keys that a log has shown so far, which predicts the keys of its next line.

use foldhash::HashMap;

use crate::model::catalog::{MAX_NAME_BYTES, MAX_NAMES, name_too_long, too_many_names};
use crate::model::reserved::{GAP_FIELD, LOG_FIELD, NAME_FIELDS, UNTIMED_FIELD, field_of_key};
use crate::model::{
    ABSENT_MARKER, Catalog, EventId, InputError, LENGTH_MARKER, NamePattern, SignalId, Value,
};

/// The index of a path in [`Paths`].
pub(crate) type PathId = u32;

pub(crate) const ROOT: PathId = 0;
// The keys with a meaning of their own have the lowest ids, so that one comparison rules them out.
pub(crate) const EVENT: PathId = 1;
pub(crate) const TOPIC: PathId = 2;
pub(crate) const UNTIMED: PathId = 3;
pub(crate) const LOG: PathId = 4;
pub(crate) const GAP: PathId = 5;
pub(crate) const GAP_UNTIL: PathId = 6;
pub(crate) const GAP_REASON: PathId = 7;

/// A place in a record at which a value can stand.
#[derive(Clone, Default)]
struct Path {
    /// The field's name, such as `pose.position.x` or `q[0]`.
    name: String,
    /// Whether the name is a signal's whole name, even in a named record.
    is_whole_name: bool,
    /// The bytes from the key's opening quote to its value, as last written.
    spelling: Vec<u8>,
    /// The key that came first in this object last time, or `ROOT`.
    first_key: PathId,
    /// The key that followed this one last time, or `ROOT`.
    next_key: PathId,
    keys: HashMap<Box<str>, PathId>,
    elements: Vec<PathId>,
    has_been_container: bool,
    has_been_list: bool,
    has_had_value: bool,
    /// A cache of the path's signal in an unnamed record. The inner `None` is for an unwanted one.
    unnamed: Option<Option<SignalId>>,
    /// The same for the event of the latest named record.
    latest_named: Option<(EventId, Option<SignalId>)>,
}

/// All the paths that a log has had, and the lists and objects of its latest line.
#[derive(Clone)]
pub(crate) struct Paths {
    paths: Vec<Path>,
    /// How many of `EVENT` and `TOPIC` are in use.
    naming_paths: PathId,
    /// The signal of each path in each event's records, if that is wanted.
    named: HashMap<(EventId, PathId), Option<SignalId>>,
    /// How many paths have had a value in an unnamed record.
    unnamed_count: usize,
    /// The objects of the latest line, and its lists with their lengths.
    pub containers: Vec<(PathId, Option<usize>)>,
    /// The elements of the latest line's lists that are `null`.
    pub null_elements: Vec<PathId>,
    /// Whether a path that was a list or an object has had its first value since this was last
    /// reset.
    pub has_changed_kind: bool,
    /// Whether earlier lines were read by a decoder that is gone, so that only the catalog knows
    /// their fields.
    pub is_resumed: bool,
    /// The fields whose every element may be wanted.
    pub listed: Vec<NamePattern>,
}

impl Default for Paths {
    fn default() -> Paths {
        Paths::new(None)
    }
}

impl Paths {
    /// Starts with the keys that have a meaning of their own. `event` still names a record beside
    /// an `event_column`, so that a converted log can be read with the same options.
    pub fn new(event_column: Option<&str>) -> Paths {
        let naming = match event_column {
            Some("none") => Vec::new(),
            Some(name) => vec![name, NAME_FIELDS[0]],
            None => NAME_FIELDS.to_vec(),
        };
        let mut paths = vec![Path::default(); TOPIC as usize + 1];
        for (path, name) in paths[EVENT as usize..].iter_mut().zip(&naming) {
            path.name = name.to_string();
        }
        let mut paths = Paths {
            paths,
            naming_paths: naming.len() as PathId,
            named: HashMap::default(),
            unnamed_count: 0,
            containers: Vec::new(),
            null_elements: Vec::new(),
            has_changed_kind: false,
            is_resumed: false,
            listed: Vec::new(),
        };

        for (object, key) in [
            (ROOT, UNTIMED_FIELD),
            (ROOT, LOG_FIELD),
            (ROOT, GAP_FIELD),
            (GAP, "until"),
            (GAP, "reason"),
        ] {
            let id = paths.add(if object == ROOT {
                key.to_owned()
            } else {
                format!("{GAP_FIELD}.{key}")
            });
            paths.paths[object as usize].keys.insert(
                key.into(),
                id.expect("a few short names are within the limits"),
            );
        }
        paths
    }

    /// Returns a count that grows with all that changes how a later line is read.
    pub fn learnt(&self) -> usize {
        self.paths.len() + self.unnamed_count
    }

    pub fn add_container(&mut self, id: PathId, length: Option<usize>) {
        let path = &mut self.paths[id as usize];
        if length.is_some() && !path.has_been_list {
            self.has_changed_kind |= path.has_been_container || path.has_had_value;
            path.has_been_list = true;
        }
        path.has_been_container = true;
        self.containers.push((id, length));
    }

    pub fn note_value(&mut self, id: PathId) {
        let path = &mut self.paths[id as usize];
        self.has_changed_kind |= path.has_been_container && !path.has_had_value;
        path.has_had_value = true;
    }

    /// Returns the markers that the latest line's lists and objects give: each list's length and
    /// null elements, and in a named record each value that is absent. A list has an unknown length
    /// where an object, or one of the line's `values`, is in its place.
    pub fn markers(
        &mut self,
        values: impl Iterator<Item = PathId>,
        event: Option<EventId>,
        catalog: &Catalog,
    ) -> Result<Vec<(PathId, Value)>, InputError> {
        let mut markers = Vec::new();
        for place in 0..self.containers.len() {
            let (id, length) = self.containers[place];
            if let Some(length) = length {
                markers.push((self.key(id, LENGTH_MARKER)?, Value::Number(length as f64)));
            }
            if event.is_some_and(|event| self.has_had_value(id, event, catalog)) {
                markers.push((self.key(id, ABSENT_MARKER)?, Value::Bool(true)));
            }
        }
        let objects = self
            .containers
            .iter()
            .filter(|(_, length)| length.is_none());
        let others = objects.map(|&(id, _)| id).chain(values);
        let former_lists: Vec<_> = others
            .filter(|&id| self.paths[id as usize].has_been_list)
            .collect();
        for id in former_lists {
            markers.push((self.key(id, LENGTH_MARKER)?, Value::UNKNOWN));
        }
        for place in 0..self.null_elements.len() {
            markers.push((
                self.key(self.null_elements[place], ABSENT_MARKER)?,
                Value::Bool(true),
            ));
        }
        Ok(markers)
    }

    /// Returns true if the path has held a single value, in this log or in lines before a restart.
    fn has_had_value(&self, id: PathId, event: EventId, catalog: &Catalog) -> bool {
        let path = &self.paths[id as usize];
        let signal = || format!("{}.{}", catalog.event_name(event), path.name);
        path.has_had_value || (self.is_resumed && catalog.seen_and_wanted(&signal()).is_some())
    }

    /// Returns true if every element of the array may be wanted.
    #[inline]
    pub fn is_listed(&self, array: PathId) -> bool {
        let mut listed = self.listed.iter();
        listed.any(|pattern| pattern.has_array(self.name(array)))
    }

    /// Returns the wanted signals in whose place the latest line, if it is unnamed, has a list or
    /// an object.
    pub fn displaced_signals(&self, catalog: &Catalog) -> impl Iterator<Item = SignalId> {
        let paths = self
            .containers
            .iter()
            .map(|&(id, _)| &self.paths[id as usize]);
        paths.filter_map(|path| match path.unnamed {
            Some(signal) => signal,
            None if self.is_resumed => catalog.seen_and_wanted(&path.name),
            None => None,
        })
    }

    pub fn name(&self, path: PathId) -> &str {
        &self.paths[path as usize].name
    }

    /// Returns the key that followed `previous` in `object` last time, with its length, if `bytes`
    /// start with it.
    #[inline(always)]
    pub fn predict(
        &self,
        object: PathId,
        previous: Option<PathId>,
        bytes: &[u8],
    ) -> Option<(PathId, usize)> {
        let key = previous.map_or_else(
            || self.paths[object as usize].first_key,
            |key| self.paths[key as usize].next_key,
        );
        let spelling = &self.paths[key as usize].spelling;
        (key != ROOT && starts_with(bytes, spelling)).then_some((key, spelling.len()))
    }

    /// Finds or adds a key that was not predicted, and predicts it from now on.
    pub fn learn(
        &mut self,
        object: PathId,
        previous: Option<PathId>,
        key: &str,
        spelling: &[u8],
    ) -> Result<PathId, InputError> {
        let id = self.key(object, key)?;
        spelling.clone_into(&mut self.paths[id as usize].spelling);
        match previous {
            Some(previous) => self.paths[previous as usize].next_key = id,
            None => self.paths[object as usize].first_key = id,
        }
        Ok(id)
    }

    /// Finds or adds the path of an object's key.
    pub fn key(&mut self, object: PathId, key: &str) -> Result<PathId, InputError> {
        if let Some(&id) = self.paths[object as usize].keys.get(key) {
            return Ok(id);
        }
        let (field, is_whole_name) = field_of_key(key);
        let name = if object == ROOT {
            field.to_owned()
        } else {
            format!("{}.{key}", self.name(object))
        };
        let naming =
            (EVENT..EVENT + self.naming_paths).find(|&id| field == key && self.name(id) == name);
        let id = naming.map_or_else(|| self.add(name), Ok)?;
        self.paths[id as usize].is_whole_name = object == ROOT && is_whole_name;
        self.paths[object as usize].keys.insert(key.into(), id);
        Ok(id)
    }

    /// Finds or adds the path of an array's element. Elements must be asked for in order.
    pub fn element(&mut self, array: PathId, index: usize) -> Result<PathId, InputError> {
        if index == self.paths[array as usize].elements.len() {
            let id = self.add(format!("{}[{index}]", self.name(array)))?;
            self.paths[array as usize].elements.push(id);
        }
        Ok(self.paths[array as usize].elements[index])
    }

    fn add(&mut self, name: String) -> Result<PathId, InputError> {
        if name.len() > MAX_NAME_BYTES {
            return Err(name_too_long());
        }
        if self.paths.len() > MAX_NAMES {
            return Err(too_many_names());
        }
        self.paths.push(Path {
            name,
            ..Path::default()
        });
        Ok((self.paths.len() - 1) as PathId)
    }

    /// Returns the wanted signal, if any, that this field samples in a record of this event.
    #[inline(always)]
    pub fn signal(
        &mut self,
        event: Option<EventId>,
        id: PathId,
        catalog: &mut Catalog,
    ) -> Result<Option<SignalId>, InputError> {
        let path = &self.paths[id as usize];
        match (event, path.unnamed, path.latest_named) {
            (None, Some(signal), _) => Ok(signal),
            (Some(event), _, Some((latest, signal))) if event == latest => Ok(signal),
            _ => self.look_up_signal(event, id, catalog),
        }
    }

    fn look_up_signal(
        &mut self,
        event: Option<EventId>,
        id: PathId,
        catalog: &mut Catalog,
    ) -> Result<Option<SignalId>, InputError> {
        self.note_value(id);
        let path = &mut self.paths[id as usize];
        let Some(event) = event else {
            self.has_changed_kind |= path.has_been_container;
            self.unnamed_count += 1;
            return Ok(*path.unnamed.insert(catalog.see_field(None, &path.name)?));
        };
        let signal = match self.named.get(&(event, id)) {
            Some(&signal) => signal,
            None => *self
                .named
                .entry((event, id))
                .or_insert(catalog.see_field((!path.is_whole_name).then_some(event), &path.name)?),
        };
        path.latest_named = Some((event, signal));
        Ok(signal)
    }
}

/// Tests for a prefix. Keys are short, so two overlapping words compare one faster than a call to
/// `memcmp` does.
#[inline(always)]
fn starts_with(bytes: &[u8], prefix: &[u8]) -> bool {
    let Some(bytes) = bytes.get(..prefix.len()) else {
        return false;
    };
    match prefix.len() {
        4..=8 => {
            bytes.first_chunk::<4>() == prefix.first_chunk()
                && bytes.last_chunk::<4>() == prefix.last_chunk()
        }
        9..=16 => {
            bytes.first_chunk::<8>() == prefix.first_chunk()
                && bytes.last_chunk::<8>() == prefix.last_chunk()
        }
        _ => bytes == prefix,
    }
}
