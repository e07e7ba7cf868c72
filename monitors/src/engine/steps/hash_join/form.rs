//! Recognises the checks that a hash join can follow.

use invigil_ingest::{EventId, Time};

use crate::engine::data::term::Term;
use crate::engine::steps::instance::{Binder, SUBJECT};
use crate::engine::steps::matcher::Matcher;
use crate::engine::steps::stage::{PartKind, Stage};
use crate::engine::steps::trigger::{Trigger, TriggerKind};
use crate::model::StepKind;

/// A check of the form `on @Trigger(filter) as t expect @Answer(a == t.a and b == t.b and …)`,
/// where the rest of the filter reads no bound name. It may have several such steps, and those may
/// have such events after `without` or `unless`.
pub(super) struct Form<'a> {
    pub trigger: EventId,
    pub filter: Option<&'a Term>,
    pub steps: Vec<StepForm<'a>>,
}

/// One step of a [`Form`].
pub(super) struct StepForm<'a> {
    pub limit: Time,
    /// The slots of the key's parts in the trigger's record.
    pub trigger_fields: Vec<usize>,
    /// The slots of the same parts in an instance.
    pub captures: Vec<usize>,
    pub answer: Listener<'a>,
    /// The events that end the step in some other way.
    pub interruptions: Vec<Listener<'a>>,
}

/// An event that a step waits for.
pub(super) struct Listener<'a> {
    pub matcher: &'a Matcher,
    /// The slots of the key's parts in its records.
    pub fields: Vec<usize>,
}

impl<'a> Form<'a> {
    /// Returns `None` if the check has another form.
    pub fn of(trigger: &'a Trigger, stages: &'a [Stage]) -> Option<Form<'a>> {
        let TriggerKind::Events(triggers) = &trigger.kind else {
            return None;
        };
        let [(name, filter)] = &triggers[..] else {
            return None;
        };
        // A value that is computed may be an error, which an instance that is never made would
        // hide.
        let mut binders = trigger.binders.iter();
        if !binders.all(|(_, binder)| matches!(binder, Binder::Field(_))) {
            return None;
        }
        let steps = stages.iter().map(|stage| StepForm::of(trigger, stage));
        Some(Form {
            trigger: *name,
            filter: filter.as_ref(),
            steps: steps.collect::<Option<_>>()?,
        })
    }
}

impl<'a> StepForm<'a> {
    fn of(trigger: &Trigger, stage: &'a Stage) -> Option<StepForm<'a>> {
        let (subject, others) = stage.parts.split_first()?;
        let PartKind::Events(answers) = &subject.kind else {
            return None;
        };
        let ([answer], StepKind::Expect, SUBJECT) = (&answers[..], stage.kind, subject.role) else {
            return None;
        };
        let (answer, captures) = Listener::of(answer)?;
        // A table has a bit for each part of the key.
        if captures.len() >= 64 || stage.is_own || !(stage.is_last || stage.binders.is_empty()) {
            return None;
        }

        let mut interruptions = Vec::new();
        for part in others {
            let PartKind::Events(matchers) = &part.kind else {
                return None;
            };
            for matcher in matchers {
                let (listener, _) = Listener::of(matcher).filter(|(_, own)| *own == captures)?;
                interruptions.push(listener);
            }
        }

        let trigger_field =
            |capture: &usize| match trigger.binders.iter().find(|(slot, _)| slot == capture)? {
                (_, Binder::Field(fields)) => Some(fields.first()?.1),
                _ => None,
            };
        Some(StepForm {
            limit: stage.limit,
            trigger_fields: captures.iter().map(trigger_field).collect::<Option<_>>()?,
            captures,
            answer,
            interruptions,
        })
    }
}

impl<'a> Listener<'a> {
    /// Also returns the slots of the bound values that its fields must equal.
    fn of(matcher: &'a Matcher) -> Option<(Listener<'a>, Vec<usize>)> {
        let slots = matcher.keys.iter().map(|key| match *key {
            [Term::Field(field), Term::Capture(capture)] => Some((field, capture)),
            _ => None,
        });
        let (fields, captures): (Vec<_>, Vec<_>) = slots.collect::<Option<_>>()?;
        let reads_only_keys =
            matcher.filter.as_ref().map_or(0, Term::captures_read) == captures.len();
        reads_only_keys.then_some((Listener { matcher, fields }, captures))
    }
}
