//! Passes the state of a table's entry by value, and puts the result in its place.
//!
//! The table's own method removes the entry and inserts it again. That writes its tag twice, and the
//! next search waits for those writes. Leaving the tag alone makes a `reduce` of numbers about 15%
//! faster, which is the reason for the `unsafe` here.

use std::mem::{forget, needs_drop};
use std::ptr;

use hashbrown::HashTable;

/// Only for entries without a destructor. If `f` panics, the table is left empty.
#[inline]
pub(super) fn replace_state<K, S>(
    table: &mut HashTable<(K, S)>,
    bucket: usize,
    f: impl FnOnce(&K, S) -> S,
) {
    assert!(!needs_drop::<(K, S)>());
    let guard = ClearOnDrop(table);
    if let Some((key, state)) = guard.0.get_bucket_mut(bucket) {
        // SAFETY: `state` is a reference, so it is valid for the read and the write. The copy that
        // stays behind is never used: it is overwritten, or the guard clears the table, which does
        // not touch entries that have no destructor.
        #[expect(unsafe_code)]
        unsafe {
            let place = ptr::from_mut(state);
            place.write(f(key, place.read()));
        }
    }
    forget(guard);
}

struct ClearOnDrop<'t, T>(&'t mut HashTable<T>);

impl<T> Drop for ClearOnDrop<'_, T> {
    fn drop(&mut self) {
        self.0.clear();
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    #[test]
    fn a_state_that_was_passed_on_does_not_stay_in_the_table() {
        let mut table = HashTable::new();
        let bucket = table.insert_unique(0, (7, 1), |_| 0).bucket_index();
        replace_state(&mut table, bucket, |key, state| key + state);
        assert_eq!(Vec::from_iter(&table), [&(7, 8)]);

        let fail = || replace_state(&mut table, bucket, |_, _| panic!("in the function"));
        assert!(catch_unwind(AssertUnwindSafe(fail)).is_err());
        assert!(table.is_empty());
    }
}
