import { AsyncResource } from "node:async_hooks";
import { inspect } from "node:util";
import type { AnyCallback } from "./callbacks.js";
import type { Tool } from "./tools.js";
import type { Callback, Event, Options } from "./types.js";
import type { CallbackKind, HookCall, PermissionRequest, PermissionResult, Start } from "./wire.js";

type Awaitable<Value> = Value | Promise<Value>;

/** Takes Claude Code's hook input, and gives its hook output or nothing. */
// biome-ignore lint/suspicious/noExplicitAny: its members depend on the event and on the CLI's version
// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only watches returns nothing
export type HookFunction = (input: Record<string, any>, signal: AbortSignal) => Awaitable<object | undefined | void>;

export interface Hook {
  run: HookFunction;
  matcher?: string;
  timeout_ms?: number;
}

/** The options of a session that are functions. */
export interface Handlers {
  /** Functions that the model can call. They are approved, unless marked with `ask`. */
  tools?: readonly Tool[];
  /** For each event of Claude Code, such as `PreToolUse`: a function, `{ matcher, run }`, or a list of those. */
  hooks?: Record<string, HookFunction | Hook | readonly (HookFunction | Hook)[]>;
  /** Decides each call that asks. Default: the sidecar's callback, or else a denial. */
  onPermission?: (request: PermissionRequest, signal: AbortSignal) => Awaitable<boolean | PermissionResult>;
  /** Fills the forms of MCP servers. */
  onElicitation?: Callback<"elicitation.request">;
  /** Sees every event of the session, from the first. */
  onEvent?: (event: Event) => void;
}

/** One session's tools, hooks and callbacks. */
export class Dispatch {
  tools: Map<string, Tool>;
  /** Runs a function in the async context of the caller who opened the session. */
  readonly inContext = AsyncResource.bind((run: () => void) => run());
  #hooks: (Hook & { event: string })[];
  readonly #handlers: Handlers;

  constructor(handlers: Handlers) {
    this.tools = byName(handlers.tools ?? []);
    this.#handlers = handlers;
    this.#hooks = Object.entries(handlers.hooks ?? {}).flatMap(([event, given]) =>
      [given].flat().map((each) => {
        const hook = typeof each === "function" ? { run: each } : each;
        if (typeof hook.run !== "function") throw new TypeError("`hooks` must be like { PreToolUse: guard }");
        return { ...hook, event };
      }),
    );
  }

  get onEvent(): Handlers["onEvent"] {
    return this.#handlers.onEvent;
  }

  /** Takes over what was not given again. */
  inherit(earlier: Dispatch): void {
    if (!this.#handlers.tools) this.tools = earlier.tools;
    if (!this.#handlers.hooks) this.#hooks = earlier.#hooks;
    this.#handlers.onEvent ??= earlier.#handlers.onEvent;
    this.#handlers.onPermission ??= earlier.#handlers.onPermission;
    this.#handlers.onElicitation ??= earlier.#handlers.onElicitation;
  }

  /** What tells the sidecar of these. */
  options(): Start {
    const options: Start = {};
    if (this.#handlers.tools) options.tools = [...this.tools.values()].map((tool) => tool.definition);
    if (this.#handlers.hooks) options.hooks = this.#hooks.map(({ run: _, ...hook }) => hook);
    if (this.#handlers.onElicitation) options.elicitation = true;
    return options;
  }

  /** What tells a daemon which requests this host can answer. */
  declaration(fallbacks: Options): Pick<Start, "callbacks" | "tools" | "hooks"> {
    const { tools, hooks } = this.options();
    const callbacks: CallbackKind[] = [];
    if (this.#handlers.onPermission ?? fallbacks.onPermission) callbacks.push("permission");
    if (this.tools.size > 0 || fallbacks.onTool) callbacks.push("tool");
    if (this.#hooks.length > 0 || fallbacks.onHook) callbacks.push("hook");
    if (this.#handlers.onElicitation ?? fallbacks.onElicitation) callbacks.push("elicitation");
    return { callbacks, tools, hooks };
  }

  callback(op: string, params: { tool_name?: string }): AnyCallback | undefined {
    if (op === "tool.call") return this.tools.get(params.tool_name ?? "")?.answer;
    if (op === "hook.call" && this.#hooks.length > 0) return this.#callHook;
    if (op === "permission.request" && this.#handlers.onPermission) return this.#askPermission;
    if (op === "elicitation.request") return this.#handlers.onElicitation;
    return undefined;
  }

  readonly #callHook = async (call: HookCall, signal: AbortSignal) => {
    const hook = this.#hooks[call.hook];
    if (hook?.event !== call.event) {
      throw new Error("to attach, give the hooks that the session was started with, in the same order");
    }
    const output = (await hook.run(call.input, signal)) ?? {};
    if (typeof output !== "object")
      throw new TypeError(`a hook must return an object or nothing, not ${inspect(output)}`);
    return output;
  };

  readonly #askPermission = async (request: PermissionRequest, signal: AbortSignal) => {
    const answer = await this.#handlers.onPermission?.(request, signal);
    if (typeof answer === "boolean") return { behavior: answer ? "allow" : "deny" };
    if (answer?.behavior === "allow" || answer?.behavior === "deny") return answer;
    throw new TypeError(`onPermission must return true, false or { behavior }, not ${inspect(answer)}`);
  };
}

export function byName(tools: readonly Tool[]): Map<string, Tool> {
  const named = new Map<string, Tool>();
  for (const tool of tools) {
    if (!tool.definition) throw new TypeError("make each of `tools` with tool({ name, description, input, run })");
    if (named.has(tool.definition.name)) throw new TypeError(`two tools are named ${tool.definition.name}`);
    named.set(tool.definition.name, tool);
  }
  return named;
}
