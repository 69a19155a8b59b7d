// The handshake, the command line and bad input.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { createServer } from "node:http";
import test from "node:test";
import { BINARY, Machine, open, script } from "./editor.mjs";

const ids = (editor) => editor.greeting.authMethods.map((method) => method.id);

test("initialize answers a later version with 1, and lists no login that the client can't run", async (t) => {
  const editor = await new Machine(t).start();
  const { protocolVersion, agentCapabilities, authMethods } = await editor.call("initialize", { protocolVersion: 2 });
  assert.deepEqual([protocolVersion, agentCapabilities.loadSession, authMethods], [1, true, []]);
  for (const name of ["list", "resume", "close", "delete", "fork"]) assert(agentCapabilities.sessionCapabilities[name]);
});

test("the logins follow the client, the flag and a missing browser", async (t) => {
  const [machine, can] = [new Machine(t), { auth: { terminal: true } }];
  const editor = await machine.start({ can });
  assert.deepEqual(ids(editor), ["claude-ai-login", "console-login"]);
  assert.deepEqual(await editor.call("authenticate", { methodId: "claude-ai-login" }), {});
  await assert.rejects(editor.call("authenticate", { methodId: "other" }), { code: -32602 });
  assert.deepEqual(ids(await machine.start({ can, flags: ["--hide-claude-auth"] })), ["console-login"]);
  assert.deepEqual(ids(await machine.start({ can, env: { NO_BROWSER: "1" } })), ["claude-login"]);
});

test("both forms of a terminal login hand over to the CLI", async (t) => {
  const machine = new Machine(t);
  const editor = await machine.start({ can: { _meta: { "terminal-auth": true } } });
  const [{ args, _meta }] = editor.greeting.authMethods;
  const run = (command, args) => execFileSync(command, [...args, "--help"], { env: machine.env, encoding: "utf8" });
  assert.match(run(BINARY, ["acp", "--trust-folders", ...args]), /claude auth login/);
  assert.match(run(_meta["terminal-auth"].command, _meta["terminal-auth"].args), /claude auth login/);
});

