//! Makes a check of each alarm in an XTCE dictionary.
//!
//! These limits are the mission's own, so a check stays even if a good run does not pass it.

use invigil_ingest::LABEL_SUFFIX;
use invigil_ingest::xtce::{Alarm, AlarmCondition, AlarmLevel, AlarmOperand, AlarmRule};
use invigil_monitors::quote_name;
use itertools::Itertools;

use super::signals::literal;
use super::text::LeftOut;
use super::{Kind, Suggestion};

/// The highest level whose checks are only warnings.
const HIGHEST_WARNING: AlarmLevel = AlarmLevel::Warning;

/// Returns the checks in the dictionary's order. `left_out` gets the alarms that have none.
pub(super) fn suggest(alarms: &[Alarm], left_out: &mut LeftOut) -> Vec<Suggestion> {
    let mut suggestions = Vec::new();
    for alarm in alarms {
        match &alarm.rule {
            Ok(rule) => suggestions.push(of_rule(alarm, rule)),
            Err(reason) => {
                left_out.add(
                    &format!("An alarm has no check, as {reason}"),
                    &signal(alarm, "[*]"),
                );
            }
        }
    }
    suggestions
}

/// Returns the alarm's signal, with this in the place of each array's index.
fn signal(alarm: &Alarm, index: &str) -> String {
    format!("{}.{}", alarm.packet, alarm.field.join(index))
}

fn of_rule(alarm: &Alarm, rule: &AlarmRule) -> Suggestion {
    let event = format!("@{}", quote_name(&alarm.packet));
    let mut others = Vec::new();
    for condition in rule.context.iter().chain([&rule.normal]) {
        add_signals(condition, &mut others);
    }
    let own_prefix = format!("{}.", alarm.packet);
    // An alarm is judged when its own packet comes, and not when another packet changes its context.
    let is_judged_on_arrival = others.iter().any(|name| !name.starts_with(&own_prefix));

    let mut normal = for_each_element(alarm, &rule.normal);
    let context = rule.context.as_ref().map(|context| expression(context, ""));
    if rule.min_violations > 1 {
        let within = context
            .as_ref()
            .map_or(String::new(), |context| format!("({context}) and "));
        let each = if is_judged_on_arrival {
            format!(", each = {event}")
        } else {
            String::new()
        };
        normal = format!(
            "streak({within}not ({normal}){each}) < {}",
            rule.min_violations
        );
    }

    let mut lines = Vec::new();
    if rule.level <= HIGHEST_WARNING {
        lines.push("severity warning".to_owned());
    }
    lines.extend(is_judged_on_arrival.then(|| format!("on {event}")));
    match context {
        Some(context) if is_judged_on_arrival => {
            lines.push(format!("assert {context} implies {normal}"))
        }
        Some(context) => lines.extend([format!("when {context}"), format!("assert {normal}")]),
        None => lines.push(format!("assert {normal}")),
    }

    let level = rule.level.name();
    let first = signal(alarm, "[0]");
    let subject = signal(alarm, "[*]");
    Suggestion {
        kind: Kind::Alarm,
        reads: others
            .into_iter()
            .chain([first.as_str()])
            .map(quote_name)
            .collect(),
        name: format!("{subject} {level}"),
        description: format!("{subject} raises no {level} alarm"),
        subject,
        seen: String::new(),
        lines,
        is_proven: false,
    }
}

fn add_signals<'a>(condition: &'a AlarmCondition, signals: &mut Vec<&'a str>) {
    match condition {
        AlarmCondition::Compare { left, right, .. } => {
            for operand in [left, right] {
                if let AlarmOperand::Signal(name) = operand {
                    signals.push(name);
                }
            }
        }
        AlarmCondition::All(parts) | AlarmCondition::Any(parts) => {
            for part in parts {
                add_signals(part, signals);
            }
        }
    }
}

/// Returns the condition on the alarm's field, or on all of it if that is in arrays.
fn for_each_element(alarm: &Alarm, condition: &AlarmCondition) -> String {
    let mut name = format!("{}.", alarm.packet);
    let mut loops = String::new();
    for (depth, piece) in alarm.field.iter().enumerate() {
        if depth > 0 {
            let item = format!("item{depth}");
            loops += &format!(" for {item} in {}", quote_name(&name));
            name = item;
        }
        name += piece;
    }
    let condition = expression(condition, &name);
    if loops.is_empty() {
        condition
    } else {
        format!("all([{condition}{loops}])")
    }
}

/// `own` is the name of the alarm's own value.
fn expression(condition: &AlarmCondition, own: &str) -> String {
    let (parts, word, if_empty) = match condition {
        AlarmCondition::Compare {
            left,
            operator,
            right,
        } => {
            return format!("{} {operator} {}", operand(left, own), operand(right, own));
        }
        AlarmCondition::All(parts) => (parts, " and ", "true"),
        AlarmCondition::Any(parts) => (parts, " or ", "false"),
    };
    let part = |part| match expression(part, own) {
        text if is_compound(part) => format!("({text})"),
        text => text,
    };
    match &parts[..] {
        [] => if_empty.to_owned(),
        [only] => expression(only, own),
        _ => parts.iter().map(part).join(word),
    }
}

fn is_compound(condition: &AlarmCondition) -> bool {
    match condition {
        AlarmCondition::Compare { .. } => false,
        AlarmCondition::All(parts) | AlarmCondition::Any(parts) => {
            parts.len() > 1 || parts.iter().any(is_compound)
        }
    }
}

fn operand(operand: &AlarmOperand, own: &str) -> String {
    match operand {
        AlarmOperand::Value => quote_name(own),
        AlarmOperand::Label => quote_name(&[own, LABEL_SUFFIX].concat()),
        AlarmOperand::Change => format!("change({})", quote_name(own)),
        AlarmOperand::ChangePerSecond => format!("derivative({})", quote_name(own)),
        AlarmOperand::Signal(name) => quote_name(name),
        AlarmOperand::Constant(value) => literal(value),
    }
}
