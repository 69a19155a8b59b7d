"""The workflow's updates, failures, cancellations and resets."""

import asyncio
import uuid

from claude_sidecar.temporal import Archive, Conversation, Decision, Plan, ask
from conversations import COUNT, Conversations, texts
from sandbox import DEADLINE, script
from services import eventually
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import ResetReapplyExcludeType
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest
from temporalio.client import WorkflowFailureError, WorkflowUpdateFailedError, WorkflowUpdateStage
from temporalio.exceptions import CancelledError

HANG = [{"text": "Hm"}, {"hang": True}]


class Workflow(Conversations):
    async def test_an_open_conversation_outlives_a_failed_turn_and_its_workflow(self):
        handle = await self.start(Plan(["First"], keep_open=True))
        with self.assertRaises(WorkflowUpdateFailedError) as failed:
            await handle.execute_update(Conversation.ask, script({"status": 400}))
        self.assertEqual(failed.exception.cause.cause.type, "apiError")
        self.assertEqual((await handle.execute_update(Conversation.ask, "Third")).text, "You said: Third")
        await handle.signal(Conversation.finish)
        progress = await handle.result()

        later = await (await self.start(Plan(["First", "Fourth"], progress=progress))).result()

        self.assertEqual(texts(later.answers), ["You said: First", "You said: Third", "You said: Fourth"])
        self.assertIn("You said: Third", self.model_requests()[-1])

    async def test_the_budget_covers_the_whole_conversation(self):
        plan = Plan(["One", "Two", "Three"], max_budget_usd=0.001, options={"model": "claude-sonnet-4-5"})
        handle = await self.start(plan)
        self.assertEqual((await self.failure(handle)).cause.type, "maxBudget")
        later = await self.start(Plan(plan.prompts, progress=await handle.query(Conversation.progress)))
        self.assertEqual((await self.failure(later)).cause.type, "maxBudget")
        self.assertEqual(len(self.requests.read_text().splitlines()), 2)

    async def test_cancelling_the_workflow_interrupts_its_turn(self):
        handle = await self.start(Plan([script([{"text": "Hm"}, {"hang": True}])], heartbeat_timeout_s=5))
        await self.event("message.delta")
        await handle.cancel()
        with self.assertRaises(WorkflowFailureError) as failed:
            await handle.result()
        self.assertIsInstance(failed.exception.cause, CancelledError)
        self.assertEqual((await self.event("turn.completed"))["status"], "interrupted")

        await (await self.start(Plan(["Next"], progress=await handle.query(Conversation.progress)))).result()
        self.assertIn("go @@", self.requests.read_text().splitlines()[-1])

    async def test_a_turn_that_ends_before_it_hears_of_the_cancellation_is_the_last(self):
        first = script([{"text": "Hm"}, {"wait_for": f"{self.sandbox.work}/go"}])
        handle = await self.start(Plan([first, "Second"], heartbeat_timeout_s=DEADLINE))
        await self.event("message.delta")
        await handle.cancel()
        await handle.query(Conversation.progress)
        (self.sandbox.work / "go").touch()
        with self.assertRaises(WorkflowFailureError) as failed:
            await handle.result()
        self.assertIsInstance(failed.exception.cause, CancelledError)
        self.assertEqual([answer.text for answer in (await handle.query(Conversation.progress)).answers], ["Hm"])

    async def test_the_budget_counts_a_turn_that_ran_out_of_attempts(self):
        options = {"model": "claude-sonnet-4-5", "max_retries": 0}
        handle = await self.start(Plan(keep_open=True, max_budget_usd=0.001, max_attempts=1, options=options))
        spending = script({"tool": "Bash", "input": {"command": "echo"}}, {"status": 529})
        for prompt, code in (spending, "overloaded"), ("Second", "maxBudget"):
            with self.assertRaises(WorkflowUpdateFailedError) as failed:
                await handle.execute_update(Conversation.ask, prompt)
            self.assertEqual(failed.exception.cause.cause.type, code)
        self.assertAlmostEqual((await handle.query(Conversation.progress)).cost_usd, 2 * 0.00078)

    async def test_an_approval_still_waits_after_a_cancellation_and_so_does_the_next(self):
        prompts = [script(COUNT, COUNT, "Done."), "Second"]
        handle = await self.start(Plan(prompts, needs_approval="Bash"))
        first = await self.approval(handle)

        handle = await self.start(Plan(prompts, progress=await self.cancel(handle)))

        self.assertEqual((await self.approval(handle), self.runs()), (first, 0))
        await handle.signal(Conversation.decide, Decision(first.tool_id, allow=True))
        second = await self.approval(handle, after=first)
        self.assertEqual(self.runs(), 1)
        await handle.signal(Conversation.decide, Decision(second.tool_id, allow=False))
        progress = await self.result(handle)
        self.assertEqual((texts(progress.answers), self.runs()), (["Done.", "You said: Second"], 1))
        self.assertAlmostEqual(sum(answer.cost_usd for answer in progress.answers), progress.cost_usd)

    async def test_the_approval_of_a_cancelled_ask_takes_the_place_of_no_planned_prompt(self):
        handle = await self.start(Plan(keep_open=True, needs_approval="Bash"))
        asking = asyncio.create_task(ask(handle, script(COUNT, "Done.")))
        approval = await self.approval(handle)
        handle = await self.start(Plan(["Planned"], progress=await self.cancel(handle)))
        with self.assertRaises(WorkflowUpdateFailedError):
            await asking
        await handle.signal(Conversation.decide, Decision(approval.tool_id, allow=True))
        self.assertEqual(texts((await self.result(handle)).answers), ["Done.", "You said: Planned"])

    async def test_a_turn_that_times_out_is_stopped_and_exported_and_not_repeated(self):
        handle = await self.start(Plan([script(COUNT, HANG)], turn_timeout_s=10))
        self.assertEqual((await self.failure(handle)).cause.type, "timeout")
        self.assertEqual((await self.event("turn.completed"))["status"], "interrupted")
        self.assertEqual((self.runs(), len(self.model_requests())), (1, 2))

        await self.result(await self.start(Plan(["Next"], progress=await handle.query(Conversation.progress))))
        self.assertIn('"tool_result"', self.model_requests()[-1])

    async def test_cancelling_during_an_ask_stops_its_command_and_keeps_its_turn(self):
        handle = await self.start(Plan(keep_open=True, heartbeat_timeout_s=5))
        command = {"tool": "Bash", "input": {"command": "echo ran >>log; tail -f log"}}
        running = asyncio.create_task(ask(handle, script(command)))
        await eventually(lambda: asyncio.to_thread(self.runs))
        behind = await handle.start_update(Conversation.ask, "Behind", wait_for_stage=WorkflowUpdateStage.ACCEPTED)

        progress = await self.cancel(handle)

        seen = [self.events.get_nowait() for _ in range(self.events.qsize())]
        ends = [event["params"]["status"] for event in seen if event["op"] == "turn.completed"]
        self.assertEqual(ends, ["interrupted"])
        for update in running, behind.result():
            with self.assertRaises(WorkflowUpdateFailedError):
                await update
        await self.result(await self.start(Plan(["Next"], progress=progress)))
        self.assertIn("tail -f log", self.model_requests()[-1])
        self.assertNotIn("Behind", self.model_requests()[-1])

    async def test_answers_beyond_the_payload_limit_are_whole_in_the_archive(self):
        kilobytes = [700, 700, 700, 3000, 700]
        prompts = [script({"text": f"{index}" * 1000, "repeat": size}) for index, size in enumerate(kilobytes)]
        whole = [f"{index}" * 1000 * size for index, size in enumerate(kilobytes)]
        handle = await self.start(Plan(prompts))

        progress = await self.result(handle)

        self.assertEqual([answer.is_cut for answer in progress.answers], [True, True, False, True, False])
        self.assertTrue(progress.answers[-1].text == whole[-1])
        self.assertTrue(await handle.query(Conversation.progress) == progress)
        self.assertTrue([answer.text async for answer in Archive(self.store).answers(progress)] == whole)

        # Prompts this long leave room for one entry alone.
        crowded = Plan([*prompts, "Last", " " * 1_799_500], progress=progress).progress
        self.assertEqual((crowded.left_out, len(crowded.answers)), (4, 1))
        later = await self.result(await self.start(Plan([*prompts, "Last"], progress=crowded)))
        read = [answer async for answer in Archive(self.store).answers(later)]
        self.assertTrue(texts(read) == [*whole, "You said: Last"])
        self.assertAlmostEqual(sum(answer.cost_usd for answer in read), later.cost_usd)

    async def reset(self, handle, turn):
        """To just before that turn's activity was scheduled. Later signals and updates are left out."""
        events = [event async for event in handle.fetch_history_events()]
        scheduled = [event for event in events if event.HasField("activity_task_scheduled_event_attributes")]
        task = scheduled[turn - 1].activity_task_scheduled_event_attributes.workflow_task_completed_event_id
        request = ResetWorkflowExecutionRequest(
            namespace=self.client.namespace,
            workflow_execution=WorkflowExecution(workflow_id=handle.id),
            workflow_task_finish_event_id=task,
            request_id=str(uuid.uuid4()),
            reset_reapply_exclude_types=[
                ResetReapplyExcludeType.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL,
                ResetReapplyExcludeType.RESET_REAPPLY_EXCLUDE_TYPE_UPDATE,
            ],
        )
        await self.client.workflow_service.reset_workflow_execution(request)
        return self.client.get_workflow_handle_for(Conversation.run, handle.id)

    async def test_a_reset_repeats_no_finished_turn_and_tries_the_failed_one_again(self):
        handle = await self.start(Plan(["One", "Two", "Three", script(COUNT, {"status": 400}), "Five"]))
        self.assertEqual((await self.failure(handle)).cause.type, "apiError")
        before = len(self.model_requests())

        progress = await self.result(await self.reset(handle, turn=2))

        self.assertEqual(texts(progress.answers)[:3], ["You said: One", "You said: Two", "You said: Three"])
        self.assertEqual((len(progress.answers), len(self.model_requests()) - before, self.runs()), (5, 2, 1))

    async def test_a_reset_that_would_branch_says_why_it_cannot(self):
        handle = await self.start(Plan(["One", "Two"], keep_open=True))
        for prompt in "Three", "Four":
            await ask(handle, prompt)
        handle = await self.reset(handle, turn=2)
        with self.assertRaises(WorkflowUpdateFailedError) as failed:
            await ask(handle, "Another")
        self.assertRegex(str(failed.exception.cause.cause), "stepReused: .*can't branch.*reset")


