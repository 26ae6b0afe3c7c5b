#!/usr/bin/env python3
"""Measures the jobgraph command on very wide and very deep graphs: cli_scale.py JOBGRAPH

Each figure is for a whole process, parsing and printing included. Every graph also runs at a quarter of its size, so
`growth` is near 4 where the cost is linear. Exits with 1 if a run fails, or passes 2 s or 512 MiB.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

MOST_SECONDS, MOST_MIB = 2.0, 512.0
COMMANDS = [
    ["check"],
    ["plan"],
    ["plan", "--format", "json"],
    ["simulate"],
    ["simulate", "--format", "json"],
    ["failover", "--fail", "v0[0]"],
    ["failover", "--fail", "v0[0]", "--format", "json"],
]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    mib: float


def all_to_all(exchange: str, parallelism: int) -> Iterator[str]:
    yield from (f"vertex v{i} [parallelism = {parallelism}];\n" for i in range(2))
    yield f"v0 -[all_to_all, {exchange}]-> v1;\n"


def chain(exchange: str, length: int) -> Iterator[str]:
    yield from (f"vertex v{i} [parallelism = 1];\n" for i in range(length))
    yield from (f"v{i} -[pointwise, {exchange}]-> v{i + 1};\n" for i in range(length - 1))


def measure(binary: str, command: list[str], source: Path) -> Cost:
    discard_output = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    child = os.posix_spawnp(binary, [binary, *command, str(source)], os.environ, file_actions=discard_output)
    _, status, usage = os.wait4(child, 0)
    if status:
        sys.exit(f"`{' '.join(command)}` failed")
    kib = usage.ru_maxrss / 1024 if sys.platform == "darwin" else usage.ru_maxrss
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, kib / 1024)


def main(binary: str) -> int:
    graphs: list[tuple[str, Callable[[int], Iterator[str]], int]] = []
    for exchange in ("pipelined", "blocking"):
        graphs.append((f"all-to-all 1,048,576, {exchange}", partial(all_to_all, exchange), 1 << 20))
        graphs.append((f"chain of 100,000, {exchange}", partial(chain, exchange), 100_000))

    within_budget = True
    print(f"{'graph':33}{'command':38}{'wall s':>7}{'CPU s':>7}{'MiB':>6}{'growth':>8}")
    with tempfile.TemporaryDirectory() as folder:
        full, quarter = Path(folder, "full.jg"), Path(folder, "quarter.jg")
        for name, lines, size in graphs:
            for path, scaled in ((full, size), (quarter, size // 4)):
                with path.open("w") as file:
                    file.writelines(lines(scaled))
            for command in COMMANDS:
                cost, smaller = measure(binary, command, full), measure(binary, command, quarter)
                figures = f"{cost.seconds:7.2f}{cost.cpu_seconds:7.2f}{cost.mib:6.0f}"
                print(f"{name:33}{' '.join(command):38}{figures}{cost.seconds / smaller.seconds:8.1f}")
                within_budget &= cost.seconds < MOST_SECONDS and cost.mib < MOST_MIB
    return int(not within_budget)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
