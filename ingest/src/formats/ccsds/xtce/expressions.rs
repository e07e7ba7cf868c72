//! Reads the conditions, the amounts and the calibrators, all of which may refer to parameters.

use super::super::dictionary::{
    Amount, Calibrator, Comparison, Condition, MathStep, Operand, Operator, Reference, Refusal,
    SplinePoint, Term,
};
use super::Loader;
use super::index::Section;
use super::xml::Element;
use crate::parse::parse_spelt_number;

impl<'a> Loader<'a> {
    pub(super) fn reference(&mut self, element: Element<'a>) -> Result<Reference, Refusal> {
        if element
            .parsed::<i64>("instance")?
            .is_some_and(|instance| instance != 0)
        {
            return Err(element.bad_value("instance"));
        }
        let target = self
            .index
            .find_target(element, "parameterRef", Section::Parameters)?;
        if target.members.contains('[') {
            return Err(element.bad_value("parameterRef"));
        }
        let key = (
            self.parameter_id(target.element),
            target.members.replace('/', ".").into(),
        );
        Ok(Reference {
            variable: self.variables.insert_full(key).0,
            is_calibrated: element.flag("useCalibratedValue", true),
        })
    }

    /// Reads an element whose children must all hold, such as `RestrictionCriteria`.
    pub(super) fn criteria(&mut self, element: Element<'a>) -> Condition {
        Condition::All(self.parts_of(element, 0))
    }

    fn parts_of(&mut self, element: Element<'a>, depth: usize) -> Vec<Condition> {
        let parts = element.children().map(|child| self.condition(child, depth));
        parts
            .map(|part| part.unwrap_or_else(Condition::Refused))
            .collect()
    }

    fn condition(&mut self, element: Element<'a>, depth: usize) -> Result<Condition, Refusal> {
        self.spend(element, 1, depth)?;
        Ok(match element.tag() {
            "Comparison" => {
                let symbol = element.attribute("comparisonOperator").unwrap_or("==");
                Condition::Compare(Comparison {
                    left: self.reference(element)?,
                    operator: Operator::from_symbol(symbol.trim())
                        .ok_or_else(|| element.bad_value("comparisonOperator"))?,
                    right: literal(element.required("value")?),
                })
            }
            "Condition" => Condition::Compare(self.comparison_check(element)?),
            "ComparisonList" | "BooleanExpression" | "ANDedConditions" => {
                Condition::All(self.parts_of(element, depth + 1))
            }
            "ORedConditions" => Condition::Any(self.parts_of(element, depth + 1)),
            _ => return Err(element.unsupported()),
        })
    }

    fn comparison_check(&mut self, element: Element<'a>) -> Result<Comparison, Refusal> {
        let operator = element.required_child("ComparisonOperator")?;
        let right = match element.children_named("ParameterInstanceRef").nth(1) {
            Some(other) => Operand::Variable(self.reference(other)?),
            None => literal(element.required_child("Value")?.text()),
        };
        Ok(Comparison {
            left: self.reference(element.required_child("ParameterInstanceRef")?)?,
            operator: Operator::from_symbol(operator.text()).ok_or_else(|| operator.bad_text())?,
            right,
        })
    }

    /// Reads an element that holds a fixed value, a dynamic one or a table of them.
    pub(super) fn amount(&mut self, element: Element<'a>) -> Result<Amount, Refusal> {
        if let Some(dynamic) = element.child("DynamicValue") {
            let coefficient = |name, default| match dynamic.child("LinearAdjustment") {
                Some(line) => line.parsed(name).map(|number| number.unwrap_or(default)),
                None => Ok(default),
            };
            return Ok(Amount::Linear {
                reference: self.reference(dynamic.required_child("ParameterInstanceRef")?)?,
                slope: coefficient("slope", 1.0)?,
                intercept: coefficient("intercept", 0.0)?,
            });
        }
        if let Some(list) = element.child("DiscreteLookupList") {
            let mut rows = Vec::new();
            for row in list.children_named("DiscreteLookup") {
                self.spend(row, 1, 0)?;
                rows.push((self.criteria(row), row.required_float("value")? as i64));
            }
            let default = list.parsed("defaultValue")?;
            rows.extend(default.map(|amount| (Condition::ALWAYS, amount)));
            return Ok(Amount::Lookup(rows));
        }
        let fixed = element.child("FixedValue").unwrap_or(element);
        let number = parse_spelt_number(fixed.text().as_bytes());
        let whole = number.and_then(|number| i64::try_from(number.to_integer()?).ok());
        whole.map(Amount::Fixed).ok_or_else(|| fixed.bad_text())
    }

    /// Reads an element that holds one calibrator, such as `DefaultCalibrator`.
    pub(super) fn calibrator(&mut self, holder: Element<'a>) -> Result<Calibrator, Refusal> {
        let element = holder
            .children()
            .find(|child| child.tag() != "AncillaryDataSet");
        let element = element.ok_or_else(|| holder.lacks("PolynomialCalibrator"))?;
        self.spend(element, element.children().count(), 0)?;
        match element.tag() {
            "PolynomialCalibrator" => polynomial(element),
            "SplineCalibrator" => spline(element),
            "MathOperationCalibrator" => self.math(element),
            _ => Err(element.unsupported()),
        }
    }

    fn math(&mut self, element: Element<'a>) -> Result<Calibrator, Refusal> {
        let mut steps = Vec::new();
        for item in element.children() {
            steps.push(match item.tag() {
                "AncillaryDataSet" => continue,
                "ThisParameterOperand" => MathStep::Raw,
                "ValueOperand" => {
                    MathStep::Constant(item.text().parse().map_err(|_| item.bad_text())?)
                }
                "ParameterInstanceRefOperand" => MathStep::Variable(self.reference(item)?),
                "Operator" => MathStep::operator(item.text()).ok_or_else(|| item.bad_text())?,
                _ => return Err(item.unsupported()),
            });
        }
        if !MathStep::are_balanced(&steps) {
            return Err(element.refusal("the operands and operators do not give one value"));
        }
        Ok(Calibrator::Math(steps))
    }
}

fn literal(text: &str) -> Operand {
    Operand::Literal {
        text: text.into(),
        number: parse_spelt_number(text.trim().as_bytes()),
    }
}

fn polynomial(element: Element) -> Result<Calibrator, Refusal> {
    element.required_child("Term")?;
    let terms = element.children_named("Term").map(|term| {
        Ok(Term {
            coefficient: term.required_float("coefficient")?,
            exponent: term.required_float("exponent")?,
        })
    });
    terms.collect::<Result<_, _>>().map(Calibrator::Polynomial)
}

fn spline(element: Element) -> Result<Calibrator, Refusal> {
    let mut points = Vec::new();
    for point in element.children_named("SplinePoint") {
        let with_order = if point.attribute("order").is_some() {
            point
        } else {
            element
        };
        points.push(SplinePoint {
            raw: point.required_float("raw")?,
            calibrated: point.required_float("calibrated")?,
            is_flat: match with_order.parsed("order")? {
                Some(0) => true,
                Some(1_u32) | None => false,
                Some(_) => return Err(with_order.bad_value("order")),
            },
        });
    }
    if points.len() < 2 {
        return Err(element.refusal("a spline has fewer than two points"));
    }
    points.sort_by(|one, other| one.raw.total_cmp(&other.raw));
    Ok(Calibrator::Spline {
        points,
        extrapolates: element.flag("extrapolate", false),
    })
}
