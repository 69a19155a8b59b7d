// The programs in each release's TypeScript README compile and run on today's client and the real CLI.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import test from "node:test";
import { PROGRAMS, releases, required, root, sandbox } from "./releases.mjs";

const client = `${root}protocol/typescript`;

for (const { version, folder } of releases) {
  for (const [name, output] of Object.entries(PROGRAMS)) {
    test(`the TypeScript program \`${name}\` of ${version}`, (t) => {
      const { folder: project, run } = sandbox(t, required("SIDECAR_TEST_CLI"));
      mkdirSync(`${project}/node_modules`);
      symlinkSync(client, `${project}/node_modules/claude-sidecar`);
      symlinkSync(`${root}tests/clients/node_modules/zod`, `${project}/node_modules/zod`);
      copyFileSync(`${folder}/programs/${name}.ts`, `${project}/main.mts`);
      const types = ["--types", "node", "--typeRoots", `${client}/node_modules/@types`];
      const flags = ["--strict", "--module", "nodenext", "--target", "es2022", ...types];
      const compiled = run(`${client}/node_modules/.bin/tsc`, [...flags, "main.mts"]);
      assert.equal(compiled.status, 0, compiled.stdout);
      const { status, stdout, stderr } = run("node", ["main.mjs"]);
      assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
      assert.match(stdout, output);
    });
  }
}
