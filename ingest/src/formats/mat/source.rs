//! Carries out a plan: reads the wanted signals of each group, and joins the groups by time.

use std::ops::Range;

use super::cursor::Storage;
use super::plan::{Group, Plan};
use super::table::{TableOptions, open_tables};
use crate::formats::{ProgressCallback, TableSource};
use crate::model::time::SECOND;
use crate::model::{Batch, Catalog, DoubtScope, InputError, SignalId, Source, Time, Value};
use crate::order::Interleaved;
use crate::parse::InputOptions;
use crate::wording::list_names;

/// How many of the variables that are left out get a note of their own.
const MAX_NOTES: usize = 10;
/// The years 1950 to 2100 as MATLAB's serial dates, if those are taken for seconds.
const SERIAL_DATES: Range<Time> = 712_224 * SECOND..767_011 * SECOND;

pub(super) struct MatSource {
    name: String,
    storage: Storage,
    options: InputOptions,
    on_progress: Option<ProgressCallback>,
    /// This is taken at the first read, when it is known what is wanted.
    plan: Option<Plan>,
    records: Box<dyn Source>,
    /// The wanted constants, until there is a first row for them.
    constants: Vec<(SignalId, Value)>,
    /// Whether the times are taken for seconds on no evidence, until the first has been seen.
    is_unit_open: bool,
}

impl MatSource {
    pub fn new(
        name: String,
        storage: Storage,
        plan: Plan,
        options: &InputOptions,
        on_progress: Option<ProgressCallback>,
    ) -> MatSource {
        let lacks_unit = |group: &Group| group.time.is_some() && group.time_unit.is_none();
        MatSource {
            name,
            storage,
            options: options.clone(),
            on_progress,
            is_unit_open: plan.groups.iter().any(lacks_unit),
            plan: Some(plan),
            records: Box::new(Interleaved::new(Vec::new())),
            constants: Vec::new(),
        }
    }

    /// Adds all signals to the catalog, and opens the wanted ones. Returns the plan's notes and
    /// losses.
    fn start(&mut self, mut plan: Plan, catalog: &mut Catalog) -> Result<Batch, InputError> {
        catalog.describe(std::mem::take(&mut plan.description));
        let mut remarks = Batch::default();
        remarks.notes.append(&mut plan.notes);
        remarks.notes.extend(notes_on_left_out(&plan, catalog));
        remarks.losses.extend(plan.cut.clone());

        for group in &mut plan.groups {
            keep_wanted(group, catalog)?;
        }
        for constant in plan.constants {
            if let Some(signal) = catalog.see_field(None, &constant.name)? {
                self.constants.push((signal, constant.value));
            }
        }

        let all_rows: f64 = plan.groups.iter().map(|group| group.rows as f64).sum();
        let table_options = TableOptions {
            is_cut: plan.cut.is_some(),
            on_progress: self.on_progress.take(),
            bytes_per_row: self.storage.size as f64 / all_rows,
        };
        let options: Vec<_> = plan
            .groups
            .iter()
            .map(|group| self.options_for(group))
            .collect();
        let tables = open_tables(plan.groups, &self.storage, &table_options)?;
        let mut sources: Vec<Box<dyn Source>> = Vec::new();
        for (table, options) in tables.into_iter().zip(options) {
            sources.push(Box::new(TableSource::new(
                &self.name,
                Box::new(table),
                &options,
            )?));
        }
        self.records = match sources.len() {
            1 => sources.remove(0),
            _ => Box::new(Interleaved::new(sources)),
        };
        Ok(remarks)
    }

    fn options_for(&self, group: &Group) -> InputOptions {
        InputOptions {
            time_field: group.time.as_ref().map(|time| time.name.clone()),
            time_unit: group.time_unit,
            event_column: Some("none".to_owned()),
            long: None,
            ..self.options.clone()
        }
    }

    fn read_batch(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        batch.clear();
        let mut remarks = match self.plan.take() {
            Some(plan) => self.start(plan, catalog)?,
            None => Batch::default(),
        };
        let result = self.records.read(catalog, batch);
        batch.take_remarks(&mut remarks);

        let Some(first) = batch.times.first() else {
            return result;
        };
        if std::mem::take(&mut self.is_unit_open) && SERIAL_DATES.contains(first) {
            let doubt = InputError::new(
                "its times are read as seconds, but look like MATLAB's serial dates",
                "say which with --time-unit s, or save them as `(t - t(1)) * 86400`",
            );
            batch.notes.push(doubt.concerning(DoubtScope::Durations));
        }
        if !self.constants.is_empty() {
            for (signal, value) in self.constants.drain(..) {
                batch.column_mut(signal).push(0, value);
            }
            batch.restore_order();
        }
        result
    }
}

/// Adds a group's signals to the catalog, and drops those that are not wanted.
fn keep_wanted(group: &mut Group, catalog: &mut Catalog) -> Result<(), InputError> {
    let all = std::mem::take(&mut group.series);
    for (index, series) in all.into_iter().enumerate() {
        // Without times, only a signal shows how many rows are really there.
        let is_needed = index == 0 && group.time.is_none();
        if catalog.see_field(None, &series.name)?.is_some() || is_needed {
            group.series.push(series);
        }
    }
    for constant in std::mem::take(&mut group.closing) {
        if catalog.see_field(None, &constant.name)?.is_some() {
            group.closing.push(constant);
        }
    }
    Ok(())
}

/// Returns the notes on the wanted variables that give no signal.
fn notes_on_left_out(plan: &Plan, catalog: &Catalog) -> Vec<InputError> {
    let all = plan.left_out.iter();
    let mut wanted = all.filter(|variable| catalog.wants_within(&variable.name));
    let first = wanted.by_ref().take(MAX_NOTES);
    let mut notes: Vec<_> = first.map(|variable| variable.note.clone()).collect();
    let others = list_names(wanted.map(|variable| &*variable.name));
    if !others.is_empty() {
        notes.push(InputError::new(format!("nor are {others} read"), ""));
    }
    notes
}

impl Source for MatSource {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        let result = self.read_batch(catalog, batch);
        for problem in batch.losses.iter_mut().chain(&mut batch.notes) {
            problem.input.clone_from(&self.name);
        }
        result.map_err(|problem| problem.in_input(&self.name))
    }
}
