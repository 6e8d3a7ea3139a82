//! Record batches in Arrow's IPC stream format, without a copy of their data.

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::writer::StreamEncoder;
use arrow_schema::SchemaRef;
use xxhash_rust::xxh3::Xxh3Default;

use crate::Result;

/// One message of a stream, hashed by the worker that made it.
#[derive(Clone)]
pub struct Message {
    pub parts: Vec<Buffer>,
    pub size: u64,
    pub hash: u128,
}

impl Message {
    fn new(parts: Vec<Buffer>) -> Self {
        let mut hasher = Xxh3Default::new();
        parts.iter().for_each(|part| hasher.update(part));
        Self { size: parts.iter().map(|part| part.len() as u64).sum(), hash: hasher.digest128(), parts }
    }

    /// The messages that open and close a stream.
    pub fn ends(schema: &SchemaRef) -> Result<[Self; 2]> {
        let whole = StreamEncoder::try_new(schema)?.finish()?;
        let closing = Self::encoder(schema)?.finish()?;
        Ok([Self::new(whole[..whole.len() - closing.len()].to_vec()), Self::new(closing)])
    }

    /// An encoder that has the schema behind it, so that batches from any worker fit into one stream.
    pub fn encoder(schema: &SchemaRef) -> Result<StreamEncoder> {
        let mut encoder = StreamEncoder::try_new(schema)?;
        encoder.encode(&RecordBatch::new_empty(SchemaRef::clone(schema)))?;
        Ok(encoder)
    }

    pub fn of(batch: &RecordBatch, encoder: &mut StreamEncoder) -> Result<Self> {
        Ok(Self::new(encoder.encode(batch)?))
    }
}
