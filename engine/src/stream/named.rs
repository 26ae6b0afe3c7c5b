//! Names for state.

use super::{Chain, Description, OpenChain, Stream};
use crate::base::Stop;
use crate::task::Task;

impl<C: Chain, D, E> Stream<C, D, E> {
    /// Names the state of the last stateful operator or source before this call.
    ///
    /// A restored vertex finds named state by its name, so operators with names can be added, removed
    /// or reordered between runs. State that has been stored without a name takes one in a run in which
    /// no other state of its vertex changes. Names must differ within a vertex.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex sales = from_iter([('a', 5), ('a', 2)]);
    ///     vertex totals = sales.running_reduce(|a, b| a + b).name_state("totals").collect();
    ///     sales -[hash]-> totals;
    /// };
    /// assert_eq!(job.run()?.totals, [('a', 5), ('a', 7)]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn name_state(self, name: &str) -> Stream<impl Chain<Item = C::Item> + use<C, D, E>, D, E> {
        Stream::new(Named(self.chain, name.to_owned()))
    }
}

struct Named<C>(C, String);

impl<C: Chain> Chain for Named<C> {
    type Item = C::Item;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = C::Item> + 't, Stop> {
        self.0.open(task)
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        let (before, name) = (description.sections.len(), self.1.as_str());
        self.0.describe(description);
        let is_state = |section: &usize| !description.counters.contains(section);
        let section = (before..description.sections.len()).rfind(is_state);
        let clashes = |(other, taken): &(usize, &str)| Some(*other) == section || *taken == name;
        match section {
            None => {
                description.refusal = Some(format!(
                    "`name_state({name:?})` follows nothing that keeps state"
                ))
            }
            Some(_) if description.state_names.iter().any(clashes) => {
                description.refusal = Some(format!(
                    "`name_state({name:?})` repeats a name, or names state that has one"
                ));
            }
            Some(section) => description.state_names.push((section, name)),
        }
    }
}
