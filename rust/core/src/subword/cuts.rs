//! Decides whether a tokenizer gives the same tokens for a text as for its segments.
//!
//! A text is cut only before a U+0020 whose two neighbours are not whitespace, and the space stays
//! with the segment after it. The decision rests on the pipeline's parts; any that is not known to
//! be safe means that whole texts are encoded.

use tokenizers::normalizers::Precompiled;
use tokenizers::pre_tokenizers::split::SplitPattern;
use tokenizers::{AddedToken, NormalizerWrapper as N, PreTokenizerWrapper as P, SplitDelimiterBehavior};
use unicode_segmentation::UnicodeSegmentation;

use super::library::{Library, marks_first_word_only};

/// The word patterns of Llama 3 and of Qwen 2. Like GPT-2's, a match has a lone space at its start only.
const WORD_PATTERNS: [&str; 2] = [
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
];

/// `added` pairs each added token with the pattern that finds it.
pub fn are_exact(library: &Library, added: &[(&AddedToken, String)]) -> bool {
    let (normalizers, pre_tokenizers) = (library.normalizers(), library.pre_tokenizers());
    // These neither make whitespace nor remove a character, so a lone space stays a lone space.
    let keeps_spaces = normalizers.iter().all(|step| matches!(step, N::NFC(_) | N::NFD(_) | N::Lowercase(_)));
    let (steps_allow, drops_spaces) = match pre_tokenizers {
        [P::BertPreTokenizer(_) | P::Whitespace(_) | P::WhitespaceSplit(_), rest @ ..] => {
            (normalizers.iter().all(stays_within_words) && !rest.iter().any(marks_first_word_only), true)
        }
        [P::ByteLevel(step)] | [P::Digits(_), P::ByteLevel(step)] => (keeps_spaces && step.use_regex, false),
        [P::Split(step), P::ByteLevel(_)] => {
            let is_known =
                matches!(&step.pattern, SplitPattern::Regex(pattern) if WORD_PATTERNS.contains(&&**pattern));
            (
                keeps_spaces && is_known && !step.invert && step.behavior == SplitDelimiterBehavior::Isolated,
                false,
            )
        }
        _ => (false, false),
    };
    let token_allows = |(token, pattern): &(&AddedToken, String)| {
        let is_run_of_spaces =
            pattern.len() > 1 && pattern.trim().is_empty() && (keeps_spaces || !token.normalized);
        (!pattern.contains(' ') || is_run_of_spaces) && (drops_spaces || !token.rstrip)
    };
    steps_allow && added.iter().all(token_allows)
}

/// Whether a normalizer leaves each space in place, and treats what lies on its two sides separately.
fn stays_within_words(step: &N) -> bool {
    match step {
        N::BertNormalizer(_) | N::StripAccents(_) | N::Lowercase(_) | N::Nmt(_) => true,
        N::NFC(_) | N::NFD(_) | N::NFKC(_) | N::NFKD(_) => true,
        N::Precompiled(map) => never_swallows_a_space(map),
        _ => false,
    }
}

/// A few Arabic and Indic signs form one grapheme with a space after them, which a map that
/// replaces them would remove.
fn never_swallows_a_space(map: &Precompiled) -> bool {
    let swallows = |c: char| {
        let grapheme = format!("{c} ");
        map.transform(&grapheme).is_some() && grapheme.graphemes(true).count() == 1
    };
    map.transform(" ").is_none_or(|space| space == " ")
        && !('\u{600}'..='\u{d4e}').chain('\u{11000}'..='\u{11fff}').any(swallows)
}

/// Sets `cuts` to 0, the start of every later segment, and the text's end.
pub fn find(text: &str, cuts: &mut Vec<u32>) {
    let is_solid = |c: char| !c.is_whitespace();
    let spaces = memchr::memchr_iter(b' ', text.as_bytes());
    cuts.clear();
    cuts.push(0);
    cuts.extend(
        spaces
            .filter(|at| text[..*at].ends_with(is_solid) && text[at + 1..].starts_with(is_solid))
            .map(|at| at as u32),
    );
    cuts.push(text.len() as u32);
}
