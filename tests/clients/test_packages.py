"""What scripts/package builds, installed into empty projects outside the checkout. The docs' programs run there."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from sandbox import BINARY, ROOT, Sandbox

TOOLS = ROOT / "tests/clients/node_modules"
PAIRS = "docs/moving-from-the-sdks.md"
TSC = [TOOLS / ".bin/tsc", "--strict", "--module", "nodenext", "--target", "es2022", "--skipLibCheck"]
TSC += ["--types", "node", "--typeRoots", TOOLS / "@types"]
dist = tempfile.TemporaryDirectory()


def setUpModule():
    unittest.addModuleCleanup(dist.cleanup)
    command = [sys.executable, ROOT / "scripts/package", "--binary", BINARY, "--out", dist.name]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def programs(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def length(program):
    return len([line for line in program.splitlines() if line.strip()])


class Project(unittest.TestCase):
    def setUp(self):
        self.sandbox = Sandbox(self)
        self.work = self.sandbox.work
        # Only the packaged binary can be found.
        folders = [folder for folder in os.get_exec_path() if not Path(folder, BINARY.name).exists()]
        self.sandbox.env["PATH"] = os.pathsep.join(folders)

    def build(self, *command):
        """With the user's environment, which knows the package registries."""
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        ran = subprocess.run(command, cwd=self.work, env=env, capture_output=True, text=True)
        self.assertEqual(ran.returncode, 0, ran.stdout + ran.stderr)

    def host(self, *command, **env):
        env = {**self.sandbox.env, **env}
        ran = subprocess.run(command, cwd=self.work, env=env, input="y\n", capture_output=True, text=True, timeout=300)
        self.assertEqual((ran.returncode, ran.stderr), (0, ""), ran.stdout)
        return ran.stdout

    def write_programs(self, client, language, extension):
        """Writes those of the client's README, and ours of each pair."""
        readme = programs(f"protocol/{client}/README.md", language)
        self.assertLessEqual(len(readme[0].splitlines()), 15)
        both = programs(PAIRS, language)
        for theirs, ours in zip(both[::2], both[1::2], strict=True):
            self.assertLessEqual(length(ours), length(theirs))
        names = [f"{name}.{extension}" for name in ("first", "second", "answer", "approval")]
        for name, program in zip(names, readme + both[1::2], strict=True):
            (self.work / name).write_text(program)
        return names

    def run_programs(self, interpreter, extension, binary):
        def output(name):
            return self.host(interpreter, f"{name}.{extension}")

        self.assertIn("The tool said: Sunny", output("first"))
        self.assertRegex(output("second"), "(?s)The tool said.*completed")
        self.assertTrue((self.work / "offline-demo.txt").exists())
        self.assertIn("claude-sidecar", self.host(binary, "--version"))

        # The pairs are written for a real model, so the binary is made to use the scripted one.
        binary.unlink()
        binary.write_text(f'#!/bin/sh\nexec "{BINARY}" --offline="{Path(__file__).parent}/pairs.script.json" "$@"\n')
        binary.chmod(0o755)
        self.assertEqual(output("answer"), "Paris.\n")
        self.assertRegex(output("approval"), r"(?s)Delete nothing.*Sunny in Oslo")
        self.assertEqual([path.name for path in self.work.glob("*.txt") if "demo" not in path.name], ["weather.txt"])


class Npm(Project):
    def setUp(self):
        super().setUp()
        (self.work / "package.json").write_text('{"type": "module"}')
        self.build("npm", "install", "--offline", "--no-audit", *Path(dist.name).glob("*.tgz"))

    def test_the_docs_programs(self):
        (self.work / "node_modules/zod").symlink_to(TOOLS / "zod")
        self.build(*TSC, *self.write_programs("typescript", "ts", "ts"))
        self.run_programs("node", "js", (self.work / "node_modules/.bin/claude-sidecar").resolve())

    def test_commonjs_and_bundles(self):
        program = (
            'import { run } from "claude-sidecar";\nrun("Hi", { offline: true }).then((r) => console.log(r.text));\n'
        )
        for name in "required.cts", "imported.mts":
            (self.work / name).write_text(program)
        self.build(*TSC, "required.cts", "imported.mts")
        self.assertIn('require("claude-sidecar")', (self.work / "required.cjs").read_text())
        self.assertEqual(self.host("node", "required.cjs"), "You said: Hi\n")
        bundles = {"out/a.cjs": "required.cjs", "out/b.cjs": "imported.mjs", "out/c.mjs": "imported.mjs"}
        for bundle, source in bundles.items():
            form = "--format=esm" if bundle.endswith("mjs") else "--format=cjs"
            self.build(TOOLS / ".bin/esbuild", source, "--bundle", "--platform=node", form, f"--outfile={bundle}")
        shutil.rmtree(self.work / "node_modules/claude-sidecar")
        for bundle in bundles:
            self.assertEqual(self.host("node", bundle), "You said: Hi\n")


