"""A Temporal server and two workers in the test's own process, with a store in a folder."""

import asyncio
import unittest

from claude_sidecar.temporal import Conversation, TurnRunner
from sandbox import BINARY, DEADLINE, Sandbox
from services import QUEUE, eventually, start_temporal
from temporalio.client import WorkflowFailureError
from temporalio.exceptions import CancelledError
from temporalio.worker import Worker

COUNT = {"tool": "Bash", "input": {"command": "echo ran >>log"}}


class Conversations(unittest.IsolatedAsyncioTestCase):
    long_history = None

    async def asyncSetUp(self):
        asyncio.get_running_loop().set_debug(False)
        self.sandbox, self.events = Sandbox(self), asyncio.Queue()
        self.client = await start_temporal(self, self.long_history)
        self.requests, self.store = self.sandbox.root / "requests.jsonl", self.sandbox.root / "store"
        for name in "first", "second":
            runner = TurnRunner(
                self.store,
                options={"on_event": self.events.put_nowait, "cwd": self.sandbox.work, "allowed_tools": ["Bash"]},
                offline=True,
                command=[BINARY],
                args=[f"--offline-requests={self.requests}"],
                env=self.sandbox.env,
            )
            # One worker has all workflow tasks, which would otherwise wait for the one that has them cached.
            workflows = [Conversation] if name == "first" else []
            link = await self.client.connect(self.client.service_client.config.target_host)
            worker = Worker(link, task_queue=QUEUE, workflows=workflows, activities=[runner.run_turn])
            for context in runner, worker:
                await context.__aenter__()
                self.addAsyncCleanup(context.__aexit__, None)

    def start(self, plan):
        return self.client.start_workflow(Conversation.run, plan, id="conversation", task_queue=QUEUE)

    async def result(self, handle):
        return await asyncio.wait_for(handle.result(), DEADLINE)

    async def failure(self, handle):
        with self.assertRaises(WorkflowFailureError) as failed:
            await self.result(handle)
        return failed.exception.cause

    async def cancel(self, handle):
        """Gives the progress."""
        await handle.cancel()
        self.assertIsInstance(await self.failure(handle), CancelledError)
        return await handle.query(Conversation.progress)

    async def approval(self, handle, after=None):
        async def waiting():
            approval = (await handle.query(Conversation.progress)).approval
            return approval != after and approval

        return await eventually(waiting)

    async def event(self, op):
        while (event := await asyncio.wait_for(self.events.get(), DEADLINE))["op"] != op:
            pass
        return event["params"]

    def model_requests(self):
        return self.requests.read_text().splitlines()

    def runs(self):
        log = self.sandbox.work / "log"
        return log.read_text().count("ran") if log.exists() else 0


def texts(answers):
    return [answer.text for answer in answers]
