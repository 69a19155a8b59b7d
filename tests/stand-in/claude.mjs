#!/usr/bin/env node
// A stand-in for `claude`, only for the faults and floods that the real one can't be made to produce.
// A prompt is a list of steps with ";" between them, such as "tool; ask; kill". See `steps`.
// The steps in $STAND_IN (a session's `env` option) run at start. Any other prompt is answered "ok".
// One that holds "poison" kills it before the turn starts, and one that holds "duplicate" is only echoed.
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, writeSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const VERSION = "2.1.358";
const MODEL = "claude-opus-5-6";
const USAGE = { input_tokens: 10, output_tokens: 5, cache_creation_input_tokens: 100, cache_read_input_tokens: 1000 };
const SPENT = { inputTokens: 10, outputTokens: 5, cacheCreationInputTokens: 100, cacheReadInputTokens: 1000 };
const CAPABILITIES = ["interrupt_receipt_v1", "interrupt_cancel_queued_v1", "msg_lifecycle_v1"];
const FLOOD_WORD = "0123456789";
const FLOOD_BATCH = 1000;
const BLOCKED_MS = 1000;

const option = (name) =>
  process.argv.flatMap((arg) => (arg.startsWith(`${name}=`) ? [name, arg.slice(name.length + 1)] : [arg])).find((_, at, args) => args[at - 1] === name);

const session = option("--session-id") ?? option("--resume") ?? randomUUID();
const permissionMode = option("--permission-mode") ?? "default";
const ignored = new Set();
const lacked = new Set();
const answers = new Map();
const idle = new Int32Array(new SharedArrayBuffer(4));
let bytewise = false;
let blockedFile;
let results = 0;
let omitted = [];
let turn;

// Blocks like a full pipe does, so that a flood never piles up in here.
function write(data) {
  const bytes = Buffer.from(data);
  for (let at = 0, refusals = 0; at < bytes.length; ) {
    try {
      at += writeSync(1, bytes, at, bytewise ? 1 : bytes.length - at);
      refusals = 0;
    } catch (error) {
      if (error.code !== "EAGAIN") process.exit(1);
      if (++refusals === BLOCKED_MS && blockedFile) appendFileSync(blockedFile, "");
      Atomics.wait(idle, 0, 0, 1);
    }
  }
}

const encode = (frame) => JSON.stringify(frame, (name, value) => (omitted.includes(name) ? undefined : value));
const line = (frame) =>
  turn?.lost?.includes(frame.type) ? "" : `${encode({ ...frame, session_id: session, uuid: randomUUID() })}\n`;
const activity = (state) => send({ type: "system", subtype: "session_state_changed", state });
const send = (frame) => write(line(frame));
const event = (id, event) => line({ type: "stream_event", event, api_message_id: id, parent_tool_use_id: null });
const delta = (id, delta) => event(id, { type: "content_block_delta", index: 0, delta });
const message = (id, content) => ({ id, type: "message", role: "assistant", model: MODEL, content, usage: USAGE });
const lifecycle = (uuid, state) => send({ type: "command_lifecycle", command_uuid: uuid, state });
const forever = () => new Promise(() => setInterval(() => {}, 60_000));

function beginBlock(block) {
  const id = `msg_${randomUUID()}`;
  write(event(id, { type: "message_start", message: message(id, []) }));
  write(event(id, { type: "content_block_start", index: 0, content_block: block }));
  return id;
}

function endBlock(id, block) {
  send({ type: "assistant", message: message(id, [block]), parent_tool_use_id: null });
  write(event(id, { type: "content_block_stop", index: 0 }) + event(id, { type: "message_stop" }));
}

function streamText(text, count) {
  const id = beginBlock({ type: "text", text: "" });
  const one = delta(id, { type: "text_delta", text });
  for (let left = count; left > 0; left -= FLOOD_BATCH) write(one.repeat(Math.min(left, FLOOD_BATCH)));
  turn.text = text.repeat(count);
  endBlock(id, { type: "text", text: turn.text });
}

