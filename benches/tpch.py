#!/usr/bin/env python3
"""Runs TPC-H queries 1, 5 and 18 on jobgraph, Polars and DuckDB, and compares medians of interleaved runs.

usage: benches/tpch.py [RUNS] [q1|q5|q18|orders]...

Needs `pip install duckdb polars tpchgen-cli`, and makes 2 GB of data in target/tpch on first use.
Exits with 1 if the engines disagree or jobgraph misses a target.
"""

import math
import os
import re
import statistics
import subprocess
import sys
import time

from compare import ROOT, Run, build

DATA = ROOT / "target" / "tpch"
FORMATS = {"q1": ["csv", "parquet"], "q5": ["csv", "parquet"], "q18": ["csv", "parquet"], "orders": ["json"]}
ENGINES = ["jobgraph", "polars", "duckdb"]


def make_data() -> None:
    if (DATA / "orders.jsonl").exists():
        return
    DATA.mkdir(parents=True, exist_ok=True)
    for kind in ["csv", "parquet"]:
        subprocess.run(["tpchgen-cli", kind, "-s", "1"], cwd=DATA, check=True)
    # In another process, since a child's peak memory starts from its parent's.
    copy = """import duckdb; duckdb.sql("copy (from 'orders.parquet') to 'orders.jsonl'")"""
    subprocess.run([sys.executable, "-c", copy], cwd=DATA, check=True)


def run(command: list[str]) -> Run:
    """Times the whole process, unless it says how long its query took: Python's start does not count."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None and process.stderr is not None
        output, remark = process.stdout.read(), process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} failed: {remark}")
    return Run(float(remark or time.perf_counter() - start), usage.ru_maxrss / 1024, output)


def agree(one: str, other: str) -> bool:
    """Sums of floats differ in their last digits."""

    def is_same(a: str, b: str) -> bool:
        is_number = re.fullmatch(r"\d+\.\d+", a) is not None
        return math.isclose(float(a), float(b), rel_tol=1e-11, abs_tol=0.011) if is_number else a == b

    cells, others = re.split("[,\n]", one), re.split("[,\n]", other)
    return len(cells) == len(others) > 1 and all(map(is_same, cells, others))


def speed(own: list[Run], peer: list[Run]) -> float:
    return statistics.median(b.seconds / a.seconds for a, b in zip(own, peer, strict=True))


def peak(runs: list[Run]) -> float:
    return max(run.peak_mib for run in runs)


def compare(ours: str, query: str, rounds: int) -> list[str]:
    """Prints a row for each format, and returns the targets that were missed."""
    runs: dict[tuple[str, str], list[Run]] = {(kind, engine): [] for kind in FORMATS[query] for engine in ENGINES}
    for _ in range(rounds):
        for (kind, engine), done in runs.items():
            program = [ours] if engine == "jobgraph" else [sys.executable, str(ROOT / "benches/tpch/peers.py"), engine]
            done.append(run([*program, str(DATA), kind, query]))
    expected = runs[FORMATS[query][0], "jobgraph"][0].output
    missed = [f"{query}: {key} disagrees" for key, done in runs.items() if not agree(expected, done[0].output)]
    for kind in FORMATS[query]:
        own, polars, duckdb = each = [runs[kind, engine] for engine in ENGINES]
        seconds = "".join(f"{statistics.median(run.seconds for run in done):9.2f}" for done in each)
        memory = "".join(f"{peak(done):9.0f}" for done in each)
        print(f"{query:<7}{kind:<8}{seconds}{speed(own, polars):9.2f}{speed(own, duckdb):9.2f}{memory}", flush=True)
        if kind == "csv" and (speed(own, polars) < 1 or peak(own) > peak(polars) / 2):
            missed.append(f"{query}: slower than Polars from CSV, or over half its memory")
        if kind == "parquet":
            gain = speed(own, runs["csv", "jobgraph"])
            print(f"{'':<7}Parquet is {gain:.2f} times as fast as CSV")
            if gain < 2:
                missed.append(f"{query}: Parquet is not twice as fast as CSV")
    return missed


def main(rounds: str = "11", *queries: str) -> None:
    make_data()
    ours = build("--package", "jobgraph", "--bench", "tpch")["tpch"]
    print(f"{'':<15}{'seconds':>27}{'speed beside':>18}{'peak MiB':>27}")
    print(f"{'':<15}" + "".join(f"{name:>9}" for name in [*ENGINES, *ENGINES[1:], *ENGINES]))
    missed = [target for query in queries or FORMATS for target in compare(ours, query, int(rounds))]
    sys.exit("\n".join(missed) or None)


if __name__ == "__main__":
    main(*sys.argv[1:])
