// The program in each release's Python README runs on today's client and the real CLI.
import assert from "node:assert/strict";
import test from "node:test";
import { releases, required, root, sandbox } from "../releases.mjs";

for (const { version, folder } of releases) {
  test(`the Python program of ${version}`, (t) => {
    const { run } = sandbox(t, required("SIDECAR_TEST_CLI"));
    const env = { PYTHONPATH: `${root}protocol/python` };
    const { status, stdout, stderr } = run("python3", ["-B", `${folder}/programs/main.py`], { env });
    assert.deepEqual({ status, stdout, stderr }, { status: 0, stdout: "The tool said: Sunny", stderr: "" });
  });
}
