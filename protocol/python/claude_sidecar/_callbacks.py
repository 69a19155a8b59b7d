"""Runs the host's callbacks, and answers the sidecar's requests with what they give."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any, TypeAlias, TypeVar

from ._link import Frame

Params = TypeVar("Params")
Answer = TypeVar("Answer")
Callback: TypeAlias = Callable[[Params], Answer | Awaitable[Answer]]
Report: TypeAlias = Callable[[str, Exception], None]
"""Takes the name of a callback, and what it raised."""


class Callbacks:
    def __init__(self, respond: Callable[[Frame], None], report: Report) -> None:
        self._respond = respond
        self._report = report
        self._running: dict[int, tuple[asyncio.Task[None], str | None]] = {}
        """The task and the session of each request."""
        self._withdrawn: set[int] = set()

    def answer(self, request: Frame, callback: Callback[Any, Any] | None) -> None:
        def forget(_: object) -> None:
            del self._running[request["id"]]
            self._withdrawn.discard(request["id"])

        task = asyncio.create_task(self._run(request, callback))
        self._running[request["id"]] = task, request["params"].get("session_id")
        task.add_done_callback(forget)

    def cancel(self, request_id: int) -> None:
        if request_id in self._running:
            self._withdrawn.add(request_id)
            self._running[request_id][0].cancel()

    def cancel_all(self, of_session: str | None = None) -> None:
        for request_id, (_, session_id) in self._running.items():
            if of_session in (None, session_id):
                self.cancel(request_id)

    async def _run(self, request: Frame, callback: Callback[Any, Any] | None) -> None:
        def respond(**outcome: object) -> None:
            if request["id"] not in self._withdrawn:
                self._respond({"kind": "response", "id": request["id"], **outcome})

        op, params = request["op"], request["params"]
        if callback is None:
            respond(error={"code": "unknownOperation", "message": f"the host has no callback for {op}"})
            return
        try:
            respond(result=await _without_exit(callback, params))
        except asyncio.CancelledError:
            # Something that the callback awaited may be what was cancelled, and then the sidecar still waits.
            respond(error={"code": "cancelled", "message": "the host's callback was cancelled"})
            raise
        except Exception as error:
            respond(error={"code": "internal", "message": f"{type(error).__name__}: {error}".removesuffix(": ")})
            subject = params.get("tool_name") or params.get("event") or params.get("server")
            self._report(f"the callback for {op} ({subject})", error)


async def _without_exit(callback: Callback[Any, Any], params: Frame) -> Any:
    """A `sys.exit`, as from argparse on the model's arguments, would end the event loop with all its sessions."""
    try:
        result = callback(params)
        return await result if inspect.isawaitable(result) else result
    except SystemExit as error:
        raise RuntimeError(f"the function called sys.exit({error.code!r})") from error


async def invoke(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls a function of the host. A plain `def` runs in a thread, since it may block."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(function(*args, **kwargs))
        except StopIteration as error:  # An asyncio future refuses to carry it, and would never finish.
            outcome.set_exception(RuntimeError("the function raised StopIteration").with_traceback(error.__traceback__))
        except BaseException as error:
            outcome.set_exception(error)

    # Not the loop's executor: `asyncio.run` waits for that, so an `input()` that nobody answers would block the exit.
    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    result = await asyncio.wrap_future(outcome)
    return await result if inspect.isawaitable(result) else result


def require_plain(**observers: object) -> None:
    for name, observer in observers.items():
        if inspect.iscoroutinefunction(observer):
            raise TypeError(f"`{name}` must not be async; put what it gets on a queue")