class Wheel(Project):
    def setUp(self):
        super().setUp()
        (self.wheel,) = Path(dist.name).glob("*.whl")

    def test_the_docs_programs(self):
        self.build(sys.executable, "-m", "venv", "--without-pip", "venv")
        self.build(sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", self.wheel)
        names = self.write_programs("python", "python", "py")
        self.build(sys.executable, "-m", "mypy", "--strict", "--python-executable", "venv/bin/python", *names)
        self.run_programs("venv/bin/python", "py", self.work / "venv/bin/claude-sidecar")

    def test_the_extra_brings_what_a_temporal_worker_needs(self):
        self.build(sys.executable, "-m", "venv", "--without-pip", "venv")
        self.build(sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", f"{self.wheel}[temporal-s3]")
        program = "from claude_sidecar.temporal import TurnRunner; print(type(TurnRunner('s3://bucket')).__name__)"
        self.assertEqual(self.host("venv/bin/python", "-c", program), "TurnRunner\n")

    def test_a_vendored_copy_finds_its_binary_and_needs_pydantic_only_for_types(self):
        self.build(sys.executable, "-m", "pip", "install", "--no-deps", "--target", "vendor", self.wheel)
        program = "from claude_sidecar import run_sync; print(run_sync('Hi', offline=True).text)"
        self.assertEqual(self.host(sys.executable, "-S", "-c", program, PYTHONPATH="vendor"), "You said: Hi\n")


class Crate(Project):
    MANIFEST = """
        [package]
        name = "host"
        edition = "2024"

        [dependencies]
        claude-sidecar-client.path = "claude-sidecar-client"
        schemars = "1"
        serde = { version = "1", features = ["derive"] }
        tokio = { version = "1", features = ["macros", "rt"] }

        # No registry has the protocol crate, so its packaged copy stands in.
        [patch.crates-io]
        claude-sidecar-protocol.path = "claude-sidecar-protocol"

        [profile.dev]
        debug = false
    """

    def test_the_docs_programs(self):
        crates = "claude-sidecar-protocol", "claude-sidecar-client"
        package = ["cargo", "package", "--locked", "--no-verify", "--allow-dirty", "--target-dir", "packaged"]
        self.build(*package, "--manifest-path", ROOT / "Cargo.toml", *(f"--package={name}" for name in crates))
        for name in crates:
            (self.work / name).mkdir()
            (archive,) = self.work.glob(f"packaged/package/{name}-*.crate")
            self.build("tar", "-xzf", archive, "-C", name, "--strip-components=1")
        (self.work / "Cargo.toml").write_text(self.MANIFEST)
        (self.work / "src/bin").mkdir(parents=True)
        readme = programs("protocol/rust/client/README.md", "rust,no_run")
        self.assertLessEqual(len(readme[0].splitlines()), 15)
        for name, program in zip(("first", "second"), readme, strict=True):
            (self.work / f"src/bin/readme-{name}.rs").write_text(program)
        # With the checkout's versions and its build folder, most dependencies are built already.
        shutil.copy(ROOT / "Cargo.lock", self.work)
        self.build("cargo", "build", "--target-dir", BINARY.parents[1])

        path = f"{BINARY.parent}:{self.sandbox.env['PATH']}"
        self.assertIn("The tool said: Sunny", self.host(BINARY.with_name("readme-first"), PATH=path))
        self.assertRegex(self.host(BINARY.with_name("readme-second"), PATH=path), "(?s)The tool said.*Completed")
        self.assertTrue((self.work / "offline-demo.txt").exists())
