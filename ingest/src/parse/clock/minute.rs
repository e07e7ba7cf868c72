//! Reads a date from its seconds alone, if the rest is written as in the date before it. So every
//! spelling of dates is parsed in full only once a minute.

use crate::model::Time;
use crate::model::time::SECOND;

/// The text of a date around its seconds, and the instant at which its minute starts.
#[derive(Clone, Default)]
pub(super) struct Minute {
    before_seconds: Vec<u8>,
    after_seconds: Vec<u8>,
    /// The byte between the seconds and their fraction, if they had one.
    mark: Option<u8>,
    start: Option<Time>,
}

/// Reads `ss`, and a fraction of up to nine digits after `mark`. Returns the rest of the text too.
#[inline(always)]
fn split_seconds(text: &[u8], mark: Option<u8>) -> Option<(Time, &[u8])> {
    const SCALES: [Time; 10] = [
        SECOND,
        100_000_000,
        10_000_000,
        1_000_000,
        100_000,
        10_000,
        1_000,
        100,
        10,
        1,
    ];
    let [tens @ b'0'..=b'5', ones @ b'0'..=b'9', ref rest @ ..] = *text else {
        return None;
    };
    let seconds = Time::from((tens - b'0') * 10 + (ones - b'0')) * SECOND;
    let Some(mark) = mark else {
        return Some((seconds, rest));
    };
    let rest = rest.strip_prefix(&[mark])?;
    let mut fraction = 0;
    let mut digits = 0;
    for &byte in rest.iter().take(9).take_while(|byte| byte.is_ascii_digit()) {
        fraction = fraction * 10 + Time::from(byte - b'0');
        digits += 1;
    }
    (digits > 0).then(|| (seconds + fraction * SCALES[digits], &rest[digits..]))
}

impl Minute {
    /// Returns the time of a text in the same minute and the same spelling.
    #[inline(always)]
    pub fn read(&self, text: &[u8]) -> Option<Time> {
        let start = self.start?;
        let (seconds, rest) = split_seconds(text.strip_prefix(&*self.before_seconds)?, self.mark)?;
        if !rest.iter().eq(&self.after_seconds) {
            return None;
        }
        start.checked_add(seconds)
    }

    /// Takes a text and its time as the model for later ones, if it has `h:mm:ss` in it.
    pub fn remember(&mut self, text: &[u8], time: Time) {
        self.start = None;
        let is_clock =
            |part: &[u8; 5]| matches!(part, [b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9', b':']);
        let mut places = text
            .array_windows()
            .enumerate()
            .filter(|(_, part)| is_clock(part));
        let (Some((place, _)), None) = (places.next(), places.next()) else {
            return;
        };
        let (before, from_seconds) = text.split_at(place + 5);
        let mark = from_seconds
            .get(2)
            .copied()
            .filter(|byte| b".,".contains(byte));
        let Some((seconds, rest)) = split_seconds(from_seconds, mark) else {
            return;
        };
        // In `06/Jul/2024:17:59`, those digits are minutes. Only true seconds agree with the time,
        // unless they are 0.
        let are_seconds = seconds != 0 && time.rem_euclid(60 * SECOND) == seconds;
        if !are_seconds || rest.first().is_some_and(u8::is_ascii_digit) {
            return;
        }
        before.clone_into(&mut self.before_seconds);
        rest.clone_into(&mut self.after_seconds);
        self.mark = mark;
        self.start = time.checked_sub(seconds);
    }
}
