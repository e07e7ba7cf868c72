//! The functions that cannot be written in the language itself. The others are in `standard.rules`.
//!
//! Each file has a table of one family of functions. A row gives a signature, and the code that
//! turns a [`Call`] into formulas. [`guards`] has the formulas that several families use to
//! keep missing data out of a result.

mod aggregates;
mod choices;
mod clocks;
mod geometry;
mod guards;
mod lists;
mod maths;
mod over_time;
mod private;
mod text;

use invigil_ingest::Span;

use super::Resolver;
use crate::analysis::resolve::resolved::{Resolved, ResolvedFormula};
use crate::model::formula::FormulaId;

pub(super) const BUILTINS: &[&[Builtin]] = &[
    maths::FUNCTIONS,
    choices::FUNCTIONS,
    text::FUNCTIONS,
    lists::FUNCTIONS,
    clocks::FUNCTIONS,
    geometry::FUNCTIONS,
    over_time::FUNCTIONS,
    aggregates::FUNCTIONS,
    private::FUNCTIONS,
];

/// A function that is written in Rust.
pub(super) struct Builtin {
    /// The name, then the parameters. `?` marks one that may be left out, and `…` stands for any
    /// number.
    signature: &'static str,
    body: Body,
}

/// The code that resolves a call.
#[derive(Clone, Copy)]
enum Body {
    Value(fn(&mut Resolver, &Call) -> Option<ResolvedFormula>),
    /// It may also give a list or a name.
    Any(fn(&mut Resolver, &Call) -> Option<Resolved>),
}

/// A call of a built-in function, with its arguments resolved.
pub(super) struct Call {
    pub name: &'static str,
    /// The arguments in the order of the parameters, with `None` for one that was left out.
    pub given: Vec<Option<Resolved>>,
    pub span: Span,
}

const fn builtin(
    signature: &'static str,
    resolve: fn(&mut Resolver, &Call) -> Option<ResolvedFormula>,
) -> Builtin {
    Builtin {
        signature,
        body: Body::Value(resolve),
    }
}

/// Makes a function that gives a list or a name.
const fn compound_builtin(
    signature: &'static str,
    resolve: fn(&mut Resolver, &Call) -> Option<Resolved>,
) -> Builtin {
    Builtin {
        signature,
        body: Body::Any(resolve),
    }
}

impl Builtin {
    pub fn resolve(&self, resolver: &mut Resolver, call: &Call) -> Option<Resolved> {
        match self.body {
            Body::Value(resolve) => resolve(resolver, call).map(Resolved::One),
            Body::Any(resolve) => resolve(resolver, call),
        }
    }

    pub fn name(&self) -> &'static str {
        self.signature
            .split_once(' ')
            .map_or(self.signature, |(name, _)| name)
    }

    /// Returns each parameter's name, and whether it may be left out.
    pub fn parameters(&self) -> impl Iterator<Item = (&'static str, bool)> {
        self.signature
            .split(' ')
            .skip(1)
            .map(|parameter| (parameter.trim_end_matches('?'), parameter.ends_with('?')))
    }
}

impl Call {
    fn required(&self, index: usize) -> &Resolved {
        self.given[index]
            .as_ref()
            .expect("a call without it was refused")
    }

    fn single(&self, index: usize, resolver: &mut Resolver) -> Option<ResolvedFormula> {
        resolver.single(self.required(index))
    }

    fn condition(&self, index: usize, resolver: &mut Resolver) -> Option<FormulaId> {
        self.single(index, resolver)
            .and_then(|single| resolver.as_condition(&single))
    }

    /// Reads an optional argument. It returns `None` after a mistake, and `Some(None)` if the
    /// argument was left out.
    fn optional<T>(
        &self,
        index: usize,
        read: impl FnOnce(&Call, usize) -> Option<T>,
    ) -> Option<Option<T>> {
        if self.given[index].is_some() {
            read(self, index).map(Some)
        } else {
            Some(None)
        }
    }
}
