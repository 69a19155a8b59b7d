import { setImmediate } from "node:timers/promises";
import type { Options } from "./types.js";

type AnyCallback = (params: never, signal: AbortSignal) => unknown;

/** Answers the sidecar's requests. */
export class Callbacks {
  readonly #byOp: Map<string, AnyCallback | undefined>;
  readonly #running = new Map<number, AbortController>();
  readonly #send: (frame: object) => void;

  constructor(options: Options, send: (frame: object) => void) {
    this.#send = send;
    this.#byOp = new Map<string, AnyCallback | undefined>([
      ["permission.request", options.onPermission ?? (() => ({ behavior: "deny" }))],
      ["tool.call", options.onTool],
      ["hook.call", options.onHook],
      ["elicitation.request", options.onElicitation],
    ]);
  }

  async answer(id: number, op: string, params: unknown): Promise<void> {
    const controller = new AbortController();
    this.#running.set(id, controller);
    const respond = (outcome: object) => {
      if (!controller.signal.aborted) this.#send({ kind: "response", id, ...outcome });
    };
    const callback = this.#byOp.get(op);
    try {
      // The readers of turns first see the events that came before this request.
      await setImmediate();
      if (controller.signal.aborted) return;
      if (callback) respond({ result: (await callback(params as never, controller.signal)) ?? {} });
      else respond({ error: { code: "unknownOperation", message: `the host has no callback for ${op}` } });
    } catch (error) {
      respond({ error: { code: "internal", message: error instanceof Error ? error.message : String(error) } });
    } finally {
      this.#running.delete(id);
    }
  }

  cancel(id: number): void {
    this.#running.get(id)?.abort();
  }

  cancelAll(): void {
    for (const controller of this.#running.values()) controller.abort();
  }
}
