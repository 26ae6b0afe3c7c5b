//! Records in transit, with their type erased so that the plumbing is compiled once.

use std::any::Any;
use std::sync::Arc;

use crate::base::{Block, Codec, Discarding, Held, Record, Stop, Watermark};

/// A `Vec<T>` that is passed from producer to consumer and back.
pub struct Buffer {
    records: Box<dyn Records>,
    /// The event time of each record, or none.
    pub(crate) times: Vec<i64>,
    len: usize,
    /// An estimate of the memory that the records take.
    bytes: usize,
    /// The size of the block that the records were last drained to.
    encoded_bytes: Option<usize>,
}

trait Records: Any + Send {
    fn encode(&self, times: &[i64]) -> Result<Block, Stop>;
    fn clear(&mut self);
}

/// A batch that was never read may be dropped on any thread, even the coordinator's.
struct Typed<T>(Held<Vec<T>>, Codec<T>);

impl<T: Send + 'static> Records for Typed<T> {
    fn encode(&self, times: &[i64]) -> Result<Block, Stop> {
        (self.1.encode)(&self.0, times)
    }

    fn clear(&mut self) {
        Discarding(self.0.drain(..)).for_each(drop);
    }
}

impl Buffer {
    /// Moves `records` into `spare` or a new buffer, and leaves an empty vector in their place.
    pub(crate) fn fill<T: Record>(
        spare: Option<Buffer>,
        records: &mut Vec<T>,
        bytes: usize,
        codec: Codec<T>,
    ) -> Self {
        let empty = || (Box::new(Typed(Held::default(), codec)) as _, Vec::new());
        let (spare, times) = spare.map_or_else(empty, |spare| (spare.records, spare.times));
        let mut buffer = Buffer {
            records: spare,
            times,
            len: records.len(),
            bytes,
            encoded_bytes: None,
        };
        std::mem::swap(buffer.records_mut(), records);
        buffer
    }

    pub(crate) fn records_mut<T: 'static>(&mut self) -> &mut Vec<T> {
        let records: &mut dyn Any = &mut *self.records;
        let typed = records.downcast_mut::<Typed<T>>();
        &mut typed
            .expect("both ends of an edge come from one `Output`")
            .0
    }

    /// Encodes the records and drops them.
    pub(crate) fn drain_to_block(&mut self) -> Result<Block, Stop> {
        let block = self.records.encode(&self.times)?;
        self.records.clear();
        self.times.clear();
        self.encoded_bytes = Some(block.as_bytes().len());
        Ok(block)
    }

    pub(crate) fn take_encoded_bytes(&mut self) -> Option<usize> {
        self.encoded_bytes.take()
    }
}

/// Some records, as they are or encoded.
pub enum Batch {
    Records(Buffer),
    /// Shared, so that a broadcast is stored once.
    Encoded(Arc<Block>),
}

impl Batch {
    /// Of records that cross no edge, such as a sink's results.
    pub(crate) fn of<T: Record>(mut records: Vec<T>) -> Self {
        Batch::Records(Buffer::fill(None, &mut records, 0, Codec::PLAIN))
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Batch::Records(buffer) => buffer.len,
            Batch::Encoded(block) => block.len(),
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        match self {
            Batch::Records(buffer) => buffer.bytes,
            Batch::Encoded(block) => block.as_bytes().len(),
        }
    }

    pub(crate) fn into_block(self) -> Result<Arc<Block>, Stop> {
        match self {
            Batch::Records(mut buffer) => buffer.drain_to_block().map(Arc::new),
            Batch::Encoded(block) => Ok(block),
        }
    }

    pub(crate) fn into_records<T: Record>(self) -> Result<Vec<T>, Stop> {
        match self {
            Batch::Records(mut buffer) => Ok(std::mem::take(buffer.records_mut())),
            Batch::Encoded(block) => block.decode(),
        }
    }
}

impl From<Block> for Batch {
    fn from(block: Block) -> Self {
        Batch::Encoded(Arc::new(block))
    }
}

/// What one producer says about event time. It keeps its place behind that producer's batches.
pub(crate) struct ChannelWatermark {
    /// The producer's index. A consumer's producers are a range, so this names a channel.
    pub(crate) producer: usize,
    /// How many producers the consumer has on this edge.
    pub(crate) channels: usize,
    pub(crate) watermark: Watermark,
}

/// What waits in the queue of a pipelined edge.
pub(crate) enum Element {
    Batch(Batch),
    Watermark(ChannelWatermark),
}

impl Element {
    /// Its records and bytes.
    pub(super) fn size(&self) -> (usize, usize) {
        match self {
            Element::Batch(batch) => (batch.len(), batch.bytes()),
            Element::Watermark(_) => (0, 0),
        }
    }
}

impl From<Block> for Element {
    fn from(block: Block) -> Self {
        Element::Batch(block.into())
    }
}
