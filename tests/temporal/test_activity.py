"""The activity's attempts, on the real CLI and a store in a folder."""

import asyncio
import dataclasses
import json
import os
import signal
import unittest
import uuid

from claude_sidecar.temporal import Decision, TurnRequest, TurnRunner
from sandbox import BINARY, DEADLINE, Sandbox, script
from temporalio.exceptions import ApplicationError
from temporalio.testing import ActivityEnvironment

COUNT = {"tool": "Bash", "input": {"command": "echo ran >>log"}}
REPLY_USD = 0.00078
"""What each reply of the scripted model costs on this model."""
OPTIONS = {"model": "claude-sonnet-4-5", "allowed_tools": ["Bash"], "max_retries": 0}


class Activity(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        asyncio.get_running_loop().set_debug(False)
        self.sandbox = Sandbox(self)
        self.events = asyncio.Queue()
        self.requests = self.sandbox.root / "requests.jsonl"
        self.store = self.sandbox.root / "store"
        self.options = {"cwd": self.sandbox.work, "on_event": self.events.put_nowait}
        self.runner = TurnRunner(
            self.store,
            options=lambda _: self.options,
            offline=True,
            command=[BINARY],
            args=[f"--offline-requests={self.requests}", f"--offline-dir={self.sandbox.root}/offline"],
            env=self.sandbox.env,
        )
        await self.runner.__aenter__()
        self.addAsyncCleanup(self.runner.__aexit__)
        self.id = str(uuid.uuid4())

    def request(self, prompt, step=1, **more):
        return TurnRequest(self.id, step, prompt=prompt, options=OPTIONS, **more)

    def attempt(self, request, number=1):
        self.environment = ActivityEnvironment()
        self.environment.info = dataclasses.replace(self.environment.info, attempt=number)
        return asyncio.create_task(asyncio.wait_for(self.environment.run(self.runner.run_turn, request), DEADLINE))

    async def failure(self, request, number=1):
        with self.assertRaises(ApplicationError) as caught:
            await self.attempt(request, number)
        return caught.exception.type, "final" if caught.exception.non_retryable else "retried"

    async def event(self, op):
        while (event := await asyncio.wait_for(self.events.get(), DEADLINE))["op"] != op:
            pass
        return event["params"]

    def model_requests(self):
        return [json.loads(line) for line in self.requests.read_text().splitlines()]

    def runs(self):
        log = self.sandbox.work / "log"
        return log.read_text().count("ran") if log.exists() else 0

    def decide(self, asked, step, needs_approval, allow=True):
        decision = Decision(asked.approval.tool_id, allow, "Not yet.")
        more = {"snapshot": asked.snapshot, "approval": asked.approval, "decision": decision}
        return self.request(None, step, needs_approval=needs_approval, **more)

    async def kill_sidecar(self, attempt):
        os.kill((await self.runner._sidecar()).hello["sidecar"]["pid"], signal.SIGKILL)
        with self.assertRaisesRegex(Exception, "sidecar"):
            await attempt

    def last_conversation(self):
        return json.dumps(self.model_requests()[-1]["messages"])

    async def test_a_finished_turn_is_not_repeated(self):
        request = self.request(script(COUNT, "Done."))
        first = await self.attempt(request)
        self.assertEqual(await self.attempt(request, 2), first)
        self.assertEqual((first.text, self.runs(), len(self.model_requests())), ("Done.", 1, 2))

    async def test_a_retry_goes_on_after_the_tools_that_ran(self):
        request = self.request(script(COUNT, {"status": 529}))
        self.assertEqual((await self.failure(request))[1], "retried")
        outcome = await self.attempt(request, 2)
        self.assertEqual((outcome.status, self.runs()), ("completed", 1))
        self.assertIn("echo ran", self.last_conversation())
        self.assertAlmostEqual(outcome.cost_usd, 2 * REPLY_USD)

    async def test_a_turn_that_ran_no_tool_is_retried_afresh(self):
        request = self.request("once " + script([{"status": 529, "times": 1}, {"text": "Back."}]))
        self.assertEqual((await self.failure(request))[1], "retried")
        self.assertEqual((await self.attempt(request, 2)).text, "Back.")
        self.assertEqual(self.last_conversation().count("once go"), 1)

    async def test_the_budget_holds_across_attempts(self):
        request = self.request(script(COUNT, COUNT, {"status": 529}), max_budget_usd=2.5 * REPLY_USD)
        self.assertEqual((await self.failure(request))[1], "retried")
        self.assertEqual(await self.failure(request, 2), ("maxBudget", "final"))
        self.assertEqual(await self.failure(request, 3), ("maxBudget", "final"))
        self.assertEqual(len(self.model_requests()), 4)

    async def test_a_killed_sidecar_is_replaced_and_its_spending_counts(self):
        request = self.request(script(COUNT, [{"text": "Hm"}, {"wait_for": f"{self.sandbox.work}/go"}]))
        first = self.attempt(request)
        await self.event("message.delta")
        await self.kill_sidecar(first)
        (self.sandbox.work / "go").touch()
        outcome = await self.attempt(request, 2)
        self.assertEqual((outcome.text, self.runs()), ("Hm", 2))
        self.assertAlmostEqual(outcome.cost_usd, 3 * REPLY_USD)

    async def test_errors_that_would_recur_are_final(self):
        for request, code in [
            (self.request(script({"status": 400})), "apiError"),
            (self.request(" ", 2), "malformedRequest"),
            (self.request(None, 3), "malformedRequest"),
            (TurnRequest(self.id, 4, prompt="Hi", options={"modle": "x"}), "malformedRequest"),
            (TurnRequest(self.id, 5, prompt="Hi", options={"model": "none"}), "modelNotFound"),
            (TurnRequest(self.id, 6, prompt="Hi", options={"hooks": [{"event": "Stop"}]}), "malformedRequest"),
            (TurnRequest(self.id, 7, prompt="Hi", options={"persist": False}), "malformedRequest"),
            (self.request("Another prompt for the first step"), "stepReused"),
            (TurnRequest("../other", 1, prompt="Hi"), "malformedRequest"),
        ]:
            with self.subTest(request):
                self.assertEqual(await self.failure(request), (code, "final"))

    async def test_a_cancellation_interrupts_and_exports(self):
        attempt = self.attempt(self.request(script([{"text": "Hm"}, {"hang": True}])))
        await self.event("message.delta")
        self.environment.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await attempt
        self.assertEqual((await self.event("turn.completed"))["status"], "interrupted")
        self.assertTrue((self.store / self.id / "1/1.tar").exists())

    async def test_a_timeout_before_the_turn_began_is_retried(self):
        self.assertEqual(await self.failure(self.request(script(COUNT), timeout_s=0)), ("timeout", "retried"))
        self.assertEqual(self.runs(), 0)

    async def test_a_cancellation_during_the_export_keeps_the_finished_turn(self):
        def cancel_at_close(event):
            if event["op"] == "session.closed":
                self.environment.cancel()

        self.options["on_event"] = cancel_at_close
        self.assertEqual((await self.attempt(self.request(script(COUNT, "Done.")))).text, "Done.")

    async def test_a_missing_export_says_whether_it_was_ever_there(self):
        old = snapshot = (await self.attempt(self.request("One"))).snapshot
        for step in 2, 3:
            snapshot = (await self.attempt(self.request("More", step, snapshot=snapshot))).snapshot
        with self.assertRaisesRegex(ApplicationError, "missingSnapshot.*keeps only the newest"):
            await self.attempt(self.request("Back", 4, snapshot=old))
        self.id = str(uuid.uuid4())
        with self.assertRaisesRegex(ApplicationError, "missingSnapshot.*the same store"):
            await self.attempt(self.request("Elsewhere", 4, snapshot=old))

    async def test_a_restriction_moves_with_the_session(self):
        first = await self.attempt(TurnRequest(self.id, 1, prompt="Hi", options={"disallowed_tools": ["Bash"]}))
        await self.attempt(self.request(script(COUNT, "Done."), 2, snapshot=first.snapshot))
        self.assertEqual(self.runs(), 0)

    async def test_a_denial_reaches_the_model_and_a_second_call_waits_again(self):
        asked = await self.attempt(self.request(script(COUNT, COUNT, "Done."), needs_approval="Bash"))
        for step, allow in (2, False), (3, True):
            self.assertEqual((asked.status, self.runs()), ("deferred", 0))
            asked = await self.attempt(self.decide(asked, step, "Bash", allow))
        self.assertEqual((asked.text, self.runs()), ("Done.", 1))
        self.assertIn("Not yet.", self.last_conversation())
        self.assertEqual(sorted(export.parent.name for export in self.store.rglob("*.tar")), ["2", "3"])

    async def test_a_prompt_that_was_cut_before_any_tool_is_sent_again(self):
        request = self.request("once " + script([{"text": "Hm"}, {"wait_for": f"{self.sandbox.work}/go"}]))
        attempt = self.attempt(request)
        await self.event("message.delta")
        self.environment.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await attempt
        (self.sandbox.work / "go").touch()
        self.assertEqual((await self.attempt(request, 2)).text, "Hm")
        self.assertNotIn("cut short", self.last_conversation())

    async def test_a_conversation_goes_on_after_compaction_a_clear_and_a_death(self):
        snapshot = None
        for step, prompt in enumerate(["apple", "/compact", "banana", "/clear", "cherry"], 1):
            snapshot = (await self.attempt(self.request(prompt, step, snapshot=snapshot))).snapshot
            if prompt == "banana":
                self.assertIn("being continued", self.last_conversation())
        while not self.events.empty():
            self.events.get_nowait()
        waiting = script(COUNT, [{"text": "Hm"}, {"wait_for": f"{self.sandbox.work}/go"}])
        request = self.request(waiting, 6, snapshot=snapshot)
        first = self.attempt(request)
        await self.event("message.delta")
        await self.kill_sidecar(first)
        (self.sandbox.work / "go").touch()

        self.assertEqual((await self.attempt(request, 2)).text, "Hm")

        self.assertEqual([word in self.last_conversation() for word in ("banana", "cherry")], [False, True])
        self.assertEqual(list(self.sandbox.root.glob("offline/.claude/projects/*/*.jsonl")), [])

    async def test_a_host_tool_waits_for_its_approval_and_the_output_follows(self):
        paid = []

        def pay(amount: float) -> str:
            """Pays."""
            paid.append(amount)
            return "Paid."

        self.options |= {"tools": [pay], "output_schema": {"type": "object"}}
        replies = {"tool": "pay", "input": {"amount": 3}}, {"tool": "StructuredOutput", "input": {"total": 3}}
        asked = await self.attempt(self.request(script(*replies), needs_approval="pay"))
        self.assertEqual((asked.approval.tool_name, asked.approval.input, paid), ("pay", {"amount": 3}, []))
        done = await self.attempt(self.decide(asked, 2, "pay"))
        self.assertEqual((done.status, done.output, paid), ("completed", {"total": 3}, [3]))

    async def test_an_approval_holds_for_a_call_whose_input_the_cli_changes(self):
        write = {"tool": "Write", "input": {"file_path": "log", "content": "ran"}}
        asked = await self.attempt(self.request(script(write, "Done."), needs_approval="Write"))
        self.options["cwd"] = self.sandbox.work = self.sandbox.root / "tmp"
        done = await self.attempt(self.decide(asked, 2, "Write"))
        self.assertEqual((done.text, self.runs()), ("Done.", 1))

    async def test_a_decision_outlives_the_attempt_that_carried_it(self):
        waiting = [{"text": "Hm"}, {"wait_for": f"{self.sandbox.work}/go"}]
        asked = await self.attempt(self.request(script(COUNT, waiting), needs_approval="Bash"))
        first = self.attempt(self.decide(asked, 2, "Bash"))
        await self.event("message.delta")
        await self.kill_sidecar(first)
        (self.sandbox.work / "go").touch()
        done = await self.attempt(self.decide(asked, 2, "Bash"), 2)
        self.assertEqual((done.text, self.runs()), ("Hm", 2))

    async def test_a_call_beside_a_running_agent_is_told_to_wait_for_it(self):
        prompt = script([{"wait_for": f"{self.sandbox.work}/go"}, {"text": "Found."}])
        agent = {"tool": "Agent", "input": {"description": "Look", "prompt": prompt, "run_in_background": True}}
        attempt = self.attempt(self.request(script(agent, COUNT, "{{tool_result}}"), needs_approval="Bash"))
        self.assertIn("Call it again once they have ended", (await self.event("turn.completed"))["text"])
        (self.sandbox.work / "go").touch()
        self.assertEqual(((await attempt).approval, self.runs()), (None, 0))

    async def test_an_approval_finds_its_call_where_a_gateway_reuses_ids(self):
        calls = {"tool": "Glob", "input": {"pattern": "*"}, "id": "call_0"}, {**COUNT, "id": "call_0"}
        asked = await self.attempt(self.request(script(*calls, "Done."), needs_approval="Bash"))
        self.assertEqual(((await self.attempt(self.decide(asked, 2, "Bash"))).text, self.runs()), ("Done.", 1))
