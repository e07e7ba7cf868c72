//! Walks a file's segments, to learn its channels and where their values lie.
//!
//! The walk ends at the first damage. A sample's time may follow from the number of samples before
//! it, so none after a loss could be placed.

use std::cell::RefCell;
use std::fs::File;

use indexmap::IndexMap;

use super::channel::Channel;
use super::input::{CACHED_SPAN_BYTES, Input, read_error};
use super::layout::{Layout, Member, RawData};
use super::metadata::{Contents, Index, IndexEntry, LEAD_IN_BYTES, LeadIn, Metadata};
use super::metadata::{Storage, damaged, split_path};
use super::properties::{self, Properties};
use super::runs::Store;
use super::spool::Spool;
use crate::model::InputError;
use crate::model::catalog::MAX_NAME_BYTES;
use crate::model::error::excerpt;
use crate::parse::damage::cut_short;

/// The most channels and groups in a file.
const MAX_OBJECTS: usize = 100_000;
/// The most properties of scales, units and waveforms in a file.
const MAX_PROPERTIES: usize = 1_000_000;
const MAX_METADATA_BYTES: u64 = 64 << 20;
/// How many times the segments may list a channel, for each byte of the file. A tiny segment can
/// repeat a huge list, and each repeat takes time.
const MAX_LISTINGS_PER_BYTE: u64 = 256;
/// When the channels hold more runs and restatements than this, those move to the spool.
const MAX_HELD_ITEMS: usize = 100_000;
/// After a segment of this length, the next lead-in is read alone, as its block will have no other.
const LONG_SEGMENT_BYTES: u64 = CACHED_SPAN_BYTES / 128;

/// What a file holds.
pub(super) struct Survey {
    pub store: Store,
    pub properties: Properties,
    pub groups: IndexMap<String, Properties>,
    pub channels: Vec<Channel>,
    /// Why the walk ended early.
    pub loss: Option<InputError>,
}

#[derive(Clone, Copy)]
enum Object {
    File,
    Group(usize),
    Channel(usize),
}

/// What the segments so far have said of a channel's values.
#[derive(Default)]
struct Listing {
    index: Option<Index>,
    has_data: bool,
    is_listed: bool,
}

struct Walker {
    survey: Survey,
    objects: foldhash::HashMap<Box<[u8]>, Object>,
    /// The listing of each channel.
    listings: Vec<Listing>,
    /// The channels of the current segment, in the order of their values.
    list: Vec<usize>,
    /// The layout of that list, once it has been needed.
    layout: Option<Layout>,
    /// The last segment's table of contents, as far as the layout depends on it.
    arrangement: [bool; 2],
    /// The last metadata, with its table of contents. Many writers repeat it in each segment.
    previous: (Contents, Vec<u8>),
    metadata: Vec<u8>,
    is_after_long_segment: bool,
    properties: usize,
    held_items: usize,
    listings_left: u64,
}

impl Survey {
    pub fn of(file: File) -> Result<Survey, InputError> {
        let input = Input::new(file).map_err(read_error)?;
        let length = input.length();
        let mut start = [0; 4];
        if input.read_directly(0, &mut start).is_ok() && &start == b"TDSh" {
            return Err(InputError::new(
                "this is the index of a TDMS file, and has no values",
                "give the `.tdms` file beside it",
            ));
        }

        let mut walker = Walker::new(input);
        let mut offset = 0;
        while offset < length {
            match walker.read_segment(offset, length) {
                Ok(next) => offset = next,
                Err(problem) => {
                    walker.survey.loss = Some(problem.at_byte(offset));
                    break;
                }
            }
            if walker.held_items > MAX_HELD_ITEMS {
                walker.spill()?;
            }
        }

        let mut survey = walker.survey;
        for channel in &mut survey.channels {
            channel.waveform.finish();
        }
        let is_empty = survey.channels.iter().all(|channel| channel.len() == 0);
        match survey.loss.take_if(|_| is_empty) {
            Some(problem) if problem.remedy == cut_short().remedy => Err(InputError::new(
                "the file is cut short before its first value",
                "restore it",
            )),
            Some(problem) => Err(problem),
            None => Ok(survey),
        }
    }

    /// Returns the properties that may hold a channel's scales, from the nearest.
    pub fn inherited<'a>(&'a self, channel: &'a Channel) -> [&'a Properties; 3] {
        [
            &channel.properties,
            &self.groups[channel.group],
            &self.properties,
        ]
    }
}

fn over_limit(what: String) -> InputError {
    InputError::new(
        what,
        "split the file, or write it anew with LabVIEW's TDMS Defragment",
    )
}

