import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import test from "node:test";
import { releases } from "./releases.mjs";

/** A new release adds a row. No row ever changes. */
const CHECKSUMS = {
  "0.1.0": "d8fe6cd5517e532198772fec8077a1afce911089f81375b9b3225d815da9fcf3",
};

function checksum(folder) {
  const hash = createHash("sha256");
  for (const name of readdirSync(folder, { recursive: true }).sort()) {
    if (!statSync(`${folder}/${name}`).isFile()) continue;
    hash
      .update(`${name}\0`)
      .update(readFileSync(`${folder}/${name}`))
      .update("\0");
  }
  return hash.digest("hex");
}

test("no frozen release was edited or removed", () => {
  const found = Object.fromEntries(releases.map(({ version, folder }) => [version, checksum(folder)]));
  const advice = "restore fixtures/releases/VERSION/, and list a corrected result in VERSION.exceptions.json";
  assert.deepEqual(found, CHECKSUMS, `${advice}; the checksums are now ${JSON.stringify(found)}`);
});
