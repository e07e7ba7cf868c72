//! Parses the lines of an abstraction.

use std::ops::RangeInclusive;

use invigil_ingest::{InputError, Time};
use invigil_monitors::lines::{parse_signed_number, parse_text};
use regex::Regex;

use super::{Abstraction, AlignRule, DeviationKind, Expectation, StreamRule, Tolerance};
use crate::syntax::stored::{from_stored, to_stored};
use crate::syntax::{Lines, Names, Pattern, Words, parse_count};

/// The look-aheads that may be set. Aligning a window takes time and memory in its square.
const LOOKAHEADS: RangeInclusive<u64> = 20..=5_000;

/// The first word of a line.
#[derive(Clone, Copy)]
enum Keyword {
    Only,
    Ignore,
    Bookkeeping,
    Compare,
    Mask,
    Stream,
    Align,
    Until,
    Timing,
    Lookahead,
    Tolerance,
    MaxAge,
    KeepLast,
    Assume,
    Warmup,
    Cooldown,
    Expect,
    Requirement,
}

const KEYWORDS: [(&str, Keyword); 18] = [
    ("only", Keyword::Only),
    ("ignore", Keyword::Ignore),
    ("bookkeeping", Keyword::Bookkeeping),
    ("compare", Keyword::Compare),
    ("mask", Keyword::Mask),
    ("stream", Keyword::Stream),
    ("align", Keyword::Align),
    ("until", Keyword::Until),
    ("timing", Keyword::Timing),
    ("lookahead", Keyword::Lookahead),
    ("tolerance", Keyword::Tolerance),
    ("max_age", Keyword::MaxAge),
    ("keep_last", Keyword::KeepLast),
    ("assume", Keyword::Assume),
    ("warmup", Keyword::Warmup),
    ("cooldown", Keyword::Cooldown),
    ("expect", Keyword::Expect),
    ("requirement", Keyword::Requirement),
];

impl Abstraction {
    /// Adds some lines. Where they set what earlier ones did, they have the last word.
    pub fn read(&mut self, lines: &Lines) -> Result<(), InputError> {
        let mut words = Words::new(lines);
        let mut passage_start = 0;
        while words.find_line() {
            let keyword = words.one_of("a line of an abstraction", &KEYWORDS)?;
            self.read_setting(keyword, &mut words)?;
            if !words.is_at_line_end() {
                return Err(words.expected(
                    "the end of the line",
                    "put commas between names, and each setting on its own line",
                ));
            }
            // A passage is a setting with the comments above it and beside it.
            self.store(keyword, &lines.text[passage_start..words.offset()]);
            passage_start = words.offset();
        }
        Ok(())
    }

    /// Adds a passage to the text that a recorded gold standard keeps.
    fn store(&mut self, keyword: Keyword, passage: &str) {
        let stored = match keyword {
            Keyword::Expect => return,
            // A regular expression is read alike in both spellings.
            Keyword::Mask => Some(passage.to_owned()),
            _ => to_stored(passage),
        };
        let Some(stored) = stored else {
            self.has_unstorable_line = true;
            return;
        };
        for line in stored.split(['\r', '\n']).map(str::trim) {
            if !line.is_empty() {
                self.text.extend([line, "\n"]);
            }
        }
    }

    /// Reads what follows a line's keyword.
    fn read_setting(&mut self, keyword: Keyword, words: &mut Words) -> Result<(), InputError> {
        match keyword {
            Keyword::Only => self.only.extend(words.several(Names::read)?),
            Keyword::Ignore => self.ignored.extend(words.several(Names::read)?),
            Keyword::Bookkeeping => self.bookkeeping.extend(words.several(read_field)?),
            Keyword::Compare => self.compared.extend(words.several(read_field)?),
            Keyword::Mask => {
                words.several(|words| self.read_mask(words))?;
            }
            Keyword::Stream => self.streams.push(read_stream(words)?),
            Keyword::Align => self.origin = Some(read_align(words)?),
            Keyword::Until => self.until = words.duration()?,
            Keyword::Timing => {
                self.timing = Some(words.duration()?).filter(|&timing| timing < Time::MAX)
            }
            Keyword::Lookahead => self.lookahead = read_lookahead(words)?,
            Keyword::Tolerance => {
                let names = read_names_before_amount(words, &["lead", "lag"])?;
                self.tolerances.push((names, read_tolerance(words)?));
            }
            Keyword::MaxAge => {
                let names = read_names_before_amount(words, &["inf"])?;
                self.max_ages.push((names, words.duration()?));
            }
            Keyword::KeepLast => self.keep_last.extend(words.several(read_field)?),
            Keyword::Assume => {
                words.require("complete_log", "write `assume complete_log`")?;
                self.assumes_complete_log = true;
            }
            Keyword::Warmup => self.warmup = words.duration()?,
            Keyword::Cooldown => self.cooldown = words.duration()?,
            Keyword::Expect => self.expectations.push(read_expectation(words)?),
            Keyword::Requirement => self.requirements.extend(words.texts("a requirement's id")?),
        }
        Ok(())
    }