const steps = {
  /** A text block, which becomes the turn's answer. */
  say: (text) => streamText(text, 1),
  /** A text block of this many deltas, each FLOOD_WORD. */
  flood: (count) => streamText(FLOOD_WORD, Number(count)),
  /** A delta of a block that never ends. */
  begin: (text) => write(delta(beginBlock({ type: "text", text: "" }), { type: "text_delta", text })),
  /** Opens a Bash call. */
  tool() {
    turn.tool = { type: "tool_use", id: `toolu_${randomUUID()}`, name: "Bash", input: { command: "touch x" } };
    const id = beginBlock({ ...turn.tool, input: {} });
    write(delta(id, { type: "input_json_delta", partial_json: JSON.stringify(turn.tool.input) }));
    endBlock(id, turn.tool);
  },
  /** Asks permission for the open call, and goes on. */
  ask() {
    const { id, name, input } = turn.tool;
    const request = { subtype: "can_use_tool", tool_name: name, input, tool_use_id: id, permission_suggestions: [] };
    const requestId = randomUUID();
    turn.answer = new Promise((resolve) => answers.set(requestId, resolve));
    send({ type: "control_request", request_id: requestId, request });
  },
  /** Waits for the answer to `ask`. */
  answered: () => turn.answer,
  /** Ends the open call with this output. */
  output(content) {
    const result = { type: "tool_result", tool_use_id: turn.tool.id, content, is_error: false };
    send({ type: "user", message: { role: "user", content: [result] }, parent_tool_use_id: null });
  },
  /** Ends the open call with this many MB of output. */
  big: (megabytes) => steps.output("x".repeat(Number(megabytes) * 1e6)),
  /** Writes this line as it is. */
  raw: (text) => write(`${text}\n`),
  /** Writes these bytes, with no line end. */
  hex: (digits) => write(Buffer.from(digits, "hex")),
  /** Writes a line of this many MB that is no JSON. */
  junk: (megabytes) => write(`${"x".repeat(Number(megabytes) * 1e6)}\n`),
  /** Writes lines that no reader expects. */
  noise() {
    write('not JSON\n\n[1]\nnull\n{}\n{"type":"from_the_future"}\n{"type":"assistant"}\n{"type":"stream_event","event":\n');
    steps.hex("fffe0a");
  },
  stderr: (text) => writeSync(2, `${text}\n`),
  /** From here on, each byte is a write of its own. */
  bytewise() {
    bytewise = true;
  },
  /** From here on, ignores these: `eof`, `sigterm`, and control requests by subtype, such as `interrupt`. */
  ignore(names) {
    for (const name of names.split(" ")) ignored.add(name);
    if (ignored.has("sigterm")) process.on("SIGTERM", () => {});
    if (ignored.has("eof")) forever();
  },
  /** From here on, refuses the control requests of these subtypes, as an older CLI does. */
  lack(subtypes) {
    for (const subtype of subtypes.split(" ")) lacked.add(subtype);
  },
  /** From here on, leaves out the members of these names, as an older CLI does. */
  omit(names) {
    omitted = names.split(" ");
  },
  /** Counts this many turns as spent before a resume. */
  inherit(turns) {
    results = Number(turns);
  },
  /** For the rest of the turn, leaves out the frames of these types. */
  lose(types) {
    turn.lost = types.split(" ");
  },
  /** From here on, makes this file once stdout has stayed full for a second. */
  tell(path) {
    blockedFile = path;
    // Opening the stream makes the pipe non-blocking, so that a full one shows.
    process.stdout.write("");
  },
  /** After `tell`: deltas of a block that never ends, until stdout has stayed full. Little is left to read then. */
  fill() {
    const one = delta(beginBlock({ type: "text", text: "" }), { type: "text_delta", text: FLOOD_WORD });
    while (!existsSync(blockedFile)) write(one.repeat(FLOOD_BATCH / 10));
  },
  /** Waits until this file exists. */
  async wait(path) {
    while (!existsSync(path)) await sleep(10);
  },
  /** Waits for an interrupt. */
  hang: forever,
  /** Stops for good, and reads nothing more. */
  freeze: () => Atomics.wait(idle, 0, 0),
  exit: (code) => process.exit(Number(code)),
  kill: () => process.kill(process.pid, "SIGKILL"),
};

async function play(script, stopped) {
  for (const step of script.split(";")) {
    const [, name, argument] = step.match(/^\s*(\S*) ?(.*)$/s);
    const done = Object.hasOwn(steps, name) ? steps[name](argument) : undefined;
    if (done instanceof Promise && (await Promise.race([done.then(() => false), stopped]))) return false;
  }
  return true;
}

