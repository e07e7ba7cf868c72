//! Works out how a monitor must prepare each batch before it judges it: how each signal is logged,
//! which units to convert, and which texts to watch for misspellings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use invigil_ingest::{EventId, SignalId, Value};
use regex::Regex;

use crate::engine::input::conversion::Conversions;
use crate::engine::input::gather::Gatherer;
use crate::engine::input::profile::{LoggingProfile, LoggingProfiles};
use crate::engine::input::spelling::{TextTest, TextWatch};
use crate::engine::runtime::monitor::Preprocessor;
use crate::model::formula::{Formula, FormulaId, Literal};
use crate::model::{Check, Model, Need};
use crate::values::mapping::Mapping;

/// Builds a monitor's input stage. It watches the spelling of the texts that `checks` test for.
pub(super) fn preprocessor(model: &Model, checks: &[&Check]) -> Preprocessor {
    let is_complete = model.assumes_complete_log;
    let signal_count = model
        .mentions
        .keys()
        .map(|signal| signal.index() + 1)
        .max()
        .unwrap_or(0);
    let signals = (0..signal_count)
        .map(SignalId::from_index)
        .map(|signal| LoggingProfile {
            markers: model.markers.get(&signal).cloned().unwrap_or_default(),
            ..LoggingProfile::new(
                model.max_ages.get(&signal).copied(),
                model.keep_last.contains(&signal),
                is_complete,
            )
        });
    let event_ages = (0..model.fields.len()).map(|event| {
        model
            .event_max_ages
            .get(&EventId::from_index(event))
            .copied()
    });
    let events = event_ages.map(|max_age| LoggingProfile::new(max_age, false, is_complete));
    let declared = Arc::new(LoggingProfiles {
        signals: signals.collect(),
        events: events.collect(),
        ..LoggingProfiles::default()
    });

    let units = model.mentions.keys().filter_map(|&signal| {
        Some((
            signal,
            model.units.get(model.catalog.signal_name(signal))?.clone(),
        ))
    });
    let mut tests = BTreeMap::<_, BTreeSet<_>>::new();
    for (signal, test) in checks.iter().flat_map(|check| model.text_tests(check)) {
        tests.entry(signal).or_default().insert(test);
    }
    let texts = tests.into_iter().map(|(signal, tests)| {
        TextWatch::new(
            signal,
            tests.into_iter().map(|id| text_test(model, id)).collect(),
        )
    });
    let needs = checks.iter().flat_map(|check| &check.needs);
    let needed = needs.filter_map(|need| match *need {
        Need::Signal(signal) => Some((signal, false)),
        Need::Event(_) => None,
    });

    Preprocessor {
        profiles: declared.clone(),
        declared,
        revision: None,
        gatherer: Gatherer::new(model.catalog.signal_count()),
        marks_logged_nans: model.tests_for_nan,
        needed: needed.collect(),
        conversions: Conversions::new(units.collect()),
        texts: texts.collect(),
    }
}

/// Describes a formula that [`Model::text_tests`] returned.
fn text_test(model: &Model, id: FormulaId) -> TextTest {
    match model.formulas.get(id) {
        Formula::Map(Mapping::Matches(exact), _) => {
            let in_any_case = Regex::new(&format!("(?i){exact}")).unwrap_or_else(|_| exact.clone());
            TextTest {
                id,
                written: model
                    .text_patterns
                    .get(&id)
                    .cloned()
                    .unwrap_or_else(|| exact.to_string()),
                patterns: vec![exact.clone(), in_any_case],
            }
        }
        Formula::Literal(Literal(Value::Text(text))) => TextTest {
            id,
            written: text.to_string(),
            patterns: Vec::new(),
        },
        _ => unreachable!("nothing else is a test for text"),
    }
}
