//! Formulas as a flat list of operators, each run once a batch on whole traces.

pub(crate) mod crossing;
pub(crate) mod events;
pub(crate) mod logic;
mod operator;
pub(crate) mod pulses;
pub(crate) mod shift;
pub(crate) mod since;
pub(crate) mod sliding;
pub(crate) mod start_up;
pub(crate) mod until;
pub(crate) mod values;

use std::ops::Range;

use indexmap::IndexSet;
use invigil_ingest::Time;
pub(crate) use operator::{Operator, WindowOperands};
use serde::{Deserialize, Serialize};

use super::fault::{Cause, Fault};
use super::feed::Feed;
use super::series::Series;
use super::trace::{Levels, Piecewise};
use crate::formula::FormulaId;
use crate::level::Level;

/// A node's output as a condition. `not` costs nothing: whoever reads the wire negates as it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Wire {
    pub node: usize,
    pub negated: bool,
}

impl Wire {
    #[inline(always)]
    pub fn read(self, level: Level) -> Level {
        level.negated_if(self.negated)
    }
}

impl std::ops::Not for Wire {
    type Output = Wire;

    fn not(self) -> Wire {
        Wire { negated: !self.negated, ..self }
    }
}

/// Where a series of values comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Operand {
    Source(usize),
    Node(usize),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Node {
    /// The formula to blame for a fault.
    formula: FormulaId,
    operator: Operator,
    /// Its output is final up to here.
    reach: Time,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Graph {
    /// Operands come before their users.
    nodes: Vec<Node>,
    /// Where in the workspace each node's output goes.
    slots: Vec<u32>,
    pub faults: Vec<Fault>,
}

/// What a node has added in one step. Only one of the two is used.
#[derive(Clone, Debug, Default)]
pub(crate) struct Output {
    levels: Levels,
    series: Series,
}

/// Memory that is reused from step to step, and means nothing between them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Workspace {
    outputs: Vec<Output>,
    /// What the running node writes to.
    spare: Output,
    scratch: Scratch,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Scratch {
    pub levels: [Levels; 2],
    pub series: [Series; 2],
    pub observed: Series,
}

/// A stretch of the run, and what the nodes have made of it.
pub(crate) struct View<'a> {
    pub feed: &'a Feed<'a>,
    outputs: &'a [Output],
    slots: &'a [u32],
}

impl<'a> View<'a> {
    /// As the node gave them: pass each through [`Wire::read`].
    pub fn levels(&self, wire: Wire) -> &'a Levels {
        &self.outputs[self.slots[wire.node] as usize].levels
    }

    pub fn series(&self, operand: Operand) -> &'a Series {
        match operand {
            Operand::Source(source) => &self.feed.sources[source],
            Operand::Node(node) => &self.outputs[self.slots[node] as usize].series,
        }
    }
}

impl Graph {
    pub fn add(&mut self, formula: FormulaId, operator: Operator) -> usize {
        self.nodes.push(Node { formula, operator, reach: 0 });
        self.slots.push(self.slots.len() as u32);
        self.nodes.len() - 1
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Lets the nodes that only their own group reads share memory with those of other groups, so that a step stays in the
    /// processor's cache. `group_ends` says where each group of nodes ends. Each must then be read before the next is run.
    pub fn share_memory(&mut self, group_ends: &[usize], read_later: &IndexSet<usize>) {
        for (&start, &end) in [0].iter().chain(group_ends).zip(group_ends) {
            let mut own_slots = read_later.len()..;
            for node in start..end {
                self.slots[node] = read_later.get_index_of(&node).or_else(|| own_slots.next()).unwrap_or(node) as u32;
            }
        }
    }

    /// Runs some of the nodes. Those before them must have been run on this stretch.
    pub fn step<'a>(&'a mut self, nodes: Range<usize>, feed: &'a Feed<'a>, workspace: &'a mut Workspace) -> View<'a> {
        let (Workspace { outputs, scratch, spare }, slots) = (workspace, &self.slots[..]);
        for (node, &slot) in self.nodes[nodes.clone()].iter_mut().zip(&slots[nodes]) {
            outputs.resize_with(outputs.len().max(slot as usize + 1), Output::default);
            let view = View { feed, outputs, slots };
            let mut result = node.operator.step(node.reach, &view, scratch, spare);
            if node.operator.waiting() > feed.limits.intervals {
                result = Err((node.reach, Cause::TooManyIntervals(feed.limits.intervals)));
            }
            if let Err(trouble) = result {
                self.faults.push(Fault::in_formula(node.formula)(trouble));
                node.operator = Operator::Broken;
                let _ = node.operator.step(node.reach, &view, scratch, spare);
            }
            node.reach = spare.levels.reach().or(spare.series.reach()).unwrap_or(node.reach);
            std::mem::swap(spare, &mut outputs[slot as usize]);
        }
        View { feed, outputs, slots }
    }
}
