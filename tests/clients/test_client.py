"""The Python client, on the real CLI and the scripted model."""

import asyncio
import functools
import json
import os
import signal
import unittest

from claude_sidecar import ExitError, RequestError, Sidecar
from sandbox import DEADLINE, ROOT, Sandbox, calling, script

WITH_ECHO = {
    "tools": [{"name": "echo", "description": "Echoes.", "input_schema": {"type": "object"}}],
    "allowed_tools": ["echo"],
}


async def run(sidecar, text):
    return [event async for event in sidecar.turn({"text": text})][-1]["params"]


def in_time(test):
    @functools.wraps(test)
    async def limited(self):
        await asyncio.wait_for(test(self), DEADLINE)

    return limited


class Client(unittest.IsolatedAsyncioTestCase):
    async def spawn(self, **options):
        asyncio.get_running_loop().set_debug(False)
        self.sandbox = Sandbox(self)
        sidecar = await Sidecar.spawn(
            **{"args": ["--offline"], "cwd": self.sandbox.work, "env": self.sandbox.env, **options}
        )
        self.addAsyncCleanup(sidecar.close)
        return sidecar

    @in_time
    async def test_turns_stream_apart_from_each_other_and_on_event_sees_all(self):
        seen = []
        async with await self.spawn(on_event=seen.append) as sidecar:
            self.assertTrue(sidecar.hello["offline"])
            a, b = await asyncio.gather(sidecar.request("session.start"), sidecar.request("session.start"))
            turn_id = "0B1F6A52-7C1E-4F0A-9D57-3F1F4A0C9E11"
            prompts = [
                {"session_id": a["session_id"].upper(), "turn_id": turn_id, "text": "one two"},
                {"session_id": a["session_id"], "text": "queued"},
                {"session_id": b["session_id"], "turn_id": turn_id, "text": "other"},
            ]
            for prompt, turn in reversed([(prompt, sidecar.turn(prompt)) for prompt in prompts]):
                events = [event async for event in turn]
                deltas = [event["params"]["text"] for event in events if event["op"] == "message.delta"]
                self.assertEqual("".join(deltas), f"You said: {prompt['text']}")
                self.assertEqual(events[-1]["params"]["status"], "completed")
        self.assertEqual(await sidecar.wait(), 0)
        self.assertEqual((seen[0]["op"], seen[-1]["op"]), ("session.ready", "session.closed"))

    @in_time
    async def test_a_refusal_is_a_request_error_for_a_turn_too(self):
        sidecar = await self.spawn()
        with self.assertRaises(RequestError) as caught:
            await sidecar.request("session.start", {"modle": "x"})
        self.assertEqual((caught.exception.code, caught.exception.data), ("malformedRequest", {"path": "modle"}))
        with self.assertRaises(ValueError):
            await sidecar.request("session.start", {"max_budget_usd": float("inf")})
        with self.assertRaisesRegex(RequestError, "unknownSession"):
            await run(sidecar, "A lone \udc80 surrogate")

    @in_time
    async def test_with_no_permission_callback_a_call_is_denied_and_a_raising_on_event_loses_nothing(self):
        reported = []
        asyncio.get_running_loop().set_exception_handler(lambda _, context: reported.append(context["exception"]))
        sidecar = await self.spawn(on_event=lambda _: 1 / 0)
        await sidecar.request("session.start")
        self.assertIn("Bash was refused", (await run(sidecar, "create a file"))["text"])
        self.assertFalse((self.sandbox.work / "offline-demo.txt").exists())
        self.assertIsInstance(reported[0], ZeroDivisionError)

    @in_time
    async def test_permissions_hooks_and_elicitation_reach_their_callbacks(self):
        seen = []

        async def allow(request):
            seen.append(request["tool_name"])
            return {"behavior": "allow"}

        def fill(request):
            seen.append(request["server"])
            return {"action": "accept", "content": {"colour": "teal"}}

        sidecar = await self.spawn(
            on_hook=lambda call: seen.append(call["event"]), on_permission=allow, on_elicitation=fill
        )
        servers = {"form": {"command": "node", "args": [f"{ROOT}/fixtures/form-server.mjs"], "alwaysLoad": True}}
        await sidecar.request(
            "session.start", {"hooks": [{"event": "PreToolUse"}], "elicitation": True, "mcp_servers": servers}
        )
        self.assertIn("teal", (await run(sidecar, calling("mcp__form__ask")))["text"])
        self.assertEqual(seen, ["PreToolUse", "mcp__form__ask", "form"])

    @in_time
    async def test_a_tools_result_exception_or_unsendable_result_reaches_the_model(self):
        cancelled = asyncio.Future()
        cancelled.cancel()
        answers = [lambda: {"content": "sunny"}, lambda: 1 / 0, lambda: {"content": {1}}, lambda: cancelled]
        reported = []
        sidecar = await self.spawn(on_tool=lambda _: answers.pop(0)(), on_error=reported.append)
        await sidecar.request("session.start", WITH_ECHO)
        for expected in "sunny", "division by zero", "not JSON serializable", "was cancelled":
            self.assertIn(expected, (await run(sidecar, calling("echo")))["text"])
        self.assertEqual([type(error) for error in reported], [ZeroDivisionError, TypeError])

    @in_time
    async def test_a_turn_ends_under_any_spelling_of_its_sessions_id(self):
        sidecar = await self.spawn()
        session_id = (await sidecar.request("session.start"))["session_id"]
        await run(sidecar, "/clear")
        transcript_id = (await sidecar.request("session.read"))["transcript_id"]
        for spelling in session_id.replace("-", ""), f"{{{session_id}}}", f"urn:uuid:{session_id}", transcript_id:
            events = [event async for event in sidecar.turn({"session_id": spelling, "text": "Hi"})]
            self.assertEqual(events[-1]["params"]["text"], "You said: Hi")

    @in_time
    async def test_an_interrupt_cancels_the_open_callback_whose_answer_is_dropped(self):
        log, cancelled = [], asyncio.Event()

        async def ask(_):
            try:
                await sidecar.request("turn.interrupt")
                await asyncio.Future()
            except asyncio.CancelledError:
                cancelled.set()
            return {"behavior": "allow"}

        sidecar = await self.spawn(on_permission=ask, on_stderr=log.append)
        await sidecar.request("session.start")
        self.assertEqual((await run(sidecar, "create a file"))["status"], "interrupted")
        await cancelled.wait()
        await sidecar.close()
        self.assertEqual(log, [])

    @in_time
    async def test_cancelling_the_caller_cancels_the_request(self):
        command = ["sh", "-c", 'tee sent | claude-sidecar "$@"', "sh"]
        sidecar = await self.spawn(command=command)
        await sidecar.request("session.start")
        with self.assertRaises(asyncio.TimeoutError):
            await asyncio.wait_for(sidecar.request("side.ask", {"question": script({"hang": True})}), 0.01)
        await sidecar.close()
        *_, ask, cancel = map(json.loads, (self.sandbox.work / "sent").read_text().splitlines())
        self.assertEqual((cancel["op"], cancel["params"]), ("request.cancel", {"id": ask["id"]}))

    @in_time
    async def test_a_line_of_megabytes_goes_both_ways(self):
        text = "é😀\u2028 and some words " * 100_000 + "."
        sidecar = await self.spawn(
            on_hook=lambda call: {"decision": "block", "reason": f"whole: {call['input']['prompt'] == text}"}
        )
        await sidecar.request("session.start", {"hooks": [{"event": "UserPromptSubmit"}]})
        self.assertIn("whole: True", (await run(sidecar, text))["error"]["message"][:500])

    @in_time
    async def test_when_the_sidecar_dies_all_that_is_open_fails_with_its_stderr(self):
        called, work = asyncio.Event(), asyncio.Future()
        command = ["sh", "-c", 'echo "last words" >&2; exec claude-sidecar "$@"', "sh"]
        sidecar = await self.spawn(command=command, on_tool=lambda _: called.set() or work)
        state = await sidecar.request("session.start", WITH_ECHO)
        question = sidecar.request("side.ask", {"question": script({"hang": True})})
        waiting = asyncio.gather(
            run(sidecar, calling("echo")), run(sidecar, "queued"), question, return_exceptions=True
        )
        await called.wait()
        os.kill(sidecar.hello["sidecar"]["pid"], signal.SIGKILL)
        errors = await waiting
        errors += await asyncio.gather(sidecar.request("session.read"), run(sidecar, "late"), return_exceptions=True)
        for error in errors:
            self.assertIsInstance(error, ExitError)
            self.assertRegex(str(error), "(?s)signal 9.*last words")
        self.assertEqual((work.cancelled(), await sidecar.wait()), (True, -9))
        # The CLI writes to the folders until it has ended too.
        while os.path.exists(f"/proc/{state['cli_pid']}"):
            await asyncio.sleep(0.02)

    @in_time
    async def test_a_failed_start_says_why(self):
        with self.assertRaisesRegex(ExitError, "(?s)code 3.*nowhere"):
            await self.spawn(args=["--claude", "/nowhere"])
        with self.assertRaisesRegex(ExitError, "could not be started"):
            await self.spawn(command=["/nowhere"])
        with self.assertRaisesRegex(ExitError, "no frame: Welcome"):
            await self.spawn(command=["sh", "-c", "echo Welcome; cat"])
        with self.assertRaises(TypeError):
            await self.spawn(command="ssh box claude-sidecar")

    @in_time
    async def test_a_process_that_holds_the_pipes_does_not_hide_the_exit(self):
        with self.assertRaises(ExitError) as caught:
            await self.spawn(command=["sh", "-c", "sleep 600 & echo $! >&2; exit 7"])
        os.kill(int(caught.exception.stderr), signal.SIGTERM)
        self.assertEqual(caught.exception.exit_code, 7)

    @in_time
    async def test_a_later_sidecars_names_pass_through_and_its_request_gets_an_error(self):
        sidecar = await self.spawn(command=["node", ROOT / "tests/clients/later-sidecar.mjs"])
        first, last = [event async for event in sidecar.turn({"text": "Hi"})]
        self.assertEqual((first["op"], last["params"]["status"]), ("later.event", "later"))
        self.assertEqual(json.loads(last["params"]["text"])["error"]["code"], "unknownOperation")
        with self.assertRaisesRegex(RequestError, "later"):
            await sidecar.request("session.read")
