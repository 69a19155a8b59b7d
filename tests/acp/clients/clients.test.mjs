// Real clients from the registries. All that passes between them and the agent is noted, and then checked.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import test from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { BINARY, bash, Machine, script } from "../editor.mjs";
import { Promises } from "../promises.mjs";

const { ACP_TEST_NODE: NODE, ACP_TEST_PYTHON: PYTHON } = process.env;
const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

class Tapped extends Machine {
  constructor(t) {
    super(t);
    mkdirSync(`${this.root}/tap`);
    symlinkSync(BINARY, `${this.root}/claude-agent-acp`);
    this.agent = [NODE, beside("tap.mjs"), `${this.root}/tap`, `${this.root}/claude-agent-acp`, ...this.flags];
  }

  run = (program, args) => promisify(execFile)(program, args, { env: this.env, cwd: this.work, timeout: 120_000 });

  async acpx(...args) {
    const acpx = beside("../node_modules/acpx/dist/cli.js");
    return (await this.run(NODE, [acpx, "--agent", this.agent.join(" "), "--ttl", "60", ...args])).stdout;
  }

  /** Checks every frame of the agent, and gives the methods that the client called. */
  check() {
    const methods = [];
    for (const file of readdirSync(`${this.root}/tap`)) {
      const promises = new Promises();
      for (const line of this.read(`${this.root}/tap/${file}`).trim().split("\n")) {
        assert(!line.startsWith("!"), `on stderr: ${line}`);
        const frame = JSON.parse(line.slice(2));
        promises[line.startsWith(">") ? "sent" : "received"](frame);
        if (line.startsWith(">")) methods.push(frame.method);
      }
    }
    return methods;
  }
}

test("acpx runs one prompt with its options, and allows or denies a call", async (t) => {
  const machine = new Tapped(t);
  const options = ["--model", "haiku", "--append-system-prompt", "Speak in rhymes.", "--max-turns", "3"];
  const prompt = (name) => script(bash(`touch ${name}`), "Went on.");
  assert.match(await machine.acpx("--approve-all", ...options, "exec", prompt("allowed")), /Went on\..*end_turn/s);
  assert.match(JSON.stringify(machine.lastRequest()), /"model":"claude-haiku.*Speak in rhymes/s);
  await assert.rejects(machine.acpx("--deny-all", "exec", prompt("denied")), { code: 5, stdout: /Went on\./ });
  assert.deepEqual(["allowed", "denied"].filter(machine.has), ["allowed"]);
  assert(machine.check().includes("session/prompt"));
});

test("acpx keeps a session across its own runs", async (t) => {
  const machine = new Tapped(t);
  await machine.acpx("sessions", "new");
  try {
    assert.match(await machine.acpx("prompt", "quince"), /You said: quince/);
    await machine.acpx("set-mode", "acceptEdits");
    await machine.acpx("set", "model", "sonnet");
    assert.match(await machine.acpx("prompt", "medlar"), /You said: medlar/);
    assert.match(JSON.stringify(machine.lastRequest()), /"model":"claude-sonnet.*quince.*medlar/s);
    assert.match(await machine.acpx("sessions", "list"), /quince/);
  } finally {
    await machine.acpx("sessions", "close");
  }
  assert(machine.check().includes("session/resume"));
});

test("the Python SDK prompts, answers, cancels, forks, loads and deletes", async (t) => {
  const machine = new Tapped(t);
  const { stderr } = await machine.run(PYTHON, ["-B", beside("sdk_client.py"), ...machine.agent]);
  // The SDK only logs a frame that its models refuse.
  assert.equal(stderr, "");
  assert(machine.check().includes("session/delete"));
});
