//! ASAM MDF, versions 2 to 4: the measurement files of cars and test benches.
//!
//! `v3` and `v4` follow the file's linked blocks, and give one `layout` for all versions. `plan`
//! then makes a source for each stream of records that has something wanted: `sorted` for a stream
//! of one group's records, and `unsorted` for a mixed one. `marks` is the source of the file's
//! events. The sources are interleaved by time.
//!
//! Within a source, `stream` gives the bytes, `records` the raw values, `clock` the times, and
//! `signals` the samples. The records of raw CAN logging go through `frames` instead.

mod clock;
mod conversion;
mod file;
mod formula;
mod frames;
mod layout;
mod marks;
mod names;
mod payloads;
mod plan;
mod records;
mod reorder;
mod signals;
mod sorted;
mod stream;
mod table;
mod text;
mod unsorted;
mod v3;
mod v4;
mod wanted;

use file::MdfFile;
use frames::SharedBus;
use plan::Plan;
use stream::Storage;

use crate::formats::SeekableFile;
use crate::model::error::excerpt;
use crate::model::{Batch, Catalog, InputError, Source, Time};
use crate::order::Interleaved;
use crate::parse::InputOptions;

/// The header block follows the identification.
const HEADER_ADDRESS: u64 = 64;
/// The flag by which an unfinalised file says that its counts of records were not written.
const STALE_COUNTS: u16 = 1;

/// The first bytes of a file, which are the same in all versions.
struct Identification {
    bytes: Vec<u8>,
    is_unfinalised: bool,
}

struct MdfSource {
    name: String,
    /// It is there until the first read, when the catalog says what is wanted.
    plan: Option<Plan>,
    records: Interleaved<'static>,
    bus: Option<SharedBus>,
    /// The earliest time at which each loss has been reported, by its message.
    reported: foldhash::HashMap<String, Option<Time>>,
}

pub(super) fn open(
    input: SeekableFile,
    options: &InputOptions,
) -> Result<Box<dyn Source>, InputError> {
    let file = MdfFile::new(input)?;
    let bytes = file.bytes(0, HEADER_ADDRESS.min(file.length))?;
    let is_unfinalised = bytes.starts_with(b"UnFinMF ");
    if !(is_unfinalised || bytes.starts_with(b"MDF ")) {
        let remedy = "check that this is the right file, and its format";
        return Err(InputError::new(
            "it does not start as an MDF file does",
            remedy,
        ));
    }
    let identification = Identification {
        bytes: file.bytes(0, HEADER_ADDRESS)?,
        is_unfinalised,
    };
    let version = identification.bytes[8..16].trim_ascii();
    let layout = match version {
        [b'2' | b'3', b'.', ..] => v3::read(&file, &identification, options.encoding)?,
        [b'4', b'.', ..] => v4::read(&file, &identification)?,
        _ => {
            let message = format!(
                "it has version {} of MDF, and only 2 to 4 are read",
                excerpt(version)
            );
            return Err(InputError::new(message, "export it as MDF 4"));
        }
    };
    let name = file.name().to_owned();
    let plan = Plan::new(Storage::new(file), layout, options)?;
    Ok(Box::new(MdfSource {
        name,
        bus: plan.bus.clone(),
        plan: Some(plan),
        records: Interleaved::new(Vec::new()),
        reported: foldhash::HashMap::default(),
    }))
}

impl MdfSource {
    fn read_records(
        &mut self,
        catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<bool, InputError> {
        if let Some(plan) = self.plan.take() {
            batch.clear();
            self.records = plan.into_source(catalog)?;
        }
        let has_more = self.records.read(catalog, batch)?;
        if let Some(bus) = self.bus.take_if(|_| !has_more) {
            bus.borrow_mut().decoder.finish(catalog, batch);
        }
        Ok(has_more)
    }
}

impl Source for MdfSource {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        let mut outcome = self.read_records(catalog, batch);
        // One cut can end every group.
        batch.losses.sort_by_key(|loss| loss.after);
        batch.losses.retain(|loss| {
            let is_new = (self.reported.get(&loss.message)).is_none_or(|&after| loss.after < after);
            if is_new {
                self.reported.insert(loss.message.clone(), loss.after);
            }
            is_new
        });
        let remarks = batch.losses.iter_mut().chain(&mut batch.notes);
        for problem in remarks.chain(outcome.as_mut().err()) {
            if problem.input.is_empty() {
                problem.input.clone_from(&self.name);
            }
        }
        outcome
    }
}
