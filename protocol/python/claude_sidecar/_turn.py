import asyncio
import copy
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import aclosing
from typing import Any, Generic

from . import wire
from ._outcome import Outcomes
from ._result import Output, Result
from ._streams import EventStream


class Turn(Generic[Output]):
    """One prompt and all that it causes. Await it for the result, after reading its text or events if you like.

    Cancelling a task that waits for it, or reads it, interrupts the turn. Leaving a loop with `break` does not.
    """

    def __init__(self, turn_id: str, outcomes: Outcomes, send_interrupt: Callable[[], object]) -> None:
        self.id = turn_id
        self._outcomes = outcomes
        self._send_interrupt = send_interrupt
        self._stream = EventStream()
        self._is_read = False
        self._ended = asyncio.Event()
        self._end: wire.TurnCompleted | Exception
        self._timer: asyncio.TimerHandle | None = None
        self._timed_out = False

    @property
    def done(self) -> bool:
        return self._ended.is_set()

    def interrupt(self) -> None:
        """Ends this turn and no other. Await the turn to learn how far it got."""
        if not self.done:
            self._send_interrupt()

    def __await__(self) -> Generator[Any, None, Result[Output | None]]:
        """Raises `TurnError` if the turn failed."""
        return self._result().__await__()

    async def __aiter__(self) -> AsyncGenerator[wire.Event, None]:
        """Every event of the turn, up to `turn.completed`, whatever its status."""
        if self._is_read:
            raise RuntimeError(
                "a turn's events can be read only once; use the session's `events()` for a second reader"
            )
        self._is_read = True
        try:
            async with aclosing(self._stream.read()) as events:
                async for event in events:
                    yield event
        except asyncio.CancelledError:
            self.interrupt()
            raise

    async def text(self) -> AsyncGenerator[str, None]:
        """The answer in pieces, as it is written, with a blank line between its blocks and nothing of subagents.

        Raises `TurnError` if the turn failed.
        """
        begun: set[str] = set()
        async with aclosing(aiter(self)) as events:
            async for event in events:
                if event["op"] == "message.delta" or event["op"] == "message.completed":
                    block = event["params"]
                    is_new = block["message_id"] not in begun
                    if block["text"] and "parent_tool_id" not in block and (is_new or event["op"] == "message.delta"):
                        if is_new and begun:
                            yield "\n\n"
                        begun.add(block["message_id"])
                        yield block["text"]
        await self

    async def _result(self) -> Result[Any]:
        try:
            end = await self._completion()
        except asyncio.CancelledError:
            self.interrupt()
            raise
        return self._outcomes.result(end, timed_out=self._timed_out and end["status"] == "interrupted")

    async def _completion(self) -> wire.TurnCompleted:
        await self._ended.wait()
        if isinstance(self._end, Exception):
            raise copy.copy(self._end)
        return self._end

    def _limit(self, seconds: float) -> None:
        def expire() -> None:
            self._timed_out = True
            self.interrupt()

        self._timer = asyncio.get_running_loop().call_later(seconds, expire)

    def _push(self, event: wire.Event) -> None:
        self._stream.push(event)
        if event["op"] == "turn.completed":
            self._finish(event["params"])

    def _finish(self, end: wire.TurnCompleted | Exception) -> None:
        self._end = end
        self._ended.set()
        self._stream.end(end if isinstance(end, Exception) else None)
        if self._timer:
            self._timer.cancel()
