"""Three conversations on two workers, offline, with a Temporal server of their own. `scripts/fleet` runs it.

Each worker has its own sidecar and folders, so a conversation that changes workers moves through the store.
"""

import asyncio
import sys
import tempfile
from contextlib import AsyncExitStack

from claude_sidecar.temporal import Conversation, Decision, Plan, TurnRunner
from temporalio.client import Client
from temporalio.testing import WorkflowEnvironment
from temporalio.worker import Worker

PLAN = Plan(["Hello", "Please create a file", "Goodbye"], needs_approval="Bash", max_budget_usd=1)


async def converse(client: Client, name: str) -> None:
    handle = await client.start_workflow(Conversation.run, PLAN, id=name, task_queue="agents")
    # A real app shows this to a person, who may take days. No worker and no CLI is held meanwhile.
    while not (approval := (await handle.query(Conversation.progress)).approval):
        await asyncio.sleep(0.5)
    print(f"{name} approves: {approval.input['command']}")
    await handle.signal(Conversation.decide, Decision(approval.tool_id, allow=True))
    for answer in (await handle.result()).answers:
        print(f"{name} answers: {answer.text}")


async def main(temporal: str) -> None:
    async with AsyncExitStack() as stack:
        root = stack.enter_context(tempfile.TemporaryDirectory())
        server = await WorkflowEnvironment.start_local(dev_server_existing_path=temporal)
        client = (await stack.enter_async_context(server)).client
        for name in "first", "second":
            runner = TurnRunner(f"{root}/store", workspaces=f"{root}/{name}", max_awake=2, offline=True)
            link = await Client.connect(client.service_client.config.target_host)
            worker = Worker(link, task_queue="agents", workflows=[Conversation], activities=[runner.run_turn])
            await stack.enter_async_context(runner)
            await stack.enter_async_context(worker)
        await asyncio.gather(*(converse(client, f"conversation-{number}") for number in range(3)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
