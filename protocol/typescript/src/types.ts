import type { Events, Ops, Requests } from "./wire.js";

export type Op = keyof Ops;
export type Params<O extends Op> = Ops[O]["params"];
export type Result<O extends Op> = Ops[O]["result"];

type Numbered = {
  /** A daemon numbers each session's events. `attach` takes it as `after_seq`. */
  seq?: number;
};

/**
 * Any event. Test its `op` to narrow it. `"(later)"` is never sent: it stands for the ops that a later sidecar
 * adds, since `string` in its place would undo the narrowing.
 */
export type Event =
  | { [O in keyof Events]: { kind: "event"; op: O; params: Events[O]["params"] & Numbered } }[keyof Events]
  | { kind: "event"; op: "(later)"; params: Record<string, unknown> };

/**
 * Answers one request of the sidecar. What it throws becomes an error response. `signal` aborts when the request is
 * withdrawn or the sidecar ends, and the answer is then dropped.
 */
export type Callback<O extends keyof Requests> = (
  params: Requests[O]["params"],
  signal: AbortSignal,
) => Requests[O]["result"] | Promise<Requests[O]["result"]>;

export interface Abortable {
  signal?: AbortSignal;
}

/** The options of `Sidecar.spawn`. Its four callbacks answer, in the protocol's own terms, what no session's does. */
export interface Options {
  /** Use the scripted model, with the script at this path if it is one. It needs no account. */
  offline?: boolean | string;
  /** Keep the sessions in the background sidecar of this name, and make a lost link again. */
  daemon?: string;
  /** The program and its first arguments. Default: the packaged binary, else `claude-sidecar` on PATH. */
  command?: readonly string[];
  /** The sidecar's flags, which follow the command. */
  args?: readonly string[];
  cwd?: string;
  /** The command's whole environment. Default: this process's. */
  env?: Record<string, string | undefined>;
  /** Without it, every call that asks is denied. */
  onPermission?: Callback<"permission.request">;
  onTool?: Callback<"tool.call">;
  onHook?: Callback<"hook.call">;
  onElicitation?: Callback<"elicitation.request">;
  /** Sees every event, in order. What it throws goes to `onError`, or else is an uncaught exception. */
  onEvent?: (event: Event) => void;
  /** Sees the sidecar's log as it comes. */
  onStderr?: (text: string) => void;
  /** Sees what any tool, hook or callback throws. Default: it is written to stderr, with its stack. */
  onError?: (error: unknown) => void;
}
