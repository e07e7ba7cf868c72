//! From a syntax tree to a [`Model`]: looks names up, and refuses what parses but has no meaning.

mod checks;
mod expressions;
mod names;

use foldhash::{HashMap, HashSet};
use invigil_ingest::{EventId, SignalId, Time};

use crate::Mistake;
use crate::formula::FormulaId;
use crate::mistake::Span;
use crate::model::{Capture, Model};
use crate::syntax::ast::{Declaration, Item};

/// What a declared name stands for.
#[derive(Clone, Copy)]
enum Meaning {
    Formula(FormulaId),
    Duration(Time),
}

#[derive(Clone)]
enum Progress {
    Waiting,
    Underway,
    /// `None` after a mistake, which is not reported again. The name carries its filters' field uses into each check.
    Done(Option<Meaning>, FieldUses),
}

#[derive(Clone, Default)]
struct FieldUses {
    shadowed: indexmap::IndexMap<SignalId, String>,
    read: indexmap::IndexSet<(EventId, SignalId)>,
}

/// A name given with `as`.
struct Binding {
    name: String,
    bound_by: usize,
    /// `None` if a condition matched.
    events: Option<Vec<EventId>>,
}

/// What names mean at the place being resolved.
#[derive(Default)]
struct Scope {
    /// The event whose filter this is.
    filter: Option<EventId>,
    /// The name being declared, which means the signal of that name in its own definition.
    declaring: Option<String>,
    bindings: Vec<Binding>,
    /// Names that this check binds, whether or not it has yet.
    all_bound: HashSet<String>,
    captures: Vec<Capture>,
    uses: FieldUses,
}

struct Resolver<'a> {
    model: Model,
    mistakes: &'a mut Vec<Mistake>,
    declared: HashMap<&'a str, (&'a Declaration, Progress)>,
    scope: Scope,
    /// How many expressions and declarations are being resolved inside one another.
    depth: u32,
}

pub(crate) fn resolve(items: &[Item], mistakes: &mut Vec<Mistake>) -> Model {
    let mut resolver =
        Resolver { model: Model::default(), mistakes, declared: HashMap::default(), scope: Scope::default(), depth: 0 };
    let declarations =
        || items.iter().filter_map(|item| if let Item::Declaration(declaration) = item { Some(declaration) } else { None });
    for declaration in declarations() {
        if resolver.declared.contains_key(declaration.name.text.as_str()) {
            resolver.refuse::<()>(
                declaration.name.span,
                format!("`{}` is declared twice", declaration.name.text),
                "rename one of them",
            );
        } else {
            resolver.declared.insert(&declaration.name.text, (declaration, Progress::Waiting));
        }
    }
    for declaration in declarations() {
        resolver.meaning_of(&declaration.name);
    }
    let defaults =
        resolver.graces(items.iter().filter_map(|item| if let Item::Grace(grace) = item { Some(grace) } else { None }));
    let mut names = HashSet::default();
    for check in items.iter().filter_map(|item| if let Item::Check(check) = item { Some(check) } else { None }) {
        if !names.insert(&check.name.text) {
            resolver.refuse::<()>(
                check.name.span,
                format!("there are two checks called `{}`", check.name.text),
                "rename one of them",
            );
        }
        let resolved = resolver.check(check, defaults);
        resolver.model.checks.extend(resolved);
    }
    resolver.model
}

impl Resolver<'_> {
    fn refuse<T>(&mut self, span: Span, message: impl Into<String>, remedy: impl Into<String>) -> Option<T> {
        self.mistakes.push(Mistake::new(span, message, remedy));
        None
    }
}
