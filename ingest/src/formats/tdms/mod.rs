//! NI's TDMS files, which LabVIEW, DAQmx and DIAdem write.
//!
//! A file is a chain of *segments*. Each may change the list of channels and their properties, and
//! then has any number of *chunks*, all with the same number of values of each channel.
//!
//! `survey` walks the chain once, and reads no values. With `metadata` and `layout` it lists the
//! `runs` in which each channel's values lie, and `spool` keeps long lists out of memory. `timing`
//! then sorts the channels into `track`s, which share their times: those of a `waveform`, or those
//! of a time channel. A track reads each wanted `channel` through `input`, and applies its `scale`.
//! `source` merges the tracks.

mod channel;
mod input;
mod layout;
mod metadata;
mod properties;
mod runs;
mod scale;
mod source;
mod spool;
mod survey;
mod timing;
mod track;
mod types;
mod waveform;

use crate::formats::SeekableFile;
use crate::model::{InputError, Source};
use crate::parse::InputOptions;

pub(super) fn open(
    file: SeekableFile,
    options: &InputOptions,
) -> Result<Box<dyn Source>, InputError> {
    Ok(Box::new(source::TdmsSource::new(file, options)?))
}
