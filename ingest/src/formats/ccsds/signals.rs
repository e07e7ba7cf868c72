//! The signals of one kind of packet, and the reading of those that are wanted.

use std::fmt::Write;

use indexmap::IndexMap;

use super::dictionary::{BlockId, ContainerId, Dictionary, Field, FieldId, FieldNames, INDEX};
use super::walk::{Indices, Match, Placement, Sample};
use crate::model::{
    Batch, Catalog, Description, DoubtScope, EventId, InputError, LABEL_SUFFIX, SignalId, Value,
};

pub(super) struct Signals {
    pub event: EventId,
    names: FieldNames,
    /// The fields of each block that a packet has had, by the block and its place in any arrays.
    groups: IndexMap<(BlockId, Indices), Group, foldhash::fast::RandomState>,
    /// The group of each placement of the present packet.
    placed: Vec<usize>,
    /// Whether the event or any of its fields is wanted.
    pub is_wanted: bool,
    keeps_invalid_values: bool,
}

#[derive(Default)]
struct Group {
    /// How many copies of the block the catalog has been told of.
    known_copies: usize,
    /// The wanted signals, in the order of their copies.
    wanted: Vec<Wanted>,
}

struct Wanted {
    signal: SignalId,
    copy: usize,
    field: usize,
    reading: Reading,
    /// Whether the user has been told that some of its values are not valid.
    has_note: bool,
    /// Whether a packet has had it twice.
    has_come_twice: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    /// A number that needs nothing but its bits and a calibrator.
    Float,
    Value,
    Label,
}

impl Signals {
    pub fn new(
        container: ContainerId,
        dictionary: &Dictionary,
        keeps_invalid_values: bool,
        catalog: &mut Catalog,
    ) -> Result<Signals, InputError> {
        let event = catalog.see_event(dictionary.containers[container].name.as_bytes())?;
        Ok(Signals {
            event,
            names: FieldNames::of(container, dictionary),
            groups: IndexMap::default(),
            placed: Vec::new(),
            is_wanted: catalog.wants_records_of(event),
            keeps_invalid_values,
        })
    }

    /// Tells the catalog of the fields that this packet is the first to have.
    #[inline]
    pub fn see(
        &mut self,
        found: &Match,
        dictionary: &Dictionary,
        catalog: &mut Catalog,
        notes: &mut Vec<InputError>,
    ) -> Result<(), InputError> {
        self.placed.resize(found.placements.len(), 0);
        for (number, placement) in found.placements.iter().enumerate() {
            // Most packets have the blocks of the one before.
            let is_same =
                self.groups
                    .get_index(self.placed[number])
                    .is_some_and(|((block, indices), _)| {
                        *block == placement.block && indices.iter().eq(&placement.indices)
                    });
            if !is_same {
                let entry = self
                    .groups
                    .entry((placement.block, placement.indices.clone()));
                self.placed[number] = entry.index();
                entry.or_default();
            }
            if self.groups[self.placed[number]].known_copies < placement.copies {
                self.add_copies(self.placed[number], placement, dictionary, catalog, notes)?;
            }
        }
        Ok(())
    }

    #[cold]
    fn add_copies(
        &mut self,
        group: usize,
        placement: &Placement,
        dictionary: &Dictionary,
        catalog: &mut Catalog,
        notes: &mut Vec<InputError>,
    ) -> Result<(), InputError> {
        let group = &mut self.groups[group];
        let fields = &dictionary.blocks[placement.block].fields;
        let event = catalog.event_name(self.event).to_owned();
        for copy in group.known_copies..placement.copies {
            for (index, field) in fields.iter().enumerate() {
                let id = FieldId {
                    block: placement.block,
                    index,
                };
                let name = fill_in(
                    &self.names.template(id, dictionary),
                    &placement.indices,
                    copy,
                );
                if let Some(unit) = &field.scalar.unit {
                    catalog.describe(Description {
                        units: [(format!("{event}.{name}"), unit.clone())].into(),
                        ..Description::default()
                    });
                }
                let is_float = field.scalar.is_plain_float()
                    && field.slot.is_none()
                    && field.validity.is_none();
                let value = catalog.see_field(Some(self.event), &name)?;
                let value = value.map(|signal| {
                    (
                        signal,
                        if is_float {
                            Reading::Float
                        } else {
                            Reading::Value
                        },
                    )
                });
                let label = see_label(self.event, &name, field, catalog)?;
                for (signal, reading) in value
                    .into_iter()
                    .chain(label.map(|signal| (signal, Reading::Label)))
                {
                    if let Some(refusal) = &field.scalar.refusal {
                        let name = catalog.signal_name(signal);
                        let doubt =
                            InputError::new(format!("`{name}` cannot be read: {refusal}"), "");
                        notes.push(doubt.concerning(DoubtScope::Values(name.to_owned())));
                    }
                    group.wanted.push(Wanted {
                        signal,
                        copy,
                        field: index,
                        reading,
                        has_note: false,
                        has_come_twice: false,
                    });
                    self.is_wanted = true;
                }
            }
        }
        group.known_copies = placement.copies;
        Ok(())
    }