// Enough of a transcript for the session to be found again.
function record(user) {
  const folder = join(process.env.CLAUDE_CONFIG_DIR, "projects", process.cwd().replace(/[^a-zA-Z0-9]/g, "-"));
  const { message, uuid } = user;
  const entry = { parentUuid: null, type: "user", message, uuid, timestamp: new Date(), cwd: process.cwd(), sessionId: session };
  mkdirSync(folder, { recursive: true });
  appendFileSync(join(folder, `${session}.jsonl`), `${JSON.stringify(entry)}\n`);
}

async function runTurn(user) {
  const { content } = user.message;
  const ids = { user_message_uuid: user.uuid, user_message_uuids: [user.uuid] };
  turn = {};
  const stopped = new Promise((resolve) => {
    turn.stop = () => resolve(true);
  });
  record(user);
  activity("running");
  lifecycle(user.uuid, "started");
  const state = { cwd: process.cwd(), model: MODEL, permissionMode, tools: ["Bash"], mcp_servers: [] };
  send({ type: "system", subtype: "init", ...state, claude_code_version: VERSION, capabilities: CAPABILITIES, ...ids });
  const whole = await play(typeof content === "string" ? content : content.map((block) => block.text).join(""), stopped);
  if (whole && turn.text === undefined) steps.say("ok");
  results += 1;
  const spent = (turns) => ({
    [MODEL]: { ...Object.fromEntries(Object.entries(SPENT).map(([name, count]) => [name, count * turns])), costUSD: 0 },
  });
  const outcome = whole
    ? { subtype: "success", is_error: false, terminal_reason: "completed", result: turn.text }
    : { subtype: "error_during_execution", is_error: true, terminal_reason: "aborted_streaming", errors: [] };
  const usage = { usage: USAGE, total_cost_usd: 0, modelUsage: spent(results), model_usage_since_last_result: spent(1) };
  // As in the real one, `type` is not the first key.
  send({ ...outcome, ...usage, type: "result", num_turns: 1, duration_ms: 1, permission_denials: [], ...ids });
  lifecycle(user.uuid, whole ? "completed" : "cancelled");
  turn.lost = [];
  activity("idle");
}

function control({ request_id, request }) {
  if (ignored.has(request.subtype)) return;
  if (lacked.has(request.subtype)) {
    const error = `Unsupported control request subtype: ${request.subtype}`;
    return send({ type: "control_response", response: { subtype: "error", request_id, error } });
  }
  const responses = {
    initialize: {
      commands: [],
      agents: [],
      models: [],
      account: {},
      pid: process.pid,
      claude_code_version: VERSION,
      current_permission_mode: permissionMode,
      capabilities: CAPABILITIES,
    },
    interrupt: { still_queued: [] },
    mcp_status: { mcpServers: process.env.STAND_IN_SERVER ? [{ name: process.env.STAND_IN_SERVER, status: "needs-auth" }] : [] },
    set_model: { model: request.model ?? MODEL },
    set_permission_mode: { mode: request.mode },
  };
  const response = { subtype: "success", request_id, response: responses[request.subtype] ?? {} };
  send({ type: "control_response", response });
  if (request.subtype === "interrupt") turn?.stop();
  if (request.subtype === "end_session" && !ignored.has("eof")) process.exit(0);
}

if (process.argv.includes("--version")) {
  write(`${VERSION} (Claude Code)\n`);
} else {
  await play(process.env.STAND_IN ?? "", new Promise(() => {}));
  let turns = Promise.resolve();
  for await (const text of createInterface({ input: process.stdin })) {
    const frame = JSON.parse(text);
    if (frame.type === "control_request") control(frame);
    if (frame.type === "control_response") answers.get(frame.response.request_id)?.();
    if (frame.type === "user") {
      if (JSON.stringify(frame.message.content).includes("poison")) steps.kill();
      if (JSON.stringify(frame.message.content).includes("duplicate")) {
        write(`${JSON.stringify({ ...frame, isReplay: true })}\n`);
        continue;
      }
      lifecycle(frame.uuid, "queued");
      turns = turns.then(() => runTurn(frame));
    }
  }
  if (!ignored.has("eof")) process.exit(0);
}
