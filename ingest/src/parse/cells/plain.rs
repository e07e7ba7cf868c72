//! Converts a column for as long as its cells are plain numbers.

use multiversion::multiversion;
use multiversion::target::match_target;
use wide::bytemuck::Pod;

use super::Cells;
use crate::model::decimal::PlainDecimal;
use crate::model::time::plain_time;
use crate::model::{Time, TimeUnit};

/// How many values are appended at once.
const GROUP: usize = 32;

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

/// Converts the leading plain cells, four at a time where it can, and returns their count. `T` is
/// `Time` if there is a `unit`, in nanoseconds, and otherwise `f64`.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
fn extend<T: Pod, F: Fn(PlainDecimal) -> Option<T>>(
    cells: Cells,
    point: u8,
    out: &mut Vec<T>,
    unit: Option<i32>,
    convert: F,
) -> usize {
    let before = out.len();
    // Values are gathered on the stack, where their places do not depend on earlier stores.
    let mut group = [T::zeroed(); GROUP];
    for spans in cells.spans.chunks(GROUP) {
        for quarter in 0..spans.len().div_ceil(4) {
            let start = 4 * quarter;
            let spans = &spans[start..spans.len().min(start + 4)];
            let four: Option<[T; 4]> = match_target! {
                "x86_64+avx2" => spans
                    .first_chunk()
                    .and_then(|spans| super::avx2::convert(cells.bytes, spans, point, unit)),
                _ => unit.and(None),
            };
            if let Some(four) = four {
                group[start..start + 4].copy_from_slice(&four);
                continue;
            }
            for index in 0..spans.len() {
                let place = start + index;
                let text = Cells { spans, ..cells }.text(index);
                if let Some(plain) = PlainDecimal::parse(text, point)
                    && let Some(value) = convert(plain)
                {
                    group[place] = value;
                } else {
                    out.extend_from_slice(&group[..place]);
                    return out.len() - before;
                }
            }
        }
        match spans.len() {
            GROUP => out.extend(group),
            count => out.extend_from_slice(&group[..count]),
        }
    }
    out.len() - before
}

/// Returns how many of the leading times never go back, starting from `latest`.
#[multiversion(targets("x86_64+avx2"))]
fn count_in_order(times: &[Time], latest: Time) -> usize {
    match times {
        [first, later @ ..] if *first >= latest => {
            let pairs = times.iter().zip(later);
            // Unlike `is_sorted`, a fold is vectorised.
            let is_sorted = pairs
                .clone()
                .fold(true, |all, (time, next)| all & (time <= next));
            if is_sorted {
                times.len()
            } else {
                1 + pairs.take_while(|(time, next)| time <= next).count()
            }
        }
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::super::Span;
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
            let line = format!("-9,{text},7.5,-12345");
            let place = random.random_range(0..4);
            let mut spans = [Span { start: 0, end: 2 }; 4];
            spans[place..].fill(Span {
                start: 3,
                end: 3 + text.len() as u32,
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
}
