"""What scripts/package builds, installed into empty projects outside the checkout."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from sandbox import BINARY, ROOT, Sandbox


def readme_example(client, language):
    readme = (ROOT / "protocol" / client / "README.md").read_text()
    return re.search(f"```{language}\n(.*?)```", readme, re.S)[1]


class Packages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        dist = tempfile.TemporaryDirectory()
        cls.addClassCleanup(dist.cleanup)
        cls.dist = Path(dist.name)
        command = [sys.executable, ROOT / "scripts/package", "--binary", BINARY, "--out", cls.dist]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def setUp(self):
        self.sandbox = Sandbox(self)
        # Only the packaged binary can be found.
        folders = [folder for folder in os.get_exec_path() if not Path(folder, BINARY.name).exists()]
        self.sandbox.env["PATH"] = os.pathsep.join(folders)

    def run_in_project(self, *command, **env):
        env = {**self.sandbox.env, **env}
        ran = subprocess.run(command, cwd=self.sandbox.work, env=env, capture_output=True, text=True, timeout=300)
        self.assertEqual(ran.returncode, 0, ran.stdout + ran.stderr)
        return ran.stdout

    def write_example(self, file, example):
        self.assertLessEqual(len(example.splitlines()), 15)
        (self.sandbox.work / file).write_text(example)

    def test_npm(self):
        (self.sandbox.work / "package.json").write_text('{"type": "module"}')
        self.run_in_project("npm", "install", "--offline", "--no-audit", *self.dist.glob("*.tgz"))
        self.write_example("main.ts", readme_example("typescript", "ts"))
        tools = ROOT / "protocol/typescript/node_modules"
        node_types = ["--types", "node", "--typeRoots", tools / "@types"]
        self.run_in_project(tools / ".bin/tsc", "--strict", "--module", "nodenext", *node_types, "main.ts")
        self.assertIn("The tool said: Sunny", self.run_in_project("node", "main.js"))
        self.assertIn("claude-sidecar", self.run_in_project("npx", "--no", "--", "claude-sidecar", "--version"))

    def test_wheel(self):
        (wheel,) = self.dist.glob("*.whl")
        self.write_example("main.py", readme_example("python", "python"))
        self.run_in_project(sys.executable, "-m", "venv", "--without-pip", "venv")
        install = ["install", "--no-index", wheel]
        self.run_in_project(sys.executable, "-m", "pip", "--python", "venv/bin/python", *install)
        self.assertIn("The tool said: Sunny", self.run_in_project("venv/bin/python", "main.py"))
        self.assertIn("claude-sidecar", self.run_in_project("venv/bin/claude-sidecar", "--version"))
        # As apps that bundle their dependencies do.
        self.run_in_project(sys.executable, "-m", "pip", *install, "--target", "vendor")
        self.assertIn("The tool said: Sunny", self.run_in_project(sys.executable, "main.py", PYTHONPATH="vendor"))
