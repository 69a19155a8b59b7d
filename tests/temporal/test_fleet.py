"""Two workers that share only a Temporal server and an S3 server."""

import asyncio
import os
import re
import subprocess
import sys
import unittest

import s3fs
from claude_sidecar.temporal import Conversation, Decision, Plan
from sandbox import DEADLINE, ROOT, Sandbox, script
from services import PREFIX, QUEUE, Worker, eventually, start_s3, start_temporal

CONVERSATIONS, TURNS = 40, 3
MARK = re.compile(r"mark-(\d+)-(\d+)")


class Fleet(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        asyncio.get_running_loop().set_debug(False)
        # One after the other, or Temporal might take a port that was picked for the S3 server.
        storage_options = await start_s3(self)
        self.files = s3fs.S3FileSystem(**storage_options)
        self.client = await start_temporal(self)
        self.workers = [Worker(self, self.client, storage_options) for _ in range(2)]
        await asyncio.gather(*(worker.start() for worker in self.workers))

    async def start(self, name, *prompts, **plan):
        plan = Plan(list(prompts), heartbeat_timeout_s=15, **plan)
        return await self.client.start_workflow(Conversation.run, plan, id=name, task_queue=QUEUE)

    async def test_every_conversation_survives_a_killed_worker(self):
        prompts = [[f"mark-{number}-{turn}" for turn in range(TURNS)] for number in range(CONVERSATIONS)]
        handles = [await self.start(f"conversation-{number}", *each) for number, each in enumerate(prompts)]
        doomed, survivor = self.workers
        # Its share is about 60 turns, so this is the middle, and a turn has just begun.
        for _ in range(30):
            self.assertEqual(await doomed.next_event(), "turn")
        await doomed.kill()

        results = await asyncio.wait_for(asyncio.gather(*(handle.result() for handle in handles)), 10 * DEADLINE)

        for result, asked in zip(results, prompts, strict=True):
            self.assertEqual([answer.text for answer in result.answers], [f"You said: {text}" for text in asked])
        self.assertTrue(any(answer.snapshot.attempt > 1 for result in results for answer in result.answers))
        served = [set(), set()]
        for worker, conversations in zip(self.workers, served, strict=True):
            for request in worker.model_requests():
                marks = [(int(number), int(turn)) for number, turn in MARK.findall(request)]
                number, last = marks[-1]
                # Each earlier turn is there twice: as the prompt, and in its answer.
                earlier = [(number, turn) for turn in range(last) for _ in range(2)]
                self.assertEqual(marks, [*earlier, (number, last)])
                conversations.add(number)
        self.assertTrue(served[0] & served[1], "no conversation moved between the workers")
        self.assertEqual(list(survivor.sandbox.root.glob("offline/.claude/projects/*/*.jsonl")), [])
        await survivor.kill()
        exports = await asyncio.to_thread(self.files.glob, f"{PREFIX}/{results[0].session_id}/*/*.tar")
        self.assertEqual({export.split("/")[-2] for export in exports}, {"2", "3"})

    async def test_an_approval_waits_through_a_restart_of_both_workers(self):
        log = Sandbox(self).work / "log"
        call = {"tool": "Bash", "input": {"command": f"echo ran >>{log}"}}
        handle = await self.start("approval", script(call, "Done."), needs_approval="Bash")

        async def waiting():
            return (await handle.query(Conversation.progress)).approval

        approval = await eventually(waiting)
        self.assertEqual((approval.tool_name, approval.input), ("Bash", call["input"]))
        for worker in self.workers:
            self.assertNotIn("claude", worker.processes())
            await worker.kill()
        await asyncio.gather(*(worker.start() for worker in self.workers))
        self.assertFalse(log.exists())

        await handle.signal(Conversation.decide, Decision("another call", allow=False))
        await handle.signal(Conversation.decide, Decision(approval.tool_id, allow=True))

        result = await asyncio.wait_for(handle.result(), DEADLINE)
        self.assertEqual([(answer.status, answer.text) for answer in result.answers], [("completed", "Done.")])
        self.assertEqual(log.read_text(), "ran\n")


class Example(unittest.TestCase):
    def test_the_small_fleet_runs_offline(self):
        sandbox = Sandbox(self)
        command = [sys.executable, ROOT / "docs/examples/fleet.py", os.environ["SIDECAR_TEST_TEMPORAL"]]
        env = {**sandbox.env, "PYTHONPATH": str(ROOT / "protocol/python")}
        ran = subprocess.run(command, env=env, cwd=sandbox.work, capture_output=True, text=True, timeout=3 * DEADLINE)
        self.assertEqual(ran.returncode, 0, ran.stderr)
        self.assertEqual(ran.stdout.count("approves: touch offline-demo.txt"), 3, ran.stdout)
        self.assertEqual(ran.stdout.count("answers: You said: Goodbye"), 3, ran.stdout)
