//! Notices text that a check would match but for its letter case or its padding. `mode != "FAULT"` holds for `Fault`.

use invigil_ingest::{Batch, Catalog, Problem, Value, Values};
use invigil_monitors::{Rules, quote_text};

const REMEDY: &str = "text is compared exactly, so spell it as the log does";
const MOST_NOTED: usize = 20;

/// They wait among the run's notes, once each, until [`take_warnings`].
pub(crate) fn note(rules: &Rules, batch: &Batch, catalog: &Catalog, notes: &mut Vec<Problem>) {
    for (&signal, known) in rules.compared_texts() {
        let Values::Mixed(values) = &batch.column(signal).values else { continue };
        let mut seen = Vec::new();
        for run in values.chunk_by(|value, next| value == next) {
            let Value::Text(text) = &run[0] else { continue };
            let bare = text.trim_matches(|symbol: char| symbol == '\0' || symbol.is_whitespace());
            let Some(near) = known.iter().find(|near| near.eq_ignore_ascii_case(bare)) else { continue };
            if near == text || known.contains(text.as_str()) || seen.contains(&text) {
                continue;
            } else if notes.iter().filter(|note| note.remedy == REMEDY).count() >= MOST_NOTED {
                return;
            }
            let message = format!("`{}` is at times {}, which is not {}", catalog.signal_name(signal), run[0], quote_text(near));
            let note = Problem::new(message, REMEDY);
            notes.extend((!notes.contains(&note)).then_some(note));
            seen.push(text);
        }
    }
}

/// In an order that does not depend on where batches were cut.
pub(crate) fn take_warnings(notes: &mut Vec<Problem>) -> Vec<String> {
    let mut warnings: Vec<_> =
        notes.extract_if(.., |note| note.remedy == REMEDY).map(|note| format!("{}; {REMEDY}", note.message)).collect();
    warnings.sort_unstable();
    warnings
}
