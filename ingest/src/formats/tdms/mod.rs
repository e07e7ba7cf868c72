#![allow(unused_imports)]
use crate::formats::SeekableFile;
use crate::model::{Decoder, InputError, Source};
use crate::parse::InputOptions;
pub(super) fn open(_: SeekableFile, _: &InputOptions) -> Result<Box<dyn Source>, InputError> {
    Err(InputError::new("placeholder", ""))
}
