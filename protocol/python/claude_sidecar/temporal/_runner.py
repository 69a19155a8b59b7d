"""The activity, and the one sidecar that serves all of a worker's sessions."""

import asyncio
import time
import uuid
import weakref
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from temporalio import activity

from .._callbacks import invoke
from .._errors import RequestError
from .._link import StrPath
from .._options import SessionOptions
from .._sidecar import Sidecar
from ._attempt import TurnAttempt, settled
from ._errors import final, from_refusal
from ._messages import RUN_TURN, TurnOutcome, TurnRequest
from ._store import Store, fingerprint, last_finished

OptionsFor = Callable[[TurnRequest], SessionOptions | Awaitable[SessionOptions]]
OWN_OPTIONS = ("session_id", "persist")
NO_BRANCHES = (
    "a conversation can't branch, since the store keeps only its newest exports. A reset works if the same prompts and "
    "decisions follow it. Otherwise go on from the newest progress, which after a reset the earlier run has"
)


class TurnRunner:
    """Give a worker `runner.run_turn` as an activity, inside `async with TurnRunner(...) as runner`."""

    def __init__(
        self,
        store: StrPath = "sessions",
        *,
        storage_options: Mapping[str, Any] | None = None,
        options: SessionOptions | OptionsFor | None = None,
        workspaces: StrPath = "workspaces",
        max_awake: int = 8,
        offline: bool | StrPath = False,
        command: Sequence[StrPath] | None = None,
        args: Sequence[StrPath] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        """`store` is a folder or any URL of fsspec, such as `s3://bucket/sessions`, and `storage_options` go with it.

        `options` are those of each session, with tools and hooks as functions. If it is a function, it is called before
        each attempt, and can prepare the working files. With no `cwd`, a session gets its own folder in `workspaces`.

        At most `max_awake` CLIs run at once. The rest are as in `Sidecar.spawn`.
        """
        self._store = Store(str(store), dict(storage_options or {}))
        self._options = options or {}
        self._workspaces = Path(workspaces).resolve()
        flags = [*args, f"--max-awake={max_awake}"]
        self._spawn = partial(Sidecar.spawn, offline=offline, command=command, args=flags, env=env)
        self._running: tuple[Sidecar, asyncio.Task[int]] | None = None
        self._spawning = asyncio.Lock()
        self._busy: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    async def __aenter__(self) -> "TurnRunner":
        await self._sidecar()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._running:
            await self._running[0].close()

    @activity.defn(name=RUN_TURN)
    async def run_turn(self, request: TurnRequest) -> TurnOutcome:
        """Runs one turn, with its subagents and their follow-ups. An error's `type` is the protocol's code."""
        check(request)
        deadline = None if request.timeout_s is None else time.monotonic() + request.timeout_s
        heartbeats = asyncio.create_task(beat())
        try:
            # An attempt that has timed out may still be ending here.
            async with self._busy.setdefault(request.session_id, asyncio.Lock()):
                return await self._run(request, deadline)
        except RequestError as refusal:
            raise from_refusal(refusal) from refusal
        finally:
            heartbeats.cancel()

    async def _run(self, request: TurnRequest, deadline: float | None) -> TurnOutcome:
        info = activity.info()
        earlier = await self._store.attempts(request.session_id, request.step)
        if any(attempt.fingerprint != fingerprint(request) for attempt in earlier.values()):
            raise final("stepReused", f"step {request.step} has run with another prompt or decision; {NO_BRANCHES}")
        kept = await self._store.kept_steps(request.session_id)
        is_past = any(step > request.step for step in kept)
        if (finished := last_finished(earlier)) and finished.outcome:
            # Whoever resets a workflow to the turn that failed wants that turn tried again.
            is_retried = finished.failure and finished.run_id not in (None, info.workflow_run_id) and not is_past
            if not is_retried:
                return settled(finished.outcome, finished.failure)
        if is_past:
            message = f"the conversation is at step {kept[-1]}, and has no outcome of step {request.step}"
            raise final("stepReused", f"{message}; {NO_BRANCHES}")
        # Each export is whole, so the store would otherwise grow with the square of a conversation's length.
        for step in kept:
            if request.snapshot and step < request.snapshot.step:
                await self._store.remove_exports(request.session_id, step)
        options = await self._options_for(request)
        # After a reset, Temporal counts the attempts from 1 again.
        last = max(earlier, default=0)
        number = info.attempt if info.attempt > last else last + info.attempt
        attempt = TurnAttempt(await self._sidecar(), self._store, request, number, deadline)
        return await attempt.run(options, list(earlier.values()))

    async def _options_for(self, request: TurnRequest) -> dict[str, Any]:
        own = await invoke(self._options, request) if callable(self._options) else self._options
        options = {**request.options, **own}
        check_options(options)
        if not options.get("cwd"):
            options["cwd"] = self._workspaces / request.session_id
            options["cwd"].mkdir(parents=True, exist_ok=True)
        return options

    async def _sidecar(self) -> Sidecar:
        """A sidecar that has died is replaced."""
        async with self._spawning:
            if not self._running or self._running[1].done():
                sidecar = await self._spawn()
                self._running = sidecar, asyncio.create_task(sidecar.wait())
            return self._running[0]


def check(request: TurnRequest) -> None:
    try:
        is_uuid = str(uuid.UUID(request.session_id)) == request.session_id
    except ValueError:
        is_uuid = False
    if not is_uuid:
        raise final("malformedRequest", f"session_id: {request.session_id!r} is no UUID in lower case")
    is_decision = bool(request.approval and request.decision and request.snapshot)
    if is_decision == (request.prompt is not None):
        raise final("malformedRequest", "give either `prompt`, or `approval` and `decision` with their `snapshot`")


def check_options(options: Mapping[str, Any]) -> None:
    for name in OWN_OPTIONS:
        if options.get(name) is not None:
            raise final("malformedRequest", f"{name}: the activity stores and resumes the session itself; drop this")


async def beat() -> None:
    """Heartbeats tell Temporal that the worker lives, and their answers bring a cancellation."""
    timeout = activity.info().heartbeat_timeout
    while True:
        activity.heartbeat()
        await asyncio.sleep(timeout.total_seconds() / 4 if timeout else 5)
