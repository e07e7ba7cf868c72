//! A sheet as a source. A thread of its own parses the sheet, since calamine's reader borrows the
//! workbook, and hands over the lines in pieces.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use super::choice::Chosen;
use super::render::Renderer;
use super::rows::{Row, RowReader};
use super::{Workbook, damaged, in_sheet};
use crate::model::{Batch, Catalog, Decoder, InputError, Source};
use crate::parse::clock::ClockValidator;
use crate::parse::{Format, InputOptions};

const PIECE_BYTES: usize = 64 << 10;
const PIECES_AHEAD: usize = 4;
/// How many times as large as the file a sheet's lines may be, beyond [`FREE_BYTES`]. A few bytes
/// can stand for a long shared text, or for thousands of empty cells.
const MAX_EXPANSION: u64 = 1000;
const FREE_BYTES: u64 = 64 << 20;

/// Whole lines of the sheet.
struct Piece {
    text: Vec<u8>,
    /// The last piece has the notes on the sheet, or else the reason why it ends early.
    ending: Option<Result<Vec<InputError>, InputError>>,
}

pub(super) struct SheetSource {
    name: String,
    sheet: String,
    note: Option<InputError>,
    pieces: Receiver<Piece>,
    decoder: Box<dyn Decoder>,
    /// The lines that the decoder has yet to use.
    pending: Vec<u8>,
    clock_watch: ClockValidator,
}

/// The thread's side.
struct LineWriter {
    renderer: Renderer,
    pieces: SyncSender<Piece>,
    text: Vec<u8>,
    bytes_left: u64,
}

impl SheetSource {
    pub fn start(
        name: String,
        mut workbook: Workbook,
        chosen: Chosen,
        file_length: u64,
        options: &InputOptions,
    ) -> Result<SheetSource, InputError> {
        let (sender, pieces) = sync_channel(PIECES_AHEAD);
        let mut writer = LineWriter {
            renderer: chosen.renderer,
            pieces: sender,
            text: Vec::new(),
            bytes_left: file_length
                .saturating_mul(MAX_EXPANSION)
                .saturating_add(FREE_BYTES),
        };
        let sheet = chosen.sheet.clone();
        let write = move || {
            let outcome = writer.write_sheet(&mut workbook, &sheet);
            let ending = Some(outcome.map(|()| writer.renderer.notes()));
            let text = writer.text;
            // Nobody listens if the source has been dropped.
            _ = writer.pieces.send(Piece { text, ending });
        };
        (thread::Builder::new().name("sheet".to_owned()).spawn(write))
            .map_err(|error| InputError::new(format!("cannot start a thread: {error}"), ""))?;
        Ok(SheetSource {
            name,
            sheet: chosen.sheet,
            note: chosen.note,
            pieces,
            decoder: Format::Csv.decoder(options).expect("CSV is a stream"),
            pending: Vec::new(),
            clock_watch: ClockValidator::default(),
        })
    }

    fn decode(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        // Doubling keeps the rescans linear while the decoder looks ahead.
        let enough = 2 * self.pending.len();
        let mut ending = None;
        while ending.is_none() && self.pending.len() <= enough {
            let piece = self
                .pieces
                .recv()
                .map_err(|_| damaged(&"its cells cannot be read"))?;
            self.pending.extend(piece.text);
            ending = piece.ending;
        }
        let used = self
            .decoder
            .decode(&self.pending, ending.is_some(), catalog, batch)?;
        self.pending.drain(..used);
        let Some(ending) = ending else {
            return Ok(true);
        };
        batch.notes.extend(ending?);
        Ok(false)
    }
}

impl Source for SheetSource {
    fn read(&mut self, catalog: &mut Catalog, batch: &mut Batch) -> Result<bool, InputError> {
        batch.clear();
        let result = self.decode(catalog, batch);
        self.clock_watch.watch(batch, result != Ok(true));
        // A note that only locates a record has the time as its whole message.
        let notes = batch
            .notes
            .iter_mut()
            .filter(|note| note.located_time().is_none());
        for problem in batch.losses.iter_mut().chain(notes) {
            *problem = in_sheet(std::mem::take(problem), &self.sheet);
        }
        batch.notes.splice(..0, self.note.take());
        for problem in batch.losses.iter_mut().chain(&mut batch.notes) {
            problem.input.clone_from(&self.name);
        }
        result.map_err(|problem| in_sheet(problem, &self.sheet).in_input(&self.name))
    }

    fn uses_other_cores(&self) -> bool {
        true
    }
}

impl LineWriter {
    /// Sends all but the last of the sheet's lines. It stops early if the source has been dropped.
    fn write_sheet(&mut self, workbook: &mut Workbook, sheet: &str) -> Result<(), InputError> {
        let mut reader = RowReader::new(workbook, sheet)?;
        let mut row = Row::default();
        while reader.read(&mut row)? {
            let mut is_written = false;
            while !is_written {
                is_written = self.renderer.write_line(&row, &mut self.text);
                if self.text.len() >= PIECE_BYTES && !self.send()? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Hands over the lines so far, and returns true if they were taken.
    fn send(&mut self) -> Result<bool, InputError> {
        let left = self.bytes_left.checked_sub(self.text.len() as u64);
        self.bytes_left = left.ok_or_else(|| {
            InputError::new(
                format!("the cells take over {MAX_EXPANSION} times the size of the file"),
                "if it is real, save the sheet as CSV",
            )
        })?;
        let room = Vec::with_capacity(2 * PIECE_BYTES);
        let piece = Piece {
            text: std::mem::replace(&mut self.text, room),
            ending: None,
        };
        Ok(self.pieces.send(piece).is_ok())
    }
}
