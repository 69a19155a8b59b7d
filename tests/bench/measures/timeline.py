"""Reading and following timelines."""

import json
import time

import flood_cli
import transcripts
from children import FLOOD, Sidecar, check, clock
from measuring import DELTAS, alone, compared, timed_call

FOLLOWED, IDLE_SECONDS, WRITES = 100, 10, 40


def has_timeline(command):
    """The sidecars on the SDKs have none, so they do the nearest thing: history, and plain deltas."""
    return len(command) == 1


@compared(rounds=5, targets={"timeline 50 of 100 MB, ms": ("TypeScript", 0.01)})
def timeline_page(env):
    cwd = env["HOME"] + "/work"
    session = transcripts.long_session(env["HOME"], cwd, 100 * 10**6)

    def sample(command):
        if not command:
            return {}
        op, member = ("timeline.read", "items") if has_timeline(command) else ("session.history", "messages")
        result, rows = timed_call("timeline 50 of 100 MB", command, env, op, session_id=session, cwd=cwd, limit=50)
        check(len(result[member]) == 50 and transcripts.NEWEST in json.dumps(result), "not the newest 50")
        return rows

    return sample


@compared(rounds=5, targets={"item flood, own CPU us/delta": ("TypeScript", 0.3)})
def timeline_flood(env):
    def sample(command):
        if not command:
            return {}
        with Sidecar(command, env, FLOOD) as child:
            child.open()
            if has_timeline(command):
                child.call("timeline.read", follow=True, only=True)
            cpu = child.cpu()
            child.submit(f"flood {DELTAS}")
            chunks = child.swallow(b'"turn.completed"')
            spent = child.cpu() - cpu
            child.feed(b"".join(chunks))
            op, texts = "item.delta" if has_timeline(command) else "message.delta", []
            while (frame := child.next()).get("op") != "turn.completed":
                texts += [frame["params"]["text"]] if frame.get("op") == op else []
            check("".join(texts) == flood_cli.flood_text(DELTAS), "text lost or changed")
            return {"item flood, own CPU us/delta": spent / DELTAS * 1e6}

    return sample


@alone
def timeline_idle(command, env):
    sessions = transcripts.many_sessions(env["HOME"], FOLLOWED)
    with Sidecar(command, env, FLOOD) as child:
        child.hello()
        for session in sessions:
            check(child.call("timeline.read", session_id=session, follow=True)["items"], "a timeline is empty")
        time.sleep(3)
        cpu = child.cpu()
        time.sleep(IDLE_SECONDS)
        yield f"{FOLLOWED} followed idle sessions: own CPU, % of a core", (child.cpu() - cpu) / IDLE_SECONDS * 100, 1
        child.call("sidecar.read")
        check(not child.early, "an idle timeline has changed")


@alone
def timeline_follow(command, env):
    transcript = transcripts.Transcript(env["HOME"] + "/work", "followed")
    while transcript.size < 10**7:
        transcript.turn("Please fix a failing test")
    path = transcripts.path(env["HOME"], transcript.cwd, transcript.id)
    path.write_bytes(b"".join(transcript.lines))
    with Sidecar(command, env, FLOOD) as child, path.open("ab", buffering=0) as file:
        child.hello()
        child.call("timeline.read", session_id=transcript.id, follow=True)
        waits = []
        for number in range(WRITES):
            # The sidecar looks at intervals, so the writes are spread over one.
            time.sleep(0.005 * number)
            transcript.lines.clear()
            transcript.turn("Go on", f"reply {number}")
            file.write(b"".join(transcript.lines))
            written = clock()
            while child.event("item.updated")["item"]["text"] != f"reply {number}":
                pass
            waits.append(clock() - written)
        yield "Another process's write to its item, in 10 MB, slowest: ms", max(waits) * 1e3, 250
