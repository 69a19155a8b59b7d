// What holds in every ACP dialogue: each frame of the agent fits the official schema, and comes in a possible order.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import Ajv from "ajv/dist/2020.js";

const file = new URL("node_modules/@agentclientprotocol/sdk/schema/v1/schema.unstable.json", import.meta.url);
const schema = JSON.parse(readFileSync(file, "utf8"));
const ajv = new Ajv({ strict: false, validateFormats: false, code: { optimize: false } }).addSchema(schema, "acp");

function assertFits(value, type) {
  const validate = ajv.getSchema(`acp#/$defs/${type}`);
  assert(validate(value), `no ${type}: ${JSON.stringify(value)}\n${ajv.errorsText(validate.errors)}`);
}

/** The schema's root takes any frame as an extension, so each is checked against the type of its own method. */
function assertFitsMethod(value, method, ending) {
  if (method.startsWith("_")) return;
  const type = Object.keys(schema.$defs).find(
    (name) => schema.$defs[name]["x-method"] === method && name.endsWith(ending),
  );
  assert(type, `the schema has no ${ending} for ${method}`);
  assertFits(value, type);
}

export class Promises {
  /** The client's requests that have no response yet. */
  open = new Map();
  #calls = new Map();
  #outlivesPrompts;

  /** A daemon's calls go on when the editor leaves. */
  constructor(isDaemon) {
    this.#outlivesPrompts = isDaemon;
  }

  sent(frame) {
    if (frame?.method && frame.id !== undefined) this.open.set(frame.id, frame);
  }

  received(frame) {
    assert.equal(frame.jsonrpc, "2.0");
    if (frame.method) {
      assertFitsMethod(frame.params, frame.method, "id" in frame ? "Request" : "Notification");
      if (frame.method === "session/update") this.#follow(frame.params);
      return;
    }
    assert.notEqual("result" in frame, "error" in frame, "a response has a result or an error");
    if (frame.error) assertFits(frame.error, "Error");
    if (frame.id === null) return;
    const request = this.open.get(frame.id);
    assert(this.open.delete(frame.id), `no request waits for the response ${frame.id}`);
    if (frame.result) assertFitsMethod(frame.result, request.method, "Response");
    if (request.method === "session/prompt" && !this.#outlivesPrompts) this.#checkCallsEnded(request.params?.sessionId);
  }

  #follow({ sessionId, update: { sessionUpdate, toolCallId, status } }) {
    const key = `${sessionId} ${toolCallId}`;
    if (sessionUpdate === "tool_call_update") assert(this.#calls.has(key), `${toolCallId} was never announced`);
    if (toolCallId && status) this.#calls.set(key, status);
  }

  #checkCallsEnded(sessionId) {
    if ([...this.open.values()].some((request) => request.params?.sessionId === sessionId)) return;
    for (const [key, status] of this.#calls) {
      const hasEnded = ["completed", "failed"].includes(status);
      assert(hasEnded || !key.startsWith(`${sessionId} `), `the prompt ended while the call ${key} is ${status}`);
    }
  }
}
