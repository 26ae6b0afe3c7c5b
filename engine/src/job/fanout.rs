//! The edges out of a vertex, as a tree: each node gives copies or selections of its records to
//! branches, and then the records themselves to at most one edge.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use jobgraph_runtime::graph::JobEdgeId;

use crate::base::{BUNDLE_RECORDS, Codec, Record, Stop, is_small, lock};
use crate::exchange::Batcher;
use crate::stream::{Connection, Description, Destination, Extent, OpenDestination};
use crate::task::Task;

/// Shared between a vertex's body and its [`Output`](super::Output), which adds edges afterwards.
pub(super) struct Fanout<'a, T>(Arc<Mutex<Node<'a, T>>>);

struct Node<'a, T> {
    branches: Vec<Box<dyn Branch<'a, T> + 'a>>,
    edge: Option<(Connection, Box<dyn Route<'a, T> + 'a>)>,
}

impl<'a, T: 'a> Fanout<'a, T> {
    pub(super) fn new() -> Self {
        let (branches, edge) = (Vec::new(), None);
        Fanout(Arc::new(Mutex::new(Node { branches, edge })))
    }

    pub(super) fn share(&self) -> Self {
        Fanout(self.0.clone())
    }

    pub(super) fn branch<U: 'a>(
        &self,
        select: impl Fn(&T) -> Option<U> + Send + Sync + 'a,
    ) -> Fanout<'a, U> {
        let branch = Fanout::new();
        let select = Select(Arc::new(select), branch.share());
        lock(&self.0).branches.push(Box::new(select));
        branch
    }

    /// `route(record, turn, subpartitions)` picks a subpartition. `turn` is a counter for round-robin.
    pub(super) fn connect<U: Record, E: Extent>(
        &self,
        connection: Connection,
        codec: Codec<U>,
        route: impl Fn(T, &mut usize, usize) -> Result<(usize, U), Stop> + Send + Sync + 'a,
    ) {
        let route = Routed(
            connection.edge,
            Arc::new(route),
            codec,
            PhantomData::<fn() -> E>,
        );
        lock(&self.0).edge = Some((connection, Box::new(route)));
    }

    fn open_node<'t>(&self, task: &'t Task) -> Box<dyn OpenDestination<T> + 't>
    where
        'a: 't,
    {
        let node = lock(&self.0);
        let branches = Vec::from_iter(node.branches.iter().map(|branch| branch.open(task)));
        match node.edge.as_ref().map(|(_, route)| route.open(task)) {
            Some(edge) if branches.is_empty() => edge,
            edge => Box::new(OpenNode { branches, edge }),
        }
    }

    fn list(&self, connections: &mut Vec<Connection>) {
        let node = lock(&self.0);
        node.branches
            .iter()
            .for_each(|branch| branch.list(connections));
        connections.extend(node.edge.as_ref().map(|(connection, _)| connection));
    }
}

/// The root of the tree, for a stream of extent `E`.
pub(super) struct Edges<'a, T, E>(pub(super) Fanout<'a, T>, pub(super) PhantomData<fn() -> E>);

impl<'a, T: 'a, E: Extent> Destination<T> for Edges<'a, T, E> {
    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenDestination<T> + 't, Stop> {
        Ok(Bundler {
            node: self.0.open_node(task),
            bundle: Vec::new(),
            bundle_records: 1,
            extent: self.1,
        })
    }

    fn describe(&self, description: &mut Description<'_>) {
        self.0.list(&mut description.outputs);
    }
}

/// Passes small records on in bundles, which saves an indirect call for each.
struct Bundler<'t, T, E> {
    node: Box<dyn OpenDestination<T> + 't>,
    bundle: Vec<T>,
    /// Fewer while the consumers are slow.
    bundle_records: usize,
    extent: PhantomData<fn() -> E>,
}

impl<T, E: Extent> OpenDestination<T> for Bundler<'_, T, E> {
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Stop> {
        // A record has its event time only while it passes.
        if !is_small::<T>() || E::IS_TIMED {
            return self.node.write(record);
        }
        self.bundle.push(record);
        if self.bundle.len() >= self.bundle_records {
            self.node.write_all(&mut self.bundle)?;
            self.bundle_records = self.node.batch_records().min(BUNDLE_RECORDS);
        }
        Ok(())
    }

    fn flush(&mut self, is_end: bool) -> Result<(), Stop> {
        self.node.write_all(&mut self.bundle)?;
        self.node.flush(is_end)
    }
}

