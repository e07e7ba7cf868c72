//! Respells ordinary SQL that Polars would refuse, or answer wrongly.

use std::ops::ControlFlow;

use polars::prelude::*;
use polars::sql::SQLContext;
use sqlparser::ast::{
    self, BinaryOperator, Join, JoinConstraint, JoinOperator, Query, Select, Statement, TableWithJoins, VisitMut, VisitorMut,
    With,
};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::{Parser, ParserOptions};

/// A difference of these would wrap around.
const UNSIGNED: &str =
    "count row_number rank dense_rank length char_length character_length octet_length bit_length array_length strpos";

/// As Polars sets it up.
pub(super) fn parser() -> Parser<'static> {
    Parser::new(&GenericDialect).with_options(ParserOptions { trailing_commas: true, ..ParserOptions::default() })
}

pub(super) fn for_polars(sql: &str, context: &SQLContext) -> PolarsResult<String> {
    let parsed = parser().try_with_sql(sql).and_then(|mut parser| parser.parse_statement());
    let Ok(Statement::Query(mut query)) = parsed else { return Ok(sql.to_owned()) };
    let original = query.clone();
    let _ = query.visit(&mut Respelling);
    if let Some(mut with) = query.with.take() {
        for mut table in std::mem::take(&mut with.cte_tables) {
            substitute(&mut table, Some(&with), context)?;
            with.cte_tables.push(table);
        }
        substitute(&mut *query, Some(&with), context)?;
        query.with = Some(with);
    } else {
        substitute(&mut *query, None, context)?;
    }
    Ok(if query == original { sql.to_owned() } else { query.to_string() })
}

/// The parts that AND joins.
pub(super) fn terms(condition: &ast::Expr) -> Vec<&ast::Expr> {
    match condition {
        ast::Expr::BinaryOp { left, op: BinaryOperator::And, right } => [terms(left), terms(right)].concat(),
        ast::Expr::Nested(inner) => terms(inner),
        term => vec![term],
    }
}

fn is_constant(expression: &impl ast::Visit) -> bool {
    let is_column = |part: &ast::Expr| matches!(part, ast::Expr::Identifier(_) | ast::Expr::CompoundIdentifier(_));
    ast::visit_expressions(expression, |part| if is_column(part) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        .is_continue()
}

/// Whether a term of ON does not compare one table's columns with another's. Polars may apply such a term to the wrong table.
pub(super) fn is_filter(term: &ast::Expr) -> bool {
    let table = |side: &ast::Expr| if let ast::Expr::CompoundIdentifier(parts) = side { Some(parts[0].clone()) } else { None };
    let ast::Expr::BinaryOp { left, op, right } = term else {
        return !matches!(term, ast::Expr::Between { .. }) && !is_constant(term);
    };
    *op == BinaryOperator::Or
        || is_constant(left) != is_constant(right)
        || table(left).is_some_and(|one| Some(one) == table(right))
}

pub(super) fn condition_of(join: &Join) -> Option<&ast::Expr> {
    use JoinOperator::*;
    match &join.join_operator {
        Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on) | Semi(on)
        | LeftSemi(on) | Anti(on) | LeftAnti(on) => {
            if let JoinConstraint::On(condition) = on {
                Some(condition)
            } else {
                None
            }
        }
        _ => None,
    }
}

/// Whether a filter means the same in WHERE as in this join's ON.
pub(super) fn takes_filters_in_where(join: &Join, from: &TableWithJoins) -> bool {
    use JoinOperator::*;
    matches!(join.join_operator, Join(_) | Inner(_))
        && !from.joins.iter().any(|other| matches!(other.join_operator, Right(_) | RightOuter(_) | FullOuter(_)))
}

fn all_of(terms: impl IntoIterator<Item = ast::Expr>) -> Option<ast::Expr> {
    terms.into_iter().reduce(|all, next| ast::Expr::BinaryOp { left: all.into(), op: BinaryOperator::And, right: next.into() })
}

