//! Parses a statement, finds the tables that it names, and places its mistakes in its text.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use invigil_ingest::{Diagnostic, SourceFile};
use sqlparser::ast::{self, ObjectName, SelectItem, TableFactor, Visit, Visitor};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer};

use super::dialect::Grammar;
use super::plan::{QueryError, list_tables, no_table};
use crate::error::{Error, Result};

/// The most unions and joins in a query. Polars' time grows with the cube of a chain of them.
const MAX_COMBINATIONS: usize = 200;
const MAX_TOKENS: usize = 100_000;

/// What a statement asks for.
pub(super) enum Kind {
    Select(Box<ast::Query>),
    ShowTables,
    /// The columns of the statement's only table.
    Describe,
}

/// A statement that has been parsed.
pub(super) struct Statement<'a> {
    text: QueryText<'a>,
    pub kind: Kind,
    /// The tables that it reads, spelt as they spell their own names.
    pub tables: Vec<String>,
}

/// A query's text, in which the parser's lines and columns can be turned into byte offsets.
struct QueryText<'a> {
    sql: &'a str,
    /// The offset of each character of each line, and of the line's end.
    offsets: Vec<Vec<usize>>,
}

impl<'a> Statement<'a> {
    /// Parses one statement. `known` has the names of the tables that there are.
    pub fn parse(sql: &'a str, known: &[String]) -> Result<Statement<'a>> {
        let text = QueryText::new(sql);
        let remedy = list_tables(known);

        let tokens = Tokenizer::new(&Grammar, sql)
            .tokenize_with_location()
            .map_err(|error| {
                let offset = text.offset(error.location);
                text.mistake(offset..offset, &error.message, &remedy)
            })?;
        check_limits(&tokens)?;
        let statements = Parser::new(&Grammar)
            .with_tokens_with_locations(tokens.clone())
            .parse_statements()
            .map_err(|error| text.misparsed(&error, &tokens, &remedy))?;

        let (kind, tables) = match <[_; 1]>::try_from(statements) {
            Ok([ast::Statement::Query(query)]) => {
                let tables = tables_in(&query, known);
                (Kind::Select(query), tables)
            }
            Ok([ast::Statement::ShowTables { .. }]) => (Kind::ShowTables, Vec::new()),
            Ok([ast::Statement::ExplainTable { ref table_name, .. }])
                if let Some(name) = table_name.0[0].as_ident() =>
            {
                let Some(table) = find_table(table_name, known) else {
                    return Err(text.refuse(&no_table(name, known)));
                };
                (Kind::Describe, vec![table.clone()])
            }
            _ => {
                let message = "a query is one SELECT, SHOW TABLES or DESCRIBE; it changes nothing";
                return Err(text.mistake(text.whole(), message, &remedy));
            }
        };
        Ok(Statement { text, kind, tables })
    }

    /// Returns true if the name at this place is in double quotes.
    pub fn is_quoted(&self, span: Span) -> bool {
        self.text.sql[self.text.range(span)].starts_with('"')
    }

    /// Returns the error that shows the planner's refusal at its place in the statement.
    pub fn refuse(&self, query_error: &QueryError) -> Error {
        self.text.refuse(query_error)
    }
}

/// Returns true if the text is a query that reads no column without naming it, as `*` does.
pub(super) fn names_all_its_columns(sql: &str) -> bool {
    match Statement::parse(sql, &[]).map(|statement| statement.kind) {
        Ok(Kind::Select(query)) => query.visit(&mut UnnamedColumns).is_continue(),
        _ => false,
    }
}

/// Stops at the first part of a query that reads columns without naming them.
struct UnnamedColumns;

fn stop_if(condition: bool) -> ControlFlow<()> {
    if condition {
        ControlFlow::Break(())
    } else {
        ControlFlow::Continue(())
    }
}

impl Visitor for UnnamedColumns {
    type Break = ();

