#![allow(unused_imports)]
use crate::formats::SeekableFile;
use crate::model::{Decoder, InputError, Source};
use crate::parse::InputOptions;
pub(super) fn asc_decoder(_: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    Err(InputError::new("placeholder", ""))
}
pub(super) fn blf_decoder(_: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    Err(InputError::new("placeholder", ""))
}
pub(super) fn candump_decoder(_: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    Err(InputError::new("placeholder", ""))
}
pub(super) fn trc_decoder(_: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    Err(InputError::new("placeholder", ""))
}
pub(super) fn starts_asc(_: &[u8], _: bool) -> Option<bool> {
    Some(false)
}
pub(super) fn starts_candump(_: &[u8], _: bool) -> Option<bool> {
    Some(false)
}
pub(super) fn starts_trc(_: &[u8], _: bool) -> Option<bool> {
    Some(false)
}
