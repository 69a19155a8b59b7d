// Prompts: what the model gets, what comes back, and how they end.
import assert from "node:assert/strict";
import test from "node:test";
import { BINARY, bash, eventually, Machine, open, script, tool } from "./editor.mjs";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const stall = script([{ text: "Thinking" }, { hang: true }]);
const subagent = (...replies) =>
  tool("Agent", { description: "Look around", prompt: script(...replies), run_in_background: true });

test("text and thinking stream, and blocks that follow each other are one message", async (t) => {
  const { thread } = await open(t);
  const response = await thread.prompt(script([{ thinking: "Hm" }, { text: "a" }, { more: "b" }, { text: "c" }]));
  const usage = { inputTokens: 10, outputTokens: 5, cachedReadTokens: 1000, cachedWriteTokens: 100, totalTokens: 1115 };
  assert.deepEqual(response, { stopReason: "end_turn", usage });
  assert.deepEqual([thread.text("agent_thought_chunk"), thread.text()], ["Hm", "abc"]);
  assert.equal(new Set(thread.updates("agent_message_chunk").map((chunk) => chunk.messageId)).size, 1);
});

test("the context's use and the whole cost come before each response", async (t) => {
  const { thread } = await open(t);
  const usageOf = (prompt) => thread.say(prompt).then(() => thread.updates("usage_update").at(-1));
  const [first, second] = [await usageOf("one"), await usageOf("two")];
  assert.deepEqual([first.used, first.size >= 200_000, first.cost.currency], [1115, true, "USD"]);
  assert(first.cost.amount > 0 && Math.abs(second.cost.amount - 2 * first.cost.amount) < 1e-9);
});

