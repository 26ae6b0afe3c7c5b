//! The ten unshipped orders with the most revenue, as in query 3 of TPC-H: two joins, a sum and a top 10.
//!
//! `cargo run --release --example top_orders -- FOLDER` reads `customer.csv`, `orders.csv` and
//! `lineitem.csv`, with TPC-H's column names. Without an argument, it makes up tables and checks the
//! result against a plain loop.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use jobgraph::BoxError;
use jobgraph::prelude::*;
use serde::{Deserialize, Serialize};

const SEGMENT: &str = "BUILDING";
/// Dates in this form compare as text.
const TODAY: &str = "1995-03-15";

#[derive(Deserialize)]
struct Customer {
    c_custkey: u64,
    c_mktsegment: String,
}

#[derive(Deserialize)]
struct Order {
    o_orderkey: u64,
    o_custkey: u64,
    o_orderdate: String,
}

#[derive(Deserialize)]
struct LineItem {
    l_orderkey: u64,
    l_extendedprice: f64,
    l_discount: f64,
    l_shipdate: String,
}

impl LineItem {
    /// In hundredths of a cent, so that a sum is the same in any order.
    fn revenue(&self) -> i64 {
        (self.l_extendedprice * (1.0 - self.l_discount) * 1e4).round() as i64
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Unshipped {
    order: u64,
    date: String,
    revenue: i64,
}

impl Unshipped {
    fn rank(&self) -> (i64, Reverse<u64>) {
        (self.revenue, Reverse(self.order))
    }
}

fn top_orders(tables: &Path) -> Result<Vec<Unshipped>, jobgraph::Error> {
    let job = job_graph! {
        job top_orders [parallelism = 2];

        vertex customers = read_csv::<Customer>(tables.join("customer.csv"))
            .filter(|customer| customer.c_mktsegment == SEGMENT)
            .map(|customer| (customer.c_custkey, ()));
        vertex orders = read_csv::<Order>(tables.join("orders.csv"))
            .filter(|order| *order.o_orderdate < *TODAY)
            .map(|order| (order.o_custkey, (order.o_orderkey, order.o_orderdate)));
        vertex items = read_csv::<LineItem>(tables.join("lineitem.csv"))
            .filter(|item| *item.l_shipdate > *TODAY)
            .map(|item| (item.l_orderkey, item.revenue()));

        vertex wanted = orders.join(customers).map(|(_, (order, ()))| order);
        vertex candidates = items
            .reduce(|a, b| a + b)
            .join(wanted)
            .map(|(order, (revenue, date))| Unshipped { order, date, revenue })
            .top_k_by_key(10, Unshipped::rank);
        vertex top [parallelism = 1] = candidates.top_k_by_key(10, Unshipped::rank).collect();

        customers -[hash]-> wanted;
        orders -[hash]-> wanted;
        // Blocking, so that `items` is not read before the build side is complete.
        wanted -[hash, blocking]-> candidates;
        items -[hash]-> candidates -> top;
    };
    Ok(job.run()?.top)
}

fn main() -> Result<(), BoxError> {
    let top = match std::env::args_os().nth(1) {
        Some(tables) => top_orders(tables.as_ref())?,
        None => check_made_up_tables()?,
    };
    println!("{:>10}  {:<10}  {:>12}", "order", "date", "revenue");
    for row in top {
        let revenue = row.revenue as f64 / 1e4;
        println!("{:>10}  {}  {revenue:>12.2}", row.order, row.date);
    }
    Ok(())
}

fn check_made_up_tables() -> Result<Vec<Unshipped>, BoxError> {
    let folder = tempfile::tempdir()?;
    let expected = make_up_tables(folder.path())?;
    let top = top_orders(folder.path())?;
    assert_eq!(top, expected);
    assert_eq!(top.len(), 10);
    Ok(top)
}

/// Also works out the answer, row by row.
fn make_up_tables(folder: &Path) -> Result<Vec<Unshipped>, BoxError> {
    let mut random = fastrand::Rng::with_seed(3);
    let mut customers = String::from("C_CUSTKEY,C_MKTSEGMENT\n");
    let mut orders = String::from("O_ORDERKEY,O_CUSTKEY,O_ORDERDATE\n");
    let mut items = String::from("L_ORDERKEY,L_EXTENDEDPRICE,L_DISCOUNT,L_SHIPDATE\n");
    let mut revenues = BTreeMap::new();
    for customer in 0..500 {
        let segment = [SEGMENT, "FURNITURE", "MACHINERY"][random.usize(..3)];
        writeln!(customers, "{customer},{segment}")?;
        for order in customer * 10..(customer + 1) * 10 {
            let (month, day) = (random.u8(1..=4), random.u8(10..=28));
            let date = format!("1995-{month:02}-{day}");
            writeln!(orders, "{order},{customer},{date}")?;
            for _ in 0..random.u8(1..=7) {
                let (price, percent) = (random.i64(900..100_000), random.i64(0..=10));
                let shipped = format!("1995-{:02}-{day}", month + random.u8(0..3));
                writeln!(items, "{order},{price}.00,0.{percent:02},{shipped}")?;
                if segment == SEGMENT && *date < *TODAY && *shipped > *TODAY {
                    let revenue = revenues.entry((order, date.clone())).or_default();
                    *revenue += price * (100 - percent) * 100;
                }
            }
        }
    }
    fs::write(folder.join("customer.csv"), customers)?;
    fs::write(folder.join("orders.csv"), orders)?;
    fs::write(folder.join("lineitem.csv"), items)?;

    let unshipped = |((order, date), revenue)| Unshipped {
        order,
        date,
        revenue,
    };
    let mut all: Vec<_> = revenues.into_iter().map(unshipped).collect();
    all.sort_by_key(|row| Reverse(row.rank()));
    all.truncate(10);
    Ok(all)
}

#[test]
fn agrees_with_a_plain_loop() -> Result<(), BoxError> {
    check_made_up_tables().map(drop)
}
