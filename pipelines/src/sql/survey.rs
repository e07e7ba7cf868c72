//! Finds the tables that a query reads, and refuses what Polars must not be given or would answer wrongly.

use std::collections::HashSet;
use std::ops::ControlFlow;

use sqlparser::ast::{self, Ident, ObjectName, Query, Select, Spanned, TableFactor, Visitor};
use sqlparser::tokenizer::Span;

use super::pitfalls::{misread_join, misread_order, misread_window, ungrouped_column};
use super::rewrite::{condition_of, is_filter, takes_filters_in_where, terms};

/// Polars' time grows faster than the length of a chain of operators. A list after `IN` is no chain.
const MAX_DEPTH: usize = 1000;

#[derive(Default)]
pub(super) struct Survey {
    pub read: Vec<Ident>,
    /// The names that `WITH` gives, in lower case.
    pub given: HashSet<String>,
    /// Those of `read` that came before the end of the query that gives their name.
    pub read_before_given: Vec<Ident>,
    depth: usize,
    /// For each SELECT that is being visited, the outermost first, what it calls its tables.
    scopes: Vec<Vec<String>>,
}

pub(super) type Refusal = (Option<Span>, String, &'static str);

pub(super) fn first_part(name: &ObjectName) -> Option<Ident> {
    name.0.first()?.as_ident().cloned()
}

fn name_of(factor: &TableFactor) -> Option<Ident> {
    match factor {
        TableFactor::Table { alias: Some(alias), .. } | TableFactor::Derived { alias: Some(alias), .. } => {
            Some(alias.name.clone())
        }
        TableFactor::Table { name, .. } => first_part(name),
        _ => None,
    }
}

impl Survey {
    fn is_outer(&self, table: &Ident) -> bool {
        self.scopes.iter().rev().position(|names| names.contains(&table.value.to_lowercase())).is_some_and(|outward| outward > 0)
    }
}

impl Visitor for Survey {
    type Break = Refusal;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Refusal> {
        for table in query.with.iter().flat_map(|with| &with.cte_tables) {
            let name = table.alias.name.value.to_lowercase();
            let _ = ast::visit_relations(&table.query, |read| {
                self.read_before_given.extend(first_part(read).filter(|read| !self.given.contains(&read.value.to_lowercase())));
                ControlFlow::<()>::Continue(())
            });
            self.given.insert(name);
        }
        misread_order(query).map_or(ControlFlow::Continue(()), ControlFlow::Break)
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Refusal> {
        let factors = select.from.iter().flat_map(|from| from.joins.iter().map(|join| &join.relation).chain([&from.relation]));
        self.scopes.push(factors.filter_map(name_of).map(|name| name.value.to_lowercase()).collect());
        ungrouped_column(select).map_or(ControlFlow::Continue(()), ControlFlow::Break)?;
        select
            .from
            .iter()
            .flat_map(|from| &from.joins)
            .find_map(misread_join)
            .map_or(ControlFlow::Continue(()), ControlFlow::Break)?;
        let joins = select.from.iter().flat_map(|from| from.joins.iter().filter(|join| !takes_filters_in_where(join, from)));
        let Some(filter) = joins.filter_map(condition_of).flat_map(terms).find(|term| is_filter(term)) else {
            return ControlFlow::Continue(());
        };
        let message = "the ON of an outer join can only compare the two tables".to_owned();
        ControlFlow::Break((Some(filter.span()), message, "filter the table first, in a WITH query"))
    }

    fn post_visit_select(&mut self, _: &Select) -> ControlFlow<Refusal> {
        self.scopes.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<Refusal> {
        let TableFactor::Table { name, args, .. } = factor else { return ControlFlow::Continue(()) };
        if args.is_some() {
            // Polars' table functions open any path.
            let place = first_part(name).map(|name| name.span);
            return ControlFlow::Break((
                place,
                "a query cannot open files".to_owned(),
                "make a log a table with --log NAME=FILE",
            ));
        }
        self.read.extend(first_part(name));
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expression: &ast::Expr) -> ControlFlow<Refusal> {
        const JOIN: &str = "use a join, or `x IN (SELECT …)`";
        match expression {
            ast::Expr::Exists { .. } => return ControlFlow::Break((None, "EXISTS is not supported".to_owned(), JOIN)),
            // Polars would read the subquery's own column of that name.
            ast::Expr::CompoundIdentifier(parts) if self.is_outer(&parts[0]) => {
                let message = "a subquery cannot refer to the row outside it".to_owned();
                return ControlFlow::Break((Some(parts[0].span), message, JOIN));
            }
            ast::Expr::Function(call) if let Some(refusal) = misread_window(call) => return ControlFlow::Break(refusal),
            _ => self.depth += 1,
        }
        if self.depth <= MAX_DEPTH {
            return ControlFlow::Continue(());
        }
        ControlFlow::Break((
            None,
            format!("an expression is more than {MAX_DEPTH} operators deep"),
            "use `IN (…)` for a long list",
        ))
    }

    fn post_visit_expr(&mut self, _: &ast::Expr) -> ControlFlow<Refusal> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}
