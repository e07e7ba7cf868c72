//! Ends a diff, and gives it a verdict.

use invigil_ingest::{Catalog, InputError, Time, format_duration, format_time};
use invigil_monitors::{Finding, Outcome, Verdict, quote_name};

use super::doubts::{DESCRIBED, Doubt, TimedDoubt};
use super::signal::SignalContext;
use super::{Deviation, Diff, Difference, Place};
use crate::gold::standard::Gold;

/// How a run deviates from its gold standard.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    /// The first deviations, in the order of the run.
    pub deviations: Vec<Deviation>,
    /// How many deviations no `expect` line took, whether they are listed or not.
    pub unexpected: u64,
    /// How many were taken by one.
    pub expected: u64,
    /// The expected deviations that did not come, or not often enough, as they were written.
    pub unmet: Vec<String>,
    /// When the runs had grown too unlike for their events to be compared any further.
    pub gave_up_at: Option<Time>,
    /// The instant of the run from which it was compared.
    pub origin: Option<Time>,
    /// What the user should hear of, whatever the verdict.
    pub notes: Vec<InputError>,
}

fn finding(start: Time, end: Time, reason: String) -> Finding {
    Finding {
        start,
        end,
        reason: Some(reason),
        ..Finding::default()
    }
}

impl Diff {
    /// Ends the comparison. `span` has the times of the run's first and last record. Without
    /// `is_whole`, the run was not read to its end.
    pub fn finish(
        mut self,
        gold: &Gold,
        span: (Time, Time),
        is_whole: bool,
        catalog: &Catalog,
    ) -> (Outcome, Comparison) {
        let (start, end) = span;
        // Each doubt is kept as its finding and its remedy.
        let mut doubts = Vec::new();
        let throughout = |doubt: Doubt| {
            (
                finding(start, end.saturating_add(1), doubt.reason),
                doubt.remedy,
            )
        };
        if let Some(origin) = self.projection.sure_origin() {
            self.close(gold, origin, is_whole);
            for TimedDoubt { from, until, doubt } in self.doubts(gold, is_whole) {
                let until = origin.saturating_add(until.max(from + 1));
                let from = origin.saturating_add(from);
                doubts.push((finding(from, until, doubt.reason), doubt.remedy));
            }
        } else if let Some(rule) = &gold.abstraction.origin
            && is_whole
            && self.log.gaps.is_empty()
        {
            let in_gold = Place::at(gold.runs[0].origin);
            let missing =
                Deviation::new(&rule.written, Difference::Missing, in_gold, Place::at(end));
            self.log.listed.push(missing);
            self.log.unexpected += 1;
        } else {
            let reason = "the record to align on may be among those that were lost";
            doubts.push(throughout(Doubt::new(reason, "get a whole log")));
        }
        if let Some(doubt) = self.doubt_spelling(gold, catalog) {
            doubts.push(throughout(doubt));
        }
        if let Some(reason) = gold.unlike_units(catalog) {
            let remedy = "log it in the gold's unit throughout";
            doubts.push(throughout(Doubt::new(reason, remedy)));
        }

        let events = self.events.max(gold.runs[0].events.len() as u64);
        let activations = events + gold.tubes.len() as u64;
        let mut comparison = Comparison {
            unmet: self.unmet_expectations(gold, is_whole),
            notes: self.notes(gold),
            deviations: self.log.listed,
            unexpected: self.log.unexpected,
            expected: self.log.expected,
            gave_up_at: self.log.gave_up_at,
            origin: self.projection.origin,
        };
        comparison
            .deviations
            .sort_by(|one, other| order_of(one).cmp(&order_of(other)));
        (comparison.outcome(activations, doubts, end), comparison)
    }

    /// Records the deviations that only the run's end makes certain.
    fn close(&mut self, gold: &Gold, origin: Time, is_whole: bool) {
        let in_gold = gold.runs[0].streams.keys();
        let mut streams: Vec<_> = in_gold.chain(self.streams.keys()).cloned().collect();
        streams.sort_unstable();
        streams.dedup();
        for stream in streams {
            let has_given_up = self.log.gave_up_at.is_some();
            self.in_stream(gold, stream, |aligner, context| {
                if has_given_up {
                    aligner.classifier.settle_all(context);
                } else {
                    aligner.finish(is_whole, context);
                }
            });
        }

        // The last instant is final only if no further record can share it.
        let length = self.projection.length;
        let until = if is_whole {
            length.saturating_add(1)
        } else {
            length
        };
        for (index, (name, tube)) in gold.tubes.iter().enumerate() {
            let comparator = &mut self.signal_diffs[index];
            let context = &mut SignalContext {
                gold,
                name,
                tube,
                origin,
                log: &mut self.log,
            };
            comparator.judge_until(until, context);
            comparator.close(context);
            if comparator.cadence.first().is_none() && is_whole && self.log.gaps.is_empty() {
                let (due, _) = tube.first_samples;
                self.deviate(gold, name, due.min(length), Difference::SignalLacking);
            }
        }
    }

