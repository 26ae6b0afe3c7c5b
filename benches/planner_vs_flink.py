#!/usr/bin/env python3
"""Runs our planner and Flink's on the same five graphs, and prints a Markdown table. Needs Java 17 and pip.

Exits with 1 unless we expand and schedule each graph 100 times faster, in at most 100 bytes a subtask.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
ORACLE = ROOT / "tests" / "flink-oracle"
BENCH = ["cargo", "bench", "--quiet", "--package", "jobgraph", "--bench", "planner"]
LEAST_RATIO, MOST_BYTES = 100, 100


def output(*command: str | Path, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True, cwd=ROOT).stdout


def measure(source: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "graph.jg"
        path.write_text(source)
        return json.loads(output(*BENCH, "--", path))


def main() -> int:
    output(*BENCH, "--no-run")
    cases = output(sys.executable, ORACLE / "cases.py", "bench")
    answers = output(ORACLE / "flink", "Bench", stdin=cases)

    print("| Graph | Expand, ms | Schedule, ms | Failover, ms | Bytes a subtask |\n|---|---|---|---|---|")
    missed = []
    for case, answer in zip(cases.splitlines(), answers.splitlines(), strict=True):
        flink, ours = json.loads(answer), measure(json.loads(case)["source"])
        ratios = {key: flink[key] / ours[key] for key in ("expand_ms", "schedule_ms", "failover_ms")}
        times = [f"{ours[key]:.3f} vs {flink[key]:.2f} ({ratio:,.0f}×)" for key, ratio in ratios.items()]
        memory = f"{ours['bytes_per_subtask']:.0f} vs {flink['bytes_per_subtask']:,}"
        print(f"| {' | '.join([flink['name'], *times, memory])} |")
        if min(ratios["expand_ms"], ratios["schedule_ms"]) < LEAST_RATIO or ours["bytes_per_subtask"] > MOST_BYTES:
            missed.append(flink["name"])
    if missed:
        print(f"missed the target: {', '.join(missed)}", file=sys.stderr)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
