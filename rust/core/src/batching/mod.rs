//! From stored rows to padded batches: `epoch` decides which rows go together, and `gather` copies them.

mod epoch;
mod gather;
mod random;
mod rules;

pub use epoch::Epoch;
pub use gather::{Gathered, Padding, Rows};
pub use random::Random;
pub use rules::{Lengths, Rules};
