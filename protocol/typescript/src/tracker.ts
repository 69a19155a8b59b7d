import { type Caller, IGNORE, type Members } from "./connection.js";
import { RequestError } from "./errors.js";
import type { Dispatch } from "./handlers.js";
import type { EventStream } from "./streams.js";
import { OpenTurn } from "./turn.js";
import type { Event } from "./types.js";
import type { State, TurnCompleted } from "./wire.js";

/** The tasks that end by themselves. A shell may run for ever, as a dev server does. */
const AGENT_TASKS = ["agent", "workflow"];

/** Follows one session's events, and hands them to whatever waits for them. */
export class Tracker {
  closed = false;
  failure: Error | undefined;
  /** The turn that runs, or else the last one that ran. */
  current: OpenTurn | undefined;
  readonly turns = new Map<string, OpenTurn>();
  readonly streams = new Set<EventStream>();
  /** Each gains every turn that ends. */
  readonly collectors = new Set<TurnCompleted[]>();
  readonly #waiting: (() => void)[] = [];

  constructor(
    readonly caller: Caller,
    public state: State,
    public dispatch: Dispatch,
  ) {
    this.#beginAt(state);
  }

  /** As in the sidecar, what the new `open` gave replaces the old, and the rest stays. */
  openAgain(state: State, dispatch: Dispatch): void {
    dispatch.inherit(this.dispatch);
    this.dispatch = dispatch;
    this.#beginAt(state);
  }

  track(turn_id: string): OpenTurn {
    const interrupt = () => this.caller.call("turn.interrupt", { session_id: this.state.session_id, turn_id }, IGNORE);
    const turn = this.turns.get(turn_id) ?? new OpenTurn(turn_id, interrupt);
    this.turns.set(turn_id, turn);
    return turn;
  }

  deliver(event: Event, { turn_id = "" }: Members): void {
    if (event.op === "turn.started") this.current = this.track(turn_id);
    this.turns.get(turn_id)?.push(event);
    for (const stream of this.streams) stream.push(event);
    if (event.op === "session.ready" || event.op === "session.updated") {
      this.state = event.params;
      this.#wake();
    } else if (event.op === "turn.completed") {
      this.turns.delete(turn_id);
      for (const ends of this.collectors) ends.push(event.params);
      this.#wake();
    } else if (event.op === "session.closed") {
      this.end();
    }
  }

  async settled(): Promise<void> {
    while (!this.closed && this.#isWorking()) await new Promise<void>((resolve) => this.#waiting.push(resolve));
    if (this.failure) throw this.failure;
  }

  failTurns(error: Error, ids = [...this.turns.keys()]): void {
    for (const id of ids) {
      this.turns.get(id)?.finish(error);
      this.turns.delete(id);
    }
    this.#wake();
  }

  end(error?: Error): void {
    if (this.closed) return;
    this.closed = true;
    this.failure = error;
    this.failTurns(error ?? new RequestError({ code: "unknownSession", message: "the session has closed" }));
    for (const stream of this.streams) stream.end(error);
  }

  #beginAt(state: State): void {
    this.state = state;
    // A session that goes on with a cut or deferred turn has it queued.
    const turnId = state.turn_id ?? state.queued[0];
    if (turnId) this.current = this.track(turnId);
  }

  #isWorking(): boolean {
    const { status, tasks } = this.state;
    const hasAgents = tasks.some((task) => AGENT_TASKS.includes(task.type));
    return this.turns.size > 0 || hasAgents || (status !== "idle" && status !== "asleep");
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
