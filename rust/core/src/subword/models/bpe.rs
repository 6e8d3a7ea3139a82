//! Byte-pair encoding: the merge of lowest rank first, the leftmost among equals.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Piece;
use super::trie::{Node, Trie};
use crate::subword::file::{Merge, ModelSection};

/// Up to this many symbols, looking through all pairs after each merge beats a heap.
const SHORT_WORD: usize = 48;
/// Covers the characters that stand for bytes.
const COMMON_CHARS: u32 = 0x144;
/// A merge is its rank in the high half and the merged token in the low half.
const NO_MERGE: u64 = u64::MAX;
const NO_SYMBOL: u32 = u32::MAX;

pub struct Bpe {
    merges: foldhash::HashMap<u64, u64>,
    common_chars: Vec<Option<u32>>,
    whole_words_first: bool,
}

#[derive(Default)]
pub struct Workspace {
    /// For each symbol, its merge with the next.
    merges: Vec<u64>,
    neighbours: Vec<[u32; 2]>,
    queue: BinaryHeap<Reverse<(u64, u32)>>,
}

fn pair(left: u32, right: u32) -> u64 {
    u64::from(left) << 32 | u64::from(right)
}

impl Bpe {
    pub fn new(section: &ModelSection, trie: &Trie) -> Option<Self> {
        let is_set = |affix: &Option<String>| affix.as_ref().is_some_and(|affix| !affix.is_empty());
        if section.unk_token.is_some()
            || is_set(&section.continuing_subword_prefix)
            || is_set(&section.end_of_word_suffix)
        {
            return None;
        }
        let listed = section.merges.as_ref()?;
        let mut merges = foldhash::HashMap::with_capacity_and_hasher(listed.len(), Default::default());
        for (merge, rank) in listed.iter().zip(0..) {
            let (left, right) = match merge {
                Merge::Pair(left, right) => (&**left, &**right),
                Merge::Joined(line) if line.starts_with("#version") => continue,
                Merge::Joined(line) => line.split_once(' ').filter(|(_, right)| !right.contains(' '))?,
            };
            let (after_left, left) = trie.walk(Node::ROOT, left.chars())?;
            let (_, merged) = trie.walk(after_left, right.chars())?;
            merges.insert(pair(left?, trie.get(right.chars())?), pair(rank, merged?));
        }
        let common_chars = (0..COMMON_CHARS).map(|code| trie.get(char::from_u32(code))).collect();
        Some(Self { merges, common_chars, whole_words_first: section.ignore_merges == Some(true) })
    }

    pub fn tokenize(&self, trie: &Trie, word: &[char], workspace: &mut Workspace, pieces: &mut Vec<Piece>) {
        if self.whole_words_first
            && let Some(id) = trie.get(word.iter().copied())
        {
            return pieces.push(Piece { id, start: 0, end: word.len() as u32 });
        }
        // With no unknown token, a character outside the vocabulary is dropped.
        pieces.extend(word.iter().zip(0..).filter_map(|(c, start)| {
            let id = self.common_chars.get(*c as usize).copied().unwrap_or_else(|| trie.get([*c]))?;
            Some(Piece { id, start, end: start + 1 })
        }));
        workspace.merges.clear();
        workspace.merges.extend(pieces.windows(2).map(|two| self.merge_of(two[0], two[1])));
        if pieces.len() <= SHORT_WORD {
            self.merge_by_scanning(&mut workspace.merges, pieces);
        } else {
            self.merge_by_heap(workspace, pieces);
        }
    }

    #[inline(always)]
    fn merge_of(&self, left: Piece, right: Piece) -> u64 {
        self.merges.get(&pair(left.id, right.id)).copied().unwrap_or(NO_MERGE)
    }

    fn merge_by_scanning(&self, merges: &mut Vec<u64>, pieces: &mut Vec<Piece>) {
        while let Some((at, &best)) = merges.iter().enumerate().min_by_key(|(_, merge)| **merge)
            && best != NO_MERGE
        {
            pieces[at] = Piece { id: best as u32, start: pieces[at].start, end: pieces.remove(at + 1).end };
            merges.remove(at);
            if at < merges.len() {
                merges[at] = self.merge_of(pieces[at], pieces[at + 1]);
            }
            if at > 0 {
                merges[at - 1] = self.merge_of(pieces[at - 1], pieces[at]);
            }
        }
    }

    fn merge_by_heap(
        &self,
        Workspace { merges, neighbours, queue }: &mut Workspace,
        pieces: &mut Vec<Piece>,
    ) {
        merges.push(NO_MERGE);
        neighbours.clear();
        neighbours.extend((0..pieces.len() as u32).map(|at| [at.wrapping_sub(1), at + 1]));
        queue.extend(
            merges
                .iter()
                .zip(0..)
                .filter(|(merge, _)| **merge != NO_MERGE)
                .map(|(merge, at)| Reverse((*merge, at))),
        );
        while let Some(Reverse((merge, at))) = queue.pop() {
            if merges[at as usize] != merge {
                continue;
            }
            let [before, right] = neighbours[at as usize];
            let after = neighbours[right as usize][1];
            pieces[at as usize].id = merge as u32;
            pieces[at as usize].end = pieces[right as usize].end;
            pieces[right as usize].id = NO_SYMBOL;
            merges[right as usize] = NO_MERGE;
            merges[at as usize] = NO_MERGE;
            neighbours[at as usize][1] = after;
            if let Some([previous, _]) = neighbours.get_mut(after as usize) {
                *previous = at;
            }
            for (left, right) in [(before, at), (at, after)] {
                if let (Some(one), Some(other)) = (pieces.get(left as usize), pieces.get(right as usize)) {
                    let merge = self.merge_of(*one, *other);
                    merges[left as usize] = merge;
                    if merge != NO_MERGE {
                        queue.push(Reverse((merge, left)));
                    }
                }
            }
        }
        pieces.retain(|piece| piece.id != NO_SYMBOL);
    }
}
