//! Expands functions and loops, and matches arguments with parameters.

use std::mem;

use invigil_ingest::{Span, nearest_name};

use super::builtins::{BUILTINS, Builtin, Call};
use super::{Environment, Resolver, all};
use crate::analysis::resolve::resolved::{Quantity, Resolved, ResolvedFormula};
use crate::model::formula::Formula;
use crate::syntax::ast::{Argument, ExprKind, Function, Loop, Name, Parameter};
use crate::values::arithmetic::Binary;

impl Resolver<'_> {
    /// Resolves a call. A user's function hides a standard one, so that adding to the library
    /// breaks no rules. The library sees only its own functions, and only it sees those that start
    /// with `_`.
    pub(super) fn call(
        &mut self,
        name: &Name,
        arguments: &[Argument],
        span: Span,
    ) -> Option<Resolved> {
        let text = name.text.as_str();
        let in_standard_rules = self.is_in_standard_rules(span);
        let sees_standard = in_standard_rules || !text.starts_with('_');

        let function = [in_standard_rules, sees_standard]
            .into_iter()
            .find_map(|is_standard| self.functions.get(&(is_standard, text)).copied());
        if let Some(function) = function {
            if matches!(text, "time_of" | "time_since")
                && let [argument] = arguments
                && let ExprKind::Name(bound) = &argument.value.kind
                && self.is_in_standard_rules(function.name.span)
                && self.place.all_bound.contains(&bound.text)
            {
                return self
                    .time_of_match(bound, text == "time_since", span)
                    .map(Resolved::One);
            }
            return self.expand(function, arguments, span);
        }
        if text == "has" {
            return self.has(arguments, span);
        }

        let builtin = BUILTINS
            .iter()
            .copied()
            .flatten()
            .find(|builtin| builtin.name() == text);
        match builtin {
            Some(builtin) if sees_standard => self.call_builtin(builtin, arguments, span),
            _ => self.unknown_function(name),
        }
    }

    fn call_builtin(
        &mut self,
        builtin: &Builtin,
        arguments: &[Argument],
        span: Span,
    ) -> Option<Resolved> {
        let name = builtin.name();
        let parameters: Vec<_> = builtin.parameters().collect();
        let is_variadic = matches!(parameters.first(), Some(("…", _)));
        let given = if is_variadic && arguments.iter().all(|argument| argument.name.is_none()) {
            all(arguments
                .iter()
                .map(|argument| self.meaning(&argument.value).map(Some)))?
        } else {
            self.match_arguments(name, &parameters, arguments, span)?
        };
        builtin.resolve(self, &Call { name, given, span })
    }

    /// Resolves `time_of(c)` or `time_since(c)`, where `c` is bound with `as`.
    fn time_of_match(
        &mut self,
        bound: &Name,
        is_since: bool,
        span: Span,
    ) -> Option<ResolvedFormula> {
        let time = self.bound_value(&bound.text, None, bound.span)?;
        let clock = self.make(Formula::Clock, Quantity::Duration, span)?;
        if is_since {
            self.arithmetic(Binary::Subtract, clock, time, span)
        } else {
            Some(time)
        }
    }

    fn unknown_function<T>(&mut self, name: &Name) -> Option<T> {
        let builtins = BUILTINS
            .iter()
            .copied()
            .flatten()
            .map(|builtin| builtin.name());
        let mut known: Vec<_> = self
            .functions
            .keys()
            .map(|(_, name)| *name)
            .chain(builtins)
            .filter(|name| !name.starts_with('_'))
            .collect();
        known.sort_unstable();
        known.extend(["has", "not", "always", "eventually", "historically", "once"]);
        let remedy = match nearest_name(&name.text, known) {
            _ if self.templates.contains_key(name.text.as_str()) => {
                format!("it is a template: write `use {}(…)`", name.text)
            }
            Some(near) => format!("did you mean `{near}`?"),
            None => "the manual lists the functions; an event starts with `@`".to_owned(),
        };
        self.refuse(
            name.span,
            format!("there is no function `{}`", name.text),
            remedy,
        )
    }

    /// Resolves `has(field)`. It is no ordinary built-in, because its argument is a name and not a
    /// value.
    fn has(&mut self, arguments: &[Argument], span: Span) -> Option<Resolved> {
        let [
            Argument {
                name: None,
                value: operand,
            },
        ] = arguments
        else {
            return self.refuse(span, "`has` takes one argument", "write `has(x)`");
        };
        let name = if let ExprKind::Name(name) = &operand.kind {
            Some(self.indexed(name)?)
        } else {
            None
        };
        let tested = match (&name, self.place.filter) {
            (Some(name), _) if self.place.all_bound.contains(name.split().0) => {
                self.bound_path(name).and_then(|field| self.read(&field))?
            }
            (Some(name), Some(event)) => self.field(event, &name.text, name.span)?,
            _ => {
                let remedy = "use it in a filter, as in `@Log(has(code))`";
                return self.refuse(operand.span, "`has` tests for a field of a record", remedy);
            }
        };
        self.make(Formula::Has(tested.id), Quantity::Bare, span)
            .map(Resolved::One)
    }

    /// Resolves the arguments, and puts them in the order of the parameters. `parameters` has each
    /// one's name, and whether it may be left out.
    fn match_arguments(
        &mut self,
        callee: &str,
        parameters: &[(&str, bool)],
        arguments: &[Argument],
        span: Span,
    ) -> Option<Vec<Option<Resolved>>> {
        let shown = parameters.iter().map(|&(name, is_optional)| {
            if is_optional {
                format!("{name} = …")
            } else {
                name.to_owned()
            }
        });
        let remedy = format!(
            "it reads `{callee}({})`",
            shown.collect::<Vec<_>>().join(", ")
        );

        let meanings = all(arguments
            .iter()
            .map(|argument| self.meaning(&argument.value)))?;
        let mut given = vec![None; parameters.len()];
        for (position, (argument, meaning)) in arguments.iter().zip(meanings).enumerate() {
            let index = match &argument.name {
                None if position >= parameters.len() => {
                    return self.refuse(
                        argument.value.span,
                        format!("this is one argument too many for `{callee}`"),
                        remedy,
                    );
                }
                None => position,
                Some(name) => match parameters
                    .iter()
                    .position(|(parameter, _)| *parameter == name.text)
                {
                    Some(index) => index,
                    None => {
                        return self.refuse(
                            name.span,
                            format!("`{callee}` has no parameter `{}`", name.text),
                            remedy,
                        );
                    }
                },
            };
            if given[index].replace(meaning).is_some() {
                return self.refuse(
                    argument.value.span,
                    format!("`{}` is given twice", parameters[index].0),
                    remedy,
                );
            }
        }

        match parameters
            .iter()
            .zip(&given)
            .find(|((_, is_optional), given)| !is_optional && given.is_none())
        {
            Some(((missing, _), _)) => {
                self.refuse(span, format!("`{callee}` needs its `{missing}`"), remedy)
            }
            None => Some(given),
        }
    }

    /// Returns the parameters of a function or a template, each with the value that a call gives
    /// it.
    pub(super) fn bind_parameters(
        &mut self,
        callee: &Name,
        parameters: &[Parameter],
        arguments: &[Argument],
        span: Span,
    ) -> Option<Vec<(Name, Resolved)>> {
        self.mark_read(callee.span);
        if self.expanding.contains(&callee.span) {
            return self.refuse(
                span,
                format!("`{}` is defined in terms of itself", callee.text),
                "break the circle of names",
            );
        }

        let names: Vec<_> = parameters
            .iter()
            .map(|parameter| (parameter.name.text.as_str(), parameter.default.is_some()))
            .collect();
        let given = self.match_arguments(&callee.text, &names, arguments, span)?;
        self.call_site = self.site(span);

        // A default sees the earlier parameters, and nothing of the caller's.
        let outer = mem::take(&mut self.place);
        let site = self.call_site;
        let bound = parameters
            .iter()
            .zip(given)
            .try_for_each(|(parameter, given)| {
                let meaning = given.or_else(|| self.meaning(parameter.default.as_ref()?))?;
                self.call_site = site;
                self.introduce_local(&parameter.name, meaning, "parameter")
            });
        let inner = mem::replace(&mut self.place, outer);
        bound.map(|()| inner.locals)
    }

    /// Inlines a call of a function that is written in the language.
    fn expand(
        &mut self,
        function: &Function,
        arguments: &[Argument],
        span: Span,
    ) -> Option<Resolved> {
        let outer_site = self.call_site;
        let meaning = self
            .bind_parameters(&function.name, &function.parameters, arguments, span)
            .and_then(|locals| {
                let inner = Environment {
                    locals,
                    sees_one_record: self.place.sees_one_record,
                    ..Environment::default()
                };
                let outer = mem::replace(&mut self.place, inner);
                self.expanding.push(function.name.span);
                let meaning = function.body.as_ref().and_then(|body| self.meaning(body));
                self.expanding.pop();
                self.place = outer;
                meaning
            });
        self.call_site = outer_site;
        meaning
    }

    /// Brings a parameter or a loop variable into scope.
    fn introduce_local(
        &mut self,
        name: &Name,
        meaning: Resolved,
        what: &'static str,
    ) -> Option<()> {
        if name.head < name.text.len() {
            return self.refuse(
                name.span,
                format!("a {what} is one word"),
                "take out the dots and brackets",
            );
        }
        if self
            .place
            .locals
            .iter()
            .any(|(other, _)| other.text == name.text)
        {
            return self.refuse(
                name.span,
                format!("the name `{}` is taken", name.text),
                "choose another",
            );
        }
        self.introduce(name, what);
        self.place.locals.push((name.clone(), meaning));
        Some(())
    }

    /// Brings a loop's variables into scope for one item. Several take it apart.
    pub(super) fn introduce_variables(&mut self, names: &[Name], item: &Resolved) -> Option<()> {
        let parts = match item {
            _ if names.len() == 1 => std::slice::from_ref(item),
            Resolved::List(parts, _) if parts.len() == names.len() => parts,
            _ => {
                return self.refuse(
                    item.span(),
                    format!("this is not a list of {}", names.len()),
                    "give each name a value",
                );
            }
        };
        names
            .iter()
            .zip(parts)
            .try_for_each(|(name, part)| self.introduce_local(name, part.clone(), "variable"))
    }

    /// Runs `body` for each combination of the loops' items, until it fails.
    pub(super) fn for_each(
        &mut self,
        loops: &[Loop],
        body: &mut dyn FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let Some((Loop { names, list, .. }, inner_loops)) = loops.split_first() else {
            return body(self);
        };
        let list = self.meaning(list)?;
        let outer_count = self.place.locals.len();
        self.items(&list)?.iter().try_for_each(|item| {
            let done = self
                .introduce_variables(names, item)
                .and_then(|()| self.deeper(list.span(), |this| this.for_each(inner_loops, body)));
            self.place.locals.truncate(outer_count);
            done
        })
    }
}
