//! The words of the language, as items. An editor completes them in `job_graph!`, and shows their
//! documentation. Nothing else reads them.

macro_rules! words {
    ($($(#[$doc:meta])* $word:ident,)*) => {$($(#[$doc])* pub mod $word {})*};
}

/// The settings of `job NAME [..];`.
pub mod job {
    words! {
        /// `parallelism = N` or `auto`: the number of subtasks of each vertex that neither states
        /// one nor gets one through `forward`. The default is 1.
        parallelism,
        /// `slots = N`: asserts that every region fits in N slots.
        slots,
        /// `bytes_per_task = 16 MiB`: what one subtask of an `auto` vertex should read.
        bytes_per_task,
        /// `allow(WARNING, ..)`: silences these warnings in the whole job.
        allow,
    }
}

/// The settings of `vertex NAME [..];`.
pub mod vertex {
    words! {
        /// `parallelism = N` or `auto`: the number of subtasks, each of which runs the body on a
        /// share of the records. The default is the job's.
        parallelism,
        /// `min_parallelism = N`: the least that `auto` may decide. The default is 1.
        min_parallelism,
        /// `max_parallelism = N`: the upper bound of the parallelism, and the number of
        /// subpartitions in an `auto` vertex's inputs. The default is 128, or more for a large
        /// parallelism.
        max_parallelism,
        /// `slot_group = NAME`: subtasks of different vertices in one group share a slot.
        slot_group,
        /// `colocate = NAME`: subtask i of every vertex with this name shares one slot.
        colocate,
        /// `allow(WARNING, ..)`: silences these warnings about the vertex.
        allow,
    }
}

/// The settings of `A -[..]-> B;`.
pub mod edge {
    words! {
        /// A producer feeds a few neighbouring consumers. This is the default pattern.
        pointwise,
        /// Every producer feeds every consumer, by `rebalance` unless another routing is stated.
        all_to_all,
        /// Both ends run at once. This is the default exchange.
        pipelined,
        /// The consumer reads once the producer has finished. The records are stored, so a
        /// consumer that fails restarts alone.
        blocking,
        /// Spreads each producer's records over its few consumers.
        rescale,
        /// Subtask i feeds subtask i, so both ends have one parallelism.
        forward,
        /// Spreads records evenly over all consumers.
        rebalance,
        /// `hash` or `hash(|record| key)`: equal keys reach one subtask, and the stream is keyed.
        /// Without a function, the key is the first of a `(key, value)` record.
        hash,
        /// Every record goes to every consumer, as the table of a `lookup` must.
        broadcast,
        /// `custom(|record, n| ..)`: the function picks one of n subpartitions. n is the consumer's
        /// parallelism, or its `max_parallelism` if that is `auto`.
        custom,
        /// `select(|record| ..)`: the function returns an `Option` of what the edge carries.
        select,
        /// `as NAME`: the stream's name in the consumer's body. The default is the producer's name.
        r#as,
        /// `allow(WARNING, ..)`: silences these warnings about the edge.
        allow,
    }
}

/// What `parallelism` can be, besides a number.
pub mod parallelism {
    words! {
        /// The parallelism is decided from the size of the input, once that has finished.
        auto,
    }
}

/// What `allow` takes.
pub mod warning {
    words! {
        /// A vertex has no edge, in a shape that has other vertices.
        isolated_vertex,
        /// Regions that wait for each other were merged. Flink would never start them.
        region_cycle,
        /// A vertex reads from a parallel one, and runs at 1 only because nothing says otherwise.
        implicit_serial,
        /// `collect` gets a result of `sort`, `top_k` or `aggregate` from each of several subtasks.
        result_per_subtask,
    }
}
