"""The workflow's updates, failures and cancellation, with one worker in the test's own process."""

import asyncio
import unittest

from claude_sidecar.temporal import Conversation, Plan, TurnRunner
from sandbox import BINARY, DEADLINE, Sandbox, script
from services import QUEUE, start_temporal
from temporalio.client import WorkflowFailureError, WorkflowUpdateFailedError
from temporalio.exceptions import CancelledError
from temporalio.worker import Worker


class Workflow(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        asyncio.get_running_loop().set_debug(False)
        self.sandbox, self.events = Sandbox(self), asyncio.Queue()
        self.client = await start_temporal(self)
        self.requests = self.sandbox.root / "requests.jsonl"
        runner = TurnRunner(
            self.sandbox.root / "store",
            workspaces=self.sandbox.work,
            options={"on_event": self.events.put_nowait},
            offline=True,
            command=[BINARY],
            args=[f"--offline-requests={self.requests}"],
            env=self.sandbox.env,
        )
        worker = Worker(self.client, task_queue=QUEUE, workflows=[Conversation], activities=[runner.run_turn])
        for context in runner, worker:
            await context.__aenter__()
            self.addAsyncCleanup(context.__aexit__, None)

    def start(self, plan):
        return self.client.start_workflow(Conversation.run, plan, id="conversation", task_queue=QUEUE)

    async def event(self, op):
        while (event := await asyncio.wait_for(self.events.get(), DEADLINE))["op"] != op:
            pass
        return event["params"]

    async def test_an_open_conversation_outlives_a_failed_turn_and_its_workflow(self):
        handle = await self.start(Plan(["First"], keep_open=True))
        with self.assertRaises(WorkflowUpdateFailedError) as failed:
            await handle.execute_update(Conversation.ask, script({"status": 400}))
        self.assertEqual(failed.exception.cause.cause.type, "apiError")
        self.assertEqual((await handle.execute_update(Conversation.ask, "Third")).text, "You said: Third")
        await handle.signal(Conversation.finish)
        progress = await handle.result()

        later = await (await self.start(Plan(["First", "Fourth"], progress=progress))).result()

        self.assertEqual([answer.text for answer in later.answers], ["You said: First", "You said: Fourth"])
        self.assertIn("You said: Third", self.requests.read_text().splitlines()[-1])

    async def test_the_budget_covers_the_whole_conversation(self):
        plan = Plan(["One", "Two", "Three"], max_budget_usd=0.001, options={"model": "claude-sonnet-4-5"})
        with self.assertRaises(WorkflowFailureError) as failed:
            await (await self.start(plan)).result()
        self.assertEqual(failed.exception.cause.cause.type, "maxBudget")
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
