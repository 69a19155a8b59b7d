"""What it costs to pass on deltas, approvals and a long line."""

import json
import time

import flood_cli
from children import FLOOD, Sidecar, check, clock, connect
from measuring import DELTAS, alone, compared, cost

ASKS, BIG_MB = 2000, 20


@compared(rounds=5, targets={"flood, own CPU us/delta": ("TypeScript", 0.3)})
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


@compared(rounds=9, targets={"permission, p50 us": ("floor", 2)})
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


@compared(rounds=5, targets={"20 MB line, own peak RSS MiB": ("TypeScript", 0.5)})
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


@alone
def stall(command, env):
    with Sidecar(command, env, FLOOD) as child:
        child.open()
        child.submit(f"flood {DELTAS}")
        time.sleep(1)
        early = child.memory()
        time.sleep(29)
        growth = child.memory() - early
        check(child.finish() == flood_cli.flood_text(DELTAS), "text lost or changed")
        yield "The host does not read for 30 s in a flood: own memory growth, MiB", growth, 0.1
