//! The step under the concurrent maps: a bounded queue of futures, whose results leave in order.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use crate::base::{Emit, Flush, Held, InputStatus, Progress, Stop, Watermark, lock};
use crate::stream::OpenStep;
use crate::task::Task;

/// Makes a future of each record with `start`, and polls it on the subtask's thread.
pub(super) struct InFlight<'t, S, F, U> {
    task: &'t Task,
    start: S,
    limit: usize,
    /// Each with the event time of its record.
    calls: Held<VecDeque<(Call<F, U>, i64)>>,
    /// The number of the first of `calls`. Calls are numbered as they start.
    first: u64,
    woken: Arc<Woken>,
    /// Each waits for the calls with numbers below its own.
    watermarks: VecDeque<(u64, Watermark)>,
    passed_watermark: Watermark,
}

enum Call<F, U> {
    Pending(Pin<Box<F>>, Waker),
    Ready(U),
}

/// The calls that want to be polled, so that the others cost nothing.
struct Woken {
    numbers: Mutex<Vec<u64>>,
    subtask: Waker,
}

struct CallWaker(Arc<Woken>, u64);

impl Wake for CallWaker {
    fn wake(self: Arc<Self>) {
        let CallWaker(woken, number) = &*self;
        lock(&woken.numbers).push(*number);
        woken.subtask.wake_by_ref();
    }
}

impl<'t, S, F: Future<Output = Result<U, Stop>>, U> InFlight<'t, S, F, U> {
    pub(super) fn new(task: &'t Task, limit: usize, start: S) -> Self {
        let (numbers, subtask) = (Mutex::default(), task.mailbox.clone().into());
        InFlight {
            task,
            start,
            limit,
            calls: Held::default(),
            first: 0,
            woken: Arc::new(Woken { numbers, subtask }),
            watermarks: VecDeque::new(),
            passed_watermark: Watermark::START,
        }
    }

    fn next_number(&self) -> u64 {
        self.first + self.calls.len() as u64
    }

    fn poll_call(&mut self, number: u64) -> Result<(), Stop> {
        let index = number.checked_sub(self.first);
        if let Some((call, _)) = index.and_then(|index| self.calls.get_mut(index as usize))
            && let Call::Pending(future, waker) = call
            && let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(waker))
        {
            *call = Call::Ready(result?);
        }
        Ok(())
    }

    /// Returns whether there were any.
    fn emit_ready(&mut self, out: &mut impl Emit<U>) -> Result<bool, Stop> {
        let woken = std::mem::take(&mut *lock(&self.woken.numbers));
        (woken.into_iter()).try_for_each(|number| self.poll_call(number))?;
        let (before, record_time) = (self.first, &self.task.time.record);
        let is_ready = |(call, _): &mut (Call<F, U>, i64)| matches!(call, Call::Ready(_));
        while let Some((Call::Ready(result), time)) = self.calls.pop_front_if(is_ready) {
            self.first += 1;
            let upstream_time = record_time.replace(time);
            out(result)?;
            record_time.set(upstream_time);
        }
        Ok(self.first > before)
    }

    /// Waits until at most `left` calls are in flight.
    fn emit_down_to(&mut self, left: usize, out: &mut impl Emit<U>) -> Result<(), Stop> {
        self.emit_ready(out)?;
        while self.calls.len() > left {
            self.task.env.cancellation.check()?;
            // A step further down the chain may have waited too, and taken our wake-up.
            if lock(&self.woken.numbers).is_empty() {
                self.task.mailbox.wait(Duration::MAX, Duration::ZERO);
            }
            self.emit_ready(out)?;
        }
        Ok(())
    }
}

impl<T, S: FnMut(T) -> F, F: Future<Output = Result<U, Stop>>, U> OpenStep<T>
    for InFlight<'_, S, F, U>
{
    type Out = U;

    fn process(&mut self, record: T, out: &mut impl Emit<U>) -> Result<(), Stop> {
        self.emit_down_to(self.limit - 1, out)?;
        let (number, time) = (self.next_number(), self.task.time.record.get());
        let waker = Arc::new(CallWaker(self.woken.clone(), number)).into();
        let call = Call::Pending(Box::pin((self.start)(record)), waker);
        self.calls.push_back((call, time));
        self.poll_call(number)
    }

    fn idle(&mut self, out: &mut impl Emit<U>) -> Result<Progress, Stop> {
        Ok(match self.emit_ready(out)? {
            true => Progress::More,
            false => Progress::Idle(Duration::MAX),
        })
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<U>) -> Result<(), Stop> {
        match flush {
            Flush::Timer => self.emit_ready(out).map(drop),
            Flush::Barrier => self.emit_down_to(0, out),
        }
    }

    fn advance(&mut self, input: Watermark, _: &mut impl Emit<U>) -> Result<Watermark, Stop> {
        let next = self.next_number();
        self.watermarks.pop_back_if(|(number, _)| *number == next);
        self.watermarks.push_back((next, input));
        let may_pass = |(number, _): &mut (u64, Watermark)| *number <= self.first;
        while let Some((_, watermark)) = self.watermarks.pop_front_if(may_pass) {
            self.passed_watermark = watermark;
        }
        if !self.calls.is_empty() {
            self.passed_watermark.status = InputStatus::Active;
        }
        Ok(self.passed_watermark.clone())
    }

    fn finish(&mut self, out: &mut impl Emit<U>) -> Result<(), Stop> {
        self.emit_down_to(0, out)
    }
}
