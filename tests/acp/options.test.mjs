// Modes, config options, and the options in a session's `_meta`.
import assert from "node:assert/strict";
import test from "node:test";
import { bash, current, Machine, open, script } from "./editor.mjs";

const meta = (options) => ({ _meta: { claudeCode: { options } } });

test("a mode that is set one way is reported the other way too", async (t) => {
  const { thread } = await open(t);
  assert.equal(thread.opened.modes.currentModeId, "default");
  await thread.call("session/set_mode", { modeId: "plan" });
  assert.equal(current(thread.updates("config_option_update").at(-1)).mode, "plan");
  assert.equal(current(await thread.set("mode", "acceptEdits")).mode, "acceptEdits");
  assert.equal(thread.updates("current_mode_update").at(-1).currentModeId, "acceptEdits");
});

test("the model and the effort each stay when the other changes", async (t) => {
  const { machine, thread } = await open(t);
  assert.equal(current(thread.opened).model, "default");
  await thread.set("model", "sonnet");
  const { model, effort } = current(await thread.set("effort", "low"));
  assert.deepEqual([model, effort], ["sonnet", "low"]);
  await thread.say("hi");
  assert.match(machine.lastRequest().model, /sonnet/);
  assert.equal(machine.lastRequest().output_config.effort, "low");
  assert.equal(current(await thread.set("model", "default")).effort, "low");
  assert.equal(current(await thread.set("effort", "default")).effort, "default");
  await thread.say("hi");
  assert.notEqual(machine.lastRequest().output_config?.effort, "low");
});

test("the first mode is the user's default, unless that needs a flag", async (t) => {
  const machine = new Machine(t);
  const editor = await machine.start();
  const firstMode = async (defaultMode) => {
    machine.write(`${machine.config}/settings.json`, { permissions: { defaultMode } });
    return editor.open();
  };
  assert.equal((await firstMode("acceptEdits")).opened.modes.currentModeId, "acceptEdits");
  const refused = await firstMode("bypassPermissions");
  assert.equal(refused.opened.modes.currentModeId, "default");
  assert.match(await refused.say("hi"), /--allow-bypass/);
});

test("--allow-bypass offers the mode that never asks", async (t) => {
  // As root, the CLI takes this mode only in a sandbox.
  const { machine, thread } = await open(t, { flags: ["--allow-bypass"], params: meta({ env: { IS_SANDBOX: "1" } }) });
  await thread.call("session/set_mode", { modeId: "bypassPermissions" });
  await thread.say(script(bash("touch made")));
  assert(machine.has("made"));
});

test("the options that clients send are applied", async (t) => {
  const options = { model: "haiku", allowedTools: ["Bash(touch *)"], disallowedTools: ["WebFetch"] };
  const params = { _meta: { systemPrompt: { append: "Speak in rhymes." }, claudeCode: { options } } };
  const machine = new Machine(t);
  const editor = await machine.start();
  const thread = await editor.open("new", { ...params, additionalDirectories: [`${machine.root}/home`] });
  await thread.say(script(bash("touch made")));
  const { model, system, tools } = machine.lastRequest();
  assert.deepEqual([current(thread.opened).model, model.includes("haiku"), machine.has("made")], ["haiku", true, true]);
  assert.match(JSON.stringify(system), /Speak in rhymes/);
  assert(JSON.stringify(machine.lastRequest()).includes(`${machine.root}/home`));
  assert(!tools.some(({ name }) => name === "WebFetch"));

  const again = await editor.open("resume", { sessionId: thread.sessionId });
  await again.say("The restriction outlives a resume that does not repeat it.");
  assert(!machine.lastRequest().tools.some(({ name }) => name === "WebFetch"));
});

test("an option that restricts is applied or refused, and an unknown one is named", async (t) => {
  const machine = new Machine(t);
  const editor = await machine.start({ can: { session: { notices: {} } } });
  for (const options of [{ hooks: { PreToolUse: [] } }, { disallowedTools: "Bash" }, { managedSettings: {} }]) {
    await assert.rejects(editor.open("new", meta(options)), { code: -32602, message: RegExp(Object.keys(options)[0]) });
  }
  const thread = await editor.open("new", meta({ tools: ["Read"], novelty: 1 }));
  assert.match((await thread.until("notice")).title, /`novelty`/);
  await thread.say("hi");
  const offered = machine.lastRequest().tools.map(({ name }) => name);
  assert.deepEqual([offered.includes("Read"), offered.includes("Bash")], [true, false]);
});

test("a client that asks for the CLI's own frames gets those that it named", async (t) => {
  const { editor, thread } = await open(t, {
    params: { _meta: { claudeCode: { emitRawSDKMessages: [{ type: "result" }] } } },
  });
  await thread.say("hi");
  const raw = editor.frames.filter((frame) => frame.method === "_claude/sdkMessage");
  assert.deepEqual(
    raw.map((frame) => frame.params.message.result),
    ["You said: hi"],
  );
});

test("the config options of a new session hold from its start, or it does not open", async (t) => {
  const editor = await new Machine(t).start();
  const opened = (value) => editor.open("new", { configOptions: [{ configId: "mode", value }] });
  assert.equal((await opened("plan")).opened.modes.currentModeId, "plan");
  await assert.rejects(opened("careful"), { code: -32602 });
});

test("fast mode, ultracode and the agent are switched on and off", async (t) => {
  const { machine, thread } = await open(t, {
    params: meta({ agents: { poet: { description: "A poet", prompt: "Speak in rhymes." } } }),
  });
  const first = current(await thread.set("model", "fable"));
  for (const [id, on, off, isOn] of [
    ["fast", "on", "off", (request) => request.speed === "fast"],
    ["agent", "poet", "default", (request) => JSON.stringify(request.system).includes("Speak in rhymes")],
    [
      "ultracode",
      "on",
      "off",
      (request) =>
        JSON.stringify(request.messages)
          .match(/Ultracode is (on|off)/g)
          ?.at(-1)
          .endsWith("on"),
    ],
  ]) {
    assert.equal(first[id], off);
    for (const value of [on, off]) {
      assert.equal(current(await thread.set(id, value))[id], value);
      await thread.say("hi");
      assert.equal(isOn(machine.lastRequest()), value === on, `${id} ${value}`);
    }
  }
});

test("the adapter's variables for thinking are followed", async (t) => {
  const { thread } = await open(t, { env: { CLAUDE_CODE_THINKING_DISPLAY: "summarized" } });
  await thread.say(script([{ thinking: "Hm", on_request: true }, { text: "Yes" }]));
  assert.equal(thread.text("agent_thought_chunk"), "Hm");
  const limited = await open(t, { env: { MAX_THINKING_TOKENS: "2000", ANTHROPIC_MODEL: "claude-haiku-4-5" } });
  await limited.thread.say("hi");
  assert.equal(limited.machine.lastRequest().thinking.budget_tokens, 2000);
});

test("a switch is a boolean for a client that takes those", async (t) => {
  const { thread } = await open(t, { can: { session: { configOptions: { boolean: {} } } } });
  assert.equal(current(await thread.set("model", "fable")).fast, false);
  const set = await thread.call("session/set_config_option", { configId: "fast", type: "boolean", value: true });
  assert.equal(current(set).fast, true);
});
