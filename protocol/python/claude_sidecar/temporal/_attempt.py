"""One attempt at a turn: fetch the session, run the turn, and store the session again."""

import asyncio
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError

from .. import wire
from .._errors import RequestError, TurnError
from .._outcome import combine
from .._session import AGENT_TASKS, Session
from .._sidecar import Sidecar
from ._approvals import with_approvals
from ._errors import final, may_pass
from ._messages import Approval, Snapshot, TurnOutcome, TurnRequest
from ._store import Attempt, Failure, Store, fingerprint

CARRY_ON = "Your work on the last request was cut short. Carry on with it, and don't repeat what is done."


class TurnAttempt:
    def __init__(self, sidecar: Sidecar, store: Store, request: TurnRequest, number: int) -> None:
        self._sidecar, self._store, self._request = sidecar, store, request
        self._at = Snapshot(request.step, number)
        self._ends: list[wire.TurnCompleted] = []
        self._cost_usd = 0.0
        self._called_a_tool = False
        self._has_agents = False
        self._profile: str | None = None
        self._cost_changed = asyncio.Event()
        self._is_over = False
        self._local_ids: set[str] = set()
        """The sessions that this attempt has opened or stored on this worker."""

    async def run(self, options: Mapping[str, Any], earlier: list[Attempt]) -> TurnOutcome:
        request = self._request
        cut = [each for step in request.cut_steps for each in await self._store.attempts(request.session_id, step)]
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
            await self._work(session, request.prompt)
            return await self._conclude(session, spent)
        finally:
            # The store has the session now. A copy here would go stale, and refuse the next import.
            await self._forget(*self._local_ids)

    async def _open(self, start: Snapshot | None, options: dict[str, Any], *, has_run: bool) -> Session[Any]:
        session_id, observer = self._request.session_id, options.get("on_event")

        def on_event(event: wire.Event) -> None:
            self._note(event)
            if observer:
                observer(event)

        options = {**options, "on_event": on_event}
        if start:
            session_id = start.transcript_id or session_id
            await self._fetch(start, session_id, options["cwd"])
        elif has_run:  # Unless this conversation made it, a stored session of this id is somebody else's.
            await self._forget(session_id)
        try:
            if start:
                return await self._sidecar.resume(session_id, **options)
            return await self._sidecar.start(**options, session_id=session_id)
        except (TypeError, ValueError) as error:
            raise final("malformedRequest", f"options: {error}") from error
        except asyncio.CancelledError:
            # The session may have opened just before the cancellation arrived.
            with suppress(RequestError):
                await self._sidecar.request("session.close", {"session_id": session_id})
            raise

    async def _fetch(self, start: Snapshot, transcript_id: str, cwd: object) -> None:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "session.tar")
            try:
                await self._store.download(self._request.session_id, start, file)
            except FileNotFoundError as missing:
                message = f"the store has no {missing}; give all workers of a task queue the same store"
                raise final("missingSnapshot", message) from missing
            # An attempt that was killed here may have left a copy with a turn that the store lacks.
            await self._forget(transcript_id)
            self._local_ids.add(transcript_id)
            await self._sidecar.import_session(str(file), cwd=str(cwd), profile=self._profile)

    async def _work(self, session: Session[Any], prompt: str | None) -> None:
        """With no prompt, the resume itself has gone on with the deferred call."""
        accounting = asyncio.create_task(self._record_spending())
        try:
            await self._record()
            if prompt is not None:
                with suppress(TurnError):
                    await session.send(prompt)
            await session.settled()
        except asyncio.CancelledError:
            await session.interrupt(stop_tasks=True)
            raise
        finally:
            await session.close()
            self._is_over = True
            self._cost_changed.set()
            await accounting
            if not self._is_finished():
                await self._checkpoint(session)

    async def _conclude(self, session: Session[Any], spent_earlier: float) -> TurnOutcome:
        if not self._ends:
            raise final("nothingDeferred", "the session has no call that waits for this decision")
        end = combine(self._ends)
        if not self._is_finished():
            error = end.get("error") or {"code": end["status"], "message": "the turn was cut short"}
            raise ApplicationError(error["message"], type=error["code"])
        snapshot = await self._export(session)
        call = end.get("deferred")
        approval = Approval(call["tool_id"], call["tool_name"], call["input"]) if call else None
        cost_usd = spent_earlier + self._cost_usd
        outcome = TurnOutcome(end["status"], end["text"], cost_usd, snapshot, end.get("structured_output"), approval)
        failure = Failure(end["error"]["code"], end["error"]["message"]) if "error" in end else None
        await self._record(outcome=outcome, failure=failure)
        return settled(outcome, failure)

    def _is_finished(self) -> bool:
        """Whether another attempt would have nothing to add."""
        if not self._ends or any(end["status"] == "interrupted" for end in self._ends):
            return False
        end = combine(self._ends)
        return "error" not in end or not may_pass(end["error"])

    async def _checkpoint(self, session: Session[Any]) -> None:
        is_worth_keeping = self._called_a_tool or any(end["status"] == "interrupted" for end in self._ends)
        checkpoint = await self._export(session) if is_worth_keeping else None
        await self._record(checkpoint=checkpoint, called_a_tool=self._called_a_tool)

    async def _record(self, **end: Any) -> None:
        attempt = Attempt(fingerprint(self._request), self._cost_usd, **end)
        await self._store.record(self._request.session_id, self._at, attempt)

    async def _export(self, session: Session[Any]) -> Snapshot | None:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "session.tar")
            try:
                await self._sidecar.export_session(session.state["transcript_id"], str(file), profile=self._profile)
            except RequestError as error:
                if error.code == "unknownSession":  # The CLI stored nothing, so the next turn starts a new session.
                    return None
                raise
            await self._store.upload(self._request.session_id, self._at, file)
        return replace(self._at, transcript_id=session.state["transcript_id"])

    async def _forget(self, *session_ids: str) -> None:
        for session_id in session_ids:
            try:
                await self._sidecar.delete_session(session_id, profile=self._profile)
            except RequestError as error:
                if error.code != "unknownSession":
                    raise

    def _note(self, event: wire.Event) -> None:
        cost_usd = self._cost_usd
        if event["op"] == "session.ready" or event["op"] == "session.updated":
            self._local_ids.add(event["params"]["transcript_id"])
            self._has_agents = any(task["type"] in AGENT_TASKS for task in event["params"]["tasks"])
        elif event["op"] == "tool.started":
            self._called_a_tool = True
        elif event["op"] == "usage.updated":
            cost_usd = event["params"]["cost_usd"]
        elif event["op"] == "turn.completed":
            self._ends.append(event["params"])
            cost_usd = sum(end["cost_usd"] for end in self._ends)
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


def newest_export(attempts: list[Attempt]) -> Snapshot | None:
    exports = (attempt.outcome.snapshot if attempt.outcome else attempt.checkpoint for attempt in reversed(attempts))
    return next(filter(None, exports), None)


def settled(outcome: TurnOutcome, failure: Failure | None) -> TurnOutcome:
    """Raises the error of a turn that failed for good."""
    if failure:
        raise final(failure.code, failure.message, outcome)
    return outcome
