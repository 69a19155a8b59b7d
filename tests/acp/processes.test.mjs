// Kills and sleep: nothing is left running, and the session goes on.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import test from "node:test";
import { BINARY, bash, current, eventually, Machine, open, script } from "./editor.mjs";

/** A zombie has ended. */
const isRunning = (pid) => /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout);
const notePids = (name) => `echo $PPID $$ >${name}.part; mv ${name}.part ${name}`;
const pids = (machine, name) => machine.read(name).trim().split(" ");

async function inLongCommand(t) {
  const { machine, editor, thread } = await open(t);
  // The CLI writes its transcript with a delay, so only a finished turn is sure to outlive a kill.
  await thread.say("first words");
  editor.answer("allow-once");
  const prompt = thread.prompt(script(bash(`${notePids("pids")}; sleep 600`))).catch((error) => error);
  await eventually(() => machine.has("pids"));
  const [cli, shell] = pids(machine, "pids");
  return { machine, editor, thread, prompt, cli, shell };
}

test("a killed CLI takes its shell along and fails one prompt", async (t) => {
  const { machine, thread, prompt, cli, shell } = await inLongCommand(t);
  process.kill(Number(cli), "SIGKILL");
  const { code, data } = await prompt;
  assert.deepEqual([code, data], [-32603, { code: "cliExited" }]);
  await eventually(() => !isRunning(shell));
  assert.equal(await thread.say("next"), "You said: next");
  assert.match(JSON.stringify(machine.lastRequest().messages), /first words/);
});

test("a CLI that was killed before it stored a word leaves a session that goes on, and loads", async (t) => {
  const { machine, editor, thread, prompt, cli } = await inLongCommand(t);
  process.kill(Number(cli), "SIGKILL");
  await prompt;
  // No kill can be timed to come before the first write, so the test makes the file that such a kill leaves.
  const [project] = readdirSync(`${machine.config}/projects`);
  const transcript = `${machine.config}/projects/${project}/${thread.sessionId}.jsonl`;
  machine.write(transcript, `${machine.read(transcript).split("\n")[0]}\n`);

  assert.match(await thread.say("next"), /^\*\*Note:\*\* .*goes on in a new one\n\nYou said: next$/);
  await editor.close();
  const loaded = await (await machine.start()).open("load", { sessionId: thread.sessionId });
  // The killed turn shows too if the kill came before the sidecar had seen its prompt stored.
  assert.match(loaded.text("user_message_chunk"), /^(go .*)?next$/);
  assert.match(loaded.text(), /^(\*\*Note:\*\* the CLI ended with signal 9\n\n)?You said: next$/);
});

test("a killed agent leaves no CLI and no shell", async (t) => {
  const { editor, cli, shell } = await inLongCommand(t);
  editor.process.kill("SIGKILL");
  await eventually(() => !isRunning(cli) && !isRunning(shell));
});

test("idle threads sleep, and wake unseen with their choices", async (t) => {
  const machine = new Machine(t);
  assert.match(
    execFileSync(BINARY, ["acp", "--help"], { env: machine.env, encoding: "utf8" }),
    /--sleep-after defaults to 60/,
  );
  const editor = await machine.start({ flags: ["--sleep-after", "0.3"] });
  editor.answer("allow-once");
  const threads = [];
  for (const name of ["a", "b", "c"]) {
    const thread = await editor.open();
    await thread.set("model", "haiku");
    await thread.say(script(bash(notePids(name))));
    await eventually(() => !isRunning(pids(machine, name)[0]));
    threads.push(thread);
  }
  assert.equal(await threads[0].say("next"), "You said: next");
  assert.deepEqual([...threads[0].updates("config"), ...threads[0].updates("current_mode")], []);
  assert.match(JSON.stringify(machine.lastRequest()), /"model":"claude-haiku.*a\.part/s);
  assert.equal(current(await threads[1].set("mode", "plan")).model, "haiku");
});
