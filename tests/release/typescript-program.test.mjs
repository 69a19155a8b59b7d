// The program in each release's TypeScript README compiles and runs on today's client and the real CLI.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import test from "node:test";
import { releases, required, root, sandbox } from "./releases.mjs";

const client = `${root}protocol/typescript`;

for (const { version, folder } of releases) {
  test(`the TypeScript program of ${version}`, (t) => {
    const { folder: project, run } = sandbox(t, required("SIDECAR_TEST_CLI"));
    mkdirSync(`${project}/node_modules`);
    symlinkSync(client, `${project}/node_modules/claude-sidecar`);
    copyFileSync(`${folder}/programs/main.ts`, `${project}/main.mts`);
    const types = ["--types", "node", "--typeRoots", `${client}/node_modules/@types`];
    const compiled = run(`${client}/node_modules/.bin/tsc`, ["--strict", "--module", "nodenext", ...types, "main.mts"]);
    assert.equal(compiled.status, 0, compiled.stdout);
    const { status, stdout, stderr } = run("node", ["main.mjs"]);
    assert.deepEqual({ status, stdout, stderr }, { status: 0, stdout: "The tool said: Sunny", stderr: "" });
  });
}
