"""Reading, listing and searching stored sessions."""

import json
import time

import transcripts
from children import FLOOD, Sidecar, check, clock
from measuring import alone, compared, median_of, timed_call

SESSIONS = 2000


@compared(rounds=5, targets={"history 50 of 100 MB, ms": ("TypeScript", 0.01)})
def history(env, label="history 50 of 100 MB", compact_every=None):
    cwd = env["HOME"] + "/work"
    session = transcripts.long_session(env["HOME"], cwd, 100 * 10**6, compact_every)

    def sample(command):
        if not command:
            return {}
        result, rows = timed_call(label, command, env, "session.history", session_id=session, cwd=cwd, limit=50)
        check(len(result["messages"]) == 50 and transcripts.NEWEST in json.dumps(result), "not the newest 50")
        return rows

    return sample


@compared(rounds=9, targets={"same, compacted every 8 MB, ms": ("TypeScript", 0.1)})
def history_compacted(env):
    return history(env, "same, compacted every 8 MB", 8 * 10**6)


@compared(
    rounds=5, targets={"list 50 of 2000, ms": ("TypeScript", 0.125), "list 2000 of 2000, ms": ("TypeScript", 0.2)}
)
def listing(env):
    ids = transcripts.many_sessions(env["HOME"], SESSIONS)

    def sample(command):
        rows = {}
        for limit in (50, SESSIONS) if command else ():
            result, more = timed_call(f"list {limit} of {SESSIONS}", command, env, "session.list", limit=limit)
            found = {s.get("session_id") or s.get("sessionId") for s in result["sessions"]}
            check(found == set(ids[:limit]), f"not the newest {limit}")
            rows.update(more)
        return rows

    return sample


@alone
def gigabyte(command, env):
    cwd = env["HOME"] + "/work"

    def page(session):
        with Sidecar(command, env, FLOOD) as child:
            child.hello()
            start = clock()
            result = child.call("session.history", session_id=session, cwd=cwd, limit=50)
            took = clock() - start
            check(len(result["messages"]) == 50 and transcripts.NEWEST in json.dumps(result), "not the newest 50")
            return took, child.memory("VmHWM")

    small = transcripts.long_session(env["HOME"], cwd, 10**7)
    large = transcripts.long_session(env["HOME"], cwd, 10**9)
    small_time, large_time, memory, *_ = median_of(11, lambda: (page(small)[0], *page(large)))
    yield "Newest page of 1 GB, as a multiple of the time at 10 MB", large_time / small_time, 1.5
    yield "The same: own peak memory, MiB", memory, 20
    with Sidecar(command, env, FLOOD) as child:
        child.hello()
        start = clock()
        check(child.call("session.list", query="parse(")["sessions"] == [], "tool output is not searched")
        yield "Search through 1 GB for text that is only in tool output, s", clock() - start, None
        check(len(child.call("session.list", query=transcripts.NEWEST.upper())["sessions"]) == 2, "a match was missed")
        yield "The same: own peak memory, MiB", child.memory("VmHWM"), 50
        search = child.post("session.list", query="parse(")
        time.sleep(0.05)
        start = clock()
        child.post("request.cancel", id=search)
        check(child.until(id=search).get("error", {}).get("code") == "cancelled", "the search was not cancelled")
        yield "The same: from cancel to its answer, ms", (clock() - start) * 1e3, None
        cpu = child.cpu()
        time.sleep(1)
        yield "The same: own CPU in the second after that, ms", (child.cpu() - cpu) * 1e3, None
