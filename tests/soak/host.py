"""A host that keeps count of every turn, and fails on one that ends twice or comes from nowhere."""

import asyncio
import itertools
import json
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable
from typing import Any, TypeVar

from conversation import Conversation
from screen import Screen

Json = dict[str, Any]
T = TypeVar("T")

PATIENCE_SECONDS = 300
DENIAL = "denied by the soak"


class SoakError(Exception):
    """A promise of the protocol is broken."""


def require(holds: bool, broken: str) -> None:
    if not holds:
        raise SoakError(broken)


async def in_time(what: str, awaitable: Awaitable[T]) -> T:
    try:
        return await asyncio.wait_for(awaitable, PATIENCE_SECONDS)
    except asyncio.TimeoutError:
        raise SoakError(f"gave up waiting for {what}") from None


class Host:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self.stdin, self.stdout = process.stdin, process.stdout
        self.ids = itertools.count(1)
        self.responses: dict[int, asyncio.Future[Json]] = {}
        self.ends: dict[str, asyncio.Future[Json]] = {}
        self.background_turns: set[str] = set()
        self.states: dict[str, Json] = {}
        self.state_changed = asyncio.Condition()
        self.counts: Counter[str] = Counter()
        self.reported_usd: dict[str, float] = {}
        self.conversations: defaultdict[str, Conversation] = defaultdict(Conversation)
        self.screens: dict[str, Screen] = {}
        self.recent: dict[str, deque[str]] = {}

    def write(self, frame: Json) -> None:
        self.remember(">", frame)
        self.stdin.write(json.dumps(frame).encode() + b"\n")

    def remember(self, direction: str, frame: Json) -> None:
        session = frame.get("params", {}).get("session_id", "")
        self.recent.setdefault(session, deque(maxlen=80)).append(f"{direction} {json.dumps(frame):.700}")

    async def call(self, op: str, **params: object) -> Json:
        request = next(self.ids)
        self.responses[request] = future = asyncio.get_running_loop().create_future()
        self.write({"kind": "request", "id": request, "op": op, "params": params})
        response = await in_time(f"the response to {op}", future)
        require("result" in response, f"{op} was refused: {response}")
        result: Json = response["result"]
        return result

    async def end_of(self, turn: str) -> Json:
        return await in_time(f"the end of turn {turn}", self.ends[turn])

    async def work_done(self, session: str) -> None:
        def is_done() -> bool:
            state = self.states[session]
            return state["status"] in ("idle", "asleep") and not state["tasks"]

        async with self.state_changed:
            await in_time("the end of all tasks", self.state_changed.wait_for(is_done))

    def unended_turns(self) -> list[str]:
        return [turn for turn, end in self.ends.items() if not end.done()]

    async def listen(self) -> None:
        while line := await self.stdout.readline():
            frame = json.loads(line)
            self.remember("<", frame)
            if frame["kind"] == "response":
                self.take_response(frame)
            elif frame["kind"] == "request":
                self.decide(frame)
            else:
                await self.take_event(frame["op"], frame["params"])

    def take_response(self, frame: Json) -> None:
        require(frame["id"] in self.responses, f"a response to no open request: {frame}")
        if list(frame.get("result", {})) == ["turn_id"]:
            self.expect_end(frame["result"]["turn_id"])
        if "items" in (page := frame.get("result", {})):
            difference = self.screens.setdefault(page["session_id"], Screen(page)).difference(page)
            require(not difference, f"a late page is not what was followed: {difference}")
        self.responses.pop(frame["id"]).set_result(frame)

    def expect_end(self, turn: str) -> None:
        require(turn not in self.ends, f"turn {turn} begins twice")
        self.ends[turn] = asyncio.get_running_loop().create_future()

    def decide(self, request: Json) -> None:
        denies = "deny" in request["params"]["input"]["command"]
        self.counts["denials" if denies else "approvals"] += 1
        result = {"behavior": "deny", "message": DENIAL} if denies else {"behavior": "allow"}
        self.write({"kind": "response", "id": request["id"], "result": result})

    async def take_event(self, op: str, params: Json) -> None:
        session, turn = params["session_id"], params.get("turn_id", "")
        self.conversations[session].take_event(op, params)
        if session in self.screens:
            self.screens[session].take_event(op, params)
        if op in ("session.ready", "session.updated"):
            self.states[session] = params
            async with self.state_changed:
                self.state_changed.notify_all()
        elif op == "turn.started" and params["origin"] != "host":
            self.expect_end(turn)
            self.background_turns.add(turn)
        elif op == "turn.completed":
            require(turn in self.ends and not self.ends[turn].done(), f"the end of no open turn: {params}")
            is_background = turn in self.background_turns
            require(not is_background or "answer-" not in params["text"], f"a task's turn took an answer: {params}")
            self.counts["background turns" if is_background else f"inputs {params['status']}"] += 1
            self.reported_usd[session] = self.reported_usd.get(session, 0.0) + params["cost_usd"]
            self.ends[turn].set_result(params)
        elif op == "notice" and "did not stop" in params["message"]:
            self.counts["CLIs killed at an interrupt's deadline"] += 1
