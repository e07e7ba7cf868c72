//! Makes random clocks, remembered values, aggregates, scopes and keys.

use super::Generator;
use crate::tests::ast::{Aggregate, Check, Condition, Form, Number, Run, SIGNALS, Scope, is_event};

impl Generator<'_> {
    pub fn remembering_comparison(&mut self) -> Condition {
        let bound = std::mem::take(&mut self.bound);
        let operator = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
        let is_keyed = std::mem::take(&mut self.is_keyed);
        let left = if self.below(3) == 0 {
            self.moving()
        } else {
            self.remembered(1)
        };
        self.bound = bound;
        self.is_keyed = is_keyed;
        let right = if self.below(3) == 0 {
            self.number(0)
        } else {
            Number::Constant(self.below(8) as f64 / 2.0)
        };
        Condition::Compare(operator, left, right)
    }

    /// Returns a number that moves with the clock. It is straight or monotone between its kinks, so
    /// that it may be compared anywhere.
    pub fn moving(&mut self) -> Number {
        let line = |this: &mut Self| match this.below(4) {
            0 => Number::Clock,
            1 => Number::Age(this.pick(&SIGNALS)),
            _ => {
                let function = this.pick(&["integral", "duration"]);
                this.aggregate(function, 0)
            }
        };
        let operation = |operator, left: Number, right: Number| {
            Number::Operation(operator, left.into(), right.into())
        };
        match self.below(6) {
            0 => operation(
                self.pick(&["-", "+", "min", "max", "/"]),
                line(self),
                line(self),
            ),
            1 => Number::Abs(
                operation("-", line(self), Number::Constant(self.below(9) as f64)).into(),
            ),
            _ => line(self),
        }
    }

    /// Returns a whole number, so that sums of such numbers are exact in any order.
    fn plain(&mut self, depth: i64) -> Number {
        if self.wants_array() {
            return self.array_summary();
        }
        match self.below(if depth > 0 { 8 } else { 5 }) {
            0 => Number::Operation(
                "-",
                Number::Signal(self.pick(&SIGNALS)).into(),
                Number::Signal(self.pick(&SIGNALS)).into(),
            ),
            1..5 => Number::Signal(self.pick(&SIGNALS)),
            5 => Number::Delayed(self.plain(0).into(), 1 + self.below(3)),
            _ => {
                let function = self.pick(&["captured", "sum", "highest", "streak"]);
                self.aggregate(function, 0)
            }
        }
    }

    fn remembered(&mut self, depth: i64) -> Number {
        let functions = [
            "captured",
            "first",
            "streak",
            "low_pass",
            "count",
            "sum",
            "mean",
            "stddev",
            "percentile",
            "highest",
            "lowest",
        ];
        match self.below(8) {
            0 => Number::Delayed(self.plain(depth).into(), 1 + self.below(3)),
            1 => Number::Recalled(self.plain(0).into(), self.pick(&SIGNALS), 1 + self.below(2)),
            _ => {
                let function = self.pick(&functions);
                self.aggregate(function, depth)
            }
        }
    }

    pub fn simple_condition(&mut self) -> Condition {
        Condition::Compare(
            self.pick(&["<", ">=", "=="]),
            Number::Signal(self.pick(&SIGNALS)),
            Number::Constant(self.below(3) as f64),
        )
    }

    /// Returns a condition that says when to observe, or that bounds a scope.
    fn occasion(&mut self) -> Condition {
        match self.below(7) {
            0..3 => self.event(),
            3 => Condition::Sampled(self.pick(&SIGNALS)),
            4 => Condition::Edge("rise", self.simple_condition().into()),
            5 => Condition::Window(
                crate::tests::ast::Window {
                    word: "eventually",
                    from: 0,
                    to: Some(2),
                    left: None,
                    operand: self.simple_condition(),
                }
                .into(),
            ),
            _ => self.simple_condition(),
        }
    }

    pub fn aggregate(&mut self, function: &'static str, depth: i64) -> Number {
        let is_running = matches!(function, "captured" | "first" | "streak" | "low_pass");
        let mut value = if function == "count" {
            Number::Constant(1.0)
        } else {
            self.plain(depth)
        };
        let chance_of_each = match function {
            "integral" | "duration" => 0.0,
            _ if matches!(function, "captured" | "first" | "count")
                || matches!(value, Number::Aggregate(_)) =>
            {
                1.0
            }
            _ => 0.4,
        };
        let each = self.sometimes(chance_of_each, Self::occasion);
        let reads_field = each.is_some() && function != "count" && self.below(2) == 0;
        if reads_field && let Some(Condition::Event(name, _)) = each {
            value = Number::FieldOf(name, "n");
        }
        let can_filter = !is_running && !each.as_ref().is_some_and(is_event);
        Number::Aggregate(Box::new(Aggregate {
            function,
            value,
            each,
            filter: self.sometimes(if can_filter { 0.3 } else { 0.0 }, Self::simple_condition),
            width: self.sometimes(if is_running { 0.0 } else { 0.6 }, |this| 1 + this.below(7)),
            initial: self.sometimes(if function == "captured" { 0.4 } else { 0.0 }, |_| 1.0),
        }))
    }

    pub fn add_settings(&mut self, check: &mut Check, has_keys: bool) {
        self.bound.clear();
        check.is_keyed = has_keys && self.below(3) > 0;
        check.validity = self.sometimes(0.1, |this| match this.below(3) {
            0 => Form::When(None, this.simple_condition()),
            1 => Form::Goal(this.occasion()),
            _ => Form::Finally(this.remembering_comparison()),
        });
        check.scope = self.sometimes(0.4, |this| {
            let word = this.pick(&["during", "during", "after", "between"]);
            let opens =
                this.sometimes(if word == "after" { 0.8 } else { 1.0 }, |this| match word {
                    "during" if this.below(5) == 0 => this.condition(1),
                    "during" => this.simple_condition(),
                    _ => this.occasion(),
                });
            let closes = match word {
                "during" => None,
                _ if this.below(8) == 0 && opens.is_some() => opens.clone(),
                _ => this.sometimes(
                    if word == "after" && opens.is_some() {
                        0.7
                    } else {
                        1.0
                    },
                    Self::occasion,
                ),
            };
            let trim = this.pick(&[(0, 0), (0, 0), (0, 0), (1, 0), (0, 2), (2, 1)]);
            Scope {
                word,
                opens,
                closes,
                abort: this.sometimes(0.2, Self::occasion),
                trim,
            }
        });
    }

    /// Gives most records the key `k`. `c` and `@C` are common to all the keys.
    pub fn add_keys(&mut self, run: &mut Run) {
        for record in run
            .records
            .iter_mut()
            .filter(|record| record.gap_until.is_none() && record.event != Some("C"))
        {
            let is_common = record.event.is_none() && self.below(3) == 0;
            record
                .fields
                .retain(|(name, _)| is_common == (*name == "c"));
            if !is_common {
                record
                    .fields
                    .push(("k", self.pick(&[0.0, 0.0, 1.0, 1.0, 2.0])));
            }
        }
    }
}
