//! The edges out of a vertex, as a tree: each node gives copies or selections of its records to
//! branches, and then the records themselves to at most one edge.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use jobgraph_runtime::graph::{JobEdgeId, Routing};

use super::{Destination, Receiver};
use crate::error::Stop;
use crate::exchange::EdgeWriter;
use crate::record::{BUNDLE_RECORDS, is_small};
use crate::stream::{Description, Record};
use crate::sync::lock;
use crate::task::Task;

/// Shared between a vertex's body and its [`Output`](super::Output), which adds edges afterwards.
pub(super) struct Fanout<'a, T>(Arc<Mutex<Node<'a, T>>>);

struct Node<'a, T> {
    branches: Vec<Box<dyn Branch<'a, T> + 'a>>,
    edge: Option<(Connection, Box<dyn Route<'a, T> + 'a>)>,
}

/// How a body writes to an edge, to be held against the shape.
#[derive(Clone, Copy)]
pub(crate) struct Connection {
    pub(crate) edge: JobEdgeId,
    pub(crate) method: &'static str,
    pub(crate) routings: &'static [Routing],
    pub(crate) is_bounded: bool,
}

impl<'a, T: 'a> Fanout<'a, T> {
    pub(super) fn new() -> Self {
        Fanout(Arc::new(Mutex::new(Node {
            branches: Vec::new(),
            edge: None,
        })))
    }

    pub(super) fn share(&self) -> Self {
        Fanout(self.0.clone())
    }

    pub(super) fn branch<U: 'a>(
        &self,
        select: impl Fn(&T) -> Option<U> + Send + Sync + 'a,
    ) -> Fanout<'a, U> {
        let branch = Fanout::new();
        lock(&self.0)
            .branches
            .push(Box::new(Select(Arc::new(select), branch.share())));
        branch
    }

    /// `route(record, turn, subpartitions)` picks a subpartition; `turn` is its own to keep.
    pub(super) fn connect<U: Record>(
        &self,
        connection: Connection,
        route: impl Fn(T, &mut usize, usize) -> Result<(usize, U), Stop> + Send + Sync + 'a,
    ) {
        let route = Routed(connection.edge, Arc::new(route), PhantomData);
        lock(&self.0).edge = Some((connection, Box::new(route)));
    }

    fn open_node<'t>(&self, task: &'t Task) -> Box<dyn Receiver<T> + 't>
    where
        'a: 't,
    {
        let node = lock(&self.0);
        let taps: Vec<_> = node
            .branches
            .iter()
            .map(|branch| branch.open(task))
            .collect();
        match node.edge.as_ref().map(|(_, route)| route.open(task)) {
            Some(edge) if taps.is_empty() => edge,
            edge => Box::new(OpenNode { taps, edge }),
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

impl<'a, T: 'a> Destination<T> for Fanout<'a, T> {
    fn open<'t>(&'t self, task: &'t Task) -> Result<impl Receiver<T> + 't, Stop> {
        Ok(Bundler {
            node: self.open_node(task),
            bundle: Vec::new(),
        })
    }

    fn describe(&self, description: &mut Description<'_>) {
        self.list(&mut description.outputs);
    }
}

/// Passes small records on in bundles, which saves an indirect call for each.
struct Bundler<'t, T> {
    node: Box<dyn Receiver<T> + 't>,
    bundle: Vec<T>,
}

impl<T> Receiver<T> for Bundler<'_, T> {
    #[inline]
    fn write(&mut self, record: T) -> Result<(), Stop> {
        if !is_small::<T>() {
            return self.node.write(record);
        }
        self.bundle.push(record);
        if self.bundle.len() == BUNDLE_RECORDS {
            self.node.write_all(&mut self.bundle)?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Stop> {
        self.node.write_all(&mut self.bundle)?;
        self.node.flush()
    }

    fn finish(&mut self) -> Result<(), Stop> {
        self.node.write_all(&mut self.bundle)?;
        self.node.finish()
    }
}

trait Route<'a, T>: Send {
    fn open<'t>(&self, task: &'t Task) -> Box<dyn Receiver<T> + 't>
    where
        'a: 't;
}

struct Routed<F, U>(JobEdgeId, Arc<F>, PhantomData<fn() -> U>);

impl<'a, T: 'a, U: Record, F> Route<'a, T> for Routed<F, U>
where
    F: Fn(T, &mut usize, usize) -> Result<(usize, U), Stop> + Send + Sync + 'a,
{
    fn open<'t>(&self, task: &'t Task) -> Box<dyn Receiver<T> + 't>
    where
        'a: 't,
    {
        let route = self.1.clone();
        // Producers start in different places, so that a few records from each spread too.
        let mut turn = task.subtask().index() % task.outlet(self.0).borrow().subpartitions();
        Box::new(EdgeWriter::new(
            task,
            self.0,
            move |record, subpartitions| route(record, &mut turn, subpartitions),
        ))
    }
}

trait Branch<'a, T>: Send {
    fn open<'t>(&self, task: &'t Task) -> Box<dyn Tap<T> + 't>
    where
        'a: 't;

    fn list(&self, connections: &mut Vec<Connection>);
}

/// An open branch.
trait Tap<T> {
    fn look(&mut self, record: &T) -> Result<(), Stop>;
    fn flush(&mut self) -> Result<(), Stop>;
    fn finish(&mut self) -> Result<(), Stop>;
}

struct Select<F, N>(Arc<F>, N);

impl<'a, T: 'a, U: 'a, F: Fn(&T) -> Option<U> + Send + Sync + 'a> Branch<'a, T>
    for Select<F, Fanout<'a, U>>
{
    fn open<'t>(&self, task: &'t Task) -> Box<dyn Tap<T> + 't>
    where
        'a: 't,
    {
        Box::new(Select(self.0.clone(), self.1.open_node(task)))
    }

    fn list(&self, connections: &mut Vec<Connection>) {
        self.1.list(connections);
    }
}

impl<T, U, F: Fn(&T) -> Option<U>> Tap<T> for Select<F, Box<dyn Receiver<U> + '_>> {
    fn look(&mut self, record: &T) -> Result<(), Stop> {
        (self.0)(record).map_or(Ok(()), |selected| self.1.write(selected))
    }

    fn flush(&mut self) -> Result<(), Stop> {
        self.1.flush()
    }

    fn finish(&mut self) -> Result<(), Stop> {
        self.1.finish()
    }
}

struct OpenNode<'t, T> {
    taps: Vec<Box<dyn Tap<T> + 't>>,
    edge: Option<Box<dyn Receiver<T> + 't>>,
}

impl<T> Receiver<T> for OpenNode<'_, T> {
    fn write(&mut self, record: T) -> Result<(), Stop> {
        self.taps.iter_mut().try_for_each(|tap| tap.look(&record))?;
        self.edge.as_mut().map_or(Ok(()), |edge| edge.write(record))
    }

    fn flush(&mut self) -> Result<(), Stop> {
        self.taps.iter_mut().try_for_each(|tap| tap.flush())?;
        self.edge.as_mut().map_or(Ok(()), |edge| edge.flush())
    }

    fn finish(&mut self) -> Result<(), Stop> {
        self.taps.iter_mut().try_for_each(|tap| tap.finish())?;
        self.edge.as_mut().map_or(Ok(()), |edge| edge.finish())
    }
}
