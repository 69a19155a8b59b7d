"""One attempt at a turn: fetch the session, run the turn, and store the session again."""

import asyncio
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from temporalio.exceptions import ApplicationError

from .. import wire
from .._errors import RequestError, TurnError
from .._outcome import combine
from .._session import Session
from .._sidecar import Sidecar
from ._approvals import with_approvals
from ._errors import final, may_pass
from ._messages import Approval, Snapshot, TurnOutcome, TurnRequest
from ._store import Attempt, Failure, Store

CARRY_ON = "Your work on the last request was cut short. Carry on with it, and don't repeat what is done."


class TurnAttempt:
    def __init__(self, sidecar: Sidecar, store: Store, request: TurnRequest, number: int) -> None:
        self._sidecar, self._store, self._request = sidecar, store, request
        self._at = Snapshot(request.step, number)
        self._ends: list[wire.TurnCompleted] = []
        self._cost_usd = 0.0
        self._called_a_tool = False
        self._cost_changed = asyncio.Event()
        self._is_over = False

    async def run(self, options: Mapping[str, Any], earlier: list[Attempt]) -> TurnOutcome:
        request, spent = self._request, sum(attempt.cost_usd for attempt in earlier)
        checkpoint = next((attempt.checkpoint for attempt in reversed(earlier) if attempt.checkpoint), None)
        start = checkpoint or request.snapshot
        if request.max_budget_usd is not None:
            left = request.max_budget_usd - spent
            if left <= 0:
                message = f"the budget is spent: {request.max_budget_usd:g} USD were left for this turn"
                raise final("maxBudget", message, TurnOutcome("failed", "", spent, start))
            options = {**options, "max_budget_usd": min(left, options.get("max_budget_usd") or left)}
        if checkpoint:
            request = replace(request, prompt=CARRY_ON, approval=None, decision=None)
        session = await self._open(start, with_approvals(options, request), has_run=bool(earlier))
        try:
            await self._work(session, request.prompt)
            return await self._conclude(session, spent)
        finally:
            # The store has the session now. A copy here would go stale, and refuse the next import.
            await self._forget(request.session_id, session.state["transcript_id"])

    async def _open(self, start: Snapshot | None, options: dict[str, Any], *, has_run: bool) -> Session[Any]:
        session_id, observer = self._request.session_id, options.get("on_event")

        def on_event(event: wire.Event) -> None:
            self._note(event)
            if observer:
                observer(event)

        options = {**options, "on_event": on_event}
        if start is None:
            # Unless an earlier attempt made it, a stored session of this id is somebody else's.
            if has_run:
                await self._forget(session_id)
            return await self._sidecar.start(**options, session_id=session_id)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "session.tar")
            try:
                await self._store.download(session_id, start, file)
            except FileNotFoundError as missing:
                message = f"the store has no {missing}; give all workers of a task queue the same store"
                raise final("missingSnapshot", message) from missing
            await self._forget(session_id)
            imported = await self._sidecar.import_session(str(file), cwd=str(options["cwd"]))
        return await self._sidecar.resume(imported["session_id"], **options)

    async def _work(self, session: Session[Any], prompt: str | None) -> None:
        """With no prompt, the resume itself has gone on with the deferred call."""
        accounting = asyncio.create_task(self._record_spending())
        try:
            await self._store.record(self._request.session_id, self._at, Attempt())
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
        snapshot = await self._export(session) or self._request.snapshot
        call = end.get("deferred")
        approval = Approval(call["tool_id"], call["tool_name"], call["input"]) if call else None
        cost_usd = spent_earlier + self._cost_usd
        outcome = TurnOutcome(end["status"], end["text"], cost_usd, snapshot, end.get("structured_output"), approval)
        failure = Failure(end["error"]["code"], end["error"]["message"]) if "error" in end else None
        attempt = Attempt(self._cost_usd, outcome=outcome, failure=failure)
        await self._store.record(self._request.session_id, self._at, attempt)
        return settled(outcome, failure)

    def _is_finished(self) -> bool:
        """Whether another attempt would have nothing to add."""
        if not self._ends or any(end["status"] == "interrupted" for end in self._ends):
            return False
        end = combine(self._ends)
        return "error" not in end or not may_pass(end["error"])

    async def _checkpoint(self, session: Session[Any]) -> None:
        """A turn that ran no tool has done nothing, so the next attempt gets its prompt afresh."""
        is_worth_keeping = self._called_a_tool or any(end["status"] == "interrupted" for end in self._ends)
        checkpoint = await self._export(session) if is_worth_keeping else None
        await self._store.record(self._request.session_id, self._at, Attempt(self._cost_usd, checkpoint))

    async def _export(self, session: Session[Any]) -> Snapshot | None:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "session.tar")
            try:
                await self._sidecar.export_session(session.state["transcript_id"], str(file))
            except RequestError as error:
                if error.code == "unknownSession":  # The CLI stored nothing, as after `/clear`.
                    return None
                raise
            await self._store.upload(self._request.session_id, self._at, file)
        return self._at

    async def _forget(self, *session_ids: str) -> None:
        for session_id in set(session_ids):
            try:
                await self._sidecar.delete_session(session_id)
            except RequestError as error:
                if error.code != "unknownSession":
                    raise

    def _note(self, event: wire.Event) -> None:
        cost_usd = self._cost_usd
        if event["op"] == "tool.started":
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
            await self._store.record(self._request.session_id, self._at, Attempt(self._cost_usd))


def settled(outcome: TurnOutcome, failure: Failure | None) -> TurnOutcome:
    """Raises the error of a turn that failed for good."""
    if failure:
        raise final(failure.code, failure.message, outcome)
    return outcome
