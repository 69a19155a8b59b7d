// Sessions that were stored: list, load, resume, fork, close and delete.
import assert from "node:assert/strict";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import test from "node:test";
import { BINARY, bash, CLI, current, eventually, Machine, open, script, tool } from "./editor.mjs";

const USER = "user_message_chunk";

/** The session as another agent opens it, after this one has ended. */
async function reopened({ machine, editor, thread }, how) {
  await editor.close();
  return (await machine.start()).open(how, { sessionId: thread.sessionId });
}

test("a load replays the conversation before it answers, without embedded text, and in its mode", async (t) => {
  const first = await open(t);
  await first.thread.set("mode", "acceptEdits");
  await first.thread.say([
    { type: "text", text: "See " },
    { type: "resource", resource: { uri: "file:///p/a.txt", text: "embedded" } },
  ]);
  const file_path = first.machine.write("a.txt", "one\ntwo\n");
  const edit = tool("Edit", { file_path, old_string: "two", new_string: "2" });
  await first.thread.say(script([{ thinking: "Hm" }, bash("echo hello")], tool("Read", { file_path }), edit, "Done."));
  const thread = await reopened(first, "load");
  assert.match(thread.text(USER), /^See\s*\[@a.txt\]\(file:\/\/\/p\/a.txt\)go @@/);
  assert.deepEqual([thread.text("agent_thought_chunk"), thread.text().endsWith("Done.")], ["Hm", true]);
  const shown = ({ _meta, rawOutput, ...call }) => call;
  assert.deepEqual(thread.calls().map(shown), first.thread.calls().map(shown));
  assert.equal(thread.calls()[0]._meta.claudeCode.toolResponse.stdout, "hello");
  assert.equal(thread.opened.modes.currentModeId, "acceptEdits");
  assert.equal(await thread.say("next"), "You said: next");
});

test("a load after /compact has the whole conversation, and the summary is not the user's", async (t) => {
  const first = await open(t);
  for (const prompt of ["before", "/compact", "after"]) await first.thread.say(prompt);
  const thread = await reopened(first, "load");
  assert.equal(thread.text(USER), "before/compactafter");
  assert.match(thread.text(), /^You said: before.*You said: after$/s);
  assert.equal(thread.calls()[0].title, "Compact the conversation");
});

test("a load shows no change of model as a prompt or an answer", async (t) => {
  const first = await open(t);
  await first.thread.say("one");
  await first.thread.set("model", "sonnet");
  await first.thread.say("two");
  const thread = await reopened(first, "load");
  assert.deepEqual([thread.text(USER), thread.text()], ["onetwo", "You said: oneYou said: two"]);
});

test("a resume replays nothing, and the model remembers", async (t) => {
  const first = await open(t);
  await first.thread.say("quince");
  const thread = await reopened(first, "resume");
  assert.equal(thread.text(USER), "");
  await thread.say("next");
  assert.match(JSON.stringify(first.machine.lastRequest()), /quince/);
});

test("an open session can be loaded and resumed, also before its first prompt and in another folder", async (t) => {
  const { machine, editor, thread } = await open(t);
  const { sessionId } = thread;
  await editor.open("load", { sessionId });
  await thread.say("quince");
  assert.equal((await editor.open("load", { sessionId })).text(USER), "quince");
  await editor.open("resume", { sessionId, additionalDirectories: [`${machine.root}/home`] });
  await thread.say("next");
  assert.match(JSON.stringify(machine.lastRequest()), /quince.*\/home/s);
});

test("a thread that is idle in another agent is shown, and moves to whichever gets a prompt", async (t) => {
  const { machine, thread } = await open(t);
  await thread.set("model", "haiku");
  await thread.say("quince");
  const other = await (await machine.start()).open("load", { sessionId: thread.sessionId });
  assert.deepEqual([other.text(), current(other.opened).model], ["You said: quince", "haiku"]);
  await other.say("medlar");
  await thread.say("sloe");
  await other.say("next");
  assert.match(JSON.stringify(machine.lastRequest()), /claude-haiku.*quince.*medlar.*sloe.*next/s);
});

test("a thread that is at work in another agent is shown, and takes no prompt until that is done", async (t) => {
  const { machine, thread } = await open(t);
  await thread.say("quince");
  const running = thread.prompt(script([{ text: "Busy" }, { wait_for: machine.path("go") }]));
  await thread.until("agent_message_chunk", (chunk) => chunk.content.text === "Busy");
  const other = await (await machine.start()).open("load", { sessionId: thread.sessionId });
  assert.match(other.text(), /^You said: quince/);
  await assert.rejects(other.prompt("never sent"), { data: { code: "sessionInUse" } });
  machine.write("go");
  assert.equal((await running).stopReason, "end_turn");
  await other.say("next");
  assert.doesNotMatch(JSON.stringify(machine.requests()), /never sent/);
});

