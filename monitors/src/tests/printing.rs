//! Writes out the tests' rules and runs as text for the engine.

use std::fmt::{self, Display, Formatter};

use crate::tests::arrays::{ARRAY_SIGNAL, Comprehension, Layout, VARIABLES, is_array, unpack};
use crate::tests::ast::{Aggregate, Check, Condition, Form, Leaves, Number, Run, Scope, Step};

pub fn rules_text(checks: &[Check], run: &Run) -> String {
    let mut text = String::new();
    if let Some(age) = run.max_age_of_c {
        text += &format!("signal c max_age {age}ns\nlet the_c = c\n");
        // A `max_age` that nothing reads is refused.
        let read = Leaves::of(checks.iter().flat_map(Check::conditions)).all_signals();
        if read.contains(&ARRAY_SIGNAL) {
            text += &format!("signal {ARRAY_SIGNAL} max_age {age}ns\n");
        }
    }
    text += if run.is_complete {
        "assume complete_log\n"
    } else {
        "assume spelling @A, @B, @C\n"
    };
    text += "signal the_a = a\n";
    for (index, check) in checks.iter().enumerate() {
        text += &format!("check c{index} {{ {check} }}\n");
    }
    text
}

impl Display for Check {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if self.is_keyed {
            write!(out, "per k ")?;
        }
        if let Some(scope) = &self.scope {
            write!(out, "{scope}")?;
        }
        let Check {
            form,
            warmup,
            cooldown,
            ..
        } = self;
        write!(out, "{form} warmup {warmup}ns cooldown {cooldown}ns")?;
        if let Some(form) = &self.validity {
            write!(
                out,
                " valid {}",
                form.to_string().replacen("assert ", "", 1)
            )?;
        }
        Ok(())
    }
}

impl Display for Scope {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if let Some(opens) = &self.opens {
            write!(out, "{} ({opens}) ", self.word)?;
        }
        if let Some(closes) = &self.closes {
            let word = if self.word == "between" {
                "and"
            } else {
                "until"
            };
            write!(out, "{word} ({closes}) ")?;
        }
        if let Some(abort) = &self.abort {
            write!(out, "abort {abort} ")?;
        }
        let (start, end) = self.trim;
        write!(out, "trim {start}ns, {end}ns ")
    }
}

impl Display for Aggregate {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Aggregate {
            function, value, ..
        } = self;
        let first = match (*function, &self.each) {
            ("count", Some(each)) => each.to_string(),
            ("captured" | "first", Some(each)) => format!("{value}, at = {each}"),
            ("integral", _) => format!("ratio({value}, 1)"),
            ("percentile", _) => format!("{value}, 70%"),
            ("low_pass", _) => format!("{value}, 2ns"),
            _ => value.to_string(),
        };

        let mut arguments = vec![first];
        if let Some(each) = &self.each
            && !matches!(*function, "count" | "captured" | "first")
        {
            arguments.push(format!("each = {each}"));
        }
        if let Some(width) = self.width {
            arguments.push(format!("over = {width}ns"));
        }
        if let Some(filter) = &self.filter {
            arguments.push(format!("where = {filter}"));
        }
        if let Some(initial) = self.initial {
            arguments.push(format!("initial = {initial}"));
        }

        let call = format!("{function}({})", arguments.join(", "));
        match *function {
            "integral" | "duration" => write!(out, "({call} / 1ns)"),
            "stddev" | "low_pass" => write!(out, "round({call} * 7.3)"),
            _ => write!(out, "{call}"),
        }
    }
}

impl<T: Display> Display for Comprehension<T> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let variable = VARIABLES[self.depth];
        write!(out, "[{} for {variable} in {}", self.item, self.array)?;
        if let Some(filter) = &self.filter {
            write!(out, " if {filter}")?;
        }
        write!(out, "]")
    }
}

