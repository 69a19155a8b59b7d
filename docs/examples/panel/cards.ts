/// <reference lib="dom" />
// Draws the items of a timeline.
import type { wire } from "claude-sidecar";
import { diff, element, fillTerminal, markdown } from "./dom.js";
import { post } from "./link.js";

export interface Card {
  node: HTMLElement;
  /** Where the cards of a call's subagent go. */
  inner?: HTMLElement;
  draw(item: wire.Item): void;
}

type Answer = (answer: wire.PermissionResult) => void;
type Question = { question: string; multiSelect?: boolean; options: { label: string; description: string }[] };
type Input = { command?: string; file_path?: string; description?: string; plan?: string; questions?: Question[] };

const UNSENT: Record<string, string> = { queued: "Queued", interrupted: "Not sent", failed: "Failed" };
const MARKERS: Record<string, string> = { compaction: "The conversation was summarized.", clear: "A fresh start." };
const OUTCOMES: Record<string, string> = { interrupted: "Stopped.", deferred: "A call was put off." };

export function card({ role }: wire.Item): Card {
  if (role === "tool") return callCard();
  const node = element("div", {});
  const draw = (item: wire.Item) => {
    node.className = `${role} ${item.status}`;
    // Of a subagent, the calls are shown. Its words come back as the result of the call that launched it.
    node.replaceChildren(...(item.parent_tool_id ? [] : partsOf(item)));
  };
  return { node, draw };
}

function partsOf({ role, status, text, subtype = "", outcome = "", error, changes, turn_id = "" }: wire.Item) {
  const note = (words?: string) => (words ? [element("small", {}, words)] : []);
  if (role === "user") return [text, ...note(UNSENT[status])];
  if (role === "assistant" || subtype === "command") return [markdown(text)];
  if (role === "thinking" || role === "system") return note(MARKERS[subtype] ?? text);
  if (role !== "turn") return [];
  return [...note(error?.message ?? OUTCOMES[outcome]), ...(changes?.length ? [changesCard(turn_id, changes)] : [])];
}

/** Its parts stay in place as the call goes on, so that neither a scrolled box nor a half-filled form is lost. */
function callCard(): Card {
  const [header, output] = [element("header", {}), element("pre", { className: "terminal" })];
  const [detail, inner] = [element("div", {}), element("div", { className: "inner" })];
  const node = element("section", {}, header, inner, output, detail);
  let shown: unknown;
  const draw = (item: wire.Item) => {
    const { tool_name = "", tool_id, status, approval } = item;
    const ask = approval?.params as wire.PermissionRequest | undefined;
    const input: Input = { ...ask?.input, ...item.input }; // Only the request has a plan's text.
    const patch = item.patch ?? ask?.patch;
    const answered = (item.result as { answers?: object } | undefined)?.answers;
    const answers = Object.entries(answered ?? {}).map(([question, answer]) => `${question} ${answer}`);
    const subject = input.command ?? input.file_path ?? input.description ?? answers.join("\n");
    node.className = `tool ${status}`;
    // The plan at the side shows what these calls do.
    node.hidden = ["TaskCreate", "TaskUpdate"].includes(tool_name) && !ask;
    header.replaceChildren(element("span", {}, status), element("b", {}, tool_name), element("code", {}, subject));
    fillTerminal(output, patch && status === "completed" ? "" : item.text);
    if (shown === (approval?.id ?? patch)) return;
    shown = approval?.id ?? patch;
    detail.replaceChildren(patch ? diff(patch) : "");
    if (!ask) return;
    const answer: Answer = (answer) => void post("/answer", { tool_id, answer });
    if (tool_name === "AskUserQuestion") return detail.append(questions(input.questions ?? [], answer));
    // The header has the command already.
    const rest = JSON.stringify(
      ask.input,
      (key, value) => (key === "command" && value === subject ? undefined : value),
      2,
    );
    if (tool_name === "ExitPlanMode") detail.append(markdown(input.plan ?? ""));
    else if (!patch && rest !== "{}") detail.append(element("pre", {}, rest));
    const allow = element("button", { className: "primary", onclick: () => answer({ behavior: "allow" }) }, "Allow");
    detail.append(
      element("footer", {}, allow, element("button", { onclick: () => answer({ behavior: "deny" }) }, "Deny")),
    );
  };
  return { node, inner, draw };
}

