"""Events that wait until the host reads them."""

import asyncio
import copy
import re
from collections.abc import AsyncGenerator

from . import wire
from ._link import Frame


class EventStream:
    def __init__(self) -> None:
        self._unread: asyncio.Queue[wire.Event | Exception | None] = asyncio.Queue()
        self._open = True

    def push(self, event: wire.Event) -> None:
        if self._open:
            self._unread.put_nowait(event)

    def end(self, error: Exception | None = None) -> None:
        self._unread.put_nowait(error and copy.copy(error))

    async def read(self) -> AsyncGenerator[wire.Event, None]:
        """Once its reader has left, the stream keeps nothing more."""
        try:
            while item := await self._unread.get():
                if isinstance(item, Exception):
                    raise item
                yield item
        finally:
            self._open = False


class TurnStreams:
    """The turns of `Sidecar.turn`, by session too: a host that picks its own turn ids may use one in several."""

    def __init__(self) -> None:
        self._streams: dict[tuple[str | None, str | None], EventStream] = {}
        self._session_ids: dict[str, str] = {}
        """The id that events carry, for each id that names an open session."""

    def add(self, session_id: str | None, turn_id: str, stream: EventStream) -> None:
        self._streams[self._session_ids.get(canonical(session_id or "")), turn_id] = stream

    def deliver(self, event: wire.Event, params: Frame) -> None:
        session_id, turn_id = params.get("session_id"), params.get("turn_id")
        if event["op"] in ("session.ready", "session.updated"):
            for name in "session_id", "transcript_id":
                self._session_ids[canonical(params[name])] = params["session_id"]
        elif event["op"] == "session.closed":
            self._session_ids = {name: known for name, known in self._session_ids.items() if known != session_id}
        for key in (session_id, turn_id), (None, turn_id):
            if stream := self._streams.get(key):
                stream.push(event)
                if event["op"] == "turn.completed":
                    self._streams.pop(key).end()
                break

    def fail(self, error: Exception, session_id: str | None = None) -> None:
        for key in list(self._streams):
            if session_id is None or key[0] in (session_id, None):
                self._streams.pop(key).end(error)


def canonical(uuid: str) -> str:
    """A UUID as events spell it. The sidecar takes one in either case, with no dashes, in braces or as a URN."""
    digits = re.sub(r"urn:uuid:|[-{}]", "", uuid.lower())
    return re.sub(r"^(.{8})(.{4})(.{4})(.{4})", r"\1-\2-\3-\4-", digits)
