//! TPC-H queries 1, 5 and 18 as a new user wrote them, over CSV files with headers.

use std::cmp::Reverse;
use std::path::Path;

use jobgraph::BoxError;
use jobgraph::prelude::*;
use serde::{Deserialize, Serialize};

use super::read_csv;

/// Money and rates have two decimals. Whole hundredths make a sum the same in any order.
fn hundredths(value: f64) -> i64 {
    (value * 100.0).round() as i64
}

fn q1(dir: &Path) -> Result<(), BoxError> {
    #[derive(Deserialize)]
    struct Item {
        l_quantity: f64,
        l_extendedprice: f64,
        l_discount: f64,
        l_tax: f64,
        l_returnflag: char,
        l_linestatus: char,
        l_shipdate: String,
    }
    let add = |a: [i64; 6], b: [i64; 6]| std::array::from_fn(|i| a[i] + b[i]);
    let job = job_graph! {
        job q1 [parallelism = 2];
        vertex items = read_csv::<Item>(dir.join("lineitem.csv"))
            .filter(|item| item.l_shipdate.as_str() <= "1998-09-02")
            .map(|item| {
                let [quantity, price, discount, tax] =
                    [item.l_quantity, item.l_extendedprice, item.l_discount, item.l_tax].map(hundredths);
                let net = price * (100 - discount);
                ((item.l_returnflag, item.l_linestatus), [quantity, price, net, net * (100 + tax), discount, 1])
            })
            .combine(add);
        vertex sums [parallelism = 1] = items.reduce(add).sort().collect();
        items -[hash]-> sums;
    };
    for ((flag, status), sums) in job.run()?.sums {
        let [quantity, price, net, charge, discount, count] = sums.map(|sum| sum as f64);
        let (quantity, price, discount) = (quantity / 1e2, price / 1e2, discount / 1e2);
        println!(
            "{flag},{status},{quantity:.2},{price:.2},{:.2},{:.2},{:.2},{:.2},{:.2},{count}",
            net / 1e4,
            charge / 1e6,
            quantity / count,
            price / count,
            discount / count,
        );
    }
    Ok(())
}

fn q5(dir: &Path) -> Result<(), BoxError> {
    #[derive(Deserialize)]
    struct Region {
        r_regionkey: u8,
        r_name: String,
    }
    #[derive(Clone, Serialize, Deserialize)]
    struct Nation {
        n_nationkey: u8,
        n_regionkey: u8,
        n_name: String,
    }
    #[derive(Clone, Serialize, Deserialize)]
    struct Supplier {
        s_suppkey: u64,
        s_nationkey: u8,
    }
    #[derive(Deserialize)]
    struct Customer {
        c_custkey: u64,
        c_nationkey: u8,
    }
    #[derive(Deserialize)]
    struct Order {
        o_orderkey: u64,
        o_custkey: u64,
        o_orderdate: String,
    }
    #[derive(Deserialize)]
    struct Item {
        l_orderkey: u64,
        l_suppkey: u64,
        l_extendedprice: f64,
        l_discount: f64,
    }

    let job = job_graph! {
        job q5 [parallelism = 2];
        vertex regions = read_csv::<Region>(dir.join("region.csv"))
            .filter(|region| region.r_name == "ASIA")
            .map(|region| (region.r_regionkey, ()));
        vertex nations = read_csv::<Nation>(dir.join("nation.csv"))
            .lookup(regions, |nation| nation.n_regionkey)
            .filter_map(|(nation, region)| region.map(|()| (nation.n_nationkey, nation.n_name)));
        vertex suppliers = read_csv::<Supplier>(dir.join("supplier.csv"))
            .lookup(nations, |supplier| supplier.s_nationkey)
            .filter_map(|(supplier, name)| Some(((supplier.s_suppkey, supplier.s_nationkey), name?)));
        vertex customers = read_csv::<Customer>(dir.join("customer.csv"))
            .map(|customer| (customer.c_custkey, customer.c_nationkey));
        vertex orders = read_csv::<Order>(dir.join("orders.csv"))
            .filter(|order| order.o_orderdate.starts_with("1994"))
            .map(|order| (order.o_custkey, order.o_orderkey));
        vertex placed = orders.join(customers).map(|(_, order_and_nation)| order_and_nation);
        vertex items = read_csv::<Item>(dir.join("lineitem.csv")).map(|item| {
            let revenue = hundredths(item.l_extendedprice) * (100 - hundredths(item.l_discount));
            (item.l_orderkey, (item.l_suppkey, revenue))
        });
        vertex local = items
            .join(placed)
            .map(|(_, ((supplier, revenue), nation))| ((supplier, nation), revenue))
            .lookup(suppliers, |(key, _)| *key)
            .filter_map(|((_, revenue), name)| Some((name?, revenue)))
            .combine(|a, b| a + b);
        vertex revenue [parallelism = 1] = local.reduce(|a, b| a + b).sort_by_key(|row| Reverse(row.1)).collect();

        regions -[broadcast]-> nations -[broadcast]-> suppliers -[broadcast]-> local;
        customers -[hash]-> placed;
        orders -[hash]-> placed -[hash]-> local;
        items -[hash]-> local -[hash]-> revenue;
    };
    for (nation, revenue) in job.run()?.revenue {
        println!("{nation},{:.2}", revenue as f64 / 1e4);
    }
    Ok(())
}

fn q18(dir: &Path) -> Result<(), BoxError> {
    #[derive(Deserialize)]
    struct Customer {
        c_custkey: u64,
        c_name: String,
    }
    #[derive(Clone, Serialize, Deserialize)]
    struct Order {
        o_orderkey: u64,
        o_custkey: u64,
        o_totalprice: f64,
        o_orderdate: String,
    }
    #[derive(Deserialize)]
    struct Item {
        l_orderkey: u64,
        l_quantity: f64,
    }

    let job = job_graph! {
        job q18 [parallelism = 2];
        vertex items = read_csv::<Item>(dir.join("lineitem.csv"))
            .map(|item| (item.l_orderkey, item.l_quantity))
            .combine(|a, b| a + b);
        vertex orders = read_csv::<Order>(dir.join("orders.csv"));
        vertex customers = read_csv::<Customer>(dir.join("customer.csv"))
            .map(|customer| (customer.c_custkey, customer.c_name));
        vertex large = orders
            .join(items.reduce(|a, b| a + b).filter(|(_, quantity)| *quantity > 300.0))
            .map(|(_, (order, quantity))| (order.o_custkey, (order, quantity)));
        vertex top [parallelism = 1] = customers
            .join(large)
            .top_k_by_key(100, |(_, (_, (order, _)))| (hundredths(order.o_totalprice), Reverse(order.o_orderdate.clone())))
            .collect();

        items -[hash]-> large;
        orders -[hash(|order| order.o_orderkey)]-> large -[hash]-> top;
        customers -[hash]-> top;
    };
    for (customer, (name, (order, quantity))) in job.run()?.top {
        let Order {
            o_orderkey,
            o_orderdate,
            o_totalprice,
            ..
        } = order;
        println!("{name},{customer},{o_orderkey},{o_orderdate},{o_totalprice:.2},{quantity:.2}");
    }
    Ok(())
}

pub fn run(dir: &Path, query: &str) -> Option<Result<(), BoxError>> {
    match query {
        "q1" => Some(q1(dir)),
        "q5" => Some(q5(dir)),
        "q18" => Some(q18(dir)),
        _ => None,
    }
}
