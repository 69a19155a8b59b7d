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
  const node = card(item, (answer) => post("/answer", { id, answer }).then(() => put(id, { ask: undefined })));
  if (old) old.node.replaceWith(node);
  else part("chat").append(node);
  items.set(id, { item, node });
}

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
  switch (op) {
    case "opened":
      items.clear();
      part("chat").replaceChildren();
      for (const message of params.history as Extract<wire.HistoryMessage, { role: Item["role"] }>[]) {
        if (message.role === "tool") putCall(message);
        else put(message.id, message);
      }
      for (const { turn_id, text } of params.queued) put(turn_id, { role: "user", text });
      showState(params.state);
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
      part("cost").textContent = `$${params.total_cost_usd.toFixed(4)}`;
      part("tokens").textContent = `${params.context_tokens.toLocaleString()} tokens`;
      part<HTMLMeterElement>("context").value = params.context_tokens / (params.max_context_tokens ?? Infinity);
      break;
    case "notice":
    case "error":
      put(crypto.randomUUID(), { text: params.message });
      break;
    case "turn.completed":
      if (params.status === "interrupted") put(crypto.randomUUID(), { text: "Stopped." });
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

part("new").onclick = () => location.assign(link(crypto.randomUUID()));
part("search").oninput = showSessions;
part("stop").onclick = () => post("/stop");
// The CLI starts while the user is still typing.
part("prompt").oninput = () => part("status").textContent === "asleep" && post("/wake");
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
