"""Reads whole answers from the store, for those that Temporal could not carry."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from typing import Any

from .._link import StrPath
from ._messages import Progress, TurnOutcome
from ._store import Store, last_finished


class Archive:
    """Give it the `store` and the `storage_options` of the workers. It needs no sidecar."""

    def __init__(self, store: StrPath = "sessions", *, storage_options: Mapping[str, Any] | None = None) -> None:
        self._store = Store(str(store), dict(storage_options or {}))

    async def answers(self, progress: Progress) -> AsyncIterator[TurnOutcome]:
        """All answers of a conversation, oldest first, with those that `progress` has cut or left out."""
        if progress.left_out:
            async for answer in self._answers_before(progress.session_id, progress.answers[0].step or 0):
                yield answer
        for answer in progress.answers:
            if answer.is_cut and answer.step:
                answer = replace(await self.outcome(progress.session_id, answer.step), cost_usd=answer.cost_usd)
            yield answer

    async def outcome(self, session_id: str, step: int) -> TurnOutcome:
        """How one step ended. Raises `LookupError` if the store does not have it."""
        attempt = last_finished(await self._store.attempts(session_id, step))
        if not attempt or not attempt.outcome:
            raise LookupError(f"the store has no outcome of step {step} of {session_id}; give it the workers' store")
        return attempt.outcome

    async def _answers_before(self, session_id: str, end: int) -> AsyncIterator[TurnOutcome]:
        steps = await self._store.finished_steps(session_id)
        if not steps:
            raise LookupError(f"the store has no outcomes of {session_id}; give it the workers' store")
        cost_usd = 0.0
        for step in (step for step in steps if step < end):
            outcome = await self.outcome(session_id, step)
            cost_usd += outcome.cost_usd
            if outcome.status == "completed":
                yield replace(outcome, cost_usd=cost_usd)
            if not outcome.approval:  # Otherwise the next step goes on with the same prompt.
                cost_usd = 0.0
