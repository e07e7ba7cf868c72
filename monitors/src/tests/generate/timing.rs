//! Makes checks in which instances compete for records, and those whose margins move with the
//! clock.

use rand::rngs::StdRng;

use super::{EVENTS, Generator};
use crate::tests::ast::{Check, Condition, Form, Number, Run, SIGNALS, Step, Window, is_event};

/// Makes steps with `expect own`, for which many instances wait at once.
pub fn queues(random: &mut StdRng) -> (Vec<Check>, Run) {
    let mut generator = Generator::new(random, false);
    let queue = |index| {
        generator.bound.clear();
        let mut form = if index < 2 {
            generator.on()
        } else {
            generator.queue()
        };
        if let Form::On(_, steps) = &mut form {
            for step in steps {
                step.is_own =
                    step.word == "expect" && is_event(&step.subject) && generator.below(4) > 0;
            }
        }
        Check::new(form)
    };
    ((0..6).map(queue).collect(), generator.run_with_events(0.8))
}

/// Makes checks on values that move with the clock, in the forms that give those a margin.
pub fn durations(random: &mut StdRng) -> (Vec<Check>, Run) {
    let mut generator = Generator::new(random, true);
    let check = |_| {
        let depth = generator.below(3);
        let condition = generator.timed(depth);
        let form = match generator.below(5) {
            0 => Form::Goal(condition),
            1 => Form::Initially(generator.over_the_run(condition)),
            _ => Form::When(
                generator.sometimes(0.5, |this| this.condition(0)),
                condition,
            ),
        };
        let mut check = Check::new(form);
        generator.sometimes(0.4, |this| this.add_settings(&mut check, false));
        check
    };
    ((0..4).map(check).collect(), generator.run())
}

impl Generator<'_> {
    fn queue(&mut self) -> Form {
        let trigger = Condition::Event("A", None);
        self.bind("x", &trigger);
        let answer = |this: &mut Self| match this.below(5) {
            0 => Condition::Event(this.pick(&EVENTS), None),
            1 => Condition::Event(this.pick(&EVENTS), Some(this.bound_filter(1).into())),
            2 => Condition::Connective("or", this.event().into(), this.event().into()),
            _ => this.event(),
        };
        let count = self.pick(&[1, 1, 2]);
        let step = |name| {
            let step = Step {
                word: "expect",
                subject: answer(self),
                is_own: false,
                name: Some(name),
                limit: self.sometimes(0.8, |this| this.below(16)),
                without: self.sometimes(0.2, Self::part),
                unless: self.sometimes(0.2, Self::part),
            };
            self.bind(name, &step.subject);
            step
        };
        let steps = ["y", "z"].into_iter().take(count).map(step).collect();
        Form::On(trigger, steps)
    }

    /// Returns a condition with a moving comparison somewhere among its connectives.
    fn timed(&mut self, depth: i64) -> Condition {
        if depth == 0 {
            return self.moving_inequality();
        }
        let own = self.timed(depth - 1);
        let other = match self.below(7) {
            0 => return Condition::Not(own.into()),
            1 => self.timed(depth - 1),
            2 => self.condition(1),
            3 => self.simple_condition(),
            4 => self.event(),
            _ => Condition::NotZero(Number::Signal(self.pick(&SIGNALS))),
        };
        let mut sides = [own, other];
        sides.rotate_left(self.below(2) as usize);
        let [left, right] = sides.map(Box::new);
        Condition::Connective(self.pick(&["and", "or", "implies"]), left, right)
    }

    fn moving_inequality(&mut self) -> Condition {
        let operator = self.pick(&["<", "<=", ">", ">="]);
        let limit = Number::Constant(self.below(20) as f64);
        let left = match self.below(9) {
            0 => Number::Clock,
            1 => Number::Age(self.pick(&SIGNALS)),
            2 => self.aggregate("duration", 0),
            _ => {
                let right = self.sometimes(0.3, |this| this.number(0));
                return Condition::Compare(operator, self.moving(), right.unwrap_or(limit));
            }
        };
        let [left, right] = [left, limit].map(|side| Number::Nanoseconds(side.into()));
        Condition::Compare(operator, left, right)
    }

    /// Puts a condition in an `always` or an `eventually`, which mostly has no bounds.
    fn over_the_run(&mut self, operand: Condition) -> Condition {
        let (from, to) = self.pick(&[(0, None), (0, None), (0, None), (1, None), (0, Some(9))]);
        let window = Condition::Window(Box::new(Window {
            word: self.pick(&["always", "eventually"]),
            from,
            to,
            left: None,
            operand,
        }));
        match self.below(4) {
            0 => Condition::Not(window.into()),
            _ => window,
        }
    }
}
