"""A connection to a daemon that outlives its links. The daemon runs no request twice, so all that is open is resent."""

import asyncio
import copy
import itertools
import json
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from . import wire
from ._connection import Cancel, Command, Connection, Settle, ignore
from ._errors import ExitError, RequestError
from ._link import Frame, encode
from ._streams import canonical

FINAL_EXIT_CODES = (2, 4)
"""After a broken protocol, which a resend would break again, and after `daemon stop`."""
RETRY_SECONDS = 300
HELLO_SECONDS = 30
LONGEST_PAUSE_SECONDS = 5
OLD_DAEMON = "the daemon is of release 0.1; end it with `claude-sidecar daemon stop NAME` once it has no work"
JOINING_OPS = ("session.open", "session.start", "session.resume", "session.attach")


@dataclass
class Call:
    op: str
    params: Frame
    settle: Settle
    was_sent: bool = False


@dataclass
class Asked:
    """A request of the daemon. It is kept until its work ends, since its answer may be lost."""

    params: Frame
    response: Frame | None = None


class DaemonListener(Protocol):
    def on_frame(self, frame: Frame) -> None: ...

    def on_end(self, error: ExitError) -> None: ...

    def on_gap(self, session_id: str, error: RequestError, state: wire.State | None) -> None:
        """Hears of a session whose events were lost, with its state unless it is gone."""

    def on_withdrawn(self, request_id: int) -> None:
        """Hears of a request of the daemon that ended within such a gap."""

    def on_relink(self) -> None:
        """Hears that a lost link has been made again."""


