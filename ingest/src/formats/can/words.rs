//! Splits a line into words, and reads the numbers that CAN logs write.

/// The value of each hexadecimal digit. Any other byte has one above 15.
static DIGITS: [u8; 256] = {
    let mut digits = [u8::MAX; 256];
    let mut value = 0;
    while value < 16 {
        digits[b"0123456789abcdef"[value] as usize] = value as u8;
        digits[b"0123456789ABCDEF"[value] as usize] = value as u8;
        value += 1;
    }
    digits
};

/// The words of a line that have yet to be read.
#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    rest: &'a [u8],
    /// Whether the line has no break, so that its last word may be only a part of one.
    pub may_be_cut: bool,
}

impl<'a> Words<'a> {
    pub fn new(line: &'a [u8]) -> Words<'a> {
        Words {
            rest: line,
            may_be_cut: false,
        }
    }

    /// Returns the rest of the line, without the white space around it.
    pub fn rest(&self) -> &'a [u8] {
        self.rest.trim_ascii()
    }

    /// Returns true if a tab comes before the next word.
    pub fn is_after_tab(&self) -> bool {
        self.rest.starts_with(b"\t")
    }

    #[inline]
    pub fn peek(&self) -> Option<&'a [u8]> {
        let mut copy = *self;
        copy.next()
    }

    /// Takes the next word if it is this one, in any letter case.
    #[inline]
    pub fn take_word(&mut self, wanted: &str) -> bool {
        let mut after = *self;
        let is_there = after.next().is_some_and(|word| is(word, wanted));
        if is_there {
            *self = after;
        }
        is_there
    }

    /// Returns the word after `name`, as in `ID = 100` or `ECC: 10100010`.
    pub fn value_of(mut self, name: &str) -> Option<&'a [u8]> {
        self.find(|word| is(word, name))?;
        self.find(|word| word != b"=")
    }

    /// Takes the next word if it is a byte in that radix.
    #[inline]
    pub fn byte(&mut self, radix: u32) -> Option<u8> {
        if radix == 16
            && let [b' ', high, low, rest @ ..] = self.rest
            && rest.first().is_none_or(u8::is_ascii_whitespace)
            && let Some(byte) = hex_pair(*high, *low)
        {
            self.rest = rest;
            return Some(byte);
        }
        let mut after = *self;
        let word = after.next()?;
        let full_width = match radix {
            2 => 8,
            10 => 3,
            _ => 2,
        };
        let may_be_partial = self.may_be_cut && after.rest.is_empty() && word.len() < full_width;
        if word.len() > full_width || may_be_partial {
            return None;
        }
        let byte = number(word, radix)?.try_into().ok()?;
        *self = after;
        Some(byte)
    }

    /// Appends the next `count` words to `data`, or returns `None` if they are not all bytes.
    #[inline]
    pub fn bytes(&mut self, count: usize, radix: u32, data: &mut Vec<u8>) -> Option<()> {
        for _ in 0..count {
            data.push(self.byte(radix)?);
        }
        Some(())
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.rest.trim_ascii_start();
        let end = rest.iter().position(u8::is_ascii_whitespace);
        let (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
        self.rest = rest;
        (!word.is_empty()).then_some(word)
    }
}

/// Returns true if the word is this one, in any letter case.
#[inline]
pub(super) fn is(word: &[u8], wanted: &str) -> bool {
    word.eq_ignore_ascii_case(wanted.as_bytes())
}

#[inline]
pub(super) fn hex_pair(high: u8, low: u8) -> Option<u8> {
    let (high, low) = (DIGITS[usize::from(high)], DIGITS[usize::from(low)]);
    (high | low < 16).then_some(high << 4 | low)
}

/// Reads a number that has nothing but digits.
#[inline]
pub(super) fn number(word: &[u8], radix: u32) -> Option<u32> {
    word.first()?;
    word.iter().try_fold(0_u32, |number, &digit| {
        let digit = Some(u32::from(DIGITS[usize::from(digit)])).filter(|&digit| digit < radix)?;
        number.checked_mul(radix)?.checked_add(digit)
    })
}

/// Reads the name of a bus, which is a number or an interface's name.
#[inline]
pub(super) fn bus_name(word: &[u8]) -> Option<&str> {
    const MAX_BYTES: usize = 64;
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.:/@".contains(byte);
    if word.len() > MAX_BYTES || !word.iter().all(is_plain) {
        return None;
    }
    str::from_utf8(word).ok()
}
