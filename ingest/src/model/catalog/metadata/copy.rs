//! What a copy of a run must say about itself, to have the same metadata.

use std::collections::BTreeMap;

use super::unit_in_name;
use crate::model::{Catalog, Description};

impl Catalog {
    /// Describes what has been done to the run's records, and must not be done again to a copy of
    /// them.
    pub(crate) fn describe_adjustments(&self) -> Description {
        let inputs = &self.metadata.inputs;
        Description {
            step_ns: self.metadata.step,
            max_gap_ns: self.metadata.max_gap,
            offset_ns: inputs.iter().find_map(|input| input.offset),
            mapped: inputs
                .iter()
                .flat_map(|input| input.mapped.clone())
                .collect(),
            ..Description::default()
        }
    }

    /// Describes what a copy of the run must say before these signals and events first come.
    pub(crate) fn describe_names(&self, signals: &[&str], events: &[&str]) -> Description {
        let mut description = Description::default();
        let ids = events.iter().filter_map(|name| self.event(name));
        description.on_change.extend(
            ids.filter(|&id| self.is_event_on_change(id))
                .map(|id| self.event_name(id).to_owned()),
        );
        for (&name, signal) in signals
            .iter()
            .filter_map(|name| Some((name, self.signal(name)?)))
        {
            if self.unit(signal) != unit_in_name(name) {
                description.units.insert(
                    name.to_owned(),
                    self.unit(signal).unwrap_or_default().to_owned(),
                );
            }
            if self.is_on_change(signal)
                && !self
                    .event_of(signal)
                    .is_some_and(|event| self.is_event_on_change(event))
            {
                description.on_change.push(name.to_owned());
            }
            if self.keeps_last(signal) {
                description.keep_last.push(name.to_owned());
            }
            if let Some(levels) = self.levels(signal) {
                description.levels.insert(name.to_owned(), levels.to_vec());
            }
        }
        description
    }

    /// Returns [`Catalog::other_units`] for each signal that has any.
    pub(crate) fn describe_other_units(&self) -> BTreeMap<String, Vec<String>> {
        let conflicts = self
            .metadata
            .signals
            .keys()
            .map(|&signal| (signal, self.other_units(signal)));
        let conflicts = conflicts.filter(|(_, units)| !units.is_empty());
        conflicts
            .map(|(signal, units)| {
                (
                    self.signal_name(signal).to_owned(),
                    units.into_iter().map(str::to_owned).collect(),
                )
            })
            .collect()
    }
}
