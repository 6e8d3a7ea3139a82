//! Finds entity strings and keyphrases in a text.

use std::cell::OnceCell;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::fold::Folded;
use super::script::cuts_a_run;
use super::words;
use crate::{Span, simd};

/// Restarting a search after each match costs the needle's length, so a long one gets an automaton.
const LONG_NEEDLE: usize = 256;

/// Every occurrence, overlapping ones too, in text order.
#[inline]
fn occurrences(text: &str, needle: &str, mut visit: impl FnMut(Span)) {
    if needle.is_empty() || needle.len() > text.len() {
        return;
    }
    if needle.len() > LONG_NEEDLE
        && let Ok(automaton) = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .prefilter(false)
            .build([needle])
    {
        return automaton
            .find_overlapping_iter(text)
            .for_each(|found| visit(Span::new(found.start(), found.end())));
    }
    // Sentences are short, so a search that needs no set-up beats a cleverer one.
    let (text, needle) = (text.as_bytes(), needle.as_bytes());
    let last = needle.len() - 1;
    let (firsts, lasts) = (&text[..text.len() - last], &text[last..]);
    simd::pairs_of([needle[0], needle[last]], [firsts, lasts], |start| {
        if text[start..].starts_with(needle) {
            visit(Span::new(start, start + needle.len()));
        }
    });
}

/// The places where a mention may be, the likeliest first.
#[derive(Default)]
pub struct Candidates {
    pub spans: Vec<Span>,
    pub is_respelled: bool,
}

/// A text to search. What the rarer searches need is worked out once, on first use.
pub struct Haystack<'a> {
    pub text: &'a str,
    /// With and without letter case.
    folded: [OnceCell<Folded>; 2],
    words: OnceCell<Vec<Span>>,
    /// Where each code point starts, unless the text is ASCII.
    char_starts: OnceCell<Option<Vec<u32>>>,
}

impl<'a> Haystack<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, folded: Default::default(), words: OnceCell::new(), char_starts: OnceCell::new() }
    }

    /// The exact matches that cut no word, or else the respelled ones, in text order.
    pub fn matches(&self, mention: &str, found: &mut Candidates) {
        let mention = mention.trim();
        found.spans.clear();
        occurrences(self.text, mention, |span| found.spans.extend(self.if_whole(span)));
        found.is_respelled = found.spans.is_empty();
        if found.is_respelled {
            self.respelled(mention, |span| self.if_whole(span), &mut found.spans);
        }
    }

    /// As [`Self::matches`], but exact matches with whitespace on both sides come first.
    pub fn candidates(&self, mention: &str, found: &mut Candidates) {
        self.matches(mention, found);
        if !found.is_respelled && found.spans.len() > 1 {
            let is_edge = |c: Option<char>| c.is_none_or(char::is_whitespace);
            found.spans.sort_by_key(|span| {
                !(is_edge(self.text[..span.start as usize].chars().next_back())
                    && is_edge(self.text[span.end as usize..].chars().next()))
            });
        }
    }

    /// The mention at a position given in code points, if it is there.
    pub fn at_position(&self, mention: &str, position: i64, found: &mut Candidates) {
        found.spans.clear();
        let trimmed = mention.trim();
        let Some(mut start) = self.byte_offset(position).filter(|_| !trimmed.is_empty()) else { return };
        // The position may be that of the mention as written, or as trimmed.
        let indent = &mention[..mention.len() - mention.trim_start().len()];
        if self.text[start..].starts_with(indent) {
            start += indent.len();
        }
        found.is_respelled = !self.text[start..].starts_with(trimmed);
        if found.is_respelled {
            self.respelled(trimmed, |span| (span.start as usize == start).then_some(span), &mut found.spans);
        } else {
            found.spans.push(Span::new(start, start + trimmed.len()));
        }
    }

    /// The first of `spans` among those whose first word is nearest to word number `word`.
    pub fn nearest(&self, spans: &[Span], word: i64) -> Option<Span> {
        let all = self.words.get_or_init(|| {
            let mut all = Vec::new();
            words::split(self.text, &mut all);
            all
        });
        spans.iter().copied().min_by_key(|span| (words::touched_by(all, *span).start as i64).abs_diff(word))
    }

    #[inline]
    fn if_whole(&self, span: Span) -> Option<Span> {
        (!cuts_a_run(self.text, span.start) && !cuts_a_run(self.text, span.end)).then_some(span)
    }

    #[cold]
    fn respelled(&self, mention: &str, keep: impl Fn(Span) -> Option<Span>, spans: &mut Vec<Span>) {
        for (folded, ignore_case) in self.folded.iter().zip([false, true]) {
            let folded = folded.get_or_init(|| Folded::new(self.text, ignore_case));
            let mention = Folded::new(mention, ignore_case);
            occurrences(&folded.text, &mention.text, |part| {
                spans.extend(folded.original(part).and_then(&keep))
            });
            if !spans.is_empty() {
                return;
            }
        }
    }

    fn byte_offset(&self, position: i64) -> Option<usize> {
        let position = usize::try_from(position).ok()?;
        let starts = || self.text.char_indices().map(|(at, _)| at as u32).collect();
        match self.char_starts.get_or_init(|| (!self.text.is_ascii()).then(starts)) {
            Some(starts) => starts.get(position).map(|at| *at as usize),
            None => (position < self.text.len()).then_some(position),
        }
    }
}

/// The first pair, in the candidates' order, that does not overlap; or else the first of each.
pub fn first_apart(first: &[Span], second: &[Span]) -> [Span; 2] {
    // A candidate overlaps all of `second` exactly if it overlaps both extremes, which keeps this linear.
    let earliest_end = second.iter().map(|span| span.end).min().unwrap_or_default();
    let latest_start = second.iter().map(|span| span.start).max().unwrap_or_default();
    let apart = first.iter().find(|span| earliest_end <= span.start || span.end <= latest_start);
    apart
        .and_then(|one| Some([*one, *second.iter().find(|other| !one.overlaps(**other))?]))
        .unwrap_or([first[0], second[0]])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(text: &str, mention: &str) -> Vec<u32> {
        let mut found = Candidates::default();
        Haystack::new(text).candidates(mention, &mut found);
        found.spans.iter().map(|span| span.start).collect()
    }

    #[test]
    fn spaced_matches_come_before_attached_ones() {
        assert_eq!(starts("Acme's the he Acme", "Acme"), [14, 0]);
        assert_eq!(starts("Acme's the he Acme", "he"), [11]);
    }

    #[test]
    fn a_long_needle_finds_overlapping_matches_as_a_short_one_does() {
        assert_eq!(starts(&["a"; 4].join(" "), &["a"; 2].join(" ")), [0, 2, 4]);
        assert_eq!(starts(&["a"; 302].join(" "), &["a"; 300].join(" ")), [0, 2, 4]);
    }

    #[test]
    fn a_respelled_match_never_ends_inside_a_character() {
        assert_eq!(starts("caf\u{e9}", "cafe\u{301}"), [0]);
        assert_eq!(starts("caf\u{e9}", "cafe"), [0u32; 0]);
    }
}
