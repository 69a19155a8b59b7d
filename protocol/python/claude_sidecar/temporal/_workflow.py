"""The workflow of one conversation."""

import asyncio
from dataclasses import replace
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from ._messages import RUN_TURN, Approval, Decision, Plan, Progress, TurnOutcome, TurnRequest


# The sandbox would import the whole package again for each run, and this code does no IO.
@workflow.defn(name="claude_sidecar.Conversation", sandboxed=False)
class Conversation:
    """Runs prompts one after another, each on whichever worker is free. Between them it holds no worker."""

    @workflow.init
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._progress = replace(plan.progress, approval=None) if plan.progress else Progress(str(workflow.uuid4()))
        self._is_cancelled = False
        self._decision: Decision | None = None
        self._is_open = plan.keep_open
        self._planned = asyncio.Event()
        self._talking = asyncio.Lock()

    @workflow.run
    async def run(self, plan: Plan) -> Progress:
        for prompt in plan.prompts[len(self._progress.answers) :]:
            self._progress.answers.append(await self._answer(prompt))
            self._stop_if_cancelled()
            self._continue_if_long()
        self._planned.set()
        await workflow.wait_condition(
            lambda: workflow.all_handlers_finished() and (not self._is_open or self._history_is_long())
        )
        if self._is_open:
            self._continue_if_long()
        return self._progress

    @workflow.update
    async def ask(self, prompt: str) -> TurnOutcome:
        """Runs a further prompt after all earlier ones. If its turn fails, the conversation goes on."""
        await self._planned.wait()
        async with self._talking:
            return await self._answer(prompt)

    @ask.validator
    def _check_ask(self, prompt: str) -> None:
        if not self._is_open:
            raise ApplicationError("the conversation takes no more prompts; start it with keep_open=True")

    @workflow.signal
    def decide(self, decision: Decision) -> None:
        """Answers the approval that `progress` shows. The first decision on a call counts."""
        approval = self._progress.approval
        if approval and approval.tool_id == decision.tool_id and not self._decision:
            self._decision = decision
        else:
            workflow.logger.warning("ignored a decision on %s, which does not wait for one", decision.tool_id)

    @workflow.signal
    def finish(self) -> None:
        """Ends a conversation that was kept open, once its prompts are answered."""
        self._is_open = False

    @workflow.query
    def progress(self) -> Progress:
        return self._progress

    async def _answer(self, prompt: str) -> TurnOutcome:
        cost_before = self._progress.cost_usd
        outcome = await self._step(prompt=prompt)
        while approval := outcome.approval:
            self._stop_if_cancelled()
            self._progress.approval = approval
            await workflow.wait_condition(lambda: self._decision is not None)
            decision, self._decision, self._progress.approval = self._decision, None, None
            outcome = await self._step(approval=approval, decision=decision)
        return replace(outcome, cost_usd=self._progress.cost_usd - cost_before)

    async def _step(
        self, prompt: str | None = None, approval: Approval | None = None, decision: Decision | None = None
    ) -> TurnOutcome:
        plan, progress = self._plan, self._progress
        progress.step += 1
        budget = None if plan.max_budget_usd is None else plan.max_budget_usd - progress.cost_usd
        request = TurnRequest(
            progress.session_id,
            progress.step,
            progress.snapshot,
            prompt=prompt,
            approval=approval,
            decision=decision,
            needs_approval=plan.needs_approval,
            max_budget_usd=budget,
            options=plan.options,
            cut_steps=progress.cut_steps,
        )
        progress.cut_steps = [*progress.cut_steps, progress.step]
        turn = workflow.start_activity(
            RUN_TURN,
            request,
            result_type=TurnOutcome,
            start_to_close_timeout=timedelta(seconds=plan.turn_timeout_s),
            heartbeat_timeout=timedelta(seconds=plan.heartbeat_timeout_s),
            retry_policy=RetryPolicy(maximum_attempts=plan.max_attempts),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        try:
            await workflow.wait_condition(turn.done)
        except asyncio.CancelledError:
            # The turn may end well before it hears of this, and its result would swallow the cancellation.
            self._is_cancelled = True
            turn.cancel()
        try:
            outcome: TurnOutcome = await turn
        except ActivityError as error:
            if isinstance(error.cause, ApplicationError) and error.cause.details:
                self._advance(as_outcome(error.cause.details[0]))
            raise
        self._advance(outcome)
        return outcome

    def _advance(self, outcome: TurnOutcome) -> None:
        self._progress.snapshot = outcome.snapshot
        self._progress.cost_usd += outcome.cost_usd
        self._progress.cut_steps = []

    def _stop_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise asyncio.CancelledError

    def _history_is_long(self) -> bool:
        return workflow.info().is_continue_as_new_suggested()

    def _continue_if_long(self) -> None:
        if self._history_is_long() and workflow.all_handlers_finished():
            workflow.continue_as_new(replace(self._plan, keep_open=self._is_open, progress=self._progress))


def as_outcome(details: object) -> TurnOutcome:
    """An error's details arrive as plain JSON."""
    converter = workflow.payload_converter()
    return converter.from_payload(converter.to_payload(details), TurnOutcome)
