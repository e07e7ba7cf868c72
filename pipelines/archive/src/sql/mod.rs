//! Answers SQL, over a store's tables and over logs.
//!
//! [`Tables::answer`] takes a query through these modules:
//!
//! 1. `statement` parses it with the grammar in `dialect`, and finds the tables that it names.
//! 2. `views` reads those tables from the store, at one moment. `logs` has made the others.
//! 3. `plan` builds a Polars plan and runs it, or refuses the query. `hints` adds to a refusal the
//!    columns that there are.
//! 4. `answer` writes the rows in the format that the caller chooses.

mod answer;
mod dialect;
mod hints;
mod logs;
mod plan;
mod statement;
mod views;

use std::ops::Range;
use std::path::Path;
use std::thread;

pub use answer::{Answer, AnswerFormat};
use indexmap::IndexMap;
use invigil_core::Observer;
use invigil_core::export::{Exported, read_table};
use invigil_core::input::RunInput;
use invigil_ingest::{Catalog, TablePurpose};
use logs::LogTable;
use plan::{Planned, Planner};
use polars::prelude::*;
use statement::{Kind, Statement};
use views::Snapshot;

use crate::error::{Error, Result};
use crate::frame::guarded;
use crate::store::Store;

/// A query is parsed and planned by recursion, as deep as a chain such as `a OR b OR c` is long.
const STACK_BYTES: Range<usize> = 64 << 20..512 << 20;
const STACK_BYTES_PER_QUERY_BYTE: usize = 16 << 10;

/// The tables that queries can read: those of a store if there is one, and any logs.
#[derive(Default)]
pub struct Tables<'a> {
    pub(crate) store: Option<Store<'a>>,
    /// The logs, by their tables' names.
    logs: IndexMap<String, LogTable>,
    /// Whether to use Polars' streaming engine. That is faster on large tables, but gives rows in
    /// no fixed order unless it is told one.
    pub(crate) is_streamed: bool,
}

/// The columns of each table that a query names.
type Schemas = IndexMap<String, SchemaRef>;

impl<'a> Tables<'a> {
    /// Opens a store for its tables. Each query reads them anew.
    pub fn of_store(folder: &Path, observer: &'a dyn Observer) -> Result<Tables<'a>> {
        Ok(Tables {
            store: Some(Store::open(folder, observer)?),
            ..Tables::default()
        })
    }

    fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        if self.store.is_some() {
            names.extend(views::names());
        }
        names.extend(self.logs.keys().cloned());
        names
    }

    /// Refuses a name for a log that a table has already, in whichever letter case.
    pub fn require_free_name(&self, name: &str) -> Result<()> {
        if self
            .names()
            .iter()
            .any(|other| other.eq_ignore_ascii_case(name))
        {
            return Err(Error::Invalid(format!(
                "there is a table `{name}` already; give the log another name"
            )));
        }
        Ok(())
    }

    /// Reads a log into memory as a table, with at least the columns that `sql` needs. Returns what
    /// was lost of it, and what stopped it from being read to its end. A log that was so stopped
    /// does not become a table.
    pub fn add_log(
        &mut self,
        name: &str,
        run: &RunInput,
        sql: &str,
        observer: &dyn Observer,
    ) -> Result<Exported> {
        self.require_free_name(name)?;
        let mut catalog = if on_large_stack(sql, || statement::names_all_its_columns(sql))? {
            Catalog::mentioned_in(sql)
        } else {
            Catalog::everything()
        };
        let failed = |error| invigil_core::Error::io(&run.name, &error);
        let (table, reading) =
            read_table(run, TablePurpose::Sql, &mut catalog, observer).map_err(failed)?;
        if reading.error.is_none() {
            let log = LogTable::new(table, &catalog).map_err(failed)?;
            self.logs.insert(name.to_owned(), log);
        }
        Ok(reading)
    }

    /// Returns the named tables. Of the store, it reads only what those need.
    pub(crate) fn frames(&self, names: &[String]) -> Result<IndexMap<String, LazyFrame>> {
        let of_store: Vec<_> = names
            .iter()
            .filter(|name| !self.logs.contains_key(*name))
            .map(String::as_str)
            .collect();
        let snapshot = match &self.store {
            Some(store) => Some(Snapshot::take(store, &of_store)?),
            None => None,
        };

        let mut frames = IndexMap::new();
        for name in names {
            let frame = match (self.logs.get(name), &snapshot) {
                (Some(log), _) => log.frame.clone(),
                (None, Some(snapshot)) => guarded(|| snapshot.view(name))?,
                (None, None) => LazyFrame::default(),
            };
            frames.insert(name.clone(), frame);
        }
        Ok(frames)
    }

    /// Answers one `SELECT`, `SHOW TABLES` or `DESCRIBE`. A mistake in it is an [`Error::Sql`].
    pub fn answer(&self, sql: &str) -> Result<Answer> {
        let frame = on_large_stack(sql, || self.answer_here(sql))??;
        Ok(Answer { frame })
    }

    /// Answers on the calling thread, which must have a large stack.
    fn answer_here(&self, sql: &str) -> Result<DataFrame> {
        let statement = Statement::parse(sql, &self.names())?;
        let mut frames = self.frames(&statement.tables)?;
        let mut schemas = Schemas::new();
        for (name, frame) in &mut frames {
            schemas.insert(name.clone(), guarded(|| frame.collect_schema())?);
        }

        let answer = match guarded(|| Ok(self.execute(&statement.kind, frames, &schemas))) {
            Ok(answer) => answer,
            Err(panic) => Err(panic.into()),
        };
        answer.map_err(|query_error| {
            for (name, schema) in &mut schemas {
                if let Some(log) = self.logs.get(name) {
                    *schema = log.all_columns.clone();
                }
            }
            statement.refuse(&hints::with_hint(query_error, &statement, &schemas))
        })
    }

    fn execute(
        &self,
        kind: &Kind,
        frames: IndexMap<String, LazyFrame>,
        schemas: &Schemas,
    ) -> Planned<DataFrame> {
        match kind {
            Kind::ShowTables => Ok(df!("name" => self.names())?),
            Kind::Describe => {
                let schema = &schemas[0];
                let names: Vec<_> = schema.iter_names().map(PlSmallStr::as_str).collect();
                let types: Vec<_> = schema.iter_values().map(DataType::to_string).collect();
                Ok(df!("name" => names, "type" => types)?)
            }
            Kind::Select(query) => {
                let engine = if self.is_streamed {
                    Engine::Streaming
                } else {
                    Engine::InMemory
                };
                Planner::new(frames, self.names(), engine).answer(query)
            }
        }
    }
}

/// Does the work on a thread whose stack is large enough for the query.
fn on_large_stack<T: Send>(sql: &str, work: impl FnOnce() -> T + Send) -> Result<T> {
    let wanted = STACK_BYTES.start + sql.len().saturating_mul(STACK_BYTES_PER_QUERY_BYTE);
    thread::scope(|scope| {
        let worker = thread::Builder::new()
            .stack_size(wanted.min(STACK_BYTES.end))
            .spawn_scoped(scope, work)
            .map_err(|error| invigil_core::Error::io("cannot start the query", &error))?;
        Ok(worker
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Writes any text as an SQL literal.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
