import { type Caller, IGNORE, type Members } from "./connection.js";
import { RequestError } from "./errors.js";
import type { Dispatch } from "./handlers.js";
import type { EventStream } from "./streams.js";
import { OpenTurn } from "./turn.js";
import type { Event } from "./types.js";
import type { Start, State, TurnCompleted } from "./wire.js";

/** All that one prompt sets off. */
interface Work {
  resolve(whole: TurnCompleted): void;
  reject(error: Error): void;
}

/** Follows one session's events, and hands them to whatever waits for them. */
export class Tracker {
  /** The `profile` or `config_dir` with which it was opened. */
  place: Pick<Start, "profile" | "config_dir"> = {};
  closed = false;
  failure: Error | undefined;
  /** The turn that runs, or else the last one that ran. */
  current: OpenTurn | undefined;
  readonly turns = new Map<string, OpenTurn>();
  readonly streams = new Set<EventStream>();
  readonly #works = new Map<string, Work>();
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

  /** The end of the work of a prompt that has just been submitted. */
  async workOf(turn: OpenTurn): Promise<TurnCompleted> {
    if (turn.done) return turn.completion();
    return new Promise((resolve, reject) => this.#works.set(turn.id, { resolve, reject }));
  }

  deliver(event: Event, { turn_id = "" }: Members): void {
    if (event.op === "turn.started") this.current = this.track(turn_id);
    this.turns.get(turn_id)?.push(event);
    for (const stream of this.streams) stream.push(event);
    if (event.op === "session.ready" || event.op === "session.updated") {
      this.state = event.params;
      this.#wake();
    } else if (event.op === "usage.updated") {
      // No `session.updated` follows when only the meters move.
      const { cost_usd, total_cost_usd, context_tokens, max_context_tokens, cost_guessed, max_context_guessed } =
        event.params;
      this.state = {
        ...this.state,
        cost_usd,
        total_cost_usd,
        context_tokens,
        max_context_tokens,
        cost_guessed,
        max_context_guessed,
      };
    } else if (event.op === "turn.completed") {
      this.turns.delete(turn_id);
      this.#wake();
    } else if (event.op === "work.completed") {
      this.#works.get(turn_id)?.resolve(event.params);
      this.#works.delete(turn_id);
    } else if (event.op === "session.closed") {
      this.end();
    }
  }

  async settled(): Promise<void> {
    while (!this.closed && this.#isWorking()) await new Promise<void>((resolve) => this.#waiting.push(resolve));
    if (this.failure) throw this.failure;
  }

  failTurns(error: Error, ids = [...this.turns.keys(), ...this.#works.keys()]): void {
    for (const id of ids) {
      this.turns.get(id)?.finish(error);
      this.turns.delete(id);
      this.#works.get(id)?.reject(error);
      this.#works.delete(id);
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
    const { status, working = [] } = this.state;
    return this.turns.size > 0 || working.length > 0 || (status !== "idle" && status !== "asleep");
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
