//! A run that is given its records in process.

use invigil_ingest::{Batch, Catalog, InputError, NamedRecords, Time, format_time};
use invigil_monitors::{ScanDepth, Verdict};

use super::{Check, Error, Report, Value};
use crate::judge::{Judge, Oracles};

/// Records are judged in batches of this many, which changes no verdict.
const BATCH_ROWS: usize = 2048;

/// A run that is being judged. Its memory follows the rules' windows, not its length.
///
/// Times are nanoseconds on any clock, and must not go backwards. After an error the run takes no
/// more records, and its verdict is [`crate::Verdict::Error`].
#[must_use = "a run has no verdict until it is finished"]
pub struct Run<'a> {
    oracles: Oracles<'a>,
    judge: Judge,
    catalog: Catalog,
    records: NamedRecords,
    batch: Batch,
    latest: Time,
    error: Option<InputError>,
}

impl<'a> Run<'a> {
    #[doc(hidden)]
    pub fn new(oracles: Oracles<'a>, name: &str) -> Run<'a> {
        Run {
            oracles,
            judge: Judge::new(oracles, name),
            catalog: oracles.catalog(),
            records: NamedRecords::default(),
            batch: Batch::default(),
            latest: Time::MIN,
            error: None,
        }
    }

    /// Adds a record in which each field is a sample of the signal with its name.
    pub fn record<'f>(
        &mut self,
        time_ns: i64,
        fields: impl IntoIterator<Item = (&'f str, Value)>,
    ) -> Result<(), Error> {
        self.push(time_ns, None, fields)
    }

    /// Adds a named record. It is the event `@name`, and its fields are the signals `name.field`.
    pub fn event<'f>(
        &mut self,
        time_ns: i64,
        name: &str,
        fields: impl IntoIterator<Item = (&'f str, Value)>,
    ) -> Result<(), Error> {
        self.push(time_ns, Some(name), fields)
    }

    /// Says that some records were lost. No check can pass after that, though one can still fail.
    pub fn lose(&mut self, reason: &str) {
        self.judge
            .losses
            .push(InputError::new(reason, "").in_input(&self.judge.name));
    }

    /// Returns the checks of the rules that have failed whatever follows. It copies the run's
    /// state, so do not call it for each record.
    pub fn failures(&mut self) -> Vec<Check> {
        self.judge_batch();
        let Some((checker, rules)) = self.judge.checker.as_ref().zip(self.oracles.rules) else {
            return Vec::new();
        };
        if self.judge.span.is_none() {
            return Vec::new();
        }
        let outcomes =
            checker.outcomes_if_unfinished(rules, ScanDepth::Certain, &self.catalog, |_, count| {
                count > 0
            });
        rules
            .checks()
            .iter()
            .zip(outcomes)
            .filter(|(_, outcome)| outcome.verdict == Verdict::Fail)
            .map(|(check, outcome)| Check::new(check.id.clone(), outcome))
            .collect()
    }

    /// Ends the run at its latest record.
    pub fn finish(mut self) -> Report {
        self.judge_batch();
        self.judge
            .finish(self.oracles, &self.catalog, self.error)
            .into()
    }

    /// Adds a record to the batch, and judges the batch if that fills it.
    fn push<'f>(
        &mut self,
        time: Time,
        name: Option<&str>,
        fields: impl IntoIterator<Item = (&'f str, Value)>,
    ) -> Result<(), Error> {
        if self.error.is_none() {
            let pushed = if time < self.latest {
                let message = format!(
                    "time goes backwards, from {} to {}",
                    format_time(self.latest),
                    format_time(time)
                );
                Err(InputError::new(message, "give the records in time order"))
            } else {
                let fields = fields.into_iter().map(|(field, value)| (field, value.0));
                self.records
                    .push(time, name, fields, &mut self.catalog, &mut self.batch)
            };
            self.latest = time;
            self.error = pushed.err().map(|error| error.in_input(&self.judge.name));
        }
        if self.batch.times.len() >= BATCH_ROWS {
            self.judge_batch();
        }
        self.error
            .as_ref()
            .map_or(Ok(()), |error| Err(Error(error.to_string())))
    }

    fn judge_batch(&mut self) {
        let fed = self.judge.feed(self.oracles, &self.batch, &self.catalog);
        self.error = self.error.take().or(fed.err());
        self.batch.clear();
    }
}