impl Display for Number {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Number::Constant(number) => write!(out, "{number}"),
            Number::Signal(name) | Number::Field(name) => write!(out, "{name}"),
            Number::DeclaredSignal(name) => write!(out, "the_{name}"),
            Number::Bound(name, field) | Number::FieldOf(name, field) => {
                write!(out, "{name}.{field}")
            }
            Number::Operation(function @ ("min" | "max"), left, right) => {
                write!(out, "{function}({left}, {right})")
            }
            Number::Operation(operator, left, right) => write!(out, "({left} {operator} {right})"),
            Number::Clock => write!(out, "(elapsed() / 1ns)"),
            Number::Age(name) => write!(out, "(age({name}) / 1ns)"),
            Number::Delayed(operand, by) => write!(out, "delayed({operand}, {by}ns)"),
            Number::Recalled(operand, by, most) => write!(
                out,
                "delayed({operand}, ratio({by}, 1) * 1ns, at_most = {most}ns)"
            ),
            Number::Aggregate(aggregate) => write!(out, "{aggregate}"),
            Number::Element(depth, false) => write!(out, "{}", VARIABLES[*depth]),
            Number::Element(depth, true) => write!(out, "{}.z", VARIABLES[*depth]),
            Number::Folded(function, list) => match (*function, &list.item, &list.filter) {
                ("min" | "max", Number::Element(_, false), None) => {
                    write!(out, "{function}({})", list.array)
                }
                _ => write!(out, "{function}({list})"),
            },
            Number::Nanoseconds(operand) => match &**operand {
                Number::Constant(count) => write!(out, "{count}ns"),
                Number::Clock => write!(out, "elapsed()"),
                Number::Age(name) => write!(out, "age({name})"),
                other => write!(out, "({other} * 1ns)"),
            },
            Number::Whole(_) => unreachable!("only the reference makes these"),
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
            Condition::Sampled(name) => write!(out, "sampled({name})"),
            Condition::IsNan(number) => write!(out, "is_nan({number})"),
            Condition::Quantified(word, list) => write!(out, "{word}({list})"),
            Condition::Onset(_) | Condition::Graded(_) => {
                unreachable!("only the reference makes these")
            }
            Condition::Has(field) => write!(out, "has({field})"),
            Condition::Not(operand) => write!(out, "not {operand}"),
            Condition::Connective(word, left, right) => write!(out, "({left} {word} {right})"),
            Condition::Edge(word, operand) => write!(out, "{word}({operand})"),
            Condition::Event(name, None) => write!(out, "@{name}"),
            Condition::Event(name, Some(filter)) => write!(out, "@{name}({filter})"),
            Condition::Window(window) => {
                let left = window
                    .left
                    .as_ref()
                    .map_or(String::new(), |left| format!("{left} "));
                let to = window.to.map_or("inf".to_owned(), |to| format!("{to}ns"));
                write!(
                    out,
                    "({left}{}[{}ns, {to}] {})",
                    window.word, window.from, window.operand
                )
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
        let (within, unless) = if self.word == "forbid" {
            ("for", "before")
        } else {
            ("within", "unless")
        };
        match &self.subject {
            subject if !self.is_own => write!(out, "{} {subject}", self.word)?,
            // Before a parenthesis, `own` would be the name of a function.
            Condition::Connective(_, left, right) => write!(out, "expect own {left} or {right}")?,
            subject => write!(out, "expect own {subject}")?,
        }
        if let Some(name) = self.name {
            write!(out, " as {name}")?;
        }
        if let Some(limit) = self.limit {
            write!(out, " {within} {limit}ns")?;
        }
        if let Some(part) = &self.without {
            write!(out, " without {part}")?;
        }
        if let Some(part) = &self.unless {
            write!(out, " {unless} {part}")?;
        }
        Ok(())
    }
}

fn write_array(out: &mut Formatter<'_>, name: &str, sample: f64, layout: Layout) -> fmt::Result {
    let elements = unpack(sample).expect("a log has only whole arrays");
    let values = elements.iter().map(|element| element.logged());
    if matches!(layout, Layout::List | Layout::Objects) {
        let texts = values.map(|value| match (layout, value) {
            (Layout::List, Some(value)) => value.to_string(),
            (Layout::List, None) => "null".to_owned(),
            (_, Some(value)) => format!("{{\"z\": {value}}}"),
            (_, None) => "{}".to_owned(),
        });
        return write!(
            out,
            ", \"{name}\": [{}]",
            texts.collect::<Vec<_>>().join(", ")
        );
    }
    for (index, value) in values.enumerate() {
        if let Some(value) = value {
            write!(out, ", \"{name}[{index}]\": {value}")?;
        }
    }
    if layout == Layout::ColumnsWithLength {
        write!(out, ", \"{name}.length\": {}", elements.len())?;
    }
    Ok(())
}

impl Display for Run {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for record in &self.records {
            write!(out, "{{\"time_ns\": {}", self.start + record.time)?;
            if let Some(until) = record.gap_until {
                write!(out, ", \"$gap\": {{\"until\": {}}}", self.start + until)?;
            }
            for (name, value) in &record.fields {
                match self.layout {
                    Some(layout) if is_array(name) => write_array(out, name, *value, layout)?,
                    _ => write!(out, ", \"{name}\": {value}")?,
                }
            }
            if let Some(name) = record.lacks {
                write!(out, ", \"{name}.$absent\": true")?;
            }
            if let Some(name) = record.event {
                write!(out, ", \"event\": \"{name}\"")?;
            }
            writeln!(out, "}}")?;
        }
        Ok(())
    }
}
