"""A connection to a daemon that outlives its links: it reattaches, and its user sees no gap."""

import asyncio
import copy
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import wire
from ._connection import Cancel, Command, Connection, Settle, ask
from ._errors import ExitError, RequestError
from ._link import Frame
from ._streams import canonical

DAEMON_STOPPED = 4
"""The exit code after `daemon stop`."""
RETRY_SECONDS = 300
HELLO_SECONDS = 30
LONGEST_PAUSE_SECONDS = 5
READS = (".read", ".list", ".history", ".context", ".suggest")


@dataclass(eq=False)
class Call:
    op: str
    params: Mapping[str, Any]
    settle: Settle
    was_cut: bool = False
    """It went out on a link that was lost before the response."""
    is_accepted: bool = False
    """An event of its turn has stood in for the response."""
    gap: tuple[str, RequestError] | None = None
    """If its first send arrived, its turn has ended among the events of this session that were lost."""
    cancel: Cancel | None = None

    def is_repeatable(self) -> bool:
        """Whether it is safe to send twice. A submit is, since the daemon refuses a turn id that it has seen."""
        if self.op == "turn.interrupt":  # A plain one could hit a later prompt.
            return bool(self.params.get("turn_id") or self.params.get("stop_tasks"))
        return self.op == "input.submit" or self.op.endswith(READS)


@dataclass
class Asked:
    """A request of the daemon, which comes again after a reattach unless its answer arrived."""

    params: Frame
    response: Frame | None = None


