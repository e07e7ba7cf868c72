//! Reads a DBC file, which says what the frames on a bus mean.
//!
//! `lexer` cuts the text into statements. A first pass takes the `definitions` of messages and
//! signals, and the `attributes`. A second applies the statements that refer to a signal, in
//! whatever order they came. `multiplexing` then settles when each signal is present.
//!
//! A statement that cannot be read costs as little as it can: the one signal that it is about, if
//! that can be told, and otherwise a note. Only a message's own line stops the run.

mod attributes;
mod definitions;
mod lexer;
mod multiplexing;
mod units;

pub(super) use attributes::Timing;
use attributes::{Attributes, MESSAGE_LONG_NAME, SIGNAL_LONG_NAME};
use definitions::{ExtendedSelector, MessageDraft, SignalDraft, message_id};
use foldhash::HashMap;
use lexer::{Cursor, Statement, Statements, Token};

use super::j1939::{self, NULL_ADDRESS};
use super::signal::{Encoding, Signal};
use crate::model::InputError;
use crate::parse::SideFile;
use crate::wording::{counted, first_and_more};

const MAX_FILE_BYTES: usize = 64 << 20;
const MAX_SIGNALS: usize = 200_000;
const MAX_MESSAGES: usize = 100_000;
/// The most memory that labels may take. A table counts again for each signal that uses it.
const MAX_LABEL_BYTES: usize = 128 << 20;
const MAX_LONG_NAME_BYTES: usize = 1024;
/// The most words, texts and symbols in one statement.
const MAX_TOKENS: usize = 200_000;
/// The most lines that the note about unreadable ones lists.
const LISTED_LINES: usize = 10;
const ID_MASK: u32 = 0x1FFF_FFFF;
const LAST_STANDARD_ID: u32 = 0x7FF;
/// The ids of the message in which editors keep the signals that belong to none.
const PLACEHOLDER_IDS: [u32; 2] = [0xC000_0000, 0x4000_0000];

/// Whether a message is found by its parameter group, and why.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Protocol {
    /// Only its exact id is this message.
    Plain,
    /// The file says that it is J1939.
    J1939,
    /// The file does not say, but most of its ids end in J1939's placeholder for the source.
    HintedJ1939,
}

/// A message as a DBC defines it.
#[derive(Debug, PartialEq)]
pub(super) struct Message {
    pub name: String,
    pub id: u32,
    pub is_extended: bool,
    /// Its length in bytes.
    pub length: usize,
    pub protocol: Protocol,
    pub timing: Timing,
    pub signals: Vec<Signal>,
}

impl Message {
    pub fn is_j1939(&self) -> bool {
        self.protocol != Protocol::Plain
    }
}

/// What a file defines.
pub(super) struct Dbc {
    pub messages: Vec<Message>,
    /// The note about lines that could not be read, if there are any.
    pub note: Option<InputError>,
}

pub(super) fn parse(file: &SideFile) -> Result<Dbc, InputError> {
    if file.bytes.len() > MAX_FILE_BYTES {
        let message = format!("{} is over {} MiB", file.name, MAX_FILE_BYTES >> 20);
        return Err(InputError::new(message, "check that it is a DBC file"));
    }
    let text = lexer::decode(&file.bytes);
    if !Statements::new(&text).any(|statement| lexer::is_keyword(statement.keyword)) {
        return Err(InputError::new(
            format!("{} is not a DBC file", file.name),
            "convert an ARXML, KCD or SYM file to one, as with `cantools convert`",
        ));
    }
    let mut parser = Parser {
        file,
        messages: Vec::new(),
        signals: HashMap::default(),
        signal_count: 0,
        label_bytes: 0,
        tables: HashMap::default(),
        attributes: Attributes::default(),
        unread_lines: Vec::new(),
    };
    for statement in Statements::new(&text) {
        parser.define(&statement)?;
    }
    // Other statements may call a signal by its long name.
    for statement in Statements::new(&text).filter(|statement| statement.keyword == "BA_") {
        if parser.rename_signal(Cursor(&statement.tokens)).is_none() {
            parser.unread_lines.push(statement.line);
        }
    }
    for statement in Statements::new(&text) {
        parser.refine(&statement)?;
    }
    Ok(parser.finish())
}

/// A signal's message, and its index in that.
#[derive(Clone, Copy)]
struct SignalPlace {
    message: usize,
    index: usize,
}

