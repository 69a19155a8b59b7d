import { choices, isLater, members, NOTICE, namedTypes, referencedName, rows, wrap } from "./schema.mjs";

const SCALARS = { string: "str", integer: "int", number: "float", boolean: "bool", null: "None" };
const LATER =
  "`(later)` is never sent: it stands for the names that a later sidecar adds, since `str` would undo narrowing.";
export const KEYWORDS =
  /^(and|as|async|await|break|class|continue|def|del|else|for|from|global|if|import|in|is|not|or|pass|return|with)$/;

export function pythonTypes(definitions) {
  const header = `# ${NOTICE}\n"""The types of the wire. At run time they are plain dicts, lists and strings."""\n
from typing import Any, Literal, TypeAlias, TypedDict\n`;
  const types = namedTypes(definitions).flatMap(([name, schema]) => declare(name, schema));
  return [header, ...types, ...events(definitions.Events)].join("\n\n");
}

/** A base class that gives `request` one overload for each op. */
export function pythonRequests(definitions) {
  const overloads = rows(definitions.Ops).map(({ op, description, params, result }) => {
    const optional = definitions[referencedName(params)]?.required ? "" : " | None = None";
    return `    @overload
    async def request(
        self, op: Literal["${op}"], params: ${typeOf(params, "wire.")}${optional}
    ) -> ${typeOf(result, "wire.")}:
${docstring(description, "        ")}`;
  });
  return `# ${NOTICE}
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, overload

from . import wire


class Requests(ABC):
${overloads.join("\n")}
    async def request(self, op: str, params: Mapping[str, Any] | None = None) -> Any:
        """Sends a request and returns its result. If the caller is cancelled, so is the request."""
        return await self._request(op, params)

    @abstractmethod
    async def _request(self, op: str, params: Mapping[str, Any] | None) -> Any: ...
`;
}

function events(table) {
  const event = (description, op, params) => ({
    description,
    properties: { kind: { const: "event" }, op, params },
    required: ["kind", "op", "params"],
  });
  const known = rows(table).map(({ op, description, params }) => event(description, { const: op }, params));
  const later = event("An event that a later sidecar adds.", { type: "string", not: {} }, true);
  return declare("Event", { description: "Any event. Test its `op` to narrow it.", anyOf: [...known, later] });
}

function declare(name, schema) {
  const all = choices(schema);
  if (all.length === 1 && schema.properties) return [typedDict(name, schema)];
  if (!all.some((choice) => choice.properties)) return [alias(name, all, schema.description)];
  // A TypedDict needs a name, so each choice gets one from its tag.
  const tag = Object.keys(all[0].properties).findLast((member) => all[0].properties[member].const);
  const tagged = (choice, type) => ({ ...choice, properties: { ...choice.properties, [tag]: type } });
  const named = all.map((choice) =>
    isLater(choice)
      ? [`Later${name}`, { ...tagged(choice, { const: "(later)" }), description: LATER }]
      : [`${pascalCase(choice.properties[tag].const)}${name}`, choice],
  );
  const references = named.map(([$ref]) => ({ $ref }));
  const declarations = [...named.map((pair) => typedDict(...pair)), alias(name, references, schema.description)];
  const later = all.find(isLater);
  if (!later) return declarations;
  const open = `\`${name}\` with any \`${tag}\`, for a value that you write. It does not narrow.`;
  return [
    ...declarations,
    typedDict(`_Other${name}`, later),
    alias(`Any${name}`, [{ $ref: name }, { $ref: `_Other${name}` }], open),
  ];
}

function alias(name, anyOf, description) {
  const parts = unionParts({ anyOf }, "");
  const type = parts.join(" | ").length <= 80 ? parts.join(" | ") : `(\n    ${parts.join("\n    | ")}\n)`;
  return `${name}: TypeAlias = ${type}\n${docstring(description, "")}`;
}

/** Python 3.10 has no `NotRequired`, so the required members of a mixed type are a base class. */
function typedDict(name, schema) {
  const all = members(schema);
  const bases = [];
  let text = "";
  const keywords = all.filter((member) => KEYWORDS.test(member.name));
  for (const member of keywords) {
    const base = `_${name}${pascalCase(member.name)}`;
    const total = member.required ? "" : ", total=False";
    text += `${base} = TypedDict("${base}", {"${member.name}": ${typeOf(member.type, "")}}${total})\n\n\n`;
    bases.push(base);
  }
  const plain = all.filter((member) => !keywords.includes(member));
  const required = plain.filter((member) => member.required);
  const optional = plain.filter((member) => !member.required);
  if (optional.length === 0) return text + classOf(name, bases, "", schema.description, required);
  if (required.length > 0) {
    text += `${classOf(`_${name}`, bases.splice(0), "", undefined, required)}\n\n`;
    bases.push(`_${name}`);
  }
  return text + classOf(name, bases, ", total=False", schema.description, optional);
}

function classOf(name, bases, total, description, fields) {
  const lines = fields.map(
    ({ name, type }) => `    ${name}: ${typeOf(type, "")}\n${docstring(type.description, "    ")}`,
  );
  const body = [docstring(description, "    "), lines.join("")].filter(Boolean).join("\n") || "    pass\n";
  return `class ${name}(${bases.join(", ") || "TypedDict"}${total}):\n${body}`;
}

export function typeOf(schema, prefix) {
  return unionParts(schema, prefix).join(" | ");
}

function unionParts(schema, prefix) {
  const all = choices(schema);
  const names = all.filter((choice) => choice.const !== undefined).map((choice) => JSON.stringify(choice.const));
  const others = all.filter((choice) => choice.const === undefined).map((choice) => one(choice, prefix));
  if (names.length === 0) return others;
  const short = names.join(", ");
  return [
    short.length <= 90 ? `Literal[${short}]` : `Literal[\n        ${names.join(",\n        ")},\n    ]`,
    ...others,
  ];
}

function one(schema, prefix) {
  if (schema.$ref) return prefix + referencedName(schema);
  if (schema.type === undefined) return "Any";
  if (schema.type === "array") return `list[${typeOf(schema.items ?? true, prefix)}]`;
  if (schema.type === "object") return `dict[str, ${typeOf(schema.additionalProperties ?? true, prefix)}]`;
  if (!(schema.type in SCALARS)) throw new Error(`no Python type for ${JSON.stringify(schema)}`);
  return SCALARS[schema.type];
}

export function docstring(description, indent) {
  if (!description) return "";
  const text = wrap(description.replace(/[\\"]/g, "\\$&")).join(`\n${indent}`);
  return `${indent}"""${text}"""\n`;
}

function pascalCase(text) {
  return text.replace(/(?:^|[._])(\w)/g, (_, letter) => letter.toUpperCase());
}
