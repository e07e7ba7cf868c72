//! A regular expression whose named groups are a line's time, event and fields.

use std::borrow::Cow;
use std::ops::Range;
use std::str::FromStr;

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};

use super::number::parse_spelt_number;
use crate::model::{TimeUnit, Value};
use crate::parse::timestamp::with_fraction;

/// Groups that are text even when they hold only digits.
const TEXT_GROUPS: [&str; 2] = ["text", "message"];

/// A compiled pattern, with the role of each of its groups. Groups are given by their indices.
#[derive(Clone, Debug)]
pub struct Pattern {
    regex: Regex,
    /// The event of lines that name none.
    default_event: Option<String>,
    /// The group of the time, and the unit that its name states.
    time: Option<(usize, Option<TimeUnit>)>,
    /// The group of the seconds' fraction as a whole number of its own, and how many digits that
    /// has when padded.
    fraction: Option<(usize, usize)>,
    event: Option<usize>,
    /// The groups `signal` and `value`, of a line that names its one field.
    named_value: Option<[usize; 2]>,
    /// The other named groups.
    fields: Vec<(usize, String)>,
    /// A group that only marks where its field starts. The field runs to the end of the line.
    open_ended: Option<usize>,
    /// A number that tells the pattern from the others by which one log is read.
    pub(crate) number: usize,
}

/// Compiles an expression. Bytes that are not UTF-8 must not stop `.` short, so Unicode classes are
/// off unless `(?u)` asks for them.
pub(crate) fn compile(expression: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(expression).unicode(false).build()
}

/// Compiles an expression that is part of the program.
pub(crate) fn fixed_regex(expression: &str) -> Regex {
    compile(expression).expect("the expression is fixed")
}

pub(crate) fn fixed_regex_set(expressions: impl IntoIterator<Item = impl AsRef<str>>) -> RegexSet {
    RegexSetBuilder::new(expressions)
        .unicode(false)
        .build()
        .expect("the expressions are fixed")
}

/// Splits a pattern into the event that `@Name ` before it names, and its expression.
pub(crate) fn split_event_name(pattern: &str) -> (Option<&str>, &str) {
    match pattern
        .strip_prefix('@')
        .and_then(|rest| rest.split_once(' '))
    {
        Some((event, expression)) => (Some(event), expression),
        None => (None, pattern),
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Pattern, String> {
        let (default_event, expression) = split_event_name(text);
        let default_event = default_event.map(str::to_owned);
        let regex = compile(expression).map_err(|error| error.to_string())?;
        let mut fields: Vec<_> = regex
            .capture_names()
            .enumerate()
            .filter_map(|(index, name)| Some((index, name?.to_owned())))
            .collect();
        if fields.is_empty() && default_event.is_none() {
            return Err("it has no named group; write one as (?<time>\\S+)".to_owned());
        }

        let names_its_value = ["signal", "value"]
            .iter()
            .all(|wanted| fields.iter().any(|(_, name)| name == wanted));
        let mut take = |wanted: &str| {
            fields
                .extract_if(.., |(_, name)| name == wanted)
                .next()
                .map(|(index, _)| index)
        };
        let with_unit = |take: &mut dyn FnMut(&str) -> Option<usize>| {
            ["s", "ms", "us", "ns"].into_iter().find_map(|unit| {
                Some((take(&format!("time_{unit}"))?, TimeUnit::from_symbol(unit)))
            })
        };
        let time = take("time")
            .map(|group| (group, None))
            .or_else(|| with_unit(&mut take));
        let fraction = [("milliseconds", 3), ("microseconds", 6), ("nanoseconds", 9)]
            .into_iter()
            .find_map(|(name, digits)| Some((take(name)?, digits)));
        let event = take("event");
        let named_value = if names_its_value {
            take("signal").zip(take("value")).map(<[usize; 2]>::from)
        } else {
            None
        };
        Ok(Pattern {
            regex,
            default_event,
            time,
            fraction,
            event,
            named_value,
            fields,
            open_ended: None,
            number: 0,
        })
    }
}

impl Pattern {
    /// Compiles a preset's pattern. Capturing is slow for each byte, so a last group that takes the
    /// rest of the line is not matched byte by byte.
    pub(crate) fn of_preset(text: &str) -> Pattern {
        let start = text.strip_suffix(">.*)");
        let shortened = start.map_or_else(|| text.to_owned(), |start| format!("{start}>)"));
        let pattern: Pattern = shortened.parse().expect("the presets are fixed");
        Pattern {
            open_ended: start.map(|_| pattern.regex.captures_len() - 1),
            ..pattern
        }
    }

    /// Returns true if some line could give a sample of this field of an event, such as
    /// `log.level`.
    pub(crate) fn may_give(&self, signal: &str) -> bool {
        let Some((event, field)) = signal.split_once('.') else {
            return false;
        };
        let has_event = self.event.is_some() || self.default_event.as_deref() == Some(event);
        has_event
            && (self.named_value.is_some() || self.fields.iter().any(|(_, name)| name == field))
    }

    /// Returns the events that the pattern's lines can be, or `None` if the lines name them.
    pub(crate) fn events(&self) -> Option<&[String]> {
        self.event
            .is_none()
            .then_some(self.default_event.as_slice())
    }

    /// Returns the group and the name of each field that the pattern itself names.
    pub(crate) fn fields(&self) -> &[(usize, String)] {
        &self.fields
    }

    pub(crate) fn expression(&self) -> &str {
        self.regex.as_str()
    }

    pub(crate) fn has_time(&self) -> bool {
        self.time.is_some()
    }

    /// Returns true if each line names its own event.
    pub(crate) fn names_events(&self) -> bool {
        self.event.is_some()
    }

    /// Returns the index of the time's group.
    pub(crate) fn time_group(&self) -> Option<usize> {
        Some(self.time?.0)
    }

    pub(crate) fn time_unit(&self) -> Option<TimeUnit> {
        self.time?.1
    }

    pub(crate) fn find<'a>(&'a self, line: &'a [u8]) -> Option<Found<'a>> {
        Some(self.found(line, self.groups_in(line)?.into()))
    }

    /// Returns where each group is in the line, if the pattern matches.
    pub(crate) fn groups_in(&self, line: &[u8]) -> Option<Vec<Group>> {
        let captures = self.regex.captures(line)?;
        let mut groups: Vec<_> = captures.iter().map(|group| Some(group?.range())).collect();
        if let Some(open) = self.open_ended.and_then(|index| groups[index].as_mut()) {
            open.end = line.len();
        }
        Some(groups)
    }

    /// Returns the match that has its groups in these places of the line.
    pub(crate) fn found<'a>(&'a self, line: &'a [u8], groups: Cow<'a, [Group]>) -> Found<'a> {
        Found {
            pattern: self,
            line,
            groups,
        }
    }
}

