//! Event blocks: markers, triggers, and the times at which recording stopped and went on.

use super::super::file::{Chain, over_limit};
use super::super::layout::{EventKind, FileEvent, Layout, MAX_EVENTS};
use super::{Block, Parser};
use crate::model::InputError;

// The types of event.
const RECORDING: u64 = 0;
const RECORDING_INTERRUPT: u64 = 1;
const ACQUISITION_INTERRUPT: u64 = 2;
const MARKER: u64 = 6;

// The places that an event can have in a range.
const BEGINNING: u64 = 1;
const END: u64 = 2;

/// An event block, before the two ends of each range are paired.
struct Entry {
    address: u64,
    event_type: u64,
    range_type: u64,
    /// For the end of a range, the address of its beginning.
    beginning: u64,
    event: FileEvent,
}

pub(super) fn is_interruption(event: &Block) -> bool {
    matches!(
        event.integer(0, 1),
        RECORDING_INTERRUPT | ACQUISITION_INTERRUPT
    )
}

impl Parser<'_> {
    pub(super) fn add_events(&mut self, first: u64, layout: &mut Layout) -> Result<(), InputError> {
        let entries = self.entries(first)?;
        let addresses: foldhash::HashSet<u64> = entries.iter().map(|entry| entry.address).collect();
        let ends: foldhash::HashMap<u64, Option<f64>> = (entries.iter())
            .filter(|entry| entry.range_type == END)
            .map(|entry| (entry.beginning, entry.event.seconds))
            .collect();
        let mut recording_starts: Vec<f64> = (entries.iter())
            .filter(|entry| entry.event_type == RECORDING && entry.range_type == BEGINNING)
            .filter_map(|entry| entry.event.seconds)
            .collect();
        recording_starts.sort_by(f64::total_cmp);

        for mut entry in entries {
            entry.event.kind = match (entry.event_type, entry.range_type) {
                // Nothing is recorded between the end of one period and the start of the next.
                (RECORDING, END) => {
                    let end = entry.event.seconds.unwrap_or(f64::INFINITY);
                    let next = recording_starts.partition_point(|&start| start < end);
                    match recording_starts.get(next) {
                        Some(&start) if start > end => EventKind::Pause { until: Some(start) },
                        _ => continue,
                    }
                }
                (RECORDING, _) => continue,
                _ if entry.event.kind != EventKind::Interruption => entry.event.kind,
                (_, BEGINNING) => EventKind::Pause {
                    until: ends.get(&entry.address).copied().flatten(),
                },
                (_, END) if addresses.contains(&entry.beginning) => continue,
                _ => EventKind::Interruption,
            };
            layout.add_event(entry.event)?;
        }
        Ok(())
    }

    fn entries(&mut self, mut address: u64) -> Result<Vec<Entry>, InputError> {
        let mut entries = Vec::new();
        let mut chain = Chain::default();
        while chain.continues_at(address)? {
            if entries.len() == MAX_EVENTS {
                return Err(over_limit(format!("it has more than {MAX_EVENTS} events")));
            }
            let block = self.block(address, "EV", 32)?;
            let event_type = block.integer(0, 1);
            let seconds = block.integer(16, 8) as i64 as f64 * f64::from_bits(block.integer(24, 8));
            let scope = block
                .links
                .iter()
                .skip(5)
                .take(block.integer(8, 4) as usize);
            let event = FileEvent {
                kind: match event_type {
                    _ if is_interruption(&block) => EventKind::Interruption,
                    MARKER.. => EventKind::Marker,
                    _ => EventKind::Trigger,
                },
                name: self.text(block.link(3))?,
                seconds: (block.integer(1, 1) == 1).then_some(seconds),
                scope: scope.copied().collect(),
            };
            entries.push(Entry {
                address,
                event_type,
                range_type: block.integer(2, 1),
                beginning: block.link(2),
                event,
            });
            address = block.link(0);
        }
        Ok(entries)
    }
}
