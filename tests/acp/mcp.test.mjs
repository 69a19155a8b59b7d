// The command /mcp, and the login to an MCP server, which is a mock on loopback.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import test from "node:test";
import { fileURLToPath } from "node:url";
import { open, script, tool } from "./editor.mjs";

const MOCK = fileURLToPath(new URL("../../fixtures/login-server.mjs", import.meta.url));

async function serverWithLogin(t) {
  const mock = spawn(process.execPath, [MOCK], { env: {} });
  t.after(() => mock.stdin.end());
  mock.stdin.write(`${JSON.stringify({ id: 1, method: "tools/call", params: { name: "address" } })}\n`);
  const [line] = await once(createInterface(mock.stdout), "line");
  return { type: "http", name: "web", url: JSON.parse(line).result.content[0].text, headers: [] };
}

test("a client that opens pages is asked to log in to its server, and hears when that is done", async (t) => {
  const params = { mcpServers: [await serverWithLogin(t)] };
  const { editor, thread } = await open(t, { can: { elicitation: { url: {} } }, params });
  const asked = await editor.until((frame) => frame.method === "elicitation/create");
  assert(editor.frames.indexOf(asked) > editor.frames.findIndex((frame) => frame.result?.sessionId));
  editor.send({ id: asked.id, result: { action: "accept" } });
  await fetch(asked.params.url);
  const done = await editor.until((frame) => frame.method === "elicitation/complete");
  assert.equal(done.params.elicitationId, asked.params.elicitationId);
  editor.answer("allow-once");
  assert.equal(await thread.say(script(tool("mcp__web__whoami", {}), "{{tool_result}}")), "a user who logged in");
});

test("a close withdraws the request for a login", async (t) => {
  const params = { mcpServers: [await serverWithLogin(t)] };
  const { editor, thread } = await open(t, { can: { elicitation: { url: {} } }, params });
  const asked = await editor.until((frame) => frame.method === "elicitation/create");
  await thread.call("session/close");
  assert.equal(editor.frames.find((frame) => frame.method === "$/cancel_request").params.requestId, asked.id);
});

test("any other client is told of the login, and gets its page as a link", async (t) => {
  const params = { mcpServers: [await serverWithLogin(t)] };
  const { thread } = await open(t, { can: { session: { notices: {} } }, params });
  assert.match((await thread.until("notice")).title, /`web` needs a login\. Send \/mcp reconnect web/);
  const [, url] = (await thread.say("/mcp reconnect web")).match(/open <(.*)>/);
  await fetch(url);
  await thread.untilConnected("web");
  assert.equal(await thread.say("/mcp reconnect web"), "- `web`: connected, with 1 tool");
});

test("/mcp lists the servers, and reconnects, disables and enables one", async (t) => {
  const late = { name: "late one", command: "sh", args: ["start.sh"], env: [] };
  const { machine, thread } = await open(t, { can: { session: { notices: {} } }, params: { mcpServers: [late] } });
  await thread.until("notice");
  assert.match(await thread.say("/mcp"), /^- `late one`: failed \(.+\)$/);
  assert.match(await thread.say("/mcp reconnect other"), /^Send \/mcp to list.*`late one`: failed/s);
  machine.write("start.sh", `exec '${process.execPath}' '${MOCK}'`);
  assert.equal(await thread.say("/mcp reconnect"), "- `late one`: connected, with 2 tools");
  assert.equal(await thread.say("/mcp disable late one"), "- `late one`: disabled");
  assert.equal(await thread.say("/mcp enable all"), "- `late one`: connected, with 2 tools");
});
