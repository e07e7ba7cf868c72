//! The tests' own form of rules and runs, and how they are written out for the engine.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, Debug)]
pub enum Number {
    Constant(f64),
    Signal(&'static str),
    /// A signal in a filter, where only its declared name reaches it.
    DeclaredSignal(&'static str),
    Field(&'static str),
    Bound(&'static str, &'static str),
    Operation(&'static str, Box<Number>, Box<Number>),
    Abs(Box<Number>),
    Count(Box<Condition>),
}

#[derive(Clone, Debug)]
pub enum Condition {
    Constant(bool),
    NotZero(Number),
    Compare(&'static str, Number, Number),
    Has(&'static str),
    Not(Box<Condition>),
    Connective(&'static str, Box<Condition>, Box<Condition>),
    Edge(&'static str, Box<Condition>),
    Window(Box<Window>),
    Event(&'static str, Option<Box<Condition>>),
}

#[derive(Clone, Debug)]
pub struct Window {
    pub word: &'static str,
    pub from: i64,
    pub to: Option<i64>,
    pub left: Option<Condition>,
    pub operand: Condition,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// `assert`, `expect` or `forbid`.
    pub word: &'static str,
    pub subject: Condition,
    pub name: Option<&'static str>,
    pub limit: Option<i64>,
    pub without: Option<Condition>,
    /// Written `before` after `forbid`.
    pub unless: Option<Condition>,
}

#[derive(Clone, Debug)]
pub enum Form {
    When(Option<Condition>, Condition),
    Initially(Condition),
    Finally(Condition),
    Goal(Condition),
    /// The trigger is bound to `x`.
    On(Condition, Vec<Step>),
}

#[derive(Clone, Debug)]
pub struct Check {
    pub form: Form,
    pub warmup: i64,
    pub cooldown: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    /// From the run's start.
    pub time: i64,
    pub event: Option<&'static str>,
    pub fields: Vec<(&'static str, f64)>,
    pub gap_until: Option<i64>,
}

pub struct Run {
    pub start: i64,
    pub records: Vec<Record>,
}

/// What some conditions read.
#[derive(Default)]
pub struct Leaves {
    pub signals: Vec<&'static str>,
    /// Signals that are read through a bound name.
    pub bound_signals: Vec<&'static str>,
    pub events: Vec<Condition>,
}

impl Leaves {
    pub fn of<'a>(conditions: impl IntoIterator<Item = &'a Condition>) -> Leaves {
        let mut leaves = Leaves::default();
        conditions.into_iter().for_each(|condition| leaves.add(condition));
        leaves
    }

    fn add(&mut self, condition: &Condition) {
        match condition {
            Condition::Constant(_) | Condition::Has(_) => {}
            Condition::NotZero(number) => self.add_number(number),
            Condition::Compare(_, left, right) => [left, right].into_iter().for_each(|number| self.add_number(number)),
            Condition::Not(operand) | Condition::Edge(_, operand) => self.add(operand),
            Condition::Connective(_, left, right) => [left, right].into_iter().for_each(|operand| self.add(operand)),
            Condition::Window(window) => window.left.iter().chain([&window.operand]).for_each(|operand| self.add(operand)),
            Condition::Event(_, filter) => {
                self.events.push(condition.clone());
                filter.iter().for_each(|filter| self.add(filter));
            }
        }
    }

    fn add_number(&mut self, number: &Number) {
        match number {
            Number::Signal(name) | Number::DeclaredSignal(name) => self.signals.push(name),
            Number::Bound(_, name @ ("a" | "b")) => self.bound_signals.push(name),
            Number::Operation(_, left, right) => [left, right].into_iter().for_each(|number| self.add_number(number)),
            Number::Abs(operand) => self.add_number(operand),
            Number::Count(condition) => self.add(condition),
            _ => {}
        }
    }
}

pub fn rules_text(checks: &[Check]) -> String {
    let checks = checks.iter().enumerate().map(|(index, Check { form, warmup, cooldown })| {
        format!("check c{index} {{ {form} warmup {warmup}ns cooldown {cooldown}ns }}\n")
    });
    checks.fold("signal the_a = a\n".to_owned(), |text, check| text + &check)
}

impl Display for Number {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Number::Constant(number) => write!(out, "{number}"),
            Number::Signal(name) | Number::Field(name) => write!(out, "{name}"),
            Number::DeclaredSignal(name) => write!(out, "the_{name}"),
            Number::Bound(name, field) => write!(out, "{name}.{field}"),
            Number::Operation(function @ ("min" | "max"), left, right) => write!(out, "{function}({left}, {right})"),
            Number::Operation(operator, left, right) => write!(out, "({left} {operator} {right})"),
            Number::Abs(operand) => write!(out, "abs({operand})"),
            Number::Count(condition) => write!(out, "(({condition} and true) + 0)"),
        }
    }
}

impl Display for Condition {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Condition::Constant(flag) => write!(out, "{flag}"),
            Condition::NotZero(number) => write!(out, "{number}"),
            Condition::Compare(operator, left, right) => write!(out, "{left} {operator} {right}"),
            Condition::Has(field) => write!(out, "has({field})"),
            Condition::Not(operand) => write!(out, "not {operand}"),
            Condition::Connective(word, left, right) => write!(out, "({left} {word} {right})"),
            Condition::Edge(word, operand) => write!(out, "{word}({operand})"),
            Condition::Event(name, None) => write!(out, "@{name}"),
            Condition::Event(name, Some(filter)) => write!(out, "@{name}({filter})"),
            Condition::Window(window) => {
                let left = window.left.as_ref().map_or(String::new(), |left| format!("{left} "));
                let to = window.to.map_or("inf".to_owned(), |to| format!("{to}ns"));
                write!(out, "({left}{}[{}ns, {to}] {})", window.word, window.from, window.operand)
            }
        }
    }
}

impl Display for Form {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Form::When(Some(scope), assertion) => write!(out, "when {scope} assert {assertion}"),
            Form::When(None, assertion) => write!(out, "assert {assertion}"),
            Form::Initially(formula) => write!(out, "initially {formula}"),
            Form::Finally(formula) => write!(out, "finally {formula}"),
            Form::Goal(formula) => write!(out, "goal {formula}"),
            Form::On(trigger, steps) => {
                write!(out, "on {trigger} as x")?;
                steps.iter().try_for_each(|step| write!(out, " {step}"))
            }
        }
    }
}

impl Display for Step {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (within, unless) = if self.word == "forbid" { ("for", "before") } else { ("within", "unless") };
        write!(out, "{} {}", self.word, self.subject)?;
        self.name.iter().try_for_each(|name| write!(out, " as {name}"))?;
        self.limit.iter().try_for_each(|limit| write!(out, " {within} {limit}ns"))?;
        self.without.iter().try_for_each(|part| write!(out, " without {part}"))?;
        self.unless.iter().try_for_each(|part| write!(out, " {unless} {part}"))
    }
}

impl Display for Run {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for record in &self.records {
            write!(out, "{{\"time_ns\": {}", self.start + record.time)?;
            record.gap_until.iter().try_for_each(|until| write!(out, ", \"$gap\": {{\"until\": {}}}", self.start + until))?;
            record.fields.iter().try_for_each(|(name, value)| write!(out, ", \"{name}\": {value}"))?;
            record.event.iter().try_for_each(|name| write!(out, ", \"event\": \"{name}\""))?;
            writeln!(out, "}}")?;
        }
        Ok(())
    }
}
