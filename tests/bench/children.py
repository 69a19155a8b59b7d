"""The processes under test: a sidecar, or the CLI driven directly for the floor."""

import collections
import contextlib
import json
import os
import select
import subprocess
import time
import uuid
from pathlib import Path

import psutil

REAL_CLI = os.environ["BENCH_CLI"]
FLOOD = str(Path(__file__).resolve().parent / "flood_cli.py")
STREAM_ARGS = [
    "--output-format",
    "stream-json",
    "--verbose",
    "--input-format",
    "stream-json",
    "--include-partial-messages",
    "--permission-prompt-tool",
    "stdio",
]
clock = time.perf_counter


class Failed(Exception):
    pass


def check(condition, message):
    if not condition:
        raise Failed(message)


class Child:
    """A process that speaks JSON lines on stdio. Leaving the `with` ends it and all it started."""

    def __init__(self, argv, env):
        self.lines, self.partial, self.cwd, self.ids = collections.deque(), [], env["HOME"] + "/work", 0
        os.makedirs(self.cwd, exist_ok=True)
        self.started = clock()
        self.process = psutil.Popen(
            argv,
            env=env,
            cwd=self.cwd,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.timeout = 60

    def __enter__(self):
        return self

    def __exit__(self, *_):
        family = [self.process]
        with contextlib.suppress(psutil.Error):
            family += self.process.children(recursive=True)
        self.process.stdin.close()
        self.process.stdout.close()
        with contextlib.suppress(psutil.TimeoutExpired):
            self.process.wait(0.3)
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.process.wait()

    def send(self, frame):
        self.process.stdin.write(json.dumps(frame).encode() + b"\n")

    def chunk(self):
        check(select.select([self.process.stdout], [], [], self.timeout)[0], "timed out")
        data = self.process.stdout.read(1 << 18)
        check(data, "exited")
        return data

    def feed(self, data):
        self.partial.append(data)
        if b"\n" in data:
            *lines, rest = b"".join(self.partial).split(b"\n")
            self.lines.extend(lines)
            self.partial = [rest]

    def read(self):
        while not self.lines:
            self.feed(self.chunk())
        return json.loads(self.lines.popleft())

    def until(self, **fields):
        while not fields.items() <= (frame := self.read()).items():
            pass
        return frame

    def swallow(self, marker):
        """Reads without parsing until `marker` passes. Returns the chunks, to `feed` once the clock has stopped."""
        chunks = [b"\n".join([*self.lines, b"".join(self.partial)])]
        self.lines, self.partial = collections.deque(), []
        while marker not in chunks[-1] and marker not in b"".join(c[-64:] for c in chunks[-2:-1]) + chunks[-1][:64]:
            chunks.append(self.chunk())
        return chunks

    def split(self):
        """(own processes, CLI processes)"""
        own, clis, todo = [], [], [self.process]
        while todo:
            process = todo.pop()
            with contextlib.suppress(psutil.Error):
                if process.exe() == os.path.realpath(REAL_CLI) or process.cmdline()[1:2] == [FLOOD]:
                    clis.append(process)
                else:
                    todo += process.children()
                    own.append(process)
        return own, clis

    def cpu(self, side=0):
        """Seconds on the kernel's per-process CPU clock, which counts all threads to the nanosecond."""
        return self.total(side, lambda pid: time.clock_gettime(~pid << 3 | 2))

    def memory(self, field="VmRSS", side=0):
        def mib(pid):
            rows = Path(f"/proc/{pid}/status").read_text().splitlines()
            return sum(int(row.split()[1]) for row in rows if row.startswith(field)) / 1024

        return self.total(side, mib)

    def total(self, side, read):
        total = 0
        for process in self.split()[side]:
            try:
                total += read(process.pid)
            except OSError:
                # A short-lived helper, such as the guard of `claude --version`, can end after it was listed.
                if process.is_running():
                    raise
        return total

    def age_ms(self):
        return (clock() - self.started) * 1e3


class Sidecar(Child):
    def __init__(self, command, env, claude):
        super().__init__([*command, "--claude", claude], env)
        self.early = collections.deque()

    def call(self, op, **params):
        self.post(op, **params)
        while (frame := self.read())["kind"] != "response":
            self.early.append(frame)
        check("result" in frame, f"{op}: {frame.get('error')}")
        return frame["result"]

    def post(self, op, **params):
        """Sends a request without waiting, and returns its id."""
        self.ids += 1
        self.send({"kind": "request", "id": self.ids, "op": op, "params": params})
        return self.ids

    def next(self):
        """The next event or request; permission requests are allowed."""
        frame = self.early.popleft() if self.early else self.read()
        if frame.get("op") == "permission.request":
            self.send({"kind": "response", "id": frame["id"], "result": {"behavior": "allow"}})
        return frame

    def event(self, op):
        while (frame := self.next()).get("op") != op:
            check(frame.get("op") != "turn.completed", f"turn ended early: {frame.get('params')}")
        return frame["params"]

    def hello(self):
        check("Claude Code" in self.call("hello", protocol=1)["cli_version"], "no cli_version")

    def start(self, **params):
        self.session = self.call("session.start", cwd=self.cwd, **params)["session_id"]
        self.event("session.ready")

    def open(self):
        self.hello()
        self.start()

    def submit(self, text):
        self.call("input.submit", session_id=self.session, text=text)

    def finish(self):
        """The text of the running turn; its turn.completed params are left in .outcome."""
        texts = []
        while (frame := self.next()).get("op") != "turn.completed":
            if frame.get("op") == "message.delta":
                texts.append(frame["params"]["text"])
        self.outcome = frame["params"]
        return "".join(texts)


class Bare(Child):
    """The CLI driven directly by the host."""

    def __init__(self, env, claude, through_cat=False):
        argv = [claude, *STREAM_ARGS, "--permission-mode=default"]
        super().__init__(["sh", "-c", '"$@" | cat', "sh", *argv] if through_cat else argv, env)

    def open(self):
        self.send({"type": "control_request", "request_id": "r", "request": {"subtype": "initialize"}})
        self.until(type="control_response")

    def submit(self, text):
        self.send(
            {
                "type": "user",
                "message": {"role": "user", "content": text},
                "parent_tool_use_id": None,
                "uuid": str(uuid.uuid4()),
            }
        )

    def finish(self):
        while (frame := self.read())["type"] != "result":
            if frame["type"] == "control_request":
                self.send(
                    {
                        "type": "control_response",
                        "response": {
                            "subtype": "success",
                            "request_id": frame["request_id"],
                            "response": {"behavior": "allow"},
                        },
                    }
                )
        return frame["result"]


def connect(command, env, claude, **floor):
    return Sidecar(command, env, claude) if command else Bare(env, claude, **floor)
