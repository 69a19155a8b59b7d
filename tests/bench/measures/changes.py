"""What `track_changes` adds to a call in a large repository, beside `git status`.

The stand-in times the sidecar's answers to the two hooks around each call, so the figures hold the capture and no CLI.
"""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from children import FLOOD, Sidecar, check, clock
from measuring import alone

FILES = int(os.environ.get("BENCH_FILES", "100000"))
CALLS = 15
UNTRACKED_BYTES = 100_000


def git(work: Path, env: dict[str, str], *words: str) -> float:
    start = clock()
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *identity, *words], cwd=work, env=env, check=True, stdout=subprocess.DEVNULL)
    return (clock() - start) * 1e3


def make_repository(work: Path, env: dict[str, str]) -> None:
    for number in range(FILES):
        folder = work / f"package{number // 1000}" / f"module{number // 20}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}.txt").write_text(f"file {number % 500}\n" * 40)
    (work / ".gitignore").write_text("*.log\nbuild/\n")
    # Git reads a file again each time if it is as young as the index.
    time.sleep(1.1)
    for words in (["init", "--initial-branch=main"], ["add", "-A"], ["commit", "-m", "all"]):
        git(work, env, *words)
    (work / "untracked").write_bytes(os.urandom(UNTRACKED_BYTES))


def heap_mib(child: Sidecar) -> float:
    """Without the guard, which ends with its CLI."""
    memory = child.process.memory_info()
    return (memory.rss - memory.shared) / 2**20


def first_delta_ms(child: Sidecar) -> float:
    start = clock()
    child.submit("hello")
    child.event("message.delta")
    took = (clock() - start) * 1e3
    child.finish()
    return took


def added_ms(child: Sidecar, verb: str, calls: int) -> float:
    child.submit(f"{verb} {calls}")
    took = json.loads(child.finish())
    check(len(child.outcome["changes"]) == calls, f"{verb}: the turn has the changes {child.outcome['changes']}")
    return statistics.median(took)


@alone
def changes(command: list[str], env: dict[str, str]) -> Iterator[tuple[str, float, float | None]]:
    work = Path(env["HOME"]) / "work"
    make_repository(work, env)
    with Sidecar(command, env, FLOOD) as plain:
        plain.open()
        untracked_delta = statistics.median(first_delta_ms(plain) for _ in range(CALLS))
    with Sidecar(command, env, FLOOD) as child:
        child.hello()
        child.start(track_changes=True)
        delta = statistics.median(first_delta_ms(child) for _ in range(CALLS))
        idle = heap_mib(child)
        first = added_ms(child, "shell", 1)
        status = statistics.median(git(work, env, "status", "--porcelain") for _ in range(CALLS))
        shell, edit = added_ms(child, "shell", CALLS), added_ms(child, "edit", CALLS)
        peak, store = child.memory("VmHWM"), Path(env["CLAUDE_CONFIG_DIR"]) / "claude-sidecar/sessions" / child.session
        stored = sum(file.stat().st_size for file in (store / "changes").rglob("*") if file.is_file())
        child.split()[1][0].kill()
        while child.event("session.updated")["status"] != "asleep":
            pass
        asleep = heap_mib(child)
    yield f"`git status` on {FILES:,} files, ms", status, None
    yield "Added to a shell command that writes, ms", shell, None
    yield "The same, as a multiple of `git status`", shell / status, 3
    yield "The same for a CLI's first command", first / status, None
    yield "Added to a file tool, ms", edit, 5
    yield "Added to the first delta, ms", delta - untracked_delta, None
    yield "The store, beyond the one untracked file, KB", (stored - UNTRACKED_BYTES) / 1e3, None
    yield "Own peak memory, MiB", peak, 64
    yield "Own memory kept once the session sleeps, MiB", asleep - idle, None
