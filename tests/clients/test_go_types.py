"""A general generator makes usable types of the schema: quicktype's, for Go."""

import json
import re
import shutil
import subprocess
import unittest

from sandbox import DEADLINE, ROOT, Sandbox

HERE = ROOT / "tests/clients"


class GoTypes(unittest.TestCase):
    def test_each_object_has_its_own_struct_and_a_turn_runs_on_them(self):
        sandbox = Sandbox(self)
        types = subprocess.check_output(["node", HERE / "go-types.mjs"], text=True)
        # Go writes initialisms in capitals, as in MCPServer.
        structs = {name.lower() for name in re.findall(r"^type (\w+) struct", types, re.M)}
        definitions = json.loads((ROOT / "protocol/schema.json").read_text("utf-8"))["$defs"]
        objects = {name.lower() for name, definition in definitions.items() if definition.get("properties")}
        self.assertEqual(objects - structs, set())

        (sandbox.work / "wire.go").write_text(types)
        shutil.copy(HERE / "types/check.go", sandbox.work)
        subprocess.run(["go", "build", "-o", "host", "check.go", "wire.go"], cwd=sandbox.work, check=True)
        said = subprocess.check_output(["./host"], cwd=sandbox.work, env=sandbox.env, text=True, timeout=DEADLINE)
        self.assertRegex(said, "^idle\nBash\ncompleted 1 true The tool said: Hello from the shell")