struct Parser<'a> {
    file: &'a SideFile,
    messages: Vec<MessageDraft>,
    /// Each signal, by its message's id without the flags, and by either of its names.
    signals: HashMap<(MessageKey, String), SignalPlace>,
    signal_count: usize,
    label_bytes: usize,
    /// The labels of each `VAL_TABLE_` that could be read.
    tables: HashMap<String, Vec<(i128, String)>>,
    attributes: Attributes,
    unread_lines: Vec<usize>,
}

/// The frames that a written id stands for. Files forget the flag of an extended id, and not always
/// in every statement.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct MessageKey {
    id: u32,
    is_extended: bool,
}

impl MessageKey {
    fn new(written_id: u32) -> MessageKey {
        let is_placeholder = PLACEHOLDER_IDS.contains(&written_id);
        MessageKey {
            id: written_id & if is_placeholder { u32::MAX } else { ID_MASK },
            is_extended: written_id > LAST_STANDARD_ID,
        }
    }
}

impl Parser<'_> {
    fn check_limit(
        &self,
        line: usize,
        count: usize,
        limit: usize,
        noun: &str,
    ) -> Result<(), InputError> {
        if count <= limit {
            return Ok(());
        }
        let message = format!("there are more than {limit} {noun}");
        Err(self
            .file
            .error_at(line, &message, "leave out those that you do not need"))
    }

    /// Takes in a statement that needs no other.
    fn define(&mut self, statement: &Statement) -> Result<(), InputError> {
        let line = statement.line;
        let mut tokens = Cursor(&statement.tokens);
        match statement.keyword {
            // The file's header lists the keywords, each on a line of its own.
            _ if tokens.is_empty() => {}
            "BO_" => {
                let message = definitions::message(tokens).ok_or_else(|| {
                    let remedy = "write it as in `BO_ 256 Engine: 8 Ecu`";
                    self.file
                        .error_at(line, "a message's definition cannot be read", remedy)
                })?;
                self.messages.push(message);
                self.check_limit(line, self.messages.len(), MAX_MESSAGES, "messages")?;
            }
            "SG_" => {
                self.signal_count += 1;
                self.check_limit(line, self.signal_count, MAX_SIGNALS, "signals")?;
                if self.add_signal(line, tokens).is_none() {
                    self.unread_lines.push(line);
                }
            }
            "VAL_TABLE_" => {
                let table = definitions::name(&mut tokens).zip(definitions::labels(tokens));
                self.label_bytes += table
                    .as_ref()
                    .map_or(0, |(_, labels)| size_of_labels(labels));
                self.check_limit(line, self.label_bytes, MAX_LABEL_BYTES, "bytes of labels")?;
                self.tables.extend(table);
            }
            "BA_" | "BA_DEF_" | "BA_DEF_DEF_" => {
                let is_read = self.attributes.read(statement.keyword, tokens).is_some();
                self.unread_lines.extend((!is_read).then_some(line));
            }
            // The signals of a misspelt `BO_` would be taken for those of the message before it.
            keyword
                if !lexer::is_keyword(keyword)
                    && definitions::message(tokens).is_some()
                    && matches!(self.find_signal(&mut tokens), Some(None)) =>
            {
                let message = format!("a message starts with `{keyword}`");
                return Err(self.file.error_at(line, &message, "write `BO_`"));
            }
            _ => {}
        }
        Ok(())
    }

    fn add_signal(&mut self, line: usize, tokens: Cursor) -> Option<()> {
        let mut draft = definitions::signal(self.file, line, tokens)?;
        let last = self.messages.len().checked_sub(1)?;
        let message = &mut self.messages[last];
        let key = (
            MessageKey::new(message.written_id),
            draft.signal.name.clone(),
        );
        let place = SignalPlace {
            message: last,
            index: message.signals.len(),
        };
        // Other statements could not say which of two signals of one name they mean.
        if let Some(earlier) = self.signals.get(&key).filter(|other| other.message == last) {
            let earlier = &mut message.signals[earlier.index];
            if earlier.signal == draft.signal && earlier.selected_by == draft.selected_by {
                return Some(());
            }
            let error = name_is_taken(self.file, line, &draft.signal.name);
            earlier.signal.refuse(error.clone());
            draft.signal.refuse(error);
        }
        self.signals.insert(key, place);
        message.signals.push(draft);
        Some(())
    }

    /// Takes a message's id and a signal's name. The inner `None` is a signal that the file lacks.
    fn find_signal(&self, tokens: &mut Cursor) -> Option<Option<SignalPlace>> {
        let message = MessageKey::new(message_id(tokens)?);
        let name = definitions::name(tokens)?;
        Some(self.signals.get(&(message, name)).copied())
    }

    fn draft(&mut self, place: SignalPlace) -> &mut SignalDraft {
        &mut self.messages[place.message].signals[place.index]
    }

    /// Applies a `BA_` if it gives a signal its long name. Returns `None` if that cannot be read.
    fn rename_signal(&mut self, mut tokens: Cursor) -> Option<()> {
        if tokens.text().as_deref() != Some(SIGNAL_LONG_NAME) {
            return Some(());
        }
        tokens.word().filter(|word| *word == "SG_")?;
        let place = self.find_signal(&mut tokens)?;
        let name = tokens
            .text()
            .filter(|name| name.len() <= MAX_LONG_NAME_BYTES)?;
        if let Some(place) = place.filter(|_| !name.is_empty()) {
            let message = MessageKey::new(self.messages[place.message].written_id);
            self.signals.entry((message, name.clone())).or_insert(place);
            self.draft(place).signal.name = name;
        }
        Some(())
    }

    /// Applies a statement that says more about a signal.
    fn refine(&mut self, statement: &Statement) -> Result<(), InputError> {
        let Statement { keyword, line, .. } = *statement;
        let mut tokens = Cursor(&statement.tokens);
        let is_about_signal = matches!(
            keyword,
            "VAL_" | "SIG_VALTYPE_" | "SG_MUL_VAL_" | "SIG_TYPE_REF_"
        );
        if tokens.is_empty() || (!is_about_signal && lexer::is_keyword(keyword)) {
            return Ok(());
        }
        let place = match self.find_signal(&mut tokens) {
            Some(Some(place)) => place,
            // Labels are often left over from a signal that was removed.
            Some(None) if keyword == "VAL_" => return Ok(()),
            None if keyword == "VAL_" && is_about_variable(&statement.tokens) => return Ok(()),
            _ => {
                self.unread_lines.push(line);
                return Ok(());
            }
        };
        let result = match keyword {
            "VAL_" => self.set_labels(place, tokens),
            "SIG_VALTYPE_" => set_encoding(&mut self.draft(place).signal, tokens),
            "SG_MUL_VAL_" => self.add_selector(place, tokens),
            _ => None,
        };
        if result.is_none() {
            let name = self.draft(place).signal.name.clone();
            let message = format!("the `{keyword}` of `{name}` cannot be used");
            let error = self.file.error_at(line, &message, remedy_for(keyword));
            let signal = &mut self.draft(place).signal;
            if keyword == "VAL_" {
                signal.label_error = Some(error.into());
            } else {
                signal.refuse(error);
            }
        }
        self.check_limit(line, self.label_bytes, MAX_LABEL_BYTES, "bytes of labels")
    }

    fn set_labels(&mut self, place: SignalPlace, tokens: Cursor) -> Option<()> {
        let labels = match tokens.0 {
            [Token::Word(table)] => self.tables.get(*table)?.clone(),
            _ => definitions::labels(tokens)?,
        };
        self.label_bytes += size_of_labels(&labels);
        self.draft(place).labels = labels;
        Some(())
    }

    fn add_selector(&mut self, place: SignalPlace, mut tokens: Cursor) -> Option<()> {
        let message = MessageKey::new(self.messages[place.message].written_id);
        let multiplexer = *self
            .signals
            .get(&(message, definitions::name(&mut tokens)?))?;
        let values = definitions::ranges(tokens)?;
        let selector = self.draft(place).extended.get_or_insert(ExtendedSelector {
            multiplexer: multiplexer.index,
            values: Vec::new(),
        });
        selector.values.extend(values);
        if multiplexer.message == place.message && selector.multiplexer == multiplexer.index {
            return Some(());
        }
        self.draft(place).extended = None;
        None
    }

    fn finish(mut self) -> Dbc {
        let mut drafts = std::mem::take(&mut self.messages);
        drafts.retain(|draft| !PLACEHOLDER_IDS.contains(&draft.written_id));
        let ids = drafts.iter().map(|draft| draft.written_id);
        let extended: Vec<u32> = ids.filter(|&id| id > LAST_STANDARD_ID).collect();
        let hints = extended.iter().filter(|&&id| id as u8 == NULL_ADDRESS);
        let is_hinted = hints.count() * 2 > extended.len();
        let messages = drafts.into_iter();
        Dbc {
            messages: messages
                .map(|draft| self.finish_message(draft, is_hinted))
                .collect(),
            note: self.describe_unread_lines(),
        }
    }

    fn finish_message(&self, mut draft: MessageDraft, is_hinted: bool) -> Message {
        let MessageKey { id, is_extended } = MessageKey::new(draft.written_id);
        let protocol = match self.attributes.is_j1939(draft.written_id) {
            Some(true) if is_extended => Protocol::J1939,
            None if is_extended && is_hinted => Protocol::HintedJ1939,
            _ => Protocol::Plain,
        };
        multiplexing::resolve(self.file, &mut draft.signals);
        let long_name = self
            .attributes
            .stated(MESSAGE_LONG_NAME, Some(draft.written_id));
        let long_name = long_name.filter(|name| (1..=MAX_LONG_NAME_BYTES).contains(&name.len()));
        Message {
            name: long_name.unwrap_or(draft.name),
            id,
            is_extended,
            length: draft.length,
            protocol,
            timing: self.attributes.timing(draft.written_id),
            signals: self.finish_signals(draft.signals, protocol),
        }
    }

    /// Returns one signal for each name.
    fn finish_signals(&self, drafts: Vec<SignalDraft>, protocol: Protocol) -> Vec<Signal> {
        let mut signals: Vec<Signal> = Vec::new();
        let mut indices: HashMap<String, usize> = HashMap::default();
        for draft in drafts {
            let mut signal = draft.signal;
            // Of two labels for one value, the later counts.
            let labels = draft.labels.into_iter().rev();
            signal.labels = labels
                .filter_map(|(value, label)| Some((signal.raw_of(value)?, label.into())))
                .collect();
            signal.labels.sort_by_key(|(raw, _)| *raw);
            signal.labels.dedup_by_key(|(raw, _)| *raw);
            if protocol != Protocol::Plain {
                signal.reserved = j1939::reserved_codes(&signal);
            }
            let index = *indices.entry(signal.name.clone()).or_insert(signals.len());
            match signals.get_mut(index) {
                None => signals.push(signal),
                Some(first) => first.refuse(name_is_taken(self.file, draft.line, &signal.name)),
            }
        }
        signals
    }

    fn describe_unread_lines(&mut self) -> Option<InputError> {
        if self.unread_lines.is_empty() {
            return None;
        }
        self.unread_lines.sort_unstable();
        self.unread_lines.dedup();
        let message = format!(
            "{} of {} could not be used: {}",
            counted(self.unread_lines.len() as u64, "line"),
            self.file.name,
            first_and_more(&self.unread_lines, LISTED_LINES).join(", ")
        );
        Some(InputError::new(
            message,
            "correct any that is about a signal that you check",
        ))
    }
}

