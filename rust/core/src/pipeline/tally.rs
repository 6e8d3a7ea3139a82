//! Adds up the chunks' outcomes, in input order.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::{Outcome, Plan};
use crate::problem::{Code, Counts, LISTED_NOTICES};
use crate::tasks::ScaleEvidence;

pub(super) struct Tally {
    plan: Arc<Plan>,
    samples: u64,
    rows: u64,
    counts: Counts,
    scale: ScaleEvidence,
}

#[derive(Serialize)]
pub struct Summary {
    pub samples: u64,
    pub rows: u64,
    pub errors: BTreeMap<&'static str, u64>,
    pub notices: BTreeMap<&'static str, u64>,
    /// The file and line of the first 0, if categorical sentiment turned out to be on a 0-4 scale.
    pub misread_zero: Option<(String, u64)>,
}

impl Tally {
    pub fn new(plan: &Arc<Plan>) -> Self {
        Self {
            plan: Arc::clone(plan),
            samples: 0,
            rows: 0,
            counts: Counts::default(),
            scale: ScaleEvidence::default(),
        }
    }

    /// Gives the chunk's problems that are to be listed, as JSON Lines.
    pub fn add(&mut self, outcome: &Outcome, rows: usize) -> Vec<u8> {
        self.samples += outcome.samples;
        self.rows += rows as u64;
        self.scale.add_later(outcome.scale);

        let problems = &outcome.problems;
        let (mut text, mut start, mut so_far) = (Vec::new(), 0, self.counts);
        for &(code, end) in &problems.listed {
            so_far[code as usize] += 1;
            if code.is_error() || so_far[code as usize] <= LISTED_NOTICES {
                text.extend_from_slice(&problems.text[start..end]);
            }
            start = end;
        }
        for &code in Code::ALL {
            self.counts[code as usize] += problems.counts[code as usize];
            if self.counts[code as usize] >= LISTED_NOTICES {
                self.plan.full_codes.insert(code);
            }
        }
        text
    }

    pub fn summary(&self) -> Summary {
        let counts = |errors: bool| {
            let codes =
                Code::ALL.iter().filter(|code| code.is_error() == errors && self.counts[**code as usize] > 0);
            codes.map(|code| (code.name(), self.counts[*code as usize])).collect()
        };
        let zero = self.scale.misread_zero();
        Summary {
            samples: self.samples,
            rows: self.rows,
            errors: counts(true),
            notices: counts(false),
            misread_zero: zero
                .map(|(source, line)| (self.plan.sources[source as usize].name.to_string(), line)),
        }
    }
}
