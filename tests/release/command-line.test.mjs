// Each released flag and command is still accepted, and ends with the same exit code. No real CLI runs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { releases, required, sandbox } from "./releases.mjs";

const HELLO = '{"kind":"request","id":1,"op":"hello","params":{"protocol":1}}\n';

for (const { version, folder } of releases) {
  const cases = JSON.parse(readFileSync(`${folder}/command-line.json`, "utf8"), (_, value) =>
    typeof value === "string" ? value.replace("$fixtures", folder).replace("$hello", HELLO) : value,
  );
  test(`the flags and exit codes of ${version}`, (t) => {
    for (const { args, env, stdin, exit, stdout = "" } of cases) {
      const { run } = sandbox(t, "/usr/bin/false");
      const ran = run(required("SIDECAR_TEST_BINARY"), args, { env, input: stdin });
      const report = `claude-sidecar ${args.join(" ")}\n${ran.stdout}${ran.stderr}`;
      assert.equal(ran.status, exit, `the exit code is ${ran.status}, not ${exit}: ${report}`);
      assert(ran.stdout.includes(stdout), `stdout lacks ${stdout}: ${report}`);
    }
  });
}
