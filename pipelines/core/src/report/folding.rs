//! Folds the elements of an array into one line of `inspect`, such as `ranges[0..719]`.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;
use invigil_ingest::{SignalSummary, Summary};
use invigil_monitors::quote_name;

/// A signal, or the elements of an array.
pub(super) struct Line {
    pub name: String,
    pub summary: SignalSummary,
    /// The most samples that one element has.
    pub samples: u64,
}

impl Line {
    pub fn of((name, summary): &(String, SignalSummary)) -> Line {
        Line {
            name: quote_name(name),
            summary: summary.clone(),
            samples: summary.samples,
        }
    }
}

/// Splits a name into its indices and the texts around them. An index in an event's name is part of
/// a text, since the instances of a topic are no array.
fn split<'a>(name: &'a str, events: &HashSet<&str>) -> (Vec<&'a str>, Vec<u32>) {
    let (mut texts, mut indices, mut start) = (Vec::new(), Vec::new(), 0);
    for (open, _) in name.match_indices('[') {
        let Some((digits, _)) = name[open + 1..].split_once(']') else {
            break;
        };
        let end = open + digits.len() + 2;
        if let Ok(index) = digits.parse()
            && !events.contains(&name[..end])
        {
            texts.push(&name[start..open]);
            indices.push(index);
            start = end;
        }
    }
    texts.push(&name[start..]);
    (texts, indices)
}

/// Returns the name of some elements together, or `None` if there are holes between their indices.
fn folded_name(texts: &[&str], indices: &[BTreeSet<u32>]) -> Option<String> {
    let mut name = texts[0].to_owned();
    for (used, text) in indices.iter().zip(&texts[1..]) {
        let (first, last) = (used.first()?, used.last()?);
        match used.len() - 1 {
            0 => name += &format!("[{first}]{text}"),
            steps if steps == (last - first) as usize => {
                name += &format!("[{first}..{last}]{text}")
            }
            _ => return None,
        }
    }
    Some(name)
}

/// The signals whose names differ only in their indices.
#[derive(Default)]
struct Array<'a> {
    elements: Vec<&'a (String, SignalSummary)>,
    /// The values that each of those indices takes.
    indices: Vec<BTreeSet<u32>>,
}

/// Returns the signals' lines, in the order of their first elements. `events` are all the log's.
pub(super) fn folded(summary: &Summary, events: &HashSet<&str>) -> Vec<Line> {
    let mut arrays: IndexMap<Vec<&str>, Array> = IndexMap::new();
    for signal in &summary.signals {
        let (texts, indices) = split(&signal.0, events);
        let array = arrays.entry(texts).or_default();
        array.elements.push(signal);
        array.indices.resize_with(indices.len(), BTreeSet::new);
        for (used, index) in array.indices.iter_mut().zip(indices) {
            used.insert(index);
        }
    }

    let mut lines = Vec::new();
    for (texts, Array { elements, indices }) in arrays {
        let Some(name) = folded_name(&texts, &indices).filter(|_| elements.len() > 1) else {
            lines.extend(elements.into_iter().map(Line::of));
            continue;
        };
        let mut line = Line::of(elements[0]);
        let needs_quotes = line.name != elements[0].0;
        line.name = if needs_quotes {
            quote_name(&name)
        } else {
            name
        };
        for (_, element) in &elements[1..] {
            line.summary.merge(element);
            line.samples = line.samples.max(element.samples);
        }
        lines.push(line);
    }
    lines
}
