#!/usr/bin/env python3
"""Checks that jobgraph reads what DuckDB and pyarrow write, and that they read what it writes.

Needs `pip install duckdb pyarrow`. jobgraph's side is main.rs.
"""

import datetime
import decimal
import importlib
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import duckdb

# pyarrow ships no type annotations.
pa, pq, pcsv, pds = (importlib.import_module(f"pyarrow{part}") for part in ["", ".parquet", ".csv", ".dataset"])

ROOT = Path(__file__).resolve().parents[2]
ROWS = 5_000
NAMES = ["tea", "a/b", "../x", "é 50%=", "k:v"]
# The name of each compression in jobgraph, and in a file as pyarrow reports it.
CODECS = {"None": "UNCOMPRESSED", "Snappy": "SNAPPY", "Zstd": "ZSTD", "Gzip": "GZIP", "Lz4": "LZ4", "Brotli": "BROTLI"}
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "name": pa.string(),
        "price": pa.decimal128(15, 2),
        "even": pa.bool_(),
        "day": pa.date32(),
        "moment": pa.timestamp("us", "UTC"),
        "local": pa.timestamp("ms"),
        "tags": pa.list_(pa.int32()),
        "places": pa.list_(pa.struct({"city": pa.string(), "zip": pa.int32()})),
        "counts": pa.map_(pa.string(), pa.int64()),
    }
)


def row(n: int, money: type = float) -> dict[str, Any]:
    return {
        "id": n,
        "name": NAMES[n % 5],
        "price": money(n - 100) / 100 if n % 3 else None,
        "even": n % 2 == 0,
        "day": datetime.date(1969, 12, n % 28 + 1),
        "moment": datetime.datetime(2026, 1, 31, 12, 0, n % 60, 123, datetime.UTC),
        "local": datetime.datetime(2026, 1, 31, n % 24, 30) if n % 4 else None,
        "tags": [-1, None, n][: n % 4],
        "places": [{"city": "Oslo", "zip": n if n % 5 else None}] if n % 7 else None,
        "counts": [(f"k{key}", n) for key in range(n % 3)],
    }


def write_theirs() -> None:
    table = pa.Table.from_pylist([row(n, decimal.Decimal) for n in range(ROWS)], SCHEMA)
    duckdb.register("source", table)
    os.mkdir("theirs")
    for codec in ["none", "snappy", "zstd", "gzip", "lz4", "brotli"]:
        pq.write_table(table, f"theirs/pyarrow-{codec}.parquet", compression=codec, row_group_size=1_500)
        name = codec.replace("none", "uncompressed")
        duckdb.sql(f"copy source to 'theirs/duckdb-{codec}.parquet' (compression {name}, row_group_size 2048)")
    categories = table.set_column(1, "Name", table["name"].dictionary_encode())
    pq.write_table(categories, "theirs/pyarrow-v2.parquet", data_page_version="2.0", write_page_checksum=True)
    pq.write_table(table.slice(0, 0), "theirs/pyarrow-empty.parquet")
    duckdb.sql("copy source to 'theirs/duckdb-v2.parquet' (parquet_version v2)")
    duckdb.sql("copy (from source limit 0) to 'theirs/duckdb-empty.parquet'")
    duckdb.sql(
        """copy (select '-12345678901234567890.123456789'::decimal(38, 9), 0.1::decimal(4, 2),
            uuid '00112233-4455-6677-8899-aabbccddeeff', time '01:02:03.5',
            '2026-01-31 12:00:00.123456789'::timestamp_ns, 18446744073709551615::ubigint, 'bytes'::blob, null)
        to 'other-types.parquet'"""
    )
    first, last = datetime.datetime(1, 1, 1), datetime.datetime(9999, 12, 31, 23, 59, 59, 999_999)
    spark = pa.table({"id": [1], "nested": [{"id": 2, "times": [first]}], "last": [last]})
    pq.write_table(spark, "int96.parquet", use_deprecated_int96_timestamps=True)
    footers: list[Any] = []
    pq.write_to_dataset(table, "summarized", metadata_collector=footers)
    pq.write_metadata(SCHEMA, "summarized/_common_metadata")
    pq.write_metadata(SCHEMA, "summarized/_metadata", metadata_collector=footers)
    for name in ["duckdb.csv.zst", "duckdb.csv.gz"]:
        duckdb.sql(f"copy (select id from source) to '{name}'")
    with pa.CompressedOutputStream("pyarrow.csv.zst", "zstd") as output:
        pcsv.write_csv(table.select(["id"]), output)


def read_with_both(path: str) -> list[Any]:
    pattern = f"{path}/**/*.parquet" if os.path.isdir(path) else path
    return [pq.read_table(path), pa.table(duckdb.sql(f"from '{pattern}'"))]


def check_ours() -> None:
    duckdb.sql("set timezone = 'UTC'")
    expected = [row(n) for n in range(ROWS)]
    for name, codec in CODECS.items():
        path = f"ours/{name}.parquet"
        assert pq.read_metadata(path).row_group(2).column(0).compression == codec, path
        assert all(table.to_pylist() == expected for table in read_with_both(path)), path
    for table in read_with_both("ours/empty.parquet"):
        assert (table.num_rows, table.column_names) == (0, SCHEMA.names)
    assert all(table.to_pylist() == expected for table in read_with_both("ours/parts"))
    for table in read_with_both("ours/partitions"):
        rows = table.sort_by("id").to_pylist()
        assert all(each.pop("word") == each["name"] and str(each.pop("date")) == str(each["day"]) for each in rows)
        assert rows == expected
    # pyarrow guesses another type for a folder's value than the field of its name has, unless it is told.
    by_name = pds.partitioning(pa.schema({"name": pa.string()}), flavor="hive")
    tables = [pq.read_table("ours/by-name", partitioning=told) for told in [None, by_name]]
    for table in [*tables, pa.table(duckdb.sql("from 'ours/by-name/**/*.parquet'"))]:
        assert table.sort_by("id").to_pylist() == expected
    for path in ["ours/ids.csv.zst", "ours/ids.csv.gz"]:
        for table in [pcsv.read_csv(path), pa.table(duckdb.sql(f"from '{path}'"))]:
            assert table.to_pydict() == {"id": list(range(ROWS))}, path


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_theirs()
        command = ["cargo", "test", "--workspace", "--test", "interop"]
        subprocess.run(command, cwd=ROOT, env=os.environ | {"INTEROP_FOLDER": folder}, check=True)
        check_ours()
    print("DuckDB and pyarrow read what jobgraph wrote")


if __name__ == "__main__":
    main()
