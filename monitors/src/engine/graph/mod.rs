//! Formulas as a flat list of operators, each of which is run once a chunk on whole traces.
//!
//! `operator` lists the operators and dispatches to the other files:
//!
//! - `values` and `crossing` do arithmetic and comparisons, and `logic` has the connectives.
//! - `since`, `until`, `sliding` and `shift` make up the temporal windows.
//! - `events` turns records into a condition, and `lists` turns an array into one value.
//! - `mask` and `tie_correction` deal with samples that cannot be trusted.
//! - `readiness` and `start_up_fill` deal with the start of a run.

pub(crate) mod crossing;
pub(crate) mod events;
pub(crate) mod lists;
pub(crate) mod logic;
pub(crate) mod mask;
mod operator;
pub(crate) mod readiness;
pub(crate) mod shift;
pub(crate) mod since;
pub(crate) mod sliding;
pub(crate) mod start_up_fill;
pub(crate) mod tie_correction;
pub(crate) mod until;
pub(crate) mod values;

use std::ops::Range;

pub(crate) use self::operator::{Operator, WindowOperands};
use indexmap::IndexSet;
use invigil_ingest::Time;
use serde::{Deserialize, Serialize};

use self::tie_correction::TieCorrection;
use crate::engine::data::error::{Cause, EvaluationError, UnlocatedError};
use crate::engine::data::time_span::TimeSpan;
use crate::engine::input::chunk::Chunk;
use crate::engine::wiring::{Output, Scratch, View};
use crate::model::formula::FormulaId;

/// An operator in the graph.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Node {
    /// The formula to blame for an error.
    formula: FormulaId,
    operator: Operator,
    /// The correction of the operator's output where a signal has several samples at one instant.
    each_sample: Option<Box<TieCorrection>>,
    /// The node's output is final up to here.
    reach: Time,
}

/// The operators of some formulas, with their state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Graph {
    /// The nodes, with operands before their users.
    nodes: Vec<Node>,
    /// Where in the workspace each node's output goes.
    slots: Vec<u32>,
    /// An error for each node that has broken.
    pub faults: Vec<EvaluationError>,
}

/// Memory that is reused from step to step, and means nothing between them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Workspace {
    outputs: Vec<Output>,
    /// The output that the running node writes to.
    spare: Output,
    scratch: Scratch,
}

/// Where some nodes have lost data, and where they have passed over an unknown.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Marks {
    /// A span over the gaps, the outages, and the ties that could not be worked out.
    pub lost: TimeSpan,
    /// A span over the unknown instants that were passed over, or taken for false, because a
    /// formula was starting up.
    pub passed_over: TimeSpan,
    /// A span over all that those instants depend on.
    pub behind_passed_over: TimeSpan,
}

impl Graph {
    /// Adds a node, and returns its index.
    pub fn add(&mut self, formula: FormulaId, operator: Operator) -> usize {
        self.nodes.push(Node {
            formula,
            operator,
            each_sample: None,
            reach: 0,
        });
        self.slots.push(self.slots.len() as u32);
        self.nodes.len() - 1
    }

    /// Adds a tie correction to a node. Nothing may read that node's output yet.
    pub fn judge_each_sample(&mut self, node: usize, each_sample: TieCorrection) {
        self.nodes[node].each_sample = Some(each_sample.into());
    }

    /// Adds what a node has hidden or passed over to `spans`.
    pub fn mark(&self, node: usize, marks: &mut Marks) {
        let node = &self.nodes[node];
        if let Some(each_sample) = &node.each_sample {
            marks.lost.cover(each_sample.undecided);
        }
        match &node.operator {
            Operator::Mask(mask) => marks.lost.cover(mask.hidden),
            Operator::PassOver(pass_over) => {
                marks.passed_over.cover(pass_over.passed);
                marks.behind_passed_over.cover(pass_over.behind_passed());
            }
            _ => {}
        }
    }

    pub fn formula_of(&self, node: usize) -> FormulaId {
        self.nodes[node].formula
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Lets the nodes that only their own group reads share memory with those of other groups, so
    /// that a step stays in the processor's cache. `group_ends` says where each group of nodes
    /// ends. Each must then be read before the next is run.
    pub fn share_memory(&mut self, group_ends: &[usize], read_later: &IndexSet<usize>) {
        for (&start, &end) in [0].iter().chain(group_ends).zip(group_ends) {
            let mut own_slots = read_later.len()..;
            for node in start..end {
                self.slots[node] = read_later
                    .get_index_of(&node)
                    .or_else(|| own_slots.next())
                    .unwrap_or(node) as u32;
            }
        }
    }

    /// Runs some of the nodes. The nodes before them must have been run on this chunk.
    pub fn step<'a>(
        &'a mut self,
        nodes: Range<usize>,
        chunk: &'a Chunk<'a>,
        workspace: &'a mut Workspace,
    ) -> View<'a> {
        let Workspace {
            outputs,
            scratch,
            spare,
        } = workspace;
        let slots = &self.slots[..];
        for (node, &slot) in self.nodes[nodes.clone()].iter_mut().zip(&slots[nodes]) {
            outputs.resize_with(outputs.len().max(slot as usize + 1), Output::default);
            let view = View {
                chunk,
                outputs,
                slots,
            };

            let mut result = node.operator.step(node.reach, &view, scratch, spare);
            let mut waiting = node.operator.waiting();
            if let Some(each_sample) = &mut node.each_sample {
                result = result.and_then(|()| each_sample.step(node.reach, &view, scratch, spare));
                waiting += each_sample.buffered();
            }
            if waiting > chunk.limits.intervals {
                result = Err(UnlocatedError::new(
                    node.reach,
                    Cause::TooManyIntervals(chunk.limits.intervals),
                ));
            }

            if let Err(error) = result {
                self.faults
                    .push(EvaluationError::in_formula(node.formula)(error));
                node.operator = Operator::Broken;
                node.each_sample = None;
                // A broken operator writes unknowns, and cannot fail.
                let _ = node.operator.step(node.reach, &view, scratch, spare);
            }
            node.reach = spare.reach(chunk).unwrap_or(node.reach);
            std::mem::swap(spare, &mut outputs[slot as usize]);
        }
        View {
            chunk,
            outputs,
            slots,
        }
    }
}
