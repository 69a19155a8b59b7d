// What the agent asks of the user: approvals, plans, questions and the forms of MCP servers.
import assert from "node:assert/strict";
import test from "node:test";
import { fileURLToPath } from "node:url";
import { BINARY, bash, choose, current, Machine, open, script, tool } from "./editor.mjs";

const PERMISSION = "session/request_permission";
const can = { elicitation: { form: {} } };

test("only a clear yes runs a call, and the turn goes on after a no", async (t) => {
  const { machine, editor, thread } = await open(t);
  for (const answer of [
    { result: { outcome: { outcome: "selected", optionId: "reject" } } },
    { result: { outcome: { outcome: "selected", optionId: "never offered" } } },
    { result: { outcome: { outcome: "cancelled", optionId: "allow-once" } } },
    { result: null },
    { error: { code: -32603, message: "no dialog" } },
  ]) {
    const said = thread.say(script(bash("touch made"), "Went on."));
    const { id, params } = await editor.until((frame) => frame.method === PERMISSION, thread.from);
    assert.deepEqual(
      params.options.map((option) => `${option.optionId} ${option.kind}`),
      ["allow-once allow_once", "allow-with-updates allow_always", "reject reject_once"],
    );
    editor.send({ id, ...answer });
    assert.deepEqual([await said, thread.calls()[0].status, machine.has("made")], ["Went on.", "failed", false]);
  }
});

test("`always` for an edit allows all edits, and the mode says so", async (t) => {
  const { machine, editor, thread } = await open(t);
  const asked = editor.answer("allow-with-updates");
  await thread.say(script(...["a", "b"].map((name) => tool("Write", { file_path: machine.path(name), content: "x" }))));
  assert.deepEqual([asked.length, machine.has("b")], [1, true]);
  assert.equal(thread.updates("current_mode_update")[0].currentModeId, "acceptEdits");
});

test("`always` for a command covers the files that it writes, and no other", async (t) => {
  const { machine, editor, thread } = await open(t);
  const asked = editor.answer("allow-with-updates");
  const outside = `${machine.root}/home`;
  for (const command of ["echo hi > a", `touch ${outside}/b`, "echo 1 > c; echo 2 > d", `cd ${outside} && touch e`]) {
    asked.length = 0;
    await thread.say(script(bash(command), bash(command)));
    assert.deepEqual([asked.length, thread.calls()[1].status], [1, "completed"], command);
  }
  const later = editor.answer("reject");
  await thread.say(script(bash("echo hi > f"), tool("Write", { file_path: `${outside}/g`, content: "x" })));
  assert.deepEqual([later.length, thread.updates("current_mode_update")], [2, []]);
});

test("a command that a rule asks about is asked about every time", async (t) => {
  const settings = { permissions: { ask: ["Bash(touch *)"] } };
  const { editor, thread } = await open(t, { params: { _meta: { claudeCode: { options: { settings } } } } });
  let count = 0;
  editor.handlers[PERMISSION] = ({ options }) => ++count && choose(options.at(-2).optionId)();
  const commands = ["touch a", "touch a; echo 1 > b", "cd .. && touch a"];
  await thread.say(script(...commands.flatMap((command) => [bash(command), bash(command)])));
  assert.equal(count, 6);
});

test("an approval has one diff, which spans the whole change", async (t) => {
  const { machine, editor, thread } = await open(t);
  const asked = editor.answer("reject");
  const oldText = `x\n${"same\n".repeat(40)}x\n`;
  const path = machine.write("a.txt", oldText);
  const edit = tool("Edit", { file_path: path, old_string: "x", new_string: "y", replace_all: true });
  await thread.say(script(tool("Read", { file_path: path }), edit));
  assert.deepEqual(asked[0].toolCall.content, [{ type: "diff", path, oldText, newText: oldText.replaceAll("x", "y") }]);
});

test("an approval that came between prompts comes again with the next", async (t) => {
  const machine = new Machine(t);
  const rules = [{ match: "<task-notification>", replies: [bash("touch followed"), "Done."] }];
  const editor = await machine.start({
    command: [BINARY, "acp", `--offline=${machine.write("script.json", { rules })}`],
  });
  editor.answer("allow-once");
  const thread = await editor.open();
  await thread.say(script(bash("until [ -e end ]; do sleep 0.05; done", { run_in_background: true })));
  delete editor.handlers[PERMISSION];
  const from = editor.frames.length;
  machine.write("end");
  const { id } = await editor.until((frame) => frame.method === PERMISSION, from);
  editor.answer("allow-once");
  await thread.say("next");
  assert.equal(editor.frames.find((frame) => frame.method === "$/cancel_request").params.requestId, id);
  assert(machine.has("followed"));
});

