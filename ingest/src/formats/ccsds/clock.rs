//! Gives each packet its time, since no standard field has it.

use foldhash::HashSet;

use super::dictionary::{
    ContainerId, Dictionary, Field, FieldId, FieldNames, Meaning, Origin, Scale,
};
use super::walk::{Match, Sample};
use crate::model::error::excerpt;
use crate::model::{InputError, Time, TimeUnit};
use crate::parse::{InputOptions, Wrap};
use crate::wording::{did_you_mean, list_names};

/// Times are kept within this distance of 0, so that no difference overflows.
const FURTHEST: Time = Time::MAX / 2;
/// The parts of a name that suggest a time.
const HINTS: [&str; 14] = [
    "time", "coarse", "fine", "sec", "tick", "clock", "sclk", "met", "day", "doy", "epoch", "utc",
    "tai", "stamp",
];
const MAX_SUGGESTED: usize = 12;
const SUM_EXAMPLE: &str = "as in --time-field DAY:d,MSEC:ms or --time-field 'COARSE + FINE/65536'";

pub(super) struct Clock {
    source: TimeSource,
    stated_unit: Option<TimeUnit>,
    wrap: Option<Wrap>,
    lateness: Time,
    latest: Option<Time>,
    /// Whether a field with no unit has been taken for seconds.
    pub has_guessed_unit: bool,
}

enum TimeSource {
    /// The sum of some fields.
    Terms(Vec<Term>),
    Period {
        period: Time,
        packets: Time,
    },
    /// Neither the user nor the dictionary has said.
    Unknown,
}

/// One field of `--time-field`.
struct Term {
    /// A packet's field is the first of these that it has.
    names: Vec<String>,
    factor: Option<f64>,
    unit: Option<TimeUnit>,
}

/// A term, as one kind of packet has it.
pub(super) struct TimePart {
    field: FieldId,
    /// `None` for a time type, which has its own scale and epoch.
    scale: Option<Scale>,
    unit: TimeUnit,
}

/// A field that is in no array, with its name.
struct NamedField<'a> {
    id: FieldId,
    field: &'a Field,
    name: String,
}

impl Clock {
    pub fn new(options: &InputOptions, dictionary: &Dictionary) -> Result<Clock, InputError> {
        if options.time_format.is_some() {
            return Err(InputError::new(
                "--time-format does not apply to CCSDS packets",
                format!("name the time's fields and their units, {SUM_EXAMPLE}"),
            ));
        }
        let source = match (&options.time_field, options.period) {
            (Some(text), _) => TimeSource::Terms(parse_terms(text, dictionary)?),
            (None, Some(period)) => TimeSource::Period { period, packets: 0 },
            (None, None) => lone_absolute_time(dictionary).map_or(TimeSource::Unknown, |name| {
                TimeSource::Terms(vec![Term::plain(&name)])
            }),
        };
        Ok(Clock {
            source,
            stated_unit: options.time_unit,
            wrap: options.time_wrap,
            lateness: options.max_lateness.unwrap_or(crate::order::LATENESS),
            latest: None,
            has_guessed_unit: false,
        })
    }

    pub fn counts_packets(&self) -> bool {
        matches!(self.source, TimeSource::Period { .. })
    }

    /// Returns the time's fields, for a message.
    pub fn field_names(&self) -> String {
        match &self.source {
            TimeSource::Terms(terms) => list_names(
                terms
                    .iter()
                    .flat_map(|term| &term.names)
                    .map(String::as_str),
            ),
            _ => String::new(),
        }
    }

    /// Returns where a kind of packet has its time, or `None` if it lacks a field of that.
    pub fn parts_in(
        &mut self,
        container: ContainerId,
        dictionary: &Dictionary,
    ) -> Result<Option<Vec<TimePart>>, InputError> {
        let fields = named_fields(container, dictionary);
        let event = &dictionary.containers[container].name;
        let terms = match &self.source {
            TimeSource::Terms(terms) => terms,
            TimeSource::Period { .. } => return Ok(Some(Vec::new())),
            TimeSource::Unknown => return Err(no_time_field(event, &fields)),
        };
        let found = terms.iter().map(|term| term.find(event, &fields));
        let Some(found) = found.collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };

