import { resultOf, type TurnResult } from "./outcome.js";
import type { Schema } from "./schema.js";
import { EventStream } from "./streams.js";
import type { Abortable, Event } from "./types.js";
import type { TurnCompleted } from "./wire.js";

export interface Limits extends Abortable {
  /** Interrupt the work after this long. */
  timeout_ms?: number;
}

/** The session's side of a turn: it takes the events, and learns the end. */
export class OpenTurn {
  readonly stream = new EventStream();
  /** It never rejects, so a turn that nobody awaits causes no unhandled rejection. */
  readonly ended: Promise<TurnCompleted | Error>;
  done = false;
  abort: { reason: unknown } | undefined;
  #resolve!: (end: TurnCompleted | Error) => void;

  constructor(
    readonly id: string,
    readonly sendInterrupt: () => void,
  ) {
    this.ended = new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  push(event: Event): void {
    this.stream.push(event);
    if (event.op === "turn.completed") this.finish(event.params);
  }

  finish(end: TurnCompleted | Error): void {
    this.done = true;
    this.stream.end(end instanceof Error ? end : undefined);
    this.#resolve(end);
  }

  async completion(): Promise<TurnCompleted> {
    const end = await this.ended;
    if (end instanceof Error) throw end;
    return end;
  }
}

/**
 * One prompt and all that it causes. Await it for the result, after reading its text or events if you like. Leaving a
 * loop early does not interrupt it.
 */
export class Turn<Output = unknown> implements Promise<TurnResult<Output | undefined>>, AsyncIterable<Event> {
  readonly [Symbol.toStringTag] = "Turn";
  readonly #open: OpenTurn;
  readonly #schema: Schema<Output> | undefined;
  #isRead = false;
  #result: Promise<TurnResult<Output | undefined>> | undefined;

  constructor(open: OpenTurn, schema: Schema<Output> | undefined) {
    this.#open = open;
    this.#schema = schema;
  }

  get id(): string {
    return this.#open.id;
  }

  get done(): boolean {
    return this.#open.done;
  }

  /** Ends this turn and no other. Await the turn to learn how far it got. */
  interrupt(): void {
    if (!this.done) this.#open.sendInterrupt();
  }

  /** Every event of the turn, up to `turn.completed`, whatever its status. */
  [Symbol.asyncIterator](): AsyncGenerator<Event, void, undefined> {
    if (this.#isRead) throw new Error("a turn's events can be read only once; use the session's `events()` as well");
    this.#isRead = true;
    return this.#open.stream.read();
  }

  /**
   * The answer in pieces, as it is written, with a blank line between its blocks and nothing of subagents. Throws
   * `TurnError` if the turn failed.
   */
  async *text(): AsyncGenerator<string, void, undefined> {
    const begun = new Set<string>();
    for await (const { op, params } of this) {
      if ((op !== "message.delta" && op !== "message.completed") || "parent_tool_id" in params) continue;
      const isNew = !begun.has(params.message_id);
      if (params.text === "" || (op === "message.completed" && !isNew)) continue;
      if (isNew && begun.size > 0) yield "\n\n";
      begun.add(params.message_id);
      yield params.text;
    }
    await this;
  }

  /** Gives the result, or throws `TurnError` if the turn failed. */
  // biome-ignore lint/suspicious/noThenProperty: a turn is meant to be awaited
  then<Value = TurnResult<Output | undefined>, Otherwise = never>(
    onResult?: ((result: TurnResult<Output | undefined>) => Value | PromiseLike<Value>) | null,
    onError?: ((error: unknown) => Otherwise | PromiseLike<Otherwise>) | null,
  ): Promise<Value | Otherwise> {
    this.#result ??= this.#open.completion().then((end) => {
      const abort = end.status === "interrupted" ? this.#open.abort : undefined;
      return resultOf(end, { schema: this.#schema, abort });
    });
    return this.#result.then(onResult, onError);
  }

  catch<Otherwise = never>(onError?: ((error: unknown) => Otherwise | PromiseLike<Otherwise>) | null) {
    return this.then(undefined, onError);
  }

  finally(onEnd?: (() => void) | null) {
    return this.then().finally(onEnd);
  }
}

/** Calls `stop` if the signal aborts or the time is up, unless the function that this gives was called first. */
export function watchLimits({ signal, timeout_ms }: Limits, stop: (reason: unknown) => void): () => void {
  const abort = () => stop(signal?.reason);
  const expire = () => stop(new DOMException(`${timeout_ms} ms have passed`, "TimeoutError"));
  // Node fires a timer at once if its delay is over 24 days.
  const timer = timeout_ms === undefined ? undefined : setTimeout(expire, Math.min(timeout_ms, 2 ** 31 - 1));
  signal?.addEventListener("abort", abort);
  return () => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  };
}
