//! Makes random arrays, comprehensions over them, and uses of `is_nan`.

use std::collections::HashSet;

use rand::rngs::StdRng;

use super::Generator;
use crate::tests::arrays::{
    ARRAY_FIELD, ARRAY_SIGNAL, Comprehension, Element, Layout, is_array, pack,
};
use crate::tests::ast::{Check, Condition, Number, Run, SIGNALS};

/// The most elements that an array has. The engine vectorises a loop from 3 on.
const WIDTH: usize = 5;

/// Makes four checks of any form that read arrays, and a run that has them.
pub fn arrays(random: &mut StdRng, remembers: bool) -> (Vec<Check>, Run) {
    let mut generator = Generator::new(random, remembers);
    let layout = generator.pick(&[
        Layout::List,
        Layout::List,
        Layout::Objects,
        Layout::ColumnsWithLength,
        Layout::Columns,
    ]);
    generator.layout = Some(layout);
    let (checks, mut run) = generator.case();
    if layout == Layout::Columns {
        // No check passes if the first record of a table leaves its last columns empty.
        let mut begun = HashSet::new();
        for record in &mut run.records {
            for (name, value) in &mut record.fields {
                if is_array(name) && begun.insert(record.event) {
                    *value = pack(&[(); WIDTH].map(|()| Element(generator.below(4) as u8)));
                }
            }
        }
    }
    (checks, run)
}

impl Generator<'_> {
    /// Gives most records an array.
    pub fn add_arrays(&mut self, run: &mut Run) {
        run.layout = self.layout;
        let chance_of_flaw = self.pick(&[0.0, 0.1, 0.3]);
        let is_table = self.layout == Some(Layout::Columns);
        for record in &mut run.records {
            let length = if is_table {
                WIDTH as i64
            } else {
                self.below(WIDTH as i64 + 1)
            };
            let element = |_| {
                let flaws = [Element::NAN, Element::NAN, Element::MISSING];
                self.sometimes(chance_of_flaw, |this| this.pick(&flaws))
                    .unwrap_or(Element(self.below(4) as u8))
            };
            let elements: Vec<_> = (0..length).map(element).collect();
            let is_blank = is_table && elements.iter().all(|&own| own == Element::MISSING);
            if record.gap_until.is_none() && !is_blank && self.below(6) > 0 {
                let name = record.event.map_or(ARRAY_SIGNAL, |_| ARRAY_FIELD);
                record.fields.push((name, pack(&elements)));
            }
        }
    }

    /// Returns a condition on the array that is a signal, or `is_nan` of another signal.
    pub fn signal_array_condition(&mut self) -> Condition {
        let mut others = vec![Number::Signal(self.pick(&SIGNALS))];
        if !self.is_keyed {
            others.extend(self.bound.clone());
        }
        self.array_condition(Number::Signal(ARRAY_SIGNAL), &others)
    }

    /// Returns a filter on the array that is a field, or `is_nan` of another field.
    pub fn array_filter(&mut self) -> Condition {
        let others = [Number::Field("n"), Number::DeclaredSignal("a")];
        self.array_condition(Number::Field(ARRAY_FIELD), &others)
    }

    /// Returns a condition on the array that has the same bound name as `bound`.
    pub fn bound_array_condition(&mut self, bound: &Number) -> Condition {
        let array = match *bound {
            Number::Bound(name, "a" | "b") => Number::Bound(name, ARRAY_SIGNAL),
            Number::Bound(name, _) => Number::Bound(name, ARRAY_FIELD),
            _ => unreachable!("only these are bound"),
        };
        let others = [bound.clone(), Number::Signal(self.pick(&SIGNALS))];
        self.array_condition(array, &others)
    }

    /// Returns a whole number that is made of the array that is a signal.
    pub fn array_summary(&mut self) -> Number {
        let function = self.pick(&["min", "max", "sum", "length"]);
        self.folded(
            function,
            Number::Signal(ARRAY_SIGNAL),
            &[Number::Constant(1.0)],
        )
    }

    /// `others` are the values that may be read here beside the elements.
    fn array_condition(&mut self, array: Number, others: &[Number]) -> Condition {
        match self.below(8) {
            0..2 => Condition::IsNan(self.pick(others)),
            2..5 => self.quantified(array, 0, others),
            _ => {
                let function = self.pick(&["min", "max", "sum", "length", "mean"]);
                Condition::Compare(
                    self.pick(&["<", "<=", ">", ">=", "==", "!="]),
                    self.folded(function, array, others),
                    Number::Constant(self.below(8) as f64 / 2.0),
                )
            }
        }
    }

    fn quantified(&mut self, array: Number, depth: usize, others: &[Number]) -> Condition {
        let item = match self.below(8) {
            0 if depth == 0 => {
                let outer = self.element(0);
                let pair = Condition::Compare(self.pick(&["<", ">="]), self.element(1), outer);
                let inner = self.comprehension(pair, array.clone(), 1, others);
                Condition::Quantified(self.pick(&["all", "any"]), inner)
            }
            1 => Condition::Connective(
                self.pick(&["and", "or", "implies"]),
                self.element_test(depth, others).into(),
                self.element_test(depth, others).into(),
            ),
            _ => self.element_test(depth, others),
        };
        let list = self.comprehension(item, array, depth, others);
        Condition::Quantified(self.pick(&["all", "any"]), list)
    }

    fn folded(&mut self, function: &'static str, array: Number, others: &[Number]) -> Number {
        // A length does not read its items, so it would not wait for a signal in them.
        let item = match function {
            "length" => self.element(0),
            _ => self.element_value(0, others),
        };
        Number::Folded(function, self.comprehension(item, array, 0, others))
    }

    fn comprehension<T>(
        &mut self,
        item: T,
        array: Number,
        depth: usize,
        others: &[Number],
    ) -> Box<Comprehension<T>> {
        Box::new(Comprehension {
            item,
            depth,
            array,
            filter: self.sometimes(0.5, |this| this.element_test(depth, others)),
        })
    }

    fn element(&self, depth: usize) -> Number {
        Number::Element(depth, self.layout == Some(Layout::Objects))
    }

    /// Returns a whole number that reads the element, so that sums are exact in any order.
    fn element_value(&mut self, depth: usize, others: &[Number]) -> Number {
        let element = self.element(depth);
        let operator = self.pick(&["+", "-", "*", "%", "min", "max"]);
        match self.below(6) {
            0 => Number::Operation(operator, element.into(), self.pick(others).into()),
            1 => {
                let difference = Number::Operation("-", self.pick(others).into(), element.into());
                Number::Abs(difference.into())
            }
            _ => element,
        }
    }

    fn element_test(&mut self, depth: usize, others: &[Number]) -> Condition {
        let is_nan = Condition::IsNan(self.element(depth));
        match self.below(10) {
            0 => is_nan,
            1..3 => Condition::Not(is_nan.into()),
            3 => Condition::NotZero(self.element(depth)),
            _ => Condition::Compare(
                self.pick(&["<", "<=", ">", ">=", "==", "!="]),
                self.element_value(depth, others),
                self.sometimes(0.3, |this| this.pick(others))
                    .unwrap_or(Number::Constant(self.below(7) as f64 / 2.0)),
            ),
        }
    }
}
