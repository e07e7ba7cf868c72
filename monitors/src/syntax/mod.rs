//! From text to a syntax tree. Broken text is ordinary input: it gives a partial tree and a list of mistakes.

pub(crate) mod ast;
mod expression;
mod file;
mod lexer;
mod tokens;

pub use lexer::quote_name;
pub(crate) use lexer::tidy;

use crate::Mistake;

pub(crate) fn parse(source: &str, mistakes: &mut Vec<Mistake>) -> Vec<ast::Item> {
    let tokens = lexer::lex(source, mistakes);
    file::items(tokens::Tokens::new(&tokens), mistakes)
}
