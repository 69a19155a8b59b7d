"""Workflow histories, a store and a progress that release 0.1.0 wrote, on its own binary. They are never rewritten.

In the histories, the names of workers and queues were replaced and the stack traces removed.
"""

import json
import shutil
import unittest
from pathlib import Path

from claude_sidecar.temporal import Conversation, Decision, Plan, Progress
from conversations import COUNT, Conversations, texts
from pydantic import TypeAdapter
from sandbox import script
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

RELEASED = Path(__file__).with_name("released-0.1.0")


class Histories(unittest.IsolatedAsyncioTestCase):
    async def test_each_replays(self):
        files = list(RELEASED.glob("*.history.json"))
        self.assertEqual(len(files), 4)
        for file in files:
            with self.subTest(file.name):
                history = WorkflowHistory.from_json("conversation", json.loads(file.read_text()))
                await Replayer(workflows=[Conversation]).replay_workflow(history)


class Store(Conversations):
    async def test_a_conversation_that_was_cleared_and_waits_at_an_approval_goes_on(self):
        shutil.unpack_archive(RELEASED / "store.tar.gz", self.store)
        progress = TypeAdapter(Progress).validate_json((RELEASED / "progress.json").read_text())
        prompts = ["apple", "/clear", "cherry", script(COUNT, "Done."), "date"]
        handle = await self.start(Plan(prompts, progress=progress))
        self.assertEqual((await self.approval(handle), self.runs()), (progress.approval, 0))

        await handle.signal(Conversation.decide, Decision(progress.approval.tool_id, allow=True))

        answers = texts((await self.result(handle)).answers)
        self.assertEqual((answers[2:], self.runs()), (["You said: cherry", "Done.", "You said: date"], 1))
        self.assertEqual([word in self.model_requests()[-1] for word in ("apple", "cherry")], [False, True])