test("the commands come again after a load, later and with the first prompt", async (t) => {
  const first = await open(t);
  await first.thread.say("hi");
  const thread = await reopened(first, "load");
  await eventually(() => thread.updates("available_commands_update").length > 1);
  await thread.say("next");
  assert.equal(thread.updates("available_commands_update").length, 1);
});

test("the model writes a title, which the list has too", async (t) => {
  // With --offline no title is asked for, so this model is the test's own. Only the CLI is told to keep quiet.
  const machine = new Machine(t);
  const block = { type: "text", text: '{"title":"Mend the build"}' };
  const message = { id: "msg_1", role: "assistant", model: "m", content: [], usage: { input_tokens: 1 } };
  const events = [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: { ...block, text: "" } },
    { type: "content_block_delta", index: 0, delta: { ...block, type: "text_delta" } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 1 } },
    { type: "message_stop" },
  ];
  const model = createServer((_, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  });
  await once(model.listen(0, "127.0.0.1").unref(), "listening");
  const cli = machine.write("claude", `#!/bin/sh\nCLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 exec "${CLI}" "$@"\n`);
  chmodSync(cli, 0o755);
  const url = `http://127.0.0.1:${model.address().port}`;
  const env = { CLAUDE_CODE_EXECUTABLE: cli, ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "made-up" };
  const editor = await machine.start({ command: [BINARY, "acp"], env });
  const thread = await editor.open();
  await thread.say("The build is broken again");
  await thread.until("session_info_update", ({ title }) => title === "Mend the build");
  await eventually(async () => (await editor.call("session/list", {})).sessions[0].title === "Mend the build");
});

test("a title is answered as it is stored", async (t) => {
  const { editor, thread } = await open(t);
  await thread.say("hi");
  for (const given of ["two\nlines", "a\tb  c\u200bd", "😀".repeat(150)]) {
    const { title } = await thread.call("session/set_title", { title: given });
    assert.equal((await editor.call("session/list", {})).sessions[0].title, title);
  }
});

test("a fork goes its own way", async (t) => {
  const { machine, editor, thread } = await open(t);
  await thread.say("quince");
  const fork = await editor.open("fork", { sessionId: thread.sessionId });
  await fork.say("medlar");
  assert.match(JSON.stringify(machine.lastRequest()), /quince.*medlar/s);
  await thread.say("next");
  assert.doesNotMatch(JSON.stringify(machine.lastRequest()), /medlar/);
});

test("a fork of a session that has had no prompt is an empty one", async (t) => {
  const { editor, thread } = await open(t);
  const fork = await editor.open("fork", { sessionId: thread.sessionId });
  assert.notEqual(fork.sessionId, thread.sessionId);
  assert.equal(await fork.say("hi"), "You said: hi");
});

test("the list has each session's title, which is its first prompt until it is set", async (t) => {
  const { machine, editor, thread } = await open(t);
  const listed = async (cwd) =>
    (await editor.call("session/list", { cwd })).sessions.map((it) => [it.sessionId, it.title]);
  await thread.say("Fix the\nbuild");
  assert.equal(thread.updates("session_info_update")[0].title, "Fix the build");
  await thread.call("session/close");
  assert.deepEqual(await listed(machine.work), [[thread.sessionId, "Fix the build"]]);
  assert.deepEqual(await listed(machine.root), []);
  await thread.call("session/set_title", { title: "Build" });
  assert.deepEqual(await listed(), [[thread.sessionId, "Build"]]);
});

test("a close cancels the running prompt, and the session is gone", async (t) => {
  const { thread } = await open(t);
  const prompt = thread.prompt(script([{ text: "a" }, { hang: true }]));
  await thread.until("agent_message_chunk");
  await thread.call("session/close");
  assert.equal((await prompt).stopReason, "cancelled");
  await assert.rejects(thread.prompt("hi"), { code: -32002 });
});

test("after /clear a load shows both conversations, and the id stays", async (t) => {
  const first = await open(t);
  for (const prompt of ["before", "/clear", "after"]) await first.thread.say(prompt);
  const thread = await reopened(first, "load");
  assert.equal(thread.text(USER), "before/clearafter");
  assert.match(thread.text(), /before.*context was cleared.*after/s);
  const { sessions } = await thread.editor.call("session/list", {});
  assert.equal(sessions.find((it) => it.sessionId === thread.sessionId).title, "before");
});

test("a delete removes that session alone, open or not, and succeeds twice", async (t) => {
  const { editor, thread } = await open(t);
  const other = await editor.open();
  for (const prompt of ["before", "/clear", "after"]) await thread.say(prompt);
  await other.say("kept");
  for (const _ of ["first", "second"]) assert.deepEqual(await thread.call("session/delete"), {});
  assert.deepEqual(
    (await editor.call("session/list", {})).sessions.map((it) => it.title),
    ["kept"],
  );
  await assert.rejects(editor.open("load", { sessionId: thread.sessionId }), { code: -32002 });
});
