import { readFileSync } from "node:fs";
import { pythonRequests, pythonTypes } from "./python.mjs";
import { pythonMethods } from "./python-methods.mjs";
import { referencePages } from "./reference.mjs";
import { rustClient } from "./rust.mjs";
import { typescriptTypes } from "./typescript.mjs";
import { typescriptMethods } from "./typescript-methods.mjs";

/** The place and the text of each file that follows from the schema. */
export function generatedFiles() {
  const at = (path) => new URL(`../${path}`, import.meta.url);
  const { $defs } = JSON.parse(readFileSync(at("schema.json"), "utf8"));
  // The schema leaves open the names that the sidecar sends. Grants go back in as options, so they need those types.
  $defs.Grants.properties.permission_mode.$ref = "#/$defs/PermissionMode";
  delete $defs.Grants.properties.permission_mode.type;
  return [
    [at("typescript/src/wire.ts"), typescriptTypes($defs)],
    [at("typescript/src/methods.ts"), typescriptMethods($defs)],
    [at("python/claude_sidecar/_methods.py"), pythonMethods($defs)],
    [at("python/claude_sidecar/wire.py"), pythonTypes($defs)],
    [at("python/claude_sidecar/_requests.py"), pythonRequests($defs)],
    [at("rust/client/src/generated.rs"), rustClient($defs, readFileSync(at("rust/src/lib.rs"), "utf8"))],
    ...Object.entries(referencePages($defs)).map(([name, text]) => [at(`reference/${name}`), text]),
  ];
}
