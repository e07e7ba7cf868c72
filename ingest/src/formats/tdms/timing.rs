//! Decides where each channel's times come from, and gathers the channels that share them.
//!
//! A channel takes its times from the first of these that applies:
//!
//! 1. The time channel that the user has named.
//! 2. A time channel of its group that is as long as itself, if that clearly is one.
//! 3. Its own waveform, unless the increment may be only a default.
//! 4. The user's period.
//! 5. Any other time channel of its group that is as long as itself.
//! 6. Its own waveform, or else a time channel of another length, each with a doubt.

use std::rc::Rc;

use indexmap::IndexMap;

use super::channel::Channel;
use super::survey::Survey;
use super::types::{DataType, Timestamps};
use super::waveform::{Waveform, WaveformKey};
use crate::model::{DoubtScope, InputError, TimeUnit, Value, Values};
use crate::parse::InputOptions;
use crate::parse::clock::{Evidence, TimeField, no_time_field};

/// The channels that have the same times.
pub(super) struct TrackPlan {
    pub base: TimeBase,
    pub channels: Vec<usize>,
}

pub(super) enum TimeBase {
    /// A waveform, with the unit of its offset and its increment.
    Waveform(Waveform, TimeUnit),
    Channel(Rc<TimeChannel>),
}

#[derive(PartialEq, Eq, Hash)]
enum TimeBaseKey {
    Waveform(WaveformKey),
    Channel(usize),
}

/// A channel that holds the times of others.
pub(super) struct TimeChannel {
    pub channel: usize,
    /// The channels whose values stand before its own in a time, such as one of dates.
    pub earlier_parts: Vec<usize>,
    pub field: TimeField,
}

#[derive(Default)]
pub(super) struct Plan {
    pub tracks: Vec<TrackPlan>,
    /// Each note, after the channel that it matters for.
    pub notes: Vec<(usize, InputError)>,
    /// The channels that are no signals, as they are the times of others.
    pub hidden: Vec<usize>,
}

struct Planner<'a> {
    survey: &'a Survey,
    /// The name of each channel's signal.
    names: &'a [String],
    options: &'a InputOptions,
    notes: Vec<(usize, InputError)>,
}

impl Plan {
    /// Fails if there are channels to read, and none of them has times.
    pub fn new(
        survey: &Survey,
        names: &[String],
        options: &InputOptions,
    ) -> Result<Plan, InputError> {
        let mut planner = Planner {
            survey,
            names,
            options,
            notes: Vec::new(),
        };
        let mut groups = vec![Vec::new(); survey.groups.len()];
        for (number, channel) in survey.channels.iter().enumerate() {
            if channel.is_readable() {
                groups[channel.group].push(number);
            }
        }
        let times = planner.time_channels(&groups)?;

        let mut tracks = IndexMap::<TimeBaseKey, TrackPlan>::new();
        for (group, time) in groups.iter().zip(&times) {
            for &number in group {
                let Some(base) = planner.time_base(number, time.as_ref()) else {
                    continue;
                };
                let key = match &base {
                    TimeBase::Waveform(waveform, unit) => {
                        TimeBaseKey::Waveform(waveform.key(*unit))
                    }
                    TimeBase::Channel(time) => TimeBaseKey::Channel(time.channel),
                };
                let channels = Vec::new();
                let track = tracks.entry(key).or_insert(TrackPlan { base, channels });
                track.channels.push(number);
            }
        }
        if tracks.is_empty() && !planner.notes.is_empty() {
            let problem = no_time_field(&planner.names_of(&groups), options);
            return Err(InputError::new(
                format!("no channel is a waveform in time, and {}", problem.message),
                format!("{}, or space the samples with --period", problem.remedy),
            ));
        }

        let mut plan = Plan {
            tracks: tracks.into_values().collect(),
            notes: planner.notes,
            hidden: Vec::new(),
        };
        plan.hide_time_channels();
        Ok(plan)
    }

    /// A time channel stays a signal only if it times nothing but itself.
    fn hide_time_channels(&mut self) {
        for track in &mut self.tracks {
            if let TimeBase::Channel(time) = &track.base
                && track.channels != [time.channel]
            {
                track.channels.retain(|&channel| channel != time.channel);
                self.hidden.push(time.channel);
            }
        }
        self.hidden.sort_unstable();
    }
}

