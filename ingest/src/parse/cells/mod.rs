//! A column of cells in a text, whose numbers are converted together by `plain`. Where the
//! processor has AVX2, that calls on `short` and `long`.

#[cfg(target_arch = "x86_64")]
mod long;
mod plain;
#[cfg(target_arch = "x86_64")]
mod short;

/// The offsets of a cell's first byte, and of the byte after its last.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline(always)]
    fn len(self) -> usize {
        (self.end - self.start) as usize
    }
}

/// The cells of one column.
#[derive(Clone, Copy)]
pub(crate) struct Cells<'a> {
    pub bytes: &'a [u8],
    pub spans: &'a [Span],
}

impl<'a> Cells<'a> {
    /// Returns the cells without the first `rows`.
    pub fn after(self, rows: usize) -> Cells<'a> {
        Cells {
            spans: &self.spans[rows..],
            ..self
        }
    }

    /// Returns a cell's text, without padding or the quotes around it.
    #[inline(always)]
    pub fn text(self, index: usize) -> &'a [u8] {
        self.text_in(self.spans[index])
    }

    #[inline(always)]
    pub fn texts(self) -> impl Iterator<Item = &'a [u8]> {
        self.spans.iter().map(move |&span| self.text_in(span))
    }

    /// Returns the span of what [`Cells::text`] gives.
    #[inline(always)]
    fn text_span(self, span: Span) -> Span {
        let text = self.text_in(span);
        let start = (text.as_ptr().addr() - self.bytes.as_ptr().addr()) as u32;
        Span {
            start,
            end: start + text.len() as u32,
        }
    }

    #[inline(always)]
    pub fn text_in(self, span: Span) -> &'a [u8] {
        match &self.bytes[span.start as usize..span.end as usize] {
            // Padding and quotes come before `#` in ASCII.
            bare @ [first, .., last] if *first >= b'#' && *last >= b'#' => bare,
            cell => match cell.trim_ascii() {
                [b'"', quoted @ .., b'"'] => unpadded(quoted),
                text => text,
            },
        }
    }
}

/// Trims a quoted cell, unless it starts with an apostrophe, after which text is meant just as it
/// stands.
#[inline(always)]
pub(crate) fn unpadded(text: &[u8]) -> &[u8] {
    if text.starts_with(b"'") {
        text
    } else {
        text.trim_ascii()
    }
}
