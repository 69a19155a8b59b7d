"""How long a command's line takes to reach the host as `shell.output`, on the real CLI."""

import json
import statistics
import time
from collections.abc import Iterator

from children import REAL_CLI, Sidecar, check
from measuring import alone

LINES = 90
# The gap is no divisor of the sidecar's, so the lines fall all over the time between two polls.
COMMAND = f"for line in $(seq {LINES}); do date +%s.%N; sleep 0.067; done; sleep 1"


def delays_ms(child: Sidecar, in_background: bool) -> list[float]:
    call = {"tool": "Bash", "input": {"command": COMMAND, "run_in_background": in_background}}
    child.start(live_output=True, allowed_tools=["Bash"])
    child.submit(f"go @@{json.dumps([call])}@@")
    delays: list[float] = []
    while len(delays) < LINES:
        frame = child.next()
        if frame.get("op") == "shell.output":
            delays += [(time.time() - float(line)) * 1e3 for line in frame["params"]["text"].split()]
        check(in_background or frame.get("op") != "tool.completed", "the command ended before its output came")
    return delays


@alone
def live_output(command: list[str], env: dict[str, str]) -> Iterator[tuple[str, float, float | None]]:
    for kind in ("foreground", "background"):
        with Sidecar([*command, "--offline"], env, REAL_CLI) as child:
            child.hello()
            delays = delays_ms(child, kind == "background")
        yield f"A {kind} command's line -> shell.output, median ms", statistics.median(delays), None
        yield "The same, slowest ms", max(delays), 250
