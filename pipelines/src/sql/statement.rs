//! Reads a statement before Polars does: to keep it to the tables that it is given, and to place its mistakes.

use std::collections::{HashMap, HashSet};
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use invigil_ingest::nearest_name;
use invigil_monitors::{Mistake, RulesFile};
use miette::Severity;
use sqlparser::ast::{self, Ident, Visit};
use sqlparser::dialect::GenericDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::ParserError;
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer};

use super::survey::{Survey, first_part};
use crate::console;

/// Polars' time grows with the cube of a chain of these.
const MAX_COMBINATIONS: usize = 200;
const MAX_TOKENS: usize = 100_000;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Select,
    ShowTables,
    Describe,
}

pub(super) struct Statement<'a> {
    sql: &'a str,
    /// The offset of each character of each line, and of the line's end.
    offsets: Vec<Vec<usize>>,
    tokens: Vec<TokenWithSpan>,
    pub kind: Kind,
    /// Those that it reads, by their own names.
    pub tables: Vec<String>,
}

impl<'a> Statement<'a> {
    pub fn parse(sql: &'a str, known: &[String]) -> Result<Statement<'a>, String> {
        let mut offsets = vec![Vec::new()];
        for (offset, symbol) in sql.char_indices().chain([(sql.len(), ' ')]) {
            offsets.last_mut().into_iter().for_each(|line| line.push(offset));
            offsets.extend((symbol == '\n').then(Vec::new));
        }
        let mut this = Statement { sql, offsets, tokens: Vec::new(), kind: Kind::Select, tables: Vec::new() };
        let listed = if known.is_empty() {
            "there are no tables; give --store DIR or --log NAME=FILE".to_owned()
        } else {
            format!("the tables are {}", known.join(", "))
        };
        this.tokens = Tokenizer::new(&GenericDialect, sql)
            .tokenize_with_location()
            .map_err(|error| this.mistake(this.token_at(error.location), &error.message, &listed))?;
        if this.tokens.iter().filter(|it| !matches!(it.token, Token::Whitespace(_))).count() > MAX_TOKENS {
            return Err(format!(
                "a query may have at most {MAX_TOKENS} words and symbols; put a long list in a file, and give that to --log"
            ));
        }
        let combining = [Keyword::UNION, Keyword::INTERSECT, Keyword::EXCEPT, Keyword::JOIN];
        let combines = |it: &&TokenWithSpan| matches!(&it.token, Token::Word(word) if combining.contains(&word.keyword));
        if this.tokens.iter().filter(combines).count() > MAX_COMBINATIONS {
            return Err(format!("a query may have at most {MAX_COMBINATIONS} unions and joins; use `IN (…)` or GROUP BY"));
        }
        let mut parser = super::rewrite::parser().with_tokens_with_locations(this.tokens.clone());
        let (statements, mut survey) =
            (parser.parse_statements().map_err(|error| this.misparsed(&error, &listed))?, Survey::default());
        match &statements[..] {
            [ast::Statement::Query(query)] => {
                if let ControlFlow::Break((span, message, remedy)) = query.visit(&mut survey) {
                    return Err(this.mistake(span.map_or(0..0, |span| this.range(span)), &message, remedy));
                }
            }
            [ast::Statement::ShowTables { .. }] => this.kind = Kind::ShowTables,
            [ast::Statement::ExplainTable { table_name, .. }] => {
                this.kind = Kind::Describe;
                survey.read.extend(first_part(table_name));
            }
            _ => {
                return Err(this.mistake(
                    this.whole(),
                    "a query is one SELECT, SHOW TABLES or DESCRIBE; it changes nothing",
                    &listed,
                ));
            }
        }
        this.find_tables(&survey, known, &listed).map(|()| this)
    }

    fn find_tables(&mut self, survey: &Survey, known: &[String], listed: &str) -> Result<(), String> {
        let is_given = |name: &&Ident| survey.given.contains(&name.value.to_lowercase());
        // Polars would read the table wherever the name stands.
        if let Some(name) = survey.read_before_given.iter().find(is_given) {
            let message = format!("`{}` is read before or within the WITH query of that name", name.value);
            return Err(self.mistake(self.range(name.span), &message, "give the query a name of its own"));
        }
        for name in survey.read.iter().filter(|name| !is_given(name)) {
            let Some(table) = known.iter().find(|table| table.eq_ignore_ascii_case(&name.value)) else {
                let near = nearest_name(&name.value, known.iter().map(String::as_str));
                let remedy = near.map_or(listed.to_owned(), |near| format!("did you mean {near}? {listed}"));
                return Err(self.mistake(self.range(name.span), &format!("there is no table `{}`", name.value), &remedy));
            };
            if !self.tables.contains(table) {
                self.tables.push(table.clone());
            }
        }
        Ok(())
    }

    fn misparsed(&self, error: &ParserError, remedy: &str) -> String {
        let (ParserError::ParserError(text) | ParserError::TokenizerError(text)) = error else {
            return self.mistake(0..0, "the query is nested too deeply", "name its parts with WITH");
        };
        let (message, place) = text.rsplit_once(" at Line: ").unwrap_or((text, ""));
        let place = place
            .split_once(", Column: ")
            .and_then(|(line, column)| Some(Location::new(line.parse().ok()?, column.parse().ok()?)));
        let message =
            message.replace("Expected: ", "expected ").replace("found: EOF", "found the end").replace("found: ", "found ");
        let end = self.whole().end;
        self.mistake(place.map_or(end..end, |place| self.token_at(place)), &message, remedy)
    }

    /// SQL takes a bare name in any letter case, and Polars does not.
    pub fn spelt_as<'n>(&self, names: impl Iterator<Item = &'n str>) -> String {
        let mut spellings = HashMap::<String, Option<&str>>::new();
        for name in names {
            spellings.entry(name.to_ascii_lowercase()).or_insert(Some(name)).take_if(|other| *other != name);
        }
        let (mut sql, mut is_alias) = (self.sql.to_owned(), false);
        let mut aliases = HashSet::new();
        let words =
            || self.tokens.iter().filter_map(|it| if let Token::Word(word) = &it.token { Some((word, it.span)) } else { None });
        for (word, _) in words() {
            aliases.extend(is_alias.then_some(&word.value));
            is_alias = word.value.eq_ignore_ascii_case("as");
        }
        for (word, span) in words().filter(|(word, _)| word.quote_style.is_none() && !aliases.contains(&word.value)) {
            if let Some(Some(name)) = spellings.get(&word.value.to_ascii_lowercase()) {
                sql.replace_range(self.range(span), name);
            }
        }
        sql
    }

