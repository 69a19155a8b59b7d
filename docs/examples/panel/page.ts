/// <reference lib="dom" />
// The panel's page. It draws each view that the server sends, and keeps no conversation and no meters of its own.
import type { wire } from "claude-sidecar";
import { type Card, card } from "./cards.js";
import { element } from "./dom.js";
import { addressOf, follow, NO_SERVER, post, session_id } from "./link.js";
import type { View } from "./server.js";

const part = <Part extends HTMLElement = HTMLInputElement>(id: string) => document.getElementById(id) as Part;
const tell = (sentence = "") => part("notice").replaceChildren(sentence);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  tell(event.reason.message);
});

let cards = new Map<string, Card & { item: wire.Item }>();

function showItems(items: View["items"]): void {
  const earlier = cards;
  const ids = new Set(items.map((each) => (typeof each === "string" ? each : each.id)));
  for (const [id, { node }] of earlier) if (!ids.has(id)) node.remove();
  cards = new Map();
  const subagents = new Map<string | undefined, HTMLElement | undefined>();
  const lastIn = new Map<HTMLElement, HTMLElement>();
  for (const each of items) {
    const item = typeof each === "string" ? (earlier.get(each)?.item as wire.Item) : each;
    const { node, inner, draw } = earlier.get(item.id) ?? card(item);
    cards.set(item.id, { node, inner, draw, item });
    if (inner) subagents.set(item.tool_id, inner);
    const list = subagents.get(item.parent_tool_id ?? "") ?? part("chat");
    // A node that is moved loses its scroll position, so one that is in its place stays there.
    const next = lastIn.has(list) ? (lastIn.get(list)?.nextSibling ?? null) : list.firstChild;
    if (next !== node) list.insertBefore(node, next);
    lastIn.set(list, node);
    if (item === each) draw(item);
  }
}

function showState(state: wire.State | undefined): void {
  const { status = "running in a terminal", tasks = [], todos = [], context_tokens, max_context_tokens } = state ?? {};
  const isBusy = status === "running" || status === "waiting";
  part("status").textContent = tasks.length > 0 && !isBusy ? "working in the background" : status;
  part("composer").hidden = !state;
  part("stop").disabled = !isBusy && tasks.length === 0;
  part("model").textContent = state?.model ?? "";
  part("cost").textContent = state ? `${state.cost_guessed ? "Perhaps " : ""}$${state.total_cost_usd.toFixed(4)}` : "";
  part("tokens").textContent = context_tokens === undefined ? "" : `${context_tokens.toLocaleString()} tokens`;
  part<HTMLMeterElement>("context").value = (context_tokens ?? 0) / (max_context_tokens ?? Infinity);
  part("todos").replaceChildren(...todos.map(({ text, status }) => element("li", { className: status }, text)));
  const rows = tasks.map(({ task_id, description }) => {
    const stop = element("button", { onclick: () => post("/stop-task", { task_id }) }, "Stop this");
    return element("li", {}, element("span", {}, description), stop);
  });
  part("tasks").replaceChildren(...rows);
}

async function showSessions(cursor?: string): Promise<void> {
  const text = part("search").value;
  const { sessions, next_cursor } = await post<wire.SessionPage>("/list", { text, cursor });
  if (text !== part("search").value) return;
  const links = sessions.map((each) => {
    const className = each.session_id === session_id ? "current" : "";
    const snippet = element("small", {}, each.snippet ?? new Date(each.updated_at).toLocaleString());
    return element("a", { href: addressOf(each.session_id), className }, each.title ?? each.first_prompt, snippet);
  });
  part("sessions")[cursor ? "append" : "replaceChildren"](...links);
  part("more").hidden = !next_cursor;
  part("more").onclick = () => {
    part("more").hidden = true;
    return showSessions(next_cursor);
  };
}

let drawnState: string | undefined;

function show({ state, items, hasOlder, notice }: View): void {
  if (!drawnState) tell();
  if (notice) tell(notice);
  if (!drawnState || items.some((item) => typeof item !== "string" && item.role === "turn")) void showSessions();
  showItems(items);
  part("older").hidden = !hasOlder;
  // A button that is drawn anew between press and release gets no click.
  if (drawnState !== JSON.stringify(state ?? null)) showState(state);
  drawnState = JSON.stringify(state ?? null);
}

/** A prompt that is sent again keeps its id, so it runs once even if its first try did arrive. */
let unsent: { text: string; turn_id: string } | undefined;

async function send(): Promise<void> {
  const box = part("prompt");
  if (box.value.trim() === "") return;
  const prompt = unsent?.text === box.value ? unsent : { text: box.value, turn_id: crypto.randomUUID() };
  [box.value, unsent, part("scroller").scrollTop] = ["", undefined, 0];
  tell();
  await post("/send", prompt).catch((error) => {
    box.value = prompt.text + box.value;
    if (error.message === NO_SERVER) unsent = prompt;
    throw error;
  });
}

for (const side of ["nav", "aside"]) {
  part(`show-${side}`).onclick = () => {
    document.body.className = document.body.className === side ? "" : side;
  };
}
part("new").onclick = () => location.assign(addressOf(crypto.randomUUID()));
part("search").oninput = () => showSessions();
part("older").onclick = () => post("/older");
part("stop").onclick = () => post("/stop");
part("send").onclick = send;
// The CLI starts while the user is still typing.
part("prompt").oninput = () => part("status").textContent === "asleep" && post("/wake");
part("prompt").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  void send();
};

for (;;) {
  await follow(show).catch((error) => tell(error.message));
  part("status").textContent = "reconnecting";
  drawnState = undefined;
  await new Promise((retry) => setTimeout(retry, 1000));
}
