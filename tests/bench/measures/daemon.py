"""What a daemon costs: to attach to, for each approval, and with nobody attached."""

import contextlib
import json
import subprocess
import time
from pathlib import Path

from children import FLOOD, REAL_CLI, Sidecar, check
from measuring import alone, compared, median_of

NAME, ASKS, DELTAS_PER_TURN = "bench", 2000, 10_000


@contextlib.contextmanager
def daemon(command, env):
    """Gives the command of its hosts, and stops it afterwards."""
    try:
        yield [*command, "--daemon", NAME]
    finally:
        subprocess.run([*command, "daemon", "stop", NAME], env=env, check=True)


@compared(rounds=21, warm_ups=1, targets={"spawn -> attached, or an SDK's hello, ms": ("TypeScript", 0.05)})
def attach(env):
    def ours(command):
        with daemon(command, env) as host, Sidecar(host, env, REAL_CLI) as first:
            first.open()
            first.submit("hi")
            first.finish()
            with Sidecar(host, env, REAL_CLI) as second:
                second.hello()
                check(second.call("session.attach", session_id=first.session, after_seq=0)["complete"], "events lost")
                second.event("turn.completed")
                return second.age_ms()

    def sdk(command):
        with Sidecar(command, env, REAL_CLI) as child:
            child.hello()
            return child.age_ms()

    def sample(command):
        if not command:
            return {}
        is_ours = len(command) == 1
        return {"spawn -> attached, or an SDK's hello, ms": ours(command) if is_ours else sdk(command)}

    return sample


@alone
def daemon_permission(command, env):
    def round_trip(host):
        with Sidecar(host, env, FLOOD) as child:
            child.open()
            child.submit(f"ask {ASKS}")
            timings = json.loads(child.finish())
            check(timings["allowed"] == ASKS, "not all allowed")
            return timings["p50_us"]

    def both():
        with daemon(command, env) as host:
            return round_trip(command), round_trip(host)

    plain, through_daemon = median_of(9, both)
    yield "Permission round trip of a plain sidecar, median, us", plain, None
    yield "The same through a daemon, us", through_daemon, None
    yield "The same, against the plain sidecar's", through_daemon / plain, 2


@alone
def daemon_flood(command, env):
    def memory_after(turns):
        for _ in range(turns):
            child.submit(f"flood {DELTAS_PER_TURN}")
        while (state := child.call("sidecar.read")["sessions"][0])["status"] != "idle":
            time.sleep(0.2)
        check(not state["queued"] and not child.early, "a turn is left, or a detached host got an event")
        return int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0]) / 1024

    with daemon(command, env) as host, Sidecar(host, env, FLOOD) as child:
        pid = child.call("hello", protocol=1)["daemon"]["pid"]
        child.start()
        child.call("session.detach")
        early, late = memory_after(20), memory_after(180)
        check(child.call("session.attach", session_id=child.session)["seq"] > 200 * DELTAS_PER_TURN, "deltas were lost")
        yield "A daemon with nobody attached, after 200,000 deltas: anonymous MiB", early, None
        yield "The same: growth up to 2,000,000 deltas, MiB", late - early, 1
