#![allow(unused_imports)]
use crate::formats::SeekableFile;
use crate::model::{Decoder, InputError, Source};
use crate::parse::InputOptions;
pub(super) fn binary_decoder(_: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    Err(InputError::new("placeholder", ""))
}
pub(super) fn text_decoder(_: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    Err(InputError::new("placeholder", ""))
}
pub(super) fn starts_text(_: &[u8], _: bool) -> Option<bool> {
    Some(false)
}
