//! Logs of a CAN bus: Vector's `asc` and `blf`, Linux's `candump`, and PEAK's `trc`.
//!
//! Each reader turns its lines or objects into the entries of a `recording`, which has them decoded
//! and puts the records in time order. The three text formats share the loop in `lines`, and split
//! a line with `words`. `error_codes` names the errors that controllers report.

mod asc;
mod blf;
mod candump;
mod error_codes;
mod lines;
mod recording;
mod trc;
mod words;

pub(super) use asc::starts_asc;
pub(super) use candump::starts_candump;
use lines::LineDecoder;
pub(super) use trc::starts_trc;

use crate::model::{Decoder, InputError};
use crate::parse::InputOptions;

const MAX_STANDARD_ID: u32 = 0x7ff;
const MAX_EXTENDED_ID: u32 = 0x1fff_ffff;
const MAX_CLASSIC_BYTES: usize = 8;
const MAX_FD_BYTES: usize = 64;

/// Returns the number of bytes that a data length code stands for in a CAN FD frame.
fn fd_length(code: usize) -> Option<usize> {
    const LENGTHS: [usize; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 20, 24, 32, 48, 64];
    LENGTHS.get(code).copied()
}

pub(super) fn asc_decoder(options: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    Ok(Box::new(LineDecoder::new(asc::Asc::default(), options)?))
}

pub(super) fn blf_decoder(options: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    Ok(Box::new(blf::BlfDecoder::new(options)?))
}

pub(super) fn candump_decoder(options: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    let grammar = candump::Candump::new(options);
    Ok(Box::new(LineDecoder::new(grammar, options)?))
}

pub(super) fn trc_decoder(options: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    Ok(Box::new(LineDecoder::new(trc::Trc::default(), options)?))
}
