"""On Windows, a session's processes end with it. scripts/test-wine runs this, where /proc shows only its own."""

import asyncio
import json
import os
import signal
import tempfile
import unittest
from contextlib import suppress
from pathlib import Path

from claude_sidecar import Sidecar

DEADLINE = 180
# Under Wine, bash runs only its built-in commands. This loop ends only if it is killed.
FOR_EVER = "echo >looping; while :; do :; done"


def pids(program):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (folder / "cmdline").read_bytes().split(b"\0")[0].lower().endswith(program.encode()):
                found.append(int(folder.name))
    return found


async def eventually(holds):
    async def poll():
        while not holds():
            await asyncio.sleep(0.1)

    await asyncio.wait_for(poll(), DEADLINE)


class Processes(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        asyncio.get_running_loop().set_debug(False)
        command = os.environ["WINE_COMMAND"].split()
        self.sidecar = await Sidecar.spawn(command=command, args=["--claude", os.environ["WINDOWS_CLI"]], offline=True)
        self.addAsyncCleanup(self.sidecar.close)
        work = Path(tempfile.mkdtemp(dir=os.environ["WINE_DRIVE"]))
        self.session = await self.sidecar.start(cwd=f"C:/{work.name}", on_permission=lambda _: True)
        call = {"tool": "Bash", "input": {"command": FOR_EVER, "run_in_background": True}}
        await self.session.send(f"go @@{json.dumps([call])}@@", timeout=DEADLINE)
        await eventually((work / "looping").exists)
        self.assertTrue(pids("bash.exe") and pids("claude.exe"))

    async def test_they_end_with_the_session(self):
        await self.session.close()
        await eventually(lambda: not pids("bash.exe") and not pids("claude.exe"))

    async def test_they_end_with_a_killed_sidecar(self):
        (sidecar,) = pids("claude-sidecar.exe")
        os.kill(sidecar, signal.SIGKILL)
        await eventually(lambda: not pids("bash.exe") and not pids("claude.exe"))
