"""A client on the Python SDK, whose models parse every frame: sdk_client.py COMMAND..."""

import asyncio
import json
import os
import sys
from pathlib import Path

import acp
from acp import schema


class Client:
    def __init__(self):
        self.updates = []

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        once = next(option for option in options if option.kind == "allow_once")
        return acp.RequestPermissionResponse(outcome={"outcome": "selected", "optionId": once.option_id})

    async def create_elicitation(self, message, mode, **_):
        return acp.AcceptElicitationResponse(action="accept", content={"question_0": "Blue"})

    def text(self, kind):
        return "".join(update.content.text for update in self.updates if update.session_update == kind)


def prompt(*replies):
    return [schema.TextContentBlock(type="text", text=f"go @@{json.dumps(replies)}@@")]


async def converse(agent, client):
    cwd = os.getcwd()
    can = schema.ClientCapabilities.model_validate({"elicitation": {"form": {}}})
    await agent.initialize(protocol_version=acp.PROTOCOL_VERSION, client_capabilities=can)
    session = (await agent.new_session(cwd=cwd, mcp_servers=[])).session_id
    options = [{"label": label, "description": label} for label in ("Red", "Blue")]
    question = {"question": "Which?", "header": "Colour", "options": options, "multiSelect": False}
    write = {"tool": "Write", "input": {"file_path": f"{cwd}/made.txt", "content": "x"}}
    ask = {"tool": "AskUserQuestion", "input": {"questions": [question]}}
    response = await agent.prompt(
        session_id=session, prompt=prompt([{"thinking": "Hm"}, write], ask, "{{tool_result}}")
    )
    assert response.stop_reason == "end_turn"
    assert "Blue" in client.text("agent_message_chunk")
    assert Path("made.txt").read_text() == "x"

    changed = await agent.set_config_option(session_id=session, config_id="model", value="sonnet")
    assert {option.id: option.current_value for option in changed.config_options}["model"] == "sonnet"
    await agent.set_session_mode(session_id=session, mode_id="plan")
    stalled = asyncio.create_task(agent.prompt(session_id=session, prompt=prompt([{"text": "Wait"}, {"hang": True}])))
    while "Wait" not in client.text("agent_message_chunk"):
        await asyncio.sleep(0.02)
    await agent.cancel(session_id=session)
    assert (await stalled).stop_reason == "cancelled"

    fork = (await agent.fork_session(session_id=session, cwd=cwd)).session_id
    await agent.close_session(session_id=fork)
    await agent.close_session(session_id=session)
    assert {stored.session_id for stored in (await agent.list_sessions(cwd=cwd)).sessions} == {session, fork}
    client.updates.clear()
    await agent.load_session(cwd=cwd, session_id=session, mcp_servers=[])
    assert client.text("agent_thought_chunk") == "Hm"
    for stored in (session, fork):
        await agent.delete_session(session_id=stored)
    assert (await agent.list_sessions(cwd=cwd)).sessions == []


async def main():
    client = Client()
    async with acp.spawn_agent_process(client, *sys.argv[1:], env=os.environ, use_unstable_protocol=True) as (agent, _):
        await converse(agent, client)


asyncio.run(main())
