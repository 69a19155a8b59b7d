// The panel's back end. It keeps no conversation: the sessions live in a daemon, so this server can restart at any time.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { type Event, RequestError, Sidecar, type wire } from "claude-sidecar";

/** One line of the stream to a page: an event of the protocol, or one of these. */
export type Update =
  | Event
  | { op: "opened"; params: { state: wire.State; history: wire.HistoryMessage[]; queued: wire.QueuedTurn[] } }
  | { op: "prompt"; params: { turn_id: string; text: string } }
  | { op: "ask"; params: wire.PermissionRequest };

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
  "/page.js": ["text/javascript", here("page.js")],
  "/cards.js": ["text/javascript", here("cards.js")],
};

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
const sidecar = await Sidecar.spawn(daemon);
/** What one page does reaches all that follow its session. */
const pages = new EventEmitter().setMaxListeners(0);

/** Each page has a connection of its own, so the daemon sends it the running turn and the open requests. */
async function follow(session_id: string, response: ServerResponse): Promise<void> {
  let early: Update[] | undefined = [];
  const send = (update: Update) => (early ? early.push(update) : response.write(`${JSON.stringify(update)}\n`));
  const onPermission = async (params: wire.PermissionRequest, signal: AbortSignal): Promise<wire.PermissionResult> => {
    send({ op: "ask", params });
    return (await once(pages, `answer ${session_id} ${params.tool_id}`, { signal }))[0];
  };
  const handlers = { onEvent: send, onPermission };
  const options = { ...handlers, cwd, live_output: true, todos: true };
  const link = await Sidecar.spawn(daemon);
  response.on("close", () => link.close());
  if (response.destroyed) return link.close();
  pages.on(`prompt ${session_id}`, send);
  response.on("close", () => pages.off(`prompt ${session_id}`, send));
  const startNew = () => {
    copySample(true); // The script has something to fix in each new chat.
    return link.start({ ...options, session_id });
  };
  const session = await link
    .attach(session_id, handlers)
    .catch(ifUnknown(() => link.resume(session_id, { ...options, asleep: true })))
    .catch(ifUnknown(startNew));
  const { queued_turns: queued } = await session.read();
  const history = await historyOf(session_id);
  const updates: Update[] = [{ op: "opened", params: { state: session.state, history, queued } }, ...early];
  early = undefined;
  updates.forEach(send);
  await link.wait();
}

/** The newest messages, with each subagent's calls behind the call that launched it. */
async function historyOf(session_id: string, tool_id?: string): Promise<wire.HistoryMessage[]> {
  const { messages } = await sidecar.request("session.history", { session_id, tool_id, limit: 1000 });
  const expanded = messages.map(async (message) => {
    if (message.role !== "tool") return tool_id ? [] : [message];
    const inner = message.tool_name === "Agent" ? await historyOf(session_id, message.tool_id).catch(() => []) : [];
    return [{ ...message, parent_tool_id: tool_id }, ...inner];
  });
  return (await Promise.all(expanded)).flat();
}

function ifUnknown<Value>(next: () => Promise<Value>): (error: unknown) => Promise<Value> {
  return (error) => (error instanceof RequestError && error.code === "unknownSession" ? next() : Promise.reject(error));
}

/** A page can do these things and no others. */
async function act(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const body = (await json(request)) as { session_id: string; text: string; id: string; answer: wire.PermissionResult };
  const { session_id, text, id, answer } = body;
  switch (request.url) {
    case "/follow":
      return follow(session_id, response);
    case "/list":
      return sidecar.request("session.list", { cwd, query: text || undefined });
    case "/wake":
      return sidecar.request("session.wake", { session_id });
    case "/send":
      pages.emit(`prompt ${session_id}`, { op: "prompt", params: { turn_id: id, text } });
      return sidecar.request("input.submit", { session_id, text, turn_id: id });
    case "/stop":
      return sidecar.request("turn.interrupt", { session_id, stop_tasks: true });
    case "/answer":
      return pages.emit(`answer ${session_id} ${id}`, answer);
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
    response.end(response.headersSent ? undefined : String(error));
  }
});
const origin = () => `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
server.listen(Number(flags.port), "127.0.0.1", () => console.log(`Open ${origin()}/#token=${token}`));
// If the daemon has died, so has this connection. A restart finds a new one.
await sidecar.wait();
console.error("The daemon has ended. Start the panel again.");
process.exit(1);
