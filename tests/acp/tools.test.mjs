// How tool calls are shown.
import assert from "node:assert/strict";
import test from "node:test";
import { bash, open, script, tool } from "./editor.mjs";

const options = (options) => ({ _meta: { claudeCode: { options } } });
const shown = (call) => call.content.map((item) => item.content.text).join("");

test("a read and an edit have a title, a location and a diff with its context", async (t) => {
  const { machine, editor, thread } = await open(t);
  const asked = editor.answer("allow-once");
  const path = machine.write("a.txt", "one\n```\nthree\n");
  await thread.say(
    script(tool("Read", { file_path: path }), tool("Edit", { file_path: path, old_string: "three", new_string: "3" })),
  );
  const [read, edit] = thread.calls();
  assert.deepEqual([read.kind, read.title, read.locations], ["read", "Read a.txt", [{ path, line: 1 }]]);
  assert.match(shown(read), /^````\n.*one.*\n````$/s);
  const diff = { type: "diff", path, oldText: "one\n```\nthree\n", newText: "one\n```\n3\n" };
  assert.deepEqual([edit.kind, edit.title, edit.status, edit.content], ["edit", "Edit a.txt", "completed", [diff]]);
  assert.deepEqual(asked[0].toolCall.content, [diff]);
  const statuses = thread.updates("tool_call").filter((it) => it.toolCallId === edit.toolCallId && it.status);
  assert.deepEqual(
    statuses.slice(-3).map((update) => update.status),
    ["pending", "in_progress", "completed"],
  );
});

test("a new file's diff has no old text", async (t) => {
  const { machine, editor, thread } = await open(t);
  editor.answer("allow-once");
  await thread.say(script(tool("Write", { file_path: "new.txt", content: "x\n" })));
  assert.deepEqual(thread.calls()[0].content, [
    { type: "diff", path: machine.path("new.txt"), oldText: null, newText: "x\n" },
  ]);
});

test("a command's output is fenced, or goes to the terminal of a client that has one", async (t) => {
  const plain = await open(t);
  await plain.thread.say(script(bash("echo hello")));
  const [call] = plain.thread.calls();
  assert.deepEqual([call.kind, call.title, call.rawOutput], ["execute", "echo hello", "hello"]);
  assert.equal(shown(call), "```console\nhello\n```");

  const { editor, thread } = await open(t, { can: { _meta: { terminal_output: true } } });
  editor.answer("allow-once");
  await thread.say(script(bash("echo oops; exit 3")));
  const [{ toolCallId: id, content, status, _meta }] = thread.calls();
  assert.deepEqual([status, content], ["failed", [{ type: "terminal", terminalId: id }]]);
  assert.equal(thread.updates("tool_call")[0]._meta.terminal_info.terminal_id, id);
  assert.equal(_meta.terminal_output.data.trim(), "oops");
  assert.deepEqual(_meta.terminal_exit, { terminal_id: id, exit_code: 3, signal: null });
});

test("a search has a title like its command", async (t) => {
  const { machine, thread } = await open(t, { params: options({ allowedTools: ["Grep", "Glob"] }) });
  machine.write("a.txt", "needle");
  await thread.say(script(tool("Grep", { pattern: "needle", "-i": true }), tool("Glob", { pattern: "*.txt" })));
  assert.deepEqual(
    thread.calls().map((call) => [call.kind, call.title, shown(call).includes("a.txt")]),
    [
      ["search", 'grep -i "needle"', true],
      ["search", "Find `*.txt`", true],
    ],
  );
});

test("a long command's output comes while it runs, and each line once", async (t) => {
  const command = bash("echo early; until [ -e go ]; do sleep 0.05; done; echo late");
  for (const can of [{}, { _meta: { terminal_output: true } }]) {
    const { machine, editor, thread } = await open(t, { can });
    editor.answer("allow-once");
    const said = thread.say(script(command));
    const output = (update) => update._meta?.terminal_output?.data ?? update.content?.[0]?.content?.text;
    await thread.until("tool_call_update", (update) => /^early$/m.test(output(update)));
    machine.write("go");
    await said;
    if (can._meta) assert.equal(thread.updates("tool_call_update").map(output).join("").trim(), "early\nlate");
    else assert.equal(shown(thread.calls()[0]), "```console\nearly\nlate\n```");
  }
});

test("the task list is a plan and no call, also after a load", async (t) => {
  const { machine, editor, thread } = await open(t);
  const create = (subject) => tool("TaskCreate", { subject, description: subject });
  await thread.say(script(create("Sand"), create("Paint"), tool("TaskUpdate", { taskId: "1", status: "in_progress" })));
  const entries = [
    { content: "Sand", priority: "medium", status: "in_progress" },
    { content: "Paint", priority: "medium", status: "pending" },
  ];
  await thread.until("plan", (plan) => plan.entries[0]?.status === "in_progress");
  assert.deepEqual([thread.updates("plan").at(-1).entries, thread.calls()], [entries, []]);
  await editor.close();
  const loaded = await (await machine.start()).open("load", { sessionId: thread.sessionId });
  assert.deepEqual([loaded.updates("plan").at(-1).entries, loaded.calls()], [entries, []]);
});

test("a stopped command keeps its output, and shows none of the text for the model", async (t) => {
  const { editor, thread } = await open(t, { can: { _meta: { terminal_output: true } } });
  editor.answer("allow-once");
  const prompt = thread.prompt(script(bash("echo early; sleep 600")));
  await thread.until("tool_call_update", (update) => update._meta?.terminal_output);
  thread.cancel();
  await prompt;
  const pieces = thread.updates("tool_call_update").map((update) => update._meta?.terminal_output?.data);
  assert.deepEqual([pieces.join(""), thread.calls()[0].rawOutput], ["early\n", "early\n"]);
});

test("a subagent is a session of its own for a client that asks, also after a load", async (t) => {
  const { machine, editor, thread } = await open(t, { can: { subagents: {} } });
  const asked = editor.answer("allow-once");
  const prompt = script(bash("touch made"), "Private");
  await thread.say(script(tool("Agent", { description: "Look", prompt, run_in_background: true }), "Begun."));
  await editor.close();
  const loaded = await (await machine.start({ can: { subagents: {} } })).open("load", { sessionId: thread.sessionId });
  for (const parent of [thread, loaded]) {
    const updates = parent.updates("subagent_update");
    assert.deepEqual(
      updates.map((it) => `${it.title} ${it.state.state}`),
      ["Look running", "Look idle"],
    );
    const child = new parent.constructor(parent.editor, updates[0].sessionId, {}, 0);
    assert.deepEqual([child.text(), child.calls()[0].title, parent.calls().length], ["Private", "touch made", 1]);
    assert.equal(asked[0].sessionId, child.sessionId);
  }
});

test("a running task's progress shows in its call", async (t) => {
  const { machine, editor, thread } = await open(t);
  editor.answer("allow-once");
  const prompt = script(bash("until [ -e go ]; do sleep 0.05; done", { description: "Wait for it" }), "Done");
  const said = thread.say(script(tool("Agent", { description: "Look", prompt, run_in_background: true }), "Begun."));
  await thread.until("tool_call_update", (update) => /Wait for it/.test(update.content?.[1]?.content.text));
  machine.write("go");
  await said;
});
