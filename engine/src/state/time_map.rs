//! A map by time, for the state of one key.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::small_vec::SmallVec;

/// Beyond this, shifting a vector costs more than a tree does.
const FEW: usize = 32;

/// Most keys have one entry or a few, for which a tree's node would be mostly empty. It is stored as
/// a sequence of `(time, value)`.
pub(crate) enum TimeMap<T> {
    Few(SmallVec<(i64, T)>),
    Many(BTreeMap<i64, T>),
}

use TimeMap::{Few, Many};

/// Where `time` is, or would go. The latest times are the most used.
#[inline]
fn position<T>(entries: &[(i64, T)], time: i64) -> usize {
    let earlier = entries.iter().rposition(|entry| entry.0 < time);
    earlier.map_or(0, |earlier| earlier + 1)
}

impl<T> Default for TimeMap<T> {
    fn default() -> Self {
        Few(SmallVec::default())
    }
}

impl<T> TimeMap<T> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Few(entries) => entries.len(),
            Many(entries) => entries.len(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn first_time(&self) -> Option<i64> {
        match self {
            Few(entries) => entries.first().map(|entry| entry.0),
            Many(entries) => entries.keys().next().copied(),
        }
    }

    /// The first entry at `time` or after it.
    #[inline]
    pub(crate) fn first_from(&mut self, time: i64) -> Option<(i64, &mut T)> {
        match self {
            Few(entries) => {
                let index = position(entries, time);
                entries.get_mut(index).map(|(time, value)| (*time, value))
            }
            Many(entries) => (entries.range_mut(time..).next()).map(|(time, value)| (*time, value)),
        }
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, time: i64) -> Option<&mut T> {
        let (found, value) = self.first_from(time)?;
        (found == time).then_some(value)
    }

    #[inline]
    pub(crate) fn get_or_insert_with(&mut self, time: i64, new: impl FnOnce() -> T) -> &mut T {
        if let Few(entries) = self
            && entries.len() > FEW
        {
            *self = Many(entries.take().into_iter().collect());
        }
        match self {
            Few(entries) => {
                let index = position(entries, time);
                if entries.get(index).is_none_or(|entry| entry.0 != time) {
                    entries.insert(index, (time, new()));
                }
                &mut entries[index].1
            }
            Many(entries) => entries.entry(time).or_insert_with(new),
        }
    }

    /// Visits the `count` entries that are `step` apart and end at `latest`, and makes those that are
    /// missing. It goes from the latest down, and tells `each` which is the earliest.
    #[inline]
    pub(crate) fn for_each_down(
        &mut self,
        (latest, step, count): (i64, i64, usize),
        new: impl Fn(i64) -> T,
        mut each: impl FnMut(&mut T, bool),
    ) {
        let earliest = latest - step * (count as i64 - 1);
        let time_of = |index: usize| earliest + step * index as i64;
        if let Few(entries) = self {
            if entries.is_empty() && (2..=FEW).contains(&count) {
                // A record that is a little out of order may need one more.
                let mut all = Vec::with_capacity(count + 1);
                all.extend((0..count).map(|index| (time_of(index), new(time_of(index)))));
                *entries = all.into();
            }
            // As a rule they are all there, side by side, and one search finds them.
            let end = position(entries, latest) + 1;
            if let Some(run) = entries.get_mut(end.wrapping_sub(count)..end)
                && (run.iter().enumerate()).all(|(index, entry)| entry.0 == time_of(index))
            {
                let run = run.iter_mut().enumerate().rev();
                return run.for_each(|(index, (_, value))| each(value, index == 0));
            }
        }
        for index in (0..count).rev() {
            let time = time_of(index);
            each(self.get_or_insert_with(time, || new(time)), index == 0);
        }
    }

    /// The latest entry of a few. Its time may be raised.
    #[inline]
    pub(crate) fn last_of_few(&mut self) -> Option<&mut (i64, T)> {
        match self {
            Few(entries) => entries.last_mut(),
            Many(_) => None,
        }
    }

    #[inline]
    pub(crate) fn remove(&mut self, time: i64) -> Option<T> {
        match self {
            Few(entries) => {
                let index = entries.iter().position(|entry| entry.0 == time)?;
                Some(entries.remove(index).1)
            }
            Many(entries) => entries.remove(&time),
        }
    }

    /// Removes the first entry, if `is_due` holds for its time.
    pub(crate) fn pop_if(&mut self, is_due: impl FnOnce(i64) -> bool) -> Option<(i64, T)> {
        let first = self.first_time().filter(|first| is_due(*first))?;
        Some((first, self.remove(first)?))
    }

    pub(crate) fn range(&self, times: RangeInclusive<i64>) -> impl Iterator<Item = (i64, &T)> {
        let (few, many) = match self {
            Few(entries) => (&entries[..], None),
            Many(entries) => (
                &[][..],
                (!times.is_empty()).then(|| entries.range(times.clone())),
            ),
        };
        let few = few.iter().filter(move |entry| times.contains(&entry.0));
        let many = many
            .into_iter()
            .flatten()
            .map(|(time, value)| (*time, value));
        few.map(|(time, value)| (*time, value)).chain(many)
    }
}

impl<T: Serialize> Serialize for TimeMap<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Few(entries) => serializer.collect_seq(entries.iter()),
            Many(entries) => serializer.collect_seq(entries),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for TimeMap<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(|entries| match entries.len() <= FEW {
            true => Few(entries.into()),
            false => Many(entries.into_iter().collect()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Block;

    #[test]
    fn it_behaves_like_a_tree_at_any_size() {
        for (seed, times) in [(1, 8), (2, 40), (3, 500)] {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut map, mut model) = (TimeMap::default(), BTreeMap::new());
            for step in 0..2000 {
                let time = random.i64(0..times);
                match random.u8(0..8) {
                    0 => assert_eq!(map.remove(time), model.remove(&time)),
                    1 => map = Block::of([map]).unwrap().decode().unwrap().remove(0),
                    2 => {
                        let count = random.i64(1..4);
                        let add = |value: &mut _, is_earliest| *value += i32::from(is_earliest) + 1;
                        map.for_each_down((time, 2, count as usize), |_| 0, add);
                        (0..count).for_each(|back| *model.entry(time - 2 * back).or_insert(0) += 1);
                        *model.entry(time + 2 - 2 * count).or_insert(0) += 1;
                    }
                    _ => {
                        *map.get_or_insert_with(time, || 0) = step;
                        model.insert(time, step);
                    }
                }
                let expected = model
                    .range(time..=time + 5)
                    .map(|(time, step)| (*time, step));
                assert!(map.range(time..=time + 5).eq(expected));
                let next = model
                    .range_mut(time..)
                    .next()
                    .map(|(time, step)| (*time, step));
                assert_eq!(map.first_from(time), next);
            }
        }
    }
}
