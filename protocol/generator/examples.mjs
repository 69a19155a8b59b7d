// The reference's examples. They come from the golden dialogues, so each has been played on the real CLI.
import { readdirSync, readFileSync } from "node:fs";

const FIXTURES = new URL("../../fixtures/", import.meta.url);

/** For each op, event and request, the lines of its clearest successful use. */
export function examples() {
  const best = new Map();
  for (const name of readdirSync(FIXTURES).sort()) {
    if (!name.endsWith(".frames")) continue;
    for (const { op, lines } of uses(readFileSync(new URL(name, FIXTURES), "utf8"))) {
      if (!best.has(op) || cost(lines) < cost(best.get(op))) best.set(op, lines);
    }
  }
  return best;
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

/** A short example is best, unless it is short because it leaves things out. */
function cost(lines) {
  const text = lines.join("\n");
  const count = (pattern) => text.match(pattern)?.length ?? 0;
  const hidden = count(/"(params|result)":"\$any"/g);
  const vague = count(/"\$(any|string)"|\[\]|""|@@\[/g) + (lines[0].includes('"params"') ? 0 : 1);
  return text.length + 10_000 * hidden + 200 * vague;
}
