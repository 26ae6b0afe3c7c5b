//! The records that leave a vertex, and the edges that they take.

use std::marker::PhantomData;

use jobgraph_runtime::graph::{JobEdgeId, Routing};

use super::fanout::Fanout;
use crate::base::{Codec, Key, Record, Stop, opaque_debug, subpartition_of};
use crate::stream::{
    Bounded, Broadcast, Connection, Duplicate, Ends, Extent, Input, IsKey, IsRecord, Keyed, Pair,
    Stream, Timeless, Unkeyed,
};

/// The records that leave a vertex; see [`JobBuilder::vertex`](super::JobBuilder::vertex).
///
/// An edge method sends them over an edge of the shape, which must have the matching routing, and
/// returns the stream for the consumer's body. [`tee`](Self::tee) and [`select`](Self::select) make
/// outputs for further edges.
#[must_use = "an output needs an edge"]
pub struct Output<'a, T, E = Bounded> {
    fanout: Fanout<'a, T>,
    timeless: Option<Timeless>,
    extent: PhantomData<fn() -> E>,
}

impl<'a, T: 'a, E: Extent> Output<'a, T, E> {
    pub(super) fn new(fanout: Fanout<'a, T>, timeless: Option<Timeless>) -> Self {
        Output {
            fanout,
            timeless,
            extent: PhantomData,
        }
    }

    /// An output with a clone of each record.
    pub fn tee(&self) -> Self
    where
        (): Duplicate<T>,
    {
        self.select(|record| Some(<()>::duplicate(record)))
    }

    /// An output with what `f` makes of each record, where that is not `None`.
    pub fn select<U: 'a>(
        &self,
        f: impl Fn(&T) -> Option<U> + Send + Sync + 'a,
    ) -> Output<'a, U, E> {
        Output::new(self.fanout.branch(f), self.timeless)
    }

    /// Compiles only if the records end, as a blocking edge needs. Otherwise `run` finds out.
    pub fn blocking(self) -> Self
    where
        E: Ends,
    {
        self
    }

    /// Takes a `rescale`, `forward` or `rebalance` edge.
    pub fn connect<R: Record>(self, edge: JobEdgeId) -> Stream<Input<R>, Unkeyed, E>
    where
        T: IsRecord<R>,
    {
        let routings = &[Routing::Rescale, Routing::Forward, Routing::Rebalance];
        self.route(
            edge,
            "connect",
            routings,
            Self::unkeyed_codec(),
            |record, turn, count| {
                let next = if *turn + 1 == count { 0 } else { *turn + 1 };
                Ok((std::mem::replace(turn, next), record.into_record()))
            },
        )
    }

    /// Takes a `broadcast` edge.
    pub fn broadcast<R: Record>(self, edge: JobEdgeId) -> Stream<Input<R>, Broadcast, E>
    where
        T: IsRecord<R>,
    {
        self.route(
            edge,
            "broadcast",
            &[Routing::Broadcast],
            Self::unkeyed_codec(),
            |record, _, _| Ok((0, record.into_record())),
        )
    }

    /// Takes a `hash` edge, by the first half of each pair.
    pub fn hash<K: Key, V: Record>(self, edge: JobEdgeId) -> Stream<Input<(K, V)>, Keyed, E>
    where
        T: Pair<Key: IsKey<K>, Value: IsRecord<V>>,
    {
        self.keyed(edge, "hash", |record| {
            let (key, value) = record.into_pair();
            (key.into_checked_key(), value.into_record())
        })
    }

    /// Takes a `hash` edge. Records arrive as `(key(&record), record)`.
    pub fn hash_by<K: Key, R: Record, Q: IsKey<K>>(
        self,
        edge: JobEdgeId,
        key: impl Fn(&T) -> Q + Send + Sync + 'a,
    ) -> Stream<Input<(K, R)>, Keyed, E>
    where
        T: IsRecord<R>,
    {
        self.keyed(edge, "hash_by", move |record| {
            (key(&record).into_checked_key(), record.into_record())
        })
    }

    /// Takes a `custom` edge. `pick(&record, n)` returns one of `0..n`, where `n` is the consumer's
    /// parallelism or, if that is `auto`, its `max_parallelism`.
    pub fn custom<R: Record>(
        self,
        edge: JobEdgeId,
        pick: impl Fn(&T, usize) -> usize + Send + Sync + 'a,
    ) -> Stream<Input<R>, Unkeyed, E>
    where
        T: IsRecord<R>,
    {
        let route = move |record: T, _: &mut usize, count| match pick(&record, count) {
            picked if picked < count => Ok((picked, record.into_record())),
            picked => Err(Stop::user(format!(
                "the function of a `custom` edge returned {picked}, which is not in 0..{count}"
            ))),
        };
        self.route(
            edge,
            "custom",
            &[Routing::Custom],
            Self::unkeyed_codec(),
            route,
        )
    }

    fn keyed<K: Key, V: Record>(
        self,
        edge: JobEdgeId,
        method: &'static str,
        pair: impl Fn(T) -> (K, V) + Send + Sync + 'a,
    ) -> Stream<Input<(K, V)>, Keyed, E> {
        self.route(
            edge,
            method,
            &[Routing::Hash],
            if E::IS_TIMED {
                Codec::KEYED_TIMED
            } else {
                Codec::KEYED
            },
            move |record, _, count| {
                let pair = pair(record);
                Ok((subpartition_of(&pair.0, count), pair))
            },
        )
    }

    fn route<U: Record, D>(
        self,
        edge: JobEdgeId,
        method: &'static str,
        routings: &'static [Routing],
        codec: Codec<U>,
        route: impl Fn(T, &mut usize, usize) -> Result<(usize, U), Stop> + Send + Sync + 'a,
    ) -> Stream<Input<U>, D, E> {
        let connection = Connection {
            edge,
            method,
            routings,
            is_bounded: E::IS_BOUNDED,
        };
        self.fanout.connect::<U, E>(connection, codec, route);
        Stream::new(Input::new(edge, codec, E::IS_TIMED, self.timeless))
    }

    fn unkeyed_codec<R: Record>() -> Codec<R> {
        if E::IS_TIMED {
            Codec::TIMED
        } else {
            Codec::PLAIN
        }
    }
}

opaque_debug!(Output<'_, T, E>);
