"""The Python client among what Python apps use: contexts, forks, other loops, types and tracing."""

import asyncio
import contextvars
import multiprocessing
import os
import sys
import threading
import unittest
import unittest.mock
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import TypedDict

from claude_sidecar import ExitError, Sidecar, TurnError, _forks
from opentelemetry import trace
from sandbox import Sandbox, calling, script
from test_client import in_time

SPAN = trace.SpanContext(0xABC, 0xDEF, False, trace.TraceFlags(1), trace.TraceState([("vendor", "x")]))


class Stop(TypedDict, total=False):
    city: str
    then: "list[Stop]"


@dataclass
class Route:
    first: Stop


class Parcel(TypedDict):
    grams: int
    route: Route


class Fit(unittest.IsolatedAsyncioTestCase):
    async def spawn(self, env=None, offline=True, **options):
        asyncio.get_running_loop().set_debug(False)
        sandbox = Sandbox(self)
        sidecar = await Sidecar.spawn(offline=offline, cwd=sandbox.work, env={**sandbox.env, **(env or {})}, **options)
        self.addAsyncCleanup(sidecar.close)
        return sidecar

    @in_time
    async def test_a_sessions_functions_run_in_its_callers_context(self):
        user, seen = contextvars.ContextVar("user"), set()

        def note(place):
            seen.add((place, user.get()))

        def whoami():
            note("tool")

        user.set("spawner")
        sidecar = await self.spawn()

        async def serve():
            user.set("caller")
            hooks = {"PreToolUse": lambda _: note("hook")}
            await sidecar.run(calling("whoami"), tools=[whoami], hooks=hooks, on_event=lambda _: note("event"))

        await asyncio.create_task(serve())
        self.assertEqual(seen, {("tool", "caller"), ("hook", "caller"), ("event", "caller")})

    @in_time
    async def test_a_process_pool_does_not_keep_the_sidecar(self):
        sidecar = await self.spawn()
        with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("fork")) as pool:
            self.assertEqual(pool.submit(abs, -1).result(), 1)
            await sidecar.close()
        self.assertEqual(await sidecar.wait(), 0)

    @in_time
    async def test_the_closed_pipe_of_a_command_that_ended_at_once_is_no_error(self):
        lost, (reading, writing) = asyncio.Event(), os.pipe()
        protocol = unittest.mock.Mock(asyncio.Protocol)
        protocol.connection_lost = lambda _: lost.set()
        os.close(writing)
        pipe, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, os.fdopen(reading, "rb"))
        await lost.wait()
        before = dict(_forks._pipes)
        _forks.keep_from_forks(pipe)
        self.assertEqual(_forks._pipes, before)

    @in_time
    async def test_an_exit_in_a_tool_fails_only_its_call(self):
        def plain():
            sys.exit(2)

        async def waiting():
            sys.exit(2)

        reported = []
        session = await (await self.spawn(on_error=reported.append)).start(tools=[plain, waiting])
        for name in "plain", "waiting":
            self.assertIn("sys.exit(2)", (await session.run(calling(name))).text)
        self.assertEqual(len(reported), 2)

    @in_time
    async def test_typed_dicts_are_checked_at_any_depth_in_arguments_and_output(self):
        seen = []

        def ship(parcels: list[Parcel]):
            seen.extend(parcels)

        stop = {"city": "Oslo", "then": [{}]}
        good, bad = ({"grams": 5, "route": {"first": first}} for first in (stop, {"then": [{"city": 7}]}))
        calls = [{"tool": "ship", "input": {"parcels": [parcel]}} for parcel in (bad, good)]
        prompt = script(*calls, {"tool": "StructuredOutput", "input": good})
        result = await (await self.spawn()).run(prompt, tools=[ship], output=Parcel)
        self.assertEqual([*seen, result.output], [{"grams": 5, "route": Route(stop)}] * 2)

    @in_time
    async def test_none_in_env_removes_a_variable(self):
        sidecar = await self.spawn(env={"SECRET": "hush"})
        prompt = script({"tool": "Bash", "input": {"command": 'echo "[$SECRET]"'}}, "{{tool_result}}")
        self.assertEqual((await sidecar.run(prompt, env={"SECRET": None}, on_permission=lambda _: True)).text, "[]")

    @in_time
    async def test_the_clis_spans_join_the_callers_trace(self):
        exported = []

        class Collector(BaseHTTPRequestHandler):
            """It is the model too, which refuses each prompt, since offline mode allows no telemetry."""

            def do_POST(self):
                is_chunked = "Content-Length" not in self.headers
                while size := int(self.rfile.readline().strip() or self.rfile.readline(), 16) if is_chunked else 0:
                    exported.append(self.rfile.read(size))
                exported.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
                self.send_response(200 if self.path == "/v1/traces" else 400)
                self.end_headers()
                if f"{SPAN.span_id:016x}".encode() in b"".join(exported):
                    loop.call_soon_threadsafe(joined.set)

            def log_message(self, *_):
                pass

        loop, joined = asyncio.get_running_loop(), asyncio.Event()
        collector = ThreadingHTTPServer(("127.0.0.1", 0), Collector)
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        self.addCleanup(collector.server_close)
        self.addCleanup(collector.shutdown)
        address = f"http://127.0.0.1:{collector.server_port}"
        env = {
            "ANTHROPIC_BASE_URL": address,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
            "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA": "1",
            "OTEL_TRACES_EXPORTER": "otlp",
            "OTEL_TRACES_EXPORT_INTERVAL": "100",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json",
            "OTEL_EXPORTER_OTLP_ENDPOINT": address,
        }
        sidecar = await self.spawn(env={"TRACEPARENT": f"00-{'1' * 32}-{'2' * 16}-01"}, offline=False)
        with trace.use_span(trace.NonRecordingSpan(SPAN)):
            session = await sidecar.open(env=env)
        with self.assertRaises(TurnError):
            await session.run("Hi")
        await joined.wait()
        self.assertIn(f'"traceId":"{SPAN.trace_id:032x}"'.encode(), b"".join(exported))
        with trace.use_span(trace.NonRecordingSpan(trace.SpanContext(1, 2, False))):
            cli_pid = session.state["cli_pid"]
            self.assertEqual((await sidecar.open(session.id)).state["cli_pid"], cli_pid)


class Loops(unittest.TestCase):
    def test_a_loop_that_cannot_run_subprocesses_is_named(self):
        class Selector(asyncio.SelectorEventLoop):
            _make_subprocess_transport = asyncio.BaseEventLoop._make_subprocess_transport

        loop = Selector()
        self.addCleanup(loop.close)
        with self.assertRaisesRegex(ExitError, "Selector.*can't run subprocesses.*ProactorEventLoop"):
            loop.run_until_complete(Sidecar.spawn())