    /// Returns the `expect` lines that were not met. There are none unless the whole run was
    /// compared, as their deviations may lie in what was not.
    fn unmet_expectations(&self, gold: &Gold, is_whole: bool) -> Vec<String> {
        let is_compared_whole = is_whole
            && self.log.gaps.is_empty()
            && self.log.gave_up_at.is_none()
            && !self.has_interrupted_signal(gold);
        if !is_compared_whole {
            return Vec::new();
        }
        let counts = self.log.met.iter().copied().chain(std::iter::repeat(0));
        gold.abstraction
            .expectations
            .iter()
            .zip(counts)
            .filter(|(expectation, met)| met < expectation.count.start())
            .map(|(expectation, _)| expectation.written.clone())
            .collect()
    }

    /// Returns hints at lines that the abstraction may lack, or may have misspelt.
    fn notes(&self, gold: &Gold) -> Vec<InputError> {
        let abstraction = &gold.abstraction;
        let events = &gold.runs[0].events;
        let mut notes = Vec::new();
        let mut note = |message: String, remedy: &str| {
            notes.push(InputError::new(message, remedy).in_input(&gold.place.0))
        };

        if abstraction.leaves_out_bookkeeping() {
            note(
                "timestamps, ids, sequence numbers and padding are not compared".to_owned(),
                "`compare NAMES` puts some back, and `compare *` all",
            );
        }

        let varying = self
            .log
            .changed_fields
            .iter()
            .filter(|&((event, _), &count)| {
                let in_gold = || events.iter().filter(|other| other.name == *event).count() as u64;
                count >= 3 && (count >= 100 || count * 2 > in_gold())
            });
        for ((event, field), count) in varying.take(DESCRIBED) {
            let name = quote_name(&format!("{event}.{field}"));
            note(
                format!("{name} differs in {count} events"),
                &format!("if it varies from run to run, add `mask {name}`"),
            );
        }

        let delays = self
            .streams
            .values()
            .map(|aligner| aligner.classifier.largest_delay);
        let delay = delays.max().unwrap_or(0) as Time;
        let (_, longest_run) = gold.lengths;
        if abstraction.timing.is_none() && delay > longest_run / 100 && self.log.unexpected == 0 {
            let message = format!(
                "events come up to {} earlier or later than in the gold",
                format_duration(delay)
            );
            note(message, "their times are compared only with `timing`");
        }

        for (pattern, has_come) in abstraction.only.iter().zip(&self.has_wanted_event) {
            if pattern.is_event && !has_come && !events.iter().any(|event| pattern.fit(&event.name))
            {
                note(
                    format!("`only` names `@{}`, which neither run has", pattern.written),
                    "check its spelling",
                );
            }
        }
        notes
    }
}

/// Returns the key by which deviations are put in the order of the run.
fn order_of(deviation: &Deviation) -> impl Ord {
    let record = |place: &Place| place.event.as_ref().map(|event| event.record);
    // An event that the run lacks goes just after the record before it.
    let in_run = match record(&deviation.run) {
        Some(record) => Some(2 * record),
        None => deviation
            .run
            .before
            .last()
            .map(|event| 2 * event.record + 1),
    };
    (
        deviation.run.time,
        in_run,
        record(&deviation.gold),
        deviation.kind(),
        &deviation.name,
    )
}

impl Comparison {
    /// Gives the verdict. Each doubt comes with its remedy, and `end` is the time of the last
    /// record.
    fn outcome(&self, activations: u64, doubts: Vec<(Finding, String)>, end: Time) -> Outcome {
        let mut failures: Vec<_> = self
            .deviations
            .iter()
            .filter(|deviation| !deviation.is_expected)
            .map(|deviation| finding(deviation.run.time, deviation.end(), deviation.to_string()))
            .collect();
        let further_failures = failures.split_off(failures.len().min(DESCRIBED));
        for line in &self.unmet {
            let reason = format!("`{line}` was expected, and did not come");
            failures.push(finding(end, end.saturating_add(1), reason));
        }

        let violations = self.unexpected + self.unmet.len() as u64;
        let (verdict, explanation) = if violations > 0 {
            let gave_up = |time| {
                format!(
                    "the runs are too unlike for their events to be compared after {}",
                    format_time(time)
                )
            };
            (Verdict::Fail, self.gave_up_at.map(gave_up))
        } else if let Some((_, remedy)) = doubts.first() {
            (Verdict::Inconclusive, Some(remedy.clone()))
        } else if activations == 0 {
            let explanation = "neither run has anything that `only` names";
            (Verdict::None, Some(explanation.to_owned()))
        } else {
            (Verdict::Pass, None)
        };
        let doubts = doubts.into_iter().map(|(finding, _)| finding);
        Outcome {
            verdict,
            activations,
            violations,
            first_violation: failures.first().map(|failure| failure.start),
            failures,
            further_failures,
            doubts: doubts.take(DESCRIBED).collect(),
            explanation,
            ..Outcome::default()
        }
    }
}
