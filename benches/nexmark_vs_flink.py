#!/usr/bin/env python3
"""Runs six Nexmark queries on jobgraph and on a warm Flink, and prints a Markdown table. Needs Java 17 and pip.

usage: benches/nexmark_vs_flink.py [RUNS] [QUERY...]

Exits with 1 if the results differ, or if a query misses its target.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BENCH = ["cargo", "bench", "--quiet", "--package", "jobgraph", "--bench", "nexmark"]
FLINK = ["tests/flink-oracle/flink", "benches/nexmark/Nexmark"]
# The events, and how many times Flink's rate is the target.
QUERIES = {
    "q1": (100_000_000, 3),
    "q2": (100_000_000, 3),
    "q5": (10_000_000, 10),
    "q7": (100_000_000, 3),
    "q8": (100_000_000, 3),
    "q11": (10_000_000, 10),
}


def runs_of(*command: str) -> list[Any]:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, cwd=ROOT)
    return [json.loads(line) for line in done.stdout.splitlines()]


def rate(runs: list[Any]) -> float:
    return statistics.median(float(run["events_per_s"]) for run in runs) / 1e6


def compare(query: str, count: int) -> bool:
    """Our runs come before and after Flink's, which share one JVM. Its first only warms it up."""
    events, target = QUERIES[query]
    before = [run for _ in range(count) for run in runs_of(*BENCH, "--", query, str(events))]
    flink = runs_of(*FLINK, str(events), str(count + 1), query)[1:]
    ours = before + [run for _ in range(count) for run in runs_of(*BENCH, "--", query, str(events))]
    if len({(run["rows"], run["checksum"]) for run in ours + flink}) > 1:
        sys.exit(f"the results differ: {ours[0]} and {flink[0]}")
    ratio = rate(ours) / rate(flink)
    figures = f"{rate(ours):.1f} | {rate(flink):.1f} | {ratio:.1f}"
    print(f"| {query} | {events // 10**6} | {figures} | {target} |", flush=True)
    return ratio >= target


def main(count: str = "3", *queries: str) -> None:
    subprocess.run([*BENCH, "--no-run"], check=True, cwd=ROOT)
    print("| Query | Million events | jobgraph, million a second | Flink | Ratio | Target |\n|---|---|---|---|---|---|")
    met = [compare(query, int(count)) for query in queries or QUERIES]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
