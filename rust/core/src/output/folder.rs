//! Writes the data files of an output folder.
//!
//! Only the choice of where a batch goes is made in input order. Hashing comes before that and
//! writing after it, both on all workers at once.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, IoSlice, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_buffer::Buffer;
use serde::Serialize;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::Xxh3Default;

use super::Message;
use crate::pipeline::{Batch, Plan};
use crate::{Error, Result};

const MAX_FILE_BYTES: u64 = 500_000_000;

/// Bytes whose place in a file is settled.
pub struct Piece {
    path: Arc<Path>,
    offset: u64,
    parts: Vec<Buffer>,
}

impl Piece {
    pub fn write(self) -> Result<()> {
        let write = || {
            // A handle of its own has a position of its own, and none stays open between chunks.
            let mut file = File::options().write(true).open(&self.path)?;
            file.seek(SeekFrom::Start(self.offset))?;
            let mut slices: Vec<_> =
                self.parts.iter().filter(|part| !part.is_empty()).map(|part| IoSlice::new(part)).collect();
            let mut rest = &mut slices[..];
            while !rest.is_empty() {
                match file.write_vectored(rest) {
                    Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                    Ok(count) => IoSlice::advance_slices(&mut rest, count),
                    Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                    Err(cause) => return Err(cause),
                }
            }
            Ok(())
        };
        write().map_err(Error::writing(&self.path))
    }
}

/// A file that pieces are appended to.
struct Growing {
    path: Arc<Path>,
    size: u64,
}

impl Growing {
    fn create(path: PathBuf) -> Result<Self> {
        File::create_new(&path).map_err(Error::writing(&path))?;
        Ok(Self { path: path.into(), size: 0 })
    }

    fn append(&mut self, parts: Vec<Buffer>) -> Piece {
        let offset = self.size;
        self.size += parts.iter().map(|part| part.len() as u64).sum::<u64>();
        Piece { path: Arc::clone(&self.path), offset, parts }
    }
}

struct DataFile {
    file: Growing,
    /// Over the hashes of its messages, each as 16 big-endian bytes.
    hasher: Box<Xxh3Default>,
}

impl DataFile {
    fn append(&mut self, message: Message) -> Piece {
        self.hasher.update(&message.hash.to_be_bytes());
        self.file.append(message.parts)
    }
}

#[derive(Default)]
struct GrowingTable {
    files: Vec<DataFile>,
    rows: u64,
    tokens: u64,
}

#[derive(Serialize)]
pub struct WrittenTable {
    task: &'static str,
    split: String,
    rows: u64,
    tokens: u64,
    files: Vec<WrittenFile>,
    hugging_face: Box<RawValue>,
}

#[derive(Serialize)]
struct WrittenFile {
    name: String,
    bytes: u64,
    hash: String,
}

pub struct Folder {
    root: PathBuf,
    plan: Arc<Plan>,
    max_file_bytes: u64,
    /// By task and split.
    tables: BTreeMap<(usize, usize), GrowingTable>,
    logs: BTreeMap<&'static str, Growing>,
}

impl Folder {
    /// `root` must exist.
    pub fn new(root: PathBuf, plan: Arc<Plan>) -> Self {
        Self { root, plan, max_file_bytes: MAX_FILE_BYTES, tables: BTreeMap::new(), logs: BTreeMap::new() }
    }

    pub fn with_max_file_bytes(self, max_file_bytes: u64) -> Self {
        Self { max_file_bytes, ..self }
    }

    pub(crate) fn place(&mut self, batch: Batch<Message>, pieces: &mut Vec<Piece>) -> Result<()> {
        let table = self.tables.entry((batch.task, batch.split)).or_default();
        table.rows += batch.rows as u64;
        table.tokens += batch.tokens as u64;
        if table.files.last().is_none_or(|last| last.file.size + batch.data.size > self.max_file_bytes) {
            let task = &self.plan.tasks[batch.task];
            let folder = self.root.join(task.info.name).join(&self.plan.settings.splits[batch.split]);
            for level in
                [folder.parent().unwrap_or(&folder), &folder].into_iter().filter(|level| !level.exists())
            {
                fs::create_dir(level).map_err(Error::writing(level))?;
            }
            let file = Growing::create(folder.join(format!("data-{:05}", table.files.len())))?;
            let mut file = DataFile { file, hasher: Box::default() };
            let [opening, _] = Message::ends(&task.layout.schema)?;
            pieces.push(file.append(opening));
            table.files.push(file);
        }
        pieces.extend(table.files.last_mut().map(|file| file.append(batch.data)));
        Ok(())
    }

    /// Appends to a file in the folder's root, which is made only if there is something to write.
    pub(crate) fn log(&mut self, name: &'static str, text: Vec<u8>) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let file = match self.logs.entry(name) {
            std::collections::btree_map::Entry::Occupied(entry) => entry.into_mut(),
            std::collections::btree_map::Entry::Vacant(entry) => {
                entry.insert(Growing::create(self.root.join(name))?)
            }
        };
        // Written at once, so that the log has no holes if the run is stopped.
        file.append(vec![Buffer::from_vec(text)]).write()
    }

    /// Closes each file and names it after its content, which keeps the caches of `datasets` fresh.
    pub fn finish(self) -> Result<Vec<WrittenTable>> {
        let mut written = Vec::new();
        for ((task, split), table) in self.tables {
            let task = &self.plan.tasks[task];
            let [_, closing] = Message::ends(&task.layout.schema)?;
            let mut files = Vec::new();
            for (index, mut data) in table.files.into_iter().enumerate() {
                data.append(closing.clone()).write()?;
                let hash = format!("{:032x}", data.hasher.digest128());
                let name = format!("data-{index:05}-{}.arrow", &hash[..16]);
                let path = &data.file.path;
                fs::rename(path, path.with_file_name(&name)).map_err(Error::writing(path))?;
                files.push(WrittenFile { name, bytes: data.file.size, hash });
            }
            let hugging_face = RawValue::from_string(task.layout.hugging_face_info().to_owned());
            written.push(WrittenTable {
                task: task.info.name,
                split: self.plan.settings.splits[split].clone(),
                rows: table.rows,
                tokens: table.tokens,
                files,
                hugging_face: hugging_face.map_err(|cause| Error::Internal(cause.to_string()))?,
            });
        }
        Ok(written)
    }
}
