"""Kills a daemon's hosts at random, and checks that no event is lost or doubled and that no command runs twice."""

import argparse
import asyncio
import json
import os
import random
import subprocess
import tempfile
import time
import uuid
from collections import Counter
from pathlib import Path

import procfs
from host import Json, in_time, require

NAME = "soak"
TURNS_PER_SESSION = 50
TURNS_AT_ONCE = 2
KILL_CHANCE = 0.06
TOOL = {"name": "lookup", "description": "Looks up.", "input_schema": {"type": "object"}}


class KilledError(Exception):
    """The host's child was killed, with whatever was on its way."""


class Link:
    """One life of a host."""

    def __init__(self, process: asyncio.subprocess.Process, dice: random.Random) -> None:
        assert process.stdin and process.stdout
        self.process, self.stdin, self.stdout, self.dice = process, process.stdin, process.stdout, dice
        self.kill_chance = KILL_CHANCE

    def maybe_die(self) -> None:
        if self.dice.random() < self.kill_chance:
            raise KilledError

    def send(self, frame: Json) -> None:
        self.stdin.write(json.dumps(frame).encode() + b"\n")
        self.maybe_die()

    def request(self, op: str, **params: object) -> None:
        self.send({"kind": "request", "id": op, "op": op, "params": params})

    async def read(self) -> Json:
        line = await in_time("a frame", self.stdout.readline())
        require(bool(line), "the daemon ended the connection")
        self.maybe_die()
        frame: Json = json.loads(line)
        return frame

    async def call(self, op: str, **params: object) -> Json:
        """For when nothing else is on its way."""
        self.request(op, **params)
        frame = await self.read()
        require(frame["id"] == op and "result" in frame, f"{op} was refused: {frame}")
        result: Json = frame["result"]
        return result

    async def kill(self) -> None:
        self.process.kill()
        await self.process.communicate()


class Run:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self.counts = options, folder, Counter[str]()
        own_folders = dict.fromkeys(["HOME", "CLAUDE_CONFIG_DIR", "TMPDIR", "XDG_RUNTIME_DIR"], str(folder))
        self.env = {"PATH": os.environ["PATH"], **own_folders}
        self.daemon_pids: set[int] = set()

    async def connect(self, dice: random.Random) -> Link:
        process = await asyncio.create_subprocess_exec(
            *(self.options.sidecar.absolute(), "--daemon", NAME, "--offline", "--claude", self.options.cli.absolute()),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            cwd=self.folder,
            env=self.env,
        )
        link = Link(process, dice)
        link.kill_chance = 0
        self.daemon_pids.add((await link.call("hello", protocol=1))["daemon"]["pid"])
        return link


