//! Runs a [`TimerFunction`] on the keyed store, and wakes its keys as time advances.

use std::cell::RefCell;

use super::domain::{DOMAINS, TimeDomain};
use super::timer_function::{Context, TimerFunction, Times, Wakes};
use crate::base::{Emit, Flush, Key, Record, Stop, Subtask, Watermark, footprint};
use crate::state::{
    KeyedFunction, KeyedStore, OutputOrder, Redistribution, Section, Snapshot, StateAccess,
    StateKind, TimerQueue, Value,
};
use crate::stream::{Description, OpenStep, Step, Timeless};
use crate::task::Task;

/// A queue of this length is never worth rebuilding.
const SPARE_ENTRIES: usize = 4096;

pub(super) struct WithTimers<F>(pub(super) F);

impl<K: Key + Clone, V: Record, F: TimerFunction<K, V>> Step<(K, V)> for WithTimers<F> {
    type Out = F::Out;

    fn open<'t>(
        &'t self,
        task: &'t Task,
    ) -> Result<impl OpenStep<(K, V), Out = F::Out> + 't, Stop> {
        let (env, section) = (&task.env, task.take_section());
        let mut times = Times {
            task: &task.time,
            env,
            watermarks: [i64::MIN; 2],
            latest: i64::MIN.into(),
            late_records: 0.into(),
        };
        if let Some(section) = &section {
            restore_times(&mut times, section, &task.subtask)?;
        }
        let waking = Waking {
            function: &self.0,
            times,
            queues: None,
        };
        let mut store = KeyedStore::open(env, waking, section, Redistribution::ByKey)?;
        store.finish_loading()?;
        let mut open = OpenWithTimers {
            store,
            most_queued: 0,
        };
        if env.mode.advances_time {
            open.rebuild_queues()?;
        }
        Ok(open)
    }

    fn describe(&self, description: &mut Description<'_>) {
        let domain = self.0.domain();
        let mut settings = self.0.settings();
        if domain == TimeDomain::Processing {
            settings += " in processing time";
        }
        (description.state_settings).push((description.sections.len(), settings));
        (description.sections).push(|| StateKind::of_pairs::<K, (Wakes, F::State)>(F::ROLE));
        let timeless = description.timeless.filter(|_| domain == TimeDomain::Event);
        let refusal = timeless.map(|timeless| match timeless {
            Timeless::FromTheStart => format!(
                "the {} needs event time, but one side of a `union` has none; give it an `event_time`",
                F::ROLE
            ),
            Timeless::After(operator) => format!(
                "the {} needs event time, which records lose in {operator}; call `event_time` after that",
                F::ROLE
            ),
        });
        description.refusal = self.0.refusal().or(refusal).or(description.refusal.take());
    }
}

/// After a rescale a key may come from any old subtask, so only the least watermark is safe for all.
/// The counts of late records are dealt out, so that their sum stays.
fn restore_times(
    times: &mut Times<'_>,
    section: &Section<'_>,
    subtask: &Subtask,
) -> Result<(), Stop> {
    let mut least = None;
    for (index, stored) in section.times()?.into_iter().enumerate() {
        let [event, processing, latest, late_records] = stored[..] else {
            continue;
        };
        if section.is_rescaled() || index == subtask.index {
            let [least_event, least_processing] = least.unwrap_or([i64::MAX; 2]);
            least = Some([event.min(least_event), processing.min(least_processing)]);
            times.latest.update(|own| own.max(latest));
        }
        if index % subtask.parallelism == subtask.index {
            times.late_records.update(|own| own + late_records);
        }
    }
    times.watermarks = least.unwrap_or(times.watermarks);
    times
        .env
        .meter
        .count_late(times.late_records.get().unsigned_abs());
    Ok(())
}

/// A [`TimerFunction`] as a function of the keyed store, whose values come with their event time.
struct Waking<'t, K, F> {
    function: &'t F,
    times: Times<'t>,
    /// A batch job has none: it wakes one key after another at the end.
    queues: Option<[RefCell<TimerQueue<'t, K>>; 2]>,
}

impl<K: Key + Clone, F> Waking<'_, K, F> {
    #[inline]
    fn context(&self, wakes: Wakes, is_end: bool) -> Context<'_> {
        let times = &self.times;
        Context {
            times,
            wakes,
            is_end,
        }
    }

    /// An entry that an earlier wake has replaced stays in its queue, and is passed over when it comes up.
    #[inline]
    fn enqueue(&self, key: &K, before: Wakes, after: Wakes) -> Result<(), Stop> {
        for (domain, queue) in self.queues.iter().flatten().enumerate() {
            if let Some(time) = after[domain].filter(|_| after[domain] != before[domain]) {
                queue.borrow_mut().push(time, key.clone())?;
            }
        }
        Ok(())
    }

    fn first_time(&self, domain: TimeDomain) -> Option<i64> {
        self.queues.as_ref()?[domain as usize].borrow().first_time()
    }
}

