// Prints the Go types that quicktype makes of the schema, with the options that docs/install.md names.
import { readFileSync } from "node:fs";
import { InputData, JSONSchemaInput, quicktype } from "quicktype-core";

const schema = readFileSync(new URL("../../protocol/schema.json", import.meta.url), "utf8");
const source = new JSONSchemaInput(undefined);
await source.addSource({ name: "", schema, uris: ["schema.json#/$defs/"] });
const inputData = new InputData();
inputData.addInput(source);
const rendererOptions = { "omit-empty": true };
const { lines } = await quicktype({ inputData, lang: "go", combineClasses: false, rendererOptions });
console.log(lines.join("\n"));
