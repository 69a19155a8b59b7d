import asyncio
import copy
import uuid
import weakref
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeAlias

from . import wire
from ._connection import Caller, ask, ignore, present
from ._errors import ExitError, RequestError
from ._handlers import Handlers, approved, by_name
from ._link import Frame
from ._methods import SessionMethods
from ._outcome import NO_OUTPUT, Outcomes, combine, error_code
from ._pages import history
from ._result import Output, Result
from ._streams import EventStream
from ._turn import Turn

Prompt: TypeAlias = str | Sequence[wire.InputBlock]
AGENT_TASKS = ("agent", "workflow")
"""The tasks that end by themselves. A shell may run for ever, as a dev server does."""


class Session(SessionMethods, Generic[Output]):
    """One conversation. Get one from `Sidecar.start`, `resume` or `attach`."""

    def __init__(self, caller: Caller, state: wire.State, handlers: Handlers, outcomes: Outcomes) -> None:
        self.id = state["session_id"]
        self.state = state
        """Kept up to date: `status`, `model`, `tasks` and the rest."""
        self.closed = False
        self.turn: Turn[Output] | None = None
        """The turn that runs, or else the last one that ran, whoever started it."""
        self._caller = caller
        self._handlers = handlers
        self._outcomes = outcomes
        self._turns: dict[str, Turn[Output]] = {}
        self._streams: weakref.WeakSet[EventStream] = weakref.WeakSet()
        self._collectors: dict[object, list[wire.TurnCompleted]] = {}
        self._changed = asyncio.Event()
        self._failure: Exception | None = None
        # A resume that goes on with a cut or deferred turn has it queued.
        if turn_id := state.get("turn_id") or next(iter(state["queued"]), None):
            self.turn = self._track(turn_id)

    def send(
        self,
        prompt: Prompt,
        *,
        mode: wire.Mode | None = None,
        literal: bool | None = None,
        turn_id: str | None = None,
        timeout: float | None = None,
    ) -> Turn[Output]:
        """Submits a prompt at once. After `timeout` seconds the turn is interrupted, and raises `TurnTimeoutError`."""
        turn_id = str(uuid.UUID(turn_id) if turn_id else uuid.uuid4())
        if turn_id in self._turns:
            raise ValueError(f"the turn {turn_id} is still open; give a new UUID, or none")

        def settle(outcome: object) -> None:
            if isinstance(outcome, Exception) and turn_id in self._turns:
                self._turns.pop(turn_id)._finish(outcome)
                self._changed.set()

        content = {"text": prompt} if isinstance(prompt, str) else {"content": list(prompt)}
        turn = self._track(turn_id)
        if timeout is not None:
            turn._limit(timeout)
        try:
            params = self._params({**content, "mode": mode, "literal": literal, "turn_id": turn_id})
            self._caller.call("input.submit", params, settle)
        except (TypeError, ValueError) as not_json:
            settle(not_json)
            raise
        return turn

    async def run(self, prompt: Prompt, *, literal: bool | None = None, timeout: float | None = None) -> Result[Output]:
        """Sends a prompt, waits for the agents that it starts too, and gives one result for it all.

        Raises `TurnError` if a turn failed, or gave no `output`. A timeout or a cancellation stops all the work.
        """
        with self._collecting() as ends:
            turn = self.send(prompt, literal=literal)

            async def finish() -> None:
                if error_code(await turn._completion()) in (None, NO_OUTPUT):
                    await self.settled()

            timed_out = False
            try:
                await asyncio.wait_for(finish(), timeout)
            except asyncio.TimeoutError:
                timed_out = True
                await self.interrupt(stop_tasks=True)
            except asyncio.CancelledError:
                self._caller.call("turn.interrupt", self._params({"stop_tasks": True}), ignore)
                raise
            whole = combine(ends[ends.index(await turn._completion()) :])
        return self._outcomes.result(whole, needs_output=True, timed_out=timed_out)

    async def settled(self) -> None:
        """Waits until no turn runs or waits, and the subagents and the turns that they cause are over."""
        while not self.closed and self._is_working():
            self._changed.clear()
            await self._changed.wait()
        if self._failure:
            raise copy.copy(self._failure)

    def events(self) -> AsyncIterator[wire.Event]:
        """Every event from now until the session closes, those of background work too."""
        stream = EventStream()
        if self.closed:
            stream.end(self._failure)
        else:
            self._streams.add(stream)
        return stream.read()

    def history(self, *, tool_id: str | None = None, newest_first: bool = False) -> AsyncIterator[wire.HistoryMessage]:
        """The conversation, or that of the subagent `tool_id`. Newest first, it fetches pages as you read."""
        return history(self._caller, self._params({"tool_id": tool_id}), newest_first)

    async def set_tools(self, tools: Sequence[Callable[..., Any]]) -> None:
        """Replaces the session's tools, for queued turns too."""
        old, new = self._handlers.tools, by_name(tools)
        # The model may call a new tool before the response is read.
        self._handlers.tools = {**old, **new}
        try:
            await self._request("tools.set", {"tools": [tool.definition for tool in new.values()]})
        except BaseException:
            self._handlers.tools = old
            raise
        self._handlers.tools = new
        if approved(old) != approved(new):
            await self._request("session.configure", {"allowed_tools": self._handlers.allowed_tools})

    async def detach(self) -> None:
        """Leaves a daemon's session, which goes on without this host."""
        await self._request("session.detach", {})
        self._end(RequestError("cancelled", "this host has detached from the session"))

    async def close(self) -> None:
        """Ends the session, unless it has ended. Open turns end as `interrupted`, and it stays stored."""
        try:
            if not self.closed:
                with suppress(ExitError):
                    await self._request("session.close", {})
        except RequestError:
            if not self.closed:
                raise

    async def __aenter__(self) -> "Session[Output]":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _request(self, op: str, params: Mapping[str, Any] | None) -> Any:
        params = self._params(params)
        rules = params.get("allowed_tools") if op == "session.configure" else None
        if not isinstance(rules, list):
            return await ask(self._caller, op, params)
        # New rules replace the old ones, among which are the approvals of this session's tools.
        result = await ask(self._caller, op, {**params, "allowed_tools": [*rules, *approved(self._handlers.tools)]})
        self._handlers.allowed_tools = rules
        return result

    def _params(self, params: Mapping[str, Any] | None) -> dict[str, Any]:
        return {**present(params), "session_id": self.id}

    def _is_working(self) -> bool:
        has_agents = any(task["type"] in AGENT_TASKS for task in self.state["tasks"])
        return bool(self._turns) or has_agents or self.state["status"] not in ("idle", "asleep")

    def _track(self, turn_id: str) -> Turn[Output]:
        def interrupt() -> None:
            self._caller.call("turn.interrupt", self._params({"turn_id": turn_id}), ignore)

        if turn_id not in self._turns:
            self._turns[turn_id] = Turn(turn_id, self._outcomes, interrupt)
        return self._turns[turn_id]

    @contextmanager
    def _collecting(self) -> Iterator[list[wire.TurnCompleted]]:
        """A list that gains each turn that ends."""
        key = object()
        try:
            yield self._collectors.setdefault(key, [])
        finally:
            del self._collectors[key]

    def _deliver(self, event: wire.Event, params: Frame) -> None:
        if event["op"] == "turn.started":
            self.turn = self._track(params["turn_id"])
        if turn := self._turns.get(params.get("turn_id", "")):
            turn._push(event)
        for stream in self._streams:
            stream.push(event)
        if event["op"] == "session.ready" or event["op"] == "session.updated":
            self.state = event["params"]
            self._changed.set()
        elif event["op"] == "turn.completed":
            self._turns.pop(params["turn_id"], None)
            for ends in self._collectors.values():
                ends.append(event["params"])
            self._changed.set()
        elif event["op"] == "session.closed":
            self._end(None)

    def _fail_turns(self, error: Exception) -> None:
        while self._turns:
            self._turns.popitem()[1]._finish(error)
        self._changed.set()

    def _end(self, error: Exception | None) -> None:
        if not self.closed:
            self.closed, self._failure = True, error
            self._fail_turns(error or RequestError("unknownSession", "the session has closed"))
            for stream in self._streams:
                stream.end(error)