class DaemonConnection:
    def __init__(
        self,
        command: Command,
        on_frame: Callable[[Frame], None],
        on_end: Callable[[ExitError], None],
        on_gap: Callable[[str, RequestError, wire.State | None], None],
        on_turn_lost: Callable[[str, RequestError, str], None],
    ) -> None:
        """`on_gap` hears of a session whose events were lost, with its state unless it is gone.

        `on_turn_lost` hears of a turn that turns out to have ended within such a gap.
        """
        self._command = command
        self._on_frame = on_frame
        self._on_end = on_end
        self._on_gap = on_gap
        self._on_turn_lost = on_turn_lost
        self._connection = Connection(command, self._receive, self._lose_link)
        self._host_id = str(uuid.uuid4())
        """With it, the daemon drops this host's earlier link, which it may still take for alive."""
        self._is_up = self._closing = False
        self._reattaching: asyncio.Task[bool] | None = None
        self._exit: ExitError | None = None
        self._ended = asyncio.Event()
        self._held: list[Call] = []
        self._cut_submits: dict[Call, str] = {}
        """The submits that were cut and are still open, each with its turn's id. They may be held, or sent again."""
        self._asked: dict[int, Asked] = {}
        self._attached: dict[str, Frame] = {}
        """For each session, the params of the `session.attach` that would go on where its events stopped."""

    async def open(self) -> wire.Greeting:
        self._hello = await self._connection.open(host_id=self._host_id)
        self._is_up = True
        return self._hello

    def call(self, op: str, params: Mapping[str, Any], settle: Settle) -> Cancel:
        if op == "input.submit" and not params.get("turn_id"):
            params = {**params, "turn_id": str(uuid.uuid4())}
        call = Call(op, params, settle)
        self._send(call)
        return partial(self._cancel, call)

    def respond(self, response: Frame) -> None:
        self._connection.respond(response)
        if asked := self._asked.get(response["id"]):
            asked.response = response

    def close(self) -> None:
        self._closing = True
        if self._reattaching and not self._is_up:
            self._reattaching.cancel()
        else:
            self._connection.close()

    async def wait(self) -> int:
        await self._ended.wait()
        assert self._exit and self._exit.exit_code is not None
        return self._exit.exit_code

    def _send(self, call: Call) -> None:
        if self._exit:
            call.settle(copy.copy(self._exit))
        elif self._is_up:
            call.cancel = self._connection.call(call.op, call.params, partial(self._settle, call))
        else:
            self._held.append(call)

    def _cancel(self, call: Call) -> None:
        if call in self._held:
            self._held.remove(call)
            self._cut_submits.pop(call, None)
        elif call.cancel:
            call.cancel()

    def _settle(self, call: Call, outcome: Any) -> None:
        if call.is_accepted:
            return
        if isinstance(outcome, ExitError):
            call.was_cut = True
            if call.op == "input.submit":
                self._cut_submits[call] = canonical(str(call.params["turn_id"]))
            self._send(call)
            return
        turn_id = self._cut_submits.pop(call, None)
        if isinstance(outcome, RequestError):
            if turn_id and outcome.data == {"path": "turn_id"}:
                call.settle({"turn_id": turn_id})
                if call.gap:
                    self._on_turn_lost(*call.gap, turn_id)
                return
        elif call.op in ("session.open", "session.start", "session.resume", "session.attach"):
            self._note_attached(call.params, outcome)
        elif call.op == "session.detach":
            self._attached.pop(call.params.get("session_id") or next(iter(self._attached), ""), None)
        call.settle(outcome)

    def _accept_cut_submit(self, params: Frame) -> None:
        """A submit's response comes before the events of its turn, even if the real one was lost."""
        for call, turn_id in list(self._cut_submits.items()):
            # A host may use one turn id in several sessions.
            if turn_id != params.get("turn_id") or self._names_another_session(call, params.get("session_id")):
                continue
            if call in self._held:
                self._held.remove(call)
            self._settle(call, {"turn_id": turn_id})
            call.is_accepted = True

    def _names_another_session(self, call: Call, session_id: str | None) -> bool:
        named = canonical(str(call.params.get("session_id")))
        return named != session_id and named in self._attached

    def _note_attached(self, params: Mapping[str, Any], result: Frame) -> None:
        after_seq = params.get("after_seq", 0)
        if result.get("complete") is False or (result.get("how") == "attached" and "seq" in result):
            # The running turn so far follows, and its events tell how far this host has got.
            after_seq = None if "turn_id" in result else result["seq"]
        self._attached[result["session_id"]] = {"after_seq": after_seq, "watch": params.get("watch")}

    def _receive(self, frame: Frame) -> None:
        params = frame.get("params") or {}
        if frame["kind"] == "request":
            if asked := self._asked.get(frame["id"]):
                # Its callback still runs, or has answered on the lost link. It must not run twice.
                if asked.response:
                    self._connection.respond(asked.response)
                return
            self._asked[frame["id"]] = Asked(params)
        elif frame["kind"] == "event":
            self._note(frame["op"], params)
        self._on_frame(frame)

    def _note(self, op: str, params: Frame) -> None:
        if "seq" in params and (attached := self._attached.get(params["session_id"])):
            attached["after_seq"] = params["seq"]
        self._accept_cut_submit(params)
        if op == "request.cancelled":
            self._asked.pop(params["id"], None)
        elif op in ("tool.completed", "turn.completed", "session.closed"):
            for request_id, asked in list(self._asked.items()):
                is_same_work = all(asked.params.get(name) == params.get(name) for name in ("session_id", "tool_id"))
                if asked.response and is_same_work:
                    del self._asked[request_id]
        if op == "session.closed":
            self._attached.pop(params["session_id"], None)

    def _lose_link(self, error: ExitError) -> None:
        if not self._is_up:
            return
        self._is_up = False
        if self._closing or error.exit_code == DAEMON_STOPPED or (error.exit_code == 0 and not self._attached):
            self._end(error)
        else:
            self._reattaching = asyncio.create_task(self._reattach())
            self._reattaching.add_done_callback(partial(self._give_up, error))

    def _give_up(self, error: ExitError, attempt: asyncio.Task[bool]) -> None:
        if attempt.cancelled() or attempt.exception() or not attempt.result():
            self._end(error)

    async def _reattach(self) -> bool:
        """Tells whether it found the same daemon again."""
        deadline, pause = time.monotonic() + RETRY_SECONDS, 0.05
        while not self._is_up and time.monotonic() < deadline:
            connection = Connection(self._command, self._receive, self._lose_link)
            try:
                hello = await asyncio.wait_for(connection.open(host_id=self._host_id), HELLO_SECONDS)
            except (ExitError, asyncio.TimeoutError):
                await asyncio.sleep(pause := min(2 * pause, LONGEST_PAUSE_SECONDS))
                continue
            except RequestError:
                return False
            try:
                if hello.get("daemon") != self._hello.get("daemon"):
                    return False  # The daemon died, and this is a new one.
                self._connection = connection
                with suppress(ExitError):
                    await self._catch_up()
                    self._is_up = True
            finally:
                if not self._is_up:
                    connection.close()
                    await connection.wait()
        if self._is_up:
            self._send_held()
        return self._is_up

    async def _catch_up(self) -> None:
        def check(state: Any) -> None:
            if not state["complete"]:
                self._note_attached(self._attached[state["session_id"]], state)
                message = "the link was down for so long that the daemon dropped events; read the session's history"
                gap = state["session_id"], RequestError("eventsLost", message)
                for call, turn_id in self._cut_submits.items():
                    is_open = turn_id == state.get("turn_id") or turn_id in state["queued"]
                    if not is_open and not self._names_another_session(call, state["session_id"]):
                        call.gap = gap
                self._on_gap(*gap, state)

        for session_id, attached in list(self._attached.items()):
            try:
                await ask(self._connection, "session.attach", {"session_id": session_id, **attached}, check)
            except RequestError as refusal:
                self._attached.pop(session_id, None)
                self._on_gap(session_id, refusal, None)

    def _send_held(self) -> None:
        held, self._held = self._held, []
        for call in held:
            if call.was_cut and not call.is_repeatable():
                call.settle(RequestError("linkLost", f"the link was lost, and {call.op} may or may not have happened"))
                continue
            try:
                self._send(call)
            except (TypeError, ValueError) as not_json:
                call.settle(not_json)

    def _end(self, error: ExitError) -> None:
        self._exit = error
        self._on_end(error)
        for call in self._held:
            call.settle(copy.copy(error))
        self._held.clear()
        self._ended.set()
