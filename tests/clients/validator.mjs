// Checks frames against protocol/schema.json, with a validator that shares no code with the sidecar.
import { readFileSync } from "node:fs";
import Ajv from "ajv/dist/2020.js";

export const schema = JSON.parse(readFileSync(new URL("../../protocol/schema.json", import.meta.url), "utf8"));

const formats = { uuid: /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i };
const ajv = new Ajv({ allowUnionTypes: true, allErrors: true, verbose: true, formats }).addSchema(schema, "frame");

/** What is wrong with a value, as the type at this path under `$defs`, or with no path as any frame. */
export function problems(value, ...path) {
  const validate = ajv.getSchema(path.length === 0 ? "frame" : `frame#/$defs/${path.join("/properties/")}`);
  return validate(value) ? [] : validate.errors;
}