class Conversation:
    """What a host keeps of one session from one life to the next."""

    def __init__(self, run: Run, dice: random.Random, turns: int) -> None:
        self.run, self.dice, self.id = run, dice, ""
        self.unended = {str(uuid.uuid4()): dice.choice(["shell", "tool", "text"]) for _ in range(turns)}
        self.shell_turns = [turn for turn, kind in self.unended.items() if kind == "shell"]
        self.events: list[Json] = []
        self.called_tools: set[str] = set()

    def prompt(self, turn: str) -> str:
        calls = {
            "shell": [{"tool": "Bash", "input": {"command": f"echo {turn} >>{self.id}.runs"}}],
            "tool": [{"tool": "lookup", "input": {}}],
            "text": [],
        }
        answer = [{"text": turn}, {"more": ".", "repeat": 5, "delay_ms": 2}]
        return f"go @@{json.dumps([*calls[self.unended[turn]], answer])}@@"

    async def play(self) -> None:
        link = await self.run.connect(self.dice)
        self.id = (await link.call("session.start", tools=[TOOL], allowed_tools=["lookup"]))["session_id"]
        while self.unended:
            await link.kill()
            self.run.counts["hosts killed"] += 1
            await asyncio.sleep(self.dice.choice([0, 0, 0.02, 0.3]))
            link = await self.run.connect(self.dice)
            link.kill_chance = KILL_CHANCE
            try:
                await self.go_on(link)
            except KilledError:
                continue
        await link.kill()
        await self.check()

    async def go_on(self, link: Link) -> None:
        attached = await link.call("session.attach", session_id=self.id, after_seq=len(self.events))
        require(attached["complete"], "the log lost events")
        # A submit may have been lost with its host, so each life sends it again. The daemon refuses a repeat.
        submitted: set[str] = set()
        while self.unended:
            for turn in list(self.unended)[:TURNS_AT_ONCE]:
                if turn not in submitted:
                    submitted.add(turn)
                    link.request("input.submit", turn_id=turn, text=self.prompt(turn))
            frame = await link.read()
            if frame["kind"] == "event":
                self.take_event(frame)
            elif frame["kind"] == "request":
                link.send({"kind": "response", "id": frame["id"], "result": self.answer(frame["op"], frame["params"])})
            else:
                require("result" in frame or frame["error"].get("data") == {"path": "turn_id"}, f"refused: {frame}")

    def take_event(self, frame: Json) -> None:
        params = frame["params"]
        self.events.append(frame)
        require(params["seq"] == len(self.events), f"an event is lost or doubled before {frame}")
        if frame["op"] == "turn.completed":
            turn = params["turn_id"]
            require(turn == next(iter(self.unended)), f"a turn ends twice or out of order: {frame}")
            require((params["status"], params["text"]) == ("completed", f"{turn}....."), f"a wrong answer: {frame}")
            self.run.counts[f"{self.unended.pop(turn)} turns"] += 1
        require(not params.get("is_error"), f"a tool failed: {frame}")

    def answer(self, op: str, params: Json) -> Json:
        if op == "permission.request":
            return {"behavior": "allow"}
        is_marked = params.get("redelivered", False)
        require(is_marked or params["tool_id"] not in self.called_tools, f"an unmarked repeat of {params}")
        self.called_tools.add(params["tool_id"])
        self.run.counts["tool calls redelivered"] += is_marked
        return {"content": "found"}

    async def check(self) -> None:
        link = await self.run.connect(self.dice)
        await link.call("session.attach", session_id=self.id, after_seq=0)
        require([await link.read() for _ in self.events] == self.events, "the pieces differ from the whole log")
        link.request("session.close")
        while (await link.read())["kind"] != "response":
            pass
        await link.kill()
        runs = self.run.folder / f"{self.id}.runs"
        ran = runs.read_text().split() if runs.exists() else []
        require(ran == self.shell_turns, f"the commands that ran are {ran}, and not {self.shell_turns}")
        self.run.counts["events"] += len(self.events)


async def soak(run: Run) -> None:
    async def host(number: int) -> None:
        dice, turns = random.Random(f"{run.options.seed} {number}"), len(range(number, run.options.turns, hosts))
        for done in range(0, turns, TURNS_PER_SESSION):
            await Conversation(run, dice, min(TURNS_PER_SESSION, turns - done)).play()

    hosts = run.options.hosts
    await asyncio.gather(*map(host, range(hosts)))
    require(len(run.daemon_pids) == 1, f"there were several daemons: {run.daemon_pids}")
    (pid,) = run.daemon_pids
    left = [other for other in procfs.descendants() if other != pid and Path(f"/proc/{other}/exe").exists()]
    require(not left, f"these processes outlive their sessions: {left}")
    print(f"the daemon at the end: {procfs.heap_mib(pid):.1f} MiB of heap, {procfs.descriptors(pid)} descriptors")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak-daemon", description=__doc__)
    parser.add_argument("--sidecar", type=Path, required=True)
    parser.add_argument("--cli", type=Path, required=True)
    parser.add_argument("--turns", type=int, default=1000)
    parser.add_argument("--hosts", type=int, default=4)
    parser.add_argument("--seed", type=int, default=1)
    options, start = parser.parse_args(), time.monotonic()
    procfs.adopt_orphans()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        run = Run(options, Path(folder))
        try:
            asyncio.run(soak(run))
        finally:
            subprocess.run([options.sidecar, "daemon", "stop", NAME], env=run.env, check=True)
    print(*(f"{what}: {count}" for what, count in sorted(run.counts.items())), sep="\n")
    print(f"passed in {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
