"""Requests and their responses, over one link."""

import asyncio
import copy
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from . import wire
from ._errors import ExitError, RequestError
from ._link import Frame, Link, StrPath

HELLO = {"protocol": 1, "client": "claude-sidecar for Python"}

Settle: TypeAlias = Callable[[Any], None]
"""Takes a request's result, or the exception that stands for it, before any later frame is read."""
Cancel: TypeAlias = Callable[[], object]


@dataclass(frozen=True)
class Command:
    argv: Sequence[StrPath]
    cwd: StrPath | None
    env: Mapping[str, str] | None
    on_stderr: Callable[[str], object] | None


class Caller(Protocol):
    def call(self, op: str, params: Mapping[str, Any], settle: Settle) -> Cancel: ...


class Connection:
    def __init__(self, command: Command, on_frame: Callable[[Frame], None], on_end: Callable[[ExitError], None]):
        self._command = command
        self._on_frame = on_frame
        self._on_end = on_end
        self._link = Link(self._receive, self._end, command.on_stderr)
        self._ids = itertools.count(1)
        self._calls: dict[int, Settle] = {}
        self._exit: ExitError | None = None

    async def open(self, **params: object) -> wire.Greeting:
        await self._link.start(self._command.argv, self._command.cwd, self._command.env)
        try:
            hello: wire.Greeting = await ask(self, "hello", {**HELLO, **params})
        except BaseException:
            self._link.terminate()
            await self.wait()
            raise
        return hello

    def call(self, op: str, params: Mapping[str, Any], settle: Settle) -> Cancel:
        request_id = next(self._ids)
        self.send(request_id, op, params, settle)
        return lambda: self.call("request.cancel", {"id": request_id}, ignore)

    def send(self, request_id: int, op: str, params: Mapping[str, Any], settle: Settle) -> None:
        if self._exit:
            settle(copy.copy(self._exit))
        else:
            self._link.send({"kind": "request", "id": request_id, "op": op, "params": params})
            self._calls[request_id] = settle

    @property
    def has_ended(self) -> bool:
        return self._exit is not None

    def respond(self, response: Frame) -> None:
        self._link.send(response)

    def close(self) -> None:
        self._link.close()

    async def wait(self) -> int:
        return await self._link.wait()

    def _receive(self, frame: Frame) -> None:
        if frame["kind"] != "response":
            self._on_frame(frame)
        elif settle := self._calls.pop(frame["id"], None):
            error = frame.get("error")
            settle(RequestError(error["code"], error["message"], error.get("data")) if error else frame["result"])

    def _end(self, error: ExitError) -> None:
        self._exit = error
        self._on_end(error)
        for settle in self._calls.values():
            settle(copy.copy(error))  # A copy for each, since a raise adds to an exception's traceback.
        self._calls.clear()


async def ask(
    caller: Caller, op: str, params: Mapping[str, Any], on_result: Callable[[Any], Any] = lambda result: result
) -> Any:
    """Sends a request, and gives what `on_result` makes of its result. That runs before any later frame is read."""
    response: asyncio.Queue[Any] = asyncio.Queue()
    cancel = caller.call(
        op, params, lambda got: response.put_nowait(got if isinstance(got, Exception) else on_result(got))
    )
    try:
        outcome = await response.get()
    except asyncio.CancelledError:
        cancel()
        raise
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def present(params: Mapping[str, Any] | None) -> dict[str, Any]:
    """Without the `None`s, since an older sidecar refuses a param that it doesn't know even then."""
    return {name: value for name, value in (params or {}).items() if value is not None}


def ignore(_: object) -> None:
    pass
