// Writes the clients' types and the reference from protocol/schema.json. scripts/generate runs it.
import { writeFileSync } from "node:fs";
import { generatedFiles } from "./files.mjs";

for (const [url, text] of generatedFiles()) writeFileSync(url, text);
