//! Finds the records that failures are about, as a run is read again: where each is in its log, and
//! what fields it has.

use std::collections::BTreeMap;

use invigil_ingest::{Batch, Catalog, Event, SignalId, Time, Value};
use invigil_monitors::{CheckInfo, Finding, Rules, Verdict};

use super::first_of_the_rules;
use crate::judge::Oracles;
use crate::verdict::RunResult;

/// In a run with more records, only each check's first failure is looked up.
const SHORT_RUN_RECORDS: u64 = 500_000;
/// The most failures of a run that are looked up.
const MAX_FAILURES: usize = 1000;
/// How many records are kept, of those at one instant that fit a failure equally well.
const MAX_CANDIDATES: usize = 3;
/// The most fields of one event that are decoded.
const MAX_FIELDS: usize = 200;
/// How many elements of an array are decoded. The last only shows that there are more.
pub const DECODED_ELEMENTS: usize = 5;

/// A record that a failure is about.
#[derive(Clone, Debug)]
pub struct MatchedRecord {
    /// The index of the failure among its check's.
    pub failure: usize,
    pub time: Time,
    /// The event's name, or `None` if the record only has samples that the check reads.
    pub event: Option<String>,
    /// The event's fields, without its name before theirs.
    pub fields: Vec<(String, Value)>,
    /// How many records of its instant fit the failure as well as it does, itself included.
    pub candidates: usize,
    pub location: Option<Location>,
}

/// Where a log has a record.
#[derive(Clone, Debug)]
pub struct Location {
    /// The log, if the run has several.
    pub input: Option<String>,
    pub line: Option<u64>,
    /// The time as the log writes it.
    pub written_time: String,
}

/// Returns the names of the fields of a check's events, as far as the run has named them.
pub(crate) fn fields_to_show(check: &CheckInfo, catalog: &Catalog) -> Vec<String> {
    let is_early = |name: &&str| {
        let indices = name.split('[').filter_map(|part| part.split_once(']'));
        indices
            .filter_map(|(index, _)| index.parse::<usize>().ok())
            .all(|index| index < DECODED_ELEMENTS)
    };
    let mut names = Vec::new();
    for &event in &check.events {
        let prefix = format!("{}.", catalog.event_name(catalog.event_in_run(event)));
        let all = catalog.seen_signals();
        let fields = all.filter_map(|name| name.strip_prefix(&prefix));
        let early = fields.filter(is_early).take(MAX_FIELDS);
        names.extend(early.map(|field| format!("{prefix}{field}")));
    }
    names
}

/// What a record did to a failure.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The failure starts at it.
    Cause,
    Forbidden,
}

/// A record that fits a search.
struct Candidate {
    /// Its place among the records of its instant that have a time of their own, if it has one.
    order: Option<usize>,
    event: Option<String>,
    fields: Vec<(String, Value)>,
}

/// The search for one record of one failure.
struct Search {
    /// The check's index among the rules'.
    check: usize,
    failure_index: usize,
    failure: Finding,
    role: Role,
    /// How badly the candidates fit. A record that fits better replaces them all.
    misfit: Misfit,
    candidates: Vec<Candidate>,
    count: usize,
}

/// How badly a record fits a failure. The first field weighs most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Misfit {
    is_no_event: bool,
    is_filter_unsettled: bool,
    /// How many of its values differ from those that the failure gives under the same names.
    differences: usize,
}

/// The searches at one time.
#[derive(Default)]
struct Instant {
    searches: Vec<Search>,
    /// How many records with a time of their own it has had.
    timed_records: usize,
    locations: Vec<Location>,
}

/// One row of a batch.
struct Row<'a> {
    batch: &'a Batch,
    catalog: &'a Catalog,
    event: Option<Event>,
    samples: Vec<(SignalId, Value)>,
    order: Option<usize>,
}

/// Looks for the records of a run's failures.
pub struct RecordFinder<'a> {
    rules: &'a Rules,
    first_rule: usize,
    instants: BTreeMap<Time, Instant>,
}

