//! Passes the state of a table's entry by value, and puts the result in its place.
//!
//! The table's own method removes the entry and inserts it again. That writes its tag twice, and the
//! next search waits for those writes. Leaving the tag alone makes a `reduce` of numbers about 15%
//! faster, which is the reason for the `unsafe` here.

use std::mem::needs_drop;
use std::ptr;

use hashbrown::hash_table::OccupiedEntry;

/// If `f` returns `None` or panics, the entry is removed. In the first case this returns its key.
#[inline]
pub(super) fn replace_state<K, S>(
    entry: OccupiedEntry<'_, (K, S)>,
    f: impl FnOnce(&K, S) -> Option<S>,
) -> Option<K> {
    if needs_drop::<S>() {
        let mut removed = None;
        entry.replace_entry_with(|(key, state)| match f(&key, state) {
            Some(state) => Some((key, state)),
            None => {
                removed = Some(key);
                None
            }
        });
        return removed;
    }
    let mut guard = RemoveOnDrop(Some(entry));
    let (key, place) = guard.0.as_mut()?.get_mut();
    // SAFETY: `place` is a reference, so it is valid for a read. The copy that stays behind has no
    // destructor, and nothing else can reach it: it is overwritten below, or the guard removes it.
    #[expect(unsafe_code)]
    let state = unsafe { ptr::read(place) };
    match f(key, state) {
        Some(state) => {
            *place = state;
            guard.0 = None;
            None
        }
        None => guard.remove(),
    }
}

struct RemoveOnDrop<'t, K, S>(Option<OccupiedEntry<'t, (K, S)>>);

impl<K, S> RemoveOnDrop<'_, K, S> {
    #[inline]
    fn remove(&mut self) -> Option<K> {
        let ((key, _), _) = self.0.take()?.remove();
        Some(key)
    }
}

impl<K, S> Drop for RemoveOnDrop<'_, K, S> {
    #[inline]
    fn drop(&mut self) {
        self.remove();
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Debug;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use hashbrown::HashTable;

    use super::*;

    fn check<S: Clone + Debug + PartialEq>(old: S, new: S) {
        let run = |f: &dyn Fn(S) -> Option<S>| {
            let mut table = HashTable::new();
            let entry = table.insert_unique(0, (String::from("key"), old.clone()), |_| 0);
            let replace = || replace_state(entry, |_, state| f(state));
            let removed = catch_unwind(AssertUnwindSafe(replace)).ok();
            (removed, table.into_iter().next().map(|(_, state)| state))
        };
        let replace = |state| (state == old).then(|| new.clone());
        assert_eq!(run(&replace), (Some(None), Some(new.clone())));
        assert_eq!(run(&|_| None), (Some(Some("key".into())), None));
        assert_eq!(run(&|_| panic!("in the function")), (None, None));
    }

    #[test]
    fn a_state_that_was_passed_on_does_not_stay_in_the_table() {
        check(1, 2);
        check(Box::new(1), Box::new(2));
    }
}
