//! Works out what a copy of a run must say about itself, to get the same verdicts.

use crate::model::catalog::NameCounts;
use crate::model::{Batch, Catalog, Column, Description, DoubtScope, InputError, SignalId};

/// Gives the description piece by piece, each before the records that it is about.
#[derive(Default)]
pub struct DescriptionWriter {
    has_begun: bool,
    /// How many signals and events have been described.
    names: NameCounts,
    /// How many of the recorded events have been described. It is `None` until the log turns out to
    /// list them.
    recorded: Option<usize>,
    /// The doubts that wait for a record to go with.
    pending: Description,
    /// For a table, the signals that have had two values in one record. A cell holds one.
    overwritten: Option<Vec<usize>>,
}

/// Returns true if some record has two different values in this column.
fn has_two_values(column: &Column) -> bool {
    let mut pairs = column.rows.array_windows().enumerate();
    pairs.any(|(index, [row, next])| {
        row == next && column.values.get(index) != column.values.get(index + 1)
    })
}

impl DescriptionWriter {
    /// Starts the description of a copy that has one cell for each signal in a record.
    pub fn for_a_table() -> DescriptionWriter {
        DescriptionWriter {
            overwritten: Some(Vec::new()),
            ..DescriptionWriter::default()
        }
    }

    /// Adds a doubt for each signal of which a table is about to drop a value for the first time.
    fn doubt_overwritten(&mut self, batch: &Batch, catalog: &Catalog) {
        let Some(overwritten) = &mut self.overwritten else {
            return;
        };
        for (index, column) in batch.columns.iter().enumerate() {
            if has_two_values(column) && !overwritten.contains(&index) {
                overwritten.push(index);
                let name = catalog.signal_name(SignalId::from_index(index));
                let doubt = InputError::new(
                    format!(
                        "a record had two values of `{name}`, and this table has only the later"
                    ),
                    "check the original log, or convert it to JSON Lines",
                );
                let scope = DoubtScope::Values(name.to_owned());
                self.pending.doubts.push(doubt.concerning(scope));
            }
        }
    }

    /// Returns what must come before the batch's records, or with the first of them. It is empty if
    /// the batch has no records.
    pub fn before(&mut self, batch: &Batch, catalog: &Catalog) -> Description {
        self.pending.doubts.extend(
            batch
                .notes
                .iter()
                .filter(|note| note.concern.is_some())
                .cloned(),
        );
        self.doubt_overwritten(batch, catalog);
        // A table's units come after the header that names its signals.
        if batch.times.is_empty() {
            Description::default()
        } else {
            self.take_news(catalog)
        }
    }

    /// Returns what only the run's end has shown.
    pub fn at_the_end(&mut self, catalog: &Catalog) -> Description {
        Description {
            other_units: catalog.describe_other_units(),
            ..self.take_news(catalog)
        }
    }

    /// Returns all that has not been described yet.
    fn take_news(&mut self, catalog: &Catalog) -> Description {
        let mut news = std::mem::take(&mut self.pending);
        if !std::mem::replace(&mut self.has_begun, true) {
            news.extend(catalog.describe_adjustments());
        }
        let [signals, events] = catalog.names_since(&mut self.names);
        news.extend(catalog.describe_names(&signals, &events));
        if let Some(recorded) = catalog.recorded_events() {
            // An event that has come needs no mention.
            let has_not_come = |name: &&String| {
                !catalog
                    .event(name)
                    .is_some_and(|event| catalog.has_event(event))
            };
            let unseen: Vec<_> = recorded
                .iter()
                .skip(self.recorded.unwrap_or(0))
                .filter(has_not_come)
                .cloned()
                .collect();
            let is_first = self.recorded.replace(recorded.len()).is_none();
            news.recorded_events = (is_first || !unseen.is_empty()).then_some(unseen);
        }
        news
    }
}
