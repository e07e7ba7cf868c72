//! Answers SQL, over a store's tables and over logs.

mod output;
mod pitfalls;
mod rewrite;
mod row;
mod statement;
mod survey;
mod views;

use indexmap::IndexMap;
use invigil_ingest::nearest_name;
pub use output::OutputArguments;
use polars::prelude::*;
use polars::sql::SQLContext;
pub use row::{Row, rows};
use statement::{Kind, Statement};
use views::Snapshot;
pub use views::scan;

use crate::parquet::guarded;
use crate::store::Store;

/// Polars plans a query by recursion, as deep as a chain such as `a OR b OR c` is long.
const STACK_BYTES: usize = 512 << 20;
/// How many of a table's columns an error lists.
const LISTED_COLUMNS: usize = 60;
/// Some of Polars' messages go on to print a whole syntax tree.
const LONGEST_MESSAGE: usize = 200;

#[derive(Default)]
pub struct Tables {
    pub store: Option<Store>,
    pub logs: IndexMap<String, LazyFrame>,
    /// The streaming engine is faster on large tables, but gives rows in no fixed order unless it is told one.
    pub is_streamed: bool,
}

impl Tables {
    fn names(&self) -> Vec<String> {
        let of_store = self.store.iter().flat_map(|_| views::names());
        of_store.chain(self.logs.keys().cloned()).collect()
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.names().iter().any(|other| other.eq_ignore_ascii_case(name))
    }

    /// Only the store's tables among them are read.
    pub fn frames(&self, names: &[String]) -> Result<IndexMap<String, LazyFrame>, String> {
        let of_store: Vec<_> = names.iter().filter(|name| !self.logs.contains_key(*name)).map(String::as_str).collect();
        let snapshot = self.store.as_ref().map(|store| Snapshot::take(store, &of_store)).transpose()?;
        let frame = |name: &String| match (self.logs.get(name), &snapshot) {
            (None, Some(snapshot)) => guarded(|| snapshot.view(name)).map_err(|error| error.to_string()),
            (log, _) => Ok(log.cloned().unwrap_or_default()),
        };
        names.iter().map(|name| Ok((name.clone(), frame(name)?))).collect()
    }

    /// A mistake in the SQL is drawn on standard error.
    pub fn answer(&self, sql: &str) -> Result<DataFrame, String> {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || self.answer_here(sql));
            let joined = thread.map_err(|error| format!("cannot start the query: {error}"))?.join();
            joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn answer_here(&self, sql: &str) -> Result<DataFrame, String> {
        let statement = Statement::parse(sql, &self.names())?;
        let mut frames = self.frames(&statement.tables)?;
        let schemas = frames.iter_mut().map(|(name, frame)| Ok((name.clone(), frame.collect_schema()?)));
        let schemas: IndexMap<_, _> = guarded(|| schemas.collect()).map_err(|error| error.to_string())?;
        let columns: Vec<&str> = schemas.values().flat_map(|schema| schema.iter_names()).map(PlSmallStr::as_str).collect();
        let run = || match statement.kind {
            Kind::ShowTables => df!("name" => self.names()),
            Kind::Describe => {
                df!("name" => &columns, "type" => Vec::from_iter(schemas[0].iter_values().map(DataType::to_string)))
            }
            Kind::Select => {
                let mut context = SQLContext::new();
                frames.into_iter().for_each(|(name, frame)| context.register(&name, frame));
                let sql = statement.spelt_as(schemas.keys().map(String::as_str).chain(columns.iter().copied()));
                let sql = rewrite::for_polars(&sql, &context)?;
                let engine = if self.is_streamed { Engine::Streaming } else { Engine::InMemory };
                Ok(context.execute(&sql)?.collect_with_engine(engine)?.unwrap_single())
            }
        };
        guarded(run).map_err(|error| explain(&error, &statement, &schemas, &columns))
    }
}

/// Polars gives no place, but it quotes the name at fault.
fn explain(error: &PolarsError, statement: &Statement, schemas: &IndexMap<String, SchemaRef>, columns: &[&str]) -> String {
    let mut cause = error;
    while let PolarsError::Context { error, .. } | PolarsError::ExprContext { error, .. } = cause {
        cause = error;
    }
    let whole = cause.to_string();
    let message = whole.lines().next().unwrap_or_default();
    let message = message.split("; valid columns").next().unwrap_or_default();
    let message = &message[..message.floor_char_boundary(LONGEST_MESSAGE)];
    if message.starts_with("cannot compare string with numeric") {
        return statement.mistake(
            statement.whole(),
            "text is compared with a number",
            "tags are text: write '9', or CAST(tag_build AS BIGINT)",
        );
    } else if message.contains("group_by keys contained duplicate") {
        return statement.mistake(
            statement.whole(),
            "two columns in GROUP BY have one name",
            "name them with AS, and group by those names",
        );
    }
    let quoted = || message.split(['"', '\'', '`']).skip(1).step_by(2);
    let Some((name, span)) = quoted().find_map(|name| Some((name, statement.place_of(name)?))) else {
        return statement.mistake(statement.whole(), message, &columns_of(schemas));
    };
    if !matches!(cause, PolarsError::ColumnNotFound(_) | PolarsError::StructFieldNotFound(_)) && !message.contains("column named")
    {
        return statement.mistake(span, message, &columns_of(schemas));
    }
    let dotted =
        columns.iter().find(|column| column.strip_prefix(name).is_some_and(|rest| rest.starts_with(['.', '[', ' ', '-'])));
    let hint = match (dotted.copied().or_else(|| nearest_name(name, columns.iter().copied())), statement.is_quoted(&span)) {
        (Some(near), _) => format!("did you mean {}? ", as_typed(near)),
        (None, true) => format!("text goes in single quotes, as in '{name}'; "),
        (None, false) => String::new(),
    };
    statement.mistake(span, &format!("there is no column `{name}` here"), &(hint + &columns_of(schemas)))
}

/// Users' text as SQL text.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn as_typed(name: &str) -> String {
    let is_plain = name.starts_with(char::is_alphabetic) && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

fn columns_of(schemas: &IndexMap<String, SchemaRef>) -> String {
    let of_table = |(table, schema): (&String, &SchemaRef)| {
        let names: Vec<_> = schema.iter_names().take(LISTED_COLUMNS).map(|name| as_typed(name)).collect();
        let rest =
            if schema.len() > LISTED_COLUMNS { format!(" and more, which `DESCRIBE {table}` lists") } else { String::new() };
        format!("`{table}` has {}{rest}", names.join(", "))
    };
    schemas
        .iter()
        .map(of_table)
        .reduce(|all, next| format!("{all}; {next}"))
        .unwrap_or_else(|| "name a table with FROM".to_owned())
}
