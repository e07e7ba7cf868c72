//! Cuts an input into pieces. Threads decode them in any order, and the reading thread takes them
//! in the order of the input.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::speculation::{DecoderTemplate, Speculation, SpeculativeDecoder};
use crate::model::Batch;

const PIECE_BYTES: usize = 128 << 10;
const PIECES_FOR_A_THREAD: usize = 4;
/// How long a thread spins for its turn to read. Copying a piece from the system's cache takes less
/// than this, and less than it takes to sleep and be woken.
const BRIEF_WAIT: Duration = Duration::from_micros(50);
const PANICKED: &str = "another thread that reads this log has panicked";

/// A stretch of the input, with its records if a thread has decoded them.
#[derive(Default)]
pub(super) struct Piece {
    /// The buffer. Its first `length` bytes are the piece, which ends with a line break unless it
    /// has none or is the last.
    pub bytes: Vec<u8>,
    pub length: usize,
    /// The end of the input or the error that follows, if this is the last piece.
    pub end: Option<io::Result<()>>,
    /// The conditions on which `batch` holds the piece's records.
    pub speculation: Option<Speculation>,
    pub batch: Batch,
}

/// The input and its queue of pieces, which all threads share.
pub(super) struct Pieces {
    reader: Mutex<PieceReader>,
    queue: Mutex<Queue>,
    changed: Condvar,
    threads: usize,
    /// Whether reading a piece takes longer than sleeping does, as it does with decompression.
    is_slow_to_read: bool,
    /// The size of a piece. It never shrinks, so a partial line that is carried over always fits.
    piece_bytes: AtomicUsize,
}

/// Reads the input, a piece at a time.
struct PieceReader {
    input: Box<dyn Read + Send>,
    /// The partial line that followed the last piece, and starts the next.
    carried: Vec<u8>,
    /// How many pieces have been read.
    count: u64,
    is_over: bool,
}

#[derive(Default)]
struct Queue {
    /// The pieces in the input's order. An entry is `None` while a thread works on it.
    pieces: VecDeque<Option<Piece>>,
    /// How many pieces have left the queue.
    taken: u64,
    /// Used pieces, whose buffers can serve again.
    spare: Vec<Piece>,
    template: Option<Arc<DecoderTemplate>>,
    /// Whether no more pieces are to be begun.
    is_closed: bool,
    has_lost_a_helper: bool,
    /// How many threads wait for a change.
    sleepers: usize,
}

/// Tells the other threads that a helper has ended, even if it panics.
struct HelperGuard<'a>(&'a Pieces);

impl Drop for HelperGuard<'_> {
    fn drop(&mut self) {
        let mut queue = self.0.lock();
        queue.has_lost_a_helper |= std::thread::panicking();
        self.0.wake(&queue);
    }
}

impl PieceReader {
    /// Reads the next piece into `piece`, and returns its number.
    fn fill(&mut self, piece: &mut Piece, piece_bytes: &AtomicUsize) -> u64 {
        piece.bytes.resize(piece_bytes.load(Ordering::Relaxed), 0);
        piece.bytes[..self.carried.len()].copy_from_slice(&self.carried);
        let mut filled = self.carried.len();
        piece.end = self.is_over.then_some(Ok(()));
        while filled < piece.bytes.len() && piece.end.is_none() {
            match self.input.read(&mut piece.bytes[filled..]) {
                Ok(0) => piece.end = Some(Ok(())),
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => piece.end = Some(Err(error)),
            }
        }
        self.is_over = piece.end.is_some();

        piece.length = match memchr::memrchr(b'\n', &piece.bytes[..filled]) {
            Some(last_break) if !self.is_over => last_break + 1,
            _ => filled,
        };
        piece.bytes[piece.length..filled].clone_into(&mut self.carried);
        self.count += 1;
        self.count - 1
    }
}

