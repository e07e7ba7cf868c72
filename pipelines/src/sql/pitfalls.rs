//! Queries that Polars accepts and answers wrongly.

use std::ops::ControlFlow;

use sqlparser::ast::JoinConstraint::{Natural, Using};
use sqlparser::ast::{self, Ident, Join, Query, Select, Spanned};

use super::rewrite::{can_place_nulls, condition_of, is_filter, terms};
use super::survey::Refusal;

const AGGREGATES: &str = "sum count min max avg median stddev stddev_samp stdev stdev_samp variance var var_samp total first last \
    quantile_cont quantile_disc corr covar covar_pop covar_samp string_agg listagg group_concat array_agg";
const RUNNING_AGGREGATES: [&str; 4] = ["sum", "count", "min", "max"];

fn is_aggregate(call: &ast::Function) -> bool {
    AGGREGATES.split(' ').any(|name| call.name.to_string().eq_ignore_ascii_case(name))
}

/// Whether it has one that is no window's, and no subquery's.
fn has_aggregate(part: &impl ast::Visit) -> bool {
    let found = ast::visit_expressions(part, |inner| match inner {
        ast::Expr::Subquery(_) | ast::Expr::InSubquery { .. } => ControlFlow::Break(false),
        ast::Expr::Function(call) if call.over.is_none() && is_aggregate(call) => ControlFlow::Break(true),
        _ => ControlFlow::Continue(()),
    });
    found == ControlFlow::Break(true)
}

/// Polars would pair the aggregate with every row.
pub(super) fn ungrouped_column(select: &Select) -> Option<Refusal> {
    let is_grouped = !matches!(&select.group_by, ast::GroupByExpr::Expressions(keys, _) if keys.is_empty());
    let column = select.projection.iter().filter_map(expression_of).find(|item| column_of(item).is_some())?;
    let message = || format!("`{column}` stands beside an aggregate, and there is no GROUP BY");
    let remedy = "group by it, or pick a row with ORDER BY … LIMIT 1";
    (!is_grouped && select.projection.iter().any(has_aggregate)).then(|| (Some(column.span()), message(), remedy))
}

/// Polars makes any join on an inequality an inner one, and takes the key of USING from the left table alone.
pub(super) fn misread_join(join: &Join) -> Option<Refusal> {
    use ast::JoinOperator::*;
    if let Right(Using(_) | Natural) | RightOuter(Using(_) | Natural) | FullOuter(Using(_) | Natural) = join.join_operator {
        let message = "a RIGHT or FULL JOIN needs ON".to_owned();
        return Some((Some(join.relation.span()), message, "write ON a.key = b.key, and select coalesce(a.key, b.key)"));
    }
    let is_equality = |term: &&ast::Expr| matches!(term, ast::Expr::BinaryOp { op: ast::BinaryOperator::Eq, .. });
    let condition = condition_of(join).filter(|_| !matches!(join.join_operator, Join(_) | Inner(_)))?;
    let term = terms(condition).into_iter().find(|term| !is_equality(term) && !is_filter(term))?;
    Some((Some(term.span()), "the ON of an outer join can only have `=`".to_owned(), "make an inner join first, in a WITH query"))
}

/// Polars runs only four aggregates along an order, and row by row even where rows tie. It takes no window over groups.
pub(super) fn misread_window(call: &ast::Function) -> Option<Refusal> {
    let (window, place) = (call.over.as_ref()?, Some(call.name.span()));
    if has_aggregate(&call.args) || has_aggregate(window) {
        return Some((place, "a window cannot take an aggregate".to_owned(), "group the rows first, in a WITH query"));
    }
    if call.name.to_string().eq_ignore_ascii_case("last_value") {
        return Some((place, "last_value is not supported".to_owned(), "use first_value, with the opposite order"));
    }
    if let ast::WindowType::WindowSpec(window) = window
        && window.order_by.iter().skip(can_place_nulls(window).into()).any(|key| key.options.nulls_first.is_some())
    {
        let message = "a window can place the nulls of its first key only, and only if its keys are columns".to_owned();
        return Some((place, message, "give the nulls a value with coalesce()"));
    }
    let is_right = match window {
        ast::WindowType::WindowSpec(window) if window.order_by.is_empty() => true,
        ast::WindowType::WindowSpec(window) => {
            window.window_frame.is_some() && RUNNING_AGGREGATES.contains(&&*call.name.to_string().to_lowercase())
        }
        ast::WindowType::NamedWindow(_) => false,
    };
    let remedy = "a running total is sum, count, min or max OVER (ORDER BY … ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)";
    (is_aggregate(call) && !is_right).then(|| (place, "this window is not supported".to_owned(), remedy))
}

/// Polars would sort by the answer's column of that name, whichever table's that is.
pub(super) fn misread_order(query: &Query) -> Option<Refusal> {
    let (ast::SetExpr::Select(select), ast::OrderByKind::Expressions(keys)) = (&*query.body, &query.order_by.as_ref()?.kind)
    else {
        return None;
    };
    let is_hidden_by = |key: &ast::Expr, item: &ast::SelectItem| match item {
        ast::SelectItem::ExprWithAlias { expr, alias } => Some(alias) == column_of(key) && expr != key,
        ast::SelectItem::UnnamedExpr(expr @ ast::Expr::CompoundIdentifier(_)) => column_of(expr) == column_of(key) && expr != key,
        _ => false,
    };
    let mut qualified = keys.iter().map(|key| &key.expr).filter(|key| matches!(key, ast::Expr::CompoundIdentifier(_)));
    let key = qualified.find(|key| select.projection.iter().any(|item| is_hidden_by(key, item)))?;
    Some((Some(key.span()), "the answer has another column of this name".to_owned(), "give that one a name of its own, with AS"))
}

fn expression_of(item: &ast::SelectItem) -> Option<&ast::Expr> {
    if let ast::SelectItem::UnnamedExpr(expr) | ast::SelectItem::ExprWithAlias { expr, .. } = item { Some(expr) } else { None }
}

fn column_of(expression: &ast::Expr) -> Option<&Ident> {
    match expression {
        ast::Expr::Identifier(name) => Some(name),
        ast::Expr::CompoundIdentifier(parts) => parts.last(),
        _ => None,
    }
}
