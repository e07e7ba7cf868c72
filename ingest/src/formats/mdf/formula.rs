//! The formulas of algebraic conversions, such as `3*X*(X+42)`.

/// The most numbers, operators and brackets in a formula. It also bounds the depth of recursion.
const MAX_TOKENS: usize = 500;

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// A formula of one variable.
pub(super) enum Formula {
    Variable,
    Constant(f64),
    Unary(Unary, Box<Formula>),
    Binary(Binary, Box<[Formula; 2]>),
    /// A condition, the value if it holds, and the value if it does not.
    Choice(Box<[Formula; 3]>),
}

struct Operator {
    symbol: &'static str,
    precedence: u8,
    apply: Binary,
}

/// The precedence of a sign, which is below that of a power: `-X^2` is negative.
const SIGN: u8 = 10;
const POWER: u8 = 11;

/// The operators, each before any whose symbol starts its own.
const OPERATORS: [Operator; 19] = [
    operator("||", 1, |a, b| f64::from(a != 0.0 || b != 0.0)),
    operator("&&", 2, |a, b| f64::from(a != 0.0 && b != 0.0)),
    operator("|", 3, |a, b| on_bits(a, b, |a, b| Some(a | b))),
    operator("&", 4, |a, b| on_bits(a, b, |a, b| Some(a & b))),
    operator("==", 5, |a, b| f64::from(a == b)),
    operator("!=", 5, |a, b| f64::from(a != b)),
    operator("<<", 7, |a, b| {
        on_bits(a, b, |a, b| a.checked_shl(b.try_into().ok()?))
    }),
    operator(">>", 7, |a, b| {
        on_bits(a, b, |a, b| a.checked_shr(b.try_into().ok()?))
    }),
    operator("<=", 6, |a, b| f64::from(a <= b)),
    operator(">=", 6, |a, b| f64::from(a >= b)),
    operator("<", 6, |a, b| f64::from(a < b)),
    operator(">", 6, |a, b| f64::from(a > b)),
    operator("+", 8, |a, b| a + b),
    operator("-", 8, |a, b| a - b),
    operator("**", POWER, f64::powf),
    operator("^", POWER, f64::powf),
    operator("*", 9, |a, b| a * b),
    operator("/", 9, |a, b| a / b),
    operator("%", 9, |a, b| a % b),
];

const fn operator(symbol: &'static str, precedence: u8, apply: Binary) -> Operator {
    Operator {
        symbol,
        precedence,
        apply,
    }
}

fn on_bits(left: f64, right: f64, apply: fn(i64, i64) -> Option<i64>) -> f64 {
    apply(left as i64, right as i64)
        .filter(|_| left.is_finite() && right.is_finite())
        .map_or(f64::NAN, |bits| bits as f64)
}

fn unary_function(name: &str) -> Option<Unary> {
    Some(match name {
        "abs" | "fabs" => f64::abs,
        "sqrt" => f64::sqrt,
        "exp" => f64::exp,
        "ln" | "log" => f64::ln,
        "log10" => f64::log10,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" | "arcsin" => f64::asin,
        "acos" | "arccos" => f64::acos,
        "atan" | "arctan" => f64::atan,
        "sinh" => f64::sinh,
        "cosh" => f64::cosh,
        "tanh" => f64::tanh,
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "round" => f64::round,
        _ => return None,
    })
}

fn binary_function(name: &str) -> Option<Binary> {
    Some(match name {
        "pow" | "power" => f64::powf,
        "min" => f64::min,
        "max" => f64::max,
        _ => return None,
    })
}

impl Formula {
    /// Returns `None` if the text is not a formula of `X` or `X1`, or is too long.
    pub fn parse(text: &str) -> Option<Formula> {
        let text = text.to_ascii_lowercase();
        let mut parser = Parser {
            rest: &text,
            tokens: 0,
        };
        let formula = parser.choice()?;
        parser.rest.trim().is_empty().then_some(formula)
    }