    /// Adds the wanted values of the packet that was last [seen](Self::see) to a row.
    #[inline]
    pub fn write(
        &mut self,
        found: &Match,
        dictionary: &Dictionary,
        catalog: &Catalog,
        row: u32,
        batch: &mut Batch,
    ) {
        for (placement, &group) in found.placements.iter().zip(&self.placed) {
            let fields = &dictionary.blocks[placement.block].fields;
            let wanted = self.groups[group].wanted.iter_mut();
            for wanted in wanted.take_while(|wanted| wanted.copy < placement.copies) {
                let field = &fields[wanted.field];
                if field.is_optional
                    && placement.start.is_some()
                    && batch.column(wanted.signal).rows.last() == Some(&row)
                {
                    wanted.doubt_second_value(catalog, batch);
                }
                if wanted.reading == Reading::Float
                    && let Some(start) = placement.start_of(field, wanted.copy)
                    && let Some(number) =
                        field
                            .scalar
                            .read_float(found.packet, start, found.variables)
                {
                    batch.column_mut(wanted.signal).push_number(row, number);
                    continue;
                }
                let value = match found.sample(placement, field, wanted.copy) {
                    Sample::Valid(value) => value,
                    Sample::Missing => Value::UNKNOWN,
                    Sample::Undefined => {
                        wanted.note("that its calibration does not cover", catalog, batch);
                        Value::UNKNOWN
                    }
                    Sample::Invalid(value) => {
                        wanted.note("that the dictionary calls invalid", catalog, batch);
                        if self.keeps_invalid_values {
                            value
                        } else {
                            Value::UNKNOWN
                        }
                    }
                };
                let value = match wanted.reading {
                    Reading::Label if !value.is_unknown() => {
                        Value::Text(field.scalar.label_of(&value).into())
                    }
                    _ => value,
                };
                batch.column_mut(wanted.signal).push(row, value);
            }
        }
        if found.obstacle.is_some() {
            self.write_unknowns(row, batch);
        }
    }

    /// Makes each wanted signal unknown that has no sample in this row.
    #[cold]
    pub fn write_unknowns(&self, row: u32, batch: &mut Batch) {
        for wanted in self.groups.values().flat_map(|group| &group.wanted) {
            let column = batch.column_mut(wanted.signal);
            if column.rows.last() != Some(&row) {
                column.push(row, Value::UNKNOWN);
            }
        }
    }

    pub fn has_wanted_signals(&self) -> bool {
        self.groups.values().any(|group| !group.wanted.is_empty())
    }
}

impl Wanted {
    /// A record's field has one value, so a check on records would miss the other.
    #[cold]
    fn doubt_second_value(&mut self, catalog: &Catalog, batch: &mut Batch) {
        if !std::mem::replace(&mut self.has_come_twice, true) {
            let name = catalog.signal_name(self.signal);
            let doubt = InputError::new(
                format!("one packet has `{name}` twice, under two conditions"),
                "give each entry a parameter of its own",
            );
            batch
                .notes
                .push(doubt.concerning(DoubtScope::Values(name.to_owned())));
        }
    }

    #[cold]
    fn note(&mut self, cause: &str, catalog: &Catalog, batch: &mut Batch) {
        if !std::mem::replace(&mut self.has_note, true) {
            let name = catalog.signal_name(self.signal);
            let message = format!("`{name}` has values {cause}, and checks take those as unknown");
            batch.notes.push(InputError::new(message, ""));
        }
    }
}

/// Registers the signal of a field's labels, if it has any, and returns it if it is wanted.
fn see_label(
    event: EventId,
    name: &str,
    field: &Field,
    catalog: &mut Catalog,
) -> Result<Option<SignalId>, InputError> {
    let labels = &field.scalar.labels;
    if labels.is_empty() {
        return Ok(None);
    }
    let signal = catalog.see_field(Some(event), &[name, LABEL_SUFFIX].concat())?;
    if let Some(signal) = signal {
        let texts = labels.iter().map(|label| label.text.as_str()).chain([""]);
        let levels = texts
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .map(str::to_owned);
        catalog.describe(Description {
            levels: [(catalog.signal_name(signal).to_owned(), levels.collect())].into(),
            ..Description::default()
        });
    }
    Ok(signal)
}

/// Puts the indices into a name's template. `copy` adds to the last.
fn fill_in(template: &str, indices: &[u32], copy: usize) -> String {
    let mut pieces = template.split(INDEX);
    let mut name = pieces.next().unwrap_or("").to_owned();
    for (number, (piece, &index)) in pieces.zip(indices).enumerate() {
        let extra = if number + 1 == indices.len() { copy } else { 0 };
        // Writing to a string cannot fail.
        let _ = write!(name, "[{}]{piece}", index as usize + extra);
    }
    name
}
