//! Finds why a check or a measure cannot be judged at all, which gives the verdict `error`.

use invigil_ingest::{
    EventId, LABEL_SUFFIX, SignalId, Value, format_time, nearest_name, parse_hexadecimal,
    parse_spelt_number,
};

use super::Run;
use crate::engine::checks::evaluator::CheckMonitor;
use crate::engine::data::error::{Cause, EvaluationError};
use crate::engine::input::progress::Ending;
use crate::engine::runtime::substream::Substream;
use crate::model::formula::{FOREVER, FormulaId};
use crate::model::need::spellings;
use crate::model::{FieldUses, Model};
use crate::syntax::quote_name;
use crate::values::arithmetic::TypeClash;

impl Run<'_> {
    /// Returns the first error of some formulas. `check_state` is their check's index in each substream,
    /// if they belong to a check.
    pub(super) fn error(
        &self,
        roots: &[FormulaId],
        uses: &FieldUses,
        substreams: &[Substream],
        check_state: Option<usize>,
    ) -> Option<String> {
        self.misread_array(roots, uses)
            .or_else(|| self.missing_signals(roots, substreams))
            .or_else(|| self.shadowed_field(uses))
            .or_else(|| self.misplaced_max_age(roots))
            .or_else(|| self.wrong_unit(roots, uses))
            .or_else(|| self.not_in_degrees(roots))
            .or_else(|| self.compound_field(uses))
            .or_else(|| self.fault(roots, substreams, check_state))
    }

    /// Names the signals that a complete run never gave a sample of, one to a line.
    fn missing_signals(&self, roots: &[FormulaId], substreams: &[Substream]) -> Option<String> {
        if self.ending != Ending::Complete {
            return None;
        }
        let signals = self.model.signals_in(roots.iter().copied()).into_iter();
        let missing = signals.filter(|&signal| {
            substreams.iter().all(|substream| {
                substream
                    .sampler
                    .first_samples
                    .first_sample(signal)
                    .is_none()
            })
        });
        let messages = missing.map(|signal| {
            let names = spellings(self.catalog, signal);
            let name = names.join("` or `");
            if self.catalog.has_signal(signal) {
                return format!(
                    "the column `{name}` is empty, or filled only in rows that name an event"
                );
            }
            match self
                .logged_signals()
                .nearest(&names[0].replace("[*]", "[0]"))
            {
                Some(near) => format!(
                    "the run has no signal `{name}`; did you mean {}?",
                    backticked(&near)
                ),
                None => format!(
                    "the run has no signal `{name}`; `invigil inspect` lists those that it has"
                ),
            }
        });
        messages.reduce(|all, next| format!("{all}\n{next}"))
    }

    /// Finds a `max_age` whose signal's name is misspelt. An imported file may describe signals
    /// that go unread, so only the run can show that.
    fn misplaced_max_age(&self, roots: &[FormulaId]) -> Option<String> {
        if self.ending != Ending::Complete {
            return None;
        }
        let Model {
            max_ages, mentions, ..
        } = self.model;
        let limited = max_ages
            .iter()
            .filter(|(_, age)| **age != FOREVER)
            .map(|(signal, _)| signal);
        let idle = limited
            .filter(|&signal| !self.catalog.has_signal(*signal) && !mentions.contains_key(signal));
        idle.map(|&signal| self.catalog.signal_name(signal))
            .find_map(|name| {
                let ageless = self
                    .model
                    .signals_in(roots.iter().copied())
                    .into_iter()
                    .filter(|signal| !max_ages.contains_key(signal));
                let near =
                    nearest_name(name, ageless.map(|signal| self.catalog.signal_name(signal)))?;
                Some(format!(
                    "the rules give a `max_age` to `{name}`, which the run lacks, and none to \
                     `{near}`; correct the name"
                ))
            })
    }

    /// Finds a name in a filter that is both declared and a field of the records.
    fn shadowed_field(&self, uses: &FieldUses) -> Option<String> {
        let (field, name) = uses
            .shadowed
            .iter()
            .find(|(field, _)| self.monitor.shadowed.contains(&(**field, true)))?;
        let field = self.catalog.signal_name(*field);
        Some(format!(
            "in a filter, `{name}` could mean the name that the rules declare or the field \
             `{field}`; rename the declared one"
        ))
    }

    /// Finds a field that holds an object or an array. It would read as absent, and `not has(…)`
    /// would then pass.
    fn compound_field(&self, uses: &FieldUses) -> Option<String> {
        if self.ending != Ending::Complete {
            return None;
        }
        self.absent_fields(uses).into_iter().find_map(|(_, field)| {
            let name = self.catalog.signal_name(field);
            let part = *self
                .logged_signals()
                .with_prefixes(&[&format!("{name}."), &format!("{name}[")])
                .first()?;
            Some(format!(
                "the field `{name}` holds several values; read one of them, such as `{part}`"
            ))
        })
    }

    /// Returns the fields that are read, and that no record of their event has.
    pub(super) fn absent_fields(&self, uses: &FieldUses) -> Vec<(EventId, SignalId)> {
        uses.read
            .iter()
            .copied()
            .filter(|&(event, field)| {
                self.catalog.has_event(event)
                    && !self.catalog.has_signal(field)
                    && self.catalog.chosen_alternative(field).is_none()
            })
            .collect()
    }

    /// Describes the earliest error that the engine met in these formulas.
    fn fault(
        &self,
        roots: &[FormulaId],
        substreams: &[Substream],
        check_state: Option<usize>,
    ) -> Option<String> {
        let monitors = substreams.iter().flat_map(|substream| {
            check_state.map_or(&[][..], |check_state| {
                &substream.evaluator.check_states[check_state].monitors
            })
        });
        let own = monitors.filter_map(|monitor| match monitor {
            CheckMonitor::Broken(fault) => Some(fault),
            _ => None,
        });
        let parts = self.model.formulas.parts(roots.iter().copied());
        let shared = substreams
            .iter()
            .flat_map(|substream| &substream.evaluator.graph.faults);
        let shared = shared.filter(|fault| {
            parts
                .binary_search_by_key(&fault.formula, |&(id, _)| id)
                .is_ok()
        });
        let EvaluationError {
            formula,
            time,
            cause,
        } = shared
            .chain(own)
            .min_by_key(|fault| (fault.time, fault.formula))?;

        let place = self.quote(self.model.formulas.attributes(*formula).span);
        let time = format_time(self.start().saturating_add(*time));
        Some(match cause {
            Cause::Clash(clash) => match (&**clash, self.label_signal_in(*formula)) {
                (
                    TypeClash::Compared(Value::Text(_), _) | TypeClash::Compared(_, Value::Text(_)),
                    Some(label),
                ) => {
                    format!(
                        "at {time}, {place} compares a number with text; its label is the signal `{label}`"
                    )
                }
                _ => describe_clash(clash, &place, &time),
            },
            Cause::TooManyIntervals(limit) => {
                format!(
                    "{place} holds more than {limit} undecided intervals; give its windows an \
                     upper bound, or a shorter one"
                )
            }
            Cause::TooManyInstances(limit) => {
                format!(
                    "more than {limit} instances wait for {place}; limit the step with \
                     `within` or `for`"
                )
            }
            Cause::TooManyRecords(limit) => {
                format!(
                    "{place} must remember more than {limit} records or keys; give its \
                     windows an upper bound, or a shorter one"
                )
            }
        })
    }

    /// Returns the name of the labels of a signal that the formula reads, if the run has any.
    fn label_signal_in(&self, formula: FormulaId) -> Option<String> {
        let signals = self.model.signals_in([formula]);
        signals.into_iter().find_map(|signal| {
            let name = format!("{}{LABEL_SUFFIX}", self.catalog.signal_name(signal));
            let label = self.catalog.signal(&name)?;
            self.catalog.has_signal(label).then_some(name)
        })
    }
}

