//! Finds the time among a JSON record's values, and reads it.

use std::borrow::Cow;

use super::JsonLinesDecoder;
use crate::model::{Batch, Catalog, InputError, Time, TimeUnit};
use crate::parse::clock::{TimeField, no_time_field};
use crate::parse::json::paths::PathId;
use crate::parse::timestamp::with_fraction;

/// How many records may come before the first one with a time, as a title might.
const MAX_UNTIMED_RECORDS: u32 = 100;

impl JsonLinesDecoder {
    /// Chooses the time field among the current line's values. Fails once too many records have had
    /// none.
    pub(super) fn find_time_field(
        &mut self,
        line: &[u8],
        catalog: &Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        let names: Vec<&str> = self
            .leaves
            .iter()
            .map(|leaf| self.paths.name(leaf.path))
            .collect();
        let fraction_of = |name: &str| {
            let stamp = [".sec", ".secs", ".seconds"]
                .iter()
                .find_map(|suffix| name.strip_suffix(suffix))?;
            names.iter().position(|other| {
                matches!(
                    other.strip_prefix(stamp),
                    Some(".nanosec" | ".nsec" | ".nsecs" | ".nanos")
                )
            })
        };
        let stamps: Vec<&str> = names
            .iter()
            .map(|&name| {
                fraction_of(name)
                    .and(name.rsplit_once('.'))
                    .map_or(name, |(stamp, _)| stamp)
            })
            .collect();
        let cells: Vec<_> = self.leaves.iter().map(|leaf| leaf.bytes(line)).collect();

        let found = [&stamps, &names]
            .into_iter()
            .find_map(|names| TimeField::find(names, &[], &cells, &self.options));
        let Some(mut field) = found else {
            let (count, problem) = self.untimed.get_or_insert_with(|| {
                (0, no_time_field(&names, &self.options).at_line(self.line))
            });
            *count += 1;
            if *count > MAX_UNTIMED_RECORDS {
                let message = format!(
                    "in the first {MAX_UNTIMED_RECORDS} records, {}",
                    problem.message
                );
                return Err(InputError {
                    message,
                    ..problem.clone()
                });
            }
            return Ok(());
        };

        self.fraction_path = fraction_of(names[field.index]).map(|index| self.leaves[index].path);
        // Only a testbed has a step, and its times are seconds.
        let is_testbed_time = field.unit.is_none() && catalog.step().is_some();
        if self.fraction_path.is_some() || is_testbed_time {
            field.unit = Some(TimeUnit::Seconds);
        }
        self.time_path = self.leaves[field.index].path;
        self.untimed = None;
        self.clock.read_from(&field);
        if let Some(note) = field.note.take() {
            batch.notes.push(note);
        }
        self.joined_time = field
            .is_joined()
            .then(|| (field, self.leaves.iter().map(|leaf| leaf.path).collect()));
        Ok(())
    }

    /// Reads the current line's time. Returns `None` if the record is lost for want of one.
    #[inline(always)]
    pub(super) fn read_time(
        &mut self,
        line: &[u8],
        batch: &mut Batch,
    ) -> Result<Option<Time>, InputError> {
        let value = |path: PathId| {
            self.leaves
                .iter()
                .find(|leaf| leaf.path == path)
                .map(|leaf| leaf.bytes(line))
        };
        let whole = value(self.time_path).unwrap_or_default().trim_ascii();
        let text = match (self.fraction_path.and_then(value), &self.joined_time) {
            (Some(fraction), _) => with_fraction(whole, fraction, 9).into(),
            (None, Some((field, paths))) => field.join(&mut self.clock, |place| {
                value(paths[place]).unwrap_or_default()
            }),
            (None, None) => Cow::Borrowed(whole),
        };
        // Some writers escape the slashes of a date.
        let text = if text.contains(&b'\\') {
            text.iter().copied().filter(|&byte| byte != b'\\').collect()
        } else {
            text
        };
        self.clock.read(&text, self.line, batch)
    }
}