test("every kind of block reaches the model, and a linked file is not read", async (t) => {
  const { machine, thread } = await open(t);
  await thread.say([
    { type: "resource", resource: { uri: "file:///p/open.txt", text: "unsaved words" } },
    { type: "text", text: "Compare" },
    { type: "resource_link", name: "linked.txt", uri: `file://${machine.write("linked.txt", "words on disk")}` },
    { type: "image", data: PIXEL, mimeType: "image/png" },
    { type: "resource", resource: { uri: "file:///p/dot.png", blob: PIXEL, mimeType: "image/png" } },
    { type: "resource", resource: { uri: "file:///p/a.csv", blob: btoa("x,y"), mimeType: "text/csv" } },
  ]);
  const sent = JSON.stringify(machine.lastRequest().messages);
  assert.match(sent, /\[@open.txt\]\(file:.*Compare.*\[@linked.txt\].*<context ref=.*unsaved words.*x,y/);
  assert.equal(sent.match(/"type":"image"/g).length, 2);
  assert.doesNotMatch(sent, /words on disk/);
});

test("a second prompt waits for the first, and each gets its own answer", async (t) => {
  const { editor, thread } = await open(t);
  const prompts = [thread.prompt("one"), thread.prompt("two")];
  await Promise.all(prompts);
  const order = editor.frames.slice(thread.from + 1).map(({ id, params }) => id ?? params.update.content?.text ?? "");
  assert.equal(order.join(""), `You said: one${prompts[0].id}You said: two${prompts[1].id}`);
});

test("a cancel ends the running prompt after its calls, and the waiting one unrun", async (t) => {
  const { machine, editor, thread } = await open(t);
  editor.answer("allow-once");
  const prompts = [thread.prompt(script(bash("touch began; sleep 600"))), thread.prompt("never sent")];
  await eventually(() => machine.has("began"));
  thread.cancel();
  for (const prompt of prompts) assert.equal((await prompt).stopReason, "cancelled");
  assert.equal(thread.calls()[0].status, "failed");
  assert.equal(await thread.say("next"), "You said: next");
  assert.doesNotMatch(JSON.stringify(machine.requests()), /never sent/);
});

test("a cancel right behind a prompt ends it, and never the prompt after it", async (t) => {
  const { thread } = await open(t);
  const first = thread.prompt(stall);
  thread.cancel();
  const second = thread.prompt("next");
  assert.deepEqual([(await first).stopReason, (await second).stopReason], ["cancelled", "end_turn"]);
  assert.match(thread.text(), /You said: next$/);
});

test("$/cancel_request ends only the prompt that it names", async (t) => {
  const { editor, thread } = await open(t);
  const [running, dropped, kept] = [thread.prompt(stall), thread.prompt("dropped"), thread.prompt("kept")];
  await thread.until("agent_message_chunk");
  for (const prompt of [dropped, running]) {
    editor.send({ method: "$/cancel_request", params: { requestId: prompt.id } });
    assert.equal((await prompt).stopReason, "cancelled");
  }
  assert.equal((await kept).stopReason, "end_turn");
  assert.equal(thread.text(), "ThinkingYou said: kept");
});

test("a steer joins the running prompt, or starts a turn, or asks for a prompt", async (t) => {
  const { machine, thread } = await open(t);
  const steer = (text, _meta) => thread.call("_session/steering", { prompt: [{ type: "text", text }], _meta });
  assert.equal((await steer("a", { steering: { idleBehavior: "promptRequired" } })).outcome, "promptRequired");
  const prompt = thread.prompt(script([{ text: "Wait" }, { wait_for: machine.path("go") }, bash("echo 1")], "Done"));
  await thread.until("agent_message_chunk");
  assert.equal((await steer("use tabs")).outcome, "injected");
  machine.write("go");
  assert.equal((await prompt).stopReason, "end_turn");
  assert.match(JSON.stringify(machine.lastRequest()), /use tabs/);
  assert.equal((await steer("idle")).outcome, "startedNewTurn");
  await thread.until("agent_message_chunk", (chunk) => chunk.content.text === "idle");
});

test("a prompt stays open until its background subagent and the follow-up are done", async (t) => {
  const { machine, editor, thread } = await open(t);
  const asked = editor.answer("allow-once");
  const prompt = thread.prompt(
    script(subagent([{ wait_for: machine.path("go") }, bash("touch made")], "Private"), "Begun."),
  );
  await thread.until("agent_message_chunk");
  await thread.call("session/set_mode", { modeId: "default" });
  machine.write("go");
  assert.equal((await prompt).stopReason, "end_turn");
  assert.equal(thread.text(), "Begun.\n\nA task has ended.");
  const [agent, command] = thread.calls();
  assert.deepEqual([agent.kind, agent.title, command.status, asked.length], ["think", "Look around", "completed", 1]);
  assert.equal(command._meta.claudeCode.parentToolUseId, agent.toolCallId);
});

test("a cancel stops a background subagent, and no follow-up runs", async (t) => {
  const { machine, editor, thread } = await open(t);
  editor.answer("allow-once");
  const prompt = thread.prompt(script(subagent(bash("touch began; sleep 600")), "Begun."));
  await eventually(() => machine.has("began") && thread.text() === "Begun.");
  thread.cancel();
  assert.equal((await prompt).stopReason, "cancelled");
  assert.equal(await thread.say("next"), "You said: next");
});

test("a background shell does not hold the prompt", async (t) => {
  const { editor, thread } = await open(t);
  editor.answer("allow-once");
  assert.equal(await thread.say(script(bash("sleep 600", { run_in_background: true }), "Serving.")), "Serving.");
});

test("a background shell's follow-up that fails does not fail the prompt behind it", async (t) => {
  const machine = new Machine(t);
  const failing = [{ text: "Ended" }, { wait_for: machine.path("fail") }, { stop: "refusal" }];
  const rules = [{ match: "<task-notification>", replies: [failing, failing] }];
  const editor = await machine.start({
    command: [BINARY, "acp", `--offline=${machine.write("script.json", { rules })}`],
  });
  editor.answer("allow-once");
  const thread = await editor.open();
  await thread.say(script(bash("until [ -e end ]; do sleep 0.05; done", { run_in_background: true })));
  machine.write("end");
  await thread.until("agent_message_chunk", (chunk) => chunk.content.text === "\n\nEnded");
  const said = thread.say("next");
  await editor.call("session/list", {});
  machine.write("fail");
  assert.match(await said, /Note:.*You said: next$/s);
});

test("the turn limit is a stop reason", async (t) => {
  const { thread } = await open(t, { params: { _meta: { claudeCode: { options: { maxTurns: 1 } } } } });
  assert.equal((await thread.prompt(script(bash("echo 1"), bash("echo 2")))).stopReason, "max_turn_requests");
});

test("the model's own stop reasons are passed on", async (t) => {
  const { thread } = await open(t);
  for (const stop of ["max_tokens", "refusal"]) {
    const replies = Array(6).fill([{ text: "Half" }, { stop }]);
    assert.equal((await thread.prompt(script(...replies))).stopReason, stop);
  }
});

test("an API error fails the prompt with its cause, and the next one works", async (t) => {
  const { thread } = await open(t);
  await assert.rejects(thread.prompt(script({ status: 400, message: "Bad moon" })), {
    code: -32603,
    message: /Bad moon/,
  });
  assert.equal(await thread.say("next"), "You said: next");
});

test("a call that a broken stream gave up ends as failed", async (t) => {
  const { thread } = await open(t);
  const half = { block: { type: "tool_use", id: "toolu_half", name: "Bash", input: {} } };
  half.deltas = [{ type: "input_json_delta", partial_json: '{"command":' }];
  await thread.say(script({ attempts: [[half, { delay_ms: 300 }, { break: "cut" }], "Fine."] }));
  assert.deepEqual(
    thread.calls().map((call) => call.status),
    ["failed"],
  );
});
