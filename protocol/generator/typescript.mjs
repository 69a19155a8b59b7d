import { choices, isLater, members, NOTICE, namedTypes, referencedName, wrap } from "./schema.mjs";

const SCALARS = { string: "string", integer: "number", number: "number", boolean: "boolean", null: "null" };

export function typescriptTypes(definitions) {
  const tables = ["Ops", "Events", "Requests"].map((name) => [name, definitions[name]]);
  const frames = ["HostFrame", "SidecarFrame"].map((name) => [name, definitions[name]]);
  const declarations = [...tables, ...namedTypes(definitions), ...frames].map(([name, schema]) => {
    const type = typeOf(schema, "");
    return `${comment(schema, "")}export type ${name} =${type.startsWith("\n") ? "" : " "}${type};\n`;
  });
  return [`// ${NOTICE}\n`, ...declarations].join("\n");
}

function typeOf(schema, indent) {
  const all = choices(schema);
  // `string & {}` accepts any name, and keeps the known ones for completion.
  const isOpenSet = all.some((choice) => "const" in Object(choice));
  const write = (choice, at) =>
    isOpenSet && choice.type === "string" && !choice.const ? "(string & {})" : one(choice, at);
  const short = all.map((choice) => write(choice, indent)).join(" | ");
  if (all.length === 1 || (short.length <= 90 && !short.includes("\n"))) return short;
  return all.map((choice) => `\n${indent}  | ${write(choice, `${indent}    `)}`).join("");
}

function one(schema, indent) {
  if (schema.$ref) return referencedName(schema);
  if (schema.const !== undefined) return JSON.stringify(schema.const);
  if (schema.type === undefined) return "unknown";
  if (schema.type === "array") return `Array<${typeOf(schema.items ?? true, indent)}>`;
  if (schema.type === "object" && schema.properties) return object(schema, indent);
  if (schema.type === "object") return `Record<string, ${typeOf(schema.additionalProperties ?? true, indent)}>`;
  if (!(schema.type in SCALARS)) throw new Error(`no TypeScript type for ${JSON.stringify(schema)}`);
  return SCALARS[schema.type];
}

function object(schema, indent) {
  const inner = `${indent}  `;
  const lines = members(schema).map(({ name, type, required }) => {
    const key = /^\w+$/.test(name) ? name : JSON.stringify(name);
    return `${comment(type, inner)}${inner}${key}${required ? "" : "?"}: ${typeOf(type, inner)};\n`;
  });
  // A test of the tag can't rule this choice out, so with `unknown` it would hide the members of the known ones.
  if (isLater(schema) && !schema.properties.kind) {
    lines.push(`${inner}// biome-ignore lint/suspicious/noExplicitAny: its members are not known yet\n`);
    lines.push(`${inner}[member: string]: any;\n`);
  }
  if (schema.additionalProperties === true) lines.push(`${inner}[member: string]: unknown;\n`);
  return `{\n${lines.join("")}${indent}}`;
}

export function comment({ description }, indent) {
  if (!description) return "";
  const lines = wrap(description.replaceAll("*/", "*\\/"));
  if (lines.length === 1) return `${indent}/** ${lines[0]} */\n`;
  return `${indent}/**\n${lines.map((line) => `${indent} * ${line}\n`).join("")}${indent} */\n`;
}