/// Returns the unit of a waveform's axis, or else what the axis has in place of time.
fn axis_unit(channel: &Channel) -> Result<TimeUnit, &str> {
    let says = |text: &str, words: &[&str]| {
        let text = text.to_lowercase();
        words.iter().any(|word| text.contains(word))
    };
    let properties = &channel.properties;
    match (
        properties.text("wf_xunit_string"),
        properties.text("wf_xname"),
    ) {
        (Some(unit), _) if let Ok(unit) = unit.parse() => Ok(unit),
        (Some(unit), _) if !says(unit, &["time", "zeit"]) => Err(unit),
        (None, Some(name)) if says(name, &["freq", "fréq"]) => Err(name),
        _ => Ok(TimeUnit::Seconds),
    }
}

/// Returns true if the increment is LabVIEW's default of 1, and nothing shows that it was set. A
/// waveform that starts in 1904 was made from a bare array, and one of one sample has no pace.
fn may_be_default(channel: &Channel) -> bool {
    channel.waveform.timing().is_some_and(|timing| {
        let is_bare = timing.start == Some(0);
        let is_single = channel.properties.number("wf_samples") == Some(1.0);
        timing.increment == Some(1.0) && (is_bare || is_single)
    })
}

impl Planner<'_> {
    fn names_of(&self, groups: &[Vec<usize>]) -> Vec<&str> {
        let all = groups.iter().flatten();
        all.map(|&channel| self.names[channel].as_str()).collect()
    }

    /// Finds the time channel of each group. One that the user names with its group also serves the
    /// groups that have none.
    fn time_channels(
        &self,
        groups: &[Vec<usize>],
    ) -> Result<Vec<Option<Rc<TimeChannel>>>, InputError> {
        if self.options.period.is_some() {
            return Ok(vec![None; groups.len()]);
        }
        let unnamed = InputOptions {
            time_field: None,
            ..self.options.clone()
        };
        let own_name = |channel: usize| self.survey.channels[channel].name.as_str();
        let mut times = Vec::new();
        let mut shared = None;
        let mut is_found = false;
        for group in groups {
            let mut time = self.time_channel(group, own_name, self.options)?;
            if self.options.time_field.is_some() && time.is_none() {
                time = self.time_channel(group, |channel| &self.names[channel], self.options)?;
                shared = shared.or(time.clone());
            }
            is_found |= time.is_some();
            if self.options.time_field.is_some() && time.is_none() {
                time = self.time_channel(group, own_name, &unnamed)?;
            }
            times.push(time);
        }
        if self.options.time_field.is_some() && !is_found {
            return Err(no_time_field(&self.names_of(groups), self.options));
        }
        Ok(times
            .into_iter()
            .map(|time| time.or(shared.clone()))
            .collect())
    }

    /// Chooses among a group's channels as among a table's columns.
    fn time_channel<'n>(
        &self,
        group: &[usize],
        name_of: impl Fn(usize) -> &'n str,
        options: &InputOptions,
    ) -> Result<Option<Rc<TimeChannel>>, InputError> {
        let channel = |number: usize| &self.survey.channels[number];
        // A single value beside longer channels is a setting, such as the time of the start.
        let has_series = group.iter().any(|&number| channel(number).len() > 1);
        let is_candidate = |&number: &usize| channel(number).len() > 1 || !has_series;
        let candidates: Vec<usize> = group.iter().copied().filter(is_candidate).collect();

        let names: Vec<_> = candidates.iter().map(|&number| name_of(number)).collect();
        let mut units = Vec::new();
        let mut cells = Vec::new();
        for &number in &candidates {
            units.push(
                channel(number)
                    .properties
                    .unit()
                    .unwrap_or_default()
                    .to_owned(),
            );
            cells.push(self.first_cell(channel(number))?);
        }
        Ok(
            TimeField::find(&names, &units, &cells, options).map(|field| {
                let earlier = field.date.iter().chain(&field.earlier_parts);
                Rc::new(TimeChannel {
                    channel: candidates[field.index],
                    earlier_parts: earlier.map(|&part| candidates[part]).collect(),
                    field,
                })
            }),
        )
    }

    /// Returns a channel's first value as a table would spell it.
    fn first_cell(&self, channel: &Channel) -> Result<String, InputError> {
        if channel.data_type == DataType::Timestamp {
            return Ok("2000-01-01T12:00:01Z".to_owned());
        }
        let mut values = Values::default();
        channel
            .reader(Timestamps::Seconds)
            .read(&self.survey.store, 1, &mut values)?;
        Ok(match values.get(0) {
            Value::Text(text) => text.trim().to_owned(),
            value => value.to_string(),
        })
    }

    /// Chooses a channel's times. If it has none, it gets a doubt that says so.
    fn time_base(&mut self, number: usize, time: Option<&Rc<TimeChannel>>) -> Option<TimeBase> {
        let channel = &self.survey.channels[number];
        let axis = axis_unit(channel);
        let unit = axis.ok().filter(|_| channel.waveform.timing().is_some());
        let own = || unit.map(|unit| TimeBase::Waveform(channel.waveform.clone(), unit));
        let is_trusted = unit.is_some() && !may_be_default(channel);

        if let Some(time) = time {
            let times = &self.survey.channels[time.channel];
            let is_as_long = times.len() == channel.len();
            let is_clear = time.field.evidence <= Evidence::NamedInstant
                || times.data_type == DataType::Timestamp;
            let is_given = time.field.evidence == Evidence::Given && times.group == channel.group;
            let is_part = time.earlier_parts.contains(&number);
            if is_given || is_part || unit.is_none() || (is_as_long && (is_clear || !is_trusted)) {
                self.note_time_channel(number, time);
                return Some(TimeBase::Channel(Rc::clone(time)));
            }
        }
        match self.options.period {
            Some(period) if !is_trusted => {
                let start = if axis == Ok(TimeUnit::Seconds) {
                    &channel.waveform
                } else {
                    &Waveform::default()
                };
                let waveform = start.with_increment(period as f64 / 1e9);
                return Some(TimeBase::Waveform(waveform, TimeUnit::Seconds));
            }
            Some(_) => {
                let message = "--period is not used for waveforms that state their own increment";
                self.notes.push((number, InputError::new(message, "")));
            }
            None if unit.is_none() => self.note_untimed(number, axis.err()),
            None if !is_trusted && channel.len() > 1 => {
                let doubt = InputError::new(
                    "its samples are read as 1s apart, but a `wf_increment` of 1 may be only \
                     LabVIEW's default",
                    "say how far apart they are, as with `--period 1s`",
                );
                self.notes
                    .push((number, doubt.concerning(DoubtScope::Durations)));
            }
            None => {}
        }
        own()
    }

    fn note_time_channel(&mut self, number: usize, time: &TimeChannel) {
        self.notes
            .extend(time.field.note.clone().map(|note| (number, note)));
        let [own, times] = [number, time.channel].map(|number| self.survey.channels[number].len());
        // A cut leaves channels of different lengths, and is a loss already.
        if own != times && self.survey.loss.is_none() {
            let name = &self.names[number];
            let doubt = InputError::new(
                format!(
                    "`{name}` has {own} values and `{}` has {times}, so they may not belong together",
                    self.names[time.channel]
                ),
                "name another channel with --time-field, or space the samples with --period",
            );
            self.notes
                .push((number, doubt.concerning(DoubtScope::Signal(name.clone()))));
        }
    }

    fn note_untimed(&mut self, number: usize, axis: Option<&str>) {
        let name = &self.names[number];
        let cause = match axis {
            Some(axis) => format!("its axis is `{axis}` and not time"),
            None => "it is no waveform, and its group has no time channel".to_owned(),
        };
        let doubt = InputError::new(
            format!("`{name}` is not read, as {cause}"),
            "name its times with --time-field GROUP.CHANNEL, or space its samples with --period",
        );
        self.notes
            .push((number, doubt.concerning(DoubtScope::Signal(name.clone()))));
    }
}
