"""Runs many sessions at once on the real CLI, and checks that no turn, process, descriptor or memory is lost."""

import argparse
import asyncio
import contextlib
import os
import signal
import statistics
import sys
import tempfile
import time
from pathlib import Path

import procfs
from host import Host, SoakError, in_time, require
from kills import Kills
from scenes import Actor

MAX_GROWTH_MIB = 1.0
LEFTOVER_SECONDS = 5


async def spawn(options: argparse.Namespace, folder: str) -> asyncio.subprocess.Process:
    own_folders = dict.fromkeys(["HOME", "CLAUDE_CONFIG_DIR", "TMPDIR", "XDG_RUNTIME_DIR"], folder)
    return await asyncio.create_subprocess_exec(
        *(options.sidecar.absolute(), "--offline", "--offline-dir", f"{folder}/offline"),
        *("--claude", options.cli.absolute()),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        cwd=folder,
        env={"PATH": os.environ["PATH"], **own_folders},
        limit=1 << 24,
    )


async def run_session(host: Host, name: str, turns: int, seed: int) -> None:
    session = (await host.call("session.start"))["session_id"]
    try:
        await Actor(host, session, name, seed).play(turns)
    except SoakError:
        print(*host.recent[session], sep="\n", file=sys.stderr)
        raise
    await host.call("session.close", session_id=session)


async def sample_memory(host: Host, pid: int, samples: list[tuple[int, float]]) -> None:
    while True:
        samples.append((len(host.ends), procfs.heap_mib(pid)))
        if len(samples) % 300 == 0:
            print(f"{len(host.ends)} turns, {samples[-1][1]:.1f} MiB", file=sys.stderr)
        await asyncio.sleep(0.1)


def check_memory(samples: list[tuple[int, float]]) -> None:
    turns = samples[-1][0] + 1
    quarters = [[mib for done, mib in samples if done * 4 // turns == quarter] for quarter in range(4)]
    require(all(quarters), "the run is too short to judge memory; raise --turns")
    medians = [statistics.median(quarter) for quarter in quarters]
    print("sidecar heap, median of each quarter:", *(f"{mib:.1f}" for mib in medians), "MiB")
    require(max(medians[2:]) - medians[1] <= MAX_GROWTH_MIB, "the sidecar's memory grows")


async def check_leftovers(pid: int, descriptors: int) -> None:
    processes = [other for other in procfs.descendants() if other != pid]
    # The scripted model needs a moment to see that its last connections closed.
    deadline = time.monotonic() + LEFTOVER_SECONDS
    while procfs.descriptors(pid) > descriptors and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    print(f"processes left: {len(processes)}; descriptors: {descriptors} before, {procfs.descriptors(pid)} after")
    require(not processes, f"these processes outlive their sessions: {processes}")
    require(procfs.descriptors(pid) <= descriptors, "descriptors leak")


async def exercise(host: Host, pid: int, options: argparse.Namespace) -> None:
    print("CLI", (await host.call("hello", protocol=1))["cli_version"])
    # What the sidecar opens once, at first use, is no leak.
    await run_session(host, "warm", 0, options.seed)
    descriptors, began = procfs.descriptors(pid), time.monotonic()
    samples: list[tuple[int, float]] = []
    sampler = asyncio.create_task(sample_memory(host, pid, samples))
    turns_each = -(-options.turns // options.sessions)
    await asyncio.gather(*(run_session(host, str(n), turns_each, options.seed) for n in range(options.sessions)))
    sampler.cancel()
    print(
        f"{len(host.ends)} turns in {options.sessions} sessions, seed {options.seed}, {time.monotonic() - began:.0f} s"
    )
    print(*(f"  {name}: {count}" for name, count in sorted(host.counts.items())), sep="\n")
    require(not host.unended_turns(), f"these turns never end: {host.unended_turns()}")
    await check_leftovers(pid, descriptors)
    check_memory(samples)
    host.stdin.close()


async def soak(options: argparse.Namespace, folder: str) -> None:
    try:
        if options.kills:
            await Kills(lambda: spawn(options, folder), Path(folder), options.seed).run(options.kills)
        sidecar = await spawn(options, folder)
        host = Host(sidecar)
        await asyncio.gather(host.listen(), exercise(host, sidecar.pid, options))
        require(await in_time("the exit", sidecar.wait()) == 0, f"the sidecar exits with {sidecar.returncode}")
    finally:
        for pid in procfs.descendants():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--sidecar", type=Path, required=True)
    parser.add_argument("--cli", type=Path, required=True)
    parser.add_argument("--turns", type=int, default=2000, help="at least this many in all (default: 2000)")
    parser.add_argument("--sessions", type=int, default=20, help="all open at once (default: 20)")
    parser.add_argument("--kills", type=int, default=40, help="of the sidecar, before the other faults (default: 40)")
    parser.add_argument("--seed", type=int, default=1, help="picks the actions, but can't fix their timing")
    options = parser.parse_args()
    if min(options.turns, options.sessions) < 1:
        parser.error("--turns and --sessions must be at least 1")
    procfs.adopt_orphans()
    # Not TMPDIR: the CLI's sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="soak-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        try:
            asyncio.run(soak(options, folder))
        except SoakError as broken:
            print(f"FAILED: {broken}", file=sys.stderr)
            return 1
    print("passed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
