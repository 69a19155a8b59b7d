import { Callbacks } from "./callbacks.js";
import { type ExitError, RequestError } from "./errors.js";
import { Link } from "./link.js";
import { Turn } from "./turn.js";
import type { Event, Op, Options, Params, Result } from "./types.js";
import type { Greeting, Refusal } from "./wire.js";

const PROTOCOL = 1;

type Frame =
  | Event
  | { kind: "request"; id: number; op: string; params: unknown }
  | { kind: "response"; id: number; result?: unknown; error?: Refusal };

interface Call {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

type RequestArguments<O extends Op> =
  Partial<Params<O>> extends Params<O>
    ? [params?: Params<O>, options?: { signal?: AbortSignal }]
    : [params: Params<O>, options?: { signal?: AbortSignal }];

/** One sidecar process, which holds any number of sessions. */
export class Sidecar {
  readonly #link: Link;
  readonly #callbacks: Callbacks;
  readonly #onEvent: Options["onEvent"];
  readonly #calls = new Map<number, Call>();
  readonly #turns = new Map<string, Turn>();
  readonly #sessionIds = new Map<string, string>();
  #lastId = 0;
  #exit: ExitError | undefined;
  #hello!: Greeting;

  /** Starts a sidecar and greets it. */
  static async spawn(options: Options = {}): Promise<Sidecar> {
    const sidecar = new Sidecar(options);
    try {
      sidecar.#hello = await sidecar.request("hello", { protocol: PROTOCOL, client: "claude-sidecar for TypeScript" });
    } catch (error) {
      await sidecar.close();
      throw error;
    }
    return sidecar;
  }

  private constructor(options: Options) {
    this.#onEvent = options.onEvent;
    this.#link = new Link(options, (frame) => this.#receive(frame as Frame));
    this.#callbacks = new Callbacks(options, (frame) => this.#link.send(frame));
    void this.#link.ended.then((exit) => this.#end(exit));
  }

  /** The result of the greeting. */
  get hello(): Greeting {
    return this.#hello;
  }

  /** Sends a request. Aborting `signal` sends `request.cancel`, and the request then ends as the sidecar decides. */
  async request<O extends Op>(op: O, ...[params, options]: RequestArguments<O>): Promise<Result<O>> {
    const signal = options?.signal;
    signal?.throwIfAborted();
    let id: number;
    const cancel = () => this.#call("request.cancel", { id }, { resolve() {}, reject() {} });
    signal?.addEventListener("abort", cancel);
    try {
      return await new Promise<Result<O>>((resolve, reject) => {
        id = this.#call(op, params, { resolve, reject });
      });
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  /**
   * Submits a prompt at once, and gives the events with its `turn_id`. The last is `turn.completed`, whatever its
   * status. Leaving the loop early does not interrupt the turn.
   */
  turn(params: Params<"input.submit">): AsyncIterableIterator<Event> {
    const turn = new Turn();
    // Called as the response is read, so before any event of the turn.
    const resolve = ({ turn_id }: Result<"input.submit">) =>
      this.#turns.set(turnKey(this.#sessionIds.get(digits(params.session_id ?? "")), turn_id), turn);
    this.#call("input.submit", params, { resolve, reject: (error) => turn.fail(error) });
    return turn.events();
  }

  /** Resolves when the sidecar has ended, for any reason, with its exit code or `null` for a signal. */
  async wait(): Promise<number | null> {
    return (await this.#link.ended).exitCode;
  }

  /** Ends the sidecar and its sessions, and waits for that. Open turns end as `interrupted`. */
  async close(): Promise<void> {
    this.#link.close();
    await this.#link.ended;
  }

  #call(op: string, params: unknown, call: Call): number {
    const id = ++this.#lastId;
    if (this.#exit) {
      call.reject(this.#exit);
    } else {
      this.#link.send({ kind: "request", id, op, params });
      this.#calls.set(id, call);
    }
    return id;
  }

  #receive(frame: Frame): void {
    if (frame.kind === "response") {
      const call = this.#calls.get(frame.id);
      this.#calls.delete(frame.id);
      if (frame.error) call?.reject(new RequestError(frame.error));
      else call?.resolve(frame.result);
    } else if (frame.kind === "request") {
      void this.#callbacks.answer(frame.id, frame.op, frame.params);
    } else if (frame.kind === "event") {
      this.#deliver(frame);
    }
  }

  #deliver(event: Event): void {
    if (event.op === "request.cancelled") this.#callbacks.cancel(event.params.id);
    if (event.op === "session.ready" || event.op === "session.updated") {
      const { session_id, transcript_id } = event.params;
      for (const id of [session_id, transcript_id]) this.#sessionIds.set(digits(id), session_id);
    }
    const { session_id, turn_id } = (event.params ?? {}) as { session_id?: string; turn_id?: string };
    const key = [turnKey(session_id, turn_id), turnKey(undefined, turn_id)].find((key) => this.#turns.has(key));
    if (key !== undefined) {
      this.#turns.get(key)?.push(event);
      if (event.op === "turn.completed") this.#turns.delete(key);
    }
    try {
      this.#onEvent?.(event);
    } catch (error) {
      // Thrown from here, it would lose the other frames of this read.
      queueMicrotask(() => {
        throw error;
      });
    }
  }

  #end(exit: ExitError): void {
    this.#exit = exit;
    this.#callbacks.cancelAll();
    for (const call of this.#calls.values()) call.reject(exit);
    for (const turn of this.#turns.values()) turn.fail(exit);
    this.#calls.clear();
    this.#turns.clear();
  }
}

/** A host that picks its own turn ids may use one in several sessions. */
function turnKey(sessionId: string | null | undefined, turnId: string | undefined): string {
  return `${sessionId ?? ""}/${turnId}`;
}

/** The sidecar takes a UUID in either case, with or without dashes, in braces or as a URN. */
function digits(uuid: string): string {
  return uuid.toLowerCase().replace(/urn:uuid:|[-{}]/g, "");
}
