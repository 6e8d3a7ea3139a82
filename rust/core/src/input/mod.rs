//! From files and pipes to chunks that hold whole samples.

mod array;
mod decode;
mod feeder;
mod framer;
mod lines;
mod reader;
mod records;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

pub use feeder::Feeder;
pub use records::{Record, Records, Unreadable};

/// How much is read at a time. Chunks, and so record batches, follow from it and the text alone.
pub const BLOCK_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct Source {
    /// Absent for standard input.
    pub path: Option<PathBuf>,
    /// What messages call it.
    pub name: Arc<str>,
    /// Its split, unless splits are hashed.
    pub split: usize,
}

/// A stretch of one source. A worker passes the same one in again and again, to reuse its memory.
#[derive(Default)]
pub struct Chunk {
    pub source: usize,
    bytes: Vec<u8>,
    /// Part of a sample that is too large to hold. It comes before `body`.
    spill: Option<Spill>,
    body: Range<usize>,
    /// The number of the line that `body` starts in.
    first_line: u64,
    /// Where the samples lie in `body`, if the source is a JSON array.
    elements: Option<Vec<Range<usize>>>,
    /// The source ends here, inside its array.
    array_left_open: bool,
}

#[derive(Clone)]
struct Spill {
    bytes: Range<usize>,
    /// The sample's line, on its first part only.
    starts_at: Option<u64>,
    is_last: bool,
}

#[inline(always)]
fn is_json_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

fn count_newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";