impl Walker {
    fn new(input: Input) -> Walker {
        Walker {
            listings_left: input.length().saturating_mul(MAX_LISTINGS_PER_BYTE),
            survey: Survey {
                store: Store {
                    input: RefCell::new(input),
                    spool: Spool::default(),
                    packed: RefCell::default(),
                },
                properties: Properties::default(),
                groups: IndexMap::new(),
                channels: Vec::new(),
                loss: None,
            },
            objects: foldhash::HashMap::default(),
            listings: Vec::new(),
            list: Vec::new(),
            layout: None,
            arrangement: [false; 2],
            previous: Default::default(),
            metadata: Vec::new(),
            is_after_long_segment: false,
            properties: 0,
            held_items: 0,
        }
    }

    fn read(&mut self, offset: u64, bytes: &mut [u8]) -> Result<(), InputError> {
        let input = self.survey.store.input.get_mut();
        if self.is_after_long_segment {
            input.read_directly(offset, bytes).map_err(read_error)
        } else {
            input.read(offset, bytes).map_err(read_error)
        }
    }

    /// Takes in the segment at an offset, and returns the offset of the next.
    fn read_segment(&mut self, offset: u64, file_length: u64) -> Result<u64, InputError> {
        let body = offset + LEAD_IN_BYTES as u64;
        let available = file_length.checked_sub(body).ok_or_else(cut_short)?;
        let mut bytes = [0; LEAD_IN_BYTES];
        self.read(offset, &mut bytes)?;
        let lead_in = LeadIn::parse(&bytes)?;
        if lead_in.metadata_length > available {
            return Err(cut_short());
        }
        if lead_in.contents.has_metadata() {
            self.read_metadata(offset, lead_in)?;
        }

        let data = RawData {
            offset: body + lead_in.metadata_length,
            length: lead_in.length.min(available) - lead_in.metadata_length,
            is_cut: lead_in.length > available,
        };
        let is_whole = data.length == 0 || self.add_runs(data, lead_in.contents)?;
        self.is_after_long_segment = data.length >= LONG_SEGMENT_BYTES;
        if lead_in.length == u64::MAX {
            Err(InputError {
                message: "a segment was never finished, as after a crash, so the run is judged \
                          only up to there"
                    .to_owned(),
                ..cut_short()
            })
        } else if data.is_cut {
            Err(cut_short())
        } else if !is_whole {
            Err(damaged("a segment's length does not fit its channels"))
        } else {
            Ok(data.offset + data.length)
        }
    }

    fn read_metadata(&mut self, segment: u64, lead_in: LeadIn) -> Result<(), InputError> {
        if lead_in.metadata_length > MAX_METADATA_BYTES {
            let limit = MAX_METADATA_BYTES >> 20;
            return Err(over_limit(format!(
                "a segment has more than {limit} MiB of metadata"
            )));
        }
        let mut bytes = std::mem::take(&mut self.metadata);
        bytes.resize(lead_in.metadata_length as usize, 0);
        self.read(segment + LEAD_IN_BYTES as u64, &mut bytes)?;
        if self.previous.0 != lead_in.contents || self.previous.1 != bytes {
            self.apply_metadata(&bytes, lead_in.contents, segment)?;
        }
        self.metadata = std::mem::replace(&mut self.previous, (lead_in.contents, bytes)).1;
        Ok(())
    }

    fn apply_metadata(
        &mut self,
        bytes: &[u8],
        contents: Contents,
        segment: u64,
    ) -> Result<(), InputError> {
        if contents.has_new_list() {
            self.layout = None;
            for channel in self.list.drain(..) {
                self.listings[channel].is_listed = false;
            }
        }
        let mut metadata = Metadata::new(bytes, contents);
        for _ in 0..metadata.u32()? {
            let path = metadata.string()?;
            let object = match self.objects.get(path) {
                Some(&object) => object,
                None => self.add_object(path)?,
            };
            match (object, metadata.index()?) {
                (Object::Channel(channel), entry) => self.list_channel(channel, entry)?,
                (_, IndexEntry::New(index)) if index.count > 0 => {
                    return Err(damaged("something other than a channel has values"));
                }
                _ => {}
            }
            for _ in 0..metadata.u32()? {
                self.read_property(&mut metadata, object, segment)?;
            }
        }
        Ok(())
    }

    fn add_object(&mut self, path: &[u8]) -> Result<Object, InputError> {
        if self.objects.len() == MAX_OBJECTS {
            return Err(over_limit(format!(
                "there are more than {MAX_OBJECTS} channels and groups"
            )));
        } else if path.len() > MAX_NAME_BYTES {
            return Err(damaged(&format!(
                "a path is longer than {MAX_NAME_BYTES} bytes"
            )));
        }
        let mut group_of = |name: &String| {
            let entry = self.survey.groups.entry(name.clone());
            let index = entry.index();
            entry.or_default();
            index
        };
        let object = match split_path(path).as_deref() {
            Some([]) => Object::File,
            Some([group]) => Object::Group(group_of(group)),
            Some([group, name]) => {
                let channel = Channel::new(group_of(group), name.clone());
                self.survey.channels.push(channel);
                self.listings.push(Listing::default());
                Object::Channel(self.listings.len() - 1)
            }
            _ => {
                return Err(damaged(&format!(
                    "{} is no path of an object",
                    excerpt(path)
                )));
            }
        };
        self.objects.insert(path.into(), object);
        Ok(object)
    }

