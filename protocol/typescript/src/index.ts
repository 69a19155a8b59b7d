export { ExitError, RequestError } from "./errors.js";
export { Sidecar } from "./sidecar.js";
export type { Callback, Event, Op, Options, Params, Result } from "./types.js";
export type * as wire from "./wire.js";
