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
const parser = new MarkdownIt({ html: false, breaks: true, linkify: true }).disable("image");

export function markdown(text: string): HTMLElement {
  const made = element("div", { className: "markdown", innerHTML: parser.render(text) });
  for (const link of made.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noreferrer" });
  return made;
}

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: terminals are steered by them
const COLOURS = /\x1b\[[\d;]*m/g;
/** Titles, links and character sets, which Anser would leave in the text. */
const OTHER_ESCAPES = /\x1b\][^\x07\x1b]*(\x07|\x1b\\)|\x1b[()][\dA-Z]/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: see above

/** A progress bar writes over its line after each carriage return. The colours that it chose before still hold. */
function lastWritten(line: string): string {
  const parts = line.split("\r").filter(Boolean);
  const last = parts.pop() ?? "";
  return (parts.join("").match(COLOURS) ?? []).join("") + last;
}

/** Shows a command's output with its colours. The box follows the end, unless the user has scrolled away from it. */
export function fillTerminal(box: HTMLElement, text: string): void {
  const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 4;
  const shown = text.replace(OTHER_ESCAPES, "").split("\n").map(lastWritten).join("\n");
  const spans = Anser.ansiToJson(shown, { remove_empty: true }).map(({ content, fg, bg, decorations }) => {
    const span = element("span", { className: decorations.includes("bold") ? "bold" : "" }, content);
    if (fg) span.style.color = `rgb(${fg})`;
    if (bg) span.style.background = `rgb(${bg})`;
    return span;
  });
  box.replaceChildren(...spans);
  if (isAtEnd) box.scrollTop = box.scrollHeight;
}

export function diff(patch: string): HTMLElement {
  const lines = patch.match(/^@@.*/ms)?.[0].trimEnd().split("\n") ?? [];
  const kinds: Record<string, string> = { "+": "added", "-": "removed", "@": "place" };
  const made = element("pre", { className: "diff" });
  for (const line of lines) made.append(element("div", { className: kinds[line.charAt(0)] ?? "" }, line));
  return made;
}
