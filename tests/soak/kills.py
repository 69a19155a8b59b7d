"""Kills the sidecar again and again, and checks that no accepted prompt and no restriction is lost."""

import asyncio
import contextlib
import itertools
import json
import os
import random
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path

import procfs
from host import Json, in_time, require

SESSIONS = 3
SECRET = "the-secret-text"
Spawn = Callable[[], Awaitable[asyncio.subprocess.Process]]


class Kills:
    """One host through many sidecars. Only the first sidecar is told the deny rule."""

    def __init__(self, spawn: Spawn, folder: Path, seed: int) -> None:
        self.spawn, self.folder, self.random = spawn, folder, random.Random(seed)
        self.accepted: dict[str, list[str]] = {str(uuid.uuid4()): [] for _ in range(SESSIONS)}
        self.ends: Counter[str] = Counter()
        self.ids = itertools.count(1)
        self.process: asyncio.subprocess.Process

    async def read(self) -> Json:
        assert self.process.stdout
        line = await in_time("a frame", self.process.stdout.readline())
        require(bool(line), "the sidecar ends by itself")
        require(SECRET.encode() not in line, f"a denied file is read: {line!r}")
        frame: Json = json.loads(line)
        require(frame["kind"] != "request", f"an allow rule is lost: {frame}")
        if frame.get("op") == "turn.completed":
            require(frame["params"]["status"] == "completed", f"a turn does not complete: {frame}")
            self.ends[frame["params"]["turn_id"]] += 1
        return frame

    async def call(self, op: str, **params: object) -> Json:
        assert self.process.stdin
        request = next(self.ids)
        self.process.stdin.write(json.dumps({"kind": "request", "id": request, "op": op, "params": params}).encode())
        self.process.stdin.write(b"\n")
        while (frame := await self.read()).get("id") != request:
            pass
        require("result" in frame, f"{op} was refused: {frame}")
        result: Json = frame["result"]
        return result

    async def open_all(self, **options: object) -> None:
        self.process = await self.spawn()
        await self.call("hello", protocol=1)
        for session in self.accepted:
            await self.call("session.open", session_id=session, continue_turn=True, **options)

    async def submit(self, session: str) -> None:
        turn = str(uuid.uuid4())
        replies = [
            {"tool": "Read", "input": {"file_path": str(self.folder / "secret")}},
            {"tool": "Bash", "input": {"command": f"echo {turn} >>ledger"}},
            "Done",
        ]
        await self.call("input.submit", session_id=session, turn_id=turn, text=f"{turn} @@{json.dumps(replies)}@@")
        self.accepted[session].append(turn)

    async def run(self, kills: int) -> None:
        (self.folder / "secret").write_text(SECRET)
        await self.open_all(disallowed_tools=["Read(./secret)"], allowed_tools=["Bash"])
        for _ in range(kills):
            for session in self.accepted:
                await self.submit(session)
            last = self.accepted[self.random.choice(list(self.accepted))][-1]
            for _ in range(self.random.randrange(120)):
                if not self.ends[last]:
                    await self.read()
            self.process.kill()
            await self.process.communicate()
            await self.open_all()
        for session, turns in self.accepted.items():
            await self.submit(session)
            while not self.ends[turns[-1]]:
                await self.read()
        await self.check(kills)
        assert self.process.stdin
        self.process.stdin.close()
        await self.process.communicate()
        # The killed sidecars' guards became our children. Each must end by itself.
        for orphan in procfs.descendants():
            # A guard comes before its CLI here, and has waited for that itself.
            with contextlib.suppress(ChildProcessError):
                await in_time("the end of a killed sidecar's processes", asyncio.to_thread(os.waitpid, orphan, 0))

    async def check(self, kills: int) -> None:
        for session, turns in self.accepted.items():
            messages = (await self.call("session.history", session_id=session, limit=10_000))["messages"]
            prompts = [it["text"].split()[0] for it in messages if it["role"] == "user"]
            require(prompts == turns, f"these prompts were accepted: {turns}, and these are stored: {prompts}")
        require(max(self.ends.values()) == 1, f"a turn ends twice: {self.ends.most_common(1)}")
        runs = Counter((self.folder / "ledger").read_text().split())
        require(max(runs.values()) == 1, f"a command runs twice: {runs.most_common(3)}")
        print(f"{kills} kills of the sidecar: each of {sum(map(len, self.accepted.values()))} prompts is stored once")
