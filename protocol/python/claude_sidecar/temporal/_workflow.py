"""The workflow of one conversation.

Histories of earlier releases are replayed on this code, so each new command needs a `workflow.patched`.
"""

import asyncio
import hashlib
from dataclasses import replace
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from ._fitting import fit_progress
from ._messages import ASK_AGAIN, RUN_TURN, Approval, Decision, OpenPrompt, Progress, TurnOutcome, TurnRequest
from ._plan import Plan

WIND_UP_S = 600
"""The time to stop and export a turn that has timed out, before Temporal gives the attempt up."""


# The sandbox would import the whole package again for each run, and this code does no IO.
@workflow.defn(name="claude_sidecar.Conversation", sandboxed=False)
class Conversation:
    """Runs prompts one after another, each on whichever worker is free. Between them it holds no worker."""

    @workflow.init
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._progress = starting_point(plan)
        self._is_cancelled = False
        self._decision: Decision | None = None
        self._is_open = plan.keep_open
        self._planned = asyncio.Event()
        self._is_moving_on = False
        self._talking = asyncio.Lock()

    @workflow.run
    async def run(self, plan: Plan) -> Progress:
        try:
            await self._follow_plan()
            self._planned.set()
            await workflow.wait_condition(
                lambda: workflow.all_handlers_finished() and (not self._is_open or self._history_is_long())
            )
        except asyncio.CancelledError:
            # Temporal cancels only this task, and the turn of an `ask` runs in another.
            if self._talking.locked() and workflow.patched("cancel-reaches-ask"):
                self._is_cancelled = True
                await workflow.wait_condition(workflow.all_handlers_finished)
            raise
        if self._is_open:
            await self._continue_if_long()
        return self.progress()

    @workflow.update
    async def ask(self, prompt: str) -> TurnOutcome:
        """Runs a further prompt after all earlier ones. If its turn fails, the conversation goes on."""
        await self._planned.wait()
        if self._is_moving_on:
            raise ask_again()
        async with self._talking:
            self._stop_if_cancelled()
            return await self._answer(prompt, is_planned=False)

    @ask.validator
    def _check_ask(self, prompt: str) -> None:
        if not self._is_open or self._is_cancelled:
            raise ApplicationError("the conversation takes no more prompts; it needs keep_open=True, until it ends")
        # An update can't outlive its run, so prompts that always overlap would never let a new run begin.
        if self._history_is_long():
            raise ask_again()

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
        return fit_progress(self._progress)

    async def _follow_plan(self) -> None:
        progress = self._progress
        done = progress.left_out + len(progress.answers) - progress.asked
        prompts = iter(self._plan.prompts[done:])
        if progress.approval and not workflow.patched("approval-outlives-run"):
            progress.approval = None
        if progress.approval:
            # The call may belong to an `ask`, or to a prompt that this plan has replaced.
            following, begun = self._plan.prompts[done : done + 1], progress.open_prompt
            is_planned = any(not begun or begun.digest == digest(prompt) for prompt in following)
            if is_planned:
                next(prompts)
            await self._answer(None, is_planned=is_planned)
            self._stop_if_cancelled()
        for prompt in prompts:
            await self._answer(prompt, is_planned=True)
            self._stop_if_cancelled()
            await self._continue_if_long()

    async def _answer(self, prompt: str | None, *, is_planned: bool) -> TurnOutcome:
        """With no prompt, it goes on at the approval that an earlier run waited at."""
        progress = self._progress
        if prompt is not None:
            progress.open_prompt = OpenPrompt(digest(prompt), progress.cost_usd)
        cost_before = progress.open_prompt.cost_before_usd if progress.open_prompt else progress.cost_usd
        outcome = await (self._decided_step() if prompt is None else self._step(prompt=prompt))
        while outcome.approval:
            self._stop_if_cancelled()
            if is_planned and self._history_is_long() and workflow.patched("continue-at-approval"):
                await self._continue_if_long()
            outcome = await self._decided_step()
        answer = replace(outcome, cost_usd=progress.cost_usd - cost_before)
        progress.answers.append(answer)
        progress.asked += not is_planned
        progress.open_prompt = None
        return answer

    async def _decided_step(self) -> TurnOutcome:
        await workflow.wait_condition(lambda: self._decision is not None or self._is_cancelled)
        self._stop_if_cancelled()
        approval, decision = self._progress.approval, self._decision
        self._progress.approval = self._decision = None
        return await self._step(approval=approval, decision=decision)

    async def _step(
        self, prompt: str | None = None, approval: Approval | None = None, decision: Decision | None = None
    ) -> TurnOutcome:
        plan, progress = self._plan, self._progress
        progress.step += 1
        budget = None if progress.max_budget_usd is None else progress.max_budget_usd - progress.cost_usd
        request = TurnRequest(
            progress.session_id,
            progress.step,
            progress.snapshot,
            prompt=prompt,
            approval=approval,
            decision=decision,
            needs_approval=progress.needs_approval,
            max_budget_usd=budget,
            options=plan.options,
            cut_steps=progress.cut_steps,
            timeout_s=plan.turn_timeout_s,
        )
        progress.cut_steps = [*progress.cut_steps, progress.step]
        turn = workflow.start_activity(
            RUN_TURN,
            request,
            result_type=TurnOutcome,
            start_to_close_timeout=timedelta(seconds=plan.turn_timeout_s + WIND_UP_S),
            heartbeat_timeout=timedelta(seconds=plan.heartbeat_timeout_s),
            retry_policy=RetryPolicy(maximum_attempts=plan.max_attempts),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        try:
            await workflow.wait_condition(lambda: turn.done() or self._is_cancelled)
        except asyncio.CancelledError:
            # The turn may end well before it hears of this, and its result would swallow the cancellation.
            self._is_cancelled = True
        if self._is_cancelled:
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
        self._progress.approval = outcome.approval
        self._progress.cost_usd += outcome.cost_usd
        self._progress.cut_steps = []

    def _stop_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise asyncio.CancelledError

    def _history_is_long(self) -> bool:
        return workflow.info().is_continue_as_new_suggested()

    async def _continue_if_long(self) -> None:
        if not self._history_is_long():
            return
        if not workflow.all_handlers_finished():
            # These prompts wait behind a plan, which may be long. Once `finish` has come, none could be sent again.
            if not self._is_open or not workflow.patched("continue-before-asks"):
                return
            self._is_moving_on = True
            self._planned.set()
            await workflow.wait_condition(workflow.all_handlers_finished)
        workflow.continue_as_new(replace(self._plan, keep_open=self._is_open, progress=self._progress))


def starting_point(plan: Plan) -> Progress:
    """The earlier limits hold until a plan gives others, so that going on never lifts one by accident."""
    progress = replace(plan.progress) if plan.progress else Progress(str(workflow.uuid4()))
    if plan.needs_approval is not None:
        progress.needs_approval = plan.needs_approval
    elif progress.needs_approval is None and progress.approval:  # The progress of release 0.1 has no matcher.
        progress.needs_approval = progress.approval.tool_name
    if plan.max_budget_usd is not None:
        progress.max_budget_usd = plan.max_budget_usd
    return progress


def digest(prompt: str) -> str:
    return hashlib.sha256(prompt.encode(errors="surrogatepass")).hexdigest()


def ask_again() -> ApplicationError:
    message = "the prompt did not run, since the workflow is about to continue as new; send it again, as `ask` does"
    return ApplicationError(message, type=ASK_AGAIN)


def as_outcome(details: object) -> TurnOutcome:
    """An error's details arrive as plain JSON."""
    converter = workflow.payload_converter()
    return converter.from_payload(converter.to_payload(details), TurnOutcome)
