"""The Python client among a daemon's other hosts, on the real CLI and the scripted model."""

import asyncio
import json
import subprocess
import unittest

from claude_sidecar import RequestError, Sidecar
from sandbox import BINARY, DEADLINE, ROOT, Sandbox, script
from test_scenarios import wait_for_processes

TOUCH = script({"tool": "Bash", "input": {"command": "touch ran"}}, "Done.")


class Daemon(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        self.sandbox = Sandbox(self)
        self.addCleanup(wait_for_processes, self.sandbox.work)
        self.addCleanup(subprocess.run, [BINARY, "daemon", "stop", "test"], env=self.sandbox.env, capture_output=True)

    async def spawn(self, **options):
        asyncio.get_running_loop().set_debug(False)
        sidecar = await Sidecar.spawn(
            daemon="test", offline=True, cwd=self.sandbox.work, env=self.sandbox.env, **options
        )
        self.addAsyncCleanup(sidecar.close)
        return sidecar

    async def test_a_listener_leaves_an_approval_to_the_host_that_has_a_callback(self):
        async def allow_once_the_listener_is_there(_):
            await (await listener.attach(session.id)).read()
            await listener.request("sidecar.read")
            return True

        listener = await self.spawn()
        session = await (await self.spawn()).start(on_permission=allow_once_the_listener_is_there)
        await asyncio.wait_for(session.run(TOUCH), DEADLINE)
        self.assertTrue((self.sandbox.work / "ran").exists())

    async def test_a_new_guard_refuses_an_attach_and_holds_after_an_open(self):
        started = await (await self.spawn()).start(allowed_tools=["Bash"])
        updated, hooks = await self.spawn(), {"PreToolUse": lambda _: {"decision": "block", "reason": "No."}}
        with self.assertRaisesRegex(RequestError, "session.open"):
            await updated.attach(started.id, hooks=hooks)
        await asyncio.wait_for((await updated.open(started.id, hooks=hooks)).run(TOUCH), DEADLINE)
        self.assertFalse((self.sandbox.work / "ran").exists())

    async def test_a_dialog_is_withdrawn_though_its_event_was_lost(self):
        asked, withdrawn = asyncio.Event(), asyncio.Event()

        async def hesitate(_):
            asked.set()
            try:
                await asyncio.Event().wait()
            finally:
                withdrawn.set()

        faults = {"deaf_at": "request.cancelled", "cut_at": 'op":"turn.completed'}
        app = await self.spawn(command=["node", ROOT / "tests/clients/scenarios/link.mjs", json.dumps(faults)])
        session = await app.start(on_permission=hesitate)
        flood = [{"text": "x" * 1000, "repeat": 1500}]
        turn = session.send(script({"tool": "Bash", "input": {"command": "touch ran"}}, flood))
        await asyncio.wait_for(asked.wait(), DEADLINE)
        await (await self.spawn()).attach(session.id, on_permission=lambda _: True)
        await asyncio.wait_for(withdrawn.wait(), DEADLINE)
        with self.assertRaises(RequestError) as raised:
            await turn
        self.assertEqual(raised.exception.code, "eventsLost")

    async def test_a_receipt_that_the_link_lost_comes_once(self):
        states, ended = [], asyncio.Event()

        def note(event):
            if event["op"] == "peer.receipt":
                states.append(event["params"]["state"])
                if states[-1] != "written":
                    ended.set()

        faults = {"cut_at": 'state":"delivered'}
        link = ["node", ROOT / "tests/clients/scenarios/link.mjs", json.dumps(faults)]
        app = await self.spawn(command=link, on_event=note)
        session = await app.start(accept_peer_messages=True)
        await app.request("peer.send", {"to": session.id, "text": "hi", "from": "tests"})
        await asyncio.wait_for(ended.wait(), DEADLINE)
        self.assertEqual(states, ["written", "delivered"])
        self.assertTrue((self.sandbox.work / "link-cut").exists())