/// Describes a type error of the quoted expression `place`.
fn describe_clash(clash: &TypeClash, place: &str, time: &str) -> String {
    match clash {
        TypeClash::Compared(Value::List(_), _)
        | TypeClash::Compared(_, Value::List(_))
        | TypeClash::InArithmetic(Value::List(_))
        | TypeClash::AsText(Value::List(_))
        | TypeClash::AsCondition(Value::List(_)) => {
            format!(
                "at {time}, {place} takes an array for one value; use `all`, `any`, `min` or an index"
            )
        }
        TypeClash::Compared(left, right) => {
            let remedy = how_to_read(left)
                .or(how_to_read(right))
                .unwrap_or("text can be compared only with text");
            format!("at {time}, {place} compares {left} with {right}; {remedy}")
        }
        TypeClash::InArithmetic(text) => {
            let remedy = how_to_read(text).map_or(String::new(), |remedy| format!("; {remedy}"));
            format!("at {time}, {place} does arithmetic on the text {text}{remedy}")
        }
        TypeClash::AsText(value) => format!("at {time}, {place} takes {value} for text"),
        TypeClash::AsCondition(text) => {
            format!("at {time}, {place} uses the text {text} as a condition; compare it with `==`")
        }
    }
}

/// Names the function that makes a number of the value, if it is a text that spells one.
fn how_to_read(value: &Value) -> Option<&'static str> {
    let Value::Text(text) = value else {
        return None;
    };
    let text = text.trim().as_bytes();
    let has_letters = text.iter().any(u8::is_ascii_alphabetic);
    let is_padded = text.len() > 1 && text[0] == b'0';
    // A short word such as `a` or `bad` is seldom a number, but bytes have two digits each.
    let is_word = !text.iter().any(u8::is_ascii_digit) && text.len() % 2 == 1;
    let is_hexadecimal =
        text.iter().all(u8::is_ascii_hexdigit) && parse_hexadecimal(text).is_some();
    match (
        is_hexadecimal && (has_letters || is_padded) && !is_word,
        parse_spelt_number(text).is_some(),
    ) {
        (true, true) => Some(
            "read the text with `hex(…)` if it is hexadecimal, or with `number(…)` if it is \
             decimal",
        ),
        (true, false) => Some("if the text is a hexadecimal number, read it with `hex(…)`"),
        (false, true) => Some("read the text as a number with `number(…)`"),
        (false, false) if has_unit(text) => Some(
            "if the text is a number with its unit, name the unit, as in `number(…, \"km/h\")`",
        ),
        (false, false) => None,
    }
}

/// Returns true if a text is a number followed by one word, as `2.5 km/h` and `40%` are.
fn has_unit(text: &[u8]) -> bool {
    let is_numeric = |byte: &&u8| byte.is_ascii_digit() || b"+-.".contains(byte);
    let (digits, unit) = text.split_at(text.iter().take_while(is_numeric).count());
    parse_spelt_number(digits).is_some()
        && !unit.trim_ascii().contains(&b' ')
        && !unit.iter().any(u8::is_ascii_digit)
}

/// Quotes a name for a message, and says so if the backticks are part of its spelling.
pub(super) fn backticked(name: &str) -> String {
    match quote_name(name) {
        plain if plain == name => format!("`{name}`"),
        quoted => format!("{quoted}, with its backticks"),
    }
}