class DaemonConnection:
    def __init__(self, command: Command, listener: DaemonListener) -> None:
        self._command = command
        self._listener = listener
        self._connection = Connection(command, self._receive, self._lose_link)
        self._host_id = str(uuid.uuid4())
        self._ids = itertools.count(2)
        """They count on from link to link. Each link's `hello` has the id 1."""
        self._receipts_seen = 0
        self._is_up = self._closing = False
        self._reconnecting: asyncio.Task[bool] | None = None
        self._exit: ExitError | None = None
        self._ended = asyncio.Event()
        self._open: dict[int, Call] = {}
        self._asked: dict[int, Asked] = {}
        self._places: dict[str, Frame] = {}
        """For each session, the params of the `session.attach` that would go on where its events stopped."""

    async def open(self) -> wire.Greeting:
        self._hello = await self._connection.open(host_id=self._host_id, open_ids=[])
        if "received_ids" not in self._hello:
            self._connection.close()
            await self._connection.wait()
            raise RequestError("unsupportedVersion", OLD_DAEMON)
        self._is_up = True
        return self._hello

    def call(self, op: str, params: Mapping[str, Any], settle: Settle) -> Cancel:
        request_id = next(self._ids)
        if self._exit:
            settle(copy.copy(self._exit))
        else:
            # A copy, since only the same params make a repeat.
            self._open[request_id] = Call(op, json.loads(encode(params)), settle)
            if self._is_up:
                self._send(request_id)
        return partial(self._cancel, request_id)

    def respond(self, response: Frame) -> None:
        self._connection.respond(response)
        if asked := self._asked.get(response["id"]):
            asked.response = response

    def close(self) -> None:
        self._closing = True
        if self._reconnecting and not self._is_up:
            self._reconnecting.cancel()
        else:
            self._connection.close()

    async def wait(self) -> int:
        await self._ended.wait()
        assert self._exit and self._exit.exit_code is not None
        return self._exit.exit_code

    def _send(self, request_id: int) -> None:
        call = self._open[request_id]
        call.was_sent = True
        self._connection.send(request_id, call.op, call.params, partial(self._settle, request_id))

    def _cancel(self, request_id: int) -> None:
        if (call := self._open.get(request_id)) and call.was_sent:
            self.call("request.cancel", {"id": request_id}, ignore)
        elif call:
            self._settle(request_id, RequestError("cancelled", "it was cancelled while the link was down"))

    def _settle(self, request_id: int, outcome: Any) -> None:
        if isinstance(outcome, ExitError):
            return
        call = self._open.pop(request_id)
        if not isinstance(outcome, Exception) and call.op in JOINING_OPS:
            # An open of a session that this host holds leaves its events as they go.
            if outcome.get("how") != "attached" or outcome["session_id"] not in self._places:
                self._note_place(call.params, outcome)
        elif not isinstance(outcome, Exception) and call.op == "session.detach":
            self._forget(canonical(call.params.get("session_id") or next(iter(self._places), "")))
        call.settle(outcome)

    def _note_place(self, params: Frame, result: Frame) -> None:
        after_seq = params.get("after_seq", 0)
        if "seq" in result and not result.get("complete"):
            # If the running turn so far follows, its events tell how far this host has got.
            after_seq = None if "turn_id" in result else result["seq"]
        self._places[result["session_id"]] = {"after_seq": after_seq, "watch": params.get("watch")}

    def _forget(self, session_id: str) -> None:
        self._places.pop(session_id, None)
        self._asked = {key: it for key, it in self._asked.items() if it.params.get("session_id") != session_id}

    def _receive(self, frame: Frame) -> None:
        params = frame.get("params") or {}
        if frame["kind"] == "request":
            if asked := self._asked.get(frame["id"]):
                # Its callback still runs, or has answered. It must not run twice.
                if asked.response:
                    self._connection.respond(asked.response)
                return
            self._asked[frame["id"]] = Asked(params)
        elif frame["kind"] == "event":
            self._note(frame["op"], params)
        self._listener.on_frame(frame)

    def _note(self, op: str, params: Frame) -> None:
        if "seq" in params and (place := self._places.get(params["session_id"])):
            place["after_seq"] = params["seq"]
        if op == "peer.receipt":
            self._receipts_seen += 1
        elif op == "request.cancelled":
            self._asked.pop(params["id"], None)
        elif op in ("tool.completed", "turn.completed"):
            for request_id, asked in list(self._asked.items()):
                is_same_work = all(asked.params.get(name) == params.get(name) for name in ("session_id", "tool_id"))
                if asked.response and is_same_work:
                    del self._asked[request_id]
        elif op == "session.closed":
            self._forget(params["session_id"])

    def _lose_link(self, error: ExitError) -> None:
        if not self._is_up:
            return
        self._is_up = False
        has_nothing_open = not self._places and not self._open
        if self._closing or error.exit_code in FINAL_EXIT_CODES or (error.exit_code == 0 and has_nothing_open):
            self._end(error)
        else:
            self._reconnecting = asyncio.create_task(self._reconnect())
            self._reconnecting.add_done_callback(partial(self._give_up, error))

    def _give_up(self, error: ExitError, attempt: asyncio.Task[bool]) -> None:
        if attempt.cancelled() or attempt.exception() or not attempt.result():
            self._end(error)

    async def _reconnect(self) -> bool:
        """Tells whether it found the same daemon again."""
        deadline, pause = time.monotonic() + RETRY_SECONDS, 0.05
        while time.monotonic() < deadline:
            connection = Connection(self._command, self._receive, self._lose_link)
            open_ids = [request_id for request_id, call in self._open.items() if call.was_sent]
            greeting = connection.open(host_id=self._host_id, open_ids=open_ids, receipts_seen=self._receipts_seen)
            try:
                hello = await asyncio.wait_for(greeting, HELLO_SECONDS)
            except (ExitError, asyncio.TimeoutError):
                await asyncio.sleep(pause := min(2 * pause, LONGEST_PAUSE_SECONDS))
                continue
            except RequestError:
                return False
            if hello.get("daemon") != self._hello.get("daemon"):  # The daemon died, and this is a new one.
                connection.close()
                await connection.wait()
                return False
            if not connection.has_ended:
                self._connection = connection
                self._catch_up(open_ids, hello.get("received_ids"))
                return True
        return False

    def _catch_up(self, open_ids: list[int], received_ids: list[Any] | None) -> None:
        for request_id in open_ids if received_ids is None else ():
            message = f"the daemon no longer knows this host, and {self._open[request_id].op} may have happened"
            self._settle(request_id, RequestError("linkLost", message))
        for asked in self._asked.values():
            if asked.response:
                self._connection.respond(asked.response)
        # The response to a prompt comes before the events of its turn, which the attach brings.
        prompts = [request_id for request_id in received_ids or () if self._open[request_id].op == "input.submit"]
        for request_id in prompts:
            self._send(request_id)
        for session_id, place in self._places.items():
            params = {"session_id": session_id, **place}
            self._connection.send(next(self._ids), "session.attach", params, partial(self._reattached, params))
        for request_id in sorted(self._open.keys() - prompts):
            self._send(request_id)
        self._is_up = True
        self._listener.on_relink()

    def _reattached(self, params: Frame, outcome: Any) -> None:
        session_id = params["session_id"]
        if isinstance(outcome, RequestError):
            self._forget(session_id)
            self._listener.on_gap(session_id, outcome, None)
        elif not isinstance(outcome, ExitError) and not outcome["complete"]:
            self._note_place(params, outcome)
            for request_id, asked in list(self._asked.items()):
                if asked.params.get("session_id") == session_id and request_id not in outcome.get("open_requests", ()):
                    del self._asked[request_id]
                    self._listener.on_withdrawn(request_id)
            message = "the daemon no longer has the events from while the link was down; read the session's history"
            self._listener.on_gap(session_id, RequestError("eventsLost", message), outcome)

    def _end(self, error: ExitError) -> None:
        self._exit = error
        self._listener.on_end(error)
        calls, self._open = self._open, {}
        for call in calls.values():
            call.settle(copy.copy(error))
        self._ended.set()
