import type { Activity } from "./activity.js";
import { type AnyCallback, Callbacks } from "./callbacks.js";
import type { Members, RequestFrame, ResponseFrame } from "./connection.js";
import type { DaemonListener } from "./daemon.js";
import { RequestError } from "./errors.js";
import { TurnStreams } from "./streams.js";
import { Timelines } from "./timeline.js";
import type { Tracker } from "./tracker.js";
import type { Event, Options } from "./types.js";
import type { State } from "./wire.js";

/** Gives each event and request of the sidecar to its session, its turn and its callback. */
export class Router implements DaemonListener {
  readonly turns = new TurnStreams();
  readonly timelines: Timelines;
  readonly #sessions = new Map<string, Tracker>();
  readonly #options: Options;
  readonly #activity: Activity;
  readonly #callbacks: Callbacks;
  readonly #fallbacks: Map<string, AnyCallback | undefined>;

  constructor(options: Options, activity: Activity, respond: (response: ResponseFrame) => void) {
    this.#options = options;
    this.#activity = activity;
    this.timelines = new Timelines(activity, (listener) => this.#observe(listener));
    this.#callbacks = new Callbacks(respond, options.onError);
    this.#fallbacks = new Map<string, AnyCallback | undefined>([
      ["permission.request", options.onPermission ?? (() => ({ behavior: "deny" }))],
      ["tool.call", options.onTool],
      ["hook.call", options.onHook],
      ["elicitation.request", options.onElicitation],
    ]);
  }

  session(id: string): Tracker | undefined {
    return this.#sessions.get(id);
  }

  add(session: Tracker): void {
    const id = session.state.session_id;
    this.#sessions.get(id)?.end(new RequestError({ code: "cancelled", message: "the session was attached again" }));
    this.#sessions.set(id, session);
  }

  onFrame(frame: Event | RequestFrame): void {
    const params: Members = frame.params ?? {};
    const session = this.#sessions.get(params.session_id ?? "");
    // Frames are read in the async context of whoever spawned the sidecar, who may be another user.
    if (session) session.dispatch.inContext(() => this.#route(frame, params, session));
    else this.#route(frame, params, undefined);
  }

  #route(frame: Event | RequestFrame, params: Members, session: Tracker | undefined): void {
    if (frame.kind === "request") {
      void this.#callbacks.answer(frame, session?.dispatch.callback(frame.op, params) ?? this.#fallbacks.get(frame.op));
    } else if (frame.kind === "event") {
      this.#deliver(frame, params, session);
    }
  }

  onGap(sessionId: string, error: Error, state?: State): void {
    const session = this.#sessions.get(sessionId);
    this.turns.fail(error, sessionId);
    this.#activity.forget(sessionId);
    if (state) {
      this.#activity.noteState(state);
      if (session) session.state = state;
      session?.failTurns(error);
    } else {
      this.#callbacks.cancelAll(sessionId);
      session?.end(error);
      this.#sessions.delete(sessionId);
    }
  }

  onWithdrawn(id: number): void {
    this.#callbacks.cancel(id);
  }

  onRelink(): void {
    this.timelines.readAgain();
  }

  onEnd(exit: Error): void {
    this.#callbacks.cancelAll();
    this.turns.fail(exit);
    this.timelines.end(exit);
    for (const session of this.#sessions.values()) session.end(exit);
    this.#sessions.clear();
  }

  #deliver(event: Event, params: Members, session: Tracker | undefined): void {
    if (event.op === "request.cancelled") this.#callbacks.cancel(event.params.id);
    this.#activity.noteEvent(event);
    this.turns.deliver(event, params);
    this.timelines.deliver(event, params.session_id);
    session?.deliver(event, params);
    if (session?.closed) this.#sessions.delete(session.state.session_id);
    for (const observer of [this.#options.onEvent, session?.dispatch.onEvent]) {
      if (observer) this.#observe(() => observer(event));
    }
  }

  #observe(observer: () => void): void {
    try {
      observer();
    } catch (error) {
      // Thrown from here, it would lose the other frames of this read.
      queueMicrotask(() => {
        if (!this.#options.onError) throw error;
        this.#options.onError(error);
      });
    }
  }
}