struct Respelling;

impl VisitorMut for Respelling {
    type Break = ();

    /// The survey has refused any filter that cannot be moved.
    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<()> {
        for definition in &mut select.named_window {
            if let ast::NamedWindowExpr::WindowSpec(window) = &mut definition.1 {
                place_nulls(window);
            }
        }
        // Polars would call both `min(x)` and `max(x)` just `x`.
        for item in &mut select.projection {
            if let ast::SelectItem::UnnamedExpr(expr) = item
                && !matches!(expr, ast::Expr::Identifier(_) | ast::Expr::CompoundIdentifier(_))
            {
                let alias = ast::Ident::with_quote('"', expr.to_string().replace('"', ""));
                *item = ast::SelectItem::ExprWithAlias { expr: expr.clone(), alias };
            }
        }
        for join in select.from.iter_mut().flat_map(|from| &mut from.joins) {
            let all = condition_of(join).map(terms).unwrap_or_default();
            let (filters, keys): (Vec<_>, Vec<_>) = all.into_iter().cloned().partition(is_filter);
            if !filters.is_empty() {
                let on = all_of(keys).map(JoinConstraint::On);
                join.join_operator = on.map_or(JoinOperator::CrossJoin(JoinConstraint::None), JoinOperator::Inner);
                select.selection =
                    all_of(select.selection.take().into_iter().chain(filters).map(|it| ast::Expr::Nested(it.into())));
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        separate_set_operations(&mut query.body);
        if let Some(ast::OrderByKind::Expressions(keys)) = query.order_by.as_mut().map(|order| &mut order.kind) {
            // Polars sorts the answer, in which an aggregate can only be named.
            for item in query.body.as_select().into_iter().flat_map(|select| &select.projection) {
                let ast::SelectItem::ExprWithAlias { expr, alias } = item else { continue };
                let same = keys.iter_mut().filter(|key| key.expr == *expr && !matches!(expr, ast::Expr::Value(_)));
                same.for_each(|key| key.expr = ast::Expr::Identifier(alias.clone()));
            }
            // Otherwise the greatest margin would be that of a check that has none.
            keys.iter_mut()
                .filter(|key| key.options.asc == Some(false))
                .for_each(|key| _ = key.options.nulls_first.get_or_insert(false));
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expression: &mut ast::Expr) -> ControlFlow<()> {
        if let ast::Expr::Function(ast::Function { over: Some(ast::WindowType::WindowSpec(window)), .. }) = expression {
            place_nulls(window);
        }
        let respelt = respell(expression).and_then(|text| expression_of(&text));
        respelt.into_iter().for_each(|respelt| *expression = respelt);
        ControlFlow::Continue(())
    }
}

/// Polars takes EXCEPT or INTERSECT from the outermost operator of a query, so each inner one gets a query of its own.
fn separate_set_operations(body: &mut ast::SetExpr) {
    let ast::SetExpr::SetOperation { left, right, .. } = body else { return };
    for side in [left, right] {
        separate_set_operations(side);
        if matches!(**side, ast::SetExpr::SetOperation { op, .. } if op != ast::SetOperator::Union)
            && let Ok(query) = parser().try_with_sql(&side.to_string()).and_then(|mut parser| parser.parse_query())
        {
            **side = ast::SetExpr::Query(query);
        }
    }
}

/// Polars wants a window's keys to differ in name, and names every constant alike. So there is room for one made of constants.
pub(super) fn can_place_nulls(window: &ast::WindowSpec) -> bool {
    window.order_by.iter().all(|key| matches!(key.expr, ast::Expr::Identifier(_) | ast::Expr::CompoundIdentifier(_)))
}

/// In a window, Polars puts nulls first whatever is written. So the first key gets one before it, that says whether it is null.
fn place_nulls(window: &mut ast::WindowSpec) {
    let Some(key) = window.order_by.first().filter(|_| can_place_nulls(window)) else { return };
    let (is_last, is_descending) = (key.options.nulls_first != Some(true), key.options.asc == Some(false));
    let guard = format!("CASE WHEN {} IS NULL THEN {} ELSE 0 END", key.expr, if is_last == is_descending { -1 } else { 1 });
    if let Some(expr) = expression_of(&guard) {
        window.order_by.insert(0, ast::OrderByExpr { expr, ..key.clone() });
    }
}

fn expression_of(text: &str) -> Option<ast::Expr> {
    parser().try_with_sql(text).and_then(|mut parser| parser.parse_expr()).ok()
}

fn respell(expression: &ast::Expr) -> Option<String> {
    let call = match expression {
        // Polars gives null for null.
        ast::Expr::IsTrue(test) => return Some(format!("coalesce({test}, false)")),
        ast::Expr::IsNotTrue(test) => return Some(format!("(NOT coalesce({test}, false))")),
        ast::Expr::IsFalse(test) => return Some(format!("(NOT coalesce({test}, true))")),
        ast::Expr::IsNotFalse(test) => return Some(format!("coalesce({test}, true)")),
        ast::Expr::Position { .. } => return Some(format!("CAST({expression} AS BIGINT)")),
        ast::Expr::Function(call) => call,
        _ => return None,
    };
    let (name, arguments) = (call.name.to_string().to_lowercase(), call.args.to_string());
    if name == "sum" && is_constant(&call.args) && !arguments.contains("(*)") && !arguments.contains("DISTINCT") {
        // To Polars, the sum of a constant is that constant.
        let count = call.to_string().replacen(&format!("{}{arguments}", call.name), "count(*)", 1);
        return Some(format!("({arguments} * CAST({count} AS BIGINT))"));
    }
    UNSIGNED.split(' ').any(|unsigned| unsigned == name).then(|| format!("CAST({call} AS BIGINT)"))
}

/// Polars takes a subquery only after FROM or IN. One that stands for a value is answered first, the innermost before the others.
fn substitute(part: &mut impl VisitMut, with: Option<&With>, context: &SQLContext) -> PolarsResult<()> {
    let flow = ast::visit_expressions_mut(part, |expression| {
        let ast::Expr::Subquery(subquery) = expression else { return ControlFlow::Continue(()) };
        let with = subquery.with.take().or_else(|| with.filter(|with| !with.cte_tables.is_empty()).cloned());
        let value = value_of(&Query { with, ..(**subquery).clone() }, context);
        value.map_or_else(ControlFlow::Break, |value| {
            *expression = value;
            ControlFlow::Continue(())
        })
    });
    flow.break_value().map_or(Ok(()), Err)
}

fn value_of(query: &Query, context: &SQLContext) -> PolarsResult<ast::Expr> {
    let answer = context.clone().execute(&query.to_string())?.limit(2).collect()?;
    polars_ensure!(answer.width() == 1 && answer.height() < 2, SQLSyntax: "a subquery that stands for one value gives several");
    let cell = answer.columns()[0].get(0).unwrap_or_default();
    let text = match &cell {
        AnyValue::Null => "NULL".to_owned(),
        AnyValue::Boolean(flag) => flag.to_string(),
        _ if cell.is_integer() => format!("CAST('{}' AS BIGINT)", cell.try_extract::<i128>()?),
        _ if cell.dtype().is_numeric() => format!("CAST('{:e}' AS DOUBLE)", cell.try_extract::<f64>()?),
        _ => super::literal(
            cell.get_str().ok_or_else(|| polars_err!(SQLSyntax: "a subquery's value must be a number, a boolean or text"))?,
        ),
    };
    parser().try_with_sql(&text).and_then(|mut parser| parser.parse_expr()).map_err(|error| polars_err!(SQLSyntax: "{}", error))
}
