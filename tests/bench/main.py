"""Measures the sidecar beside sidecars on the two official SDKs, and beside the floor: the same work with no sidecar.

Every sample is a fresh process, the order rotates each round, and cells are medians. "Own" is a sidecar with its
helper processes, without the CLI and what that starts. A wrong answer shows as FAIL, never as a time. Linux only.
"""

import argparse
import collections
import contextlib
import os
import statistics
import sys
import tempfile
from pathlib import Path

import model
from children import Failed
from measures import MEASURES
from scale import SCALE

PEERS = Path(__file__).resolve().parent / "peers"
# row: (what ours is compared with, the highest ratio)
TARGETS = {
    "spawn -> hello, ms": ("TypeScript", 0.1),
    "idle, one session, own RSS MiB": ("TypeScript", 0.1),
    "spawn -> first delta, ms": ("floor", 1.15),
    "flood, own CPU us/delta": ("TypeScript", 0.15),
    "permission, p50 us": ("floor", 2),
    "20 MB line, own peak RSS MiB": ("TypeScript", 0.5),
    "history 50 of 100 MB, ms": ("TypeScript", 0.01),
    "same, compacted every 8 MB, ms": ("TypeScript", 0.1),
    "list 50 of 2000, ms": ("TypeScript", 0.125),
    "list 2000 of 2000, ms": ("TypeScript", 0.2),
}
FAULTS = (Failed, OSError, ValueError, KeyError)


@contextlib.contextmanager
def environment(url):
    with tempfile.TemporaryDirectory(prefix="b", ignore_cleanup_errors=True) as home:
        yield {**model.sealed_env(url, home, os.environ["PATH"]), "NODE_PATH": os.environ["NODE_PATH"]}


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def compare(name, commands, env, problems):
    measure, rounds, warm_ups = MEASURES[name]
    sample, rows, failed, order = measure(env), collections.defaultdict(dict), set(), collections.deque(commands)
    for index in range(-warm_ups, rounds):
        order.rotate()
        for who in order:
            try:
                for row, value in sample(commands[who]).items() if who not in failed else ():
                    rows[row].setdefault(who, []).extend([value] * (index >= 0))
            except FAULTS as fault:
                failed.add(who)
                problems.append(f"{name}, {who}: {fault!r}")
    for row, samples in rows.items():
        medians = {who: statistics.median(values) for who, values in samples.items() if who not in failed}
        cells = [number(medians[who]) if who in medians else "FAIL" * (who in failed) for who in commands]
        other, limit = TARGETS.get(row, (None, None))
        verdict = ["", ""]
        if other in medians and "ours" in medians:
            ratio = medians["ours"] / medians[other]
            verdict = [f"{ratio:.3g} of {other}", str(limit)]
            problems.extend([f"{row}: {ratio:.3g} is over {limit}"] * (ratio > limit))
        print("|", " | ".join([row, *cells, *verdict]), "|", flush=True)


def measure_scale(name, command, env, problems):
    try:
        for what, value, limit in SCALE[name](command, env):
            print(f"| {what} | {number(value)} | {'' if limit is None else limit} |", flush=True)
            problems.extend([f"{what}: {number(value)} is over {limit}"] * (limit is not None and value > limit))
    except FAULTS as fault:
        print(f"| {name} | FAIL | |", flush=True)
        problems.append(f"{name}: {fault!r}")


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--sidecar", type=Path, required=True, help="the binary; default: a fresh release build")
    parser.add_argument("--only", nargs="+", choices=[*MEASURES, *SCALE], metavar="NAME", help="of %(choices)s")
    parser.add_argument("--skip-python", action="store_true", help="leave out the slowest peer")
    args = parser.parse_args()
    commands = {
        "ours": [str(args.sidecar.resolve())],
        "Python": [sys.executable, str(PEERS / "sdk_sidecar.py")],
        "TypeScript": ["node", str(PEERS / "sdk_sidecar.mjs")],
        "floor": None,
    }
    if args.skip_python:
        del commands["Python"]
    url, problems = model.serve(), []
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.2f}\n")
    print(f"| Measure | {' | '.join(commands)} | Ratio | At most |\n|---|{'--:|' * (len(commands) + 2)}")
    for name in (name for name in MEASURES if name in (args.only or MEASURES)):
        with environment(url) as env:
            compare(name, commands, env, problems)
    print("\n| Measure | Ours | At most |\n|---|--:|--:|")
    for name in (name for name in SCALE if name in (args.only or SCALE)):
        with environment(url) as env:
            measure_scale(name, commands["ours"], env, problems)
    print("", *problems, sep="\n")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
