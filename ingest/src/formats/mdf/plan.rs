//! Names the file's signals to the catalog, and makes the sources that read the wanted ones.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::clock::{self, Clock, MASTER_LATENESS, Origin};
use super::frames::{Bus, FrameLayout, FrameReader, SharedBus};
use super::layout::{DataGroup, Group, Layout};
use super::marks::{self, Marks, Scopes};
use super::names;
use super::payloads::Payloads;
use super::reorder::Reorder;
use super::signals::Signals;
use super::sorted::{self, FrameGroup, FrameSource, SignalSource, WantedTable};
use super::stream::Storage;
use super::table::Table;
use super::unsorted::{GroupReader, Parts, UnsortedSource};
use super::wanted::{Wanted, announce};
use crate::model::{Catalog, Description, DoubtScope, InputError, SignalId, Source, Time};
use crate::order::{Interleaved, LATENESS};
use crate::parse::{InputOptions, SideFileKind};
use crate::payload::can::FrameDecoder;

/// The sources share this much memory for their chunks, but each has at least the minimum.
const ALL_CHUNKS_BYTES: usize = 8 << 20;
const MIN_CHUNK_BYTES: usize = 1 << 10;
/// A chunk of this size stays in the processor's cache.
const MAX_CHUNK_BYTES: usize = 256 << 10;
/// How many chunks from its place a mixed record may be, however late it is.
const HELD_CHUNKS: usize = 16;

/// A file whose blocks have been read, before anyone has said what is wanted of it.
pub(super) struct Plan {
    storage: Rc<Storage>,
    layout: Layout,
    options: InputOptions,
    origin: Origin,
    /// The layout of each group of frames, by the group's address.
    frames: HashMap<u64, FrameLayout>,
    pub bus: Option<SharedBus>,
    scopes: Scopes,
    marks: Marks,
    /// The earliest and the latest time among the records that are only counted.
    unlisted_span: Option<[Time; 2]>,
    /// Why the first group that has no times has none.
    untimed: Option<InputError>,
    has_timed_records: bool,
}

/// A source, with the signals that its columns stand for if it numbers them itself.
struct Input {
    source: Box<dyn Source>,
    signals: Option<Vec<SignalId>>,
}

/// Returns the doubt for frames that are not read. With a DBC, any signal could have come of them.
fn doubt_frames(error: InputError, options: &InputOptions) -> InputError {
    error.concerning(match options.side_files_of(SideFileKind::Dbc).next() {
        Some(_) => DoubtScope::Everything,
        None => DoubtScope::Records("frame".to_owned()),
    })
}

impl Plan {
    pub fn new(
        storage: Rc<Storage>,
        mut layout: Layout,
        options: &InputOptions,
    ) -> Result<Plan, InputError> {
        if let Some(name) = &options.time_field {
            clock::choose_masters(&mut layout, name)?;
        }
        let mut marks = Marks::default();
        let mut frames = HashMap::default();
        for group in layout.groups_mut() {
            match FrameLayout::take_from(group) {
                Ok(frame) => frames.extend(frame.map(|frame| (group.address, frame))),
                Err(error) => marks.batch.notes.push(doubt_frames(error, options)),
            }
        }
        names::make_unique(&mut layout)?;
        marks.batch.notes.append(&mut layout.doubts);
        if options.time_unit.is_none() {
            marks.batch.notes.extend(clock::doubt_unit(&layout));
        }
        let decoder = (!frames.is_empty()).then(|| FrameDecoder::new(options));
        let bus = decoder.transpose()?.map(|decoder| Bus {
            decoder,
            interruptions: Vec::new(),
        });
        Ok(Plan {
            storage,
            origin: Origin::of(&layout, options)?,
            layout,
            options: options.clone(),
            frames,
            bus: bus.map(|bus| Rc::new(RefCell::new(bus))),
            scopes: Scopes::default(),
            marks,
            unlisted_span: None,
            untimed: None,
            has_timed_records: false,
        })
    }