/// The bytes of a line that a group has matched, if it has taken part.
pub(crate) type Group = Option<Range<usize>>;

/// A line that a pattern has matched.
pub(crate) struct Found<'a> {
    pattern: &'a Pattern,
    line: &'a [u8],
    groups: Cow<'a, [Group]>,
}

impl<'a> Found<'a> {
    #[inline]
    pub fn group(&self, index: usize) -> Option<&'a [u8]> {
        Some(self.line[self.groups[index].clone()?].trim_ascii())
    }

    /// Returns a field as it is written.
    pub fn field(&self, name: &str) -> Option<&'a [u8]> {
        let (group, _) = self
            .pattern
            .fields
            .iter()
            .find(|(_, field)| field == name)?;
        self.group(*group)
    }

    /// Returns the text of the line's time, joined with its fraction if that has a group of its
    /// own.
    #[inline]
    pub fn time(&self) -> Option<Cow<'a, [u8]>> {
        let whole = self
            .group(self.pattern.time?.0)
            .filter(|time| !time.is_empty())?;
        if let Some((group, digits)) = self.pattern.fraction
            && let Some(fraction) = self.group(group)
        {
            return Some(with_fraction(whole, fraction, digits).into());
        }
        Some(whole.into())
    }

    #[inline]
    pub fn event(&self) -> Option<&'a [u8]> {
        let named = self
            .pattern
            .event
            .and_then(|group| self.group(group))
            .filter(|name| !name.is_empty());
        named.or(self.pattern.default_event.as_ref().map(String::as_bytes))
    }

    pub fn pattern(&self) -> &'a Pattern {
        self.pattern
    }

    /// Returns the name and the text of the field that the line itself names, if it has one.
    #[inline]
    pub fn named_value(&self) -> Option<[&'a [u8]; 2]> {
        let [name, value] = self.pattern.named_value?;
        Some([self.group(name)?, self.group(value)?])
    }
}

/// Returns true if a field of this name is text even when it holds only digits, or nothing.
pub(crate) fn is_text_field(name: &[u8]) -> bool {
    TEXT_GROUPS.map(str::as_bytes).contains(&name)
}

/// Returns a number or a boolean if the text spells one, and otherwise the text.
pub(crate) fn typed(text: &[u8]) -> Value {
    if text.eq_ignore_ascii_case(b"true") {
        Value::Bool(true)
    } else if text.eq_ignore_ascii_case(b"false") {
        Value::Bool(false)
    } else {
        parse_spelt_number(text).unwrap_or_else(|| Value::text(text))
    }
}
