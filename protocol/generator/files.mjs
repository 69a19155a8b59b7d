import { readFileSync } from "node:fs";
import { pythonRequests, pythonTypes } from "./python.mjs";
import { typescriptTypes } from "./typescript.mjs";

/** The place and the text of each file that follows from the schema. */
export function generatedFiles() {
  const at = (path) => new URL(`../${path}`, import.meta.url);
  const { $defs } = JSON.parse(readFileSync(at("schema.json"), "utf8"));
  return [
    [at("typescript/src/wire.ts"), typescriptTypes($defs)],
    [at("python/claude_sidecar/wire.py"), pythonTypes($defs)],
    [at("python/claude_sidecar/_requests.py"), pythonRequests($defs)],
  ];
}
