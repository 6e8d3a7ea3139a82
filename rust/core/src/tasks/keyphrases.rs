//! Keyphrases, as IOB2 tags on words.

use std::cmp::Reverse;

use super::pair::{not_found_message, respelled_mention_message};
use super::tagging::{self, Aligner};
use super::{Context, Task, TaskInfo};
use crate::labels::Iob2;
use crate::problem::Code;
use crate::sample::Fields;
use crate::subword::Encoded;
use crate::text::mentions::{Candidates, Haystack};
use crate::text::{is_unspaced, words};
use crate::{Result, Span};

const OUTSIDE: i16 = 0;
const BEGIN: i16 = 1;
const INSIDE: i16 = 2;

pub const TASK: TaskInfo = TaskInfo {
    name: "keyphrases",
    default_labels: &["O", "B-KEY", "I-KEY"],
    marks_mentions: false,
    field: Fields::KEYPHRASES,
    text_count: 1,
    columns: tagging::COLUMNS,
    start: |plan| {
        Ok(Box::new(Keyphrases {
            aligner: Aligner::new(Some(Iob2::new(&plan.labels)?)),
            ..Default::default()
        }))
    },
    inference: None,
};

#[derive(Default)]
struct Keyphrases {
    aligner: Aligner,
    words: Vec<Span>,
    tags: Vec<i16>,
    /// Each phrase after its length in code points.
    phrases: Vec<(Reverse<usize>, Span)>,
    found: Candidates,
}

impl Task for Keyphrases {
    fn convert(&mut self, cx: &mut Context, sentence: &mut Encoded) -> Result<()> {
        let (sample, text) = (cx.line.sample, cx.line.sentence);
        let are_segments = sentence.is_regular() && (text.is_ascii() || !text.contains(is_unspaced));
        if are_segments {
            self.words.clear();
            self.words.extend(sentence.regular_words());
        } else {
            words::split_unspaced(text, &mut self.words);
        }
        self.tags.clear();
        self.tags.resize(self.words.len(), OUTSIDE);

        self.phrases.clear();
        self.phrases.extend(
            sample.keyphrases.iter().map(|span| (Reverse(sample.get(*span).trim().chars().count()), *span)),
        );
        self.phrases.sort_by_key(|(length, _)| *length);

        let haystack = Haystack::new(text);
        let mut missing = Vec::new();
        for (_, phrase) in &self.phrases {
            let phrase = sample.get(*phrase);
            haystack.matches(phrase, &mut self.found);
            match self.found.spans.first() {
                None => missing.push(phrase),
                Some(span) if self.found.is_respelled => {
                    cx.report(Code::MentionRespelled, || respelled_mention_message(phrase, span.of(text)));
                }
                Some(_) => {}
            }
            for span in &self.found.spans {
                let tags = &mut self.tags[words::touched_by(&self.words, *span)];
                if tags.iter().all(|tag| *tag == OUTSIDE) {
                    tags.fill(INSIDE);
                    tags[0] = BEGIN;
                }
            }
        }
        if !missing.is_empty() {
            cx.report(Code::MentionNotFound, || not_found_message(&missing, text));
            if missing.len() == self.phrases.len() {
                return Ok(());
            }
        }
        self.aligner.write(cx, sentence, (!are_segments).then_some(&self.words), &self.tags)
    }
}
