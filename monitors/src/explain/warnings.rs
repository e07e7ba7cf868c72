//! Names that look misspelt, and samples that a check cannot tell apart.

use invigil_ingest::nearest_name;

use super::Run;
use super::errors::backticked;
use crate::engine::lane::Lane;
use crate::formula::Formula;
use crate::model::Check;
use crate::quote_name;

impl Run<'_> {
    pub(super) fn warnings(&self, check: &Check, lanes: &[Lane]) -> Vec<String> {
        let events = self.model.events_in(check.roots());
        let absent_events = events.iter().filter(|&&event| !self.catalog.has_event(event)).filter_map(|&event| {
            let name = self.catalog.event_name(event);
            if self.catalog.seen_events().next().is_none() {
                return Some("the run has no events; if a field names its records, give that to --event-column".to_owned());
            }
            let near = nearest_name(name, self.catalog.seen_events())?;
            Some(format!("the run has no `@{name}`, but it has `@{}`", quote_name(near)))
        });
        let absent_fields = self.absent_fields(&check.uses).into_iter().map(|(event, field)| {
            let event = self.catalog.event_name(event);
            let field = &self.catalog.signal_name(field)[event.len() + 1..];
            let siblings = self.catalog.seen_signals().filter_map(|other| other.strip_prefix(event)?.strip_prefix('.'));
            let hint =
                nearest_name(field, siblings).map_or(String::new(), |near| format!("; did you mean {}?", backticked(near)));
            format!("no `@{event}` has a field `{field}`{hint}")
        });
        let repeated = self.model.formulas.parts(check.roots()).into_iter().filter_map(|(id, _)| {
            let (&Formula::Sampled(signal) | &Formula::Signal(signal)) = self.model.formulas.get(id) else { return None };
            lanes.iter().any(|lane| lane.sampler.repeated.binary_search(&signal).is_ok()).then(|| {
                let name = self.catalog.signal_name(signal);
                let remedy = match self.catalog.event_of(signal) {
                    Some(event) => {
                        format!("`on @{0}` and `each = @{0}` see them all", quote_name(self.catalog.event_name(event)))
                    }
                    None => "use `per` if they have several sources, or else give the log finer times".to_owned(),
                };
                format!("`{name}` has several samples at one instant, and only the last counts; {remedy}")
            })
        });
        absent_events.chain(absent_fields).chain(repeated).collect()
    }
}
