//! The reference's truth values.

const INFINITY: f64 = f64::INFINITY;

/// Kleene's truth, and the least and greatest margin that the unknowns allow.
#[derive(Clone, Copy, Debug)]
pub struct Truth {
    pub holds: Option<bool>,
    least: f64,
    greatest: f64,
}

pub const UNKNOWN: Truth = Truth {
    holds: None,
    least: -INFINITY,
    greatest: INFINITY,
};

impl Truth {
    fn exactly(holds: bool, margin: f64) -> Truth {
        Truth {
            holds: Some(holds),
            least: margin,
            greatest: margin,
        }
    }

    pub fn plain(holds: Option<bool>) -> Truth {
        holds.map_or(UNKNOWN, |holds| {
            Truth::exactly(holds, if holds { INFINITY } else { -INFINITY })
        })
    }

    pub fn not(self) -> Truth {
        Truth {
            holds: self.holds.map(|holds| !holds),
            least: -self.greatest,
            greatest: -self.least,
        }
    }

    pub fn and(self, other: Truth) -> Truth {
        let holds = if self.holds == Some(false) || other.holds == Some(false) {
            Some(false)
        } else {
            self.holds.and(other.holds)
        };
        Truth {
            holds,
            least: self.least.min(other.least),
            greatest: self.greatest.min(other.greatest),
        }
    }

    pub fn or(self, other: Truth) -> Truth {
        self.not().and(other.not()).not()
    }

    /// Converts a margin that is in nanoseconds.
    pub fn in_seconds(self) -> Truth {
        Truth {
            least: self.least / 1e9,
            greatest: self.greatest / 1e9,
            ..self
        }
    }

    pub fn margin(self) -> Option<f64> {
        self.holds
            .map(|holds| if holds { self.least } else { self.greatest })
    }
}

pub fn compare(operator: &str, left: f64, right: f64) -> Truth {
    match operator {
        _ if left.is_nan() || right.is_nan() => UNKNOWN,
        "<" => Truth::exactly(left < right, right - left),
        "<=" => Truth::exactly(left <= right, right - left),
        ">" => Truth::exactly(left > right, left - right),
        ">=" => Truth::exactly(left >= right, left - right),
        "==" => Truth::exactly(
            left == right,
            if left == right {
                INFINITY
            } else {
                -(left - right).abs()
            },
        ),
        _ => compare("==", left, right).not(),
    }
}
