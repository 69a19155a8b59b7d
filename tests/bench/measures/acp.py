"""`claude-sidecar acp` beside the npm adapter. scripts/bench installs that, and a Node.js that can run it."""

import collections
import os
import statistics
import time
from collections.abc import Iterator
from typing import Any

from children import REAL_CLI, Child, check
from measuring import alone

ROUNDS = 11
TARGETS = {"spawn -> initialize, ms": 0.02, "spawn -> first chunk, ms": 0.3, "own RSS after one prompt, MiB": 0.1}


class Agent(Child):
    def post(self, method: str, **params: Any) -> None:
        self.ids += 1
        self.send({"jsonrpc": "2.0", "id": self.ids, "method": method, "params": params})

    def result(self) -> dict[str, Any]:
        frame = self.until(id=self.ids)
        check("result" in frame, f"refused: {frame}")
        return frame["result"]

    def first_chunk(self) -> str:
        while (update := self.read().get("params", {}).get("update", {})).get("sessionUpdate") != "agent_message_chunk":
            pass
        return update["content"]["text"]


def sample(command: list[str], env: dict[str, str]) -> list[float]:
    with Agent(command, {**env, "CLAUDE_CODE_EXECUTABLE": REAL_CLI}) as agent:
        agent.post("initialize", protocolVersion=1, clientCapabilities={})
        check(agent.result()["protocolVersion"] == 1, "another version")
        initialized = agent.age_ms()
        agent.post("session/new", cwd=agent.cwd, mcpServers=[])
        agent.post("session/prompt", sessionId=agent.result()["sessionId"], prompt=[{"type": "text", "text": "hi"}])
        text, answered = agent.first_chunk(), agent.age_ms()
        check(text == "ok", f"the first chunk is {text!r}")
        check(agent.result()["stopReason"] == "end_turn", "the prompt failed")
        time.sleep(1)
        return [initialized, answered, agent.memory()]


@alone
def acp(command: list[str], env: dict[str, str]) -> Iterator[tuple[str, float, float | None]]:
    commands = {"ours": [*command, "acp"], "adapter": [os.environ["BENCH_ACP_NODE"], os.environ["BENCH_ACP_ADAPTER"]]}
    order, samples = collections.deque(commands), collections.defaultdict(list)
    for _ in range(1 + ROUNDS):
        order.rotate()
        for who in order:
            samples[who].append(sample(commands[who], env))
    for column, (row, limit) in enumerate(TARGETS.items()):
        # The first round warms the caches.
        ours, adapter = (statistics.median(values[column] for values in samples[who][1:]) for who in commands)
        yield f"ACP, {row}", ours, None
        yield "The same, npm adapter", adapter, None
        yield f"ACP, {row}: ours against the adapter", ours / adapter, limit
