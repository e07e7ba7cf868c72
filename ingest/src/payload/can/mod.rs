//! CAN frames, whatever log carries them.
#![allow(dead_code)]

use crate::model::{Batch, Catalog, InputError, Time};
use crate::parse::InputOptions;

/// A data frame or a remote frame.
pub(crate) struct Frame<'a> {
    /// The bus as the log names it, such as `1` or `can0`.
    pub bus: &'a str,
    /// The identifier, without any flag.
    pub id: u32,
    pub is_extended: bool,
    pub is_remote: bool,
    pub is_fd: bool,
    /// Whether the logger sent it.
    pub is_sent: bool,
    pub data: &'a [u8],
}

/// What a controller reports of its bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BusState {
    Active,
    Warning,
    Passive,
    Off,
}

/// Turns frames into records. Each method appends its rows to `batch` at the given time, in the
/// order of the calls, and each row has one event.
pub(crate) struct FrameDecoder;

impl FrameDecoder {
    /// Reads the DBC files among the options.
    pub fn new(_options: &InputOptions) -> Result<FrameDecoder, InputError> {
        Ok(FrameDecoder)
    }
    pub fn frame(
        &mut self,
        time: Time,
        _frame: &Frame,
        _catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        batch.push_row(time);
        Ok(())
    }
    /// `kind` is a lower-case word such as `stuff`, `crc` or `ack`, or is empty if the log has none.
    pub fn error_frame(
        &mut self,
        time: Time,
        _bus: &str,
        _kind: &str,
        _catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        batch.push_row(time);
        Ok(())
    }
    pub fn bus_state(
        &mut self,
        time: Time,
        _bus: &str,
        _state: BusState,
        _catalog: &mut Catalog,
        batch: &mut Batch,
    ) -> Result<(), InputError> {
        batch.push_row(time);
        Ok(())
    }
    /// Drops the messages that were being put together, since frames were lost. The caller reports the loss.
    pub fn lose_frames(&mut self) {}
    /// Adds the notes and doubts that are due at the end of the log.
    pub fn finish(&mut self, _catalog: &mut Catalog, _batch: &mut Batch) {}
}
