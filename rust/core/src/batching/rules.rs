//! What a batch may hold, and how wide it is.

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    pub batch_size: Option<usize>,
    pub max_tokens: Option<usize>,
    pub pad_to_multiple_of: u32,
    /// Ascending; empty unless widths are fixed.
    pub buckets: Vec<u32>,
    pub shuffle: bool,
    pub group_by_length: bool,
    pub drop_last: bool,
    pub world_size: usize,
    pub seed: u64,
}

/// The tokens of a source and of its target, which only a translation has.
pub(super) type Shape = [u32; 2];

/// Each row's number of tokens.
pub struct Lengths {
    pub sources: Vec<u32>,
    /// Empty if rows have no target.
    pub targets: Vec<u32>,
}

impl Lengths {
    #[inline]
    pub(super) fn of(&self, row: u32) -> Shape {
        [self.sources[row as usize], self.targets.get(row as usize).copied().unwrap_or(0)]
    }

    pub(super) fn longest(&self, rows: &[u32]) -> Shape {
        rows.iter().fold([0; 2], |longest, row| wider(longest, self.of(*row)))
    }
}

#[inline]
pub(super) fn wider(one: Shape, other: Shape) -> Shape {
    [one[0].max(other[0]), one[1].max(other[1])]
}

impl Rules {
    /// The width of a batch whose longest row has `length` tokens.
    #[inline]
    pub fn width(&self, length: u32) -> u32 {
        match self.buckets.iter().find(|bucket| **bucket >= length) {
            Some(bucket) => *bucket,
            None if self.pad_to_multiple_of == 1 => length,
            None => length.next_multiple_of(self.pad_to_multiple_of),
        }
    }

    #[inline]
    pub(super) fn padded(&self, [source, target]: Shape, lengths: &Lengths) -> Shape {
        [self.width(source), if lengths.targets.is_empty() { 0 } else { self.width(target) }]
    }

    /// How many rows fit in a batch of this padded shape.
    #[inline]
    pub(super) fn capacity(&self, [source, target]: Shape) -> usize {
        let by_tokens = self.max_tokens.map(|tokens| tokens / (source as usize + target as usize).max(1));
        self.batch_size.unwrap_or(usize::MAX).min(by_tokens.unwrap_or(usize::MAX))
    }

    /// The first row that no batch can hold.
    pub fn first_oversized(&self, lengths: &Lengths) -> Option<usize> {
        let widest = self.buckets.last().copied().unwrap_or(u32::MAX);
        let is_oversized =
            |shape: Shape| shape[0].max(shape[1]) > widest || self.capacity(self.padded(shape, lengths)) == 0;
        let longest =
            [&lengths.sources, &lengths.targets].map(|side| side.iter().copied().max().unwrap_or(0));
        is_oversized(longest)
            .then(|| (0..lengths.sources.len()).find(|row| is_oversized(lengths.of(*row as u32))))?
    }
}
