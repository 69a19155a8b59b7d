// The TypeScript client, on the real CLI and the scripted model.
import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { EventEmitter, once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import test from "node:test";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { context, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { ExitError, RequestError, tool } from "claude-sidecar";
import { spawn } from "./sandbox.mjs";
import { problems } from "./validator.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const script = (...replies) => `go @@${JSON.stringify(replies)}@@`;
const calling = (tool, input = {}) => script({ tool, input }, "{{tool_result}}");
const withEcho = {
  tools: [{ name: "echo", description: "Echoes.", input_schema: { type: "object" } }],
  allowed_tools: ["echo"],
};

async function collect(turn) {
  const events = [];
  for await (const event of turn) events.push(event);
  return events;
}

const run = async (sidecar, text) => (await collect(sidecar.turn({ text }))).at(-1).params;

test("turns stream apart from each other, and onEvent sees all", async (t) => {
  const all = [];
  const sidecar = await spawn(t, { onEvent: (event) => all.push(event) });
  assert.equal(sidecar.hello.offline, true);
  const [a, b] = await Promise.all([sidecar.request("session.start"), sidecar.request("session.start")]);
  const turn_id = "0B1F6A52-7C1E-4F0A-9D57-3F1F4A0C9E11";
  const turns = {
    "one two": sidecar.turn({ session_id: a.session_id.toUpperCase(), turn_id, text: "one two" }),
    queued: sidecar.turn({ session_id: a.session_id, text: "queued" }),
    other: sidecar.turn({ session_id: b.session_id, turn_id, text: "other" }),
  };
  for (const [text, turn] of Object.entries(turns).reverse()) {
    const events = await collect(turn);
    const deltas = events.filter((event) => event.op === "message.delta").map((event) => event.params.text);
    assert.equal(deltas.join(""), `You said: ${text}`);
    assert.equal(events.at(-1).params.status, "completed");
  }
  await sidecar.close();
  assert.equal(await sidecar.wait(), 0);
  assert.deepEqual([all[0].op, all.at(-1).op], ["session.ready", "session.closed"]);
  for (const event of all) assert.deepEqual(problems(event), []);
});

test("a session's functions run in its caller's async context", async (t) => {
  const [user, seen] = [new AsyncLocalStorage(), new Set()];
  const note = (place) => () => void seen.add(`${place} ${user.getStore()}`);
  const sidecar = await user.run("spawner", () => spawn(t));
  const tools = [tool({ name: "whoami", description: "Names the user.", run: note("tool") })];
  const options = { tools, hooks: { PreToolUse: note("hook") }, onEvent: note("event") };
  await user.run("caller", () => sidecar.run(calling("whoami"), options));
  assert.deepEqual([...seen].sort(), ["event caller", "hook caller", "tool caller"]);
});

test("the CLI gets the caller's span, and none without one", async (t) => {
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  t.after(() => context.disable());
  const sidecar = await spawn(t);
  const span = { traceId: "a".repeat(32), spanId: "b".repeat(16), traceFlags: 1 };
  const parentOf = ({ state }) => /TRACEPARENT=([^\0]*)/.exec(readFileSync(`/proc/${state.cli_pid}/environ`))?.[1];
  const traced = await context.with(trace.setSpanContext(context.active(), span), () => sidecar.start());
  assert.deepEqual([traced, await sidecar.start()].map(parentOf), [`00-${span.traceId}-${span.spanId}-01`, undefined]);
});

test("a refusal is a RequestError, for a turn too", async (t) => {
  const sidecar = await spawn(t);
  const misspelt = { name: "RequestError", code: "malformedRequest", data: { path: "modle" } };
  await assert.rejects(sidecar.request("session.start", { modle: "x" }), misspelt);
  await assert.rejects(run(sidecar, "Hi"), (error) => error instanceof RequestError && error.code === "unknownSession");
  await assert.rejects(sidecar.request("session.start", { max_turns: 1n }), TypeError);
});

test("with no permission callback, a call is denied", async (t) => {
  const sidecar = await spawn(t);
  const { cwd } = await sidecar.request("session.start");
  assert.match((await run(sidecar, "create a file")).text, /Bash was refused/);
  assert(!existsSync(`${cwd}/offline-demo.txt`));
});

test("permissions, hooks and elicitation reach their callbacks", async (t) => {
  const seen = [];
  const sidecar = await spawn(t, {
    onHook: ({ event }) => void seen.push(event),
    onPermission: async ({ tool_name }) => seen.push(tool_name) && { behavior: "allow" },
    onElicitation: ({ server }) => seen.push(server) && { action: "accept", content: { colour: "teal" } },
  });
  await sidecar.request("session.start", {
    hooks: [{ event: "PreToolUse" }],
    elicitation: true,
    mcp_servers: {
      form: { command: process.execPath, args: [here("../../fixtures/form-server.mjs")], alwaysLoad: true },
    },
  });
  assert.match((await run(sidecar, calling("mcp__form__ask"))).text, /teal/);
  assert.deepEqual(seen, ["PreToolUse", "mcp__form__ask", "form"]);
});

test("a tool's result, exception or unsendable result reaches the model", async (t) => {
  const reported = [];
  const answers = [() => ({ content: "sunny" }), () => assert.fail("out of order"), () => ({ content: 1n })];
  const sidecar = await spawn(t, { onTool: () => answers.shift()(), onError: (error) => reported.push(error.name) });
  await sidecar.request("session.start", withEcho);
  assert.equal((await run(sidecar, calling("echo"))).text, "sunny");
  assert.match((await run(sidecar, calling("echo"))).text, /out of order/);
  assert.match((await run(sidecar, calling("echo"))).text, /BigInt/);
  assert.deepEqual(reported, ["AssertionError", "TypeError"]);
});

test("a turn ends under any spelling of its session's id", async (t) => {
  const sidecar = await spawn(t);
  const { session_id: id } = await sidecar.request("session.start");
  await run(sidecar, "/clear");
  const { transcript_id } = await sidecar.request("session.read");
  for (const session_id of [id.replaceAll("-", ""), `{${id}}`, `urn:uuid:${id}`, transcript_id]) {
    assert.equal((await collect(sidecar.turn({ session_id, text: "Hi" }))).at(-1).params.text, "You said: Hi");
  }
});

test("an interrupt aborts the open callback, whose answer is dropped", async (t) => {
  let aborted = false;
  let log = "";
  const sidecar = await spawn(t, {
    onStderr: (text) => (log += text),
    async onPermission(_, signal) {
      void sidecar.request("turn.interrupt");
      await once(signal, "abort");
      aborted = true;
      return { behavior: "allow" };
    },
  });
  await sidecar.request("session.start");
  assert.equal((await run(sidecar, "create a file")).status, "interrupted");
  await sidecar.close();
  assert.deepEqual([aborted, log], [true, ""]);
});

test("aborting a request cancels it", async (t) => {
  const sidecar = await spawn(t);
  await sidecar.request("session.start");
  const controller = new AbortController();
  const asked = sidecar.request("side.ask", { question: script({ hang: true }) }, { signal: controller.signal });
  controller.abort();
  await assert.rejects(asked, { code: "cancelled" });
});

test("a line of megabytes goes both ways", async (t) => {
  const text = "é😀\u2028 and some words ".repeat(100_000);
  const sidecar = await spawn(t, {
    onHook: ({ input }) => ({ decision: "block", reason: `whole: ${input.prompt === `${text}.`}` }),
  });
  await sidecar.request("session.start", { hooks: [{ event: "UserPromptSubmit" }] });
  assert.match((await run(sidecar, `${text}.`)).error.message, /whole: true/);
});

test("when the sidecar dies, all that is open fails with its stderr", async (t) => {
  const calls = new EventEmitter();
  const sidecar = await spawn(t, {
    command: ["sh", "-c", 'echo "last words" >&2; exec claude-sidecar "$@"', "sh"],
    onTool: (_, signal) => calls.emit("call", signal) && once(signal, "abort"),
  });
  const { cli_pid } = await sidecar.request("session.start", withEcho);
  const open = [run(sidecar, calling("echo")), run(sidecar, "queued")];
  const [signal] = await once(calls, "call");
  open.push(sidecar.request("side.ask", { question: script({ hang: true }) }));
  process.kill(sidecar.hello.sidecar.pid, "SIGKILL");
  const outcomes = await Promise.allSettled(open);
  outcomes.push(...(await Promise.allSettled([sidecar.request("session.read"), run(sidecar, "late")])));
  for (const { reason } of outcomes) {
    assert(reason instanceof ExitError);
    assert.match(reason.message, /SIGKILL.*last words/s);
  }
  assert.deepEqual([signal.aborted, await sidecar.wait()], [true, null]);
  // The CLI writes to the folders until it has ended too.
  while (existsSync(`/proc/${cli_pid}`)) await setTimeout(20);
});

test("a failed start says why", async (t) => {
  await assert.rejects(spawn(t, { args: ["--claude", "/nowhere"] }), { exitCode: 3, stderr: /nowhere/ });
  await assert.rejects(spawn(t, { command: ["/nowhere"] }), { exitCode: null, message: /could not be started/ });
  await assert.rejects(spawn(t, { command: ["sh", "-c", "echo Welcome; cat"] }), /no frame: Welcome/);
  await assert.rejects(spawn(t, { command: "ssh box claude-sidecar" }), TypeError);
});

test("a process that holds the pipes does not hide the exit", async (t) => {
  const command = ["sh", "-c", "sleep 600 & echo $! >&2; exit 7"];
  const error = await spawn(t, { command }).catch((error) => error);
  process.kill(Number.parseInt(error.stderr, 10));
  assert.equal(error.exitCode, 7);
});

test("a later sidecar's names pass through, and its request gets an error", async (t) => {
  const sidecar = await spawn(t, { command: [process.execPath, here("later-sidecar.mjs")] });
  const [first, last] = await collect(sidecar.turn({ text: "Hi" }));
  assert.deepEqual([first.op, last.params.status], ["later.event", "later"]);
  assert.equal(JSON.parse(last.params.text).error.code, "unknownOperation");
  await assert.rejects(sidecar.request("session.read"), { code: "later" });
});
