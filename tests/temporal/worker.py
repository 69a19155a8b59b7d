"""The worker of the fleet test. It prints a line once it is ready, and one as each turn starts."""

import asyncio
import json
import sys

from claude_sidecar.temporal import Conversation, TurnRunner
from temporalio.client import Client
from temporalio.worker import Worker


def tell(event):
    if event["op"] == "turn.started":
        print("turn", flush=True)


async def main(address, store, **settings):
    client = await Client.connect(address)
    async with TurnRunner(store, options={"on_event": tell}, max_awake=2, offline=True, **settings) as runner:
        activities = [runner.run_turn]
        worker = Worker(
            client, task_queue="agents", workflows=[Conversation], activities=activities, max_concurrent_activities=3
        )
        print("ready", flush=True)
        await worker.run()


asyncio.run(main(**json.loads(sys.argv[1])))
