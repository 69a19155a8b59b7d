"""One attempt at a turn: fetch the session, run the turn, and store the session again."""

import asyncio
import tempfile
import time
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError

from .. import wire
from .._errors import ExitError, RequestError, TurnError
from .._session import Session
from .._sidecar import Sidecar
from ._approvals import with_approvals
from ._errors import final, may_pass
from ._fitting import fit_outcome
from ._messages import Approval, Snapshot, TurnOutcome, TurnRequest
from ._store import Attempt, Failure, Store, fingerprint

CARRY_ON = "Your work on the last request was cut short. Carry on with it, and don't repeat what is done."
NOT_BEGUN = "the turn's timeout passed before the turn could begin"
AGENT_TASKS = ("agent", "workflow")


class TurnAttempt:
    def __init__(
        self, sidecar: Sidecar, store: Store, request: TurnRequest, number: int, deadline: float | None
    ) -> None:
        """`deadline` is a time of `time.monotonic`."""
        self._sidecar, self._store, self._request = sidecar, store, request
        self._at = Snapshot(request.step, number)
        self._deadline = deadline
        self._id = request.session_id
        """The session's id on this worker."""
        self._has_copy = False
        """This attempt has stored the session on this worker."""
        self._has_begun = False
        self._has_timed_out = False
        self._turn_id: str | None = None
        """That of the prompt, or of the deferred call that the resume went on with."""
        self._turn_costs: list[float] = []
        self._works: dict[str | None, wire.TurnCompleted] = {}
        self._cost_usd = 0.0
        self._called_a_tool = False
        self._has_agents = False
        self._profile: str | None = None
        self._cost_changed = asyncio.Event()
        self._is_over = False

    async def run(self, options: Mapping[str, Any], earlier: list[Attempt]) -> TurnOutcome:
        request = self._request
        cut: list[Attempt] = []
        for step in request.cut_steps:
            cut += (await self._store.attempts(request.session_id, step)).values()
        spent = sum(attempt.cost_usd for attempt in [*cut, *earlier])
        half_done = newest_export([attempt for attempt in earlier if attempt.called_a_tool])
        start = half_done or newest_export(cut) or request.snapshot
        if request.max_budget_usd is not None:
            left = request.max_budget_usd - spent
            if left <= 0:
                message = f"the budget is spent: {request.max_budget_usd:g} USD were left for this turn"
                raise final("maxBudget", message, TurnOutcome("failed", "", spent, start))
            options = {**options, "max_budget_usd": min(left, options.get("max_budget_usd") or left)}
        if half_done:
            request = replace(request, prompt=CARRY_ON, approval=None, decision=None)
        options = with_approvals(options, request, lambda: self._has_agents)
        self._profile = options.get("profile")
        try:
            session = await self._open(start, options, has_run=request.step > 1 or bool(earlier))
            return await self._work(session, request.prompt, spent)
        finally:
            # The store has the session now. A copy here would go stale, and refuse the next import.
            if self._has_copy:
                await self._forget()

    async def _open(self, start: Snapshot | None, options: dict[str, Any], *, has_run: bool) -> Session[Any]:
        observer = options.get("on_event")

        def on_event(event: wire.Event) -> None:
            self._note(event)
            if observer:
                observer(event)

        options = {**options, "on_event": on_event}
        if start:
            await self._fetch(start, options["cwd"])
        elif has_run:  # Unless this conversation made it, a stored session of this id is somebody else's.
            await self._forget()
        if self._time_left() == 0:
            raise ApplicationError(NOT_BEGUN, type="timeout")
        try:
            if start:
                return await self._sidecar.resume(self._id, **options)
            return await self._sidecar.start(**options, session_id=self._id)
        except (TypeError, ValueError) as error:
            raise final("malformedRequest", f"options: {error}") from error
        except asyncio.CancelledError:
            # The session may have opened just before the cancellation arrived.
            with suppress(RequestError):
                await self._sidecar.request("session.close", {"session_id": self._id})
            raise

    async def _fetch(self, start: Snapshot, cwd: object) -> None:
        self._id = start.transcript_id or self._id
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "session.tar")
            try:
                await self._store.download(self._request.session_id, start, file)
            except FileNotFoundError as missing:
                raise final("missingSnapshot", await self._why_missing(start)) from missing
            # An attempt that was killed here may have left a copy with a turn that the store lacks.
            await self._forget()
            self._has_copy = True
            await self._sidecar.import_session(str(file), cwd=str(cwd), profile=self._profile)

    async def _why_missing(self, start: Snapshot) -> str:
        session_id = self._request.session_id
        what = f"the store has no export of step {start.step} of {session_id}"
        if any(step > start.step for step in await self._store.kept_steps(session_id)):
            return f"{what}, since it keeps only the newest ones; go on from the newest progress"
        return f"{what}; unless that was deleted, give all workers of a task queue the same store"

    async def _work(self, session: Session[Any], prompt: str | None, spent_earlier: float) -> TurnOutcome:
        accounting = asyncio.create_task(self._record_spending())
        stop: BaseException | None = None
        try:
            await self._talk(session, prompt)
        except (asyncio.CancelledError, Exception) as error:
            stop = error
        # A cancellation from here on would lose a turn that has run.
        return await to_its_end(self._wind_up(session, accounting, spent_earlier, stop))

    async def _talk(self, session: Session[Any], prompt: str | None) -> None:
        """With no prompt, the resume itself has gone on with the deferred call."""

        async def work() -> None:
            if turn:
                with suppress(TurnError):
                    await turn
            await session.settled()

        await self._record()
        turn = session.turn if prompt is None else session.send(prompt)
        self._turn_id = turn.id if turn else None
        try:
            await asyncio.wait_for(work(), self._time_left())
        except asyncio.TimeoutError as error:
            # A turn that still waited for a free CLI has done nothing, and another worker may have room for it.
            if not self._has_begun:
                raise ApplicationError(NOT_BEGUN, type="timeout") from error
            self._has_timed_out = True

    async def _wind_up(
        self, session: Session[Any], accounting: asyncio.Task[None], spent_earlier: float, stop: BaseException | None
    ) -> TurnOutcome:
        try:
            if stop or self._has_timed_out:
                with suppress(RequestError, ExitError):  # The close ends it all the same.
                    await session.interrupt(stop_tasks=True)
            await session.close()
        finally:
            self._is_over = True
            self._cost_changed.set()
            await accounting
        work = self._works.get(self._turn_id)
        if work and (self._has_timed_out or (not stop and is_finished(work))):
            return await self._conclude(work, spent_earlier)
        await self._checkpoint()
        if stop:
            raise stop
        if not work:
            raise final("nothingDeferred", "the session has no call that waits for this decision")
        error = work.get("error") or {"code": work["status"], "message": "the turn was cut short"}
        raise ApplicationError(error["message"], type=error["code"])

    async def _conclude(self, end: wire.TurnCompleted, spent_earlier: float) -> TurnOutcome:
        snapshot = await self._export()
        outcome = TurnOutcome(end["status"], end["text"], spent_earlier + self._cost_usd, snapshot, step=self._at.step)
        if self._has_timed_out:
            outcome = replace(outcome, status="failed")
            failure: Failure | None = Failure("timeout", f"the turn was stopped after {self._request.timeout_s:g} s")
        else:
            call = end.get("deferred")
            approval = Approval(call["tool_id"], call["tool_name"], call["input"]) if call else None
            outcome = replace(outcome, output=end.get("structured_output"), approval=approval)
            failure = Failure(end["error"]["code"], end["error"]["message"]) if "error" in end else None
        await self._record(outcome=outcome, failure=failure, called_a_tool=self._called_a_tool)
        return settled(outcome, failure)

    def _time_left(self) -> float | None:
        return None if self._deadline is None else max(0, self._deadline - time.monotonic())

    async def _checkpoint(self) -> None:
        was_interrupted = any(work["status"] == "interrupted" for work in self._works.values())
        checkpoint = await self._export() if self._called_a_tool or was_interrupted else None
        await self._record(checkpoint=checkpoint, called_a_tool=self._called_a_tool)

    async def _record(self, **end: Any) -> None:
        attempt = Attempt(fingerprint(self._request), self._cost_usd, run_id=activity.info().workflow_run_id, **end)
        await self._store.record(self._request.session_id, self._at, attempt)

    async def _export(self) -> Snapshot | None:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "session.tar")
            try:
                await self._sidecar.export_session(self._id, str(file), profile=self._profile)
            except RequestError as error:
                if error.code == "unknownSession":  # The CLI stored nothing, so the next turn starts a new session.
                    return None
                raise
            await self._store.upload(self._request.session_id, self._at, file)
        return replace(self._at, transcript_id=self._id)

    async def _forget(self) -> None:
        try:
            await self._sidecar.delete_session(self._id, profile=self._profile)
        except RequestError as error:
            if error.code != "unknownSession":
                raise

    def _note(self, event: wire.Event) -> None:
        cost_usd = self._cost_usd
        if event["op"] == "session.ready" or event["op"] == "session.updated":
            self._has_copy = True
            self._has_agents = any(task["type"] in AGENT_TASKS for task in event["params"]["tasks"])
        elif event["op"] == "turn.started":
            self._has_begun = True
        elif event["op"] == "tool.started":
            self._called_a_tool = True
        elif event["op"] == "usage.updated":
            cost_usd = event["params"]["cost_usd"]
        elif event["op"] == "turn.completed":
            self._turn_costs.append(event["params"]["cost_usd"])
            cost_usd = sum(self._turn_costs)
        elif event["op"] == "work.completed":
            self._works[event["params"]["turn_id"]] = event["params"]
        if cost_usd > self._cost_usd:
            self._cost_usd = cost_usd
            self._cost_changed.set()

    async def _record_spending(self) -> None:
        """After each reply of the model, so that a worker's death hides little from the budget."""
        while await self._cost_changed.wait() and not self._is_over:
            self._cost_changed.clear()
            try:
                await self._record()
            except Exception as error:  # A later record makes up for it, and the turn need not run again.
                activity.logger.warning("the cost so far was not stored: %s", error)


async def to_its_end(work: Coroutine[None, None, TurnOutcome]) -> TurnOutcome:
    """Ignores cancellations. The workflow notes its own, and starts no further turn."""
    task = asyncio.create_task(work)
    while not task.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([task])
    return task.result()


def is_finished(work: wire.TurnCompleted) -> bool:
    """Whether another attempt would have nothing to add."""
    return work["status"] != "interrupted" and not ("error" in work and may_pass(work["error"]))


def newest_export(attempts: list[Attempt]) -> Snapshot | None:
    exports = (attempt.outcome.snapshot if attempt.outcome else attempt.checkpoint for attempt in reversed(attempts))
    return next(filter(None, exports), None)


def settled(outcome: TurnOutcome, failure: Failure | None) -> TurnOutcome:
    """The activity's result. Raises the error of a turn that failed for good."""
    outcome = fit_outcome(outcome)
    if failure:
        raise final(failure.code, failure.message, outcome)
    return outcome
