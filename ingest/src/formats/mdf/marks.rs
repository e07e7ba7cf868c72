//! Turns a file's events into records: markers and triggers, and gaps where recording stopped.

use foldhash::HashMap;

use super::clock::Origin;
use super::file::MdfFile;
use super::layout::{EventKind, FileEvent};
use crate::model::{
    Batch, Catalog, Description, DoubtScope, Event, Gap, InputError, SignalId, Source, Time, Value,
    format_time,
};
use crate::order::Sorter;
use crate::wording::counted;

/// The wanted signals under each data group, group and channel, by its address. Groups of frames
/// are left out, as only a gap in everything can stand for lost frames.
pub(super) type Scopes = HashMap<u64, Vec<SignalId>>;

/// The records that are known before any data is read. They go out in one batch.
#[derive(Default)]
pub(super) struct Marks {
    /// The records, in any order.
    pub batch: Batch,
    /// When recording of everything was interrupted.
    pub interruptions: Vec<Time>,
    /// When recording of some signals was.
    partial_interruptions: Vec<Time>,
}

/// What is needed to place a file's events.
pub(super) struct Context<'a> {
    pub file: &'a MdfFile,
    pub origin: Origin,
    pub scopes: &'a Scopes,
    /// Whether an interruption makes signals unknown.
    pub marks_losses: bool,
}

impl Marks {
    pub fn add_events(
        &mut self,
        events: &[FileEvent],
        context: &Context,
        catalog: &mut Catalog,
    ) -> Result<(), InputError> {
        for (kind, name) in [
            (EventKind::Marker, "marker"),
            (EventKind::Trigger, "trigger"),
        ] {
            let named: Vec<&FileEvent> = events.iter().filter(|event| event.kind == kind).collect();
            if !named.is_empty() {
                self.add_named(name, &named, context.origin, catalog)?;
            }
        }
        for event in events {
            if matches!(
                event.kind,
                EventKind::Pause { .. } | EventKind::Interruption
            ) {
                self.add_interruption(event, context)?;
            }
        }
        if let Some(&first) = self.partial_interruptions.iter().min() {
            let message = format!(
                "the recording of some channels has {}, the first at {}",
                counted(self.partial_interruptions.len() as u64, "interruption"),
                format_time(first)
            );
            self.batch.notes.push(InputError::new(message, ""));
        }
        Ok(())
    }

    fn add_named(
        &mut self,
        name: &str,
        events: &[&FileEvent],
        origin: Origin,
        catalog: &mut Catalog,
    ) -> Result<(), InputError> {
        catalog.describe(Description {
            on_change: vec![name.to_owned()],
            ..Description::default()
        });
        let id = catalog.see_event(name.as_bytes())?;
        let field = catalog.see_field(Some(id), "name")?;
        let mut unplaced = 0;
        for event in events {
            let Some(time) = event
                .seconds
                .and_then(|seconds| origin.after_seconds(seconds))
            else {
                unplaced += 1;
                continue;
            };
            let row = self.batch.push_row(time);
            self.batch.events.push(Event { row, name: id });
            if let Some(field) = field {
                (self.batch.column_mut(field)).push(row, Value::Text(event.name.as_str().into()));
            }
        }
        if unplaced > 0 {
            let message = format!(
                "it has {} at an angle, a distance or an index, and only those at a time are read",
                counted(unplaced, name)
            );
            let doubt =
                InputError::new(message, "").concerning(DoubtScope::Records(name.to_owned()));
            self.batch.notes.push(doubt);
        }
        Ok(())
    }

    fn add_interruption(&mut self, event: &FileEvent, context: &Context) -> Result<(), InputError> {
        let time_of = |seconds: Option<f64>| context.origin.after_seconds(seconds?);
        let remedy = "to judge just an earlier part, use --until";
        let Some(time) = time_of(event.seconds) else {
            let message = "recording was interrupted, at a place that is not given as a time";
            self.batch.losses.push(InputError::new(message, ""));
            return Ok(());
        };
        // What was written at that instant still counts.
        let start = time + 1;
        let scopes = event
            .scope
            .iter()
            .map(|address| context.scopes.get(address));
        if let Some(scopes) = scopes
            .collect::<Option<Vec<_>>>()
            .filter(|scopes| !scopes.is_empty())
        {
            self.partial_interruptions.push(time);
            if context.marks_losses {
                let row = self.batch.push_row(start);
                for &signal in scopes.into_iter().flatten() {
                    context.file.charge(size_of::<Value>() as u64)?;
                    self.batch.column_mut(signal).push(row, Value::UNKNOWN);
                }
            }
            return Ok(());
        }

        self.interruptions.push(time);
        let until = match event.kind {
            EventKind::Pause { until } => time_of(until),
            _ => None,
        };
        if until.is_none() {
            let message = format!(
                "recording was interrupted at {}, and the file does not say for how long",
                format_time(time)
            );
            (self.batch.losses).push(InputError::new(message, remedy).after(Some(time)));
        }
        let row = self.batch.push_row(start);
        let until = until.unwrap_or(start).max(start + 1);
        self.batch.gaps.push(Gap { row, until });
        Ok(())
    }
}

impl Source for Marks {
    fn read(&mut self, _: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        batch.clear();
        let mut unsorted = std::mem::take(&mut self.batch);
        batch.take_remarks(&mut unsorted);
        let mut sorter = Sorter::default();
        sorter.push(&unsorted, |_| true);
        sorter.release_now(Time::MAX, batch);
        Ok(false)
    }
}
