// Reading the schema, for any language.

export const NOTICE = "Generated from protocol/schema.json by scripts/generate. Do not edit.";

const TABLES = ["HostFrame", "SidecarFrame", "Ops", "Events", "Requests"];

/** The named types, each after those that it uses. */
export function namedTypes(definitions) {
  const ordered = new Map();
  const visit = (name) => {
    if (ordered.has(name)) return;
    for (const [, used] of JSON.stringify(definitions[name]).matchAll(/"#\/\$defs\/(\w+)"/g)) visit(used);
    ordered.set(name, definitions[name]);
  };
  for (const name of Object.keys(definitions)) if (!TABLES.includes(name)) visit(name);
  return [...ordered];
}

/** The rows of `Ops`, `Events` or `Requests`. */
export function rows(table) {
  return Object.entries(table.properties).map(([op, row]) => ({ op, description: row.description, ...row.properties }));
}

export function referencedName(schema) {
  return schema.$ref?.split("/").pop();
}

/** The choices of a union, each with the members that all of them share. Anything else is its own one choice. */
export function choices(schema) {
  const listed = schema.anyOf ?? schema.oneOf;
  if (listed && schema.properties) {
    return listed.map((choice) => ({
      ...choice,
      properties: { ...schema.properties, ...choice.properties },
      required: [...(schema.required ?? []), ...(choice.required ?? [])],
    }));
  }
  if (listed) return listed.flatMap(choices);
  if (schema.enum) return schema.enum.map((name) => ({ const: name }));
  if (Array.isArray(schema.type)) return schema.type.map((type) => ({ ...schema, type }));
  return [schema];
}

export function members(schema) {
  const required = schema.required ?? [];
  return Object.entries(schema.properties).map(([name, type]) => ({ name, type, required: required.includes(name) }));
}

/** Whether this choice of a union stands for those that a later sidecar adds. */
export function isLater(choice) {
  return Object.values(choice.properties ?? {}).some((member) => member.not);
}

/** Splits a description into lines that fit a comment. The further lines of a list's item are indented. */
export function wrap(text) {
  return text.split("\n").flatMap((line) => {
    const pieces = line.match(/\S.{0,99}(?=\s|$)|\S+/g) ?? [];
    return pieces.map((piece, index) => (index > 0 && line.startsWith("- ") ? `  ${piece}` : piece));
  });
}