    pub fn into_source(
        mut self,
        catalog: &mut Catalog,
    ) -> Result<Interleaved<'static>, InputError> {
        let parameters = self.layout.groups().flat_map(|group| &group.channels);
        let parameters = parameters.filter(|channel| channel.is_parameter);
        catalog.describe(Description {
            on_change: parameters.map(|channel| channel.name.clone()).collect(),
            ..Description::default()
        });
        let data_groups = std::mem::take(&mut self.layout.data_groups).into_iter();
        let (sorted, unsorted): (Vec<_>, Vec<_>) = (data_groups)
            .filter(|data_group| data_group.groups.iter().any(|group| !group.holds_payloads))
            .partition(|data_group| data_group.id_bytes == 0);

        let tables = self.wanted_tables(&sorted, catalog)?;
        let shares = unsorted.len() + self.frames.len();
        let chunk_bytes =
            (ALL_CHUNKS_BYTES / shares.max(1)).clamp(MIN_CHUNK_BYTES, MAX_CHUNK_BYTES);
        let mut inputs = self.signal_inputs(tables);
        inputs.extend(self.frame_input(&sorted, chunk_bytes)?);
        for data_group in unsorted {
            inputs.push(self.unsorted_input(data_group, chunk_bytes, catalog)?);
        }
        if let Some(error) = self.untimed.take().filter(|_| !self.has_timed_records) {
            return Err(error);
        }
        // Marks come first, so that a sample at the instant of a mark of loss replaces that.
        let mut interleaved = Interleaved::new(vec![Box::new(self.into_marks(catalog)?)]);
        for Input { source, signals } in inputs {
            interleaved.add(source, signals);
        }
        Ok(interleaved)
    }

    /// Shares out the memory by the tables' sizes, so that their chunks last about equally long.
    fn signal_inputs(&self, tables: Vec<WantedTable>) -> Vec<Input> {
        let weight = |wanted: &WantedTable| {
            let bytes = wanted
                .table
                .record_bytes()
                .max(sorted::row_bytes(&wanted.signals));
            wanted.table.count as f64 * bytes as f64
        };
        let total: f64 = tables.iter().map(weight).sum();
        let input = |mut wanted: WantedTable| {
            let share = (ALL_CHUNKS_BYTES as f64 * weight(&wanted) / total) as usize;
            let chunk_bytes = share.clamp(MIN_CHUNK_BYTES, MAX_CHUNK_BYTES);
            let mut signals = Vec::new();
            for part in &mut wanted.signals {
                part.renumber(&mut signals);
            }
            Input {
                source: Box::new(SignalSource::new(wanted, chunk_bytes, &self.options)),
                signals: Some(signals),
            }
        };
        tables.into_iter().map(input).collect()
    }

    fn into_marks(mut self, catalog: &mut Catalog) -> Result<Marks, InputError> {
        let context = marks::Context {
            file: &self.storage.file,
            origin: self.origin,
            scopes: &self.scopes,
            marks_losses: !self.options.keeps_misplaced_values,
        };
        self.marks
            .add_events(&self.layout.events, &context, catalog)?;
        if let Some(bus) = &self.bus {
            self.marks
                .interruptions
                .sort_unstable_by_key(|&time| std::cmp::Reverse(time));
            bus.borrow_mut().interruptions = std::mem::take(&mut self.marks.interruptions);
        }
        // Any record may be the run's first or last, and must move its clock.
        let batch = &mut self.marks.batch;
        for time in self
            .unlisted_span
            .into_iter()
            .flatten()
            .take(batch.unlisted.min(2) as usize)
        {
            batch.push_row(time);
            batch.unlisted -= 1;
        }
        Ok(self.marks)
    }

    fn payloads(&self) -> Payloads {
        Payloads::new(&self.storage, self.layout.has_stale_offsets)
    }

    fn reorder(&self, held_chunks: usize) -> Reorder {
        match self.options.max_lateness {
            Some(lateness) => Reorder::new(lateness, 0, Time::MIN),
            None => Reorder::new(LATENESS, held_chunks, Time::MIN),
        }
    }

    /// Returns a group's clock, or else why it has none.
    fn clock(&mut self, group: &Group) -> Result<Clock, InputError> {
        // The frames of several buses reach a logger through queues of their own.
        let has_frames = self.frames.contains_key(&group.address);
        let lateness = if has_frames {
            LATENESS
        } else {
            MASTER_LATENESS
        };
        let clock = Clock::new(group, self.origin, lateness, &self.options);
        match &clock {
            _ if group.count == Some(0) => {}
            Ok(_) => self.has_timed_records = true,
            Err(error) if has_frames => {
                let doubt = doubt_frames(error.clone(), &self.options);
                self.marks.batch.notes.push(doubt);
                self.untimed.get_or_insert_with(|| error.clone());
            }
            Err(error) => drop(self.untimed.get_or_insert_with(|| error.clone())),
        }
        clock
    }

    /// Notes which signals an event touches if it applies to a group, to one of its channels, or to
    /// one of `owners`.
    fn add_scopes(&mut self, group: &Group, wanted: &[Wanted], owners: &[u64]) {
        if self.layout.events.is_empty() || self.frames.contains_key(&group.address) {
            return;
        }
        let owners = || owners.iter().copied().chain([group.address]);
        for address in owners().chain(group.channels.iter().map(|channel| channel.address)) {
            self.scopes.entry(address).or_default();
        }
        let master = group.time_master().map(|master| master.address);
        for wanted in wanted {
            for address in owners().chain(master).chain([wanted.channel.address]) {
                (self.scopes.entry(address).or_default()).extend(wanted.signals());
            }
        }
    }

    /// Opens the sorted groups that need rows, and counts the records of the others.
    fn wanted_tables(
        &mut self,
        sorted: &[DataGroup],
        catalog: &mut Catalog,
    ) -> Result<Vec<WantedTable>, InputError> {
        let is_master = |data: &&DataGroup| data.groups[0].master_group.is_none();
        let masters = sorted.iter().filter(is_master);
        let mut columns: HashMap<u64, Vec<&DataGroup>> = masters
            .map(|data| (data.groups[0].address, Vec::new()))
            .collect();
        let mut tables = Vec::new();
        for data_group in sorted {
            match data_group.groups[0]
                .master_group
                .and_then(|master| columns.get_mut(&master))
            {
                Some(columns) => columns.push(data_group),
                None => tables.push(data_group),
            }
        }
        let open = |data_group: &DataGroup| {
            let columns = columns
                .remove(&data_group.groups[0].address)
                .unwrap_or_default();
            self.wanted_table(data_group, &columns, catalog).transpose()
        };
        tables.into_iter().filter_map(open).collect()
    }

    /// Opens one sorted group with the groups that use its master, unless it needs no rows.
    fn wanted_table(
        &mut self,
        data_group: &DataGroup,
        columns: &[&DataGroup],
        catalog: &mut Catalog,
    ) -> Result<Option<WantedTable>, InputError> {
        let master_group = &data_group.groups[0];
        let clock = self.clock(master_group);
        let mut payloads = self.payloads();
        let mut parts = Vec::new();
        for &part in [&data_group].into_iter().chain(columns) {
            let group = &part.groups[0];
            let wanted = announce(
                group,
                clock.as_ref().err(),
                catalog,
                &mut self.marks.batch.notes,
            )?;
            self.add_scopes(group, &wanted, &[part.address, master_group.address]);
            if parts.is_empty() || !wanted.is_empty() {
                parts.push((part, Signals::new(&wanted, &mut payloads)));
            }
        }
        let Ok(clock) = clock else {
            return Ok(None);
        };
        let mut table = Table::new(data_group, clock, &self.storage)?;
        if parts.iter().all(|(_, signals)| signals.count() == 0) {
            if self.frames.contains_key(&master_group.address) {
                return Ok(None);
            }
            if self.options.may_leave_unlisted {
                return self.count_records(table).map(|()| None);
            }
        }
        for (part, _) in &parts[1..] {
            table.add_part(part, &self.storage);
        }
        let signals = parts.into_iter().map(|(_, signals)| signals).collect();
        Ok(Some(WantedTable {
            table,
            signals,
            payloads,
        }))
    }

    /// Reads only the first and the last record of a table of which nothing is wanted.
    fn count_records(&mut self, mut table: Table) -> Result<(), InputError> {
        table.read_only(0, std::iter::empty());
        self.marks.batch.unlisted = self.marks.batch.unlisted.saturating_add(table.count);
        for index in [0, table.count.saturating_sub(1)] {
            table.seek(index);
            let count = table.fill();
            if let Some(&time) = table.times.first() {
                let [earliest, latest] = self.unlisted_span.unwrap_or([time; 2]);
                self.unlisted_span = Some([earliest.min(time), latest.max(time)]);
            }
            self.marks.batch.losses.extend(table.consume(count)?.loss);
        }
        Ok(())
    }

    /// Returns the source of all the frames in sorted groups, if there are any.
    fn frame_input(
        &mut self,
        sorted: &[DataGroup],
        chunk_bytes: usize,
    ) -> Result<Option<Input>, InputError> {
        /// About how much memory the rows of one frame take.
        const FRAME_BYTES: usize = 32;
        let mut payloads = self.payloads();
        let mut groups = Vec::new();
        for data_group in sorted {
            let group = &data_group.groups[0];
            if let Some(layout) = self.frames.remove(&group.address)
                && let Ok(clock) = Clock::new(group, self.origin, LATENESS, &self.options)
            {
                let mut table = Table::new(data_group, clock, &self.storage)?;
                table.set_chunk_bytes(chunk_bytes, FRAME_BYTES);
                let reader = FrameReader::new(layout, &mut payloads);
                groups.push(FrameGroup { table, reader });
            }
        }
        let Some(bus) = self.bus.clone().filter(|_| !groups.is_empty()) else {
            return Ok(None);
        };
        let source = Box::new(FrameSource {
            groups,
            payloads,
            bus,
            queue: Vec::new(),
            reorder: self.reorder(0),
        });
        Ok(Some(Input {
            source,
            signals: None,
        }))
    }

    fn unsorted_input(
        &mut self,
        data_group: DataGroup,
        chunk_bytes: usize,
        catalog: &mut Catalog,
    ) -> Result<Input, InputError> {
        let has_frames =
            (data_group.groups.iter()).any(|group| self.frames.contains_key(&group.address));
        let owners = Some(data_group.address).filter(|_| !has_frames);
        let mut payloads = self.payloads();
        let mut readers = Vec::new();
        for group in &data_group.groups {
            if group.holds_payloads {
                readers.push(None);
                continue;
            }
            let clock = self.clock(group);
            let wanted = announce(
                group,
                clock.as_ref().err(),
                catalog,
                &mut self.marks.batch.notes,
            )?;
            self.add_scopes(group, &wanted, owners.as_slice());
            let frames = self.frames.remove(&group.address);
            readers.push(clock.ok().map(|clock| GroupReader {
                clock,
                signals: Signals::new(&wanted, &mut payloads),
                frames: frames.map(|layout| FrameReader::new(layout, &mut payloads)),
                lists_all: !self.options.may_leave_unlisted,
            }));
        }
        // The decoder of frames knows signals only by the catalog's numbers.
        let mut signals = (!has_frames).then(Vec::new);
        if let Some(signals) = &mut signals {
            for reader in readers.iter_mut().flatten() {
                reader.signals.renumber(signals);
            }
        }
        // A logger of frames writes them as they come, and keeps no group back.
        let is_all_frames =
            (readers.iter().flatten()).all(|reader| reader.signals.count() == 0) && has_frames;
        let parts = Parts {
            readers,
            payloads,
            bus: self.bus.clone(),
            reorder: self.reorder(if is_all_frames { 0 } else { HELD_CHUNKS }),
            chunk_bytes,
        };
        let source = Box::new(UnsortedSource::new(data_group, parts, &self.storage));
        Ok(Input { source, signals })
    }
}
