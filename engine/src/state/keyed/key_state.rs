//! The shapes that the state of one key can have.

use std::mem::{replace, take};

use crate::base::{Record, Stop, heap_bytes};
use crate::memory::{Environment, Run, RunWriter};

/// The state of one key. On disk and in snapshots it is a sequence of entries.
pub(crate) trait KeyState: Sized {
    type Entry: Record;

    /// Whether entries add up, rather than replace each other. Records only read such a state.
    const IS_LIST: bool = false;

    fn new(entry: Self::Entry) -> Self;

    fn add(&mut self, entry: Self::Entry);

    fn for_each(
        &self,
        env: &Environment,
        each: impl FnMut(&Self::Entry) -> Result<(), Stop>,
    ) -> Result<(), Stop>;

    fn heap_bytes(&self) -> usize;

    /// Moves most of the state to disk, for a key that is too large by itself.
    fn spill(&mut self, _: &mut RunWriter<'_, Self::Entry>) -> Result<(), Stop> {
        Ok(())
    }
}

/// One value.
pub(crate) struct Value<T>(pub(crate) T);

impl<T: Record> KeyState for Value<T> {
    type Entry = T;

    fn new(value: T) -> Self {
        Value(value)
    }

    fn add(&mut self, value: T) {
        self.0 = value;
    }

    fn for_each(
        &self,
        _: &Environment,
        mut each: impl FnMut(&T) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        each(&self.0)
    }

    fn heap_bytes(&self) -> usize {
        heap_bytes(&self.0)
    }
}

/// Values in the order added. Most keys have only one, which needs no allocation.
pub(crate) struct List<T> {
    earlier: Option<Box<Earlier<T>>>,
    last: T,
}

struct Earlier<T> {
    on_disk: Run<T>,
    in_memory: Vec<T>,
}

impl<T: Record> List<T> {
    /// Visits all values but the last, and returns that one.
    #[inline]
    pub(super) fn visit_earlier(
        &self,
        env: &Environment,
        mut each: impl FnMut(&T) -> Result<(), Stop>,
    ) -> Result<&T, Stop> {
        if let Some(earlier) = &self.earlier {
            earlier.on_disk.for_each(env, |value| each(&value))?;
            for value in &earlier.in_memory {
                env.cancellation.check()?;
                each(value)?;
            }
        }
        Ok(&self.last)
    }
}

impl<T: Record> KeyState for List<T> {
    type Entry = T;

    const IS_LIST: bool = true;

    fn new(last: T) -> Self {
        let earlier = None;
        List { earlier, last }
    }

    fn add(&mut self, value: T) {
        let earlier = self.earlier.get_or_insert_with(|| {
            let (on_disk, in_memory) = (Run::new(Vec::new()), Vec::with_capacity(1));
            Box::new(Earlier { on_disk, in_memory })
        });
        earlier.in_memory.push(replace(&mut self.last, value));
    }

    fn for_each(
        &self,
        env: &Environment,
        mut each: impl FnMut(&T) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.visit_earlier(env, &mut each).and_then(each)
    }

    fn heap_bytes(&self) -> usize {
        let bytes = |earlier: &Earlier<T>| size_of_val(earlier) + heap_bytes(&earlier.in_memory);
        heap_bytes(&self.last) + self.earlier.as_deref().map_or(0, bytes)
    }

    fn spill(&mut self, writer: &mut RunWriter<'_, T>) -> Result<(), Stop> {
        if let Some(earlier) = &mut self.earlier {
            let values = take(&mut earlier.in_memory);
            values.iter().try_for_each(|value| writer.push(value))?;
            earlier.on_disk.blocks.extend(writer.finish()?.blocks);
        }
        Ok(())
    }
}
