//! Finds the elements of a JSON array of samples, which may be one line of any size.

use std::ops::Range;

use super::is_json_space;

/// Follows quotes and brackets only; the parser judges each element afterwards.
#[derive(Default)]
pub struct ArrayScanner {
    in_array: bool,
    in_element: bool,
    depth: u32,
    /// One bit for each of the innermost open containers, set for an object.
    objects: u128,
    in_string: bool,
    after_backslash: bool,
    previous_mark: u8,
    /// A string of the current element ran into a line end.
    is_broken: bool,
    /// Bytes since the last line end, while all of them are blank.
    indent: Option<usize>,
    element_indent: Option<usize>,
}

impl ArrayScanner {
    pub fn is_open(&self) -> bool {
        self.in_array
    }

    /// Adds the finished elements of `text`, and tells where the unfinished one starts. That one is
    /// to be passed again, as the first `carried` bytes of the next text.
    pub fn scan(
        &mut self,
        text: &[u8],
        carried: usize,
        is_last: bool,
        elements: &mut Vec<Range<usize>>,
    ) -> usize {
        let (mut start, mut at) = (0, carried);
        loop {
            if !self.in_element {
                let Some(gap) = self.skip_gap(&text[at..]) else { return text.len() };
                at += gap;
                start = at;
            }
            let Some(rest) = self.skip_element(&text[at..]) else { break };
            at += rest;
            elements.push(start..at);
        }
        if is_last {
            elements.push(start..text.len());
            return text.len();
        }
        start
    }

    /// Passes the array's own punctuation, and opens the next element.
    fn skip_gap(&mut self, text: &[u8]) -> Option<usize> {
        for (at, &byte) in text.iter().enumerate() {
            match byte {
                _ if is_json_space(byte) => {
                    self.follow_indent(byte);
                    continue;
                }
                b',' => {}
                b'[' if !self.in_array => self.in_array = true,
                b']' if self.in_array => self.in_array = false,
                _ if !self.in_array && super::UTF8_MARK.contains(&byte) => {}
                _ => {
                    let (in_array, element_indent) = (self.in_array, self.indent);
                    *self = Self { in_array, in_element: true, element_indent, ..Self::default() };
                    return Some(at);
                }
            }
            self.indent = None;
        }
        None
    }

    /// Where the current element ends, if it does so in `text`.
    pub fn skip_element(&mut self, text: &[u8]) -> Option<usize> {
        let end = self.find_end(text);
        self.in_element = end.is_none();
        end
    }

    fn find_end(&mut self, text: &[u8]) -> Option<usize> {
        for (at, &byte) in text.iter().enumerate() {
            if self.in_string && byte != b'\n' {
                self.in_string = byte != b'"' || self.after_backslash;
                self.after_backslash = byte == b'\\' && !self.after_backslash;
                continue;
            }
            let is_bare = self.depth == 0 && self.previous_mark != 0;
            match byte {
                b'\n' | b',' | b']' if is_bare => return Some(at),
                _ if is_json_space(byte) => {
                    self.is_broken |= std::mem::take(&mut self.in_string);
                    self.follow_indent(byte);
                    continue;
                }
                b'"' => (self.in_string, self.after_backslash) = (true, false),
                b'{' if self.opens_next_sample() => return Some(at),
                b'{' | b'[' => {
                    self.depth = self.depth.saturating_add(1);
                    self.objects = self.objects << 1 | u128::from(byte == b'{');
                }
                b'}' | b']' if self.depth <= 1 => {
                    self.indent = None;
                    return Some(at + 1);
                }
                b'}' | b']' => {
                    self.depth -= 1;
                    self.objects >>= 1;
                }
                _ => {}
            }
            self.indent = None;
            self.previous_mark = byte;
        }
        None
    }

    /// Keeps an element with a missing quote or bracket from swallowing those on later lines.
    fn opens_next_sample(&self) -> bool {
        let is_misplaced = match self.objects & 1 {
            1 => self.previous_mark != b':',
            _ => !b"[,".contains(&self.previous_mark),
        };
        let is_aligned = self.indent.is_some_and(|indent| indent <= self.element_indent.unwrap_or(1));
        self.depth > 0 && is_aligned && (is_misplaced || self.is_broken)
    }

    fn follow_indent(&mut self, blank: u8) {
        self.indent = if blank == b'\n' { Some(0) } else { self.indent.map(|indent| indent + 1) };
    }
}
