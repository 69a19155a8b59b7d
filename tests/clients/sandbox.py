"""Throwaway folders and an environment that holds nothing of the user's. scripts/test-clients names the programs."""

import json
import os
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ["SIDECAR_TEST_BINARY"])
DEADLINE = 120


class Sandbox:
    def __init__(self, test):
        # Not TMPDIR: the CLI's sockets need a short path.
        folder = tempfile.TemporaryDirectory(prefix="host-", dir="/tmp")
        test.addCleanup(folder.cleanup)
        self.root = Path(folder.name)
        for name in "home", "tmp", "work":
            (self.root / name).mkdir()
        self.work = self.root / "work"
        self.env = {
            "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
            "CLAUDE_SIDECAR_CLI": os.environ["SIDECAR_TEST_CLI"],
            "HOME": f"{self.root}/home",
            "CLAUDE_CONFIG_DIR": f"{self.root}/home/.claude",
            "TMPDIR": f"{self.root}/tmp",
            "XDG_RUNTIME_DIR": f"{self.root}/tmp",
            "PYTHONDONTWRITEBYTECODE": "1",
        }


def script(*replies):
    return f"go @@{json.dumps(replies)}@@"


def calling(tool):
    return script({"tool": tool, "input": {}}, "{{tool_result}}")