impl<K: Key + Clone, V: Record, F: TimerFunction<K, V>> KeyedFunction<K, (i64, V)>
    for Waking<'_, K, F>
{
    type State = Value<(Wakes, F::State)>;
    type Out = F::Out;

    const ORDER: OutputOrder = F::ORDER;
    const FINISHES: bool = F::WAKES_AT_END;

    #[inline]
    fn process(
        &self,
        access: StateAccess<'_, K, Self::State>,
        (time, value): (i64, V),
        out: &mut impl Emit<F::Out>,
    ) -> Result<(), Stop> {
        self.times.task.record.set(time);
        self.times.latest.update(|latest| latest.max(time));
        access.modify(footprint(&value), |key, (wakes, state)| {
            let mut context = self.context(*wakes, false);
            self.function
                .on_record(key, state, value, &mut context, out)?;
            if context.wakes != *wakes {
                self.enqueue(key, std::mem::replace(wakes, context.wakes), context.wakes)?;
            }
            Ok(!F::is_empty(state))
        })
    }

    fn finish(
        &self,
        key: K,
        Value((wakes, mut state)): Self::State,
        out: &mut impl Emit<F::Out>,
    ) -> Result<(), Stop> {
        let mut context = self.context(wakes, true);
        let take = |wakes: &mut Wakes| {
            (DOMAINS.into_iter()).find_map(|domain| Some((domain, wakes[domain as usize].take()?)))
        };
        while let Some(due) = take(&mut context.wakes).filter(|_| F::WAKES_AT_END) {
            self.function
                .on_wake(&key, &mut state, due, &mut context, out)?;
        }
        Ok(())
    }
}

struct OpenWithTimers<'t, K: Key + Clone, V: Record, F: TimerFunction<K, V>> {
    store: KeyedStore<'t, K, (i64, V), Waking<'t, K, F>>,
    /// With more entries in a queue, most may be ones that were replaced.
    most_queued: usize,
}

impl<K: Key + Clone, V: Record, F: TimerFunction<K, V>> OpenWithTimers<'_, K, V, F> {
    /// Queues each key once. This reads all states, so it waits until the queues have as many new entries.
    fn rebuild_queues(&mut self) -> Result<(), Stop> {
        let (env, mut keys) = (self.store.function.times.env, 0);
        self.store.function.queues = Some(DOMAINS.map(|_| RefCell::new(TimerQueue::new(env))));
        self.store.inspect(|waking, key, (wakes, _)| {
            keys += 1;
            waking.enqueue(key, [None; 2], *wakes)
        })?;
        self.most_queued = 2 * keys + SPARE_ENTRIES;
        Ok(())
    }

    /// Wakes the keys that are due, earliest first.
    fn wake(
        &mut self,
        domain: TimeDomain,
        is_end: bool,
        out: &mut impl Emit<F::Out>,
    ) -> Result<(), Stop> {
        let until = self
            .store
            .function
            .context([None; 2], is_end)
            .watermark(domain);
        loop {
            let queue = (self.store.function.queues.as_mut())
                .map(|queues| queues[domain as usize].get_mut());
            let Some((time, mut keys)) = queue.map_or(Ok(None), |queue| queue.pop(until))? else {
                return Ok(());
            };
            self.store.visit(keys.take(), |waking, access| {
                access.modify(0, |key, (wakes, state)| {
                    if wakes[domain as usize]
                        .take_if(|wake| *wake == time)
                        .is_some()
                    {
                        let mut context = waking.context(*wakes, is_end);
                        (waking.function).on_wake(key, state, (domain, time), &mut context, out)?;
                        waking.enqueue(
                            key,
                            std::mem::replace(wakes, context.wakes),
                            context.wakes,
                        )?;
                    }
                    Ok(!F::is_empty(state))
                })
            })?;
        }
    }
}

impl<K: Key + Clone, V: Record, F: TimerFunction<K, V>> OpenStep<(K, V)>
    for OpenWithTimers<'_, K, V, F>
{
    type Out = F::Out;

    #[inline]
    fn process(&mut self, (key, value): (K, V), out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        let record_time = &self.store.function.times.task.record;
        let time = record_time.get();
        self.store.process((key, (time, value)), out)?;
        record_time.set(time);
        Ok(())
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        self.store.flush(flush, out)
    }

    fn advance(
        &mut self,
        input: Watermark,
        out: &mut impl Emit<F::Out>,
    ) -> Result<Watermark, Stop> {
        let Waking { times, queues, .. } = &mut self.store.function;
        if queues.is_none() {
            return Ok(input);
        }
        let (task, [event, processing]) = (times.task, times.watermarks);
        times.watermarks = [
            event.max(input.time),
            processing.max(task.clock.now().saturating_sub(1)),
        ];
        // As in Flink, a timer that was set in the past waits for the next rise.
        if input.time > event {
            self.wake(TimeDomain::Event, false, out)?;
        }
        self.wake(TimeDomain::Processing, false, out)?;
        let mut queues = self.store.function.queues.iter().flatten();
        if queues.any(|queue| queue.borrow().len() > self.most_queued) {
            self.rebuild_queues()?;
        }
        if let Some(next) = self.store.function.first_time(TimeDomain::Processing) {
            task.flush_at(next.saturating_add(1));
        }
        Ok(input.at_least(event))
    }

    fn finish(&mut self, out: &mut impl Emit<F::Out>) -> Result<(), Stop> {
        self.store.flush(Flush::Barrier, out)?;
        while F::WAKES_AT_END
            && let Some(domain) = (DOMAINS.into_iter())
                .find(|domain| self.store.function.first_time(*domain).is_some())
        {
            self.wake(domain, true, out)?;
        }
        self.store.finish(out)
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.store.snapshot(snapshot)?;
        let Times {
            watermarks: [event, processing],
            latest,
            late_records,
            ..
        } = &self.store.function.times;
        snapshot.add_times([*event, *processing, latest.get(), late_records.get()])
    }
}
