//! Makes random rules and runs, over so few instants and values that bounds and ties are hit all
//! the time.
//!
//! This file makes checks and temporal formulas. `stateful` adds aggregates, scopes and keys, `lists`
//! arrays, and `timing` `expect own` and moving margins. `runs` makes the logs.

mod lists;
mod runs;
mod stateful;
mod timing;

pub use self::lists::arrays;
pub use self::runs::make_doubtful;
pub use self::timing::{durations, queues};
use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use crate::tests::arrays::Layout;
use crate::tests::ast::{Check, Condition, Form, Number, Run, SIGNALS, Step, Window, is_event};

const EVENTS: [&str; 3] = ["A", "B", "C"];

/// Makes random parts of a case.
pub struct Generator<'a> {
    random: &'a mut StdRng,
    /// The bound values that may be read here.
    pub bound: Vec<Number>,
    /// Whether the next temporal formula ties every event to one bound value, as keyed requirements
    /// do.
    pub is_keyed: bool,
    /// Whether to go beyond temporal logic and steps.
    remembers: bool,
    /// How arrays are written, if the case has any.
    layout: Option<Layout>,
}

/// Makes four checks of any form, and a run.
pub fn case(random: &mut StdRng, remembers: bool) -> (Vec<Check>, Run) {
    Generator::new(random, remembers).case()
}

/// Makes triggers that each expect one record, which the engine pairs off by a hash join.
pub fn exchanges(random: &mut StdRng) -> (Vec<Check>, Run) {
    let mut generator = Generator::new(random, false);
    let exchange = |_| {
        generator.bound.clear();
        let trigger = generator.event();
        generator.bind("x", &trigger);
        let subject = generator.event();
        let limit = generator.sometimes(0.8, |this| this.below(9));
        let form = Form::On(
            trigger,
            vec![Step {
                word: "expect",
                subject,
                is_own: false,
                name: None,
                limit,
                without: None,
                unless: None,
            }],
        );
        Check::new(form)
    };
    ((0..4).map(exchange).collect(), generator.run())
}

/// Makes steps whose filters have alternatives and inequalities, and for which many instances wait
/// at once.
pub fn searches(random: &mut StdRng) -> (Vec<Check>, Run) {
    let mut generator = Generator::new(random, false);
    let search = |_| {
        generator.bound.clear();
        let trigger = Condition::Event("A", None);
        generator.bind("x", &trigger);
        let answer = |this: &mut Generator| {
            Condition::Event(this.pick(&EVENTS), Some(this.bound_filter(2).into()))
        };
        let word = generator.pick(&["expect", "forbid"]);
        let subject = answer(&mut generator);
        let limit = generator.sometimes(0.7, |this| this.below(40));
        let unless = generator.sometimes(0.3, answer);
        let form = Form::On(
            trigger,
            vec![Step {
                word,
                subject,
                is_own: false,
                name: None,
                limit,
                without: None,
                unless,
            }],
        );
        Check::new(form)
    };
    ((0..8).map(search).collect(), generator.run_with_events(0.9))
}

/// Makes checks on single instants, many of which contradict each other.
pub fn claims(random: &mut StdRng) -> (Vec<Check>, Run) {
    let mut generator = Generator::new(random, false);
    let claim = |_| {
        let depth = generator.below(3);
        let form = Form::When(
            generator.sometimes(0.6, |this| this.condition(depth / 2)),
            generator.condition(depth),
        );
        Check::new(form)
    };
    ((0..24).map(claim).collect(), generator.run())
}

