//! Converts a column for as long as its cells are plain numbers.

use multiversion::multiversion;
use multiversion::target::match_target;
use wide::bytemuck::Pod;

use super::{Cells, Span};
use crate::model::batch::is_sorted;
use crate::model::decimal::PlainDecimal;
use crate::model::time::plain_time;
use crate::model::{Time, TimeUnit};

/// How many values are converted at once.
pub(super) const GROUP: usize = 32;

impl Cells<'_> {
    /// Appends the leading cells that are plain numbers, and returns how many it took. `point` is
    /// their decimal mark.
    pub fn extend_numbers(self, point: u8, out: &mut Vec<f64>) -> usize {
        extend(
            self,
            point,
            out,
            None,
            #[inline(always)]
            |plain| plain.to_f64(),
        )
    }

    /// Appends the leading cells that are plain times, and returns how many it took. It also stops
    /// at a time that is before the one above it, or before `latest`.
    pub fn extend_times(
        self,
        point: u8,
        unit: TimeUnit,
        latest: Time,
        out: &mut Vec<Time>,
    ) -> usize {
        // Minutes and longer units are left to the clock.
        let Ok(nanoseconds) = i32::try_from(unit.nanoseconds()) else {
            return 0;
        };
        let before = out.len();
        extend(self, point, out, Some(nanoseconds), |plain| {
            plain_time(plain, unit)
        });
        let count = count_in_order(&out[before..], latest);
        out.truncate(before + count);
        count
    }
}

/// Converts the leading plain cells, and returns their count. `T` is `Time` if there is a `unit`,
/// in nanoseconds, and otherwise `f64`.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+fma+lzcnt"))]
fn extend<T: Pod, F: Fn(PlainDecimal) -> Option<T>>(
    cells: Cells,
    point: u8,
    out: &mut Vec<T>,
    unit: Option<i32>,
    convert: F,
) -> usize {
    let before = out.len();
    let mut rest = cells;
    let mut trimmed = [Span::default(); GROUP];
    // The room grows with success, so that a column of other cells costs little.
    let mut room = GROUP;
    while let Some(&first) = rest.spans.first() {
        // Cells with quotes or padding are trimmed first, a group at a time.
        let mut next = rest;
        if rest.text(0).len() < first.len() {
            for (slot, &span) in trimmed.iter_mut().zip(rest.spans) {
                *slot = rest.text_span(span);
            }
            next.spans = &trimmed[..rest.spans.len().min(GROUP)];
        }

        let filled = out.len();
        let is_short = next.spans[0].len() <= 8;
        let wanted = if is_short {
            room.min(next.spans.len())
        } else {
            0
        };
        out.resize(filled + wanted.max(GROUP), T::zeroed());
        let slots = &mut out[filled..];
        let mut count: usize = match_target! {
            "x86_64+avx2" => {
                let mut count = 0;
                if is_short {
                    count = super::short::convert(next, point, unit, slots);
                }
                if count == 0 {
                    let parsed = super::long::Parsed::new(next, point);
                    let floats = wide::bytemuck::cast_slice_mut(slots).first_chunk_mut();
                    count = match (unit, floats) {
                        (None, Some(floats)) => parsed.to_floats(floats),
                        _ => fill(slots, parsed.decimals(), &convert),
                    };
                }
                count
            },
            _ => {
                // Only the vector code needs the unit.
                let _ = unit;
                0
            }
        };
        if count == 0 {
            let texts = next.texts().take(GROUP);
            let decimals = texts.map_while(|text| PlainDecimal::parse(text, point));
            count = fill(slots, decimals, &convert);
        }
        out.truncate(filled + count);
        if count == 0 {
            break;
        }
        rest = rest.after(count);
        room = 8 * count;
    }
    out.len() - before
}

/// Fills slots for as long as the decimals can be converted, and returns their count.
#[inline(always)]
fn fill<T>(
    slots: &mut [T],
    decimals: impl Iterator<Item = PlainDecimal>,
    convert: impl Fn(PlainDecimal) -> Option<T>,
) -> usize {
    let mut count = 0;
    for (slot, decimal) in slots.iter_mut().zip(decimals) {
        let Some(value) = convert(decimal) else { break };
        *slot = value;
        count += 1;
    }
    count
}

