// Plays one scenario on the TypeScript client, and prints what it saw. test_scenarios.py describes both.
// Most drives leave their sidecar open: the process must end all the same.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { ExitError, RequestError, run, Sidecar, ToolError, TurnError, tool } from "claude-sidecar";
import { z } from "zod";

const scenario = JSON.parse(process.argv[2]);
const seen = { calls: [], pieces: [], seqs: [], origins: [], turns: 0 };

const kill = (pid) => process.kill(pid, "SIGKILL");
const codeOf = (error) => error.code ?? "exit";

function noteSetback(error) {
  seen.setback = codeOf(error);
}

function killLink() {
  kill(Number(readFileSync("link.pid", "utf8")));
  writeFileSync("link-killed", "");
}

const cityTool = (name, run, ask) => tool({ name, description: name, input: z.object({ city: z.string() }), run, ask });

const weather = cityTool("get_weather", ({ city }) => {
  seen.calls.push(`get_weather ${city}`);
  if (city === "Atlantis") throw new ToolError("no such city");
  if (city === "Cutoff") killLink();
  return `Sunny in ${city}`;
});
const forecast = cityTool("forecast", async ({ city }) => ({ city, degrees: 3 }));
const broken = cityTool("broken", () => {
  throw new Error("nope");
});
const book = cityTool("book", ({ city }) => seen.calls.push(`book ${city}`) && "Booked", true);

function onPermission({ tool_name }) {
  seen.calls.push(`permission ${tool_name}`);
  if (scenario.permission === "throw") throw new Error("nope");
  return scenario.permission === "allow";
}

function guard({ tool_name }) {
  seen.calls.push(`guard ${tool_name}`);
  return { decision: "block", reason: "No forecasts" };
}

function after({ tool_name }) {
  seen.calls.push(`after ${tool_name}`);
}

function defer() {
  return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "defer" } };
}

function onElicitation({ message }) {
  seen.calls.push(`form ${message}`);
  return { action: "accept", content: { name: "Ada" } };
}

function onEvent({ op, params }) {
  seen.seqs.push(params.seq);
  if (op === "turn.started") seen.origins.push(params.origin);
  if (op !== "turn.completed") return;
  seen.turns++;
  writeFileSync("first-turn-ended", "");
}

const { prompt, command, daemon, cwd, timeout_ms, mcp_servers } = scenario;
const spawning = { offline: true, command, daemon };
const options = {
  tools: [weather, forecast, broken, book],
  hooks: scenario.hooks && { PreToolUse: { matcher: "forecast", run: guard }, PostToolUse: after },
  onPermission: scenario.permission && onPermission,
  onElicitation: mcp_servers && onElicitation,
  onEvent,
  mcp_servers,
  output: scenario.output && z.object({ city: z.string().refine((city) => city !== "Atlantis"), degrees: z.int() }),
};

