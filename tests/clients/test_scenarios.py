"""Plays scenarios/scenarios.json through each client, on the real CLI and the scripted model.

Each client has a program that takes one scenario as JSON, and prints what it saw. All offer the same tools.
A scenario's `drive` names the function that plays it, and its other members turn on callbacks and options.
Its `rules` are the model's script, in script.json.
With `link`, the client reaches the sidecar through scenarios/link.mjs, which makes the faults that it names.
In `expect`, `text` and `stderr` are patterns, and the rest must be equal.
"""

import json
import os
import re
import subprocess
import sys
import time
import unittest
from pathlib import Path

from sandbox import BINARY, DEADLINE, ROOT, Sandbox, script

HERE = Path(__file__).parent / "scenarios"
PROGRAMS = {
    "python": [sys.executable, HERE / "scenario.py"],
    "typescript": ["node", HERE / "scenario.mjs"],
    "bun": ["bun", HERE / "scenario.mjs"],
    "rust": [BINARY.parent / "examples/scenario"],
}
# It notes its pid, so that a scenario can kill it. A scenario's sidecars share their stored sessions.
COMMAND = ["sh", "-c", 'echo $$ >link.pid; exec claude-sidecar --offline-dir ../offline "$@"', "sh"]
UNLESS_EXPECTED = {"error": None, "calls": [], "stderr": "^$"}


def setUpModule():
    subprocess.run([ROOT / "scripts/lib/fetch-mcp-sdk"], check=True)


class Scenarios(unittest.TestCase):
    def play(self, program, scenario):
        sandbox = Sandbox(self)
        env = {**sandbox.env, "PYTHONPATH": f"{ROOT}/protocol/python"}
        self.addCleanup(wait_for_processes, sandbox.work)
        if "daemon" in scenario:
            self.addCleanup(
                subprocess.run, [BINARY, "daemon", "stop", scenario["daemon"]], env=env, capture_output=True
            )
        command = ["node", str(HERE / "link.mjs"), json.dumps(scenario["link"])] if "link" in scenario else COMMAND
        given = json.dumps({"command": command, **scenario, "prompt": script(*scenario["replies"])})
        for name, value in {"$cwd": sandbox.work, "$root": ROOT, "$kilobyte": "x" * 1000}.items():
            given = given.replace(name, str(value))
        (sandbox.work / "script.json").write_text(json.dumps({"rules": json.loads(given).get("rules", [])}))
        ran = subprocess.run(
            [*program, given], cwd=sandbox.work, env=env, capture_output=True, text=True, timeout=DEADLINE
        )
        self.assertEqual(ran.returncode, 0, ran.stderr)
        seen = {**json.loads(ran.stdout), "stderr": ran.stderr}
        if "cut_at" in scenario.get("link", {}):
            self.assertTrue((sandbox.work / "link-cut").exists(), "the link was never cut")
        for name, expected in {**UNLESS_EXPECTED, **scenario["expect"]}.items():
            check = self.assertRegex if name in ("text", "stderr") else self.assertEqual
            check(seen.get(name), expected, f"{name} in {seen}")
        if "daemon" in scenario and scenario["drive"] == "stream" and "error" not in seen:
            self.assertEqual(seen["seqs"], list(range(1, len(seen["seqs"]) + 1)))


def wait_for_processes(folder):
    """A sidecar that its host left open, or the CLI of a killed one, ends a moment later, and writes until then."""

    def runs_there(pid):
        try:
            return os.readlink(f"/proc/{pid}/cwd") == str(folder)
        except OSError:
            return False

    deadline = time.monotonic() + DEADLINE
    while any(map(runs_there, filter(str.isdigit, os.listdir("/proc")))):
        assert time.monotonic() < deadline, f"a process in {folder} outlived its host"
        time.sleep(0.05)


def add_test(client, scenario):
    name = re.sub(r"\W+", "_", f"test_{client} {scenario['name']}")
    setattr(Scenarios, name, lambda self: self.play(PROGRAMS[client], scenario))


for client in "python", "typescript", "rust":
    for scenario in json.loads((HERE / "scenarios.json").read_text("utf-8")):
        add_test(client, scenario)
        if client == "typescript" and scenario["drive"] in ("open", "cancel", "attach", "timeline"):
            add_test("bun", scenario)
