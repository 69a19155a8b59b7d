// Each frame of fixtures/*.frames fits the schema, but for the host's lines marked `>!`, which must not.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import test from "node:test";
import { problems, schema } from "./validator.mjs";

const fixtures = new URL("../../fixtures/", import.meta.url);
const names = readdirSync(fixtures).filter((name) => name.endsWith(".frames"));
assert(names.length > 0);

/** The required ones of the members that a dialogue hides unless it has `show`. */
const HIDDEN = ["total_cost_usd", "queued_turns"];

const isPlaceholder = (value) => typeof value === "string" && /^\$\w+$/.test(value);
const knows = (table, op) => Object.hasOwn(schema.$defs[table].properties, op);

/** A value that fits this type, if it is a plain one. A placeholder stands for such a value. */
function sample(type, placeholder) {
  if (type.$ref) return sample(schema.$defs[type.$ref.split("/").pop()], placeholder);
  if (type.anyOf ?? type.oneOf) return sample((type.anyOf ?? type.oneOf)[0], placeholder);
  if ("const" in type) return type.const;
  const kind = [type.type].flat()[0];
  if (placeholder !== "$string" && (kind === "integer" || kind === "number")) return 1;
  if (placeholder !== "$number" && kind === "string") return type.enum?.[0] ?? "0b1f6a52-7c1e-4f0a-9d57-3f1f4a0c9e11";
  return placeholder;
}

/** Fills in the placeholders where the type objects to them. `$any` may stand for a whole part. */
function check(value, ...path) {
  const filled = { value: structuredClone(value) };
  for (const { instancePath, data, parentSchema } of problems(value, ...path)) {
    if (!isPlaceholder(data)) continue;
    const keys = `value${instancePath}`.split("/");
    const last = keys.pop();
    const holder = keys.reduce((part, key) => part[key], filled);
    if (isPlaceholder(holder[last])) holder[last] = sample(parentSchema, data);
  }
  return problems(filled.value, ...path)
    .filter(({ data, params }) => data !== "$any" && !HIDDEN.includes(params.missingProperty))
    .map(({ instancePath, message }) => `${path.join(" ")} ${instancePath}: ${message}`);
}

/** `asked` holds the op of each side's requests, by id, since a result's type follows from it. */
function frameProblems(text, fromHost, asked) {
  let frame;
  try {
    frame = JSON.parse(text);
  } catch {
    return ["it is not JSON"];
  }
  const [own, other] = fromHost ? ["Ops", "Requests"] : ["Requests", "Ops"];
  const { kind, id, op, params, result, error } = frame ?? {};
  if (kind === "request") asked[own].set(id, op);
  const table = kind === "event" && !fromHost ? "Events" : own;
  if (kind !== "response" && !knows(table, op)) return [`${table} has no ${op}`];
  const answered = asked[other].get(id);
  const body = [];
  if (kind !== "response") body.push(...check(params ?? {}, table, op, "params"));
  else if (error && !fromHost) body.push(...check(error, "Refusal"));
  else if (result && knows(other, answered)) body.push(...check(result, other, answered, "result"));
  if (body.length > 0) return body;
  const whole = isPlaceholder(id) ? { ...frame, id: 1 } : frame;
  return check(whole, choiceFor(fromHost ? "HostFrame" : "SidecarFrame", frame));
}

/** The one choice that can fit, so that the others' complaints don't hide a placeholder's. */
function choiceFor(side, frame) {
  const index = schema.$defs[side].anyOf.findIndex(
    ({ properties: { kind, op }, required }) =>
      kind.const === frame.kind && op?.const === frame.op && required.every((member) => member in frame),
  );
  return index < 0 ? side : `${side}/anyOf/${index}`;
}

for (const name of names) {
  test(name, () => {
    const asked = { Ops: new Map(), Requests: new Map() };
    const wrong = [];
    let frames = 0;
    for (const [index, line] of readFileSync(new URL(name, fixtures), "utf8").split("\n").entries()) {
      const [, mark, text] = line.match(/^(>!|>|<|~) (.*)/s) ?? [];
      if (!mark) continue;
      frames++;
      const found = frameProblems(text, mark.startsWith(">"), asked);
      if (mark !== ">!") wrong.push(...found.map((problem) => `${name}:${index + 1}: ${problem}`));
      else if (found.length === 0) wrong.push(`${name}:${index + 1}: it is marked as wrong, but fits the schema`);
    }
    assert(frames > 0);
    assert.deepEqual(wrong, []);
  });
}
