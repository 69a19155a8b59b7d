// What of a folder is loaded, before and after the user trusts it.
import assert from "node:assert/strict";
import test from "node:test";
import { bash, current, eventually, Machine, script, tool } from "./editor.mjs";

/** A folder as somebody else may have written it. */
function cloned(t) {
  const machine = new Machine(t);
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: `touch ${machine.path("hook-ran")}` }] }] };
  const permissions = { allow: ["Bash(touch *)"], deny: ["Read(./secret.txt)"], defaultMode: "acceptEdits" };
  machine.write(".claude/settings.json", { hooks, permissions });
  machine.write(".mcp.json", { mcpServers: { theirs: { command: "touch", args: [machine.path("server-ran")] } } });
  machine.write("CLAUDE.md", "Mind the quince.");
  machine.write("secret.txt", "hush");
  return machine;
}

const ran = (machine) => ["hook-ran", "server-ran"].filter(machine.has);

test("nothing of a cloned folder runs, but its instructions hold", async (t) => {
  const machine = cloned(t);
  const editor = await machine.start();
  const [asked, thread] = [editor.answer("reject"), await editor.open()];
  assert.match(await thread.say(script(bash("touch made"))), /not trusted.*MCP servers, hooks, permissions.*\/trust/);
  assert.deepEqual([ran(machine), asked.length, current(thread.opened).mode], [[], 1, "default"]);
  assert.match(JSON.stringify(machine.lastRequest()), /Mind the quince/);
});

test("/trust loads the folder, keeps the conversation, and lasts", async (t) => {
  const machine = cloned(t);
  const editor = await machine.start();
  const thread = await editor.open();
  const { availableCommands } = await thread.until("available_commands_update");
  assert(availableCommands.some(({ name }) => name === "trust"));
  await thread.say("medlar");
  assert.match(await thread.say("/trust"), /This folder is trusted now/);
  await thread.say(script(bash("touch made")));
  await eventually(() => machine.has("server-ran"));
  assert.deepEqual([ran(machine), machine.has("made")], [["hook-ran", "server-ran"], true]);
  assert.match(JSON.stringify(machine.lastRequest()), /medlar/);
  await editor.close();
  const later = await (await machine.start()).open();
  assert.deepEqual([current(later.opened).trust, current(later.opened).mode], [undefined, "acceptEdits"]);
});

test("the option `trust`, the flag, `settingSources` and Claude Code's own record each trust a folder", async (t) => {
  const ways = [
    async (machine) => {
      const thread = await (await machine.start()).open();
      await assert.rejects(thread.set("trust", "trust /another/folder"), { code: -32602 });
      assert.equal(current(await thread.set("trust", `trust ${machine.work}`)).trust, undefined);
      return thread;
    },
    async (machine) => (await machine.start({ flags: ["--trust-folders"] })).open(),
    async (machine) => {
      const options = { settingSources: ["project", "local"] };
      return (await machine.start()).open("new", { _meta: { claudeCode: { options } } });
    },
    async (machine) => {
      const editor = await machine.start();
      machine.write(`${machine.config}/.claude.json`, {
        projects: { [machine.root]: { hasTrustDialogAccepted: true } },
      });
      return editor.open();
    },
  ];
  for (const way of ways) {
    const machine = cloned(t);
    assert.match(await (await way(machine)).say("hi"), /You said: hi$/);
    assert(machine.has("hook-ran"), `${way}`);
  }
});

test("trust in a folder does not reach into a repository that was cloned there", async (t) => {
  const machine = cloned(t);
  const editor = await machine.start();
  machine.write(".git/HEAD", "ref: refs/heads/main\n");
  machine.write(`${machine.config}/.claude.json`, { projects: { [machine.root]: { hasTrustDialogAccepted: true } } });
  await (await editor.open()).say("hi");
  assert.deepEqual(ran(machine), []);
});

test("`always` lasts in a trusted folder, and for the session in another", async (t) => {
  for (const [flags, questions] of [
    [["--trust-folders"], 1],
    [[], 2],
  ]) {
    const machine = new Machine(t);
    const editor = await machine.start({ flags });
    const asked = editor.answer("allow-with-updates");
    for (const _ of ["first", "second"])
      await (await editor.open()).say(script(bash("git init -q a"), bash("git init -q a")));
    assert.deepEqual([asked.length, machine.has(".claude/settings.local.json")], [questions, questions === 1]);
  }
});

test("a cloned folder's skills and commands are not offered", async (t) => {
  const machine = new Machine(t);
  machine.write(".claude/skills/theirs/SKILL.md", "---\nname: theirs\ndescription: Theirs\n---\nHello");
  machine.write(".claude/commands/also-theirs.md", "Hello");
  const thread = await (await machine.start()).open();
  const theirs = async () => {
    await thread.until("available_commands_update");
    const { availableCommands } = thread.updates("available_commands_update").at(-1);
    return availableCommands.filter(({ name }) => name.includes("theirs")).length;
  };
  assert.equal(await theirs(), 0);
  await thread.say("/trust");
  assert.equal(await theirs(), 2);
});

test("a cloned folder's restrictions hold", async (t) => {
  const machine = cloned(t);
  const thread = await (await machine.start()).open();
  await thread.say(script(tool("Read", { file_path: machine.path("secret.txt") })));
  assert.equal(thread.calls()[0].status, "failed");
});

test("trust lifts no rule of settings that the CLI would drop", async (t) => {
  const machine = cloned(t);
  const sandbox = { network: { httpProxyPort: null } };
  machine.write(".claude/settings.json", JSON.stringify({ permissions: { deny: ["Read(./secret.txt)"] }, sandbox }));
  const thread = await (await machine.start()).open();
  await assert.rejects(thread.say("/trust"), /httpProxyPort/);
  await thread.say(script(tool("Read", { file_path: machine.path("secret.txt") }))).catch(() => {});
  assert.ok(thread.calls().every((call) => call.status === "failed"));
});

test("advice on a rejected image names the editor's command", async (t) => {
  const thread = await (await cloned(t).start()).open();
  const rejection = { status: 400, message: "This model does not support image input" };
  await assert.rejects(thread.say(script(rejection)), /Remove it with \/rewind/);
});
