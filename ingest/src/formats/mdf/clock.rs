//! Gives each record of a group its time.

use super::conversion::Conversion;
use super::layout::{Channel, DataType, Group, Layout, Role, Validity};
use super::records::{Records, raw_integer};
use crate::model::time::{SECOND, THIS_CENTURY};
use crate::model::{DoubtScope, InputError, Time, TimeUnit, format_duration, format_time};
use crate::parse::InputOptions;

/// Writers that do not know the date give one in 1970 or 1980. This is the start of 1981.
const EARLIEST_START: Time = 347_155_200 * SECOND;
/// No master counts further from its start, which leaves room to add the two.
const MAX_OFFSET: Time = 4_500_000_000 * SECOND;
/// How far a master may step back, unless the user says otherwise.
pub(super) const MASTER_LATENESS: Time = SECOND;

/// The time that a file's masters and events count from.
#[derive(Clone, Copy)]
pub(super) struct Origin(Time);

impl Origin {
    pub fn of(layout: &Layout, options: &InputOptions) -> Result<Origin, InputError> {
        if !(EARLIEST_START..THIS_CENTURY.end).contains(&layout.start) {
            return Ok(Origin(0));
        }
        let Some(zone) = options.time_zone.as_ref().filter(|_| layout.is_start_local) else {
            return Ok(Origin(layout.start));
        };
        let start = zone.instant(layout.start, None).ok_or_else(|| {
            InputError::new(
                "it starts in an hour that its zone skips",
                "check --time-zone",
            )
        })?;
        Ok(Origin(start))
    }

    /// Returns the time of an offset. Some masters count from 1970 whatever the header says.
    #[inline]
    fn plus(self, offset: Time) -> Time {
        if offset >= THIS_CENTURY.start {
            offset
        } else {
            self.0 + offset
        }
    }

    pub fn after_seconds(self, seconds: f64) -> Option<Time> {
        nanoseconds(seconds, SECOND).map(|offset| self.plus(offset))
    }
}

/// Rounds a number of units to nanoseconds. Returns `None` for NaN, and for what is out of range.
#[inline]
fn nanoseconds(number: f64, unit: Time) -> Option<Time> {
    let rounded = |number: f64| (number + 0.5f64.copysign(number)) as Time;
    let product = number * unit as f64;
    if product.abs() < 1e15 {
        return Some(rounded(product));
    }
    // The product has lost digits that the number has, so its whole part is scaled exactly.
    (product.abs() < MAX_OFFSET as f64)
        .then(|| number as Time * unit + rounded(number.fract() * unit as f64))
}

pub(super) struct Clock {
    origin: Origin,
    /// The channel that has the times. It is virtual if they come from `--period`.
    pub master: Channel,
    scale: Scale,
    /// What a message calls the group.
    title: String,
    /// How far the master may step back.
    lateness: Time,
    /// The latest time so far.
    pub latest: Option<Time>,
    numbers: Vec<f64>,
}

enum Scale {
    /// The master counts steps of a whole number of nanoseconds, so no float is needed.
    Ticks { step: Time, offset: Time },
    /// The master's physical value is in units of so many nanoseconds.
    Units(Time),
}

/// Makes the channel of this name the master of each group that has one.
pub(super) fn choose_masters(layout: &mut Layout, name: &str) -> Result<(), InputError> {
    let mut is_found = false;
    for group in layout.groups_mut() {
        let Some(chosen) = group
            .channels
            .iter()
            .position(|channel| channel.name == name)
        else {
            continue;
        };
        for channel in group
            .channels
            .iter_mut()
            .filter(|channel| channel.role == Role::TimeMaster)
        {
            channel.role = Role::Value;
        }
        group.channels[chosen].role = Role::TimeMaster;
        is_found = true;
    }
    is_found.then_some(()).ok_or_else(|| {
        let remedy = "leave out --time-field, and each group's master is used";
        InputError::new(format!("no group has a channel `{name}`"), remedy)
    })
}

/// Returns a doubt if a master states a unit of time other than the seconds that MDF prescribes.
pub(super) fn doubt_unit(layout: &Layout) -> Option<InputError> {
    let is_odd = |unit: TimeUnit| unit.nanoseconds() != SECOND;
    let master = (layout.groups().filter_map(Group::time_master))
        .find(|master| TimeUnit::from_symbol(&master.unit).is_some_and(is_odd))?;
    let message = format!(
        "the master `{}` has the unit {}, but is read in seconds, as MDF prescribes",
        master.name, master.unit
    );
    Some(
        InputError::new(message, "give its unit with --time-unit")
            .concerning(DoubtScope::Durations),
    )
}

