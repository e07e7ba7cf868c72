//! What all CAN logs share once they are parsed: decoding, time order, gaps and losses.

use compact_str::CompactString;
use foldhash::HashMap;

use crate::model::time::{SECOND, THIS_CENTURY};
use crate::model::{Batch, Catalog, ClockGuess, Gap, InputError, Time};
use crate::order::{NO_TIME, TimeOrigin, Timeline};
use crate::parse::{InputOptions, Zone};
use crate::payload::can::{BusState, Frame, FrameDecoder};
use crate::wording::first_and_more;

/// One logger stamps every frame, so they are nearly in order, and a busy bus has too many to hold
/// for long.
const LATENESS: Time = 5 * SECOND;
/// The timeline also holds its last megabytes. Each record counts as this many bytes, so that it
/// holds some 60,000 of them however tightly the format packs them.
const RECORD_BYTES: usize = 128;
/// How many kinds of traffic that is not read are counted apart.
const MAX_UNREAD_KINDS: usize = 20;
/// How many buses have their state remembered. On any others, a repeated state is a record too.
const MAX_REMEMBERED_STATES: usize = 256;

/// What one line or object of a log holds.
pub(super) enum Entry<'a> {
    Frame(Time, Frame<'a>),
    Report(Time, &'a str, Report),
    /// Traffic of this kind, which is not read.
    Unread(&'a str),
    /// Something that has no record, such as a comment or a count of frames.
    Nothing,
}

impl Entry<'_> {
    /// A frame that was queued to be sent. If it reaches the bus, it has another entry.
    pub const REQUEST_TO_SEND: Self = Entry::Unread("requests to send");
}

/// What a controller or its driver says of a bus.
#[derive(Clone, Copy, Default)]
pub(super) struct Report {
    /// The kind of an error frame, which is empty if the log does not say.
    pub error: Option<&'static str>,
    pub state: Option<BusState>,
    /// Whether the logger has missed frames.
    pub has_lost_frames: bool,
}

impl Report {
    pub const LOST_FRAMES: Report = Report {
        error: None,
        state: None,
        has_lost_frames: true,
    };

    pub fn of_error(kind: &'static str) -> Report {
        Report {
            error: Some(kind),
            ..Report::default()
        }
    }

    pub fn of_state(state: BusState) -> Report {
        Report {
            state: Some(state),
            ..Report::default()
        }
    }
}

/// Takes a log's entries in the order of the file, and gives records in time order.
pub(super) struct Recording {
    frames: FrameDecoder,
    timeline: Timeline,
    zone: Option<Zone>,
    /// The instant from which the log counts its times.
    origin: Time,
    /// The latest time of any record.
    latest: Option<Time>,
    /// Whether nothing has been read since the last loss, so that more damage is a part of it.
    is_lost: bool,
    /// Whether no record has come since the last gap began.
    is_in_gap: bool,
    states: HashMap<CompactString, BusState>,
    /// How much there has been of each kind of traffic that is not read.
    unread: Vec<(CompactString, u64)>,
    /// The notes and the guess that have yet to be handed on.
    remarks: Batch,
}

impl Recording {
    pub fn new(options: &InputOptions) -> Result<Recording, InputError> {
        Ok(Recording {
            frames: FrameDecoder::new(options)?,
            timeline: Timeline::new(TimeOrigin::Recorder, options)
                .with_usual_lateness(LATENESS, options),
            zone: options.time_zone.clone(),
            origin: 0,
            latest: None,
            is_lost: false,
            is_in_gap: false,
            states: HashMap::default(),
            unread: Vec::new(),
            remarks: Batch::default(),
        })
    }

    pub fn latest(&self) -> Option<Time> {
        self.latest
    }

    /// Converts a local time by the user's zone. Without one, it is taken for UTC.
    pub fn instant(&self, local: Time) -> Result<Time, InputError> {
        let Some(zone) = &self.zone else {
            return Ok(local);
        };
        zone.instant(local, self.latest).ok_or_else(|| {
            InputError::new(
                "its date is in the hour that the time zone skips",
                "check --time-zone",
            )
        })
    }

    /// Has the times watched for a change to summer time, unless the user has given their zone.
    pub fn expect_local_times(&mut self) {
        self.remarks.clock_guess = self.zone.is_none().then(|| ClockGuess {
            is_in_utc: true,
            ..ClockGuess::default()
        });
    }

    /// Sets the local time from which the following offsets count.
    pub fn start_at(&mut self, local: Time) -> Result<(), InputError> {
        // Writers that have no date state one in 1970 or before.
        self.origin = if local > 0 { self.instant(local)? } else { 0 };
        Ok(())
    }

    /// Returns the time at an offset from the log's start, or `None` if that is too large.
    #[inline]
    pub fn time_at(&self, offset: Time) -> Option<Time> {
        // Some converters state a start, and yet write times since 1970.
        let origin = if offset < THIS_CENTURY.start {
            self.origin
        } else {
            0
        };
        origin.checked_add(offset).filter(|&time| is_usable(time))
    }

    #[inline]
    pub fn add(&mut self, entry: &Entry, catalog: &mut Catalog) -> Result<(), InputError> {
        match *entry {
            Entry::Frame(time, ref frame) => {
                self.reach(time);
                let incoming = &mut self.timeline.incoming;
                self.frames.frame(time, frame, catalog, incoming)
            }
            Entry::Report(time, bus, report) => self.add_report(time, bus, report, catalog),
            Entry::Unread(kind) => {
                self.count_unread(kind);
                Ok(())
            }
            Entry::Nothing => Ok(()),
        }
    }

    #[inline]
    fn reach(&mut self, time: Time) {
        self.timeline.count_bytes(RECORD_BYTES);
        self.latest = self.latest.max(Some(time));
        self.is_lost = false;
        self.is_in_gap = false;
    }

    fn add_report(
        &mut self,
        time: Time,
        bus: &str,
        report: Report,
        catalog: &mut Catalog,
    ) -> Result<(), InputError> {
        if let Some(kind) = report.error {
            self.reach(time);
            let incoming = &mut self.timeline.incoming;
            self.frames
                .error_frame(time, bus, kind, catalog, incoming)?;
        }
        if let Some(state) = report.state
            && self.states.get(bus) != Some(&state)
        {
            if self.states.len() >= MAX_REMEMBERED_STATES {
                self.states.clear();
            }
            self.states.insert(bus.into(), state);
            self.reach(time);
            let incoming = &mut self.timeline.incoming;
            self.frames.bus_state(time, bus, state, catalog, incoming)?;
        }
        // A controller that is off the bus receives nothing.
        if report.has_lost_frames || report.state == Some(BusState::Off) {
            self.begin_gap(Some(time));
        }
        Ok(())
    }

    fn count_unread(&mut self, kind: &str) {
        let is_full = self.unread.len() >= MAX_UNREAD_KINDS;
        match self.unread.iter_mut().find(|(known, _)| known == kind) {
            Some((_, count)) => *count += 1,
            None if is_full => {}
            None => self.unread.push((kind.into(), 1)),
        }
    }

    /// Records that frames are missing from the latest record up to the next one, and at least up
    /// to `until`.
    pub fn begin_gap(&mut self, until: Option<Time>) {
        if std::mem::replace(&mut self.is_in_gap, true) && until.is_none() {
            return;
        }
        self.frames.lose_frames();
        let stated = until.zip(self.latest);
        let length = stated.map_or(0, |(until, latest)| until.saturating_sub(latest));
        let incoming = &mut self.timeline.incoming;
        let row = incoming.push_row(NO_TIME);
        incoming.gaps.push(Gap {
            row,
            until: length.max(1),
        });
    }

    /// Records that logging stopped after the latest record, if there has been one, and now resumes.
    pub fn begin_pause(&mut self) {
        if self.latest.is_some() {
            self.begin_gap(None);
        }
    }

    pub fn note(&mut self, note: InputError) {
        self.remarks.notes.push(note);
    }

    /// Records a loss of unknown extent. A stretch of damage is reported once, at its start.
    pub fn lose(
        &mut self,
        problem: InputError,
        catalog: &Catalog,
        out: &mut Batch,
    ) -> Result<(), InputError> {
        if std::mem::replace(&mut self.is_lost, true) {
            return Ok(());
        }
        self.frames.lose_frames();
        self.pass_on_remarks(out);
        self.timeline.lose(problem, catalog, out)
    }

    /// The timeline keeps only rows, so the rest must be taken from it before it settles.
    fn pass_on_remarks(&mut self, out: &mut Batch) {
        out.take_remarks(&mut self.timeline.incoming);
        out.take_remarks(&mut self.remarks);
    }

    /// Appends to `out` the records whose turn has come. With `is_over`, those are all of them.
    pub fn settle(
        &mut self,
        is_over: bool,
        catalog: &mut Catalog,
        out: &mut Batch,
    ) -> Result<(), InputError> {
        self.pass_on_remarks(out);
        if is_over {
            self.frames.finish(catalog, &mut self.timeline.incoming);
            self.pass_on_remarks(out);
            out.notes.extend(self.describe_unread());
        }
        self.timeline.settle(is_over, catalog, out)
    }

    fn describe_unread(&self) -> Option<InputError> {
        let kinds = self.unread.iter();
        let kinds = kinds.map(|(kind, count)| format!("{kind} ({count})"));
        let listed = first_and_more(kinds, MAX_UNREAD_KINDS).join(", ");
        let message = format!(
            "only what was on a CAN or CAN FD bus is read, so these are left out: {listed}"
        );
        (!self.unread.is_empty()).then(|| InputError::new(message, ""))
    }
}

/// Returns true if the time leaves room to take the difference to any other.
#[inline]
pub(super) fn is_usable(time: Time) -> bool {
    (-THIS_CENTURY.end..THIS_CENTURY.end).contains(&time)
}
