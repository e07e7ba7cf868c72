//! Says which data a doubt comes from: a gap, an outage, a tie or a late start.

use indexmap::IndexSet;
use invigil_ingest::{SignalId, Time, Value, format_duration, format_time};

use super::causes::round_up;
use super::{Cause, Explainer, Extent};
use crate::engine::checks::evaluator::CheckState;
use crate::engine::data::time_span::TimeSpan;
use crate::engine::input::presence::{Outage, OutageCause, Presence};
use crate::engine::input::sampler::SourceState;
use crate::engine::input::sources::Source;
use crate::engine::input::ties::Tie;
use crate::limits::DESCRIBED_OUTAGES;
use crate::model::formula::{Formula, FormulaId, Stream};
use crate::outcome::Finding;
use crate::syntax::quote_name;

/// How many different samples of a tie are listed.
const LISTED_SAMPLES: usize = 4;

impl<'a> Explainer<'a> {
    /// Returns the formulas of the clauses and, outside an interval, those of the scope too.
    fn roots(&self) -> Vec<FormulaId> {
        let mut roots = match &self.check.scope {
            Some(scope) if self.extent == Extent::Run => scope.roots(),
            _ => Vec::new(),
        };
        roots.extend(self.form.roots());
        roots
    }

    fn presence(&self, stream: Stream) -> Option<&'a Presence> {
        if let SourceState::Presence(presence) = self.sampler.watcher(Source::Presence(stream))? {
            Some(presence)
        } else {
            None
        }
    }

    /// Describes the first outage that meets the stretch, of anything that the check reads.
    pub(super) fn cause_in_outages(&self, stretch: TimeSpan) -> Option<Cause> {
        let stretch = stretch.shifted(self.start - self.run.start());
        let parts = self.model.formulas.parts(self.roots()).into_iter();
        let streams = parts.filter_map(|(id, _)| match *self.model.formulas.get(id) {
            Formula::Signal(signal) => Some(Stream::Signal(signal)),
            Formula::Presence(stream) => Some(stream),
            _ => None,
        });
        let outages = streams.filter_map(|stream| {
            let all = &self.presence(stream)?.outages;
            // Only the first ones are kept, and the last of them stands for the rest.
            let unlisted = all.last().filter(|_| all.len() == DESCRIBED_OUTAGES);
            let outage = all
                .iter()
                .find(|outage| TimeSpan::of(outage.from, outage.until).meets(stretch));
            let may_be_unlisted =
                |last: &&Outage| stretch.starting_at(last.until) != TimeSpan::default();
            Some((stream, outage.or(unlisted.filter(may_be_unlisted))?, all))
        });
        let (stream, outage, all) = outages.min_by_key(|(_, outage, _)| outage.from)?;
        Some(self.describe_outage(stream, outage, all))
    }

    /// Describes one outage of a stream. `all` has all its outages, by which the advice is sized.
    fn describe_outage(&self, stream: Stream, outage: &Outage, all: &[Outage]) -> Cause {
        let (name, sigil) = match stream {
            Stream::Signal(signal) => (self.run.catalog.name_in_run(signal), ""),
            Stream::Event(event) => (self.model.catalog.event_name(event).to_owned(), "@"),
        };
        let shown = format!("`{sigil}{name}`");
        let spelt = format!("{sigil}{}", quote_name(&name));
        let at = |time: Time| format_time(self.run.start().saturating_add(time));
        let end = if outage.until >= self.run.monitor.now {
            "the end".to_owned()
        } else {
            at(outage.until)
        };

        match outage.cause {
            OutageCause::Silence { last_sample, usual } => {
                let longest = format_duration(round_up(longest_silence(all) - 1));
                let usual = format_duration(round_up(usual));
                let is_early = self
                    .presence(stream)
                    .and_then(|presence| presence.rhythm.known_since())
                    > Some(last_sample);
                let came = if is_early { "then comes" } else { "came" };

                let remedy = match stream {
                    Stream::Signal(_) => format!(
                        "if it may pause like this, declare `signal {spelt} max_age {longest}`, \
                         or `max_age inf` if it is logged only on change"
                    ),
                    Stream::Event(_) => format!(
                        "if it must keep coming, check `time_since({spelt})`; \
                         if it may pause like this, declare `signal {spelt} max_age {longest}`"
                    ),
                };
                Cause::new(
                    format!(
                        "{shown} is silent from {} to {end}, though it {came} at least every \
                         {usual}",
                        at(last_sample)
                    ),
                    format!("find out why {shown} stopped; {remedy}"),
                )
            }
            OutageCause::TooOld(max_age) => Cause::new(
                format!(
                    "{shown} is past its `max_age` of {} from {} to {end}",
                    format_duration(max_age),
                    at(outage.from - 1)
                ),
                format!("find out why {shown} stopped, or narrow the check to where it must come"),
            ),
            OutageCause::Absence | OutageCause::Gap => {
                let guard = guard_against_absence(&name);
                Cause::new(
                    format!(
                        "the records lack {shown} from {} to {end}, or have something else in \
                         its place",
                        at(outage.from)
                    ),
                    format!("record {shown} throughout; if it may be missing, {guard}"),
                )
            }
        }
    }

    pub(super) fn describe_tie(&self, tie: &Tie) -> String {
        let values = || tie.samples.iter().map(|(_, value)| value);
        let numbers: Option<Vec<_>> = values()
            .map(|value| value.to_f64().filter(|number| !number.is_nan()))
            .collect();
        let samples = match numbers {
            Some(numbers) if numbers.len() > LISTED_SAMPLES => {
                let [least, greatest] = [f64::min, f64::max]
                    .map(|pick| Value::Number(numbers.iter().copied().fold(numbers[0], pick)));
                format!("from {least} to {greatest}")
            }
            _ => {
                let different: IndexSet<_> = values().map(Value::to_string).collect();
                let more = if different.len() > LISTED_SAMPLES {
                    " and others"
                } else {
                    ""
                };
                different
                    .into_iter()
                    .take(LISTED_SAMPLES)
                    .collect::<Vec<_>>()
                    .join(", ")
                    + more
            }
        };
        format!(
            "`{}` has several samples at this instant: {samples}",
            self.run.catalog.name_in_run(tie.signal)
        )
    }

    pub(super) fn advice_on_ties(&self, signal: SignalId) -> String {
        format!(
            "give the log finer times, or add `per` if the samples have several sources; \
             if only the last at an instant counts, declare `signal {} keep_last`",
            quote_name(&self.run.catalog.name_in_run(signal))
        )
    }

    /// Looks for a signal of the check that had several samples at one instant, before the
    /// stretch's end.
    pub(super) fn cause_in_ties(&self, stretch: TimeSpan) -> Option<Cause> {
        let (_, until) = stretch.shifted(self.start - self.run.start()).0?;
        let signals = self.model.signals_in(self.roots());
        let sources = self
            .sampler
            .first_samples
            .sources
            .iter()
            .zip(&self.sampler.watchers);
        let mut firsts = sources.filter_map(|((source, _), watcher)| match (*source, watcher) {
            (Source::Values(signal, _), SourceState::Ties(finder)) => {
                Some((signal, finder.first_time?))
            }
            (Source::Repeats(signal), SourceState::Repeats(repeats)) => {
                Some((signal, repeats.first_time?))
            }
            _ => None,
        });
        let (signal, time) =
            firsts.find(|(signal, time)| signals.contains(signal) && *time < until)?;
        let name = self.run.catalog.name_in_run(signal);
        let time = format_time(self.run.start().saturating_add(time));
        Some(Cause::new(
            format!("`{name}` has several samples at one instant, first at {time}"),
            self.advice_on_ties(signal),
        ))
    }

    pub(super) fn advice_on_gaps(&self) -> String {
        let longest = format_duration(round_up(self.sampler.longest_gap));
        format!(
            "get a log without that gap; if nothing can happen unseen in {longest}, bridge it \
             with `--max-gap {longest}`"
        )
    }

    /// Describes what was lost in a stretch in which something is known to have been lost.
    pub(super) fn cause_of_loss(&self, stretch: TimeSpan) -> Cause {
        let gap = self
            .sampler
            .first_samples
            .first_gap
            .map(|_| Cause::new("data was lost", self.advice_on_gaps()));
        let cause = self
            .cause_in_outages(stretch)
            .or(gap)
            .or_else(|| self.cause_in_ties(stretch.widened(0, 1)));
        cause.unwrap_or_else(|| {
            Cause::new(
                "some samples cannot be trusted",
                "get a log without gaps, silences or shared times",
            )
        })
    }

    /// Finds a signal that fell silent before its rhythm was known, where the check may have read
    /// its last sample. It returns a finding and advice.
    pub(super) fn early_silence(&self, check_state: &CheckState) -> Option<(Finding, String)> {
        let monitors = check_state.monitors.iter().zip(&check_state.exposures);
        let read_from = monitors
            .filter_map(|(monitor, exposure)| {
                Some(monitor.first_activation()? - exposure.look_back)
            })
            .min();
        // What activates the check is read from the start.
        let always_read = self.model.signals_in(self.check.activating_roots());

        let parts = self.model.formulas.parts(self.check.roots()).into_iter();
        let silences = parts.filter_map(|(id, _)| {
            let Formula::Signal(signal) = *self.model.formulas.get(id) else {
                return None;
            };
            let silence = self
                .presence(Stream::Signal(signal))?
                .rhythm
                .early_silence(self.until)?;
            let is_read =
                always_read.contains(&signal) || read_from.is_some_and(|from| from < silence.until);
            (is_read && !self.model.max_ages.contains_key(&signal))
                .then_some((signal, Outage::from(silence)))
        });
        let (signal, outage) = silences.min_by_key(|(_, outage)| outage.from)?;
        let Cause { what, advice } =
            self.describe_outage(Stream::Signal(signal), &outage, &[outage]);
        let finding = Finding {
            end: self.absolute(outage.until),
            ..self.remark(outage.from, what)
        };
        Some((finding, advice))
    }

    /// Finds a signal whose start-up was forgiven, though it came far later than its rhythm
    /// explains. It returns a finding and advice.
    pub(super) fn late_start(&self, check_state: &CheckState) -> Option<(Finding, String)> {
        let mut start_up = TimeSpan::default();
        for (monitor, exposure) in check_state.monitors.iter().zip(&check_state.exposures) {
            start_up.cover(exposure.start_up(monitor));
        }
        if start_up == TimeSpan::default() {
            return None;
        }

        let late = self
            .model
            .signals_in(self.check.roots())
            .into_iter()
            .filter_map(|signal| {
                let rhythm = &self.presence(Stream::Signal(signal))?.rhythm;
                let first = self.first_samples.first_sample(signal)?;
                let allowed = rhythm
                    .latest_start(self.until)?
                    .max(self.model.max_ages.get(&signal).copied().unwrap_or(0));
                start_up
                    .meets(TimeSpan::of(allowed.max(self.check.grace.warmup), first))
                    .then_some((first, signal, rhythm.slowest()))
            });
        let (first, signal, usual) = late.max()?;

        let name = self.run.catalog.name_in_run(signal);
        let delay = format_duration(round_up(first));
        let rhythm = usual.map(|usual| {
            format!(
                ", though it then comes at least every {}",
                format_duration(round_up(usual))
            )
        });
        let reason = format!(
            "`{name}` has no sample in the first {delay}{}",
            rhythm.unwrap_or_default()
        );
        let advice = format!(
            "record `{name}` from the start; if it takes that long to come up, declare \
             `warmup {delay}`"
        );
        let finding = Finding {
            end: self.absolute(first),
            ..self.remark(0, reason)
        };
        Some((finding, advice))
    }
}

/// Returns the longest time without a sample in any silence among the outages.
fn longest_silence(outages: &[Outage]) -> Time {
    let pauses = outages.iter().filter_map(|outage| match outage.cause {
        OutageCause::Silence { last_sample, .. } => Some(outage.until - last_sample),
        _ => None,
    });
    pauses.fold(0, Time::max)
}

/// Advises how to write a check on a signal that some records lack.
fn guard_against_absence(name: &str) -> String {
    if let Some((list, rest)) = name.rsplit_once('[')
        && let Some((index, _)) = rest.split_once(']')
    {
        let length = quote_name(&format!("{list}.length"));
        return format!("guard the check with `{length} > {index}`");
    }
    "judge each record instead, as in `on @Name(has(field))`".to_owned()
}
