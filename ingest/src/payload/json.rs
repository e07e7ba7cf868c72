//! Reads a JSON message with the parser of JSON Lines.

use super::field_tree::{LISTED_ELEMENTS, ROOT, Visitor};
use crate::model::Catalog;
use crate::parse::json::line;
use crate::parse::json::line::{Leaf, LineParser, SyntaxError};
use crate::parse::json::paths::Paths;

/// The reader of one topic's JSON messages, which learns their keys as it goes.
#[derive(Default)]
pub(crate) struct JsonReader {
    paths: Box<Paths>,
    /// The values of the current message.
    leaves: Vec<Leaf>,
    /// The index of the last element that is read of any array, once a message has come.
    last_element: Option<usize>,
}

fn last_element_to_read(catalog: &Catalog) -> usize {
    match catalog.last_wanted_element() {
        usize::MAX => LISTED_ELEMENTS,
        last => last.max(line::LISTED_ELEMENTS),
    }
}

impl JsonReader {
    /// Shows the message's fields to the visitor, or returns `None` if it is not one JSON object.
    pub fn read(&mut self, message: &[u8], visitor: &mut Visitor) -> Option<()> {
        let one_line: Vec<u8>;
        let bytes = if memchr::memchr(b'\n', message).is_some() {
            one_line = message
                .iter()
                .map(|&byte| if byte == b'\n' { b' ' } else { byte })
                .collect();
            &one_line
        } else {
            message
        };
        let last_element = *self.last_element.get_or_insert_with(|| {
            self.paths.listed = visitor.catalog.listed_fields();
            last_element_to_read(visitor.catalog)
        });
        let mut parser = LineParser {
            bytes,
            paths: &mut self.paths,
            leaves: &mut self.leaves,
            last_element,
        };
        match parser.line() {
            Ok(Some(_end)) => {}
            Ok(None) | Err(SyntaxError::Syntax { .. }) => return None,
            Err(SyntaxError::Limit(error)) => {
                visitor.message_values.refusal = Some(*error);
                return None;
            }
        }

        // The paths are a tree already, so each is a field of the root.
        for leaf in &self.leaves {
            let place = visitor.member(ROOT, leaf.path as usize, self.paths.name(leaf.path));
            visitor.value(place, || leaf.value(bytes));
            self.paths.note_value(leaf.path);
        }
        let markers = match self.paths.markers(
            self.leaves.iter().map(|leaf| leaf.path),
            Some(visitor.tree.event),
            visitor.catalog,
        ) {
            Ok(markers) => markers,
            Err(error) => {
                visitor.message_values.refusal = Some(error);
                return None;
            }
        };
        for (path, value) in markers {
            let place = visitor.member(ROOT, path as usize, self.paths.name(path));
            visitor.value(place, || value);
        }
        Some(())
    }
}
