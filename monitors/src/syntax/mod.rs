//! Turns text into syntax trees. Broken text is ordinary input: it gives a partial tree and a list
//! of diagnostics.
//!
//! - [`sources`] gathers the files, and maps spans back to them.
//! - [`lexer`] makes tokens, and [`tokens`] lets nom's combinators run over them.
//! - [`mod@file`] parses the top level. It calls on [`declarations`], [`clauses`] and [`scenario`],
//!   which call on [`expression`].
//! - [`recovery`] finds where to resume after a mistake.
//! - [`ast`] has the trees.
//! - [`lines`] lends the lexer and the expression parser to texts that are read line by line.

pub(crate) mod ast;
mod clauses;
mod declarations;
mod expression;
mod file;
mod lexer;
pub mod lines;
mod recovery;
mod scenario;
pub(crate) mod sources;
mod tokens;
mod writing;

pub(crate) use expression::parse_expression;
pub(crate) use file::parse;
pub(crate) use lexer::{Kind, Token, lex, through_closing_brace};
pub(crate) use writing::tidy;
pub use writing::{quote_name, quote_text};