fn name_is_taken(file: &SideFile, line: usize, name: &str) -> InputError {
    file.error_at(
        line,
        &format!("a second signal is called `{name}`"),
        "rename one",
    )
}

fn size_of_labels(labels: &[(i128, String)]) -> usize {
    size_of_val(labels) + labels.iter().map(|(_, text)| text.len()).sum::<usize>()
}

/// Returns true if a `VAL_` has the labels of an environment variable, which no frame carries.
fn is_about_variable(tokens: &[Token]) -> bool {
    let mut tokens = Cursor(tokens);
    tokens.word().is_some() && definitions::labels(tokens).is_some()
}

/// Applies the rest of a `SIG_VALTYPE_`.
fn set_encoding(signal: &mut Signal, mut tokens: Cursor) -> Option<()> {
    tokens.symbol(':');
    // Tools disagree on the numbers for the two floats, so the signal's width decides.
    signal.encoding = match (tokens.integer::<u8>()?, signal.field.width) {
        (0, _) => signal.encoding,
        (1 | 2, 32) => Encoding::Float32,
        (1 | 2, 64) => Encoding::Float64,
        _ => return None,
    };
    tokens.is_empty().then_some(())
}

fn remedy_for(keyword: &str) -> &'static str {
    match keyword {
        "VAL_" => r#"write it as in `VAL_ 256 Gear 0 "Park" 1 "Drive";`"#,
        "SIG_VALTYPE_" => "give type 1 to a float of 32 bits, and type 2 to one of 64",
        "SG_MUL_VAL_" => "name one multiplexer, as in `SG_MUL_VAL_ 256 Speed Page 1-1, 4-7;`",
        _ => "say all of the signal in `SG_`, `VAL_`, `SIG_VALTYPE_` and `SG_MUL_VAL_`",
    }
}
