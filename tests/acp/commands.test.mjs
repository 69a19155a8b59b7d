// Slash commands, the CLI's and the sidecar's own.
import assert from "node:assert/strict";
import test from "node:test";
import { BINARY, bash, Machine, open, script, tool } from "./editor.mjs";

test("the commands follow the session's response, with /btw and /rewind and without /clear", async (t) => {
  const { editor, thread } = await open(t);
  const names = (await thread.until("available_commands_update")).availableCommands.map((command) => command.name);
  assert(editor.frames[thread.from].result.sessionId);
  const listed = ["compact", "btw", "rewind", "clear", "login", "trust", "agents", "fast"].filter((name) =>
    names.includes(name),
  );
  assert.deepEqual(listed, ["compact", "btw", "rewind"]);
  assert.match(await thread.say("/context"), /Context Usage/);
});

test("/btw is answered while a prompt runs, and leaves no trace", async (t) => {
  const { machine, thread } = await open(t);
  await thread.say("first");
  const running = thread.prompt(script([{ text: "Busy" }, { wait_for: machine.path("go") }]));
  await thread.until("agent_message_chunk", (chunk) => chunk.content.text === "Busy");
  assert.match(await thread.say(`/btw quince? ${script("A fruit.")}`), /A fruit\./);
  machine.write("go");
  await running;
  await thread.say("next");
  assert.doesNotMatch(JSON.stringify(machine.lastRequest()), /quince/);
});

test("/rewind takes back the last prompt, and with `files` its edits", async (t) => {
  const { machine, editor, thread } = await open(t);
  assert.match(await thread.say("/rewind"), /no prompt/);
  editor.answer("allow-once");
  await thread.say("apple");
  await thread.say(script(tool("Write", { file_path: machine.path("made.txt"), content: "banana" })));
  await thread.say("cherry");
  assert.match(await thread.say("/rewind"), /> cherry/);
  assert(machine.has("made.txt"));
  assert.match(await thread.say("/rewind files"), /restored: .*made\.txt/);
  assert(!machine.has("made.txt"));
  await thread.say("next");
  assert.deepEqual(JSON.stringify(machine.lastRequest().messages).match(/You said: apple|banana|cherry/g), [
    "You said: apple",
  ]);
});

test("/compact shows as a call, or as a compaction to a client that knows them", async (t) => {
  for (const [can, kind] of [
    [{}, "tool_call"],
    [{ session: { compaction: {} } }, "compaction_update"],
  ]) {
    const { thread } = await open(t, { can });
    await thread.say("hi");
    await thread.say("/compact");
    assert.deepEqual(
      thread.updates(kind).map((update) => update.status),
      ["in_progress", "completed"],
    );
  }
});

test("a skill that is added later is listed", async (t) => {
  const { machine, thread } = await open(t);
  await thread.say("hi");
  machine.write(`${machine.config}/skills/later/SKILL.md`, "---\nname: later\ndescription: Later\n---\nHello");
  await thread.say("/reload-skills");
  await thread.until("available_commands_update", (update) =>
    update.availableCommands.some((it) => it.name === "later"),
  );
});

test("a compaction that the user stops is cancelled", async (t) => {
  const machine = new Machine(t);
  // A CLI that is stopped after a whole block of text takes that for the summary.
  const rules = [{ match: "<summary>", replies: [{ hang: true }] }];
  const command = [BINARY, "acp", `--offline=${machine.write("script.json", { rules })}`];
  const thread = await (await machine.start({ command, can: { session: { compaction: {} } } })).open();
  for (const prompt of ["one", "two"]) await thread.say(prompt);
  const prompt = thread.prompt("/compact");
  await thread.until("compaction_update");
  thread.cancel();
  await prompt;
  assert.deepEqual(
    thread.updates("compaction_update").map((update) => update.status),
    ["in_progress", "cancelled"],
  );
});

test("/undo leaves what changed while tests ran, and goes on to an earlier turn or takes it anyway", async (t) => {
  const { machine, editor, thread } = await open(t);
  editor.answer("allow-once");
  machine.write("Makefile", "lint:\n\ttouch a\ntest:\n\ttouch b\n");
  for (const goal of ["lint", "test"]) await thread.say(script(bash(`make ${goal}`)));
  assert.match(await thread.say("/undo"), /`b`: Someone else.*\/undo anyway/s);
  assert.match(await thread.say("/undo"), /`a`: Someone else/);
  assert.match(await thread.say("/undo anyway"), /restored: `a`/);
  assert.deepEqual([machine.has("a"), machine.has("b")], [false, true]);
});

test("/diff shows what a command changed, and each /undo takes back one more turn", async (t) => {
  const { machine, editor, thread } = await open(t);
  editor.answer("allow-once");
  machine.write("a.txt", "one\n");
  for (const command of ["echo two >> a.txt", "echo new > b.txt"]) await thread.say(script(bash(command)));
  await thread.say("no change");
  assert.match(await thread.say("/diff"), /a\.txt.*```diff.*\+two.*b\.txt.*\+new/s);
  assert.match(await thread.say("/undo"), /restored: `b\.txt`/);
  assert.match(await thread.say("/undo"), /restored: `a\.txt`/);
  assert.deepEqual([machine.read("a.txt"), machine.has("b.txt")], ["one\n", false]);
  assert.match(await thread.say("/undo"), /nothing to undo/);
  await thread.say("/undo back");
  assert.equal(machine.read("a.txt"), "one\ntwo\n");
});
