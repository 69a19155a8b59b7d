import { setImmediate } from "node:timers/promises";
import { inspect } from "node:util";
import type { RequestFrame, ResponseFrame } from "./connection.js";

export type AnyCallback = (params: never, signal: AbortSignal) => unknown;

/** Runs the host's callbacks, and answers the sidecar's requests with what they give. */
export class Callbacks {
  readonly #running = new Map<number, { controller: AbortController; sessionId: string | undefined }>();
  readonly #respond: (response: ResponseFrame) => void;
  readonly #onError: ((error: unknown) => void) | undefined;

  constructor(respond: (response: ResponseFrame) => void, onError: ((error: unknown) => void) | undefined) {
    this.#respond = respond;
    this.#onError = onError;
  }

  async answer({ id, op, params }: RequestFrame, callback: AnyCallback | undefined): Promise<void> {
    const controller = new AbortController();
    this.#running.set(id, { controller, sessionId: params.session_id });
    const respond = (outcome: object) => {
      if (!controller.signal.aborted) this.#respond({ kind: "response", id, ...outcome });
    };
    try {
      // The readers of turns first see the events that came before this request.
      await setImmediate();
      if (controller.signal.aborted) return;
      if (callback) respond({ result: (await callback(params as never, controller.signal)) ?? {} });
      else respond({ error: { code: "unknownOperation", message: `the host has no callback for ${op}` } });
    } catch (error) {
      // Throwing is how a callback usually obeys its signal.
      if (controller.signal.aborted && error instanceof Error && error.name === "AbortError") return;
      respond({ error: { code: "internal", message: error instanceof Error ? String(error) : inspect(error) } });
      const subject = params.tool_name ?? params.event ?? params.server;
      if (this.#onError) this.#onError(error);
      else console.error(`claude-sidecar: the callback for ${op} (${subject}) threw`, error);
    } finally {
      this.#running.delete(id);
    }
  }

  cancel(id: number): void {
    this.#running.get(id)?.controller.abort();
  }

  /** Those of one session, or of all. */
  cancelAll(ofSession?: string): void {
    for (const { controller, sessionId } of this.#running.values()) {
      if (ofSession === undefined || ofSession === sessionId) controller.abort();
    }
  }
}
