//! Reads the alarms of a parameter type.

use super::super::alarms::{
    AlarmCondition, AlarmGroup, AlarmLevel, AlarmOperand, AlarmOperator, Trigger,
};
use super::super::dictionary::{Refusal, Scalar};
use super::Loader;
use super::types::interval;
use super::xml::{Element, Inherited};
use crate::model::Value;

/// The most context alarms of one type. Each has the contexts before it in its own condition.
const MAX_CONTEXTS: usize = 100;

impl<'a> Loader<'a> {
    /// Returns the context alarms in order, and then the default one.
    pub(super) fn alarm_groups(
        &mut self,
        definition: &Inherited<'a>,
        scalar: &Scalar,
    ) -> Vec<AlarmGroup> {
        let list = definition
            .child("ContextAlarmList")
            .or(definition.child("BinaryContextAlarmList"));
        let mut alarms: Vec<_> = list.into_iter().flat_map(Element::children).collect();
        if let Some(excess) = alarms.get(MAX_CONTEXTS) {
            let refusal = excess.refusal(&format!("a type has over {MAX_CONTEXTS} context alarms"));
            return vec![AlarmGroup {
                context: None,
                min_violations: 1,
                triggers: vec![Trigger::Refused(refusal)],
            }];
        }
        alarms.extend(definition.child("DefaultAlarm"));
        alarms
            .into_iter()
            .map(|alarm| self.alarm_group(alarm, scalar))
            .collect()
    }

    fn alarm_group(&mut self, alarm: Element<'a>, scalar: &Scalar) -> AlarmGroup {
        let mut triggers = Vec::new();
        for part in alarm.children() {
            let result = match part.tag() {
                "ContextMatch" | "AncillaryDataSet" => Ok(()),
                "StaticAlarmRanges" | "AlarmMultiRanges" => {
                    add_ranges(part, &AlarmOperand::Value, &mut triggers)
                }
                "ChangeAlarmRanges" | "ChangePerSecondAlarmRanges" => change_operand(part)
                    .and_then(|operand| add_ranges(part, &operand, &mut triggers)),
                "EnumerationAlarmList" => add_labels(alarm, part, scalar, &mut triggers),
                "AlarmConditions" => part.children().try_for_each(|item| {
                    let level = level_in_tag(item, "Alarm")?;
                    triggers.push(Trigger::When(level, self.criteria(item)));
                    Ok(())
                }),
                _ => Err(part.unsupported()),
            };
            triggers.extend(result.err().map(Trigger::Refused));
        }
        let min_violations = alarm
            .parsed::<u32>("minViolations")
            .unwrap_or_else(|refusal| {
                triggers = vec![Trigger::Refused(refusal)];
                None
            });
        AlarmGroup {
            context: alarm
                .child("ContextMatch")
                .map(|context| self.criteria(context)),
            min_violations: min_violations.unwrap_or(1).max(1),
            triggers,
        }
    }
}

/// Returns the level in a tag such as `WatchRange`.
fn level_in_tag(element: Element, suffix: &str) -> Result<AlarmLevel, Refusal> {
    let level = element
        .tag()
        .strip_suffix(suffix)
        .and_then(AlarmLevel::named);
    level.ok_or_else(|| element.unsupported())
}

/// Returns `None` for the normal level.
fn level_in_attribute(element: Element, name: &str) -> Result<Option<AlarmLevel>, Refusal> {
    match element.attribute(name) {
        None | Some("normal") => Ok(None),
        Some(level) => AlarmLevel::named(level)
            .map(Some)
            .ok_or_else(|| element.bad_value(name)),
    }
}

fn add_ranges(
    ranges: Element,
    operand: &AlarmOperand,
    triggers: &mut Vec<Trigger>,
) -> Result<(), Refusal> {
    if ranges
        .attribute("timeUnits")
        .is_some_and(|unit| unit != "seconds")
    {
        return Err(ranges.bad_value("timeUnits"));
    }
    for range in ranges.children() {
        let (level, with_form) = match range.tag() {
            "AncillaryDataSet" => continue,
            "Range" => (level_in_attribute(range, "level")?, range),
            _ => (Some(level_in_tag(range, "Range")?), ranges),
        };
        let bounds =
            interval(range)?
                .0
                .into_iter()
                .map(|(operator, bound)| AlarmCondition::Compare {
                    left: operand.clone(),
                    operator: AlarmOperator(operator),
                    right: AlarmOperand::Constant(bound),
                });
        let bounds: Vec<_> = bounds.collect();
        let Some(level) = level.filter(|_| !bounds.is_empty()) else {
            continue;
        };
        let inside = AlarmCondition::All(bounds);
        triggers.push(Trigger::Unless(
            level,
            match with_form.attribute("rangeForm") {
                None | Some("outside") => inside,
                Some("inside") => inside.negated(),
                Some(_) => return Err(with_form.bad_value("rangeForm")),
            },
        ));
    }
    Ok(())
}

fn change_operand(ranges: Element) -> Result<AlarmOperand, Refusal> {
    if ranges
        .attribute("changeBasis")
        .is_some_and(|basis| basis != "absoluteChange")
    {
        return Err(ranges.bad_value("changeBasis"));
    }
    for (span, usual) in [
        ("spanOfInterestInSamples", 1.0),
        ("spanOfInterestInSeconds", 0.0),
    ] {
        if ranges
            .parsed::<f64>(span)?
            .is_some_and(|span| span != usual)
        {
            return Err(ranges.bad_value(span));
        }
    }
    match ranges.attribute("changeType") {
        None | Some("changePerSecond") => Ok(AlarmOperand::ChangePerSecond),
        Some("changePerSample") => Ok(AlarmOperand::Change),
        Some(_) => Err(ranges.bad_value("changeType")),
    }
}

fn add_labels(
    alarm: Element,
    list: Element,
    scalar: &Scalar,
    triggers: &mut Vec<Trigger>,
) -> Result<(), Refusal> {
    let mut listed = Vec::new();
    for item in list.children() {
        // XTCE 1.1 has the label under another name.
        let attribute = item
            .attribute("enumerationValue")
            .map_or("enumerationLabel", |_| "enumerationValue");
        let label = item.required(attribute)?;
        if !scalar.has_label(label) {
            return Err(item.refusal("an alarm names a label that its type lacks"));
        }
        listed.push((level_in_attribute(item, "alarmLevel")?, label));
    }
    let default = level_in_attribute(alarm, "defaultAlarmLevel")?;
    for level in AlarmLevel::ALL {
        // At the default level, the labels that are listed at any other raise no alarm.
        let is_default = default == Some(level);
        let labels = listed
            .iter()
            .filter(|(own, _)| (*own == Some(level)) != is_default);
        let is_one = labels.map(|&(_, label)| AlarmCondition::Compare {
            left: AlarmOperand::Label,
            operator: AlarmOperator::EQUAL,
            right: AlarmOperand::Constant(Value::Text(label.into())),
        });
        let is_one: Vec<_> = is_one.collect();
        if is_default {
            triggers.push(Trigger::Unless(level, AlarmCondition::Any(is_one)));
        } else if !is_one.is_empty() {
            triggers.push(Trigger::Unless(
                level,
                AlarmCondition::Any(is_one).negated(),
            ));
        }
    }
    Ok(())
}
