//! A TDMS file as a source: its signals, their doubts, and its tracks on one clock.

use std::rc::Rc;

use super::input::CACHED_SPAN_BYTES;
use super::survey::Survey;
use super::timing::{Plan, TimeBase, TrackPlan};
use super::track::{Context, Wanted};
use crate::formats::{ProgressCallback, SeekableFile};
use crate::model::time::SECOND;
use crate::model::{
    Batch, Catalog, Description, DoubtScope, InputError, SignalId, Source, Time, Value,
};
use crate::order::Interleaved;
use crate::parse::InputOptions;

/// A batch with this many rows of a few signals stays in the processor's cache.
const MAX_BATCH_ROWS: u64 = 4096;
const MIN_BATCH_ROWS: u64 = 16;
/// How many samples the batches of all tracks should hold together.
const BATCH_SAMPLES: u64 = 1 << 19;
/// A track that starts after this time, in 1980, has dates. Any other counts from its own start.
const FIRST_DATE: Time = 3652 * 86_400 * SECOND;

pub(super) struct TdmsSource {
    name: String,
    context: Context,
    plan: Plan,
    /// The merged tracks. They are made at the first read, when the catalog is known.
    tracks: Option<Box<dyn Source>>,
    /// The wanted signals whose values are not read, until each has been given an unknown sample.
    unread: Vec<SignalId>,
    progress: Option<Progress>,
}

/// Reports the share of the rows that has been read, as that share of the file's bytes.
struct Progress {
    report: ProgressCallback,
    bytes_left: u64,
    rows_left: u64,
}

/// A track, with what has been worked out about it before it is opened.
struct Selection<'a> {
    plan: &'a TrackPlan,
    wanted: Vec<Wanted>,
    first_time: Option<Time>,
}

/// A track on the run's clock.
struct PlacedTrack {
    track: Box<dyn Source>,
    /// The channel that messages about its times name.
    clock_name: String,
    shift: Time,
    /// Whether any of its signals is wanted. Otherwise it only shows how long the run lasts.
    is_wanted: bool,
    may_leave_unlisted: bool,
}

impl TdmsSource {
    pub fn new(file: SeekableFile, options: &InputOptions) -> Result<TdmsSource, InputError> {
        let mut survey = Survey::of(file.file)?;
        find_scales(&mut survey);
        let names = signal_names(&survey);
        let plan = Plan::new(&survey, &names, options)?;
        if plan.tracks.is_empty()
            && let Some(refusal) = (0..names.len()).find_map(|at| refusal(&survey, &names, at))
        {
            return Err(InputError {
                concern: None,
                ..refusal
            });
        }

        let context = Context {
            survey: Rc::new(survey),
            names,
            options: options.clone(),
        };
        let progress = file.on_progress.map(|report| Progress {
            report,
            bytes_left: context.survey.store.input.borrow().length(),
            rows_left: plan.tracks.iter().map(|track| context.rows(track)).sum(),
        });
        Ok(TdmsSource {
            name: file.name,
            context,
            plan,
            tracks: None,
            unread: Vec::new(),
            progress,
        })
    }

    /// Names the signals in the catalog. Returns each channel's signal, if that is wanted.
    fn announce(&self, catalog: &mut Catalog) -> Result<Vec<Option<SignalId>>, InputError> {
        let Context { survey, names, .. } = &self.context;
        let is_signal = |number: &usize| self.plan.hidden.binary_search(number).is_err();
        let units = (0..names.len()).filter(is_signal).filter_map(|number| {
            let unit = survey.channels[number].properties.unit()?;
            Some((names[number].clone(), unit.to_owned()))
        });
        catalog.describe(Description {
            units: units.collect(),
            ..Description::default()
        });
        let mut signals = vec![None; names.len()];
        for number in (0..names.len()).filter(is_signal) {
            signals[number] = catalog.see_field(None, &names[number])?;
        }
        Ok(signals)
    }