const drives = {
  run: () => run(prompt, { timeout_ms, cwd, ...spawning, ...options }),

  async stream() {
    const session = await (await Sidecar.spawn(spawning)).start(options);
    const turn = session.send(prompt);
    for await (const piece of turn.text()) if (seen.pieces.push(piece) === 1 && scenario.kill) killLink();
    await session.settled();
    seen.state = session.state.status;
    return turn;
  },

  async plain_turn() {
    const sidecar = await Sidecar.spawn(spawning);
    const session = await sidecar.start(options);
    for await (const { op, params } of sidecar.turn({ text: prompt, turn_id: randomUUID().replaceAll("-", "") })) {
      if (op === "message.delta") seen.pieces.push(params.text);
    }
    return session.turn;
  },

  async cancel() {
    const session = await (await Sidecar.spawn(spawning)).start(options);
    const controller = new AbortController();
    try {
      for await (const _ of session.send(prompt, { signal: controller.signal }).text()) controller.abort();
    } catch (error) {
      if (error.name === "AbortError") seen.cancelled = error.result.status;
    }
    return session.send("Next");
  },

  async stored() {
    const sidecar = await Sidecar.spawn(spawning);
    let session;
    for (const title of ["Older", "Newer"]) {
      session = await sidecar.start();
      await session.send(prompt);
      await session.rename(title);
      await session[Symbol.asyncDispose]();
    }
    seen.titles = [];
    for await (const stored of sidecar.sessions({ limit: 1 })) seen.titles.push(stored.title);
    session = await sidecar.resume(session.id);
    await session.setPermissionMode("plan");
    const result = await session.send("Next");
    seen.state = session.state.permission_mode;
    seen.history = [];
    for await (const message of session.history()) seen.history.push(message.role);
    return result;
  },

  async open() {
    const [sidecar, id] = [await Sidecar.spawn(spawning), randomUUID()];
    const started = await sidecar.open(id);
    await started.send("First");
    await started.close();
    const resumed = await sidecar.open(id, { tools: [forecast] });
    const attached = await sidecar.open(id, options);
    await sidecar.open(id);
    seen.hows = [started.how, resumed.how, attached.how];
    return resumed.send(prompt);
  },

  async kept_rules() {
    const sidecar = await Sidecar.spawn(spawning);
    const first = await sidecar.open(randomUUID(), { allowed_tools: ["Bash"] });
    await first.send("First");
    await first.close();
    const session = await sidecar.open(first.id, options);
    await session.setTools([weather]);
    return session.send(prompt);
  },

  async unasked() {
    const sidecar = await Sidecar.spawn({ ...spawning, offline: "script.json" });
    const session = await sidecar.open(randomUUID(), { ...options, allowed_tools: ["Bash"] });
    const events = session.events();
    session.send(prompt);
    for await (const { op, params } of events) if (op === "turn.completed" && params.caused_by) break;
    writeFileSync("settling", "");
    await session.settled();
    return session.turn;
  },

  async own_folder() {
    const session = await (await Sidecar.spawn(spawning)).start({ config_dir: "../user" });
    const result = await session.run(prompt);
    await session.rename("Open");
    await session.close();
    await session.rename("Closed");
    seen.history = [];
    for await (const message of session.history()) seen.history.push(message.role);
    return result;
  },

  timed: async () => (await (await Sidecar.spawn(spawning)).start(options)).run(prompt, { timeout_ms }),

  async two_runs() {
    const session = await (await Sidecar.spawn(spawning)).start(options);
    const [first, second] = await Promise.all([session.run(prompt), session.run("Next")]);
    seen.second = second.text;
    return first;
  },

  async crowded() {
    const sidecar = await Sidecar.spawn({ ...spawning, args: ["--max-awake=1"] });
    const older = await sidecar.start();
    await older.send("First");
    await older.close();
    const asleep = await sidecar.open(older.id);
    await (await sidecar.start()).send(prompt).text().next();
    seen.send = await asleep.send("Next", { timeout_ms }).catch(codeOf);
    seen.run = await asleep.run("Next", { timeout_ms }).catch(codeOf);
    return sidecar.run("Next", { timeout_ms }).finally(() => sidecar.close());
  },

  async timeline() {
    const sidecar = await Sidecar.spawn(spawning);
    const session = await sidecar.start(options);
    await session.send("First");
    const timeline = await session.timeline({ limit: 1 });
    (await sidecar.timeline(session.id)).close();
    while (timeline.hasOlder) await timeline.loadOlder();
    const { subscribe, getSnapshot } = timeline;
    const before = getSnapshot();
    assert.equal(getSnapshot(), before);
    const turn = session.send(prompt);
    await new Promise((resolve) =>
      subscribe(() => {
        const last = getSnapshot().at(-1);
        if (last.text === "So far") writeFileSync("seen", "");
        if (last.role === "turn" && last.turn_id === turn.id) resolve();
      }),
    );
    timeline.close();
    if (!daemon) assert.equal(getSnapshot()[0], before[0]);
    seen.items = getSnapshot().map(({ role, text }) => `${role} ${text.slice(0, 10)}`.trim());
    return turn;
  },

  async undo() {
    const session = await (await Sidecar.spawn(spawning)).start({ track_changes: true, allowed_tools: ["Bash"] });
    const result = await session.send(prompt);
    seen.changed = (await session.readChanges({ turn_id: result.turn_id })).files.map(({ path }) => path);
    seen.restored = (await session.revertChanges({ turn_id: result.turn_id })).restored;
    return result;
  },

  async set_tools() {
    const session = await (await Sidecar.spawn(spawning)).start({ tools: [forecast] });
    await session.setTools([weather]);
    return session.send(prompt);
  },

  async attach() {
    const first = await Sidecar.spawn(spawning);
    const session = await first.start({ ...options, onPermission: () => new Promise(() => {}) });
    for await (const event of session.send(prompt)) if (event.op === "tool.started") break;
    await first.close();
    return (await (await Sidecar.spawn(spawning)).attach(session.id, options)).turn;
  },

  async continue_turn() {
    const first = await Sidecar.spawn(spawning);
    const session = await first.start({ onPermission: () => new Promise(() => kill(first.hello.sidecar.pid)) });
    await session.send(prompt).catch(noteSetback);
    return (await (await Sidecar.spawn(spawning)).resume(session.id, { ...options, continue_turn: true })).turn;
  },

  async defer() {
    const hooks = { PreToolUse: defer };
    const { status, deferred, session_id } = await run(prompt, { ...spawning, ...options, hooks });
    seen.deferred = [status, deferred.tool_name, deferred.input];
    return (await (await Sidecar.spawn(spawning)).resume(session_id, options)).turn;
  },

  async go_on() {
    const session = await (await Sidecar.spawn(spawning)).start(options);
    await session.send(prompt).catch(noteSetback);
    await session.settled();
    return session.send("Next");
  },

  async plain_go_on() {
    const sidecar = await Sidecar.spawn(spawning);
    const session = await sidecar.start(options);
    try {
      for await (const _ of sidecar.turn({ text: prompt }));
    } catch (error) {
      noteSetback(error);
    }
    return session.send("Next");
  },

  async close() {
    let onPermission;
    const asked = new Promise((resolve) => {
      onPermission = (_, signal) => new Promise(() => resolve(signal));
    });
    const sidecar = await Sidecar.spawn(spawning);
    const session = await sidecar.start({ onPermission });
    session.send(prompt);
    const signal = await asked;
    await session.close();
    seen.withdrawn = signal.aborted;
    return sidecar.run("Next");
  },
};

const note = ({ text, status, output, usage }) =>
  Object.assign(seen, { text, status, output, tokens: usage.total_tokens });
try {
  note(await drives[scenario.drive]());
} catch (error) {
  if (error instanceof TurnError) note(error.result);
  else if (!(error instanceof RequestError || error instanceof ExitError)) throw error;
  seen.error = codeOf(error);
}
console.log(JSON.stringify(seen));
