// The frozen releases, and a way to run today's programs on them. docs/testing.md describes them.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));

export const releases = readdirSync(`${root}fixtures/releases`, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => ({ version: name, folder: `${root}fixtures/releases/${name}` }));
assert(releases.length > 0);

/** The names of a release's programs, each with what it prints. */
export const PROGRAMS = { frames: /^The tool said: Sunny$/, run: /^The tool said: Sunny in /, session: /completed\n$/ };

export function required(variable) {
  assert(process.env[variable], `${variable} is not set; run these tests with the scripts in docs/testing.md`);
  return process.env[variable];
}

/** A throwaway folder, and a function that runs a program there with nothing of the user's environment. */
export function sandbox(t, cli) {
  // Not TMPDIR: the CLI's sockets need a short path.
  const folder = mkdtempSync("/tmp/release-");
  t.after(() => rmSync(folder, { recursive: true }));
  const sealed = {
    PATH: `${dirname(required("SIDECAR_TEST_BINARY"))}:${process.env.PATH}`,
    CLAUDE_SIDECAR_CLI: cli,
    CLAUDE_CONFIG_DIR: `${folder}/.claude`,
    HOME: folder,
    TMPDIR: folder,
    XDG_RUNTIME_DIR: folder,
  };
  const run = (program, args, { env, input = "" } = {}) =>
    spawnSync(program, args, { cwd: folder, env: { ...sealed, ...env }, input, encoding: "utf8", timeout: 120_000 });
  return { folder, run };
}
