//! A dictionary's alarms, in terms of the signals that its packets give.

use std::fmt;

use foldhash::HashMap;

use super::dictionary::{
    Comparison, Condition, ContainerId, Dictionary, Field, FieldNames, INDEX, Operand, Operator,
    Reference, Refusal, VariableId,
};
use super::xtce;
use crate::model::{InputError, LABEL_SUFFIX, Value};
use crate::parse::InputOptions;

/// The most alarms that a dictionary may give, over all its packets.
const MAX_ALARMS: usize = 100_000;

/// One level of alarm on one field of one packet.
pub struct Alarm {
    /// The packet's event.
    pub packet: String,
    /// The field's name within the packet, split at each array's index. `cells[2].volts` is
    /// `["cells", ".volts"]`.
    pub field: Vec<String>,
    /// What it requires, or why that cannot be said.
    pub rule: Result<AlarmRule, String>,
}

pub struct AlarmRule {
    pub level: AlarmLevel,
    /// When the rule applies, unless that is always.
    pub context: Option<AlarmCondition>,
    /// What holds while there is no alarm.
    pub normal: AlarmCondition,
    /// How many samples in a row must be abnormal to raise the alarm.
    pub min_violations: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AlarmLevel {
    Watch,
    Warning,
    Distress,
    Critical,
    Severe,
}

#[derive(Clone)]
pub enum AlarmCondition {
    Compare {
        left: AlarmOperand,
        operator: AlarmOperator,
        right: AlarmOperand,
    },
    All(Vec<AlarmCondition>),
    Any(Vec<AlarmCondition>),
}

/// A comparison, which is displayed as its symbol.
#[derive(Clone, Copy)]
pub struct AlarmOperator(pub(super) Operator);

#[derive(Clone)]
pub enum AlarmOperand {
    /// The value of the alarm's own field.
    Value,
    /// That value's label.
    Label,
    /// That value's change from one sample to the next.
    Change,
    ChangePerSecond,
    Signal(String),
    Constant(Value),
}

/// A type's default alarm, or one of its context alarms.
pub(super) struct AlarmGroup {
    pub context: Option<Condition>,
    pub min_violations: u32,
    pub triggers: Vec<Trigger>,
}

pub(super) enum Trigger {
    Unless(AlarmLevel, AlarmCondition),
    When(AlarmLevel, Condition),
    Refused(Refusal),
}

impl AlarmLevel {
    pub(super) const ALL: [AlarmLevel; 5] = [
        AlarmLevel::Watch,
        AlarmLevel::Warning,
        AlarmLevel::Distress,
        AlarmLevel::Critical,
        AlarmLevel::Severe,
    ];

    pub fn name(self) -> &'static str {
        ["watch", "warning", "distress", "critical", "severe"][self as usize]
    }

    pub(super) fn named(name: &str) -> Option<AlarmLevel> {
        Self::ALL
            .into_iter()
            .find(|level| level.name().eq_ignore_ascii_case(name))
    }
}

impl AlarmOperator {
    pub(super) const EQUAL: AlarmOperator = AlarmOperator(Operator::Equal);
}

impl fmt::Display for AlarmOperator {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0.symbol())
    }
}

impl AlarmCondition {
    pub(super) fn negated(self) -> AlarmCondition {
        let negate = |parts: Vec<AlarmCondition>| parts.into_iter().map(Self::negated).collect();
        match self {
            AlarmCondition::Compare {
                left,
                operator,
                right,
            } => AlarmCondition::Compare {
                left,
                operator: AlarmOperator(operator.0.negated()),
                right,
            },
            AlarmCondition::All(parts) => AlarmCondition::Any(negate(parts)),
            AlarmCondition::Any(parts) => AlarmCondition::All(negate(parts)),
        }
    }
}

/// Returns the alarms in the options' XTCE dictionaries, of which there must be at least one.
pub fn alarms(options: &InputOptions) -> Result<Vec<Alarm>, InputError> {
    let dictionary = xtce::load(options, true)?;
    let packets = dictionary.packets_under(&dictionary.roots);
    let signals = Signals::of(&packets, &dictionary);
    let mut alarms = Vec::new();
    for packet in packets {
        let names = FieldNames::of(packet, &dictionary);
        let mut done = foldhash::HashSet::default();
        let fields = dictionary.fields_of(packet);
        for (id, field) in fields.filter(|(_, field)| !field.scalar.alarms.is_empty()) {
            let template = names.template(id, &dictionary);
            if !done.insert(template.clone()) {
                continue;
            }
            alarms.extend(signals.rules(field, packet).into_iter().map(|rule| Alarm {
                packet: dictionary.containers[packet].name.clone(),
                field: template.split(INDEX).map(str::to_owned).collect(),
                rule,
            }));
            if alarms.len() > MAX_ALARMS {
                let message = format!("the dictionary has over {MAX_ALARMS} alarms");
                return Err(InputError::new(message, "give --xtce only a part of it"));
            }
        }
    }
    Ok(alarms)
}

/// The signals that have each variable's values.
struct Signals<'a> {
    dictionary: &'a Dictionary,
    by_variable: HashMap<VariableId, HashMap<ContainerId, String>>,
}

