/// <reference lib="dom" />
// Makes nodes. Nothing that a model or a tool wrote ever becomes markup of its own choosing, or loads anything.
import Anser from "anser";
import MarkdownIt from "markdown-it";

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// It escapes HTML, and makes no link of an address that would run code.
const parser = new MarkdownIt({ html: false, breaks: true }).disable("image");

export function markdown(text: string): HTMLElement {
  const made = element("div", { className: "markdown", innerHTML: parser.render(text) });
  for (const link of made.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noreferrer" });
  return made;
}

/** Shows a command's output with its colours. The box follows the end, unless the user has scrolled away from it. */
export function fillTerminal(box: HTMLElement, text: string): void {
  const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 4;
  // A progress bar writes over its line after each carriage return.
  const lines = text.split("\n").map((line) => line.split("\r").findLast(Boolean) ?? "");
  const spans = Anser.ansiToJson(lines.join("\n"), { remove_empty: true }).map(({ content, fg, decorations }) => {
    const span = element("span", { className: decorations.includes("bold") ? "bold" : "" }, content);
    if (fg) span.style.color = `rgb(${fg})`;
    return span;
  });
  box.replaceChildren(...spans);
  if (isAtEnd) box.scrollTop = box.scrollHeight;
}

export function diff(patch: string): HTMLElement {
  const lines = patch
    .slice(Math.max(patch.search(/^@@/m), 0))
    .trimEnd()
    .split("\n");
  const kinds: Record<string, string> = { "+": "added", "-": "removed", "@": "place" };
  const made = element("pre", { className: "diff" });
  for (const line of lines) made.append(element("div", { className: kinds[line.charAt(0)] ?? "" }, line));
  return made;
}
