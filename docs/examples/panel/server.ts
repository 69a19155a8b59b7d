// The panel's back end. It keeps no conversation: the sessions live in a daemon, so this server can restart at any time.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { type Event, type RequestError, type Session, Sidecar, type wire } from "claude-sidecar";

/** One line of the stream to a page: all that it shows now. */
export interface View {
  /** Absent for a session that runs in a terminal. */
  state?: wire.State;
  /** In their order. An item that the page has already is only named by its id. */
  items: (wire.Item | string)[];
  hasOlder: boolean;
  notice?: string;
}

/** What a page may send with its requests. */
export interface Asked {
  session_id: string;
  text: string;
  cursor?: string;
  turn_id?: string;
  undo_id?: string;
  paths?: string[];
  task_id: string;
  tool_id: string;
  answer: wire.PermissionResult;
}

const { values: flags } = parseArgs({
  options: {
    port: { type: "string", default: "8787" },
    state: { type: "string", default: ".panel" },
    project: { type: "string" }, // With a folder here, the panel works on it with your own account.
  },
});
const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const source = (path: string) => here(`../../panel/${path}`);
const FILES: Record<string, [type: string, path: string]> = {
  "/": ["text/html", source("index.html")],
  "/style.css": ["text/css", source("style.css")],
  "/page.js": ["text/javascript", here("page.bundle.js")],
};

function quit(sentence: string): never {
  console.error(sentence);
  process.exit(1);
}

// The token is kept in a file, so that an open page still works after a restart.
const tokenFile = resolve(flags.state, "token");
mkdirSync(flags.state, { recursive: true, mode: 0o700 });
if (!existsSync(tokenFile)) writeFileSync(tokenFile, randomBytes(16).toString("hex"), { mode: 0o600 });
const token = readFileSync(tokenFile);

const cwd = resolve(flags.project ?? `${flags.state}/project`);
const copySample = (force: boolean) => flags.project ?? cpSync(source("project"), cwd, { recursive: true, force });
copySample(false);
const daemon = flags.project
  ? { daemon: "panel" }
  : { daemon: "panel-offline", offline: source("script.json"), args: ["--offline-dir", resolve(flags.state, "home")] };
const sidecar = await Sidecar.spawn(daemon).catch((error) => quit(`The panel can't start, since ${error.message}`));
/** Carries events to the pages of a session, and their clicks to whatever waits for them. */
const relay = new EventEmitter().setMaxListeners(0);

async function open(session_id: string): Promise<Session> {
  const session = await sidecar.open(session_id, {
    cwd,
    live_output: true,
    todos: true,
    track_changes: true,
    onEvent: (event) => relay.emit(`event ${session_id}`, event),
    onPermission: async ({ tool_id }, signal) => (await once(relay, `answer ${session_id} ${tool_id}`, { signal }))[0],
  });
  if (session.how === "started") copySample(true); // The script has something to fix in each new chat.
  return session;
}

async function runsElsewhere(session_id: string): Promise<boolean> {
  const { peers } = await sidecar.listPeers();
  return peers.some((peer) => peer.session_id === session_id && !peer.own);
}

/** Once a session's terminal has ended, the page's stream ends too. Its next one opens the session. */
async function awaitTerminal(session_id: string, response: ServerResponse): Promise<void> {
  while (!response.destroyed && (await runsElsewhere(session_id).catch(() => false))) await sleep(1000);
}

