// The reference's examples. They come from the golden dialogues, so each has been played on the real CLI.
import { readdirSync, readFileSync } from "node:fs";
import { referencedName, rows } from "./schema.mjs";

const FIXTURES = new URL("../../fixtures/", import.meta.url);

/** For each op, event and request, the lines of its clearest successful use. */
export function examples(definitions) {
  const required = requiredParams(definitions);
  const best = new Map();
  for (const name of readdirSync(FIXTURES).sort()) {
    if (!name.endsWith(".frames")) continue;
    for (const { op, lines } of uses(readFileSync(new URL(name, FIXTURES), "utf8"))) {
      const costOf = (lines) => cost(lines, required.get(op) ?? []);
      if (!best.has(op) || costOf(lines) < costOf(best.get(op))) best.set(op, lines);
    }
  }
  return new Map([...best].map(([op, lines]) => [op, lines.map(cutLongLists)]));
}

function requiredParams(definitions) {
  const all = ["Ops", "Events", "Requests"].flatMap((table) => rows(definitions[table]));
  return new Map(all.map(({ op, params }) => [op, definitions[referencedName(params)]?.required]));
}

function cutLongLists(line) {
  return line.replace(/\[((?:"[^"]*",){3})(?:"[^"]*",){5,}"[^"]*"\]/g, "[$1…]");
}

/** Each event, and each request with the result that answers it. */
function* uses(dialogue) {
  const open = new Map();
  for (const [, mark, text] of dialogue.matchAll(/^([<>~]) (\{.*\})$/gm)) {
    const { kind, id, op, result } = JSON.parse(text);
    const fromHost = mark === ">";
    const line = `${fromHost ? ">" : "<"} ${text}`;
    if (kind === "event") yield { op, lines: [line] };
    else if (kind === "request") open.set(`${fromHost} ${id}`, { op, line });
    else if (result && open.has(`${!fromHost} ${id}`)) {
      const request = open.get(`${!fromHost} ${id}`);
      yield { op: request.op, lines: [request.line, line] };
    }
  }
}

/** A short example is best, unless it is short because it leaves things out or because nothing happens in it. */
function cost(lines, required) {
  const text = lines.join("\n");
  const count = (pattern) => text.match(pattern)?.length ?? 0;
  const missing = required.filter((name) => !lines[0].includes(`"${name}":`)).length;
  const hidden = count(/"(params|result)":"\$any"/g) + missing;
  const idle = count(/"result":\{"\w+":(false|\[\])\}|"code":"info"/g);
  const vague = count(/"\$(any|string)"|\[\]|""|@@\[/g) + (lines[0].includes('"params"') ? 0 : 1);
  return text.length + 10_000 * hidden + 1_000 * idle + 200 * vague;
}
