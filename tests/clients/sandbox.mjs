// Throwaway folders and an environment that holds nothing of the user's. scripts/test-clients names the two programs.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { Sidecar } from "claude-sidecar";

const { SIDECAR_TEST_BINARY, SIDECAR_TEST_CLI, PATH } = process.env;
assert(SIDECAR_TEST_BINARY && SIDECAR_TEST_CLI, "run these tests with scripts/test-clients");

/** Spawns an offline sidecar, which ends with the test. */
export async function spawn(t, options = {}) {
  // Not TMPDIR: the CLI's sockets need a short path.
  const root = mkdtempSync("/tmp/host-");
  for (const folder of ["home", "tmp", "work"]) mkdirSync(`${root}/${folder}`);
  let sidecar;
  t.after(async () => {
    await sidecar?.close();
    rmSync(root, { recursive: true });
  });
  const env = {
    PATH: `${dirname(SIDECAR_TEST_BINARY)}:${PATH}`,
    CLAUDE_SIDECAR_CLI: SIDECAR_TEST_CLI,
    HOME: `${root}/home`,
    CLAUDE_CONFIG_DIR: `${root}/home/.claude`,
    TMPDIR: `${root}/tmp`,
    XDG_RUNTIME_DIR: `${root}/tmp`,
  };
  sidecar = await Sidecar.spawn({ args: ["--offline"], cwd: `${root}/work`, env, ...options });
  return sidecar;
}
