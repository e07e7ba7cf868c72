//! Reads a user's dialect from the XML that MAVLink's generators take.

use std::borrow::Cow;

use encoding_rs::{UTF_8, WINDOWS_1252};
use foldhash::{HashMap, HashSet};
use roxmltree::{Document, Node};

use super::builtin;
use super::dialect::Labels;
use super::message::{Field, MAX_PAYLOAD_BYTES, Message};
use crate::model::InputError;
use crate::model::error::excerpt;
use crate::parse::SideFile;

/// An id has 24 bits.
const MAX_ID: u32 = (1 << 24) - 1;
const MAX_NAME_BYTES: usize = 255;
const MAX_FILE_BYTES: usize = 16 << 20;

/// What the user's files define between them.
#[derive(Default)]
pub(super) struct Definitions {
    pub messages: HashMap<u32, Message>,
    /// The id of each message, by its name.
    pub ids: HashMap<String, u32>,
    pub labels: HashMap<String, Labels>,
    /// The enumerations that are masks of bits.
    pub masks: HashSet<String>,
}

/// Returns the files that a dialect includes, as it names them. A file that cannot be read includes
/// none, and is refused when it is used.
pub(crate) fn dialect_includes(xml: &[u8]) -> Vec<String> {
    if xml.len() > MAX_FILE_BYTES {
        return Vec::new();
    }
    let text = decode(xml);
    let Ok(document) = Document::parse(&text) else {
        return Vec::new();
    };
    let includes = children(document.root_element(), "include");
    includes.map(|node| included(node).to_owned()).collect()
}

pub(super) fn read(files: &[&SideFile]) -> Result<Definitions, InputError> {
    let mut definitions = Definitions::default();
    for file in files {
        if file.bytes.len() > MAX_FILE_BYTES {
            let message = format!("the dialect is larger than {} MiB", MAX_FILE_BYTES >> 20);
            return Err(file.error_at(1, &message, "check that --dialect names the right file"));
        }
        let text = decode(&file.bytes);
        let document = Document::parse(&text).map_err(|error| {
            let message = format!("the XML is malformed: {error}");
            file.error_at(error.pos().row as usize, &message, "correct it")
        })?;
        FileReader { file }.read(document.root_element(), files, &mut definitions)?;
    }
    Ok(definitions)
}

/// Decodes a file by its byte order mark, else as UTF-8, else as Latin-1.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    match UTF_8.decode(bytes) {
        (text, _, false) => text,
        _ => WINDOWS_1252.decode(bytes).0,
    }
}

fn children<'a, 'input>(
    node: Node<'a, 'input>,
    tag: &'static str,
) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

fn included<'a>(include: Node<'a, '_>) -> &'a str {
    include.text().unwrap_or_default().trim()
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn is_true(node: Node, attribute: &str) -> bool {
    let value = node.attribute(attribute);
    value.is_some_and(|value| value.eq_ignore_ascii_case("true") || value == "1")
}

/// Parses an integer such as `12`, `-1`, `0x10`, `0b101` or `2**4`.
fn parse_integer(text: &str) -> Option<i128> {
    let text = text.trim().to_ascii_lowercase();
    match text.split_at_checked(2) {
        Some(("0x", digits)) => i128::from_str_radix(digits, 16).ok(),
        Some(("0b", digits)) => i128::from_str_radix(digits, 2).ok(),
        _ => match text.strip_prefix("2**") {
            Some(power) => 2i128.checked_pow(power.parse().ok()?),
            None => text.parse().ok(),
        },
    }
}

struct FileReader<'a> {
    file: &'a SideFile,
}

