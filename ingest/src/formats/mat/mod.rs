//! MAT files of versions 4 and 5: MATLAB's variables, and the results of Modelica tools.
//!
//! `version4` and `version5` list a file's `variable`s without reading the large ones. A `plan`
//! then says which numbers are which signal, and at what times. `modelica` makes that for a
//! simulation's result, and `workspace` for any other file. `source` carries it out, with a `table`
//! for each set of signals that share their times. All bytes are read through a `cursor`.

mod cursor;
mod modelica;
mod plan;
mod source;
mod table;
mod variable;
mod version4;
mod version5;
mod workspace;

use cursor::Storage;
use source::MatSource;

use crate::formats::SeekableFile;
use crate::model::{InputError, Source};
use crate::parse::InputOptions;

/// What a user can do about any file that is not read.
const SAVE_AS_VERSION_7: &str = "load it, and save it again with `save -v7`";

pub(super) fn open(
    input: SeekableFile,
    options: &InputOptions,
) -> Result<Box<dyn Source>, InputError> {
    let storage = Storage::of_file(input.file)?;
    let mut start = Vec::new();
    (storage.cursor(0..storage.size)).read_up_to(version5::HEADER_BYTES, &mut start)?;

    let plan = if let Some(is_big_endian) = version5::byte_order(&start)? {
        workspace::plan(version5::list(&storage, is_big_endian)?, options)?
    } else if version4::starts_with_matrix(&start)? {
        let matrices = version4::Matrices::read(&storage)?;
        match modelica::plan(&storage, &matrices, options)? {
            Some(plan) => plan,
            None => workspace::plan(matrices.list(&storage)?, options)?,
        }
    } else {
        return Err(not_a_mat_file(&start));
    };
    let source = MatSource::new(input.name, storage, plan, options, input.on_progress);
    Ok(Box::new(source))
}

/// Returns true if the first eight bytes are those of version 5 or later, or of a Modelica tool's
/// result. Other files of version 4 can only be known by their name.
pub(super) fn starts_mat(start: &[u8]) -> bool {
    // A result starts with `Aclass`, a matrix of text that has a byte for each letter and four rows.
    const STARTS: [&[u8]; 3] = [b"MATLAB 5", b"MATLAB 7", &[51, 0, 0, 0, 4, 0, 0, 0]];
    STARTS.iter().any(|known| start.starts_with(known))
}

fn not_a_mat_file(start: &[u8]) -> InputError {
    let what = if start.starts_with(b"\x89HDF") {
        "this is an HDF5 file, and no MAT file"
    } else if start.starts_with(b"# Created by Octave") || start.starts_with(b"Octave-1-") {
        "this is in one of Octave's own formats, and no MAT file"
    } else {
        return InputError::new(
            "this is not a MAT file of version 4 or 5",
            "check its name, or --input-format; if `save -ascii` wrote it, save it with `-v7`",
        );
    };
    InputError::new(what, SAVE_AS_VERSION_7)
}
