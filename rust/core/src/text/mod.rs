//! Words, mentions and markers: everything about a text that needs no tokenizer.

mod fold;
pub mod markers;
pub mod mentions;
mod script;
pub mod words;

pub use script::is_unspaced;
