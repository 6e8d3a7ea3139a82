//! Gives each distinct spelling of a tag a small number, so that tags are compared and looked up
//! as numbers.

use crate::json::{Cursor, Parsed};

pub type Symbol = u32;

const SHORT_SLOTS: usize = 1 << 10;
/// Real files have some dozens of tags, but a broken one may have a new tag for every word.
const MAX_SPELLINGS: usize = 1 << 14;
const MAX_SPELLED_BYTES: usize = 1 << 22;

pub struct Symbols {
    spellings: Vec<Box<str>>,
    spelled_bytes: usize,
    numbers: foldhash::HashMap<Box<str>, Symbol>,
    /// Spellings that fit in a word with their closing quote. On a collision the latest stays.
    short: Box<[(u64, Symbol); SHORT_SLOTS]>,
    unescaped: String,
    generation: u64,
}

impl Default for Symbols {
    fn default() -> Self {
        Self {
            spellings: Vec::new(),
            spelled_bytes: 0,
            numbers: Default::default(),
            short: Box::new([(0, 0); SHORT_SLOTS]),
            unescaped: String::new(),
            generation: 0,
        }
    }
}

#[inline(always)]
fn short_slot(word: u64) -> usize {
    (word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SHORT_SLOTS.ilog2())) as usize
}

impl Symbols {
    /// Indexed by symbol.
    pub fn spellings(&self) -> &[Box<str>] {
        &self.spellings
    }

    /// Changes when the symbols are given out anew.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// To be called between samples.
    #[inline]
    pub(super) fn forget_if_full(&mut self) {
        if self.spellings.len() > MAX_SPELLINGS || self.spelled_bytes > MAX_SPELLED_BYTES {
            *self = Self { generation: self.generation + 1, ..Self::default() };
        }
    }

    /// Reads the string at the cursor, and as many further elements of its array as come cheaply.
    #[inline]
    pub(super) fn read(&mut self, cursor: &mut Cursor, tags: &mut Vec<Symbol>) -> Parsed<()> {
        let short = &*self.short;
        let any_read = cursor.short_strings(|word| {
            let (known, symbol) = short[short_slot(word)];
            if known == word {
                tags.push(symbol);
            }
            known == word
        });
        if !any_read {
            tags.push(self.read_one(cursor)?);
        }
        Ok(())
    }

    #[inline(never)]
    fn read_one(&mut self, cursor: &mut Cursor) -> Parsed<Symbol> {
        let start = cursor.position();
        let spelling = cursor.string(&mut self.unescaped)?;
        let symbol = self.numbers.get(spelling).copied().unwrap_or_else(|| {
            let symbol = self.spellings.len() as Symbol;
            self.spellings.push(spelling.into());
            self.numbers.insert(spelling.into(), symbol);
            self.spelled_bytes += spelling.len();
            symbol
        });
        let has_escapes = cursor.position() - start != spelling.len() + 2;
        if spelling.len() < 8 && !has_escapes {
            let mut word = [0; 8];
            word[..spelling.len()].copy_from_slice(spelling.as_bytes());
            word[spelling.len()] = b'"';
            let word = u64::from_le_bytes(word);
            self.short[short_slot(word)] = (word, symbol);
        }
        Ok(symbol)
    }
}