    fn pre_visit_select(&mut self, select: &ast::Select) -> ControlFlow<()> {
        let is_wildcard = |item: &SelectItem| {
            matches!(
                item,
                SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..)
            )
        };
        let mut joins = select.from.iter().flat_map(|table| &table.joins);
        stop_if(
            select.projection.is_empty()
                || select.projection.iter().any(is_wildcard)
                || joins.any(|join| join.to_string().starts_with("NATURAL")),
        )
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<()> {
        stop_if(match table {
            // An alias such as `t(a, b)` takes the columns by their places.
            TableFactor::Table { alias, .. } => alias.iter().any(|alias| !alias.columns.is_empty()),
            TableFactor::Derived { .. } => false,
            _ => true,
        })
    }
}

/// Refuses a query that would take too long to plan.
fn check_limits(tokens: &[TokenWithSpan]) -> Result<()> {
    let tokens = || tokens.iter().map(|placed| &placed.token);
    let is_space = |token: &Token| matches!(token, Token::Whitespace(_));
    if tokens().filter(|token| !is_space(token)).count() > MAX_TOKENS {
        return Err(Error::Invalid(format!(
            "a query may have at most {MAX_TOKENS} words and symbols; put a long list in \
             a file, and give that to --log"
        )));
    }

    let combining = [
        Keyword::UNION,
        Keyword::INTERSECT,
        Keyword::EXCEPT,
        Keyword::JOIN,
    ];
    let combines = |token: &&Token| match token {
        Token::Word(word) => combining.contains(&word.keyword),
        _ => false,
    };
    if tokens().filter(combines).count() > MAX_COMBINATIONS {
        return Err(Error::Invalid(format!(
            "a query may have at most {MAX_COMBINATIONS} unions and joins; use `IN (…)` \
             or GROUP BY"
        )));
    }
    Ok(())
}

fn find_table<'k>(name: &ObjectName, known: &'k [String]) -> Option<&'k String> {
    let name = name.0[0].as_ident()?;
    known
        .iter()
        .find(|table| table.eq_ignore_ascii_case(&name.value))
}

/// Returns each known table that the query names, once. The planner refuses any other name.
fn tables_in(query: &ast::Query, known: &[String]) -> Vec<String> {
    let mut tables = Vec::new();
    let _ = ast::visit_relations(query, |name| {
        if let Some(table) = find_table(name, known)
            && !tables.contains(table)
        {
            tables.push(table.clone());
        }
        ControlFlow::<()>::Continue(())
    });
    tables
}

/// Reads the `3, Column: 14` with which a message of the parser ends.
fn parse_location(text: &str) -> Option<Location> {
    let (line, column) = text.split_once(", Column: ")?;
    Some(Location::new(line.parse().ok()?, column.parse().ok()?))
}

impl<'a> QueryText<'a> {
    fn new(sql: &'a str) -> QueryText<'a> {
        let mut offsets = Vec::new();
        let mut line = Vec::new();
        for (offset, symbol) in sql.char_indices() {
            line.push(offset);
            if symbol == '\n' {
                offsets.push(std::mem::take(&mut line));
            }
        }
        line.push(sql.len());
        offsets.push(line);
        QueryText { sql, offsets }
    }

    /// Converts a line and a column, which count from 1. A place that is not in the text is its
    /// end.
    fn offset(&self, Location { line, column }: Location) -> usize {
        let line = self.offsets.get((line as usize).wrapping_sub(1));
        let offset = line.and_then(|line| line.get((column as usize).wrapping_sub(1)));
        offset.copied().unwrap_or(self.sql.len())
    }

    fn range(&self, span: Span) -> Range<usize> {
        self.offset(span.start)..self.offset(span.end)
    }

    fn whole(&self) -> Range<usize> {
        0..self.sql.trim_end().len()
    }

    /// Rewords an error of the parser, and finds the token that it is about.
    fn misparsed(&self, error: &ParserError, tokens: &[TokenWithSpan], remedy: &str) -> Error {
        let (ParserError::ParserError(text) | ParserError::TokenizerError(text)) = error else {
            return self.mistake(
                0..0,
                "the query is nested too deeply",
                "name its parts with WITH",
            );
        };
        let (message, location) = text.rsplit_once(" at Line: ").unwrap_or((text, ""));
        let message = message
            .replace("Expected: ", "expected ")
            .replace("found: EOF", "found the end")
            .replace("found: ", "found ");

        let range = match parse_location(location) {
            Some(start) => {
                let mut spans = tokens.iter().map(|token| token.span);
                let span = spans.find(|span| span.start == start);
                self.range(span.unwrap_or(Span::new(start, start)))
            }
            None => self.whole().end..self.whole().end,
        };
        self.mistake(range, &message, remedy)
    }

    fn refuse(&self, query_error: &QueryError) -> Error {
        let range = query_error
            .span
            .map_or(self.whole(), |span| self.range(span));
        self.mistake(range, &query_error.message, &query_error.remedy)
    }

    fn mistake(&self, range: Range<usize>, message: &str, remedy: &str) -> Error {
        let file = Arc::new(SourceFile {
            name: "SQL".to_owned(),
            text: self.sql.to_owned(),
        });
        Error::Sql(Box::new(
            Diagnostic::new(range, message, remedy).in_file(&file),
        ))
    }
}
