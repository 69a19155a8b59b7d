// The status of the login and of the quota, and the errors that they lead to.
import assert from "node:assert/strict";
import test from "node:test";
import { BINARY, Machine, open, script } from "./editor.mjs";

test("the login's status is answered, and sent when it changes", async (t) => {
  const machine = new Machine(t);
  const env = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" };
  const editor = await machine.start({ command: [BINARY, "acp"], env });
  assert.deepEqual(await editor.call("auth/status", {}), { state: "unauthenticated", accounts: [] });
  await editor.call("authenticate", { methodId: "gateway", _meta: { gateway: { baseUrl: "http://127.0.0.1:1" } } });
  const { params } = await editor.until((frame) => frame.method === "auth/status_update");
  assert.deepEqual([params.state, params.accounts[0].label], ["authenticated", "Model gateway"]);
});

test("a used-up quota is sent, and fails the prompt with its own code", async (t) => {
  const machine = new Machine(t);
  const command = [BINARY, "acp", `--offline=${machine.write("script.json", { subscription: true, rules: [] })}`];
  const editor = await machine.start({ command });
  assert.deepEqual(await editor.call("quota/status", {}), { pools: [] });
  const reset = Math.round(Date.now() / 1000) + 3600;
  const limits = {
    status: "rejected",
    "representative-claim": "five_hour",
    reset,
    "5h-utilization": 1,
    "5h-reset": reset,
  };
  const headers = Object.fromEntries(
    Object.entries(limits).map(([name, it]) => [`anthropic-ratelimit-unified-${name}`, it]),
  );
  await assert.rejects((await editor.open()).prompt(script([{ status: 429 }, { headers }])), { code: -32003 });
  const { params } = editor.frames.find((frame) => frame.method === "quota/status_update");
  const [{ state, meters }] = params.pools;
  assert.deepEqual([state, meters[0].meterId, meters[0].status], ["exhausted", "five_hour", "exceeded"]);
  assert.deepEqual(await editor.call("quota/status", {}), params);
});

test("an overloaded model fails the prompt with its own code", async (t) => {
  const params = { _meta: { claudeCode: { options: { env: { CLAUDE_CODE_MAX_RETRIES: "0" } } } } };
  const { thread } = await open(t, { params });
  await assert.rejects(thread.prompt(script({ status: 529 })), { code: -32004 });
});
