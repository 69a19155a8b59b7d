import { randomUUID } from "node:crypto";
import type { Activity } from "./activity.js";
import { ask, IGNORE, type Members } from "./connection.js";
import { ExitError, RequestError } from "./errors.js";
import { byName } from "./handlers.js";
import { SessionMethods, STORED_OPS } from "./methods.js";
import { resultOf, type TurnResult } from "./outcome.js";
import { type HistoryOptions, history } from "./pages.js";
import type { Schema } from "./schema.js";
import { canonical, EventStream } from "./streams.js";
import type { Timeline, TimelineOptions, Timelines } from "./timeline.js";
import type { Tool } from "./tools.js";
import type { Tracker } from "./tracker.js";
import { type Limits, type OpenTurn, Turn, watchLimits } from "./turn.js";
import type { Abortable, Event, Op, Result } from "./types.js";
import type { HistoryMessage, InputBlock, OpenedHow, State, Submit } from "./wire.js";

export type Prompt = string | readonly InputBlock[];
export type SendOptions = Omit<Submit, "session_id" | "text" | "content"> & Limits;

/** One conversation. Get one from a sidecar's `open`, `start`, `resume` or `attach`. */
export class Session<Output = unknown> extends SessionMethods implements AsyncDisposable {
  readonly id: string;
  /** Whether the call that gave this `started` the session, `resumed` it or `attached` to it. */
  readonly how: OpenedHow;
  readonly #tracker: Tracker;
  readonly #activity: Activity;
  readonly #timelines: Timelines;
  readonly #schema: Schema<Output> | undefined;
  readonly #turns = new WeakMap<OpenTurn, Turn<Output>>();

  constructor(
    tracker: Tracker,
    activity: Activity,
    timelines: Timelines,
    schema: Schema<Output> | undefined,
    how: OpenedHow,
  ) {
    super();
    this.how = how;
    this.id = tracker.state.session_id;
    this.#tracker = tracker;
    this.#activity = activity;
    this.#timelines = timelines;
    this.#schema = schema;
  }

  /** Kept up to date: `status`, `model`, `tasks` and the rest. */
  get state(): State {
    return this.#tracker.state;
  }

  get closed(): boolean {
    return this.#tracker.closed;
  }

  /** The turn that runs, or else the last one that ran, whoever started it. */
  get turn(): Turn<Output> | undefined {
    return this.#tracker.current && this.#turnOf(this.#tracker.current);
  }

  /** Submits a prompt at once. An abort or a timeout interrupts the turn, which then throws `AbortError`. */
  send(prompt: Prompt, { signal, timeout_ms, ...options }: SendOptions = {}): Turn<Output> {
    signal?.throwIfAborted();
    const turn = this.#submit(prompt, options);
    const unwatch = watchLimits({ signal, timeout_ms }, (reason) => {
      turn.abort ??= { reason };
      turn.sendInterrupt();
    });
    void turn.ended.then(unwatch);
    return this.#turnOf(turn);
  }

  /**
   * Sends a prompt, waits for the agents that it starts too, and gives one result for it all. Throws `TurnError` if a
   * turn failed, or gave no `output`. An abort or a timeout stops all the work.
   */
  async run(prompt: Prompt, options: Pick<Submit, "literal"> & Limits = {}): Promise<TurnResult<Output>> {
    const { signal, timeout_ms, ...rest } = options;
    signal?.throwIfAborted();
    const turn = this.#submit(prompt, rest);
    const release = this.#activity.hold();
    const unwatch = watchLimits(options, (reason) => {
      turn.abort ??= { reason };
      this.#tracker.caller.call("turn.interrupt", { session_id: this.id, stop_tasks: true }, IGNORE);
    });
    try {
      const whole = await this.#tracker.workOf(turn);
      return await resultOf(whole, { schema: this.#schema, needsOutput: true, abort: turn.abort });
    } finally {
      unwatch();
      release();
    }
  }

  /** Waits until no turn runs or waits, and the subagents and the turns that they cause are over. */
  settled(): Promise<void> {
    return this.#tracker.settled();
  }

  /** Every event from now until the session closes, those of background work too. */
  events(): AsyncGenerator<Event, void, undefined> {
    const stream = new EventStream();
    if (this.closed) stream.end(this.#tracker.failure);
    else this.#tracker.streams.add(stream);
    return this.#follow(stream);
  }

  /** All that a screen shows of this session, kept up to date. */
  timeline(options?: Pick<TimelineOptions, "limit" | "only" | "signal">): Promise<Timeline> {
    return this.#timelines.follow(this.#tracker.caller, this.id, { ...this.#tracker.place, ...options });
  }

  history(options?: HistoryOptions): AsyncGenerator<HistoryMessage, void, undefined> {
    return history(this.#tracker.caller, { ...this.#tracker.place, ...options, session_id: this.id });
  }

  /** Replaces the session's tools, for queued turns too. */
  async setTools(tools: readonly Tool[]): Promise<void> {
    const { dispatch } = this.#tracker;
    const [before, after] = [dispatch.tools, byName(tools)];
    // The model may call a new tool before the response is read.
    dispatch.tools = new Map([...before, ...after]);
    try {
      await this.call("tools.set", { tools: tools.map((tool) => tool.definition) });
    } catch (error) {
      dispatch.tools = before;
      throw error;
    }
    dispatch.tools = after;
  }

  /** Leaves a daemon's session, which goes on without this host. */
  async detach(): Promise<void> {
    await this.call("session.detach", {});
    this.#tracker.end(new RequestError({ code: "cancelled", message: "this host has detached from the session" }));
  }

  /** Ends the session, unless it has ended. Open turns end as `interrupted`, and it stays stored. */
  async close(): Promise<void> {
    try {
      if (!this.closed) await this.call("session.close", {});
    } catch (error) {
      if (!this.closed && !(error instanceof ExitError)) throw error;
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  protected call<O extends Op>(op: O, { signal, ...params }: Abortable & Members): Promise<Result<O>> {
    const { caller, place } = this.#tracker;
    return ask(caller, op, { ...(STORED_OPS.includes(op) && place), ...params, session_id: this.id }, signal);
  }

  #submit(prompt: Prompt, options: Omit<Submit, "text" | "content">): OpenTurn {
    const tracker = this.#tracker;
    const turn_id = canonical(options.turn_id ?? randomUUID());
    if (tracker.turns.has(turn_id)) throw new Error(`the turn ${turn_id} is still open; give a new UUID, or none`);
    const turn = tracker.track(turn_id);
    const reject = (error: Error) => tracker.failTurns(error, [turn_id]);
    const content = typeof prompt === "string" ? { text: prompt } : { content: prompt };
    try {
      tracker.caller.call(
        "input.submit",
        { ...options, ...content, session_id: this.id, turn_id },
        { ...IGNORE, reject },
      );
    } catch (notJson) {
      reject(notJson as Error);
      throw notJson;
    }
    return turn;
  }

  #turnOf(open: OpenTurn): Turn<Output> {
    const turn = this.#turns.get(open) ?? new Turn(open, this.#schema);
    this.#turns.set(open, turn);
    return turn;
  }

  async *#follow(stream: EventStream): AsyncGenerator<Event, void, undefined> {
    const release = this.#activity.hold();
    try {
      yield* stream.read();
    } finally {
      release();
      this.#tracker.streams.delete(stream);
    }
  }
}