    /// Opens the tracks, and puts what is known of the file before any value is read in `remarks`.
    fn start(
        &self,
        signals: &[Option<SignalId>],
        catalog: &Catalog,
        remarks: &mut Batch,
    ) -> Result<Box<dyn Source>, InputError> {
        let Context { survey, names, .. } = &self.context;
        let wanted_channels = || (0..names.len()).filter(|&number| signals[number].is_some());
        let refusals = wanted_channels().filter_map(|number| refusal(survey, names, number));
        let notes = self
            .plan
            .notes
            .iter()
            .filter(|(number, _)| signals[*number].is_some());
        let notes: indexmap::IndexSet<_> = notes.map(|(_, note)| note).collect();
        remarks
            .notes
            .extend(refusals.chain(notes.into_iter().cloned()));

        let selections: Vec<_> = (self.plan.tracks.iter())
            .map(|plan| self.select(plan, signals))
            .collect();
        let dates = selections.iter().filter_map(|track| track.first_time);
        let origin = dates.filter(|&time| time >= FIRST_DATE).min().unwrap_or(0);
        remarks.notes.extend(self.doubt_mixed_clocks(&selections));
        if let Some(loss) = &survey.loss {
            let is_any_empty = wanted_channels().any(|number| survey.channels[number].len() == 0);
            let after = self
                .complete_until(&selections, origin)
                .filter(|_| !is_any_empty);
            remarks.losses.push(loss.clone().after(after));
        }

        let columns = (wanted_channels().count() + selections.len()) as u64;
        let may_leave_unlisted =
            self.context.options.may_leave_unlisted && !catalog.wants_everything();
        let mut tracks = Vec::<Box<dyn Source>>::new();
        for selection in &selections {
            let Selection { plan, wanted, .. } = selection;
            let clock = match &plan.base {
                TimeBase::Channel(time) => time.channel,
                TimeBase::Waveform(..) => {
                    wanted.first().map_or(plan.channels[0], |own| own.channel)
                }
            };
            tracks.push(Box::new(PlacedTrack {
                track: self
                    .context
                    .open(plan, wanted, self.batch_rows(plan, columns))?,
                clock_name: names[clock].clone(),
                shift: selection.shift(origin),
                is_wanted: !wanted.is_empty(),
                may_leave_unlisted,
            }));
        }
        Ok(match tracks.len() {
            1 => tracks.remove(0),
            _ => Box::new(Interleaved::new(tracks)),
        })
    }

    fn select<'a>(&self, plan: &'a TrackPlan, signals: &[Option<SignalId>]) -> Selection<'a> {
        let wanted = plan.channels.iter().filter_map(|&channel| {
            let signal = signals[channel]?;
            Some(Wanted { channel, signal })
        });
        Selection {
            plan,
            wanted: wanted.collect(),
            first_time: self.context.time_of_row(plan, 0),
        }
    }

    /// Returns how many rows a track reads at once, if all tracks together have that many columns.
    fn batch_rows(&self, plan: &TrackPlan, columns: u64) -> usize {
        let file_bytes = self.context.survey.store.input.borrow().length();
        let row_bytes = file_bytes / self.context.rows(plan).max(1);
        let rows = (CACHED_SPAN_BYTES / row_bytes.max(1)).min(BATCH_SAMPLES / columns);
        rows.clamp(MIN_BATCH_ROWS, MAX_BATCH_ROWS) as usize
    }

    /// Returns the time of the first sample that is a wanted channel's last.
    fn complete_until(&self, selections: &[Selection], origin: Time) -> Option<Time> {
        let ends = selections.iter().filter_map(|selection| {
            let length = |wanted: &Wanted| self.context.survey.channels[wanted.channel].len();
            let shortest = selection.wanted.iter().map(length).min()?;
            let end = self.context.time_of_row(selection.plan, shortest - 1);
            Some(end.map(|end| end.saturating_add(selection.shift(origin))))
        });
        ends.min().flatten()
    }

    /// If only some wanted signals have dates, it is a guess how the others line up with them. A
    /// doubt on the fewer of the two kinds reaches every check that reads both.
    fn doubt_mixed_clocks(&self, selections: &[Selection]) -> Vec<InputError> {
        let [undated, dated] = [false, true].map(|is_dated| {
            let tracks = selections
                .iter()
                .filter(|track| track.is_dated() == is_dated);
            let wanted = tracks.flat_map(|track| &track.wanted);
            wanted
                .map(|wanted| &self.context.names[wanted.channel])
                .collect::<Vec<_>>()
        });
        let (fewer, others, has) = if undated.len() <= dated.len() {
            (undated, dated, "has no date")
        } else {
            (dated, undated, "has a date")
        };
        let doubt = |name: &String| {
            InputError::new(
                format!(
                    "`{name}` {has}, unlike `{}`, so it is a guess how they line up",
                    others[0]
                ),
                "check the two with separate rules files",
            )
            .concerning(DoubtScope::Signal(name.clone()))
        };
        fewer.into_iter().map(doubt).collect()
    }

    fn read_tracks(
        &mut self,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<bool, InputError> {
        if let Some(tracks) = &mut self.tracks {
            let result = tracks.read(catalog, batch);
            if !batch.times.is_empty() {
                for signal in self.unread.drain(..) {
                    batch.column_mut(signal).push(0, Value::UNKNOWN);
                }
            }
            return result;
        }
        batch.clear();
        let mut signals = self.announce(catalog)?;
        self.tracks = Some(self.start(&signals, catalog, batch)?);
        for &channel in self.plan.tracks.iter().flat_map(|track| &track.channels) {
            signals[channel] = None;
        }
        let left_over = signals.into_iter().zip(&self.context.survey.channels);
        let unread =
            left_over.filter(|(_, channel)| channel.len() > 0 || channel.refusal.is_some());
        self.unread = unread.filter_map(|(signal, _)| signal).collect();
        Ok(!self.plan.tracks.is_empty())
    }
}

