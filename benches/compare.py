#!/usr/bin/env python3
"""Builds jobgraph's workloads and their peers, and compares medians of interleaved runs.

usage: benches/compare.py [RUNS] [THREADS]
"""

import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = ["timely", "rayon", "renoir", "single"]
TEXT_BYTES = 256_000_000


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float
    output: str


def build(*arguments: str) -> dict[str, str]:
    """Runs a release build, and returns its executables by target name."""
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics", *arguments]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    messages = map(json.loads, done.stdout.splitlines())
    return {message["target"]["name"]: message["executable"] for message in messages if message.get("executable")}


def run(command: list[str]) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} failed")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024, output)


def compare(title: str, commands: dict[str, list[str]], rounds: int, baseline: str) -> dict[str, str]:
    """Prints a table of the commands, and returns what each printed."""
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            runs[name].append(run(command))
    seconds = {name: statistics.median(run.seconds for run in runs[name]) for name in runs}
    print(f"\n{title:<24} {'seconds':>8} {'peak MiB':>9}  speed beside {baseline}: median and range of the pairs")
    for name in runs:
        peak = max(run.peak_mib for run in runs[name])
        speeds = [peer.seconds / own.seconds for own, peer in zip(runs[name], runs[baseline], strict=True)]
        speed = f"{statistics.median(speeds):.2f} ({min(speeds):.2f} to {max(speeds):.2f})"
        print(f"{name:<24} {seconds[name]:8.2f} {peak:9.0f}  {speed}", flush=True)
    return {name: runs[name][-1].output for name in runs}


def main(rounds: int = 15, threads: int = 2) -> None:
    ours = build("--package", "jobgraph", "--bench", "workloads", "--example", "word_count")
    peers = build("--manifest-path", "benches/peers/Cargo.toml")
    text = Path(peers["make-text"]).with_name("text.txt")
    if not text.exists() or text.stat().st_size != TEXT_BYTES:
        subprocess.run([peers["make-text"], str(TEXT_BYTES), text], check=True)

    engines = {"jobgraph": ours["workloads"]} | {name: peers[name] for name in PEERS}
    for workload, argument in [("wordcount", str(text)), ("shuffle", "100000000"), ("join", "20000000")]:
        commands = {name: [binary, workload, str(threads), argument] for name, binary in engines.items()}
        outputs = compare(workload, commands, rounds, "timely")
        if len(set(outputs.values())) > 1:
            sys.exit(f"the engines disagree: {outputs}")

    example = {
        "example": [ours["word_count"], str(text)],
        "rayon": [peers["rayon"], "wordcount", str(threads), str(text)],
    }
    compare("examples/word_count.rs", example, rounds, "rayon")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
