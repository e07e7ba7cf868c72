//! Assembles a monitor: groups the checks by their keys, and builds a substream for each group.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use invigil_ingest::{SignalId, Value};

use super::graph::GraphBuilder;
use super::ties::Tied;
use crate::compile::input::preprocessor;
use crate::engine::checks::evaluator::{CheckMonitor, CheckState, Evaluator};
use crate::engine::checks::forgiveness::Exposure;
use crate::engine::input::sampler::Sampler;
use crate::engine::runtime::key_layout::Layout;
use crate::engine::runtime::keyed::KeyedSubstreams;
use crate::engine::runtime::monitor::Monitor;
use crate::engine::runtime::substream::Substream;
use crate::model::{Check, FieldUses, Key, Measure, Model, ValueNames};

/// Where a check's state is in a monitor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CheckPosition {
    /// The index of its `per` key's group, if it has a key.
    pub keyed: Option<usize>,
    /// Its index among the checks of its group.
    pub check_state: usize,
}

/// Compiles all the checks and measures. It also returns where each check is.
pub(crate) fn compile(model: &Model) -> (Monitor, Vec<CheckPosition>) {
    compile_checks(
        model,
        &model.checks.iter().collect::<Vec<_>>(),
        &model.measures,
    )
}

/// Compiles some checks and measures. It also returns where each check is.
pub(crate) fn compile_checks(
    model: &Model,
    checks: &[&Check],
    measures: &[(Measure, FieldUses)],
) -> (Monitor, Vec<CheckPosition>) {
    let mut groups: IndexMap<&[Key], Vec<&Check>> = IndexMap::from([(&[][..], Vec::new())]);
    let positions = checks.iter().map(|&check| {
        let entry = groups.entry(&check.keys);
        let keyed = entry.index().checked_sub(1);
        let checks = entry.or_default();
        checks.push(check);
        CheckPosition {
            keyed,
            check_state: checks.len() - 1,
        }
    });
    let positions = positions.collect();

    let fields = event_fields(model);
    let keyed = groups
        .iter()
        .skip(1)
        .map(|(keys, checks)| {
            keyed_substreams(model, keys, checks, substream(model, checks, None, &fields))
        })
        .collect();

    let uses = checks
        .iter()
        .map(|check| &check.uses)
        .chain(measures.iter().map(|(_, uses)| uses));
    let measures: Vec<_> = measures
        .iter()
        .map(|(measure, _)| measure.clone())
        .collect();
    let shadowed: IndexSet<_> = uses
        .flat_map(|uses| uses.shadowed.keys().copied())
        .collect();
    let substream = substream(model, &groups[0], Some(&measures), &fields);
    let shadowed = shadowed.into_iter().collect();
    let monitor = Monitor::new(substream, keyed, shadowed, preprocessor(model, checks));
    (monitor, positions)
}

/// Returns, for each event, the fields that are read from its records.
pub(super) fn event_fields(model: &Model) -> Arc<[Vec<SignalId>]> {
    model
        .fields
        .iter()
        .map(|fields| fields.iter().copied().collect())
        .collect()
}

/// Compiles one group of checks. Only the group without a key has `measures`.
fn substream(
    model: &Model,
    checks: &[&Check],
    measures: Option<&[Measure]>,
    fields: &Arc<[Vec<SignalId>]>,
) -> Substream {
    let mut builder = GraphBuilder::new(model);
    let mut check_states: Vec<_> = checks
        .iter()
        .map(|check| builder.check_state(check))
        .collect();
    if let Some(measures) = measures {
        check_states.push(builder.end_check_state(Vec::new(), measures));
    }
    substream_of(builder, check_states, fields)
}

/// Finishes a graph, and puts it behind a sampler of what it reads.
pub(super) fn substream_of(
    mut builder: GraphBuilder,
    check_states: Vec<CheckState>,
    fields: &Arc<[Vec<SignalId>]>,
) -> Substream {
    let ends: Vec<_> = check_states
        .iter()
        .map(|check_state| check_state.nodes_end)
        .collect();
    builder.graph.share_memory(&ends, &builder.read_later);
    Substream::new(
        Sampler::new(builder.sources, fields.clone()),
        Evaluator::new(builder.graph, check_states),
    )
}

/// Builds what deals records out by key, to a clone of `blank` for each.
pub(super) fn keyed_substreams(
    model: &Model,
    keys: &[Key],
    checks: &[&Check],
    blank: Substream,
) -> KeyedSubstreams {
    let roots = || checks.iter().flat_map(|check| check.roots());
    let mut columns = model.signals_in(roots());
    let markers: Vec<_> = columns
        .iter()
        .filter_map(|signal| model.markers.get(signal))
        .flatten()
        .collect();
    columns.extend(markers.into_iter().map(|marker| marker.column()));
    columns.extend(
        checks
            .iter()
            .flat_map(|check| &check.uses.read)
            .map(|&(_, field)| field),
    );

    let key: Vec<_> = keys.iter().map(|key| key.columns.clone()).collect();
    let all_columns = columns.iter().chain(key.iter().flatten()).copied();
    let layout = Layout {
        per_element: all_columns
            .filter(|column| model.per_element.contains(column))
            .collect(),
        key,
        columns: columns.into_iter().collect(),
        events: model.events_in(roots()).into_iter().collect(),
    };
    KeyedSubstreams::new(layout, blank)
}

impl GraphBuilder<'_> {
    /// Compiles a check: its clauses, its `valid` lines and its measures.
    fn check_state(&mut self, check: &Check) -> CheckState {
        let (monitor, measures) = match &check.scope {
            Some(scope) => (
                self.exposed(&scope.roots(), None, check.grace, |this| {
                    this.scope_monitor(check, scope)
                }),
                &[][..],
            ),
            None => (
                self.monitor(&check.form, &check.names, check.grace),
                &check.measures[..],
            ),
        };
        let validity = check
            .validity
            .iter()
            .map(|(form, _)| self.monitor(form, &ValueNames::default(), check.grace));
        let monitors = [monitor].into_iter().chain(validity).collect();
        self.end_check_state(monitors, measures)
    }

    /// Compiles a check's measures, and ends its part of the graph.
    pub(super) fn end_check_state(
        &mut self,
        monitors: Vec<(CheckMonitor, Exposure)>,
        measures: &[Measure],
    ) -> CheckState {
        let gauges = self.with_tied(Tied::Extremes, |this| {
            measures
                .iter()
                .map(|measure| (this.value(measure.value), Value::UNKNOWN))
                .collect()
        });
        let (monitors, exposures) = monitors.into_iter().unzip();
        self.check_state_start = self.graph.len();
        CheckState {
            monitors,
            exposures,
            gauges,
            nodes_end: self.graph.len(),
        }
    }
}
