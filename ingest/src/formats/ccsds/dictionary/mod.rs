//! What a dictionary says, in the form in which packets are decoded.
//!
//! Each container is a list of [`Step`]s. Neighbouring fields of fixed size share one [`Block`], in
//! which their offsets are known, so a fixed layout takes one step however many fields it has.

mod calibrator;
mod condition;
mod encoding;
mod names;
mod scalar;
mod variables;

use std::ops::Range;
use std::sync::Arc;

pub(super) use calibrator::{Calibrator, MathStep, SplinePoint, Term};
use compact_str::CompactString;
pub(super) use condition::{Amount, Comparison, Condition, Operand, Operator, Reference};
pub(super) use encoding::{
    ByteOrder, Charset, Encoding, NumberEncoding, NumberFormat, TextEncoding, TextEnd,
};
use foldhash::HashMap;
pub(super) use names::FieldNames;
pub(super) use scalar::{
    ContextCalibrator, Interval, Label, Meaning, Origin, Scalar, Scale, Size, TimeScale,
};
pub(super) use variables::{Obstacle, Variable, VariableId, Variables};

pub(super) type BlockId = usize;
pub(super) type ContainerId = usize;
pub(super) type ParameterId = usize;
/// Why a part of the dictionary cannot be used, with its file and line.
pub(super) type Refusal = Arc<str>;

/// What stands for an array's index in a field's name. No XML text can have it.
pub(super) const INDEX: char = '\0';
/// The most bits that a packet can have, and so the most elements of an array.
pub(super) const MAX_PACKET_BITS: usize = 8 * (6 + (1 << 16));

#[derive(Default)]
pub(super) struct Dictionary {
    pub containers: Vec<Container>,
    /// The containers at which the reading of a packet starts.
    pub roots: Vec<ContainerId>,
    pub blocks: Vec<Block>,
    pub parameters: Vec<Parameter>,
    pub variables: Vec<Variable>,
    /// The first checksum that the dictionary describes. None is verified.
    pub checksum: Option<Refusal>,
}

pub(super) struct Parameter {
    pub name: CompactString,
    /// The path of its space system, for a packet in which its name is not unique.
    pub system: Arc<str>,
}

pub(super) struct Container {
    /// The name of its event.
    pub name: String,
    pub is_abstract: bool,
    pub base: Option<ContainerId>,
    /// What a packet of the base must meet to be of this container too.
    pub criteria: Condition,
    pub steps: Vec<Step>,
    /// The blocks that its own steps place.
    pub blocks: Range<BlockId>,
    pub children: Vec<ContainerId>,
    pub dispatch: Option<Dispatch>,
    /// Where the dictionary gives one of its fields another time than the packet's.
    pub time_association: Option<Refusal>,
}

/// Finds the children that a packet may be of by one field, which is usually the APID.
pub(super) struct Dispatch {
    pub variable: VariableId,
    /// The children that need the variable to have one raw value, by that value.
    pub by_value: HashMap<i128, Vec<ContainerId>>,
    pub others: Vec<ContainerId>,
}

pub(super) enum Step {
    Block(BlockId),
    /// A block of one text or binary field, whose size differs from packet to packet.
    Sized(BlockId),
    Seek(Anchor, Amount),
    If(Condition, Vec<Step>),
    Repeat(Box<Repeat>),
    /// A container inside another, whose locations count from its own start.
    Nested(Vec<Step>),
    /// Something of unknown size, which hides where the next fields are.
    Refused(Refusal),
}

/// What a location counts from.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    ContainerStart,
    PreviousEntry,
    /// The location counts backwards, to the end of an entry of this many bits.
    PacketEnd(usize),
}

/// One dimension of an array, or an entry that repeats.
pub(super) struct Repeat {
    pub first_index: usize,
    pub count: Amount,
    /// The bits between two elements.
    pub spacing: Amount,
    pub body: Vec<Step>,
    /// The block of the field `length`, if the count varies.
    pub length: Option<BlockId>,
}

#[derive(Default)]
pub(super) struct Block {
    pub bits: usize,
    pub fields: Vec<Field>,
    /// The fields that are read as soon as the block is placed, since later steps depend on them or
    /// change what they depend on.
    pub eager: Vec<usize>,
}

/// One value in a packet.
pub(super) struct Field {
    /// The repeated containers that it is in, as the start of its name.
    pub scope: CompactString,
    /// `None` for the length of a repeated container, whose name is all in `scope`.
    pub parameter: Option<ParameterId>,
    /// The members and indices that lead from the parameter to the value.
    pub path: CompactString,
    /// Its first bit in its block.
    pub offset: usize,
    pub scalar: Arc<Scalar>,
    /// Whether some packets of its container may lack it.
    pub is_optional: bool,
    /// What must hold for the value to be valid.
    pub validity: Option<Arc<Condition>>,
    pub variable: Option<VariableId>,
    /// Where its value is among those that were worked out when its block was placed.
    pub slot: Option<usize>,
}

/// Where a field is in the dictionary.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FieldId {
    pub block: BlockId,
    pub index: usize,
}

impl Field {
    pub fn is_in_array(&self) -> bool {
        self.scope.contains(INDEX) || self.path.contains(INDEX)
    }
}

impl Dictionary {
    pub fn field(&self, id: FieldId) -> &Field {
        &self.blocks[id.block].fields[id.index]
    }

    /// Returns the container and its bases, from the root down.
    pub fn lineage(&self, container: ContainerId) -> Vec<&Container> {
        let ids = std::iter::successors(Some(container), |&id| self.containers[id].base);
        let mut lineage: Vec<_> = ids.map(|id| &self.containers[id]).collect();
        lineage.reverse();
        lineage
    }

    /// Returns all the fields that a packet of the container may have, in order.
    pub fn fields_of(&self, container: ContainerId) -> impl Iterator<Item = (FieldId, &Field)> {
        let lineage = self.lineage(container).into_iter();
        let blocks = lineage.flat_map(|container| container.blocks.clone());
        blocks.flat_map(|block| {
            let fields = self.blocks[block].fields.iter().enumerate();
            fields.map(move |(index, field)| (FieldId { block, index }, field))
        })
    }

    /// Returns the containers that a packet can be of, among these and their descendants.
    pub fn packets_under(&self, containers: &[ContainerId]) -> Vec<ContainerId> {
        let mut packets = Vec::new();
        let mut waiting: Vec<_> = containers.iter().rev().copied().collect();
        while let Some(id) = waiting.pop() {
            let container = &self.containers[id];
            if !container.is_abstract {
                packets.push(id);
            }
            waiting.extend(container.children.iter().rev());
        }
        packets
    }
}
