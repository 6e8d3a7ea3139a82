//! JSON strings.

use super::{Cursor, Fault, FaultKind, Parsed};
use crate::simd;

impl<'a> Cursor<'a> {
    /// Moves to the next quote, backslash or control character, and gives the text passed.
    #[inline(always)]
    fn plain_run(&mut self) -> &'a str {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        while let Some(block) = bytes[self.at..].first_chunk() {
            let stops = simd::string_stops(block);
            if stops != 0 {
                self.at += stops.trailing_zeros() as usize;
                return &self.text[start..self.at];
            }
            self.at += block.len();
        }
        while !matches!(self.byte(), b'"' | b'\\' | ..b' ') {
            self.at += 1;
        }
        &self.text[start..self.at]
    }

    /// Reads the string at the cursor. `scratch` is used only if it has escapes.
    #[inline(always)]
    pub fn string<'s>(&mut self, scratch: &'s mut String) -> Parsed<&'s str>
    where
        'a: 's,
    {
        self.at += 1;
        let run = self.plain_run();
        if self.byte() == b'"' {
            self.at += 1;
            return Ok(run);
        }
        scratch.clear();
        scratch.push_str(run);
        self.finish_string(scratch)?;
        Ok(scratch)
    }

    /// Adds the string at the cursor to `out`.
    #[inline]
    pub fn append_string(&mut self, out: &mut String) -> Parsed<()> {
        self.at += 1;
        out.push_str(self.plain_run());
        self.finish_string(out)
    }

    pub(super) fn skip_string(&mut self) -> Parsed<()> {
        self.at += 1;
        self.plain_run();
        self.finish_string(&mut Nowhere)
    }

    fn finish_string(&mut self, out: &mut impl Characters) -> Parsed<()> {
        loop {
            match self.byte() {
                b'"' => {
                    self.at += 1;
                    return Ok(());
                }
                b'\\' => out.push(self.escape()?),
                b' '.. => out.push_str(self.plain_run()),
                _ if self.at == self.text.len() => return self.fault(FaultKind::UnclosedString),
                _ => return self.fault(FaultKind::ControlInString),
            }
        }
    }

    #[inline(always)]
    fn escape(&mut self) -> Parsed<char> {
        let at = self.at;
        if let Some(unit) = self.utf16_escape() {
            if let Some(c) = char::from_u32(unit) {
                return Ok(c);
            }
            return match (unit, self.utf16_escape()) {
                (..0xdc00, Some(low @ 0xdc00..0xe000)) => {
                    char::from_u32(0x10000 + ((unit & 0x3ff) << 10 | low & 0x3ff))
                }
                _ => None,
            }
            .ok_or(Fault { at, kind: FaultKind::LoneSurrogate });
        }
        let c = match self.text.as_bytes().get(at + 1) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'n') => '\n',
            Some(b't') => '\t',
            Some(b'r') => '\r',
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            _ => return self.fault(FaultKind::BadEscape),
        };
        self.at += 2;
        Ok(c)
    }

    /// Reads `\uXXXX`, if that is what stands at the cursor.
    #[inline(always)]
    fn utf16_escape(&mut self) -> Option<u32> {
        let [b'\\', b'u', digits @ ..] = self.text.as_bytes()[self.at..].first_chunk::<6>()? else {
            return None;
        };
        let unit =
            digits.iter().fold(0, |unit, digit| unit << 4 | i32::from(HEX_VALUES[usize::from(*digit)]));
        let unit = u32::try_from(unit).ok()?;
        self.at += 6;
        Some(unit)
    }

    /// Reads a run of array elements that are strings of at most seven bytes, starting with the one
    /// at the cursor, and stops right after the last. `accept` is given each as a little-endian
    /// word that includes the closing quote. It must take only strings that it knows to be free of
    /// escapes and control characters; at the first that it refuses, the run ends.
    ///
    /// Tells whether any element was read.
    #[inline(always)]
    pub fn short_strings(&mut self, mut accept: impl FnMut(u64) -> bool) -> bool {
        const ONES: u64 = u64::MAX / 255;
        let bytes = self.text.as_bytes();
        let (first, mut start) = (self.at, self.at + 1);
        while let Some(window) = bytes.get(start..).and_then(<[u8]>::first_chunk::<12>) {
            let word = u64::from_le_bytes(*window.first_chunk().expect("12 bytes"));
            let unquoted = word ^ (ONES * u64::from(b'"'));
            let quotes = unquoted.wrapping_sub(ONES) & !unquoted & (ONES * 0x80);
            if quotes == 0 || !accept(word & (quotes ^ (quotes - 1))) {
                break;
            }
            let len = ((quotes.trailing_zeros() as usize / 8) & 7) + 1;
            self.at = start + len;
            start = match window[len..len + 4] {
                [b',', b' ', b'"', _] => self.at + 3,
                [b',', b'"', ..] => self.at + 2,
                _ => break,
            };
        }
        self.at != first
    }
}

/// -1 for a byte that is no hex digit, which makes the whole number negative.
static HEX_VALUES: [i8; 256] = {
    let mut values = [-1; 256];
    let mut byte = 0;
    while byte < 256 {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            values[byte] = value as i8;
        }
        byte += 1;
    }
    values
};

trait Characters {
    fn push(&mut self, c: char);
    fn push_str(&mut self, text: &str);
}

impl Characters for String {
    #[inline(always)]
    fn push(&mut self, c: char) {
        String::push(self, c);
    }

    #[inline(always)]
    fn push_str(&mut self, text: &str) {
        String::push_str(self, text);
    }
}

struct Nowhere;

impl Characters for Nowhere {
    fn push(&mut self, _: char) {}
    fn push_str(&mut self, _: &str) {}
}