class LongHistory(Conversations):
    long_history = 20

    async def runs_so_far(self, handle):
        count, run_id = 0, (await handle.describe()).run_id
        while run_id:
            history = await self.client.get_workflow_handle(handle.id, run_id=run_id).fetch_history()
            run_id = history.events[0].workflow_execution_started_event_attributes.continued_execution_run_id
            count += 1
        return count

    async def test_asks_that_always_overlap_let_the_workflow_continue_as_new(self):
        planned = [f"Planned {number}" for number in range(4)]
        handle = await self.start(Plan(planned, keep_open=True))

        async def keep_asking(name):
            for prompt in (f"{name} {number}" for number in range(3)):
                self.assertEqual((await ask(handle, prompt)).text, f"You said: {prompt}")

        await asyncio.wait_for(asyncio.gather(*map(keep_asking, "abc")), DEADLINE)
        self.assertGreaterEqual(await self.runs_so_far(handle), 4)
        await handle.signal(Conversation.finish)

        said = [text.removeprefix("You said: ") for text in texts((await self.result(handle)).answers)]
        self.assertEqual(said[:4], planned)
        self.assertEqual(sorted(said[4:]), [f"{name} {number}" for name in "abc" for number in range(3)])
        self.assertEqual(len(self.model_requests()), 13)

    async def test_a_prompt_with_many_approvals_continues_as_new(self):
        handle = await self.start(Plan([script(*[COUNT] * 3, "Done.")], needs_approval="Bash"))
        approval = None
        for _ in range(3):
            approval = await self.approval(handle, after=approval)
            await handle.signal(Conversation.decide, Decision(approval.tool_id, allow=True))
        self.assertEqual((texts((await self.result(handle)).answers), self.runs()), (["Done."], 3))
        self.assertGreater(await self.runs_so_far(handle), 1)
