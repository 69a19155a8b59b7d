"""Restoring many sessions with no CLI, and waking one before its prompt comes."""

import time

import transcripts
from children import REAL_CLI, Sidecar, check, clock
from measuring import alone, median_of

TABS = 1000
TYPING_S = 1


def ordinary_start(command, env):
    with Sidecar(command, env, REAL_CLI) as child:
        child.hello()
        start = clock()
        child.start()
        return [clock() - start]


def restore(command, env, ids):
    with Sidecar(command, env, REAL_CLI) as child:
        child.hello()
        start, states = clock(), []
        for session in ids:
            child.post("session.resume", session_id=session, asleep=True)
        while len(states) < len(ids):
            frame = child.until(kind="response")
            check("result" in frame, frame.get("error"))
            states.append(frame["result"])
        elapsed = clock() - start
        check(sorted(state["session_id"] for state in states) == sorted(ids), "a session is missing")
        check({state["status"] for state in states} == {"asleep"} and not child.split()[1], "a CLI was started")
        return elapsed, child.memory()


@alone
def tabs(command, env):
    ids = transcripts.many_sessions(env["HOME"], TABS)
    (one_start,) = median_of(7, lambda: ordinary_start(command, env))
    elapsed, memory = median_of(5, lambda: restore(command, env, ids))
    yield "Restore 1,000 sessions asleep: ms", elapsed * 1e3, None
    yield "The same, in ordinary starts", elapsed / one_start, 5
    yield "The same: own RSS, MiB", memory, 16


def first_delta_ms(command, env, session, *, wake):
    with Sidecar(command, env, REAL_CLI) as child:
        child.hello()
        # A fork, so that every sample takes up the same conversation.
        child.session = child.call("session.resume", session_id=session, fork=True, asleep=True)["session_id"]
        if wake:
            child.post("session.wake")
        time.sleep(TYPING_S)
        start = clock()
        child.post("input.submit", text="hi")
        child.event("message.delta")
        elapsed = clock() - start
        child.finish()
        check(child.outcome["status"] == "completed", "the turn failed")
        return elapsed * 1e3


@alone
def wake(command, env):
    with Sidecar(command, env, REAL_CLI) as child:
        child.open()
        child.submit("hi")
        child.finish()
        child.call("session.close")

    def sample():
        return [first_delta_ms(command, env, child.session, wake=wake) for wake in (False, True)]

    asleep, woken = median_of(11, sample)
    yield "Submit to first delta, from sleep: ms", asleep, None
    yield "The same, 1 s after session.wake: ms", woken, None
    yield "The same, as a share of that from sleep", woken / asleep, 0.35
