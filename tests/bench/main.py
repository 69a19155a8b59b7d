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
from measuring import ALONE, COMPARED, load_measures

PEERS = Path(__file__).resolve().parent / "peers"
FAULTS = (Failed, OSError, ValueError, KeyError)


@contextlib.contextmanager
def environment(url):
    with tempfile.TemporaryDirectory(prefix="b", ignore_cleanup_errors=True) as home:
        yield {**model.sealed_env(url, home, os.environ["PATH"]), "NODE_PATH": os.environ["NODE_PATH"]}


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def compare(name, commands, env, problems):
    measure, rounds, warm_ups, targets = COMPARED[name]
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
    problems.extend(f"{name}: no row is named {row!r}" for row in targets if row not in rows)
    for row, samples in rows.items():
        medians = {who: statistics.median(values) for who, values in samples.items() if who not in failed}
        cells = [number(medians[who]) if who in medians else "FAIL" * (who in failed) for who in commands]
        other, limit = targets.get(row, (None, None))
        verdict = ["", ""]
        if other in medians and "ours" in medians:
            ratio = medians["ours"] / medians[other]
            verdict = [f"{ratio:.3g} of {other}", str(limit)]
            problems.extend([f"{row}: {ratio:.3g} is over {limit}"] * (ratio > limit))
        print("|", " | ".join([row, *cells, *verdict]), "|", flush=True)


def measure_alone(name, command, env, problems):
    try:
        for what, value, limit in ALONE[name](command, env):
            print(f"| {what} | {number(value)} | {'' if limit is None else limit} |", flush=True)
            problems.extend([f"{what}: {number(value)} is over {limit}"] * (limit is not None and value > limit))
    except FAULTS as fault:
        print(f"| {name} | FAIL | |", flush=True)
        problems.append(f"{name}: {fault!r}")


def main():
    load_measures()
    known = [*COMPARED, *ALONE]
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--sidecar", type=Path, required=True, help="the binary; default: a fresh release build")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(known)}")
    parser.add_argument("--skip-python", action="store_true", help="leave out the slowest peer")
    args = parser.parse_args()
    for name in set(args.names) - set(known):
        parser.error(f"no measure is named {name}; there are {', '.join(known)}")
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
    if names := [name for name in args.names or known if name in COMPARED]:
        print(f"| Measure | {' | '.join(commands)} | Ratio | At most |\n|---|{'--:|' * (len(commands) + 2)}")
    for name in names:
        with environment(url) as env:
            compare(name, commands, env, problems)
    if names := [name for name in args.names or known if name in ALONE]:
        print("\n| Measure | Ours | At most |\n|---|--:|--:|")
    for name in names:
        with environment(url) as env:
            measure_alone(name, commands["ours"], env, problems)
    print("", *problems, sep="\n")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
