import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { generatedFiles } from "../../protocol/generator/files.mjs";
import { problems, schema } from "./validator.mjs";

const id = "0b1f6a52-7c1e-4f0a-9d57-3f1f4a0c9e11";
const request = (op, params) => ({ kind: "request", id: 1, op, params });
const event = (op, params) => ({ kind: "event", op, params });

test("the clients' types follow the schema", () => {
  for (const [url, text] of generatedFiles()) {
    assert(readFileSync(url, "utf8") === text, `${url.pathname} is stale; run scripts/generate`);
  }
});

test("what a later sidecar adds is accepted", () => {
  for (const frame of [
    event("later.event", { anything: 1 }),
    request("later.request", {}),
    { ...event("session.closed", { session_id: id, reason: "later", later: 1 }), later: 1 },
    { kind: "response", id: "a", error: { code: "later", message: "", later: 1 } },
  ]) {
    assert.deepEqual(problems(frame), []);
  }
  const page = { messages: [{ id: "1", timestamp: "", role: "later", later: 1 }] };
  assert.deepEqual(problems(page, "Ops", "session.history", "result"), []);
});

test("no type that the sidecar sends is closed", () => {
  const { Ops, Events, Requests } = schema.$defs;
  const column = (table, name) => Object.values(table.properties).map((row) => row.properties[name]);
  const sent = new Set([...column(Ops, "result"), ...column(Events, "params"), ...column(Requests, "params")]);
  sent.add(schema.$defs.Refusal);
  let sets = 0;
  for (const type of sent) {
    if (type.$ref) sent.add(schema.$defs[type.$ref.split("/").pop()]);
    for (const inner of [type.items, ...Object.values(type.properties ?? {})]) if (inner) sent.add(inner);
    const shown = JSON.stringify(type);
    assert(!type.enum && !type.oneOf && type.additionalProperties !== false, shown);
    if (!type.anyOf) continue;
    sets++;
    for (const choice of type.anyOf) if (choice.properties) sent.add(choice);
    const last = type.anyOf.at(-1);
    assert(
      Object.values(last.properties ?? {}).some((tag) => tag.not) || JSON.stringify(last) === '{"type":"string"}',
      shown,
    );
  }
  assert(sets > 10);
});

test("a wrong frame is refused", () => {
  for (const frame of [
    {},
    { kind: "request", id: 1, op: "hello" },
    request("session.start", { disalowed_tools: [] }),
    request("input.submit", { text: "Hi", mode: "later" }),
    request("tool.call", {}),
    event("message.delta", { session_id: id, message_id: "m" }),
    event("session.closed", { session_id: id, reason: 1 }),
  ]) {
    assert.notDeepEqual(problems(frame), [], JSON.stringify(frame));
  }
  assert.notDeepEqual(problems({ id: "1", timestamp: "", role: "assistant" }, "HistoryMessage"), []);
});
