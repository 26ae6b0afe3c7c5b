//! Maps for slow calls, which keep several in flight.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use super::in_flight::InFlight;
use crate::base::{Stop, catch_panic, lock};
use crate::stream::{Boxed, Chain, Description, Distribution, OpenStep, Step, Stream};
use crate::task::{BlockingFunction, Task};

/// These are for calls that mostly wait, such as requests to a service. Each subtask has up to `limit`
/// in flight. The results come in the order of the records, and keep their event time.
///
/// A checkpoint waits for the calls in flight, so give each a timeout. A restart repeats the calls
/// since the last checkpoint. To let an error fail the attempt, follow with `.try_map(|result| result)`.
impl<C: Chain, D: Distribution, E> Stream<C, D, E> {
    /// Like [`map`](Self::map), with each call of `f` on another thread.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let fetch = |id: u32| {
    ///     std::thread::sleep(std::time::Duration::from_millis(20));
    ///     format!("user {id}")
    /// };
    /// let job = job_graph! { vertex users = from_iter(0..100).map_blocking(50, fetch).collect(); };
    /// assert_eq!(job.run()?.users[99], "user 99");
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn map_blocking<'a, U: Send + 'static>(
        self,
        limit: usize,
        f: impl Fn(C::Item) -> U + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, U>, D::Mapped, E>
    where
        C: Chain<Item: Send + 'static> + 'a,
    {
        let types = PhantomData;
        Boxed::stream(MapBlocking { limit, f, types }.after(self.chain))
    }

    /// Like [`map`](Self::map), for a function that returns a future.
    ///
    /// The subtask's thread polls the futures. It is in no runtime, and does not poll while it waits for
    /// a later operator. So spawn a future that needs tokio's timers or sockets, or that shares a lock or a
    /// pool with another operator, on a runtime with threads of its own. It then outlives a failed attempt.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// async fn fetch(id: u32) -> String {
    ///     tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    ///     format!("user {id}")
    /// }
    ///
    /// let runtime = tokio::runtime::Runtime::new()?;
    /// let job = job_graph! {
    ///     vertex users = from_iter(0..100)
    ///         .map_async(50, |id| runtime.spawn(fetch(id)))
    ///         .try_map(|joined| joined)
    ///         .collect();
    /// };
    /// assert_eq!(job.run()?.users[99], "user 99");
    /// # Ok::<(), jobgraph::BoxError>(())
    /// ```
    pub fn map_async<'a, F: IntoFuture + 'a>(
        self,
        limit: usize,
        f: impl Fn(C::Item) -> F + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, F::Output>, D::Mapped, E>
    where
        C: 'a,
    {
        let future = PhantomData;
        Boxed::stream(MapAsync { limit, f, future }.after(self.chain))
    }
}

fn describe(method: &'static str, limit: usize, description: &mut Description<'_>) {
    description.hold_records(method);
    if limit == 0 {
        description.refusal = Some(format!("{method} needs a limit of 1 or more"));
    }
}

struct MapAsync<M, F> {
    limit: usize,
    f: M,
    future: PhantomData<fn() -> F>,
}

impl<T, F: IntoFuture, M: Fn(T) -> F + Send + Sync> Step<T> for MapAsync<M, F> {
    type Out = F::Output;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenStep<T, Out = F::Output> + 't, Stop> {
        Ok(InFlight::new(task, self.limit, |record| {
            infallible((self.f)(record))
        }))
    }

    fn describe(&self, description: &mut Description<'_>) {
        describe("`map_async`", self.limit, description);
    }
}

async fn infallible<F: IntoFuture>(future: F) -> Result<F::Output, Stop> {
    Ok(future.await)
}

struct MapBlocking<M, T, U> {
    limit: usize,
    f: M,
    types: PhantomData<fn(T) -> U>,
}

/// The result of a call once there is one, and who waits for it.
type Reply<U> = Arc<Mutex<(Option<Result<U, Stop>>, Option<Waker>)>>;

impl<T: Send + 'static, U: Send + 'static, M: Fn(T) -> U + Send + Sync> Step<T>
    for MapBlocking<M, T, U>
{
    type Out = U;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenStep<T, Out = U> + 't, Stop> {
        let caller = task.take_caller();
        Ok(InFlight::new(task, self.limit, move |record: T| {
            let reply = Reply::<U>::default();
            caller.call(self, Box::new((record, reply.clone())));
            std::future::poll_fn(move |context| {
                let (result, waker) = &mut *lock(&reply);
                *waker = Some(context.waker().clone());
                result.take().map_or(Poll::Pending, Poll::Ready)
            })
        }))
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        describe("`map_blocking`", self.limit, description);
        description.blocking_functions.push(self);
    }
}

impl<T: 'static, U: 'static, M: Fn(T) -> U + Sync> BlockingFunction for MapBlocking<M, T, U> {
    fn call(&self, argument: Box<dyn Any + Send>) {
        let call = argument.downcast::<(T, Reply<U>)>();
        let (record, reply) = *call.expect("functions are numbered in the order that steps open");
        let result = catch_panic(|| Ok((self.f)(record)));
        let (_, waker) = std::mem::replace(&mut *lock(&reply), (Some(result), None));
        waker.into_iter().for_each(Waker::wake);
    }
}
