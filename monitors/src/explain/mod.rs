//! Turns what the engine found into verdicts, and says in words what lies behind them.

mod conditions;
mod errors;
mod instances;

use invigil_ingest::{Catalog, Time, format_time};

use crate::engine::history::Reading;
use crate::engine::monitor::CheckMonitor;
use crate::mistake::Span;
use crate::model::{Check, Form, Model};
use crate::{Ending, Finding, Monitor, Outcome, Verdict};

/// Explains one check on one closed run.
pub(crate) struct Explainer<'a> {
    pub source: &'a str,
    pub model: &'a Model,
    pub check: &'a Check,
    pub monitor: &'a Monitor,
    pub catalog: &'a Catalog,
    pub ending: Ending,
}

impl Explainer<'_> {
    pub fn outcome(&self, state: &CheckMonitor) -> Outcome {
        let outcome = match (self.error(state), state, &self.check.form) {
            (None, CheckMonitor::When(when, _), _) => self.when(&when.findings),
            (None, CheckMonitor::Instant(instant), _) => self.instant(instant),
            (None, CheckMonitor::Steps(steps), Form::On(pattern)) => self.steps(&steps.tally, pattern),
            (explanation, ..) => Outcome { verdict: Verdict::Error, explanation, ..Outcome::default() },
        };
        Outcome { warnings: self.warnings(), ..outcome }
    }

    /// The last instant that was judged.
    fn last_instant(&self) -> Time {
        self.monitor.now - 1
    }

    fn absolute(&self, time: Time) -> Time {
        self.monitor.start.unwrap_or(0).saturating_add(time)
    }

    fn show(&self, time: Time) -> String {
        format_time(self.absolute(time))
    }

    fn quote(&self, span: Span) -> String {
        format!("`{}`", span.quote(self.source))
    }

    fn finding(&self, reading: &Reading, until: Time, reason: Option<String>) -> Finding {
        let values = reading.values.iter().map(|(slot, value)| (self.model.signal_name(*slot).to_owned(), value.clone()));
        Finding { start: self.absolute(reading.time), end: self.absolute(until), values: values.collect(), reason }
    }

    /// Names the events in the check's `when` or trigger that the run does not have.
    fn never_activated(&self, what: &str) -> Option<String> {
        let written = self.check.form.activation()?;
        let absent = self.model.events_in([written.id]).into_iter().filter(|&event| !self.catalog.has_event(event));
        let absent: Vec<_> = absent.map(|event| format!("`@{}`", self.catalog.event_name(event))).collect();
        let cause = if absent.is_empty() { String::new() } else { format!(": the run has no {}", absent.join(" and no ")) };
        Some(format!("{} {what}{cause}", self.quote(written.span)))
    }
}
