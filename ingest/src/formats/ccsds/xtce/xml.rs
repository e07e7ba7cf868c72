//! The elements of a dictionary's XML, by their local names, with their places for messages.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::str::FromStr;

use roxmltree::{Document, Node, NodeId, ParsingOptions};

use super::super::dictionary::Refusal;
use crate::model::error::excerpt;
use crate::model::{InputError, Value};
use crate::parse::{SideFile, parse_spelt_number};

/// The most elements, texts and comments in one file.
const MAX_NODES: u32 = 20_000_000;

pub(super) struct File<'a> {
    name: &'a str,
    document: Document<'a>,
    /// The offset of each line break, once a message needs it.
    line_ends: OnceCell<Vec<usize>>,
}

#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    node: Node<'a, 'a>,
    file: &'a File<'a>,
    /// The space system that it is in, from which its references start.
    pub system: usize,
}

/// What tells one element from all others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ElementId(usize, NodeId);

/// Returns a file's text. One with no byte order mark that is not UTF-8 is taken for Latin-1.
pub(super) fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => text,
        _ => encoding_rs::WINDOWS_1252.decode(bytes).0,
    }
}

impl<'a> File<'a> {
    pub fn parse(file: &'a SideFile, text: &'a str) -> Result<File<'a>, InputError> {
        let options = ParsingOptions {
            nodes_limit: MAX_NODES,
            ..ParsingOptions::default()
        };
        let refuse = |line: u32, message: &str| {
            file.error_at(line as usize, message, "give --xtce an XTCE dictionary")
        };
        let document = Document::parse_with_options(text, options).map_err(|error| {
            let line = match error {
                roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
                    text.lines().count() as u32
                }
                _ => error.pos().row,
            };
            refuse(line, &format!("the XML cannot be read: {error}"))
        })?;
        let root = document.root_element();
        if root.tag_name().name() != "SpaceSystem" {
            let tag = excerpt(root.tag_name().name().as_bytes());
            let line = document.text_pos_at(root.range().start).row;
            return Err(refuse(
                line,
                &format!("the root element is {tag}, not `SpaceSystem`"),
            ));
        }
        Ok(File {
            name: &file.name,
            document,
            line_ends: OnceCell::new(),
        })
    }

    pub fn root(&'a self) -> Element<'a> {
        Element {
            node: self.document.root_element(),
            file: self,
            system: 0,
        }
    }

    fn line_at(&self, offset: usize) -> usize {
        let text = self.document.input_text().as_bytes();
        let ends = self
            .line_ends
            .get_or_init(|| memchr::memchr_iter(b'\n', text).collect());
        1 + ends.partition_point(|&end| end < offset)
    }
}

impl<'a> Element<'a> {
    pub fn id(self) -> ElementId {
        ElementId(self.system, self.node.id())
    }

