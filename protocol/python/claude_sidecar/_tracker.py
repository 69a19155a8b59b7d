"""Follows one session's events, and hands them to whatever waits for them."""

import asyncio
import copy
import weakref
from typing import Any, cast

from . import wire
from ._connection import Caller, ignore
from ._errors import RequestError
from ._handlers import Handlers
from ._link import Frame
from ._outcome import Outcomes
from ._streams import EventStream
from ._turn import Turn

METERS = ("cost_usd", "total_cost_usd", "context_tokens", "max_context_tokens", "cost_guessed", "max_context_guessed")
"""The members of the state that move with `usage.updated`, which no `session.updated` follows."""


class Work:
    """All that one prompt sets off."""

    def __init__(self) -> None:
        self._outcome: asyncio.Queue[wire.TurnCompleted | Exception] = asyncio.Queue()

    def finish(self, outcome: wire.TurnCompleted | Exception) -> None:
        self._outcome.put_nowait(outcome)

    async def completion(self) -> wire.TurnCompleted:
        if isinstance(outcome := await self._outcome.get(), Exception):
            raise copy.copy(outcome)
        return outcome


class Tracker:
    """What all the `Session` objects of one session share."""

    def __init__(self, caller: Caller, state: wire.State, handlers: Handlers, outcomes: Outcomes) -> None:
        self.id = state["session_id"]
        self.caller = caller
        self.handlers = handlers
        self.outcomes = outcomes
        self.place: dict[str, Any] = {}
        """The `profile` or `config_dir` with which it was opened."""
        self.closed = False
        self.failure: Exception | None = None
        self.current: Turn[Any] | None = None
        """The turn that runs, or else the last one that ran."""
        self.turns: dict[str, Turn[Any]] = {}
        self.streams: weakref.WeakSet[EventStream] = weakref.WeakSet()
        self._works: dict[str, Work] = {}
        self._changed = asyncio.Event()
        self._begin_at(state)

    def open_again(self, state: wire.State, handlers: Handlers, outcomes: Outcomes) -> None:
        """As in the sidecar, what the new `open` gave replaces the old, and the rest stays."""
        handlers.inherit(self.handlers)
        self.handlers = handlers
        self.outcomes = outcomes if outcomes.options() else self.outcomes
        self._begin_at(state)

    def track(self, turn_id: str) -> Turn[Any]:
        def interrupt() -> None:
            self.caller.call("turn.interrupt", {"session_id": self.id, "turn_id": turn_id}, ignore)

        if turn_id not in self.turns:
            self.turns[turn_id] = Turn(turn_id, self.outcomes, interrupt)
        return self.turns[turn_id]

    def track_work(self, turn_id: str) -> Work:
        return self._works.setdefault(turn_id, Work())

    def deliver(self, event: wire.Event, params: Frame) -> None:
        if event["op"] == "turn.started":
            self.current = self.track(params["turn_id"])
        if turn := self.turns.get(params.get("turn_id", "")):
            turn._push(event)
        for stream in self.streams:
            stream.push(event)
        if event["op"] == "session.ready" or event["op"] == "session.updated":
            self.state = event["params"]
            self._changed.set()
        elif event["op"] == "usage.updated":
            rest = {name: value for name, value in self.state.items() if name not in METERS}
            self.state = cast(wire.State, rest | {name: params[name] for name in METERS if name in params})
        elif event["op"] == "turn.completed":
            self.turns.pop(params["turn_id"], None)
            self._changed.set()
        elif event["op"] == "work.completed" and params["turn_id"] in self._works:
            self._works.pop(params["turn_id"]).finish(event["params"])
        elif event["op"] == "session.closed":
            self.end(None)

    async def settled(self) -> None:
        while not self.closed and self._is_working():
            self._changed.clear()
            await self._changed.wait()
        if self.failure:
            raise copy.copy(self.failure)

    def fail_turn(self, turn_id: str, error: Exception) -> None:
        if turn := self.turns.pop(turn_id, None):
            turn._finish(error)
        if work := self._works.pop(turn_id, None):
            work.finish(error)
        self._changed.set()

    def fail_turns(self, error: Exception) -> None:
        for turn_id in [*self.turns, *self._works]:
            self.fail_turn(turn_id, error)
        self._changed.set()

    def end(self, error: Exception | None) -> None:
        if not self.closed:
            self.closed, self.failure = True, error
            self.fail_turns(error or RequestError("unknownSession", "the session has closed"))
            for stream in self.streams:
                stream.end(error)

    def _begin_at(self, state: wire.State) -> None:
        self.state = state
        # A session that goes on with a cut or deferred turn has it queued.
        if turn_id := state.get("turn_id") or next(iter(state["queued"]), None):
            self.current = self.track(turn_id)

    def _is_working(self) -> bool:
        return bool(self.turns or self.state.get("working")) or self.state["status"] not in ("idle", "asleep")
