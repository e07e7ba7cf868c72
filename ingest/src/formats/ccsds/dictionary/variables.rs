//! The latest values of the parameters on which the decoding of others depends.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Dictionary, Reference, Refusal, Scalar};
use crate::model::{Time, Value};

pub(in super::super) type VariableId = usize;

/// A parameter, or a member of one, that a condition, a size or a calibrator reads.
#[derive(Clone)]
pub(in super::super) struct Variable {
    pub name: String,
    pub scalar: Option<Arc<Scalar>>,
    /// Its initial value, if no packet has it.
    pub constant: Option<Value>,
}

/// Why a condition, a size or a location cannot be worked out for a packet.
#[derive(Clone)]
pub(in super::super) enum Obstacle {
    Refused(Refusal),
    NoValue(VariableId),
    Incomparable(VariableId),
    /// A size, a count or a location makes no sense for the packet.
    Misfit,
}

pub(in super::super) struct Variables {
    readings: Vec<Reading>,
    /// The number of the packet that is being read, from 1.
    packet: u64,
    stream: usize,
    /// The streams of the earlier packets whose values this one has used.
    lenders: RefCell<Vec<usize>>,
}

struct Reading {
    scalar: Option<Arc<Scalar>>,
    raw: Option<Value>,
    calibrated: Option<Value>,
    instant: Option<Time>,
    /// The packet that gave the value, or 0 for a constant.
    packet: u64,
    stream: usize,
}

impl Obstacle {
    pub fn describe(&self, dictionary: &Dictionary) -> String {
        match *self {
            Obstacle::Refused(ref refusal) => refusal.to_string(),
            Obstacle::NoValue(variable) => {
                let Variable { name, scalar, .. } = &dictionary.variables[variable];
                match scalar.as_ref().and_then(|scalar| scalar.refusal.as_ref()) {
                    Some(refusal) => refusal.to_string(),
                    None => format!("that depends on `{name}`, which has no known value"),
                }
            }
            Obstacle::Incomparable(variable) => format!(
                "`{}` is compared with a value that is not of its type",
                dictionary.variables[variable].name
            ),
            Obstacle::Misfit => "a size or a count in it does not fit the packet".to_owned(),
        }
    }
}

impl Variables {
    pub fn new(variables: &[Variable]) -> Variables {
        let reading = |variable: &Variable| {
            let scalar = variable.scalar.as_ref();
            let is_calibrated = scalar.is_some_and(|scalar| scalar.is_calibrated());
            Reading {
                scalar: scalar.cloned(),
                raw: variable.constant.clone().filter(|_| !is_calibrated),
                calibrated: variable.constant.clone(),
                instant: None,
                packet: 0,
                stream: 0,
            }
        };
        Variables {
            readings: variables.iter().map(reading).collect(),
            packet: 0,
            stream: 0,
            lenders: RefCell::default(),
        }
    }

    #[inline]
    pub fn start_packet(&mut self, stream: usize) {
        self.packet += 1;
        self.stream = stream;
        self.lenders.get_mut().clear();
    }

    /// Takes a raw value, which is `None` if the packet should have had one that cannot be read.
    #[inline]
    pub fn set(&mut self, variable: VariableId, scalar: &Scalar, raw: Option<Value>) {
        let reading = &mut self.readings[variable];
        reading.packet = self.packet;
        reading.stream = self.stream;
        // A calibrator's context may test the parameter itself, and then sees its raw value.
        reading.calibrated.clone_from(&raw);
        reading.raw = raw;
        if !scalar.is_verbatim() {
            let raw = self.readings[variable].raw.as_ref();
            let instant = raw.and_then(|raw| scalar.instant(raw, self));
            let calibrated = raw.and_then(|raw| scalar.convert(raw, self));
            self.readings[variable].instant = instant;
            self.readings[variable].calibrated = calibrated;
        }
    }

    #[inline]
    pub fn get(&self, reference: Reference) -> Result<&Value, Obstacle> {
        let reading = self.reading(reference.variable);
        let value = if reference.is_calibrated {
            &reading.calibrated
        } else {
            &reading.raw
        };
        match value {
            Some(value) if !value.is_unknown() => Ok(value),
            _ => Err(Obstacle::NoValue(reference.variable)),
        }
    }

    /// Returns true if the present packet has given the variable its value.
    pub fn is_current(&self, variable: VariableId) -> bool {
        self.readings[variable].packet == self.packet
    }

    pub fn instant(&self, variable: VariableId) -> Option<Time> {
        self.reading(variable).instant
    }

    #[inline]
    pub fn scalar(&self, variable: VariableId) -> Option<&Scalar> {
        self.readings[variable].scalar.as_deref()
    }

    /// Returns the streams of the earlier packets whose values this one has used so far.
    #[inline]
    pub fn lenders(&self) -> impl std::ops::Deref<Target = Vec<usize>> {
        self.lenders.borrow()
    }

    #[inline]
    fn reading(&self, variable: VariableId) -> &Reading {
        let reading = &self.readings[variable];
        if reading.packet != self.packet && reading.packet > 0 {
            let mut lenders = self.lenders.borrow_mut();
            if !lenders.contains(&reading.stream) {
                lenders.push(reading.stream);
            }
        }
        reading
    }
}
