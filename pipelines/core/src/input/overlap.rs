//! Reads a source on this thread while another thread takes its batches, for the formats whose
//! decoding cannot be shared among cores.
//!
//! The other thread has a copy of the catalog. When a batch changes the catalog, that thread ends,
//! and batches are taken here until the catalog has settled again. So each batch comes with the
//! same catalog as it would without threads.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use invigil_ingest::{Batch, Catalog, InputError, Source};

/// A shorter job would lose more by a second thread than it gains.
const BRIEF_JOB: Duration = Duration::from_millis(40);
/// The catalog has settled once this many batches have left it as it was.
const SETTLING_BATCHES: usize = 4;
/// Waking a thread is costly, so batches are handed over in groups of about this many samples.
const GROUP_SAMPLES: usize = 1 << 16;
const MAX_GROUP_BATCHES: usize = 16;
/// The other thread gets as much stack as a main thread usually has.
const STACK_BYTES: usize = 8 << 20;

/// What [`Source::read`] returns.
type HasMore = Result<bool, InputError>;

/// Does what [`invigil_ingest::read_to_end`] does, on two threads where that helps.
pub(super) fn read_to_end(
    source: &mut dyn Source,
    catalog: &mut Catalog,
    mut take: impl FnMut(&Batch, &Catalog) -> Result<(), InputError> + Send,
) -> Result<(), InputError> {
    let mut batch = Batch::default();
    let began = Instant::now();
    let mut settled_batches = 0;
    let mut settled_samples = 0;
    loop {
        let revision = catalog.revision();
        // Enough samples must have come to pay for copying the catalog.
        let has_settled =
            settled_batches >= SETTLING_BATCHES && settled_samples as u64 >= catalog.names_seen();
        let would_help = !source.uses_other_cores() && began.elapsed() >= BRIEF_JOB;
        let has_more = if has_settled && would_help {
            read_while_settled(source, catalog, &mut batch, &mut take)?
        } else {
            source.read(catalog, &mut batch)
        };

        if catalog.revision() == revision {
            settled_batches += 1;
            settled_samples += batch.samples();
        } else {
            settled_batches = 0;
            settled_samples = 0;
        }
        take(&batch, catalog)?;
        if !has_more? {
            return Ok(());
        }
    }
}

/// Has another thread take batches, until one changes the catalog or is the last. That one is left
/// in `batch`. The outer error is that of `take`.
fn read_while_settled(
    source: &mut dyn Source,
    catalog: &mut Catalog,
    batch: &mut Batch,
    take: &mut (impl FnMut(&Batch, &Catalog) -> Result<(), InputError> + Send),
) -> Result<HasMore, InputError> {
    let copy = catalog.clone();
    let (send_full, full) = mpsc::sync_channel::<Vec<Batch>>(1);
    let (send_spent, spent) = mpsc::channel();
    let take_all = move || {
        for group in full {
            let is_alone = group.len() == 1;
            for batch in group {
                take(&batch, &copy)?;
                // A sorted log gives a large batch among many empty ones. If it were used again,
                // each of those would in time hold as much memory.
                if is_alone || batch.samples() <= GROUP_SAMPLES {
                    let _ = send_spent.send(batch);
                }
            }
        }
        Ok(())
    };

    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        let Ok(taker) = builder.spawn_scoped(scope, take_all) else {
            return Ok(source.read(catalog, batch));
        };
        let revision = catalog.revision();
        let mut group = Vec::new();
        let mut samples = 0;
        let has_more = loop {
            let has_more = source.read(catalog, batch);
            if has_more != Ok(true) || catalog.revision() != revision {
                break has_more;
            }
            samples += batch.samples();
            let mut next: Batch = spent.try_recv().unwrap_or_default();
            next.is_order_open = batch.is_order_open;
            group.push(std::mem::replace(batch, next));
            if samples >= GROUP_SAMPLES || group.len() == MAX_GROUP_BATCHES {
                samples = 0;
                if send_full.send(std::mem::take(&mut group)).is_err() {
                    break has_more;
                }
            }
        };

        // Sending fails only after an error of `take`, which the thread returns.
        let _ = send_full.send(group);
        drop(send_full);
        match taker.join() {
            Ok(taken) => taken.map(|()| has_more),
            Err(panic) => std::panic::resume_unwind(panic),
        }
    })
}
