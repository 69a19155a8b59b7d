import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeAlias

from . import wire
from ._connection import ask, ignore, present
from ._errors import ExitError, RequestError
from ._handlers import by_name
from ._methods import STORED_OPS, SessionMethods
from ._pages import history
from ._result import Output, Result
from ._streams import EventStream
from ._timeline import Timeline, Timelines
from ._tracker import Tracker
from ._turn import Turn

Prompt: TypeAlias = str | Sequence[wire.InputBlock]


class Session(SessionMethods, Generic[Output]):
    """One conversation. Get one from `Sidecar.open`, `start`, `resume` or `attach`."""

    def __init__(self, tracker: Tracker, timelines: Timelines, how: wire.OpenedHow) -> None:
        self.id = tracker.id
        self.how = how
        """Whether the call that gave this `started` the session, `resumed` it or `attached` to it."""
        self._tracker = tracker
        self._timelines = timelines
        self._caller = tracker.caller

    @property
    def state(self) -> wire.State:
        """Kept up to date: `status`, `model`, `tasks` and the rest."""
        return self._tracker.state

    @property
    def closed(self) -> bool:
        return self._tracker.closed

    @property
    def turn(self) -> Turn[Output] | None:
        """The turn that runs, or else the last one that ran, whoever started it."""
        return self._tracker.current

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
        if turn_id in self._tracker.turns:
            raise ValueError(f"the turn {turn_id} is still open; give a new UUID, or none")

        def settle(outcome: object) -> None:
            if isinstance(outcome, Exception):
                self._tracker.fail_turn(turn_id, outcome)

        content = {"text": prompt} if isinstance(prompt, str) else {"content": list(prompt)}
        turn = self._tracker.track(turn_id)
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
        timed_out = False

        def stop() -> None:
            self._caller.call("turn.interrupt", self._params({"stop_tasks": True}), ignore)

        def expire() -> None:
            nonlocal timed_out
            timed_out = True
            stop()

        turn_id = str(uuid.uuid4())
        work = self._tracker.track_work(turn_id)
        self.send(prompt, literal=literal, turn_id=turn_id)
        timer = None if timeout is None else asyncio.get_running_loop().call_later(timeout, expire)
        try:
            whole = await work.completion()
        except asyncio.CancelledError:
            stop()
            raise
        finally:
            if timer:
                timer.cancel()
        return self._tracker.outcomes.result(whole, needs_output=True, timed_out=timed_out)

    async def settled(self) -> None:
        """Waits until no turn runs or waits, and the subagents and the turns that they cause are over."""
        await self._tracker.settled()

    def events(self) -> AsyncIterator[wire.Event]:
        """Every event from now until the session closes, those of background work too."""
        stream = EventStream()
        if self.closed:
            stream.end(self._tracker.failure)
        else:
            self._tracker.streams.add(stream)
        return stream.read()

    async def timeline(self, *, limit: int | None = None, only: bool | None = None) -> Timeline:
        """All that a screen shows of this session, kept up to date. See `Sidecar.timeline`."""
        return await self._timelines.follow(self._params({**self._tracker.place, "limit": limit, "only": only}))

    def history(self, *, tool_id: str | None = None, newest_first: bool = False) -> AsyncIterator[wire.HistoryMessage]:
        """The conversation, or that of the subagent `tool_id`. Newest first, it fetches pages as you read."""
        return history(self._caller, self._params({**self._tracker.place, "tool_id": tool_id}), newest_first)

    async def set_tools(self, tools: Sequence[Callable[..., Any]]) -> None:
        """Replaces the session's tools, for queued turns too."""
        old, new = self._tracker.handlers.tools, by_name(tools)
        # The model may call a new tool before the response is read.
        self._tracker.handlers.tools = {**old, **new}
        try:
            await self._request("tools.set", {"tools": [tool.definition for tool in new.values()]})
        except BaseException:
            self._tracker.handlers.tools = old
            raise
        self._tracker.handlers.tools = new

    async def detach(self) -> None:
        """Leaves a daemon's session, which goes on without this host."""
        await self._request("session.detach", {})
        self._tracker.end(RequestError("cancelled", "this host has detached from the session"))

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
        place = self._tracker.place if op in STORED_OPS else {}
        return await ask(self._caller, op, self._params(params) | place)

    def _params(self, params: Mapping[str, Any] | None) -> dict[str, Any]:
        return {**present(params), "session_id": self.id}
