"""The measures that run on every sidecar.

Each takes the environment, prepares it, and returns sample(command) -> {row: value}. No command means the floor.
"""

import json
import time

import flood_cli
from children import FLOOD, REAL_CLI, Child, Sidecar, check, clock, connect

import transcripts

DELTAS, ASKS, BIG_MB, SESSIONS = 200_000, 2000, 20, 2000


def hello(env):
    def sample(command):
        if not command:
            with Child([REAL_CLI, "--version"], env) as child:
                child.chunk()
                return {"spawn -> hello, ms": child.age_ms()}
        with Sidecar(command, env, REAL_CLI) as child:
            child.hello()
            return {"spawn -> hello, ms": child.age_ms(), "spawn -> hello, own CPU ms": child.cpu() * 1e3}

    return sample


def first_delta(env):
    def sample(command):
        with connect(command, env, REAL_CLI) as child:
            child.open()
            child.submit("hi")
            if command:
                child.event("message.delta")
            else:
                while child.until(type="stream_event")["event"]["type"] != "content_block_delta":
                    pass
            rows = {
                "spawn -> first delta, ms": child.age_ms(),
                "spawn -> first delta, own CPU ms": child.cpu() * 1e3,
                "spawn -> first delta, CLI CPU ms": child.cpu(1) * 1e3,
            }
            child.finish()
            check(not command or child.outcome["status"] == "completed", "the turn failed")
            return rows

    return sample


def idle(env):
    def sample(command):
        with connect(command, env, REAL_CLI) as child:
            child.open()
            time.sleep(1)
            return {
                "idle, one session, own RSS MiB": child.memory(),
                "idle, one session, CLI RSS MiB": child.memory(side=1),
            }

    return sample


def flood(env):
    def sample(command):
        with connect(command, env, FLOOD, through_cat=True) as child:
            child.open()
            cpu, host, start = child.cpu(), time.thread_time(), clock()
            child.submit(f"flood {DELTAS}")
            chunks = child.swallow(b'"turn.completed"' if command else b'"state":"completed"')
            took = clock() - start
            rows = {
                "flood, deltas/s": DELTAS / took,
                "flood, host busy %": (time.thread_time() - host) / took * 100,
                "flood, own CPU us/delta": (child.cpu() - cpu) / DELTAS * 1e6,
                "flood, own peak RSS MiB": child.memory("VmHWM"),
            }
            child.feed(b"".join(chunks))
            check(not command or child.finish() == flood_cli.flood_text(DELTAS), "text lost or changed")
            return rows

    return sample


def permission(env):
    def sample(command):
        with connect(command, env, FLOOD) as child:
            child.open()
            cpu = child.cpu()
            child.submit(f"ask {ASKS}")
            timings = json.loads(child.finish())
            check(timings["allowed"] == ASKS, "not all allowed")
            return {
                "permission, p50 us": timings["p50_us"],
                "permission, p99 us": timings["p99_us"],
                "permission, own CPU us/ask": (child.cpu() - cpu) / ASKS * 1e6,
            }

    return sample


def big(env):
    def sample(command):
        if not command:
            return {}
        with Sidecar(command, env, FLOOD) as child:
            child.open()
            before, cpu, start = child.memory(), child.cpu(), clock()
            child.submit(f"big {BIG_MB}")
            check(child.finish() == "done", f"the turn was lost: {child.outcome.get('error')}")
            rows = cost(f"{BIG_MB} MB line", child, cpu, start)
            time.sleep(1)
            return {**rows, f"{BIG_MB} MB line, own RSS kept MiB": child.memory() - before}

    return sample


def cost(label, child, cpu, start):
    return {
        f"{label}, ms": (clock() - start) * 1e3,
        f"{label}, own CPU ms": (child.cpu() - cpu) * 1e3,
        f"{label}, own peak RSS MiB": child.memory("VmHWM"),
    }


def timed_call(label, command, env, op, **params):
    with Sidecar(command, env, FLOOD) as child:
        child.hello()
        cpu, start = child.cpu(), clock()
        return child.call(op, **params), cost(label, child, cpu, start)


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


def history_compacted(env):
    return history(env, "same, compacted every 8 MB", 8 * 10**6)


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


# name: (measure, rounds, warm-up rounds)
MEASURES = {
    "hello": (hello, 21, 1),
    "idle": (idle, 3, 0),
    "first_delta": (first_delta, 41, 1),
    "flood": (flood, 5, 0),
    "permission": (permission, 9, 0),
    "big": (big, 5, 0),
    "history": (history, 5, 0),
    "history_compacted": (history_compacted, 9, 0),
    "list": (listing, 5, 0),
}