impl Source for TdmsSource {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        let result = self.read_tracks(catalog, batch);
        for problem in batch.losses.iter_mut().chain(&mut batch.notes) {
            problem.input.clone_from(&self.name);
        }
        if let Some(progress) = &mut self.progress {
            progress.advance(batch.times.len() as u64 + batch.unlisted);
        }
        result.map_err(|problem| problem.in_input(&self.name))
    }
}

impl Progress {
    fn advance(&mut self, rows: u64) {
        let rows = rows.min(self.rows_left);
        let share = u128::from(self.bytes_left) * u128::from(rows);
        let bytes = share.checked_div(self.rows_left.into()).unwrap_or(0) as u64;
        self.bytes_left -= bytes;
        self.rows_left -= rows;
        (self.report)(bytes);
    }
}

impl Selection<'_> {
    fn is_dated(&self) -> bool {
        self.first_time >= Some(FIRST_DATE)
    }

    /// Returns what is added to its times, in a run whose earliest date is `origin`.
    fn shift(&self, origin: Time) -> Time {
        if self.is_dated() { 0 } else { origin }
    }
}

impl Source for PlacedTrack {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        let mut result = self.track.read(catalog, batch);
        if self.shift != 0 {
            for time in &mut batch.times {
                *time = time.saturating_add(self.shift);
            }
            for problem in batch.losses.iter_mut().chain(&mut batch.notes) {
                problem.after = problem.after.map(|time| time.saturating_add(self.shift));
            }
        }
        if self.is_wanted {
            for problem in batch.losses.iter_mut().chain(result.as_mut().err()) {
                problem.message = format!("in `{}`, {}", self.clock_name, problem.message);
            }
            return result;
        }

        // What is wrong with these times touches no signal that is read.
        batch.losses.clear();
        batch.notes.clear();
        if self.may_leave_unlisted && batch.times.len() > 2 {
            let inner = 1..batch.times.len() - 1;
            batch.unlisted += batch.times.drain(inner).len() as u64;
        }
        Ok(result == Ok(true))
    }
}

fn find_scales(survey: &mut Survey) {
    for number in 0..survey.channels.len() {
        let channel = &survey.channels[number];
        if !channel.is_readable() {
            continue;
        }
        match channel.find_scale(survey.inherited(channel), survey.loss.is_some()) {
            Ok(scale) => survey.channels[number].scale = scale,
            Err(reason) => survey.channels[number].refuse(|| reason),
        }
    }
}

/// Names each channel `Group.Channel`. Dots within those can make two alike, and the second then
/// ends in `.1`, as a table's column would.
fn signal_names(survey: &Survey) -> Vec<String> {
    let mut repeats = foldhash::HashMap::<String, usize>::default();
    let mut names = Vec::new();
    for channel in &survey.channels {
        let mut name = match survey.groups.get_index(channel.group) {
            Some((group, _)) if !group.is_empty() => format!("{group}.{}", channel.name),
            _ => channel.name.clone(),
        };
        while let Some(count) = repeats.get_mut(&name) {
            *count += 1;
            name = format!("{name}.{count}");
        }
        repeats.insert(name.clone(), 0);
        names.push(name);
    }
    names
}

/// Returns the doubt that a channel is not read, if it is refused.
fn refusal(survey: &Survey, names: &[String], channel: usize) -> Option<InputError> {
    let reason = survey.channels[channel].refusal.as_ref()?;
    let name = &names[channel];
    let doubt = InputError::new(
        format!("`{name}` is not read, as {reason}"),
        "save it as scaled, real numbers",
    );
    Some(doubt.concerning(DoubtScope::Signal(name.clone())))
}
