//! A vector that needs no allocation for one element.

use std::ops::{Deref, DerefMut};

/// Most keys have one window. Beside its key, it costs no second cache miss.
pub(crate) enum SmallVec<T> {
    One(T),
    Heap(Vec<T>),
}

use SmallVec::{Heap, One};

impl<T> SmallVec<T> {
    #[inline]
    pub(super) fn insert(&mut self, index: usize, element: T) {
        match self {
            Heap(elements) if elements.capacity() > 0 => elements.insert(index, element),
            Heap(_) => *self = One(element),
            One(_) => {
                let mut elements = self.take();
                elements.insert(index, element);
                *self = Heap(elements);
            }
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, index: usize) -> T {
        match std::mem::take(self) {
            One(element) => element,
            Heap(mut elements) => {
                let element = elements.remove(index);
                *self = Heap(elements);
                element
            }
        }
    }

    pub(super) fn take(&mut self) -> Vec<T> {
        match std::mem::take(self) {
            One(element) => {
                let mut elements = Vec::with_capacity(2);
                elements.push(element);
                elements
            }
            Heap(elements) => elements,
        }
    }
}

impl<T> From<Vec<T>> for SmallVec<T> {
    fn from(elements: Vec<T>) -> Self {
        <[T; 1]>::try_from(elements).map_or_else(Heap, |[element]| One(element))
    }
}

impl<T> Default for SmallVec<T> {
    fn default() -> Self {
        Heap(Vec::new())
    }
}

impl<T> Deref for SmallVec<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            One(element) => std::slice::from_ref(element),
            Heap(elements) => elements,
        }
    }
}

impl<T> DerefMut for SmallVec<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            One(element) => std::slice::from_mut(element),
            Heap(elements) => elements,
        }
    }
}