test("a cancel withdraws the open request, and a late yes runs nothing", async (t) => {
  const { machine, editor, thread } = await open(t);
  const prompt = thread.prompt(script(bash("touch made")));
  const { id } = await editor.until((frame) => frame.method === PERMISSION);
  thread.cancel();
  assert.equal((await prompt).stopReason, "cancelled");
  assert.equal(editor.frames.find((frame) => frame.method === "$/cancel_request").params.requestId, id);
  editor.send({ id, result: { outcome: { outcome: "selected", optionId: "allow-once" } } });
  await thread.say("next");
  assert(!machine.has("made"));
});

/** A session in plan mode whose model has written its plan. */
async function planned(t) {
  const opened = await open(t, { can: { plan: {} } });
  await opened.thread.call("session/set_mode", { modeId: "plan" });
  await opened.thread.say("quince");
  const [file_path] = JSON.stringify(opened.machine.lastRequest()).match(/\/[\w./-]+\/plans\/[\w-]+\.md/);
  await opened.thread.say(script(tool("Write", { file_path, content: "Paint it blue." })));
  return opened;
}

test("a rejected plan cancels the prompt, and an approved one changes the mode", async (t) => {
  const { editor, thread } = await planned(t);
  const asked = editor.answer("reject");
  assert.equal((await thread.prompt(script(tool("ExitPlanMode", {})))).stopReason, "cancelled");
  assert.deepEqual(
    [asked[0].toolCall.kind, asked[0].toolCall.content[0].content.text],
    ["switch_mode", "Paint it blue."],
  );
  assert.equal(thread.updates("plan_update")[0].plan.content, "Paint it blue.");
  const always = asked[0].options.filter((option) => option.kind === "allow_always").map((option) => option.optionId);
  assert.deepEqual([always[0], always.at(-1)], ["exit-plan-accept-edits", "exit-plan-keep-context"]);
  editor.answer("exit-plan-default");
  await thread.say(script(tool("ExitPlanMode", {})));
  assert.equal(thread.updates("current_mode_update")[0].currentModeId, "default");
  assert.equal(current(thread.updates("config_option_update")[0]).mode, "default");
});

test("a plan can be carried out in a fresh context", async (t) => {
  const { machine, editor, thread } = await planned(t);
  editor.answer("exit-plan-clear-auto");
  assert.match(await thread.say(script(tool("ExitPlanMode", {}))), /Paint it blue/);
  assert.equal(thread.calls()[0].status, "completed");
  assert.equal(thread.updates("current_mode_update").at(-1).currentModeId, "auto");
  assert.doesNotMatch(JSON.stringify(machine.lastRequest().messages), /quince/);
  const loaded = await editor.open("load", { sessionId: thread.sessionId });
  assert.doesNotMatch(loaded.text("user_message_chunk"), /\/clear|approved/);
});

test("Claude's questions are a form, or else the options of approvals", async (t) => {
  const { editor, thread } = await open(t, { can });
  const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
  const questions = [false, true].map((multiSelect, n) => ({ question: `Q${n}?`, header: "H", options, multiSelect }));
  editor.handlers["elicitation/create"] = ({ requestedSchema }) => {
    assert.deepEqual(Object.keys(requestedSchema.properties), [
      "question_0",
      "question_0_custom",
      "question_1",
      "question_1_custom",
    ]);
    return { action: "accept", content: { question_0_custom: "Teal", question_1: ["Red", "Blue"] } };
  };
  assert.match(
    await thread.say(script(tool("AskUserQuestion", { questions }), "{{tool_result}}")),
    /Q0.*Teal.*Q1.*Red, Blue/s,
  );

  const plain = await open(t);
  const picks = ["Blue", "Red", "Only Red"];
  plain.editor.handlers[PERMISSION] = ({ options }) => {
    const name = picks.shift();
    return choose(options.find((option) => option.name === name).optionId)();
  };
  const said = await plain.thread.say(script(tool("AskUserQuestion", { questions }), "{{tool_result}}"));
  assert.match(said, /Q0\?"="Blue".*Q1\?"="Red"/s);
});

test("the client's MCP server gets its variables, and its form reaches the user", async (t) => {
  const args = [fileURLToPath(new URL("../mcp-server/server.mjs", import.meta.url))];
  const mcpServers = [{ name: "desk", command: process.execPath, args, env: [{ name: "TOKEN", value: "t0k" }] }];
  const { editor, thread } = await open(t, { can, params: { mcpServers } });
  editor.answer("allow-once");
  editor.handlers["elicitation/create"] = ({ message }) => ({ action: "accept", content: { name: message } });
  await thread.untilConnected("desk");
  assert.match(await thread.say(script(tool("mcp__desk__identify", {}), "{{tool_result}}")), /"token":"t0k"/);
  assert.match(await thread.say(script(tool("mcp__desk__book", {}), "{{tool_result}}")), /"name":"Who is coming\?"/);
  assert.deepEqual([thread.calls()[0].kind, thread.calls()[0].title], ["other", "desk: book"]);
});