trait Route<'a, T>: Send {
    fn open<'t>(&self, task: &'t Task) -> Box<dyn OpenDestination<T> + 't>
    where
        'a: 't;
}

struct Routed<F, U, E>(JobEdgeId, Arc<F>, Codec<U>, PhantomData<fn() -> E>);

impl<'a, T: 'a, U: Record, F, E: Extent> Route<'a, T> for Routed<F, U, E>
where
    F: Fn(T, &mut usize, usize) -> Result<(usize, U), Stop> + Send + Sync + 'a,
{
    fn open<'t>(&self, task: &'t Task) -> Box<dyn OpenDestination<T> + 't>
    where
        'a: 't,
    {
        let route = self.1.clone();
        let batcher = task.batcher(self.0, self.2, E::IS_TIMED);
        // Producers start in different places, so that a few records from each spread too.
        let mut turn = task.subtask.index() % batcher.subpartitions();
        let route = move |record, subpartitions| route(record, &mut turn, subpartitions);
        Box::new(OpenRoute {
            route,
            batcher,
            record_time: &task.time.record,
            extent: self.3,
        })
    }
}

struct OpenRoute<'t, F, U, E> {
    route: F,
    batcher: Batcher<'t, U>,
    record_time: &'t Cell<i64>,
    extent: PhantomData<fn() -> E>,
}

impl<T, U: Record, F: FnMut(T, usize) -> Result<(usize, U), Stop>, E: Extent> OpenDestination<T>
    for OpenRoute<'_, F, U, E>
{
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Stop> {
        let (subpartition, record) = (self.route)(record, self.batcher.subpartitions())?;
        match E::IS_TIMED {
            true => (self.batcher).push_timed(subpartition, record, self.record_time.get()),
            false => self.batcher.push(subpartition, record),
        }
    }

    fn flush(&mut self, is_end: bool) -> Result<(), Stop> {
        self.batcher.flush(is_end)
    }

    fn batch_records(&self) -> usize {
        self.batcher.batch_records
    }
}

trait Branch<'a, T>: Send {
    fn open<'t>(&self, task: &'t Task) -> Box<dyn OpenBranch<T> + 't>
    where
        'a: 't;

    fn list(&self, connections: &mut Vec<Connection>);
}

/// An open branch.
trait OpenBranch<T> {
    fn write(&mut self, record: &T) -> Result<(), Stop>;
    fn flush(&mut self, is_end: bool) -> Result<(), Stop>;
}

struct Select<F, N>(Arc<F>, N);

impl<'a, T: 'a, U: 'a, F: Fn(&T) -> Option<U> + Send + Sync + 'a> Branch<'a, T>
    for Select<F, Fanout<'a, U>>
{
    fn open<'t>(&self, task: &'t Task) -> Box<dyn OpenBranch<T> + 't>
    where
        'a: 't,
    {
        Box::new(Select(self.0.clone(), self.1.open_node(task)))
    }

    fn list(&self, connections: &mut Vec<Connection>) {
        self.1.list(connections);
    }
}

impl<T, U, F: Fn(&T) -> Option<U>> OpenBranch<T> for Select<F, Box<dyn OpenDestination<U> + '_>> {
    fn write(&mut self, record: &T) -> Result<(), Stop> {
        (self.0)(record).map_or(Ok(()), |selected| self.1.write(selected))
    }

    fn flush(&mut self, is_end: bool) -> Result<(), Stop> {
        self.1.flush(is_end)
    }
}

struct OpenNode<'t, T> {
    branches: Vec<Box<dyn OpenBranch<T> + 't>>,
    edge: Option<Box<dyn OpenDestination<T> + 't>>,
}

impl<T> OpenDestination<T> for OpenNode<'_, T> {
    fn write(&mut self, record: T) -> Result<(), Stop> {
        for branch in &mut self.branches {
            branch.write(&record)?;
        }
        self.edge.as_mut().map_or(Ok(()), |edge| edge.write(record))
    }

    fn flush(&mut self, is_end: bool) -> Result<(), Stop> {
        for branch in &mut self.branches {
            branch.flush(is_end)?;
        }
        self.edge.as_mut().map_or(Ok(()), |edge| edge.flush(is_end))
    }

    /// Branches take a record at a time anyway.
    fn batch_records(&self) -> usize {
        1
    }
}
