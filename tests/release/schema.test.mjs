// Today's schema only adds to each released one.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { releases, root } from "./releases.mjs";

const read = (path) => JSON.parse(readFileSync(path, "utf8"));

/** The parts of each table's rows that the host writes. The sidecar writes the others. */
const FROM_HOST = { Ops: "params", Requests: "result", Events: undefined };

/** What a schema allows at each place, such as `Events turn.completed params.usage`, whatever its types are called. */
function places(schema) {
  const found = new Map();
  const visit = (type, path, fromHost, parent, enclosing) => {
    if (!found.has(path)) found.set(path, { fromHost, parent, types: new Set(), values: new Set() });
    const place = found.get(path);
    if (type.$ref && !enclosing.includes(type.$ref)) {
      visit(schema.$defs[type.$ref.split("/").pop()], path, fromHost, parent, [...enclosing, type.$ref]);
    }
    const inner = (part, step) => visit(part, path + step, fromHost, path, enclosing);
    const values = type.enum ?? (type.const === undefined ? [] : [type.const]);
    for (const value of values) place.values.add(value);
    for (const name of [type.type ?? []].flat()) place.types.add(name);
    if (type.items) inner(type.items, "[]");
    if (typeof type.additionalProperties === "object") inner(type.additionalProperties, ".*");
    for (const [name, member] of Object.entries(type.properties ?? {})) {
      inner(member, `.${name}`).required = type.required?.includes(name);
    }
    for (const choice of type.anyOf ?? type.oneOf ?? []) {
      const tag = Object.values(choice.properties ?? {}).find((member) => member.const)?.const;
      if (tag) inner(choice, `(${tag})`);
      else visit(choice, path, fromHost, parent, enclosing);
    }
    return place;
  };
  for (const [table, hostsPart] of Object.entries(FROM_HOST)) {
    for (const [op, row] of Object.entries(schema.$defs[table].properties)) {
      for (const [part, type] of Object.entries(row.properties)) {
        visit(type, `${table} ${op} ${part}`, part === hostsPart, undefined, []);
      }
    }
  }
  visit(schema.$defs.Refusal, "Refusal", false, undefined, []);
  return found;
}

/** Each way in which a host written against `released` could break. */
function breaks(released, today) {
  const [before, after] = [places(released), places(today)];
  const missing = (some, others) => [...some].filter((item) => !others.has(item));
  // The clients export each type under its name.
  const found = Object.keys(released.$defs).flatMap((name) => (today.$defs[name] ? [] : `the type ${name} is gone`));
  for (const [path, old] of before) {
    const now = after.get(path);
    if (!now) {
      if (!old.parent || after.has(old.parent)) found.push(`${path} is gone`);
      continue;
    }
    for (const value of missing(old.values, now.values)) found.push(`${path} lost the value ${value}`);
    for (const type of missing(old.types, now.types)) found.push(`${path} is no longer ${type}`);
    if (old.fromHost) continue;
    if (old.required && !now.required) found.push(`${path} may now be absent`);
    if (old.types.size === 0) continue;
    for (const type of missing(now.types, old.types)) found.push(`${path} may now be ${type}`);
  }
  for (const [path, now] of after) {
    const isNewDemand = now.fromHost && now.required && before.has(now.parent) && !before.get(path)?.required;
    if (isNewDemand) found.push(`${path} is now required`);
  }
  return found;
}

for (const { version, folder } of releases) {
  test(`the schema keeps all of ${version}`, () => {
    assert.deepEqual(breaks(read(`${folder}/schema.json`), read(`${root}protocol/schema.json`)), []);
  });
}

test("a loss or a change is found, and an addition is none", () => {
  const released = read(`${root}fixtures/releases/0.1.0/schema.json`);
  const after = (edit) => {
    const today = structuredClone(released);
    edit(today.$defs);
    return breaks(released, today);
  };
  const additions = (types) => {
    types.Submit.properties.later = { type: "string" };
    types.Usage.properties.later = { type: "string" };
    types.Usage.required.push("later");
    types.ErrorCode.anyOf.push({ const: "later" });
    types.Ops.properties.later = types.Ops.properties.hello;
  };
  assert.deepEqual(after(additions), []);
  for (const [edit, expected] of [
    [(types) => delete types.Ops.properties["side.ask"], "Ops side.ask params is gone"],
    [(types) => delete types.Events.properties.notice, "Events notice params is gone"],
    [(types) => delete types.Submit.properties.literal, "Ops input.submit params.literal is gone"],
    [(types) => (types.Submit.required = ["text"]), "Ops input.submit params.text is now required"],
    [(types) => types.ErrorCode.anyOf.shift(), "Refusal.code lost the value helloRequired"],
    [(types) => types.Submitted.required.pop(), "Ops input.submit result.turn_id may now be absent"],
    [(types) => (types.Refusal.properties.message.type = ["string", "null"]), "Refusal.message may now be null"],
    [(types) => types.HistoryMessage.anyOf.shift(), "Ops session.history result.messages[](user) is gone"],
  ]) {
    assert.equal(after(edit)[0], expected);
  }
});
