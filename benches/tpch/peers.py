#!/usr/bin/env python3
"""DuckDB's and Polars's side of benches/tpch.py, at two threads.

usage: peers.py duckdb|polars DIR csv|parquet|json q1|q5|q18|orders

Prints the same lines as jobgraph's side, and on standard error the seconds that the query took.
"""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

Rows = list[tuple[Any, ...]]
EXTENSIONS = {"csv": "csv", "parquet": "parquet", "json": "jsonl"}

SQL = {
    "q1": """
        select l_returnflag, l_linestatus, sum(l_quantity)::double, sum(l_extendedprice),
            sum(l_extendedprice * (1 - l_discount)),
            sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
            avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        from 'lineitem.{0}' where l_shipdate <= date '1998-09-02'
        group by all order by 1, 2""",
    "q5": """
        select n_name, sum(l_extendedprice * (1 - l_discount)) as revenue
        from 'lineitem.{0}'
        join 'orders.{0}' on o_orderkey = l_orderkey
        join 'customer.{0}' on c_custkey = o_custkey
        join 'supplier.{0}' on s_suppkey = l_suppkey and s_nationkey = c_nationkey
        join 'nation.{0}' on n_nationkey = s_nationkey
        join 'region.{0}' on r_regionkey = n_regionkey
        where r_name = 'ASIA' and year(o_orderdate) = 1994
        group by all order by revenue desc""",
    # Like the other two programs, this reads lineitem once.
    "q18": """
        with large as (
            select l_orderkey, sum(l_quantity)::double as quantity
            from 'lineitem.{0}' group by all having quantity > 300)
        select c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, quantity
        from large
        join 'orders.{0}' on o_orderkey = l_orderkey
        join 'customer.{0}' on c_custkey = o_custkey
        order by o_totalprice desc, o_orderdate limit 100""",
    "orders": "select o_orderpriority, count(*), sum(o_totalprice) from 'orders.{0}' group by all order by 1",
}


def with_duckdb(kind: str, query: str) -> Callable[[], Rows]:
    import duckdb

    connection = duckdb.connect(config={"threads": 2})
    return lambda: connection.sql(SQL[query].format(EXTENSIONS[kind])).fetchall()


def with_polars(kind: str, query: str) -> Callable[[], Rows]:
    os.environ["POLARS_MAX_THREADS"] = "2"
    import polars as pl

    def table(name: str) -> pl.LazyFrame:
        path = f"{name}.{EXTENSIONS[kind]}"
        if kind == "json":
            return pl.scan_ndjson(path)
        return pl.scan_csv(path) if kind == "csv" else pl.scan_parquet(path)

    # As in jobgraph's structs. Polars's own decimals would round each product to two places.
    quantity, price, discount, tax = (
        pl.col(f"l_{name}").cast(float) if kind == "parquet" else pl.col(f"l_{name}")
        for name in ["quantity", "extendedprice", "discount", "tax"]
    )
    net = price * (1 - discount)
    shipped, ordered = pl.col("l_shipdate"), pl.col("o_orderdate")
    is_shipped = shipped <= ("1998-09-02" if kind == "csv" else pl.date(1998, 9, 2))
    is_of_1994 = ordered.str.starts_with("1994") if kind == "csv" else ordered.dt.year() == 1994

    def q1() -> pl.LazyFrame:
        return (
            table("lineitem")
            .filter(is_shipped)
            .group_by("l_returnflag", "l_linestatus")
            .agg(
                a=quantity.sum().cast(float),
                b=price.sum(),
                c=net.sum(),
                d=(net * (1 + tax)).sum(),
                e=quantity.mean(),
                f=price.mean(),
                g=discount.mean(),
                h=pl.len(),
            )
            .sort("l_returnflag", "l_linestatus")
        )

    def q5() -> pl.LazyFrame:
        asia = table("region").filter(pl.col("r_name") == "ASIA")
        nations = table("nation").join(asia, left_on="n_regionkey", right_on="r_regionkey")
        suppliers = table("supplier").join(nations, left_on="s_nationkey", right_on="n_nationkey")
        placed = table("orders").filter(is_of_1994).join(table("customer"), left_on="o_custkey", right_on="c_custkey")
        return (
            table("lineitem")
            .join(placed, left_on="l_orderkey", right_on="o_orderkey")
            .join(suppliers, left_on=["l_suppkey", "c_nationkey"], right_on=["s_suppkey", "s_nationkey"])
            .group_by("n_name")
            .agg(revenue=net.sum())
            .sort("revenue", descending=True)
        )

    def q18() -> pl.LazyFrame:
        sums = table("lineitem").group_by("l_orderkey").agg(quantity.sum().cast(float))
        return (
            table("orders")
            .join(sums.filter(pl.col("l_quantity") > 300), left_on="o_orderkey", right_on="l_orderkey")
            .join(table("customer"), left_on="o_custkey", right_on="c_custkey")
            .select("c_name", "o_custkey", "o_orderkey", "o_orderdate", "o_totalprice", "l_quantity")
            .sort("o_totalprice", "o_orderdate", descending=[True, False])
            .head(100)
        )

    def orders() -> pl.LazyFrame:
        return table("orders").group_by("o_orderpriority").agg(pl.len(), pl.sum("o_totalprice")).sort("o_orderpriority")

    plan = {"q1": q1, "q5": q5, "q18": q18, "orders": orders}[query]
    return lambda: plan().collect(engine="streaming").rows()


def main(engine: str, folder: str, kind: str, query: str) -> None:
    os.chdir(folder)
    run = {"duckdb": with_duckdb, "polars": with_polars}[engine](kind, query)
    start = time.perf_counter()
    rows = run()
    print(time.perf_counter() - start, file=sys.stderr)
    for row in rows:
        print(",".join(f"{value:.2f}" if isinstance(value, float) else str(value) for value in row))


if __name__ == "__main__":
    main(*sys.argv[1:])
