//! The layout of a ROS 2 message from its IDL, which a bag embeds where there is no `.msg` file.

use std::iter::Peekable;
use std::sync::LazyLock;
use std::vec::IntoIter;

use foldhash::HashMap;
use regex::Regex;

use super::ros_schema::{Definitions, RosSchema, Type, full_name};
use crate::bytes::Primitive;

const MAX_NESTING: usize = 16;

/// The group is a token. What else matches is skipped: comments, directives, and the lines between embedded files.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)//.*|(?s:/\*.*?\*/)|^\s*#.*|^=+\r?$|^IDL: .*|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|(?:\w|::)+|\S)"#)
        .expect("the pattern is fixed")
});

struct Parser<'a> {
    tokens: Peekable<IntoIter<&'a str>>,
    modules: Vec<&'a str>,
    /// Typedefs and enums, with how many levels of array each has.
    aliases: HashMap<String, Type<String>>,
    constants: HashMap<&'a str, usize>,
    definitions: Definitions,
}

pub(super) fn parse(name: &str, source: &str) -> Result<RosSchema, String> {
    let tokens: Vec<_> = TOKEN.captures_iter(source).filter_map(|found| Some(found.get(1)?.as_str())).collect();
    // The embedded files come in any order, so a first pass gathers the names that they give one another.
    let mut first = Parser::new(tokens.clone(), Default::default(), Default::default());
    while let Some(token) = first.next() {
        first.declaration(token);
    }
    let mut parser = Parser::new(tokens, first.aliases, first.constants);
    while let Some(token) = parser.next() {
        parser.declaration(token).ok_or_else(|| format!("its IDL cannot be read at a `{token}`"))?;
    }
    RosSchema::link(&full_name(name), &parser.definitions)
}

fn levels(of: &Type<String>) -> usize {
    if let Type::Array(element, _) = of { 1 + levels(element) } else { 0 }
}

impl<'a> Parser<'a> {
    fn new(tokens: Vec<&'a str>, aliases: HashMap<String, Type<String>>, constants: HashMap<&'a str, usize>) -> Parser<'a> {
        Parser { tokens: tokens.into_iter().peekable(), modules: Vec::new(), aliases, constants, definitions: Default::default() }
    }

    /// Passes over annotations, but for those that change the layout, which then fail to parse.
    fn next(&mut self) -> Option<&'a str> {
        while self.tokens.next_if_eq(&"@").is_some() {
            if let annotation @ ("optional" | "mutable") = self.tokens.next()? {
                return Some(annotation).and(Some("@"));
            }
            let mut depth = usize::from(self.accept("("));
            while depth > 0 {
                depth = match self.tokens.next()? {
                    "(" => depth + 1,
                    ")" => depth - 1,
                    _ => depth,
                };
            }
        }
        self.tokens.next()
    }

    fn accept(&mut self, token: &str) -> bool {
        self.tokens.next_if_eq(&token).is_some()
    }

    fn skip_past(&mut self, end: &str) -> Option<()> {
        self.tokens.find(|token| *token == end).map(drop)
    }

    fn qualified(&self, name: &str) -> String {
        match self.modules.first() {
            Some(package) if !name.contains("::") => format!("{package}/{name}"),
            _ => full_name(name),
        }
    }

    fn declaration(&mut self, token: &'a str) -> Option<()> {
        match token {
            ";" => {}
            "}" => drop(self.modules.pop()?),
            "module" => {
                let name = self.next()?;
                self.modules.push(name);
                self.skip_past("{")?;
            }
            "const" => {
                let words: Vec<_> = self.tokens.by_ref().take_while(|token| *token != ";").collect();
                if let [.., name, "=", value] = words[..] {
                    self.constants.extend(value.parse().ok().map(|value| (name, value)));
                }
            }
            "enum" => {
                let name = self.next()?;
                self.aliases.insert(self.qualified(name), Type::Primitive(Primitive::Unsigned(4)));
                self.skip_past("}")?;
            }
            "typedef" => {
                let first = self.next()?;
                let base = self.type_from(first, 0)?;
                let (name, alias) = self.declarator(base)?;
                self.aliases.insert(self.qualified(&name), alias);
            }
            "struct" => self.structure()?,
            _ => return None,
        }
        Some(())
    }

    fn structure(&mut self) -> Option<()> {
        let (name, mut fields) = (self.next()?, Vec::new());
        self.accept("{").then_some(())?;
        while let Some(first) = Some(self.next()?).filter(|token| *token != "}") {
            let base = self.type_from(first, 0)?;
            fields.push(self.declarator(base.clone())?);
            while self.accept(",") {
                fields.push(self.declarator(base.clone())?);
            }
            self.accept(";").then_some(())?;
        }
        fields.retain(|(name, _)| name != "structure_needs_at_least_one_member");
        // Only the outermost module is part of a name, so two different structs may come to share one.
        self.definitions.insert(self.qualified(name), fields.clone()).is_none_or(|earlier| earlier == fields).then_some(())
    }

    fn declarator(&mut self, base: Type<String>) -> Option<(String, Type<String>)> {
        let (name, mut lengths) = (self.next()?, Vec::new());
        while self.accept("[") {
            let length = self.next()?;
            lengths.push(length.parse().ok().or_else(|| self.constants.get(length.rsplit("::").next()?).copied())?);
            self.skip_past("]")?;
        }
        (levels(&base) + lengths.len() <= MAX_NESTING).then_some(())?;
        Some((name.to_owned(), lengths.into_iter().rev().fold(base, |element, length| Type::Array(element.into(), Some(length)))))
    }

    fn type_from(&mut self, first: &str, nesting: usize) -> Option<Type<String>> {
        let integer_size = |parser: &mut Self, word: &str| match word {
            "short" => Some(2),
            "long" => Some(if parser.accept("long") { 8 } else { 4 }),
            _ => None,
        };
        Some(match first {
            "sequence" if nesting < MAX_NESTING && self.accept("<") => {
                let first = self.next()?;
                let element = self.type_from(first, nesting + 1)?;
                self.skip_past(">")?;
                Type::Array(element.into(), None)
            }
            "string" | "wstring" => {
                if self.accept("<") {
                    self.skip_past(">")?;
                }
                if first == "string" { Type::Text } else { Type::WideText }
            }
            "boolean" => Type::Primitive(Primitive::Bool),
            "octet" | "char" => Type::Primitive(Primitive::Unsigned(1)),
            "short" | "long" => Type::Primitive(Primitive::Signed(integer_size(self, first)?)),
            "unsigned" => Type::Primitive(Primitive::Unsigned(self.next().and_then(|word| integer_size(self, word))?)),
            name => match Primitive::named(name) {
                Some(primitive) => Type::Primitive(primitive),
                None => self.aliases.get(&self.qualified(name)).cloned().unwrap_or_else(|| Type::Struct(self.qualified(name))),
            },
        })
    }
}
