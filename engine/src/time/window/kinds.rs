//! Which windows there are.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::millis;

/// Each costs an update for each record.
const MAX_WINDOWS_OF_A_RECORD: i64 = 100_000;

/// The times `start..end`, in milliseconds. It is stored and written as that range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Window {
    /// Its first time.
    pub start: i64,
    /// The first time after it.
    pub end: i64,
}

impl From<Range<i64>> for Window {
    fn from(Range { start, end }: Range<i64>) -> Self {
        Window { start, end }
    }
}

impl Serialize for Window {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.start..self.end).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Window {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Range::deserialize(deserializer).map(Window::from)
    }
}

/// How [`window`](crate::stream::Stream::window) cuts time. `W` is [`Aligned`] or [`Sessions`].
#[derive(Debug)]
#[must_use]
pub struct Windows<W> {
    pub(super) shape: Shape,
    pub(super) lateness: i64,
    /// Why a job cannot run with them.
    pub(super) refusal: Option<String>,
    kind: std::marker::PhantomData<fn() -> W>,
}

/// Windows that are the same for all keys: [`tumbling`] or [`sliding`] ones.
#[derive(Clone, Debug)]
pub enum Aligned {}

/// Windows that grow with a key's records, and merge: [`sessions`].
#[derive(Clone, Debug)]
pub enum Sessions {}

#[derive(Clone, Copy, Debug)]
pub(super) enum Shape {
    Aligned(Grid),
    Sessions { gap: i64 },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub(super) size: i64,
    pub(super) slide: i64,
    /// Within `0..slide`.
    pub(super) offset: i64,
    /// The quotient and the remainder of `size / slide`, which is too slow to repeat for each record.
    slides: (usize, i64),
}

impl Grid {
    /// The last time of the latest window that starts by `time`, and how many windows hold `time`.
    #[inline]
    pub(super) fn windows_of(&self, time: i64) -> (i64, usize) {
        let mut depth = time.rem_euclid(self.slide) - self.offset;
        depth += if depth < 0 { self.slide } else { 0 };
        let count = self.slides.0 + usize::from(depth < self.slides.1);
        (time.saturating_add(self.size - 1 - depth), count)
    }
}

/// Windows of `size`, each starting where the last ends. One starts at time 0.
pub fn tumbling(size: Duration) -> Windows<Aligned> {
    sliding(size, size)
}

/// Windows of `size`, one starting every `slide`. A record may be in up to 100,000 of them.
pub fn sliding(size: Duration, slide: Duration) -> Windows<Aligned> {
    let refusal = check("size", size).or(check("slide", slide));
    let (size, slide) = (millis(size), millis(slide).max(1));
    let overlap = ((size - 1) / slide >= MAX_WINDOWS_OF_A_RECORD).then(|| {
        format!("each record would be in more than {MAX_WINDOWS_OF_A_RECORD} sliding windows; use a longer slide")
    });
    Windows::new(
        Shape::Aligned(Grid {
            size,
            slide,
            offset: 0,
            slides: ((size / slide) as usize, size % slide),
        }),
        refusal.or(overlap),
    )
}

/// A window for each run of a key's records that are at most `gap` apart. It ends `gap` after the last.
pub fn sessions(gap: Duration) -> Windows<Sessions> {
    Windows::new(Shape::Sessions { gap: millis(gap) }, check("gap", gap))
}

fn check(setting: &str, length: Duration) -> Option<String> {
    (length.is_zero() || !length.subsec_nanos().is_multiple_of(1_000_000)).then(|| {
        format!("a window's {setting} is {length:?}, but must be a whole number of milliseconds, at least 1")
    })
}

impl<W> Windows<W> {
    fn new(shape: Shape, refusal: Option<String>) -> Self {
        Windows {
            shape,
            lateness: 0,
            refusal,
            kind: std::marker::PhantomData,
        }
    }

    /// Keeps a window for this long after it has fired. Each record that it gets in that time makes it
    /// fire again, with all that it holds. By default such a record is late. In processing time none is,
    /// and this does nothing.
    pub fn allowed_lateness(mut self, lateness: Duration) -> Self {
        self.lateness = millis(lateness);
        self
    }
}

impl<W> Clone for Windows<W> {
    fn clone(&self) -> Self {
        Windows {
            lateness: self.lateness,
            ..Self::new(self.shape, self.refusal.clone())
        }
    }
}

impl Windows<Aligned> {
    /// Starts all windows this much later. Days that start at midnight in UTC+8 have an offset of 16 hours.
    pub fn offset(mut self, later: Duration) -> Self {
        if let Shape::Aligned(grid) = &mut self.shape {
            grid.offset = millis(later) % grid.slide;
        }
        if !later.is_zero() {
            self.refusal = self.refusal.or(check("offset", later));
        }
        self
    }
}
