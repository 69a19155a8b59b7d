/// <reference lib="dom" />
// Draws what the conversation holds. All text goes in as text nodes, so nothing that a model or tool wrote is ever markup.
import type { wire } from "claude-sidecar";

export interface Item {
  role: "user" | "assistant" | "thinking" | "system" | "tool";
  text: string;
  /** History and events overlap, and the first delta of a block replaces what history had of it. */
  isLive?: boolean;
  call?: Pick<wire.PermissionRequest, "tool_name" | "parent_tool_id" | "patch"> & {
    input?: unknown;
    is_error?: boolean;
    denied?: boolean;
  };
  ask?: wire.PermissionRequest;
}

type Answer = (answer: wire.PermissionResult) => void;
type Question = { question: string; multiSelect?: boolean; options: { label: string; description: string }[] };

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function card({ role, text, call, ask }: Item, answer: Answer): HTMLElement {
  if (!call) return element("div", { className: role }, text);
  const input = (call.input ?? {}) as {
    command?: string;
    file_path?: string;
    description?: string;
    questions?: Question[];
  };
  const outcome = call.denied ? "denied" : call.is_error ? "failed" : "done";
  const status = ask ? "waiting" : call.is_error === undefined ? "running" : outcome;
  const subject = input.command ?? input.file_path ?? input.description ?? "";
  const parts: Node[] = [element("header", {}, element("b", {}, call.tool_name), element("code", {}, subject), status)];
  const patch = call.patch ?? ask?.patch;
  if (patch) parts.push(diff(patch));
  else if (ask && !input.questions) parts.push(element("pre", {}, JSON.stringify(ask.input, null, 2)));
  else if (text) parts.push(element("pre", {}, text));
  if (ask) parts.push(input.questions ? questions(input.questions, answer) : approval(answer));
  // The plan at the side shows what these calls do.
  const hidden = ["TaskCreate", "TaskUpdate"].includes(call.tool_name) && !ask;
  return element("section", { className: `tool ${status} ${call.parent_tool_id ? "inner" : ""}`, hidden }, ...parts);
}

function diff(patch: string): HTMLElement {
  const lines = patch.slice(patch.indexOf("@@")).trimEnd().split("\n");
  const kinds: Record<string, string> = { "+": "added", "-": "removed", "@": "place" };
  return element("pre", {}, ...lines.map((line) => element("div", { className: kinds[line.charAt(0)] ?? "" }, line)));
}

function approval(answer: Answer): HTMLElement {
  const allow = element("button", { className: "primary", onclick: () => answer({ behavior: "allow" }) }, "Allow");
  return element("footer", {}, allow, element("button", { onclick: () => answer({ behavior: "deny" }) }, "Deny"));
}

function questions(all: Question[], answer: Answer): HTMLElement {
  const sets = all.map(({ question, multiSelect, options }) => {
    const choices = options.map(({ label, description }) => {
      const box = element("input", { type: multiSelect ? "checkbox" : "radio", name: question, value: label });
      box.required = !multiSelect;
      return element("label", {}, box, label, element("small", {}, description));
    });
    return element("fieldset", {}, element("legend", {}, question), ...choices);
  });
  const form = element(
    "form",
    {},
    ...sets,
    element("footer", {}, element("button", { className: "primary" }, "Answer")),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    const chosen = (question: string) => new FormData(form).getAll(question).map(String);
    answer({ behavior: "allow", answers: Object.fromEntries(all.map(({ question }) => [question, chosen(question)])) });
  };
  return form;
}