impl Generator<'_> {
    fn new(random: &mut StdRng, remembers: bool) -> Generator<'_> {
        Generator {
            random,
            bound: Vec::new(),
            is_keyed: false,
            remembers,
            layout: None,
        }
    }

    fn case(&mut self) -> (Vec<Check>, Run) {
        let mut checks: Vec<_> = (0..4).map(|_| self.check()).collect();
        let mut run = self.run();
        if self.layout.is_some() {
            self.add_arrays(&mut run);
        }
        if self.remembers {
            let has_keys = self
                .sometimes(0.3, |this| this.add_keys(&mut run))
                .is_some();
            for check in &mut checks {
                self.add_settings(check, has_keys);
            }
            run.max_age_of_c = self.sometimes(0.2, |this| this.below(6));
        }
        (checks, run)
    }

    /// Decides whether the next part reads an array.
    fn wants_array(&mut self) -> bool {
        self.layout.is_some() && self.random.random_bool(0.4)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(self.random).unwrap().clone()
    }

    /// Returns a number from 0 up to, but not including, `limit`.
    pub fn below(&mut self, limit: i64) -> i64 {
        self.random.random_range(0..limit)
    }

    /// Makes something with the given probability.
    pub fn sometimes<T>(&mut self, chance: f64, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.random.random_bool(chance).then(|| make(self))
    }

    fn check(&mut self) -> Check {
        self.bound.clear();
        let depth = self.below(4);
        let form = match self.below(12) {
            0 => Form::Initially(self.condition(depth)),
            1 => Form::Finally(self.condition(depth)),
            2 => Form::Goal(self.condition(depth)),
            3..7 => Form::When(
                self.sometimes(0.6, |this| this.condition(1)),
                self.condition(depth),
            ),
            _ => self.on(),
        };
        let warmup = self.pick(&[0, 0, 0, 1, 5]);
        let cooldown = self.pick(&[0, 0, 0, 1, 5]);
        Check {
            warmup,
            cooldown,
            ..Check::new(form)
        }
    }

    fn on(&mut self) -> Form {
        let trigger = self.part();
        self.bind("x", &trigger);
        let count = 1 + self.below(3);
        let mut steps = Vec::new();
        for index in 0..count {
            let word = self.pick(if index + 1 == count {
                &["assert", "expect", "forbid"][..]
            } else {
                &["assert", "expect", "expect"]
            });
            // Only a step that waits can have a limit or an `unless`.
            let waits = if word == "assert" { 0.0 } else { 1.0 };
            let step = Step {
                word,
                subject: if word == "assert" {
                    self.bound_condition()
                } else {
                    self.part()
                },
                is_own: false,
                name: (word == "expect").then_some(["y", "z", "w"][index as usize]),
                limit: self.sometimes(0.7 * waits, |this| this.below(9)),
                without: self.sometimes(if word == "expect" { 0.3 } else { 0.0 }, Self::part),
                unless: self.sometimes(0.3 * waits, Self::part),
            };
            if let Some(name) = step.name {
                self.bind(name, &step.subject);
            }
            steps.push(step);
        }
        Form::On(trigger, steps)
    }

    /// Lets later conditions read through a name.
    fn bind(&mut self, name: &'static str, matched: &Condition) {
        let fields = if is_event(matched) {
            ["id", "n"]
        } else {
            ["a", "b"]
        };
        self.bound
            .extend(fields.map(|field| Number::Bound(name, field)));
    }

    /// Returns a trigger, or something that a step waits for.
    fn part(&mut self) -> Condition {
        match self.below(10) {
            0..5 => self.event(),
            5 => Condition::Connective("or", self.event().into(), self.event().into()),
            _ => self.bound_condition(),
        }
    }

    /// Returns a condition that reads at most one bound value. With a key of several parts, some of
    /// them unknown, the engine is only cautious.
    fn bound_condition(&mut self) -> Condition {
        if !self.bound.is_empty() && self.wants_array() {
            let bound = self.pick(&self.bound.clone());
            return self.bound_array_condition(&bound);
        }
        let all = std::mem::take(&mut self.bound);
        if let Some(one) = all.choose(self.random) {
            self.bound.push(one.clone());
        }
        self.is_keyed = !all.is_empty() && self.random.random_bool(0.5);
        let depth = self.below(3);
        let condition = self.condition(depth);
        self.bound = all;
        self.is_keyed = false;
        condition
    }

    pub fn event(&mut self) -> Condition {
        let mut filter = self.sometimes(0.5, |this| this.filter(1));
        let keys = if self.is_keyed {
            1
        } else {
            self.pick(&[0, 1, 1, 2]).min(self.bound.len())
        };
        for _ in 0..keys {
            let key = Condition::Compare(
                "==",
                Number::Field(self.pick(&["id", "id", "n"])),
                self.pick(&self.bound.clone()),
            );
            filter = Some(filter.map_or(key.clone(), |other| {
                Condition::Connective("and", other.into(), key.into())
            }));
        }
        Condition::Event(self.pick(&EVENTS), filter.map(Box::new))
    }

    fn filter(&mut self, depth: i64) -> Condition {
        if self.wants_array() {
            return self.array_filter();
        }
        match self.below(if depth > 0 { 6 } else { 4 }) {
            0 => Condition::Has(self.pick(&["id", "n"])),
            1..4 => {
                let constant = Number::Constant(self.below(3) as f64);
                let others = [
                    vec![constant.clone(), constant, Number::DeclaredSignal("a")],
                    self.bound.clone(),
                ]
                .concat();
                Condition::Compare(
                    self.pick(&["==", "!=", "<", ">="]),
                    Number::Field(self.pick(&["id", "n"])),
                    self.pick(&others),
                )
            }
            4 => Condition::Not(self.filter(0).into()),
            _ => Condition::Connective(
                self.pick(&["and", "or"]),
                self.filter(0).into(),
                self.filter(0).into(),
            ),
        }
    }

    /// Returns a filter that mostly compares the record's fields with bound values.
    fn bound_filter(&mut self, depth: i64) -> Condition {
        let comparison = self.pick(&["==", "==", "==", "!=", "<", "<=", ">", ">="]);
        let field = Number::Field(self.pick(&["id", "n"]));
        let bound = self.pick(&self.bound.clone());
        match self.below(if depth > 0 { 24 } else { 8 }) {
            0 => self.filter(0),
            1 => Condition::Compare(comparison, bound, Number::Constant(self.below(3) as f64)),
            2..4 => Condition::Compare(comparison, bound, field),
            4..8 => Condition::Compare(comparison, field, bound),
            8..10 => Condition::Not(self.bound_filter(depth - 1).into()),
            _ => {
                let [left, right] = [(); 2].map(|()| self.bound_filter(depth - 1).into());
                Condition::Connective(self.pick(&["and", "or"]), left, right)
            }
        }
    }

    pub fn number(&mut self, depth: i64) -> Number {
        match self.below(if depth > 0 { 12 } else { 8 }) {
            0..2 if !self.bound.is_empty() && !self.is_keyed => self.pick(&self.bound.clone()),
            0..5 => Number::Signal(self.pick(&SIGNALS)),
            5..8 => Number::Constant(self.below(5) as f64 / 2.0),
            8 => Number::Abs(self.number(1).into()),
            9 => Number::Count(self.condition(1).into()),
            _ => Number::Operation(
                self.pick(&["+", "-", "*", "/", "%", "min", "max"]),
                self.number(0).into(),
                self.number(0).into(),
            ),
        }
    }

    pub fn condition(&mut self, depth: i64) -> Condition {
        if depth <= 0 && self.wants_array() {
            return self.signal_array_condition();
        }
        if self.remembers && depth <= 0 && self.below(2) == 0 {
            return self.remembering_comparison();
        }
        let operand = |this: &mut Self| {
            let depth = depth - 1 - this.below(4) / 3;
            this.condition(depth)
        };
        let choice = if depth > 0 {
            10 + self.below(12)
        } else {
            self.below(10)
        };
        match choice {
            0 => self
                .sometimes(0.3, |this| Condition::Constant(this.below(2) == 0))
                .unwrap_or(Condition::NotZero(self.number(0))),
            1..4 => self.event(),
            4..7 if self.is_keyed => self.event(),
            4..10 => Condition::Compare(
                self.pick(&["<", "<=", ">", ">=", "==", "!="]),
                self.number(1),
                self.number(0),
            ),
            10 => Condition::Not(operand(self).into()),
            11 => Condition::Edge(self.pick(&["rise", "fall"]), operand(self).into()),
            12..15 => Condition::Connective(
                self.pick(&["and", "or", "implies"]),
                operand(self).into(),
                operand(self).into(),
            ),
            _ => self.window(operand),
        }
    }

    fn window(&mut self, operand: impl Fn(&mut Self) -> Condition) -> Condition {
        let word = self.pick(&[
            "always",
            "eventually",
            "historically",
            "once",
            "until",
            "until",
            "since",
            "since",
        ]);
        let from = self.pick(&[0, 0, 0, 1, 2, 5]);
        let to = self.sometimes(0.65, |this| from + this.below(6));
        let left = matches!(word, "until" | "since").then(|| operand(self));
        Condition::Window(Box::new(Window {
            word,
            from,
            to,
            left,
            operand: operand(self),
        }))
    }
}
