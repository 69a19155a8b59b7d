import { sessionMethods, sidecarMethods, storedOps } from "./methods.mjs";
import { docstring, KEYWORDS, typeOf } from "./python.mjs";
import { members, NOTICE } from "./schema.mjs";

/** Members that take more than their wire type, such as a `pathlib.Path`. */
const WIDER = {
  cwd: "StrPath",
  path: "StrPath",
  config_dir: "StrPath",
  add_dirs: "Sequence[StrPath]",
  plugin_dirs: "Sequence[StrPath]",
  env: "Mapping[str, str | None]",
};

/** The base classes that give `Session` and `Sidecar` a method for each op, and the options that pass through. */
export function pythonMethods(definitions) {
  const start = members(definitions.Start);
  const options = start.filter(({ name }) => !["session_id", "tools", "hooks", "callbacks"].includes(name));
  const resumeOnly = members(definitions.Resume).filter(({ name }) => !(name in definitions.Start.properties));
  return `# ${NOTICE}
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, cast

from . import wire
from ._link import StrPath

STORED_OPS = (${storedOps(definitions).join(", ")})
"""They need to be told where a closed session is stored."""


class WireOptions(TypedDict, total=False):
${options.map(field).join("")}

class WireResumeOptions(TypedDict, total=False):
${resumeOnly.map(field).join("")}

class _Methods(ABC):
    @abstractmethod
    async def _request(self, op: str, params: Mapping[str, Any] | None) -> Any: ...


class SessionMethods(_Methods):
${sessionMethods(definitions).map(method).join("\n")}

class SidecarMethods(_Methods):
${sidecarMethods(definitions).map(method).join("\n")}`;
}

function annotation({ name, type, required }) {
  const written = (WIDER[name] ?? typeOf(type, "wire.")).replace(/ \| None$/, "");
  return required ? written : `${written} | None`;
}

function field(member) {
  return `    ${member.name}: ${annotation(member)}\n${docstring(member.type.description, "    ")}`;
}

function method({ op, name, description, positional, named, result }) {
  const variable = (word) => (KEYWORDS.test(word) ? `${word}_` : word);
  const declare = (param) => `${variable(param.name)}: ${annotation(param)}${param.required ? "" : " = None"}`;
  const signature = ["self", ...positional.map(declare), ...(named.length ? ["*"] : []), ...named.map(declare)];
  const params = [...positional, ...named].map((param) => `            "${param.name}": ${variable(param.name)},\n`);
  const call = `await self._request("${op}", {${params.length ? `\n${params.join("")}        ` : ""}})`;
  const returned = result ? typeOf(result, "wire.") : "None";
  return `    async def ${variable(name)}(
${signature.map((line) => `        ${line},\n`).join("")}    ) -> ${returned}:
${docstring(description, "        ")}        ${result ? `return cast("${returned}", ${call})` : call}
`;
}
