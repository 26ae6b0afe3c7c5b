use jobgraph::prelude::*;

fn main() {
    let job = job_graph! {
        vertex views = from_iter([('a', 1_000_i64)]);
        vertex due = views
            .process_with_timers(
                EventTime,
                |_, _, time, timers, _| {
                    timers.set(time);
                    Some(time)
                },
                |_, time, _, _, out| {
                    out.emit(time);
                    None
                },
            )
            .collect();
        views -[hash]-> due;
    };
    job.run().unwrap();
}
