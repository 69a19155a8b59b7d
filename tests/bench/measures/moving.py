"""Exporting and importing a session of 1 GB, beside `tar` on the same files."""

import os
import shutil
import subprocess
from pathlib import Path

import transcripts
from children import FLOOD, Sidecar, check, clock
from measuring import alone, median_of


def seconds(*argv: str | Path) -> float:
    start = clock()
    subprocess.run(argv, check=True)
    return clock() - start


@alone
def moving(command, env, size=10**9):
    home = Path(env["HOME"])
    session = transcripts.long_session(home, str(home / "work"), size)
    folder = transcripts.path(home, str(home / "work"), session).parent
    file, target = home / "session.tar", home / "target"

    def timed(env: dict[str, str], op: str, **params: str) -> tuple[float, float]:
        with Sidecar(command, env, FLOOD) as child:
            child.hello()
            os.sync()
            start = clock()
            child.call(op, path=str(file), **params)
            took, memory = clock() - start, child.memory("VmHWM")
            page = child.call("session.history", session_id=session, limit=1)
            check(page["messages"][0]["text"] == transcripts.NEWEST, "the newest message is missing")
            return took, memory

    def sample() -> tuple[float, ...]:
        target.mkdir()
        os.sync()
        packing = seconds("tar", "-cf", file, "-C", folder, ".")
        os.sync()
        unpacking = seconds("tar", "-xf", file, "-C", target)
        file.unlink()
        shutil.rmtree(target)
        exported = timed(env, "session.export", session_id=session)
        imported = timed({**env, "HOME": str(target), "CLAUDE_CONFIG_DIR": str(target / ".claude")}, "session.import")
        file.unlink()
        shutil.rmtree(target)
        return packing, *exported, unpacking, *imported

    packing, exporting, export_memory, unpacking, importing, import_memory = median_of(3, sample)
    yield "Export of 1 GB, s", exporting, None
    yield "The same, as a multiple of `tar -c`", exporting / packing, 2
    yield "The same: own peak memory, MiB", export_memory, 32
    yield "Import of 1 GB, s", importing, None
    yield "The same, as a multiple of `tar -x`", importing / unpacking, 2
    yield "The same: own peak memory, MiB", import_memory, 32


@alone
def forking(command, env, size=10**8):
    home = Path(env["HOME"])
    (home / "work").mkdir(exist_ok=True)
    session = transcripts.long_session(home, str(home / "work"), size)
    source, copy = transcripts.path(home, str(home / "work"), session), home / "copy"

    def sample() -> tuple[float, ...]:
        os.sync()
        copying = seconds("cp", source, copy)
        copy.unlink()
        with Sidecar(command, env, FLOOD) as child:
            child.hello()
            os.sync()
            start = clock()
            fork = child.call("session.resume", session_id=session, fork=True, asleep=True)["session_id"]
            took = clock() - start
            page = child.call("session.history", session_id=fork, limit=1)
            check(page["messages"][0]["text"] == transcripts.NEWEST, "the newest message is missing")
        source.with_stem(fork).unlink()
        return copying, took

    copying, took = median_of(7, sample)
    yield "Fork of 100 MB, ms", took * 1e3, None
    yield "The same, as a multiple of `cp`", took / copying, 2