/// Returns how many of the leading times never go back, starting from `latest`.
fn count_in_order(times: &[Time], latest: Time) -> usize {
    match times.first() {
        Some(&first) if first < latest => 0,
        _ if is_sorted(times) => times.len(),
        _ => {
            let pairs = times.array_windows();
            1 + pairs.take_while(|[time, next]| time <= next).count()
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn cells_that_are_converted_together_agree_with_each_by_itself() {
        let random = &mut StdRng::seed_from_u64(1);
        let mut taken = 0;
        let symbols: Vec<_> = "0012345678990012345678990123456789...--/:é\u{1e}"
            .chars()
            .collect();
        for _ in 0..50_000 {
            let text: String = (0..random.random_range(0..11))
                .map(|_| symbols[random.random_range(0..symbols.len())])
                .collect();
            // Long numbers are converted together only after the first 32 bytes.
            let line = format!("{:32}-9,{text},7.5,-12345", "");
            let place = random.random_range(0..4);
            let mut spans = [Span { start: 32, end: 34 }; 4];
            spans[place..].fill(Span {
                start: 35,
                end: 35 + text.len() as u32,
            });
            let cells = Cells {
                bytes: line.as_bytes(),
                spans: &spans,
            };
            let plain = PlainDecimal::parse(text.as_bytes(), b'.');
            let mut numbers = Vec::new();
            let number = plain.and_then(PlainDecimal::to_f64);
            assert_eq!(
                cells.extend_numbers(b'.', &mut numbers),
                if number.is_some() { 4 } else { place },
                "{text}"
            );
            assert_eq!(
                numbers.get(place).copied().map(f64::to_bits),
                number.map(f64::to_bits),
                "{text}"
            );
            for unit in [
                TimeUnit::Nanoseconds,
                TimeUnit::Microseconds,
                TimeUnit::Milliseconds,
                TimeUnit::Seconds,
            ] {
                let mut times = Vec::new();
                let latest = -9 * unit.nanoseconds();
                cells.extend_times(b'.', unit, latest, &mut times);
                let time = plain
                    .and_then(|plain| plain_time(plain, unit))
                    .filter(|&time| time >= latest);
                assert_eq!(times.get(place).copied(), time, "{text} {unit:?}");
            }
            if number.is_some() {
                taken += 1;
            }
        }
        assert!(taken > 10_000);
    }

    /// Writes a float as programs do, or as the text of a tie between two floats.
    fn spell(form: usize, random: &mut StdRng) -> String {
        let float = random.random_range(-1.0..1.0) * 10f64.powi(random.random_range(-6..14));
        let decimals = random.random_range(0..18);
        match form {
            0 => format!("{float}"),
            1 => format!("{float:+.decimals$}"),
            2 => format!("\" {float:.3}\""),
            3 => format!("{}.5", random.random_range(1u64 << 52..1 << 53)),
            4 => format!("{}", random.random_range(0..1u64 << 54)),
            _ => {
                let text = format!("{float:.decimals$e}");
                let (digits, exponent) = text.split_once('e').unwrap();
                format!("{digits}E{:+03}", exponent.parse::<i32>().unwrap())
            }
        }
    }

    #[test]
    fn long_numbers_are_rounded_as_the_standard_library_does() {
        let random = &mut StdRng::seed_from_u64(2);
        let mut taken = 0;
        for turn in 0..1_200 {
            let texts: Vec<_> = (0..50).map(|_| spell(turn % 6, random)).collect();
            let mut line = " ".repeat(turn % 50);
            let mut spans = Vec::new();
            for text in &texts {
                let start = line.len() as u32;
                line += text;
                let end = line.len() as u32;
                spans.push(Span { start, end });
                line.push(',');
            }
            let cells = Cells {
                bytes: line.as_bytes(),
                spans: &spans,
            };

            for first in 0..texts.len() {
                let mut numbers = Vec::new();
                let count = cells.after(first).extend_numbers(b'.', &mut numbers);
                for (number, text) in numbers.iter().zip(&texts[first..]) {
                    let text = text.trim_matches(['"', ' ']);
                    let expected: f64 = text.parse().unwrap();
                    assert_eq!(number.to_bits(), expected.to_bits(), "{text}");
                    let is_rounded = |whole: i64| expected as i64 != whole;
                    assert!(!text.parse().is_ok_and(is_rounded), "{text}");
                }
                taken += count.min(1);

                let mut times = Vec::new();
                let unit = TimeUnit::Microseconds;
                let rest = cells.after(first);
                rest.extend_times(b'.', unit, Time::MIN, &mut times);
                for (&time, text) in times.iter().zip(rest.texts()) {
                    let plain = PlainDecimal::parse(text, b'.').unwrap();
                    assert_eq!(Some(time), plain_time(plain, unit));
                }
            }
        }
        assert!(taken > 36_000, "{taken}");
    }
}
