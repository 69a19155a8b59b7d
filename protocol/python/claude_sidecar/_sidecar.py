import asyncio
import copy
import inspect
import itertools
import re
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from os import PathLike
from typing import Any, cast

from . import wire
from ._binary import default_binary
from ._callbacks import Callback, Callbacks
from ._errors import ExitError, RequestError
from ._link import Frame, Link
from ._requests import Requests
from ._turn import Turn

PROTOCOL = 1

Settle = Callable[[Any], None]
"""Takes a request's result, or the exception that stands for it."""


class Sidecar(Requests):
    """One sidecar process, which holds any number of sessions. Make one with `spawn`."""

    hello: wire.Greeting
    """The result of the greeting."""

    @classmethod
    async def spawn(
        cls,
        *,
        command: Sequence[str | PathLike[str]] | None = None,
        args: Sequence[str | PathLike[str]] = (),
        cwd: str | PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        on_permission: Callback[wire.PermissionRequest, wire.PermissionResult] | None = None,
        on_tool: Callback[wire.ToolCall, wire.ToolResult] | None = None,
        on_hook: Callback[wire.HookCall, dict[str, Any]] | None = None,
        on_elicitation: Callback[wire.Elicitation, wire.ElicitationResult] | None = None,
        on_event: Callable[[wire.Event], None] | None = None,
        on_stderr: Callable[[str], object] | None = None,
    ) -> "Sidecar":
        """Starts a sidecar and greets it.

        `command` is the program and its first arguments: by default the packaged binary, else `claude-sidecar` on
        PATH. `args` are the sidecar's flags, and `env` is the command's whole environment.

        The four callbacks may be async. Each runs in a task that is cancelled when its request is withdrawn, and
        what it raises becomes an error response. Without `on_permission`, every call that asks is denied.

        `on_event` sees every event in order, and `on_stderr` the log. They are plain functions.
        """
        command = [default_binary()] if command is None else command
        if not command or isinstance(command, str) or isinstance(args, str):
            raise TypeError("`command` must be a list of the program and its arguments, and `args` a list")
        if inspect.iscoroutinefunction(on_event) or inspect.iscoroutinefunction(on_stderr):
            raise TypeError("`on_event` and `on_stderr` must not be async; put what they get on a queue")
        callbacks: dict[str, Callback[Any, Any] | None] = {
            "permission.request": on_permission or (lambda _: {"behavior": "deny"}),
            "tool.call": on_tool,
            "hook.call": on_hook,
            "elicitation.request": on_elicitation,
        }
        sidecar = cls(callbacks, on_event, on_stderr)
        await sidecar._link.start([*command, *args], cwd, env)
        try:
            sidecar.hello = await sidecar.request(
                "hello", {"protocol": PROTOCOL, "client": "claude-sidecar for Python"}
            )
        except BaseException:
            sidecar._link.terminate()
            await sidecar.wait()
            raise
        return sidecar

    def __init__(
        self,
        callbacks: Mapping[str, Callback[Any, Any] | None],
        on_event: Callable[[wire.Event], None] | None,
        on_stderr: Callable[[str], object] | None,
    ) -> None:
        self._link = Link(self._receive, self._end, on_stderr)
        self._callbacks = Callbacks(callbacks, self._link.send)
        self._on_event = on_event
        self._ids = itertools.count(1)
        self._calls: dict[int, Settle] = {}
        # By session too: a host that picks its own turn ids may use one in several sessions.
        self._turns: dict[tuple[str | None, str | None], Turn] = {}
        self._session_ids: dict[str, str] = {}
        self._exit: ExitError | None = None

    def turn(self, params: wire.Submit) -> AsyncIterator[wire.Event]:
        """Submits a prompt at once, and gives the events with its `turn_id`.

        The last is `turn.completed`, whatever its status. Leaving the loop early does not interrupt the turn.
        """
        turn = Turn()
        session_id = params.get("session_id")

        # Called as the response is read, so before any event of the turn.
        def settle(outcome: wire.Submitted | Exception) -> None:
            if isinstance(outcome, Exception):
                turn.push(outcome)
            else:
                self._turns[self._session_ids.get(_digits(session_id or "")), outcome["turn_id"]] = turn

        self._call("input.submit", params, settle)
        return turn.events()

    async def wait(self) -> int:
        """Waits until the sidecar has ended, for any reason. Gives its exit code, which is negative for a signal."""
        return await self._link.wait()

    async def close(self) -> None:
        """Ends the sidecar and its sessions, and waits for that. Open turns end as `interrupted`."""
        self._link.close()
        await self.wait()

    async def __aenter__(self) -> "Sidecar":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _request(self, op: str, params: Mapping[str, Any] | None) -> Any:
        response: asyncio.Queue[Any] = asyncio.Queue()
        request_id = self._call(op, params, response.put_nowait)
        try:
            outcome = await response.get()
        except asyncio.CancelledError:
            self._call("request.cancel", {"id": request_id}, lambda _: None)
            raise
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _call(self, op: str, params: Mapping[str, Any] | None, settle: Settle) -> int:
        request_id = next(self._ids)
        if self._exit:
            settle(copy.copy(self._exit))
        else:
            self._link.send({"kind": "request", "id": request_id, "op": op, "params": params or {}})
            self._calls[request_id] = settle
        return request_id

    def _receive(self, frame: Frame) -> None:
        if frame["kind"] == "response" and (settle := self._calls.pop(frame["id"], None)):
            error = frame.get("error")
            settle(RequestError(error["code"], error["message"], error.get("data")) if error else frame["result"])
        elif frame["kind"] == "request":
            self._callbacks.answer(frame)
        elif frame["kind"] == "event":
            self._deliver(cast(wire.Event, frame), frame.get("params") or {})

    def _deliver(self, event: wire.Event, params: Frame) -> None:
        if event["op"] == "request.cancelled":
            self._callbacks.cancel(params["id"])
        if event["op"] in ("session.ready", "session.updated"):
            for name in "session_id", "transcript_id":
                self._session_ids[_digits(params[name])] = params["session_id"]
        for key in (params.get("session_id"), params.get("turn_id")), (None, params.get("turn_id")):
            if turn := self._turns.get(key):
                turn.push(event)
                if event["op"] == "turn.completed":
                    del self._turns[key]
                break
        try:
            if self._on_event:
                self._on_event(event)
        except Exception as error:
            # Raised from here, it would lose the other frames of this read.
            asyncio.get_running_loop().call_exception_handler({"message": "on_event raised", "exception": error})

    def _end(self, error: ExitError) -> None:
        self._exit = error
        self._callbacks.cancel_all()
        # A copy for each, since a raise adds to an exception's traceback.
        for settle in [*self._calls.values(), *(turn.push for turn in self._turns.values())]:
            settle(copy.copy(error))
        self._calls.clear()
        self._turns.clear()


def _digits(uuid: str) -> str:
    """The sidecar takes a UUID in either case, with or without dashes, in braces or as a URN."""
    return re.sub(r"urn:uuid:|[-{}]", "", uuid.lower())
