import { sessionMethods, sidecarMethods, storedOps } from "./methods.mjs";
import { NOTICE } from "./schema.mjs";
import { comment } from "./typescript.mjs";

/** The base classes that give `Session` and `Sidecar` a method for each op. */
export function typescriptMethods(definitions) {
  return `// ${NOTICE}
import type { Abortable, Op, Params, Result } from "./types.js";

/** They need to be told where a closed session is stored. */
export const STORED_OPS = [${storedOps(definitions).join(", ")}];

abstract class Methods {
  /** Sends an op, with the \`signal\` taken out of its params. */
  protected abstract call<O extends Op>(op: O, params: object): Promise<Result<O>>;
}

export abstract class SessionMethods extends Methods {
${sessionMethods(definitions).map(method).join("\n")}}

export abstract class SidecarMethods extends Methods {
${sidecarMethods(definitions).map(method).join("\n")}}
`;
}

function method({ op, name, description, positional, named, result }) {
  const declare = ({ name, required }) =>
    required ? `${name}: NonNullable<Params<"${op}">["${name}"]>` : `${name}?: Params<"${op}">["${name}"]`;
  const picked = named.length ? `Pick<Params<"${op}">, ${named.map(({ name }) => `"${name}"`).join(" | ")}> & ` : "";
  const signature = [...positional.map(declare), `options?: ${picked}Abortable`];
  const params = ["...options", ...positional.map(({ name }) => name)].join(", ");
  const camelCase = name.replace(/_(\w)/g, (_, letter) => letter.toUpperCase());
  return `${comment({ description }, "  ")}  async ${camelCase}(
${signature.map((line) => `    ${line},\n`).join("")}  ): Promise<${result ? `Result<"${op}">` : "void"}> {
    ${result ? "return" : "await"} this.call("${op}", { ${params} });
  }
`;
}
