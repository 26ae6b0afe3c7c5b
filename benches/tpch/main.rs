//! jobgraph's side of `benches/tpch.py`: `tpch DIR csv|parquet q1|q5|q18`, or `tpch DIR json orders`.

#![allow(clippy::duplicate_mod, reason = "the same queries run on two readers")]

use std::path::Path;

use jobgraph::BoxError;
use jobgraph::prelude::*;
use serde::Deserialize;

#[path = "."]
mod csv {
    use jobgraph::source::read_csv;

    pub mod queries;
}

#[path = "."]
mod parquet {
    use jobgraph::stream::{Chain, Stream};

    pub mod queries;

    /// Stands in for the CSV reader, so that the queries and their structs stay as they are.
    fn read_csv<T: serde::de::DeserializeOwned>(
        path: std::path::PathBuf,
    ) -> Stream<impl Chain<Item = T>> {
        jobgraph::parquet::read_parquet(path.with_extension("parquet"))
    }
}

/// The number and the value of the orders of each priority.
fn orders(dir: &Path) -> Result<(), BoxError> {
    #[derive(Deserialize)]
    struct Order {
        o_orderpriority: String,
        o_totalprice: f64,
    }
    let add = |a: (u64, i64), b: (u64, i64)| (a.0 + b.0, a.1 + b.1);
    let job = job_graph! {
        job orders [parallelism = 2];
        vertex orders = read_json_lines::<Order>(dir.join("orders.jsonl"))
            .map(|order| (order.o_orderpriority, (1, (order.o_totalprice * 100.0).round() as i64)))
            .combine(add);
        vertex sums [parallelism = 1] = orders.reduce(add).sort().collect();
        orders -[hash]-> sums;
    };
    for (priority, (count, cents)) in job.run()?.sums {
        println!("{priority},{count},{:.2}", cents as f64 / 100.0);
    }
    Ok(())
}

fn main() -> Result<(), BoxError> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let outcome = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        [dir, "csv", query] => csv::queries::run(dir.as_ref(), query),
        [dir, "parquet", query] => parquet::queries::run(dir.as_ref(), query),
        [dir, "json", "orders"] => Some(orders(dir.as_ref())),
        _ => None,
    };
    outcome.unwrap_or_else(|| {
        eprintln!("run this through benches/tpch.py");
        Ok(())
    })
}
