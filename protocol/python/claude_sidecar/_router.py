"""Gives each event and request of the sidecar to its session, its turn and its callback."""

import asyncio
import contextvars
from collections.abc import Callable, Mapping
from typing import Any, cast

from . import wire
from ._callbacks import Callback, Callbacks
from ._connection import Command, Connection
from ._daemon import DaemonConnection
from ._errors import RequestError
from ._link import Frame
from ._streams import TurnStreams
from ._timeline import Timelines
from ._tracker import Tracker


class Router:
    def __init__(
        self,
        command: Command,
        is_daemon: bool,
        fallbacks: Mapping[str, Callback[Any, Any] | None],
        on_event: Callable[[wire.Event], None] | None,
        on_error: Callable[[Exception], object] | None,
    ) -> None:
        self.connection = (
            DaemonConnection(command, self) if is_daemon else Connection(command, self.on_frame, self.on_end)
        )
        self.sessions: dict[str, Tracker] = {}
        self.turns = TurnStreams()
        self.timelines = Timelines(self.connection)
        self.fallbacks = fallbacks
        self._callbacks = Callbacks(self.connection.respond, self._report)
        self._on_event = on_event
        self._on_error = on_error

    def on_frame(self, frame: Frame) -> None:
        params = frame.get("params") or {}
        session = self.sessions.get(params.get("session_id", ""))
        if frame["kind"] == "request":
            own = session.handlers.callback(frame["op"], params) if session else None
            self._context_of(session).run(self._callbacks.answer, frame, own or self._fallback(frame["op"]))
        elif frame["kind"] == "event":
            self._deliver(cast(wire.Event, frame), params, session)

    def _fallback(self, op: str) -> Callback[Any, Any] | None:
        return self.fallbacks.get(op) or ((lambda _: {"behavior": "deny"}) if op == "permission.request" else None)

    def _deliver(self, event: wire.Event, params: Frame, session: Tracker | None) -> None:
        if event["op"] == "request.cancelled":
            self._callbacks.cancel(params["id"])
        self.turns.deliver(event, params)
        self.timelines.deliver(event["op"], params)
        if session:
            session.deliver(event, params)
            if session.closed:
                del self.sessions[session.id]
        for observer in self._on_event, session.handlers.on_event if session else None:
            if observer:
                self._context_of(session).run(self._observe, observer, event)

    def _observe(self, observer: Callable[[wire.Event], object], event: wire.Event) -> None:
        try:
            observer(event)
        except Exception as error:  # Raised from here, it would lose the other frames of this read.
            self._report("on_event", error)

    def _context_of(self, session: Tracker | None) -> contextvars.Context:
        """Frames are read in the context of whoever spawned the sidecar, who may be another user."""
        return session.handlers.context if session else contextvars.copy_context()

    def _report(self, callback: str, error: Exception) -> None:
        loop = asyncio.get_running_loop()
        if self._on_error:
            loop.call_soon(self._on_error, error)
        else:
            loop.call_exception_handler({"message": f"claude_sidecar: {callback} raised", "exception": error})

    def on_withdrawn(self, request_id: int) -> None:
        self._callbacks.cancel(request_id)

    def on_gap(self, session_id: str, error: RequestError, state: wire.State | None) -> None:
        self.turns.fail(error, session_id)
        if state is None:
            self._callbacks.cancel_all(session_id)
            if session := self.sessions.pop(session_id, None):
                session.end(error)
        elif session := self.sessions.get(session_id):
            session.state = state
            session.fail_turns(error)

    def on_relink(self) -> None:
        self.timelines.read_again()

    def on_end(self, error: Exception) -> None:
        self._callbacks.cancel_all()
        self.turns.fail(error)
        self.timelines.end(error)
        while self.sessions:
            self.sessions.popitem()[1].end(error)