impl<'a> Signals<'a> {
    fn of(packets: &[ContainerId], dictionary: &'a Dictionary) -> Signals<'a> {
        let mut by_variable = HashMap::<_, HashMap<_, _>>::default();
        for &packet in packets {
            let names = FieldNames::of(packet, dictionary);
            let event = &dictionary.containers[packet].name;
            for (id, field) in dictionary.fields_of(packet) {
                if let Some(variable) = field.variable.filter(|_| !field.is_in_array()) {
                    let signal = format!("{event}.{}", names.template(id, dictionary));
                    by_variable
                        .entry(variable)
                        .or_default()
                        .insert(packet, signal);
                }
            }
        }
        Signals {
            dictionary,
            by_variable,
        }
    }

    /// The first context that holds chooses the group, so each needs those before it not to hold.
    fn rules(&self, field: &Field, packet: ContainerId) -> Vec<Result<AlarmRule, String>> {
        let mut rules = Vec::new();
        let mut earlier = Vec::new();
        for group in &field.scalar.alarms {
            let mut parts = earlier.clone();
            match group
                .context
                .as_ref()
                .map(|context| self.condition(context, packet))
            {
                None => {}
                Some(Ok(own)) => {
                    earlier.push(own.clone().negated());
                    parts.push(own);
                }
                Some(Err(reason)) => {
                    rules.push(Err(reason));
                    break;
                }
            }
            let context = (!parts.is_empty()).then_some(AlarmCondition::All(parts));
            rules.extend(group.triggers.iter().map(|trigger| {
                let (level, normal) = match trigger {
                    Trigger::Unless(level, normal) => (*level, normal.clone()),
                    Trigger::When(level, raised) => {
                        (*level, self.condition(raised, packet)?.negated())
                    }
                    Trigger::Refused(refusal) => return Err(refusal.to_string()),
                };
                Ok(AlarmRule {
                    level,
                    context: context.clone(),
                    normal,
                    min_violations: group.min_violations,
                })
            }));
        }
        rules
    }

    fn condition(
        &self,
        condition: &Condition,
        packet: ContainerId,
    ) -> Result<AlarmCondition, String> {
        let each = |parts: &[Condition]| {
            parts
                .iter()
                .map(|part| self.condition(part, packet))
                .collect::<Result<_, _>>()
        };
        match condition {
            Condition::Compare(comparison) => self.comparison(comparison, packet),
            Condition::All(parts) => each(parts).map(AlarmCondition::All),
            Condition::Any(parts) => each(parts).map(AlarmCondition::Any),
            Condition::Refused(refusal) => Err(refusal.to_string()),
        }
    }

    fn comparison(
        &self,
        comparison: &Comparison,
        packet: ContainerId,
    ) -> Result<AlarmCondition, String> {
        let Comparison {
            left: reference,
            operator,
            right,
        } = comparison;
        let variable = &self.dictionary.variables[reference.variable];
        let mut left = self.operand(*reference, packet)?;
        let right = match (right, &variable.scalar) {
            (Operand::Variable(other), _) => self.operand(*other, packet)?,
            (Operand::Literal { text, number }, Some(scalar)) => {
                let is_label = scalar.labels.iter().any(|label| label.text == *text);
                let is_equality = matches!(operator, Operator::Equal | Operator::NotEqual);
                let value = match &mut left {
                    AlarmOperand::Signal(_) if !reference.is_calibrated && number.is_some() => {
                        number.clone()
                    }
                    AlarmOperand::Signal(name) if is_label && is_equality => {
                        *name += LABEL_SUFFIX;
                        Some(Value::Text(text.clone()))
                    }
                    _ => scalar.value_of(text),
                };
                let mismatch = || {
                    format!(
                        "`{}` is compared with a value that is not of its type",
                        variable.name
                    )
                };
                AlarmOperand::Constant(value.ok_or_else(mismatch)?)
            }
            (_, None) => return Err(format!("`{}` has no type", variable.name)),
        };
        Ok(AlarmCondition::Compare {
            left,
            operator: AlarmOperator(*operator),
            right,
        })
    }

    /// Returns the variable's signal in this packet, or in the only other one that has it.
    fn operand(&self, reference: Reference, packet: ContainerId) -> Result<AlarmOperand, String> {
        let variable = &self.dictionary.variables[reference.variable];
        let name = &variable.name;
        if !reference.is_calibrated
            && variable
                .scalar
                .as_ref()
                .is_some_and(|scalar| scalar.is_calibrated())
        {
            return Err(format!(
                "it depends on the raw value of `{name}`, which is no signal"
            ));
        }
        let Some(signals) = self.by_variable.get(&reference.variable) else {
            let constant = variable.constant.clone().map(AlarmOperand::Constant);
            return constant
                .ok_or_else(|| format!("it depends on `{name}`, which is in no packet"));
        };
        let only = signals.values().next().filter(|_| signals.len() == 1);
        let signal = signals
            .get(&packet)
            .or(only)
            .cloned()
            .map(AlarmOperand::Signal);
        signal.ok_or_else(|| format!("it depends on `{name}`, which is in several other packets"))
    }
}
