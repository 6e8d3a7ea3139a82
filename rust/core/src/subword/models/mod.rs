//! The models that cut a pre-tokenized word into tokens. Each gives the library's result; those
//! with options that we do not implement are the library's own.

mod bpe;
mod trie;
mod unigram;
mod wordpiece;

use tokenizers::{Model as _, ModelWrapper};

use super::file::{LibraryModel, ModelSection};
use crate::{Error, Result};
use bpe::Bpe;
use trie::Trie;
use unigram::Unigram;
use wordpiece::WordPiece;

/// A token, and the half-open range of the word's characters that it covers.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub id: u32,
    pub start: u32,
    pub end: u32,
}

#[derive(Default)]
pub struct Workspace {
    pub pieces: Vec<Piece>,
    bpe: bpe::Workspace,
    unigram: unigram::Workspace,
}

enum Algorithm {
    WordPiece(WordPiece),
    Bpe(Bpe),
    Unigram(Unigram),
}

pub struct NativeModel {
    trie: Trie,
    size: usize,
    algorithm: Algorithm,
}

pub enum Model {
    Native(NativeModel),
    Library(Box<ModelWrapper>),
}

impl Model {
    /// BPE dropout is turned off: the same text must always give the same ids.
    pub fn new(section: ModelSection, file: &str) -> Result<Self> {
        if let Some(native) = NativeModel::new(section) {
            return Ok(Self::Native(native));
        }
        let LibraryModel { mut model } = serde_json::from_str(file).map_err(Error::tokenizer)?;
        if let ModelWrapper::BPE(bpe) = &mut model {
            bpe.dropout = None;
        }
        Ok(Self::Library(Box::new(model)))
    }

    pub fn id_of(&self, token: &str) -> Option<u32> {
        match self {
            Self::Native(model) => model.trie.get(token.chars()),
            Self::Library(model) => model.token_to_id(token),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Native(model) => model.size,
            Self::Library(model) => model.get_vocab_size(),
        }
    }
}

impl NativeModel {
    fn new(section: ModelSection) -> Option<Self> {
        let trie = Trie::new(&section.vocab.tokens)?;
        let is_unigram = !section.vocab.scores.is_empty();
        let size = if is_unigram { section.vocab.tokens.len() } else { trie.len() };
        let algorithm = match section.kind.as_deref() {
            _ if section.byte_fallback == Some(true) => return None,
            Some("Unigram") | None if is_unigram => Algorithm::Unigram(Unigram::new(section)?),
            Some("BPE") | None if section.merges.is_some() => Algorithm::Bpe(Bpe::new(&section, &trie)?),
            Some("WordPiece") | None => Algorithm::WordPiece(WordPiece::new(&section, &trie)?),
            _ => return None,
        };
        Some(Self { trie, size, algorithm })
    }

    /// Leaves the tokens of `word` in `workspace.pieces`.
    #[inline]
    pub fn tokenize(&self, word: &[char], workspace: &mut Workspace) {
        let pieces = &mut workspace.pieces;
        pieces.clear();
        match &self.algorithm {
            Algorithm::WordPiece(model) => model.tokenize(&self.trie, word, pieces),
            Algorithm::Bpe(model) => model.tokenize(&self.trie, word, &mut workspace.bpe, pieces),
            Algorithm::Unigram(model) => model.tokenize(&self.trie, word, &mut workspace.unigram, pieces),
        }
    }
}