impl Clock {
    /// Returns the group's clock, or else why it has none.
    pub fn new(
        group: &Group,
        origin: Origin,
        lateness: Time,
        options: &InputOptions,
    ) -> Result<Clock, InputError> {
        let title = group.title();
        let remedy = "name a channel of times with --time-field, or give the spacing with --period";
        let (master, scale) = match (group.time_master(), options.period) {
            (Some(master), _) if master.is_number() && master.refusal.is_none() => {
                let unit = options.time_unit.map_or(SECOND, TimeUnit::nanoseconds);
                (master.clone(), Scale::of(master, unit))
            }
            (_, Some(step)) => {
                let master = Channel {
                    data_type: DataType::Virtual,
                    ..Channel::default()
                };
                (master, Scale::Ticks { step, offset: 0 })
            }
            (Some(master), None) => {
                let reason = master.refusal.as_deref().unwrap_or("is not a number");
                let message = format!("the time `{}` of {title} {reason}", master.name);
                return Err(InputError::new(message, remedy));
            }
            (None, None) => {
                let other = group
                    .channels
                    .iter()
                    .find_map(|channel| match channel.role {
                        Role::OtherMaster(kind) => Some(format!("{kind} (`{}`)", channel.name)),
                        _ => None,
                    });
                let message = match other {
                    Some(other) => format!("{title} is recorded over {other}, and not over time"),
                    None => format!("{title} has no channel of times"),
                };
                return Err(InputError::new(message, remedy));
            }
        };
        Ok(Clock {
            origin,
            master,
            scale,
            title,
            lateness: options.max_lateness.unwrap_or(lateness),
            latest: None,
            numbers: Vec::new(),
        })
    }

    /// Returns a time before which the group can have no more records.
    pub fn watermark(&self) -> Time {
        self.latest
            .map_or(Time::MIN, |latest| latest.saturating_sub(self.lateness))
    }

    /// Appends the records' times, up to the first record that has none.
    pub fn extend(&mut self, records: &Records, times: &mut Vec<Time>) -> Result<(), InputError> {
        const NONE: Time = Time::MIN;
        let first = times.len();
        let (master, origin) = (&self.master, self.origin);
        match self.scale {
            Scale::Ticks { step, offset } => records.extend(master, times, |bits| {
                let time = raw_integer(master, bits) * i128::from(step) + i128::from(offset);
                if time.abs() < MAX_OFFSET.into() {
                    origin.plus(time as Time)
                } else {
                    NONE
                }
            }),
            Scale::Units(unit) => {
                self.numbers.clear();
                records.extend_numbers(master, &mut self.numbers);
                times.extend(self.numbers.iter().map(|&number| {
                    nanoseconds(number, unit).map_or(NONE, |offset| origin.plus(offset))
                }));
            }
        }
        let new = &times[first..];
        if master.validity == Validity::Always && !new.contains(&NONE) {
            return Ok(());
        }
        let is_bad = |&index: &usize| new[index] == NONE || !records.is_valid(master, index);
        let Some(bad) = (0..new.len()).find(is_bad) else {
            return Ok(());
        };
        times.truncate(first + bad);
        let number = records.first_index + bad as u64 + 1;
        Err(InputError::new(
            format!("record {number} of {} has no valid time", self.title),
            "to judge just an earlier part, use --until",
        ))
    }

    /// Notes that the times from `first` on are the group's next. If one steps back too far, they
    /// are cut off before it.
    pub fn advance(&mut self, times: &mut Vec<Time>, first: usize) -> Result<(), InputError> {
        let mut latest = self.latest.unwrap_or(Time::MIN);
        let zero = match self.scale {
            Scale::Ticks { offset, .. } => self.origin.plus(offset),
            Scale::Units(_) => self.origin.plus(0),
        };
        let late = times[first..].iter().position(|&time| {
            latest = latest.max(time);
            latest.abs_diff(time) > self.lateness as u64 || (time == zero && latest > zero)
        });
        self.latest = Some(latest).filter(|&latest| latest > Time::MIN);
        let Some(late) = late else {
            return Ok(());
        };
        let error = if times[first + late] == zero {
            InputError::new(
                format!(
                    "in {}, the time goes back to 0 after {}, as it does where bytes were zeroed or a clock was reset",
                    self.title,
                    format_time(latest)
                ),
                "to judge just the earlier part, use --until",
            )
        } else {
            too_late(&format!("in {}, ", self.title), times[first + late], latest)
        };
        times.truncate(first + late);
        Err(error)
    }
}

/// Returns the error for a record that is written too long after later ones.
pub(super) fn too_late(place: &str, time: Time, latest: Time) -> InputError {
    InputError::new(
        format!(
            "{place}a record of {} is written after one of {}",
            format_time(time),
            format_time(latest)
        ),
        format!(
            "allow that with a --max-lateness above {}, or split the file where its clock was reset",
            format_duration(latest.saturating_sub(time))
        ),
    )
}

impl Scale {
    fn of(master: &Channel, unit: Time) -> Scale {
        let (factor, offset) = match master.conversion.as_deref() {
            _ if master.data_type == DataType::Float => return Scale::Units(unit),
            None | Some(Conversion::Identity) => (1.0, 0.0),
            Some(&Conversion::Linear { factor, offset }) => (factor, offset),
            Some(_) => return Scale::Units(unit),
        };
        let exact_step = factor * unit as f64;
        match nanoseconds(factor, unit).zip(nanoseconds(offset, unit)) {
            Some((step, offset)) if (step as f64 - exact_step).abs() <= exact_step * 1e-15 => {
                Scale::Ticks { step, offset }
            }
            _ => Scale::Units(unit),
        }
    }
}
