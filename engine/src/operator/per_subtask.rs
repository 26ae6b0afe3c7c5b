//! Operators with one state for each subtask.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::time::Duration;

use crate::base::{BoxError, Emit, Progress, Record, Stop, Subtask, Watermark, millis};
use crate::state::{Section, Snapshot, StateKind};
use crate::stream::{
    Boxed, Chain, Description, Emitter, Ends, Extent, OpenStep, Operator, PerSubtask, Step, Stream,
    Timeless, Unkeyed,
};
use crate::task::Task;

/// These work on the records of one subtask. For a result over all records, feed their output to a
/// vertex with a parallelism of 1 that does the same again. Their state stays in memory.
impl<C: Chain, D, E: Extent> Stream<C, D, E> {
    /// Runs an [`Operator`], which `make` creates for each attempt.
    pub fn apply<'a, O>(
        self,
        make: impl Fn(&Subtask) -> O + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, O::Out>, Unkeyed, E>
    where
        C: 'a,
        O: Operator<C::Item> + 'a,
    {
        self.try_apply(move |subtask| Ok::<_, BoxError>(make(subtask)))
    }

    /// Like [`apply`](Self::apply), but an error from `make` fails the attempt.
    pub fn try_apply<'a, O, X: Into<BoxError>>(
        self,
        make: impl Fn(&Subtask) -> Result<O, X> + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, O::Out>, Unkeyed, E>
    where
        C: 'a,
        O: Operator<C::Item> + 'a,
    {
        let make = move |subtask: &Subtask| make(subtask).map_err(Stop::user);
        let never_finishes = O::WAITS_FOR_END && !E::IS_BOUNDED;
        let apply = Apply {
            make,
            never_finishes,
            per_subtask: None,
            operator: PhantomData,
        };
        Boxed::stream(apply.after(self.chain))
    }

