//! Entity tags: read in IOB1, IOB2, BIOES or BILOU, written in IOB2.

use super::{LabelList, Meant};
use crate::problem::Quoted;
use crate::{Error, Result};

/// How the ids of an IOB2 label list relate to each other.
#[derive(Clone)]
pub struct Iob2 {
    /// For each id, the `B-` and the `I-` id of its type; for `O`, its own id twice.
    forms: Vec<[i16; 2]>,
}

impl Iob2 {
    pub fn new(names: &[String]) -> Result<Self> {
        let ids: foldhash::HashMap<&str, i16> = names.iter().map(String::as_str).zip(0..).collect();
        let id_of = |name: &str| {
            ids.get(name).copied().ok_or_else(|| {
                Error::Usage(format!(
                    "entity tags are written in IOB2, so their label list needs {}",
                    Quoted(name)
                ))
            })
        };
        let outside = id_of("O")?;
        let forms = names.iter().map(|name| match name.strip_prefix("B-").or(name.strip_prefix("I-")) {
            Some(kind) => Ok([id_of(&format!("B-{kind}"))?, id_of(&format!("I-{kind}"))?]),
            None if name == "O" => Ok([outside; 2]),
            None => Err(Error::Usage(format!(
                "entity tags are written in IOB2, so their label list cannot hold {}; list O, B-TYPE and I-TYPE only",
                Quoted(name)
            ))),
        });
        Ok(Self { forms: forms.collect::<Result<_>>()? })
    }

    pub fn opening(&self, id: i16) -> i16 {
        self.forms[id as usize][0]
    }

    pub fn continuing(&self, id: i16) -> i16 {
        self.forms[id as usize][1]
    }

    pub fn is_continuing(&self, id: i16) -> bool {
        self.opening(id) != id
    }
}

/// An input tag, in the form that makes the step to IOB2 free of branches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EntityTag {
    /// Its IOB2 id where it opens an entity.
    opening: i16,
    /// Its IOB2 id after a word that leaves an entity of its type open.
    continuing: i16,
    /// The `opening` id of the entity that it leaves open, or -1.
    leaves_open: i16,
}

impl EntityTag {
    /// Its IOB2 id. `open` carries the state from word to word, and starts as -1.
    #[inline(always)]
    pub fn in_iob2(self, open: &mut i16) -> i16 {
        let continues = std::mem::replace(open, self.leaves_open) == self.opening;
        std::hint::select_unpredictable(continues, self.continuing, self.opening)
    }
}

pub struct EntityLabels {
    pub iob2: Iob2,
    outside: i16,
    types: LabelList,
    /// The `B-` id of each of `types`.
    openings: Vec<i16>,
}

/// A tag's scheme letter, in upper case, and its type.
fn letter_and_type(tag: &str) -> Option<(char, &str)> {
    let mut chars = tag.trim().chars();
    let letter = chars.next()?.to_ascii_uppercase();
    let kind = chars.as_str().strip_prefix('-').filter(|kind| !kind.is_empty())?;
    "BIESLU".contains(letter).then_some((letter, kind))
}

pub fn entity_type(tag: &str) -> Option<&str> {
    letter_and_type(tag).map(|(_, kind)| kind)
}

impl EntityLabels {
    pub fn new(names: &[String]) -> Result<Self> {
        let (types, openings): (Vec<_>, _) = names
            .iter()
            .zip(0i16..)
            .filter_map(|(name, id)| Some((name.strip_prefix("B-")?.to_owned(), id)))
            .unzip();
        let outside = names.iter().position(|name| name == "O").unwrap_or_default() as i16;
        Ok(Self { iob2: Iob2::new(names)?, outside, types: LabelList::new(&types), openings })
    }

    pub fn is_outside(spelling: &str) -> bool {
        matches!(spelling.trim(), "O" | "o" | "0")
    }

    pub fn resolve(&self, spelling: &str) -> Option<Meant<EntityTag>> {
        if Self::is_outside(spelling) {
            let label = EntityTag { opening: self.outside, continuing: self.outside, leaves_open: -1 };
            return Some(Meant { label, is_respelled: spelling != "O" });
        }
        let (letter, kind) = letter_and_type(spelling)?;
        let kind = self.types.resolve(kind)?;
        let opening = self.openings[usize::from(kind.label)];
        let label = EntityTag {
            opening,
            continuing: if "IEL".contains(letter) { self.iob2.continuing(opening) } else { opening },
            leaves_open: if "BI".contains(letter) { opening } else { -1 },
        };
        let is_respelled = kind.is_respelled || spelling.trim() != spelling || !spelling.starts_with(letter);
        Some(Meant { label, is_respelled })
    }

    /// The proper spelling of a tag that resolves.
    pub fn proper(&self, spelling: &str) -> String {
        let tag =
            letter_and_type(spelling).and_then(|(letter, kind)| Some((letter, self.types.resolve(kind)?)));
        tag.map_or("O".to_owned(), |(letter, kind)| format!("{letter}-{}", self.types.name(kind.label)))
    }
}