    /// Reads a field's name, or a regular expression in double quotes.
    fn read_mask(&mut self, words: &mut Words) -> Result<(), InputError> {
        // A regular expression has `\n` and `\t` of its own, so they are passed on as written.
        let Some(pattern) = words.read(|word| parse_text(&from_stored(word))) else {
            self.masked.push(read_field(words)?);
            return Ok(());
        };
        let regex = Regex::new(&pattern).map_err(|error| {
            let error = error.to_string();
            let last_line = error.lines().last().unwrap_or_default();
            let cause = last_line.trim_start_matches("error: ");
            words.problem(
                format!("this is not a regular expression: {cause}"),
                "write a field's name without quotes",
            )
        })?;
        self.masked_text.push(regex);
        Ok(())
    }
}

fn read_stream(words: &mut Words) -> Result<StreamRule, InputError> {
    let start = words.offset();
    let events = if words.peek() == "per" {
        Vec::new()
    } else {
        words.several(Names::read)?
    };
    let key = if words.take_if("per") {
        Some(words.name("a field")?)
    } else {
        None
    };
    Ok(StreamRule {
        events,
        key,
        written: words.text_since(start).to_owned(),
    })
}

fn read_align(words: &mut Words) -> Result<AlignRule, InputError> {
    words.take_if("on");
    let start = words.offset();
    Ok(AlignRule {
        pattern: Pattern::read_or_comparison(words)?,
        written: words.text_since(start).to_owned(),
    })
}

fn read_lookahead(words: &mut Words) -> Result<usize, InputError> {
    match words.read(|word| parse_count(word).filter(|count| LOOKAHEADS.contains(count))) {
        Some(count) => Ok(count as usize),
        None => {
            let remedy = format!(
                "write one from {} to {}",
                LOOKAHEADS.start(),
                LOOKAHEADS.end()
            );
            Err(words.expected("a number of events", remedy))
        }
    }
}

/// Reads one or more amounts, up to the end of the line.
fn read_tolerance(words: &mut Words) -> Result<Tolerance, InputError> {
    let amount = |word: &str, unit| {
        let number = parse_signed_number(word.strip_suffix(unit)?)?.to_f64()?;
        (number >= 0.0 && number.is_finite()).then_some(number)
    };
    let mut tolerance = Tolerance::default();
    loop {
        if words.take_if("lead") {
            tolerance.lead = words.duration()?;
        } else if words.take_if("lag") {
            tolerance.lag = words.duration()?;
        } else if let Some(percent) = words.read(|word| amount(word, "%")) {
            tolerance.relative = percent / 100.0;
        } else if let Some(sigmas) = words.read(|word| amount(word, "sigma")) {
            tolerance.sigmas = Some(sigmas);
        } else if let Some(absolute) = words.read(|word| amount(word, "")) {
            tolerance.absolute = absolute;
        } else {
            let remedy = "write any of `0.5` in the signal's own unit, `2%`, `3sigma`, `lead 10ms` \
                 and `lag 20ms`";
            return Err(words.expected("a tolerance", remedy));
        }
        if words.is_at_line_end() {
            return Ok(tolerance);
        }
    }
}

/// Reads any names before an amount, which starts with a number or with one of `amount_words`.
fn read_names_before_amount(
    words: &mut Words,
    amount_words: &[&str],
) -> Result<Vec<Names>, InputError> {
    let next = words.peek();
    let is_number = next.starts_with(|first: char| first.is_ascii_digit() || "-.".contains(first));
    if is_number || amount_words.contains(&next) {
        Ok(Vec::new())
    } else {
        words.several(read_field)
    }
}

/// Reads a name that is not an event's.
fn read_field(words: &mut Words) -> Result<Names, InputError> {
    if words.peek().starts_with('@') {
        return Err(words.expected(
            "a signal or a field",
            "write a field as `id` or `Command.id`, with no `@`",
        ));
    }
    Names::read(words)
}

fn read_expectation(words: &mut Words) -> Result<Expectation, InputError> {
    let start = words.offset();
    let kinds = DeviationKind::ALL.map(|kind| (kind.name(), kind));
    let kind = words.one_of("a kind of deviation", &kinds)?;
    let is_signal = kind == DeviationKind::Signal;
    let pattern = if is_signal {
        Pattern {
            names: read_field(words)?,
            tests: Vec::new(),
        }
    } else {
        Pattern::read(words, None)?
    };

    let span = if words.take_if("between") {
        let from = words.duration()?;
        words.require("and", "write `between 10s and 20s`")?;
        from..=words.duration()?
    } else {
        Time::MIN..=Time::MAX
    };
    let count = if is_signal {
        1..=u64::MAX
    } else if words.take_if("times") {
        let least = read_times(words)?;
        let most = if words.take_if("to") {
            read_times(words)?
        } else {
            least
        };
        least..=most
    } else {
        1..=1
    };
    if span.is_empty() || count.is_empty() {
        return Err(words.problem("this range is empty", "write its lower end first"));
    }
    Ok(Expectation {
        kind,
        pattern,
        span,
        count,
        written: words.text_since(start).to_owned(),
    })
}

/// Reads a count, of which `inf` is the greatest.
fn read_times(words: &mut Words) -> Result<u64, InputError> {
    if words.take_if("inf") {
        return Ok(u64::MAX);
    }
    words
        .read(parse_count)
        .ok_or_else(|| words.expected("a count", "write `times 2`, or `times 1 to inf`"))
}
