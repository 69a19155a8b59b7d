"""Answers the sidecar's requests."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from ._link import Frame

Params = TypeVar("Params")
Result = TypeVar("Result")
Callback: TypeAlias = Callable[[Params], Result | Awaitable[Result]]


class Callbacks:
    def __init__(self, by_op: Mapping[str, Callback[Any, Any] | None], send: Callable[[Frame], None]) -> None:
        self._by_op = by_op
        self._send = send
        self._running: dict[int, asyncio.Task[None]] = {}
        self._withdrawn: set[int] = set()

    def answer(self, request: Frame) -> None:
        def forget(_: object) -> None:
            del self._running[request["id"]]
            self._withdrawn.discard(request["id"])

        task = self._running[request["id"]] = asyncio.create_task(self._run(request))
        task.add_done_callback(forget)

    def cancel(self, request_id: int) -> None:
        if task := self._running.get(request_id):
            self._withdrawn.add(request_id)
            task.cancel()

    def cancel_all(self) -> None:
        for request_id in self._running:
            self.cancel(request_id)

    async def _run(self, request: Frame) -> None:
        def respond(**outcome: object) -> None:
            if request["id"] not in self._withdrawn:
                self._send({"kind": "response", "id": request["id"], **outcome})

        callback = self._by_op.get(request["op"])
        if callback is None:
            respond(error={"code": "unknownOperation", "message": f"the host has no callback for {request['op']}"})
            return
        try:
            result = callback(request["params"])
            respond(result=await result if inspect.isawaitable(result) else result)
        except asyncio.CancelledError:
            # Something that the callback awaited may be what was cancelled, and then the sidecar still waits.
            respond(error={"code": "cancelled", "message": "the host's callback was cancelled"})
            raise
        except Exception as error:
            respond(error={"code": "internal", "message": str(error) or type(error).__name__})
