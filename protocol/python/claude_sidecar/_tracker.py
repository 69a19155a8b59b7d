"""Follows one session's events, and hands them to whatever waits for them."""

import asyncio
import copy
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import wire
from ._connection import Caller, ignore
from ._errors import RequestError
from ._handlers import Handlers
from ._link import Frame
from ._outcome import Outcomes
from ._streams import EventStream
from ._turn import Turn

AGENT_TASKS = ("agent", "workflow")
"""The tasks that end by themselves. A shell may run for ever, as a dev server does."""


class Tracker:
    """What all the `Session` objects of one session share."""

    def __init__(self, caller: Caller, state: wire.State, handlers: Handlers, outcomes: Outcomes) -> None:
        self.id = state["session_id"]
        self.caller = caller
        self.handlers = handlers
        self.outcomes = outcomes
        self.closed = False
        self.failure: Exception | None = None
        self.current: Turn[Any] | None = None
        """The turn that runs, or else the last one that ran."""
        self.turns: dict[str, Turn[Any]] = {}
        self.streams: weakref.WeakSet[EventStream] = weakref.WeakSet()
        self._collectors: dict[object, list[wire.TurnCompleted]] = {}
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

    @contextmanager
    def collecting(self) -> Iterator[list[wire.TurnCompleted]]:
        """A list that gains each turn that ends."""
        key = object()
        try:
            yield self._collectors.setdefault(key, [])
        finally:
            del self._collectors[key]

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
        elif event["op"] == "turn.completed":
            self.turns.pop(params["turn_id"], None)
            for ends in self._collectors.values():
                ends.append(event["params"])
            self._changed.set()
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
        self._changed.set()

    def fail_turns(self, error: Exception) -> None:
        while self.turns:
            self.turns.popitem()[1]._finish(error)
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
        has_agents = any(task["type"] in AGENT_TASKS for task in self.state["tasks"])
        return bool(self.turns) or has_agents or self.state["status"] not in ("idle", "asleep")