test("with no credential a session opens, its prompt needs a login, and logging out works", async (t) => {
  const env = { ANTHROPIC_BASE_URL: "http://127.0.0.1:1", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" };
  const { editor, thread } = await open(t, { command: [BINARY, "acp"], env });
  await assert.rejects(thread.prompt("hi"), { code: -32000 });
  assert.deepEqual(await editor.call("logout", {}), {});
  await assert.rejects(thread.prompt("hi"), { code: -32000 });
});

test("a gateway gets the client's headers and never the user's key, also from a session that is open", async (t) => {
  const seen = [];
  const gateway = createServer(({ url, headers }, response) => {
    if (url.includes("/v1/messages"))
      seen.push([url.split("/")[1], headers["x-team"], headers["x-api-key"] || undefined]);
    response.writeHead(400).end('{"type":"error","error":{"type":"invalid_request_error","message":"Seen"}}');
  }).listen(0, "127.0.0.1");
  t.after(() => gateway.close());
  await once(gateway, "listening");
  const url = `http://127.0.0.1:${gateway.address().port}`;
  const env = {
    ANTHROPIC_BASE_URL: `${url}/own`,
    ANTHROPIC_API_KEY: "made-up",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  };
  const { editor, thread } = await open(t, { command: [BINARY, "acp"], env });
  const reached = () => assert.rejects(thread.prompt("hi"), /Seen/).then(() => seen.at(-1));

  const address = { baseUrl: `${url}/first`, headers: { "x-team": "a" } };
  await editor.call("authenticate", { methodId: "gateway", _meta: { gateway: address } });
  assert.deepEqual(await reached(), ["first", "a", undefined]);
  await editor.call("providers/set", { providerId: "main", apiType: "anthropic", baseUrl: `${url}/second` });
  assert.deepEqual(await reached(), ["second", undefined, undefined]);
  await editor.call("providers/disable", { providerId: "main" });
  assert.deepEqual(await reached(), ["own", undefined, "made-up"]);
  assert.equal((await editor.call("providers/list", {})).providers[0].current.baseUrl, `${url}/own`);
});

test("--hide-claude-auth refuses a subscription", async (t) => {
  const machine = new Machine(t);
  const offline = `--offline=${machine.write("script.json", { rules: [], subscription: true })}`;
  const editor = await machine.start({ command: [BINARY, "acp", offline, "--hide-claude-auth"] });
  await assert.rejects(editor.open(), { code: -32000, message: /subscription/ });
});

test("a link with the adapter's name starts the agent, and takes the adapter's flags and variables", async (t) => {
  const machine = new Machine(t);
  const link = `${machine.root}/claude-agent-acp`;
  symlinkSync(BINARY, link);
  assert.match(execFileSync(link, ["-v"], { env: machine.env, encoding: "utf8" }), /\d+\.\d+\.\d+/);
  const env = { CLAUDE_AGENT_LOGS: `${machine.root}/logs`, RUST_LOG: "debug", ANTHROPIC_MODEL: "haiku" };
  const editor = await machine.start({ command: [link, "--yolo", ...machine.flags], env });
  assert.equal(await (await editor.open()).say("hi"), "You said: hi");
  assert.match(machine.lastRequest().model, /haiku/);
  assert.match(machine.read(`${machine.root}/logs/agent.log`), /greeted/);
});

test("a misspelt flag is named to the user", async (t) => {
  const { thread } = await open(t, { flags: ["--trust-folder"] });
  assert.match(await thread.say("hi"), /`--trust-folder` is unknown/);
});

test("a missing CLI fails the session, and not the connection", async (t) => {
  const editor = await new Machine(t).start({ flags: ["--claude", "/nowhere/claude"] });
  await assert.rejects(editor.open(), { code: -32603, message: /\/nowhere\/claude/ });
});

test("each bad line gets an error that names its cause, and the connection goes on", async (t) => {
  const { editor, thread } = await open(t);
  for (const [line, code, cause] of [
    ["{no json", -32700, /key must be a string/],
    [Buffer.from([0x22, 0xff]), -32700, /UTF-8/],
    ["[".repeat(100_000), -32700, /Parse error/],
    ["[]", -32600, /batch/],
    ["{}", -32600, /`method`/],
    ['{"id":{},"method":"initialize"}', -32600, /`id`/],
    [`{"method":"x","params":"${"x".repeat(65 << 20)}"}`, -32600, /64 MiB/],
  ]) {
    const from = editor.frames.length;
    editor.process.stdin.write(Buffer.concat([Buffer.from(line), Buffer.from("\r\n\n")]));
    const { id, error } = await editor.until((frame) => frame.error, from);
    assert.deepEqual([id, error.code], [null, code]);
    assert.match(error.message, cause);
  }
  editor.send({ method: "unknown/notification" });
  editor.send({ method: "session/cancel", params: { sessionId: 7 } });
  editor.send({ id: "never asked", result: {} });
  assert.equal(await thread.say("hi"), "You said: hi");
});

test("each bad request gets an error that names its cause", async (t) => {
  const { machine, editor, thread } = await open(t);
  const [cwd, { sessionId }] = [machine.work, thread];
  const unknown = "11111111-1111-4111-8111-111111111111";
  const withFlag = { claudeCode: { options: { extraArgs: { "max-turns": "1" } } } };
  const badImage = { type: "image", data: "%", mimeType: "image/png" };
  machine.write("broken/.claude/settings.json", "{");
  for (const [method, params, code, message] of [
    ["session/set_model", {}, -32601, /session\/set_model/],
    ["session/new", {}, -32602, /cwd: is required/],
    ["session/new", [], -32602, /params/],
    ["session/new", { cwd: "work" }, -32602, /cwd: must be an absolute/],
    ["session/new", { cwd: `${cwd}/gone` }, -32602, /gone/],
    ["session/new", { cwd, mcpServers: [{ name: "a", command: 1 }] }, -32602, /mcpServers\[0\].command/],
    ["session/new", { cwd, mcpServers: [{ name: "a" }] }, -32602, /^mcpServers\.a: needs a `command`/],
    ["session/new", { cwd, additionalDirectories: [`${cwd}/gone`] }, -32602, /^additionalDirectories\[0\]: .*gone/],
    ["session/new", { cwd, _meta: withFlag }, -32602, /^extraArgs\[0\]: .*use `maxTurns`/],
    ["session/new", { cwd: `${cwd}/broken` }, -32602, /^The folder's deny and ask rules .*settings\.json.*line 1/],
    ["session/load", { cwd, sessionId: unknown }, -32002, /11111111/],
    ["session/resume", { cwd, sessionId: "../../etc" }, -32002, /not found/],
    ["session/fork", { cwd, sessionId: unknown }, -32002, /11111111/],
    ["session/list", { cursor: "x" }, -32602, /^cursor: .*`nextCursor`/],
    ["session/prompt", { sessionId: unknown, prompt: [] }, -32002, /11111111/],
    ["session/prompt", { sessionId, prompt: "hi" }, -32602, /prompt/],
    ["session/prompt", { sessionId, prompt: [{ type: "video" }] }, -32602, /video/],
    ["session/prompt", { sessionId, prompt: [{ type: "audio", data: "", mimeType: "a/b" }] }, -32602, /audio/],
    ["session/prompt", { sessionId, prompt: [badImage] }, -32602, /^prompt: .*base64/],
    ["session/set_mode", { sessionId, modeId: "bypassPermissions" }, -32602, /--allow-bypass/],
    ["session/set_config_option", { sessionId, configId: "colour", value: "red" }, -32602, /configId/],
    ["session/set_config_option", { sessionId, configId: "model", value: "gpt" }, -32602, /sonnet/],
  ]) {
    await assert.rejects(editor.call(method, params), { code, message }, `${method} ${JSON.stringify(params)}`);
  }
  const lenient = await thread.call("session/prompt", { prompt: [], later: true });
  assert.equal(lenient.stopReason, "end_turn");
  assert.equal(await thread.say("hi"), "You said: hi");
});

test("a prompt that runs when stdin ends is answered", async (t) => {
  const { editor, thread } = await open(t);
  const prompt = thread.prompt(script([{ text: "a" }, { hang: true }]));
  await thread.until("agent_message_chunk");
  await editor.close();
  assert.equal((await prompt).stopReason, "cancelled");
});

test("--record gives a file that replays, without the secrets of an MCP server", async (t) => {
  const machine = new Machine(t);
  const file = `${machine.root}/run.jsonl`;
  const editor = await machine.start({ flags: ["--record", file] });
  const mcpServers = [{ name: "a", command: "true", args: [], env: [{ name: "TOKEN", value: "made-up-secret" }] }];
  editor.answer("allow-once");
  await (await editor.open("new", { mcpServers })).say("create a file");
  await editor.close();
  assert.doesNotMatch(machine.read(file), /made-up-secret/);
  assert.match(execFileSync(BINARY, ["replay", file], { env: machine.env, encoding: "utf8" }), /"status":"completed"/);
});