impl FileReader<'_> {
    fn error(&self, node: Node, message: &str, remedy: &str) -> InputError {
        let line = node.document().text_pos_at(node.range().start).row;
        self.file.error_at(line as usize, message, remedy)
    }

    fn read(
        &self,
        root: Node,
        all_files: &[&SideFile],
        definitions: &mut Definitions,
    ) -> Result<(), InputError> {
        if !root.has_tag_name("mavlink") {
            let message = "the outermost element is not `<mavlink>`";
            return Err(self.error(root, message, "give --dialect a MAVLink dialect's XML"));
        }
        for include in children(root, "include") {
            let name = file_name(included(include));
            let given = all_files.iter().map(|file| file_name(&file.name));
            if !(given.chain(builtin::FILES)).any(|known| known.eq_ignore_ascii_case(name)) {
                let message = format!("the included {} is missing", excerpt(name.as_bytes()));
                let remedy = "put it beside this file, or name it with another --dialect";
                return Err(self.error(include, &message, remedy));
            }
        }
        for node in children(root, "enums").flat_map(|list| children(list, "enum")) {
            self.add_enumeration(node, definitions)?;
        }
        for node in children(root, "messages").flat_map(|list| children(list, "message")) {
            self.add_message(node, definitions)?;
        }
        Ok(())
    }

    /// Returns an element's name, which becomes a part of signals' names.
    fn name<'a>(&self, node: Node<'a, '_>) -> Result<&'a str, InputError> {
        let name = node.attribute("name").unwrap_or_default().trim();
        let is_in_word = |symbol: char| symbol.is_alphanumeric() || symbol == '_';
        if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_in_word) {
            return Ok(name);
        }
        let message = format!("the `<{}>` has no valid name", node.tag_name().name());
        let remedy = format!("give it one of up to {MAX_NAME_BYTES} letters, digits and `_`");
        Err(self.error(node, &message, &remedy))
    }

    fn add_enumeration(&self, node: Node, definitions: &mut Definitions) -> Result<(), InputError> {
        let name = self.name(node)?;
        if is_true(node, "bitmask") {
            definitions.masks.insert(name.to_owned());
        }
        let labels = definitions.labels.entry(name.to_owned()).or_default();
        let mut highest: i128 = 0;
        for entry in children(node, "entry") {
            let label = self.name(entry)?;
            let value = match entry.attribute("value") {
                Some(value) => parse_integer(value),
                None => highest.checked_add(1),
            };
            let Some(value) = value else {
                let message = format!("the value of `{label}` is not an integer");
                return Err(self.error(entry, &message, "correct it"));
            };
            highest = highest.max(value);
            labels.insert(value, label.into());
        }
        Ok(())
    }

    fn add_message(&self, node: Node, definitions: &mut Definitions) -> Result<(), InputError> {
        let name = self.name(node)?;
        let id = node.attribute("id").and_then(parse_integer);
        let id = id.and_then(|id| u32::try_from(id).ok());
        let Some(id) = id.filter(|&id| id <= MAX_ID) else {
            let remedy = format!("give it one from 0 to {MAX_ID}");
            return Err(self.error(node, &format!("`{name}` has no valid id"), &remedy));
        };
        let Some(message) = Message::new(name, self.fields(node)?) else {
            let message = format!("the fields of `{name}` take over {MAX_PAYLOAD_BYTES} bytes");
            return Err(self.error(node, &message, "check their types"));
        };

        let same_id = definitions.messages.get(&id);
        let is_id_taken = same_id.is_some_and(|other| !other.is_like(&message));
        if is_id_taken || *definitions.ids.entry(name.to_owned()).or_insert(id) != id {
            let message = format!("`{name}` has the id or the name of a different message");
            let remedy = "give --dialect only the files that the senders were built with";
            return Err(self.error(node, &message, remedy));
        }
        if same_id.is_none_or(|other| other.fields.len() < message.fields.len()) {
            definitions.messages.insert(id, message);
        }
        Ok(())
    }

    fn fields(&self, message: Node) -> Result<Vec<Field>, InputError> {
        let mut fields: Vec<Field> = Vec::new();
        let mut is_extension = false;
        for node in message.children() {
            is_extension |= node.has_tag_name("extensions");
            // One field too many is enough for the message to be refused.
            if !node.has_tag_name("field") || fields.len() > MAX_PAYLOAD_BYTES {
                continue;
            }
            let name = self.name(node)?;
            let written_type = node.attribute("type").unwrap_or_default().trim();
            let Some(mut field) = Field::new(name, written_type) else {
                let written_type = excerpt(written_type.as_bytes());
                let message = format!("`{name}` has the unknown type {written_type}");
                let remedy = "write one such as `float`, `uint16_t` or `char[16]`";
                return Err(self.error(node, &message, remedy));
            };
            if fields.iter().any(|other| other.name == name) {
                let message = format!("there are two fields called `{name}`");
                return Err(self.error(node, &message, "rename one"));
            }
            field.unit = node.attribute("units").map(str::to_owned);
            if node.attribute("display") != Some("bitmask") {
                field.enumeration = node.attribute("enum").map(str::to_owned);
            }
            field.is_instance = is_true(node, "instance");
            field.is_extension = is_extension;
            fields.push(field);
        }
        Ok(fields)
    }
}
