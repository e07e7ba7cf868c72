//! What a log has said about itself: its types, their units and instances, and the vehicle.

use foldhash::HashMap;

use super::framing::{Framing, Message};
use super::layout::{Field, Kind, Layout};
use super::units::UnitTable;
use super::vehicle::Vehicle;
use crate::model::InputError;

/// The most definitions that differ. A log has ids for 256, and seldom gives one a new meaning.
const MAX_TYPES: usize = 2048;
/// The unit letter that marks the field with the instance.
const INSTANCE_UNIT: u8 = b'#';

/// The index of a type, in the order in which the log has defined them.
pub(super) type TypeIndex = usize;

/// What a type's messages mean to the reader, beyond their fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    None,
    /// `UNIT`, `MULT` and `FMTU`, which describe other messages and are no records themselves.
    Unit,
    Multiplier,
    FieldUnits,
    /// `MSG` and `VER`, which may name the firmware.
    Banner,
    Parameter,
    /// `DSF`, `DMS` and `PM`, which may count dropped messages.
    Drops,
    /// `EV`, `ARM`, `STAT` and `POWR`, which may tell whether the vehicle is armed.
    Arming,
}

struct MessageType {
    layout: Layout,
    role: Role,
    /// The letters that `FMTU` gives for each column's unit, and for its multiplier.
    units: Vec<u8>,
    multipliers: Vec<u8>,
}

pub(super) struct Definitions {
    types: Vec<MessageType>,
    by_id: [Option<TypeIndex>; 256],
    by_name: HashMap<Box<[u8]>, TypeIndex>,
    unit_table: UnitTable,
    pub vehicle: Option<Vehicle>,
}

impl Role {
    fn of(name: &str) -> Role {
        match name {
            "UNIT" => Role::Unit,
            "MULT" => Role::Multiplier,
            "FMTU" => Role::FieldUnits,
            "MSG" | "VER" => Role::Banner,
            "PARM" => Role::Parameter,
            "DSF" | "DMS" | "PM" => Role::Drops,
            "EV" | "ARM" | "STAT" | "POWR" => Role::Arming,
            _ => Role::None,
        }
    }

    pub fn is_metadata(self) -> bool {
        matches!(self, Role::Unit | Role::Multiplier | Role::FieldUnits)
    }
}

impl Definitions {
    pub fn new() -> Definitions {
        Definitions {
            types: Vec::new(),
            by_id: [None; 256],
            by_name: HashMap::default(),
            unit_table: UnitTable::default(),
            vehicle: None,
        }
    }

    #[inline]
    pub fn with_id(&self, id: u8) -> Option<TypeIndex> {
        self.by_id[usize::from(id)]
    }

    #[inline]
    pub fn with_name(&self, name: &[u8]) -> Option<TypeIndex> {
        self.by_name.get(name).copied()
    }

    #[inline]
    pub fn layout(&self, index: TypeIndex) -> &Layout {
        &self.types[index].layout
    }

    #[inline]
    pub fn role(&self, index: TypeIndex) -> Role {
        self.types[index].role
    }

    pub fn is_empty(&self) -> bool {
        self.types.is_empty()
    }

    #[inline]
    pub fn message<'a, F>(
        &'a self,
        index: TypeIndex,
        framing: &'a F,
        bytes: &'a [u8],
    ) -> Message<'a, F> {
        Message {
            framing,
            bytes,
            layout: self.layout(index),
        }
    }

    /// Returns true if the layout would give a new meaning to an id or a name.
    pub fn conflicts_with(&self, layout: &Layout) -> bool {
        [
            self.with_id(layout.id),
            self.with_name(layout.name.as_bytes()),
        ]
        .into_iter()
        .flatten()
        .any(|known| self.layout(known) != layout)
    }

    /// Takes in an `FMT`. One that is repeated keeps its units.
    pub fn define(&mut self, layout: Layout) -> Result<(), InputError> {
        let known = self.types.iter().position(|known| known.layout == layout);
        let index = known.unwrap_or(self.types.len());
        if index == MAX_TYPES {
            return Err(InputError::new(
                format!("the log defines more than {MAX_TYPES} types of message"),
                "if it is several logs in one, check them one by one",
            ));
        }
        self.by_id[usize::from(layout.id)] = Some(index);
        self.by_name.insert(layout.name.as_bytes().into(), index);
        if known.is_none() {
            self.types.push(MessageType {
                role: Role::of(&layout.name),
                layout,
                units: Vec::new(),
                multipliers: Vec::new(),
            });
        }
        Ok(())
    }

    /// Takes in what a message says about the log. Returns the type that it has described, if any.
    pub fn learn<F: Framing>(
        &mut self,
        index: TypeIndex,
        framing: &F,
        bytes: &[u8],
    ) -> Option<TypeIndex> {
        let message = self.message(index, framing, bytes);
        match self.role(index) {
            Role::Unit => {
                let (letter, label) = (message.number("Id")?, message.text("Label")?);
                self.unit_table.define_unit(letter as u8, &label);
            }
            Role::Multiplier => {
                let (letter, factor) = (message.number("Id")?, message.number("Mult")?);
                self.unit_table.define_multiplier(letter as u8, factor);
            }
            Role::FieldUnits => {
                let described = self.with_id(message.number("FmtType")? as u8)?;
                let (units, multipliers) = (message.text("UnitIds")?, message.text("MultIds")?);
                self.types[described].units = units.as_bytes().into();
                self.types[described].multipliers = multipliers.as_bytes().into();
                return Some(described);
            }
            Role::Banner if self.vehicle.is_none() => {
                self.vehicle = match message.number("BU") {
                    Some(build) => Vehicle::of_build(build as u8),
                    None => Vehicle::of_banner(message.text("Message")?.as_bytes()),
                };
            }
            _ => {}
        }
        None
    }

    /// Returns true if the log defines messages for units, but has yet to give some.
    pub fn awaits_units(&self) -> bool {
        self.with_name(b"FMTU").is_some() && !self.unit_table.is_filled()
    }

    /// Returns the field that says which instance a message is of.
    pub fn instance_field(&self, index: TypeIndex) -> Option<Field> {
        let MessageType { layout, units, .. } = &self.types[index];
        let column = memchr::memchr(INSTANCE_UNIT, units)?;
        let mut fields = layout.fields.iter().map(|&(_, field)| field);
        fields.find(|field| usize::from(field.column) == column && field.kind != Kind::Unreadable)
    }

    /// Returns the unit of a field's values as they are read.
    pub fn unit(&self, index: TypeIndex, name: &str, field: Field) -> Option<String> {
        let described = &self.types[index];
        let column = usize::from(field.column);
        let letters = [
            *described.units.get(column)?,
            *described.multipliers.get(column)?,
        ];
        self.unit_table
            .unit(&described.layout.name, name, field, letters)
    }
}