        let mut parts = Vec::new();
        let mut bare = Vec::new();
        for (term, NamedField { id, field, name }) in terms.iter().zip(found) {
            if let Some(refusal) = &field.scalar.refusal {
                let message = format!("the time field `{name}` cannot be read: {refusal}");
                return Err(InputError::new(message, "name another with --time-field"));
            }
            // A factor counts from the user's unit, since the dictionary's would apply it twice.
            let described = field.scalar.unit.as_ref().filter(|_| term.factor.is_none());
            let described = described.and_then(|unit| unit.parse().ok());
            let unit = match terms.len() {
                1 => term.unit.or(self.stated_unit).or(described),
                _ => term.unit.or(described).or(self.stated_unit),
            };
            if term.factor.is_none() && term.unit.or(described).is_none() {
                bare.push(name.as_str());
            }
            self.has_guessed_unit |= terms.len() == 1 && unit.is_none() && term.factor.is_none();
            let unit = unit.unwrap_or(TimeUnit::Seconds);
            let is_time_type = matches!(field.scalar.meaning, Meaning::Time(_));
            let scale = if is_time_type && term.factor.is_none() && unit == TimeUnit::Seconds {
                None
            } else {
                let scale = Scale::new(unit.nanoseconds(), term.factor.unwrap_or(1.0));
                Some(scale.ok_or_else(|| {
                    InputError::new(format!("the factor of `{name}` is out of range"), "")
                })?)
            };
            parts.push(TimePart {
                field: *id,
                scale,
                unit,
            });
        }
        if bare.len() > 1 {
            return Err(InputError::new(
                format!("nothing says how {} add up to a time", list_names(bare)),
                format!("give each a unit or a divisor, {SUM_EXAMPLE}"),
            ));
        }
        Ok(Some(parts))
    }

    /// Returns `None` if a part cannot be read from the packet, or the sum is no possible time.
    #[inline]
    pub fn read(
        &mut self,
        parts: &[TimePart],
        found: &Match,
        dictionary: &Dictionary,
    ) -> Option<Time> {
        let mut time: Time = 0;
        if let TimeSource::Period { period, packets } = &mut self.source {
            time = period.checked_mul(*packets)?;
            *packets += 1;
        }
        for part in parts {
            time = time.checked_add(part.read(found, dictionary)?)?;
        }
        if let (Some(wrap), Some(first), Some(latest)) = (self.wrap, parts.first(), self.latest) {
            time = wrap.unwrap_time(time, first.unit, latest, self.lateness)?;
        }
        if !(-FURTHEST..=FURTHEST).contains(&time) {
            return None;
        }
        self.latest = self.latest.max(Some(time));
        Some(time)
    }
}

impl TimePart {
    #[inline]
    fn read(&self, found: &Match, dictionary: &Dictionary) -> Option<Time> {
        let field = dictionary.field(self.field);
        let placement = found
            .placements
            .iter()
            .find(|placement| placement.block == self.field.block)?;
        let Sample::Valid(value) = found.sample(placement, field, 0) else {
            return None;
        };
        match self.scale {
            Some(scale) => scale.apply(&value),
            None => field
                .scalar
                .instant(&placement.raw(field, 0, found.packet)?, found.variables),
        }
    }
}

impl Term {
    fn plain(name: &str) -> Term {
        Term {
            names: vec![name.to_owned()],
            factor: None,
            unit: None,
        }
    }

    /// Reads names between `|`, which any of `/NUMBER`, `*NUMBER` and `:UNIT` may follow.
    fn parse(text: &str) -> Result<Term, InputError> {
        let mut term = Term::plain("");
        let mut rest = text.trim();
        while let Some(mark) = rest.rfind(['/', '*', ':']) {
            let tail = rest[mark + 1..].trim();
            let refuse = |remedy: &str| {
                let message = format!(
                    "{} in --time-field cannot be read",
                    excerpt(text.trim().as_bytes())
                );
                InputError::new(message, remedy)
            };
            if rest[mark..].starts_with(':') {
                term.unit = Some(tail.parse().map_err(refuse)?);
            } else {
                let number = parse_factor(tail).ok_or_else(|| {
                    refuse("write a number after `/` or `*`, and a member after `.`")
                })?;
                let factor = if rest[mark..].starts_with('/') {
                    number.recip()
                } else {
                    number
                };
                term.factor = Some(term.factor.unwrap_or(1.0) * factor);
            }
            rest = rest[..mark].trim_end();
        }
        term.names = rest.split('|').map(|name| name.trim().to_owned()).collect();
        Ok(term)
    }

    /// A name may have the packet's before it, or lack what comes before one of its dots.
    fn find<'a, 'b>(
        &self,
        event: &str,
        fields: &'a [NamedField<'b>],
    ) -> Option<&'a NamedField<'b>> {
        self.names.iter().find_map(|name| {
            let named = |name: &str| fields.iter().find(|field| field.name == name);
            let in_event = || named(name.strip_prefix(event)?.strip_prefix('.')?);
            let by_ending = || {
                let mut endings = fields.iter().filter(|field| {
                    field
                        .name
                        .strip_suffix(name.as_str())
                        .is_some_and(|start| start.ends_with('.'))
                });
                endings.next().filter(|_| endings.next().is_none())
            };
            named(name).or_else(in_event).or_else(by_ending)
        })
    }
}