    /// Calls `f(state, record, out)` for each record. Each subtask starts with a clone of `init`.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex steps = from_iter([10, 13, 19])
    ///         .process(0, |last, value, out| out.emit(value - std::mem::replace(last, value)))
    ///         .collect();
    /// };
    /// assert_eq!(job.run()?.steps, [10, 3, 6]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn process<'a, S: Record + Clone + Sync, U: 'a>(
        self,
        init: S,
        f: impl Fn(&mut S, C::Item, &mut Emitter<'_, U>) + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, U>, Unkeyed, E>
    where
        C: 'a,
    {
        self.closures::<false, _, _>(
            None,
            move |state: &mut Option<S>, record, out| {
                f(state.get_or_insert_with(|| init.clone()), record, out)
            },
            |_, _| {},
        )
    }

    /// Folds all records of the subtask into a clone of `init`, and emits that when the input ends.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! { vertex sum = from_iter(1..=4).aggregate(0, |sum, n| sum + n).collect(); };
    /// assert_eq!(job.run()?.sum, [10]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn aggregate<'a, S: Record + Clone + Sync>(
        self,
        init: S,
        f: impl Fn(S, C::Item) -> S + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, S>, Unkeyed, E>
    where
        C: 'a,
        E: Ends,
    {
        let empty = init.clone();
        self.closures::<true, _, _>(
            Some(PerSubtask::Aggregate),
            move |state: &mut Option<S>, record, _| {
                *state = Some(f(state.take().unwrap_or_else(|| init.clone()), record))
            },
            move |state, out| out.emit(state.unwrap_or_else(|| empty.clone())),
        )
    }

    /// The subtask's `k` greatest records, greatest first. Of equal ones, the earlier wins.
    pub fn top_k<'a>(self, k: usize) -> Stream<Boxed<'a, C::Item>, Unkeyed, E>
    where
        C: Chain<Item: Record + Ord> + 'a,
        E: Ends,
    {
        self.top_k_by(k, Ord::cmp)
    }

    /// Like [`top_k`](Self::top_k), by a key. Wrap the key in `Reverse` for the least records.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex top = from_iter([('a', 2), ('b', 9), ('c', 5)]).top_k_by_key(2, |pair| pair.1).collect();
    /// };
    /// assert_eq!(job.run()?.top, [('b', 9), ('c', 5)]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn top_k_by_key<'a, K: Ord>(
        self,
        k: usize,
        key: impl Fn(&C::Item) -> K + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, C::Item>, Unkeyed, E>
    where
        C: Chain<Item: Record> + 'a,
        E: Ends,
    {
        self.top_k_by(k, move |a, b| key(a).cmp(&key(b)))
    }

    /// Like [`top_k`](Self::top_k), by a comparison.
    pub fn top_k_by<'a>(
        self,
        k: usize,
        compare: impl Fn(&C::Item, &C::Item) -> Ordering + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, C::Item>, Unkeyed, E>
    where
        C: Chain<Item: Record> + 'a,
        E: Ends,
    {
        let keep_best = std::sync::Arc::new(move |records: &mut Vec<C::Item>| {
            records.sort_by(|a, b| compare(b, a));
            records.truncate(k);
        });
        let (prune, limit) = (keep_best.clone(), k.saturating_mul(2));
        self.closures::<true, _, _>(
            Some(PerSubtask::TopK),
            move |records: &mut Vec<C::Item>, record, _| {
                records.push(record);
                if records.len() > limit {
                    prune(records);
                }
            },
            move |mut records, out| {
                keep_best(&mut records);
                out.extend(records);
            },
        )
    }

    fn closures<'a, const WAITS_FOR_END: bool, S: Record + Default, U: 'a>(
        self,
        per_subtask: Option<PerSubtask>,
        process: impl Fn(&mut S, C::Item, &mut Emitter<'_, U>) + Send + Sync + 'a,
        finish: impl Fn(S, &mut Emitter<'_, U>) + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, U>, Unkeyed, E>
    where
        C: 'a,
    {
        let closures = std::sync::Arc::new((process, finish));
        let apply = Apply {
            make: move |_: &Subtask| {
                Ok(Closures::<_, _, _, _, WAITS_FOR_END>(
                    closures.clone(),
                    PhantomData,
                ))
            },
            never_finishes: false,
            per_subtask,
            operator: PhantomData,
        };
        Boxed::stream(apply.after(self.chain))
    }
}

struct Closures<P, F, S, U, const WAITS_FOR_END: bool>(
    std::sync::Arc<(P, F)>,
    PhantomData<fn(S) -> U>,
);

impl<T, U, S: Record + Default, P, F, const WAITS_FOR_END: bool> Operator<T>
    for Closures<P, F, S, U, WAITS_FOR_END>
where
    P: Fn(&mut S, T, &mut Emitter<'_, U>),
    F: Fn(S, &mut Emitter<'_, U>),
{
    type Out = U;
    type State = S;

    const WAITS_FOR_END: bool = WAITS_FOR_END;

    #[inline]
    fn process(
        &mut self,
        state: &mut S,
        record: T,
        out: &mut Emitter<'_, U>,
    ) -> Result<(), BoxError> {
        (self.0.0)(state, record, out);
        Ok(())
    }

    fn finish(&mut self, state: S, out: &mut Emitter<'_, U>) -> Result<(), BoxError> {
        (self.0.1)(state, out);
        Ok(())
    }
}

struct Apply<F, O> {
    make: F,
    never_finishes: bool,
    per_subtask: Option<PerSubtask>,
    operator: PhantomData<fn() -> O>,
}

impl<T, O: Operator<T>, F: Fn(&Subtask) -> Result<O, Stop> + Send + Sync> Step<T> for Apply<F, O> {
    type Out = O::Out;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenStep<T, Out = O::Out> + 't, Stop> {
        let section = task.take_section();
        let times = section.as_ref().map_or(Ok(Vec::new()), Section::times)?;
        let state = match section {
            None => Some(O::State::default()),
            Some(section) if size_of::<O::State>() == 0 && section.is_rescaled() => {
                (!section.is_empty()).then(O::State::default)
            }
            Some(section) => {
                section.own("an operator")?;
                section.list()?.pop()
            }
        };
        Ok(OpenApply {
            task,
            operator: (self.make)(&task.subtask)?,
            state,
            idle_due: Some(i64::MIN),
            precedes_split_watermarks: task.start.borrow().watermark_strategy.is_some(),
            present: times.into_iter().flatten().fold(i64::MIN, i64::max),
        })
    }

    fn describe(&self, description: &mut Description<'_>) {
        description
            .sections
            .push(|| StateKind::of::<O::State>("operator"));
        description.per_subtask = self.per_subtask;
        if O::WAITS_FOR_END {
            description.timeless = Some(Timeless::After("an operator that waits for the end"));
        }
        if self.never_finishes {
            let operator = std::any::type_name::<O>();
            description.refusal = Some(format!(
                "`{operator}` waits for the end of a stream that has none"
            ));
        }
    }
}

struct OpenApply<'t, O, S> {
    task: &'t Task,
    operator: O,
    /// `None` once finished, so that a restored job does not finish twice.
    state: Option<S>,
    /// When the operator is next told that its input is idle, if it still is.
    idle_due: Option<i64>,
    /// An `event_time` follows, which credits each record to the split that is being read.
    precedes_split_watermarks: bool,
    /// The event time of what it emits without a record: the greatest so far, and after the watermark.
    present: i64,
}

impl<T, S: Record + Default, O: Operator<T, State = S>> OpenStep<T> for OpenApply<'_, O, S> {
    type Out = O::Out;

    #[inline]
    fn process(&mut self, record: T, out: &mut impl Emit<O::Out>) -> Result<(), Stop> {
        let state = self.state.get_or_insert_default();
        self.present = self.present.max(self.task.time.record.get());
        self.idle_due = Some(i64::MIN);
        Emitter::scope(&self.task.env.cancellation, out, |out| {
            self.operator.process(state, record, out)
        })
    }

    fn idle(&mut self, out: &mut impl Emit<O::Out>) -> Result<Progress, Stop> {
        let Task { time, subtask, .. } = self.task;
        let until = |due: Option<i64>| match due {
            Some(due) => time.clock.wait_for(due, &subtask.waker),
            None => Duration::MAX,
        };
        if let Some(state) = self.state.as_mut()
            && until(self.idle_due).is_zero()
        {
            let upstream_time = time.record.replace(self.present);
            let call =
                |out: &mut Emitter<'_, _>| Ok((self.operator.idle(state, out)?, out.has_emitted()));
            let (pause, has_emitted) = Emitter::scope(&self.task.env.cancellation, out, call)?;
            time.record.set(upstream_time);
            self.idle_due =
                pause.map(|pause| time.clock.now().saturating_add(millis(pause).max(1)));
            if has_emitted && self.precedes_split_watermarks {
                return Err(Stop::user(
                    "what an operator emits in `idle` comes from no split, so it would never move the \
                     watermark; call `event_time` before `apply`, or in the next vertex",
                ));
            }
            // Not `More`: a join must see that its build side is stalled, heartbeats or not.
            if has_emitted {
                time.flush_at(i64::MIN);
                return Ok(Progress::Idle(Duration::ZERO));
            }
        }
        Ok(Progress::Idle(until(
            self.state.as_ref().and(self.idle_due),
        )))
    }

    fn advance(&mut self, input: Watermark, _: &mut impl Emit<O::Out>) -> Result<Watermark, Stop> {
        self.present = self.present.max(input.next_time());
        Ok(input)
    }

    fn finish(&mut self, out: &mut impl Emit<O::Out>) -> Result<(), Stop> {
        self.task.time.record.set(self.present);
        self.state.take().map_or(Ok(()), |state| {
            Emitter::scope(&self.task.env.cancellation, out, |out| {
                self.operator.finish(state, out)
            })
        })
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        snapshot.add_section(&self.state)?;
        match self.present {
            i64::MIN => Ok(()),
            present => snapshot.add_times([present]),
        }
    }
}