    fn list_channel(&mut self, channel: usize, entry: IndexEntry) -> Result<(), InputError> {
        let listing = &mut self.listings[channel];
        let has_data = !matches!(entry, IndexEntry::NoData);
        let mut is_changed = listing.has_data != has_data || !listing.is_listed;
        match entry {
            IndexEntry::New(index) => {
                is_changed |= listing.index.as_ref() != Some(&index);
                if let Storage::Daqmx { is_raw: true, .. } = index.storage {
                    self.survey.channels[channel].needs_scale = true;
                }
                listing.index = Some(index);
            }
            IndexEntry::SameAsBefore if listing.index.is_none() => {
                return Err(damaged("a channel repeats an index that it never had"));
            }
            _ => {}
        }
        listing.has_data = has_data;
        if !std::mem::replace(&mut listing.is_listed, true) {
            self.list.push(channel);
        }
        if is_changed {
            self.layout = None;
        }
        Ok(())
    }

    fn read_property(
        &mut self,
        metadata: &mut Metadata,
        object: Object,
        segment: u64,
    ) -> Result<(), InputError> {
        let name = metadata.string()?;
        let Some(value) = metadata.property(properties::is_needed(name))? else {
            return Ok(());
        };
        let is_new = match object {
            Object::File => self.survey.properties.set(name, value, Some(segment)),
            Object::Group(group) => self.survey.groups[group].set(name, value, Some(segment)),
            Object::Channel(channel) => {
                let channel = &mut self.survey.channels[channel];
                let has_samples = channel.len() > 0;
                channel.waveform.set(name, &value, has_samples);
                channel
                    .properties
                    .set(name, value, has_samples.then_some(segment))
            }
        };
        self.properties += usize::from(is_new);
        if self.properties > MAX_PROPERTIES {
            return Err(over_limit(format!(
                "there are more than {MAX_PROPERTIES} properties of scales, units and waveforms"
            )));
        }
        Ok(())
    }

    /// Gives each channel its part of a segment's data. Returns false if that ends within a chunk.
    fn add_runs(&mut self, data: RawData, contents: Contents) -> Result<bool, InputError> {
        let arrangement = [contents.is_interleaved(), contents.is_big_endian()];
        let is_same = std::mem::replace(&mut self.arrangement, arrangement) == arrangement;
        let layout = match self.layout.take() {
            Some(layout) if is_same => layout,
            _ => self.lay_out(contents)?,
        };
        self.count_listings(layout.len())?;
        let is_whole = layout.is_empty()
            || layout.runs(data, |target, run| {
                self.held_items += self.survey.channels[target.channel].add(target.scaler, run);
            });
        self.layout = Some(layout);
        Ok(is_whole)
    }

    /// Lays out the listed channels. If that cannot be done, they are refused, and the layout is
    /// empty.
    fn lay_out(&mut self, contents: Contents) -> Result<Layout, InputError> {
        self.count_listings(self.list.len())?;
        let member = |&channel: &usize| {
            let listing = &self.listings[channel];
            let index = listing.index.as_ref()?;
            (listing.has_data && index.count > 0).then_some((channel, index))
        };
        let members: Vec<Member> = self.list.iter().filter_map(member).collect();
        if members.is_empty() {
            return Err(damaged("a segment has data, but no channel with values"));
        }
        Ok(Layout::new(&members, contents).unwrap_or_else(|obstacle| {
            for &(channel, _) in &members {
                self.survey.channels[channel].refuse(|| format!("its segment has {obstacle}"));
            }
            Layout::default()
        }))
    }

    fn count_listings(&mut self, count: usize) -> Result<(), InputError> {
        let left = self.listings_left.checked_sub(count as u64);
        self.listings_left = left.ok_or_else(|| {
            over_limit(format!(
                "the segments list more than {MAX_LISTINGS_PER_BYTE} channels for each byte of the file"
            ))
        })?;
        Ok(())
    }

    fn spill(&mut self) -> Result<(), InputError> {
        self.held_items = 0;
        for channel in &mut self.survey.channels {
            channel
                .spill(&mut self.survey.store.spool)
                .map_err(|error| {
                    InputError::new(
                        format!(
                            "cannot write the list of its segments to a temporary file: {error}"
                        ),
                        "set TMPDIR to a folder with room",
                    )
                })?;
        }
        Ok(())
    }
}