/** Sends a page a new view after each change, until it leaves. A slow page skips to the newest. */
async function follow(session_id: string, response: ServerResponse): Promise<void> {
  const session = (await runsElsewhere(session_id)) ? undefined : await open(session_id);
  using timeline = await sidecar.timeline(session_id, { only: true });
  const sent = new WeakSet<wire.Item>();
  let notice: string | undefined;
  let wake = () => {};
  const onEvent = ({ op, params }: Event) => {
    if (op === "notice") notice = params.message;
    wake();
  };
  const onOlder = (loads: Promise<void>[]) => loads.push(timeline.loadOlder());
  timeline.subscribe(() => wake());
  response.on("close", () => wake());
  relay.on(`event ${session_id}`, onEvent).on(`older ${session_id}`, onOlder);
  let isFree = false;
  if (!session) {
    void awaitTerminal(session_id, response).then(() => {
      isFree = true;
      wake();
    });
  }
  while (!response.destroyed && !session?.closed && !timeline.failure && !isFree) {
    const changed = new Promise<void>((resolve) => {
      wake = resolve;
    });
    const items = timeline.getSnapshot().map((item) => (sent.has(item) ? item.id : sent.add(item) && item));
    const view: View = { state: session?.state, items, hasOlder: timeline.hasOlder, notice };
    notice = undefined;
    await Promise.all([new Promise((done) => response.write(`${JSON.stringify(view)}\n`, done)), changed, sleep(40)]);
  }
  relay.off(`event ${session_id}`, onEvent).off(`older ${session_id}`, onOlder);
}

/** A page can do these things and no others. */
async function act(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const { session_id, text, cursor, turn_id, undo_id, paths, task_id, tool_id, answer } = (await json(
    request,
  )) as Asked;
  switch (request.url) {
    case "/follow":
      return follow(session_id, response);
    case "/older": {
      const loads: Promise<void>[] = [];
      relay.emit(`older ${session_id}`, loads);
      return Promise.all(loads);
    }
    case "/list":
      return sidecar.request("session.list", { cwd, cursor, query: text || undefined });
    case "/wake":
      return sidecar.request("session.wake", { session_id });
    case "/send":
      return sidecar.request("input.submit", { session_id, text, turn_id });
    case "/stop":
      return sidecar.request("turn.interrupt", { session_id, stop_tasks: true });
    case "/stop-task":
      return sidecar.request("task.stop", { session_id, task_id });
    case "/answer":
      return relay.emit(`answer ${session_id} ${tool_id}`, answer);
    case "/changes":
      return sidecar.request("changes.read", { session_id, turn_id, path: text });
    case "/revert":
      return sidecar.request("changes.revert", { session_id, turn_id, undo_id, paths });
    default:
      throw new Error(`there is no ${request.url}`);
  }
}

/** Any web page can send requests to loopback, and any local user can connect to it. */
function isAllowed({ headers }: IncomingMessage): boolean {
  const given = Buffer.from(headers.authorization?.replace("Bearer ", "") ?? "");
  return headers.origin === origin() && given.length === token.length && timingSafeEqual(given, token);
}

const server = createServer(async (request, response) => {
  response.setHeader("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'");
  response.setHeader("X-Content-Type-Options", "nosniff");
  const [type, path] = (request.method === "GET" && FILES[request.url ?? ""]) || [];
  if (path) return response.writeHead(200, { "Content-Type": `${type}; charset=utf-8` }).end(readFileSync(path));
  if (!isAllowed(request)) return response.writeHead(403).end("Open the address that the server printed.");
  try {
    response.end(JSON.stringify(await act(request, response)));
  } catch (error) {
    response.statusCode = 400;
    const { code, message } = error as RequestError;
    const sentence =
      code === "unknownSession" ? "This chat is not open here. End it where it runs, and try again." : message;
    response.end(response.headersSent ? undefined : sentence);
  }
});
const origin = () => `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
try {
  await once(server.listen(Number(flags.port), "127.0.0.1"), "listening");
} catch (error) {
  const cause = (error as NodeJS.ErrnoException).code === "EADDRINUSE" ? "is in use" : "can't be used";
  quit(`Port ${flags.port} ${cause}. Choose another with --port.`);
}
console.log(`Open ${origin()}/#token=${token}`);
await sidecar.wait();
quit("The daemon has ended. Start the panel again, and the chats will be there.");