    fn offset(&self, Location { line, column }: Location) -> usize {
        let line = self.offsets.get((line as usize).wrapping_sub(1));
        line.and_then(|line| line.get((column as usize).wrapping_sub(1))).copied().unwrap_or(self.sql.len())
    }

    fn range(&self, span: Span) -> Range<usize> {
        self.offset(span.start)..self.offset(span.end)
    }

    fn token_at(&self, place: Location) -> Range<usize> {
        let token = self.tokens.iter().find(|token| token.span.start == place);
        self.range(token.map_or(Span::new(place, place), |token| token.span))
    }

    pub fn whole(&self) -> Range<usize> {
        0..self.sql.trim_end().len()
    }

    pub fn place_of(&self, name: &str) -> Option<Range<usize>> {
        let is_it = |it: &&TokenWithSpan| matches!(&it.token, Token::Word(word) if word.value.eq_ignore_ascii_case(name));
        self.tokens.iter().find(is_it).map(|token| self.range(token.span))
    }

    pub fn is_quoted(&self, span: &Range<usize>) -> bool {
        self.sql[span.clone()].starts_with('"')
    }

    /// Draws it, and gives the error to end with.
    pub fn mistake(&self, span: Range<usize>, message: &str, remedy: &str) -> String {
        let file = Arc::new(RulesFile { name: "SQL".to_owned(), text: self.sql.to_owned() });
        let mistake = Mistake { file, span, message: message.to_owned(), remedy: remedy.to_owned() };
        console::tell(&crate::diagnostics::draw(&[mistake], Severity::Error));
        "the query cannot be answered".to_owned()
    }
}
