//! Gives composite signals their samples: an array's elements as one list for each record, and the
//! values of whichever of several names the run has.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use invigil_ingest::{
    Batch, Catalog, Column, Composite, Event, EventId, SignalId, Time, Value, Values,
};
use serde::{Deserialize, Serialize};

use super::ties::RETRACTION;
use crate::limits::MAX_MISSING_ELEMENTS;

/// Gathers the composites of one run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Gatherer {
    /// The rules read only the signals with lower ids than this.
    signal_count: usize,
    /// The composites that the run has some member of.
    composites: BTreeMap<SignalId, Gathering>,
}

/// The members of one composite.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Gathering {
    /// A node for the signal of the composite's own name, and then one for each alternative.
    sources: Vec<Node>,
    /// How many of the catalog's members are in those nodes.
    member_count: usize,
    /// The source of the latest sample, and that sample's time.
    latest: Option<(usize, Time)>,
}

/// A value or an array, at some fixed indices.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Node {
    value: Option<SignalId>,
    /// The signal that has an array's length, if the log tells it.
    length: Option<SignalId>,

    elements: BTreeMap<u32, Node>,
    /// The most elements that a record has had, among those that do not tell their length.
    widest: usize,
    /// How many the first such record had.
    first_width: Option<usize>,
}

impl Gatherer {
    pub fn new(signal_count: usize) -> Gatherer {
        Gatherer {
            signal_count,
            composites: BTreeMap::new(),
        }
    }

    /// Returns the batch with its composites filled in, and with the events that others stand for.
    pub fn apply<'a>(&mut self, batch: &'a Batch, catalog: &Catalog) -> Cow<'a, Batch> {
        for (signal, composite) in catalog
            .composites()
            .filter(|(_, own)| !own.members.is_empty())
        {
            let gathering = self.composites.entry(signal);
            gathering
                .or_insert_with(|| Gathering::new(signal, composite))
                .add_members(composite);
        }
        let stand_ins: Vec<_> = catalog.stand_ins().collect();
        if self.composites.is_empty() && stand_ins.is_empty() {
            return Cow::Borrowed(batch);
        }

        let mut gathered = Batch {
            times: batch.times.clone(),
            columns: batch
                .columns
                .iter()
                .take(self.signal_count)
                .cloned()
                .collect(),
            events: with_first_instances(&batch.events, &stand_ins),
            gaps: batch.gaps.clone(),
            ..Batch::default()
        };
        for (&signal, gathering) in &mut self.composites {
            *gathered.column_mut(signal) = gathering.column(batch);
        }
        Cow::Owned(gathered)
    }

    /// Returns true if some record was taken to have fewer elements of this array than the log has
    /// names for, though it did not say so.
    pub fn may_have_missed_elements(&self, signal: SignalId) -> bool {
        let gathering = self.composites.get(&signal);
        gathering.is_some_and(|own| own.sources.iter().any(Node::may_have_missed_elements))
    }
}

/// Returns the events, with `topic[0]` before each `topic` that stands for it.
fn with_first_instances(events: &[Event], stand_ins: &[(EventId, EventId)]) -> Vec<Event> {
    let mut all = Vec::with_capacity(events.len());
    for &event in events {
        if let Some(&(name, _)) = stand_ins.iter().find(|(_, topic)| *topic == event.name) {
            all.push(Event { name, ..event });
        }
        all.push(event);
    }
    all
}

impl Gathering {
    fn new(signal: SignalId, composite: &Composite) -> Gathering {
        let mut sources = vec![Node::default(); composite.alternatives.len() + 1];
        sources[0].value = Some(signal);
        Gathering {
            sources,
            member_count: 0,
            latest: None,
        }
    }

    fn add_members(&mut self, composite: &Composite) {
        for member in composite.members.iter().skip(self.member_count) {
            let Some(source) = self.sources.get_mut(member.alternative + 1) else {
                continue;
            };
            let indices = member.indices.iter();
            let node = indices.fold(source, |node, &index| {
                node.elements.entry(index).or_default()
            });
            if member.is_length {
                node.length = Some(member.signal);
            } else {
                node.value = Some(member.signal);
            }
        }
        self.member_count = composite.members.len();
    }

    /// Returns the samples of the best source so far. Once one has had a sample, those after it are
    /// dropped.
    fn column(&mut self, batch: &Batch) -> Column {
        let columns = self.sources.iter_mut().map(|source| source.column(batch));
        let mut filled: Vec<_> = columns
            .enumerate()
            .filter(|(_, own)| !own.rows.is_empty())
            .collect();
        if let Some(&(best, _)) = filled.first() {
            self.sources.truncate(best + 1);
        }

        let mut column = Column::default();
        while let Some((source, own)) = filled.pop() {
            let end = filled
                .iter()
                .map(|(_, better)| better.rows[0])
                .min()
                .unwrap_or(u32::MAX);
            let Some(&last) = own.rows.iter().rfind(|&&row| row < end) else {
                continue;
            };

            // What a worse source has said at this instant is no rival reading.
            let (first, time_of) = (own.rows[0], |row: u32| batch.times[row as usize]);
            if self
                .latest
                .is_some_and(|(other, time)| other != source && time == time_of(first))
            {
                column.push_number(first, RETRACTION);
            }
            self.latest = Some((source, time_of(last)));
            if column.rows.is_empty() && filled.is_empty() {
                return own.into_owned();
            }
            for (row, value) in own.samples().take_while(|&(row, _)| row < end) {
                column.push(row, value);
            }
        }
        column
    }
}

