/// Numbered lists in two flat arrays.
#[derive(Clone, Debug)]
pub(crate) struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// Sorts `(list, item)` pairs into `count` lists. Each list keeps its items in the order given.
    pub fn grouped(count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0u32; count + 2];
        pairs.clone().for_each(|(list, _)| starts[list + 2] += 1);
        for list in 2..starts.len() {
            starts[list] += starts[list - 1];
        }
        let mut items = match pairs.clone().next() {
            Some((_, filler)) => vec![filler; starts[count + 1] as usize],
            None => Vec::new(),
        };
        // `starts[list + 1]` is the write cursor of `list`, so it ends as the start of the next
        // list.
        pairs.for_each(|(list, item)| {
            items[starts[list + 1] as usize] = item;
            starts[list + 1] += 1;
        });
        starts.pop();
        Self { starts, items }
    }

    /// Makes `count` lists of equal `length` from `item(list, position)`.
    pub fn from_fn(count: usize, length: usize, item: impl Fn(usize, usize) -> T) -> Self {
        let mut lists = Self::default();
        lists.items.reserve_exact(count * length);
        for list in 0..count {
            for position in 0..length {
                lists.items.push(item(list, position));
            }
            lists.starts.push(lists.items.len() as u32);
        }
        lists
    }

    /// Cuts `items` into lists at `bounds`, which run from 0 to their count.
    pub fn between(bounds: Vec<u32>, items: Vec<T>) -> Self {
        Self {
            starts: bounds,
            items,
        }
    }

    /// Adds a list at the end.
    pub fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.starts.push(self.items.len() as u32);
    }

    /// Appends `copies` copies of `template`. `variants(item)(copy)` is an item's value in a copy.
    pub fn push_copies<U: Copy, V: Fn(u32) -> T>(
        &mut self,
        template: &Lists<U>,
        copies: u32,
        variants: impl Fn(U) -> V,
    ) {
        let (first, stride) = (self.items.len() as u32, template.items.len() as u32);
        let ends = &template.starts[1..];
        append_interleaved(&mut self.starts, ends, copies, |end| {
            move |copy| first + copy * stride + end
        });
        append_interleaved(&mut self.items, &template.items, copies, variants);
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> + Clone {
        (0..self.len()).map(|list| &self[list])
    }
}

/// Templates are often one item long, so the loop over copies is the inner one.
fn append_interleaved<T: Copy, U: Copy, V: Fn(u32) -> T>(
    items: &mut Vec<T>,
    template: &[U],
    copies: u32,
    variants: impl Fn(U) -> V,
) {
    let Some(&filler) = template.first() else {
        return;
    };
    let first = items.len();
    items.resize(
        first + template.len() * copies as usize,
        variants(filler)(0),
    );
    for (offset, &original) in template.iter().enumerate() {
        let variant = variants(original);
        let places = items[first + offset..].iter_mut().step_by(template.len());
        places
            .zip(0..)
            .for_each(|(item, copy)| *item = variant(copy));
    }
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self {
            starts: vec![0],
            items: Vec::new(),
        }
    }
}

impl<T> std::ops::Index<usize> for Lists<T> {
    type Output = [T];

    #[inline]
    fn index(&self, list: usize) -> &[T] {
        &self.items[self.starts[list] as usize..self.starts[list + 1] as usize]
    }
}
