// Drives the built binary as an editor does, in throwaway folders. scripts/test-acp names the two programs.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import { Promises } from "./promises.mjs";

export const { SIDECAR_TEST_BINARY: BINARY, SIDECAR_TEST_CLI: CLI } = process.env;
assert(BINARY && CLI, "run these tests with scripts/test-acp");
const DEADLINE_MS = 90_000;

/** A prompt that carries the model's replies. */
export const script = (...replies) => `go @@${JSON.stringify(replies)}@@`;
export const tool = (name, input) => ({ tool: name, input });
export const bash = (command, more) => tool("Bash", { command, ...more });
export const choose = (optionId) => () => ({ outcome: { outcome: "selected", optionId } });

/** Waits for something that raises no frame, such as the end of a process. */
export async function eventually(holds) {
  for (const began = Date.now(); !(await holds()); await pause(20)) {
    assert(Date.now() - began < DEADLINE_MS, `never: ${holds}`);
  }
}

/** A home and a project, which several agents may use one after the other. */
export class Machine {
  #editors = [];
  #daemons = [];

  constructor(t) {
    // Not TMPDIR: the CLI's sockets need a short path.
    this.root = realpathSync(mkdtempSync("/tmp/acp-"));
    this.work = `${this.root}/work`;
    this.config = `${this.root}/kept/.claude`;
    for (const folder of ["home", "tmp", "work"]) mkdirSync(`${this.root}/${folder}`);
    this.flags = ["--offline", `--offline-dir=${this.root}/kept`, `--offline-requests=${this.root}/requests`];
    this.env = {
      PATH: process.env.PATH,
      CLAUDE_CODE_EXECUTABLE: CLI,
      HOME: `${this.root}/home`,
      CLAUDE_CONFIG_DIR: `${this.root}/home/.claude`,
      TMPDIR: `${this.root}/tmp`,
      XDG_RUNTIME_DIR: `${this.root}/tmp`,
    };
    t.after(async () => {
      const ends = await Promise.allSettled(this.#editors.map((editor) => editor.close()));
      for (const name of this.#daemons) spawnSync(BINARY, ["daemon", "stop", name], { env: this.env });
      rmSync(this.root, { recursive: true, maxRetries: 3 });
      for (const end of ends) assert.ifError(end.reason);
    });
  }

  async start({ command = [BINARY, "acp", ...this.flags], flags = [], env, can = {}, name = "test" } = {}) {
    const editor = new Editor(this, [...command, ...flags], { ...this.env, ...env });
    this.#editors.push(editor);
    if (flags.includes("--daemon")) this.#daemons.push(flags[flags.indexOf("--daemon") + 1]);
    editor.greeting = await editor.call("initialize", {
      protocolVersion: 1,
      clientCapabilities: can,
      clientInfo: { name, version: "1" },
    });
    return editor;
  }

  path = (name) => (name.startsWith("/") ? name : `${this.work}/${name}`);
  has = (name) => existsSync(this.path(name));
  read = (name) => readFileSync(this.path(name), "utf8");

  write(name, content = "") {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), typeof content === "string" ? content : JSON.stringify(content));
    return this.path(name);
  }

  /** What the model was sent, oldest first. */
  requests = () => this.read(`${this.root}/requests`).split("\n").filter(Boolean).map(JSON.parse);
  lastRequest = () => this.requests().at(-1);
}

/** An agent with one new session. */
export async function open(t, { params, ...options } = {}) {
  const machine = new Machine(t);
  const editor = await machine.start(options);
  return { machine, editor, thread: await editor.open("new", params) };
}

class Editor {
  frames = [];
  /** By method, what answers the agent's requests. One with no handler stays open. */
  handlers = {};
  #lastId = 0;
  #arrived = new EventEmitter();
  #promises;
  #problem;
  #stderr = "";

  constructor(machine, [program, ...args], env) {
    this.machine = machine;
    this.#promises = new Promises(args.includes("--daemon"));
    this.process = spawn(program, args, { env, cwd: machine.root });
    this.ended = once(this.process, "close").finally(() => this.#fail(new Error(`the agent ended: ${this.#stderr}`)));
    this.process.stdin.on("error", () => {});
    this.process.stderr.on("data", (bytes) => {
      this.#stderr += bytes;
    });
    createInterface(this.process.stdout).on("line", (line) => this.#take(line).catch((error) => this.#fail(error)));
  }

  #fail(problem) {
    this.#problem ??= problem;
    this.#arrived.emit("frame");
  }

  async #take(line) {
    if (process.env.ACP_TRACE) console.log(`< ${line}`);
    const frame = JSON.parse(line);
    this.frames.push(frame);
    this.#promises.received(frame);
    this.#arrived.emit("frame");
    const handler = "id" in frame && this.handlers[frame.method];
    if (handler) this.send({ id: frame.id, result: await handler(frame.params) });
  }

