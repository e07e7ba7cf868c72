#![allow(unused_imports)]
use crate::formats::SeekableFile;
use crate::model::{Decoder, InputError, Source};
use crate::parse::InputOptions;
pub(super) fn decoder(_: &InputOptions) -> Result<Box<dyn Decoder>, InputError> {
    Err(InputError::new("placeholder", ""))
}
pub(super) fn starts_tlog(_: &[u8]) -> bool {
    false
}
pub(crate) fn dialect_includes(_: &[u8]) -> Vec<String> { Vec::new() }