/// Reads a positive number, or a power such as `2^16`.
fn parse_factor(text: &str) -> Option<f64> {
    let number = match text.split_once('^') {
        Some((base, exponent)) => base
            .trim()
            .parse::<f64>()
            .ok()?
            .powi(exponent.trim().parse().ok()?),
        None => text.parse().ok()?,
    };
    (number.is_normal() && number > 0.0).then_some(number)
}

/// Reads `--time-field`, and checks that some packet has each of its fields.
fn parse_terms(text: &str, dictionary: &Dictionary) -> Result<Vec<Term>, InputError> {
    let packets = dictionary.packets_under(&dictionary.roots);
    let is_known = |term: &Term| {
        packets.iter().any(|&packet| {
            term.find(
                &dictionary.containers[packet].name,
                &named_fields(packet, dictionary),
            )
            .is_some()
        })
    };
    // A name may itself have one of the marks of a sum.
    let whole = Term::plain(text.trim());
    if dictionary
        .parameters
        .iter()
        .any(|parameter| parameter.name == text.trim())
        && is_known(&whole)
    {
        return Ok(vec![whole]);
    }
    let terms: Vec<_> = text
        .split([',', '+'])
        .map(Term::parse)
        .collect::<Result<_, _>>()?;
    let Some(unknown) = terms.iter().find(|term| !is_known(term)) else {
        return Ok(terms);
    };
    let fields = packets
        .iter()
        .flat_map(|&packet| named_fields(packet, dictionary));
    let fields: Vec<_> = fields.take(crate::model::catalog::MAX_NAMES).collect();
    let name = &unknown.names[0];
    let near = did_you_mean(name, fields.iter().map(|field| field.name.as_str()));
    Err(InputError::new(
        format!(
            "no packet in the dictionary has the time field {}",
            excerpt(name.as_bytes())
        ),
        near.or_else(|| likely_fields(&fields))
            .unwrap_or_else(|| "check --time-field".to_owned()),
    ))
}

fn named_fields(container: ContainerId, dictionary: &Dictionary) -> Vec<NamedField<'_>> {
    let names = FieldNames::of(container, dictionary);
    let fields = dictionary
        .fields_of(container)
        .filter(|(_, field)| !field.is_in_array());
    fields
        .map(|(id, field)| NamedField {
            id,
            field,
            name: names.template(id, dictionary),
        })
        .collect()
}

/// Returns the name of the only absolute time in the dictionary's packets. One that another counts
/// from is a part of that other.
fn lone_absolute_time(dictionary: &Dictionary) -> Option<String> {
    let packets = dictionary.packets_under(&dictionary.roots).into_iter();
    let mut times = Vec::new();
    let mut origins = HashSet::default();
    for NamedField { field, name, .. } in
        packets.flat_map(|packet| named_fields(packet, dictionary))
    {
        if let Some(origin) = field.scalar.origin() {
            times.push((field.variable, name));
            if let Origin::Variable(variable) = origin {
                origins.insert(Some(variable));
            }
        }
    }
    let mut names = times
        .into_iter()
        .filter(|(variable, _)| !origins.contains(variable));
    let (_, first) = names.next()?;
    names.all(|(_, name)| name == first).then_some(first)
}

/// Returns a remedy that lists the fields whose type, unit or name suggests a time.
fn likely_fields(fields: &[NamedField]) -> Option<String> {
    let is_likely = |NamedField { field, name, .. }: &&NamedField| {
        let name = name.to_ascii_lowercase();
        let is_header_flag = name.contains("hdr") || name.contains("flag");
        let unit = field.scalar.unit.as_ref();
        unit.is_some_and(|unit| unit.parse::<TimeUnit>().is_ok())
            || (HINTS.iter().any(|hint| name.contains(hint)) && !is_header_flag)
    };
    let mut listed = HashSet::default();
    let likely = fields
        .iter()
        .filter(is_likely)
        .map(|field| field.name.as_str());
    let likely: Vec<_> = likely
        .filter(|name| listed.insert(*name))
        .take(MAX_SUGGESTED)
        .collect();
    (!likely.is_empty()).then(|| format!("the likely fields are {}", list_names(likely)))
}

fn no_time_field(event: &str, fields: &[NamedField]) -> InputError {
    let how = format!("name one or a sum, {SUM_EXAMPLE}");
    InputError::new(
        format!("nothing says which field of `{event}` is the time"),
        match likely_fields(fields) {
            Some(likely) => format!("{likely}; {how}"),
            None => format!("{how}, or space the packets with --period"),
        },
    )
}
