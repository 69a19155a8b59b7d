/// <reference lib="dom" />
// The panel's page: it follows one session, and keeps one item for each message and tool call.
import type { wire } from "claude-sidecar";
import { card, element, type Item } from "./cards.js";
import type { Update } from "./server.js";

// The token and the session are in the fragment, which survives a reload and is never sent to a server.
const place = new URLSearchParams(location.hash.slice(1));
const session_id = place.get("session") ?? crypto.randomUUID();
const link = (session: string) => `#token=${place.get("token")}&session=${session}`;
history.replaceState(null, "", link(session_id));
addEventListener("hashchange", () => location.reload());

const part = <Part extends HTMLElement = HTMLInputElement>(id: string) => document.getElementById(id) as Part;
const items = new Map<string, { item: Item; node: HTMLElement }>();

async function post(path: string, body: object = {}): Promise<Response> {
  const headers = { Authorization: `Bearer ${place.get("token")}` };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify({ session_id, ...body }) });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** Adds an item, or changes the one that has this id. */
function put(id: string, change: Partial<Item>): void {
  const old = items.get(id);
  const item: Item = { role: "system", text: "", ...old?.item, ...change };
  const node = card(item, (answer) => post("/answer", { id, answer }).then(() => put(id, { ask: undefined }), warn));
  if (old) old.node.replaceWith(node);
  else part("chat").append(node);
  items.set(id, { item, node });
}

const warn = ({ message }: { message: string }) => put(crypto.randomUUID(), { text: message });

function append(id: string, text: string, change: Partial<Item> = {}): void {
  const old = items.get(id)?.item;
  put(id, { ...change, text: (old?.isLive ? old.text : "") + text, isLive: true });
}

function putCall(call: NonNullable<Item["call"]> & { tool_id: string; content?: wire.Block[] }): void {
  const text = call.content?.map((block) => block.text ?? `[${block.type}]`).join("\n") ?? "";
  put(call.tool_id, { role: "tool", text, call: { ...items.get(call.tool_id)?.item.call, ...call }, ask: undefined });
}

function showState({ status, model, todos = [], total_cost_usd }: wire.State): void {
  part("status").textContent = status;
  part("model").textContent = model;
  part("stop").disabled = status === "idle" || status === "asleep";
  part("todos").replaceChildren(...todos.map(({ text, status }) => element("li", { className: status }, text)));
  part("cost").textContent ||= `$${total_cost_usd.toFixed(4)}`;
}

function showUsage({ total_cost_usd, context_tokens, max_context_tokens }: wire.UsageUpdated): void {
  part("cost").textContent = `$${total_cost_usd.toFixed(4)}`;
  part("tokens").textContent = `${context_tokens.toLocaleString()} tokens`;
  part<HTMLMeterElement>("context").value = context_tokens / (max_context_tokens ?? Infinity);
}

async function showSessions(): Promise<void> {
  const text = part("search").value;
  const { sessions }: wire.SessionPage = await (await post("/list", { text })).json();
  const links = sessions.map((each) => {
    const className = each.session_id === session_id ? "current" : "";
    const snippet = element("small", {}, each.snippet ?? new Date(each.updated_at).toLocaleString());
    return element("a", { href: link(each.session_id), className }, each.title ?? each.first_prompt, snippet);
  });
  if (text === part("search").value) part("sessions").replaceChildren(...links);
}

function show({ op, params }: Update): void {
  // Of a subagent, the calls are shown. Its words come back as the result of the call that launched it.
  if (/^(message|thinking)\./.test(op) && "parent_tool_id" in params) return;
  switch (op) {
    case "opened":
      items.clear();
      part("chat").replaceChildren();
      for (const message of params.history as Extract<wire.HistoryMessage, { role: Item["role"] }>[]) {
        if (message.role === "tool") putCall(message);
        else if (message.role !== "user" || message.origin !== "background") put(message.id, message);
      }
      for (const { turn_id, text } of params.queued) put(turn_id, { role: "user", text });
      showState(params.state);
      break;
    case "prompt":
      put(params.turn_id, { role: "user", text: params.text });
      break;
    case "session.updated":
      showState(params);
      break;
    case "message.delta":
    case "thinking.delta":
      append(params.message_id, params.text, { role: op === "message.delta" ? "assistant" : "thinking" });
      break;
    case "message.completed":
      put(params.message_id, { role: "assistant", text: params.text });
      break;
    case "message.discarded":
    case "message.retracted":
      items.get(params.message_id)?.node.remove();
      break;
    case "tool.started":
    case "tool.completed":
      putCall(params);
      break;
    case "shell.output":
      append(params.tool_id, (params.skipped_bytes ? "…\n" : "") + params.text);
      break;
    case "ask":
      put(params.tool_id, { role: "tool", call: items.get(params.tool_id)?.item.call ?? params, ask: params });
      break;
    case "request.cancelled":
      if (params.tool_id) put(params.tool_id, { ask: undefined });
      break;
    case "usage.updated":
      localStorage.setItem(session_id, JSON.stringify(params));
      showUsage(params);
      break;
    case "notice":
    case "error":
      warn(params);
      break;
    case "turn.completed":
      if (params.status === "interrupted") warn({ message: "Stopped." });
      void showSessions();
      break;
  }
}

/** Each connection begins with the whole picture, so a lost one needs nothing but another try. */
async function follow(): Promise<void> {
  const reader = (await post("/follow")).body?.pipeThrough(new TextDecoderStream()).getReader();
  void showSessions();
  let rest = "";
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) show(JSON.parse(line));
  }
}

// The meters move with each reply, so after a reload they show the last that this browser saw.
const lastUsage = localStorage.getItem(session_id);
if (lastUsage) showUsage(JSON.parse(lastUsage));
part("new").onclick = () => location.assign(link(crypto.randomUUID()));
part("search").oninput = () => showSessions().catch(warn);
part("stop").onclick = () => post("/stop").catch(warn);
// The CLI starts while the user is still typing.
part("prompt").oninput = () => part("status").textContent === "asleep" && post("/wake").catch(warn);
part("composer").onsubmit = async (event) => {
  event.preventDefault();
  const [id, text] = [crypto.randomUUID(), part("prompt").value];
  put(id, { role: "user", text });
  await post("/send", { id, text }).then(
    () => part<HTMLFormElement>("composer").reset(),
    (error) => put(id, { role: "system", text: `Not sent: ${error.message}` }),
  );
};

for (;;) {
  const reason = await follow().catch((error) => error.message);
  part("status").textContent = `reconnecting${reason ? ` (${reason})` : ""}`;
  await new Promise((retry) => setTimeout(retry, 500));
}
