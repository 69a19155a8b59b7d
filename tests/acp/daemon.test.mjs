// `acp --daemon`: work that outlives the editor.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import test from "node:test";
import { BINARY, bash, CLI, eventually, Machine, open, script } from "./editor.mjs";

const flags = ["--daemon", "work"];
const PERMISSION = "session/request_permission";

async function kill(editor) {
  editor.process.kill("SIGKILL");
  await editor.ended;
}

test("a turn goes on when the editor is killed, and a load shows it so far and streams the rest", async (t) => {
  const { machine, editor, thread } = await open(t, { flags });
  thread.prompt(script([{ text: "One" }, { wait_for: machine.path("go") }, { more: " two" }])).catch(() => {});
  await thread.until("agent_message_chunk");
  await kill(editor);
  const loaded = await (await machine.start({ flags })).open("load", { sessionId: thread.sessionId });
  assert.deepEqual([loaded.text("user_message_chunk").startsWith("go @@"), loaded.text()], [true, "One"]);
  machine.write("go");
  await eventually(() => loaded.text() === "One two");
  assert.equal(await loaded.say("next"), "You said: next");
});

test("an open approval is asked again after the load's response", async (t) => {
  const { machine, editor, thread } = await open(t, { flags });
  const prompt = thread.prompt(script(bash("touch made"), "Done."));
  await editor.until((frame) => frame.method === PERMISSION);
  prompt.catch(() => {});
  await kill(editor);
  const next = await machine.start({ flags });
  next.answer("allow-once");
  const loaded = await next.open("load", { sessionId: thread.sessionId });
  assert(!next.frames.some((frame) => frame.method === PERMISSION));
  await eventually(() => loaded.text() === "Done.");
  assert.deepEqual([machine.has("made"), loaded.calls().map((call) => call.status)], [true, ["completed"]]);
});

test("an editor that quits, with or without closing its thread, leaves the turn running", async (t) => {
  for (const closes of [true, false]) {
    const { machine, editor, thread } = await open(t, { flags });
    editor.answer("allow-once");
    const prompt = thread.prompt(script(bash("touch began; until [ -e go ]; do sleep 0.05; done; touch made")));
    await eventually(() => machine.has("began"));
    if (closes) await thread.call("session/close");
    await editor.close();
    assert.equal((await prompt).stopReason, "cancelled");
    machine.write("go");
    await eventually(() => machine.has("made"));
  }
});

test("Zed joins another host's session, shows its prompts and leaves its guard in place", async (t) => {
  const machine = new Machine(t);
  const can = { fs: { readTextFile: true, writeTextFile: true } };
  const editor = await machine.start({ flags, can, name: "zed" });
  editor.answer("allow-once");
  const host = spawn(BINARY, [...machine.flags, ...flags, "--claude", CLI], { env: machine.env, cwd: machine.work });
  t.after(() => host.kill());
  const send = (frame) => host.stdin.write(`${JSON.stringify(frame)}\n`);
  const frames = [];
  createInterface(host.stdout).on("line", (line) => {
    const frame = JSON.parse(line);
    frames.push(frame);
    const hookSpecificOutput = { hookEventName: "PreToolUse", permissionDecision: "deny" };
    if (frame.op === "hook.call") send({ kind: "response", id: frame.id, result: { hookSpecificOutput } });
  });
  const sessionId = randomUUID();
  send({ kind: "request", id: 1, op: "hello", params: { protocol: 1 } });
  const params = { session_id: sessionId, hooks: [{ event: "PreToolUse", matcher: "Bash" }] };
  send({ kind: "request", id: 2, op: "session.start", params });
  await eventually(() => frames.some((frame) => frame.op === "session.ready"));
  const thread = await editor.open("load", { sessionId });
  send({ kind: "request", id: 3, op: "input.submit", params: { text: "quince" } });
  await eventually(() => thread.text() === "You said: quince");
  assert.equal(thread.text("user_message_chunk"), "quince");
  await thread.say(script(bash("touch made")));
  assert.deepEqual([machine.has("made"), thread.calls()[0].status], [false, "failed"]);
});

test("a thread that a daemon holds idle moves to whichever agent gets a prompt", async (t) => {
  const { machine, thread } = await open(t, { flags });
  await thread.say("quince");
  const other = await (await machine.start()).open("load", { sessionId: thread.sessionId });
  assert.equal(other.text(), "You said: quince");
  await other.say("medlar");
  await thread.say("sloe");
  await other.say("next");
  assert.match(JSON.stringify(machine.lastRequest()), /quince.*medlar.*sloe.*next/s);

  const running = thread.prompt(script([{ text: "Busy" }, { wait_for: machine.path("go") }]));
  await thread.until("agent_message_chunk", (chunk) => chunk.content.text === "Busy");
  await assert.rejects(other.prompt("never sent"), { data: { code: "sessionInUse" } });
  machine.write("go");
  assert.equal((await running).stopReason, "end_turn");
});

test("a stopped daemon ends the prompt, and the next prompt starts another", async (t) => {
  const { machine, thread } = await open(t, { flags });
  await thread.say("quince");
  const prompt = thread.prompt(script([{ text: "Busy" }, { hang: true }]));
  await thread.until("agent_message_chunk", (chunk) => chunk.content.text === "Busy");
  spawnSync(BINARY, ["daemon", "stop", "work"], { env: machine.env });
  assert.equal((await prompt).stopReason, "cancelled");
  await eventually(() => thread.say("next").catch(() => false));
  assert.match(JSON.stringify(machine.lastRequest()), /quince/);
});

test("a daemon with other flags is refused with the reason", async (t) => {
  const { machine } = await open(t, { flags });
  const other = await machine.start({ flags: [...flags, "--allow-bypass"] });
  await assert.rejects(other.open(), { message: /^the daemon `work` was started without --allow-bypass/ });
});