    pub fn tag(self) -> &'a str {
        self.node.tag_name().name()
    }

    /// Returns true if the two are written alike, apart from their spacing.
    pub fn has_same_source(self, other: Element<'a>) -> bool {
        let words = |element: Element<'a>| {
            element.file.document.input_text()[element.node.range()].split_ascii_whitespace()
        };
        words(self).eq(words(other))
    }

    pub fn has_same_type(self, other: Element) -> bool {
        self.attribute("parameterTypeRef") == other.attribute("parameterTypeRef")
    }

    pub fn in_system(self, system: usize) -> Element<'a> {
        Element { system, ..self }
    }

    pub fn children(self) -> impl Iterator<Item = Element<'a>> {
        let nodes = self.node.children().filter(Node::is_element);
        nodes.map(move |node| Element { node, ..self })
    }

    pub fn children_named(self, tag: &'static str) -> impl Iterator<Item = Element<'a>> {
        self.children().filter(move |child| child.tag() == tag)
    }

    pub fn child(self, tag: &'static str) -> Option<Element<'a>> {
        self.children_named(tag).next()
    }

    /// Returns the items of the lists with this tag.
    pub fn items_of(self, list: &'static str) -> impl Iterator<Item = Element<'a>> {
        self.children_named(list).flat_map(Element::children)
    }

    pub fn required_child(self, tag: &'static str) -> Result<Element<'a>, Refusal> {
        self.child(tag).ok_or_else(|| self.lacks(tag))
    }

    pub fn text(self) -> &'a str {
        let mut texts = self
            .node
            .children()
            .filter(Node::is_text)
            .filter_map(|node| node.text());
        texts
            .find(|text| !text.trim().is_empty())
            .unwrap_or("")
            .trim()
    }

    pub fn attribute(self, name: &str) -> Option<&'a str> {
        self.node.attribute(name)
    }

    pub fn required(self, name: &str) -> Result<&'a str, Refusal> {
        self.attribute(name).ok_or_else(|| self.lacks(name))
    }

    pub fn name(self) -> &'a str {
        self.attribute("name").unwrap_or("")
    }

    /// Returns an attribute's value, or `None` if it is not there.
    pub fn parsed<T: FromStr>(self, name: &str) -> Result<Option<T>, Refusal> {
        let parse = |text: &str| text.trim().parse().map_err(|_| self.bad_value(name));
        self.attribute(name).map(parse).transpose()
    }

    pub fn number(self, name: &str) -> Result<Option<Value>, Refusal> {
        let parse = |text: &str| {
            let number = parse_spelt_number(text.trim().as_bytes());
            number
                .filter(|number| !number.is_unknown())
                .ok_or_else(|| self.bad_value(name))
        };
        self.attribute(name).map(parse).transpose()
    }

    pub fn required_float(self, name: &str) -> Result<f64, Refusal> {
        let number = self.number(name)?.and_then(|number| number.to_f64());
        number.ok_or_else(|| self.lacks(name))
    }

    pub fn flag(self, name: &str, default: bool) -> bool {
        let is_true = |text: &str| text == "1" || text.eq_ignore_ascii_case("true");
        self.attribute(name)
            .map_or(default, |text| is_true(text.trim()))
    }

    /// Returns the message with the element's file and line before it.
    pub fn refusal(self, message: &str) -> Refusal {
        let line = self.file.line_at(self.node.range().start);
        format!("in {}, line {line}, {message}", self.file.name).into()
    }

    pub fn unsupported(self) -> Refusal {
        self.refusal(&format!(
            "{} is not supported",
            excerpt(self.tag().as_bytes())
        ))
    }

    /// Returns the refusal of an attribute's value.
    pub fn bad_value(self, name: &str) -> Refusal {
        let value = excerpt(self.attribute(name).unwrap_or("").as_bytes());
        self.refusal(&format!("the `{name}` {value} is not supported"))
    }

    /// Returns the refusal of the element's text.
    pub fn bad_text(self) -> Refusal {
        let text = excerpt(self.text().as_bytes());
        self.refusal(&format!("the `{}` {text} is not supported", self.tag()))
    }

    pub fn lacks(self, part: &str) -> Refusal {
        self.refusal(&format!(
            "{} has no `{part}`",
            excerpt(self.tag().as_bytes())
        ))
    }
}

/// An element, followed by those from which it takes what it leaves unsaid.
pub(super) struct Inherited<'a>(pub Vec<Element<'a>>);

impl<'a> Inherited<'a> {
    pub fn own(&self) -> Element<'a> {
        self.0[0]
    }

    /// Returns the nearest element that has the attribute, or else the first.
    pub fn with(&self, attribute: &str) -> Element<'a> {
        let mut elements = self.0.iter().copied();
        elements
            .find(|element| element.attribute(attribute).is_some())
            .unwrap_or(self.own())
    }

    pub fn attribute(&self, name: &str) -> Option<&'a str> {
        self.with(name).attribute(name)
    }

    pub fn child(&self, tag: &'static str) -> Option<Element<'a>> {
        self.0.iter().find_map(|element| element.child(tag))
    }

    /// Returns the nearest child that is of interest, with the further ones of its tag.
    pub fn descend(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Inherited<'a>> {
        let children = || self.0.iter().flat_map(|element| element.children());
        let tag = children().map(Element::tag).find(|tag| is_wanted(tag))?;
        Some(Inherited(
            children().filter(|child| child.tag() == tag).collect(),
        ))
    }
}
