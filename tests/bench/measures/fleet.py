"""What a worker pays for one turn of a session that it does not hold: the steps of the Temporal activity."""

import os
from pathlib import Path

from children import REAL_CLI, Sidecar, check, clock
from measuring import alone, median_of

EARLIER_TURNS = 10
AWAKE = 8


def children_cpu(child):
    """CPU seconds of the sidecar and of the guards and CLIs that have ended."""
    times = child.process.cpu_times()
    return child.cpu() + times.children_user + times.children_system


def proportional_mib(processes):
    """Each shared page counts once in the sum."""
    return sum(process.memory_full_info().pss for process in processes) / 2**20


@alone
def worker(command, env):
    file = os.path.join(env["HOME"], "session.tar")
    with Sidecar(command, env, REAL_CLI) as child:
        child.open()
        for _ in range(EARLIER_TURNS):
            child.submit("hi")
            child.finish()
        child.call("session.close")
        size = child.call("session.export", session_id=child.session, path=file)["bytes"]

        def timed(op, **params):
            start = clock()
            child.call(op, **params)
            return (clock() - start) * 1e3

        def moved_turn():
            cpu, session = children_cpu(child), {"session_id": child.session}
            arriving = timed("session.delete", **session) + timed("session.import", path=file, cwd=child.cwd)
            resuming = timed("session.resume", **session)
            child.submit("hi")
            child.finish()
            check(child.outcome["status"] == "completed", "the turn failed")
            child.call("session.close")
            leaving = timed("session.export", **session, path=f"{file}.next")
            return arriving + leaving, resuming, (children_cpu(child) - cpu) * 1e3

        moving, resuming, cpu = median_of(7, moved_turn)
        check(Path(f"{file}.next").stat().st_size > size, "the export lacks the new turn")
        for _ in range(AWAKE):
            child.start()
            child.submit("hi")
            child.finish()
        own, clis = child.split()
        yield "Export of a session of 10 short turns: KiB", size / 1024, None
        yield "Moving it (export, delete and import): ms", moving, None
        yield "Resuming it: ms", resuming, None
        yield "One moved turn: CPU ms of the sidecar and the CLI", cpu, None
        yield "Each of 8 awake sessions: CLI's proportional memory, MiB", proportional_mib(clis) / AWAKE, None
        yield "The same: the sidecar's, MiB", proportional_mib(own) / AWAKE, None