    pub fn at(&self, x: f64) -> f64 {
        match self {
            Formula::Variable => x,
            Formula::Constant(constant) => *constant,
            Formula::Unary(apply, operand) => apply(operand.at(x)),
            Formula::Binary(apply, operands) => apply(operands[0].at(x), operands[1].at(x)),
            Formula::Choice(parts) => parts[if parts[0].at(x) != 0.0 { 1 } else { 2 }].at(x),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    tokens: usize,
}

impl<'a> Parser<'a> {
    /// Takes the next bytes as one token.
    fn take(&mut self, count: usize) -> Option<&'a str> {
        self.tokens += 1;
        let (token, rest) = self.rest.split_at_checked(count)?;
        self.rest = rest;
        (self.tokens <= MAX_TOKENS).then_some(token)
    }

    fn is_at(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.starts_with(symbol)
    }

    fn expect(&mut self, symbol: &str) -> Option<&'a str> {
        self.is_at(symbol).then(|| self.take(symbol.len()))?
    }

    fn choice(&mut self) -> Option<Formula> {
        let condition = self.operation(0)?;
        if !self.is_at("?") {
            return Some(condition);
        }
        self.take(1)?;
        let then = self.choice()?;
        self.expect(":")?;
        Some(Formula::Choice(Box::new([condition, then, self.choice()?])))
    }

    /// Parses operands that are joined by operators of at least this precedence.
    fn operation(&mut self, least: u8) -> Option<Formula> {
        let mut left = self.operand()?;
        while let Some(operator) = OPERATORS.iter().find(|known| self.is_at(known.symbol))
            && operator.precedence >= least
        {
            self.take(operator.symbol.len())?;
            // Powers group from the right, and the others from the left.
            let right = self.operation(POWER.min(operator.precedence + 1))?;
            left = Formula::Binary(operator.apply, Box::new([left, right]));
        }
        Some(left)
    }

    fn operand(&mut self) -> Option<Formula> {
        self.rest = self.rest.trim_start();
        let prefix: Unary = match self.rest.chars().next()? {
            '-' => |x| -x,
            '+' => |x| x,
            '!' => |x| f64::from(x == 0.0),
            '~' => |x| on_bits(x, 0.0, |bits, _| Some(!bits)),
            '(' => {
                self.take(1)?;
                let inside = self.choice()?;
                return self.expect(")").map(|_| inside);
            }
            '0'..='9' | '.' => return self.number().map(Formula::Constant),
            _ => return self.named(),
        };
        self.take(1)?;
        Some(Formula::Unary(prefix, Box::new(self.operation(SIGN)?)))
    }

    /// Returns where the run of letters, digits and points from `start` ends.
    fn word_end(&self, start: usize) -> usize {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'.';
        start + self.rest.bytes().skip(start).take_while(is_in_word).count()
    }

    fn number(&mut self) -> Option<f64> {
        let mut end = self.word_end(0);
        if self.rest.starts_with("0x") {
            let digits = &self.take(end)?[2..];
            return u64::from_str_radix(digits, 16).ok().map(|bits| bits as f64);
        }
        if self.rest[..end].ends_with('e') && self.rest[end..].starts_with(['+', '-']) {
            end = self.word_end(end + 1);
        }
        self.take(end)?.parse().ok()
    }

    /// Parses the variable, a constant or a call.
    fn named(&mut self) -> Option<Formula> {
        let name = self.take(self.word_end(0))?;
        match name {
            "x" | "x1" => return Some(Formula::Variable),
            "pi" => return Some(Formula::Constant(std::f64::consts::PI)),
            "inf" => return Some(Formula::Constant(f64::INFINITY)),
            "nan" => return Some(Formula::Constant(f64::NAN)),
            _ => self.expect("(")?,
        };
        let first = self.choice()?;
        let call = if let Some(apply) = unary_function(name) {
            Formula::Unary(apply, Box::new(first))
        } else {
            self.expect(",")?;
            Formula::Binary(binary_function(name)?, Box::new([first, self.choice()?]))
        };
        self.expect(")").map(|_| call)
    }
}
