//! The tests' own syntax tree for rules, and their own form of a run. Times are in nanoseconds.

use serde::{Deserialize, Serialize};

use super::arrays::{ARRAY_SIGNAL, Comprehension, Layout};

/// The signals that a run may have.
pub const SIGNALS: [&str; 3] = ["a", "b", "c"];

/// An expression that gives a number.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Number {
    Constant(f64),
    Signal(&'static str),
    /// A signal in a filter, where only its declared name reaches it.
    DeclaredSignal(&'static str),
    Field(&'static str),
    /// A bound name, and the field or the signal that is read through it.
    Bound(&'static str, &'static str),
    Operation(&'static str, Box<Number>, Box<Number>),
    Abs(Box<Number>),
    /// A condition as 1 or 0.
    Count(Box<Condition>),
    /// `Event.field`, in an aggregate over that event's records.
    FieldOf(&'static str, &'static str),
    Clock,
    Age(&'static str),
    Delayed(Box<Number>, i64),
    /// A number that is delayed by a signal's value, if that is at most the given limit.
    Recalled(Box<Number>, &'static str, i64),
    Aggregate(Box<Aggregate>),
    /// The variable of the loop at this depth, and whether its field `z` is meant.
    Element(usize, bool),
    /// `min`, `max`, `sum`, `length` or `mean` of a list.
    Folded(&'static str, Box<Comprehension<Number>>),
    /// A number as a duration. If one side of a comparison is this, so is the other.
    Nanoseconds(Box<Number>),
    /// Its operand, taken as a whole and not for each sample of a tie. Only the reference makes
    /// these.
    Whole(Box<Number>),
}

/// A call of a function that summarises or remembers values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Aggregate {
    pub function: &'static str,
    pub value: Number,
    /// When a value is taken. It is written `each` or `at`, or comes first in `count`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub each: Option<Condition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<Condition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initial: Option<f64>,
}

/// An expression that is true, false or unknown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Condition {
    Constant(bool),
    NotZero(Number),
    Compare(&'static str, Number, Number),
    Has(&'static str),
    Sampled(&'static str),
    IsNan(Number),
    /// `all` or `any` of a list.
    Quantified(&'static str, Box<Comprehension<Condition>>),
    /// A comparison of moving values that has a margin. Only the reference makes these.
    Graded(Box<Condition>),
    /// True where its operand begins to be true. Only the reference makes these.
    Onset(Box<Condition>),
    Not(Box<Condition>),
    Connective(&'static str, Box<Condition>, Box<Condition>),
    Edge(&'static str, Box<Condition>),
    Window(Box<Window>),
    Event(&'static str, Option<Box<Condition>>),
}

/// A temporal operator. Only `since` and `until` have a left operand.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Window {
    pub word: &'static str,
    pub from: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left: Option<Condition>,
    pub operand: Condition,
}

/// One step of an `on` check.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// The keyword: `assert`, `expect` or `forbid`.
    pub word: &'static str,
    pub subject: Condition,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_own: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub without: Option<Condition>,
    /// The step's `unless`, which is written `before` after `forbid`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unless: Option<Condition>,
}

/// The clauses of a check.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub enum Form {
    When(Option<Condition>, Condition),
    Initially(Condition),
    Finally(Condition),
    Goal(Condition),
    /// A trigger, which is bound to `x`, and the steps after it.
    On(Condition, Vec<Step>),
}

/// A check with its settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Check {
    pub form: Form,
    pub warmup: i64,
    pub cooldown: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validity: Option<Form>,
    /// Whether it has `per k`.
    pub is_keyed: bool,
}

/// The intervals in which a check applies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scope {
    /// The keyword: `during`, `after` or `between`.
    pub word: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opens: Option<Condition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closes: Option<Condition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abort: Option<Condition>,
    pub trim: (i64, i64),
}

impl Window {
    pub fn is_past(&self) -> bool {
        matches!(self.word, "historically" | "once" | "since")
    }
}

impl Form {
    pub fn conditions(&self) -> Vec<&Condition> {
        match self {
            Form::When(scope, assertion) => scope.iter().chain([assertion]).collect(),
            Form::Initially(formula) | Form::Finally(formula) | Form::Goal(formula) => {
                vec![formula]
            }
            Form::On(trigger, steps) => steps
                .iter()
                .flat_map(|step| {
                    step.without
                        .iter()
                        .chain(&step.unless)
                        .chain([&step.subject])
                })
                .chain([trigger])
                .collect(),
        }
    }
}

impl Check {
    /// Makes a check with no settings.
    pub fn new(form: Form) -> Check {
        Check {
            form,
            warmup: 0,
            cooldown: 0,
            scope: None,
            validity: None,
            is_keyed: false,
        }
    }

    /// Returns true if the check has no scope, no validity condition and no key.
    pub fn is_plain(&self) -> bool {
        self.scope.is_none() && self.validity.is_none() && !self.is_keyed
    }

    /// Returns the bounds of the check's scope, and its `when` or its trigger.
    pub fn activation(&self) -> Vec<&Condition> {
        let own = match &self.form {
            Form::When(scope, _) => scope.as_ref(),
            Form::On(trigger, _) => Some(trigger),
            _ => None,
        };
        self.scope
            .iter()
            .flat_map(|scope| [&scope.opens, &scope.closes, &scope.abort])
            .flatten()
            .chain(own)
            .collect()
    }

    pub fn conditions(&self) -> Vec<&Condition> {
        [
            self.activation(),
            self.form.conditions(),
            self.validity.iter().flat_map(Form::conditions).collect(),
        ]
        .concat()
    }
}

/// One line of a log.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The time from the run's start.
    pub time: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<&'static str>,
    #[serde(with = "nan_as_null")]
    pub fields: Vec<(&'static str, f64)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gap_until: Option<i64>,
    /// A signal that the record says is absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lacks: Option<&'static str>,
}

/// A log, with what the rules assume about it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Run {
    pub start: i64,
    pub records: Vec<Record>,
    /// The array that is a signal has this `max_age` too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_age_of_c: Option<i64>,
    /// How arrays are written, if the run has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout: Option<Layout>,
    /// Whether the rules say `assume complete_log`.
    pub is_complete: bool,
}

impl Run {
    /// Returns the time of the last record. A run has at least one.
    pub fn last_time(&self) -> i64 {
        self.records.last().unwrap().time
    }

    pub fn max_age(&self, signal: &str) -> Option<i64> {
        self.max_age_of_c
            .filter(|_| ["c", ARRAY_SIGNAL].contains(&signal))
    }
}

/// What some conditions read.
#[derive(Default)]
pub struct Leaves {
    pub signals: Vec<&'static str>,
    /// Signals that are read through a bound name.
    pub bound_signals: Vec<&'static str>,
    /// Signals of which only the samples' instants are read.
    pub counted_signals: Vec<&'static str>,
    /// The signals whose values are read, and those whose ages are.
    pub values: Vec<Number>,
    /// The event patterns outside any aggregate.
    pub events: Vec<Condition>,
    pub event_names: Vec<&'static str>,
    pub has_aggregates: bool,
    /// Whether a bound name stands in a window, an edge, an event's filter or a comparison with what
    /// moves.
    pub is_bound_over_time: bool,
    /// How often a bound name is read.
    bound_reads: usize,
}

impl Leaves {
    pub fn of<'a>(conditions: impl IntoIterator<Item = &'a Condition>) -> Leaves {
        let mut leaves = Leaves::default();
        for condition in conditions {
            leaves.add(condition);
        }
        leaves
    }

    pub fn all_signals(&self) -> Vec<&'static str> {
        self.signals
            .iter()
            .chain(&self.bound_signals)
            .chain(&self.counted_signals)
            .copied()
            .collect()
    }

    pub fn of_number(number: &Number) -> Leaves {
        Leaves::of([&Condition::NotZero(number.clone())])
    }

    fn add(&mut self, condition: &Condition) {
        let bound_reads = self.bound_reads;
        match condition {
            Condition::Constant(_) | Condition::Has(_) => {}
            Condition::NotZero(number) | Condition::IsNan(number) => self.add_number(number),
            Condition::Quantified(_, list) => self.add_list(list, Leaves::add),
            Condition::Compare(_, left, right) => {
                self.add_number(left);
                self.add_number(right);
            }
            Condition::Sampled(name) => self.counted_signals.push(name),
            Condition::Not(operand)
            | Condition::Edge(_, operand)
            | Condition::Onset(operand)
            | Condition::Graded(operand) => self.add(operand),
            Condition::Connective(_, left, right) => {
                self.add(left);
                self.add(right);
            }
            Condition::Window(window) => {
                if let Some(left) = &window.left {
                    self.add(left);
                }
                self.add(&window.operand);
            }
            Condition::Event(name, filter) => {
                self.event_names.push(name);
                self.events.push(condition.clone());
                if let Some(filter) = filter {
                    self.add(filter);
                }
            }
        }
        let is_over_time = match condition {
            Condition::Compare(_, left, _) => left.moves(),
            other => matches!(
                other,
                Condition::Window(_) | Condition::Edge(..) | Condition::Event(..)
            ),
        };
        self.is_bound_over_time |= is_over_time && self.bound_reads > bound_reads;
    }

    fn add_list<T>(&mut self, list: &Comprehension<T>, add_item: fn(&mut Leaves, &T)) {
        self.add_number(&list.array);
        add_item(self, &list.item);
        if let Some(filter) = &list.filter {
            self.add(filter);
        }
    }

    fn add_number(&mut self, number: &Number) {
        match number {
            Number::Signal(name) | Number::DeclaredSignal(name) | Number::Age(name) => {
                self.signals.push(name);
                self.values.push(number.clone());
            }
            Number::Recalled(operand, by, _) => {
                self.add_number(operand);
                self.add_number(&Number::Signal(by));
            }
            Number::Aggregate(aggregate) => {
                self.has_aggregates = true;
                let outside = self.events.len();
                self.add_number(&aggregate.value);
                for condition in aggregate.each.iter().chain(&aggregate.filter) {
                    self.add(condition);
                }
                self.events.truncate(outside);
            }
            Number::Bound(_, name) => {
                self.bound_reads += 1;
                if matches!(*name, "a" | "b" | ARRAY_SIGNAL) {
                    self.bound_signals.push(name);
                }
            }
            Number::Folded(_, list) => self.add_list(list, Leaves::add_number),
            Number::Operation(_, left, right) => {
                self.add_number(left);
                self.add_number(right);
            }
            Number::Abs(operand)
            | Number::Whole(operand)
            | Number::Nanoseconds(operand)
            | Number::Delayed(operand, _) => self.add_number(operand),
            Number::Count(condition) => self.add(condition),
            _ => {}
        }
    }
}

/// Returns the value of a record's field, if it has that field.
pub fn field(record: &Record, name: &str) -> Option<f64> {
    record
        .fields
        .iter()
        .find(|(other, _)| *other == name)
        .map(|&(_, value)| value)
}

/// Returns true for an event pattern, or an `or` of them.
pub fn is_event(condition: &Condition) -> bool {
    match condition {
        Condition::Connective("or", left, right) => is_event(left) && is_event(right),
        other => matches!(other, Condition::Event(..)),
    }
}

/// JSON has no NaN, so a fixture has `null` in its place.
mod nan_as_null {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    /// Writes the fields as they are, since `serde_json` itself writes NaN as `null`.
    pub fn serialize<S: Serializer>(fields: &[(&str, f64)], out: S) -> Result<S::Ok, S::Error> {
        fields.serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        input: D,
    ) -> Result<Vec<(&'de str, f64)>, D::Error> {
        let fields = Vec::<(&str, Option<f64>)>::deserialize(input)?;
        let with_nan = |(name, value): (_, Option<f64>)| (name, value.unwrap_or(f64::NAN));
        Ok(fields.into_iter().map(with_nan).collect())
    }
}