  send(frame) {
    this.#promises.sent(frame);
    this.process.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);
  }

  /** The first frame that fits, from this position on. */
  async until(fits, from = 0) {
    const signal = AbortSignal.timeout(DEADLINE_MS);
    for (let at = from; ; at++) {
      while (at === this.frames.length && !this.#problem && !signal.aborted) {
        await once(this.#arrived, "frame", { signal }).catch(() => {});
      }
      if (this.#problem instanceof assert.AssertionError || at === this.frames.length) {
        const last = this.frames.slice(-12).map((frame) => JSON.stringify(frame).slice(0, 500));
        throw new Error(`${this.#problem?.message ?? `never: ${fits}`}\n${last.join("\n")}`);
      }
      if (fits(this.frames[at])) return this.frames[at];
    }
  }

  /** Gives the result, or throws the error. The promise has the request's `id`. */
  call(method, params) {
    const id = ++this.#lastId;
    this.send({ id, method, params });
    const response = this.until((frame) => frame.id === id && !frame.method, this.frames.length);
    const result = response.then(({ result, error }) => result ?? Promise.reject(Object.assign(new Error(), error)));
    return Object.assign(result, { id });
  }

  /** `how` is new, load, resume or fork. */
  async open(how = "new", params = {}) {
    const from = this.frames.length;
    const result = await this.call(`session/${how}`, { cwd: this.machine.work, mcpServers: [], ...params });
    return new Thread(this, result.sessionId ?? params.sessionId, result, from);
  }

  /** Answers every permission request so, and gives the list that they are added to. */
  answer(optionId) {
    const asked = [];
    this.handlers["session/request_permission"] = (params) => asked.push(params) && choose(optionId)();
    return asked;
  }

  async close() {
    this.process.stdin.end();
    const [code, signal] = await this.ended;
    if (this.#problem instanceof assert.AssertionError) throw this.#problem;
    assert.equal(this.#stderr, "");
    if (signal !== "SIGKILL") assert.deepEqual([code, [...this.#promises.open.values()]], [0, []]);
  }
}

class Thread {
  constructor(editor, sessionId, opened, from) {
    Object.assign(this, { editor, sessionId, opened, from });
  }

  call = (method, params) => this.editor.call(method, { sessionId: this.sessionId, ...params });
  set = (configId, value) => this.call("session/set_config_option", { configId, value });
  cancel = () => this.editor.send({ method: "session/cancel", params: { sessionId: this.sessionId } });
  prompt = (text) => this.call("session/prompt", { prompt: Array.isArray(text) ? text : [{ type: "text", text }] });

  /** Forgets the updates so far, runs a prompt to a good end, and gives its text. */
  async say(prompt) {
    this.from = this.editor.frames.length;
    assert.equal((await this.prompt(prompt)).stopReason, "end_turn");
    return this.text();
  }

  /** ACP has no frame for a server that has connected, so this asks. */
  untilConnected = (server) => eventually(async () => (await this.say("/mcp")).includes(`\`${server}\`: connected`));

  #update = ({ method, params }, kind) =>
    method === "session/update" && params.sessionId === this.sessionId && params.update.sessionUpdate.startsWith(kind);

  updates(kind = "") {
    const frames = this.editor.frames.slice(this.from);
    return frames.filter((frame) => this.#update(frame, kind)).map((frame) => frame.params.update);
  }

  async until(kind, fits = () => true) {
    const frame = await this.editor.until((it) => this.#update(it, kind) && fits(it.params.update), this.from);
    return frame.params.update;
  }

  text(kind = "agent_message_chunk") {
    return this.updates(kind)
      .map((chunk) => chunk.content.text ?? `[${chunk.content.type}]`)
      .join("");
  }

  /** Each tool call as a client shows it now. */
  calls() {
    const calls = {};
    for (const update of this.updates("tool_call")) {
      const before = calls[update.toolCallId];
      calls[update.toolCallId] = { ...before, ...update, _meta: { ...before?._meta, ...update._meta } };
    }
    return Object.values(calls);
  }
}

export const current = ({ configOptions }) => Object.fromEntries(configOptions.map((it) => [it.id, it.currentValue]));