impl Pieces {
    pub fn new(input: Box<dyn Read + Send>, threads: usize, is_slow_to_read: bool) -> Pieces {
        let reader = Mutex::new(PieceReader {
            input,
            carried: Vec::new(),
            count: 0,
            is_over: false,
        });
        Pieces {
            reader,
            queue: Mutex::default(),
            changed: Condvar::new(),
            threads,
            is_slow_to_read,
            piece_bytes: (if is_slow_to_read {
                4 * PIECE_BYTES
            } else {
                PIECE_BYTES
            })
            .into(),
        }
    }

    /// Makes the pieces that are not cut yet at least this large.
    pub fn grow_to(&self, bytes: usize) {
        self.piece_bytes.fetch_max(bytes, Ordering::Relaxed);
    }

    /// Returns how many pieces the queue may hold. Larger pieces are fewer, down to one a thread.
    fn most_queued(&self) -> usize {
        let piece_bytes = self.piece_bytes.load(Ordering::Relaxed);
        self.threads * (PIECES_FOR_A_THREAD * PIECE_BYTES / piece_bytes).max(1)
    }

    /// Returns the next piece, which must exist, and works on later ones until it is ready.
    pub fn next(&self, spent: Piece, speculator: &mut SpeculativeDecoder) -> Piece {
        let mut queue = self.lock();
        queue.spare.push(spent);
        loop {
            if let Some(piece) = queue.pieces.pop_front_if(|piece| piece.is_some()).flatten() {
                queue.taken += 1;
                // A helper that is woken for each piece would spend its time on waking.
                if queue.pieces.len() <= self.most_queued() / 2 {
                    self.wake(&queue);
                }
                return piece;
            }
            assert!(!queue.has_lost_a_helper, "{PANICKED}");
            queue = self.work_or_sleep(queue, speculator);
        }
    }

    /// Works on pieces until the queue is closed. It is the body of a helper thread.
    pub fn help(&self) {
        let _guard = HelperGuard(self);
        let mut speculator = SpeculativeDecoder::default();
        let mut queue = self.lock();
        while !queue.is_closed {
            queue = self.work_or_sleep(queue, &mut speculator);
        }
    }

    /// Sets the decoder for the pieces that no thread has begun yet.
    pub fn offer(&self, template: DecoderTemplate) {
        self.lock().template = Some(Arc::new(template));
    }

    pub fn close(&self) {
        let mut queue = self.lock();
        queue.is_closed = true;
        self.wake(&queue);
    }

    /// Reads and decodes one more piece, or waits for a change if the queue is full or closed.
    fn work_or_sleep<'a>(
        &'a self,
        mut queue: MutexGuard<'a, Queue>,
        speculator: &mut SpeculativeDecoder,
    ) -> MutexGuard<'a, Queue> {
        if queue.is_closed || queue.pieces.len() >= self.most_queued() {
            queue.sleepers += 1;
            queue = self.changed.wait(queue).expect(PANICKED);
            queue.sleepers -= 1;
            return queue;
        }

        queue.pieces.push_back(None);
        let mut piece = queue.spare.pop().unwrap_or_default();
        let template = queue.template.clone();
        drop(queue);

        let number = self.reader().fill(&mut piece, &self.piece_bytes);
        piece.speculation = match template {
            Some(template) if piece.end.is_none() => {
                speculator.speculation(template, &piece.bytes[..piece.length], &mut piece.batch)
            }
            _ => None,
        };

        let mut queue = self.lock();
        queue.is_closed |= piece.end.is_some();
        let index = (number - queue.taken) as usize;
        queue.pieces[index] = Some(piece);
        self.wake(&queue);
        queue
    }

    /// Locks the input, and spins briefly before it sleeps.
    fn reader(&self) -> MutexGuard<'_, PieceReader> {
        let began = Instant::now();
        while began.elapsed() < BRIEF_WAIT && !self.is_slow_to_read {
            if let Ok(reader) = self.reader.try_lock() {
                return reader;
            }
            std::hint::spin_loop();
        }
        self.reader.lock().expect(PANICKED)
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect(PANICKED)
    }

    /// Wakes the threads that wait, if there are any. Waking nobody would still be a system call.
    fn wake(&self, queue: &Queue) {
        if queue.sleepers > 0 {
            self.changed.notify_all();
        }
    }
}
