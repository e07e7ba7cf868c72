//! Excel workbooks. One sheet is written out as exact CSV, so a table in it is read by the same code
//! as any other.
//!
//! `archive` checks the ZIP file, and calamine then gives the cells, which `rows` gathers. `choice`
//! picks the sheet. `outline` looks at a sheet's first rows to find its table, and `merged` names
//! the columns under merged cells. `render` turns a row into a line, with `dates` for the numbers
//! that stand for times, and `source` feeds the lines to the CSV decoder.

mod archive;
mod choice;
mod dates;
mod merged;
mod outline;
mod percentages;
mod render;
mod rows;
mod source;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use calamine::{Reader, Xlsx, XlsxError};

use crate::formats::{ProgressCallback, SeekableFile};
use crate::model::{InputError, Source};
use crate::parse::InputOptions;

type Workbook = Xlsx<BufReader<CountedFile>>;

pub(super) fn open(
    input: SeekableFile,
    options: &InputOptions,
) -> Result<Box<dyn Source>, InputError> {
    let mut file = input.file;
    let length = archive::verify(&file)?;
    file.rewind().map_err(|error| damaged(&error))?;
    let counted = CountedFile {
        file,
        on_progress: input.on_progress,
        unreported: length,
    };
    let mut workbook = Xlsx::new(BufReader::new(counted)).map_err(unreadable)?;
    let chosen = choice::choose(&mut workbook, options)?;
    let source = source::SheetSource::start(input.name, workbook, chosen, length, options)?;
    Ok(Box::new(source))
}

fn damaged(cause: &dyn std::fmt::Display) -> InputError {
    InputError::new(
        format!("the workbook is damaged: {cause}"),
        "restore it, or let a spreadsheet program repair it",
    )
}

fn unreadable(error: XlsxError) -> InputError {
    damaged(&error)
}

/// Names the sheet in a problem. A sheet has no lines, so a line number becomes a row's.
fn in_sheet(mut problem: InputError, sheet: &str) -> InputError {
    let place = match problem.line.take() {
        Some(row) => format!("row {row} of the sheet `{sheet}`"),
        None => format!("the sheet `{sheet}`"),
    };
    problem.message = match problem.message.strip_prefix("this line") {
        Some(rest) => format!("{place}{rest}"),
        None => format!("in {place}, {}", problem.message),
    };
    problem
}

/// A file that reports how much of it is read, up to its length. Some parts are read twice.
struct CountedFile {
    file: File,
    on_progress: Option<ProgressCallback>,
    unreported: u64,
}

impl Read for CountedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        if let Some(on_progress) = &self.on_progress {
            let reported = self.unreported.min(count as u64);
            self.unreported -= reported;
            on_progress(reported);
        }
        Ok(count)
    }
}

impl Seek for CountedFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}