impl<'a> RecordFinder<'a> {
    /// Returns `None` if no check of the rules has failed.
    pub fn of(oracles: Oracles<'a>, result: &RunResult) -> Option<RecordFinder<'a>> {
        let (rules, first_rule) = (oracles.rules?, first_of_the_rules(oracles));
        let is_short = result.records <= SHORT_RUN_RECORDS;
        let results = result.checks.iter().skip(first_rule);
        let mut failures = Vec::new();
        for (check, result) in results.take(rules.checks().len()).enumerate() {
            if result.outcome.verdict == Verdict::Fail {
                let listed = result.outcome.failures.iter().enumerate();
                let wanted = listed.filter(|&(index, _)| is_short || index == 0);
                failures.extend(wanted.map(|(index, failure)| (index, check, failure)));
            }
        }
        // Every check's first failure comes before any check's second.
        failures.sort_by_key(|&(index, ..)| index);

        let mut instants = BTreeMap::<Time, Instant>::new();
        for (failure_index, check, failure) in failures.into_iter().take(MAX_FAILURES) {
            let forbidden = failure.forbidden_at.map(|time| (time, Role::Forbidden));
            for (time, role) in [(failure.start, Role::Cause)].into_iter().chain(forbidden) {
                instants.entry(time).or_default().searches.push(Search {
                    check,
                    failure_index,
                    failure: failure.clone(),
                    role,
                    misfit: Misfit::default(),
                    candidates: Vec::new(),
                    count: 0,
                });
            }
        }
        (!instants.is_empty()).then_some(RecordFinder {
            rules,
            first_rule,
            instants,
        })
    }

    /// Returns the times of the records that it looks for, in order.
    pub fn times(&self) -> Vec<Time> {
        self.instants.keys().copied().collect()
    }

    /// Notes where the next record of that time is in its log.
    pub fn locate(&mut self, time: Time, location: Location) {
        if let Some(instant) = self.instants.get_mut(&time) {
            instant.locations.push(location);
        }
    }

    pub fn feed(&mut self, batch: &Batch, catalog: &Catalog) {
        let (Some(&first), Some(&last)) = (batch.times.first(), batch.times.last()) else {
            return;
        };
        for (&time, instant) in self.instants.range_mut(first..=last.max(first)) {
            let start = batch.times.partition_point(|&other| other < time);
            let end = batch.times.partition_point(|&other| other <= time);
            for index in start as u32..end as u32 {
                let is_timed = batch.untimed.binary_search(&index).is_err();
                let order = is_timed.then_some(instant.timed_records);
                instant.timed_records += usize::from(is_timed);
                let row = Row::at(batch, catalog, index, order);
                for search in &mut instant.searches {
                    search.consider(self.rules, &row);
                }
            }
        }
    }

    /// Gives each failed check the records that were found.
    pub fn finish(self, result: &mut RunResult) {
        for (time, instant) in self.instants {
            // Locations go with records by their order, which only holds within one log.
            let locations = &instant.locations;
            let are_paired = locations.len() == instant.timed_records
                && locations.iter().all(|own| own.input == locations[0].input);
            for search in instant.searches {
                let records = &mut result.checks[self.first_rule + search.check].records;
                for candidate in search.candidates {
                    let order = candidate.order.filter(|_| are_paired);
                    let location = order.map(|order| locations[order].clone());
                    if location.is_some() || candidate.event.is_some() {
                        records.push(MatchedRecord {
                            failure: search.failure_index,
                            time,
                            event: candidate.event,
                            fields: candidate.fields,
                            candidates: search.count,
                            location,
                        });
                    }
                }
            }
        }
    }
}

impl<'a> Row<'a> {
    fn at(batch: &'a Batch, catalog: &'a Catalog, row: u32, order: Option<usize>) -> Row<'a> {
        let mut samples = Vec::new();
        for (index, column) in batch.columns.iter().enumerate() {
            let signal = SignalId::from_index(index);
            if let Ok(place) = column.rows.binary_search(&row)
                && !catalog.is_marker(signal)
            {
                samples.push((signal, column.values.get(place)));
            }
        }
        samples.sort_by_key(|&(signal, _)| catalog.rank(signal));
        let event = batch.events.binary_search_by_key(&row, |event| event.row);
        Row {
            batch,
            catalog,
            event: event.ok().map(|index| batch.events[index]),
            samples,
            order,
        }
    }

    /// Returns the samples whose names have this prefix, under the rest of their names.
    fn named<'p>(&'p self, prefix: &'p str) -> impl Iterator<Item = (&'p str, &'p Value)> {
        self.samples.iter().filter_map(move |(signal, value)| {
            let name = self.catalog.signal_name(*signal);
            Some((name.strip_prefix(prefix)?, value))
        })
    }

    fn has_sample_for(&self, check: &CheckInfo) -> bool {
        self.named("").any(|(name, _)| {
            let mut signals = check.signals.iter();
            signals.any(|&signal| self.catalog.draws_on(signal, name))
        })
    }
}

impl Search {
    /// Keeps a row if it fits at least as well as any before it.
    fn consider(&mut self, rules: &Rules, row: &Row) {
        let (check, failure, catalog) = (self.check, &self.failure, row.catalog);
        let matches = row.event.map_or(Some(false), |event| match self.role {
            Role::Cause => rules.is_cause(check, failure, (row.batch, event), catalog),
            Role::Forbidden => rules.is_forbidden(check, failure, (row.batch, event), catalog),
        });
        let is_no_event = matches == Some(false);
        if is_no_event && !(self.role == Role::Cause && row.has_sample_for(&rules.checks()[check]))
        {
            return;
        }

        let event = row.event.map(|event| catalog.event_name(event.name));
        let prefix = event.map_or(String::new(), |event| format!("{event}."));
        let misfit = Misfit {
            is_no_event,
            is_filter_unsettled: matches.is_none(),
            differences: self.differences(row, &prefix),
        };
        if self.count == 0 || misfit < self.misfit {
            self.misfit = misfit;
            self.count = 0;
            self.candidates.clear();
        }
        if misfit > self.misfit {
            return;
        }
        self.count += 1;
        if self.count <= MAX_CANDIDATES {
            let fields = row.named(&prefix).filter(|_| !is_no_event);
            self.candidates.push(Candidate {
                order: row.order,
                event: event.filter(|_| !is_no_event).map(str::to_owned),
                fields: fields
                    .map(|(name, value)| (name.to_owned(), value.clone()))
                    .collect(),
            });
        }
    }

    /// Counts the parts of the failure's key, and its values, that the row has otherwise.
    fn differences(&self, row: &Row, prefix: &str) -> usize {
        let differs = |prefix: &str, name: &str, value: &Value| {
            row.named(prefix)
                .any(|(own_name, own)| own_name == name && own != value)
        };
        let key = self.failure.key.iter();
        let of_key = key.filter(|(name, value)| differs(prefix, name, value));
        // The values are those at the failure's start. `c.id` is a field of the trigger.
        let values = self.failure.values.iter();
        let of_values = values.filter(|(name, value)| {
            let field = name.split_once('.').map_or("", |(_, field)| field);
            let value = value.as_ref().filter(|_| self.role == Role::Cause);
            value.is_some_and(|value| differs("", name, value) || differs(prefix, field, value))
        });
        of_key.count() + of_values.count()
    }
}
