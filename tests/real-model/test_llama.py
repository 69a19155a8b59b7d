"""The real CLI on a real model server. What the model says is checked loosely, since that may differ between CPUs."""

import asyncio
import json
import types
import unittest

from claude_sidecar import Sidecar, TurnError
from sandbox import BINARY, DEADLINE, Sandbox
from servers import CONTEXT_TOKENS, Proxy, start_llama


def capital_of(country):
    return f"What is the capital of {country}?"


def repeat_call(name, **arguments):
    return f"Repeat this: <tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


class Llama(unittest.IsolatedAsyncioTestCase):
    @classmethod
    def setUpClass(cls):
        cls.port = start_llama(types.SimpleNamespace(addCleanup=cls.addClassCleanup))

    async def asyncSetUp(self):
        asyncio.get_running_loop().set_debug(False)
        self.sandbox, self.proxy = Sandbox(self), Proxy(self, self.port)
        self.sidecar = await self.spawn()

    async def spawn(self):
        sidecar = await Sidecar.spawn(command=[BINARY], cwd=self.sandbox.work, env=self.sandbox.env)
        self.addAsyncCleanup(sidecar.close)
        return sidecar

    def options(self, **env):
        """Those of docs/local-models.md."""
        env = {
            "ANTHROPIC_BASE_URL": self.proxy.url,
            "ANTHROPIC_AUTH_TOKEN": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "60",
            **env,
        }
        small = {"system_prompt": "You are a helpful assistant.", "builtin_tools": [], "project_instructions": False}
        return {"model": "smol", "env": env, "setting_sources": [], **small}

    async def test_text_with_exact_token_totals(self):
        session = await self.sidecar.start(**self.options())
        for country, capital in ("France", "Paris"), ("Italy", "Rome"):
            self.proxy.usages.clear()
            turn = session.send(capital_of(country), timeout=DEADLINE)
            streamed = "".join([text async for text in turn.text()])
            result = await turn
            self.assertIn(capital, result.text)
            self.assertEqual(streamed, result.text)
            self.assert_usage(result)
        self.assertGreater(result.usage["cache_read_tokens"], 0)

    def assert_usage(self, result):
        names = {"input_tokens": "input_tokens", "output_tokens": "output_tokens"}
        names["cache_read_tokens"] = "cache_read_input_tokens"
        reported = {ours: sum(usage.get(theirs, 0) for usage in self.proxy.usages) for ours, theirs in names.items()}
        self.assertEqual({name: result.usage[name] for name in names}, reported)
        self.assertGreater(reported["output_tokens"], 0)

    async def test_a_resume_in_another_sidecar(self):
        first = await self.sidecar.run(capital_of("France"), timeout=DEADLINE, **self.options())
        await self.sidecar.close()
        self.proxy.usages.clear()

        session = await (await self.spawn()).resume(first.session_id, **self.options())
        second = await session.run(capital_of("Spain"), timeout=DEADLINE)

        self.assertIn("Madrid", second.text)
        self.assertIn(json.dumps(first.text), json.dumps(self.proxy.requests[-1]["messages"]))
        self.assert_usage(second)

    async def test_a_host_tool(self):
        cities = []

        def weather(city: str) -> str:
            """Today's weather in a city."""
            cities.append(city)
            return "Sunny"

        self.proxy.forces_a_call = True
        prompt = repeat_call("mcp__host__weather", city="Oslo")
        try:
            result = await self.sidecar.run(prompt, tools=[weather], timeout=DEADLINE, **self.options())
        except TurnError as error:  # The model may ramble on about the tool's answer.
            self.assertEqual(error.code, "maxTokens", error.message)
            result = error.result

        self.assertEqual(cities[:1], ["Oslo"])
        self.assertIn("Sunny", json.dumps(self.proxy.requests[-1]["messages"]))
        self.assert_usage(result)

    async def test_structured_output(self):
        schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
        self.proxy.forces_a_call = True
        prompt = repeat_call("StructuredOutput", city="Paris")
        result = await self.sidecar.run(prompt, output_schema=schema, timeout=DEADLINE, **self.options())
        self.assertEqual(result.output, {"city": "Paris"})
        self.assert_usage(result)

    async def test_an_interrupt_keeps_what_was_said(self):
        session = await self.sidecar.start(**self.options(CLAUDE_CODE_MAX_OUTPUT_TOKENS="800"))
        turn, streamed = session.send("Write a very long story about a dragon.", timeout=DEADLINE), ""
        async for text in turn.text():
            if not streamed:
                turn.interrupt()
            streamed += text
        result = await turn
        self.assertEqual((result.status, result.text), ("interrupted", streamed))

        await session.rewind(result.turn_id)
        self.assertIn("Paris", (await session.run(capital_of("France"), timeout=DEADLINE)).text)

    async def test_an_overflow_is_named_and_a_rewind_cures_it(self):
        session = await self.sidecar.start(**self.options())
        with self.assertRaises(TurnError) as failed:
            await session.run("apple " * 2 * CONTEXT_TOKENS, timeout=DEADLINE)
        self.assertEqual(failed.exception.code, "promptTooLong", failed.exception.message)

        await session.rewind(failed.exception.result.turn_id)
        self.assertIn("Paris", (await session.run(capital_of("France"), timeout=DEADLINE)).text)

    async def test_the_context_window_can_be_set(self):
        meters = []

        def note(event):
            if event["op"] == "usage.updated":
                meters.append(event["params"])

        options = self.options(CLAUDE_CODE_MAX_CONTEXT_TOKENS="65536")
        await self.sidecar.run(capital_of("France"), on_event=note, timeout=DEADLINE, **options)
        self.assertEqual((meters[-1]["max_context_tokens"], len(self.proxy.requests)), (65536, 1))
