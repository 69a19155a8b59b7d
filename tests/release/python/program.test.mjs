// The programs in each release's Python README run on today's client and the real CLI.
import assert from "node:assert/strict";
import test from "node:test";
import { PROGRAMS, releases, required, root, sandbox } from "../releases.mjs";

for (const { version, folder } of releases) {
  for (const [name, output] of Object.entries(PROGRAMS)) {
    test(`the Python program \`${name}\` of ${version}`, (t) => {
      const { run } = sandbox(t, required("SIDECAR_TEST_CLI"));
      const env = { PYTHONPATH: `${root}protocol/python` };
      const { status, stdout, stderr } = run("python3", ["-B", `${folder}/programs/${name}.py`], { env, input: "y\n" });
      assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
      assert.match(stdout, output);
    });
  }
}
