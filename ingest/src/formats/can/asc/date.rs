//! Reads the dates in an ASC file, which are in the language of the computer that wrote it.

use crate::formats::can::words::Words;
use crate::model::Time;
use crate::parse::parse_full_date;

/// How each month's name starts, in English and then in German, French, Spanish, Italian, Dutch,
/// Portuguese and Swedish. Letters outside ASCII are left out, since files come in any encoding.
const MONTHS: [&[&str]; 12] = [
    &["jan", "ene", "gen", "jn"],
    &["feb", "fev", "fv"],
    &["mar", "mr", "mae"],
    &["apr", "avr", "abr"],
    &["may", "mai", "mag", "mei", "maj"],
    &["jun", "juin", "giu"],
    &["jul", "juil", "lug"],
    &["aug", "ago", "aou", "aot"],
    &["sep", "set"],
    &["oct", "okt", "ott", "out"],
    &["nov"],
    &["dec", "dez", "dic", "dc"],
];

/// Returns the English name of the month that the word names.
fn month(word: &[u8]) -> Option<&'static str> {
    let letters = word.iter().filter(|byte| byte.is_ascii_alphabetic());
    let letters: Vec<u8> = letters.map(u8::to_ascii_lowercase).collect();
    let is_start = |start: &&str| letters.starts_with(start.as_bytes());
    let names = MONTHS.iter().find(|names| names.iter().any(is_start))?;
    Some(names[0])
}

/// Reads a local time such as `Don Nov 24 15:06:13.191 2022` or `Tue May 27 04:09:35 pm 2014`.
pub(super) fn parse(words: Words) -> Option<Time> {
    parse_vectors(words).or_else(|| parse_full_date(str::from_utf8(words.rest()).ok()?))
}

fn parse_vectors(words: Words) -> Option<Time> {
    const MAX_WORDS: usize = 8;
    let words: Vec<&[u8]> = words.take(MAX_WORDS).collect();
    let clock = words.iter().position(|word| word.contains(&b':'))?;
    // The weekday is passed over, since in some languages it reads like a month.
    let ([.., name, day], [clock, half @ .., year]) = words.split_at(clock) else {
        return None;
    };
    let text = |word| str::from_utf8(word).ok();
    let hour: u8 = text(clock)?.split(':').next()?.parse().ok()?;
    // Some writers add `am` or `pm` to a clock of 24 hours.
    let half = half.first().filter(|_| (1..=12).contains(&hour));
    let half = text(half.copied().unwrap_or_default())?;
    let (month, day, year, clock) = (month(name)?, text(day)?, text(year)?, text(clock)?);
    parse_full_date(format!("{month} {day} {year} {clock} {half}").trim_end())
}
