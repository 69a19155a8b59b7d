"""How the cost grows with more output and more sessions."""

import collections
import json
import threading
import time
import uuid
from pathlib import Path

import flood_cli
from children import FLOOD, REAL_CLI, Sidecar, check
from measuring import DELTAS, alone, median_of

STREAMS, DELTAS_PER_STREAM, QUIET_ASKS = 100, 20_000, 300
REQUEST, TURN_END = b'{"kind":"request"', b'{"kind":"event","op":"turn.completed"'


def start_sessions(child, count):
    return [child.call("session.start", cwd=child.cwd)["session_id"] for _ in range(count)]


def one_turn(command, env, prompt, text):
    """Own CPU seconds and peak MiB of one turn on the stand-in."""
    with Sidecar(command, env, FLOOD) as child:
        child.open()
        cpu = child.cpu()
        child.submit(prompt)
        chunks = child.swallow(b'"turn.completed"')
        figures = child.cpu() - cpu, child.memory("VmHWM")
        child.feed(b"".join(chunks))
        check(child.finish() == text, "text lost or changed")
        return figures


def flood_turn(command, env, count):
    return one_turn(command, env, f"flood {count}", flood_cli.flood_text(count))


def many_turns(command, env, count):
    with Sidecar(command, env, FLOOD) as child:
        child.hello()
        cpu = child.cpu()
        for session in start_sessions(child, count):
            child.session = session
            child.submit("hi")
            check(child.finish() == "ok", "a wrong answer")
        return child.cpu() - cpu, child.memory("VmHWM")


@alone
def tenfold(command, env):
    for what, sample, size in [
        ("200,000 deltas", lambda count: flood_turn(command, env, count), DELTAS),
        ("a 20 MB line", lambda megabytes: one_turn(command, env, f"big {megabytes}", "done"), 20),
        ("10 sessions", lambda count: many_turns(command, env, count), 10),
    ]:
        small, large = (median_of(3, lambda size=size, sample=sample: sample(size)) for size in (size, size * 10))
        yield f"Ten times {what}: own CPU, as a multiple", large[0] / small[0], 12
        yield f"Ten times {what}: own peak memory, as a multiple", large[1] / small[1], 12


def allow_until_turns_end(child, turns):
    """Parses nothing but requests, so that the host is not what an approval waits for. Returns all lines."""
    blocks, rest = [], b"".join(line + b"\n" for line in child.lines) + b"".join(child.partial)
    while turns:
        data = rest + child.chunk()
        end = data.rfind(b"\n") + 1
        block, rest = data[:end], data[end:]
        if (start := block.find(REQUEST)) >= 0:
            request = json.loads(block[start : block.index(b"\n", start)])
            child.send({"kind": "response", "id": request["id"], "result": {"behavior": "allow"}})
        turns -= block.count(TURN_END)
        blocks.append(block)
    return (line for block in blocks for line in block.splitlines())


@alone
def streams(command, env):
    single = median_of(3, lambda: flood_turn(command, env, DELTAS))[0] / DELTAS
    with Sidecar(command, env, FLOOD) as child:
        child.hello()
        quiet, *loud = start_sessions(child, STREAMS + 1)
        cpu = child.cpu()
        for session in loud:
            child.post("input.submit", session_id=session, text=f"flood {DELTAS_PER_STREAM}")
        child.post("input.submit", session_id=quiet, text=f"ask {QUIET_ASKS}")
        lines = allow_until_turns_end(child, STREAMS + 1)
        together = (child.cpu() - cpu) / (STREAMS * DELTAS_PER_STREAM)
    texts, ended = collections.defaultdict(list), []
    for frame in map(json.loads, lines):
        if frame.get("op") == "message.delta":
            texts[frame["params"]["session_id"]].append(frame["params"]["text"])
        elif frame.get("op") == "turn.completed":
            ended.append(frame["params"]["session_id"])
    check(
        all("".join(texts[session]) == flood_cli.flood_text(DELTAS_PER_STREAM) for session in loud),
        "text lost or changed",
    )
    timings = json.loads("".join(texts[quiet]))
    check(timings["allowed"] == QUIET_ASKS, "not all allowed")
    check(ended.index(quiet) < STREAMS / 2, "the floods were over before the approvals")
    yield "100 sessions streaming: CPU per delta, as a multiple of one session's", together / single, 2
    yield "100 sessions streaming: a quiet session's approval at p99, ms", timings["p99_us"] / 1e3, 10


@alone
def thousand(command, env):
    with Sidecar([*command, "--max-awake", "8"], env, REAL_CLI) as child:
        child.hello()
        sessions = [str(uuid.uuid4()) for _ in range(1000)]

        def post_all():
            for session in sessions:
                child.post("session.start", session_id=session, cwd=child.cwd)
                child.post("input.submit", session_id=session, text="hi")

        threading.Thread(target=post_all).start()
        answered, asleep = collections.Counter(), set()
        while answered.total() < len(sessions) or len(asleep) < len(sessions) - 8:
            frame = child.read()
            check("error" not in frame, f"refused: {frame}")
            params = frame.get("params", {})
            if frame.get("op") == "turn.completed":
                check((params["status"], params["text"]) == ("completed", "ok"), f"a wrong answer: {params}")
                answered[params["session_id"]] += 1
            elif frame.get("op") == "session.updated" and params["status"] == "asleep":
                asleep.add(params["session_id"])
        yield "1,000 sessions on the real CLI, `--max-awake 8`: turns lost", len(set(sessions) - set(answered)), 0
        yield "The same: own memory once they sleep, MiB", child.memory(), 64


@alone
def paused(command, env, count=100):
    limit = {"status": "rejected", "representative-claim": "five_hour", "reset": int(time.time()) + 3600}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    rule = {"match": "work", "replies": [[{"status": 429}, {"headers": headers}]]}
    script = Path(env["HOME"], "script.json")
    script.write_text(json.dumps({"subscription": True, "rules": [rule]}))
    with Sidecar([*command, f"--offline={script}"], env, REAL_CLI) as child:
        child.hello()
        for _ in range(count):
            child.start(wait_for_quota=True)
            child.submit("work")
            while "paused_until" not in child.event("session.updated"):
                pass
        time.sleep(3)
        states = child.call("sidecar.read")["sessions"]
        check(sum("paused_until" in state for state in states) == count, "a session is not paused")
        yield f"{count} sessions that wait for a usage limit: CLIs that run", len(child.split()[1]), 0
        yield "The same: own RSS, MiB", child.memory(), None
