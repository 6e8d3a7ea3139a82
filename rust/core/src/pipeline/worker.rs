//! Turns one chunk into record batches and problems.

use std::sync::Arc;

use arrow_array::RecordBatch;

use super::Plan;
use crate::Result;
use crate::input::{Chunk, Record, Records, Unreadable};
use crate::output::Table;
use crate::problem::{Code, Problems, Quoted, Reporter, Unit};
use crate::sample::{Parser, Scope};
use crate::subword::{Encoded, Encoder};
use crate::tasks::{Context, Line, ScaleEvidence, Task};

/// Rows of one task and split.
pub struct Batch<T> {
    pub task: usize,
    pub split: usize,
    pub rows: usize,
    pub tokens: usize,
    pub data: T,
}

impl<T> Batch<T> {
    pub(super) fn holding<U>(&self, data: U) -> Batch<U> {
        Batch { task: self.task, split: self.split, rows: self.rows, tokens: self.tokens, data }
    }
}

/// What a chunk gave besides rows.
#[derive(Default)]
pub struct Outcome {
    pub(super) samples: u64,
    pub(super) problems: Problems,
    /// The samples that have an error, as the input has them.
    pub(super) rejected: Vec<u8>,
    pub(super) scale: ScaleEvidence,
}

/// A tokenizer, and the current sentence's tokens for all the tasks that use it.
struct Lane {
    encoder: Encoder,
    sentence: Encoded,
    has_sentence: bool,
}

struct TaskState {
    task: Box<dyn Task>,
    lane: usize,
    /// One for each split.
    tables: Vec<Table>,
}

pub struct Worker {
    plan: Arc<Plan>,
    parser: Parser,
    reporter: Reporter,
    /// One for each tokenizer, and a last one for tasks without.
    lanes: Vec<Lane>,
    tasks: Vec<TaskState>,
}

impl Worker {
    pub fn new(plan: &Arc<Plan>) -> Result<Self> {
        let encoders = plan
            .tokenizers
            .iter()
            .map(|(tokenizer, cache)| Encoder::new(Arc::clone(tokenizer), Arc::clone(cache)));
        let lanes = encoders.chain([Encoder::of_words()]).map(|encoder| Lane {
            encoder,
            sentence: Encoded::default(),
            has_sentence: false,
        });
        let tasks = plan.tasks.iter().map(|task| {
            Ok(TaskState {
                task: (task.info.start)(task)?,
                lane: task.tokenizer.unwrap_or(plan.tokenizers.len()),
                tables: plan.settings.splits.iter().map(|_| Table::default()).collect(),
            })
        });
        Ok(Self {
            parser: Parser::new(plan.settings.extra_fields()),
            reporter: Reporter::new(Arc::clone(&plan.full_codes)),
            lanes: lanes.collect(),
            tasks: tasks.collect::<Result<_>>()?,
            plan: Arc::clone(plan),
        })
    }

    pub fn process(&mut self, chunk: &Chunk) -> Result<(Vec<Batch<RecordBatch>>, Outcome)> {
        let mut outcome = Outcome::default();
        self.reporter.start_chunk(chunk.source as u32, &self.plan.sources[chunk.source].name);
        self.lanes.iter_mut().for_each(|lane| lane.encoder.start_chunk());
        let mut records = Records::new(chunk, self.plan.settings.max_line_bytes);
        while let Some(Record { line, raw, is_complete, outcome: read }) = records.next(&mut self.parser) {
            self.reporter.start_line(line);
            let is_continued = matches!(read, Err(Unreadable::Continued));
            outcome.samples += u64::from(!is_continued && !raw.is_empty());
            match read {
                Ok(()) => self.convert_sample(chunk.source, line, &mut outcome.scale)?,
                Err(Unreadable::Because(code, message)) => {
                    self.reporter.report(Unit::default(), code, || message)
                }
                Err(Unreadable::Continued) => {}
            }
            if is_continued || (self.reporter.line_has_error() && !raw.is_empty()) {
                outcome.rejected.extend_from_slice(raw);
                if is_complete && !raw.ends_with(b"\n") {
                    outcome.rejected.push(b'\n');
                }
            }
        }
        outcome.problems = self.reporter.take();
        Ok((self.seal()?, outcome))
    }

    #[inline]
    fn convert_sample(&mut self, source: usize, number: u64, scale: &mut ScaleEvidence) -> Result<()> {
        if !self.parser.sample.findings.is_empty() {
            self.report_findings();
        }
        let (plan, Parser { sample, symbols, .. }) = (&*self.plan, &self.parser);
        if !sample.is_readable() {
            return Ok(());
        }
        let splitter = plan.splitter.as_ref();
        let split = match splitter
            .map_or(Ok(plan.sources[source].split), |splitter| splitter.of_sample(sample))
        {
            Ok(split) => split,
            Err(field) => {
                let message =
                    || format!("{} is missing, and --split-by needs it on every line; add it", Quoted(field));
                self.reporter.report(Unit::default(), Code::WrongType, message);
                return Ok(());
            }
        };
        let line = Line {
            sample,
            symbols,
            sentence: sample.get(sample.sentence),
            source: source as u32,
            number,
            split,
        };
        self.lanes.iter_mut().for_each(|lane| lane.has_sentence = false);
        for (state, task) in
            self.tasks.iter_mut().zip(&plan.tasks).filter(|(_, task)| sample.has(task.info.field))
        {
            let Lane { encoder, sentence, has_sentence } = &mut self.lanes[state.lane];
            if !std::mem::replace(has_sentence, true) {
                encoder.encode(line.sentence, sentence)?;
            }
            let (table, reporter) = (&mut state.tables[split], &mut self.reporter);
            let settings = &plan.settings;
            let mut cx = Context {
                line: &line,
                settings,
                plan: task,
                splitter,
                encoder,
                table,
                reporter,
                scale,
                item: None,
            };
            state.task.convert(&mut cx, sentence)?;
        }
        Ok(())
    }

    /// Reports what the parser found, as far as it concerns the line or a chosen task.
    fn report_findings(&mut self) {
        let sample = &self.parser.sample;
        for finding in &sample.findings {
            let task = self.plan.tasks.iter().find(|task| task.info.field.meets(finding.scope.fields()));
            if finding.scope == Scope::Line || (task.is_some() && sample.is_readable()) {
                let unit = Unit { task: task.map(|task| task.info.name), item: finding.scope.item() };
                self.reporter.report(unit, finding.code(), || finding.message(sample));
            }
        }
    }

    fn seal(&mut self) -> Result<Vec<Batch<RecordBatch>>> {
        let mut batches = Vec::new();
        for (task, state) in self.tasks.iter_mut().enumerate() {
            for (split, table) in state.tables.iter_mut().enumerate() {
                table.seal(&self.plan.tasks[task].layout, &self.lanes[state.lane].encoder)?;
                let sealed = table.take_sealed().into_iter();
                batches.extend(sealed.map(|(data, tokens)| Batch {
                    task,
                    split,
                    rows: data.num_rows(),
                    tokens,
                    data,
                }));
            }
        }
        Ok(batches)
    }
}
