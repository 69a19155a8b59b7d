"""What it costs to start, and to wait."""

import time

from children import REAL_CLI, Child, Sidecar, check, connect
from measuring import alone, compared


@compared(rounds=21, warm_ups=1, targets={"spawn -> hello, ms": ("TypeScript", 0.1)})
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


@compared(rounds=3, targets={"idle, one session, own anonymous MiB": ("TypeScript", 0.03)})
def idle(env):
    def sample(command):
        with connect(command, env, REAL_CLI) as child:
            child.open()
            time.sleep(1)
            return {
                "idle, one session, own anonymous MiB": child.memory("RssAnon"),
                "idle, one session, own RSS MiB": child.memory(),
                "idle, one session, CLI RSS MiB": child.memory(side=1),
            }

    return sample


@compared(rounds=41, warm_ups=1, targets={"spawn -> first delta, ms": ("floor", 1.15)})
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


@alone
def idle_cpu(command, env):
    with Sidecar(command, env, REAL_CLI) as child:
        child.open()
        child.submit("hi")
        child.finish()
        # The timeline lets go of the turn's items within 10 s.
        time.sleep(11)
        cpu = child.cpu()
        time.sleep(10)
        yield "Idle for 10 s with one session: own CPU, us", (child.cpu() - cpu) * 1e6, 0