function questions(all: Question[], answer: Answer): HTMLElement {
  const sets = all.map(({ question, multiSelect, options }, index) => {
    // Not the model's words: the name of a field hides the form's member of that name.
    const name = `answer ${index}`;
    const choices = options.map(({ label, description }) => {
      const box = element("input", { type: multiSelect ? "checkbox" : "radio", name, value: label });
      return element("label", {}, box, label, element("small", {}, description));
    });
    const own = element("input", { name, placeholder: "Or in your own words", autocomplete: "off" });
    return element("fieldset", {}, element("legend", {}, question), ...choices, own);
  });
  const submit = element("button", { className: "primary", disabled: true }, "Answer");
  const form = element("form", {}, ...sets, element("footer", {}, submit));
  const chosen = (index: number) => {
    const given = new FormData(form).getAll(`answer ${index}`).map(String).filter(Boolean);
    return all[index]?.multiSelect ? given : given.slice(-1); // The user's own words come last, and win over a choice.
  };
  form.oninput = () => submit.toggleAttribute("disabled", !all.every((_, index) => chosen(index).length > 0));
  form.onsubmit = (event) => {
    event.preventDefault();
    answer({
      behavior: "allow",
      answers: Object.fromEntries(all.map(({ question }, index) => [question, chosen(index)])),
    });
  };
  return form;
}

function changesCard(turn_id: string, changes: wire.FileChange[]): HTMLElement {
  const files = changes.map(({ path, kind, added, removed }) => {
    const summary = element("summary", {}, element("code", {}, path), ` ${kind}, +${added} −${removed}`);
    const file = element("details", {}, summary);
    summary.onclick = async () => {
      if (file.open) return;
      const { files } = await post<wire.ChangedFiles>("/changes", { turn_id, text: path });
      file.replaceChildren(
        summary,
        added + removed > 0 && files[0]?.patch ? diff(files[0].patch) : "There are no lines to show.",
      );
    };
    return file;
  });
  const header = element("header", {}, element("b", {}, "Changed files"));
  return element("section", { className: "changes" }, header, ...files, undoBar(turn_id));
}

function undoBar(turn_id: string): HTMLElement {
  const bar = element("footer", {});
  // Each undo gives the id that takes it back. The browser keeps those, so that Redo is still there after a reload.
  const undoIds = (): string[] => JSON.parse(localStorage.getItem(turn_id) ?? "[]");
  const keep = (ids: string[]) => localStorage.setItem(turn_id, JSON.stringify(ids));
  const undo = async (paths?: string[]) => {
    const done = await post<wire.Reverted>("/revert", { turn_id, paths });
    if (done.undo_id) keep([done.undo_id, ...undoIds()]);
    return [done];
  };
  const redo = async () => {
    const all: wire.Reverted[] = [];
    for (const undo_id of undoIds()) {
      const done = await post<wire.Reverted>("/revert", { undo_id });
      if (done.conflicts.length === 0) keep(undoIds().filter((id) => id !== undo_id));
      all.push(done);
    }
    return all;
  };
  const button = (label: string, act: () => Promise<wire.Reverted[]>) => {
    const onclick = async () => {
      bar.inert = true;
      draw(await act().finally(() => (bar.inert = false)));
    };
    return element("button", { onclick }, label);
  };
  const draw = (all: wire.Reverted[]) => {
    const left = all.flatMap((done) => [...done.conflicts, ...done.not_covered]);
    // Someone else may have written these, so the sidecar takes them back only by name.
    const unsure = left.filter(({ reason }) => reason === "uncertain").map(({ path }) => path);
    const lines = left.map(({ path, message }) => `${path}: ${message}`);
    if (all.length > 0) lines.unshift(`Files restored: ${all.flatMap((done) => done.restored).length}.`);
    bar.replaceChildren(
      undoIds().length > 0 ? button("Redo", redo) : button("Undo", undo),
      unsure.length > 0 ? button("Undo these too", () => undo(unsure)) : "",
      element("small", {}, lines.join("\n")),
    );
  };
  draw([]);
  return bar;
}
