//! Some checks and the graph that they share, judging one run, one key's part of it, or one
//! interval.

use invigil_ingest::{Time, Value};
use serde::{Deserialize, Serialize};

use super::forgiveness::Exposure;
use super::history::History;
use super::instant::InstantMonitor;
use super::scope::ScopeMonitor;
use super::tap::{TapBuffer, Taps};
use super::when::{WhenMonitor, WhenScratch};
use crate::engine::data::error::EvaluationError;
use crate::engine::data::time_span::TimeSpan;
use crate::engine::data::trace::Piecewise;
use crate::engine::graph::{Graph, Workspace};
use crate::engine::input::chunk::Chunk;
use crate::engine::steps::StepsMonitor;
use crate::engine::wiring::{Operand, View};
use crate::model::formula::FormulaId;

/// A graph, and the checks that read it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Evaluator {
    pub graph: Graph,
    pub check_states: Vec<CheckState>,
    history: History,
    /// A span over the gaps so far.
    gaps: TimeSpan,
}

/// The state of one check.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CheckState {
    /// The monitor of the check's own clauses, and then one for each of its validity conditions.
    pub monitors: Vec<CheckMonitor>,
    /// An audit for each monitor.
    pub exposures: Vec<Exposure>,
    /// Each measure, and its value once the run is over.
    pub gauges: Vec<(Operand, Value)>,
    /// The check reads only the graph's nodes before this index.
    pub nodes_end: usize,
}

/// The monitor for each form of check.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum CheckMonitor {
    /// A `when` check, with the formula to blame for an error.
    When(Box<WhenMonitor>, FormulaId),
    Instant(Box<InstantMonitor>),
    Steps(Box<StepsMonitor>),
    Scoped(Box<ScopeMonitor>),
    /// A monitor that has had an error, and judges no further.
    Broken(EvaluationError),
    /// The taps of a tracer, which is never saved.
    #[serde(skip)]
    Tapped(Box<Taps>),
}

/// Memory that is reused from step to step, and means nothing between them.
#[derive(Debug, Default)]
pub(crate) struct EvaluatorScratch {
    workspace: Workspace,
    when: WhenScratch,
    /// The scratch memory for the evaluators of scopes.
    inner: Option<Box<EvaluatorScratch>>,
    /// The output of the taps, which a tracer takes after each step.
    pub tap_buffer: TapBuffer,
}

impl Evaluator {
    pub fn new(graph: Graph, check_states: Vec<CheckState>) -> Evaluator {
        Evaluator {
            graph,
            check_states,
            history: History::default(),
            gaps: TimeSpan::default(),
        }
    }

    /// Runs each check's nodes and then its monitors on the next chunk.
    pub fn step(&mut self, chunk: &Chunk, scratch: &mut EvaluatorScratch) {
        self.history.push(chunk);
        self.gaps.cover(chunk.gaps());
        let mut nodes_run = 0;
        for check_state in &mut self.check_states {
            let nodes = nodes_run..check_state.nodes_end;
            nodes_run = check_state.nodes_end;
            let view = self.graph.step(nodes, chunk, &mut scratch.workspace);
            for monitor in &mut check_state.monitors {
                let stepped = monitor.step(
                    &view,
                    &self.history,
                    &mut scratch.when,
                    &mut scratch.tap_buffer,
                    &mut scratch.inner,
                );
                if let Err(fault) = stepped {
                    *monitor = CheckMonitor::Broken(fault);
                }
            }
            if chunk.length.is_some() {
                for (operand, value) in &mut check_state.gauges {
                    let series = view.series(*operand);
                    let last = series.len().checked_sub(1);
                    *value = last.map_or(Value::UNKNOWN, |last| series.get(last).into_owned());
                }
            }
            if chunk.ending.is_some() {
                for exposure in &mut check_state.exposures {
                    exposure.fill_in(&self.graph, self.gaps);
                }
            }
        }

        let readers = self
            .check_states
            .iter()
            .flat_map(|check_state| &check_state.monitors)
            .filter_map(|monitor| match monitor {
                CheckMonitor::When(when, _) => Some((&when.shown.sources[..], when.judged_until())),
                CheckMonitor::Instant(instant) => Some((
                    &instant.witness.shown.sources[..],
                    instant.witness.needs_from()?,
                )),
                _ => None,
            });
        self.history.trim(chunk.until, readers);
    }
}

impl CheckMonitor {
    fn step(
        &mut self,
        view: &View,
        history: &History,
        scratch: &mut WhenScratch,
        tap_buffer: &mut TapBuffer,
        inner: &mut Option<Box<EvaluatorScratch>>,
    ) -> Result<(), EvaluationError> {
        match self {
            CheckMonitor::When(when, formula) => when
                .step(view, history, scratch)
                .map_err(EvaluationError::in_formula(*formula))?,
            CheckMonitor::Instant(instant) => instant.step(view, history),
            CheckMonitor::Steps(steps) => steps.step(view)?,
            CheckMonitor::Scoped(scope) => {
                let inner = inner.get_or_insert_default();
                inner.tap_buffer.evaluator_id = tap_buffer.evaluator_id;
                let stepped = scope.step(view, inner);
                tap_buffer
                    .tap_outputs
                    .append(&mut inner.tap_buffer.tap_outputs);
                stepped?
            }
            CheckMonitor::Tapped(taps) => taps.step(view, tap_buffer)?,
            CheckMonitor::Broken(_) => {}
        }
        Ok(())
    }

    /// Returns when its `when`, its `on` or its scope was first activated. Any other monitor is
    /// active from the start.
    pub fn first_activation(&self) -> Option<Time> {
        match self {
            CheckMonitor::When(when, _) => when.findings.first_activation,
            CheckMonitor::Steps(steps) => steps.stats.first_trigger,
            CheckMonitor::Scoped(scope) => {
                scope.results.listed.first().map(|interval| interval.start)
            }
            _ => Some(0),
        }
    }

    /// Returns true if it has a `when`, an `on` or a scope that has yet to be activated.
    pub fn is_idle(&self) -> bool {
        match self {
            CheckMonitor::When(when, _) => when.findings.activations == 0,
            CheckMonitor::Steps(steps) => steps.stats.started == 0,
            CheckMonitor::Scoped(scope) => scope.results.score.activations == 0,
            _ => false,
        }
    }
}
