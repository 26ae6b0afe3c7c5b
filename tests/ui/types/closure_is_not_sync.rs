use jobgraph::prelude::*;

struct Shared(*const u8);

fn main() {
    let name = Shared(std::ptr::null());
    let job = job_graph! {
        vertex numbers = from_iter(0..10_u32);
        vertex all = numbers.for_each(|number| { let _ = (number, &name); });
        numbers -> all;
    };
    job.run().unwrap();
}
