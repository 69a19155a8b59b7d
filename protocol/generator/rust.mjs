// The parts of the Rust client that follow from the tables: its events, its methods and their setters.
// The types themselves are those of the protocol crate, which have the names of the schema's definitions.
import { sessionMethods, sidecarMethods, storedOps } from "./methods.mjs";
import { choices, members, NOTICE, referencedName, rows, wrap } from "./schema.mjs";

/** The modules of the protocol crate that hold no type of a frame, or whose tables the client has its own form of. */
const NO_TYPES = ["ops", "params", "schema"];
const OPENING_OPS = ["session.start", "session.resume", "session.attach", "session.open"];
/** Options that the client sets itself, from functions. */
const FROM_FUNCTIONS = ["tools", "hooks", "elicitation", "callbacks"];
const PATHS = /^(cwd|path|.*_(dir|dirs|path))$/;
const KEYWORDS = /^(as|async|final|fn|for|if|in|loop|match|mod|move|override|ref|static|type|use|where|yield)$/;

/** `library` is the text of the protocol crate's lib.rs. */
export function rustClient(definitions, library) {
  const modules = [...library.matchAll(/^pub mod (\w+);/gm)].map(([, name]) => name);
  const ops = rows(definitions.Ops).filter(({ op }) => op !== "hello");
  const membersOf = (type) => members({ properties: {}, ...definitions[referencedName(type)] });
  const paramsOf = (names) => ops.filter(({ op }) => names.includes(op)).flatMap(({ params }) => membersOf(params));
  const opsWithSetters = ops.filter(({ op }) => ![...OPENING_OPS, "input.submit"].includes(op));
  const optional = (params) => membersOf(params).filter(({ required }) => !required);
  return `// ${NOTICE}

use serde_json::value::RawValue;

use crate::link::read;
use crate::{Call, Decision, Options, Prompt, Result, Session, Sidecar};

/// They need to be told where a closed session is stored.
pub const STORED_OPS: &[&str] = &[${storedOps(definitions).join(", ")}];

/// The types of the protocol, as the sidecar itself uses them.
#[allow(ambiguous_glob_reexports)]
pub mod wire {
${modules
  .filter((name) => !NO_TYPES.includes(name))
  .map((name) => `    pub use claude_sidecar_protocol::${name}::*;\n`)
  .join("")}}

${events(rows(definitions.Events))}
/// A type for each op, which gives a [\`Call\`] its setters and its result.
pub mod op {
    use super::wire;
${ops.map(marker).join("")}}
${[
  block("impl<Output> Session<Output>", sessionMethods(definitions).map(method)),
  block("impl Sidecar", sidecarMethods(definitions).map(method)),
  setters("impl<Output> Options<Output>", paramsOf(OPENING_OPS), FROM_FUNCTIONS),
  setters("impl Prompt", paramsOf(["input.submit"]), ["session_id", "text", "content"]),
  setters("impl Decision", members(definitions.PermissionResult), ["behavior"]),
  ...opsWithSetters.map(({ op, params }) => setters(`impl Call<op::${pascal(op)}>`, optional(params), ["session_id"])),
].join("")}`;
}

function events(table) {
  const each = (line) => table.map((row) => line(row, pascal(row.op))).join("");
  return `/// Something that the sidecar tells.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant)]
pub enum Event {
${each(({ description, params }, name) => `${comment(description)}    ${name}(${named(params)}),\n`)}\
    /// An event that a later sidecar added, or one that does not fit its type.
    Unknown { op: String, params: Box<RawValue> },
}

impl Event {
    /// Its name on the wire, such as \`message.delta\`.
    pub fn op(&self) -> &str {
        match self {
${each(({ op }, name) => `            Self::${name}(_) => "${op}",\n`)}\
            Self::Unknown { op, .. } => op,
        }
    }

    pub(crate) fn read(op: &str, params: &RawValue) -> Result<Self> {
        match op {
${each(({ op }, name) => `            "${op}" => read(op, params).map(Self::${name}),\n`)}\
            _ => Ok(Self::unknown(op, params)),
        }
    }
}
`;
}

function marker({ op, result }) {
  return `
    /// \`${op}\`
    pub enum ${pascal(op)} {}
    impl crate::Op for ${pascal(op)} {
        const NAME: &'static str = "${op}";
        type Result = ${named(result)};
    }
`;
}

function method({ op, name, description, positional }) {
  const given = positional.map((param) => ({ ...param, ...argument(param) }));
  const signature = ["&self", ...given.map(({ name, declared }) => `${identifier(name)}: ${declared}`)].join(", ");
  return `${comment(description)}    pub fn ${identifier(name)}(${signature}) -> Call<op::${pascal(op)}> {
        self.call()${given.map(({ name, value }) => `.with("${name}", ${value})`).join("")}
    }
`;
}

function setters(header, params, leftOut) {
  const isFirst = (param, index) => params.findIndex(({ name }) => name === param.name) === index;
  const setter = (param) => {
    const { declared, value } = argument(param);
    const name = identifier(param.name);
    return `${comment(param.type.description)}    pub fn ${name}(self, ${name}: ${declared}) -> Self {
        self.with("${param.name}", ${value})
    }
`;
  };
  const kept = params.filter(isFirst).filter(({ name }) => !leftOut.includes(name));
  return block(header, kept.map(setter));
}

function block(header, functions) {
  // The names are the protocol's, whatever Rust's conventions read into them.
  const allowed = "#[allow(clippy::wrong_self_convention, clippy::should_implement_trait)]";
  return functions.length ? `\n${allowed}\n${header} {\n${functions.join("\n")}}\n` : "";
}

/** How a param is declared, and the expression that makes it fit for serde. */
function argument({ name, type }) {
  const variable = identifier(name);
  const only = onlyChoice(type);
  const { declared, convert } = scalar(name, only.type === "array" ? onlyChoice(only.items ?? {}) : only);
  if (only.type !== "array") return { declared, value: convert ? `${convert}(${variable})` : variable };
  const converted = convert ? `.map(${convert})` : "";
  return {
    declared: `impl IntoIterator<Item = ${declared}>`,
    value: `${variable}.into_iter()${converted}.collect::<Vec<_>>()`,
  };
}

function scalar(name, schema) {
  if (schema.format === "uuid" || name === "session_id") return { declared: "uuid::Uuid" };
  if (schema.type === "string") {
    const owned = PATHS.test(name) ? "std::path::PathBuf" : "String";
    return { declared: `impl Into<${owned}>`, convert: `Into::<${owned}>::into` };
  }
  const plain = { boolean: "bool", integer: schema.minimum >= 0 ? "u64" : "i64", number: "f64" }[schema.type];
  return { declared: plain ?? (schema.$ref ? named(schema) : "impl serde::Serialize") };
}

/** The one type that a param takes besides null, or else a schema that takes anything. */
function onlyChoice(schema) {
  const present = choices(schema).filter((choice) => choice.type !== "null");
  return present.length === 1 ? present[0] : {};
}

function named(schema) {
  return schema.$ref ? `wire::${referencedName(schema)}` : "serde_json::Value";
}

function comment(description = "") {
  const paragraphs = description.split("\n\n").map((text) => wrap(text).map((line) => `    /// ${line}\n`));
  return paragraphs.map((lines) => lines.join("")).join("    ///\n");
}

function pascal(op) {
  return op.replace(/(?:^|[._])(\w)/g, (_, letter) => letter.toUpperCase());
}

function identifier(name) {
  const snake = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return KEYWORDS.test(snake) ? `r#${snake}` : snake;
}