/// What one record has of an array.
#[derive(Clone, Copy, Default)]
struct Extent {
    /// One more than its highest index.
    width: usize,
    elements: usize,
}

impl Node {
    fn may_have_missed_elements(&self) -> bool {
        let named = self
            .elements
            .last_key_value()
            .map_or(0, |(&last, _)| last as usize + 1);
        self.first_width.is_some_and(|width| width < named)
            || self.elements.values().any(Node::may_have_missed_elements)
    }

    /// Returns a value's samples, or a list for each record that has an array.
    fn column<'a>(&mut self, batch: &'a Batch) -> Cow<'a, Column> {
        if let Some(signal) = self.value {
            return Cow::Borrowed(batch.column(signal));
        }
        let elements = self
            .elements
            .iter_mut()
            .map(|(&index, node)| (index as usize, node.column(batch)));
        let elements: Vec<_> = elements
            .filter(|(_, column)| !column.rows.is_empty())
            .collect();
        let lengths = self.length.map(|signal| batch.column(signal));

        let columns = elements.iter().map(|(_, column)| &**column);
        let rows = rows_of(lengths.into_iter().chain(columns));

        let mut extents = vec![Extent::default(); rows.len()];
        for (index, column) in &elements {
            for_each_sample(column, &rows, |place, _| {
                extents[place] = Extent {
                    width: index + 1,
                    elements: extents[place].elements + 1,
                };
            });
        }
        let mut told = vec![None; rows.len()];
        if let Some(lengths) = lengths {
            for_each_sample(lengths, &rows, |place, sample| {
                told[place] = Some(lengths.values.get(sample))
            });
        }
        let lists = extents
            .into_iter()
            .zip(told)
            .map(|(extent, told)| self.unknown_list(extent, told));
        let mut lists: Vec<_> = lists.collect();

        for (index, column) in &elements {
            for_each_sample(column, &rows, |place, sample| {
                let is_repeat = sample > 0 && column.rows[sample - 1] == column.rows[sample];
                match (&mut lists[place], &column.values) {
                    (Some(Values::Numbers(list)), Values::Numbers(numbers)) if !is_repeat => {
                        list[*index] = numbers[sample]
                    }
                    (Some(list), _) if is_repeat => list.set(*index, Value::UNKNOWN),
                    (Some(list), values) => list.set(*index, values.get(sample)),
                    (None, _) => {}
                }
            });
        }
        let values = lists
            .into_iter()
            .map(|list| list.map_or(Value::UNKNOWN, |list| Value::List(Arc::new(list))));
        Cow::Owned(Column {
            rows,
            values: Values::Mixed(values.collect()),
        })
    }

    /// Returns a list of unknowns with a record's length, or `None` if that cannot be believed. A
    /// record that does not tell its length must be as long as those before it.
    fn unknown_list(&mut self, extent: Extent, told: Option<Value>) -> Option<Values> {
        let length = match told {
            Some(told) => usize::try_from(told.to_integer()?).ok()?.max(extent.width),

            None => {
                self.first_width.get_or_insert(extent.width);
                self.widest = self.widest.max(extent.width);
                self.widest
            }
        };
        (length <= extent.elements + MAX_MISSING_ELEMENTS)
            .then(|| Values::Numbers(vec![Value::UNKNOWN_NUMBER; length]))
    }
}

/// Returns the rows in which any of the columns has a sample, in order.
fn rows_of<'a>(columns: impl Iterator<Item = &'a Column>) -> Vec<u32> {
    let mut rows = Vec::new();
    let mut previous = &[][..];
    for column in columns {
        if column.rows != previous {
            previous = &column.rows;
            rows.extend_from_slice(previous);
        }
    }
    rows.sort();
    rows.dedup();
    rows
}

/// Visits each sample of a column, with the place of its row among `rows` and its own index.
#[inline(always)]
fn for_each_sample(column: &Column, rows: &[u32], mut visit: impl FnMut(usize, usize)) {
    let mut place = 0;
    for (sample, &row) in column.rows.iter().enumerate() {
        // Most elements are in every record, so the next row is tried before any search.
        if rows.get(place + 1) == Some(&row) {
            place += 1;
        } else if rows[place] != row {
            place = rows.partition_point(|&other| other < row);
        }
        visit(place, sample);
    }
}
