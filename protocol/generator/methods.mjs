// Which method each op becomes, in any language. A new op needs nothing here, unless its name reads badly.
import { members, referencedName, rows } from "./schema.mjs";

/** The clients do more for these than send them. */
const HANDWRITTEN = [
  "hello",
  "request.cancel",
  "session.open",
  "session.start",
  "session.resume",
  "session.attach",
  "session.detach",
  "session.close",
  "session.history",
  "session.list",
  "input.submit",
  "tools.set",
];

/** The params that say where a session is stored. A session's own methods take them from how it was opened. */
const PLACE = ["profile", "config_dir"];

const NAMES = {
  "turn.interrupt": "interrupt",
  "permission.set": "set_permission_mode",
  "side.ask": "ask_aside",
  "sidecar.read": "read",
  "mcp.list": "list_mcp_servers",
  "profile.list": "list_profiles",
  "peer.list": "list_peers",
  "peer.send": "send_to_peer",
};

/** The methods of a session: the ops that take a `session_id`, without it. */
export function sessionMethods(definitions) {
  return ops(definitions)
    .filter((op) => has(op, "session_id"))
    .map((op) => {
      const params = op.params.filter(({ name }) => !["session_id", ...PLACE].includes(name));
      return method({ ...op, params }, op.noun === "session" ? op.verb : `${op.verb}_${op.noun}`);
    });
}

/** The methods of a sidecar: the ops that need no session, and those on a stored one, which take a `profile`. */
export function sidecarMethods(definitions) {
  return ops(definitions)
    .filter((op) => !has(op, "session_id") || has(op, "profile"))
    .map((op) => {
      const id = op.params.filter(({ name }) => name === "session_id").map((param) => ({ ...param, required: true }));
      const params = [...id, ...op.params.filter(({ name }) => name !== "session_id")];
      return method({ ...op, params }, `${op.verb}_${op.noun}`);
    });
}

/** The ops that need to be told where a closed session is stored. */
export function storedOps(definitions) {
  const takesPlace = ({ params }) => definitions[referencedName(params)]?.properties?.profile;
  const opens = /^session\.(open|start|resume)$/;
  return rows(definitions.Ops).flatMap((row) => (takesPlace(row) && !opens.test(row.op) ? [`"${row.op}"`] : []));
}

function ops(definitions) {
  const membersOf = (type) => members({ properties: {}, ...definitions[referencedName(type)] });
  return rows(definitions.Ops)
    .filter(({ op }) => !HANDWRITTEN.includes(op))
    .map((row) => {
      const [noun, ...verb] = row.op.split(".");
      const result = referencedName(row.result) === "Done" ? undefined : row.result;
      return { ...row, noun, verb: verb.join("_"), params: membersOf(row.params), result };
    });
}

function has(op, param) {
  return op.params.some(({ name }) => name === param);
}

/** The required params are positional, and so is one that the op is named after, as in `set_model("opus")`. */
function method({ op, description, noun, verb, params, result }, name) {
  const required = params.filter((param) => param.required);
  const subject = params.filter((param) => !param.required && [noun, verb].includes(param.name));
  const positional = [...required, ...subject];
  const named = params.filter((param) => !positional.includes(param));
  return { op, name: NAMES[op] ?? name, description, positional, named, result };
}
