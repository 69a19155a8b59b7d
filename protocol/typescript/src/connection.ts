import { type ExitError, RequestError } from "./errors.js";
import { type Command, Link } from "./link.js";
import type { Event } from "./types.js";
import type { Greeting, Refusal } from "./wire.js";

const HELLO = { protocol: 1, client: "claude-sidecar for TypeScript" };

/** The members that the client itself reads, of any op's params or result. */
export interface Members {
  session_id?: string;
  turn_id?: string;
  tool_id?: string;
  tool_name?: string;
  [member: string]: unknown;
}

export type RequestFrame = { kind: "request"; id: number; op: string; params: Members };
export type ResponseFrame = { kind: "response"; id: number; result?: unknown; error?: Refusal };

/** Each is called before any later frame is read. */
export interface Settle {
  resolve(result: never): void;
  reject(error: Error): void;
}

export const IGNORE: Settle = { resolve() {}, reject() {} };

export interface Caller {
  /** Sends a request, and gives a function that cancels it. */
  call(op: string, params: object | undefined, settle: Settle): () => void;
}

export interface Listener {
  onFrame(frame: Event | RequestFrame): void;
  onEnd(exit: ExitError): void;
}

/** Requests and their responses, over one link. */
export class Connection implements Caller {
  readonly ended: Promise<ExitError>;
  readonly #link: Link;
  readonly #calls = new Map<number, Settle>();
  #lastId = 0;
  #exit: ExitError | undefined;

  constructor(command: Command, listener: Listener) {
    this.#link = new Link(command, (read) => {
      const frame = read as Event | RequestFrame | ResponseFrame;
      if (frame.kind === "response") this.#settle(frame);
      else listener.onFrame(frame);
    });
    this.ended = this.#link.ended.then((exit) => {
      this.#exit = exit;
      listener.onEnd(exit);
      for (const call of this.#calls.values()) call.reject(exit);
      this.#calls.clear();
      return exit;
    });
  }

  async open(params?: object): Promise<Greeting> {
    try {
      return await ask<Greeting>(this, "hello", { ...HELLO, ...params });
    } catch (error) {
      this.close();
      await this.ended;
      throw error;
    }
  }

  call(op: string, params: object | undefined, settle: Settle): () => void {
    const id = ++this.#lastId;
    this.send(id, op, params, settle);
    return () => void this.call("request.cancel", { id }, IGNORE);
  }

  send(id: number, op: string, params: object | undefined, settle: Settle): void {
    if (this.#exit) {
      settle.reject(this.#exit);
    } else {
      this.#link.send({ kind: "request", id, op, params });
      this.#calls.set(id, settle);
    }
  }

  respond(response: ResponseFrame): void {
    this.#link.send(response);
  }

  keepAlive(keep: boolean): void {
    this.#link.keepAlive(keep);
  }

  close(): void {
    this.#link.close();
  }

  terminate(): void {
    this.#link.terminate();
  }

  #settle({ id, result, error }: ResponseFrame): void {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    if (error) call?.reject(new RequestError(error));
    else call?.resolve(result as never);
  }
}

/** Sends a request, and gives what `onResult` makes of its result. That runs before any later frame is read. */
export async function ask<Value>(
  caller: Caller,
  op: string,
  params: object | undefined,
  signal?: AbortSignal,
  onResult = (result: never): Value => result,
): Promise<Value> {
  signal?.throwIfAborted();
  let cancel = () => {};
  try {
    return await new Promise<Value>((resolve, reject) => {
      cancel = caller.call(op, params, { resolve: (result) => resolve(onResult(result)), reject });
      signal?.addEventListener("abort", cancel);
    });
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
}
